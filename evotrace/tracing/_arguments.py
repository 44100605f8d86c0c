"""Finding the genome among an objective's arguments."""

import inspect
import numbers
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np

from evotrace._interrupts import ignoring
from evotrace.errors import InputError
from evotrace.recording import as_matrix, gene_key, snapshot

Selector = int | str | Callable[..., Any]
Place = int | str
#: The calls in which one argument must stay as it is, while another varies, to be a constant.
EVIDENCE = 12
_SCALARS = (numbers.Number, np.bool_, str, type(None))
_MOST_VALUES = 1 << 22


def selecting(function: Callable[..., Any], selector: Selector) -> Callable[..., Any]:
    """What picks the genome from a call's arguments, as the user has asked."""
    if callable(selector):
        return selector
    if not isinstance(selector, int | str):
        raise InputError(f"genome must be a position, a name or a function; got {selector!r:.80}.")
    names: list[str] = []
    takes_any = True
    with ignoring(TypeError, ValueError):  # native code may have no signature
        parameters = inspect.signature(function).parameters
        names = list(parameters)
        takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    if isinstance(selector, str) and selector not in names and not takes_any:
        raise InputError(f"genome is {selector!r}, but the arguments are {', '.join(names)}.")
    position: Any = names.index(selector) if selector in names else selector
    name = names[selector] if isinstance(selector, int) and selector < len(names) else selector
    return lambda *args, **kwargs: kwargs[name] if name in kwargs else args[position]


def candidates(args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> dict[Place | None, Any]:
    """The arguments that may be the genome, the likeliest first. None is for all the scalars."""
    given: dict[Any, Any] = dict(enumerate(args)) | dict(kwargs)
    if len(given) == 1:
        return given
    first: dict[Any, Any]
    if args and isinstance(args[0], _SCALARS):
        scalars = [*args, *(value for _, value in sorted(kwargs.items()))]
        scalars = [value for value in scalars if isinstance(value, _SCALARS) and value is not None]
        first = {None: tuple(scalars) if len(scalars) > 1 else args[0]}
    elif not args and any(isinstance(value, _SCALARS) for value in kwargs.values()):
        first = {None: {k: value for k, value in kwargs.items() if isinstance(value, _SCALARS)}}
    else:
        first = dict([next(iter(given.items()))])
    others = {place: value for place, value in given.items() if _is_plain(value)}
    # A number or a label beside a vector is an index or a setting.
    is_vector_first = None in first and any(isinstance(at, int) for at in others)
    return others | first if is_vector_first or (not args and others) else first | others


def _is_plain(value: Any) -> bool:
    """Whether it can be copied cheaply, and without running any of the user's code."""
    if isinstance(value, list | tuple | dict):
        items = list(value.values() if isinstance(value, dict) else value)
        is_flat = all(isinstance(item, _SCALARS) for item in items)
        return 0 < len(items) <= _MOST_VALUES and (is_flat or as_matrix(items, False) is not None)
    is_array = hasattr(type(value), "__array__") and hasattr(value, "shape")
    return is_array and len(value.shape) > 0 and np.prod(value.shape) <= _MOST_VALUES


class Finder:
    """Learns which argument is the genome: the likeliest, unless it never changes and another does.

    Attributes:
        is_settled: Whether ``place`` is known.
    """

    def __init__(self) -> None:
        self.is_settled = False
        self.place: Place | None = None
        self._first: dict[Place | None, Hashable] = {}
        self._varied: dict[Place | None, None] = {}
        self._calls = 0

    def copies(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> dict[Place | None, Any]:
        """A copy of each argument that may yet turn out to be the genome."""
        place = self.place
        if self.is_settled and isinstance(place, int) and place < len(args):
            return {place: snapshot(args[place])}
        given = candidates(args, kwargs)
        if self.is_settled or len(given) == 1:
            place = place if place in given else next(iter(given))
            if not self.is_settled and len(args) + len(kwargs) > 1:
                self.place, self.is_settled = place, True
            return {place: snapshot(given[place])}
        copies, errors = {}, []
        for place, value in given.items():
            try:
                copies[place] = snapshot(value)
            except InputError as error:  # such as the optimiser itself
                errors.append(error)
        if not copies:
            raise errors[0]
        self._compare(copies)
        return copies

    def settle(self) -> None:
        """Decide on the evidence so far."""
        likeliest = next(iter(self._first), None)
        is_constant = likeliest not in self._varied and self._calls > 2
        self.place = next(iter(self._varied), likeliest) if is_constant else likeliest
        self.is_settled = True

    def _compare(self, copies: Mapping[Place | None, Any]) -> None:
        for place, copy in copies.items():
            if self._first.setdefault(place, key := gene_key(copy)) != key:
                self._varied[place] = None
        self._calls += 1
        has_varied = next(iter(self._first)) in self._varied
        if has_varied or len(copies) == 1 or (self._varied and self._calls >= EVIDENCE):
            self.settle()
