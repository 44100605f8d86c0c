"""The page shell and its building blocks."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evotrace import __version__
from evotrace._markup import Html, tag
from evotrace._text import visible
from evotrace.views import Chart, Line

# The browser itself refuses any request, so a page cannot leak what it holds.
_POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"


def asset(name: str) -> Html:
    """The text of a file in ``assets``."""
    return Html((files("evotrace.report") / "assets" / name).read_text(encoding="utf-8"))


def embed(data: object, **attributes: object) -> Html:
    """JSON for a script to read. No text in it can close the element."""
    text = json.dumps(data, allow_nan=False, separators=(",", ":")).replace("<", "\\u003c")
    return tag("script", Html(text), type="application/json", **attributes)


def page(title: str, *body: object, styles: Sequence[str] = (), scripts: Sequence[str] = ()) -> str:
    """A whole document, with ``page.css``, ``charts.js`` and the named assets inlined."""
    css = "\n".join(asset(name) for name in ("page.css", *styles))
    code = "\n".join(asset(name) for name in ("axes.js", "charts.js", *scripts))
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="generator" content="evotrace {__version__}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<link rel="icon" href="data:,">
{tag("title", title)}
<style>{css}</style>
</head>
<body>
{tag("main", *body)}
<footer>Made by evotrace {__version__}. This file works offline.</footer>
<script type="module">{code}</script>
</body>
</html>
"""


def header(title: str, subtitle: object = None, chips: Mapping[str, object] | None = None) -> Html:
    """The top of a page: its name, a line under it, and tags."""
    labels = [
        tag("span", tag("b", name), " ", value, class_="chip")
        for name, value in (chips or {}).items()
    ]
    return tag(
        "header",
        tag("p", tag("span", "evotrace", class_="brand"), subtitle, *labels, class_="masthead"),
        tag("h1", title, class_="long" if len(title) > 110 else None),
    )


def section(title: str, reading: str, *content: object) -> Html:
    """A titled part of the page, with a line on how to read it."""
    anchor = title.lower().replace(" ", "-")
    return tag("section", tag("h2", title), note(reading), *content, id=anchor)


def note(text: str) -> Html:
    """A quiet line of explanation, or nothing if there is no text."""
    return tag("p", text, class_="note") if text else Html()


def card(*content: object) -> Html:
    """A white panel."""
    return tag("div", *content, class_="card")


def grid(*cards: object) -> Html:
    """Panels side by side where there is room."""
    return tag("div", *cards, class_="grid")


def tiles(items: Iterable[tuple[str, str, str]]) -> Html:
    """Key numbers, each a label, a value and a remark."""
    cells = [
        tag("div", tag("dt", label), tag("dd", value), tag("dd", remark, class_="remark"))
        for label, value, remark in items
    ]
    return tag("dl", *cells, class_="tiles")


def table(head: Sequence[object], rows: Iterable[Sequence[object]], align: str = "") -> Html:
    """A table that scrolls sideways on a narrow screen.

    Args:
        head: Column titles; empty for none.
        rows: The cells.
        align: ``l`` or ``r`` for each column. By default, all but the first are ``r``.
    """

    def row(cell: str, values: Sequence[object]) -> Html:
        sides = align or "l".ljust(len(values), "r")
        cells = zip(values, sides, strict=True)
        return tag("tr", *(tag(cell, v, class_="r" if s == "r" else None) for v, s in cells))

    top = tag("thead", row("th", head)) if head else None
    body = tag("tbody", *(row("td", values) for values in rows))
    return tag("div", tag("table", top, body), class_="scroll")


def swatch(colour: str) -> Html:
    """A dot of colour to put before a name."""
    return tag("i", class_="swatch", style=f"background:{colour}")


def chart(data: Chart) -> Html:
    """A panel in which ``charts.js`` draws the chart."""
    spec = {
        "title": data.title,
        "xLabel": data.x_label,
        "yLabel": data.y_label,
        "logX": data.log_x,
        "logY": data.log_y,
        "yRange": data.y_range,
        "lines": [_line(line) for line in data.lines],
    }
    drawing = None if data.is_empty else tag("div", embed(spec), class_="chart")
    return tag("figure", tag("h3", data.title), drawing, note(data.reading), class_="card")


def _line(line: Line) -> dict[str, Any]:
    return {
        "label": visible(line.label),
        "x": _finite(line.x),
        "y": _finite(line.y),
        "band": line.band and [_finite(edge) for edge in line.band],
        "colour": line.colour,
        "dashed": line.dashed,
        "step": line.step,
        "dots": line.dots,
    }


def _finite(values: ArrayLike) -> list[float | None]:
    return [v if math.isfinite(v) else None for v in np.asarray(values, float).tolist()]
