"""Keeping a service's key out of a genome that evotrace puts together from arguments or fields."""

import re
from collections.abc import Hashable, Sequence
from typing import Any

HIDDEN = "(not stored)"
_NAMES = re.compile("key|token|secret|passw|auth|credential|header|cookie|dsn|url|uri", re.I)
_VARIES = object()


class Credentials:
    """Text under a name such as ``api_key`` is no gene for as long as every genome has the same."""

    def __init__(self) -> None:
        self._first: dict[Hashable, Any] = {}  # by their place

    def __bool__(self) -> bool:
        return any(value is not _VARIES for value in self._first.values())

    def note(self, genes: Any, names: Sequence[Any] = (), path: tuple[Any, ...] = ()) -> Any:
        """Look at a dict, or at a tuple with these names, and give it back."""
        for place, value in _fields(genes):
            name = names[place] if type(genes) is tuple and place < len(names) else place
            if type(name) is str and _NAMES.search(name) and _has_text(value):
                if self._first.setdefault((*path, place), value) != value:
                    self._first[(*path, place)] = _VARIES
            elif type(value) is dict:
                self.note(value, (), (*path, place))
        return genes

    def hide(self, genes: Any, path: tuple[Any, ...] = ()) -> Any:
        """A copy without those that have not varied so far."""
        if self._first.get(path, _VARIES) is not _VARIES:
            return HIDDEN
        if not (self and (fields := _fields(genes))):
            return genes
        hidden = {place: self.hide(value, (*path, place)) for place, value in fields}
        return hidden if type(genes) is dict else tuple(hidden.values())


def _fields(genes: Any) -> Any:
    if type(genes) is tuple:
        return list(enumerate(genes))
    return genes.items() if type(genes) is dict else ()


def _has_text(value: Any) -> bool:
    if type(value) in (list, tuple, dict):
        return any(map(_has_text, value.values() if type(value) is dict else value))
    return type(value) in (str, bytes)
