"""``operator``: following children through a program's own crossover, mutation and repair."""

import functools
import inspect
import sys
from collections.abc import Callable, Sequence
from types import FrameType
from typing import Any, TypeVar, cast

from evotrace.errors import InputError
from evotrace.recording import Session, Task, current_scope, current_task
from evotrace.tracing._calls import Calls
from evotrace.tracing._code import WATCHED
from evotrace.tracing._joint import Joint
from evotrace.tracing._reader import Readers
from evotrace.tracing._sites import Place, drop_own_frame, sites
from evotrace.tracing._stream import Stream
from evotrace.tracing.breeding import (
    BRED_UNSEEN,
    SUBMITTED_AT,
    LoggedMembers,
    Signature,
    Variation,
    catch_frame,
)

Function = TypeVar("Function", bound=Callable[..., Any])


def operator(function: Function, /) -> Function:
    """Mark a hand-written crossover, mutation or repair, beside an ``evotrace.objective``.

    The objective's calls then get their parents, their operators and their generations. The
    function may change genomes in place or return new ones, as lists, arrays, strings, numbers or
    objects that hold their genes. Outside a trace it is a plain call.
    """
    if isinstance(function, staticmethod | classmethod):
        return cast(Function, type(function)(operator(function.__func__)))
    is_lazy = inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function)
    if not callable(function) or inspect.isclass(function) or is_lazy:
        raise InputError(
            f"operator takes a function, neither async nor a generator; got {function!r:.80}."
        )
    inner = function.func if isinstance(function, functools.partial) else function
    signature = Signature(function, getattr(inner, "__name__", type(inner).__name__))
    Calls.has_operators = True

    @functools.wraps(function)
    def watched(*args: Any, **kwargs: Any) -> Any:
        variations = _begin(signature, args, kwargs)
        frames: list[FrameType] = []
        try:
            if variations and variations[0].needs_frame:
                catch_frame(signature.code, frames)
            result = function(*args, **kwargs)
        except BaseException as error:
            frames.clear()
            for variation in variations:
                variation.leave()
            drop_own_frame(error)
            raise
        if variations:
            _finish(variations, result, frames.pop() if frames else None)
        return result

    setattr(watched, WATCHED, "operator")
    return cast(Function, watched)


def _begin(signature: Signature, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Variation]:
    task, variations = current_task(), []
    if task is None or (session := task.session) is None or current_scope() is not None:
        return []
    try:
        with session.lock:
            breeder = task.state.get(Breeder) or task.state.setdefault(Breeder, Breeder(session))
            if not (streams := breeder.streams(task)) and not signature.is_repair:
                task.state[BRED_UNSEEN] = True
            for stream in streams:
                pedigree = stream.pedigree or cast(Stream, stream).begin_breeding()
                # An operator's calls of itself work on parts, such as the branches of a tree.
                outer = pedigree.open.get(task)
                if stream.key != task.scoring and not (outer and outer.is_within(signature)):
                    caller = sys._getframe(1).f_back
                    variation = Variation(pedigree, task, signature, caller, args, kwargs)
                    variations.append(variation)
                    if pedigree.stand_ins:
                        stream.add_stand_ins()
    except Exception as fault:
        session.report(fault)
    return variations


def _finish(variations: list[Variation], result: Any, frame: FrameType | None) -> None:
    session = variations[0].task.session
    assert session is not None
    for variation in variations:
        try:
            with session.lock:
                variation.leave()
                variation.finish(result, frame)
        except Exception as fault:
            session.report(fault)


class Breeder:
    """A task that calls operators."""

    def __init__(self, session: Session) -> None:
        self._session, self._calls = session, session.state(Calls)
        self._readers = session.state(Readers)
        self._streams: Sequence[Stream | LoggedMembers] = []
        self._n_streams = -1
        self._submitted: object = None
        self._has_workers = self._has_bred = False

    def streams(self, task: Task) -> Sequence[Stream | LoggedMembers]:
        """Those whose individuals it may breed from, with every call that has been made so far."""
        calls = self._calls
        if calls.has_unread:
            calls.has_unread = False
            for reader in list(self._readers.values()):
                reader.read(is_forced=True)
            self._session.state(Joint).finish()
        if self._has_workers or calls.submitters.get(task.serial) is not self._submitted:
            self._submitted = calls.submitters.get(task.serial)
            self._has_workers = calls.gather(task)
        if calls.n_streams != self._n_streams:
            self._streams, self._n_streams = self._find_streams(task), calls.n_streams
        return self._streams

    def _find_streams(self, task: Task) -> Sequence[Stream | LoggedMembers]:
        streams = [each for each in task.state.values() if isinstance(each, Stream)]
        if not streams and LoggedMembers in task.state:
            return [task.state[LoggedMembers]]
        if task.origin is None:
            return streams
        # A helper that scores before it breeds has founders of its own.
        for stream in streams if not self._has_bred else ():
            stream.claim()
        self._has_bred = True
        if own := [stream for stream in streams if stream.is_own]:
            return own
        if task is self._session.root:  # its individuals are in another process
            return []
        origin, invocations = self._calls.submitters.get(task.origin[0], (self._session.root, []))
        task.state[SUBMITTED_AT] = Place(sites[task.origin[1]], invocations)
        self._calls.gather(origin)
        return [each for each in origin.state.values() if isinstance(each, Stream) and each.is_own]
