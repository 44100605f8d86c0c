"""Figures of a comparison. A group has the same colour in all of them."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D

from evotrace import views
from evotrace._text import number
from evotrace.analysis.comparison import Comparison, digits_for
from evotrace.analysis.study import Study
from evotrace.errors import InputError
from evotrace.model import FloatArray
from evotrace.plots._axes import axes_or_new, draw_chart, explain, legend, set_title, style
from evotrace.views import BEST, GREY, INK, MUTED, NO_SHARED_SPACE, Chart, short_labels

_MOST_GROUPS_INSIDE = 6


def draw_groups(chart: Chart, ax: Axes | None = None) -> Axes:
    """Draw a chart with a line for each group. A long legend goes below it."""
    labels = short_labels(line.label for line in chart.lines)
    lines = [replace(line, label=labels[line.label]) for line in chart.lines]
    ax = draw_chart(replace(chart, lines=lines), ax)
    if len(lines) > _MOST_GROUPS_INSIDE and not chart.is_empty:
        columns = max(1, min(4, 100 // (8 + max(map(len, labels.values())))))
        place = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.2), "ncols": columns}
        legend(ax, ax.lines[-len(lines) :], list(labels.values()), **place)
    return ax


def _one_problem(comparison: Comparison | Study) -> Comparison:
    if isinstance(comparison, Study):
        example = next(iter(comparison.problems))
        raise InputError(f"This figure is of one problem. Pass one: study.problems[{example!r}].")
    return comparison


def plot_fixed_budget(comparison: Comparison, *, ax: Axes | None = None) -> Axes:
    """Draw each group's median result so far, with its quartiles."""
    return draw_groups(views.fixed_budget_chart(_one_problem(comparison)), ax)


def plot_fixed_target(comparison: Comparison, *, ax: Axes | None = None) -> Axes:
    """Draw the median evaluations that each group needs for each target, with their quartiles."""
    return draw_groups(views.fixed_target_chart(_one_problem(comparison)), ax)


def plot_ecdf(
    comparison: Comparison | Study, dimension: int | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw the share of targets that each group has reached.

    For a study it is over all problems, or over those with this number of variables.
    """
    if isinstance(comparison, Study):
        return draw_groups(views.study_ecdf_chart(comparison, dimension), ax)
    return draw_groups(views.ecdf_chart(comparison), ax)


def plot_attainment(comparison: Comparison, *, ax: Axes | None = None) -> Axes:
    """Draw the trade-off between two objectives that half of each group's runs attain."""
    return draw_groups(views.attainment_chart(_one_problem(comparison)), ax)


def plot_behaviour(
    comparison: Comparison, measure: str = "exploration_index", *, ax: Axes | None = None
) -> Axes:
    """Draw each group's ``exploration_index``, ``diversity`` or ``waste``."""
    return draw_groups(views.behaviour_chart(_one_problem(comparison), measure), ax)


def plot_shared_map(
    comparison: Comparison,
    group: str | None = None,
    *,
    ax: Axes | None = None,
    labelled: bool = True,
) -> Axes:
    """Draw the shared map. Later individuals are darker, and rings mark each run's best.

    Args:
        comparison: What to draw.
        group: Colour this group only, with the others in grey behind it.
        ax: Where to draw.
        labelled: Whether to add a title and a legend.
    """
    shared, colours = _one_problem(comparison).map, _colours(comparison)
    ax = axes_or_new(ax, (5.2, 4.8))
    if group is not None and group not in colours:
        raise InputError(f"There is no group {group!r}. There are {list(colours)}.")
    if shared is None:
        return explain(ax, NO_SHARED_SPACE)
    shown = colours if group is None else {group: colours[group]}
    paint = np.zeros((len(shared.run), 4))
    for label, colour in shown.items():
        paint[np.isin(shared.run, comparison.groups[label])] = to_rgba_array(colour)
    is_shown = paint[:, 3] > 0
    _dots(ax, shared.coordinates[~is_shown], s=5, color=GREY, alpha=0.45, linewidths=0)
    paint[:, 3] = 0.3 + 0.6 * shared.evaluations / shared.evaluations.max()
    order = np.flatnonzero(is_shown)[np.argsort(shared.evaluations[is_shown], kind="stable")]
    _dots(ax, shared.coordinates[order], s=9, color=paint[order], linewidths=0)
    bests = shared.coordinates[is_shown & shared.is_best]
    _dots(ax, bests, s=30, color="white", edgecolors=INK, linewidths=1.2)
    ax.set_aspect("equal", adjustable="datalim")
    ax.set_axis_off()
    if labelled:
        set_title(ax, f"Shared map (stress {shared.stress:.2f})")
        legend(
            ax, [_marker("o", colour) for colour in shown.values()], [*short_labels(shown).values()]
        )
    return ax


def plot_network(comparison: Comparison, *, ax: Axes | None = None, labelled: bool = True) -> Axes:
    """Draw the search trajectory network: a lane for each run, with better locations lower.

    Args:
        comparison: What to draw.
        ax: Where to draw.
        labelled: Whether to add a title and a legend.
    """
    network, colours = _one_problem(comparison).network, _colours(comparison)
    ax = axes_or_new(ax, (9, 5))
    if network is None:
        return explain(ax, NO_SHARED_SPACE)
    is_single = network.fitness.shape[1] == 1
    y_label = "fitness, spaced by rank" if is_single else "rank by the mean scaled objective"
    style(ax, "Search trajectory network" if labelled else "", "", y_label)
    places = np.column_stack([network.lanes, network.rank])
    sizes = 7 * np.sum(list(network.visits.values()), axis=0).clip(max=30)
    for label, edges in network.edges.items():
        widths = 0.7 * np.sqrt(edges[:, 2]).clip(max=4)
        segments = list(places[edges[:, :2]])
        ax.add_collection(
            LineCollection(segments, colors=colours[label], linewidths=widths, alpha=0.55, zorder=1)
        )
        own = (network.visits[label] > 0) & ~network.is_shared
        _dots(ax, places[own], s=sizes[own], color=colours[label], linewidths=0)
    _dots(ax, places[network.is_shared], s=sizes[network.is_shared], color=MUTED, linewidths=0)
    for nodes, marker in ((network.starts, "s"), (network.ends, "v")):
        for label, ids in nodes.items():
            fill = np.where(network.is_shared[ids], GREY, colours[label])
            _dots(ax, places[ids], s=36, marker=marker, color=fill, edgecolors=INK, lw=0.7)
    best = places[network.rank == 0]
    _dots(ax, best, s=220, marker="*", color=BEST, edgecolors="white", lw=0.6)
    ticks = np.unique(np.linspace(0, network.rank.max(), 7).round().astype(int))
    values = network.fitness[np.searchsorted(network.rank, ticks), 0] if is_single else ticks + 1
    digits = digits_for(values[:2])
    ax.set_yticks(ticks, [number(value, digits) for value in values.tolist()])
    ax.set_xticks([])
    ax.spines["bottom"].set_visible(False)
    if labelled:
        key = {
            "shared": ("o", MUTED),
            "start": ("s", GREY),
            "end": ("v", GREY),
            "best": ("*", BEST),
        }
        handles = [_marker("o", c) for c in colours.values()] + [_marker(*k) for k in key.values()]
        legend(
            ax,
            handles,
            [*short_labels(colours).values(), *key],
            loc="upper left",
            bbox_to_anchor=(1, 1),
        )
    return ax


def _colours(comparison: Comparison) -> dict[str, str]:
    colours = views.group_colours(comparison.options)
    return {label: colours[label] for label in comparison.groups}


def _marker(shape: str, colour: str) -> Line2D:
    return Line2D([], [], marker=shape, color=colour, linestyle="none")


def _dots(ax: Axes, places: FloatArray, **look: Any) -> None:
    ax.scatter(places[:, 0], places[:, 1], **look)
