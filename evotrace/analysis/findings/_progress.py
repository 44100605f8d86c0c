"""How good the best solution was over time, and when it last really improved."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from evotrace.model import FloatArray, Run

# A gain is negligible when it is below all of these: a share of the run's whole gain, a share of
# how far the best tenth of late children fall short of the best, and a share of what is left to
# the optimum, or else to 0. Each alone misleads: the first after a terrible start, the second
# under large penalties, and the third when the fitness has a large offset.
SHARE_OF_GAIN = 0.01
SHARE_OF_SHORTFALL = 0.1
SHARE_OF_ERROR = 0.1
# With several objectives: this share of the front's distance from the ideal point.
SHARE_OF_FRONT = 0.01
N_DIRECTIONS = 16


class Progress:
    """One cost per generation, from the feasible individuals with a finite fitness.

    In a Pareto run the cost is the R2 indicator: the mean, over several directions, of the best
    weighted Chebyshev distance from the ideal point. Otherwise it is the first objective.

    Attributes:
        known: Whether any individual is feasible and finite. If not, nothing else is set.
        best: The best cost so far; infinite before the first such individual.
        present: The best cost within each population.
        first: The first generation with a finite cost.
        gain: How far ``best`` fell in all.
        tolerance: The largest gain that is negligible.
        plateau: The generation after which all further gains together were negligible.
    """

    def __init__(self, run: Run, fresh: NDArray[np.int64]) -> None:
        self._run = run
        usable = np.isfinite(run.costs).all(axis=1) & (run.violation == 0)
        self.known = bool(usable.any())
        if not self.known:
            return
        late = fresh[usable[fresh]] if usable[fresh].any() else np.flatnonzero(usable)
        late = late[-max(len(late) // 5, 1) :]
        starts = np.append(0, run.members_end[:-1])
        best, present, is_pareto = [], [], run.objectives.is_pareto
        for costs in _scalar_costs(run.costs[:, : None if is_pareto else 1], usable, late):
            best.append(np.minimum.accumulate(np.append(np.inf, costs))[run.born_end])
            present.append(np.minimum.reduceat(costs[run.members], starts))
        self.best: FloatArray = np.mean(best, axis=0)
        self.present: FloatArray = np.mean(present, axis=0)
        self.first = int(np.isfinite(self.best).argmax())
        self.gain = float(self.best[self.first] - self.best[-1])
        if is_pareto:
            self.tolerance = float(SHARE_OF_FRONT * self.best[-1])
        else:
            self.tolerance = self._negligible(0, self.best[self.first :], costs[late])
        self.plateau = self.reached(self.tolerance)
        if run.objectives.lexicographic:
            self._count_tie_breaks(usable)

    @property
    def last_clear_gain(self) -> int:
        """Like ``plateau``, but without the gains that count only next to a tiny shortfall."""
        best = self.best[self.first :]
        return self.reached(self._negligible(0, best, best[:1] + self.gain))

    @property
    def _goal(self) -> FloatArray:
        objectives = self._run.objectives
        return objectives.costs(np.array(objectives.optimum or [0.0] * objectives.count)) / 2

    def _negligible(self, objective: int, best: FloatArray, late: FloatArray) -> float:
        return float(
            min(
                SHARE_OF_GAIN * (best[0] - best[-1]),
                SHARE_OF_SHORTFALL * (np.quantile(late, 0.1) - best[-1]),
                SHARE_OF_ERROR * abs(best[-1] - self._goal[objective]),
            )
        )

    def _count_tie_breaks(self, usable: NDArray[np.bool_]) -> None:
        """Among those that tie with the best, a gain in the next objective is a gain too."""
        run, ids = self._run, np.flatnonzero(usable)
        for objective in range(1, run.objectives.count):
            earlier = run.costs[ids, objective - 1]
            ids = ids[earlier == earlier.min()]
            costs = run.costs[ids, objective] / 2
            best = np.minimum.accumulate(costs)
            if best[-1] < best[0]:
                tolerance = self._negligible(objective, best, costs[-max(len(ids) // 5, 1) :])
                last = ids[(best - best[-1] <= tolerance).argmax()]
                self.plateau = max(self.plateau, int(run.born[last]))

    def reached(self, remaining: float) -> int:
        """The first generation with at most this much gain still to come."""
        return int((self.best - self.best[-1] <= remaining).argmax())

    def share_after(self, generation: int) -> float:
        """The share of the whole gain that came after a generation."""
        remaining = self.best[max(generation, self.first)] - self.best[-1]
        return float(remaining / self.gain) if self.gain else 0.0

    def factor_after(self, generation: int) -> float:
        """How many times closer to the optimum, or else to 0, the best came after a generation."""
        before, after = self.best[[max(generation, self.first), -1]] - self._goal[0]
        return (
            float(before / after) if after < before and not self._run.objectives.is_pareto else 1.0
        )

    def fitness(self, cost: float) -> float:
        """The first objective's cost, as the user's own fitness."""
        return float(cost * (-2 if self._run.objectives.maximize[0] else 2))


def _scalar_costs(
    costs: FloatArray, usable: NDArray[np.bool_], late: NDArray[np.int64]
) -> Iterator[FloatArray]:
    # Halved, so that no difference of two costs overflows.
    columns = np.where(usable, costs.T / 2, np.inf)
    if len(columns) == 1:
        yield columns[0]
        return
    columns = np.ascontiguousarray(columns - columns.min(axis=1, keepdims=True))
    typical = np.median(columns[:, late], axis=1)
    typical = np.where(typical > 0, typical, columns[:, usable].max(axis=1))
    columns /= np.where(typical > 0, typical, 1)[:, None]
    for weights in np.random.default_rng(0).dirichlet(np.ones(len(columns)), N_DIRECTIONS):
        yield (columns * weights[:, None]).max(axis=0)
