"""Searches that are over: they have reached the optimum, or closed in on one solution."""

import numpy as np

from evotrace._text import counted, number, percent
from evotrace.analysis._spacing import evenly
from evotrace.analysis.findings import _needs
from evotrace.analysis.findings._endings import (
    PRECISION,
    RECENT_SHARE_OF_RUN,
    RESTART,
    course,
    course_evidence,
    is_long,
    plateau,
)
from evotrace.analysis.findings._facts import Facts
from evotrace.analysis.findings._finding import Finding
from evotrace.analysis.findings._rule import rule

# Converged: real genomes lie this close to the best, next to the run's widest search. Of discrete
# genomes on a plateau, this share are clones or repeats.
CONTRACTION = 1e-3
CONCENTRATION = 0.3
N_WINDOWS = 40
FAR_SHARE = 0.05

_Settled = tuple[int, str, dict[str, float]] | None
# A run that has reached its goal needs none of their advice.
_MOOT = (
    "converged",
    "stalled",
    "still_improving",
    "collapsed",
    "steps_too_large",
    "steps_too_small",
    "stuck_at_bounds",
    "unsuited_mutation",
)
_ONE_GOAL = _needs.need(lambda facts: not facts.run.objectives.is_pareto)


@rule(_ONE_GOAL, *_needs.PROGRESS, rules_out=("probably_solved", *_MOOT))
def solved(facts: Facts) -> Finding | None:
    """The best has reached the declared optimum, or every possible genome has been tried."""
    run, progress = facts.run, facts.progress
    best = run.best()
    if run.objectives.optimum is None:
        if run.space.lower is None or len(facts.fresh) != facts.space_size:
            return None
        message = f"All {len(facts.fresh):,} possible genomes have been evaluated, so the best of "
        return _reached(facts, "solved", best, f"{message}them is the optimum.", "")
    goal = run.objectives.costs(np.array(run.objectives.optimum))
    distance = 2 * progress.best[progress.first] - goal[0]
    tolerance = np.maximum(PRECISION * np.clip(distance, 0, 1), 4 * np.spacing(np.abs(goal)))
    is_there = (run.costs <= goal + tolerance).all(axis=1) & (run.violation == 0) & facts.is_valid
    if not is_there.any():
        return None
    message = f"The best fitness reached the optimum, {number(run.objectives.optimum[0], 8)}."
    if run.costs[best, 0] < goal[0] - tolerance[0]:
        message += f" It went on to {number(run.fitness[best, 0], 8)}, so either the objective or "
        message += "the declared optimum is not exact."
    return _reached(facts, "solved", int(is_there.argmax()), message, "")


@rule(
    _needs.need(lambda facts: facts.run.objectives.count == 1 and not facts.run.objectives.optimum),
    *_needs.PROGRESS,
    rules_out=_MOOT,
)
def probably_solved(facts: Facts) -> Finding | None:
    """The best has risen to a limit that such a fitness usually has, and nothing has passed it."""
    run, best = facts.run, facts.run.best()
    value, values = run.fitness[best, 0], run.fitness[facts.fresh, 0]
    is_count = bool((values % 1 == 0).all())
    if value == 0:
        limit = "0, as an error does when nothing is wrong"
    elif abs(value) == 1 and run.score[best] < 0 and not is_count and (values * value >= 0).all():
        limit = f"{number(value)}, as a share does when it is whole"
    elif is_count and -run.score[best] == run.space.n_variables and (values * value >= 0).all():
        limit = f"{number(value)}, which is one for each gene"
    else:
        return None
    # A count may be passing through on its way, so the run must have stopped or stayed there.
    has_stayed = not facts.is_running or is_long(facts, run.born[best])
    if not (facts.progress.gain and has_stayed):
        return None
    message = f"The best fitness reached {limit}, and nothing has passed that."
    doubt = " If better values are possible, declare the best one with trace(optimum=...)."
    return _reached(facts, "probably_solved", best, message, doubt)


def _reached(facts: Facts, code: str, individual: int, message: str, doubt: str) -> Finding:
    run = facts.run
    start = int(run.born[individual])
    after = facts.calls_after(start)
    advice = f"The result is run.genomes[{individual}]."
    if after:
        advice += f" Stopping there saves {_saving(facts, after)}."
    evidence = {"best_id": individual, "best": run.fitness[individual, 0]}
    return Finding(code, start, message, evidence | {"evaluations_after": after}, advice + doubt)


def _saving(facts: Facts, calls: int) -> str:
    return f"{counted(calls, 'evaluation')} ({percent(calls / max(facts.run.n_evaluations, 1))})"


@rule(*_needs.PROGRESS, _needs.trend, rules_out=("collapsed", "stalled", "still_improving"))
def converged(facts: Facts) -> Finding | None:
    """The search has closed in on one solution, and has looked around it."""
    if facts.run.space.kind == "real" and not facts.run.objectives.is_pareto:
        settled = _held(facts, _contracted(facts) or _gathered(facts)) or _cornered(facts)
    else:
        settled = None if facts.is_real else _exhausted(facts)
    if settled is None:
        return None
    start, message, evidence = settled
    after = facts.calls_after(start)
    return Finding(
        "converged",
        start,
        f"{message} {course(facts, start)}",
        evidence | course_evidence(facts, start) | {"evaluations_after": after},
        f"If the result at generation {start} is good enough, stopping there saves "
        f"{_saving(facts, after)}. {RESTART}",
    )


def _contracted(facts: Facts) -> _Settled:
    run = facts.run
    if len(facts.fresh) < 50:
        return None
    # For each individual, the best one so far.
    is_record = np.diff(np.minimum.accumulate(run.rank), prepend=len(run)) < 0
    leader = np.maximum.accumulate(np.where(is_record, np.arange(len(run)), 0))
    n_windows = min(N_WINDOWS, len(facts.fresh) // 10)
    windows = evenly(facts.fresh[1:], 25 * n_windows)
    windows = windows[len(windows) % n_windows :].reshape(n_windows, -1)
    offsets = (facts.vectors(windows) - facts.vectors(leader[windows - 1])) / facts.widths
    reach = np.median(np.abs(offsets).max(axis=2), axis=1)
    recent = leader[[windows[int(n_windows * (1 - RECENT_SHARE_OF_RUN)), 0], -1]]
    drift = np.abs(np.diff(facts.vectors(recent), axis=0) / facts.widths).max()
    limit = CONTRACTION * reach.max()
    # A best that has moved ten times as far of late is still on its way.
    if not reach[-1] < limit or drift > 10 * limit:
        return None
    start = int(run.born[windows[np.flatnonzero(reach >= limit)[-1] + 1, 0]])
    message = (
        f"By generation {start} new genomes lay {1 / CONTRACTION:,.0f} times closer to the best "
        "than at the search's widest."
    )
    return start, message, {"contraction": reach[-1] / reach.max()}


def _gathered(facts: Facts) -> _Settled:
    """The population has shrunk to a point, by degrees, whatever its mutants still try."""
    run, last = facts.run, facts.n_populations - 1
    if _needs.a_population(facts) is not None or _needs.populations(facts):
        return None

    def radius(generation: int) -> float:
        members = facts.vectors(evenly(run.population(generation), 25)) / facts.widths
        return float(np.median(np.abs(members - np.median(members, axis=0)).max(axis=1)))

    final = radius(last)
    if np.isinf(facts.widths).all() or not final < CONTRACTION:
        return None
    generations = evenly(np.arange(last + 1), N_WINDOWS)
    radii = np.array([radius(generation) for generation in generations])
    limit = CONTRACTION * radii.max()
    first = np.flatnonzero(~(radii < limit))[-1] + 1
    # Clones that take over at a stroke have closed in on nothing.
    if not (radii[first:] > 0).any():
        return None
    start = int(generations[first])
    message = f"By generation {start} the population had contracted to a point, "
    message += f"{1 / CONTRACTION:,.0f} times smaller than at its widest."
    return start, message, {"contraction": final / radii.max()}


def _held(facts: Facts, settled: _Settled) -> _Settled:
    """While mutants still reach far, the point may move. It counts once they stop paying."""
    if settled is None:
        return None
    start, message, evidence = settled
    best, last = facts.vectors(np.array([facts.run.best()])), facts.vectors(facts.fresh[-100:])
    reach = np.abs((last - best) / facts.widths).max(axis=1)
    if np.mean(reach > 10 * CONTRACTION) < FAR_SHARE or facts.progress.last_clear_gain <= start:
        return settled
    start = facts.progress.last_clear_gain
    message += f" Mutation went on gaining until generation {start}."
    return (start, message, evidence) if is_long(facts, start) else None


def _cornered(facts: Facts) -> _Settled:
    """Clipping lands on a corner exactly, so a search that ends there never contracts."""
    run, start = facts.run, plateau(facts)
    best = facts.vectors(np.array([run.best()]))
    is_corner = facts.box and ((best == facts.box[0]) | (best == facts.box[1])).all()
    if not (is_corner and start > 0 and is_long(facts, start)):
        return None
    return start, f"The search reached a corner of its bounds in generation {start}.", {}


def _exhausted(facts: Facts) -> _Settled:
    start = plateau(facts)
    if not is_long(facts, start) or start >= facts.n_populations:
        return None
    is_new = facts.is_new[facts.first_id(start + 1) :]
    # Fewer tries than the genome has parts cannot have covered its neighbours.
    if len(is_new) < facts.genome_sizes[facts.run.best()] or not facts.varies_after(start):
        return None
    if max(1 - is_new.mean(), facts.clone_share[start:].mean()) < CONCENTRATION:
        return None
    message = (
        f"The search settled in generation {start}. It has since tried "
        f"{counted(is_new.sum(), 'new genome')} and repeated {(~is_new).sum():,}, to no avail."
    )
    return start, message, {"new_genomes": is_new.sum(), "repeats": (~is_new).sum()}
