"""What "better" means in a run."""

from dataclasses import dataclass

import numpy as np

from evotrace.model._problem import Problem
from evotrace.model._schema import FloatArray, IntArray


@dataclass(frozen=True)
class Objectives:
    """A run's objectives and constraints.

    Attributes:
        maximize: For each objective, whether larger is better.
        names: Of the objectives. By default ``fitness``, or ``fitness_0``, ``fitness_1``...
        constraint_names: By default ``constraint_0``, ``constraint_1``...

    The others are as in ``Problem``.
    """

    maximize: tuple[bool, ...]
    weights: tuple[float, ...] | None = None
    equalities: int = 0
    tolerance: float = 0.0
    inequality_tolerance: float = 0.0
    violation_tolerance: float = 0.0
    lexicographic: bool = False
    optimum: tuple[float, ...] | None = None
    noisy: bool = False
    names: tuple[str, ...] = ()
    constraint_names: tuple[str, ...] = ()

    @classmethod
    def of(cls, problem: Problem, count: int, n_constraints: int = 0) -> "Objectives":
        """Fill in what the problem leaves open. Names and optima that do not fit are left out."""
        names = named(problem.objectives, "fitness", count)
        return cls(
            tuple(np.broadcast_to(problem.maximize or False, count).tolist()),
            problem.weights,
            problem.equalities or 0,
            problem.tolerance or 0.0,
            problem.inequality_tolerance or 0.0,
            problem.violation_tolerance or 0.0,
            bool(problem.lexicographic) and count > 1,
            problem.optimum if len(problem.optimum or ()) == count else None,
            bool(problem.noisy),
            ("fitness",) if names == ("fitness_0",) else names,
            named(problem.constraints, "constraint", n_constraints),
        )

    @property
    def count(self) -> int:
        return len(self.maximize)

    @property
    def is_pareto(self) -> bool:
        """Whether there are several objectives, and none comes before another."""
        return self.count > 1 and not self.lexicographic

    def costs(self, fitness: FloatArray) -> FloatArray:
        """Fitness turned so that less is better."""
        return fitness * np.where(self.maximize, -1.0, 1.0) if any(self.maximize) else fitness

    def violation(self, constraints: FloatArray) -> FloatArray:
        """Each individual's summed excess over its constraints: 0 when feasible."""
        if not constraints.shape[1]:
            return np.zeros(len(constraints))  # which takes no memory until it is written to
        total: FloatArray = np.maximum(self.excess(constraints), 0).sum(axis=1)
        total[total <= self.violation_tolerance] = 0
        return total

    def excess(self, constraints: FloatArray) -> FloatArray:
        """How far beyond its tolerance each constraint is: at most 0 when it is met."""
        excess = constraints - self.inequality_tolerance
        if count := self.equalities:
            excess[:, -count:] = np.abs(constraints[:, -count:]) - self.tolerance
        return excess


def named(names: tuple[str, ...] | None, prefix: str, count: int) -> tuple[str, ...]:
    return names if names and len(names) == count else tuple(f"{prefix}_{k}" for k in range(count))


def scalar_score(costs: FloatArray, violation: FloatArray) -> FloatArray:
    """One cost per individual.

    Several objectives are each scaled to 0..1 over the run's non-dominated front, and then
    averaged. The lowest score is therefore always on that front.
    """
    if costs.shape[1] == 1:
        return costs[:, 0]
    import moocore

    finite = np.isfinite(costs).all(axis=1)
    feasible = finite & (violation == 0)
    usable = costs[feasible if feasible.any() else finite] / 2  # halved: ranges cannot overflow
    with np.errstate(invalid="ignore", over="ignore"):
        if len(usable):
            front = usable[moocore.is_nondominated(usable)]
            width, spread = np.ptp(front, axis=0), np.ptp(usable, axis=0)
            scale = np.where(width > 0, width, np.where(spread > 0, spread, 1.0))
            costs = (costs / 2 - front.min(axis=0)) / scale
        score: FloatArray = costs.mean(axis=1)
    return score


def dense_rank(
    score: FloatArray, violation: FloatArray, tie_breaks: FloatArray | None = None
) -> IntArray:
    """Rank by violation, by score and by each column of ``tie_breaks``, with NaN scores last."""
    rank = np.unique(score, return_inverse=True)[1]
    for column in () if tie_breaks is None else tie_breaks.T:
        order = np.unique(column, return_inverse=True)[1]
        rank = np.unique(rank * len(score) + order, return_inverse=True)[1]
    if violation.any():
        level = np.unique(np.where(np.isnan(score), np.nan, violation), return_inverse=True)[1]
        rank = np.unique(level * len(score) + rank, return_inverse=True)[1]
    return rank.astype(np.int64, copy=False)
