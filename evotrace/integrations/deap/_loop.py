"""What one task is doing with DEAP, and the runs that it drives."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from evotrace.integrations.deap import _variables
from evotrace.integrations.deap._genomes import attributes, is_population
from evotrace.integrations.deap._lineage import FOUNDER, SAMPLED, Lineage, State
from evotrace.integrations.deap._populations import Populations
from evotrace.integrations.deap._search import Search
from evotrace.integrations.deap._species import Species
from evotrace.integrations.deap._workers import TOPIC, address_of
from evotrace.recording import Session, Task


class Run(Search):
    """A search, with what tells it from the next.

    Attributes:
        depth: In how many objectives its loop is nested.
        opening: The site of its beginning.
        strategy: The object whose ``generate`` makes its individuals, if any.
        samples: Those that it made last.
        is_declared: Whether the user ends its generations.
    """

    def __init__(self, loop: "Loop", species: Species, tags: Mapping[str, Any]) -> None:
        super().__init__(loop.session, loop.lineage, species, tags)
        self.populations = Populations(self)
        self.depth, self.opening = loop.depth, _variables.site()
        self._started, self._commit = time.time(), loop.tracker.commit
        self._starter: int | None = None
        self.strategy: Any = None
        self.samples: Sequence[Any] = ()
        self.is_closed = self.is_declared = False

    def holds(self, state: State) -> bool:
        return state.home is self or state in self.output.guests

    def hold_if_aside(self, draft: State) -> None:
        """Scoring from a line that the search has not used counts only if the search goes on."""
        if (site := _variables.site()) not in self.sites:
            if not self.rescored:
                self._commit()
                self.populations.look_around()
            self.rescored[draft] = site

    def await_reports(self, starter: int | None) -> None:
        """Let a reader add what a task's workers have reported, should this process be killed."""
        if starter != self._starter:
            address = "nobody" if starter is None else address_of(starter, self.species)
            self.output.run.recorder.awaits(TOPIC, address, self._started)
            self._starter = starter

    def parents_of_strategy(self) -> Sequence[Any]:
        """Those that (1+λ) and multi-objective CMA keep."""
        fields = attributes(self.strategy)
        parents = fields.get("parents") or [fields.get("parent")]
        is_ours = is_population(parents) and self.lineage.species_of(parents[0]) is self.species
        return parents if is_ours and all(each.fitness.wvalues for each in parents) else ()

    def leave(self, error: BaseException | None = None) -> None:
        """Its loop has ended, though another may take it up again."""
        self.is_breeding = False
        self.await_reports(None)
        self.order.stop_watching()
        self.add_trials()
        self.add(self.probes.due(is_all=not self.generations.size))
        if error is not None:
            self.go_on()
        elif self.samples and self.generations.births:
            self.populations.sampling(self.parents_of_strategy() or self.samples, ())
        self.populations.conclude(error is not None)
        self.publish()
        self.output.pause(error)

    def is_left_by(self, states: Sequence[State], is_new_loop: bool) -> bool:
        """Whether a search begins again from a population that this one has left behind."""
        count, members = self.generations.count, self.generations.last.members
        if count < 2 or not (is_new_loop or (states[0] in self.first and {*states} == self.first)):
            return False
        old = {s for s in states if s.home is self and 0 <= s.born < count}
        old = (old | self.first).difference(members)
        return 2 * sum(state in old for state in states) > len(states)


class Loop:
    """A task's own code, or what it runs inside an objective.

    Attributes:
        runs: Its current run of each species.
        run: The one that it was last busy with.
        is_own: Whether it optimises. Otherwise it only scores individuals for another loop.
        usual: The class whose drafts can be evaluated with no more ado, until it breeds again.
        outer: The loop whose objective or statistics it runs in.
        subject: The fitness of the individual that its objective is working on.
        assigned: The values that the objective has given to that fitness itself.
        results: By id, what the objective has returned for genes that may be a decoded copy.
        arguments: What else the objective was given with each individual, since it last bred.
        built_in: Inside one of DEAP's own loops, that loop's arguments.
        operator: The toolbox function that it is in.
        n_founders: Those made since it last bred.
    """

    def __init__(self, tracker: Any, task: Task, outer: "Loop | None", depth: int) -> None:
        self.tracker, self.task, self.outer, self.depth = tracker, task, outer, depth
        self.session: Session = tracker.session
        self.lineage: Lineage = tracker.lineage
        self.known = self.lineage.known
        self.usual: type | None = None
        self.inner: Loop | None = None
        self.runs: dict[Species, Run] = {}
        self.run: Run | None = None
        self.is_own = task.origin is None and not depth
        self.has_new_logbook = self.has_invalidated = self.is_varying = self.is_in_toolbox = False
        self.subject: Any = None
        self.assigned: Any = None
        self.results: dict[int, tuple[Any, float, State | None]] = {}
        self.arguments: dict[State, tuple[Any, ...]] = {}
        self.has_unseen_subjects = False
        self.built_in: dict[str, Any] | None = None
        self.n_founders = 0
        self.last_assigned = time.perf_counter()

    def nested(self) -> "Loop":
        self.inner = Loop(self.tracker, self.task, self, self.depth + 1)
        return self.inner

    def current(self, species: Species) -> Run | None:
        run = self.runs.get(species)
        return None if run is None or run.is_closed else run

    def turn_to(self, run: Run) -> Run:
        self.runs[run.species] = self.run = run
        return run

    def is_restart(self, run: Run, state: State, company: Sequence[State]) -> bool:
        """Whether an individual without parents opens another optimisation, or joins this one."""
        generations, is_founder = run.generations, state.parentage is FOUNDER
        natives = sum(1 for each in company if each.parents or each.home is run)
        if state.parentage is SAMPLED or not run.is_under_way or 2 * natives >= (len(company) or 1):
            return False
        if self.has_new_logbook or run.strategy is not None:
            return generations.count > 0
        # In a random search, or with a hand-written sampler, no individual has parents.
        if (
            natives
            or run.populations.has_labels
            or not (generations.has_bred or (is_founder and run.has_newcomers))
        ):
            return False
        count, size = max(len(company), self.n_founders * is_founder, 1), generations.size
        if count > 1 and _variables.site() == run.opening:
            return True
        return count >= size if generations.n_reports else 2 * count > size
