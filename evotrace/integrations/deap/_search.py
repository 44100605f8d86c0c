"""One optimisation: which of its individuals get a row, and what is known beside the rows."""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

from evotrace.integrations.deap import _doubts
from evotrace.integrations.deap._asides import Memo, Probes, Trials
from evotrace.integrations.deap._audit import Audit
from evotrace.integrations.deap._generations import Generations, Group
from evotrace.integrations.deap._lineage import FOUNDER, UNKNOWN, Lineage, State
from evotrace.integrations.deap._order import Order
from evotrace.integrations.deap._output import Output
from evotrace.integrations.deap._rescaling import Rescaling
from evotrace.integrations.deap._species import Species
from evotrace.model import Mark
from evotrace.recording import Session

_MOST_VALUES = 20_000


class Search:
    """Hold the session's lock to call its methods.

    Attributes:
        is_breeding: Whether the program has begun to breed, and has evaluated nothing since.
        sees_calls: Whether the program evaluates through ``toolbox.evaluate``, so that a fitness
            which comes another way is no evaluation.
        has_surrogate: Whether an individual with such a fitness has been evaluated after all.
        sites: Where the program evaluates individuals as a part of the search.
        rescored: Evaluations of unchanged individuals at another site. They count if it goes on.
        first: The members of the first generation.
    """

    def __init__(
        self, session: Session, lineage: Lineage, species: Species, tags: Mapping[str, Any]
    ) -> None:
        self.lineage, self.species, self._is_child = lineage, species, session.options.is_child
        self.output = Output(session, species, tags)
        self.generations = Generations(self._write)
        self.audit, self.order = Audit(), Order(species.weights)
        self.is_breeding = False
        self.sees_calls = self.has_surrogate = self.has_stale = self.has_newcomers = False
        self.sites: set[int] = set()
        self.rescored: dict[State, int] = {}
        self.probes, self.trials, self.memo = Probes(), Trials(), Memo()
        self.rescaling = Rescaling(self.output)
        self.first: frozenset[State] = frozenset()
        self._estimates: dict[State, None] = {}
        self._called_in = -1
        self._values: deque[Any] = deque(maxlen=_MOST_VALUES)
        self._evaluated: set[int] | None = None
        self._forgotten: set[Any] = set()
        self._published: Any = None

    @property
    def is_under_way(self) -> bool:
        """Whether it has done more than score its founders."""
        return bool(self.generations.count or self.generations.signs)

    def add(self, rows: Sequence[State]) -> None:
        """These have got their fitness."""
        generations = self.generations
        if self.rescored and rows:
            self.go_on()
        if self.probes.held:
            rows = [*self.probes.due(), *rows]
        while generations.signs and rows:
            generations.before_birth(rows[0])
            self._add(rows[:1])
            rows = rows[1:]
        if rows:
            self._add(rows)

    def go_on(self) -> None:
        """The search is not over, so what was scored again was a part of it."""
        for row, site in list(self.rescored.items()):
            if row.run is None and row.fitness is not None:
                row.born = self.generations.count
                self.output.add([row])
            self.sites.add(site)
            del self.rescored[row]

    def is_held(self, row: State) -> bool:
        """Whether its evaluation may yet turn out to be no part of the search."""
        return row in self.rescored or row in self.probes.held

    def drop_held(self, row: State) -> None:
        self.rescored.pop(row, None)
        self.probes.held = [each for each in self.probes.held if each is not row]

    def add_trials(self) -> None:
        """They are no births, since they never join the population."""
        for row in self.trials.take():
            row.born = self.generations.count
            self.output.add([row])

    def has_evaluated(self, state: State, values: Any) -> bool:
        """Whether these genes have had these values. Only a program that caches asks."""
        if self._evaluated is None:
            rows = [row for row in self.lineage.all_states() if row.home is self and row.seconds]
            self._evaluated = {hash((row.gene_key(), row.fitness)) for row in rows}
            self._forgotten = set(self._values).difference(row.fitness for row in rows)
        return hash((state.gene_key(), values)) in self._evaluated or values in self._forgotten

    def members(self, individuals: Sequence[Any], are_used: bool = True) -> list[State]:
        """The states of a group. One that has kept its parent's fitness is stale if it is used."""
        states = self.lineage.states_of(individuals, self.species)
        for k, state in enumerate(states):
            if state.fitness is None and (wvalues := individuals[k].fitness.wvalues):
                states[k] = self._with_old_fitness(state, wvalues, are_used)
        return states

    def welcome(self, states: Sequence[State]) -> None:
        """Note those from elsewhere, so that their children stay in this run."""
        for state in [each for each in states if each.home is not self]:
            if state.born >= 0 or state.run is not None or state.marks == Mark.ADOPTED:
                self.output.guests.setdefault(state)
            else:
                state.home = self

    def judge_estimates(self) -> None:
        """Beside calls of the objective they are predictions. With none they are evaluations."""
        rows, self._estimates = list(self._estimates), {}
        # A penalty stands in for the objective, and an infeasible individual has NaN.
        if len({row.fitness for row in rows if not math.isnan(row.fitness[0])}) <= 1:
            for row in rows:
                if row.run is None and not row.is_used:
                    self.output.add_unscored(row)
        elif self._called_in < self.generations.count and not self.has_surrogate:
            self.sees_calls = False
            self.output.doubt(_doubts.NO_MORE_CALLS)
            rows = [row for row in rows if row.run is None]
            for row in rows:
                row.marks = 0
            self.output.add(rows)
        elif not self.has_surrogate:
            self.output.doubt(_doubts.ESTIMATES)

    def publish(self) -> None:
        """Bring what the run says beside its rows up to date."""
        recorder = self.output.run.recorder
        now = self.order.is_lexicographic, self.audit.settings(), self.audit.observations()
        if now != self._published:
            recorder.describe(lexicographic=now[0], settings=now[1])
            recorder.observed(now[2])
            self._published = now

    def _add(self, rows: Sequence[State]) -> None:
        generations, count, scored = self.generations, self.generations.count, rows
        for row in rows:
            row.born = count
            if row.parentage is UNKNOWN:
                self.has_newcomers |= count > 0
                row.parentage = UNKNOWN if count or self.output.guests else FOUNDER
            if row.marks and row.marks == Mark.SKIPPED:
                self._estimates[row] = None
        if self._estimates:
            scored = [row for row in rows if row not in self._estimates]
        if any(row.seconds and not (row.is_open and row.is_repeat) for row in scored):
            self.sees_calls, self._called_in = True, count
        self._values.extend([row.fitness for row in scored])
        if self._evaluated is not None:
            self._evaluated.update(hash((row.gene_key(), row.fitness)) for row in scored)
        self.output.add(scored)
        generations.births += len(rows)
        generations.burst += len(rows)

    def _with_old_fitness(self, draft: State, wvalues: Any, is_used: bool) -> State:
        _, origin = self.lineage.known.get(id(wvalues), (None, None))
        for parent in (*draft.parents[:1], origin):
            if parent is not None and parent.genes == draft.genes:  # the operator did nothing
                return parent
        if not is_used:
            return draft
        self.has_stale = self.species.has_varied = True
        self.audit.kept_fitness(draft)
        values = origin.fitness if origin else self.species.unweighted(wvalues)
        return draft.score(values, Mark.STALE)

    def _write(self, group: Group) -> None:
        generations, members = self.generations, group.members
        self.is_breeding &= generations.is_told
        self.judge_estimates()
        self.rescaling.generation_ended(generations.births)
        if not generations.count:
            self.first = frozenset(members)
            homes = [guest.home for guest in self.output.guests]
            if homes and self._is_child and not self.output.run.session.options.resume:
                self.output.doubt(_doubts.CONTINUES_ELSEWHERE)
            elif any(home is not None and not home.generations.count for home in homes):
                self.output.doubt(_doubts.SPLIT_FOUNDERS)
        elif generations.has_bred and not (generations.is_told or any(map(self._follows, members))):
            self.output.doubt(_doubts.NO_DESCENT)
        self.output.population(members, group.islands)
        self.audit.generation_ended(generations.count)
        if generations.count == 1:
            self.order.stop_watching()
            self.publish()

    def _follows(self, member: State) -> bool:
        """Whether it was in the last population, or has been bred since."""
        is_child = member.parentage not in (FOUNDER, UNKNOWN)
        is_new = member.born >= self.generations.count or member.run is None
        return (is_child and is_new) or member in self.generations.last.members
