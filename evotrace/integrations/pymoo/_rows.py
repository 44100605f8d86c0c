"""A run's rows, and which of pymoo's individuals each stands for."""

from collections.abc import Callable, Hashable, Sequence
from itertools import chain, islice, repeat
from operator import index, itemgetter
from typing import Any, Final, NamedTuple

import numpy as np

from evotrace.integrations.pymoo._births import UNEXPLAINED, Births
from evotrace.integrations.pymoo._description import describe_problem
from evotrace.integrations.pymoo._individuals import (
    Call,
    Table,
    content,
    copies,
    fitness_of,
    genes,
    genes_of,
    genome_of,
)
from evotrace.integrations.pymoo._values import constraints_of, extras_of, predictions_of
from evotrace.model import Mark, Parentage
from evotrace.recording import Individual, Session, padded

#: Its id or its `Individual`, and the `genes` and `content` that it was recorded with. An object
#: for each row of a large batch would cost as much as all else, mostly in the garbage collector.
Row = tuple[Any, Hashable, int]
ID: Final = 0
GENES: Final = 1
CONTENT: Final = 2

_first, _second, _third = map(itemgetter, range(3))
_FEWEST_UNQUEUED = 16
# A copy of an individual that has died is still known, if it is among so many of the latest.
_FEWEST_KNOWN = 20_000


class _Queued(Individual):
    __slots__ = ()

    def __index__(self) -> int:
        return self.id


class _Lineage(NamedTuple):
    """Where a batch came from. `parents` has all their ids end to end, and None for no row."""

    sizes: list[int]
    parents: list[Any]
    operators: list[Any]
    kinds: list[Any]


class Rows(Table[Row]):
    """The row of each live individual. Hold the session's lock to call its methods.

    Attributes:
        members: The rows of the last population.
        chains: The chains of operators that have been recorded. None stands for unknown parents.
    """

    def __init__(self, session: Session, problem: Any) -> None:
        tags = {"problem": type(problem).__name__}
        self.run = session.start("pymoo", describe_problem(problem), tags=tags)
        self.births = session.state(Births)
        self.members: list[Row] = []
        self.chains: set[tuple[str, ...] | None] = set()
        self._n_constraints = problem.n_ieq_constr + problem.n_eq_constr
        self._by_genes: dict[Hashable, Row] | None = None
        self._known: dict[int, Any] = {}
        self._known_before: dict[int, Any] = {}

    def add(
        self,
        individuals: Sequence[Any],
        explain: Callable[[list[Any]], None],
        values: Sequence[Any] = (),
        seconds: Sequence[float] = (),
        mark: int = 0,
    ) -> list[Row]:
        """Record individuals, or calls.

        Args:
            individuals: Whose births the rows get, and which they stand for from now on.
            explain: Is given the parents that have no row, and may give them one.
            values: Calls with the genomes and values, if those are not the individuals'.
            seconds: How long each evaluation took.
            mark: Why they are not evaluations, if they are not.
        """
        values, count = values or individuals, len(individuals)
        genomes = list(map(genome_of, values))
        fitness = np.array(list(map(fitness_of, values)), float).reshape(count, -1)
        keys = genes_of(genomes)
        as_bytes = fitness.view(f"V{8 * fitness.shape[1]}").ravel().tolist()
        contents = list(map(hash, zip(keys, as_bytes, strict=True)))
        constraints, extras = constraints_of(values, self._n_constraints), extras_of(values)
        if mark == Mark.SKIPPED:
            fitness, constraints, extras = fitness * np.nan, None, predictions_of(fitness)

        if mark == Mark.ADOPTED:
            lineage = _Lineage([0] * count, [], [()] * count, [Parentage.UNKNOWN] * count)
        else:
            lineage = self._lineage(individuals, explain)
        is_plain = count >= _FEWEST_UNQUEUED and not (mark or extras or type(values[0]) is Call)
        if (
            is_plain
            and None not in lineage.parents
            and all(x is not None for x in constraints or ())
        ):
            ids = self._write(genomes, fitness, lineage, constraints, seconds)
        else:
            ids = self._queue(genomes, fitness, lineage, mark, constraints, seconds, extras)

        rows = list(zip(ids, keys, contents, strict=True))
        if len(self._known) > _FEWEST_KNOWN:
            self._known, self._known_before = {}, self._known
        self._known.update(zip(contents, ids, strict=True))
        self.sweep_if_due()
        self.update(zip(individuals, rows, strict=True))
        self.births.discard(individuals)
        return rows

    def claim(
        self, individual: Any, row: Row, explain: Callable[[list[Any]], None], revalue: bool
    ) -> None:
        """Let the row of a call stand for the individual that has its result.

        With `revalue`, the algorithm is told the individual's fitness, which may have a penalty.
        """
        queued, key, recorded = row
        if individual in self.births:
            lineage = self._lineage([individual], explain)
            queued.parents, queued.operators = self._families(lineage)[0], lineage.operators[0]
            queued.parentage = lineage.kinds[0]
            self.run.amend([queued], "parents")
            del self.births[individual]
        if revalue and (told := content(individual)) != recorded:
            queued.fitness, row = np.array(individual._F, float).ravel(), (queued, key, told)
            self.run.amend([queued], "fitness")
            self._known[told] = queued
        self[individual] = row

    def renew(self, individuals: list[Any]) -> None:
        """Those that are about to be evaluated again become children of their rows."""
        for each in individuals:
            if each in self and each not in self.births:
                self.births[each] = (self.pop(each),), (), Parentage.EXACT

    def take_copies(self, population: list[Any]) -> None:
        """Let a copy of the last population stand for it. A few may have changed since."""
        for each, key, row in zip(population, genes(population), self.members, strict=True):
            if key == row[GENES] or has_fitness_of(row, each):
                self[each] = row

    def original_of(self, individual: Any) -> Row | None:
        """The row that has the individual's genes and fitness."""
        (key,) = genes([individual])
        wanted = content(individual, key)
        if (member := self.member_with(key)) is not None and member[CONTENT] == wanted:
            return member
        if (found := self._known.get(wanted, self._known_before.get(wanted))) is not None:
            return found, key, wanted
        return next((row for row in self.values() if row[CONTENT] == wanted), None)

    def member_with(self, key: Hashable) -> Row | None:
        """The member of the last population that has these genes."""
        if self._by_genes is None:
            self._by_genes = {row[GENES]: row for row in self.members}
        return self._by_genes.get(key)

    def set_members(self, population: list[Any]) -> None:
        self.members, self._by_genes = list(filter(None, self.look_up(population))), None

    def end_generation(
        self, population: list[Any], islands: list[int] | None, evaluations: int | None
    ) -> None:
        self.set_members(population)
        if self.members:
            self.run.flush()
            self.run.population(
                np.array(list(map(index, map(_first, self.members)))), islands, evaluations
            )

    def pause(self, error: BaseException | None) -> None:
        """Forget all but the live individuals, which a checkpoint may bring back."""
        self.run.pause(error)
        self.sweep()
        self._known, self._known_before = {row[CONTENT]: row[ID] for row in self.values()}, {}

    def _lineage(
        self, individuals: Sequence[Any], explain: Callable[[list[Any]], None]
    ) -> _Lineage:
        births = self.births.look_up(individuals, UNEXPLAINED)
        # `zip(*births)` would make an iterator per child, and so wake the garbage collector.
        sources, operators = list(map(_first, births)), list(map(_second, births))
        kinds = list(map(_third, births))
        if not all(sources):
            is_first = not (self.run.recorder.n_generations or self.members)
            for k, each in enumerate(individuals):
                if births[k] is UNEXPLAINED and each in self:  # evaluated again
                    sources[k], kinds[k] = (each,), Parentage.EXACT
                elif is_first and not sources[k]:
                    operators[k], kinds[k] = (), Parentage.FOUNDER
                elif kinds[k] is Parentage.UNKNOWN:
                    self.chains.add(None)
        self.chains.update(operators)
        parents = list(chain.from_iterable(sources))
        rows = self.look_up(parents)
        if None in rows:
            explain([x for x in dict.fromkeys(parents) if type(x) is not tuple and x not in self])
        ids = map(self._id_of, parents) if None in rows else map(_first, rows)
        return _Lineage(list(map(len, sources)), list(ids), operators, kinds)

    def _id_of(self, parent: Any) -> Any:
        row = parent if type(parent) is tuple else self.get(parent)
        if row is None and parent not in self.births:  # it may be rebuilt from a member's genes
            row = self.member_with(*genes([parent]))
        if row is None:
            self.chains.add(None)
        return row and row[ID]

    def _write(
        self, genomes: Any, fitness: Any, lineage: _Lineage, constraints: Any, seconds: Any
    ) -> list[Any]:
        self.run.flush()  # which gives queued parents their ids
        ids: list[int] = self.run.record(
            genomes,
            fitness,
            padded(list(map(index, lineage.parents)), lineage.sizes),
            lineage.operators,
            constraints,
            parentage=np.frombuffer(bytes(lineage.kinds), np.int8),
            seconds=seconds or None,
        ).tolist()
        return ids

    def _queue(
        self, genomes: Any, fitness: Any, lineage: _Lineage, mark: int, *columns: Any
    ) -> list[Any]:
        constraints, seconds, extras = (column or repeat(None) for column in columns)
        births = self._families(lineage), lineage.operators, lineage.kinds
        rest = constraints, seconds, repeat(mark), extras
        queued = list(map(_Queued, copies(genomes), fitness, *births, *rest))
        if mark == Mark.ADOPTED:  # a resumed run knows them again only as a batch of their own
            self.run.flush()
        self.run.extend(queued)
        if mark == Mark.ADOPTED:
            self.run.flush()
        return queued

    def _families(self, lineage: _Lineage) -> list[list[Individual]]:
        parents = map(self._as_individual, lineage.parents)
        return [list(islice(parents, size)) for size in lineage.sizes]

    def _as_individual(self, known: Any) -> Individual:
        if type(known) is _Queued:
            return known
        individual = Individual()
        if known is not None:
            individual.run, individual.id = self.run, known
        return individual


def has_fitness_of(row: Any, individual: Any) -> bool:
    """Whether a row was recorded with the individual's fitness, whatever its genes."""
    return type(row) is tuple and bool(content(individual, row[GENES]) == row[CONTENT])
