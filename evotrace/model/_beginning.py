"""The beginning of a run, read as if the run had ended there."""

import re
from collections.abc import Mapping

import numpy as np

from evotrace.model._schema import Array, IntArray, Mark, Source, owners, segment_names

_BY_GENERATION = ("members_end", "born_end", "wall", "unseen", "archive_end")
_IDS = re.compile("|".join([r"\w+_id", *(mark.array for mark in Mark)]))


class Beginning:
    """A ``Source`` that holds the first rows and generations of another."""

    def __init__(self, whole: Source, n_rows: int, n_generations: int) -> None:
        self._whole, self._size = whole, (n_rows, n_generations)
        self.path, self.number = whole.path, whole.number
        self.attributes, self.specs = whole.attributes, whole.specs
        # An array has a row for each individual, unless it is one of those below.
        self._lengths = {name: min(length, n_rows) for name, length in whole.lengths.items()}
        self.lengths: Mapping[str, int] = self._lengths
        self._filtered: dict[str, Array] = {}
        for name, length in whole.lengths.items():
            if name in _BY_GENERATION:
                self._lengths[name] = min(length, n_generations)
            elif name.startswith(("symbols", "layouts")):
                self._lengths[name] = length
            elif _IDS.fullmatch(name):
                self._filter(name, n_rows)
        self._lengths |= {name: len(rows) for name, rows in self._filtered.items()}
        self._cut_lists("parents_end", "parents")
        self._cut_lists("members_end", "members", "members_island")
        self._cut_lists("archive_end", "archive_cell", "archive_elite")
        self._cut_series("genome", n_rows)
        for name, ids in self._filtered.items():
            if name.startswith("extra"):
                self._cut_series(name.removesuffix("_id"), len(ids))

    def __reduce__(self) -> tuple[type["Beginning"], tuple[Source, int, int]]:
        return Beginning, (self._whole, *self._size)

    def read(self, name: str, rows: slice | IntArray = slice(None)) -> Array:
        if name in self._filtered:
            return self._filtered[name][rows]
        if isinstance(rows, slice):
            rows = slice(*rows.indices(self.lengths[name]))
        return self._whole.read(name, rows)

    def _filter(self, ids: str, n_rows: int) -> None:
        """Keep the ids of the first individuals, which need not come first, and their values."""
        read = self._whole.read
        is_kept = read(ids) < n_rows
        beside = ("late_parentage", "late_operator") if ids == "late_parents_id" else (ids[:-3],)
        for name in self.specs.keys() & (ids, *beside * ids.startswith("late_")):
            self._filtered[name] = read(name)[is_kept]
        if ids == "late_parents_id":
            ends = read("late_parents_end")
            self._filtered["late_parents"] = read("late_parents")[is_kept[owners(ends)]]
            self._filtered["late_parents_end"] = np.diff(ends, prepend=0)[is_kept].cumsum()

    def _cut_lists(self, ends: str, *items: str) -> None:
        count = self.lengths.get(ends, 0)
        end = int(self._whole.read(ends, slice(count - 1, count))[0]) if count else 0
        for name in self.lengths.keys() & items:
            self._lengths[name] = min(self._whole.lengths[name], end)

    def _cut_series(self, series: str, count: int) -> None:
        for name in segment_names(series, self.specs):
            rows = name if name in self.specs else f"{name}_end"
            self._lengths[rows] = min(self._whole.lengths[rows], count)
            count -= self.lengths[rows]
            if rows != name:
                self._cut_lists(rows, f"{name}_code", f"{name}_value")
