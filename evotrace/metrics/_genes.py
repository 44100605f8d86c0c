"""Genomes together with what is known of their space, ready to be encoded for a distance."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from evotrace.errors import InputError
from evotrace.metrics._arrays import Array, FloatArray, for_kernel
from evotrace.metrics._structure import Structure
from evotrace.model import Space, Tokens
from evotrace.model.tokens import BUILT_IN

# Squares of differences of such numbers can be summed without overflow.
_LARGEST = 1e140
_LARGEST_IN_ANY_UNIT = 1e300


@dataclass(frozen=True)
class Genes:
    """Genomes in order of appearance.

    Attributes:
        values: An array with one genome per row, or tokens when they form none.
        space: Their kind and bounds.
        opening: How many of them the first generation holds.
        notes: What an encoding had to assume, in sentences.
    """

    values: Array | Tokens
    space: Space
    opening: int
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.values)

    def with_values(self, values: Array | Tokens) -> "Genes":
        """Other genomes of the same space, all of which count as its first generation."""
        return replace(self, values=values, opening=len(values), notes=[])

    @property
    def is_matrix(self) -> bool:
        return not isinstance(self.values, Tokens)

    @property
    def matrix(self) -> Array:
        """One flat row per genome, in the stored type."""
        if isinstance(self.values, Tokens):
            raise InputError(
                f"it needs numbers of one shape, and these genomes are of kind {self.space.kind!r}"
            )
        return self.values.reshape(len(self), self.values[0].size)

    @cached_property
    def numbers(self) -> FloatArray:
        """The matrix as finite floats."""
        return self.finite(for_kernel(self.matrix, np.float64), self._largest)

    @cached_property
    def _largest(self) -> float:
        """The limit on genes. Where most are huge from the start, none is small enough to drown."""
        sizes = np.abs(self.matrix[: min(self.opening, 100)], dtype=np.float64)
        is_huge = (sizes > 1e100) & (sizes <= _LARGEST_IN_ANY_UNIT)
        return _LARGEST_IN_ANY_UNIT if 2 * is_huge.sum() > sizes.size else _LARGEST

    @cached_property
    def structure(self) -> Structure:
        if isinstance(self.values, Tokens):
            return Structure(self.values)
        return Structure(Tokens.of_matrix(self.matrix, [(name,) for name in BUILT_IN]))

    def decoded(self) -> list[Any]:
        """The genomes as the user knows them. Arrays are read-only, since they are shared."""
        if isinstance(self.values, Tokens):
            return [self.values[i] for i in range(len(self))]
        view = self.values.view()
        view.flags.writeable = False
        return list(view)

    def box(self) -> tuple[FloatArray, FloatArray, bool]:
        """The bounds, filled in from the first generation, and whether any had to be."""
        opening = self.numbers[: self.opening]
        low, high = opening.min(axis=0), opening.max(axis=0)
        lower, upper = self.space.lower, self.space.upper
        if lower is None or upper is None:
            return low, high, True
        has_lower, has_upper = np.abs(lower) <= self._largest, np.abs(upper) <= self._largest
        low, high = np.where(has_lower, lower, low), np.where(has_upper, upper, high)
        return low, np.maximum(low, high), not (has_lower & has_upper).all()

    def finite(self, x: FloatArray, largest: float = _LARGEST) -> FloatArray:
        """Move genes that have no place on the line to just outside their column's range."""
        if x.min(initial=0) >= -largest and x.max(initial=0) <= largest:
            return x
        is_usable = np.abs(x) <= largest
        has_any = is_usable.any(axis=0)
        low = np.where(has_any, x.min(axis=0, where=is_usable, initial=np.inf), 0)
        high = np.where(has_any, x.max(axis=0, where=is_usable, initial=-np.inf), 0)
        width = np.where(high > low, high - low, np.maximum(np.spacing(np.abs(high)) * 4, 1))
        rows, columns = np.nonzero(~is_usable)
        odd, low, high, width = x[rows, columns], low[columns], high[columns], width[columns]
        x = x.copy()
        x[rows, columns] = np.select(
            [odd > 0, odd < 0], [high + width, low - width], high + 2 * width
        )
        self.notes.append(
            f"{len(rows):,} genes are NaN, infinite or beyond ±{largest:g}. Each counts as lying "
            "one range outside its variable's other values (NaN: two ranges above)."
        )
        return x
