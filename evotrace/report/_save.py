"""The folder that ``evotrace analyze`` writes."""

from collections.abc import Callable
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evotrace import plots
from evotrace._files import PNG_METADATA, check_targets, is_ours, signed_json, write_files
from evotrace._progress import track
from evotrace.report._report import render

if TYPE_CHECKING:
    from evotrace.analysis import Analysis

_DPI = 160
# Size in inches, and the axes' box. Fixed, because automatic layout draws everything twice.
_CHART = (6.4, 4.0), (0.135, 0.13, 0.84, 0.77)
_FIGURES = {
    "fitness": _CHART,
    "exploration": _CHART,
    "frame": ((6.4, 5.0), (0.03, 0.04, 0.74, 0.87)),
    "stack": ((6.4, 5.2), (0.05, 0.01, 0.74, 0.89)),
    "front": _CHART,
    "archive": ((6.4, 5.0), (0.12, 0.11, 0.7, 0.8)),
}


def save(analysis: "Analysis", directory: str | PathLike[str]) -> Path:
    """Write ``report.html``, ``analysis.json`` and ``figures/``, and return the report's path.

    Earlier results in the folder are replaced. If any of the names is taken by a file that
    evotrace did not write, nothing is written.
    """
    directory = Path(directory).expanduser()
    figures = {name: f"figures/{name}.png" for name in _FIGURES}
    check_targets(directory, ["report.html", "analysis.json", *figures.values()])
    contents = {
        "report.html": render(analysis).encode(),
        "analysis.json": signed_json(analysis.to_dict()),
    }
    applies = {"front": analysis.run.objectives.is_pareto, "archive": analysis.run.archive}
    names = [name for name in _FIGURES if applies.get(name, True)]
    for name in track(names, "Drawing figures"):
        contents[figures[name]] = _png(analysis, name)
    write_files(directory, contents)
    # A figure left by another run would be taken for this one's.
    for name in figures.values():
        if name not in contents and is_ours(directory / name):
            (directory / name).unlink()
    return directory / "report.html"


def _png(analysis: "Analysis", name: str) -> bytes:
    from matplotlib.figure import Figure

    size, box = _FIGURES[name]
    figure = Figure(size)
    draw: Callable[..., Any] = getattr(plots, f"plot_{name}")
    draw(analysis, ax=figure.add_axes(box, projection="3d" if name == "stack" else None))
    png = BytesIO()
    figure.savefig(
        png, format="png", dpi=_DPI, metadata=PNG_METADATA, pil_kwargs={"compress_level": 1}
    )
    return png.getvalue()
