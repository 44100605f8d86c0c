"""The winner's family tree."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from evotrace.plots._axes import axes_or_new, explain, log_axis, style, whole_ticks
from evotrace.plots._dots import BEST_MARKER, add_key, dot_style
from evotrace.views import (
    GREY,
    INK,
    colouring_of,
    drawable,
    fitness_label,
    links_to_parents,
    spans_decades,
)

if TYPE_CHECKING:
    from evotrace.analysis import Analysis


def plot_family_tree(
    analysis: Analysis, *, branches: int = 2, color: str = "operator", ax: Axes | None = None
) -> Axes:
    """Draw the winner's ancestors by generation and fitness.

    The dark line runs from a founder to the winner by way of each one's best parent.

    Args:
        analysis: The run's analysis.
        branches: How many steps to follow the other parents back before pruning.
        color: As in ``plot_frame``.
        ax: Where to draw.
    """
    run, ancestry = analysis.run, analysis.ancestry
    colouring = colouring_of(analysis, color)
    ax = axes_or_new(ax, (7.2, 4.2))
    line = ancestry.line
    if not len(line):
        return explain(ax, ancestry.reason or "The winner has no recorded ancestors.")
    family, links = line, np.empty((0, 2), np.int64)
    newest = line
    for _ in range(branches):
        found = links_to_parents(run, newest)
        newest = np.setdiff1d(found[:, 1], family)
        family, links = np.append(family, newest), np.vstack([links, found])
        if not len(newest):
            break

    values = run.score if run.objectives.is_pareto else run.fitness[:, 0]
    [values], label = drawable([values], fitness_label(run))
    style(ax, f"Ancestry of the winner, individual {ancestry.winner}", "generation", label)
    whole_ticks(ax.xaxis)
    points = np.column_stack([run.born, values])
    ax.add_collection(LineCollection(list(points[links]), colors=GREY, linewidths=0.7, zorder=2))
    others = family[len(line) :]
    dots = dot_style(ax, len(line))
    side = {**dots, "s": dots["s"] / 2.5}
    ax.scatter(*points[others].T, color=colouring.rgb(others), zorder=3, label="branches", **side)
    ax.plot(*points[line].T, color=INK, linewidth=1.3, zorder=4, label="line")
    ax.scatter(*points[line].T, color=colouring.rgb(line), zorder=5, **dots)
    ax.plot(*points[line[-1:]].T, **BEST_MARKER)
    if spans_decades(values[family]):
        log_axis(ax, "y")
    keys = [key for key in colouring.keys if key[0] in colouring.levels[family]]
    add_key(ax, replace(colouring, keys=keys))
    return ax
