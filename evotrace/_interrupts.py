"""Telling the user's interruptions from faults of ours.

A signal handler may raise any exception, at any point in our code. It must reach the user's
program unchanged, so every ``except`` that can run in the optimiser's thread begins with
``pass_on``, and ``ignoring`` takes the place of ``contextlib.suppress``.
"""

import functools
import inspect
import itertools
import opcode
import signal
import traceback
from types import CodeType, FrameType

_RAISE = opcode.opmap["RAISE_VARARGS"]


def pass_on(error: BaseException) -> None:
    """Raise the error again if it interrupted our code, and did not come from it."""
    if not isinstance(error, Exception) or _is_asynchronous(error) or came_from_a_signal(error):
        raise error


def came_from_a_signal(error: BaseException) -> bool:
    """Whether a signal handler raised the error."""
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    return any(_is_handler(inner, outer) for outer, inner in itertools.pairwise(frames))


class ignoring:
    """Like ``contextlib.suppress``, but an interruption gets through."""

    def __init__(self, *kinds: type[Exception]) -> None:
        self._kinds = kinds

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, _: object) -> bool:
        if not isinstance(error, self._kinds):
            return False
        pass_on(error)
        return True


def _is_asynchronous(error: Exception) -> bool:
    """Time limits for threads send a bare class, through ``PyThreadState_SetAsyncExc``."""
    kind = type(error)
    if error.args or (kind.__module__ == "builtins" and kind is not TimeoutError):
        return False
    entry = error.__traceback__
    while entry is not None and entry.tb_next is not None:
        entry = entry.tb_next
    return entry is not None and entry.tb_frame.f_code.co_code[entry.tb_lasti] != _RAISE


def _is_handler(frame: FrameType, interrupted: FrameType) -> bool:
    """A handler is given a signal's number and the frame that it interrupts."""
    if frame.f_globals.get("__name__", "").startswith("evotrace."):
        return False
    for value in frame.f_locals.values():
        if value is interrupted or (type(value) is tuple and any(v is interrupted for v in value)):
            return True
    # It may have deleted its arguments.
    handlers = filter(callable, map(signal.getsignal, signal.valid_signals()))
    return any(_code_of(handler) is frame.f_code for handler in handlers)


def _code_of(handler: object) -> CodeType | None:
    while isinstance(handler, functools.partial):
        handler = handler.func
    function = handler if inspect.isroutine(handler) else type(handler).__call__
    return getattr(function, "__code__", None)
