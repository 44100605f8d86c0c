"""Where each individual that awaits its evaluation came from."""

import threading
from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain, repeat
from operator import itemgetter
from typing import Any

from evotrace.integrations.pymoo._individuals import Table, as_list, genes, has_fitness
from evotrace.model import Parentage
from evotrace.recording import Session

#: Parents (pymoo's individuals, or rows), the operators in order, and how well they are known.
Birth = tuple[Sequence[Any], tuple[str, ...], Parentage]

UNEXPLAINED: Birth = ((), (), Parentage.UNKNOWN)

# Breeding for many rounds on a surrogate makes a child descend from everyone.
_MOST_ANCESTORS = 16
_MOST_RECENT = 5000


class _Listener(threading.local):
    notes: dict[str, list[Any]] | None = None


_listener = _Listener()


class listening:
    """Collect, by topic, what the watchers of inner functions `note` during one call."""

    def __enter__(self) -> dict[str, list[Any]]:
        self._notes: dict[str, list[Any]] = defaultdict(list)
        self._outer, _listener.notes = _listener.notes, self._notes
        return self._notes

    def __exit__(self, *_: object) -> None:
        if _listener.notes is self._notes:  # an interrupted watcher may be closed much later
            _listener.notes = self._outer


def note(topic: str, value: Any) -> None:
    if (notes := _listener.notes) is not None:
        notes[topic].append(value)


def exact(parents: Iterable[Sequence[Any]], *operators: str) -> list[Birth]:
    """One birth for each child's parents."""
    return list(zip(parents, repeat(operators), repeat(Parentage.EXACT)))


class _Recent(threading.local):
    """The children that this thread has bred in this generation."""

    def __init__(self) -> None:
        self.children: deque[Any] = deque(maxlen=_MOST_RECENT)


class Births(Table[Birth]):
    """A trace's births. Operators may be called outside any algorithm."""

    def __init__(self, session: Session) -> None:
        self._lock, self._recent = session.lock, _Recent()

    def bred(self, children: list[Any], births: list[Birth]) -> None:
        with self._lock:
            parents = chain.from_iterable(map(itemgetter(0), births))
            if self and not self.keys().isdisjoint(parents):
                births = list(map(self._through_unevaluated, births))
            self.sweep_if_due()
            self.update(zip(children, births, strict=False))
        self._recent.children += children

    def began(self, children: Any, parents: Iterable[Sequence[Any]], *operators: str) -> None:
        """Give exact parents to children that may have been mutated or repaired since."""
        children = as_list(children)
        since = map(itemgetter(1), self.look_up(children, UNEXPLAINED))
        chains = map(operators.__add__, since)
        self.bred(children, list(zip(parents, chains, repeat(Parentage.EXACT))))

    def sampled(self, samples: Any, operator: str) -> None:
        samples = as_list(samples)
        self.bred(samples, [((), (operator,), Parentage.SAMPLED)] * len(samples))

    def changed(self, individuals: Iterable[Any], operator: str) -> None:
        """Add an operator that altered individuals in place."""
        step = (operator,)
        with self._lock:
            self.sweep_if_due()
            for each in individuals:
                if (birth := self.get(each)) is None:
                    birth = ((each,), (), Parentage.EXACT) if has_fitness(each) else UNEXPLAINED
                self[each] = birth[0], birth[1] + step, birth[2]

    def link(self, rebuilt: list[Any], others: Iterable[Any] = ()) -> None:
        """Give each the birth of the recent child, or the other, that has its genes.

        Twins may have different parents, and then theirs stay unknown.
        """
        with self._lock:
            originals = [each for each in chain(self._recent.children, others) if each in self]
            if not originals:
                return
            found: dict[Hashable, Birth | None] = {}
            for key, birth in zip(genes(originals), self.look_up(originals), strict=True):
                found[key] = birth if found.get(key, birth) == birth else None
            for each, key in zip(rebuilt, genes(rebuilt), strict=True):
                if (original := found.get(key)) is not None:
                    self[each] = original

    def end_generation(self) -> None:
        """Let go of discarded children, such as duplicates, which keep their parents alive."""
        self._recent.children.clear()
        if self:
            self.sweep()

    def _through_unevaluated(self, birth: Birth) -> Birth:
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
            earlier += tuple(name for name in dict.fromkeys(names) if name not in earlier)
            if kind is not Parentage.EXACT:
                parentage = Parentage.PARTIAL
        if len(ancestors) > max(_MOST_ANCESTORS, len(parents)):
            ancestors, parentage = ancestors[:_MOST_ANCESTORS], Parentage.PARTIAL
        return ancestors, earlier + operators, parentage
