"""What every distance provides, and the searches that need nothing more than that."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from evotrace._jit import in_threads, thread_count
from evotrace._progress import track
from evotrace.metrics._arrays import FloatArray, IntArray

Nearest = tuple[FloatArray, IntArray]
"""Each query's distance to its closest point and that point's id."""

_TILE = 2048


class Metric(ABC):
    """Points that have been encoded for one distance. Ids are C-contiguous int64 arrays."""

    discrete = False
    """Whether distances move in steps, so that many are tied."""

    counts_differences = False
    """Whether the distance adds up per gene, as a *squared* Euclidean distance does."""

    exact_limit = 120_000
    """The number of points up to which every one's novelty is measured by default."""

    sample_size = 20_000
    """The number of births whose novelty is measured past that limit."""

    pair_cost = 0.0
    """Roughly the nanoseconds that a search spends on a pair, if it can skip none."""

    pair_budget = 10_000_000
    """The number of pairs that can be spent on the populations' spread."""

    reference_probes = 1_000
    """The number of random genomes whose novelty stands for random search's."""

    random_axes = 0
    """The number of random axes that distances are measured on; 0 if they are exact."""

    @property
    def exact(self) -> "Metric":
        """The same points without any approximation, which may be slow."""
        return self

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def between(self, a: IntArray, b: IntArray) -> FloatArray:
        """The distance from each point of a to each point of b."""

    @abstractmethod
    def paired(self, a: IntArray, b: IntArray) -> FloatArray:
        """The distance from each point of a to the point of b in the same place."""

    @abstractmethod
    def take(self, ids: IntArray) -> "Metric":
        """These points alone, numbered from 0."""

    def expected_pair_cost(self, queries: IntArray, limits: IntArray) -> float:
        """The ``pair_cost`` of searches like these few, allowing for what they would skip."""
        return self.pair_cost

    def gathered(self, ids: IntArray) -> tuple["Metric", IntArray]:
        """A metric in which these points are quick to reach, and their ids in it."""
        return self, ids

    def nearest(self, queries: IntArray, limits: IntArray) -> Nearest:
        """For each query, the closest point with an id below its limit. Limits ascend from 1."""
        return search_in_blocks(self._compare_with_all, queries, limits, 128)

    def _compare_with_all(self, queries: IntArray, limits: IntArray, found: Nearest) -> None:
        for start in range(0, limits[-1], _TILE):
            self._compare(queries, limits, start, min(start + _TILE, limits[-1]), found)

    def _compare(
        self, queries: IntArray, limits: IntArray, start: int, stop: int, found: Nearest
    ) -> None:
        """Improve on what was found by measuring every point from start to stop."""
        others = np.arange(start, stop)
        distances = self.between(queries, others)
        if stop > limits[0]:
            distances[others >= limits[:, None]] = np.inf
        column = distances.argmin(axis=1)
        closest = distances[np.arange(len(queries)), column]
        better = closest < found[0]
        found[0][better], found[1][better] = closest[better], start + column[better]


def search_in_blocks(
    search: Callable[[IntArray, IntArray, Nearest], None],
    queries: IntArray,
    limits: IntArray,
    block_size: int,
    below: FloatArray | float = np.inf,
) -> Nearest:
    """Run a search that improves its last argument on blocks of queries, over all cores.

    A query with nothing closer than ``below`` gets the neighbour -1.
    """
    distance, neighbour = np.full(len(queries), below), np.full(len(queries), -1, np.int64)

    def search_block(start: int) -> None:
        block = slice(start, start + block_size)
        search(queries[block], limits[block], (distance[block], neighbour[block]))

    starts = range(0, len(queries), block_size)
    per_round = 4 * thread_count()
    rounds = [starts[i : i + per_round] for i in range(0, len(starts), per_round)]
    for blocks in track(rounds, "Measuring novelty") if len(rounds) > 2 else rounds:
        in_threads(search_block, blocks)
    return distance, neighbour
