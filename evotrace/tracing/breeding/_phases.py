"""Stretches of operator calls, and the loops of the program that they lie in.

Two places in a row show whether a loop came round between them: the later lies no further on, in
the same call of the same function.
"""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING

from evotrace.tracing._code import loops_in
from evotrace.tracing._sites import Site, n_shared, sites

if TYPE_CHECKING:
    from evotrace.tracing._call import Call
    from evotrace.tracing.breeding._operators import Use

#: The depth of its frame, its code's id, and its first and last offsets. Outer loops sort first.
Loop = tuple[int, int, int, int]
#: Stands for a loop when a function that has one is called again, from a later line.
AGAIN: Loop = 1 << 30, 0, 0, 0


class Phase:
    """The operator calls between two calls of the objective.

    Attributes:
        loops: Those around the first of them, the outer ones first.
        turn: The outermost loop that has come round since the previous phase began.
        parents: The individuals that were bred from, once for each time.
        n_made: How many children its operators on whole populations have made.
    """

    __slots__ = ("loops", "n_made", "parents", "turn", "uses")

    def __init__(self, loops: tuple[Loop, ...], turn: Loop | None) -> None:
        self.loops, self.turn, self.n_made = loops, turn, 0
        self.parents: list[Call] = []
        self.uses: list[Use] = []


class Path:
    """Follows the program from place to place.

    Attributes:
        n_phases: How many phases have begun.
        loops: Those of the last phase.
    """

    def __init__(self) -> None:
        self.site: Site = sites[0]
        self.invocations: Sequence[object] = ()
        self.n_phases = 0
        self.loops: tuple[Loop, ...] = ()
        self._turn: Loop | None = None
        self._turned_at: dict[Loop, int] = {}

    def advance(self, site: Site, invocations: Sequence[object], is_in_operator: bool) -> None:
        shared = n_shared(self.invocations, invocations)
        turn = _turn(self.site.serial, site.serial, shared, is_in_operator)
        self.site, self.invocations = site, invocations
        if turn is not None:
            self._turned_at[turn] = self.n_phases
            if self._turn is None or turn < self._turn:
                self._turn = turn

    def begin_phase(self) -> Phase:
        self.loops = loops_around(self.site.serial)
        phase, self._turn = Phase(self.loops, self._turn), None
        self.n_phases += 1
        return phase

    def has_turned(self, since: int, loops: Sequence[Loop], here: Site) -> bool:
        """Whether one of these loops is also around a site, and has come round since a phase."""
        around = loops_around(here.serial)
        return any(self._turned_at.get(loop, -1) >= since and loop in around for loop in loops)


@functools.cache
def loops_around(serial: int) -> tuple[Loop, ...]:
    """The loops around a site, the outer ones first."""
    site = sites[serial]
    frames = zip(reversed(site.lines), reversed(site.offsets), strict=True)
    return tuple(
        (depth, id(code), start, end)
        for depth, ((code, _), offset) in enumerate(frames)
        for start, end in loops_in(code)
        if start <= offset <= end
    )


@functools.lru_cache(maxsize=4096)
def _turn(earlier: int, later: int, shared: int, is_in_operator: bool) -> Loop | None:
    """The innermost loop that leads from one site to another, which share so many frames."""
    before, after = sites[earlier].offsets[::-1], sites[later].offsets[::-1]
    if not (shared := min(shared, len(before), len(after))):
        return None
    depth = next((k for k in range(shared) if before[k] != after[k]), shared - 1)
    is_same_call = is_in_operator and before[depth] == after[depth] and shared == len(before)
    if after[depth] > before[depth]:
        left = {loop[1:] for loop in loops_around(earlier) if loop[0] > depth}
        is_again = any(loop[0] > depth and loop[1:] in left for loop in loops_around(later))
        return AGAIN if is_again else None
    if is_same_call:
        return None
    common = [loop for loop in loops_around(later) if loop[0] == depth]
    return next((loop for loop in reversed(common) if loop in loops_around(earlier)), None)
