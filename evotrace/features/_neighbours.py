"""The one pass over all pairs that every distance-based feature reads."""

import math
from dataclasses import dataclass

import numpy as np

from evotrace.features import _kernels as k
from evotrace.metrics import unit_for_squares
from evotrace.model import FloatArray, IntArray

_NO_MATRIX = np.empty((0, 0))
# With this few pairs, keeping every distance is quicker than bracketing their median.
_FEW_PAIRS = 20_000


@dataclass(frozen=True)
class Geometry:
    """Points in order of fitness, best first, as coordinates or as squared distances.

    Both are divided by ``unit``, so that the squares of tiny gaps survive.
    """

    vectors: FloatArray
    squares: FloatArray
    unit: float

    @classmethod
    def of_vectors(cls, vectors: FloatArray) -> "Geometry":
        unit = unit_for_squares(max(vectors.max(), -vectors.min()))
        return cls(vectors / unit, _NO_MATRIX, unit)

    @classmethod
    def of_distances(cls, distances: FloatArray) -> "Geometry":
        unit = unit_for_squares(distances.max())
        return cls(np.empty((len(distances), 0)), np.square(distances / unit), unit)

    def paired_squares(self, a: IntArray | slice, b: IntArray | int) -> FloatArray:
        if self.squares.size:
            return self.squares[a, b]
        gaps = self.vectors[a] - self.vectors[b]
        squares: FloatArray = np.einsum("ij,ij->i", gaps, gaps)
        return squares


@dataclass(frozen=True)
class Neighbours:
    """What a sweep found. Points are numbered by fitness, and a tie in distance goes to the better.

    Attributes:
        nearest: Each point's nearest other point.
        nearest_distance: The distance to it.
        better: Each point's nearest strictly better point, or -1.
        better_distance: The distance to it; to the nearest point where none is better.
        tour: The points along a nearest-neighbour tour.
        steps: The length of each step of the tour.
        mean: The mean distance between points that are apart, if asked for.
        median: Their median distance, if asked for.
    """

    nearest: IntArray
    nearest_distance: FloatArray
    better: IntArray
    better_distance: FloatArray
    tour: IntArray
    steps: FloatArray
    mean: float
    median: float


def find_neighbours(
    geometry: Geometry, points: IntArray, n_better: IntArray, *, with_spread: bool
) -> Neighbours:
    """Sweep over the best few points, or all of them, in memory that grows as n and not n².

    Args:
        geometry: All points.
        points: A permutation of 0..m-1, for the best m points. The tour starts at its first.
        n_better: For each of all points, how many are strictly better.
        with_spread: Also find the exact mean and median of the pairwise distances.
    """
    count = len(points)
    margin = 4.0
    while True:
        state = np.full((k.COORDINATES + geometry.vectors.shape[1], count), np.inf)
        state[k.RANK], state[k.N_BETTER] = points, n_better[points]
        state[k.COORDINATES :] = geometry.vectors[points].T
        tally, kept = np.zeros(k.TALLY_SIZE), np.empty(0)
        if with_spread:
            tally[k.LOW], tally[k.HIGH], room = _bracket_median(geometry, count, margin)
            kept = np.empty(room)
        k.sweep(state, k.COORDINATES, geometry.squares, np.empty(count), tally, kept)
        spread = _spread(tally, kept, count) if with_spread else (math.nan, math.nan)
        if spread is not None:
            break
        margin *= 4

    tour = state[k.RANK, ::-1].astype(np.int64)
    by_rank = np.empty((k.STEP, count))
    by_rank[:, tour] = state[: k.STEP, ::-1]
    has_better = by_rank[k.N_BETTER] > 0
    to_better = np.where(has_better, by_rank[k.BETTER], by_rank[k.NEAREST])
    return Neighbours(
        nearest=by_rank[k.NEAREST_RANK].astype(np.int64),
        nearest_distance=np.sqrt(by_rank[k.NEAREST]) * geometry.unit,
        better=np.where(has_better, by_rank[k.BETTER_RANK], -1).astype(np.int64),
        better_distance=np.sqrt(to_better) * geometry.unit,
        tour=tour,
        steps=np.sqrt(state[k.STEP, -2::-1]) * geometry.unit,
        mean=spread[0] * geometry.unit,
        median=spread[1] * geometry.unit,
    )


def _bracket_median(geometry: Geometry, count: int, margin: float) -> tuple[float, float, int]:
    """Squares that very likely enclose the median, and room for all that lie between them."""
    pairs = count * (count - 1) // 2
    if pairs > _FEW_PAIRS:
        draws = min(int(pairs**0.6), 4_000_000 // max(geometry.vectors.shape[1], 1))
        a, b = np.random.default_rng(0).integers(count, size=(2, draws))
        squares = np.sort(geometry.paired_squares(a, b))
        squares = squares[squares > 0]
        half_width = margin * 0.5 / math.sqrt(len(squares) + 1)
        if half_width < 0.25:
            low, high = (squares[int((0.5 + s * half_width) * len(squares))] for s in (-1, 1))
            return low, high, int(3 * half_width * pairs) + count + 1
    return 0.0, math.inf, pairs + count + 1


def _spread(tally: FloatArray, kept: FloatArray, count: int) -> tuple[float, float] | None:
    """Mean and median of the distances above zero; None if the bracket missed the median."""
    zeros, skipped = int(tally[k.ZERO]), int(tally[k.UP_TO_LOW])
    apart = count * (count - 1) // 2 - zeros
    if apart == 0:
        return 0.0, 0.0
    first, last = zeros + (apart - 1) // 2, zeros + apart // 2
    if first < tally[k.BELOW_LOW] or last >= tally[k.UP_TO_HIGH] or math.isinf(tally[k.KEPT]):
        return None
    inside = kept[: int(tally[k.KEPT])]
    if 0 <= last - skipped < len(inside):
        inside.partition(last - skipped)

    def distance_at(position: int) -> float:
        if position < skipped:
            return math.sqrt(tally[k.LOW])
        if position - skipped >= len(inside):
            return math.sqrt(tally[k.HIGH])
        return math.sqrt(inside[: position - skipped + 1].max())

    return tally[k.TOTAL] / apart, (distance_at(first) + distance_at(last)) / 2
