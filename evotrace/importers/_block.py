"""Some rows of a table, read column by column."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pyarrow import compute

from evotrace.errors import InputError
from evotrace.importers import _cells
from evotrace.importers._columns import Columns
from evotrace.model import Array, FloatArray, IntArray


@dataclass(frozen=True)
class Block:
    """Rows of a table.

    Attributes:
        rows: Their numbers, from 1 for the first below the header.
        is_escaped: Whether text may have the apostrophe that keeps a spreadsheet from running it.
    """

    columns: Columns
    arrays: list[Any]
    rows: IntArray
    decimal: str
    is_escaped: bool

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: IntArray) -> "Block":
        if len(rows) and rows[-1] - rows[0] + 1 == len(rows):
            arrays = [array.slice(rows[0], len(rows)) for array in self.arrays]
        else:
            arrays = [compute.take(array, rows) for array in self.arrays]
        return replace(self, arrays=arrays, rows=self.rows[rows])

    def is_empty(self, place: int) -> bool:
        array = self.arrays[place]
        return bool(_cells.is_missing(array[:1]).all() and _cells.is_missing(array).all())

    def numbers(self, place: int) -> FloatArray:
        try:
            return _cells.floats(_cells.numbers(self.arrays[place], self.decimal))
        except _cells.NotANumber as error:
            row, text = error.args
        if _cells.holds_vectors(self.arrays[place][row : row + 1]):
            why = "which is a list where the rows before have one number. Correct it."
            raise self.complaint(row, place, f"is {text!r:.60}, {why}")
        fix = f"pass --text {self.columns.names[place]} if the column may hold words"
        if place not in self.columns["variables"]:
            fix = "leave the cell empty"
        if any(map(str.isdigit, text)) and ("," in text or (self.decimal == "," and "." in text)):
            fix = f"pass --decimal if the decimal mark is not {self.decimal!r}"
            fix += ". Thousands separators are not read"
        raise self.complaint(
            row, place, f"is {text!r:.60}, which is no number. Correct it, or {fix}."
        )

    def counts(self, place: int) -> FloatArray:
        """Numbers that no row may lack."""
        values = self.numbers(place)
        if not (is_finite := np.isfinite(values)).all():
            raise self.complaint(int(is_finite.argmin()), place, "is missing. Fill it in.")
        return values

    def matrix(self, places: list[int]) -> FloatArray:
        return np.ascontiguousarray(np.array([self.numbers(place) for place in places]).T)

    def width(self, place: int) -> int | None:
        """How many numbers a column's cells hold, if they are lists or tuples."""
        if not _cells.holds_vectors(self.arrays[place]):
            return None
        rows = self._items(place)[1]
        return int((rows == rows[0]).sum()) if len(rows) else 1

    def results(self, widths: Mapping[int, int | None]) -> FloatArray:
        """The objectives or the constraints, from columns that each have their ``width``."""
        return np.column_stack([self._result(place, width) for place, width in widths.items()])

    def _result(self, place: int, width: int | None) -> FloatArray:
        if place in self.columns["feasibility"]:
            try:
                answers = _cells.answers(self.arrays[place])
            except _cells.NotANumber as error:
                row, text = error.args
                raise self.complaint(row, place, f"is {text!r:.60}. Write True or False.") from None
            return answers if self.columns.means_infeasible(place) else 1 - answers
        if width is None and not _cells.holds_vectors(self.arrays[place]):
            return self.numbers(place)
        width, (items, rows) = width or 1, self._items(place)
        counts = np.bincount(rows, minlength=len(self))
        is_blank = np.bincount(rows, ~np.isnan(items), len(self)) == 0
        if (is_wrong := (counts != width) & ~is_blank).any():
            row = int(is_wrong.argmax())
            why = f"has {counts[row]} values where its run began with {width}. Correct it."
            raise self.complaint(row, place, why)
        table = np.full((len(self), width), np.nan)
        table[~is_blank] = items[~is_blank[rows]].reshape(-1, width)
        return table

    def _items(self, place: int) -> tuple[FloatArray, IntArray]:
        try:
            return _cells.vectors(self.arrays[place], self.decimal)
        except _cells.NotANumber as error:
            row, text = error.args
        raise self.complaint(row, place, f"holds {text!r:.60}, which is no number. Correct it.")

    def parents(self) -> tuple[Array, IntArray]:
        """The ids of all the rows' parents, end to end, and the row of each."""
        lists = [_cells.id_lists(self.arrays[place]) for place in self.columns["parents"]]
        children = np.concatenate([rows for _, rows in lists])
        order = np.argsort(children, kind="stable")
        return np.concatenate([_cells.ids(items) for items, _ in lists])[order], children[order]

    def values(self, place: int) -> list[Any]:
        """Numbers, text or None."""
        values = _cells.values(self.arrays[place], self.decimal, self.columns.is_export)
        return self.unescaped(values)

    def unescaped(self, values: list[Any]) -> list[Any]:
        if not self.is_escaped:
            return values
        return [value.removeprefix("'") if type(value) is str else value for value in values]

    def complaint(self, row: int, place: int, text: str) -> InputError:
        return InputError(
            f"In row {self.rows[row]:,} of the data, {self.columns.names[place]} {text}"
        )
