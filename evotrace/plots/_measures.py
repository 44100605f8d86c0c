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


def plot_fitness(analysis: Analysis, *, ax: Axes | None = None) -> Axes:
    """Draw the best and the median fitness of each generation."""
    return draw_chart(views.fitness_chart(analysis), ax)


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
