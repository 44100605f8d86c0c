"""The user's operators and selections: their names, their settings and where they are."""

import functools
import inspect
import sys
from typing import Any

from evotrace._interrupts import ignoring
from evotrace.integrations.core import unrouted
from evotrace.integrations.deap._genomes import fitness_of
from evotrace.integrations.deap._variables import module_of, users_frames
from evotrace.recording import as_settings, place_in

_MOST_LAYERS = 16
_OPERANDS = ("ind1", "ind2", "individual", "k")  # of DEAP's own functions


class Operator:
    """A function in a toolbox, or one of DEAP's that is called without one.

    Attributes:
        inner: The function beneath partials and decorators.
        registered: The user's line that registered it, if the trace saw that.
        fixed: Individuals that were registered as its arguments.
        is_limited: Whether ``gp.staticLimit`` decorates it.
        unwatched: For one of DEAP's own, the function without our hook.
        varies: Whether it is an operator, as far as its calls have shown.
        selects: Whether it has given members of the population that it was given.
        has_operands: Whether its last call was given individuals.
        usage: Its ``Usage`` in the run that it was last called for.
        usual: That call's class of individuals, its run, and the table and copier for them.
        quick_calls: Calls like that one since, which may go unchecked up to ``quick_limit``.
    """

    def __init__(self, function: Any, alias: str | None, name: str) -> None:
        self.function, self.inner = function, innermost(function)
        self.alias, self.name = alias, name
        self.unwatched: Any = function if alias is None else None
        self.registered: str | None = None
        bound = (*getattr(function, "args", ()), *getattr(function, "keywords", {}).values())
        self.fixed = tuple(value for value in bound if fitness_of(value) is not None)
        self.varies, self.has_varied, self.selects, self.has_operands = True, False, False, False
        self.usage: Any = None
        self.usual: tuple[Any, Any, Any, Any] = None, None, None, None
        self.quick_calls = self.quick_limit = self.arity = 0
        outer = getattr(function, "func", None)
        self.is_limited = inspect.isfunction(outer) and outer.__code__.co_qualname.startswith(
            "staticLimit"
        )
        is_loop = self.inner is outer and name_of(outer, "").startswith(("ea", "var", "harm"))
        if inspect.isfunction(outer) and not is_loop and (original := unrouted(outer)) is not outer:
            self.unwatched = functools.partial(original)
            # With the very same keywords, which a program may change as it goes.
            self.unwatched.__setstate__((original, function.args, function.keywords, None))

    def count_quick_calls(self) -> None:
        """Add them to its usage. There are no more until ``quick_limit`` is set again."""
        if self.usage is not None:
            self.usage.calls += self.quick_calls
        self.quick_calls = self.quick_limit = 0

    def settings(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        """Its name and its numbers, in a call with these arguments."""
        values = getattr(self.function, "keywords", {}) | kwargs
        if self.alias is None:
            values = dict(zip(self.inner.__code__.co_varnames, args, strict=False))
        values = {k: v for k, v in values.items() if k not in _OPERANDS and fitness_of(v) is None}
        key = self.alias or self.name
        return {key: name_of(self.function, key)} | as_settings(values, f"{key}.")

    def place(self) -> str | None:
        """The user's line that is calling it. Under DEAP's loops, its registration says more."""
        frame, caller = sys._getframe(), next(users_frames(), None)
        while frame is not caller and module_of(frame) not in ("deap.algorithms", "deap.gp"):
            frame = frame.f_back or frame
            if frame.f_back is None:
                break
        if frame is not caller:
            is_own = inspect.isfunction(self.inner) and not is_deaps(self.inner)
            code = self.inner.__code__ if is_own else None
            if known := self.registered or (code and place_in(code, code.co_firstlineno)):
                return known
        return caller and place_in(caller.f_code, caller.f_lineno)


def is_deaps(function: Any) -> bool:
    return str(getattr(function, "__module__", None)).startswith("deap.")


def name_of(function: Any, alias: str) -> str:
    inner = innermost(function)
    name = inner.__name__ if inspect.isroutine(inner) else ""
    return name if name.isidentifier() else alias


def innermost(function: Any) -> Any:
    """The function beneath partials and decorators, even those that forgot ``functools.wraps``."""
    for _ in range(_MOST_LAYERS):
        if isinstance(function, functools.partial):
            function = function.func
        elif not inspect.isfunction(function):
            break
        elif "__wrapped__" in vars(function):
            function = vars(function)["__wrapped__"]
        elif function.__code__.co_flags & inspect.CO_VARARGS and len(_enclosed(function)) == 1:
            (function,) = _enclosed(function)
        else:
            break
    return function


def _enclosed(function: Any) -> list[Any]:
    contents = []
    for cell in function.__closure__ or ():
        with ignoring(ValueError):  # it is not assigned yet
            contents.append(cell.cell_contents)
    return [x for x in contents if inspect.isfunction(x) or isinstance(x, functools.partial)]
