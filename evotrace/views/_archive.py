"""An archive as a heat map over two of its measures, and its charts."""

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from evotrace._text import counted, number, visible
from evotrace.errors import InputError
from evotrace.model import FloatArray, IntArray, Layout, Run
from evotrace.views._chart import Chart
from evotrace.views._colouring import Colouring, account_colours, graded
from evotrace.views._palette import CATEGORIES, MANY_CATEGORIES
from evotrace.views._series import averaged, over_generations, sampled

if TYPE_CHECKING:
    from evotrace.analysis import Analysis

_MOST_PER_SIDE = 128
_BINS = 50
_PIXELS = 320


class Picture(NamedTuple):
    """One generation of a heat map.

    Attributes:
        edges: Of its columns, and of its rows from the bottom.
        ids: For each spot, the best elite in it, or -1.
        spots: ``(rows, columns)`` the spot that each shows. A centroid's takes several.
    """

    edges: tuple[FloatArray, FloatArray]
    ids: IntArray
    spots: IntArray


def n_measures(run: Run) -> int:
    """How many measures a run's archive can be drawn over."""
    if run.archive is None:
        return 0
    layout = run.archive.layout()
    return (layout.kind != "proximity" and layout.n_measures) or len(run.measure_names)


class ArchiveMap:
    """Where several cells or elites share a spot of the picture, it shows the best.

    Attributes:
        measures: The one across and, unless the archive has only one, the one up.
        labels: Their names.
        is_to_scale: Whether the axes are the measures' values, and not just numbers of cells.
        names: For each, the names of its columns or rows, if it has categories.
    """

    def __init__(self, run: Run, measures: tuple[int, int] = (0, 1)) -> None:
        assert run.archive is not None
        self._run, self._archive, count = run, run.archive, n_measures(run)
        self.measures = list(measures) if count > 1 else [0]
        if count > 1 and (len(set(measures)) != 2 or not set(measures) <= set(range(count))):
            raise InputError(f"measures must be two numbers from 0 to {count - 1}; got {measures}.")
        given, layout = run.problem.measures or (), run.archive.layout()
        names = given if len(given) == count else [f"measure_{k}" for k in range(count)]
        self.is_to_scale = bool(
            layout.kind != "grid" or layout.ranges is not None or layout.categories
        )
        unit = "" if self.is_to_scale else " (cell)"
        self.labels = [visible(names[k]) + unit for k in self.measures]
        self._known_regions: dict[Layout, tuple[IntArray, IntArray]] = {}
        self.names = [
            layout.categories and list(map(visible, layout.categories[k])) for k in self.measures
        ]

    @cached_property
    def limits(self) -> list[tuple[float, float]]:
        """For each axis, the range that holds every generation's picture."""
        if self._archive.layout().kind != "grid":
            return [_extent(self._archive.layout(), self._points, k) for k in self.measures]
        layouts = [layout for _, layout in self._archive.layouts]
        ends = (np.array([each.edges(k)[[0, -1]] for each in layouts]) for k in self.measures)
        return [_widened(each.min(), each.max()) for each in ends]

    @property
    def reading(self) -> str:
        """What a spot of the picture stands for."""
        layout, others = self._archive.layout(), n_measures(self._run) - len(self.measures)
        if self._has_regions(layout):
            return "Each patch is a centroid's cell, coloured by its elite."
        if layout.kind != "grid":
            return f"The measures are cut into {_BINS} bins each, coloured by their best elite."
        if max(layout.shape[k] for k in self.measures) > _MOST_PER_SIDE:
            return "Each spot joins several cells, and is coloured by their best elite."
        over = f" best elite over {counted(others, 'more measure')}" if others else " elite"
        return f"Each cell is coloured by its{over}."

    def at(self, generation: int) -> Picture:
        """The archive at the end of a generation. An unfinished one has not changed it."""
        generation = min(generation, self._archive.n_generations - 1)
        layout, (cells, ids) = self._archive.layout(generation), self._archive.elites(generation)
        if self._has_regions(layout):
            edges = [np.linspace(*ends, _PIXELS + 1) for ends in self.limits]
            used, spots = self._regions(layout, edges)
            table = np.full(layout.n_cells or 0, -1)
            table[cells] = ids
            return Picture((edges[0], edges[1]), table[used], spots)
        edges, places = self._bins(layout, cells, ids)
        if len(edges) == 1:
            edges, places = [*edges, np.arange(2.0)], [*places, np.zeros_like(ids)]
        width, height, n = len(edges[0]) - 1, len(edges[1]) - 1, len(self._run)
        is_placed = (places[0] >= 0) & (places[1] >= 0)
        best = np.full(width * height, n * n)
        keys = self._run.rank[ids] * n + ids
        np.minimum.at(best, (places[1] * width + places[0])[is_placed], keys[is_placed])
        spots = np.arange(width * height).reshape(height, width)
        return Picture((edges[0], edges[1]), np.where(best < n * n, best % n, -1), spots)

    def _bins(
        self, layout: Layout, cells: IntArray, ids: IntArray
    ) -> tuple[list[FloatArray], list[IntArray]]:
        """For each axis its edges, and each elite's place along it or -1."""
        edges, places = [], []
        for k, (low, high) in zip(self.measures, self.limits, strict=True):
            if layout.kind == "grid":
                step, own = -(-layout.shape[k] // _MOST_PER_SIDE), layout.edges(k)
                edges.append(np.append(own[:-1:step], own[-1]))
                places.append(np.unravel_index(cells, layout.shape)[k] // step)
            else:
                has_centroids = layout.centroids is not None
                values = layout.centroids[cells, k] if has_centroids else self._run.measures[ids, k]
                bins = ((values - low) / (high - low) * _BINS).clip(0, _BINS - 1)
                edges.append(np.linspace(low, high, _BINS + 1))
                places.append(np.nan_to_num(bins, nan=-1).astype(np.int64))
        return edges, places

    def _has_regions(self, layout: Layout) -> bool:
        return layout.kind == "centroids" and layout.n_measures == 2

    def _regions(self, layout: Layout, edges: list[FloatArray]) -> tuple[IntArray, IntArray]:
        """The cells that any pixel shows, and for each pixel its place among them."""
        from scipy.spatial import KDTree

        known = self._known_regions
        if layout not in known:
            pixels = np.stack(np.meshgrid(*((each[1:] + each[:-1]) / 2 for each in edges)), -1)
            nearest = KDTree(layout.centroids[:, self.measures]).query(pixels)[1]
            used, spots = np.unique(nearest, return_inverse=True)
            known[layout] = used, spots.reshape(nearest.shape)
        return known[layout]

    @property
    def _points(self) -> FloatArray:
        centroids = self._archive.layout().centroids
        return self._run.measures[self._archive.stays.ids] if centroids is None else centroids


def _extent(layout: Layout, points: FloatArray, measure: int) -> tuple[float, float]:
    has_range = layout.ranges is not None and measure < len(layout.ranges)
    values = layout.ranges[measure] if has_range else points[:, measure]
    values = values[np.abs(values) < 1e300]
    return _widened(values.min(), values.max()) if len(values) else (0.0, 1.0)


def _widened(low: float, high: float) -> tuple[float, float]:
    pad = 0 if low < high else abs(low) / 10 or 1
    return float(low - pad), float(high + pad)


def archive_colouring(run: Run, ids: IntArray | slice = slice(None)) -> Colouring:
    """Fitness, on a scale that spans the last elites. Early, worse ones would use it up."""
    assert run.archive is not None
    fitness, last = run.fitness[:, 0], run.archive.elites()[1]
    name, flip = run.objectives.names[0], run.objectives.maximize[0]
    return graded(
        ids, name, fitness, "viridis", flip=flip, fitted=fitness[last] if len(last) else None
    )


def coverage_chart(analysis: "Analysis") -> Chart:
    """How full the archive is; how large, if it has no limit."""
    archive, colour = analysis.run.archive, CATEGORIES[2]
    if archive is not None and not archive.layout().n_cells:
        title, unit, values = "Elites", "elites", archive.sizes.astype(float)
        reading = "The number of individuals in the archive, which has no limit."
    else:
        title, unit, values = "Coverage", "share of cells", analysis.coverage
        reading = "The share of the archive's cells that hold an elite."
    lines = [sampled(title.lower(), values, colour)]
    return over_generations(title, unit, lines, reading, _NONE, may_be_log=False, from_zero=True)


def qd_score_chart(analysis: "Analysis") -> Chart:
    """Coverage and quality in one number."""
    archive, reading = analysis.run.archive, ""
    if archive is not None:
        offset = archive.layout().offset
        reading = f"The sum of how far each elite is better than {number(offset, 6)}."
        if (archive.margins[archive.elites()[1]] < 0).any():
            reading += " Some are worse than that, so filling a cell can lower the score."
    lines = [sampled("QD score", analysis.qd_score, CATEGORIES[0])]
    return over_generations("QD score", "QD score", lines, reading, _NONE, may_be_log=False)


def insertion_chart(analysis: "Analysis") -> Chart:
    """How often each operator's children enter the archive."""
    lines, reading = [], "The share of each operator's children that entered the archive."
    if analysis.run.archive is not None:
        births = analysis.insertions["births"].sort_values(ascending=False, kind="stable")
        names = list(births.index[: len(MANY_CATEGORIES)])
        colours = account_colours(analysis.run, names)
        rates = analysis.insertion_rate
        lines = [averaged(name, rates[name].to_numpy(), colours[name]) for name in names]
        if len(names) < len(births):
            reading += f" These are the {len(names)} most used of {len(births):,}."
    return over_generations(
        "Insertion rate",
        "share of children",
        lines,
        reading,
        _NONE,
        may_be_log=False,
        from_zero=True,
    )


_NONE = "The run has no archive."
