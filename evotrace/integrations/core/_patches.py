"""Changes to other libraries' classes that can be undone."""

from collections.abc import Callable
from typing import Any

_ABSENT = object()


class Patches:
    """Remembers each attribute that it replaces."""

    def __init__(self) -> None:
        self._replaced: list[tuple[Any, str, Any]] = []

    def set(self, owner: Any, name: str, value: Any) -> None:
        """Set an attribute of a class or module, whether or not it has one."""
        self._replaced.append((owner, name, vars(owner).get(name, _ABSENT)))
        setattr(owner, name, value)

    def wrap(self, owner: Any, name: str, make: Callable[[Any], Any]) -> None:
        """Replace an attribute by ``make(original)``. Raises AttributeError if it is missing."""
        self.set(owner, name, make(getattr(owner, name)))

    def undo(self) -> None:
        while self._replaced:
            owner, name, original = self._replaced[-1]
            if original is not _ABSENT:
                setattr(owner, name, original)
            elif name in vars(owner):
                delattr(owner, name)
            self._replaced.pop()  # last, so that an interrupted undoing can be finished
