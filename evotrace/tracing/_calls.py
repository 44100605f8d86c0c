"""Calls of objectives on their way to their runs, from any thread or process."""

import os
from collections.abc import Sequence
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from evotrace.recording import Report, Session, Task
from evotrace.tracing._call import Call
from evotrace.tracing._sites import NOWHERE, sites
from evotrace.tracing._stream import TOPIC, Stream


class _Notes(NamedTuple):
    """What goes with the calls that a task passes on."""

    key: str
    origin: Sequence[int]
    caveats: Any
    maker: str
    taken_back: int


class Calls:
    """A trace's streams.

    Attributes:
        has_operators: Whether the program has any, so that it matters which object is scored.
        has_unread: Whether a reader may be holding calls back.
        n_streams: Grows whenever a stream is added, or turns out to be an optimisation.
    """

    has_operators = False

    def __init__(self, session: Session) -> None:
        self.session = session
        self.has_unread, self.n_streams = False, 0
        self.streams: dict[tuple[int, str, int], Stream] = {}
        #: The tasks that have started others, by serial, with their invocations at the last start.
        self.submitters: dict[int, tuple[Task, list[object]]] = {}
        session.inbox.listen(TOPIC, self._received)

    def stream(self, task: Task, key: str, width: int, function: Any = None) -> Stream:
        """The stream of a task's calls that give this many objectives."""
        stream: Stream | None = task.state.get((key, width))
        if stream is None:
            with self.session.lock:
                stream = Stream(self, task, key, width, function)
                stream = task.state.setdefault((key, width), stream)
                self.streams[task.serial, key, width] = stream
                self.n_streams += 1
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
        return self.session.send(Report(TOPIC, genomes, table, notes, address))

    def gather(self, task: Task) -> bool:
        """Fetch the calls of a task's helpers. Say whether it has any that may make more."""
        self.session.collect()
        has_helpers = False
        for stream in list(self.streams.values()):
            origin = stream.task.origin
            if not stream.is_own and origin is not None and origin[0] == task.serial:
                stream.drain()
                has_helpers = True
            has_helpers |= stream.task is task and bool(stream.address)
        return has_helpers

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
