"""The page shell and its building blocks."""

import base64
import json
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evotrace import __version__
from evotrace._markup import Html, join, tag
from evotrace._text import percent, visible
from evotrace.model import Array, IntArray
from evotrace.views import HEAT, Chart, Heat, Line, Readout, on_dark

#: Makes a chart's panel.
Draw = Callable[[Chart], Html]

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
    code = "\n".join(asset(name) for name in ("axes.js", "theme.js", "charts.js", *scripts))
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
    return tag("div", tag("table", top, body), class_="scroll", tabindex=0)


def share_bar(share: float, text: str | None = None) -> Html:
    """A share as a percentage, or as this text, and a small bar."""
    if math.isnan(share):
        return join(percent(share))
    bar = tag("span", tag("i", style=f"width:{share:.0%}"), class_="bar")
    return join(text or percent(share), bar)


def swatch(colour: str) -> Html:
    """A dot of colour to put before a name."""
    return tag("i", class_="swatch", style=f"background:{_css(colour)}")


def chart(data: Chart, quoted: IntArray | None = None) -> Html:
    """A panel in which ``charts.js`` draws the chart.

    Of a long run's values, it quotes those that are drawn and those at the ``quoted`` generations.
    """
    spec = {
        "title": visible(data.title),
        "xLabel": visible(data.x_label),
        "yLabel": visible(data.y_label),
        "logX": data.log_x,
        "logY": data.log_y,
        "yRange": data.y_range,
        "yNames": data.y_names and [visible(name) for name in data.y_names],
        "heat": data.heat and _heat(data.heat),
        "lines": [_line(line, quoted) for line in data.lines],
    }
    drawing = None if data.is_empty else tag("div", embed(spec), class_="chart")
    return tag("figure", tag("h3", data.title), drawing, note(data.reading), class_="card")


def _css(colour: str) -> str:
    return f"light-dark({colour},{on_dark(colour)})"


def _heat(heat: Heat) -> dict[str, Any]:
    strengths = (heat.values[::-1] * 255).round().astype(np.uint8)
    return {
        "shape": strengths.shape,
        "strengths": base64.b64encode(strengths.tobytes()).decode(),
        "generations": heat.n_generations,
        "colour": HEAT,
    }


def _line(line: Line, quoted: IntArray | None) -> dict[str, Any]:
    return {
        "label": visible(line.label),
        "x": _numbers(line.x),
        "y": _numbers(line.y),
        "band": line.band and [_numbers(edge) for edge in line.band],
        "colour": _css(line.colour),
        "dashed": line.dashed,
        "step": line.step,
        "dots": line.dots,
        "readout": line.readout and _readout(line.readout, np.asarray(line.x), quoted),
    }


def _readout(readout: Readout, drawn: Array, quoted: IntArray | None) -> dict[str, Any]:
    wanted = drawn if quoted is None else np.append(drawn, quoted)
    kept = np.unique(np.searchsorted(readout.first, wanted, side="right") - 1)
    first, last = readout.first[kept], readout.last[kept]
    return {
        "first": first.tolist(),
        "last": None if (first == last).all() else last.tolist(),
        "values": [v if math.isfinite(v) else str(v) for v in readout.values[kept].tolist()],
    }


def _numbers(values: ArrayLike) -> list[float | None]:
    values = np.asarray(values)
    if values.dtype.kind != "i":
        values = np.where(np.isfinite(values), values.astype(object), np.array(None))
    numbers: list[float | None] = values.tolist()
    return numbers
