"""Mistakes in how one population follows another."""

import numpy as np

from evotrace._text import counted
from evotrace.analysis.findings import _needs
from evotrace.analysis.findings._facts import Facts, places
from evotrace.analysis.findings._finding import Finding
from evotrace.analysis.findings._rule import SYMPTOMS, rule
from evotrace.model import ObservationCode

MIN_GENERATIONS = 4
MIN_PROMISING = 10
LEARNING = 0.1  # the later half's mean place among all children; 0.25 if it beats the earlier half
MIN_DROPS = 3
# L-SHADE and its kin shrink the population on purpose: by at most this share in a generation,
# in step with the budget, and to no fewer members than their mutation needs.
PLANNED_SHRINKAGE = 0.05
PLANNED_SMALLEST = 4
BARREN_GENERATIONS = 3

_SOME_GENERATIONS = _needs.need(
    lambda facts: facts.n_populations >= MIN_GENERATIONS,
    f"It takes {MIN_GENERATIONS} generations.",
)


@rule(
    _needs.need(
        lambda facts: len(facts.run.parent_ids) or not _needs.populations(facts),
        "The run shows neither parents nor populations for certain.",
    ),
    _SOME_GENERATIONS,
    _needs.one_search,
    _needs.whole_record,
    explains=SYMPTOMS,
    rules_out=("selection_reversed", "objective_ignored", "converged"),
)
def offspring_unused(facts: Facts) -> Finding | None:
    """The search keeps going back to its first generation, although it has found better."""
    run, start = facts.run, facts.first_id(1)
    has_lineage = 2 * np.count_nonzero(facts.n_parents[start:]) > len(run) - start
    members = run.members[: facts.population_sizes.sum()]
    used = run.parent_ids if has_lineage else members
    if used.max() >= start or (not has_lineage and _needs.populations(facts)):
        return None
    children = np.arange(start, facts.first_id(facts.n_populations - 1))
    promising = run.rank[children] < np.median(run.rank[used])
    if run.objectives.is_pareto and has_lineage:
        promising &= facts.improved[children]
    if promising.sum() < MIN_PROMISING:
        return None
    # Children that keep getting better owe it to something that the record does not show.
    if places(run.rank[children])[len(children) // 2 :].mean() < -LEARNING:
        return None
    fate = "entered the population" if members.max() < start else "became a parent"
    return Finding(
        "offspring_unused",
        1,
        f"None of {len(children):,} offspring ever {fate}, although {promising.sum():,} were "
        f"better than most of those that did. All {counted(facts.n_populations, 'generation')} "
        "start again from the first.",
        {"offspring": len(children), "better": promising.sum()},
        "Put the offspring into the population at the end of each generation, as in "
        "`population[:] = offspring`, and select the next parents from that same list.",
        place=facts.observed.place_of_selection,
    )


@rule(
    _needs.populations, _SOME_GENERATIONS, _needs.one_search, _needs.whole_record, explains=SYMPTOMS
)
def population_dwindles(facts: Facts) -> Finding | None:
    """The population loses members step by step, and not to a plan."""
    sizes = facts.population_sizes
    steps = np.diff(sizes)
    # One cut, as from a large first sample, is by design. An archive grows as well as shrinks.
    if (steps < 0).sum() < MIN_DROPS or (steps[:-1] > 0).any() or sizes[-1] > 0.75 * sizes[1]:
        return None
    if _is_planned(facts):
        return None
    start = int((steps < 0).argmax()) + 1
    return Finding(
        "population_dwindles",
        start,
        f"The population shrank from {sizes[0]:,} to {counted(sizes[-1], 'member')}, in "
        f"{counted((steps < 0).sum(), 'step')}.",
        {"first_size": sizes[0], "last_size": sizes[-1]},
        "Unless you meant this, select a fixed number of individuals and not a share of those "
        "left, and keep the children that no operator touched.",
        place=facts.observed.place_of_selection,
    )


def _is_planned(facts: Facts) -> bool:
    sizes = facts.population_sizes
    clocks = facts.run.born_end[: len(sizes)], np.arange(len(sizes))
    lines = (np.interp(clock, clock[[0, -1]], sizes[[0, -1]]) for clock in clocks)
    is_in_step = any(np.abs(sizes - line).max() <= 1.5 for line in lines)
    is_slow = (sizes[-1] / sizes[0]) ** (1 / len(sizes)) >= 1 - PLANNED_SHRINKAGE
    # The very same loss in each generation is a miscount.
    is_in_step &= bool(np.ptp(np.diff(sizes)[:-1]))
    return bool(is_in_step and is_slow and sizes[-1] >= PLANNED_SMALLEST)


@rule(
    _needs.populations,
    _needs.evaluations,
    _needs.whole_record,
    explains=("collapsed", "converged", "stalled", "still_improving"),
)
def no_new_genomes(facts: Facts) -> Finding | None:
    """The search ran out of children to evaluate."""
    run = facts.run
    births = np.diff(run.born_end, prepend=0)
    last = int(np.flatnonzero(births)[-1])
    tried = int(facts.is_new.sum())
    # An algorithm that refuses duplicates stops when it has none but them.
    is_spent = tried >= 0.9 * max(facts.space_size, len(run))
    half = int(facts.population_sizes[-1]) // 2
    seen = next(iter(facts.observed.of(ObservationCode.NO_NEW_GENOMES, half)), None)
    selections = facts.observed.of(ObservationCode.SELECTED, BARREN_GENERATIONS)
    barren = len(births) - 1 - last
    # A small population may well be left untouched for a few generations.
    by_chance = 5 * last / max(int(np.count_nonzero(births[1:])), 1)
    if seen:
        message = f"Mating gave up on {seen.times:,} of {seen.chances:,} children, as all that it "
        message += "made were duplicates."
    elif barren >= BARREN_GENERATIONS and barren > by_chance:
        message = f"Nothing was evaluated in the last {counted(barren, 'generation')}."
    elif selections and len(births) == 1 and run.status == "finished":
        message = f"The program selected {selections[0].times:,} times, and evaluated no child."
    elif is_spent and not facts.is_running:
        message = f"The run ended in generation {len(births) - 1}, when it could hardly make a "
        message += f"child that was not a duplicate: that generation had only {births[-1]:,}."
    else:
        return None
    advice = "Check that the operators are applied and can change a genome, and that a changed "
    advice += "child is evaluated. If so, mutate more strongly."
    if tried >= facts.space_size / 2:
        message += f" It had tried {tried:,} of the {facts.space_size:,.0f} possible genomes."
        advice = "So small a space needs no search: evaluate every genome. If it should be "
        advice += "larger, check the bounds and any rounding."
    evidence = {"genomes": tried, "possible": facts.space_size, "last_births": births[-1]}
    start = min(last + 1, len(births) - 1)
    if seen and len(short := np.flatnonzero(births[1:] < births[1:].max(initial=0))):
        start = int(short[0]) + 1
    operator, place = (seen.operator, seen.place) if seen else (None, None)
    return Finding(
        "no_new_genomes", start, message, evidence, advice, operator=operator, place=place
    )
