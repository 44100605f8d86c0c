"""The input that rules need, and what to say when a run lacks it."""

from collections.abc import Callable

import numpy as np

from evotrace.analysis.findings._facts import Facts
from evotrace.analysis.findings._rule import Need
from evotrace.analysis.findings._steps import MIN_STEPS, movers
from evotrace.model import CaveatCode, Mark, ObservationCode

MIN_GENERATIONS = 5
CLEAR_WINS = 0.8


def need(holds: Callable[[Facts], object], otherwise: str = "") -> Need:
    """A need with its reason. Leave the reason out if the fault cannot occur without it."""
    return lambda facts: None if holds(facts) else otherwise


def _free_of(code: CaveatCode, doubt: str) -> Need:
    return need(lambda facts: not facts.run.has_caveat(code), f"{doubt} (see the run's caveats).")


def at_least(calls: int) -> Need:
    """So many evaluations."""
    return need(lambda facts: facts.run.n_evaluations >= calls, f"It takes {calls} evaluations.")


def evaluations(facts: Facts) -> str | None:
    """The rows are the calls of the objective, no fewer and no more."""
    if not facts.sees_every_call:
        return "The trace did not see every call of the objective."
    return _free_of(CaveatCode.UNSURE_EVALUATIONS, "Some rows may not be evaluations")(facts)


def populations(facts: Facts) -> str | None:
    """The recorded populations are the program's."""
    if not facts.run.n_recorded_generations:
        return "The run recorded no populations."
    return _free_of(CaveatCode.UNSURE_POPULATIONS, "The populations are uncertain")(facts)


def direction(facts: Facts) -> str | None:
    """Better is known, or else assumed and borne out: the search clearly went that way."""
    run, doubt = facts.run, "The direction of the fitness is uncertain (see the run's caveats)."
    if not run.has_caveat(CaveatCode.UNSURE_DIRECTION):
        return None
    if run.objectives.count > 1 or len(facts.fresh) < 50:
        return doubt
    first = np.sort(run.rank[facts.fresh[: max(len(facts.fresh) // 20, 10)]])
    late = run.rank[facts.fresh[len(facts.fresh) // 2 :]]
    if np.searchsorted(first, late, "right").mean() <= (1 - CLEAR_WINS) * len(first):
        return None
    if np.searchsorted(first, late, "left").mean() >= CLEAR_WINS * len(first):
        opposite = not run.objectives.maximize[0]
        doubt += f" It went the other way than assumed, so try trace(maximize={opposite})."
    return doubt


def unpredicted_members(facts: Facts) -> str | None:
    """Selection saw the recorded fitness, and not a surrogate's."""
    is_predicted = facts.run.marked(Mark.SKIPPED) & ~(facts.run.violation > 0)
    return "Some members were never evaluated." if is_predicted[facts.run.members].any() else None


def trend(facts: Facts) -> str | None:
    """Enough generations. A run that records none is cut into batches, unless it has just begun."""
    run = facts.run
    has_begun = run.n_recorded_generations or len(run.parent_ids) or not facts.is_running
    if run.n_generations >= MIN_GENERATIONS and (has_begun or facts.settings.source == "objective"):
        return None
    return f"It takes {MIN_GENERATIONS} generations to see a trend."


def vectors(facts: Facts) -> str | None:
    """Enough numeric genomes to measure steps between."""
    if facts.run.space.kind in ("bit", "permutation", "set", "tree"):
        return ""
    if not facts.is_numeric:
        return "The genomes are not vectors of numbers."
    if len(movers(facts)) < MIN_STEPS:
        return f"It takes {MIN_STEPS} new genomes after the first generation."
    return None


def operators_or_calls(facts: Facts) -> str | None:
    """The rows name their operators, or the trace has watched the operators' calls."""
    return None if facts.observed.of(ObservationCode.CALLED) else operators(facts)


one_search = _free_of(CaveatCode.UNSURE_BOUNDARIES, "The run may not be one whole search")
true_fitness = _free_of(CaveatCode.UNSURE_FITNESS, "The recorded fitness is uncertain")
last_population = _free_of(CaveatCode.NO_LAST_POPULATION, "The last population is unknown")
whole_record = _free_of(CaveatCode.INCOMPLETE, "The record is incomplete")
finite_fitness = need(lambda facts: facts.is_valid.any(), "No fitness is finite.")
operators = need(
    lambda facts: any(facts.run.operator_chains) and len(facts.run.parent_ids),
    "The run does not say which operator made each child from which parents.",
)
a_population = need(lambda facts: np.median(facts.population_sizes) >= 4)

# What it takes to say which individuals are better, and so whether the run advanced.
PROGRESS = (
    finite_fitness,
    need(lambda facts: facts.progress.known, "No individual is both feasible and finite."),
    true_fitness,
    direction,
    one_search,
)
