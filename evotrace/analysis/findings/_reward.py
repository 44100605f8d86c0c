"""Measures of how much good it does an individual to be fitter."""

import numpy as np

from evotrace.analysis._spacing import evenly
from evotrace.analysis.findings import _needs
from evotrace.analysis.findings._facts import Facts, places
from evotrace.model import CaveatCode, FloatArray, IntArray

MIN_EVALUATIONS = 200
MIN_FLAT_GENOMES = 50  # so many with one fitness need no trend to tell
COHORT = 30
MAX_SAMPLE = 50_000
# Selection shows as a correlation this strong, and this many standard errors from zero.
CORRELATION = 0.1
STANDARD_ERRORS = 3.0
N_PULLS = 30


def _has_history(facts: Facts) -> str | None:
    run = facts.run
    is_long = len(run) >= MIN_EVALUATIONS and not _needs.trend(facts)
    if is_long or (not run.rank.any() and len(facts.fresh) >= MIN_FLAT_GENOMES):
        return None
    return f"It takes {MIN_EVALUATIONS} evaluations and {_needs.MIN_GENERATIONS} generations."


HISTORY = (
    _needs.finite_fitness,
    _has_history,
    _needs.true_fitness,
    _needs.unpredicted_members,
    _needs.one_search,
)


def early_cohorts(facts: Facts) -> IntArray:
    """Number the first half of the run by groups of whole generations, each large enough to rank.

    Later on a healthy population may be too uniform for selection to show.
    """
    run = facts.run
    last = run.born[min(len(run) // 2, MAX_SAMPLE)]
    ends = run.born_end[: max(min(last + 1, run.n_generations - 1), 1)]
    starts = np.append(0, ends[:-1])
    cohorts: IntArray = (starts // COHORT)[run.born[: ends[-1]]]
    return cohorts


def reward_correlation(facts: Facts, cohorts: IntArray) -> tuple[float, bool]:
    """How fitness correlates, within cohorts, with breeding and surviving; and whether clearly.

    It is NaN when all individuals were used alike, or none is fitter than its cohort.
    """
    merit, reward = (
        merit_within(cohorts, facts.run.rank[: len(cohorts)]),
        uses_within(facts, cohorts),
    )
    varied = (np.abs(merit) > 1e-9) & ~facts.is_rescoring[: len(cohorts)]
    if reward is None or varied.sum() < COHORT or reward[varied].std() < 0.05:
        return np.nan, False
    correlation = float(np.corrcoef(merit[varied], reward[varied])[0, 1])
    return correlation, abs(correlation) >= max(CORRELATION, STANDARD_ERRORS / varied.sum() ** 0.5)


def merit_within(cohorts: IntArray, ranks: IntArray) -> FloatArray:
    """Each individual's place in its cohort, from -0.5 for the worst to 0.5 for the best."""
    keys = cohorts * (ranks.max() + 1) + ranks
    return -_centred(cohorts, places(keys) * len(keys)) / np.bincount(cohorts)[cohorts]


def uses_within(facts: Facts, cohorts: IntArray) -> FloatArray | None:
    """How much more each individual bred and survived than its cohort, if the run can tell."""
    run, n = facts.run, len(cohorts)
    # Where only the chosen are seen, they all look alike.
    if not facts.sees_every_call:
        return None
    members = run.members[: 0 if run.has_caveat(CaveatCode.UNSURE_POPULATIONS) else None]
    parents = run.parent_ids[~np.repeat(facts.is_rescoring, facts.n_parents)]
    return _centred(cohorts, np.log1p(np.bincount(np.append(members, parents), None, n)[:n]))


def _centred(cohorts: IntArray, values: FloatArray) -> FloatArray:
    means = np.bincount(cohorts, values) / np.bincount(cohorts)
    return np.asarray(values - means[cohorts])


def survival_shares(facts: Facts) -> tuple[float, float]:
    """The shares that survived among children that beat their parents, and among worse ones.

    They differ where children compete with their own parents, as in differential evolution.
    """
    run = facts.run
    better = facts.improved
    others = np.flatnonzero(~better & (facts.n_parents > 0))
    others = others[run.rank[others] != run.rank[facts.parent(others)]]
    if not better.any() or len(others) < len(run) / 4:
        return np.nan, np.nan
    survived = np.bincount(run.members, minlength=len(run)) > 0
    return float(survived[better].mean()), float(survived[others].mean())


def late_wins(facts: Facts, n_early: int) -> tuple[float, float]:
    """The chance that a member of the last quarter beats an early individual, and all of them."""
    run = facts.run
    early = np.sort(run.rank[:n_early])
    late = run.rank[evenly(run.members[-max(len(run.members) // 4, 1) :], 2000)]
    beaten_by = np.searchsorted(early, late, "left") + np.searchsorted(early, late, "right")
    return float(1 - beaten_by.mean() / 2 / n_early), float(np.mean(late < early[0]))


def pull(facts: Facts) -> float:
    """How far each generation's centre moves towards the better individuals of the one before.

    It is the mean cosine between the two directions, in standard errors; NaN if it is unknown.
    """
    run = facts.run
    if not facts.is_numeric or not run.n_recorded_generations or run.objectives.is_pareto:
        return np.nan
    groups = [evenly(run.population(g), 100) for g in range(min(facts.n_populations, N_PULLS + 1))]
    if len(groups) <= N_PULLS // 2 or min(map(len, groups)) < 10:
        return np.nan
    points = [facts.vectors(ids) / facts.widths for ids in groups]
    moves = np.diff([each.mean(axis=0) for each in points], axis=0)
    uphill = np.array([-places(run.rank[ids]) @ x for ids, x in zip(groups, points, strict=True)])
    lengths = np.linalg.norm(moves, axis=1) * np.linalg.norm(uphill[:-1], axis=1)
    cosines = (moves * uphill[:-1]).sum(axis=1) / lengths
    return float(cosines.mean() / cosines.std() * np.sqrt(len(cosines)))
