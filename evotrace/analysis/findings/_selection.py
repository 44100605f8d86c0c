"""Whether being fitter does an individual any good."""

import numpy as np

from evotrace._text import counted, number, percent
from evotrace.analysis._spacing import evenly
from evotrace.analysis.findings._facts import Facts
from evotrace.analysis.findings._finding import Finding
from evotrace.metrics.operators import beats_parents
from evotrace.model import FloatArray, IntArray, Parentage

MIN_EVALUATIONS = 200
MIN_FLAT_GENOMES = 50  # so many with one fitness need no trend to tell
COHORT = 30
MAX_SAMPLE = 50_000
# Selection shows as a correlation this strong, and this many standard errors from zero.
CORRELATION = 0.1
STANDARD_ERRORS = 3.0
# Or as this much more survival among the children that beat their parents.
SURVIVAL_EDGE = 0.3
# Or, where it acts unrecorded, in how often a late member beats an early individual. Drift
# alone can move a recorded lineage a long way, so more is asked of one.
LATE_WINS = 0.75
LATE_WINS_UNDER_DRIFT = 0.95
# A search that keeps restarting wins less often, but this share still beats all early ones.
PAST_EARLY_BEST = 0.25


def no_selection_pressure(facts: Facts) -> Finding | None:
    """Fitter individuals neither breed nor survive more, and the population gets no better."""
    run = facts.run
    if not run.rank.any():
        return _flat(facts)
    cohorts = _cohorts(facts)
    correlation, n = _reward(facts, cohorts)
    is_clear = abs(correlation) >= max(CORRELATION, STANDARD_ERRORS / np.sqrt(n))
    if is_clear and correlation > 0:
        return None
    wins, past_early_best = _late_wins(facts, int(np.sum(cohorts == 0)))
    evidence = {"correlation": correlation, "late_wins": wins}
    outcome = f"A late member beats an early individual {percent(wins)} of the time"
    if is_clear and wins < 0.5:
        return Finding(
            "no_selection_pressure",
            0,
            "Selection favours the worse individuals: the correlation of fitness with breeding "
            f"and surviving is {correlation:.2f}. {outcome}.",
            evidence,
            _direction(facts),
        )
    survival, other_survival = _survival(facts)
    if survival - other_survival >= SURVIVAL_EDGE:
        return None
    # A single line that follows every child is a random walk, wherever it happens to lead.
    if facts.population_sizes.max() == 1 and other_survival > 1 - SURVIVAL_EDGE:
        evidence["worse_accepted"] = other_survival
        message = f"{percent(other_survival)} of the children worse than their parent "
        message += f"replaced it all the same. {outcome}."
    elif np.isnan(correlation):
        if wins >= LATE_WINS or past_early_best >= PAST_EARLY_BEST:
            return None
        message = f"{outcome}, where 50% is chance. The run does not show who was selected."
    else:
        exact = np.mean(run.parentage[: len(cohorts)] == Parentage.EXACT) > 0.5
        is_plain = exact and run.objectives.count == 1 and abs(correlation) < CORRELATION / 2
        if wins >= LATE_WINS_UNDER_DRIFT and not is_plain:
            return None
        message = "Fitter individuals bred and survived no more than others (correlation "
        message += f"{correlation:.2f}). {outcome}, where 50% is chance."
    advice = "Select by rank, for example with tournaments of 3, and check that the selected "
    advice += "individuals are the ones that breed. Selection in proportion to fitness fails when "
    advice += "the values are large next to their differences."
    if wins < 1 - LATE_WINS:
        advice += " " + _direction(facts)
    return Finding("no_selection_pressure", 0, message, evidence, advice)


def _flat(facts: Facts) -> Finding:
    run = facts.run
    value = f", {number(run.fitness[0, 0])}" if run.objectives.count == 1 else ""
    return Finding(
        "no_selection_pressure",
        0,
        f"All {counted(len(run), 'evaluation')} rank the same{value}, so selection has nothing to "
        "act on.",
        {"evaluations": len(run), "distinct_genomes": facts.is_new.sum()},
        "Check that the objective reads the genome and that genomes vary. If it is flat in this "
        "region, give partial credit for coming closer.",
    )


def _direction(facts: Facts) -> str:
    if facts.run.objectives.count > 1:
        return "Check that trace(maximize=...) and the algorithm agree on each objective's sign."
    maximize = facts.run.objectives.maximize[0]
    said, other = ("maximising", "minimises") if maximize else ("minimising", "maximises")
    return (
        f"The run was recorded as {said}. If it {other}, record it with "
        f"trace(maximize={not maximize}); if not, check the sign in your selection."
    )


def _cohorts(facts: Facts) -> IntArray:
    """Number the first half of the run by groups of whole generations, each large enough to rank.

    Later on a healthy population may be too uniform for selection to show.
    """
    run = facts.run
    last = run.born[min(len(run) // 2, MAX_SAMPLE)]
    ends = run.born_end[: max(min(last + 1, run.n_generations - 1), 1)]
    starts = np.append(0, ends[:-1])
    cohorts: IntArray = (starts // COHORT)[run.born[: ends[-1]]]
    return cohorts


def _reward(facts: Facts, cohorts: IntArray) -> tuple[float, int]:
    """How fitness correlates, within cohorts, with breeding and surviving; and over how many.

    It is NaN when all individuals were used alike, or none is fitter than its cohort.
    """
    run, n = facts.run, len(cohorts)
    uses = np.bincount(np.append(run.members, run.parent_ids), minlength=n)[:n]
    keys = cohorts * len(run) + run.rank[:n]
    _, which, ties = np.unique(keys, return_inverse=True, return_counts=True)
    places = (np.cumsum(ties) - ties / 2)[which]
    sizes = np.bincount(cohorts)[cohorts]

    def centred(values: FloatArray) -> FloatArray:
        return np.asarray(values - np.bincount(cohorts, values)[cohorts] / sizes)

    merit, reward = -centred(places) / sizes, centred(np.log1p(uses))
    varied = np.abs(merit) > 1e-9
    if varied.sum() < COHORT or reward[varied].std() < 0.05:
        return np.nan, n
    return float(np.corrcoef(merit[varied], reward[varied])[0, 1]), int(varied.sum())


def _survival(facts: Facts) -> tuple[float, float]:
    """The shares that survived among children that beat their parents, and among worse ones.

    They differ where children compete with their own parents, as in differential evolution.
    """
    run = facts.run
    better = beats_parents(run.parent_ids, run.parents_end, run.costs, run.violation)
    others = ~better & (facts.n_parents > 0)
    first_parents = run.parent_ids[(run.parents_end - facts.n_parents)[others]]
    others[others] = run.rank[others] != run.rank[first_parents]
    if not better.any() or others.sum() < len(run) / 4:
        return np.nan, np.nan
    survived = np.bincount(run.members, minlength=len(run)) > 0
    return float(survived[better].mean()), float(survived[others].mean())


def _late_wins(facts: Facts, n_early: int) -> tuple[float, float]:
    """The chance that a member of the last quarter beats an early individual, and all of them."""
    run = facts.run
    early = np.sort(run.rank[:n_early])
    late = run.rank[evenly(run.members[-max(len(run.members) // 4, 1) :], 2000)]
    beaten_by = np.searchsorted(early, late, "left") + np.searchsorted(early, late, "right")
    return float(1 - beaten_by.mean() / 2 / n_early), float(np.mean(late < early[0]))
