"""One trace's DEAP runs, and which of them an individual belongs to."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from itertools import groupby
from operator import attrgetter
from types import SimpleNamespace
from typing import Any

from evotrace.integrations.deap import _variables, _workers
from evotrace.integrations.deap._lineage import UNKNOWN, Lineage, State
from evotrace.integrations.deap._loop import Loop, Run
from evotrace.integrations.deap._species import Species
from evotrace.recording import Session, current_scope, current_task, own_task, shielded

# Runs that take turns, such as islands that each call eaSimple, are all open at once.
_MOST_OPEN = 64

_NO_LOOP: Any = SimpleNamespace(known={}, usual=None, task=0, is_varying=False, is_in_toolbox=False)
_loop: ContextVar[Loop] = ContextVar("evotrace_deap_loop", default=_NO_LOOP)
#: Unchecked, for the code that runs for every individual.
last_loop, set_loop = _loop.get, _loop.set


def current_loop() -> Loop | None:
    """None outside a trace, and while another library's optimiser is driving."""
    scope, loop = current_scope(), last_loop()
    if scope is not None and scope.source not in ("deap", None):
        return None
    if loop.task is own_task() and loop.session.is_active:
        return loop
    if (task := current_task()) is None or task.session is None:
        return None
    if Loop not in task.state:
        is_nested = task.origin is not None and scope is not None and scope.source is None
        task.state[Loop] = Loop(task.session.state(Tracker), task, None, int(is_nested))
    set_loop(task.state[Loop])
    return last_loop()


class Tracker:
    """Hold the session's lock to call its methods.

    Attributes:
        pending: The latest rows. They are added to their runs together, when the program does
            something else than evaluate. Any thread may append.
        is_slow: Whether they must be on disk before the next evaluation begins.
        may_have_workers: Whether an individual has been pickled, or a report has come.
        founders: Those that the last call of a toolbox has made together.
        columns: The user's extra columns, as functions of an individual.
    """

    def __init__(self, session: Session) -> None:
        self.session = session
        self.lineage = Lineage(self.catch_up)
        self.owners = _variables.Owners()
        self.pending: list[State] = []
        self.is_slow = self.may_have_workers = False
        self.columns: dict[str, Callable[[Any], Any]] = {}
        self.runs: list[Run] = []
        self.founders: set[State] = set()
        self._tags: dict[str, Any] = {}
        self._loops: dict[int, Loop] = {}  # those that optimise, by their task
        self._overdue: State | None = None
        self.inbox = _workers.Inbox(session, self.lineage)

    def commit(self, count: int | None = None) -> None:
        """Add the pending rows to their runs. One that has none is a worker's, and is sent."""
        rows = self.pending[:count]
        count = len(rows)
        for run, group in groupby([row for row in rows if row.run is None], attrgetter("home")):
            if run is None:
                _workers.send(self.session, group)
                continue
            run.add(list(group))
            if self.is_slow:
                run.output.run.secure()
        del self.pending[:count]
        self.is_slow &= bool(self.pending)
        if len(self.lineage.recent) > self.lineage.sweep_at:
            self.lineage.sweep()
            self.inbox.sweep()

    def catch_up(self) -> None:
        """Take in every evaluation so far, also the workers'."""
        with self.session.lock:
            for run in self.runs[-1:]:  # a lone founder has been given its fitness by now
                self.pending[:0] = run.probes.due()
            self.commit()
            if self.may_have_workers:
                self.session.collect()
                self._deliver_waiting(0.0)

    def deliver(self, loop: Loop, row: State, source: State, individual: Any = None) -> None:
        """Add a worker's row, as the evaluation of this state."""
        draft = source.successor(row.genes)
        row.parents, row.operators, row.parentage = draft.parents, draft.operators, draft.parentage
        row.home = draft.home
        row.home = self.home_of(loop, row, individual)
        if row.home is not None:
            row.home.is_breeding = False
            row.home.await_reports(None if self.inbox.is_reworked else self.inbox.waiting[row][1])
        self.lineage.recent.append(row)
        self.pending.append(row)
        del self.inbox.waiting[row]
        self.commit()

    def own(self, loop: Loop) -> None:
        """The loop has shown that it optimises. What it has scored so far were its founders."""
        was_own, loop.is_own = loop.is_own, True
        if not loop.depth:
            self._loops[loop.task.serial] = loop
        for row in [] if was_own else [row for row in self.pending if row.home is None]:
            row.home = self.run_of(loop, [row])

    def run_of(
        self,
        loop: Loop,
        states: Sequence[State],
        is_new_loop: bool = False,
        may_go_back: bool = False,
    ) -> Run | None:
        """The run that most of these are in. None if it is one that the loop is nested in."""
        species = states[0].species
        run = current = loop.current(species)
        if current is None or not all(map(current.holds, states)):
            runs = [each for each in self.runs if each.species is species]
            votes = {each: (sum(map(each.holds, states)), each is current) for each in runs}
            run = max(runs, key=votes.__getitem__, default=None)
            # A loop that is given mostly strangers begins anew, whatever guess it starts from.
            if run is None or 2 * votes[run][0] < (len(states) if is_new_loop else 1):
                if loop.depth and not loop.is_own and len(states) < 2:
                    return None
                is_over = current is not None and current.is_under_way
                run = None if is_over and (is_new_loop or loop.has_new_logbook) else current
        if run is not None and run.depth < loop.depth:
            return None
        if run is not None and (may_go_back or is_new_loop) and run.is_left_by(states, is_new_loop):
            loop.turn_to(run)
            run = None
        run = loop.turn_to(run or self._start(loop, species))
        run.welcome(states)
        return run

    def is_helper(self, loop: Loop) -> bool:
        """Whether this is a worker process that scores individuals for its parent."""
        return self.session.options.is_child and not (loop.is_own or loop.depth)

    def home_of(self, loop: Loop, draft: State, individual: Any, company: Any = ()) -> Run | None:
        """The run of an evaluation. None if it is a helper's, or a part of another evaluation."""
        if self.is_helper(loop):
            return None
        if draft.parents or (draft.home is not None and not draft.home.is_closed):
            return self.run_of(loop, draft.parents[:1] or [draft])
        species, run = draft.species, loop.current(draft.species)
        if run is not None and loop.is_own and not run.is_under_way:
            if run.probes.is_open:
                run.probes.offer(draft, not (company or _variables.company_of(individual)[1:]))
            return loop.turn_to(run)
        if individual is not None and not company:
            company = _variables.company_of(individual)
        if not loop.is_own and len(company) < 2:
            if loop.depth or loop.task.origin is None:
                return None
            loop = self._loop_of(loop.task.origin[0])
            run = loop.current(species)
        company = [each for each in company if self.lineage.species_of(each) is species]
        states = self.lineage.states_of(company, species)
        if run is None or loop.is_restart(run, draft, states):
            run = self._start(loop, species)
            run.probes.offer(
                draft, len(states) < 2 and individual is not None and not self.founders
            )
        elif len(states) < 2 and draft.parentage is UNKNOWN and not loop.built_in:
            run.hold_if_aside(draft)
        states += self.founders if draft in self.founders else ()  # threads may share them out
        run.welcome([state for state in states if state.fitness is None and state.home is None])
        return loop.turn_to(run)

    def run_of_strategy(self, loop: Loop, species: Species, strategy: Any) -> Run:
        own = (each for each in self.runs if strategy is not None and each.strategy is strategy)
        if (run := next(own, None)) is None and (run := loop.current(species)) is not None:
            is_taken = run.strategy is not None or run.generations.count > 1
            is_over = loop.has_new_logbook and run.is_under_way if strategy is None else is_taken
            run = None if is_over else run
        run = loop.turn_to(run or self._start(loop, species))
        run.strategy, loop.has_new_logbook = strategy, False
        return run

    def start_over(self, tags: dict[str, Any]) -> None:
        """Close every run. Individuals that live on are adopted by the next."""
        self.catch_up()
        for run in self.runs.copy():
            self._close(run)
        self._tags = tags

    def flush(self) -> None:
        """A result gets one round's grace to be assigned. A helper's founders may yet stay."""
        if not self.session.patience:
            self.commit()
        elif self._overdue in self.pending and self._overdue.home is not None:
            self.commit(self.pending.index(self._overdue) + 1)
        self._overdue = self.pending[-1] if self.pending else None
        self.may_have_workers |= self.inbox.has_mail
        self._deliver_waiting(self.session.patience)
        for run in self.runs:
            run.publish()

    def finish(self) -> None:
        self.may_have_workers = True
        with shielded(self.session):
            self.catch_up()
        current = self._loop_of(self.session.root.serial).runs.values()
        for run in self.runs:
            with shielded(self.session):
                run.leave(self.session.error if run in current else None)
        self.runs, self.founders = [], set()
        self.lineage.forget()
        for loop in self._loops.values():  # a thread's context still holds its loop
            loop.runs, loop.run, loop.usual, loop.subject, loop.results = {}, None, None, None, {}

    def _start(self, loop: Loop, species: Species) -> Run:
        """Begin a run, and leave the one that the loop has had."""
        if (before := loop.current(species)) is not None:
            self.commit()
            before.leave()
        self.runs.append(run := loop.turn_to(Run(loop, species, self._tags)))
        loop.has_new_logbook = False
        self.own(loop)
        run.order.watch()
        for old in self.runs[:-_MOST_OPEN]:
            self._close(old)
        return run

    def _close(self, run: Run) -> None:
        run.leave()
        run.output.run.close()
        run.is_closed, run.strategy = True, None
        self.runs.remove(run)

    def _deliver_waiting(self, patience: float) -> None:
        """A quick result waits to be assigned, which gives the rows the order of the population."""
        for row in self.inbox.due(patience):
            if entry := self.inbox.waiting.get(row):
                self.deliver(self._loop_of(entry[1]), row, self.inbox.source_of(row))

    def _loop_of(self, serial: int) -> Loop:
        """The loop of a task that has started another."""
        root = self.session.root
        loop: Loop | None = self._loops.get(serial) or root.state.get(Loop)
        return loop or root.state.setdefault(Loop, Loop(self, root, None, 0))
