"""Watch a framework's functions in such a way that our faults cannot reach the user's run."""

import functools
import threading
from collections.abc import Callable, Generator
from typing import Any

from evotrace.recording import Session, current_session

Function = Callable[..., Any]
Watch = Generator[Any, Any, None]


class _Driver(threading.local):
    #: The pymoo algorithm that is taking a step in this thread. Optimisers that it calls are
    #: parts of it, not runs of their own.
    algorithm: Any = None


driver = _Driver()


class CallFailed(Exception):
    """Thrown into a watcher when the call that it watches raises `error`."""

    def __init__(self, error: BaseException) -> None:
        self.error = error


# These are classes because they run once or more per evaluation, and `contextmanager` is slow.
class shielded:
    """Turn a fault in recording into a warning."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, fault: BaseException | None, traceback: object) -> bool:
        if isinstance(fault, Exception):
            report_fault(self._session, fault)
        return isinstance(fault, Exception)


class evaluating:
    """Keep `@objective` from recording calls that an adapter records."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def __enter__(self) -> None:
        self._session.evaluating += 1

    def __exit__(self, *_: object) -> None:
        self._session.evaluating -= 1


class driving:
    """Set `driver.algorithm` for a while."""

    def __init__(self, algorithm: Any) -> None:
        self._algorithm = algorithm

    def __enter__(self) -> None:
        self._outer, driver.algorithm = driver.algorithm, self._algorithm

    def __exit__(self, *_: object) -> None:
        driver.algorithm = self._outer


def around(
    watcher: Callable[..., Watch], when: Callable[[Any], bool] | None = None
) -> Callable[[Function], Function]:
    """Make a wrapper for `Patches.wrap` from a generator function.

    The watcher is called with the session and the call's arguments. It runs up to its one `yield`
    before the call, and is then sent the result, or thrown `CallFailed`. It may return early to
    ignore the call, or yield `(args, kwargs)` to have the call made with those. `when` tests the
    first argument, and is a much cheaper way to ignore a call.
    """

    def wrap(original: Function) -> Function:
        @functools.wraps(original)
        def watched(*args: Any, **kwargs: Any) -> Any:
            session = current_session() if when is None or when(args[0]) else None
            if session is None:
                return original(*args, **kwargs)
            watch = None
            try:
                started = watcher(session, *args, **kwargs)
                args, kwargs = next(started) or (args, kwargs)
                watch = started
            except StopIteration:
                pass
            except Exception as fault:
                report_fault(session, fault)
            if watch is None:
                return original(*args, **kwargs)
            try:
                result = original(*args, **kwargs)
            except BaseException as error:
                _resume(session, watch.throw, CallFailed(error))
                raise
            _resume(session, watch.send, result)
            return result

        return watched

    return wrap


def _resume(session: Session, step: Function, value: Any) -> None:
    try:
        step(value)
    except (StopIteration, CallFailed):
        pass
    except Exception as fault:
        report_fault(session, fault)


def report_fault(session: Session, fault: Exception) -> None:
    """Warn that a fault of ours has left a gap in the record."""
    session.warn(
        f"Part of this optimisation could not be recorded ({type(fault).__name__}: {fault}). "
        "The optimisation itself is not affected."
    )
