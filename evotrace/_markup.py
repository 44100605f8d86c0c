"""The one way to write HTML. Any ``str`` is escaped; only ``Html`` is markup."""

from collections.abc import Callable, Iterable, Mapping
from html import escape
from typing import TypeVar

from evotrace._text import NO_MATHS, number, visible

Item = TypeVar("Item")


class Html(str):
    """Markup that is already escaped."""


def join(*parts: object) -> Html:
    """Concatenate markup and text, skipping ``None``."""
    return Html(
        "".join(
            part if isinstance(part, Html) else escape(visible(part))
            for part in parts
            if part is not None
        )
    )


def tag(name: str, /, *children: object, **attributes: object) -> Html:
    """An element. ``class_`` gives ``class``, ``data_x`` gives ``data-x``, ``None`` nothing."""
    pairs = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    if name in ("input", "img", "br"):
        return Html(f"<{name}{pairs}>")
    return Html(f"<{name}{pairs}>{join(*children)}</{name}>")


def with_code(text: str) -> Html:
    """Text in which backticks enclose code."""
    parts = text.split("`") if text.count("`") % 2 == 0 else [text]
    return join(*(tag("code", part) if k % 2 else part for k, part in enumerate(parts)))


def notebook_table(
    head: Iterable[object], rows: Iterable[Iterable[object]], note: str = ""
) -> Html:
    """A plain table, which a notebook styles itself. Floats are shortened."""

    def row(cell: str, values: Iterable[object]) -> Html:
        texts = (number(value) if isinstance(value, float) else value for value in values)
        return tag("tr", *(tag(cell, text, style="text-align:left") for text in texts))

    body = tag("tbody", *(row("td", values) for values in rows))
    table = tag("table", tag("thead", row("th", head)), body)
    return tag("div", tag("p", note) if note else None, table, class_=NO_MATHS)


class Rows(list[Item]):
    """A list that a notebook shows as a table, given each item's cells by name."""

    def __init__(self, items: Iterable[Item], cells: Callable[[Item], Mapping[str, object]]):
        super().__init__(items)
        self._rows = [cells(item) for item in self]

    def _repr_html_(self) -> str | None:
        head = dict.fromkeys(name for row in self._rows for name in row)
        return notebook_table(head, (map(row.get, head) for row in self._rows)) if head else None
