"""What is known of where an unevaluated pymoo individual came from."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, repeat
from operator import attrgetter, itemgetter
from typing import Any, cast

import numpy as np

from evotrace.integrations.pymoo._table import Table
from evotrace.model import Parentage
from evotrace.recording import Session

#: Parents (pymoo individuals), the operators in order, and how well the parents are known.
Birth = tuple[Sequence[Any], tuple[str, ...], Parentage]

UNEXPLAINED: Birth = ((), (), Parentage.UNKNOWN)

_FLOAT = np.dtype(np.float64)

# `X` and `F` are properties, which would cost a Python call per individual.
genome_of, fitness_of = attrgetter("_X"), attrgetter("_F")


def as_list(population: Any) -> list[Any]:
    """pymoo passes a population, a lone individual or None in the same places."""
    if isinstance(population, np.ndarray):
        return cast(list[Any], population.tolist())
    if isinstance(population, list | tuple):
        return list(population)
    return [] if population is None else [population]


def is_evaluated(individual: Any) -> bool:
    """Whether it has objective values, from an evaluator or set by hand."""
    return individual.F is not None and np.size(individual.F) > 0


class _Listener(threading.local):
    #: While not None, hooks on inner functions leave what they see here, by topic.
    clues: dict[str, list[Any]] | None = None


listener = _Listener()


class listening:
    """Collect the clues that inner watchers leave in this thread during one call."""

    def __enter__(self) -> dict[str, list[Any]]:
        clues: dict[str, list[Any]] = defaultdict(list)
        self._outer, listener.clues = listener.clues, clues
        return clues

    def __exit__(self, *_: object) -> None:
        listener.clues = self._outer


def is_heard(_: Any) -> bool:
    """Whether a watcher that only leaves clues is needed."""
    return listener.clues is not None


def note(topic: str, clue: Any) -> None:
    """Leave a clue for the watcher further out, if one is listening."""
    if (clues := listener.clues) is not None:
        clues[topic].append(clue)


def exact(parents: Iterable[Sequence[Any]], *operators: str) -> list[Birth]:
    """One birth for each child's parents."""
    return list(zip(parents, repeat(operators), repeat(Parentage.EXACT)))


class Births(Table[Birth]):
    """The birth of each individual that awaits evaluation."""

    def __init__(self, session: Session) -> None:
        self._lock = session.lock

    def bred(self, children: list[Any], births: list[Birth]) -> None:
        """Set each child's birth."""
        with self._lock:
            parents = chain.from_iterable(map(itemgetter(0), births))
            if self and not self.keys().isdisjoint(parents):
                births = list(map(self._without_steps, births))
            self.sweep_if_due()
            self.update(zip(children, births, strict=False))

    def began(self, children: Any, parents: Iterable[Sequence[Any]], *operators: str) -> None:
        """Give exact parents to children that may have been mutated or repaired since."""
        children = as_list(children)
        since = map(itemgetter(1), self.look_up(children, UNEXPLAINED))
        chains = map(operators.__add__, since)
        self.bred(children, list(zip(parents, chains, repeat(Parentage.EXACT))))

    def sampled(self, samples: Any, operator: str) -> None:
        """Fresh samples have no parents."""
        self.bred(as_list(samples), [((), (operator,), Parentage.SAMPLED)] * len(samples))

    def changed(self, individuals: Iterable[Any], operator: str) -> None:
        """Add an operator that altered individuals in place."""
        step = (operator,)
        with self._lock:
            self.sweep_if_due()
            for each in individuals:
                parents, operators, parentage = self.get(each) or _before_any_change(each)
                self[each] = parents, operators + step, parentage

    def _without_steps(self, birth: Birth) -> Birth:
        """A parent that was bred but never evaluated is replaced by its own parents."""
        parents, operators, parentage = birth
        ancestors: list[Any] = []
        earlier: tuple[str, ...] = ()
        for parent in parents:
            grandparents, names, kind = self.get(parent, UNEXPLAINED)
            if not grandparents:
                ancestors.append(parent)
                continue
            ancestors += [each for each in grandparents if each not in ancestors]
            earlier += tuple(name for name in names if name not in earlier)
            if kind is not Parentage.EXACT:
                parentage = Parentage.PARTIAL
        return ancestors, earlier + operators, parentage


def _before_any_change(individual: Any) -> Birth:
    return ((individual,), (), Parentage.EXACT) if is_evaluated(individual) else UNEXPLAINED


def snapshot(individuals: Iterable[Any]) -> list[Any]:
    """Their genomes, `frozen`."""
    array = np.ndarray
    return [
        x.tobytes() if type(x) is array and x.dtype is _FLOAT else frozen(x)
        for x in map(genome_of, individuals)
    ]


def frozen(genome: Any) -> Any:
    """A hashable copy of a genome. Objects of the user's own classes count by identity."""
    if isinstance(genome, np.ndarray | np.generic):
        if genome.dtype.kind in "biuf" and genome.ndim:  # operators change dtypes freely
            return genome.astype(_FLOAT).tobytes()
        genome = genome.tolist()
    if genome is None or isinstance(genome, str | bytes | int | float):
        return genome
    if isinstance(genome, dict):
        return frozenset((name, frozen(value)) for name, value in genome.items())
    if isinstance(genome, set | frozenset):
        return frozenset(genome)
    if isinstance(genome, Sequence):
        return tuple(map(frozen, genome))
    return id(genome)
