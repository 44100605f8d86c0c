"""One trace in one process: its runs, its adapters' state and its background thread."""

import atexit
import contextlib
import math
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from typing import Any, TypeVar

from evotrace.errors import EvotraceWarning
from evotrace.model import Array
from evotrace.recording._committer import Observer
from evotrace.recording._options import Options
from evotrace.recording._recorder import Recorder
from evotrace.store import RunWriter

State = TypeVar("State")

_TICK_SECONDS = 0.15
_GRACE_SECONDS = 0.05  # for the optimiser's own thread, which commits faster
_current: "ContextVar[Session | None]" = ContextVar("evotrace_session", default=None)
_active: "list[Session]" = []


def current_session() -> "Session | None":
    """The innermost trace around the caller.

    A thread that started no trace, such as a pool's, belongs to the trace that is running,
    unless several threads have traces of their own.
    """
    session = _current.get()
    if session is not None and session.is_active:
        return session
    if not _active:
        return None
    sessions = _active.copy()
    return sessions[-1] if len({session.thread for session in sessions}) == 1 else None


def abandon_sessions() -> None:
    """Let go of every trace without writing. A forked child does this to those it inherits."""
    for session in _active.copy():
        session.abandon()


@atexit.register
def _settle_sessions() -> None:
    """An unfinished generator or a daemon thread leaves its trace open when the program ends."""
    for session in _active.copy():
        session.settle()


@contextlib.contextmanager
def _guarded(session: "Session") -> Iterator[None]:
    try:
        yield
    except Exception as error:
        session.warn(f"Part of the run may not be recorded: {type(error).__name__}: {error}")


class Session:
    """What adapters see of a trace.

    Attributes:
        lock: Guards the runs, and any adapter state that ``flush`` touches.
        evaluating: Above zero while a framework call that an adapter records is under way.
        observer: Is shown each commit.
        numbers: The runs that have ended.
    """

    def __init__(self, options: Options) -> None:
        self.options = options
        self.lock = threading.RLock()
        self.evaluating = 0
        self.observer: Observer | None = None
        self.is_active = False
        self.thread = threading.get_ident()
        self.numbers: list[int] = []
        self._recorders: list[Recorder] = []
        self._states: dict[Callable[[Session], Any], Any] = {}
        self._warned: set[str] = set()
        self._outer: Session | None = None
        self._stop = threading.Event()
        self._rescuer: threading.Thread | None = None

    def new_run(self, source: str, tags: Mapping[str, Any] | None = None) -> Recorder:
        """A recorder for one more optimisation. Its run appears with its first evaluation."""
        with self.lock:
            recorder = Recorder(self, source, tags)
            self._recorders.append(recorder)
            self._start_rescuer()
        return recorder

    def state(self, factory: "Callable[[Session], State]") -> State:
        """The one ``factory(session)`` of this trace.

        Its ``flush()``, if any, is called several times a second from another thread, and its
        ``finish()`` before the runs close.
        """
        state: State | None = self._states.get(factory)
        if state is None:
            with self.lock:
                if factory not in self._states:
                    self._states[factory] = factory(self)
                    self._start_rescuer()
                state = self._states[factory]
        return state

    @property
    def run_numbers(self) -> list[int]:
        """The runs that this trace has written to."""
        still_open = (recorder.number for recorder in self._recorders)
        return self.numbers + [number for number in still_open if number is not None]

    def warn(self, message: str) -> None:
        """Tell the user once. Even with warnings turned into errors, the run goes on."""
        if message not in self._warned:
            self._warned.add(message)
            try:
                warnings.warn(f"evotrace: {message}", EvotraceWarning, stacklevel=2)
            except EvotraceWarning as warning:
                print(warning, file=sys.stderr)

    def observe(self, writer: RunWriter, rows: Mapping[str, Array]) -> None:
        if self.observer is not None:
            try:
                self.observer(writer, rows)
            except Exception as error:
                self.observer = None
                self.warn(f"The live display has stopped; recording goes on. {error!r}")

    def forget(self, recorder: Recorder) -> None:
        """Drop a run that has ended."""
        self._recorders.remove(recorder)
        if recorder.number is not None:
            self.numbers.append(recorder.number)

    def begin(self) -> None:
        self._outer = _current.get()
        self.is_active = True
        _active.append(self)
        _current.set(self)

    @contextlib.contextmanager
    def suspended(self) -> Iterator[None]:
        """Give the caller its own trace back while a traced generator waits at a ``yield``."""
        inner = _current.get()
        _current.set(self._outer)
        try:
            yield
        finally:
            self._outer = _current.get()
            _current.set(inner)

    def settle(self) -> None:
        """Commit what waits, and stop the thread before Python can freeze it inside the lock."""
        self._stop.set()
        if self._rescuer is not None and self._rescuer.is_alive():
            self._rescuer.join()
        self._commit_waiting(-math.inf)

    def end_runs(self, error: BaseException | None = None) -> None:
        """Close every run, and start afresh with the adapters."""
        with self.lock:
            self._tell_states("finish")
            self._states = {}
            for recorder in self._recorders.copy():
                with _guarded(self):
                    recorder.close(error)

    def end(self, error: BaseException | None = None) -> None:
        try:
            self.end_runs(error)
        except BaseException:  # Ctrl-C. The last commit takes milliseconds, so finish it first.
            self.end_runs(error)
            raise
        finally:
            self.abandon()
            self._stop.set()

    def abandon(self) -> None:
        """Stop being current."""
        if self.is_active:
            self.is_active = False
            _active.remove(self)
        if _current.get() is self:
            _current.set(self._outer)

    def _tell_states(self, method: str) -> None:
        for state in list(self._states.values()):
            if hasattr(state, method):
                with _guarded(self):
                    getattr(state, method)()

    def _start_rescuer(self) -> None:
        if self._rescuer is None:
            self._rescuer = threading.Thread(target=self._rescue, name="evotrace", daemon=True)
            with contextlib.suppress(RuntimeError):  # no thread starts while Python shuts down
                self._rescuer.start()

    def _rescue(self) -> None:
        """Commit what the optimiser's own thread leaves waiting during a slow evaluation."""
        pause = _TICK_SECONDS
        while not self._stop.wait(pause):
            pause = self._commit_waiting(_GRACE_SECONDS)

    def _commit_waiting(self, grace: float) -> float:
        """Commit the runs that are this late. Give the seconds until the next look."""
        pause = _TICK_SECONDS
        with self.lock, _guarded(self):
            self._tell_states("flush")
            for recorder in self._recorders:
                if (left := recorder.commit_if_due(grace) - time.monotonic()) > 0:
                    pause = min(pause, left)
        return pause
