"""What one run had achieved after each evaluation."""

import hashlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evotrace import metrics
from evotrace.model import FloatArray, IntArray, Run


@dataclass(frozen=True)
class Records:
    """The least cost so far, kept as the moments at which it fell."""

    evaluations: IntArray
    costs: FloatArray

    @classmethod
    def of(cls, evaluations: IntArray, costs: FloatArray) -> "Records":
        """Keep the costs that beat all earlier ones. NaN beats nothing."""
        least = np.fmin.accumulate(np.concatenate([[np.inf], costs]))
        fell = np.flatnonzero(least[1:] < least[:-1])
        return cls(evaluations[fell], costs[fell])

    def after(self, budgets: ArrayLike) -> FloatArray:
        """The least cost within each budget; infinite before the first record."""
        position = np.searchsorted(self.evaluations, budgets, side="right")
        return np.asarray(np.concatenate([[np.inf], self.costs])[position])

    def reaching(self, targets: FloatArray, budget: int) -> FloatArray:
        """The evaluations that each target took; infinite if it took more than the budget."""
        needed = np.append(self.evaluations, np.inf)[np.searchsorted(-self.costs, -targets)]
        return np.where(needed <= budget, needed, np.inf)


@dataclass(frozen=True)
class Progress:
    """All that the comparison of results needs from one run.

    Attributes:
        best: The feasible records; None with several objectives.
        violation: The records of constraint violation; None without constraints.
        corners: With several objectives, the least and greatest costs on the run's front.
        digest: Equal for runs with equal fitness throughout.
    """

    best: Records | None
    violation: Records | None
    corners: FloatArray | None
    digest: bytes

    @classmethod
    def of(cls, run: Run) -> "Progress":
        spent = evaluations_spent(run)
        violation = Records.of(spent, run.violation) if run.constraints.shape[1] else None
        digest = hashlib.sha1(run.fitness.tobytes(), usedforsecurity=False).digest()
        if run.objectives.count > 1:
            return cls(None, violation, _corners(run), digest)
        costs = np.where(run.violation == 0, run.score, np.nan) if violation else run.score
        return cls(Records.of(spent, costs), violation, None, digest)


def evaluations_spent(run: Run) -> IntArray:
    """The run's count of evaluations at each row. Adopted individuals cost none."""
    if run.n_evaluations == len(run):
        return np.arange(1, len(run) + 1)
    return np.maximum(np.cumsum(~run.adopted), 1)


def genome_digest(run: Run) -> bytes:
    """Equal for runs with equal genomes throughout."""
    genomes = run.genomes
    parts = [genomes.matrix().tobytes()] if genomes.is_matrix else genomes.tokens().keys()
    return hashlib.sha1(b"".join(parts), usedforsecurity=False).digest()


def _usable(run: Run) -> NDArray[np.intp]:
    return np.flatnonzero(np.isfinite(run.costs).all(axis=1) & (run.violation == 0))


def _corners(run: Run) -> FloatArray | None:
    import moocore

    costs = run.costs[_usable(run)]
    if not len(costs):
        return None
    front = costs[moocore.is_nondominated(costs)]
    return np.array([front.min(axis=0), front.max(axis=0)])


def hypervolume_records(run: Run, box: FloatArray, budgets: IntArray) -> tuple[Records, bool]:
    """The share of the box that the run dominates within each budget, negated to be a cost.

    Returns:
        The records, and whether any is an estimate.
    """
    import moocore

    rows = _usable(run)
    costs = (run.costs[rows] / 2 - box[0] / 2) / (box[1] / 2 - box[0] / 2)  # halves cannot overflow
    batches = np.split(costs, np.searchsorted(evaluations_spent(run)[rows], budgets, side="right"))
    front, volumes = costs[:0], [(0.0, False)]
    for batch in batches[:-1]:
        if len(inside := batch[(batch < 1).all(axis=1)]):
            front = moocore.filter_dominated(np.concatenate([front, inside]))
        is_new = len(inside) > 0
        volumes.append(
            metrics.dominated_volume(front, np.ones(len(box[0]))) if is_new else volumes[-1]
        )
    values, is_estimate = np.array(volumes[1:]).T
    return Records.of(budgets, -values), bool(is_estimate.any())
