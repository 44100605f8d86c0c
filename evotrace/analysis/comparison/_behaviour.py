"""How runs searched within the budget, on the same axis as their results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from evotrace.analysis.comparison._axis import MISCOUNTED, Axis
from evotrace.analysis.comparison._curves import Band
from evotrace.analysis.comparison._differences import Measure
from evotrace.model import CaveatCode, FloatArray, IntArray, Run

if TYPE_CHECKING:
    from evotrace.analysis.findings import Finding

LABELS = {
    "exploration_index": "exploration index",
    "diversity": "diversity",
    "waste": "repeated genomes",
}
_NEEDS = {
    "exploration_index": (CaveatCode.UNSURE_POPULATIONS,),
    "diversity": (CaveatCode.UNSURE_POPULATIONS,),
    "waste": MISCOUNTED,
}
_N_INTERVALS = 60


@dataclass(frozen=True)
class Behaviour:
    """One run's behaviour within the budget.

    Attributes:
        curves: Each measure's mean in each interval of the axis; NaN after the run's end.
        means: Each measure's mean over the evaluations.
        unchecked: The codes of findings that the run cannot be judged on.
        missing: Why a measure has no value.
    """

    curves: dict[str, FloatArray]
    means: dict[str, float]
    findings: "list[Finding]"
    unchecked: frozenset[str]
    verdict: str
    missing: dict[str, str]

    def has(self, code: str) -> float:
        """1 if the run has this finding, 0 if not, and NaN if that cannot be told."""
        if any(finding.code == code for finding in self.findings):
            return 1.0
        return np.nan if code in self.unchecked else 0.0


def interval_ends(budget: int) -> IntArray:
    """The budget, cut into equal intervals."""
    return np.unique(np.ceil(np.linspace(0, budget, _N_INTERVALS + 1)[1:]).astype(np.int64))


def behaviour_of(
    run: Run, budget: int, axis: Axis, distance: str | None, seed: int, some_are_whole: bool
) -> Behaviour:
    """Analyse a run. Each evaluation takes the value of the generation that it was born in.

    ``some_are_whole`` says that other runs recorded every candidate. One that recorded only its
    survivors then has no exploration index to set beside theirs.
    """
    from evotrace.analysis import analyze  # loads numba, which results do not need

    spent, ends = axis.spent(run), interval_ends(budget)
    analysis = analyze(run, seed=seed, distance=distance)
    run = analysis.run
    rows = np.flatnonzero(run.evaluated & (spent <= budget))
    interval, born = np.searchsorted(ends, spent[rows]), run.born[rows]
    series = {
        "exploration_index": analysis.exploration_index[born],
        "diversity": analysis.diversity[born],
        "waste": (run.first_seen[rows] != rows).astype(float),
    }
    curves, means, missing = {}, {}, {}
    for name, values in series.items():
        needs = _NEEDS[name] + MISCOUNTED * (some_are_whole and name == "exploration_index")
        is_undermined = run.has_caveat(*needs)
        known = np.isfinite(values) & (not is_undermined)
        sums = np.bincount(interval[known], values[known], len(ends))
        counts = np.bincount(interval[known], minlength=len(ends))
        with np.errstate(invalid="ignore"):
            curves[name], means[name] = sums / counts, float(np.divide(sums.sum(), counts.sum()))
        if is_undermined:
            missing[name] = "A caveat undermines what it is measured on."
        elif not known.any():
            missing[name] = analysis.notes.get(name, "No generation within the budget has a value.")
    unchecked = frozenset(analysis.diagnosis.unchecked)
    return Behaviour(curves, means, analysis.findings, unchecked, analysis.verdict, missing)


def behaviour_measures(behaviours: Sequence[Behaviour | None]) -> list[Measure]:
    """The means, and a yes or no for each finding that any run has. None is not analysed."""
    measures = [
        Measure(name, label, np.array([b.means[name] if b else np.nan for b in behaviours]))
        for name, label in LABELS.items()
    ]
    for code in sorted({finding.code for b in behaviours if b for finding in b.findings}):
        has_it = np.array([b.has(code) if b else np.nan for b in behaviours])
        measures.append(Measure(code, code, has_it, is_flag=True))
    return measures


def behaviour_bands(
    behaviours: Sequence[Behaviour | None], groups: Mapping[str, list[int]], budget: int
) -> dict[str, dict[str, Band]]:
    """For each measure, each group's curve."""
    ends = interval_ends(budget)
    bands = {}
    for name in LABELS:
        curves = np.array([b.curves[name] if b else np.full(len(ends), np.nan) for b in behaviours])
        bands[name] = {label: Band.of(ends, curves[members]) for label, members in groups.items()}
    return bands


def missing_notes(behaviours: Sequence[Behaviour]) -> list[str]:
    """Why some runs lack a measure."""
    notes = []
    for name, label in LABELS.items():
        if reasons := [b.missing[name] for b in behaviours if name in b.missing]:
            notes.append(f"No {label} for {len(reasons)} of {len(behaviours)} runs. {reasons[0]}")
    return notes
