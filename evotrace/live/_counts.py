"""The figures of a run that are kept up to date row by row, in bounded memory."""

import math
from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np

from evotrace.live import _archive
from evotrace.model import NOT_EVALUATED, Array, FloatArray, IntArray, Objectives, Problem, Run

ARRAYS = ("fitness", "constraints", "born_end", "unseen", *_archive.ARRAYS)
_HISTORY = 256
_SAMPLES_PER_UPDATE = 12
_RATE_SECONDS = 5.0


class RunningCounts:
    """Is fed each commit's new rows of ``ARRAYS``.

    Attributes:
        best: The best feasible value of each objective, in the user's sign. In a lexicographic
            run, of the first alone.
        history: ``(individuals, best so far)`` of the first objective, thinned as it grows.
        last_gain: The generation in which ``best`` last improved.
    """

    def __init__(self) -> None:
        self.evaluations = self.generations = self.last_gain = 0
        self.best: FloatArray = np.empty(0)
        self.rate = math.nan
        self.has_archive, self.archive = False, _archive.RunningArchive()
        self.history: list[tuple[int, float]] = []
        self._seen = self._unseen = 0
        self._moments: deque[tuple[float, int]] = deque()

    def update(
        self,
        attributes: Mapping[str, Any],
        lengths: Mapping[str, int],
        rows: Mapping[str, Array],
        now: float,
    ) -> None:
        """Take in the last ``rows`` of arrays that now have these ``lengths``."""
        total = lengths.get("parentage", 0)
        if len(unseen := rows.get("unseen", np.empty(0))):
            self._unseen = int(unseen[-1])
        marked = sum(lengths.get(mark.array, 0) for mark in NOT_EVALUATED)
        self.evaluations = total - marked + self._unseen
        self.generations = lengths.get("born_end", 0)
        self.has_archive = "archive_end" in lengths
        if self.has_archive or not self.generations:
            self.archive.update(lengths, rows, attributes.get("maximize", [False])[0])
        self._time(now)
        # Where rows are amended later, only ``recount`` knows which is the best.
        is_amended = "late_constraints" in lengths or "late_fitness" in lengths
        if len(fitness := rows.get("fitness", np.empty(0))) and not is_amended:
            objectives = Objectives.of(Problem.of(attributes), fitness.shape[1])
            constraints = rows.get("constraints")
            violation = None if constraints is None else objectives.violation(constraints)
            ends = rows.get("born_end", np.empty(0, np.int64)) - total + len(fitness)
            self._seen = total - len(fitness)
            self._gains(objectives, fitness, violation, ends, _SAMPLES_PER_UPDATE)

    def recount(self, run: Run) -> None:
        """Start again from the whole run, which may hold rows and amendments that never came by."""
        self.best, self.history, self.last_gain, self._seen = np.empty(0), [], 0, 0
        self.evaluations, self.generations = run.n_evaluations, run.n_generations
        self.archive.recount(run)
        self._gains(run.objectives, run.fitness, run.violation, run.born_end, _HISTORY)

    def _time(self, now: float) -> None:
        moments = self._moments
        if not moments or moments[-1][1] != self.evaluations:
            moments.append((now, self.evaluations))
        while len(moments) > 2 and now - moments[1][0] > _RATE_SECONDS:
            moments.popleft()
        if moments[-1][0] > moments[0][0]:
            self.rate = (self.evaluations - moments[0][1]) / (moments[-1][0] - moments[0][0])

    def _gains(
        self,
        objectives: Objectives,
        fitness: FloatArray,
        violation: FloatArray | None,
        ends: IntArray,
        n_samples: int,
    ) -> None:
        signs = np.where(objectives.maximize, -1.0, 1.0)[: 1 if objectives.lexicographic else None]
        costs = objectives.costs(fitness)[:, : len(signs)]
        if violation is not None and violation.any():
            costs = np.where(violation[:, None] == 0, costs, np.nan)
        before = signs * (self.best if len(self.best) == len(signs) else np.nan)
        lowest = np.array([np.fmin.reduce(column) for column in costs.T])
        first_generation = self.generations - len(ends)
        for k in np.flatnonzero((lowest < before) | (np.isnan(before) & ~np.isnan(lowest))):
            row = np.argmax(costs[:, k] == lowest[k])
            born = first_generation + int(np.searchsorted(ends, row, side="right"))
            self.last_gain = max(self.last_gain, born)
        self.best = signs * np.fmin(before, lowest)

        starts = np.arange(0, len(costs), -(-len(costs) // n_samples))
        so_far = np.fmin(before[0], np.fmin.accumulate(np.fmin.reduceat(costs[:, 0], starts)))
        moments = self._seen + starts
        self._seen += len(costs)
        self.history += zip(moments.tolist(), (signs[0] * so_far).tolist(), strict=True)
        if len(self.history) > 2 * _HISTORY:
            # Thinned evenly over the run, so that its beginning keeps its detail.
            slots = {moment * _HISTORY // self._seen: (moment, v) for moment, v in self.history}
            self.history = [self.history[0], *slots.values()]
