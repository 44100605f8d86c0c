"""Several functions that are the objectives of one problem, as ``evotrace run`` may be given."""

import math
from collections import deque
from collections.abc import Hashable
from typing import NamedTuple

from evotrace.recording import Session, Task
from evotrace.tracing._call import Call
from evotrace.tracing._calls import Calls
from evotrace.tracing.breeding import key_of

_MOST_WAITING = 20_000


class Part(NamedTuple):
    """One of the named objectives: its place among them, and all their names."""

    position: int
    names: tuple[str, ...]


class _Scoring(NamedTuple):
    """The calls of one genome so far, each with its objective's key, by position."""

    task: Task
    genes: Hashable
    calls: dict[int, tuple[str, Call]]


class Joint:
    """Makes one evaluation of a call of each function on the same genome.

    If none has shared a genome by the time that breeding begins, each is a problem of its own.
    """

    def __init__(self, session: Session) -> None:
        self._calls = session.state(Calls)
        self._names: tuple[str, ...] = ()
        self._waiting: deque[_Scoring] = deque()
        self._by_genes: dict[Hashable, list[_Scoring]] = {}
        self._are_joint: bool | None = None

    def add(self, task: Task, part: Part, key: str, call: Call) -> None:
        with self._calls.session.lock:
            genes, self._names = key_of(call.genes), part.names
            equal = self._by_genes.setdefault(genes, [])
            scoring = next((each for each in equal if part.position not in each.calls), None)
            if scoring is None:
                equal.append(scoring := _Scoring(task, genes, {}))
                self._waiting.append(scoring)
            else:
                self._are_joint = True
            scoring.calls[part.position] = key, call
            if self._are_joint is False or len(self._waiting) > _MOST_WAITING:
                self.finish()
            while self._waiting and len(self._waiting[0].calls) == len(part.names):
                self._pass_on()
            self._calls.has_unread |= bool(self._waiting)

    def finish(self) -> None:
        """Pass on all that wait. A value that has not come is NaN."""
        while self._waiting:
            self._are_joint = bool(self._are_joint)
            self._pass_on()

    def _pass_on(self) -> None:
        task, genes, calls = scoring = self._waiting.popleft()
        self._by_genes[genes] = [each for each in self._by_genes[genes] if each is not scoring]
        if not self._by_genes[genes]:
            del self._by_genes[genes]
        key, call = next(iter(calls.values()))
        if self._are_joint:
            key = f"{', '.join(self._names)}:joint"
            values = {position: each.fitness[0] for position, (_, each) in calls.items()}
            call.fitness = [values.get(k, math.nan) for k in range(len(self._names))]
            call.seconds = sum(each.seconds or 0.0 for _, each in calls.values())
        self._calls.stream(task, key, len(call.fitness)).add((call,), call.seconds or 0.0)
