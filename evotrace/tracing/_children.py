"""Carrying a trace into child processes.

A process that is started inside a trace records for as long as it lives. A pool's worker may
be older than the trace or outlive it, so there the trace travels with each task instead.
"""

import dataclasses
import functools
import os
import sys
import threading
from collections.abc import Callable
from types import ModuleType
from typing import Any

from evotrace.integrations._registry import hooks
from evotrace.recording import Options, Patches, Session, current_session
from evotrace.recording._session import abandon_sessions

_POOL_MODULES = ("multiprocessing.pool", "concurrent.futures.process", "loky.process_executor")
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


def _child_session(options: Options) -> Session:
    session = Session(dataclasses.replace(options, is_child=True))
    session.begin()
    _keep_hooks()
    return session


@functools.cache
def _keep_hooks() -> None:
    """Hook once per child, not once per task. Outside a trace the hooks do nothing."""
    hooks.acquire()


def _inherit(options: Options) -> None:
    global _inherited
    _inherited = _child_session(options)


def _after_fork() -> None:
    session = current_session()
    hooks.lock = threading.RLock()  # its holder may be a thread that the child lacks
    abandon_sessions()
    if session is not None:
        _inherit(session.options)


class _Inheritance:
    """Starts the trace in the spawned process that unpickles it."""

    def __init__(self, options: Options) -> None:
        self._options = options

    def __reduce__(self) -> tuple[Any, ...]:
        return _inherit, (self._options,)


@dataclasses.dataclass
class _TracedTask:
    """A pool's task, run inside the trace that submitted it."""

    function: Callable[..., Any]
    options: Options
    evaluating: int

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        session = _child_session(self.options)
        session.evaluating = self.evaluating
        try:
            result = self.function(*args, **kwargs)
        except BaseException as error:
            session.end(error)
            raise
        session.end()
        return result


def _carry_trace(submit: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(submit)
    def submit_traced(pool: Any, /, *args: Any, **kwargs: Any) -> Any:
        session = current_session()
        if session is not None and all(c.__name__ != "ThreadPool" for c in type(pool).__mro__):
            task = functools.partial(
                _TracedTask, options=session.options, evaluating=session.evaluating
            )
            if args:
                args = (task(args[0]), *args[1:])
            elif "func" in kwargs:
                kwargs["func"] = task(kwargs["func"])
        return submit(pool, *args, **kwargs)

    return submit_traced


def _hook_pool(module: ModuleType, patches: Patches) -> None:
    for name in ("apply_async", "_map_async", "imap", "imap_unordered"):
        patches.wrap(module.Pool, name, _carry_trace)


def _hook_executor(module: ModuleType, patches: Patches) -> None:
    patches.wrap(module.ProcessPoolExecutor, "submit", _carry_trace)


def _hook_spawn(module: ModuleType, patches: Patches) -> None:
    def with_trace(prepare: Callable[..., dict[str, Any]]) -> Callable[..., dict[str, Any]]:
        def prepare_traced(name: str) -> dict[str, Any]:
            session = current_session()
            extra = {} if session is None else {"evotrace": _Inheritance(session.options)}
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
            status = bootstrap(process, *args, **kwargs)
            end_inherited(SystemExit(status))
            return status

        return bootstrap_traced

    patches.wrap(module.BaseProcess, "_bootstrap", then_close)


hooks.others.update(
    {
        "multiprocessing.process": _hook_process,
        "multiprocessing.spawn": _hook_spawn,
        "multiprocessing.pool": _hook_pool,
        "concurrent.futures.process": _hook_executor,
        "joblib.externals.loky.process_executor": _hook_executor,
        "loky.process_executor": _hook_executor,
    }
)

if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)
