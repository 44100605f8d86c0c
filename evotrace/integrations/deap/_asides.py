"""Calls of the objective that are not plainly an individual's evaluation."""

from collections.abc import Hashable
from typing import Any

from evotrace.integrations.deap._lineage import State

_MOST_PROBES = 3
_MOST_RESULTS = 100_000


class Probes:
    """Lone individuals that were scored before the search, as when a known optimum is checked.

    One that is given its fitness is a founder, and many are a search.
    """

    def __init__(self) -> None:
        self.held: list[State] = []
        self.is_open = True

    def offer(self, draft: State, is_lone: bool) -> None:
        self.is_open &= is_lone and all(row.is_open for row in self.held)
        if self.is_open:
            self.held.append(draft)

    def due(self, is_all: bool = False) -> list[State]:
        """Those that have turned out to be a part of the search."""
        is_all |= len(self.held) > _MOST_PROBES
        scored = [row for row in self.held if row.fitness is not None]
        due = [row for row in scored if is_all or not row.is_open]
        if due:
            self.held, self.is_open = [row for row in self.held if row not in due], False
        return [row for row in due if row.run is None]


class Trials:
    """Calls on bare genes that no individual has been given the result of.

    Those of a local search are evaluations, and those of a plot are not. A place in the
    program belongs to the search once a result of its own has been assigned.
    """

    def __init__(self) -> None:
        self._calls: dict[int, tuple[Any, Hashable, State]] = {}
        self._searching: set[Hashable] = set()
        self._adds_penalties = False
        self._assigned: dict[int, Any] = {}

    def add(self, result: Any, site: Hashable, row: State, is_searching: bool) -> None:
        if is_searching:
            self._searching.add(site)
        if len(self._calls) < _MOST_RESULTS:
            self._calls[id(row)] = result, site, row

    def claim(self, given: Any, values: Any, is_new: bool) -> float | None:
        """An assignment takes the call that gave it, or else the oldest. Give that call's time."""
        calls = self._calls.items()
        same = (key for key, (result, _, row) in calls if result is given or row.fitness == values)
        is_matched = (key := next(same, None)) is not None
        if key is None and (id(given) in self._assigned or not self._calls):
            return None  # a result that is used twice
        result, site, row = self._calls.pop(next(iter(self._calls)) if key is None else key)
        self._assigned[id(result)] = result
        if is_matched:
            self._searching.add(site)
        self._adds_penalties |= is_new and not is_matched
        return row.seconds if is_matched or self._adds_penalties else None

    def take(self) -> list[State]:
        calls, self._calls, self._assigned = self._calls, {}, {}
        return [row for _, site, row in calls.values() if site in self._searching]


class Memo:
    """Knows a cache around an objective that is called directly: it gives the same object again."""

    def __init__(self) -> None:
        self._rows: dict[int, State] = {}
        self._constants: set[int] = set()
        self._repeated: set[int] = set()

    def is_hit(self, state: State, given: Any) -> bool:
        if (earlier := self._rows.get(id(given))) is None or earlier.fitness is not given:
            return False
        if earlier.genes != state.genes:  # a literal, such as a death penalty
            self._constants.add(id(given))
        self._repeated.add(id(given))
        self._repeated -= self._constants
        may_be_literal = len(self._repeated) < 2 and given[0] == round(given[0], 3)
        return id(given) in self._repeated and not may_be_literal

    def add(self, row: State) -> None:
        if len(self._rows) >= _MOST_RESULTS:
            self._rows, self._constants, self._repeated = {}, set(), set()
        self._rows.setdefault(id(row.fitness), row)
