"""Following a run's population through the uses that its loop makes of it."""

from collections.abc import Hashable, Mapping, Sequence
from numbers import Integral
from operator import is_
from typing import Any

from evotrace.integrations.deap import _doubts, _variables
from evotrace.integrations.deap._candidates import Candidates
from evotrace.integrations.deap._generations import Group, Sign
from evotrace.integrations.deap._lineage import State
from evotrace.integrations.deap._search import Search

# A steady-state loop makes no more children than this in a step.
_LARGEST_STEP = 2
_FIRST_STEPS = 4
_ISLAND_LABELS = ("deme", "island", "species", "subpop", "subpopulation")


class Populations:
    """Turns selections, statistics, logbook rows and breeding into groups and signs."""

    def __init__(self, search: Search) -> None:
        self._search, self._generations = search, search.generations
        self.candidates = Candidates(search)
        self._pool: tuple[Any, ...] = ()  # of the last small selection
        self._chosen: tuple[Hashable, list[int]] = None, []  # the last mating pool, and its site
        self._is_steady = False
        self._turns: list[tuple[int, Hashable]] = []  # of islands, with the sites that selected
        self._compiled: Group | None = None
        self._reported: dict[Any, list[State]] = {}  # by the label of an island
        self._labels: dict[Any, int] = {}
        self._n_labelled = 0

    @property
    def has_compiled(self) -> bool:
        """Whether its statistics have been compiled since the last logbook row."""
        return self._compiled is not None

    @property
    def has_labels(self) -> bool:
        """Whether its logbook names islands or species."""
        return bool(self._labels)

    def is_mid_generation(self, n_pending: int) -> bool:
        """Whether a steady-state loop has yet to make a population's worth of children."""
        generations = self._generations
        is_open = self._is_steady and not generations.groups
        return is_open and generations.births + n_pending < generations.size

    def declared(self, islands: Sequence[Sequence[Any]]) -> None:
        """A generation is over."""
        group = self.candidates.group(islands, Sign.COMPILED)
        self._generations.groups = []
        self._search.welcome(group.members)
        self._search.audit.shown(group.individuals, group.members)
        self._generations.end(group)

    def selected(self, pool: Sequence[Any], chosen: Sequence[Any] | None = None) -> None:
        """Without ``chosen``, the whole pool is being varied."""
        generations, size = self._generations, self._generations.size or len(pool)
        count = len(pool if chosen is None else chosen)
        if generations.is_told:
            return
        if self.is_few(pool, count):
            if not generations.last.islands and self._is_worth_a_look(pool):
                self._select_few(pool, count)
            return
        site = _variables.site(), chosen is None
        if chosen is not None and count < len(pool) > size:
            self._search.audit.shown(pool, ())
            self._show(self.candidates.group([chosen], Sign.CULLED, site))
        else:
            self._show_pool(pool, Sign.SELECTED, site, is_given=chosen is None)
            self._chosen = site, [id(each.fitness.wvalues) for each in chosen or ()]

    def is_few(self, pool: Sequence[Any], count: int) -> bool:
        size = self._generations.size or len(pool)
        return 2 * count < min(len(pool), size) or count <= _LARGEST_STEP < size

    def compiled(self, population: Sequence[Any]) -> None:
        group = self.candidates.group([population], Sign.COMPILED, _variables.site(), False)
        self._compiled = group
        if not (self._generations.is_told or self.candidates.islands_with(population)):
            self._show(group)

    def logged(self, row: Mapping[str, Any]) -> None:
        generations, compiled, self._compiled = self._generations, self._compiled, None
        label = next(
            (row[k] for k in _ISLAND_LABELS if isinstance(row.get(k), Integral | str)), None
        )
        if label is not None and compiled and (self._labels or not generations.is_told):
            return self._report(label, compiled)
        if generations.is_told or generations.last.islands:
            return None
        if Sign.COMPILED in generations.signs:
            generations.note(Sign.LOGGED)
        elif (group := self.candidates.at_hand(Sign.LOGGED)) and not group.islands:
            self._show(group)
        return None

    def breeding(self, parent: State, individual: Any, is_sure: bool) -> None:
        """The first operator since the last birth is about to vary an evaluated individual."""
        search, generations = self._search, self._generations
        search.go_on()
        search.is_breeding = generations.has_bred = True
        if self._n_labelled < 2 and any(parent in each for each in self._reported.values()):
            self._end_islands()  # their number is plain once one of them breeds again
        if generations.is_told:
            return
        burst, size = generations.burst, generations.size
        if generations.groups:
            fits = any(len(g.members) == size and not g.is_weak for g in generations.groups)
            is_wanted = not fits or not generations.count
        else:
            is_wanted = generations.rhythm < Sign.CULLED and self._may_have_come_round(parent)
        if is_wanted and (group := self.candidates.at_hand(Sign.BRED, parent, individual)):
            is_possible = (
                is_sure or not group.has(generations.last.members) or burst <= _LARGEST_STEP
            )
            if generations.groups or (is_possible and self._has_come_round(group.members, burst)):
                group.sign = Sign.BRED_ANEW
                island = group.islands[group.members.index(parent)] if group.islands else None
                if island is None or self._is_second_turn(island):
                    self._show(self.candidates.used(group))
        if generations.groups:
            self.holds_offspring(individual)
        generations.burst = 0
        generations.note(Sign.BRED)

    def holds_offspring(self, child: Any, group: Any = ()) -> None:
        """Note the list that a generation's first child is in. It may be the last population."""
        if not self._generations.is_told and (group := group or _variables.company_of(child)):
            self.candidates.final, self.candidates.offspring = None, group
            self.candidates.namespace = next(_variables.users_frames()).f_globals

    def sampling(self, population: Sequence[Any], children: Sequence[Any]) -> None:
        """A strategy has drawn children from this population."""
        if not self._generations.is_told:
            if population and not self._generations.groups:
                self._show(self.candidates.group([population], Sign.SELECTED))
            self._generations.note(Sign.BRED)
            self.candidates.offspring = children

    def look_around(self) -> None:
        """The search may be over, and this the last moment at which its variables are alive."""
        if not self._generations.is_told:
            self.candidates.final = self.candidates.last(is_cut=False)

    def conclude(self, has_failed: bool) -> None:
        """The loop has been left. End its last generation, which no child follows."""
        search, generations = self._search, self._generations
        if self._reported:
            self._end_islands()
        if generations.is_owed and generations.groups and Sign.BRED in generations.signs:
            generations.end(generations.likeliest(generations.groups))
            generations.is_owed = True  # it evaluates none of its children, so nor the last
        is_open = generations.births or generations.is_owed
        if is_open and not generations.is_told:
            is_cut = has_failed or self.candidates.has_unevaluated_offspring
            if group := self.candidates.last(is_cut) or self.candidates.final:
                group.members = list(map(self.candidates.counted, group.members))
                generations.end(group)
                # It may have been left once before, when its population was not at hand.
                search.output.run.recorder.withdraw(_doubts.NO_LAST_POPULATION[1])
            elif not (is_cut or generations.always_reports):
                search.output.doubt(_doubts.NO_LAST_POPULATION)
        search.rescored.clear()
        search.judge_estimates()
        self.let_go()

    def let_go(self) -> None:
        """Keep none of the user's individuals alive."""
        self._pool, self._compiled = (), None
        self._generations.forget()
        self._generations.last.source = None
        self._generations.last.individuals = ()
        self.candidates.offspring = self.candidates.final = None
        self._search.audit.let_go()

    def _show(self, group: Group) -> None:
        generations, members = self._generations, group.members
        n_unevaluated = sum(state.fitness is None for state in members)
        is_one_island = generations.last.islands and 4 * len(members) < 3 * generations.size
        if 2 * n_unevaluated < len(members) and not is_one_island:
            group.is_weak |= n_unevaluated > 0
            self._search.welcome(members)
            if group.sign is not Sign.COMPILED and group.sign is not Sign.LOGGED:
                self._search.audit.shown(group.individuals, members)
            self.candidates.compare(group)
            generations.shown(group)

    def _show_pool(
        self, pool: Sequence[Any], sign: Sign, site: Hashable, is_given: bool = False
    ) -> None:
        islands = self.candidates.islands_with(pool)
        group = self.candidates.group(islands or [pool], sign, site)
        if islands and any(state.fitness is None for state in group.members):
            group = self.candidates.group([pool], sign, site)  # they are optimised one by one
        elif islands:
            index = next(k for k, island in enumerate(islands) if island is pool)
            if not self._is_second_turn(index, site):
                return
        # A mating pool has only some of the population's members, and others twice.
        group.is_weak |= is_given and len(set(group.members)) < len(group.members)
        if self._generations.groups and self._chosen[0] != site:
            group.is_weak |= self._chosen[1] == [id(each.fitness.wvalues) for each in pool]
        self._show(group)

    def _is_second_turn(self, island: int, site: Hashable = None) -> bool:
        """Whether an island goes on after all have had their turn, which ends a generation."""
        generations, turns = self._generations, self._turns
        if generations.groups:  # the same pause, in which migrants may have come
            is_due = not turns or island == turns[0][0]
        elif generations.count:
            is_back = generations.births > 0 and any(each == island for each, _ in turns)
            is_due = is_back and (turns[-1][0] != island or generations.births >= generations.size)
            if is_back and site is not None and turns[-1] == (island, site):
                self._search.output.doubt(_doubts.UNEVEN)
        else:
            is_due = True
        turns[0 if is_due else len(turns) :] = [(island, site)]
        return is_due

    def _is_worth_a_look(self, pool: Sequence[Any]) -> bool:
        """A loop may select for every child, so most small selections must cost little."""
        generations = self._generations
        if not (generations.births or generations.groups or not generations.count):
            return False
        is_due = generations.burst > _LARGEST_STEP or generations.births >= generations.size
        if self.is_mid_generation(0):
            return False
        if len(self._pool) == len(pool) and (generations.groups or not is_due):
            stride = 1 + len(pool) // 8 if generations.groups else 1
            if len(generations.groups) > 8 or all(map(is_, self._pool[::stride], pool[::stride])):
                generations.burst = 0
                return False
        self._pool = tuple(pool)
        return True

    def _select_few(self, pool: Sequence[Any], count: int) -> None:
        generations = self._generations
        burst, generations.burst = generations.burst, 0
        is_step = burst <= count and 4 * burst < generations.size  # a child for each parent
        if generations.groups or self._has_come_round(
            self._search.members(pool, are_used=False),
            min(burst, _LARGEST_STEP) if is_step else burst,
        ):
            self._show_pool(pool, Sign.SELECTED_ANEW, _variables.site())

    def _may_have_come_round(self, parent: State) -> bool:
        generations = self._generations
        births = generations.births
        if self.is_mid_generation(0):
            return False
        if not generations.count or generations.burst > _LARGEST_STEP or births >= generations.size:
            return True
        is_telling = parent.born == generations.count or births <= _FIRST_STEPS
        return bool(births) and is_telling

    def _has_come_round(self, members: Sequence[State], burst: int) -> bool:
        """After a burst, or when children that were born one by one enter all at once."""
        generations = self._generations
        if not generations.count or generations.last.islands:
            return True
        entered = len({state for state in members if state.born == generations.count})
        births, size = generations.births, generations.size
        # Children that skip every operator also make a burst, in the middle of a generation.
        is_whole = births >= size or (burst >= births and 2 * births > generations.births_before)
        if burst > _LARGEST_STEP:
            return bool(entered) or is_whole
        if entered > burst and not self._is_steady:
            return True
        self._is_steady |= entered > 0
        is_usual = births == generations.births_before or size <= _LARGEST_STEP
        return births >= size and (self._is_steady or is_usual)

    def _report(self, label: Any, group: Group) -> None:
        """The logbook has named an island. A generation ends with the last."""
        self._generations.is_told = True
        if label in self._reported:
            self._end_islands()
        self._labels.setdefault(
            label, int(label) if isinstance(label, Integral) else len(self._labels)
        )
        self._search.welcome(group.members)
        self._reported[label] = group.members
        if len(self._reported) == self._n_labelled > 1:
            self._end_islands()

    def _end_islands(self) -> None:
        reported, self._reported = self._reported, {}
        group = Group([state for members in reported.values() for state in members], Sign.COMPILED)
        if max(len(reported), self._n_labelled) > 1:
            group.islands = [self._labels[k] for k, members in reported.items() for _ in members]
        self._n_labelled = len(reported)
        self._generations.groups = []
        self._generations.end(group)
