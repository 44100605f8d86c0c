"""What the figures of individuals share: the map, the size of a dot, and the colour key."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.lines import Line2D

from evotrace.errors import InputError
from evotrace.model import FloatArray, Run
from evotrace.plots._axes import legend
from evotrace.views import BEST, INK, MUTED, RAMP, Colouring

if TYPE_CHECKING:
    from evotrace.analysis import Analysis, Map

# More individuals than this add time to a figure and nothing to the picture.
MOST_SHOWN = 8_000
BEST_MARKER: dict[str, Any] = {
    "marker": "^",
    "markersize": 9,
    "color": BEST,
    "markeredgecolor": "white",
    "markeredgewidth": 0.8,
    "linestyle": "none",
    "zorder": 7,
    "label": "best",
}


def map_of(analysis: Analysis, method: str | None, generations: range | None = None) -> Map:
    """The analysis's own map, unless another method or span is asked for."""
    return analysis.map_of(method, analysis.generations if generations is None else generations)


def generation_in(span: range, generation: int | None) -> int:
    """Check a generation. ``None`` is the span's last, and a negative one counts from its end."""
    generation = -1 if generation is None else generation
    chosen = span.stop + generation if generation < 0 else generation
    if chosen not in span:
        raise InputError(f"generation must be from {span[0]} to {span[-1]}; got {generation}.")
    return int(chosen)


def limits_of(run: Run, chart: Map) -> FloatArray:
    """``[[left, right], [bottom, top]]`` of a square around all the map's populations."""
    start, stop = np.append(0, run.members_end)[[chart.generations.start, chart.generations.stop]]
    is_member = np.zeros(len(run), bool)
    is_member[run.members[start:stop]] = True
    points = chart.at(np.flatnonzero(is_member & chart.basis)).T.copy()
    if not points.size:
        return np.array([[-1.0, 1.0], [-1.0, 1.0]])
    low, high = points.min(axis=1), points.max(axis=1)
    half = 0.54 * ((high - low).max() or 1)
    return np.column_stack([(low + high) / 2 - half, (low + high) / 2 + half])


def dot_style(ax: Axes, count: int, largest: float = 42) -> dict[str, Any]:
    """Scatter options for so many dots: smaller when there are many, or the axes are small."""
    assert ax.figure is not None
    inches = ax.get_position(original=True).height * ax.figure.bbox.height / ax.figure.dpi
    area = max(1.5, largest * min(1, (60 / max(count, 1)) ** 0.44) * min(1.3, inches / 3.6))
    return {
        "s": area,
        "edgecolors": "white" if area > 7 else "none",
        "linewidths": 0.06 * area**0.5 if area > 7 else 0,
        "rasterized": count > 10_000,
    }


def add_key(ax: Axes, colouring: Colouring, left: float = 1.03) -> None:
    """Put a colour bar beside the axes, and named colours in a legend."""
    assert ax.figure is not None
    if colouring.ticks:
        colours = ScalarMappable(Normalize(0, 1), ListedColormap(colouring.palette[RAMP] / 255))
        positions, labels = zip(*colouring.ticks, strict=True)
        bar = ax.figure.colorbar(colours, cax=ax.inset_axes((left, 0.15, 0.03, 0.7)))
        bar.set_ticks(positions, labels=labels)
        bar.set_label(colouring.label, color=INK, parse_math=False)
        bar.ax.tick_params(length=2, color=MUTED, labelcolor=MUTED, labelsize="small")
        bar.ax.spines[:].set_visible(False)
    if colouring.keys:
        handles = [
            Line2D([], [], marker="o", linestyle="none", color=colouring.palette[level] / 255)
            for level, _ in colouring.keys
        ]
        legend(ax, handles, [name for _, name in colouring.keys], loc="best")


def trail_style(run: Run) -> dict[str, Any]:
    """Line options for the best trajectory: finer for very many moves, or it buries the dots."""
    moves = 1 + np.count_nonzero(np.diff(run.trajectory))
    width = 1.3 * float(np.clip(10 / moves**0.5, 0.25, 1))
    return {"color": BEST, "linewidth": width, "zorder": 6, "label": "trajectory"}
