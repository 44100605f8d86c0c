"""Running figures of one run, fed with each commit's new rows, in bounded memory."""

import math
from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np

from evotrace.live import thresholds
from evotrace.live._variety import Variety
from evotrace.model import (
    Array,
    ArraySpec,
    FloatArray,
    IntArray,
    Objectives,
    Problem,
    Tokens,
    row_hashes,
    segment_names,
)

_MAX_UNFINISHED = 200_000
_HISTORY = 256
_SAMPLES_PER_UPDATE = 12
_RATE_SECONDS = 5.0


class Pulse:
    """What the live summary shows. With several objectives, gains are those of each alone.

    Attributes:
        best: The best feasible value of each objective, in the user's sign.
        median: The last population's median of the first objective.
        history: ``(evaluation, best so far)`` of the first objective, thinned as it grows.
        last_gain: The generation in which ``best`` last improved.
        distinct: The share of the last population's genomes that differ.
        spread: Its mean distance from its centre, as a share of the first population's.
        variety: How much the latest genomes differ.
    """

    def __init__(self) -> None:
        self.evaluations = self.generations = self.last_gain = 0
        self.best: FloatArray = np.empty(0)
        self.median = self.distinct = self.spread = self.rate = math.nan
        self.variety = Variety()
        self.history: list[tuple[int, float]] = []
        self._seen = self._invalid = 0
        self._collapsed_since = math.inf
        self._first_spread: float | None = None
        self._moments: deque[tuple[float, int]] = deque()
        # The individuals that the next population may hold: ids, first objective, genomes.
        self._ids: IntArray = np.empty(0, np.int64)
        self._values: FloatArray = np.empty(0)
        self._genomes: Array = np.empty((0, 0))

    @property
    def findings(self) -> list[str]:
        """The findings that running counts can tell."""
        variety, is_healthy = self.variety, self.variety.is_healthy
        idle = self.generations - 1 - self.last_gain
        on_plateau = len(self.best) == 1 and thresholds.is_long_idle(idle, self.generations)
        is_concentrated = max(variety.repeats, 1 - self.distinct) >= thresholds.CONCENTRATION
        has_converged = on_plateau and is_healthy and (variety.is_real or is_concentrated)
        waste = thresholds.WASTED_SHARE if variety.is_real else thresholds.WASTED_SHARE_DISCRETE
        is_clones = self.generations - self._collapsed_since >= thresholds.COLLAPSED_GENERATIONS
        repeats = self._seen >= thresholds.WASTED_MIN_EVALUATIONS and variety.repeats >= waste
        holds = {
            "invalid fitness": self._invalid > thresholds.INVALID_SHARE * self._seen,
            "collapsed": is_clones and not is_healthy,
            "wasted evaluations": repeats and not is_healthy,
            "stalled": on_plateau and not has_converged,
            "converged": has_converged,
        }
        return [name for name, is_true in holds.items() if is_true]

    def update(
        self,
        attributes: Mapping[str, Any],
        specs: Mapping[str, ArraySpec],
        lengths: Mapping[str, int],
        rows: Mapping[str, Array],
        now: float,
        briefly: bool = False,
    ) -> None:
        """Take in the last ``rows`` of arrays that now have these ``lengths``.

        With ``briefly``, only what later updates depend on is brought up to date.
        """
        total = lengths.get("parentage", 0)
        self.evaluations = total - lengths.get("adopted", 0)
        self.generations = lengths.get("born_end", 0)
        self._time(now)
        ends = rows.get("born_end", np.empty(0, np.int64))
        fitness = rows.get("fitness", np.empty((0, 1)))
        if len(fitness):
            objectives = Objectives.of(Problem.of(attributes), fitness.shape[1])
            self._gains(objectives, fitness, rows.get("constraints"), ends - total + len(fitness))
        genomes = _last_genomes(specs, rows)
        if len(genomes):
            self.variety.follow(genomes)
            if not briefly:
                self.variety.count(genomes)
        values = fitness[len(fitness) - len(genomes) :, 0]
        if len(ends):
            sizes = np.diff(rows["members_end"], prepend=lengths["members"] - len(rows["members"]))
            members = rows["members"][-sizes[-1] :]
            if self._first_spread is None and self.generations == len(ends):
                first = self._find(rows["members"][: sizes[0]], total, values, genomes)[2]
                self._first_spread = _spread(first)
            ids, member_values, member_genomes = self._find(members, total, values, genomes)
            if len(ids) == len(members) and not briefly:
                self._population(member_values, member_genomes)
            unfinished = np.arange(max(ends[-1], total - _MAX_UNFINISHED), total)
            wanted = np.append(np.sort(members), unfinished)
        elif self.generations or total <= _MAX_UNFINISHED:
            wanted = np.append(self._ids, np.arange(total - len(values), total))[-_MAX_UNFINISHED:]
        else:  # a run without generations has no population to wait for
            wanted = self._ids[:0]
        self._ids, self._values, self._genomes = self._find(wanted, total, values, genomes)

    def _time(self, now: float) -> None:
        moments = self._moments
        if not moments or moments[-1][1] != self.evaluations:
            moments.append((now, self.evaluations))
        while len(moments) > 2 and now - moments[1][0] > _RATE_SECONDS:
            moments.popleft()
        if moments[-1][0] > moments[0][0]:
            self.rate = (self.evaluations - moments[0][1]) / (moments[-1][0] - moments[0][0])

    def _gains(
        self, objectives: Objectives, fitness: FloatArray, constraints: Array | None, ends: IntArray
    ) -> None:
        self._seen += len(fitness)
        costs, is_fine = objectives.costs(fitness), np.isfinite(fitness)
        if constraints is not None:
            violation = objectives.violation(constraints)[:, None]
            costs = np.where(violation == 0, costs, np.nan)
            is_fine |= violation > 0  # frameworks may store infinity for the infeasible
        if not is_fine.all():
            self._invalid += len(fitness) - int(is_fine.all(axis=1).sum())
        before = objectives.costs(self.best) if len(self.best) else np.full(costs.shape[1], np.nan)
        lowest = np.array([np.fmin.reduce(column) for column in costs.T])
        first_generation = self.generations - len(ends)
        for k in np.flatnonzero((lowest < before) | (np.isnan(before) & ~np.isnan(lowest))):
            row = np.argmax(costs[:, k] == lowest[k])
            born = first_generation + int(np.searchsorted(ends, row, side="right"))
            self.last_gain = max(self.last_gain, born)
        self.best = objectives.costs(np.fmin(before, lowest))

        starts = np.arange(0, len(costs), -(-len(costs) // _SAMPLES_PER_UPDATE))
        so_far = np.fmin(before[0], np.fmin.accumulate(np.fmin.reduceat(costs[:, 0], starts)))
        sign = -1.0 if objectives.maximize[0] else 1.0
        moments = self._seen - len(costs) + starts
        self.history += zip(moments.tolist(), (sign * so_far).tolist(), strict=True)
        if len(self.history) > 2 * _HISTORY:
            # Thinned evenly over the evaluations, so that the early run keeps its detail.
            slots = {moment * _HISTORY // self._seen: (moment, v) for moment, v in self.history}
            self.history = [self.history[0], *slots.values()]

    def _find(
        self, ids: IntArray, total: int, values: FloatArray, genomes: Array
    ) -> tuple[IntArray, FloatArray, Array]:
        """Those of the individuals that are among the new rows or the kept ones."""
        start = total - len(values)
        new, old = ids[ids >= start], ids[ids < start]
        if len(genomes) and self._genomes.shape[1:] != genomes.shape[1:]:
            return new, values[new - start], genomes[new - start]
        kept = np.searchsorted(self._ids, old)
        kept = kept[np.append(self._ids, -1)[kept] == old]
        fresh = genomes[new - start] if len(genomes) else self._genomes[:0]
        return (
            np.append(self._ids[kept], new),
            np.append(self._values[kept], values[new - start]),
            np.concatenate([self._genomes[kept], fresh]) if len(kept) else fresh,
        )

    def _population(self, values: FloatArray, genomes: Array) -> None:
        values = np.sort(values[~np.isnan(values)])
        middle = values[(len(values) - 1) // 2 : len(values) // 2 + 1].tolist()
        self.median = sum(value / len(middle) for value in middle) if middle else math.nan
        size, distinct = len(genomes), len(set(row_hashes(genomes).tolist()))
        self.distinct = distinct / size
        if self._first_spread:
            self.spread = _spread(genomes) / self._first_spread
        if (
            size < thresholds.COLLAPSED_MIN_POPULATION
            or 1 - (distinct - 1) / (size - 1) < thresholds.CLONE_SHARE
        ):
            self._collapsed_since = math.inf
        else:
            self._collapsed_since = min(self._collapsed_since, self.generations - 1)


def _last_genomes(specs: Mapping[str, ArraySpec], rows: Mapping[str, Array]) -> Array:
    """The new rows of the last segment. Ragged genomes are stood in for by a hash each."""
    name = ["genome", *segment_names("genome", specs)][-1]
    if len(matrix := rows.get(name, np.empty(0))):
        return matrix.reshape(len(matrix), -1)
    if not len(ends := rows.get(f"{name}_end", np.empty(0))):
        return np.empty((0, 0))
    codes = rows[f"{name}_code"]
    tokens = Tokens(codes, rows[f"{name}_value"], ends - (ends[-1] - len(codes)), ())
    return np.array([hash(key) for key in tokens.keys()]).view(np.uint64)[:, None]  # noqa: SIM118


def _spread(genomes: Array) -> float:
    if not len(genomes) or genomes.dtype == np.uint64:
        return 0.0
    with np.errstate(all="ignore"):
        offsets = genomes - genomes.mean(axis=0)
        return float(np.sqrt((offsets * offsets).sum(axis=1)).mean())
