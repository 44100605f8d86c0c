"""An archive as the program holds it, turned into its changes since the last generation."""

import json
import time
from collections.abc import Mapping, Set
from typing import Any

import numpy as np

from evotrace._interrupts import pass_on
from evotrace.errors import InputError
from evotrace.model import (
    Array,
    ArraySpec,
    IntArray,
    Layout,
    Source,
    stored_layouts,
    stored_stays,
)
from evotrace.recording import _checks
from evotrace.store import RunWriter

_NONE = np.empty(0, np.int64)
_SPECS = dict.fromkeys(
    ("archive_cell", "archive_elite", "archive_end", "layouts_end"), ArraySpec("int64")
) | {"layouts": ArraySpec("uint8")}


class ArchiveRows:
    """Knows the archive as the store has it.

    Attributes:
        layout: The last stored one.
    """

    def __init__(self, writer: RunWriter, stored: Source | None) -> None:
        self._writer, self._every_cell = writer, _NONE
        self.layout: Layout | None = None
        self._cells = self._ids = _NONE
        if stored is not None and (count := stored.lengths.get("archive_end")):
            stays = stored_stays(stored)
            self.layout = stored_layouts(stored)[-1][1]
            held = stays.stops == count
            self._cells, self._ids = _by_cell(stays.cells[held], stays.ids[held])
        # What the next generation would make of it. It counts once that has been appended.
        self._next: tuple[int, Layout | None, IntArray, IntArray] = -1, None, _NONE, _NONE

    def elites(self, archive: Any, layout: Layout) -> tuple[IntArray, IntArray]:
        """Ascending cells, and for each its elite's id or -1."""
        if isinstance(archive, Mapping):
            ids = _checks.as_integers(list(archive.values()), "The archive's ids")
        else:
            ids = _checks.as_integers(list(archive) if isinstance(archive, Set) else archive, "ids")
        ids, total = ids.ravel(), self._writer.lengths.get("parentage", 0)
        if len(ids) and not -1 <= ids.min() <= ids.max() < total:
            wrong = ids[(ids < -1) | (ids >= total)][0]
            raise InputError(f"The archive holds {wrong}, but the run has {total} individuals.")
        if layout.kind == "proximity":
            ids = np.unique(ids[ids >= 0])
            return ids, ids
        if isinstance(archive, Mapping):
            return _by_cell(_numbered(list(archive), layout), ids)
        if len(ids) != layout.n_cells or np.shape(archive) not in (ids.shape, layout.shape):
            raise InputError(
                f"The archive has shape {np.shape(archive)}, but its cells have shape "
                f"{layout.shape or (layout.n_cells,)}. Pass an id for each cell, with -1 for an "
                "empty one, or a dict of ids by cell."
            )
        if len(self._every_cell) != len(ids):
            self._every_cell = np.arange(len(ids))
        return self._every_cell, ids

    def generation(self, layout: Layout, cells: IntArray, ids: IntArray) -> dict[str, Array]:
        """The rows of a generation that ends with these elites."""
        lengths = self._writer.lengths
        count, total = lengths.get("born_end", 0), lengths.get("parentage", 0)
        if not total:
            raise InputError("A generation cannot end before any individual has been recorded.")
        if lengths.get("archive_end", 0) != count:
            raise InputError("Describe the archive before the run's first generation.")
        if self._next[0] == count:
            _, self.layout, self._cells, self._ids = self._next
        self._next = count + 1, layout, cells, ids
        before, after = self._ids, ids
        if cells is not self._cells and not np.array_equal(cells, self._cells):
            both = np.union1d(self._cells, cells)
            before, after = _spread(both, self._cells, before), _spread(both, cells, after)
            cells = both
        changed = (before != after).nonzero()[0]
        rows: dict[str, Array] = {
            "archive_cell": cells[changed],
            "archive_elite": after[changed],
            "archive_end": np.array([lengths.get("archive_cell", 0) + len(changed)]),
            "members_end": np.zeros(1, np.int64),
            "born_end": np.array([total]),
            "wall": np.array([time.time()]),
        }
        if layout is not self.layout:
            fields = layout.arguments()
            if self.layout is None or fields != self.layout.arguments():
                text = json.dumps([count, fields]).encode()
                rows["layouts"] = np.frombuffer(text, np.uint8)
                rows["layouts_end"] = np.array([lengths.get("layouts", 0) + len(text)])
                self._writer.specs |= _SPECS
        return rows


def _by_cell(cells: IntArray, ids: IntArray) -> tuple[IntArray, IntArray]:
    order = np.argsort(cells)
    return cells[order], ids[order]


def _spread(wider: IntArray, cells: IntArray, ids: IntArray) -> IntArray:
    table = np.full(len(wider), -1, np.int64)
    table[wider.searchsorted(cells)] = ids
    return table


def _numbered(keys: list[Any], layout: Layout) -> IntArray:
    """A dict's keys, which are cells' numbers or places in the grid, as numbers."""
    cells, shape = _checks.as_integers(keys, "The archive's cells"), layout.shape
    if cells.ndim == 1 or shape is None:
        cells, shape = cells.reshape(len(cells), -1 if len(cells) else 1), (layout.n_cells,)
    try:
        return np.asarray(np.ravel_multi_index(tuple(cells.T), shape), np.int64)
    except ValueError as error:
        pass_on(error)
        fits = cells.shape[1] == len(shape)
        wrong = ((cells < 0) | (cells >= shape)).any(axis=1).argmax() if fits else 0
        raise InputError(
            f"The archive has a cell {keys[wrong]!r}, but its cells have shape {shape}."
        ) from None
