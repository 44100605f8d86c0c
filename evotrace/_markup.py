"""The one way to write HTML. Any ``str`` is escaped; only ``Html`` is markup."""

from html import escape

from evotrace._text import visible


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
