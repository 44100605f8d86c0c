"""Calls of the problem that a program makes between the algorithm's steps, to improve members."""

from typing import Any

from evotrace.integrations.pymoo._calls import Asides
from evotrace.integrations.pymoo._individuals import Call, content, has_fitness
from evotrace.integrations.pymoo._optimisation import Optimisation
from evotrace.integrations.pymoo._rows import CONTENT

_MOST_WAITING = 10_000  # a callback that makes more calls with no effect is drawing a plot


class LocalSearch:
    """A callback's calls are reports until a member gets the fitness of one. Then they all count.

    Hold the session's lock to call its methods.
    """

    def __init__(self, search: Optimisation) -> None:
        self._search, self._asides = search, search.session.state(Asides)
        self._is_proven = False
        self._waiting: list[Call] | None = []

    @property
    def is_likely(self) -> bool:
        return self._is_proven or bool(self._waiting)

    def is_written_back(self, members: list[Any]) -> bool:
        """Whether a member has been given the fitness of a call since the last step."""
        rows, problem = self._search.rows, self._search.problem
        if not self._asides.has(problem):
            return False
        changed = [
            each
            for each in filter(has_fitness, members)
            if (each not in rows or rows[each][CONTENT] != content(each))
            and not rows.original_of(each)
        ]
        # Whatever the genes: a member may learn a fitness and keep its own.
        values = {content(call, ()) for call in self._asides.of(problem)} if changed else set()
        return any(content(each, ()) in values for each in changed)

    def after_callback(self, members: list[Any]) -> None:
        """Record what a callback did to the members, and the calls that it made to do so."""
        search, asides = self._search, self._asides
        if not self._is_proven and self.is_written_back(members):
            search.called(self._waiting or [])
            self._is_proven = True
            self._waiting = None if self._waiting is None else []
        search.check(members)
        if self._waiting is not None and self._is_proven:
            search.called(asides.of(search.problem))
        elif self._waiting is None or (
            len(self._waiting) + asides.count(search.problem) > _MOST_WAITING
        ):
            self._waiting = None
        else:
            self._waiting += asides.of(search.problem)
        asides.clear(search.problem)
