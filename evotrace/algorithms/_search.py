"""What the box-bounded optimisers share: the budget, the objective and the recording."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from evotrace._checks import whole_number
from evotrace.errors import InputError
from evotrace.model import (
    Bounds,
    FloatArray,
    IntArray,
    Objective,
    Parentage,
    Problem,
    Seed,
    as_values,
    finite_box,
)
from evotrace.recording import (
    as_settings,
    call_objective,
    current_session,
)


@dataclass(frozen=True)
class Result:
    """The outcome of an optimisation.

    Attributes:
        x: The best point evaluated.
        fitness: Its objective value, as the objective gave it.
        n_evaluations: Points evaluated.
        n_generations: Populations formed, the first included.
        history: With ``history=True``, every point and its value in order of evaluation,
            shaped (n, D) and (n,).
    """

    x: NDArray[Any]
    fitness: float
    n_evaluations: int
    n_generations: int
    history: tuple[FloatArray, FloatArray] | None = field(default=None, repr=False)


class Search:
    """One optimisation. Its methods deal in costs: lower is better, and NaN becomes infinity."""

    def __init__(
        self,
        source: str,
        objective: Objective,
        bounds: Bounds,
        *,
        budget: int,
        dimension: int | None,
        seed: Seed,
        vectorized: bool,
        maximize: bool,
        history: bool,
        record: bool,
        settings: Mapping[str, Any],
        confined: bool = True,
    ) -> None:
        if not callable(objective):
            raise InputError(f"The objective must be a function, not {type(objective).__name__}.")
        if dimension is not None:
            dimension = whole_number("dimension", dimension, at_least=1)
        self.lower, self.upper = finite_box(bounds, dimension)
        self.budget = self.remaining = whole_number("budget", budget, at_least=1)
        self.rng = np.random.default_rng(seed)
        self._objective = objective
        self._vectorized = vectorized
        self._sign = -1.0 if maximize else 1.0
        self._generations = 0
        self._best: tuple[FloatArray, float] | None = None
        self._best_cost = math.inf
        self._history = (
            (np.empty((self.budget, len(self.lower))), np.empty(self.budget)) if history else None
        )
        session = current_session()
        self._run = None
        if record and session is not None:
            # A search that only starts in the box has no bounds to declare.
            box = (self.lower, self.upper) if confined else None
            self._run = session.start(
                source,
                Problem(bounds=box, maximize=maximize),
                settings=as_settings({**settings, "budget": self.budget}),
                objective=objective,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if self._run is not None:
            self._run.close(error)

    def uniform(self, count: int) -> FloatArray:
        """Points drawn uniformly from the box."""
        return self.lower + (self.upper - self.lower) * self.rng.random((count, len(self.lower)))

    def evaluate(
        self,
        points: FloatArray,
        parents: IntArray | None = None,
        operators: list[str] | None = None,
    ) -> tuple[FloatArray, IntArray]:
        """Costs and ids of as many leading points as the budget allows.

        Args:
            points: Shape (n, D).
            parents: IntArray, shape (n, k), padded with -1. Without them the points are founders.
            operators: One name per point.
        """
        points = points[: self.remaining]
        count = len(points)
        if not self._vectorized:
            # Each is handed over before the next starts, which may take minutes or never end.
            families = [()] * count if parents is None else parents[:count].tolist()
            names: Sequence[str | None] = operators if operators else [None] * count
            each_cost, each_id = zip(*map(self.evaluate_one, points, families, names), strict=True)
            return np.array(each_cost), np.array(each_id)

        result, seconds = call_objective(self._objective, points.copy())
        values = as_values(result, count)
        costs = self._sign * values
        costs[np.isnan(costs)] = np.inf
        best = int(costs.argmin())
        if costs[best] < self._best_cost or self._best is None:
            self._best, self._best_cost = (points[best].copy(), values[best]), costs[best]
        start = self.budget - self.remaining
        self.remaining -= count
        if self._history is not None:
            self._history[0][start : start + count] = points
            self._history[1][start : start + count] = values
        if self._run is not None:
            self._run.evaluated_batch(
                range(start, start + count),
                points,
                values,
                parents=None
                if parents is None
                else [[p for p in row if p >= 0] for row in parents[:count].tolist()],
                operator=operators and operators[:count],
                parentage=Parentage.FOUNDER if parents is None else Parentage.EXACT,
                seconds=np.full(count, seconds / count),
            )
        return costs, np.arange(start, start + count)

    def evaluate_one(
        self, point: FloatArray, parents: Sequence[int], operator: str | None
    ) -> tuple[float, int]:
        """Cost and id of one point. ``parents`` is a sequence of ids, empty for a founder."""
        # The objective gets a copy, since it may keep or change what it is given.
        value, seconds = call_objective(
            self._objective, point[None].copy() if self._vectorized else point.copy()
        )
        if not isinstance(value, float):
            value = as_values(value, 1).item()
        cost = self._sign * float(value)
        if cost != cost:
            cost = math.inf
        if cost < self._best_cost or self._best is None:
            self._best, self._best_cost = (point.copy(), value), cost
        row = self.budget - self.remaining
        self.remaining -= 1
        if self._history is not None:
            self._history[0][row] = point
            self._history[1][row] = value
        if self._run is not None:
            family = [parent for parent in parents if parent >= 0]
            operators = (operator,) if operator else ()
            kind = Parentage.EXACT if family else Parentage.FOUNDER
            self._run.evaluated(
                row, point.copy(), value, family, operators, parentage=kind, seconds=seconds
            )
        return cost, row

    def end_generation(self, ids: IntArray | list[int]) -> None:
        """Close a generation whose population is these individuals."""
        self._generations += 1
        if self._run is not None:
            self._run.population(np.asarray(ids).tolist())

    def result(self) -> Result:
        """The best point so far."""
        assert self._best is not None
        x, fitness = self._best
        evaluations = self.budget - self.remaining
        return Result(x, float(fitness), evaluations, self._generations, self._history)
