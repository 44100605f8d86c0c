"""Euclidean and Manhattan distances between vectors of numbers."""

import sys
from functools import cached_property

import numpy as np

from evotrace.metrics._arrays import FloatArray, IntArray, for_kernel, unit_of_vectors
from evotrace.metrics._kd_tree import tree_search
from evotrace.metrics._metric import Metric, Nearest
from evotrace.metrics._product_search import product_search
from evotrace.metrics._stored_rows import blocks_of
from evotrace.metrics._vector_kernels import all_pairs, fill_squared_pairs

_TREE_DIMENSIONS = 4
# The square of a difference between genes of these sizes keeps every digit.
_SMALL, _LARGE = 1e-130, 1e145
_FILTER_PROBES = 32


class Vectors(Metric):
    """Rows of finite numbers. Each variable's differences are multiplied by its scale."""

    def __init__(
        self, x: FloatArray, scale: FloatArray | None = None, *, discrete: bool = False
    ) -> None:
        self.x = for_kernel(x, np.float64)
        self.scale = np.ones(x.shape[1]) if scale is None else for_kernel(scale, np.float64)
        self.discrete, self.pair_cost = discrete, x.shape[1] / 6

    def __len__(self) -> int:
        return len(self.x)

    def take(self, ids: IntArray) -> Metric:
        return self.with_rows(self.x[ids])

    def with_rows(self, x: FloatArray, *, is_squarable: bool = False) -> "Vectors":
        """Other rows under this distance. Those in a unit fit for squares may be overwritten."""
        other = type(self)(x, self.scale, discrete=self.discrete)
        if is_squarable:
            other._squarable = x, 1.0
        return other

    def nearer(self, queries: IntArray, limits: IntArray, than: FloatArray) -> Nearest:
        """As ``nearest``, but a query with nothing closer than that may get the neighbour -1."""
        return self.nearest(queries, limits)

    @cached_property
    def _squarable(self) -> tuple[FloatArray, float]:
        """The rows in a unit where their squares neither vanish nor overflow, and that unit."""
        for block in np.array_split(self.x, self.x.size // 65_536 + 1):
            sizes = np.abs(block) * self.scale
            if (((sizes < _SMALL) & (block != 0)) | (sizes > _LARGE)).any():
                extremes = np.maximum(self.x.max(axis=0), -self.x.min(axis=0))
                unit = unit_of_vectors(extremes, self.scale)
                return self.x / unit, unit
        return self.x, 1.0


class Euclidean(Vectors):
    """The straight-line distance."""

    def __init__(
        self, x: FloatArray, scale: FloatArray | None = None, *, discrete: bool = False
    ) -> None:
        super().__init__(x, scale, discrete=discrete)
        self.pair_budget = min(self.pair_budget, 1_000_000_000 // max(x.shape[1], 1))
        self.pair_cost = (x.shape[1] + 4) / 40
        if x.shape[1] <= _TREE_DIMENSIONS:
            self.exact_limit, self.pair_cost = sys.maxsize, 0
            # Novelty varies most from point to point in few dimensions, where it is also cheap.
            self.reference_probes = 8_000

    @cached_property
    def vectors(self) -> FloatArray:
        """Coordinates whose plain Euclidean distances are these distances."""
        if (self.scale == 1).all():
            return self.x
        # Taken from the last point, so that scaling does not round away a converged run's end.
        vectors: FloatArray = self.x - self.x[-1:]
        vectors *= self.scale
        return vectors

    def between(self, a: IntArray, b: IntArray) -> FloatArray:
        x, unit = self._squarable
        distances = all_pairs(x, self.scale, a, b, squared=True)
        return distances if unit == 1 else distances * unit

    def paired(self, a: IntArray, b: IntArray) -> FloatArray:
        (x, unit), squared = self._squarable, np.empty(len(a))
        fill_squared_pairs(x, self.scale, a, b, squared)
        return np.sqrt(squared) * unit

    def nearest(self, queries: IntArray, limits: IntArray) -> Nearest:
        x, unit = self._squarable
        search = tree_search if x.shape[1] <= _TREE_DIMENSIONS else product_search
        squared, neighbour = search(x, self.scale, queries, limits)
        return np.sqrt(squared) * unit, neighbour

    def nearer(self, queries: IntArray, limits: IntArray, than: FloatArray) -> Nearest:
        x, unit = self._squarable
        squared, neighbour = product_search(
            x, self.scale, queries, limits, below=(than / unit) ** 2
        )
        return np.sqrt(squared) * unit, neighbour


class Manhattan(Vectors):
    """The sum of the variables' absolute differences."""

    counts_differences = True
    sample_size = 4_000
    pair_budget = 2_000_000

    def between(self, a: IntArray, b: IntArray) -> FloatArray:
        return all_pairs(self.x, self.scale, a, b, squared=False)

    def paired(self, a: IntArray, b: IntArray) -> FloatArray:
        out = np.empty(len(a))
        for part in blocks_of(len(a), self.x.shape[1], 1 << 17):
            out[part] = np.abs(self.x[a[part]] - self.x[b[part]]) @ self.scale
        return out

    def nearest(self, queries: IntArray, limits: IntArray) -> Nearest:
        if len(queries) < 10 * _FILTER_PROBES or not self._filter_pays(queries, limits):
            return super().nearest(queries, limits)
        x, _ = self._squarable
        _, neighbour = product_search(x, self.scale, queries, limits, manhattan=True)
        return self.paired(queries, neighbour), neighbour

    def _filter_pays(self, queries: IntArray, limits: IntArray) -> bool:
        """Whether the Euclidean distance, which is never the larger, rules out most points."""
        probes = np.linspace(0, len(queries) - 1, _FILTER_PROBES).astype(np.int64)
        queries, limits = queries[probes], limits[probes]
        (x, unit), closest = self._squarable, super().nearest(queries, limits)[0]
        others = np.arange(0, limits[-1], limits[-1] // 2048 + 1)
        passing = all_pairs(x, self.scale, queries, others, squared=True) < closest[:, None] / unit
        return bool(passing[others < limits[:, None]].mean() < 1 / 4)
