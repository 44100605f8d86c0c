"""``trace``: the decorator and the ``with`` block."""

import functools
import inspect
import os
import random
import sys
import threading
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar, cast, overload

from evotrace._text import is_terminal
from evotrace.errors import InputError
from evotrace.integrations.core import hooks
from evotrace.model import Problem
from evotrace.recording import Options, Recorder, Session, as_tags, current_session
from evotrace.store import next_number, prepare_store, staging_name
from evotrace.tracing import _children
from evotrace.tracing._calls import Calls
from evotrace.tracing._clusters import Clusters

Function = TypeVar("Function", bound=Callable[..., Any])

DEFAULT_STORE = "evotrace.zarr"
_NOTHING_CAPTURED = (
    "This trace captured nothing: no library that evotrace knows evaluated anything."
)
_DECORATE = (
    "Put @evotrace.objective on the objective function and, in your own algorithm, "
    "@evotrace.operator on each crossover and mutation. Or call evotrace.log(population, fitness) "
    "once per generation."
)
_entry_counts = threading.local()


@overload
def trace(path: Function, /) -> Function: ...
@overload
def trace(
    path: str | os.PathLike[str] = ...,
    *,
    tags: Mapping[str, Any] | None = ...,
    bounds: Any = ...,
    maximize: Any = ...,
    distance: str | None = ...,
    variables: Any = ...,
    objectives: Any = ...,
    constraints: Any = ...,
    measures: Any = ...,
    optimum: Any = ...,
    noisy: bool | None = ...,
    live: bool | None = ...,
    resume: bool = ...,
) -> "Trace": ...
def trace(
    path: Any = DEFAULT_STORE,
    *,
    tags: Mapping[str, Any] | None = None,
    bounds: Any = None,
    maximize: Any = None,
    distance: str | None = None,
    variables: Any = None,
    objectives: Any = None,
    constraints: Any = None,
    measures: Any = None,
    optimum: Any = None,
    noisy: bool | None = None,
    live: bool | None = None,
    resume: bool = False,
) -> Any:
    """Record every optimisation inside a function or a ``with`` block.

    Each optimisation adds a run to the store; nothing is overwritten. The ``with`` form gives a
    ``Recorder`` for code that records by hand.

    Args:
        path: The store: a new or empty folder, or an existing store.
        tags: Labels for the runs, such as ``{"algorithm": "ga", "seed": 1}``.
        bounds: ``(lower, upper)``, each a number or one value per variable.
        maximize: Whether larger fitness is better, for all objectives or for each. By default
            the framework decides, and otherwise fitness is minimised.
        distance: The name of the distance that analyses use by default.
        variables: Names in the order of the genes, or an ``evotrace.Variable`` by name.
        objectives: A name for each objective.
        constraints: A name for each constraint.
        measures: A name for each measure of a quality-diversity search.
        optimum: The best possible fitness, if it is known.
        noisy: Whether one genome may get different fitness each time.
        live: Show a summary on stderr during the run. By default, in a terminal or notebook.
        resume: Continue a stored run with the same tags from a checkpoint.
    """
    function = path if callable(path) or isinstance(path, classmethod) else None
    if function is None and not isinstance(path, str | os.PathLike):
        raise InputError(f"The store's path must be text or a Path; got {path!r:.80}.")
    settings = Problem(
        bounds=bounds,
        maximize=maximize,
        distance=distance,
        variables=variables,
        objectives=objectives,
        constraints=constraints,
        measures=measures,
        optimum=optimum,
        noisy=noisy,
    ).attributes()
    if bounds is not None and settings["bounds"][0] == settings["bounds"][1]:
        raise InputError(
            f"bounds is (lower, upper), and {bounds!r:.80} makes them equal. For a list of "
            "(low, high) pairs, pass zip(*pairs)."
        )
    tracer = Trace(DEFAULT_STORE if function else path, as_tags(tags), settings, live, resume)
    return tracer if function is None else tracer(function)


def _in_turns(generator: Generator[Any, Any, Any], session: Session) -> Generator[Any, Any, Any]:
    """Like ``yield from``, but the trace is current only while the generator itself runs."""
    advance: Callable[[Any], Any] = generator.send
    value = None
    while True:
        try:
            item = advance(value)
        except StopIteration as stop:
            return stop.value
        with session.suspended():
            try:
                advance, value = generator.send, (yield item)
            except BaseException as error:
                advance, value = generator.throw, error


def _advice() -> str:
    from evotrace._suggestion import suggested_command

    command = suggested_command()
    return f"For a hand-written algorithm, try:\n\n    {command}\n" if command else _DECORATE


@dataclass
class _Entry:
    """One entry into a trace."""

    session: Session
    first_run: int
    n_entries: int
    display: Any
    process: int


class Trace:
    """A trace's settings. Each entry into it, or call of a function it decorates, records anew."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        tags: dict[str, Any],
        settings: dict[str, Any],
        live: bool | None,
        resume: bool,
    ) -> None:
        self._path, self._tags, self._settings = path, tags, settings
        self._live, self._resume = live, resume
        self._entries: list[_Entry] = []

    def __call__(self, function: Function) -> Function:
        if isinstance(function, staticmethod | classmethod):
            return type(function)(self(function.__func__))
        if inspect.isclass(function) or inspect.isasyncgenfunction(function):
            raise InputError(
                f"trace cannot decorate a class or an async generator, such as {function!r:.80}. "
                "Decorate the function or method that runs it, or use a with block."
            )

        def fresh() -> Trace:  # calls may overlap, in threads or by recursion
            return Trace(self._path, self._tags, self._settings, self._live, self._resume)

        def traced(*args: Any, **kwargs: Any) -> Any:
            with fresh():
                result = function(*args, **kwargs)
                return result  # noqa: RET504  An adapter may look for the last population in it.

        def traced_generator(*args: Any, **kwargs: Any) -> Any:
            with (tracer := fresh()):
                return (yield from _in_turns(function(*args, **kwargs), tracer._entries[0].session))

        async def traced_coroutine(*args: Any, **kwargs: Any) -> Any:
            with fresh():
                return await function(*args, **kwargs)

        wrapper: Callable[..., Any] = traced
        if inspect.iscoroutinefunction(function):
            wrapper = traced_coroutine
        elif inspect.isgeneratorfunction(function):
            wrapper = traced_generator
        return cast(Function, functools.wraps(function)(wrapper))

    def __enter__(self) -> Recorder:
        root = prepare_store(self._path)
        options = Options(root, root / staging_name(), self._tags, self._settings, self._resume)
        session = Session(options, sys._getframe(1).f_code)
        display = self._display(session)
        _entry_counts.n = getattr(_entry_counts, "n", 0) + 1
        recorder = session.start("recorder").recorder
        entry = _Entry(session, next_number(root), _entry_counts.n, display, os.getpid())
        self._entries.append(entry)
        session.state(Calls)  # child processes may call an objective that this one never does
        session.state(Clusters)
        try:
            session.begin()
            hooks.acquire(session)
        except BaseException as error:
            self.__exit__(None, error, None)
            raise
        return recorder

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        # Threads and tasks that share this object may leave it in any order.
        own = (entry for entry in self._entries.copy() if entry.session is current_session())
        self._entries.remove(entry := next(own, self._entries[-1]))
        session = entry.session
        if entry.process != os.getpid():  # a forked child has come back through its parent's block
            return _children.end_inherited(error)
        try:
            session.end(error)
            # A nested trace or a child process may have done the recording.
            was_nested = getattr(_entry_counts, "n", entry.n_entries) != entry.n_entries
            may_be_complete = self._resume and entry.first_run  # nothing was left to do
            if not (session.has_recorded or was_nested or may_be_complete) and (
                next_number(session.options.root) == entry.first_run
            ):
                # An empty run keeps `analyze` from taking an older run for this one.
                empty = session.start("recorder").recorder
                for caveat in session.own_call_caveats:
                    session.caveat(empty, *caveat)
                empty.close(error, keep_empty=True)
                if error is None or (isinstance(error, SystemExit) and not error.code):
                    session.warn(f"{_NOTHING_CAPTURED} {_advice()}")
        finally:
            if not sys.is_finalizing():  # by then there is no import system left to unhook
                hooks.release(session)
            if entry.display is not None:
                entry.display.close()
        return None

    def _display(self, session: Session) -> Any:
        is_wanted = self._live
        if is_wanted is None:
            is_watched = is_terminal(sys.stderr) or "ipykernel" in sys.modules
            # Several processes cannot share one line of a terminal.
            is_wanted = is_watched and not _children.is_child()
        if not is_wanted:
            return None
        # rich draws from the global generator when it is first imported.
        state = None if "rich.style" in sys.modules else random.getstate()
        from evotrace.live import LiveDisplay

        if state is not None:
            random.setstate(state)
        display = LiveDisplay()
        session.observer = display.observe
        return display
