"""Watching a GA's steps, and who mates with whom."""

import functools
from typing import Any

from evotrace.integrations.core import Adapter, Function, Patch, Watch
from evotrace.integrations.pygad._generations import Generations
from evotrace.model import Parentage
from evotrace.recording import IN_OBJECTIVE, Individual, Session, current_session, inside


class _Parents:
    """Stands in for the parents of a built-in crossover, whose mates are local variables.

    It looks at the shape before each child, and then reads the rows of that child's parents.
    """

    def __init__(self, parents: Any) -> None:
        self._parents = parents
        self.families: list[dict[int, None]] = [{}]

    @property
    def shape(self) -> Any:
        if self.families[-1]:
            self.families.append({})
        return self._parents.shape

    def __getitem__(self, index: Any) -> Any:
        self.families[-1][index[0] if type(index) is tuple else index] = None
        return self._parents[index]


def _run(session: Session, ga: Any) -> Watch:
    with Generations.of(session, ga):
        yield


def _crossover(session: Session, ga: Any) -> Watch:
    if (followed := Generations.find(session, ga)) is None:
        return
    crossover, kind, parents = ga.crossover, ga.crossover_type, _Parents(ga.last_generation_parents)
    mates = followed.members(ga.last_generation_parents, ga.last_generation_parents_indices)

    def watched(_: Any, offspring_size: Any) -> Any:
        ga.crossover = crossover  # before any callback can see this
        return crossover(parents, offspring_size=offspring_size)

    try:
        if isinstance(kind, str) and ga.crossover_probability is not None:
            ga.crossover = watched
        yield
    finally:
        ga.crossover = crossover
    children, name = ga.last_generation_offspring_crossover, _name(kind, "crossover")
    if kind is None:
        offspring = [Individual(parents=(each,)) for each in followed.members(children)]
    elif not isinstance(kind, str):  # the user's own gets all parents, and gives all children
        offspring = [Individual(None, None, (), name, Parentage.UNKNOWN) for _ in children]
    elif ga.crossover_probability is None:
        pairs = list(zip(mates, mates[1:] + mates[:1], strict=True))
        offspring = [
            Individual(None, None, pairs[k % len(pairs)], name) for k in range(len(children))
        ]
    else:
        offspring = [
            Individual(None, None, [mates[k] for k in family], name if len(family) > 1 else ())
            for family, _ in zip(parents.families, children, strict=True)
        ]
    followed.offspring = offspring


def _mutation(session: Session, ga: Any) -> Watch:
    if (followed := Generations.find(session, ga)) is None:
        return
    before = ga.last_generation_offspring_crossover.copy()
    yield
    is_changed = before != ga.last_generation_offspring_mutation
    name = _name(ga.mutation_type, "mutation")
    for child, was_mutated in zip(followed.offspring, is_changed.any(axis=1).tolist(), strict=True):
        if was_mutated:
            child.operators += name
    if callable(ga.mutation_type) or ga.on_mutation is not None:
        for row in is_changed.all(axis=1).nonzero()[0]:  # the user's code may have replaced it
            if followed.offspring[row].parents:
                followed.offspring[row].parentage = Parentage.PARTIAL


def _name(kind: Any, step: str) -> tuple[str]:
    return (f"{kind}_{step}" if isinstance(kind, str) else getattr(kind, "__name__", step),)


def _update_population(session: Session, ga: Any) -> Watch:
    yield
    if followed := Generations.find(session, ga):
        followed.replaced(ga)


def _searching(session: Session, ga: Any) -> Generations | None:
    """After ``run``, ``best_solution`` scores the population again, which is no part of it."""
    return Generations.find(session, ga) if vars(ga).get("_fitness_run_active") else None


def _score_population(session: Session, ga: Any) -> Watch:
    if followed := _searching(session, ga):
        followed.before_scoring(ga)
        followed.scored(ga, (yield))


def _evaluate(
    session: Session, ga: Any, population: Any, indices: list[int], adaptive: bool = False
) -> Watch:
    if indices and (followed := _searching(session, ga)):
        followed.expect(population, indices, adaptive)
    with inside(IN_OBJECTIVE):
        yield


def _recording(map_fitness: Function) -> Function:
    @functools.wraps(map_fitness)
    def mapped(ga: Any, tasks: Any) -> Any:
        results, session = map_fitness(ga, tasks), current_session()
        followed = Generations.find(session, ga) if session else None
        if followed is None or not followed.batch:
            return results
        return followed.recording(results, ga.fitness_batch_size not in (None, 1))

    return mapped


ADAPTER = Adapter(
    "pygad",
    "3.9",
    {
        "pygad:GA.run": _run,
        "pygad:GA.run_crossover": _crossover,
        "pygad:GA.run_mutation": _mutation,
        "pygad:GA.run_update_population": _update_population,
        "pygad:GA.cal_pop_fitness": _score_population,
        "pygad:GA._evaluate_fitness": _evaluate,
        "pygad:GA._map_fitness": Patch(wrap=_recording),
    },
)
