"""Where a run's generations end, and who was in them.

Between two evaluations a loop may show groups of individuals: to a selection, to its statistics,
to an operator. When the next child is born, the signs of that pause say whether the loop has come
round, and the group that it went on from is the population.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from evotrace.integrations.deap._lineage import FOUNDER, SAMPLED, State

_MOST_GROUPS = 32


class Sign(IntEnum):
    """What a loop does between evaluations. A later one is a surer sign that it has come round."""

    BRED = 0
    #: It breeds or selects a few, after a burst of evaluations or a population's worth.
    BRED_ANEW = 1
    SELECTED_ANEW = 2
    LOGGED = 3
    COMPILED = 4
    #: It chooses survivors from a larger pool.
    CULLED = 5
    #: It selects many parents at once.
    SELECTED = 6


@dataclass(eq=False)
class Group:
    """Individuals as they were when the loop showed them.

    Attributes:
        source: The user's list, or list of islands.
        individuals: What it held.
        site: Where in the program it was shown.
        is_weak: Whether it is a mere candidate, such as a mating pool or a list at hand.
    """

    members: list[State]
    sign: Sign
    source: Any = None
    site: Hashable = None
    is_weak: bool = False
    islands: list[int] | None = None
    individuals: Sequence[Any] = ()

    def has(self, members: Sequence[State]) -> bool:
        """Whether they are its members, in any order."""
        if len(members) != len(self.members):
            return False
        return members == self.members or sorted(map(id, members)) == sorted(map(id, self.members))


class Generations:
    """One run's account.

    Attributes:
        count: The generations that have ended.
        last: The population of the latest.
        births: Individuals that have got a fitness since.
        burst: Those of them that came after the last selection or breeding.
        groups: What has been shown since the last child was born.
        rhythm: The surest sign by which a generation has ended. Lesser ones then end none.
        has_bred: Whether any individual has had a parent.
        n_reports: The generations that have had statistics or a logbook row.
        is_owed: Whether a generation is under way that may have no births.
        is_told: Whether the program says itself where its generations end.
        offspring: The list that held this generation's first child.
        proven: Sites that have shown the population.
        misleading: Sites that have shown another group.
        is_kept_in_place: Whether the last two populations were in the same list.
    """

    def __init__(self, write: Callable[[Group], None]) -> None:
        self._write = write
        self.count = self.births = self.burst = self.births_before = 0
        self.last = Group([], Sign.BRED)
        self.groups: list[Group] = []
        self.signs: set[Sign] = set()
        self.rhythm = Sign.BRED_ANEW
        self.has_bred = self.is_told = self.is_owed = False
        self.n_reports = 0
        self.offspring: Group | None = None
        self.proven: set[Hashable] = set()
        self.misleading: set[Hashable] = set()
        self.is_kept_in_place = False
        self._sites: dict[Hashable, int] = {}
        self._steps = 0  # selections and breeding so far

    @property
    def size(self) -> int:
        """The size that the next population is expected to have."""
        return len(self.last.members) or self.births

    @property
    def always_reports(self) -> bool:
        return self.n_reports == self.count > 1

    def note(self, sign: Sign) -> None:
        self.signs.add(sign)
        self._steps += sign in (Sign.BRED, Sign.SELECTED)

    def shown(self, group: Group) -> None:
        if self._has_come_round(group):
            self.end(self.likeliest(self.groups))
            self.is_owed = True  # the loop has made a generation without one evaluation
        self.note(group.sign)
        self._sites[group.site] = self._steps
        self.groups[_MOST_GROUPS:] = [group]

    def before_birth(self, row: State) -> None:
        """Call it when there are ``signs``."""
        if self._goes_on_with(row):
            if self._is_due():
                self.end(self.likeliest(self.groups))
            self.forget()

    def end(self, group: Group) -> None:
        shown = [each for each in (*self.groups, self.offspring) if each is not None]
        same = [each for each in shown if each.has(group.members)]
        self.proven.update(each.site for each in same)
        self.misleading.update(each.site for each in shown if each not in same)
        sources = [each.source for each in (*same, group) if each is not self.offspring]
        self.is_kept_in_place = self.last.source is not None and id(self.last.source) in map(
            id, sources
        )
        if self.is_kept_in_place:
            group.source = self.last.source
        self.offspring = None
        others = {each.sign for each in self.groups} - {each.sign for each in same}
        self.rhythm = max([self.rhythm, *(self.signs - others)])
        self.n_reports += not self.signs.isdisjoint((Sign.LOGGED, Sign.COMPILED))
        self.forget()
        self._write(group)
        self.births_before = self.births if self.count else 0
        self.count, self.last, self.births, self.is_owed = self.count + 1, group, 0, False

    def likeliest(self, groups: Sequence[Group]) -> Group:
        """The last one of the usual size. For another size, it takes more than one showing."""
        size = self.size

        def rank(group: Group) -> tuple[bool, ...]:
            uses = (each for each in groups if each.sign >= Sign.COMPILED)
            fits = len(group.members) == size or self._is_trusted(group)
            fits = fits or len({each.sign for each in uses if each.has(group.members)}) > 1
            return fits, 4 * len(group.members) >= size, not group.is_weak

        return max(reversed(groups), key=rank)

    def forget(self) -> None:
        self.groups, self.signs, self._sites = [], set(), {}

    def _is_trusted(self, group: Group) -> bool:
        """Whether its site has shown the population, and never another group."""
        is_proven = group.site in self.proven and group.site not in self.misleading
        return is_proven and group.sign >= Sign.COMPILED

    def _goes_on_with(self, row: State) -> bool:
        """Whether it is of the next round. Immigrants and repeats may still be of this one."""
        if Sign.BRED in self.signs:
            return True
        if row.parentage is SAMPLED or (row.operators and row.parents):
            self.forget()  # it was made before the pause, so that fell within a round
            return False
        if row.parents:
            return Sign.SELECTED in self.signs or not row.is_repeat
        return not self.has_bred or (Sign.SELECTED in self.signs and row.parentage is not FOUNDER)

    def _is_due(self) -> bool:
        if self.is_told or not self.groups or not (self.births or self.is_owed or not self.count):
            return False
        surest = max(self.signs)
        if self.signs >= {Sign.LOGGED, Sign.COMPILED}:
            return True
        if surest in (Sign.LOGGED, Sign.COMPILED):
            return self.rhythm < Sign.CULLED
        if self.n_reports:  # a loop may report only now and then, or select within species
            fits = any(len(g.members) == self.size or self._is_trusted(g) for g in self.groups)
            is_sure = surest >= Sign.CULLED
            return fits and (is_sure or not (self.always_reports or self.rhythm >= Sign.CULLED))
        return surest >= min(self.rhythm, Sign.CULLED)

    def _has_come_round(self, group: Group) -> bool:
        """Whether the loop is back at a site, with the same individuals selected or varied."""
        steps = self._sites.get(group.site)
        if steps is None or self.is_told or group.sign < Sign.LOGGED or not self.groups:
            return False
        before = next((each for each in self.groups if each.site == group.site), group)
        is_selection = group.sign is Sign.SELECTED
        has_moved = not before.has(group.members) if is_selection else steps < self._steps
        rows = {each for each in group.members if each.run is not None}
        is_due = self.births or self.is_owed or not self.count
        return bool(is_due and has_moved and rows <= {*before.members})
