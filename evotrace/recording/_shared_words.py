"""Keeping constants that may be secrets out of genomes that were put together for the user."""

from collections.abc import Hashable
from typing import Any

HIDDEN = "(not stored)"
_LONG_WORD = 8


class SharedWords:
    """A long word that every genome has in one place is no gene, and may be a key to a service."""

    def __init__(self) -> None:
        self._words: dict[Hashable, str | None] = {}  # by their place, until they vary

    def __bool__(self) -> bool:
        return any(self._words.values())

    def note(self, genes: Any, path: tuple[Any, ...] = ()) -> Any:
        """Look at a genome's fields, and give it back."""
        for name, value in _fields(genes):
            if type(value) is dict:
                self.note(value, (*path, name))
            elif type(value) is str:
                is_word = len(value) >= _LONG_WORD and " " not in value
                is_same = self._words.get((*path, name), value) == value
                self._words[(*path, name)] = value if is_word and is_same else None
        return genes

    def hide(self, genes: Any, path: tuple[Any, ...] = ()) -> Any:
        """A copy without the words that have not varied so far."""
        if type(genes) is str:
            return HIDDEN if self._words.get(path) == genes else genes
        if not (self and (fields := _fields(genes))):
            return genes
        hidden = {name: self.hide(value, (*path, name)) for name, value in fields}
        return hidden if type(genes) is dict else tuple(hidden.values())


def _fields(genes: Any) -> Any:
    if type(genes) is tuple:
        return list(enumerate(genes))
    return genes.items() if type(genes) is dict else ()
