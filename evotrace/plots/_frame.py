"""One generation on the map: De Lorenzo et al.'s 2-D visualization."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import NDArray

from evotrace.analysis import evenly
from evotrace.errors import InputError
from evotrace.model import IntArray, Run
from evotrace.plots._axes import axes_grid, axes_or_new, set_title
from evotrace.plots._dots import (
    BEST_MARKER,
    MOST_SHOWN,
    add_key,
    dot_style,
    generation_in,
    limits_of,
    map_of,
    trail_style,
)
from evotrace.views import GREY, HISTORIES, INK, MUTED, colouring_of, links_to_parents, scene_of

if TYPE_CHECKING:
    from evotrace.analysis import Analysis


def plot_frame(
    analysis: Analysis,
    generation: int | None = None,
    *,
    history: str = "all-transparent",
    ancestry: bool = False,
    best: bool = True,
    color: str = "fitness",
    key: bool = True,
    method: str | None = None,
    generations: range | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw one generation on the map. Limits and colours are the same in every generation.

    Args:
        analysis: The run's analysis.
        generation: Which one; the last by default.
        history: ``none``, ``previous-grey``, ``previous-small``, ``previous-transparent``,
            ``all-grey`` or ``all-transparent``.
        ancestry: Join the individuals born in this generation to their parents.
        best: Mark the best individual and its trajectory.
        color: ``fitness``, ``operator``, ``novelty``, ``generation``, ``violation``,
            ``family``, ``seconds``, or the name of an objective, an extra or a variable.
        key: Add a colour bar or a legend.
        method: Another map than the analysis's own, such as ``pca``.
        generations: Map this range alone, such as ``analysis.late_map.generations``.
        ax: Where to draw.
    """
    if history not in HISTORIES:
        raise InputError(f"history must be one of {list(HISTORIES)}; got {history!r}.")
    run, chart = analysis.run, map_of(analysis, method, generations)
    first = chart.generations.start
    generation = generation_in(chart.generations, generation)
    colouring = colouring_of(analysis, color)
    ax = axes_or_new(ax, (6.2, 5))

    population = evenly(run.population(generation), MOST_SHOWN)
    if colouring.ticks:
        population = population[np.argsort(colouring.levels[population], kind="stable")[::-1]]
    dots = dot_style(ax, len(population))
    if history != "none" and generation > first:
        reach, look = history.split("-")
        earlier = _members(run, range(first if reach == "all" else generation - 1, generation))
        older = dot_style(ax, min(len(run), MOST_SHOWN) // 4) if reach == "all" else dots
        x, y = chart.at(earlier).T
        ax.scatter(
            x,
            y,
            s=min(older["s"], dots["s"]) / (4 if look == "small" else 1),
            color=GREY if look == "grey" else colouring.rgb(earlier),
            alpha={"grey": 0.75, "small": 1, "transparent": 0.22}[look],
            linewidths=0,
            rasterized=len(earlier) > 5_000,
            zorder=2,
            label="history",
        )
    if ancestry:
        links = links_to_parents(run, population[run.born[population] == generation])
        strength = float(np.clip(5 / np.sqrt(len(links) + 1), 0.08, 0.55))
        lines = LineCollection(list(chart.at(links)), colors=MUTED, linewidths=0.6, alpha=strength)
        ax.add_collection(lines)
    ax.scatter(
        *chart.at(population).T,
        color=colouring.rgb(population),
        zorder=4,
        label="population",
        **dots,
    )
    if best:
        trail = chart.at(run.trajectory[first : generation + 1])
        ax.plot(*trail.T, **trail_style(run))
        ax.plot(*trail[-1:].T, **BEST_MARKER)

    x_limits, y_limits = limits_of(run, chart)
    ax.set(xlim=x_limits, ylim=y_limits, aspect="equal", xticks=[], yticks=[])
    ax.spines[:].set_color(GREY)
    set_title(ax, f"Generation {generation:,}")
    if key:
        add_key(ax, colouring)
    return ax


def plot_history_styles(
    analysis: Analysis,
    shown: Sequence[int] | None = None,
    *,
    ax: NDArray[Any] | None = None,
    **options: Any,
) -> NDArray[Any]:
    """Draw generations (columns) in four styles of history (rows): the paper's Figure 5.

    Args:
        analysis: The run's analysis.
        shown: The generations; by default four, closer together at the start.
        ax: Four rows of axes, with a column for each generation.
        **options: Passed to ``plot_frame``.
    """
    if shown is None:
        span = map_of(analysis, options.get("method"), options.get("generations")).generations
        shown = sorted({span[round(share * (len(span) - 1))] for share in (0.02, 0.1, 0.2, 0.6)})
    styles = ["previous-grey", "previous-small", "all-grey", "all-transparent"]
    axes = axes_grid(ax, (len(styles), len(shown)), 2.5)
    for (row, column), panel in np.ndenumerate(axes):
        choices = {"history": styles[row], "ancestry": row == 1, "key": panel is axes[0, -1]}
        plot_frame(analysis, shown[column], ax=panel, **(choices | options))
        if row:
            set_title(panel, "")
        if not column:
            label = HISTORIES[styles[row]] + ",\nwith ancestry" * (row == 1)
            panel.set_ylabel(label, color=INK)
    return axes


def _members(run: Run, span: range) -> IntArray:
    return np.unique(scene_of(run, span, MOST_SHOWN).members)
