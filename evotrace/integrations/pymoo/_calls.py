"""Calls of a problem that no evaluator of pymoo's made, and which problem is a run's own."""

import threading
import weakref
from collections.abc import Container, Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np

from evotrace.integrations.pymoo._individuals import Call
from evotrace.recording import Session, own_lines

_MOST_NUMBERS_ASIDE = 1 << 22
_NUMBERS_PER_BATCH = 100  # what it costs to keep one, however small


class Calls(NamedTuple):
    """A batch of calls. A plot's grid may be huge, so it is split only when that is needed."""

    problem: "weakref.ref[Any]"
    genomes: Any
    out: Mapping[str, Any]
    seconds: float
    site: Hashable = None

    def split(self) -> list[Call]:
        problem, share = self.problem(), self.seconds / len(self.genomes)
        return [
            Call.of(
                problem,
                genome,
                {name: rows[k] for name, rows in self.out.items()},
                share,
                self.site,
            )
            for k, genome in enumerate(self.genomes)
        ]


class Asides(threading.local):
    """This thread's calls since an algorithm last began a generation, made by none of its steps.

    They are reports, unless their results turn up in a population.
    """

    def __init__(self, session: Session) -> None:
        self._batches: dict[int, list[Calls]] = {}
        self._size = 0

    def add(self, problem: Any, calls: Calls) -> None:
        self._size += getattr(calls.genomes, "size", len(calls.genomes)) + _NUMBERS_PER_BATCH
        self._batches.setdefault(id(problem), []).append(calls._replace(site=own_lines()))
        if self._size > _MOST_NUMBERS_ASIDE:
            self._batches, self._size = {}, 0

    def has(self, problem: Any) -> bool:
        return id(problem) in self._batches

    def of(self, problem: Any) -> list[Call]:
        batches = self._batches.get(id(problem), ())
        return [call for each in batches if each.problem() is problem for call in each.split()]

    def keep(self, problem: Any, sites: Container[Hashable]) -> None:
        """Forget the calls from other sites."""
        if batches := self._batches.get(id(problem)):
            batches[:] = [each for each in batches if each.site in sites]

    def clear(self, problem: Any) -> None:
        if self._batches.pop(id(problem), None) and not self._batches:
            self._size = 0


def is_same_problem(a: Any, b: Any) -> bool | None:
    """Whether one is a copy of the other. None if they differ only in numbers, as counters do."""
    if a is b or type(a) is not type(b):
        return a is b
    own, other = vars(a), vars(b)
    verdicts = {
        _is_alike(own.get(name), other.get(name)) for name in (own | other).keys() - {"cache"}
    }
    return False if False in verdicts else None if None in verdicts else True


def _is_alike(a: Any, b: Any, depth: int = 0) -> bool | None:
    if a is b or type(a) is not type(b):
        return a is b
    if isinstance(a, bool | str) or hasattr(a, "__code__"):
        return bool(getattr(a, "__func__", a) == getattr(b, "__func__", b))
    if isinstance(a, int | float | np.number | np.ndarray):
        return True if not np.asarray(a).dtype.hasobject and np.array_equal(a, b) else None
    if isinstance(a, list | tuple) and not depth:
        verdicts = {_is_alike(x, y, 1) for x, y in zip(a, b, strict=False)}
        return (
            False if False in verdicts else None if None in verdicts or len(a) != len(b) else True
        )
    if isinstance(a, dict):
        return None if a or b else True
    return None if getattr(a, "__dict__", True) else True
