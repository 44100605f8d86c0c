"""Calls of objectives on their way to their runs, from any thread or process."""

import os
from collections import deque
from collections.abc import Sequence
from operator import length_hint
from time import perf_counter, time
from typing import Any, NamedTuple

import numpy as np

from evotrace.model import CaveatCode
from evotrace.recording import SLOW_SECONDS, Report, RunBuilder, Session, Task, gene_keys
from evotrace.tracing._samples import SIZE
from evotrace.tracing._search import Call, Search
from evotrace.tracing._sites import NOWHERE, Site, sites

_HELD_BYTES = 16 << 20
_MOST_HELD = 20_000
_TOPIC = "objective"
_SEVERAL = (
    "The program began its evaluations again, and their values do not show whether a new search "
    "began. For a run per seed, put the trace inside the loop."
)
SPLIT_LATE = (
    "A new search showed itself only after its first evaluations had been stored with another. "
    "For a run per seed, put the trace inside the loop or the worker's function."
)
_STORED_TWICE = (
    "Some of these calls were the first of an optimisation in a worker, and are also in its run. "
    "To keep them apart, put a trace inside the worker's function."
)
RISING = (
    "The fitness rose, but no direction was given, so less counts as better. If larger is better, "
    "pass maximize=True to trace."
)

#: Where tasks that turned out to be whole optimisations made their first call.
_openings: set[int] = set()


class Stream:
    """One task's calls of one objective. Hold the session's lock for all but ``add``.

    A thread or a pool's task may be an optimisation of its own, or may only be scoring candidates
    for the task that started it. Until it shows itself to be the first, it passes its calls on.
    Then it takes them back.

    Attributes:
        run: Where its calls go, once it is an optimisation.
        unlogged: Its latest calls, for ``log`` to find its members among.
        address: Names it in the reports of worker processes, if any have come.
        total: How many calls it has had.
        is_logged: Whether ``log`` adds the populations to its run.
    """

    def __init__(self, calls: "Calls", task: Task, key: str, width: int, function: Any) -> None:
        self._calls, self._task, self._function = calls, task, function
        self.key, self.width = key, width
        self.run: RunBuilder | None = None
        self.is_own = task.origin is None
        self.is_logged = False
        self.total = self._total_at_log = 0
        self.unlogged: deque[Call] = deque()
        self.caveats: set[tuple[str, str]] = set()
        self._pending: deque[Call] = deque()
        self._suspects: list[Call] = []
        self._needed = 0
        self.address, self._since = "", 0.0
        self._search = Search()
        self._opening: Site | None = None
        self._passed_on: list[Call] = []
        self._n_passed_on = self._n_taken_back = self._n_given = 0
        # A process that is no pool's may end at any time, without a word.
        self._may_vanish = task is calls.session.root and task.entry is None

    @property
    def name(self) -> str:
        return self.key.rpartition(":")[0]

    def add(self, calls: Sequence[Call], seconds: float = 0.0) -> None:
        """Queue calls that took this long together."""
        if not self.total:
            size = getattr(calls[0].genes, "size", None) or length_hint(calls[0].genes)
            self.unlogged = deque(maxlen=min(max(_HELD_BYTES // (8 * size + 8), 4), _MOST_HELD))
        self._pending += calls
        self.total += len(calls)
        is_urgent = seconds > SLOW_SECONDS or (self._may_vanish and not self.is_own)
        if is_urgent or len(self._pending) >= (self.unlogged.maxlen or 0):
            with self._calls.session.lock:
                self.drain(0.0 if is_urgent else self._calls.session.patience)

    def flush(self) -> None:
        """A quick call may wait a little, for later ones to show which run it belongs to."""
        oldest, patience = self._suspects or self._pending, self._calls.session.patience
        if oldest and perf_counter() - oldest[0].ended >= patience:
            self.drain(patience)

    def drain(self, hold: float = 0.0, may_split: bool = True) -> None:
        """Pass on or write the queued calls. Those younger than ``hold`` may wait for evidence."""
        if not self.is_own and self._pending:
            self._classify()
        while self._pending:
            call = self._pending[0]
            if call.run is None and call not in self._suspects[-1:]:  # or it was interrupted
                self._take(call, may_split)
            self._pending.popleft()
        if self._suspects and perf_counter() - self._suspects[0].ended >= hold:
            if self._needed <= SIZE or not may_split:
                self._judge(may_split)
            else:  # they go to the disk, and the evidence goes on gathering
                self._write(self._suspects)
        if self.run is not None:
            self.run.flush()

    def claim(self) -> None:
        """The task has shown itself to be an optimisation."""
        if self.is_own:
            return
        self.is_own, self._search = True, Search()
        if self._opening is not None:
            _openings.add(self._opening.serial)
        if len(self._passed_on) < self._n_passed_on:  # there were too many to keep
            self.caveats.add((CaveatCode.UNSURE_BOUNDARIES, SPLIT_LATE))
        self._pending.extendleft(reversed(self._passed_on))
        if self._passed_on:
            self._calls.pass_on(self, self._task, [], taken_back=len(self._passed_on))
        self._passed_on = []

    def give_back(self, maker: str, count: int) -> None:
        """A task has turned out to be an optimisation, and keeps this many calls in its own run."""
        unwritten = [call for call in self._pending.copy() if call.maker == maker]
        for call in unwritten:
            self._pending.remove(call)
        self._n_given += len(unwritten)
        self._n_taken_back += count

    def calls_since_log(self) -> list[Call]:
        waiting = [call for call in (*self._suspects, *self._pending.copy()) if call.run is None]
        return [*self.unlogged, *waiting]

    def count_since_log(self) -> int:
        return self.total - self._total_at_log

    def mark_logged(self) -> None:
        self._total_at_log = self.total
        self.unlogged.clear()

    def join(self) -> RunBuilder:
        """Give its run to a ``log`` loop."""
        run = self._open(None)
        run.recorder.relabel("log")
        self.is_logged = True
        return run

    def start_over(self, error: BaseException | None = None) -> None:
        """End the run. The calls that are still queued begin the next."""
        if (run := self.run) is not None and not run.is_closed:
            trend = self._search.trend
            if trend > 0 and self.width == 1 and not run.recorder.knows_direction:
                run.recorder.caveat(CaveatCode.UNSURE_DIRECTION, RISING)
            if self._search.is_doubtful and not self.is_logged:
                run.recorder.caveat(CaveatCode.UNSURE_BOUNDARIES, _SEVERAL)
            run.flush()
            if self._n_taken_back >= self.total:  # it holds nothing that others do not
                run.recorder.discard()
            elif self._n_taken_back > self._n_given:
                run.recorder.caveat(CaveatCode.UNSURE_BOUNDARIES, _STORED_TWICE)
            run.close(error)
        self.run, self._search, self.is_logged, self._since = None, Search(), False, time()
        self.unlogged.clear()

    def end(self, error: BaseException | None = None) -> None:
        """The task is over."""
        with self._calls.session.lock:
            self.finish()
            self.start_over(error)
            self._calls.streams.pop((self._task.serial, self.key, self.width), None)

    def finish(self) -> None:
        if self.is_logged and self.run is not None and self._pending:
            keys = gene_keys([call.genes for call in self._pending])
            if all(map(self.run.find, keys)):  # scoring the result is no part of the search
                self._pending.clear()
        self.drain()
        self._judge(may_split=False)

    def _classify(self) -> None:
        batch = [self._pending[k] for k in range(len(self._pending))]
        self._opening = self._opening or batch[0].site
        if len(batch) > 1 or batch[0].site.optimiser or self._n_passed_on:
            for call in batch:
                self._search.add(call)
        if self._opening.serial in _openings or self._search.is_optimisation:
            return self.claim()
        self._n_passed_on += len(batch)
        if self._n_passed_on <= (self.unlogged.maxlen or 0):
            self._passed_on += map(Call.again, batch)
        try:
            self._calls.pass_on(self, self._task, batch)
        finally:
            for _ in batch:
                self._pending.popleft()
        return None

    def _take(self, call: Call, may_split: bool) -> None:
        search = self._search
        if not self._suspects and may_split:
            if not self.is_logged and search.has_ended_before(call.site):
                if not call.site.optimiser and search.has_scored(call):
                    return None  # scoring the result is no part of the search
                self.start_over()
            self._needed = self._search.lookahead(call, by_fitness=not self.is_logged)
        if not (self._suspects or (may_split and self._needed)):
            self._search.add(call)
            return self._write([call])
        if self._suspects and self._search.is_cleared(self._suspects, call):
            self._judge(may_split=False)
            return self._take(call, may_split)
        self._suspects.append(call)
        return self._judge(may_split) if len(self._suspects) >= self._needed else None

    def _judge(self, may_split: bool) -> None:
        suspects = self._suspects
        count = self._search.next_begins_at(suspects) if suspects and may_split else None
        if count is not None:
            self._write(suspects[:count])
            suspects = suspects[count:]
            if is_late := suspects[0].run is not None:
                self._open(None).recorder.caveat(CaveatCode.UNSURE_BOUNDARIES, SPLIT_LATE)
            self.start_over()
            if is_late:
                self._open(None).recorder.caveat(CaveatCode.UNSURE_BOUNDARIES, SPLIT_LATE)
        self._write(suspects)
        self._suspects = []
        for call in suspects:
            self._search.add(call)

    def _write(self, calls: Sequence[Call]) -> None:
        for call in calls:
            if call.run is None:
                run = self.run or self._open(call)
                self.unlogged.append(call)
                run.add(call)

    def _open(self, first: Call | None) -> RunBuilder:
        if self.run is None:
            loop = self._task.state.get(LOOP)
            self.run = loop.offer(self, first) if loop and first else None
            self.is_logged = self.run is not None
            tags = {"objective": self.name}
            self.run = self.run or self._calls.session.start(
                "objective", tags=tags, objective=self._function
            )
            self.note(self.caveats)
        return self.run

    def note(self, caveats: Any) -> None:
        """Keep caveats about the objective, for each of its runs."""
        self.caveats.update(map(tuple, caveats))
        if self.run is not None:
            for caveat in self.caveats:
                self.run.recorder.caveat(*caveat)
            if self.address:
                self.run.recorder.awaits(_TOPIC, self.address, self._since)


#: The key of a task's ``log`` loop in its state.
LOOP = "loop"


class _Notes(NamedTuple):
    """What goes with the calls that a task passes on."""

    key: str
    origin: Sequence[int]
    caveats: Any
    maker: str
    taken_back: int


class Calls:
    """A trace's streams."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.streams: dict[tuple[int, str, int], Stream] = {}
        #: The tasks that have started others, by serial, with their invocations at the last start.
        self.submitters: dict[int, tuple[Task, list[object]]] = {}
        session.inbox.listen(_TOPIC, self._received)

    def stream(self, task: Task, key: str, width: int, function: Any = None) -> Stream:
        """The stream of a task's calls that give this many objectives."""
        stream: Stream | None = task.state.get((key, width))
        if stream is None:
            with self.session.lock:
                stream = Stream(self, task, key, width, function)
                stream = task.state.setdefault((key, width), stream)
                self.streams[task.serial, key, width] = stream
        return stream

    def pass_on(self, stream: Stream, task: Task, calls: list[Call], taken_back: int = 0) -> None:
        """Give a task's calls to the task that started it, or take back those that were given."""
        assert task.origin is not None
        maker = f"{os.getpid()} {task.serial}"
        notes = _Notes(stream.key, task.origin, sorted(stream.caveats), maker, taken_back)
        if task is not self.session.root:
            return self._deliver(notes, stream.width, calls)
        values = np.array([(call.seconds, *call.fitness) for call in calls], np.float64)
        table, genomes = values.reshape(-1, 1 + stream.width), [call.genes for call in calls]
        address = f"{stream.key} {stream.width} {task.origin[0]}"
        return self.session.send(Report(_TOPIC, genomes, table, notes, address))

    def flush(self) -> None:
        for stream in reversed(list(self.streams.values())):  # a task's helpers come after it
            stream.flush()

    def finish(self) -> None:
        for stream in [stream for stream in self.streams.values() if not stream.is_own][::-1]:
            stream.finish()
        for stream in list(self.streams.values()):
            stream.end(self.session.error)

    def _received(self, report: Report) -> None:
        now, extras = perf_counter(), {"process": report.process}
        rows = zip(report.genomes, report.values.tolist(), strict=True)
        calls = [Call(genome, row[1:], row[0], NOWHERE, now) for genome, row in rows]
        for call in calls:
            call.extras = extras
        self._deliver(_Notes(*report.notes), report.values.shape[1] - 1, calls, report.address)

    def _deliver(self, notes: _Notes, width: int, calls: list[Call], address: str = "") -> None:
        task, invocations = self.submitters.get(notes.origin[0], (self.session.root, []))
        stream, site = self.stream(task, notes.key, width), sites[notes.origin[1]]
        stream.address = address or stream.address
        stream.note(notes.caveats)
        for call in calls:
            call.site, call.invocations, call.maker = site, invocations, notes.maker
        if calls:
            stream.add(calls, max(call.seconds or 0.0 for call in calls))
        if notes.taken_back:
            stream.give_back(notes.maker, notes.taken_back)
