"""Changes to other libraries' classes that can be undone."""

import functools
import inspect
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any

_ABSENT = object()
_NOT_PLAIN = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS | inspect.CO_GENERATOR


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

    def reroute(self, owner: Any, name: str, make: Callable[[Any], Any]) -> None:
        """Like ``wrap``, but the function stays the same object, and only its code is replaced.

        That reaches every name under which it was imported, and it pickles as before. The
        replacement gets all its arguments by position. One that is not a plain function is wrapped.
        """
        function = getattr(owner, name)
        code = function.__code__ if type(function) is FunctionType else None
        if code is None or code.co_flags & _NOT_PLAIN or code.co_kwonlyargcount or code.co_freevars:
            return self.wrap(owner, name, make)
        original = FunctionType(code, function.__globals__, name, function.__defaults__)
        forwarding = _forwarding(code.co_varnames[: code.co_argcount])
        constants = (make(original) if each is ... else each for each in forwarding.co_consts)
        rerouted = forwarding.replace(
            co_consts=(*constants, original),
            co_name=code.co_name,
            co_qualname=code.co_qualname,
            co_filename=code.co_filename,
            co_firstlineno=code.co_firstlineno,
        )
        self._replaced.append((function, "__code__", code))
        function.__code__ = rerouted
        return None

    def undo(self) -> None:
        while self._replaced:
            owner, name, original = self._replaced[-1]
            if original is not _ABSENT:
                setattr(owner, name, original)
            elif name in vars(owner):
                delattr(owner, name)
            self._replaced.pop()  # last, so that an interrupted undoing can be finished


def unrouted(function: FunctionType) -> FunctionType:
    """What a function did before it was rerouted, if it is."""
    last = function.__code__.co_consts[-1:]
    return last[0] if last and type(last[0]) is FunctionType else function


@functools.cache
def _forwarding(parameters: tuple[str, ...]) -> CodeType:
    """Code with these parameters, which passes them to the constant ``...``."""
    names = ", ".join(parameters)
    module = compile(f"def _({names}): _to = ...; return _to({names})", "", "exec")
    return next(each for each in module.co_consts if isinstance(each, CodeType))
