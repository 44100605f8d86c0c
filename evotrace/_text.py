"""Numbers and users' text, as the terminal, the figures and the pages print them."""

import math
import re

# Without these classes, a notebook typesets whatever lies between two dollar signs.
NO_MATHS = "tex2jax_ignore mathjax_ignore"
# A spreadsheet takes these for the start of a formula. The apostrophe is here too, so that
# dropping one leading apostrophe always gives back the text.
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n']")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def number(value: float | None, digits: int = 4) -> str:
    """A short form of a number: whole numbers in full, a dash for a missing one."""
    if value is None or math.isnan(value):
        return "–"
    if abs(value) < 1e9 and value == int(value):
        return f"{int(value):,}"
    text = f"{value:,.0f}" if 10**digits <= abs(value) < 1e9 else f"{value:.{digits}g}"
    mantissa, _, exponent = text.partition("e")
    return f"{mantissa}e{int(exponent)}" if exponent else text


def percent(share: float | None) -> str:
    """A share as a percentage that never rounds to 0% or 100% unless it is."""
    if share is None or math.isnan(share):
        return "–"
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def counted(count: int, noun: str) -> str:
    """``1 generation`` or ``1,200 generations``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def visible(text: object) -> str:
    """Text as typed, with control codes spelled out."""
    if (typed := str(text)).isprintable():
        return typed
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in typed)


def csv_cell(value: object) -> str:
    """A number, None or text as a cell of a CSV file, in which text stays text."""
    if value is None or isinstance(value, int | float):
        return "" if value is None else str(value)
    text = "'" * bool(_FORMULA.match(str(value))) + str(value)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def shorten(text: str, length: int) -> str:
    """The text, cut with an ellipsis if it is longer."""
    return text if len(text) <= length else text[: length - 1] + "…"


def is_terminal(stream: object) -> bool:
    """Programs often put a logger with only ``write`` and ``flush`` in a stream's place."""
    isatty = getattr(stream, "isatty", None)
    return callable(isatty) and not getattr(stream, "closed", False) and bool(isatty())
