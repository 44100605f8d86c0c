"""What one run had achieved after each evaluation."""

import hashlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evotrace.analysis.comparison._axis import Axis
from evotrace.model import FloatArray, IntArray, Run


@dataclass(frozen=True)
class Records:
    """The least cost so far, kept as the moments at which it fell."""

    evaluations: IntArray
    costs: FloatArray

    @classmethod
    def of(cls, evaluations: IntArray, costs: FloatArray) -> "Records":
        """Keep the costs that beat all earlier ones. NaN beats nothing."""
        fell = falls(costs)
        return cls(evaluations[fell], costs[fell])

    def after(self, budgets: ArrayLike) -> FloatArray:
        """The least cost within each budget; infinite before the first record."""
        position = self.evaluations.searchsorted(budgets, side="right")
        return np.asarray(np.concatenate([[np.inf], self.costs])[position])

    def reaching(self, targets: FloatArray, budget: int) -> FloatArray:
        """The evaluations that each target took; infinite if it took more than the budget."""
        needed = np.concatenate([self.evaluations, [np.inf]])[(-self.costs).searchsorted(-targets)]
        return np.where(needed <= budget, needed, np.inf)


NO_RECORDS = Records(np.empty(0, np.int64), np.empty(0))


def falls(costs: FloatArray) -> NDArray[np.intp]:
    """The positions of the costs that are below all earlier ones."""
    least = np.fmin.accumulate(np.concatenate([[np.inf], costs]))
    return np.flatnonzero(least[1:] < least[:-1])


@dataclass(frozen=True)
class ArchiveProgress:
    """An archive at the end of each generation. Fitness is given as costs.

    Attributes:
        costs: The sum over its elites.
        worst: Of any elite that it ever had.
        cells: How many elites it could hold in the end; None without a limit.
    """

    spent: IntArray
    sizes: IntArray
    coverage: FloatArray
    costs: FloatArray
    offset: float
    worst: float
    cells: int | None

    @classmethod
    def of(cls, run: Run, spent: IntArray) -> "ArchiveProgress | None":
        if (archive := run.archive) is None:
            return None
        costs, layout = run.costs[:, 0], archive.layout()
        ever = costs[archive.stays.ids]
        return cls(
            spent[run.born_end - 1],
            archive.sizes,
            archive.coverage,
            archive.totals(costs),
            -layout.offset if run.objectives.maximize[0] else layout.offset,
            float(ever[np.isfinite(ever)].max(initial=-np.inf)),
            layout.n_cells,
        )


@dataclass(frozen=True)
class Progress:
    """All that the comparison of results needs from one run.

    Attributes:
        best: The feasible records of the first objective; none for a Pareto run.
        violation: The records of constraint violation; None without constraints.
        in_order: With lexicographic objectives, the records with a column for each.
        corners: In a Pareto run, the least and greatest costs on its front.
        digest: Equal for runs with equal fitness throughout.
    """

    best: Records = NO_RECORDS
    violation: Records | None = None
    in_order: Records = NO_RECORDS
    corners: FloatArray | None = None
    digest: bytes = b""
    archive: ArchiveProgress | None = None

    @classmethod
    def of(cls, run: Run, axis: Axis) -> "Progress":
        if not len(run):
            return cls()
        spent, objectives = axis.spent(run), run.objectives
        violation = Records.of(spent, run.violation) if objectives.constraint_names else None
        digest = hashlib.sha1(run.fitness.tobytes(), usedforsecurity=False).digest()
        if objectives.is_pareto:
            return cls(violation=violation, corners=_corners(run), digest=digest)
        costs = np.where(run.violation == 0, run.costs[:, 0], np.nan) if violation else run.score
        in_order = NO_RECORDS
        if objectives.lexicographic:
            fell = falls(np.where(np.isnan(costs), np.nan, run.rank))
            in_order = Records(spent[fell], run.costs[fell])
        archive = ArchiveProgress.of(run, spent)
        return cls(Records.of(spent, costs), violation, in_order, digest=digest, archive=archive)


def genome_digest(run: Run) -> bytes:
    """Equal for runs with equal genomes throughout."""
    genomes = run.genomes
    parts = [genomes.matrix().tobytes()] if genomes.is_matrix else genomes.tokens().keys()
    return hashlib.sha1(b"".join(parts), usedforsecurity=False).digest()


def usable_rows(run: Run) -> NDArray[np.intp]:
    """The feasible individuals whose objectives are all finite."""
    return np.flatnonzero(np.isfinite(run.costs).all(axis=1) & (run.violation == 0))


def _corners(run: Run) -> FloatArray | None:
    import moocore

    costs = run.costs[usable_rows(run)]
    if not len(costs):
        return None
    front = costs[moocore.is_nondominated(costs)]
    return np.array([front.min(axis=0), front.max(axis=0)])
