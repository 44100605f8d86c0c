"""Where one generation ends and the next begins.

A generation is one turn of the loop that carries descent: the outermost that comes round between
a child's birth and its own breeding. Where that loop makes only a child or two at each turn, a
generation is as many children as there were founders.
"""

from typing import NamedTuple

from evotrace.tracing._call import Call
from evotrace.tracing.breeding._phases import AGAIN, Loop, Phase

_FEW = 4
_MOST_ROWS = 5000


class Round(NamedTuple):
    """A generation's calls, and the phases of breeding among them."""

    calls: list[Call]
    phases: list[Phase]
    #: How many of its calls came before its last phase.
    n_early: int


class _Start(NamedTuple):
    """A phase, and how many calls and children the generation had before it."""

    phase: Phase
    n_calls: int
    n_children: int


class Rounds:
    """Cuts a run's calls into generations.

    Attributes:
        is_counted: Whether any were cut by counting children, and not at the program's own turn.
    """

    def __init__(self, size: int, founders_loops: tuple[Loop, ...]) -> None:
        self.is_counted = False
        self._size, self._founders_loops = size, founders_loops
        self._calls: list[Call] = []
        self._starts: list[_Start] = []
        self._born: dict[Call, int] = {}  # in which phase
        self._turned: dict[Loop, int] = {}  # before which phase, the last time
        self._loops: tuple[Loop, ...] = ()  # the generations' own, and those around it
        self._inside: tuple[Loop, ...] = ()
        self._member_loop: Loop | None = None
        self._n_children = 0

    def add(self, call: Call) -> None:
        self._calls.append(call)
        if call.first is None:
            self._n_children += 1
            if not call.has_twin:  # or its twin's breeding could be taken for its own
                self._born[call] = len(self._starts) - 1

    def begin(self, phase: Phase) -> list[Round]:
        """A phase follows the calls so far. Give the generations that are now known to be over."""
        turn, last = phase.turn, len(self._starts)
        self._starts.append(_Start(phase, len(self._calls), self._n_children))
        if not last:
            return []
        if turn is not None:
            self._turned[turn] = last
            if turn in self._loops:
                return self._cut([last])
            if (
                (inner := self._member_loop) is not None
                and turn in phase.loops[:-1]
                and turn < inner
            ):
                return self._learn(turn)
        if self._member_loop is not None:
            is_full = turn == self._member_loop and self._n_children >= self._size
            self.is_counted |= is_full
            return self._cut([last]) if is_full else []
        for parent in phase.parents:
            if (birth := self._born.get(parent, -1)) >= 0:
                if self._turned.get(AGAIN, -1) > birth:
                    return self._cut([self._turned[AGAIN]])
                for loop in self._starts[birth].phase.loops:
                    is_across = self._turned.get(loop, -1) > birth and loop in phase.loops
                    if is_across and not (self._loops and loop in self._inside):
                        return self._learn(loop)
        is_long = len(self._calls) > max(_MOST_ROWS, 20 * self._size)
        return (
            (self._learn(min(self._turned)) if self._turned else self._cut([last]))
            if is_long
            else []
        )

    def finish(self) -> list[Round]:
        """Give the remaining generations. The last one has had no successor."""
        rounds = []
        if self._turned and not (self._loops or self._member_loop):
            turns = sum(start.phase.turn == min(self._turned) for start in self._starts)
            if self._n_children > _FEW * (turns + 1) or self._n_children > 2 * self._size:
                rounds = self._learn(min(self._turned))
        phases = [start.phase for start in self._starts]
        return [*rounds, Round(self._calls, phases, self._starts[-1].n_calls if phases else 0)]

    def _learn(self, loop: Loop) -> list[Round]:
        turns = [k for k, start in enumerate(self._starts) if k and start.phase.turn == loop]
        around = self._starts[turns[-1]].phase.loops
        if loop not in around:
            return self._cut(turns)
        around, self._inside = around[: around.index(loop) + 1], around[around.index(loop) + 1 :]
        n_children = self._starts[turns[-1]].n_children
        # A loop around it in the same function may come round without a sign.
        is_nested = any(a[0] == loop[0] and a not in self._founders_loops for a in around[:-1])
        each = n_children / len(turns)
        is_brood = each > (2 if turns[-1] < 2 * len(turns) else _FEW)  # made first, then scored
        if is_brood or (2 * each >= self._size and not is_nested) or self._member_loop:
            self._loops, self._member_loop = around, None
            return self._cut(turns)
        if 2 * n_children < self._size:  # children breed as soon as they are born
            self._member_loop = loop
            return []
        cuts: list[int] = []
        counted = 0
        for k in turns:
            if self._starts[k].n_children - counted >= self._size:
                cuts, counted = [*cuts, k], self._starts[k].n_children
        self.is_counted, self._inside = True, ()
        return self._cut(cuts or turns[-1:])

    def _cut(self, cuts: list[int]) -> list[Round]:
        starts, rounds, first = self._starts, [], 0
        for cut in cuts:
            begin = starts[first].n_calls
            calls, phases = self._calls[begin : starts[cut].n_calls], starts[first:cut]
            rounds.append(Round(calls, [each.phase for each in phases], phases[-1].n_calls - begin))
            first = cut
        _, n_calls, n_children = starts[first]
        self._starts = [_Start(p, a - n_calls, b - n_children) for p, a, b in starts[first:]]
        self._calls, self._n_children = self._calls[n_calls:], self._n_children - n_children
        self._born = {call: self._born[call] - first for call in self._calls if call in self._born}
        self._turned = {loop: k - first for loop, k in self._turned.items() if k > first}
        return rounds
