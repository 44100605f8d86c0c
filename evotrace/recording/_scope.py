"""The nesting guard: which optimiser, if any, the running code is a part of.

The outermost optimiser owns the run. While it drives, other libraries' hooks stay silent. An
optimisation inside its objective solves another problem, and so is a run of its own. In both
cases ``@objective`` stays silent, since the optimiser's adapter records those calls.
"""

from collections.abc import Callable
from contextvars import ContextVar
from time import perf_counter
from typing import Any, NamedTuple


class Scope(NamedTuple):
    """Where the running code is.

    Attributes:
        source: The adapter whose optimiser is driving, or None inside an objective.
        owner: That optimiser, if the adapter needs to know it.
    """

    source: str | None
    owner: Any = None


IN_OBJECTIVE = Scope(None)

_scope: ContextVar[Scope | None] = ContextVar("evotrace_scope", default=None)
current_scope, set_scope = _scope.get, _scope.set


class inside:
    """Run a block in a scope."""

    def __init__(self, scope: Scope | None) -> None:
        self._scope = scope

    def __enter__(self) -> None:
        self._outer = current_scope()
        set_scope(self._scope)

    def __exit__(self, *_: object) -> None:
        if current_scope() is self._scope:  # an interrupted watcher may be closed much later
            set_scope(self._outer)


def call_objective(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> tuple[Any, float]:
    """Call the user's objective on an adapter's behalf. Give its result and its seconds."""
    outer = current_scope()
    try:
        set_scope(IN_OBJECTIVE)
        started = perf_counter()
        return function(*args, **kwargs), perf_counter() - started
    finally:
        set_scope(outer)
