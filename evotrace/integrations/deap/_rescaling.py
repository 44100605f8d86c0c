"""Whether a program that changes the objective's result adds a penalty, or rescales it.

A penalised value is the fitness that counts. A rank, or a share of the generation's range, means
nothing beside another generation's, so there the objective's own result counts.
"""

import math
from itertools import pairwise

from evotrace.integrations.deap import _doubts
from evotrace.integrations.deap._lineage import State
from evotrace.integrations.deap._output import Output

_MOST_KEPT = 20_000
_FEWEST_VALUES = 5
Pair = tuple[float, float]  # as returned, and as assigned


class Rescaling:
    """Judges a run with one objective. Hold the session's lock to call its methods."""

    def __init__(self, output: Output) -> None:
        self._output = output
        self._is_relative = self._is_settled = self._spares_some = False
        self._kept: list[tuple[State, Pair]] = []
        self._n_judged = self._n_judged_before = 0

    def assigned(self, row: State, values: tuple[float, ...]) -> None:
        """The program has given these values to the individual whose result the row holds."""
        if len(values) > 1 or values == row.fitness:
            return row.amend("fitness", values)
        pair = row.fitness[0], values[0]
        if not (self._is_relative or self._is_settled):
            self._kept.append((row, pair))
        return self._store(row, pair)

    def generation_ended(self, n_births: int) -> None:
        new = self._kept[self._n_judged :]
        both = self._kept[self._n_judged_before :]
        self._n_judged_before, self._n_judged = self._n_judged, len(self._kept)
        # A penalty leaves the feasible ones as they were, and a rescaling hardly any.
        self._spares_some |= len(new) < 0.7 * n_births
        if not new or len(both) == len(new):
            return
        pairs = [pair for _, pair in both]
        before, now = pairs[: -len(new)], pairs[-len(new) :]
        direction = 0 if self._spares_some else _direction(now)
        if direction and direction == _direction(before) and _share_an_anchor(before, now):
            if not _direction(pairs):
                self._take_results(direction)
        elif _differ_for_one_genome(both):  # as under fitness sharing
            self._output.doubt(_doubts.RESCALED)
            self._is_settled = True
        if self._is_settled or self._is_relative or len(self._kept) > _MOST_KEPT:
            self._is_settled, self._kept = True, []

    def _take_results(self, direction: int) -> None:
        self._is_relative = True
        if direction < 0:
            self._output.run.recorder.describe(maximize=self._kept[0][0].species.weights[0] < 0)
        for row, pair in self._kept:
            self._store(row, pair)

    def _store(self, row: State, pair: Pair) -> None:
        row.amend("fitness", (pair[not self._is_relative],))
        row.amend("extras", {**(row.extras or {}), "returned": pair[0], "assigned": pair[1]})


def _direction(pairs: list[Pair]) -> int:
    """1 if the assigned values rise with the returned ones, -1 if they fall, and otherwise 0."""
    if (
        len({returned for returned, _ in pairs}) < _FEWEST_VALUES
        or len({each for _, each in pairs}) < 2
    ):
        return 0
    for sign in (1, -1):
        ordered = sorted((returned, sign * assigned) for returned, assigned in pairs)
        if all(a[1] <= b[1] for a, b in pairwise(ordered)):
            return sign
    return 0


def _share_an_anchor(before: list[Pair], now: list[Pair]) -> bool:
    """A rescaling pins the least, the greatest or the sum, whatever the objective gave."""
    these, those = ([assigned for _, assigned in pairs] for pairs in (before, now))
    return any(math.isclose(of(these), of(those), abs_tol=1e-9) for of in (min, max, sum))


def _differ_for_one_genome(kept: list[tuple[State, Pair]]) -> bool:
    first: dict[object, float] = {}
    return any(
        first.setdefault((row.gene_key(), returned), assigned) != assigned == assigned
        for row, (returned, assigned) in kept
    )
