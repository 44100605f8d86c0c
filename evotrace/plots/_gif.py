"""The run as a film."""

from __future__ import annotations

from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from evotrace._files import MARK, check_targets, write_files
from evotrace._progress import track
from evotrace.analysis import evenly
from evotrace.errors import InputError
from evotrace.plots._dots import map_of
from evotrace.plots._frame import plot_frame
from evotrace.plots._stack import plot_stack

if TYPE_CHECKING:
    from evotrace.analysis import Analysis

_FINAL_PAUSE_MS = 1500


def save_gif(
    analysis: Analysis,
    path: str | PathLike[str],
    *,
    frames: int = 60,
    fps: float = 8,
    dpi: float = 100,
    history: str = "all-transparent",
    ancestry: bool = False,
    **options: Any,
) -> Path:
    """Write a GIF of the frame and the stack, side by side, and return its path.

    Args:
        analysis: The run's analysis.
        path: The file. One that evotrace did not write is never replaced.
        frames: At most so many generations, evenly spaced.
        fps: Frames per second.
        dpi: Pixels per inch; the picture is 10 by 4.6 inches.
        history: As in ``plot_frame``.
        ancestry: As in ``plot_frame``.
        **options: Those of ``plot_stack``.
    """
    if frames < 1 or fps <= 0:
        raise InputError(f"frames and fps must be positive; got {frames} and {fps}.")
    path = Path(path).expanduser()
    check_targets(path.parent, [path.name])
    span = map_of(analysis, options.get("method"), options.get("generations")).generations
    pictures = []
    for generation in track(evenly(np.array(span), frames).tolist(), "Drawing frames"):
        figure = Figure((10, 4.6), dpi)
        left = figure.add_axes((0.02, 0.05, 0.41, 0.85))
        right = figure.add_axes((0.47, 0.03, 0.42, 0.87), projection="3d")
        choices: dict[str, Any] = {
            **options,
            "history": history,
            "ancestry": ancestry,
            "key": False,
        }
        plot_frame(analysis, generation, ax=left, **choices)
        plot_stack(analysis, generation, ax=right, **options)
        canvas = FigureCanvasAgg(figure)
        canvas.draw()  # type: ignore[no-untyped-call]
        pixels = np.asarray(canvas.buffer_rgba())  # type: ignore[no-untyped-call]
        pictures.append(Image.fromarray(pixels).convert("RGB").quantize())

    first, *rest = pictures
    film = BytesIO()
    durations = [1000 / fps] * len(rest) + [_FINAL_PAUSE_MS]
    first.save(
        film, "GIF", save_all=True, append_images=rest, duration=durations, loop=0, comment=MARK
    )
    write_files(path.parent, {path.name: film.getvalue()})
    return path
