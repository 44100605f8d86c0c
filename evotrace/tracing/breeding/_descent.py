"""One unbroken line of descent is one run.

Genomes that come from no operator are immigrants if the old line breeds on beside them. They are
the founders of another run if only they and their children breed.
"""

from itertools import islice
from time import perf_counter
from typing import TYPE_CHECKING

from evotrace.model import CaveatCode
from evotrace.tracing._call import Call
from evotrace.tracing._sites import n_shared
from evotrace.tracing._splitter import SPLIT_LATE, Splitter
from evotrace.tracing.breeding._generations import Generations

if TYPE_CHECKING:
    from evotrace.tracing._stream import Stream

_FEW = 8
_UNRELATED = (
    "The objective was also called before the search began, and those calls are in this run. To "
    "leave them out, start the trace after them."
)
_JOINED = (
    "New individuals were taken for the founders of another run, and then bred with the old ones. "
    "This run and its neighbour may be one optimisation."
)


class _Newcomers:
    """Calls that may begin a line of descent.

    Attributes:
        n_opening: How many came before the first of them was bred from; 0 until then.
        n_strangers: How many of those came from nowhere.
        n_children: The later calls whose parents are known, and ``n_unseen`` the others.
        follow_children: Whether the first was scored in one go with the old line's children.
    """

    def __init__(self, follow_children: bool = False) -> None:
        self.calls: list[Call] = []
        self.individuals: set[Call] = set()
        self.n_opening = self.n_strangers = self.n_children = self.n_unseen = 0
        self.follow_children = follow_children

    @property
    def are_fresh(self) -> bool:
        """A few founders may have known genes by chance, but most do not."""
        return 2 * self.n_strangers >= (self.n_opening or len(self.calls))

    def add(self, call: Call, is_stranger: bool) -> None:
        self.calls.append(call)
        self.individuals.update((call, call.first or call))
        if not self.n_opening:
            self.n_strangers += is_stranger
        elif not call.parents:
            self.n_unseen += 1
        elif call.operators:
            self.n_children += 1


class Descent:
    """Holds back calls that may begin a line of descent, and starts the stream over if they do.

    While most children are made out of sight, descent shows nothing, and the splitter decides.
    """

    def __init__(self, stream: "Stream", splitter: Splitter) -> None:
        self._stream, self._splitter = stream, splitter
        self._new = _Newcomers()
        self._moving: list[Call] = []
        self._previous: Call | None = None
        self._before: Call | None = None
        #: Whether a run was begun without waiting for its children, and whether that once failed.
        self._is_hasty = self._has_immigrants = False

    @property
    def held(self) -> list[Call]:
        return self._new.calls

    def resume(self) -> None:
        """Write the calls that an interruption has left neither held nor written."""
        self._stream.write([call for call in self._moving if call not in self._splitter.held])
        self._moving = []

    def take(self, call: Call, may_split: bool) -> None:
        stream, before, previous = self._stream, self._before, self._previous
        self._before, self._previous = previous, call
        generations = stream.line.generations
        if not may_split or stream.is_logged:
            self._let_go(may_split=False)
            return self._splitter.take(call, may_split)
        if self._new.calls or generations is None:
            return self._hold(call, generations)
        if generations.n_strangers >= generations.n_children + bool(call.parents):
            return self._splitter.take(call, may_split)
        if self._splitter.held:
            self._splitter.judge(may_split=False)
        if call.operators and call.parents and not call.is_by_genes:
            if self._is_hasty:
                self._check_haste(call)
            return stream.write((call,))
        is_same_go = _is_same_go(before, previous, call)
        # A new run's first founder may happen to have known genes.
        may_open = call.is_by_genes and not is_same_go and generations.is_founders(call)
        if not (may_open or stream.line.is_stranger(call)):
            return stream.write((call,))
        self._new = _Newcomers(is_same_go and previous is not None and bool(previous.operators))
        return self._hold(call, generations)

    def release(self, hold: float, may_split: bool) -> None:
        """Decide about the calls that have waited this long."""
        new, generations = self._new, self._stream.line.generations
        oldest = next((call for call in new.calls if call.run is None), None)
        if oldest is None or perf_counter() - oldest.ended < hold:
            return None
        if generations is None or not may_split:
            return self._let_go(may_split)
        is_start = generations.is_founders(oldest) and not new.follow_children
        if self._is_first_break and (new.n_opening or (is_start and generations.n_rounds)):
            self._is_hasty = True
            return self._begin_run()
        return self._stream.write(new.calls)  # and the evidence goes on gathering

    def finish(self) -> None:
        """What is scored after the search, as for a plot, is no part of it."""
        new, generations = self._new, self._stream.line.generations
        if generations is None or not self._is_first_break:
            return self._let_go()
        first = new.calls[0]
        may_be_children = first.phase is not None and first.site.serial in generations.sites
        if new.n_opening or not (new.follow_children or may_be_children):
            return self._begin_run()
        return self._let_go()

    @property
    def _is_first_break(self) -> bool:
        """Whether unwritten strangers are held, in a run that has had none."""
        new, generations = self._new, self._stream.line.generations
        if generations is None or generations.n_strangers or self._has_immigrants:
            return False
        return bool(new.calls) and new.are_fresh and new.calls[0].run is None

    def _hold(self, call: Call, generations: Generations | None) -> None:
        new, phase = self._new, call.phase
        if phase is not None and phase.parents and (new.calls or generations is None):
            if generations is None and not new.calls:  # its founders have been written
                self._found([call], 0)
                return None
            new.n_opening = new.n_opening or len(new.calls)
            if generations and not (new.are_fresh and new.individuals.issuperset(phase.parents)):
                self._let_go()
                return self.take(call, may_split=True)
        is_stranger = self._stream.line.is_stranger(call, len(new.calls))
        is_old = not (is_stranger or call.is_by_genes or call.first in new.individuals)
        new.add(call, is_stranger)
        if not new.n_opening:
            if generations and (is_old or (len(new.calls) >= _FEW and not new.are_fresh)):
                self._let_go()
        elif new.n_children >= max(new.n_opening, _FEW):
            self._confirm(generations)
        elif 2 * new.n_unseen > max(new.n_opening, _FEW) or len(new.calls) > 20_000 + new.n_opening:
            self._let_go()
        return None

    def _confirm(self, generations: Generations | None) -> None:
        """The held calls have bred among themselves."""
        new = self._new
        if generations is None:
            return self._let_go()
        # Where newcomers are usual, a few may just be lucky.
        n_written = sum(call.run is not None and not call.parents for call in new.calls)
        if generations.n_strangers > n_written and new.n_strangers < max(2, generations.size / 2):
            return self._let_go()
        if new.calls[_first_founder(new.calls, new.n_opening)].run is None:
            return self._begin_run()
        self._stream.open().recorder.caveat(CaveatCode.UNSURE_BOUNDARIES, SPLIT_LATE)
        return self._let_go()

    def _let_go(self, may_split: bool = True) -> None:
        """The held calls belong to the present run."""
        if not self._new.calls:
            return
        new, self._moving, self._new = self._new, self._new.calls, _Newcomers()
        if self._stream.line.generations is not None:
            self._stream.write(new.calls)
        elif new.n_opening:
            self._found(new.calls, new.n_opening)
        else:
            for call in new.calls:
                self._splitter.take(call, may_split)
        self._moving = []

    def _begin_run(self) -> None:
        new, self._moving, self._new = self._new, self._new.calls, _Newcomers()
        stream = self._stream
        generations, calls = stream.line.generations, new.calls
        assert generations is not None
        start = _first_founder(calls, new.n_opening) if new.n_opening else 0
        is_old = [
            bool(call.run or call.parents or call.site.serial in generations.sites)
            for call in calls[:start]
        ]
        n_old = is_old.index(False) if False in is_old else start  # such as its last immigrants
        stream.write(calls[:n_old])
        if (phase := calls[n_old].phase) is not None:
            generations.begin(phase)  # its children were never scored
            calls[n_old].phase = None
        stream.start_over()
        self._found(calls[n_old:], (new.n_opening or len(calls)) - n_old)
        self._moving = []

    def _found(self, held: list[Call], n_opening: int) -> None:
        """Begin the run with its founders. What was scored elsewhere before is no part of it."""
        stream, splitter = self._stream, self._splitter
        splitter.judge(may_split=False)
        calls = [*stream.line.founders, *held]
        start = _first_founder(calls, len(calls) - len(held) + n_opening)
        if start and calls[start].run is not None and not stream.take_back_founders():
            stream.line.n_unrelated = start
            stream.open().recorder.caveat(CaveatCode.UNSURE_BOUNDARIES, _UNRELATED)
        elif start:
            for call in calls[:start]:
                if call.run is None:
                    splitter.take(call, may_split=True)
            splitter.judge(may_split=False)
            stream.start_over()
        for call in calls[start:]:
            if call.run is None:
                splitter.take(call, may_split=False)

    def _check_haste(self, child: Call) -> None:
        run = self._stream.run
        if run is not None and any(parent.run not in (None, run) for parent in child.parents):
            self._is_hasty, self._has_immigrants = False, True
            self._stream.calls.session.caveat(run.recorder, CaveatCode.UNSURE_BOUNDARIES, _JOINED)


def _is_same_go(before: Call | None, previous: Call | None, call: Call) -> bool:
    """Whether a call goes on with the scoring that the previous two were part of."""
    if before is None or previous is None or call.phase or previous.site is not call.site:
        return False
    usual = n_shared(before.invocations, previous.invocations)
    return n_shared(previous.invocations, call.invocations) >= usual


def _first_founder(calls: list[Call], n_opening: int) -> int:
    """The start of the first stretch of calls from one line that has an early parent in it."""
    opening = calls[:n_opening]
    parents = (parent for call in calls[n_opening:] if call.phase for parent in call.phase.parents)
    n_last = sum(call.site.own == opening[-1].site.own for call in opening)
    used = {*islice(parents, n_last), *(call.first for call in opening)}
    start = next((k for k, call in enumerate(opening) if call in used), 0)
    while start and opening[start - 1].site.own == opening[start].site.own:
        start -= 1
    return start
