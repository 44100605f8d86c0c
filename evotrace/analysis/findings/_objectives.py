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
MIN_FOUNDERS = 30
SHARE_OF_TIES = 0.2  # whole numbers tie now and then without being meant to
LEADING_CORRELATION = 0.3
IGNORED_WEIGHT = 0.15
LEADING_WINS = 0.9
IGNORED_WINS = 0.6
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
    found = _never_a_tie(facts) if run.objectives.lexicographic else _given_up(facts)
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
        place=facts.observed.place_of(operator),
    )


_Ignored = tuple[int, int, str, dict[str, float]] | None


def _never_a_tie(facts: Facts) -> _Ignored:
    """In a lexicographic order, the later objectives count only when the first is equal."""
    run = facts.run
    # Relatives tie by descent, so only the founders show whether ties are part of the design.
    founders = facts.fresh[: max(np.searchsorted(facts.fresh, facts.first_id(1)), MIN_FOUNDERS)]
    results = np.unique(run.costs[founders], axis=0)
    varied = np.flatnonzero(np.ptp(results[:, 1:], axis=0))
    ties = 1 - len(np.unique(results[:, 0])) / len(results)
    if len(results) < MIN_FOUNDERS / 2 or ties >= SHARE_OF_TIES or not len(varied):
        return None
    why = "The objectives are compared in order, so a later one only breaks ties, and "
    why += f"{percent(ties)} of the first {len(results):,} results tie with another."
    return 0, 1 + int(varied[0]), why, {"share_of_ties": ties}


def _given_up(facts: Facts) -> _Ignored:
    """The population advanced in one objective, and has lost its best values in another."""
    run, cohorts = facts.run, early_cohorts(facts)
    if run.violation.any() or facts.settings.selects_by_dominance:
        return None
    costs = run.costs[: len(cohorts)]
    ranks = (np.unique(column, return_inverse=True)[1] for column in costs.T)
    merits = np.column_stack([merit_within(cohorts, rank) for rank in ranks])
    last = run.costs[run.population(facts.n_populations - 1)]
    beaten_by = np.mean(costs < np.fmin.reduce(last), axis=0)
    reward = uses_within(facts, cohorts)
    if reward is None or reward.std() < 0.05:  # Who was selected is not seen, only the outcome.
        wins = np.mean(np.median(last, axis=0) < costs[cohorts == 0], axis=0)
        leading, why = int(wins.argmax()), "The population got no better in it"
        is_ignored = (wins < IGNORED_WINS) & (wins[leading] >= LEADING_WINS)
    else:
        weights = np.linalg.lstsq(merits, reward, rcond=None)[0]
        leading, why = int(weights.argmax()), "Being better in it did not help anyone to breed"
        is_ignored = np.abs(weights) < IGNORED_WEIGHT * weights[leading]
        is_ignored &= np.corrcoef(merits[:, leading], reward)[0, 1] >= LEADING_CORRELATION
    is_ignored &= (beaten_by >= SHARE_GIVEN_UP) & (merits.std(axis=0) > 0.1)
    if not is_ignored.any():
        return None
    k = int(is_ignored.argmax())
    why += f", and {percent(beaten_by[k])} of the early individuals beat the whole last population."
    return leading, k, why, {"beaten_by": beaten_by[k]}
