"""One trace in one process: its runs, its adapters' state, and its channel to its workers."""

import atexit
import contextlib
import math
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from types import CodeType
from typing import Any, TypeVar

from evotrace._interrupts import pass_on
from evotrace.errors import EvotraceWarning
from evotrace.model import Array, CaveatCode, Problem
from evotrace.recording._builder import RunBuilder
from evotrace.recording._channel import Inbox, Outbox, Report
from evotrace.recording._committer import Observer
from evotrace.recording._current import Task, active, own_task, set_task
from evotrace.recording._known_problems import known_problem
from evotrace.recording._options import Options
from evotrace.recording._recorder import Recorder
from evotrace.recording._rescuer import Rescuer
from evotrace.recording._scope import current_scope, set_scope
from evotrace.store import RunWriter

State = TypeVar("State")

_TICK_SECONDS = 0.15
_GRACE_SECONDS = 0.05  # for the optimiser's own thread, which commits faster


class Session:
    """What adapters see of a trace.

    Attributes:
        lock: Guards the runs, and any adapter state that ``flush`` touches.
        root: The task of the trace's own block.
        inbox: What worker processes have reported.
        observer: Is shown each commit.
        patience: The seconds for which a state may hold an evaluation back, waiting for evidence.
        error: What ended the trace, while its states finish.
        numbers: The runs that have ended.
        has_recorded: Whether any of them had rows, even if a full disk still holds them up.
    """

    def __init__(self, options: Options, entry: CodeType | None = None) -> None:
        self.options = options
        self.lock = threading.RLock()
        self.root = Task(self, options.origin, entry)
        self.inbox = Inbox(options.spool)
        self.observer: Observer | None = None
        self.patience = 0.25
        self._outer = own_task(), current_scope()
        self.is_active = False
        self.error: BaseException | None = None
        self.thread = threading.get_ident()
        self.numbers: list[int] = []
        self.has_recorded = False
        #: The ways of recording that have begun a run.
        self.sources: set[str] = set()
        self._runs: dict[Recorder, RunBuilder] = {}
        self._states: dict[Callable[[Session], Any], Any] = {}
        self.own_call_caveats: dict[tuple[str, str], None] = {}
        self._warned: set[str] = set()

    def start(
        self,
        source: str,
        problem: Problem | None = None,
        *,
        tags: Mapping[str, Any] | None = None,
        settings: Mapping[str, Any] | None = None,
        objective: Any = None,
    ) -> RunBuilder:
        """Begin one optimisation. Its run appears in the store with its first individual.

        Args:
            source: The adapter's name.
            problem: What the library knows. What the user gave to ``trace`` wins over it.
            tags: Labels, such as the algorithm's name.
            settings: The algorithm's numbers, flags and operator names.
            objective: The objective, in case it is a benchmark problem that describes itself.
        """
        known, labels = known_problem(objective)
        with self.lock:
            recorder = Recorder(self, source, labels | dict(tags or {}))
            self.sources.add(source)
            run = self._runs[recorder] = RunBuilder(self, recorder)
            if declared := known.declared | (problem.declared if problem else {}):
                recorder.describe(**declared)
            if settings:
                recorder.describe(settings=settings)
            if source == "objective":
                for caveat in self.own_call_caveats:
                    self.caveat(recorder, *caveat)
        return run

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
                state = self._states[factory]
        return state

    def send(self, report: Report) -> None:
        """From a worker process, pass evaluations to the trace's own ``inbox``."""
        if error := _process.outbox.send(self.options.spool, report):
            self.warn(f"A worker cannot write to the store ({error.strerror}). It keeps trying.")

    def collect(self) -> None:
        """Deliver the workers' reports now, as when their results have just come back."""
        if not self.options.is_child:
            with self.lock:
                self.inbox.collect()

    @property
    def run_numbers(self) -> list[int]:
        """The runs that this trace has written to."""
        still_open = (recorder.number for recorder in list(self._runs))
        return self.numbers + [number for number in still_open if number is not None]

    def warn(self, message: str) -> None:
        """Tell the user once. Even with warnings turned into errors, the run goes on."""
        if message not in self._warned:
            self._warned.add(message)
            try:
                warnings.warn(f"evotrace: {message}", EvotraceWarning, stacklevel=2)
            except EvotraceWarning as warning:
                print(warning, file=sys.stderr)

    def caveat(self, recorder: Recorder | None, code: str, message: str) -> None:
        """Warn now, and leave the same words with a run, or with every open one."""
        with self.lock:
            for each in list(self._runs) if recorder is None else [recorder]:
                each.caveat(code, message)
        self.warn(message)

    def caveat_for_own_calls(self, code: str, message: str) -> None:
        """Warn of each run of an ``objective``, now or later, and leave a caveat with it."""
        with self.lock:
            self.own_call_caveats[code, message] = None
            for recorder in list(self._runs):
                if recorder.source == "objective":
                    self.caveat(recorder, code, message)

    def report(self, fault: Exception, recorder: Recorder | None = None) -> None:
        """Turn a fault of ours into a warning and a caveat. An interruption is raised again."""
        pass_on(fault)
        if isinstance(fault, ImportError) and sys.is_finalizing():
            return  # the rows were committed at exit, while numpy could still import its parts
        kind = type(fault).__name__
        self.warn(
            f"Part of this optimisation could not be recorded ({kind}: {fault}). "
            "The optimisation itself is not affected."
        )
        with self.lock:  # the error's text may quote the user's data, so it is not stored
            for each in list(self._runs) if recorder is None else [recorder]:
                each.caveat(CaveatCode.INCOMPLETE, f"Part of the run was not recorded ({kind}).")

    def observe(self, writer: RunWriter, rows: Mapping[str, Array]) -> None:
        if self.observer is not None:
            try:
                self.observer(writer, rows)
            except Exception as error:
                pass_on(error)
                self.observer = None
                self.warn(f"The live display has stopped; recording goes on. {error!r}")

    def forget(self, recorder: Recorder) -> None:
        """Drop a run that has ended."""
        self.has_recorded |= len(recorder) > 0
        if self._runs.pop(recorder, None) and recorder.number is not None:
            self.numbers.append(recorder.number)

    def begin(self) -> None:
        self.is_active = True
        active.append(self)
        set_task(self.root)
        set_scope(None)
        _process.rescuer.wake()

    @contextlib.contextmanager
    def suspended(self) -> Iterator[None]:
        """Give the caller its own trace back while a traced generator waits at a ``yield``."""
        inner = own_task()
        set_task(self._outer[0])
        try:
            yield
        finally:
            self._outer = own_task(), current_scope()
            set_task(inner)

    def end(self, error: BaseException | None = None) -> None:
        """Close every run, and stop being current."""
        try:
            self._end_runs(error)
        except BaseException:  # An interruption. The last commit is quick, so finish it first.
            self._end_runs(error)
            raise
        finally:
            self.abandon()

    def abandon(self) -> None:
        """Stop being current."""
        if self.is_active:
            self.is_active = False
            active.remove(self)
        if own_task() is self.root:
            task, scope = self._outer
            # A thread that has left its own trace does not stray into another thread's.
            is_stray = task is None and threading.current_thread() is not threading.main_thread()
            set_task(Task(None) if is_stray else task)
            set_scope(scope)

    def commit_waiting(self, grace: float) -> float:
        """Commit the runs that are this late. Give the seconds until the next look."""
        pause = _TICK_SECONDS
        with self.lock:
            self._tell_states("flush")
            for recorder, run in list(self._runs.items()):
                with shielded(self):
                    run.flush()
                    if (left := recorder.commit_if_due(grace) - time.monotonic()) > 0:
                        pause = min(pause, left)
        return pause

    def _end_runs(self, error: BaseException | None) -> None:
        with self.lock:
            self.error = error
            self._tell_states("finish")
            self._states, self.error = {}, None
            for run in list(self._runs.values()):
                with shielded(self):
                    run.close(error)
            self.inbox.remove()
        if _process.outbox.unsent:
            _process.outbox.retry()

    def _tell_states(self, method: str) -> None:
        with shielded(self):
            self.collect()
        for state in reversed(list(self._states.values())):  # a later one may feed an earlier
            if hasattr(state, method):
                with shielded(self):
                    getattr(state, method)()


class shielded:
    """Keep a fault in the block from the user's run. See ``Session.report``."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, fault: BaseException | None, traceback: object) -> bool:
        if isinstance(fault, Exception):
            self._session.report(fault)
        return isinstance(fault, Exception)


class _Process:
    """What the traces of one process share."""

    def __init__(self) -> None:
        self.outbox = Outbox()
        self.rescuer = Rescuer(self._tick, _TICK_SECONDS)

    def _tick(self) -> float | None:
        self.outbox.retry()
        pauses = [session.commit_waiting(_GRACE_SECONDS) for session in active.copy()]
        return min(pauses, default=_TICK_SECONDS if self.outbox.unsent else None)


_process = _Process()


def abandon_sessions() -> None:
    """Let go of every trace without writing. A forked child does this to those it inherits."""
    global _process
    _process = _Process()
    for session in active.copy():
        session.abandon()


@atexit.register
def _settle_sessions() -> None:
    """An unfinished generator or a daemon thread leaves its trace open when the program ends."""
    _process.rescuer.stop()
    _process.outbox.retry()
    for session in active.copy():
        session.patience = 0.0
        session.commit_waiting(-math.inf)
