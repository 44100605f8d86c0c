"""A sample made ready for features, and the intermediate results that they share."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from evotrace.features._neighbours import Geometry, Neighbours, find_neighbours
from evotrace.features._result import Undefined
from evotrace.features._statistics import ROUNDING
from evotrace.model import FloatArray, IntArray

DEFAULT_WORK = 3e11


def to_unit_range(values: FloatArray) -> tuple[FloatArray, float]:
    """The values mapped to [0, 1], and their range."""
    low, high = float(values.min()), float(values.max())
    # Halving first keeps the difference of two huge values finite.
    half_span = high / 2 - low / 2
    if half_span <= ROUNDING / 2 * max(-low, high):
        raise Undefined("the fitness is constant, to within rounding")
    return (values / 2 - low / 2) / half_span, 2 * half_span


class Sample:
    """Evaluations of distinct points. The points are numbered by mean cost, best first.

    Args:
        costs: The finite cost of each evaluation, in order of evaluation.
        index: The distinct point of each evaluation.
        vectors: Coordinates of the distinct points, in order of first appearance.
        distances: Their distance matrix, for genomes that have no coordinates.
        diameter: The largest distance that the space allows.
        seed: For the features that draw pairs.
        work: The floating-point operations that one model may take.

    Attributes:
        y: The mean cost of each point, ascending.
        index: The point of each evaluation.
        arrival: The points in order of first appearance.
        with_spread: Whether the sweep over all pairs should find their mean and median.
    """

    def __init__(
        self,
        costs: FloatArray,
        index: IntArray,
        *,
        vectors: FloatArray | None = None,
        distances: FloatArray | None = None,
        diameter: float,
        seed: int,
        work: float = DEFAULT_WORK,
    ) -> None:
        counts = np.bincount(index)
        y = np.empty(len(counts))
        y[index] = costs
        if len(counts) < len(costs):
            # Averaging the gaps to one repeat leaves equal values exactly as they were.
            y += 2 * np.bincount(index, (costs / 2 - y[index] / 2) / counts[index])
        order = np.argsort(y, kind="stable")
        self.arrival = np.empty_like(order)
        self.arrival[order] = np.arange(len(order))
        self.costs, self.index, self.y = costs, self.arrival[index], y[order]
        self.diameter, self.seed, self.work = diameter, seed, work
        self.with_spread = False
        self._vectors = None if vectors is None else vectors[order]
        self._distances = None if distances is None else distances[np.ix_(order, order)]

    def __len__(self) -> int:
        return len(self.y)

    def require(self, points: int) -> None:
        """Give up on a feature unless there are this many distinct points."""
        if len(self) < points:
            raise Undefined(f"it needs {points} distinct points and the sample has {len(self)}")

    def require_variation(self) -> None:
        """Give up on a feature if no point is better than another."""
        _ = self.scaled

    def afford(self, operations: float, what: str) -> None:
        """Give up on a model that would take too long."""
        if operations > self.work:
            raise Undefined(
                f"{what} would take about {operations:.0e} operations on {len(self):,} points, "
                f"and the limit is {self.work:.0e}"
            )

    @property
    def x(self) -> FloatArray:
        """Coordinates of the points."""
        if self._vectors is None:
            raise Undefined("it needs real coordinates, and these genomes have only a distance")
        return self._vectors

    @cached_property
    def scaled(self) -> tuple[FloatArray, float]:
        """``y`` mapped to [0, 1], and its range. Undefined if it is constant."""
        return to_unit_range(self.y)

    @cached_property
    def n_better(self) -> IntArray:
        """How many points are strictly better than each."""
        return np.searchsorted(self.y, self.y)

    @cached_property
    def varies(self) -> NDArray[np.bool_]:
        """Which variables differ between points by more than rounding."""
        low, high = self._extremes
        return high - low > ROUNDING * np.maximum(-low, high)

    @cached_property
    def _extremes(self) -> tuple[FloatArray, FloatArray]:
        rows = np.ascontiguousarray(self.x.T)
        return rows.min(axis=1), rows.max(axis=1)

    @cached_property
    def standardised(self) -> tuple[FloatArray, FloatArray]:
        """The variables that vary, as rows with mean 0 and variance 1; and their deviations."""
        if not self.varies.any():
            raise Undefined("no variable varies, to within rounding")
        low, high = (side[self.varies] for side in self._extremes)
        spans = high - low
        rows = (np.ascontiguousarray(self.x.T[self.varies]) - low[:, None]) / spans[:, None]
        rows -= rows.mean(axis=1, keepdims=True)
        deviations = np.sqrt(np.einsum("ij,ij->i", rows, rows) / len(self))
        return rows / deviations[:, None], deviations * spans

    @cached_property
    def geometry(self) -> Geometry:
        if self._distances is None:
            return Geometry.of_vectors(self.x)
        return Geometry.of_distances(self._distances)

    @cached_property
    def neighbours(self) -> Neighbours:
        self.require(2)
        return find_neighbours(
            self.geometry, self.arrival, self.n_better, with_spread=self.with_spread
        )
