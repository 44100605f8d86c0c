"""A quality-diversity archive through the generations, read from its changes."""

import json
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from evotrace._text import counted, number, percent
from evotrace.model._layout import Layout
from evotrace.model._repeats import row_hashes
from evotrace.model._schema import Array, FloatArray, IntArray, Source, owners


class Stays(NamedTuple):
    """Each time that an individual held a cell, in order of arrival.

    Attributes:
        starts: The generation at whose end it first held it.
        stops: The first generation at whose end it no longer did, or the number of generations.
        is_new: Whether the cell was empty before.
    """

    ids: IntArray
    cells: IntArray
    starts: IntArray
    stops: IntArray
    is_new: Array


class Archive:
    """Who held which cell at the end of each recorded generation.

    A grid's cells are numbered as by ``numpy.ravel_multi_index``. In a proximity archive an elite's
    cell is its own id.

    Attributes:
        n_generations: The generations that it covers.
        n_changes: How often a cell was filled, emptied or given to another.
    """

    def __init__(self, source: Source, fitness: FloatArray, maximize: bool) -> None:
        self._source, self._fitness, self._maximize = source, fitness, maximize
        self.n_generations = source.lengths["archive_end"]
        self.n_changes = source.lengths["archive_cell"]

    def __repr__(self) -> str:
        return f"<Archive: {self.summary()}>"

    def summary(self, generation: int = -1) -> str:
        """Its coverage and QD score in a line."""
        size, cells = int(self.sizes[generation]), self.layout(generation).n_cells
        held = counted(size, "elite")
        if cells:
            held = f"{size:,} of {counted(cells, 'cell')} ({percent(size / cells)})"
        return f"{held}, QD score {number(self.qd_score[generation], 6)}"

    def layout(self, generation: int = -1) -> Layout:
        """The cells as they were in a generation. Those of a sliding archive move."""
        generation = range(self.n_generations)[generation]
        return next(layout for since, layout in reversed(self.layouts) if since <= generation)

    @cached_property
    def layouts(self) -> list[tuple[int, Layout]]:
        """Each layout, after the generation from which it holds."""
        return stored_layouts(self._source)

    def elites(self, generation: int = -1) -> tuple[IntArray, IntArray]:
        """The occupied cells in order, and the id of each one's elite."""
        stays, generation = self.stays, range(self.n_generations)[generation]
        held = np.flatnonzero((stays.starts <= generation) & (generation < stays.stops))
        held = held[np.argsort(stays.cells[held])]
        return stays.cells[held], stays.ids[held]

    @cached_property
    def stays(self) -> Stays:
        return stored_stays(self._source)

    @cached_property
    def sizes(self) -> IntArray:
        """``(generations,)`` the number of elites."""
        count = self.n_generations + 1
        arrived, left = (
            np.bincount(times, minlength=count) for times in (self.stays.starts, self.stays.stops)
        )
        return np.cumsum(arrived - left)[:-1]

    @cached_property
    def coverage(self) -> FloatArray:
        """``(generations,)`` the share of the cells that hold an elite.

        An archive without a limit has as many cells as elites, so its coverage is 1.
        """
        cells = np.maximum(self.sizes, 1)
        for since, layout in self.layouts:
            cells[since:] = layout.n_cells or np.maximum(self.sizes[since:], 1)
        return self.sizes / cells

    @cached_property
    def qd_score(self) -> FloatArray:
        """``(generations,)`` the sum of how far each elite is better than the offset."""
        with np.errstate(invalid="ignore", over="ignore"):
            return self.totals(self.margins)

    @property
    def margins(self) -> FloatArray:
        """``(n,)`` what each individual would add to the QD score."""
        margins: FloatArray = self._fitness - self.layout().offset
        return margins if self._maximize else -margins

    def totals(self, values: Array) -> Array:
        """``(generations,)`` the sum of the elites' values, of which each individual has one."""
        return self._over_elites(np.add, values, 0)

    def members(self, rank: IntArray, fallback: IntArray, most: int) -> tuple[IntArray, IntArray]:
        """All populations end to end, and where each ends.

        Args:
            rank: Each individual's rank. A population always has its best.
            fallback: For each generation, the member to give it if the archive is empty.
            most: About how many to give in all. Above that, each population is a fair sample.
        """
        stays, n = self.stays, len(rank)
        starts, stops = stays.starts, stays.stops
        if self.sizes.sum() > most:
            # Each elite has one lot, and leaves the sample once the archive is too large for it.
            lots = row_hashes(stays.ids[:, None] + 1) / 2.0**64
            shares = most / self.n_generations / np.maximum.accumulate(np.maximum(self.sizes, 1))
            stops = np.clip(np.searchsorted(-shares, -lots), starts, stops)
        ends = np.cumsum(stops - starts)
        stay = owners(ends)
        generations = np.arange(len(stay)) + (stops - ends)[stay]
        best = self._over_elites(np.minimum, rank * n + np.arange(n), n * n) % n
        best = np.where(self.sizes > 0, best, fallback) + n * np.arange(self.n_generations)
        keys = np.sort(np.append(generations * n + stays.ids[stay], best))
        keys = keys[np.diff(keys, prepend=-1) > 0]
        return keys % n, np.cumsum(np.bincount(keys // n))

    def _over_elites(self, combine: np.ufunc, values: Array, identity: Any) -> Array:
        """Each stay is cut into stretches of 1, 2, 4... generations.

        A running sum would be spoilt for good by one huge or infinite value that later left.
        """
        low, high, values = self.stays.starts, self.stays.stops, values[self.stays.ids]
        places = np.arange(self.n_generations)
        result = np.full(self.n_generations, identity, values.dtype)
        while len(values):
            stretches = np.full(places[-1] + 1, identity, values.dtype)
            at_low, at_high = low & 1 == 1, high & 1 == 1
            combine.at(stretches, low[at_low], values[at_low])
            combine.at(stretches, high[at_high] - 1, values[at_high])
            result = combine(result, stretches[places])
            low, high, places = (low + 1) >> 1, high >> 1, places >> 1
            low, high, values = (each[low < high] for each in (low, high, values))
        return result


def stored_layouts(source: Source) -> list[tuple[int, Layout]]:
    raw, ends = source.read("layouts").tobytes(), source.read("layouts_end").tolist()
    entries = (json.loads(raw[a:b]) for a, b in pairwise([0, *ends]))
    count = source.lengths["archive_end"]
    return [(since, Layout(**fields)) for since, fields in entries if since < count]


def stored_stays(source: Source) -> Stays:
    cells, ids = source.read("archive_cell"), source.read("archive_elite")
    starts = owners(source.read("archive_end"))
    order = np.argsort(cells, kind="stable")
    follows = np.diff(cells[order]) == 0
    before, after = order[:-1][follows], order[1:][follows]
    stops, is_new = np.full(len(ids), source.lengths["archive_end"]), np.ones(len(ids), bool)
    stops[before], is_new[after] = starts[after], ids[before] < 0
    return Stays(*(column[ids >= 0] for column in (ids, cells, starts, stops, is_new)))
