"""Watching a library's function in such a way that our faults cannot reach the user's run."""

import functools
from collections.abc import Callable, Generator
from typing import Any

from evotrace.recording import RunBuilder, Scope, Session, current_scope, current_session, set_scope

Function = Callable[..., Any]
Watch = Generator[Any, Any, None]


class CallFailed(Exception):
    """Thrown into a watcher when the call that it watches raises ``error``."""

    def __init__(self, error: BaseException) -> None:
        self.error = error


_ENDINGS = (StopIteration, CallFailed)


def around(
    original: Function,
    watcher: Callable[..., Watch],
    source: str,
    when: Callable[[Any], bool] | None = None,
    outermost: bool = False,
) -> Function:
    """Wrap a function in a watcher, which is a generator function.

    The watcher is called with the session and the call's arguments. It runs up to its one ``yield``
    before the call, and is then sent the result, or thrown ``CallFailed``. It may return early to
    ignore the call, or yield ``(args, kwargs)`` to have the call made with those.

    While the call lasts its library is driving, so other libraries' watchers are skipped. ``when``
    tests the first argument, and is a much cheaper way to ignore a call. With ``outermost`` the
    watcher is also skipped while its own library is driving.
    """
    driving, watched_under = Scope(source), (None,) if outermost else (None, source)

    @functools.wraps(original)
    def watched(*args: Any, **kwargs: Any) -> Any:
        if when is not None and not when(args[0]):
            return original(*args, **kwargs)
        session, outer = current_session(), current_scope()
        if session is None or (outer is not None and outer.source not in watched_under):
            return original(*args, **kwargs)
        watch = None
        try:
            if outer is None or outer.source is None:
                set_scope(driving)
            try:
                watch = watcher(session, *args, **kwargs)
                args, kwargs = next(watch) or (args, kwargs)
            except Exception as fault:
                watch = None
                _report(session, fault)
                set_scope(outer)
            result = original(*args, **kwargs)
            if watch is not None:
                try:
                    watch.send(result)
                except StopIteration:
                    pass
                except Exception as fault:
                    _report(session, fault)
            return result
        except BaseException as error:
            if watch is not None:
                try:
                    watch.throw(CallFailed(error))
                except Exception as fault:
                    _report(session, fault)
            raise
        finally:
            if current_scope() is not outer:
                set_scope(outer)

    return watched


def _report(session: Session, fault: Exception) -> None:
    if not isinstance(fault, _ENDINGS):
        session.report(fault)


class closing:
    """In a watcher, end a run with the block: as failed if the watched call fails."""

    def __init__(self, run: RunBuilder) -> None:
        self._run = run

    def __enter__(self) -> RunBuilder:
        return self._run

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, CallFailed):
            self._run.close(error.error)
        elif error is None:  # otherwise the trace ends it, as it does after any fault
            self._run.close()
