"""How runs searched, on the same axis of evaluations as their results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evotrace.analysis.comparison._curves import Band
from evotrace.analysis.comparison._differences import Measure
from evotrace.analysis.comparison._progress import evaluations_spent
from evotrace.model import FloatArray, IntArray, Run

LABELS = {
    "exploration_index": "exploration index",
    "diversity": "diversity",
    "waste": "repeated genomes",
}
_N_INTERVALS = 60


@dataclass(frozen=True)
class Behaviour:
    """One run's behaviour.

    Attributes:
        curves: Each measure's mean in each interval of evaluations; NaN after the run's end.
        means: Each measure's mean over the evaluations within the budget.
        findings: The codes of the whole run's findings.
        missing: Why a measure has no value.
    """

    curves: dict[str, FloatArray]
    means: dict[str, float]
    findings: frozenset[str]
    missing: dict[str, str]


def interval_ends(budget: int) -> IntArray:
    """The budget, cut into equal intervals of evaluations."""
    return np.unique(np.ceil(np.linspace(0, budget, _N_INTERVALS + 1)[1:]).astype(np.int64))


def behaviour_of(run: Run, budget: int, distance: str | None, seed: int) -> Behaviour:
    """Analyse a run. Each evaluation takes the value of the generation that it was born in."""
    from evotrace.analysis import analyze  # loads numba, which results alone do not need

    analysis = analyze(run, seed=seed, distance=distance)
    run, ends = analysis.run, interval_ends(budget)
    spent = evaluations_spent(run)
    rows = np.flatnonzero(~run.adopted & (spent <= budget))
    interval, born = np.searchsorted(ends, spent[rows]), run.born[rows]
    series = {
        "exploration_index": analysis.exploration_index[born],
        "diversity": analysis.diversity[born],
        "waste": (run.first_seen[rows] != rows).astype(float),
    }
    curves, means = {}, {}
    for name, values in series.items():
        known = np.isfinite(values)
        sums = np.bincount(interval[known], values[known], len(ends))
        counts = np.bincount(interval[known], minlength=len(ends))
        with np.errstate(invalid="ignore"):
            curves[name], means[name] = sums / counts, float(sums.sum() / counts.sum())
    missing = {
        name: analysis.notes.get(name, "No generation within the budget has a value.")
        for name in series
        if np.isnan(means[name])
    }
    return Behaviour(curves, means, frozenset(f.code for f in analysis.findings), missing)


def behaviour_measures(behaviours: Sequence[Behaviour | None]) -> list[Measure]:
    """The means, and a yes or no for each finding that any run has. None marks a failed run."""
    measures = [
        Measure(name, label, np.array([b.means[name] if b else np.nan for b in behaviours]))
        for name, label in LABELS.items()
    ]
    for code in sorted({code for b in behaviours if b for code in b.findings}):
        has_it = np.array([code in b.findings if b else np.nan for b in behaviours], float)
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


def behaviour_notes(behaviours: Sequence[Behaviour | None]) -> list[str]:
    """Why some runs lack a measure."""
    notes = []
    for name, label in LABELS.items():
        if reasons := [b.missing[name] for b in behaviours if b and name in b.missing]:
            notes.append(f"No {label} for {len(reasons)} of {len(behaviours)} runs. {reasons[0]}")
    return notes
