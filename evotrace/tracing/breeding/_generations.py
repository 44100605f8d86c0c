"""A run's populations, from whom each generation was bred from."""

from collections import Counter
from itertools import groupby
from operator import attrgetter
from time import perf_counter, time
from typing import TYPE_CHECKING

import numpy as np

from evotrace.model import CaveatCode, Parentage
from evotrace.recording import RunBuilder
from evotrace.tracing._call import Call
from evotrace.tracing.breeding._direction import Direction
from evotrace.tracing.breeding._habits import Habits
from evotrace.tracing.breeding._phases import Phase, loops_around
from evotrace.tracing.breeding._rounds import Round, Rounds

if TYPE_CHECKING:
    from evotrace.tracing._stream import Stream

#: In the state of a task whose operators bred before it had scored anything.
BRED_UNSEEN = "bred unseen"
_USE_LOG = "To record the program's own, call evotrace.log(population, fitness) once a generation."
_ONLY_PARENTS = (
    "The operators show who was bred from, and not who else survived, so a population may hold "
    f"only the parents, or lack some survivors. {_USE_LOG}"
)
_SHARED = (
    "Another objective scored the same children, and its calls are in another run. For one run "
    "with several objectives, have one function return them all."
)
_COUNTED = f"Where generations end could not be seen, so they are cut by counting. {_USE_LOG}"
NO_DIRECTION = (
    "No direction was given, and the choice of parents does not show one, so less counts as "
    "better. Pass maximize= to trace, or --maximize or --minimize to evotrace run."
)
_ONE_FITNESS = (
    "The objective returns several values, which are recorded as objectives, but selection follows "
    "only value {0}. If that is the fitness, pass fitness={0} to objective, or --fitness {0} to "
    "evotrace run."
)
_MAXIMISED = (
    "No direction was given. Selection favours larger fitness, so the run is recorded as "
    "maximising{}. To declare it, pass maximize= to trace, or --maximize to evotrace run."
)
UNEXPLAINED = (
    "The parents of most genomes that {} scored are unknown. Name as an operator each function "
    "that makes a child from its parents, and as the objective one that takes the same genomes."
)


class Generations:
    """Writes one run's calls, from the time that its founders are first bred from.

    Attributes:
        n_children: The calls whose parents an operator showed.
        n_strangers: The calls, after the founders', of genomes that came from nowhere.
        sites: The serials of the places that scored those.
    """

    def __init__(self, stream: "Stream", run: RunBuilder, calls: list[Call], first: Phase) -> None:
        founders = _founders(calls, first.parents)
        self._stream, self._run = stream, run
        self.n_children = self.n_strangers = self.n_rounds = 0
        self._site, self.sites = founders[-1].site, set[int]()
        new = [
            call for call in founders if call.parentage is Parentage.UNKNOWN and not call.parents
        ]
        # Unless log has said who they are, or they may have been bred before any was scored.
        if not (stream.is_logged or stream.task.state.get(BRED_UNSEEN)):
            for call in new:
                call.parentage = Parentage.FOUNDER
            run.amend(new, "parents")
        self.size = sum(call.first is None for call in new) or len(founders)
        self._rounds = Rounds(self.size, loops_around(self._site.serial))
        self._founders = [call.first or call for call in founders]
        self._last = Round(calls, [], 0)
        self._members: list[Call] = []
        self._ended: list[tuple[list[Call], Call]] = []
        self._habits = Habits(run.recorder)
        self._direction = (
            None if run.recorder.knows_direction else Direction(len(founders[0].fitness))
        )
        self._stranger_at = -1 << 60
        self._n_born = self._n_kept_uses = self._seen_founder = 0
        self._is_unsure = False
        self._are_culled = False  # whether children have failed to enter the population

    def is_founders(self, call: Call) -> bool:
        """Whether a call comes from the line that scored the founders."""
        return call.site.own[:1] == self._site.own[:1]

    def is_replayed(self, individual: Call, position: int) -> bool:
        """Whether it is the founder at this position, long gone from the population."""
        founders = self._founders
        if (
            position >= len(founders)
            or individual is not founders[position]
            or self.n_rounds < self._seen_founder + 2
        ):
            return False
        return 2 * len(set(self._members).intersection(founders)) < len(self._members)

    def add(self, call: Call) -> None:
        """Take a call that is about to be written."""
        if call.phase is not None:
            self.begin(call.phase)
            call.phase = None
        self._n_born += bool(call.operators)
        if not call.parents:
            self.n_strangers += 1
            self.sites.add(call.site.serial)
            if not call.operators:
                self._stranger_at = self._n_born
        elif call.operators:
            self.n_children += 1
        elif call.is_by_genes and self._n_born - self._stranger_at <= 2 * self.size:
            # Children are being made out of sight, and this may be one that equals another.
            call.parents, call.parentage = (), Parentage.UNKNOWN
        if call.first is self._founders[0]:
            self._seen_founder = self.n_rounds
        self._rounds.add(call)

    def begin(self, phase: Phase) -> None:
        self._n_kept_uses = max(len(phase.uses) + 2 * self.size, self._n_kept_uses)
        self._habits.uses += phase.uses
        for each in self._rounds.begin(phase):
            self._follow(each)

    def flush(self) -> None:
        """Write the generations that have ended."""
        ended, self._ended = self._ended, []
        self._run.flush()
        for members, last in ended if not self._stream.is_logged else ():
            ids = np.array([member.id for member in members], np.int64)
            if len(ids) and min(ids.min(), last.id) >= 0:  # or they could not be written
                wall = time() - (perf_counter() - last.ended)
                self._run.recorder.earlier_generation(ids, last.id + 1, wall)
        if len(self._habits.uses) > self._n_kept_uses:
            self._habits.count(self._n_kept_uses, self._sees_all)

    def finish(self) -> None:
        *_, last = rounds = self._rounds.finish()
        for each in rounds:
            if each.phases:
                self._follow(each)
        if last.calls and (members := self._last_members(last)):
            self._ended.append((members, last.calls[-1]))
        self.flush()
        self._habits.count(self._n_kept_uses, self._sees_all, is_last=True)
        recorder, session = self._run.recorder, self._run.session
        if self._rounds.is_counted and not self._stream.is_logged:
            recorder.caveat(CaveatCode.UNSURE_POPULATIONS, _COUNTED)
        if self._stream.has_sibling:
            recorder.caveat(CaveatCode.UNSURE_BOUNDARIES, _SHARED)
        if self.n_strangers > self.n_children:
            session.warn(UNEXPLAINED.format(self._stream.name))
        if self._direction is not None:
            maximize = self._decide(self._direction)
            if (sole := self._direction.sole_fitness) is not None:
                session.caveat(recorder, CaveatCode.UNSURE_FITNESS, _ONE_FITNESS.format(sole))
            if maximize is None:
                recorder.caveat(CaveatCode.UNSURE_DIRECTION, NO_DIRECTION)
            elif any(maximize):
                which = [f"fitness_{k}" for k, is_up in enumerate(maximize) if is_up]
                session.warn(_MAXIMISED.format("" if all(maximize) else f" {', '.join(which)}"))

    @property
    def _sees_all(self) -> bool:
        return self.n_strangers <= self.n_children / 4

    def _follow(self, following: Round) -> None:
        """A generation's parents show what the population was before it."""
        last, self._last = self._last, following
        matings = Counter(parent for phase in following.phases for parent in phase.parents)
        for call in following.calls:
            matings.pop(call, None)  # scored on its way from one operator to the next
        parents = [parent for parent in matings if parent.run is self._run]
        if not last.calls:
            return
        members = self._whole(last, parents)
        if members is None:
            seen = list(dict.fromkeys([*self._children(last), *parents]))
            self._is_unsure = True
            is_close = len(seen) <= 1.25 * self.size and not self._are_culled
            members = seen if is_close or not parents else parents
            if not self._stream.is_logged:
                self._run.recorder.caveat(CaveatCode.UNSURE_POPULATIONS, _ONLY_PARENTS)
        if self._direction is not None and not self._direction.is_settled and parents:
            pool = dict.fromkeys(call.first or call for call in last.calls)
            if not all(parent in pool for parent in parents):
                pool |= dict.fromkeys([*self._members, *parents])
            fitness = np.array([call.fitness for call in pool], np.float64)
            self._direction.add(fitness, np.array([matings[call] for call in pool], np.float64))
            if self._direction.is_settled:
                self._decide(self._direction)
        self._are_culled = self._are_culled or not set(members).issuperset(self._children(last))
        self._members = members
        self._ended.append((members, last.calls[-1]))
        self.n_rounds += 1

    def _whole(self, last: Round, parents: list[Call]) -> list[Call] | None:
        """The population, if as many as there were founders are seen to be in it."""
        size = self.size
        if not last.phases:
            return list(dict.fromkeys(self._founders))
        for _, calls in groupby(last.calls[last.n_early :], attrgetter("site.own")):
            sweep = [call.first or call for call in calls]
            if len(sweep) % size == 0 and set(sweep[:size]).issuperset(parents):
                return sweep[:size]
        if len(parents) == size:
            return parents
        seen = list(dict.fromkeys([*self._children(last), *parents]))
        return seen if len(seen) == size and not self._are_culled else None

    def _children(self, each: Round) -> list[Call]:
        """Those of its individuals that were not just a step on the way to another."""
        steps = {parent for phase in each.phases for parent in phase.parents}
        return [call for call in each.calls if call.first is None and call not in steps]

    def _last_members(self, last: Round) -> list[Call] | None:
        """Nothing shows who survived it, unless all its children did in the earlier generations."""
        if self._are_culled:
            return None
        return self._whole(last, []) or (self._children(last) if self._is_unsure else None)

    def _decide(self, direction: Direction) -> list[bool] | None:
        if (maximize := direction.maximize) is not None:
            self._run.recorder.infer_direction(maximize)
        return maximize


def _founders(calls: list[Call], parents: list[Call]) -> list[Call]:
    """Leave out a long stretch of new genomes from another line, such as the points of a plot."""
    used = {*parents, *(call.first for call in calls)}
    lines = {call.site.own for call in calls if call in used}
    n_founders = sum(call.site.own in lines for call in calls)
    stretches = (list(stretch) for _, stretch in groupby(calls, attrgetter("site.own")))
    kept = (
        s for s in stretches if s[0].first or s[0].site.own in lines or 4 * len(s) <= n_founders
    )
    return [call for stretch in kept for call in stretch] if lines else calls
