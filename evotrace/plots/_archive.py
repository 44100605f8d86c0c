"""Figures of a quality-diversity archive."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from evotrace import views
from evotrace.plots._axes import axes_or_new, draw_chart, explain, style
from evotrace.plots._dots import add_key, generation_in

if TYPE_CHECKING:
    from evotrace.analysis import Analysis


def plot_archive(
    analysis: Analysis,
    generation: int | None = None,
    *,
    measures: tuple[int, int] = (0, 1),
    ax: Axes | None = None,
) -> Axes:
    """Draw the archive as a heat map of its elites' fitness.

    Args:
        analysis: The run's analysis.
        generation: Which one; the last by default.
        measures: The measures to put across and up. Of the others, the best elite is shown.
        ax: Where to draw.
    """
    run = analysis.run
    if run.archive is None or not views.n_measures(run):
        return explain(axes_or_new(ax), "A heat map needs an archive with cells or measures.")
    generation = min(
        generation_in(range(run.n_generations), generation), len(run.archive.sizes) - 1
    )
    chart = views.ArchiveMap(run, measures)
    picture = chart.at(generation)
    colouring = views.archive_colouring(run, picture.ids)
    colours = np.column_stack([colouring.palette[colouring.levels] / 255, picture.ids >= 0])
    ax = axes_or_new(ax, (6.4, 5.0))
    style(ax, f"Generation {generation:,}: {run.archive.summary(generation)}", *chart.labels)
    ax.title.set_fontsize("medium")
    ax.grid(False)
    ax.pcolormesh(*picture.edges, colours[picture.spots], rasterized=True)
    ax.set(**dict(zip(("xlim", "ylim"), chart.limits, strict=False)))
    for axis, names in zip((ax.xaxis, ax.yaxis), chart.names, strict=False):
        if names:
            places = range(0, len(names), 1 + len(names) // 16)
            axis.set_ticks(places, [names[k] for k in places], parse_math=False)
    if len(chart.measures) == 1:
        ax.set_yticks([])
    add_key(ax, views.archive_colouring(run, picture.ids[picture.ids >= 0]))
    return ax


def plot_coverage(analysis: Analysis, *, ax: Axes | None = None) -> Axes:
    """Draw the share of the archive's cells that hold an elite, or else their number."""
    return draw_chart(views.coverage_chart(analysis), ax)


def plot_qd_score(analysis: Analysis, *, ax: Axes | None = None) -> Axes:
    """Draw the archive's QD score."""
    return draw_chart(views.qd_score_chart(analysis), ax)


def plot_insertions(analysis: Analysis, *, ax: Axes | None = None) -> Axes:
    """Draw the share of each operator's children that entered the archive."""
    return draw_chart(views.insertion_chart(analysis), ax)
