"""Faults in the fitness values themselves: invalid, noisy or infeasible."""

import numpy as np

from evotrace._text import counted, number, percent
from evotrace.analysis._spacing import evenly
from evotrace.analysis.findings._facts import Facts, onset
from evotrace.analysis.findings._finding import Finding
from evotrace.analysis.findings._words import change, rough
from evotrace.live.thresholds import INVALID_SHARE
from evotrace.model import BoolArray, Mark

# Two values differ when rounding cannot explain it. That allows for single precision, unless
# so small a difference would matter in this run.
SINGLE_ROUNDING = 1e-5
DOUBLE_ROUNDING = 1e-12
NOTICEABLE_SHARE_OF_SPREAD = 1e-3
FEASIBLE_SHARE = 0.02


def invalid_fitness(facts: Facts) -> Finding | None:
    """Any NaN or infinitely good fitness, or many infinitely bad ones."""
    run = facts.run
    # Some frameworks do not evaluate an infeasible individual, and store infinity for it.
    judged = ~(run.violation > 0)
    nan = judged & np.isnan(run.fitness).any(axis=1)
    nan |= np.isnan(run.violation) & ~run.marked(Mark.UNCHECKED)
    unbeatable = judged & np.isneginf(run.costs).any(axis=1)
    invalid = nan | (judged & ~facts.is_valid)
    total, n_nan = int(invalid.sum()), int(nan.sum())
    if not (n_nan or unbeatable.any() or total >= INVALID_SHARE * len(run)):
        return None

    first = int(invalid.argmax())
    what = "NaN" if n_nan == total else "NaN or infinity" if n_nan else "infinity"
    message = (
        f"{total:,} of {counted(len(run), 'evaluation')} ({percent(total / len(run))}) gave {what}."
    )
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
        {"invalid": total, "share": total / len(run), "nan": n_nan, "first_id": first},
        advice,
    )


def _region(facts: Facts, invalid: BoolArray) -> str:
    """A sentence naming the variable that separates the invalid genomes, if one does."""
    if not facts.is_numeric or min(invalid.sum(), (~invalid).sum()) < 20:
        return ""
    bad = facts.vectors(evenly(np.flatnonzero(invalid), 1000))
    good = facts.vectors(evenly(np.flatnonzero(~invalid), 1000))
    matrix = facts.run.genomes.matrix()
    for side, separates, edge in (
        ("at most", bad.max(axis=0) < good.min(axis=0), np.max),
        ("at least", bad.min(axis=0) > good.max(axis=0), np.min),
    ):
        if separates.any():
            variable = int(separates.argmax())
            limit = number(float(edge(matrix[invalid, variable])))
            return f" In all of them, variable {variable} is {side} {limit}."
    return ""


def noisy_fitness(facts: Facts) -> Finding | None:
    """One genome got different values."""
    run = facts.run
    again = np.flatnonzero(~facts.is_new & facts.is_valid & facts.is_valid[run.first_seen])
    if not len(again):
        return None
    values, earlier = run.fitness[again] / 2, run.fitness[run.first_seen[again]] / 2
    gaps, size = np.abs(values - earlier), np.abs(earlier)
    spread = np.ptp(np.quantile(run.fitness[facts.fresh[:200]] / 2, [0.25, 0.75], axis=0), axis=0)
    rounding = np.minimum(SINGLE_ROUNDING * size, NOTICEABLE_SHARE_OF_SPREAD * spread)
    differs = gaps > np.maximum(rounding, DOUBLE_ROUNDING * np.maximum(size, spread))
    noisy = differs.any(axis=1)
    if not noisy.any():
        return None

    objective = int(differs.sum(axis=0).argmax())
    rows = differs[:, objective]
    typical = 2 * float(np.median(gaps[rows, objective]))
    example = int(again[rows][0])
    original = int(run.first_seen[example])
    which = f" in objective {objective}" if run.objectives.count > 1 else ""
    return Finding(
        "noisy_fitness",
        run.born[again[noisy][0]],
        f"{noisy.sum():,} of {counted(len(again), 'repeated genome')} got a different fitness from "
        f"the first time, typically by {rough(typical)}{which}. Individuals {original} and "
        f"{example} are one genome, and it went "
        f"{change(run.fitness[original, objective], run.fitness[example, objective])}.",
        {"repeats": len(again), "differing": noisy.sum(), "typical_difference": typical},
        f"Differences below about {rough(2 * typical)} may be luck, so evaluate the winner again "
        "before you report it. Average several evaluations (four halve the noise) or enlarge the "
        "population. If the objective should be fixed, look for an unseeded generator or state "
        "that it keeps between calls.",
    )


def infeasible(facts: Facts) -> Finding | None:
    """The run ends with next to no individual that meets the constraints."""
    run = facts.run
    if not run.constraints.shape[1] or np.isnan(run.violation).all():
        return None
    feasible = run.violation == 0
    starts = np.append(0, run.members_end[:-1])[: facts.n_populations]
    members = run.members[: facts.population_sizes.sum()]
    shares = np.add.reduceat(feasible[members].astype(np.int64), starts) / facts.population_sizes
    recent = shares[-max(len(shares) // 10, 1) :]
    if max(recent.mean(), shares[-1]) >= FEASIBLE_SHARE:
        return None

    late = run.constraints[members[starts[-len(recent)] :]]
    is_equality = np.arange(late.shape[1])[::-1] < run.objectives.equalities
    broken = np.where(is_equality, np.abs(late) > run.objectives.tolerance, late > 0).mean(axis=0)
    worst = int(np.argmax(broken))
    culprit = f"Constraint {worst} is broken most, by {percent(broken[worst])} of the late members."
    least = np.fmin.accumulate(run.violation)
    halfway = least[len(least) // 2]
    evidence = {
        "feasible": feasible.sum(),
        "late_feasible_share": recent.mean(),
        "least_violation": least[-1],
        "constraint": worst,
    }
    if feasible.any():
        return Finding(
            "infeasible",
            onset(FEASIBLE_SHARE - shares),
            f"Only {percent(recent.mean())} of the late members are feasible, although the run "
            f"found {counted(feasible.sum(), 'feasible individual')}. {culprit}",
            evidence,
            "Selection does not keep feasible individuals. Rank them before all infeasible ones, "
            f"or raise the penalty. The best feasible one is run.genomes[{run.best()}].",
        )
    if least[-1] < halfway / 2:
        advice = f"The violation is still falling, {change(halfway, least[-1])} over the second "
        advice += "half: run longer, or repair children before they are evaluated."
    else:
        advice = f"Check that constraint {worst} can be met together with the others, and its "
        advice += "sign (at most 0 is feasible). Then start from a feasible individual, or "
        advice += "select by violation first."
    return Finding(
        "infeasible",
        0,
        f"None of {counted(len(run), 'evaluation')} met the constraints; the smallest violation "
        f"was {number(least[-1])}. {culprit}",
        evidence,
        advice,
    )
