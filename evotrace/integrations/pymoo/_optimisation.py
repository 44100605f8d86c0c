"""One pymoo optimisation as a run: which row stands for which individual."""

import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evotrace.integrations.pymoo._births import (
    UNEXPLAINED,
    Births,
    fitness_of,
    frozen,
    genome_of,
    is_evaluated,
)
from evotrace.integrations.pymoo._table import Table
from evotrace.model import Parentage
from evotrace.recording import Session

_NOT_EXTRAS = frozenset(["X", "F", "G", "H", "CV", "dF", "dG", "dH", "ddF", "ddG", "ddH"])


class Origins(NamedTuple):
    """The births of a batch, column by column, with ids for parents."""

    parents: NDArray[np.int64]  # (n, k), padded with -1
    operators: list[tuple[str, ...]]
    parentage: bytearray

    @classmethod
    def unknown(cls, count: int) -> "Origins":
        return cls(np.full((count, 1), -1), [()] * count, bytearray([Parentage.UNKNOWN] * count))

    def take(self, rows: list[int]) -> "Origins":
        parentage = bytearray(self.parentage[row] for row in rows)
        return Origins(self.parents[rows], [self.operators[row] for row in rows], parentage)


@dataclass(slots=True)
class Values:
    """What a problem gave for one genome. An `Individual` has the same attributes."""

    _X: Any
    _F: Any
    G: Any
    H: Any
    data: Mapping[str, Any]
    evaluated: Any

    @classmethod
    def from_output(cls, genome: Any, out: Mapping[str, Any]) -> "Values":
        """From the `out` of a problem's `_evaluate`."""
        f, g, h = (np.array(out.get(key, ()), dtype=float).ravel() for key in "FGH")
        return cls(out.get("X", genome), f, g, h, out, out.keys())


class Optimisation:
    """The recorder of one optimisation, and the ids of its live individuals."""

    def __init__(self, session: Session, problem: Any) -> None:
        self.session, self.problem = session, problem
        self.births = session.state(Births)
        self.recorder = session.start("pymoo", tags={"problem": type(problem).__name__}).recorder
        self.rows: Table[int] = Table()
        #: The individuals last handed out for evaluation.
        self.asked: list[Any] = []
        box = [problem.xl, problem.xu]
        if all(isinstance(side, np.ndarray) for side in box) and np.isfinite(box).all():
            self.recorder.describe(bounds=tuple(box))
        if problem.n_eq_constr:
            from pymoo.core.individual import Individual

            tolerance = Individual.default_config()["cv_eq"]["eps"]
            self.recorder.describe(equalities=problem.n_eq_constr, tolerance=tolerance)

    def origins(self, individuals: Sequence[Any]) -> Origins:
        """Where individuals that are about to be recorded came from."""
        births = self.births.look_up(individuals, UNEXPLAINED)
        # `zip(*births)` would make an iterator per child, and so wake the garbage collector.
        sources, operators = list(map(itemgetter(0), births)), list(map(itemgetter(1), births))
        parentage = bytearray(map(itemgetter(2), births))
        ids = self.ids(list(chain.from_iterable(sources)))
        counts = list(map(len, sources))
        parents = _padded(ids, counts)
        if -1 in ids or 0 in counts:
            is_first = self.recorder.n_generations == 0
            found = (parents >= 0).sum(axis=1).tolist()
            for i, individual in enumerate(individuals):
                if found[i] < counts[i]:
                    parentage[i] = Parentage.PARTIAL if found[i] else Parentage.UNKNOWN
                elif births[i] is UNEXPLAINED and individual in self.rows:  # evaluated again
                    parents[i, 0], parentage[i] = self.rows[individual], Parentage.EXACT
                elif is_first and not counts[i]:
                    operators[i], parentage[i] = (), Parentage.FOUNDER
        return Origins(parents, operators, parentage)

    def record(self, values: Sequence[Any], origins: Origins) -> list[int]:
        """Store evaluations, given as individuals or `Values`."""
        genomes, fitness, constraints = self._columns(values)
        ids: list[int] = self.recorder.evaluated(
            genomes,
            fitness,
            parents=origins.parents,
            operator=origins.operators,
            constraints=constraints,
            parentage=np.frombuffer(origins.parentage, np.int8),
            extras=_extras(values),
        ).tolist()
        return ids

    def register(self, individuals: Sequence[Any], ids: Sequence[int]) -> None:
        """Note the rows of individuals, whose births are now history."""
        self.rows.sweep_if_due()
        self.rows.update(zip(individuals, ids, strict=True))
        self.births.discard(individuals)

    def ids(self, individuals: Sequence[Any]) -> list[int]:
        """Rows of individuals; -1 if unevaluated. Those evaluated elsewhere are adopted."""
        ids = self.rows.look_up(individuals, -1)
        if -1 not in ids:
            return ids
        self.recognise(individuals)
        if strangers := self.strangers(individuals):
            self.register(strangers, self.recorder.adopt(*self._columns(strangers)).tolist())
        return self.rows.look_up(individuals, -1)

    def strangers(self, individuals: Sequence[Any]) -> list[Any]:
        """The distinct individuals that have values but no row."""
        ids = self.rows.look_up(individuals, -1)
        if -1 not in ids:
            return []
        unknown = (each for each, row in zip(individuals, ids, strict=True) if row < 0)
        return list(dict.fromkeys(filter(is_evaluated, unknown)))

    def recognise(self, individuals: Sequence[Any]) -> bool:
        """Give deep copies the rows of their live originals. Says whether any has a row."""
        if strangers := self.strangers(individuals):
            originals = {_content(each): row for each, row in self.rows.items()}
            for stranger in strangers:
                if (row := originals.get(_content(stranger))) is not None:
                    self.rows[stranger] = row
        return not self.rows.keys().isdisjoint(individuals)

    def restore(self, population: Sequence[Any]) -> None:
        """Start from a population. In a resumed run its generation is in the store already."""
        self.ids(population)
        if self.recorder.n_generations == 0:
            self.generation(population)

    def generation(self, population: Sequence[Any]) -> None:
        """End a generation."""
        ids = self.ids(population)
        if -1 in ids:
            ids = [row for row in ids if row >= 0]
        if ids:
            self.recorder.generation(ids)
        # An untraced run frees the losers about now. Doing the same keeps the collector as quiet.
        if self.births:  # Discarded children, such as duplicates, keep their parents alive.
            self.births.sweep()
        self.rows.sweep_if_due(growth=1.25)
        if self.births and not self.births.keys().isdisjoint(population):
            self.session.warn(
                "pymoo changed members of the population without evaluating them again, as "
                "NoCrossover with a mutation does. They are recorded as they were evaluated."
            )

    def _columns(self, values: Sequence[Any]) -> tuple[Any, NDArray[Any], NDArray[Any] | None]:
        problem = self.problem
        genomes: Any = list(map(genome_of, values))
        is_numeric = isinstance(genomes[0], np.ndarray) and genomes[0].dtype != object
        if is_numeric and len(set(map(len, genomes))) == 1:
            genomes = np.array(genomes)
        fitness = np.array(list(map(fitness_of, values)), dtype=float).reshape(len(values), -1)
        if not problem.n_ieq_constr + problem.n_eq_constr:
            return genomes, fitness, None
        g = _matrix([each.G for each in values], problem.n_ieq_constr)
        h = _matrix([each.H for each in values], problem.n_eq_constr)
        return genomes, fitness, np.hstack([g, h])


def _padded(ids: list[int], counts: list[int]) -> NDArray[np.int64]:
    width = max(max(counts), 1)
    if len(ids) == width * len(counts):
        return np.array(ids, np.int64).reshape(-1, width)
    parents = np.full((len(counts), width), -1, np.int64)
    parents[np.arange(width) < np.array(counts, np.int64)[:, None]] = ids
    return parents


def _content(individual: Any) -> tuple[Any, bytes]:
    return frozen(individual.X), np.asarray(individual.F, dtype=float).tobytes()


def _matrix(rows: list[Any], width: int) -> NDArray[np.float64]:
    """Constraint values; NaN where they were not computed."""
    if width == 0:
        return np.empty((len(rows), 0))
    missing = np.full(width, np.nan)
    filled = [row if row is not None and np.size(row) == width else missing for row in rows]
    return np.array(filled, dtype=float).reshape(len(rows), width)


def _extras(values: Sequence[Any]) -> dict[str, NDArray[np.float64]] | None:
    """Further single numbers that the problem put in `out`."""
    columns = {}
    for name in sorted(values[0].evaluated - _NOT_EXTRAS):
        column = [each.data.get(name) for each in values]
        if all(isinstance(value, numbers.Real | np.bool_) for value in column):
            columns[name] = np.array(column, dtype=float)
    return columns or None
