"""Whether being fitter does an individual any good."""

import numpy as np

from evotrace._text import counted, number, percent
from evotrace.analysis.findings import _needs
from evotrace.analysis.findings._facts import Facts
from evotrace.analysis.findings._finding import ENDINGS, Finding
from evotrace.analysis.findings._reward import (
    CORRELATION,
    HISTORY,
    early_cohorts,
    late_wins,
    pull,
    reward_correlation,
    survival_shares,
)
from evotrace.analysis.findings._rule import SYMPTOMS, rule
from evotrace.analysis.findings._settings import PROPORTIONAL
from evotrace.model import CaveatCode

# Selection may also show as this much more survival among the children that beat their parents.
SURVIVAL_EDGE = 0.3
# Or, where it acts unrecorded, in how often a late member beats an early individual. Drift
# alone can move a recorded lineage a long way, so more is asked of one.
LATE_WINS = 0.75
LATE_WINS_UNDER_DRIFT = 0.95
# A search that keeps restarting wins less often, but this share still beats all early ones.
PAST_EARLY_BEST = 0.25
NO_PULL = 1.5
LEANING_WINS = 0.6

SHARE_NEGATIVE = 0.05


@rule(
    _needs.finite_fitness,
    _needs.direction,
    explains=(*SYMPTOMS, "population_dwindles"),
    rules_out=("selection_reversed", "converged"),
)
def unsuited_selection(facts: Facts) -> Finding | None:
    """Selection in proportion to fitness, of a fitness that is minimised or negative."""
    run, key = facts.run, facts.settings.key_of(PROPORTIONAL)
    if key is None or f"{key}.fit_attr" in run.settings or run.n_generations < 2:
        return None
    negative = float(np.mean(run.fitness[facts.is_valid, 0] < 0))
    if not run.objectives.maximize[0]:
        why = "this run minimises: the worst individuals get the best chances"
    elif negative >= SHARE_NEGATIVE:
        why = f"{percent(negative)} of the values are negative, which no chance can be"
    else:
        return None
    changes, operator = facts.settings.tournaments(), run.settings[key]
    return Finding(
        "unsuited_selection",
        0,
        f"{facts.settings.named(operator)} gives each individual a chance in proportion to its "
        f"fitness, and {why}.",
        {"share_negative": negative},
        facts.settings.advice(changes, "Select by tournaments.")
        + " A roulette wheel can only maximise positive values. A tournament takes any.",
        changes=changes,
        operator=operator,
        place=facts.observed.place_of(operator),
    )


@rule(
    *HISTORY,
    _needs.direction,
    explains=SYMPTOMS,
    rules_out=("no_selection_pressure", "objective_ignored", "lost_best", *ENDINGS),
)
def selection_reversed(facts: Facts) -> Finding | None:
    """The worse individuals breed and survive more, and the population gets worse."""
    run, cohorts = facts.run, early_cohorts(facts)
    wins, _ = late_wins(facts, int(np.sum(cohorts == 0)))
    # A single line that accepts every child wanders uphill without preferring to.
    if wins >= 0.5 or not run.rank.any() or facts.population_sizes.max() == 1:
        return None
    correlation, is_clear = reward_correlation(facts, cohorts)
    if is_clear and correlation < 0:
        message = "Worse individuals bred and survived more than better ones (correlation "
        message += f"{correlation:.2f}). "
    elif np.isnan(correlation) and wins < 1 - LATE_WINS_UNDER_DRIFT and np.sum(cohorts == 0) >= 10:
        message = "The population got steadily worse. "
    else:
        return None
    changes = facts.settings.tournaments() if run.problem.maximize is not None else {}
    return Finding(
        "selection_reversed",
        0,
        f"{message}A late member beats an early individual only {percent(wins)} of the time.",
        {"correlation": correlation, "late_wins": wins},
        facts.settings.advice(changes, _direction(facts)),
        changes=changes,
        place=facts.observed.place_of_selection,
    )


# A search that stops moving for this reason has not converged.
@rule(
    *HISTORY,
    explains=("collapsed", "bloat", "stalled", "still_improving", "lost_best"),
    rules_out=("converged",),
)
def no_selection_pressure(facts: Facts) -> Finding | None:
    """Fitter individuals neither breed nor survive more, and the population gets no better."""
    run = facts.run
    if not run.rank.any():
        return _flat(facts)
    if facts.settings.selects_by_rank or _needs.direction(facts):
        return None
    cohorts = early_cohorts(facts)
    correlation, is_clear = reward_correlation(facts, cohorts)
    if is_clear and correlation > 0:
        return None
    wins, past_early_best = late_wins(facts, int(np.sum(cohorts == 0)))
    # Too few were seen to be sure, but they point the right way, and so does the outcome.
    if correlation >= CORRELATION and wins >= LEANING_WINS:
        return None
    # Selection may lie wholly in who survives, as in differential evolution.
    if run.has_caveat(CaveatCode.UNSURE_POPULATIONS) and past_early_best >= PAST_EARLY_BEST:
        return None
    evidence = {"correlation": correlation, "late_wins": wins}
    outcome = f"A late member beats an early individual {percent(wins)} of the time"
    survival, other_survival = survival_shares(facts)
    if survival - other_survival >= SURVIVAL_EDGE:
        return None
    # A single line that follows every child is a random walk, wherever it happens to lead.
    if facts.population_sizes.max() == 1 and other_survival > 1 - SURVIVAL_EDGE:
        evidence["worse_accepted"] = other_survival
        message = f"{percent(other_survival)} of the children worse than their parent "
        message += f"replaced it all the same. {outcome}."
    elif np.isnan(correlation):
        if wins >= LATE_WINS_UNDER_DRIFT or past_early_best >= PAST_EARLY_BEST:
            return None
        # A sampler that merely narrows also wins often, by making fewer very bad genomes.
        if wins >= LATE_WINS and not pull(facts) < NO_PULL:
            return None
        message = f"{outcome}, where 50% is chance. The run does not show who was selected."
        if wins >= LATE_WINS:
            message = "The population did not move towards its better members, and only "
            message += f"{percent(past_early_best)} of the late ones beat the best early one."
    else:
        exact = np.mean(facts.knows_parents[: len(cohorts)]) > 0.5
        is_plain = exact and not run.objectives.is_pareto and abs(correlation) < CORRELATION / 2
        if wins >= LATE_WINS_UNDER_DRIFT and not (is_plain or facts.settings.tournaments()):
            return None
        message = "Fitter individuals bred and survived no more than others (correlation "
        message += f"{correlation:.2f}). {outcome}, where 50% is chance."
    advice = "Check that the better individuals decide where the next ones are drawn."
    if len(run.parent_ids) and facts.population_sizes.max() > 1:
        advice = "Select by rank, for example with tournaments of 3, and check that the selected "
        advice += "individuals are the ones that breed. Selection in proportion to fitness fails "
        advice += "when the values are large next to their differences."
        if facts.settings.key_of(["selBest"]) == "select":
            advice += " `selBest` of the whole population keeps everyone."
    if wins < 1 - LATE_WINS:
        advice += " " + _direction(facts)
    changes = facts.settings.tournaments()
    advice = facts.settings.advice(changes, advice)
    place = facts.observed.place_of_selection
    return Finding(
        "no_selection_pressure", 0, message, evidence, advice, changes=changes, place=place
    )


def _flat(facts: Facts) -> Finding:
    run = facts.run
    value = f", {number(run.fitness[0, 0])}" if run.objectives.count == 1 else ""
    return Finding(
        "no_selection_pressure",
        0,
        f"All {counted(len(run), 'individual')} rank the same{value}, so selection has nothing to "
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
    mend = "Check the sign or the order in your selection."
    if not maximize:
        mend += " Roulette selection cannot minimise: use tournaments."
    if facts.run.problem.maximize is not None:
        return f"{mend} If it really {other}, declare that in place of {said}."
    return (
        f"The run was recorded as {said}, which is the default. If it {other}, record it with "
        f"trace(maximize={not maximize}). If not: {mend[0].lower()}{mend[1:]}"
    )
