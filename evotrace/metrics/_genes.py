"""Genomes together with what is known of their space, ready to be encoded for a distance."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from evotrace.errors import InputError
from evotrace.metrics._arrays import Array, FloatArray, IntArray, for_kernel, ranges_by
from evotrace.metrics._stored_rows import StoredRows, blocks_of, column_extremes
from evotrace.metrics._structure import Structure
from evotrace.model import BoolArray, Space, Tokens
from evotrace.model.tokens import BUILT_IN

# Squares of differences of such numbers can be summed without overflow.
_LARGEST = 1e140
_LARGEST_IN_ANY_UNIT = 1e300
_JUDGED_GENES = 100_000

Ranges = tuple[FloatArray, FloatArray]
"""The least and the greatest value of each variable."""


@dataclass(frozen=True)
class Genes:
    """Genomes in order of appearance.

    Attributes:
        values: An array with one genome per row, the same left in the store, or tokens.
        space: Their kind and bounds.
        opening: How many of them the first generation holds.
        exact: Whether their distances must be exact however large they are.
        notes: What an encoding had to assume, in sentences.
    """

    values: Array | StoredRows | Tokens
    space: Space
    opening: int
    exact: bool = False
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
    def is_stored(self) -> bool:
        """Whether they are too large to hold, and best read by ``blocks``."""
        return isinstance(self.values, StoredRows)

    @property
    def width(self) -> int:
        """The genes in each row of the matrix."""
        return math.prod(self._table.shape[1:])

    @property
    def matrix(self) -> Array:
        """One flat row per genome, in the stored type."""
        return self._whole().reshape(len(self), self.width)

    def rows(self, ids: IntArray | slice) -> Array:
        """Some rows of the matrix."""
        rows = self._table[ids]
        return rows.reshape(len(rows), self.width)

    def blocks(self, count: int | None = None) -> Iterator[Array]:
        """The matrix, or so many of its first rows, some at a time."""
        return map(self.rows, blocks_of(len(self) if count is None else count, self.width))

    def numbers(self, ids: IntArray | slice = slice(None)) -> FloatArray:
        """Some rows as finite floats. They may be shared, so do not change them."""
        x = for_kernel(self.rows(ids), np.float64)
        if self._usable is not None:
            x, odd = x.copy(), np.nonzero(~(np.abs(x) <= self._largest))
            x[odd] = _on_the_line(x[odd], odd[1], self._usable)
        return x

    @cached_property
    def extent(self) -> Ranges:
        """Of all the ``numbers``."""
        return self._extremes if self._usable is None else self._extent_of_first(len(self))

    def are_finite(self) -> BoolArray:
        """Whether each genome is free of NaN and infinities."""
        if self._usable is None:
            return np.ones(len(self), bool)
        return np.concatenate([np.isfinite(block).all(axis=1) for block in self.blocks()])

    @cached_property
    def structure(self) -> Structure:
        if isinstance(self.values, Tokens):
            return Structure(self.values)
        return Structure(Tokens.of_matrix(self.matrix, [(name,) for name in BUILT_IN]))

    def decoded(self) -> list[Any]:
        """The genomes as the user knows them. Arrays are read-only, since they are shared."""
        if isinstance(self.values, Tokens):
            return [self.values[i] for i in range(len(self))]
        view = self._whole().view()
        view.flags.writeable = False
        return list(view)

    @cached_property
    def box(self) -> tuple[FloatArray, FloatArray, bool]:
        """The bounds, filled in from the first generation, and whether any had to be."""
        low, high = self._extent_of_first(self.opening)
        lower, upper = self.space.lower, self.space.upper
        if lower is None or upper is None:
            return low, high, True
        has_lower, has_upper = np.abs(lower) <= self._largest, np.abs(upper) <= self._largest
        low, high = np.where(has_lower, lower, low), np.where(has_upper, upper, high)
        return low, np.maximum(low, high), not (has_lower & has_upper).all()

    def finite(self, values: FloatArray, variables: Array) -> FloatArray:
        """Move genes that have no place on the line to just outside their variable's range."""
        if (is_usable := np.abs(values) <= _LARGEST).all():
            return values
        self._note_odd(int((~is_usable).sum()), _LARGEST)
        usable = ranges_by(variables[is_usable], values[is_usable], int(variables.max()) + 1)
        values = values.copy()
        values[~is_usable] = _on_the_line(values[~is_usable], variables[~is_usable], usable)
        return values

    @property
    def _table(self) -> Array | StoredRows:
        if isinstance(self.values, Tokens):
            raise InputError(
                f"it needs numbers of one shape, and these genomes are of kind {self.space.kind!r}"
            )
        return self.values

    def _whole(self) -> Array:
        return table.whole() if isinstance(table := self._table, StoredRows) else table

    def _extent_of_first(self, count: int) -> Ranges:
        return column_extremes(map(self.numbers, blocks_of(count, self.width)))

    @cached_property
    def _largest(self) -> float:
        """The limit on genes. Where most are huge from the start, none is small enough to drown."""
        count = min(self.opening, 100, 1 + _JUDGED_GENES // max(self.width, 1))
        sizes = np.abs(self.rows(slice(count)), dtype=np.float64)
        is_huge = (sizes > 1e100) & (sizes <= _LARGEST_IN_ANY_UNIT)
        return _LARGEST_IN_ANY_UNIT if 2 * is_huge.sum() > sizes.size else _LARGEST

    @cached_property
    def _extremes(self) -> Ranges:
        return column_extremes(self.blocks())

    @cached_property
    def _usable(self) -> Ranges | None:
        """Of the genes that have a place on the line; None if all of them have."""
        if (np.abs(self._extremes) <= self._largest).all():
            return None
        low, high, count = np.array([np.inf]), np.array([-np.inf]), 0
        for block in self.blocks():
            x = np.asarray(block, np.float64)
            is_usable = np.abs(x) <= self._largest
            low = np.minimum(low, x.min(axis=0, where=is_usable, initial=np.inf))
            high = np.maximum(high, x.max(axis=0, where=is_usable, initial=-np.inf))
            count += int((~is_usable).sum())
        self._note_odd(count, self._largest)
        return low, high

    def _note_odd(self, count: int, largest: float) -> None:
        self.notes.append(
            f"{count:,} genes are NaN, infinite or beyond ±{largest:g}. Each counts as lying "
            "one range outside its variable's other values (NaN: two ranges above)."
        )


def _on_the_line(odd: FloatArray, variables: Array, usable: Ranges) -> FloatArray:
    low, high = np.where(usable[0] <= usable[1], usable, 0)[:, variables]
    width = np.where(high > low, high - low, np.maximum(np.spacing(np.abs(high)) * 4, 1))
    places: FloatArray = np.where(odd > 0, high + width, high + 2 * width)
    return np.where(odd < 0, low - width, places)
