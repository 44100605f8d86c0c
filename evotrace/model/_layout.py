"""How a quality-diversity archive divides its measures into cells."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from evotrace._checks import whole_number
from evotrace.errors import InputError
from evotrace.model._json import as_json
from evotrace.model._schema import FloatArray

_MOST_CELLS = 2**62


@dataclass(frozen=True, eq=False, kw_only=True)
class Layout:
    """An archive's cells. ``Recorder.describe_archive`` explains the fields."""

    shape: Any = None
    ranges: Any = None
    boundaries: Any = None
    categories: Any = None
    centroids: Any = None
    capacity: Any = None
    offset: Any = 0.0

    def __post_init__(self) -> None:
        for name, (check, expected) in _CHECKS.items():
            if (value := getattr(self, name)) is not None or name == "offset":
                try:
                    object.__setattr__(self, name, check(value))
                except (TypeError, ValueError):
                    raise InputError(f"{name} must be {expected}; got {value!r:.80}.") from None
        given = [name for name in _KINDS if getattr(self, name) is not None]
        if len(given) > 1:
            raise InputError(f"An archive has {given[0]} or {given[1]}, not both.")
        if self.boundaries is not None:
            object.__setattr__(self, "shape", tuple(len(row) - 1 for row in self.boundaries))
            object.__setattr__(self, "ranges", np.array([row[[0, -1]] for row in self.boundaries]))
        if self.categories is not None:
            object.__setattr__(self, "shape", tuple(map(len, self.categories)))
        if self.ranges is not None and len(self.ranges) != self.n_measures:
            raise InputError(
                f"ranges has {len(self.ranges)} measures, but the cells have {self.n_measures}."
            )
        if (self.n_cells or 0) > _MOST_CELLS:
            raise InputError(f"The archive has {self.n_cells:.3g} cells; the limit is 2**62.")

    @property
    def kind(self) -> Literal["grid", "centroids", "proximity"]:
        """A proximity archive has no cells: it keeps individuals that lie far enough apart."""
        if self.shape is not None:
            return "grid"
        return "proximity" if self.centroids is None else "centroids"

    @cached_property
    def n_cells(self) -> int | None:
        """How many elites it can hold; None if there is no limit."""
        if self.shape is not None:
            return int(math.prod(self.shape))
        return self.capacity if self.centroids is None else len(self.centroids)

    @property
    def n_measures(self) -> int | None:
        if self.centroids is not None:
            return int(self.centroids.shape[1])
        axes = self.ranges if self.shape is None else self.shape
        return None if axes is None else len(axes)

    def edges(self, measure: int) -> FloatArray:
        """Where a grid's cells begin and end. Without ranges, cell ``k`` lies around ``k``."""
        if self.boundaries is not None:
            return np.asarray(self.boundaries[measure])
        count = self.shape[measure]
        lower, upper = (-0.5, count - 0.5) if self.ranges is None else self.ranges[measure]
        return np.asarray(np.linspace(lower, upper, count + 1))

    def arguments(self) -> dict[str, Any]:
        """What makes it again, as JSON values."""
        implied = ["shape"] * (self.categories is not None)
        implied += ["shape", "ranges"] * (self.boundaries is not None)
        given = {name: getattr(self, name) for name in _CHECKS if name not in implied}
        return {
            name: value.tolist() if isinstance(value, np.ndarray) else as_json(value)
            for name, value in given.items()
            if value is not None
        }


def _finite(values: Any, ndim: int) -> FloatArray:
    numbers = np.array(values, np.float64)
    if numbers.ndim != ndim or not numbers.size or not np.isfinite(numbers).all():
        raise ValueError
    return numbers


def _count(value: Any) -> int:
    return whole_number("A count", value, at_least=1)


def _shape(sizes: Any) -> tuple[int, ...]:
    return tuple(map(_count, _finite(np.atleast_1d(sizes), 1).tolist()))


def _ranges(pairs: Any) -> FloatArray:
    ranges = _finite(list(pairs), 2)
    if ranges.shape[1] != 2 or (ranges[:, 0] >= ranges[:, 1]).any():
        raise ValueError
    return ranges


def _boundaries(rows: Any) -> list[FloatArray]:
    edges = [_finite(row, 1) for row in rows]
    if not edges or any(len(row) < 2 or (np.diff(row) < 0).any() for row in edges):
        raise ValueError
    return edges


def _categories(rows: Sequence[Sequence[Any]]) -> list[list[str]]:
    if not len(rows) or any(isinstance(row, str) or not len(row) for row in rows):
        raise ValueError
    return [list(map(str, row)) for row in rows]


_KINDS = ("shape", "boundaries", "categories", "centroids", "capacity")
_CHECKS: dict[str, tuple[Any, str]] = {
    "shape": (_shape, "the number of cells along each measure"),
    "ranges": (_ranges, "a finite (low, high) for each measure, with low below high"),
    "boundaries": (_boundaries, "the ascending edges of the cells, for each measure"),
    "categories": (_categories, "a list of names for each measure"),
    "centroids": (lambda rows: _finite(rows, 2), "finite numbers of shape (cells, measures)"),
    "capacity": (_count, "a whole number of at least 1"),
    "offset": (lambda value: float(_finite(value, 0)), "a finite number"),
}
