"""Figures of the solutions: parallel coordinates, importance, and the winner's descent."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from evotrace._text import number, shorten, visible
from evotrace.analysis import evenly
from evotrace.model import Column, FloatArray, IntArray
from evotrace.plots._axes import axes_or_new, explain, legend, set_title, style
from evotrace.plots._dots import add_key
from evotrace.views import GREY, GRID, INK, MUTED, category, colouring_of, fields_of

if TYPE_CHECKING:
    from evotrace.analysis import Analysis

_MOST_LINES = 2_000
_MOST_BARS = 25
_MOST_STEPS = 15
_MOST_NAMES = 10
_NO_WINNER = "No fitness is a number, so there are no solutions."


def plot_solutions(analysis: Analysis, *, color: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw ``analysis.solutions`` in parallel coordinates. A variable's axis spans its bounds.

    Args:
        analysis: The run's analysis.
        color: As in ``plot_frame``. By default ``family`` if the front has any, or ``fitness``.
        ax: Where to draw.
    """
    colouring = colouring_of(analysis, color or ("family" if analysis.families else "fitness"))
    fields = [field for field in fields_of(analysis) if field.is_axis]
    ax = axes_or_new(ax, (max(6.4, 2.4 + 0.8 * len(fields)), 4.2))
    if not len(ids := evenly(analysis.solution_ids, _MOST_LINES)[::-1]):
        return explain(ax, _NO_WINNER)
    if len(fields) < 2:
        return explain(ax, "Parallel coordinates need variables, or several objectives.")
    heights = [_axis(ax, x, f.column, ids, f.role == "variable") for x, f in enumerate(fields)]
    points = np.stack(np.broadcast_arrays(np.arange(len(fields)), np.transpose(heights)), axis=-1)
    strength = float(np.clip(6 / len(ids) ** 0.5, 0.12, 0.9))
    lines = LineCollection(list(points), colors=colouring.rgb(ids), linewidths=1, alpha=strength)
    ax.add_collection(lines)
    names = [shorten(visible(field.column.name), 18) for field in fields]
    ax.set_xticks(range(len(fields)), names, parse_math=False, color=INK, rotation=30, ha="right")
    ax.set(xlim=(-0.6, len(fields) - 0.8), ylim=(-0.12, 1.05), yticks=[])
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    set_title(ax, "The front" if analysis.has_front else "The best individuals")
    keys = [key for key in colouring.keys if key[0] in colouring.levels[ids]]
    add_key(ax, replace(colouring, keys=keys))
    if (box := ax.get_legend()) is not None:
        box.set_loc("upper left")
        box.set_bbox_to_anchor((1, 0.15 if colouring.ticks else 1))
    return ax


def _axis(ax: Axes, x: int, column: Column, ids: IntArray, is_variable: bool) -> FloatArray:
    """Draw one axis, and give each individual's height on it. One without a value lies below."""
    values = column.positions(ids)
    ends = np.append(values[~np.isnan(values)], column.extent if is_variable else [])
    low, high = (ends.min(), ends.max()) if len(ends) else (0, 0)

    def height(value: FloatArray) -> FloatArray:
        return np.asarray((value - low) / (high - low) if high > low else value * 0 + 0.5)

    if (categories := column.categories) is None:
        ticks = {end: number(10**end if column.is_log else end, 3) for end in (low, high)}
    else:
        places = evenly(np.arange(len(categories)), _MOST_NAMES)
        ticks = {k: shorten(visible(categories[k]), 12) for k in places if low <= k <= high}
    ax.plot([x, x], [0, 1], color=MUTED, linewidth=0.8)
    for value, label in ticks.items():
        ax.annotate(
            label,
            (x, float(height(np.array(value)))),
            (-3, 0),
            textcoords="offset points",
            ha="right",
            va="center",
            fontsize="x-small",
            color=INK,
            bbox={"color": "white", "alpha": 0.7, "pad": 0.5, "linewidth": 0},
            parse_math=False,
        )
    return np.nan_to_num(height(values), nan=-0.1)


def plot_importance(analysis: Analysis, *, ax: Axes | None = None) -> Axes:
    """Draw ``analysis.importance`` for up to 25 variables. A whisker spans the three fits."""
    found = analysis.sensitivity
    known = {name: effect for name, effect in found.objectives.items() if not effect.reason}
    names = found.ranked[:_MOST_BARS]
    ax = axes_or_new(ax, (6.4, max(3, 1.4 + len(names) * (0.12 + 0.12 * len(known)))))
    if not known:
        return explain(ax, next(iter(found.objectives.values())).note)
    places, rows = [found.variables.index(name) for name in names], np.arange(len(names))
    width = 0.8 / len(known)
    for k, effect in enumerate(known.values()):
        y, shares = rows - 0.4 + width * (k + 0.5), effect.shares[places]
        ax.barh(y, shares, width, color=category(k))
        ax.hlines(y, effect.low[places], effect.high[places], color=INK, linewidth=0.8)
        for row in y[np.isnan(shares)]:
            ax.text(0, row, " cannot tell", va="center", color=MUTED, fontsize="x-small")
    part = f", {len(names)} of {len(found.variables)}" * (len(names) < len(found.variables))
    style(ax, f"The variables that matter{part}", "share of the variation that involves it")
    ax.grid(False, axis="y")
    ax.grid(axis="x", color=GRID)
    ax.set_yticks(rows, [shorten(visible(name), 30) for name in names], parse_math=False)
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    handles = [Patch(color=category(k)) for k in range(len(known))]
    legend(ax, handles, list(known), loc="lower right")
    return ax


def plot_descent(analysis: Analysis, *, ax: Axes | None = None) -> Axes:
    """List the 15 steps that did most for the winner, each with a bar for its gain."""
    steps = analysis.descent.steps(_MOST_STEPS)
    ax = axes_or_new(ax, (9, 1.4 + 0.34 * len(steps)))
    if not steps:
        return explain(ax, _NO_WINNER)
    title = "How the winner came to be" if analysis.descent.is_lineage else "Each new best"
    part = f", in {len(steps)} of {len(analysis.descent):,} steps" * (
        len(steps) < len(analysis.descent)
    )
    style(ax, title + part, f"gain in {analysis.run.objectives.names[0]}")
    gains = np.array([step.gain[0] for step in steps])
    gains = np.where(np.abs(gains) < 1e300, gains, 0)
    ax.barh(range(len(steps)), gains, 0.7, color=np.where(gains > 0, category(4), GREY))
    labels = [f"{shorten(visible(s.operator), 24)}  gen. {s.generation:,}" for s in steps]
    ax.set_yticks(range(len(steps)), labels, parse_math=False, fontsize="small")
    ax.grid(False)
    ax.set_ylim(len(steps) - 0.5, -0.5)
    for row, step in enumerate(steps):
        ax.annotate(
            shorten(visible(step.change.summary), 80),
            (1.02, row),
            xycoords=("axes fraction", "data"),
            va="center",
            fontsize="small",
            color=INK,
            parse_math=False,
        )
    return ax
