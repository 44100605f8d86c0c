"""Which of the lists that a loop holds is its population, when it shows it to nobody."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import chain
from typing import Any

from evotrace.integrations.deap import _doubts, _variables
from evotrace.integrations.deap._generations import Group, Sign
from evotrace.integrations.deap._genomes import is_population
from evotrace.integrations.deap._lineage import State
from evotrace.integrations.deap._search import Search

_OFFSPRING = "the list that held the first child"


class Candidates:
    """Makes groups of the user's lists, and learns which kind has been the population so far.

    Attributes:
        offspring: The list that held this generation's first child when that was evaluated.
        namespace: The globals of the loop's module, which outlive its call.
    """

    def __init__(self, search: Search) -> None:
        self._search, self._generations = search, search.generations
        self.offspring: Any = None
        self.final: Group | None = None
        self.namespace: Mapping[str, Any] | None = None
        self._variables: set[Hashable] = set()  # that have always held the population

    @property
    def has_unevaluated_offspring(self) -> bool:
        """Whether the loop was left in the middle of a generation."""
        if not self._is_ours(self.offspring):
            return False
        states = [self._search.lineage.last_state(each.fitness) for each in self.offspring]
        is_begun = any(state and state.born == self._generations.count for state in states)
        return is_begun and not all(each.fitness.wvalues for each in self.offspring)

    def group(
        self, islands: Sequence[Any], sign: Sign, site: Hashable = None, is_used: bool = True
    ) -> Group:
        """Unless it ``is_used``, a member that has moved since its evaluation counts as it was."""
        individuals = list(chain.from_iterable(islands))
        group = Group(self._search.members(individuals, is_used), sign, islands[0], site)
        group.individuals = individuals
        if len(islands) > 1:
            group.source = islands
            group.islands = [number for number, island in enumerate(islands) for _ in island]
        for k, state in enumerate(group.members) if not is_used else ():
            if state.fitness is None and state.parents and individuals[k].fitness.wvalues:
                group.members[k], group.is_weak = state.parents[0], True
        return group

    def used(self, group: Group) -> Group:
        """The group again, with its changed members as stale."""
        group.members = self._search.members(group.individuals)
        return group

    def compare(self, group: Group) -> None:
        """Offer the offspring beside a group, so that a generation's end says if they were it."""
        if self.offspring and self._generations.count and self._is_ours(self.offspring):
            offspring = self.group([self.offspring], Sign.BRED, _OFFSPRING, is_used=False)
            self._generations.offspring, self.offspring = offspring, None

    def islands_with(self, population: Sequence[Any]) -> Any:
        """The program's list of islands, if the population is one of them, or ()."""
        if self._generations.count and not self._generations.last.islands:
            return ()
        for _, found in _variables.lists_at_hand():
            if id(population) in map(id, found) and self._are_islands(found):
                return found
        return ()

    def at_hand(self, sign: Sign, parent: State | None = None, child: Any = None) -> Group | None:
        """The likeliest list, among those that hold the parent."""
        groups, generations = self._groups_at_hand(sign, child), self._generations
        found = [group for group in groups if parent is None or parent in group.members]
        if parent is not None and generations.count and not generations.groups:
            # While the population is as it was, the children are only being varied again.
            kept = (each for each in groups if each.site in self._variables and each not in found)
            if any(each.has(generations.last.members) for each in kept) and not any(
                each.site in self._variables for each in found
            ):
                return None
        if (best := self._likeliest(found, parent is not None, child)) is not None:
            same = {group.site for group in found if group.has(best.members)} - {_OFFSPRING}
            self._variables = (self._variables & same) or same
            best.site = _variables.site()
        return best

    def last(self, is_cut: bool) -> Group | None:
        """The last population. Only a kind of list that has never misled is believed."""
        generations, search = self._generations, self._search
        shown = [each for each in generations.groups if each.site not in generations.misleading]
        if shown:
            best = generations.likeliest(shown)
            is_known = best.sign >= Sign.COMPILED and best.site in generations.proven
            if (is_known or len(best.members) == generations.size) and (
                best.site in generations.proven or self._has_news(best)
            ):
                return self.used(best) if search.has_stale and best.is_weak else best
        if is_cut:
            return None
        source = generations.last.source
        if generations.is_kept_in_place and (found := self._group_of(source, Sign.BRED, None)):
            return self.used(found)
        self.compare(generations.last)
        offspring = generations.offspring
        if offspring and _OFFSPRING in generations.proven - generations.misleading:
            return self.used(offspring) if self._is_evaluated(offspring) else None
        is_wrong = _OFFSPRING in generations.misleading
        candidates = [
            group
            for group in self._groups_at_hand(Sign.BRED, None)
            if len(group.members) == generations.size
            and (group.site in self._variables or self._has_news(group) or generations.size == 1)
            and (
                group.site in self._variables
                or not (is_wrong and offspring and group.has(offspring.members))
            )
        ]
        if not candidates and offspring and not is_wrong and generations.count == 1:
            candidates = [offspring] if len(offspring.members) == generations.size else []
        found = self._likeliest(candidates, doubts=True)
        return found and self.used(found)

    def counted(self, state: State) -> State:
        """Scoring after the search gives no row, so a member stays the row that it was."""
        while state.run is None and state in self._search.rescored and state.parents:
            state = state.parents[0]
        return state

    def _likeliest(self, groups: list[Group], doubts: bool, child: Any = None) -> Group | None:
        size, offspring = self._generations.size, self._generations.offspring
        sets = {group: set(group.members) for group in groups}

        def rank(group: Group) -> tuple[Any, ...]:
            count = len(group.members)
            peers = (sets[other] for other in groups if len(other.members) == count)
            is_part = any(sets[group] < other for other in peers)
            places = set(map(id, group.individuals))
            is_mating_pool = is_part and (id(child) in places or len(places) < count)
            return (
                count == size,
                2 * count >= size,
                not is_mating_pool,
                group.site in self._variables,
                not is_part,
                size > 1 and self._has_news(group),
                bool(group.islands),
                not (offspring and group.has(offspring.members)),
                -abs(count - size),
            )

        ranks = {group: rank(group) for group in groups}
        best = max(groups, key=ranks.__getitem__, default=None)
        rivals = (each for each in groups if best and ranks[each] == ranks[best])
        if best and doubts and not all(each.has(best.members) for each in rivals):
            self._search.output.doubt(_doubts.UNSURE_GROUP)
        return best

    def _groups_at_hand(self, sign: Sign, child: Any) -> list[Group]:
        generations = self._generations
        is_single = generations.size == 1
        found = list(_variables.lists_at_hand(self.namespace, with_individuals=is_single))
        offspring = self.offspring or (generations.offspring and generations.offspring.source)
        if offspring:
            found.append((_OFFSPRING, offspring))
        self.compare(generations.last)
        # While only some islands are evaluated, a report is about none of them alone.
        parts = {
            id(island)
            for _, each in found
            if sign is Sign.LOGGED and self._are_islands(each)
            for island in each
        }
        groups = (self._group_of(x, sign, variable) for variable, x in found if id(x) not in parts)
        kept = [group for group in groups if group is not None]
        # A clone that is being varied stands for its parent only if nothing else does.
        others = [each for each in kept if each.individuals[0] is not child]
        return others if is_single and others else kept

    def _group_of(self, value: Any, sign: Sign, variable: Hashable) -> Group | None:
        may_be_islands = not self._generations.count or self._generations.last.islands
        if may_be_islands and self._are_islands(value):
            islands = value
        elif self._is_ours(value) and len(value) <= 4 * (self._generations.size or len(value)):
            islands = [value]
        else:
            return None
        group = self.group(islands, sign, variable, is_used=False)
        group.is_weak = True
        return group if self._is_evaluated(group) else None

    def _is_evaluated(self, group: Group) -> bool:
        return all(state.fitness is not None for state in group.members)

    def _has_news(self, group: Group) -> bool:
        count, search = self._generations.count, self._search
        is_new = any(state.born == count and state.home is search for state in group.members)
        return is_new or not self._generations.births

    def _is_ours(self, value: Any) -> bool:
        if not is_population(value):
            return False
        samples = {type(each): each for each in value}.values()
        return all(self._search.lineage.species_of(x) is self._search.species for x in samples)

    def _are_islands(self, value: Any) -> bool:
        if not (_variables.is_archipelago(value) and all(map(self._is_ours, value))):
            return False
        if self._generations.count:
            return len(value) == len({*(self._generations.last.islands or ())})
        states = [self._search.lineage.last_state(island[0].fitness) for island in value]
        are_apart = len({id(island[0]) for island in value}) == len(value)
        return are_apart and all(s is None or s.home in (None, self._search) for s in states)
