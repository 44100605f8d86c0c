"""One trace's view of DEAP: its species, and the evaluations on their way to their runs."""

import multiprocessing
from collections.abc import Callable, Hashable
from typing import Any
from weakref import WeakSet

from evotrace.integrations.deap import _search
from evotrace.integrations.deap._generations import Generations
from evotrace.integrations.deap._genomes import fitness_of, species_key
from evotrace.integrations.deap._lane import Lane
from evotrace.integrations.deap._lineage import (
    FOUNDER,
    SAMPLED,
    UNKNOWN,
    Node,
    edited,
    evaluated,
    sweep,
    tags,
)
from evotrace.integrations.deap._pools import Batch
from evotrace.integrations.deap._relay import Inbox, Outbox
from evotrace.integrations.deap._species import Species, as_values
from evotrace.recording import Session, shielded

# (fitness, evaluation, the object returned, an earlier call for the same individual or None)
Call = tuple[Any, Node, Any, Any]

_MOST_TYPES = 256  # every unpickling makes a new class
_MOST_CALLS = 200_000
_FEWEST_TAGS = 4096
_MOST_BATCHES = 64

_trackers: "WeakSet[Tracker]" = WeakSet()


class Tracker:
    """An evaluation is a call of ``toolbox.evaluate``, or an assignment that no call explains.

    Attributes:
        calls: By id of the fitness, evaluations whose result the program has yet to assign.
        count: Evaluations so far.
        latest: The last of them.
        columns: The user's extra columns, as functions of an individual.
        is_worker: Whether this is a pool's worker, whose parent records what it computes.
    """

    def __init__(self, session: Session) -> None:
        self.session = session
        self.species: dict[Hashable, Species] = {}
        self.by_type: dict[type, Species] = {}
        self.generations = Generations(self)
        self.offers = self.generations.offers
        self.calls: dict[int, Call] = {}
        self.count = 0
        self.columns: dict[str, Callable[[Any], Any]] = {}
        self._run_tags: dict[str, Any] = {}
        self.latest: Node | None = None
        self._batches: list[Batch] = []
        self.inbox, self._outbox = Inbox(self), Outbox(session)
        self.owners = _search.Owners()
        self._overdue: set[Node] = set()
        self._sweep_at = _FEWEST_TAGS
        self.is_worker = multiprocessing.parent_process() is not None
        _trackers.add(self)

    def species_of(self, value: Any) -> Species | None:
        if fitness_of(value) is None:
            return None
        species = self.by_type.get(type(value))
        if species is None:
            with self.session.lock:
                key = species_key(value)
                if key not in self.species:
                    self.species[key] = Species(self.session, value, self._run_tags)
                if len(self.by_type) >= _MOST_TYPES:
                    self.by_type.clear()
                species = self.species[key]
                if "fitness" in vars(type(value)):  # otherwise each may have its own kind
                    self.by_type[type(value)] = species
        return species

    @property
    def has_parts(self) -> bool:
        return any(species.copier.nested for species in self.species.values())

    def meet(self, fitness: Any, individual: Any = None) -> None:
        """Take in an individual that was evaluated elsewhere, and the population around it."""
        frame = _search.caller()
        company = _search.population_with(fitness)
        if not company:
            company = [
                individual if individual is not None else self.owners.anywhere(fitness, frame)
            ]
        individual = next((each for each in company if fitness_of(each) is fitness), None)
        if species := self.species_of(individual):
            self.inbox.collect()
            species.meet([each for each in company if self.species_of(each) is species])

    def submitted(self, species: Species, individuals: list[Any]) -> Batch:
        """A process pool is about to evaluate these."""
        count = len(species.weights)
        fitnesses = [individual.fitness for individual in individuals]
        nodes = [self.evaluation(species, each, each.fitness, ()) for each in individuals]

        def deliver(index: int, result: Any) -> None:
            node, fitness = nodes[index], fitnesses[index]
            node.values = as_values(result, count)
            if node.values is not None:
                self.calls[id(fitness)] = (fitness, node, result, self.calls.get(id(fitness)))
                self.queue(node)

        with self.session.lock:
            for abandoned in self._batches[:-_MOST_BATCHES]:
                self.close_batch(abandoned)
            self._batches.append(Batch(len(nodes), count, deliver))
            return self._batches[-1]

    def close_batch(self, batch: Batch) -> None:
        with self.session.lock:
            if batch in self._batches:
                self._batches.remove(batch)
                batch.close()

    def generation_ended(self, lane: Lane) -> None:
        for key, call in self.calls.copy().items():
            if call[1].lane is lane and call[1].row >= 0:
                self.calls.pop(key, None)
        self.inbox.generation_ended()
        self._sweep()

    def flush(self) -> None:
        """Write what has gathered. A result gets one round's grace to be assigned, or rescaled."""
        with self.session.lock:
            for batch in self._batches:
                batch.poll()
            self.inbox.collect()
            if self._only_scores():
                return
            unassigned = {call[1] for call in self.calls.copy().values()}
            young, self._overdue = unassigned - self._overdue, unassigned
            for lane in self._lanes():
                lane.write(unassigned if lane.species.is_rescaled else young)
            if len(self.calls) > _MOST_CALLS:
                self.calls.clear()
            self._sweep()

    def finish(self) -> None:
        for batch in self._batches.copy():
            self.close_batch(batch)
        with shielded(self.session):
            self.inbox.close()
            if self._only_scores():
                self._outbox.send(self._lanes())
        self.generations.conclude()
        for lane in self._lanes():
            self.generations.finish(lane)
            lane.write()
            if lane is not lane.species.lane:  # whatever ended the trace did not befall this one
                lane.close()
        _trackers.discard(self)
        if not _trackers:
            tags.clear()

    def start_over(self, run_tags: dict[str, Any]) -> None:
        """Close every run. Individuals that live on are adopted by the next."""
        with self.session.lock:
            self.inbox.collect()
            self.generations.conclude()
            for lane in self._lanes():
                self.generations.finish(lane)
                lane.close()
            self.species, self._run_tags = {}, run_tags
            self.by_type.clear()
            self.calls.clear()

    def _lanes(self) -> list[Lane]:
        return [lane for species in list(self.species.values()) for lane in species.lanes]

    def _only_scores(self) -> bool:
        return not (self.generations.logbooks or self.offers) and self._outbox.takes(self._lanes())

    def _sweep(self) -> None:
        if len(tags) > self._sweep_at:
            self._sweep_at = max(2 * sweep(), _FEWEST_TAGS)

    def evaluation(self, species: Species, individual: Any, fitness: Any, values: Any) -> Node:
        genome = species.copier.exact(individual)
        tag = tags.get(id(fitness))
        source = tag[1] if tag is not None and tag[0]() is fitness else None
        if source is not None and source.genome != genome:
            source = edited(source, genome)
        node = evaluated(source, genome, values)
        lane = species.lane
        if not node.parents:
            may_start = lane.generations > 0 and node.parentage != SAMPLED
            is_restart = may_start and self.generations.is_restart(lane, fitness)
            lane = self.lane_of_orphan(species, node, is_restart)
        elif node.parents[0].lane is not lane:
            lane = species.lane_of_child(node.parents[0])
        node.lane = lane
        if lane.watching:
            self.generations.evaluating(lane, node, fitness)
        if self.columns:
            self._fill_columns(lane, node, individual)
        return node

    def lane_of_orphan(self, species: Species, node: Node, is_restart: bool) -> Lane:
        """The run of an evaluation without parents, which is a founder if that run is new."""
        lane = species.lane
        if is_restart:
            self.generations.finish(lane)
            lane = species.new_lane()
        if node.parentage == UNKNOWN and not (lane.generations or lane.has_adopted):
            node.parentage = FOUNDER
        return lane

    def queue(self, node: Node) -> None:
        lane: Any = node.lane
        lane.queue.append(node)
        lane.fresh += 1
        self.count += 1
        self.latest = node

    def _fill_columns(self, lane: Lane, node: Node, individual: Any) -> None:
        lane.extras[node] = row = {}
        for name, column in self.columns.items():
            try:
                row[name] = float(column(individual))
            except Exception as error:
                self.session.warn(f"Column {name!r} is NaN where it raised {type(error).__name__}.")
