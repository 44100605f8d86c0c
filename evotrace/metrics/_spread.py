"""How widely each population is spread, and over how many directions."""

from dataclasses import dataclass

import numpy as np

from evotrace._progress import track
from evotrace.metrics._arrays import FloatArray, IntArray
from evotrace.metrics._metric import Metric
from evotrace.metrics._points import Points

_MOST_MEMBERS = 1000
_LEAST_MEMBERS = 12
_BLOCK_PAIRS = 1 << 17
_PAIRED_UP_TO = 32


@dataclass(frozen=True)
class Spread:
    """Measures of each generation's population; NaN where it has fewer than two members.

    Attributes:
        diversity: The mean distance between two different members.
        dimension: The participation ratio (Σλ)² / Σλ² of the population's principal variances:
            1 on a line, k in a round cloud of k dimensions, and 0 when all members are equal.
        sample_size: How many members stood for each larger population; None if all were used.
    """

    diversity: FloatArray
    dimension: FloatArray
    sample_size: int | None


def population_spread(
    points: Points, members: IntArray, members_end: IntArray, seed: int = 0
) -> Spread:
    """Measure every population from the distances between its members.

    Args:
        points: The run's points.
        members: The rows of all populations, end to end.
        members_end: Where each population ends.
        seed: Chooses the members that stand for a large population.
    """
    sizes = np.diff(members_end, prepend=0)
    affordable = int((points.metric.pair_budget / max(len(sizes), 1)) ** 0.5)
    most = min(max(affordable, _LEAST_MEMBERS), _MOST_MEMBERS)
    used = np.minimum(sizes, most)
    diversity, dimension = np.full((2, len(sizes)), np.nan)
    blocks, rng = _blocks(used), np.random.default_rng(seed)

    def sample(block: IntArray) -> IntArray:
        k, size = used[block[0]], sizes[block, None]
        # One member from each of k equal stretches, so that a sorted population is covered evenly.
        edges = np.arange(k + 1) * size // k
        chosen = members_end[block, None] - size + rng.integers(edges[:, :-1], edges[:, 1:])
        return np.ravel(points.index[members[chosen]])

    metric, ids = points.metric.gathered(np.concatenate([used[:0], *map(sample, blocks)]))
    for block in track(blocks, "Measuring diversity") if len(blocks) > 20 else blocks:
        k = used[block[0]]
        own, ids = np.split(ids, [k * len(block)])
        distances = _within(metric, own.reshape(-1, k))
        diversity[block] = distances.sum(axis=(1, 2)) / (k * (k - 1))
        dimension[block] = _participation(distances, metric.counts_differences)
    if axes := metric.random_axes:
        # A projection adds about 1 / axes to the ratio's inverse.
        dimension = np.minimum(dimension * (axes + 1) / np.maximum(axes - dimension, 1), used - 1)
    return Spread(diversity, dimension, most if (sizes > most).any() else None)


def _blocks(used: IntArray) -> list[IntArray]:
    """Groups of generations that use equally many members."""
    blocks = []
    for k in np.unique(used[used > 1]):
        alike, step = np.flatnonzero(used == k), _BLOCK_PAIRS // k**2 + 1
        blocks += [alike[start : start + step] for start in range(0, len(alike), step)]
    return blocks


def _within(metric: Metric, ids: IntArray) -> FloatArray:
    """The matrix of distances within each row of ids."""
    n, k = ids.shape
    if k > _PAIRED_UP_TO:
        return np.stack([metric.between(row, row) for row in ids])
    i, j = np.triu_indices(k, 1)
    upper = metric.paired(ids[:, i].ravel(), ids[:, j].ravel()).reshape(n, -1)
    distances = np.zeros((n, k, k))
    distances[:, i, j] = distances[:, j, i] = upper
    return distances


def _participation(distances: FloatArray, are_squares: bool) -> FloatArray:
    """(tr B)² / tr B², where B is the doubly centred matrix of squared distances."""
    k = distances.shape[1]
    largest = distances.max(axis=(1, 2))
    squares = distances / np.where(largest > 0, largest, 1)[:, None, None]
    if not are_squares:
        squares *= squares
    rows = squares.sum(axis=2)
    trace = rows.sum(axis=1) / k
    norm = np.einsum("gij,gij->g", squares, squares) - 2 / k * (rows**2).sum(axis=1) + trace**2
    ratio: FloatArray = np.divide(trace**2, norm, out=np.zeros(len(trace)), where=largest > 0)
    return ratio
