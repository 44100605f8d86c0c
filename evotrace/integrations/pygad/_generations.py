"""A GA's evaluations and populations. PyGAD overwrites its arrays, so members are kept by slot."""

from collections.abc import Generator, Hashable, Iterable
from time import perf_counter
from typing import Any

import numpy as np

from evotrace.integrations.core import Follower
from evotrace.integrations.pygad._description import problem_of, settings_of
from evotrace.model import Mark
from evotrace.recording import Individual, Session, gene_keys


class Generations(Follower):
    """Follows one GA.

    Attributes:
        offspring: The children of this generation's operators, so far.
        batch: The rows that the objective is about to be called for.
    """

    def __init__(self, session: Session, ga: Any) -> None:
        tags = {"algorithm": "GA"}
        self.run = session.start("pygad", problem_of(ga), tags=tags, settings=settings_of(ga))
        self.offspring: list[Individual] = []
        self.batch: list[Individual] = []
        self._members: list[Individual] = []
        self._keys: list[Hashable] = []
        self._next: list[Individual] = []  # the population that is about to be scored
        self._has_bred = False
        if ga.generations_completed:  # loaded, or run before the trace
            self._keys = gene_keys(ga.population)
            self._members = self.run.adopt((), _rows(ga.population), ga.last_generation_fitness)

    def members(self, genomes: Any, slots: Iterable[int] = ()) -> list[Individual]:
        """Who these genomes are. The slots that PyGAD took them from tell equal members apart."""
        keys, hints = gene_keys(genomes) if len(genomes) else [], iter(slots)
        by_key = dict(zip(self._keys, self._members, strict=True))
        return [
            self._members[slot]
            if 0 <= (slot := next(hints, -1)) < len(self._keys) and self._keys[slot] == key
            else by_key.get(key) or Individual()
            for key in keys
        ]

    def replaced(self, ga: Any) -> None:
        """The kept members now fill the first slots, and the offspring the rest."""
        kept = ga.population[: len(ga.population) - len(self.offspring)]
        slots = ga.last_generation_elitism_indices if ga.keep_elitism else ()
        if not ga.keep_elitism and ga.keep_parents == -1:
            slots = ga.last_generation_parents_indices
        self._next, self._has_bred = self.members(kept, slots) + self.offspring, True

    def before_scoring(self, ga: Any) -> None:
        if not self._has_bred:
            self._next = self.members(ga.population, range(len(ga.population)))

    def expect(self, population: Any, slots: list[int], adaptive: bool) -> None:
        if adaptive:  # this mutation has each child scored first
            self.batch = self.offspring
            self.offspring = [Individual(parents=(child,)) for child in self.batch]
        else:
            for slot in slots:
                if (member := self._next[slot]).run is not None:  # it is evaluated again
                    self._next[slot] = Individual(parents=(member,))
            self.batch = [self._next[slot] for slot in slots]
        for row, genome in zip(self.batch, _rows(population[slots]), strict=True):
            row.genome = genome

    def recording(self, results: Generator[Any], is_batched: bool) -> Generator[Any]:
        """Pass the objective's results on, and record each as it comes, also from a pool."""
        rows, self.batch, add = iter(self.batch), [], self.run.add
        try:
            started = perf_counter()
            for result in results:
                seconds = perf_counter() - started
                try:
                    values = result if is_batched else (result,)
                    for value, row in zip(values, rows, strict=False):
                        row.fitness = value if np.isscalar(value) else np.array(value).tolist()
                        row.seconds = seconds / len(values)
                        add(row)
                except Exception as fault:
                    self.run.session.report(fault)
                yield result
                started = perf_counter()
        finally:
            results.close()

    def scored(self, ga: Any, fitness: Any) -> None:
        """End a generation, unless ``best_solution`` has only scored the last one again."""
        keys, has_bred, self._has_bred = gene_keys(ga.population), self._has_bred, False
        if has_bred or keys != self._keys:
            for slot, member in enumerate(self._next):
                if member.run is None:  # PyGAD has looked its fitness up
                    (member.genome,) = _rows(ga.population[[slot]])
                    member.fitness, member.marks = fitness[slot].tolist(), Mark.CACHED
                    self.run.add(member)
            self._members, self._keys = self._next, keys
            self.run.population(self._members)


def _rows(genomes: Any) -> list[Any]:
    return list(genomes.tolist() if genomes.dtype == object else genomes.copy())
