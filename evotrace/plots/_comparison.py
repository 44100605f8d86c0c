"""Figures of a comparison. A group has the same colour in all of them."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D

from evotrace._text import counted, number
from evotrace.analysis.comparison import Band
from evotrace.analysis.comparison._behaviour import LABELS
from evotrace.analysis.comparison._wording import digits_for
from evotrace.errors import InputError
from evotrace.model import FloatArray
from evotrace.plots._axes import axes_or_new, draw_chart, explain, legend, set_title, style
from evotrace.views import BEST, CATEGORIES, GREY, INK, MUTED, Chart, Line, category, spans_decades

if TYPE_CHECKING:
    from evotrace.analysis.comparison import Comparison

NO_SHARED_SPACE = "These runs have different kinds or sizes of genome, so they share no space."
_BEHAVIOUR_READINGS = {
    "exploration_index": "1 is random search, and 0 is no movement.",
    "diversity": "How far apart the members of the population are.",
    "waste": "The share of evaluations spent on a genome that the run had already evaluated.",
}


def group_colours(comparison: "Comparison") -> dict[str, str]:
    """Each group's colour."""
    return {label: category(index) for index, label in enumerate(comparison.groups)}


def _lines(bands: Mapping[str, Band], step: bool = True) -> list[Line]:
    lines = []
    for index, (label, band) in enumerate(bands.items()):
        # The pages look values up along an ascending axis, and targets may descend.
        rows = np.array([band.x, band.centre, band.low, band.high])[:, np.argsort(band.x)]
        x, y, low, high = np.where(np.isfinite(rows), rows, np.nan)
        # With more groups than colours, bands would bury the lines.
        edges = (low, high) if len(bands) <= len(CATEGORIES) else None
        lines.append(Line(label, x, y, category(index), index >= len(CATEGORIES), edges, step))
    return lines


def fixed_budget_chart(comparison: "Comparison") -> Chart:
    """The result so far, against evaluations."""
    lines, result = _lines(comparison.fixed_budget), comparison.results[0]
    reading = f"The median {result.label} so far."
    if any(np.max(line.x) > comparison.budget for line in lines):
        reading += f" The table and the tests stop at {comparison.budget:,}."
    if not any(np.isfinite(line.y).any() for line in lines):
        reading = "In no group did most of the runs find a feasible solution with a valid fitness."
    log_y = result.better < 0 and spans_decades(
        *(band.low for band in comparison.fixed_budget.values())
    )
    return Chart("Fixed budget", "evaluations", result.label, lines, reading, True, log_y)


def fixed_target_chart(comparison: "Comparison") -> Chart:
    """The evaluations needed, against the target."""
    lines, result = _lines(comparison.fixed_target, step=False), comparison.results[0]
    targets = np.asarray(lines[0].x)
    log_x = result.better < 0 and spans_decades(targets) and bool(targets.min() > 0)
    reading = "The median evaluations to each target. A line ends where half its runs fall short."
    if not any(np.isfinite(line.y).any() for line in lines):
        reading = "In no group did most of the runs reach a target."
    return Chart(
        "Fixed target", f"target {result.label}", "evaluations", lines, reading, log_x, True
    )


def ecdf_chart(comparison: "Comparison") -> Chart:
    """The share of targets reached, against evaluations."""
    count = len(next(iter(comparison.fixed_target.values())).x)
    reading = f"The mean share of {counted(count, 'target')} reached; higher is better."
    lines = _lines(comparison.ecdf)
    return Chart(
        "Targets reached (ECDF)", "evaluations", "share of targets", lines, reading, y_range=(0, 1)
    )


def behaviour_chart(comparison: "Comparison", measure: str) -> Chart:
    """One measure of behaviour, against evaluations."""
    if measure not in LABELS:
        raise InputError(f"measure must be one of {', '.join(LABELS)}; got {measure!r}.")
    lines, label = _lines(comparison.behaviour_curves[measure], step=False), LABELS[measure]
    log_y = measure == "diversity" and spans_decades(*(line.y for line in lines))
    y_range = (0.0, 1.0) if measure == "waste" else None
    reading = _BEHAVIOUR_READINGS[measure]
    return Chart(label.capitalize(), "evaluations", label, lines, reading, False, log_y, y_range)


def plot_fixed_budget(comparison: "Comparison", *, ax: Axes | None = None) -> Axes:
    """Draw each group's median result so far, with its quartiles."""
    return draw_chart(fixed_budget_chart(comparison), ax)


def plot_fixed_target(comparison: "Comparison", *, ax: Axes | None = None) -> Axes:
    """Draw the median evaluations that each group needs for each target, with their quartiles."""
    return draw_chart(fixed_target_chart(comparison), ax)


def plot_ecdf(comparison: "Comparison", *, ax: Axes | None = None) -> Axes:
    """Draw the share of targets that each group has reached."""
    return draw_chart(ecdf_chart(comparison), ax)


def plot_behaviour(
    comparison: "Comparison", measure: str = "exploration_index", *, ax: Axes | None = None
) -> Axes:
    """Draw each group's ``exploration_index``, ``diversity`` or ``waste``."""
    return draw_chart(behaviour_chart(comparison, measure), ax)


def plot_shared_map(
    comparison: "Comparison",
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
    ax, shared, colours = axes_or_new(ax, (5.2, 4.8)), comparison.map, group_colours(comparison)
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
        legend(ax, [_marker("o", colour) for colour in shown.values()], list(shown))
    return ax


def plot_network(
    comparison: "Comparison", *, ax: Axes | None = None, labelled: bool = True
) -> Axes:
    """Draw the search trajectory network: a lane for each run, with better locations lower.

    Args:
        comparison: What to draw.
        ax: Where to draw.
        labelled: Whether to add a title and a legend.
    """
    ax, network, colours = axes_or_new(ax, (9, 5)), comparison.network, group_colours(comparison)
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
        legend(ax, handles, [*colours, *key], loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def _marker(shape: str, colour: str) -> Line2D:
    return Line2D([], [], marker=shape, color=colour, linestyle="none")


def _dots(ax: Axes, places: FloatArray, **look: Any) -> None:
    ax.scatter(places[:, 0], places[:, 1], **look)
