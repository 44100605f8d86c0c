"""Axes in the house style. Everything is set on the axes, never in matplotlib's settings."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import AutoLocator, FuncFormatter, LogLocator, MaxNLocator, NullLocator
from numpy.typing import NDArray

from evotrace._text import number, shorten, visible
from evotrace.errors import InputError
from evotrace.views import GREY, GRID, HEAT, INK, MUTED, Chart, power_label


def axes_or_new(ax: Axes | None, size: tuple[float, float] = (6.4, 4.0), **options: Any) -> Axes:
    """The given axes, or those of a new pyplot figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    new: Axes = pyplot.figure(figsize=size, layout="constrained").add_subplot(**options)
    return new


def axes_grid(
    ax: NDArray[Any] | None, shape: tuple[int, int], inches: float, **options: Any
) -> NDArray[Any]:
    """The given axes as rows and columns, or those of a new pyplot figure."""
    if ax is None:
        from matplotlib import pyplot

        size = (shape[1] * inches + 1, shape[0] * inches)
        ax = pyplot.subplots(*shape, figsize=size, layout="constrained", subplot_kw=options)[1]
    if np.size(ax) != shape[0] * shape[1]:
        raise InputError(f"ax must hold {shape[0]} × {shape[1]} axes; got {np.size(ax)}.")
    return np.reshape(ax, shape)


def style(ax: Axes, title: str = "", x_label: str = "", y_label: str = "") -> None:
    """Give axes quiet spines, a light grid, and labels that are never read as maths."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(color=GREY, labelcolor=MUTED, length=3)
    ax.grid(axis="y", color=GRID, linewidth=0.8)
    ax.set_axisbelow(True)
    set_title(ax, title)
    ax.set_xlabel(visible(x_label), color=INK, parse_math=False)
    ax.set_ylabel(visible(y_label), color=INK, parse_math=False)


def set_title(ax: Axes, title: str) -> None:
    """Title the axes. The fixed height spares matplotlib a costly search for one."""
    height = 1.08 if ax.name == "3d" else 1.0  # mplot3d lowers titles by 8%
    ax.set_title(visible(title), y=height, pad=8, color=INK, parse_math=False)


def legend(ax: Axes, handles: Sequence[Artist], labels: Sequence[str], **options: Any) -> None:
    """Add a legend whose labels appear as typed, even with a ``$`` or a leading ``_``."""
    options = {"framealpha": 0.85, "edgecolor": "none", "fontsize": "small", **options}
    box = ax.legend(handles, ["-"] * len(handles), **options)
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set(text=shorten(visible(label), 60), parse_math=False, color=INK)


def log_axis(ax: Axes, which: Literal["x", "y"]) -> None:
    """Make an axis logarithmic once its data is drawn. If that holds a 0, it gets a place too."""
    axis: Axis = ax.xaxis if which == "x" else ax.yaxis
    set_scale = ax.set_xscale if which == "x" else ax.set_yscale
    lowest, highest = map(float, axis.get_data_interval())
    if highest <= 0:
        return
    label: Callable[[float], str] = power_label
    if lowest <= 0:
        # Neither the threshold nor its ratio to the largest value may leave a float's range.
        top = math.log10(highest)
        bottom = math.floor(max(math.log10(axis.get_minpos()), top - 250, -250))
        set_scale("symlog", linthresh=10.0**bottom, linscale=max(1, (top - bottom) / 8))
        ax.locator_params(which, numticks=9)
    elif highest > 100 * lowest:
        set_scale("log")
        axis.set_major_locator(LogLocator(numticks=8))
    else:  # too few powers of ten to read it by
        set_scale("log")
        axis.set_major_locator(
            LogLocator(subs=(1, 2, 5)) if highest > 6 * lowest else AutoLocator()
        )
        label = number
    axis.set_major_formatter(FuncFormatter(lambda value, _: label(value)))
    axis.set_minor_locator(NullLocator())
    ax.autoscale_view()


def whole_ticks(axis: Axis, most: int = 6) -> None:
    """Tick an axis at whole numbers only."""
    axis.set_major_locator(MaxNLocator(most, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))


def explain(ax: Axes, reason: str) -> Axes:
    """Say on empty axes why there is nothing to draw."""
    ax.set_axis_off()
    ax.annotate(
        visible(reason),
        (0.5, 0.5),
        xycoords="axes fraction",
        ha="center",
        va="center",
        color=MUTED,
        wrap=True,
        parse_math=False,
    )
    return ax


def draw_chart(chart: Chart, ax: Axes | None = None) -> Axes:
    """Draw a chart, and return its axes."""
    ax = axes_or_new(ax)
    style(ax, chart.title, chart.x_label, chart.y_label)
    if chart.is_empty:
        return explain(ax, chart.reading)
    handles = []
    for line in chart.lines:
        x, y = np.asarray(line.x, float), np.asarray(line.y, float)
        known = np.pad(np.isfinite(y), 1)
        # A value between two gaps would be a line of no length.
        dotted = known[1:-1] & (line.dots | ~(known[:-2] | known[2:]))
        handles += ax.plot(
            x,
            y,
            label=line.label,
            color=line.colour,
            linewidth=1.8,
            linestyle="none" if line.dots else "--" if line.dashed else "-",
            drawstyle="steps-post" if line.step else "default",
            marker="o" if dotted.any() else "none",
            markevery=dotted.tolist(),
            markersize=4,
        )
        if line.band is not None:
            step: Literal["post"] | None = "post" if line.step else None
            ax.fill_between(x, *line.band, color=line.colour, alpha=0.18, linewidth=0, step=step)
    if chart.heat is not None and chart.y_range is not None:
        rows, columns = chart.heat.values.shape
        x = np.linspace(-0.5, chart.heat.n_generations - 0.5, columns + 1)
        y = (np.geomspace if chart.log_y else np.linspace)(*chart.y_range, rows + 1)
        shades = LinearSegmentedColormap.from_list("heat", ["white", HEAT])
        ax.pcolormesh(x, y, chart.heat.values, cmap=shades, vmin=0, vmax=1, rasterized=True)
    if chart.y_names:
        places = range(0, len(chart.y_names), 1 + len(chart.y_names) // 16)
        ax.set_yticks(places, [visible(chart.y_names[k]) for k in places], parse_math=False)
    if chart.log_x:
        log_axis(ax, "x")
    elif chart.x_label == "generation":
        whole_ticks(ax.xaxis)
    if chart.log_y:
        log_axis(ax, "y")
    if chart.y_range is not None and chart.heat is None:
        low, high = chart.y_range
        ax.set_ylim(low - 0.03 * (high - low), high + 0.03 * (high - low))
    if len(handles) > 1:
        legend(ax, handles, [line.label for line in chart.lines], loc="best")
    return ax
