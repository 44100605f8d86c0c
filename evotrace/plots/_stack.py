"""The generations stacked: De Lorenzo et al.'s 3-D visualization."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from evotrace.errors import InputError
from evotrace.plots._axes import axes_grid, axes_or_new, set_title, whole_ticks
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
from evotrace.views import GREY, GRID, INK, MUTED, colouring_of, map_label, scene_of

if TYPE_CHECKING:
    from evotrace.analysis import Analysis


def plot_stack(
    analysis: Analysis,
    generation: int | None = None,
    *,
    best: bool = True,
    color: str = "fitness",
    key: bool = True,
    method: str | None = None,
    generations: range | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Stack the generations up to one, the first at the bottom. Turn it with ``ax.view_init``.

    The options are those of ``plot_frame``, but ``ax`` must have ``projection="3d"``.
    """
    if ax is not None and ax.name != "3d":
        raise InputError('plot_stack needs 3-D axes: make them with projection="3d".')
    run, chart = analysis.run, map_of(analysis, method, generations)
    span = chart.generations
    generation = generation_in(span, generation)
    colouring = colouring_of(analysis, color)
    scene = scene_of(run, span, MOST_SHOWN)
    axes: Any = axes_or_new(ax, (7, 5.2), projection="3d")

    heights = scene.generations[scene.member_frames]
    members = scene.members[heights <= generation]
    axes.computed_zorder = False
    axes.scatter(
        *chart.at(members).T,
        heights[: len(members)],
        color=colouring.rgb(members),
        depthshade=False,
        label="population",
        **dot_style(axes, len(scene.members), largest=50),
    )
    if best:
        steps = np.arange(span.start, generation + 1)
        trail = chart.at(run.trajectory[steps])
        axes.plot(*trail.T, steps, **trail_style(run))
        axes.plot(*trail[-1:].T, [generation], **BEST_MARKER)

    limits = limits_of(run, chart)
    top = max(span[-1], span.start + 1)
    axes.set(xlim=limits[0], ylim=limits[1], zlim=(span.start, top), xticks=[], yticks=[])
    axes.set_box_aspect((1, 1, 1.15))
    axes.set_proj_type("ortho")
    axes.view_init(elev=17, azim=-58)
    _style_box(axes)
    set_title(axes, map_label(chart.method, span, run.n_generations))
    if key:
        add_key(axes, colouring, left=1.0)
    drawn: Axes = axes
    return drawn


def plot_stacks(
    analyses: Analysis | Sequence[Analysis],
    methods: Sequence[str] = ("pca", "mds", "guided"),
    *,
    ax: NDArray[Any] | None = None,
    **options: Any,
) -> NDArray[Any]:
    """Draw runs (rows) under several maps (columns): the paper's Figure 4.

    Args:
        analyses: One analysis or several.
        methods: The maps. The paper's are ``pca``, ``mds``, ``tsne`` and ``umap``.
        ax: 3-D axes, a row for each run and a column for each method.
        **options: Passed to ``plot_stack``.
    """
    runs = analyses if isinstance(analyses, Sequence) else [analyses]
    axes = axes_grid(ax, (len(runs), len(methods)), 3.6, projection="3d")
    for (row, column), panel in np.ndenumerate(axes):
        choices = {"method": methods[column], "key": column == len(methods) - 1}
        plot_stack(runs[row], ax=panel, **(choices | options))
    return axes


def _style_box(axes: Any) -> None:
    for axis in (axes.xaxis, axes.yaxis, axes.zaxis):
        axis.pane.set(
            facecolor="#f4f6f9" if axis is axes.zaxis else "none", edgecolor=GRID, alpha=1
        )
        axis.line.set_color(GREY)
    # mplot3d has no public setting for the colour of its grid.
    axes.zaxis._axinfo["grid"].update(color=GRID)
    axes.zaxis.set_ticks_position("lower")
    axes.zaxis.set_label_position("lower")
    whole_ticks(axes.zaxis)
    axes.tick_params(axis="z", color=GREY, labelcolor=MUTED, labelsize="small", pad=0)
    for label in axes.get_zticklabels():
        label.set_verticalalignment("center")
    axes.zaxis.set_rotate_label(False)
    axes.set_zlabel("generation", color=INK, rotation=90, labelpad=0)
