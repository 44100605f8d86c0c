"""An objective that selection does not look at."""

import numpy as np

from evotrace._text import percent
from evotrace.analysis.findings import _needs
from evotrace.analysis.findings._facts import Facts
from evotrace.analysis.findings._finding import Finding
from evotrace.analysis.findings._reward import (
    HISTORY,
    early_cohorts,
    merit_within,
    uses_within,
)
from evotrace.analysis.findings._rule import rule
from evotrace.analysis.findings._settings import PROPORTIONAL

# With more objectives than this, they are a program's test cases and not goals of their own.
MAX_OBJECTIVES = 10
SHARE_OF_TIES = 0.01
LEADING_CORRELATION = 0.3
IGNORED_WEIGHT = 0.1
SHARE_GIVEN_UP = 0.05


@rule(
    _needs.need(lambda facts: 1 < facts.run.objectives.count <= MAX_OBJECTIVES),
    *HISTORY,
    _needs.direction,
    _needs.populations,
    explains=("no_selection_pressure", "collapsed", "converged", "stalled", "lost_best"),
)
def objective_ignored(facts: Facts) -> Finding | None:
    """One objective has no say in who is selected."""
    run, names = facts.run, facts.run.objectives.names
    found = _never_a_tie(facts) if run.objectives.lexicographic else _no_reward(facts)
    if found is None:
        return None
    leading, ignored, why, evidence = found
    key = facts.settings.key_of(("selTournament", "selBest", *PROPORTIONAL))
    operator = run.settings[key] if key else None
    return Finding(
        "objective_ignored",
        0,
        f'Selection follows "{names[leading]}" and ignores "{names[ignored]}". {why}',
        evidence | {"objective": ignored},
        "To trade the objectives off, select by dominance, as NSGA-II does, or combine them into "
        "one value. The size of a weight does not do that. If you return it only to record it, "
        "this is no fault.",
        operator=operator,
        place=facts.place_of(operator),
    )


_Ignored = tuple[int, int, str, dict[str, float]] | None


def _never_a_tie(facts: Facts) -> _Ignored:
    """In a lexicographic order, the later objectives count only when the first is equal."""
    run = facts.run
    ranks, first = np.unique(run.rank[facts.fresh], return_index=True)
    ties = 1 - len(np.unique(run.costs[facts.fresh[first], 0])) / len(ranks)
    varied = np.flatnonzero(np.ptp(run.costs[facts.fresh, 1:], axis=0))
    if ties >= SHARE_OF_TIES or not len(varied):
        return None
    why = "The objectives are compared in order, so a later one only breaks ties, and just "
    why += f"{percent(ties)} of the results tie with another."
    return 0, 1 + int(varied[0]), why, {"share_of_ties": ties}


def _no_reward(facts: Facts) -> _Ignored:
    """Being better in it earns nothing, and the population has given up its best values."""
    run, cohorts = facts.run, early_cohorts(facts)
    costs, reward = run.costs[: len(cohorts)], uses_within(facts, cohorts)
    if reward is None or run.violation.any() or facts.settings.selects_by_dominance:
        return None
    ranks = (np.unique(column, return_inverse=True)[1] for column in costs.T)
    merits = np.column_stack([merit_within(cohorts, rank) for rank in ranks])
    weights = np.linalg.lstsq(merits, reward)[0]
    leading, members = int(weights.argmax()), run.population(facts.n_populations - 1)
    if np.corrcoef(merits[:, leading], reward)[0, 1] < LEADING_CORRELATION:
        return None
    for k in np.flatnonzero((weights < IGNORED_WEIGHT * weights[leading]) & (merits.std(0) > 0.1)):
        beaten_by = np.mean(costs[:, k] < np.nanmin(run.costs[members, k]))
        if beaten_by >= SHARE_GIVEN_UP and weights[k] > -2 * IGNORED_WEIGHT * weights[leading]:
            why = "Being better in it did not help an individual to breed or survive, and "
            why += f"{percent(beaten_by)} of the early ones beat the whole last population in it."
            return leading, int(k), why, {"weight": weights[k] / weights[leading]}
    return None
