"""What a function's bytecode shows: the names that it uses, and its loops. Nothing is run."""

import dis
import functools
import inspect
import re
import sys
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

from evotrace._installed import is_installed
from evotrace._interrupts import ignoring

#: The attribute that marks the stand-in for an objective or an operator, and says which.
WATCHED = "_evotrace_watched"
_SEE_ALL = {"vars", "getattr", "asdict", "astuple", "__dict__"}
_IMPLICIT = ("__call__", "__getitem__", "__iter__", "__len__", "__str__")
_CHANCE = re.compile(r"rand|uniform|prob|rate|chance", re.I)
_MOST_FUNCTIONS = 200


def function_of(value: Any) -> FunctionType | None:
    """The Python function beneath decorators, partials, properties and callable objects."""
    for _ in range(20):
        if isinstance(value, property):
            value = value.fget
        elif isinstance(value, functools.partial | functools.cached_property):
            value = value.func
        elif inspect.ismethod(value) or isinstance(value, staticmethod | classmethod):
            value = value.__func__
        elif (inner := inspect.getattr_static(value, "__wrapped__", None)) is not None:
            value = inner
        elif type(value) is FunctionType:
            return value
        elif type(call := inspect.getattr_static(type(value), "__call__", None)) is FunctionType:
            value = call
        else:
            break
    return None


def takes_self(function: Any) -> bool:
    """Whether it is a method that has yet to be bound."""
    inner = function_of(function) if inspect.isfunction(function) else None
    code = inner and inner.__code__
    return bool(code and code.co_argcount and code.co_varnames[0] in ("self", "cls"))


class Uses:
    """The names that a function uses, with the user's functions and methods that it names.

    Attributes:
        read: The attributes that are read, and the constants that may be keys.
        stored: The attributes that are assigned.
        outside: The global and enclosing variables that are read, as ``(globals or cell, name)``.
    """

    def __init__(self, function: Any, classes: Iterable[type] = ()) -> None:
        self.read: set[str] = set()
        self.stored: set[str] = set()
        self.outside: list[tuple[Any, str]] = []
        self.calls_operators = False
        self._homes: list[Any] = [kind for each in classes for kind in each.__mro__[:-1]]
        seen: set[FunctionType] = set()
        found = [function_of(function)]
        while found := [each for each in dict.fromkeys(found) if each and each not in seen]:
            seen.update(each for each in found if each)
            named = [value for each in found if each for value in self._scan(each)]
            for home in self._homes:
                named += [vars(home)[n] for n in (*self.read, *_IMPLICIT) if n in vars(home)]
            marks = (inspect.getattr_static(value, WATCHED, None) for value in named)
            self.calls_operators |= "operator" in marks
            found = list(map(users_function, named)) if len(seen) < _MOST_FUNCTIONS else []

    def may_read(self, name: str) -> bool:
        return name in self.read or not self.read.isdisjoint(_SEE_ALL)

    def _scan(self, function: FunctionType) -> Iterator[Any]:
        """Note its names, and give the values of its outside variables."""
        outside: dict[str, Any] = {}
        for code in _with_nested(function.__code__):
            for constant in code.co_consts:
                keys = constant if isinstance(constant, tuple) else (constant,)
                self.read.update(key for key in keys if isinstance(key, str))
            self.read.update(_SEE_ALL.intersection(code.co_names))
            for step in dis.get_instructions(code):
                if step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
                    self.read.add(step.argval)
                elif step.opname == "STORE_ATTR":
                    self.stored.add(step.argval)
                elif step.opname == "LOAD_GLOBAL" and step.argval in function.__globals__:
                    outside[step.argval] = function.__globals__
        outside.update(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        for name, home in outside.items():
            value = value_outside(home, name)
            if type(value) is ModuleType:
                if not is_installed(vars(value).get("__file__") or __file__):
                    self._homes.append(value)
            elif callable(value):
                yield value
            elif not any(known is home and its == name for known, its in self.outside):
                self.outside.append((home, name))
                if is_users_class(type(value)):
                    self._homes += type(value).__mro__[:-1]


def value_outside(home: Any, name: str) -> Any:
    """The present value of an entry of ``Uses.outside``, or None."""
    if isinstance(home, dict):
        return home.get(name)
    with ignoring(ValueError):  # an empty cell
        return home.cell_contents
    return None


def is_users_class(kind: type) -> bool:
    module = sys.modules.get(kind.__module__)
    file = getattr(module, "__file__", None)
    return not is_installed(file) if file else kind.__module__ not in sys.builtin_module_names


def users_function(value: Any) -> FunctionType | None:
    """An objective or an operator answers for itself, so the search stops there."""
    if isinstance(value, type) or inspect.getattr_static(value, WATCHED, False):
        return None
    function = function_of(value)
    return None if function is None or is_installed(function.__code__.co_filename) else function


def _with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_nested(constant)


@functools.lru_cache(maxsize=1024)
def loops_in(code: CodeType) -> list[tuple[int, int]]:
    """The first and last offset of each loop, the outer ones first."""
    steps = list(dis.get_instructions(code))
    loops = {step.offset: step.argval - 1 for step in steps if step.opname == "FOR_ITER"}
    heads = {at for start in loops for at in (start, start - 2)}  # with an EXTENDED_ARG before it
    whiles: list[list[int]] = []
    # From 3.12 on, exception handlers lie after all the rest, and jump back into it.
    handlers = [entry.target for entry in vars(dis.Bytecode(code))["exception_entries"]]
    end = min(handlers) if handlers and sys.version_info >= (3, 12) else len(code.co_code)
    for step in steps:
        if "JUMP_BACKWARD" in step.opname and step.argval not in heads and step.offset < end:
            # `continue` jumps to the test at the top, and the test at the bottom to just below it.
            same = [loop for loop in whiles if loop[0] <= step.argval <= loop[1]]
            if same:
                same[0][1] = step.offset
            else:
                whiles.append([step.argval, step.offset])
    return sorted([*loops.items(), *((a, b) for a, b in whiles)], key=lambda at: (at[0], -at[1]))


def may_skip(code: CodeType) -> bool:
    """Whether it decides by chance, outside any loop, as in ``if random() < rate``."""
    loops = loops_in(code)
    by_chance = set()
    for step in dis.get_instructions(code):
        line = step.positions and step.positions.lineno
        if step.opname.startswith("LOAD_") and _CHANCE.search(str(step.argval)):
            by_chance.add(line)
        is_test = step.opname == "COMPARE_OP" and step.argval[0] in "<>" and line in by_chance
        if is_test and not any(start <= step.offset <= end for start, end in loops):
            return True
    return False


def swaps_items(code: CodeType) -> bool:
    """Whether one line assigns to two subscripts, as in ``a[i:], b[i:] = b[i:], a[i:]``."""
    lines = [
        step.positions and step.positions.lineno
        for step in dis.get_instructions(code)
        if step.opname in ("STORE_SUBSCR", "STORE_SLICE")
    ]
    return len(set(lines)) < len(lines)
