"""Long text, such as a program or a prompt, as lines. Short text is a row of characters."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from evotrace.model._schema import Array, IntArray, span
from evotrace.model.tokens import STRING, Tokens

_LONG_WITH_LINES = 200
_LONG_WITH_WORDS = 2_000
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_WORD = re.compile(r"\S{1,100}\s*|\s+")


def is_long_text(text: str) -> bool:
    size = len(text)
    return (size > _LONG_WITH_LINES and "\n" in text) or (size > _LONG_WITH_WORDS and " " in text)


def lines_of(text: str) -> list[str]:
    """The lines with their endings. One that is long text by itself is cut into words."""
    lines: list[str] = _LINE.findall(text)
    if max(map(len, lines), default=0) <= _LONG_WITH_WORDS:
        return lines
    cut = (_WORD.findall(line) if len(line) > _LONG_WITH_WORDS else [line] for line in lines)
    return [piece for pieces in cut for piece in pieces]


def is_in_lines(tokens: Tokens) -> bool:
    """Whether these are strings whose items are longer than characters."""
    return _are_strings(tokens) and bool((_sizes(tokens)[tokens.codes] > 1).any())


def in_lines(tokens: Tokens) -> Tokens:
    """Strings all as lines if any is long, however each was stored. Other values as they are."""
    if not _are_strings(tokens):
        return tokens
    starts, texts = np.append(0, tokens.ends[:-1]), _texts(tokens)
    is_spelt = ~np.logical_or.reduceat((_sizes(tokens) > 1)[tokens.codes], starts)
    if is_spelt.all():
        if {" ", "\n"}.isdisjoint(texts):
            return tokens
        longer = np.flatnonzero(tokens.ends - starts > _LONG_WITH_LINES).tolist()
        if not any(is_long_text(_text(tokens, texts, row)) for row in longer):
            return tokens
    return _cut_again(tokens, np.flatnonzero(is_spelt), lines_of)


def in_characters(tokens: Tokens) -> Tokens:
    """Strings as characters."""
    return _cut_again(tokens, np.arange(len(tokens)), list)


def _are_strings(tokens: Tokens) -> bool:
    return bool(len(tokens) and (tokens.codes[np.append(0, tokens.ends[:-1])] == STRING).all())


def _texts(tokens: Tokens) -> Array:
    """Each symbol's text, or an empty one."""
    texts = (symbol[1] if symbol[0] == "text" else "" for symbol in tokens.symbols)
    return np.fromiter(texts, object, len(tokens.symbols))


def _sizes(tokens: Tokens) -> Array:
    return np.fromiter(map(len, _texts(tokens)), np.int32, len(tokens.symbols))


def _text(tokens: Tokens, texts: Array, row: int) -> str:
    return "".join(texts[tokens.codes[span(tokens.ends, row)]].tolist())


def _cut_again(tokens: Tokens, rows: IntArray, cut: Callable[[str], Iterable[str]]) -> Tokens:
    if not len(rows):
        return tokens
    texts, known = _texts(tokens), {symbol: code for code, symbol in enumerate(tokens.symbols)}
    parts: list[Any] = np.split(tokens.codes, tokens.ends[:-1])
    for row in rows.tolist():
        pieces = cut(_text(tokens, texts, row))
        codes = [known.setdefault(("text", piece), len(known)) for piece in pieces]
        parts[row] = np.array([STRING, *codes], np.int32)
    sizes = np.fromiter(map(len, parts), np.int64, len(parts))
    ends, values = np.cumsum(sizes), np.zeros(sizes.sum())
    values[ends - sizes] = sizes - 1
    return Tokens(np.concatenate(parts), values, ends, list(known))
