"""Landmarks: a weighted sample that stands for all points, so that no n × n matrix is needed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from evotrace._jit import in_threads, thread_count
from evotrace._progress import track
from evotrace.metrics import Points
from evotrace.model import FloatArray, IntArray

_PAIRS_PER_BLOCK = 2**18
_BLOCKS_PER_THREAD = 16
_CENTRE_CANDIDATES = 16


@dataclass(frozen=True)
class Landmarks:
    """A sample of points. Lengths are in ``unit``, so that their squares cannot overflow.

    Attributes:
        ids: The sampled points, in ascending order.
        weights: The share of all individuals that each stands for. They sum to 1.
        distances: Between the sampled points, shape (m, m).
        unit: The greatest of those distances, in the points' own unit.
    """

    ids: IntArray
    weights: FloatArray
    distances: FloatArray
    unit: float

    @cached_property
    def mean_square(self) -> float:
        """The mean squared distance between two individuals."""
        distances, weights = self.distances, self.weights
        return float(weights @ np.einsum("ij,ij,j->i", distances, distances, weights))


def choose_landmarks(points: Points, size: int, rng: np.random.Generator) -> Landmarks:
    """Sample at most ``size`` points, evenly over time, and more densely among outliers.

    Most of a run sits near its end point, while the few early outliers carry most of the stress.
    So half of the sample follows the counts and half the squared distance from the middle. Each
    weight is a count over its chance of being drawn, which keeps sums unbiased.
    """
    weights = points.counts / points.counts.sum()
    everyone = np.arange(len(points))
    ids = everyone
    if len(points) > size:
        candidates = rng.choice(everyone, _CENTRE_CANDIDATES, p=weights)
        centre = candidates[points.between(candidates, candidates).sum(axis=1).argmin()]
        reach = points.between(np.array([centre]), everyone)[0]
        spread = weights * np.square(reach / (reach.max() or 1))
        chances = _chances(weights + spread / (spread.sum() or 1), size)
        ids = np.unique(np.searchsorted(np.cumsum(chances[:-1]), rng.random() + np.arange(size)))
        weights = weights[ids] / chances[ids]
    distances = points.between(ids, ids)
    unit = float(distances.max()) or 1.0
    distances /= unit
    return Landmarks(ids, weights / weights.sum(), distances, unit)


def _chances(importance: FloatArray, size: int) -> FloatArray:
    """Chances that follow the importance, are at most 1, and sum to ``size``."""
    certain = np.zeros(len(importance), dtype=bool)
    while True:
        chances: FloatArray = importance * ((size - certain.sum()) / importance[~certain].sum())
        chances[certain] = 1
        if chances.max() <= 1:
            return chances
        certain = chances >= 1


def place_all(
    points: Points, landmarks: Landmarks, place: Callable[[FloatArray], Any]
) -> FloatArray:
    """Coordinates of every point, from its distances to the landmarks.

    Args:
        points: What to place.
        landmarks: What to place them against.
        place: Turns a block of distances, (k, m), into coordinates, (k, 2). Both are in the
            landmarks' unit; the result is in the points' own.
    """
    coordinates = np.empty((len(points), 2))
    rows = max(1, _PAIRS_PER_BLOCK // len(landmarks.ids))

    def place_block(start: int) -> None:
        ids = np.arange(start, min(start + rows, len(points)))
        distances = points.between(ids, landmarks.ids)
        distances /= landmarks.unit
        coordinates[ids] = place(distances) * landmarks.unit

    starts = range(0, len(points), rows)
    batch = _BLOCKS_PER_THREAD * thread_count()
    for first in track(range(0, len(starts), batch), "Mapping"):
        in_threads(place_block, starts[first : first + batch])
    return coordinates
