"""Reading pymoo's individuals, and keeping facts about them without touching them."""

import sys
from collections import deque
from collections.abc import Hashable, Iterable, Mapping, Set
from dataclasses import dataclass
from itertools import compress, repeat
from operator import attrgetter, eq
from typing import Any, Self, TypeVar, cast

import numpy as np

from evotrace.recording import gene_key, snapshot

Value = TypeVar("Value")

_FLOAT = np.dtype(np.float64)
_SMALL_TABLE = 64

# `X` and `F` are properties, which would cost a Python call per individual.
genome_of, fitness_of = attrgetter("_X"), attrgetter("_F")


def as_list(population: Any) -> list[Any]:
    """pymoo passes a population, a lone individual or None in the same places."""
    if isinstance(population, np.ndarray):
        individuals: list[Any] = population.tolist()
        return individuals
    if isinstance(population, (list, tuple)):
        return list(population)
    return [] if population is None else [population]


def has_fitness(individual: Any) -> bool:
    """Whether it has objective values, from an evaluator or set by hand."""
    fitness = individual._F
    return fitness is not None and bool(getattr(fitness, "size", 1))


def genes_of(genomes: Iterable[Any]) -> list[Hashable]:
    """A key for each genome that ignores its dtype, which operators change freely."""
    array = np.ndarray
    return [x.tobytes() if type(x) is array and x.dtype is _FLOAT else _key(x) for x in genomes]


def _key(genome: Any) -> Hashable:
    if isinstance(genome, np.ndarray) and genome.dtype.kind in "biuf":
        return genome.astype(_FLOAT).tobytes()
    return gene_key(genome)


def genes(individuals: Iterable[Any]) -> list[Hashable]:
    return genes_of(map(genome_of, individuals))


def content(individual: Any, key: Hashable = None) -> int:
    """A hash of its genes, or of these, and its fitness. Its copies share it."""
    key = genes([individual])[0] if key is None else key
    return hash((key, np.asarray(individual._F, _FLOAT).tobytes()))


def copies(genomes: Iterable[Any]) -> list[Any]:
    return [
        x.copy() if type(x) is np.ndarray and not x.dtype.hasobject else snapshot(x)
        for x in genomes
    ]


@dataclass(slots=True, eq=False)
class Call:
    """What a problem gave for one genome, under the names that an individual has for it."""

    _X: Any
    _F: Any
    _G: Any
    _H: Any
    data: Mapping[str, Any]
    evaluated: Set[str]
    seconds: float
    site: Hashable = None

    @classmethod
    def of(
        cls,
        problem: Any,
        genome: Any,
        out: Mapping[str, Any],
        seconds: float,
        site: Hashable = None,
    ) -> Self:
        """From the `out` of one genome."""
        f, g, h = (np.array(out.get(key, ()), _FLOAT).ravel() for key in "FGH")
        if problem.replace_nan_values_by is not None:
            for column in (f, g, h):
                column[np.isnan(column)] = problem.replace_nan_values_by
        return cls(genome, f, g, h, out, out.keys(), seconds, site)


class Table(dict[Any, Value]):
    """A dictionary by individual, swept of those that nothing else refers to.

    A weak dictionary costs a reference object and a Python call per individual, which is too much
    beside a cheap objective. Hold the session's lock to sweep it.
    """

    _live = 0

    def look_up(self, individuals: Iterable[Any], default: Any = None) -> list[Value]:
        return list(map(self.get, individuals, repeat(default)))

    def discard(self, individuals: Iterable[Any]) -> None:
        deque(map(self.pop, individuals, repeat(None)), maxlen=0)

    def sweep_if_due(self, growth: float = 2.0) -> None:
        """Sweep if the table has grown by this factor."""
        if len(self) > _SMALL_TABLE and len(self) > self._live * growth:
            self.sweep()

    def sweep(self) -> None:
        # A last key that nobody else has shows what the count of an abandoned one is.
        self[object()] = cast(Value, None)
        keys = list(self)
        counts = list(map(sys.getrefcount, keys))
        self.discard(compress(keys, map(eq, counts, repeat(counts[-1]))))
        self._live = len(self)
