"""Results against evaluations: fixed-budget and fixed-target curves, and the ECDF."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from evotrace.analysis._spacing import evenly
from evotrace.analysis.comparison._cohort import Cohort, reach_of
from evotrace.analysis.comparison._curves import Band, TargetBand, budgets_up_to
from evotrace.analysis.comparison._differences import Measure
from evotrace.analysis.comparison._progress import Records, hypervolume_records
from evotrace.analysis.comparison._runs import Workers
from evotrace.errors import EvotraceError
from evotrace.model import FloatArray, Run

_N_TARGETS = 51
_N_BUDGETS = 100
_N_VOLUMES = 25


@dataclass(frozen=True)
class Performance:
    """The results of groups of runs, as costs.

    Attributes:
        best: Each run's records.
        violation: Each run's records of constraint violation, where it has constraints.
        sign: Turns a cost into the value that the user knows.
        label: What that value is.
        given_targets: The user's targets, as costs.
        box: With several objectives, the costs at the ideal and at the reference point.
    """

    runs: Sequence[Run]
    groups: Mapping[str, list[int]]
    best: Sequence[Records]
    violation: Sequence[Records | None]
    budget: int
    sign: float
    label: str
    given_targets: FloatArray | None
    box: FloatArray | None

    @classmethod
    def of(cls, cohort: Cohort, workers: Workers, targets: FloatArray | None) -> "Performance":
        """Take the best fitness, or with several objectives the hypervolume, as the result."""
        objectives, box = cohort.runs[0].objectives, None
        if objectives.count == 1:
            sign, label = -1.0 if objectives.maximize[0] else 1.0, "best fitness"
            best = [progress.best for progress in cohort.progress if progress.best]
        else:
            sign, label, box = -1.0, "hypervolume", _shared_box(cohort)
            last = max(cohort.budget, *(run.n_evaluations for run in cohort.runs))
            budgets = np.union1d(*(budgets_up_to(n, _N_VOLUMES) for n in (cohort.budget, last)))
            measure = partial(hypervolume_records, box=box, budgets=budgets)
            volumes = workers.map(measure, cohort.runs, "the hypervolume")
            if len(volumes) < len(cohort.runs):  # they were all read a moment ago
                raise EvotraceError(workers.failures[-1])
            best = [records for records, _ in volumes.values()]
            if any(is_estimate for _, is_estimate in volumes.values()):
                label = "estimated hypervolume"
        violation = [progress.violation for progress in cohort.progress]
        costs = None if targets is None else sign * targets
        return cls(
            cohort.runs, cohort.groups, best, violation, cohort.budget, sign, label, costs, box
        )

    @cached_property
    def targets(self) -> FloatArray:
        """Costs to reach, from easy to hard.

        The optimum is unknown, so by default they are spread evenly, by rank, over the values
        that the runs passed through. No rescaling of fitness changes which runs reach them.
        """
        if self.given_targets is not None:
            return np.unique(self.given_targets)[::-1]
        budgets = budgets_up_to(self.budget, _N_BUDGETS)
        passed = np.unique([records.after(budgets) for records in self.best])
        return evenly(passed[np.isfinite(passed)][::-1], _N_TARGETS)

    @cached_property
    def needed(self) -> FloatArray:
        """``(runs, targets)`` evaluations; infinite where the budget was not enough."""
        return np.array([records.reaching(self.targets, self.budget) for records in self.best])

    def fixed_budget(self) -> dict[str, Band]:
        bands = {}
        for label, members in self.groups.items():
            last = max(self.budget, reach_of([self.runs[k] for k in members]))
            budgets = np.union1d(budgets_up_to(last, _N_BUDGETS), self.budget)
            costs = np.array([self.best[k].after(budgets) for k in members])
            for row, run in zip(costs, (self.runs[k] for k in members), strict=True):
                if run.status != "finished":
                    row[budgets > run.n_evaluations] = np.nan
            bands[label] = Band.of(budgets, self._as_values(costs))
        return bands

    def fixed_target(self) -> dict[str, TargetBand]:
        bands = {}
        for label, members in self.groups.items():
            needed = self.needed[members]
            lengths = [[min(self.runs[k].n_evaluations, self.budget)] for k in members]
            successes = np.isfinite(needed).sum(axis=0)
            with np.errstate(divide="ignore"):
                expected = np.minimum(needed, lengths).sum(axis=0) / successes
            bands[label] = TargetBand(
                **vars(Band.of(self._as_values(self.targets), needed)),
                success_rate=successes / len(members),
                expected_evaluations=expected,
            )
        return bands

    def ecdf(self) -> dict[str, Band]:
        budgets = budgets_up_to(self.budget, _N_BUDGETS)
        reached = np.array([np.searchsorted(row, budgets, side="right") for row in self.needed])
        shares = reached / (len(self.targets) or np.nan)
        return {
            label: replace(Band.of(budgets, shares[members]), centre=shares[members].mean(axis=0))
            for label, members in self.groups.items()
        }

    def measures(self) -> list[Measure]:
        final = np.array([records.after(self.budget) for records in self.best])
        held = np.maximum(self.budget + 1 - self.needed, 0) / self.budget
        area = held.sum(axis=1) / (len(self.targets) or np.nan)
        measures = [
            Measure("best", self.label, self._as_values(final), better=-int(self.sign)),
            Measure("ecdf_area", "area under the ECDF", area, better=1),
        ]
        least = np.array([0.0 if v is None else v.after(self.budget) for v in self.violation])
        if least.any():
            measures.insert(1, Measure("violation", "least violation", least, better=-1))
        if self.given_targets is not None:
            label = f"evaluations to {self._as_values(self.targets)[-1]:.10g}"
            measures.append(Measure("evaluations_to_target", label, self.needed[:, -1], better=-1))
        return measures

    def notes(self) -> Iterator[str]:
        if self.box is not None:
            corners = np.where(self.runs[0].objectives.maximize, -self.box, self.box)
            ideal, reference = (", ".join(f"{v:.4g}" for v in corner) for corner in corners + 0.0)
            yield (
                f"Hypervolume is the share of the box from ({ideal}) to ({reference}) "
                "that a run's feasible evaluations dominate."
            )
        elif empty := sum(records.after(self.budget) == np.inf for records in self.best):
            yield (
                f"{empty} of the {len(self.runs)} runs found no feasible solution with a valid "
                "fitness. Their result counts as infinitely bad."
            )

    def _as_values(self, costs: FloatArray) -> FloatArray:
        return self.sign * costs + 0.0  # the sum turns -0.0 into 0.0


def _shared_box(cohort: Cohort) -> FloatArray:
    """The box around all the runs' fronts, a tenth longer on the bad side."""
    corners = [progress.corners for progress in cohort.progress if progress.corners is not None]
    if not corners:
        return np.outer([0.0, 1.0], np.ones(cohort.runs[0].objectives.count))
    ideal, nadir = np.min(corners, axis=(0, 1)), np.max(corners, axis=(0, 1))
    margin = np.where(nadir > ideal, nadir / 10 - ideal / 10, np.maximum(np.abs(nadir) / 10, 1))
    with np.errstate(over="ignore"):
        return np.array([ideal, np.minimum(nadir + margin, np.finfo(float).max)])
