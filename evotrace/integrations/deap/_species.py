"""Individuals of one type and fitness class, and the runs that they are in."""

import inspect
import math
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from operator import mul
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from evotrace.integrations.deap import _search
from evotrace.integrations.deap._genomes import Copier, fitness_of, species_key
from evotrace.integrations.deap._lane import Lane
from evotrace.integrations.deap._lineage import Node, Stranger, attach, node_of, tags
from evotrace.recording import Session

# Runs that take turns, such as islands that each call eaSimple, are all open at once.
_OPEN_LANES = 64
_NUMBERS = frozenset({float, int, bool, np.float64, np.float32, np.int64})


class Species:
    """Decides which run an evaluation or a population belongs to.

    Attributes:
        lane: The run that was active last.
        is_swarm: Whether the individuals are particles, by DEAP's convention of a ``speed``.
        calls_evaluate: Whether the program evaluates through ``toolbox.evaluate``.
        is_rescaled: Whether the program assigns other values than ``evaluate`` returns.
        kept: Evaluations of particles whose fitness the program copied, by position.
    """

    def __init__(self, session: Session, individual: Any, run_tags: dict[str, Any]) -> None:
        self.run_tags = run_tags
        self.key = species_key(individual)
        self.weights = [float(weight) for weight in individual.fitness.weights]
        constrained = getattr(sys.modules["deap.base"], "ConstrainedFitness", ())
        self.is_constrained = isinstance(individual.fitness, constrained)
        self.copier = Copier(individual)
        self.is_swarm = inspect.getattr_static(individual, "speed", self) is not self
        self.calls_evaluate = self.is_rescaled = False
        self.kept: WeakValueDictionary[tuple[Any, ...], Node] = WeakValueDictionary()
        self._session = session
        self.lane = Lane(session, self)
        self.lanes = [self.lane]

    def new_lane(self) -> Lane:
        """Start another run, and close those that cannot go on."""
        if not (self.lane.fresh or self.lane.generations):
            return self.lane
        living = {node.lane for alive, node in tags.copy().values() if alive() is not None}
        for lane in self.lanes:
            if lane not in living or lane in self.lanes[: 1 - _OPEN_LANES]:
                lane.close()
        self.lane = Lane(self._session, self)
        self.lanes = [lane for lane in self.lanes if lane.is_open] + [self.lane]
        return self.lane

    def lane_of_child(self, parent: Node) -> Lane:
        if parent.lane in self.lanes and parent not in self.lane.guests:
            self.lane = parent.lane
        return self.lane

    def lane_of_population(self, members: Sequence[Node], logbooks: int) -> Lane:
        """The run that most of the members are in."""
        current = self.lane
        if len(self.lanes) == 1 and members[0].lane is current:
            return current
        votes = Counter(current if node in current.guests else node.lane for node in members)
        lane = max(reversed(self.lanes), key=lambda lane: votes[lane])
        if votes[lane]:
            self.lane = lane
        elif current.generations and current.logbooks != logbooks:
            self.new_lane()
        self.lane.welcome(members)
        return self.lane

    def lane_of_strategy(self, strategy: Any, logbooks: int) -> Lane:
        if strategy is None:
            is_over = self.lane.generations and self.lane.logbooks != logbooks
            return self.new_lane() if is_over else self.lane
        lane = next((lane for lane in self.lanes if lane.strategy is strategy), None)
        if lane is None:
            is_taken = self.lane.strategy is not None or self.lane.generations > 1
            lane = self.new_lane() if is_taken else self.lane
            lane.strategy = strategy
        self.lane = lane
        return lane

    def starts_afresh(self, fitness: Any, logbooks: int) -> bool:
        """Whether a parentless individual opens a new optimisation, or only joins this one."""
        lane = self.lane
        company = _search.population_with(fitness, join_islands=True)
        nodes = [node_of(fitness_of(each)) for each in company]
        natives = sum(1 for node in nodes if node and (node.parents or node.lane))
        if 2 * natives >= max(len(company), 1):
            return False
        frame = _search.caller()
        if _search.is_builtin_loop(frame):
            return "gen" not in frame.f_locals
        is_whole = lane.strategy is not None or lane.is_replaced_by(max(len(company), 1))
        return lane.logbooks != logbooks or (lane.has_bred and is_whole and not natives)

    def keep(self, node: Node) -> None:
        """A swarm holds its best positions as plain lists, which only their content identifies."""
        self.kept[_position(self.copier.genomes([node.genome])[0])] = node

    def recall(self, position: Any) -> Node | None:
        fitness = fitness_of(position)
        if fitness is not None:
            return node_of(fitness)
        return self.kept.get(_position(position)) if self.is_swarm else None

    def members(self, population: Iterable[Any]) -> list[Node]:
        """The evaluations that a population stands for."""
        members = []
        for individual in population:
            fitness = individual.fitness
            tag = tags.get(id(fitness))
            if tag is None or tag[0]() is not fitness:
                if not fitness.wvalues:
                    continue
                self.meet(population)
                tag = tags[id(fitness)]
            node = tag[1]
            if node.values is not None:
                members.append(node)
            elif node.parents and fitness.wvalues:  # varied, but it has kept its old fitness
                members.append(node.parents[0])
                if node.genome == node.parents[0].genome:  # the operator did nothing after all
                    attach(fitness, node.parents[0])
        return members

    def meet(self, population: Iterable[Any], only_copies: bool = False) -> None:
        """Give a node to each individual that has a fitness but no past that we know of.

        One that equals a recent evaluation is a copy of it, made by pickling for instance.
        """
        known: dict[tuple[float, ...], list[Node]] = {}
        for node in (*self.lane.members, *self.lane.newborn()):
            known.setdefault(tuple(map(mul, node.values, self.weights)), []).append(node)
        cohort: list[Node] = []
        for individual in population:
            fitness = individual.fitness
            if not fitness.wvalues or node_of(fitness):
                continue
            genome = self.copier.exact(individual)
            weighted = as_values(fitness.wvalues, len(self.weights)) or ()
            alike = known.get(weighted, [])
            twin = next((n for n in reversed(alike) if self.copier.is_same(n.genome, genome)), None)
            if twin is None and only_copies:
                continue
            if twin is None:
                values = tuple(map(_unweighted, weighted, self.weights))
                twin = Stranger(genome, values, cohort)
                cohort.append(twin)
            else:
                twin.genome = genome  # a tree's new nodes
                alike.remove(twin)
                alike.insert(0, twin)  # equal individuals get different rows if they can
            attach(fitness, twin)


def as_values(result: Any, count: int) -> tuple[float, ...] | None:
    """An objective's result as floats, or None if it is not one number per objective."""
    try:
        if type(result) is tuple and _NUMBERS.issuperset(map(type, result)):
            return tuple(map(float, result)) if len(result) == count else None
    except OverflowError:
        pass
    try:
        items = (
            result
            if hasattr(result, "__len__") and getattr(result, "ndim", None) != 0
            else (result,)
        )
        if len(items) != count or isinstance(items, dict | str):
            return None
        return tuple(_as_float(item.item() if hasattr(item, "item") else item) for item in items)
    except (TypeError, ValueError):
        return None


def _as_float(number: Any) -> float:
    try:
        return float(number)
    except OverflowError:  # GP on Python's integers reaches these
        return math.inf if number > 0 else -math.inf


def _position(genome: Any) -> tuple[Any, ...]:
    return tuple(np.ravel(genome).tolist())


def _unweighted(weighted: float, weight: float) -> float:
    return weighted / weight if weight else math.nan
