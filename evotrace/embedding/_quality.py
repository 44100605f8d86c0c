"""How far a map can be trusted."""

import math

import numpy as np

from evotrace.embedding._landmarks import choose_landmarks
from evotrace.embedding._mds import landmark_stress
from evotrace.metrics import Points
from evotrace.model import FloatArray

_LARGEST_SAMPLE = 2500
_FEWEST_SAMPLED = 100
_NEIGHBOURS = 10
_ROWS_PER_BLOCK = 128


def correlation(a: FloatArray, b: FloatArray) -> float:
    """Pearson's correlation; NaN if either side does not vary."""
    if len(a) < 2 or np.ptp(a) == 0 or np.ptp(b) == 0:
        return math.nan
    return float(np.corrcoef(a / np.abs(a).max(), b / np.abs(b).max())[0, 1])


def sample_size(points: Points) -> int:
    """The number of points among which stress and trustworthiness are measured."""
    affordable = max(math.isqrt(points.metric.pair_budget), _FEWEST_SAMPLED)
    return min(len(points), _LARGEST_SAMPLE, affordable)


def stress(points: Points, coordinates: FloatArray, seed: int = 0) -> float:
    """Kruskal's stress-1 over all pairs of individuals, after the best uniform rescaling.

    It is 0 for a perfect map. Past ``sample_size`` it is estimated from a sample.
    """
    # A stream of its own: the points that the map was fitted to would flatter it.
    rng = np.random.default_rng([seed, 1])
    return landmark_stress(choose_landmarks(points, sample_size(points), rng), coordinates)


def trustworthiness(points: Points, coordinates: FloatArray, seed: int = 0) -> float:
    """Venna and Kaski's (2001) measure: 1 if each point's neighbours on the map are true ones.

    It uses 10 neighbours, or fewer than half of the points if that is less, and is NaN for fewer
    than 3 points. Points at the same true distance share the lowest of their ranks. Past
    ``sample_size`` it is that of a uniform sample of the points.
    """
    ids = np.random.default_rng([seed, 2]).choice(len(points), sample_size(points), replace=False)
    n = len(ids)
    k = min(_NEIGHBOURS, (n - 1) // 2)
    if k < 1:
        return math.nan
    on_map = Points.from_array(coordinates[ids])
    excess = 0
    for start in range(0, n, _ROWS_PER_BLOCK):
        rows = np.arange(start, min(start + _ROWS_PER_BLOCK, n))
        true = points.between(ids[rows], ids)
        shown = on_map.between(on_map.index[rows], on_map.index)
        true[rows - start, rows] = shown[rows - start, rows] = np.inf
        neighbours = np.take_along_axis(true, shown.argpartition(k - 1, axis=1)[:, :k], axis=1)
        ranks = 1 + np.count_nonzero(true[:, None, :] < neighbours[:, :, None], axis=2)
        excess += int(np.maximum(ranks - k, 0).sum())
    return 1 - 2 * excess / (n * k * (2 * n - 3 * k - 1))
