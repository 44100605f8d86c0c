"""Figures of a run's measures."""

from __future__ import annotations

from typing import TYPE_CHECKING

from matplotlib.axes import Axes

from evotrace import views
from evotrace.errors import InputError
from evotrace.plots._axes import draw_chart, legend
from evotrace.plots._dots import map_of

if TYPE_CHECKING:
    from evotrace.analysis import Analysis


def plot_fitness(analysis: Analysis, *, log: bool = True, ax: Axes | None = None) -> Axes:
    """Draw the best and the median fitness of each generation.

    Unless ``log`` is false, the axis is logarithmic where that shows more of the progress: of the
    fitness, or of its distance from the optimum or the best found.
    """
    return draw_chart(views.fitness_chart(analysis, log), ax)


def plot_exploration(
    analysis: Analysis, *, method: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the exploration rate in the search space and on a map: the paper's Figure 3."""
    return draw_chart(views.exploration_chart(analysis, map_of(analysis, method)), ax)


def plot_exploration_index(analysis: Analysis, *, ax: Axes | None = None) -> Axes:
    """Draw the exploration index: 1 is random search, 0 is no movement."""
    return draw_chart(views.index_chart(analysis), ax)


def plot_diversity(analysis: Analysis, *, ax: Axes | None = None) -> Axes:
    """Draw the mean distance within each population."""
    return draw_chart(views.diversity_chart(analysis), ax)


def plot_hypervolume(analysis: Analysis, *, ax: Axes | None = None) -> Axes:
    """Draw the hypervolume of a run with several objectives."""
    return draw_chart(views.hypervolume_chart(analysis), ax)


def plot_movement(analysis: Analysis, *, method: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the best individual's steps in the search space against those on a map: Figure 2.

    Both axes are logarithmic, so generations in which it did not move are left out.
    """
    chart = views.movement_chart(map_of(analysis, method))
    ax = draw_chart(chart, ax)
    if not chart.is_empty:
        # A dot in the legend would pass for a step.
        label = chart.lines[0].label
        legend(ax, ax.lines[-1:], [label], loc="upper left", markerscale=0, handlelength=0)
    return ax


def plot_operators(analysis: Analysis, share: str = "improved", *, ax: Axes | None = None) -> Axes:
    """Draw what became of each operator's children over time.

    Args:
        analysis: The run's analysis.
        share: ``improved``, ``unchanged``, ``repeats``, ``survived`` or ``bred``.
        ax: Where to draw.
    """
    from evotrace.analysis import MEANINGS

    if share not in MEANINGS:
        raise InputError(f"share must be one of {list(MEANINGS)}; got {share!r}.")
    chart = views.operator_chart(analysis, share)
    ax = draw_chart(chart, ax)
    if len(chart.lines) == 1:
        legend(ax, ax.lines[-1:], [chart.lines[0].label])
    return ax


def plot_founders(analysis: Analysis, *, ax: Axes | None = None) -> Axes:
    """Draw how many founders still have descendants."""
    return draw_chart(views.founders_chart(analysis), ax)


def plot_variable(
    analysis: Analysis, variable: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw one variable's distribution over the generations, or by default all of them in rows."""
    if variable is None:
        return draw_chart(views.overview_chart(analysis), ax)
    return draw_chart(views.variable_chart(analysis, variable), ax)


def plot_feasibility(analysis: Analysis, *, ax: Axes | None = None) -> Axes:
    """Draw the share of each population that meets every constraint."""
    return draw_chart(views.feasibility_chart(analysis), ax)


def plot_extra(analysis: Analysis, name: str = "seconds", *, ax: Axes | None = None) -> Axes:
    """Draw one of the run's extras over the generations, or by default the evaluation time."""
    columns = {column.name: column for column in views.extra_columns(analysis.run)}
    if name not in columns:
        raise InputError(f"The run recorded no {name!r}. It has {list(columns)}.")
    return draw_chart(views.extra_chart(analysis, columns[name]), ax)
