"""One task's calls of one objective, on their way to their runs."""

import math
from collections import deque
from collections.abc import Sequence
from operator import length_hint
from time import perf_counter, time
from typing import TYPE_CHECKING, Any

from evotrace.model import OUTSIDE_SEARCH, CaveatCode
from evotrace.recording import SLOW_SECONDS, RunBuilder, Task, gene_keys
from evotrace.tracing._call import Call
from evotrace.tracing._search import Search
from evotrace.tracing._sites import Site
from evotrace.tracing._splitter import SPLIT_LATE, Splitter
from evotrace.tracing.breeding import NO_DIRECTION, UNEXPLAINED, Descent, Line, Pedigree

if TYPE_CHECKING:
    from evotrace.tracing._calls import Calls

#: The key of a task's ``log`` loop in its state.
LOOP = "loop"
#: Names the reports of worker processes.
TOPIC = "objective"
_HELD_BYTES = 16 << 20
_MOST_HELD = 20_000
_MOST_BRED = 512
_SEVERAL = (
    "The program began its evaluations again, and their values do not show whether a new search "
    "began. For a run per seed, put the trace inside the loop."
)
_STORED_TWICE = (
    "Some of these calls were the first of an optimisation in a worker, and are also in its run. "
    "To keep them apart, put a trace inside the worker's function."
)
_UNUSED_OPENING = (
    "The first call came from another line, and is better than anything that the search reached. "
    "If it only checked a known optimum, it is not the run's best: make it outside the trace."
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
        pedigree: Its individuals, once an operator has been called.
        line: The line of descent of its run.
    """

    def __init__(self, calls: "Calls", task: Task, key: str, width: int, function: Any) -> None:
        self.calls, self.task, self._function = calls, task, function
        self.key, self.width = key, width
        self.run: RunBuilder | None = None
        self.is_own = task.origin is None
        self.is_logged = self._has_searched = False
        self.total = self._total_at_log = 0
        self.unlogged: deque[Call] = deque()
        self.caveats: set[tuple[str, str]] = set()
        self._pending: deque[Call] = deque()
        self.address, self._since = "", 0.0
        self._splitter, self._before = Splitter(self), Search()
        self.pedigree: Pedigree | None = None
        self.line, self._most_pending = Line(self, 0), 0
        self._replaced: RunBuilder | None = None
        self._descent: Descent | None = None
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
            room = max(_HELD_BYTES // (8 * size + 8), 4)
            self.unlogged = deque(maxlen=min(room, _MOST_HELD))
            self._most_pending = min(room, _MOST_HELD)
            self.line = Line(self, min(16 * room if self.calls.has_operators else room, _MOST_HELD))
        if (pedigree := self.pedigree) is None:
            self._pending += calls
        else:
            with self.calls.session.lock:
                if pedigree.stand_ins:  # for parents that an operator was found to have picked
                    self.add_stand_ins()
                self._pending += calls
                for call in calls:
                    pedigree.scored(call, self.task)
        self.total += len(calls)
        is_urgent = seconds > SLOW_SECONDS or (self._may_vanish and not self.is_own)
        if is_urgent or len(self._pending) >= self._most_pending:
            with self.calls.session.lock:
                self.drain(0.0 if is_urgent else self.calls.session.patience)

    def begin_breeding(self) -> Pedigree:
        """An operator is called for the first time."""
        held, self._splitter.held = self._splitter.held, []
        self._pending.extendleft(call for call in reversed(held) if call.run is None)
        pedigree = Pedigree(2 * (self.unlogged.maxlen or 0), self.line.founders.maxlen or 0)
        for call in (*self.line.founders, *self._pending):
            pedigree.scored(call, None)
        if self.run is not None:
            self.run.amend([call for call in self.line.founders if call.parents], "parents")
        self.pedigree, self._descent = pedigree, Descent(self, self._splitter)
        return pedigree

    def take_back_founders(self) -> bool:
        """Make the run's calls unwritten again, if it has no others. It goes when they are back."""
        run, may_move = self.run, not (self.is_logged or self.calls.session.options.resume)
        if run is None or not (may_move and self.line.unwrite(run)):
            return False
        self._replaced, self.run, self._splitter.search = run, None, Search()
        self.unlogged.clear()
        return True

    def add_stand_ins(self) -> None:
        assert self.pedigree is not None
        self._pending += self.pedigree.stand_ins
        self.pedigree.stand_ins = []

    def flush(self) -> None:
        """A quick call may wait a little, for later ones to show which run it belongs to."""
        oldest, patience = self._held or self._pending, self.calls.session.patience
        if oldest and perf_counter() - oldest[0].ended >= patience:
            self.drain(patience)

    def drain(self, hold: float = 0.0, may_split: bool = True) -> None:
        """Pass on or write the queued calls. Those younger than ``hold`` may wait for evidence."""
        if not self.is_own and self._pending:
            self._classify()
        pending, judge = self._pending, self._descent or self._splitter
        if self._descent is not None:
            self._descent.resume()
        if pending and pending[0] in self._held:  # the last drain was interrupted
            pending.popleft()
        while pending:
            if pending[0].run is None:
                judge.take(pending[0], may_split)
            pending.popleft()
        if self._descent is not None:
            self._descent.release(hold, may_split)
        self._splitter.release(hold, may_split)
        if self.run is not None:
            self.run.flush()
        if (generations := self.line.generations) is not None:
            generations.flush()
            if not self.is_logged:  # descent needs no long view, and young objects die cheaply
                self._most_pending = min(self._most_pending, _MOST_BRED)
                while len(self.unlogged) > 4 * generations.size:
                    self.unlogged.popleft()
        if (replaced := self._replaced) is not None:
            self._replaced = None
            replaced.recorder.discard()

    def claim(self) -> None:
        """The task has shown itself to be an optimisation."""
        if self.is_own:
            return
        self.is_own, self._splitter.search = True, Search()
        self.calls.n_streams += 1
        if self._opening is not None:
            _openings.add(self._opening.serial)
        if len(self._passed_on) < self._n_passed_on:  # there were too many to keep
            self.caveats.add((CaveatCode.UNSURE_BOUNDARIES, SPLIT_LATE))
        self._pending.extendleft(reversed(self._passed_on))
        if self._passed_on:
            self.calls.pass_on(self, self.task, [], taken_back=len(self._passed_on))
        self._passed_on = []

    def give_back(self, maker: str, count: int) -> None:
        """A task has turned out to be an optimisation, and keeps this many calls in its own run."""
        unwritten = [call for call in self._pending.copy() if call.maker == maker]
        for call in unwritten:
            self._pending.remove(call)
        self._n_given += len(unwritten)
        self._n_taken_back += count

    def calls_since_log(self) -> list[Call]:
        waiting = [call for call in (*self._held, *self._pending.copy()) if call.run is None]
        return [*self.unlogged, *waiting]

    def count_since_log(self) -> int:
        return self.total - self._total_at_log

    def mark_logged(self) -> None:
        self._total_at_log = self.total
        self.unlogged.clear()

    def join(self) -> RunBuilder:
        """Give its run to a ``log`` loop."""
        run = self.open()
        run.recorder.relabel("log")
        self.is_logged = True
        return run

    def start_over(self, error: BaseException | None = None) -> None:
        """End the run. The calls that are still queued begin the next."""
        if (run := self.run) is not None and not run.is_closed:
            if self.line.generations is not None:
                self.line.generations.finish()
            elif (
                self._splitter.search.trend > 0
                and not self._splitter.search.is_sweep
                and self.width == 1
                and not run.recorder.knows_direction
            ):
                run.recorder.caveat(CaveatCode.UNSURE_DIRECTION, RISING)
            generations = self.line.generations
            is_bred = generations is not None and generations.n_children > generations.n_strangers
            if self._splitter.search.is_doubtful and not (self.is_logged or is_bred):
                run.recorder.caveat(CaveatCode.UNSURE_BOUNDARIES, _SEVERAL)
            search, is_search = self._splitter.search, is_bred or self.is_logged
            libraries = self.calls.session.sources - {"objective", "log", "recorder"}
            is_plot = search.precedes_a_search or (
                search.is_sweep and (self._has_searched or bool(libraries))
            )
            self._has_searched |= not search.is_sweep
            if not is_search and (is_plot or search.is_aside_of(self._before)):
                run.recorder.describe(tags={OUTSIDE_SEARCH: True})
            elif is_search or (search.trend and not search.is_sweep):
                self._before = search
            if not is_search and search.ignores_its_opening:
                run.recorder.caveat(CaveatCode.UNSURE_EVALUATIONS, _UNUSED_OPENING)
            run.flush()
            if self._n_taken_back >= self.total:  # it holds nothing that others do not
                run.recorder.discard()
            elif self._n_taken_back > self._n_given:
                run.recorder.caveat(CaveatCode.UNSURE_BOUNDARIES, _STORED_TWICE)
            run.close(error)
        self.run, self._splitter.search, self.is_logged, self._since = None, Search(), False, time()
        self.line = Line(self, self.line.founders.maxlen or 0)
        self.unlogged.clear()

    def end(self, error: BaseException | None = None) -> None:
        """The task is over."""
        with self.calls.session.lock:
            self.finish()
            if self.pedigree is not None and not self.pedigree.is_breeding and not self._siblings:
                self._note_no_breeding()
            self.start_over(error)
            self.calls.streams.pop((self.task.serial, self.key, self.width), None)

    def finish(self) -> None:
        if self.is_logged and self.run is not None and self._pending:
            keys = gene_keys([call.genes for call in self._pending])
            if all(map(self.run.find, keys)):  # scoring the result is no part of the search
                self._pending.clear()
        self.drain(math.inf)
        if self._descent is not None:
            self._descent.finish()
        self.drain()
        self._splitter.judge(may_split=False)
        if self.pedigree and self.pedigree.phase and self.line.generations:
            self.line.generations.begin(self.pedigree.phase)  # its children were never scored
            self.pedigree.phase = None

    def _note_no_breeding(self) -> None:
        """No operator was ever given a genome that this objective had scored."""
        if self.run is not None and not self.is_logged:
            recorder, message = self.run.recorder, UNEXPLAINED.format(self.name)
            self.calls.session.caveat(recorder, CaveatCode.UNSURE_POPULATIONS, message)
            if not (recorder.knows_direction or self._splitter.search.trend):
                recorder.caveat(CaveatCode.UNSURE_DIRECTION, NO_DIRECTION)

    @property
    def has_sibling(self) -> bool:
        """Whether another objective of its task has scored about as many children."""
        counts = [each.pedigree.n_children for each in self._siblings if each.pedigree]
        ours = self.pedigree.n_children if self.pedigree else 0
        return any(0 < count <= 1.25 * ours <= 1.5 * count for count in counts)

    @property
    def _siblings(self) -> "list[Stream]":
        streams = [each for each in self.task.state.values() if isinstance(each, Stream)]
        return [each for each in streams if each is not self]

    @property
    def _held(self) -> list[Call]:
        return self._splitter.held + (self._descent.held if self._descent else [])

    def _classify(self) -> None:
        batch = [self._pending[k] for k in range(len(self._pending))]
        self._opening = self._opening or batch[0].site
        if len(batch) > 1 or batch[0].site.optimiser or self._n_passed_on:
            for call in batch:
                self._splitter.search.add(call)
        if self._opening.serial in _openings or self._splitter.search.is_optimisation:
            return self.claim()
        self._n_passed_on += len(batch)
        if self._n_passed_on <= (self.unlogged.maxlen or 0):
            self._passed_on += map(Call.again, batch)
        try:
            self.calls.pass_on(self, self.task, batch)
        finally:
            for _ in batch:
                self._pending.popleft()
        return None

    def write(self, calls: Sequence[Call]) -> None:
        for call in calls:
            if call.run is None:
                run = self.run or self.open(call)
                try:
                    self.line.add(call, run)
                except Exception as fault:  # the row is kept all the same
                    self.calls.session.report(fault, run.recorder)
                self.unlogged.append(call)
                run.add(call)

    def open(self, first: Call | None = None) -> RunBuilder:
        if self.run is None:
            loop = self.task.state.get(LOOP)
            self.run = loop.offer(self, first) if loop and first else None
            self.is_logged = self.run is not None
            tags = {"objective": self.name}
            self.run = self.run or self.calls.session.start(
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
                self.run.recorder.awaits(TOPIC, self.address, self._since)
