"""Calls of the problem that a program makes between the algorithm's steps, to improve members."""

from collections.abc import Hashable
from typing import Any

from evotrace.integrations.pymoo._calls import Asides
from evotrace.integrations.pymoo._individuals import Call, content, has_fitness
from evotrace.integrations.pymoo._optimisation import Optimisation
from evotrace.integrations.pymoo._rows import CONTENT

_MOST_WAITING = 10_000  # a callback that makes more calls with no effect is drawing a plot


class LocalSearch:
    """A callback's calls are reports until a member gets the fitness of one.

    Then all from the same line count.

    Hold the session's lock to call its methods.
    """

    def __init__(self, search: Optimisation) -> None:
        self._search, self._asides = search, search.session.state(Asides)
        self._sites: set[Hashable] = set()
        self._waiting: list[Call] | None = []

    @property
    def is_likely(self) -> bool:
        return bool(self._sites or self._waiting)

    def is_written_back(self, members: list[Any]) -> bool:
        """Whether a member has been given the fitness of a call since the last step."""
        return bool(self._written_back(members))

    def after_callback(self, members: list[Any]) -> None:
        """Record what a callback did to the members, and the calls that it made to do so."""
        search, asides = self._search, self._asides
        if new := self._written_back(members) - self._sites:
            self._sites |= new
            search.called([call for call in self._waiting or () if call.site in new])
            self._waiting = self._waiting and [c for c in self._waiting if c.site not in new]
        calls = asides.of(search.problem) if self._sites or self._waiting is not None else []
        asides.keep(search.problem, self._sites)
        search.check(members)
        search.called(asides.of(search.problem))
        if self._waiting is not None:
            self._waiting += [call for call in calls if call.site not in self._sites]
            self._waiting = None if len(self._waiting) > _MOST_WAITING else self._waiting
        asides.clear(search.problem)

    def _written_back(self, members: list[Any]) -> set[Hashable]:
        """The sites of such calls."""
        rows, problem = self._search.rows, self._search.problem
        if not self._asides.has(problem):
            return set()
        changed = [
            each
            for each in filter(has_fitness, members)
            if (each not in rows or rows[each][CONTENT] != content(each))
            and not rows.original_of(each)
        ]
        # Whatever the genes: a member may learn a fitness and keep its own.
        values = {content(each, ()) for each in changed}
        calls = self._asides.of(problem) if values else ()
        return {call.site for call in calls if content(call, ()) in values}
