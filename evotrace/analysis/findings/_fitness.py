"""Faults in the fitness values themselves: invalid or infeasible."""

import numpy as np

from evotrace._text import counted, number, percent
from evotrace.analysis._spacing import evenly
from evotrace.analysis.findings import _needs
from evotrace.analysis.findings._facts import Facts, onset
from evotrace.analysis.findings._finding import Finding
from evotrace.analysis.findings._rule import rule
from evotrace.analysis.findings._words import change
from evotrace.model import BoolArray, Mark

INVALID_SHARE = 0.01
MIN_SCREENED = 20
FEASIBLE_SHARE = 0.02


@rule(explains=("no_selection_pressure",))
def invalid_fitness(facts: Facts) -> Finding | None:
    """Any NaN or infinitely good fitness, or many infinitely bad ones."""
    run = facts.run
    is_finished = facts.is_scored & np.isnan(run.extras.get("pruned_at", np.nan))
    # Some frameworks do not evaluate an infeasible individual, and store infinity for it.
    judged = ~(run.violation > 0) & is_finished
    nan = judged & np.isnan(run.fitness).any(axis=1)
    nan |= np.isnan(run.violation) & ~run.marked(Mark.UNCHECKED) & is_finished
    unbeatable = judged & np.isneginf(run.costs).any(axis=1)
    invalid = nan | (judged & ~facts.is_valid)
    total, n_nan = int(invalid.sum()), int(nan.sum())
    if not (n_nan or unbeatable.any() or total >= INVALID_SHARE * len(run)):
        return None
    if n_nan == total and _are_screened(facts, nan):
        return None

    first = int(invalid.argmax())
    what = "NaN" if n_nan == total else "NaN or infinity" if n_nan else "infinity"
    share = total / facts.is_scored.sum()
    message = f"{total:,} of {counted(facts.is_scored.sum(), 'individual')} ({percent(share)}) "
    message += f"got {what}."
    advice = f"Evaluate run.genomes[{first}] to see why. "
    if n_nan:
        advice += "NaN fails every comparison, so selection may keep it: return a bad finite value."
    elif unbeatable.any():
        advice += "An infinitely good value wins every selection and hides the real results."
    else:
        advice += "If it is a penalty, grade it by the size of the fault, to show a way back."
    return Finding(
        "invalid_fitness",
        run.born[first],
        message + _region(facts, invalid),
        {"invalid": total, "share": share, "nan": n_nan, "first_id": first},
        advice,
    )


def _are_screened(facts: Facts, nan: BoolArray) -> bool:
    """DEAP's selections let NaN through, so a program in which it never breeds expects it."""
    run = facts.run
    could_breed = np.intersect1d(np.flatnonzero(nan), run.members[: -facts.population_sizes[-1]])
    is_telling = facts.settings.source == "deap" and len(could_breed) >= MIN_SCREENED
    return bool(is_telling and len(run.parent_ids) and not nan[run.parent_ids].any())


def _region(facts: Facts, invalid: BoolArray) -> str:
    """A sentence naming the variable that separates the invalid genomes, if one does."""
    if not facts.is_numeric or min(invalid.sum(), (~invalid).sum()) < 20:
        return ""
    bad, good = (facts.genes(evenly(np.flatnonzero(mask), 1000)) for mask in (invalid, ~invalid))
    for side, separates, edge in (
        ("at most", bad.max(axis=0) < good.min(axis=0), np.max),
        ("at least", bad.min(axis=0) > good.max(axis=0), np.min),
    ):
        if separates.any():
            column = int(separates.argmax())
            name = facts.run.space.name_of(int(facts.variables[column]))
            which = "all of them" if len(bad) == invalid.sum() else "all that were checked"
            return f" In {which}, {name} is {side} {number(float(edge(bad[:, column])))}."
    return ""


@rule(
    _needs.need(lambda facts: not np.isnan(facts.run.violation).all()),
    _needs.need(lambda facts: facts.run.constraints.shape[1]),
)
def infeasible(facts: Facts) -> Finding | None:
    """The run ends with next to no individual that meets the constraints."""
    run = facts.run
    feasible = run.violation == 0
    starts = np.append(0, run.members_end[:-1])[: facts.n_populations]
    members = run.members[: facts.population_sizes.sum()]
    shares = np.add.reduceat(feasible[members].astype(np.int64), starts) / facts.population_sizes
    recent = shares[-max(len(shares) // 10, 1) :]
    if max(recent.mean(), shares[-1]) >= FEASIBLE_SHARE:
        return None

    late = run.constraints[members[starts[-len(recent)] :]]
    broken = (run.objectives.excess(late) > 0).mean(axis=0)
    worst = int(np.argmax(broken))
    name = run.objectives.constraint_names[worst]
    culprit = f'"{name}" is broken most, by {percent(broken[worst])} of the late members.'
    least = np.fmin.accumulate(run.violation)
    halfway = least[len(least) // 2]
    evidence = {
        "feasible": feasible.sum(),
        "late_feasible_share": recent.mean(),
        "least_violation": least[-1],
        "constraint": worst,
    }
    if feasible.any():
        if _needs.populations(facts):
            return None
        return Finding(
            "infeasible",
            onset(FEASIBLE_SHARE - shares),
            f"Only {percent(recent.mean())} of the late members are feasible, although the run "
            f"found {counted(feasible.sum(), 'feasible individual')}. {culprit}",
            evidence,
            "Selection does not keep feasible individuals. Rank them before all infeasible ones, "
            f"or raise the penalty. The best feasible one is run.genomes[{run.best()}].",
        )
    is_falling = least[-1] < halfway / 2
    if facts.is_running and (is_falling or _needs.trend(facts)):
        return None
    if is_falling:
        advice = f"The violation is still falling, {change(halfway, least[-1])} over the second "
        advice += "half: run longer, or repair children before they are evaluated."
    else:
        advice = f'Check that "{name}" can be met together with the other constraints, and its '
        advice += "sign (at most 0 is feasible). Then start from a feasible individual, or "
        advice += "select by violation first."
    return Finding(
        "infeasible",
        0,
        f"None of {counted(len(run), 'individual')} met the constraints; the smallest violation "
        f"was {number(least[-1])}. {culprit}",
        evidence,
        advice,
    )
