"""Carrying a trace into child processes, and into the tasks of any pool.

A process that is started inside a trace records for as long as it lives. A pool's worker may
be older than the trace or outlive it, so there the trace travels with each task instead.
"""

import dataclasses
import functools
import os
import sys
import threading
from collections.abc import Callable
from types import CodeType, ModuleType
from typing import Any

from evotrace import _named
from evotrace.integrations.core import Patches, hooks
from evotrace.recording import (
    Options,
    Scope,
    Session,
    abandon_sessions,
    set_scope,
)
from evotrace.tracing._threads import Submitter, hook_joblib, hook_thread, in_thread_task

_POOL_MODULES = (
    "distributed.process",
    "multiprocessing.pool",
    "concurrent.futures.process",
    "loky.process_executor",
)
_inherited: Session | None = None


def is_child() -> bool:
    multiprocessing = sys.modules.get("multiprocessing")
    return multiprocessing is not None and multiprocessing.parent_process() is not None


def end_inherited(error: BaseException | None = None) -> None:
    """Close the runs of the trace that this process inherited."""
    global _inherited
    session, _inherited = _inherited, None
    if session is not None:
        session.end(error)


@dataclasses.dataclass
class Carried:
    """What a trace sends to another process."""

    options: Options
    scope: Scope | None
    names: _named.Names | None = dataclasses.field(default_factory=lambda: _named.current)

    @classmethod
    def of(cls, submitter: Submitter) -> "Carried":
        options, scope = submitter.session.options, submitter.scope
        if not options.is_child:
            options = dataclasses.replace(options, origin=submitter.origin)
        else:
            options = dataclasses.replace(options, is_grandchild=True)
        return cls(options, scope and Scope(scope.source))

    def begin(self, entry: CodeType | None = None) -> Session:
        session = Session(self.options, entry)
        session.begin()
        set_scope(self.scope)
        _keep_hooks()
        return session

    def inherit(self) -> None:
        global _inherited
        _inherited = self.begin()


@functools.cache
def _keep_hooks() -> None:
    """Hook once per child, not once per task. Outside a trace the hooks do nothing."""
    hooks.acquire(Carried)


_forking = threading.local()


def _before_fork() -> None:
    submitter = Submitter.here()
    _forking.carried = submitter and Carried.of(submitter)


def _after_fork() -> None:
    hooks.lock = threading.RLock()  # its holder may be a thread that the child lacks
    abandon_sessions()
    if carried := getattr(_forking, "carried", None):
        carried.inherit()


class _Inheritance:
    """Starts the trace in the spawned process that unpickles it."""

    def __init__(self, carried: Carried) -> None:
        self._carried = carried

    def __reduce__(self) -> tuple[Any, ...]:
        return Carried.inherit, (self._carried,)


@dataclasses.dataclass
class ProcessTask:
    """A pool's task, run inside the trace that submitted it."""

    carried: Carried  # first, since unpickling the function may import one that is to be watched
    function: Callable[..., Any]

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        session = self.carried.begin(ProcessTask.__call__.__code__)
        try:
            result = self.function(*args, **kwargs)
        except BaseException as error:
            session.end(error)
            raise
        session.end()
        return result


def _carry_trace(submit: Callable[..., Any]) -> Callable[..., Any]:
    def traced(function: Callable[..., Any], pool: Any, submitter: Submitter) -> Callable[..., Any]:
        if any(
            kind.__name__ in ("ThreadPool", "ThreadPoolExecutor") for kind in type(pool).__mro__
        ):
            return in_thread_task(function, submitter)
        return ProcessTask(Carried.of(submitter), function)

    @functools.wraps(submit)
    def submit_traced(pool: Any, /, *args: Any, **kwargs: Any) -> Any:
        if (submitter := Submitter.here()) is not None:
            if args:
                args = (traced(args[0], pool, submitter), *args[1:])
            elif "func" in kwargs:
                kwargs["func"] = traced(kwargs["func"], pool, submitter)
        return submit(pool, *args, **kwargs)

    return submit_traced


def _hook_pool(module: ModuleType, patches: Patches) -> None:
    for name in ("apply_async", "_map_async", "imap", "imap_unordered"):
        patches.wrap(module.Pool, name, _carry_trace)


def _hook_executor(module: ModuleType, patches: Patches) -> None:
    executor = vars(module).get("ProcessPoolExecutor") or module.ThreadPoolExecutor
    patches.wrap(executor, "submit", _carry_trace)


def _hook_spawn(module: ModuleType, patches: Patches) -> None:
    def with_trace(prepare: Callable[..., dict[str, Any]]) -> Callable[..., dict[str, Any]]:
        def prepare_traced(name: str) -> dict[str, Any]:
            parent = Submitter.here()
            extra = {} if parent is None else {"evotrace": _Inheritance(Carried.of(parent))}
            return prepare(name) | extra

        return prepare_traced

    patches.wrap(module, "get_preparation_data", with_trace)


def _hook_process(module: ModuleType, patches: Patches) -> None:
    def then_close(bootstrap: Callable[..., int]) -> Callable[..., int]:
        # Exit hooks do not run in a multiprocessing child.
        def bootstrap_traced(process: Any, *args: Any, **kwargs: Any) -> int:
            target = getattr(process, "_target", None)
            if str(getattr(target, "__module__", "")).endswith(_POOL_MODULES):
                end_inherited()
            run = process.run

            def run_traced() -> None:
                try:
                    run()
                except BaseException as error:
                    end_inherited(error)
                    raise

            process.run = run_traced
            status = bootstrap(process, *args, **kwargs)
            end_inherited(SystemExit(status))
            return status

        return bootstrap_traced

    patches.wrap(module.BaseProcess, "_bootstrap", then_close)


hooks.others.update(
    {
        "threading": hook_thread,
        "multiprocessing.process": _hook_process,
        "multiprocessing.spawn": _hook_spawn,
        "multiprocessing.pool": _hook_pool,
        "concurrent.futures.thread": _hook_executor,
        "concurrent.futures.process": _hook_executor,
        "joblib.externals.loky.process_executor": _hook_executor,
        "joblib.parallel": hook_joblib,
        "loky.process_executor": _hook_executor,
    }
)

if sys.platform != "win32":
    os.register_at_fork(before=_before_fork, after_in_child=_after_fork)
