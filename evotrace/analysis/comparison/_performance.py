"""Results against effort: fixed-budget and fixed-target curves, and the ECDF."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from evotrace.analysis._spacing import evenly
from evotrace.analysis.comparison import _fronts
from evotrace.analysis.comparison._archives import Archives, caution
from evotrace.analysis.comparison._axis import Axis
from evotrace.analysis.comparison._cohort import SOLVED, Cohort
from evotrace.analysis.comparison._curves import Band, TargetBand, budgets_up_to
from evotrace.analysis.comparison._differences import Measure
from evotrace.analysis.comparison._options import Options
from evotrace.analysis.comparison._progress import Records
from evotrace.model import FloatArray, IntArray

#: The errors that COCO takes as targets: five to a decade, from 100 down to 1e-8.
COCO_TARGETS = 10.0 ** (np.arange(10, -41, -1) / 5)
_N_BUDGETS = 100
_LEAST_FIRST_ERROR = 1e-4


def suit_coco_scale(cohorts: Sequence[Cohort]) -> bool:
    """Whether errors are fractions that start far above COCO's last target and pass its first."""
    errors = [
        entry.progress.best.costs - entry.optimum
        for cohort in cohorts
        for entry in cohort.complete
        if entry.optimum is not None and len(entry.progress.best.costs)
    ]
    if not errors or np.median([run[0] for run in errors]) < _LEAST_FIRST_ERROR:
        return False
    passed = np.concatenate(errors)
    return bool(passed.min() <= COCO_TARGETS[0] and (passed != np.rint(passed)).any())


class Performance:
    """The results of one problem's runs, in the order of ``Cohort.entries``.

    Attributes:
        best: Each run's records, as costs.
        sign: Turns a cost into the value that the user sees.
        label: What that value is.
        is_error: Whether it is the distance from the optimum.
        precision: Errors up to this size count as none.
        fronts: In a Pareto run, what each run dominates.
    """

    def __init__(self, cohort: Cohort, options: Options) -> None:
        self._cohort, self._options, self.budget = cohort, options, cohort.budget
        self.groups = cohort.positions(options.labels, cohort.entries)
        objectives, optima = cohort.entries[0].run.objectives, cohort.optima
        self.signs = np.where(objectives.maximize, -1.0, 1.0)
        self.sign, self.label = float(self.signs[0]), f"best {objectives.names[0]}"
        self.best = self._targeted = [entry.progress.best for entry in cohort.entries]
        self.is_error = optima is not None and (
            options.in_study or options.precision is not None or len(set(self._optima)) > 1
        )
        self.fronts: list[_fronts.Front] = []
        self._archives = Archives.of(cohort)
        self.precision, self._target_sign = 0.0, self.sign
        if objectives.is_pareto:
            self.fronts = _fronts.fronts_of(cohort, options)
            self.best = self._targeted = [front.volumes for front in self.fronts]
            self.sign = self._target_sign = -1.0
            self.label = "estimated " * any(f.is_estimate for f in self.fronts) + "hypervolume"
        elif self._archives is not None:
            self.best = self._targeted = self._archives.records()
            self.sign, self._target_sign, self.label = -1.0, -1.0, "QD score"
        elif optima is not None and self.is_error:
            self.best = self._targeted = self._less(optima)
            self.sign, self._target_sign, self.label = 1.0, 1.0, "error"
            given = options.precision
            self.precision = SOLVED * options.on_coco_scale if given is None else given
        elif optima is None and cohort.instances.any():
            self.best = self._less(self._best_of_each_instance())
            self.sign, self.label = 1.0, "gap to the instance's best"
            if options.targets is None:
                self._targeted, self._target_sign = self.best, 1.0

    @property
    def target_label(self) -> str:
        """What the targets are values of. Given ones stay fitness where the optimum is unknown."""
        return self.label if self._targeted is self.best else "fitness"

    @property
    def _optima(self) -> list[float]:
        return [entry.optimum for entry in self._cohort.complete if entry.optimum is not None]

    def _less(self, offsets: FloatArray) -> list[Records]:
        pairs = zip(self.best, offsets, strict=True)
        with np.errstate(over="ignore"):
            return [Records(own.evaluations, own.costs - offset) for own, offset in pairs]

    def _best_of_each_instance(self) -> FloatArray:
        instances, least = self._cohort.instances, np.full(len(self.best), np.inf)
        np.minimum.at(least, instances, self._after(self.budget))
        return np.where(np.isfinite(least), least, 0.0)[instances]

    def _after(self, budgets: ArrayLike, members: Sequence[int] | None = None) -> FloatArray:
        records = self.best if members is None else [self.best[k] for k in members]
        return np.array([own.after(budgets) for own in records])

    @cached_property
    def targets(self) -> FloatArray:
        """Costs to reach, from easy to hard.

        Where COCO's do not suit, they are spread evenly, by rank, over the values that the runs
        passed through. No rescaling of fitness then changes which runs reach them.
        """
        if self._options.targets is not None:
            return np.unique(self._target_sign * self._options.targets)[::-1]
        if self.has_coco_targets:
            return COCO_TARGETS + (0.0 if self.is_error else self._optima[0])
        passed = np.unique(self._after(budgets_up_to(self.budget, _N_BUDGETS)))
        return evenly(passed[np.isfinite(passed)][::-1], len(COCO_TARGETS))

    @property
    def has_coco_targets(self) -> bool:
        options = self._options
        return options.targets is None and options.on_coco_scale and self._cohort.optima is not None

    @cached_property
    def needed(self) -> FloatArray:
        """``(runs, targets)`` evaluations; infinite where the budget was not enough."""
        return np.array([own.reaching(self.targets, self.budget) for own in self._targeted])

    def fixed_budget(self) -> dict[str, Band]:
        bands, entries = {}, self._cohort.entries
        for label, members in self.groups.items():
            last = max(
                self.budget, *(entries[k].length for k in members if entries[k].is_finished), 0
            )
            budgets = np.union1d(budgets_up_to(last, _N_BUDGETS), self.budget)
            costs = self._after(budgets, members)
            if self.precision:  # not 0, which a log axis cannot show
                costs[np.abs(costs) <= self.precision] = self.precision
            for row, entry in zip(costs, (entries[k] for k in members), strict=True):
                if not entry.is_finished:
                    row[budgets > max(entry.length, self.budget)] = np.nan
            bands[label] = Band.of(budgets, self.sign * costs + 0.0)
        return bands

    def fixed_target(self) -> dict[str, TargetBand]:
        bands = {}
        for label, members in self.groups.items():
            needed = self.needed[members]
            lengths = [[min(self._cohort.entries[k].length, self.budget)] for k in members]
            successes = np.isfinite(needed).sum(axis=0)
            with np.errstate(divide="ignore"):
                expected = np.minimum(needed, lengths).sum(axis=0) / successes
            bands[label] = TargetBand(
                **vars(Band.of(self._target_sign * self.targets + 0.0, needed)),
                success_rate=successes / len(members),
                expected_evaluations=expected,
            )
        return bands

    def shares_reached(self, budgets: IntArray) -> FloatArray:
        """``(runs, budgets)`` the share of the targets that each run has reached."""
        reached = np.array([row.searchsorted(budgets, side="right") for row in self.needed])
        return np.asarray(reached / (len(self.targets) or np.nan))

    def ecdf(self) -> dict[str, Band]:
        budgets = budgets_up_to(self.budget, _N_BUDGETS)
        shares = self.shares_reached(budgets)
        return {g: Band.around_mean(budgets, shares[ks]) for g, ks in self.groups.items()}

    @cached_property
    def measures(self) -> list[Measure]:
        """The main result first."""
        final = self._after(self.budget)
        final[np.abs(final) <= self.precision] = 0.0
        values = self.sign * final + 0.0  # the sum turns -0.0 into 0.0
        measures = [Measure("best", self.label, values, -int(self.sign), order=self._order(final))]
        violations = [entry.progress.violation for entry in self._cohort.entries]
        least = np.array([0.0 if v is None else v.after(self.budget) for v in violations])
        if least.any():
            least[[not entry.length for entry in self._cohort.entries]] = np.inf
            measures.append(Measure("violation", "least violation", least, better=-1))
        if self._archives is not None:
            measures.append(self._archives.coverage(self.budget))
        if self.fronts:
            distances = _fronts.igd_plus(self.fronts, self._cohort.instances)
            measures.append(Measure("igd_plus", "IGD+", distances, better=-1))
        if (axis := self._options.axis) is Axis.PERCENT:  # which says nothing of speed
            return measures
        held = np.maximum(self.budget + 1 - self.needed, 0) / self.budget
        area = held.sum(axis=1) / (len(self.targets) or np.nan)
        measures.append(Measure("ecdf_area", "area under the ECDF", area, better=1))
        if self._options.targets is not None:
            label = f"{axis} to {self._target_sign * self.targets[-1] + 0.0:.10g}"
            measures.append(Measure("evaluations_to_target", label, self.needed[:, -1], better=-1))
        return measures

    def _order(self, final: FloatArray) -> FloatArray | None:
        """With lexicographic objectives, the runs' ranks by all of them."""
        if self._archives or not self._cohort.entries[0].run.objectives.lexicographic:
            return None
        rows = np.full((len(final), len(self.signs)), np.inf)
        for row, entry in zip(rows, self._cohort.entries, strict=True):
            records = entry.progress.in_order
            if count := np.searchsorted(records.evaluations, self.budget, side="right"):
                row[:] = np.where(np.isnan(last := records.costs[count - 1]), np.inf, last)
        rows[:, 0] = final
        return np.asarray(
            self.sign * np.unique(rows, axis=0, return_inverse=True)[1].ravel(), float
        )

    def notes(self) -> Iterator[str]:
        objectives, final = self._cohort.entries[0].run.objectives, self._after(self.budget)
        final = final[: len(self._cohort.complete)]
        if self.fronts:
            yield from _fronts.box_notes(self.fronts, self.signs)
        elif self._archives is not None:
            yield from self._archives.notes(self.signs[0])
        elif empty := np.count_nonzero(final == np.inf):
            yield (
                f"{empty} of the {len(final)} runs found no feasible solution with a valid "
                "fitness. Their result counts as infinitely bad."
            )
        if self._options.in_study and (unfair := caution(self._cohort)):  # or the verdict says it
            yield unfair
        if self.precision:
            yield (
                f"The error is the distance from the optimum. Up to {self.precision:g} it counts "
                "as 0 (--precision)."
            )
        if self.is_error and (final < -max(self.precision, SOLVED)).any():
            yield "Some runs are better than the declared optimum, so their error is negative."
        if objectives.lexicographic:
            later = ", then by ".join(objectives.names[1:])
            yield f"The tests break ties in {objectives.names[0]} by {later}."
        if objectives.noisy:
            yield "Fitness is noisy, so a run's best value is partly luck, and flatters it."
