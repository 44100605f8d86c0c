"""Figures of a study over several problems."""

from collections.abc import Sequence
from dataclasses import replace

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from evotrace import views
from evotrace.analysis.study import Study
from evotrace.errors import InputError
from evotrace.plots._axes import axes_or_new, draw_chart, explain, legend
from evotrace.views import INK, MUTED, short_labels

_COLUMNS = 4
_PANEL_INCHES = (2.5, 1.9)
_LINE_INCHES = 0.22
_LONGEST_LABEL = 28


def critical_difference_size(study: Study) -> tuple[float, float]:
    """The width and height in inches that suit ``plot_critical_difference``."""
    lines = (len(study.ranks) + 1) // 2 + len(study.ranking.cliques) / 2
    longest = max(map(len, short_labels(study.ranks, _LONGEST_LABEL).values()), default=0)
    return 6.0 + 0.16 * longest, 1.1 + _LINE_INCHES * lines


def plot_critical_difference(study: Study, *, ax: Axes | None = None) -> Axes:
    """Draw the groups on an axis of mean rank. A bar joins those that are not shown to differ."""
    ranking, count = study.ranking, len(study.ranks)
    ax = axes_or_new(ax, critical_difference_size(study))
    if not ranking.is_tested:
        return explain(ax, "It takes two groups that share two problems.")
    labels, colours = short_labels(study.ranks, _LONGEST_LABEL), views.group_colours(study.options)
    upper, top = (count + 1) // 2, 0.6 + len(ranking.cliques) / 2
    for k, (label, rank) in enumerate(study.ranks.items()):
        is_left = k < upper
        edge, y = (1, -top - k) if is_left else (count, -top - (count - 1 - k))
        ax.plot([rank, rank, edge], [0, y, y], color=colours[label], lw=1.2, clip_on=False)
        ax.annotate(
            f"{labels[label]} ({rank:.2f})",
            (edge, y),
            (-5 if is_left else 5, 0),
            textcoords="offset points",
            ha="right" if is_left else "left",
            va="center",
            color=INK,
            parse_math=False,
        )
    for k, clique in enumerate(ranking.cliques):
        ends = [study.ranks[clique[0]], study.ranks[clique[-1]]]
        ax.plot(ends, [-0.5 - k / 2] * 2, color=INK, lw=3, solid_capstyle="round", clip_on=False)
    reach = min(1 + ranking.critical_difference, count)
    ax.plot([1, reach], [1.9, 1.9], color=MUTED, marker="|", lw=1, clip_on=False)
    ax.text(1, 2.3, f"critical difference {ranking.critical_difference:.2f}", color=MUTED)
    ax.set(xlim=(1, count), ylim=(0.5 - top - upper, 3.1), yticks=[])
    ax.set_xticks(range(1, count + 1, 1 + count // 16))
    ax.xaxis.tick_top()
    ax.spines["top"].set_position(("data", 0))
    ax.spines[["left", "right", "bottom"]].set_visible(False)
    return ax


def plot_convergence(
    study: Study, problems: Sequence[str] | None = None, *, figure: Figure | None = None
) -> Figure:
    """Draw each problem's median result so far in a small panel, and return the figure.

    Args:
        study: What to draw.
        problems: The names of the problems to draw. The default is all.
        figure: An empty figure to draw in. It is resized to fit.
    """
    names = list(study.problems if problems is None else problems)
    if not names or not study.problems.keys() >= set(names):
        raise InputError(f"problems must be some of {list(study.problems)}; got {problems!r}.")
    if figure is None:
        from matplotlib import pyplot

        figure = pyplot.figure()
    labels, titles = short_labels(study.groups), short_labels(names, 32)
    columns = min(_COLUMNS, len(names))
    rows, width = -(-len(names) // columns), max(columns, 3) * _PANEL_INCHES[0]
    across = max(1, min(len(labels), int(13 * width) // (8 + max(map(len, labels.values())))))
    key = _LINE_INCHES * -(-len(labels) // across)
    height = rows * _PANEL_INCHES[1] + key + 0.3
    figure.set_size_inches(width, height)
    # Fixed margins, because automatic layout draws every panel twice.
    box = {
        "left": 0.75 / width,
        "right": 0.98,
        "top": 1 - 0.3 / height,
        "bottom": (key + 0.6) / height,
    }
    grid = figure.add_gridspec(rows, columns, wspace=0.42, hspace=0.5, **box)
    handles: dict[str, Line2D] = {}
    for k, name in enumerate(names):
        chart = views.fixed_budget_chart(study.problems[name])
        unit = chart.x_label if k + columns >= len(names) else ""
        ax = figure.add_subplot(grid[k])
        draw_chart(replace(chart, title=titles[name], x_label=unit), ax)
        if own := ax.get_legend():
            own.remove()
        for line in ax.lines:
            line.set_linewidth(1.2)
            handles[str(line.get_label())] = line
        ax.tick_params(labelsize="x-small")
        for text in ax.title, ax.xaxis.label, ax.yaxis.label:
            text.set_fontsize("small")
    shown = [label for label in labels if label in handles]
    place = {
        "loc": "lower center",
        "bbox_to_anchor": (0.5, 0),
        "bbox_transform": figure.transFigure,
    }
    legend(ax, [handles[g] for g in shown], [labels[g] for g in shown], ncols=across, **place)
    return figure
