"""Carrying a trace into threads, and into the tasks of pools."""

import functools
import sys
from collections.abc import Callable
from contextvars import ContextVar
from types import ModuleType
from typing import Any, NamedTuple

from evotrace.integrations.core import Patches
from evotrace.model import CaveatCode
from evotrace.recording import (
    INHERITANCE,
    Scope,
    Session,
    Task,
    current_scope,
    current_task,
    own_task,
    set_scope,
    set_task,
    shielded,
    traces_in_doubt,
)
from evotrace.tracing._calls import Calls
from evotrace.tracing._sites import place_of
from evotrace.tracing._stream import Stream


def traced_task(what: str) -> Task | None:
    """The caller's task. If it may belong to any of several traces, they are all told."""
    task = current_task()
    for session in traces_in_doubt() if task is None else ():
        session.caveat(
            None,
            CaveatCode.INCOMPLETE,
            f"A thread that none of the running traces started has called {what}, and that is not "
            "recorded. Start the thread, or submit its work, inside the trace.",
        )
    return task


class Submitter(NamedTuple):
    """The code that is starting a thread, a process or a pool's task."""

    session: Session
    origin: tuple[int, int]
    scope: Scope | None

    @classmethod
    def here(cls) -> "Submitter | None":
        if (deputy := _on_behalf_of.get()) is not None and deputy.session.is_active:
            return deputy
        if (task := current_task()) is None or task.session is None:
            return None
        place = place_of(sys._getframe(1).f_back, task.entry)
        task.session.state(Calls).submitters[task.serial] = task, place.invocations
        return cls(task.session, (task.serial, place.site.serial), current_scope())


_on_behalf_of: ContextVar[Submitter | None] = ContextVar("evotrace_submitter", default=None)
# Their threads outlive the optimiser that happens to start them.
_POOL_PACKAGES = ("concurrent", "multiprocessing", "joblib", "loky", "distributed", "asyncio")


def in_thread_task(function: Callable[..., Any], submitter: Submitter) -> Callable[..., Any]:
    """The function, made to run as a task of the submitter's trace."""
    session, origin, scope = submitter

    def run_task(*args: Any, **kwargs: Any) -> Any:
        outer, task = (own_task(), current_scope()), Task(session, origin, run_task.__code__)
        error = None
        try:
            set_task(task)
            set_scope(scope)
            return function(*args, **kwargs)
        except BaseException as raised:
            error = raised
            raise
        finally:
            set_task(outer[0])
            set_scope(outer[1])
            if task.state and session.is_active:
                with shielded(session):
                    _end(task, error)
            del error

    return run_task


def _end(task: Task, error: BaseException | None) -> None:
    assert task.session is not None
    for stream in list(task.state.values()):
        if isinstance(stream, Stream):
            stream.end(error)
    task.session.state(Calls).submitters.pop(task.serial, None)


def hook_thread(module: ModuleType, patches: Patches) -> None:
    def inheriting(start: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(start)
        def start_traced(thread: Any) -> None:
            if (submitter := Submitter.here()) is not None:
                starter = str(sys._getframe(1).f_globals.get("__name__")).partition(".")[0]
                scope = None if starter in _POOL_PACKAGES else submitter.scope
                vars(thread)[INHERITANCE] = Task(submitter.session, submitter.origin), scope
            return start(thread)

        return start_traced

    patches.wrap(module.Thread, "start", inheriting)


def hook_joblib(module: ModuleType, patches: Patches) -> None:
    """joblib submits all but its first tasks from a thread of its pool."""
    submitters: dict[int, Submitter | None] = {}

    def dispatching(dispatch: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(dispatch)
        def dispatch_traced(parallel: Any, /, *args: Any, **kwargs: Any) -> Any:
            if dispatch.__name__ == "__call__":
                submitters[id(parallel)] = Submitter.here()
                return dispatch(parallel, *args, **kwargs)
            outer = _on_behalf_of.get()
            try:
                _on_behalf_of.set(submitters.get(id(parallel)))
                return dispatch(parallel, *args, **kwargs)
            finally:
                _on_behalf_of.set(outer)

        return dispatch_traced

    for name in ("__call__", "dispatch_next"):
        patches.wrap(module.Parallel, name, dispatching)
