"""How the run ended: stalled or still improving, with or without its best."""

import numpy as np

from evotrace._text import counted, number, percent
from evotrace.analysis.findings import _needs
from evotrace.analysis.findings._facts import Facts
from evotrace.analysis.findings._finding import Finding
from evotrace.analysis.findings._noise import noise_size
from evotrace.analysis.findings._rule import rule
from evotrace.analysis.findings._steps import MIN_STEPS, in_units, movers, sample_steps
from evotrace.analysis.findings._words import change
from evotrace.model import Parentage

# A plateau lasts for this share of the run, and this many generations.
PLATEAU_SHARE_OF_RUN = 1 / 3
PLATEAU_GENERATIONS = 10
RECENT_SHARE_OF_RUN = 0.2
# Under noise the best must gain this many typical differences, or else the children must gain
# this many standard errors, between stretches of the run.
LUCK = 2.0
STANDARD_ERRORS = 4.0
N_STRETCHES = 10
# Values are the same when they differ by this share of the first generation's distance from the
# goal, or of 1 if that is less.
PRECISION = 1e-8
LOST_GENERATIONS = 3
LOST_SHARE_OF_GAIN = 0.02
LOST_SHARE_OF_FRONT = 0.1

RESTART = (
    "A trace cannot tell a local optimum from the global one: if other seeds end elsewhere, "
    "restart or enlarge the population."
)


def plateau(facts: Facts) -> int:
    """The generation after which no gain was real."""
    run, progress = facts.run, facts.progress
    if run.objectives.is_pareto or not facts.is_noisy:
        return progress.plateau
    last = progress.reached(max(progress.tolerance, LUCK * noise_size(facts) / 2))
    # Luck sets the record early, while the children still get better on the whole.
    ids = np.flatnonzero(facts.is_valid & (run.violation == 0))
    if len(ids) < 20 * N_STRETCHES:
        return last
    stretches = ids[len(ids) % N_STRETCHES :].reshape(N_STRETCHES, -1)
    lower, level, upper = np.quantile(run.score[stretches] / 2, [0.25, 0.5, 0.75], axis=1)
    error = 1.3 * (upper - lower)[-1] / np.sqrt(stretches.shape[1])  # of a difference of medians
    margin = max(STANDARD_ERRORS * error, progress.tolerance)
    return max(last, int(run.born[stretches[(level - level.min() <= margin).argmax(), 0]]))


@rule(*_needs.PROGRESS, _needs.trend, rules_out=("still_improving",))
def stalled(facts: Facts) -> Finding | None:
    """No real gain for a long time, although the search has not closed in on anything."""
    run, start = facts.run, plateau(facts)
    if not is_long(facts, start):
        return None
    after = facts.calls_after(start)
    gain = "no gain that luck cannot explain" if facts.is_noisy else "no real gain"
    advice, evidence = _remedy(facts, start)
    return Finding(
        "stalled",
        start,
        f"The last {counted(run.n_generations - 1 - start, 'generation')} "
        f"({counted(after, 'evaluation')}) brought {gain}. {course(facts, start)}",
        course_evidence(facts, start) | {"evaluations_after": after} | evidence,
        advice,
    )


def _remedy(facts: Facts, plateau: int) -> tuple[str, dict[str, float]]:
    """Advice for a stall that no alarm explains, and the evidence for it."""
    if facts.run.objectives.is_pareto:
        advice = f"If the front is good enough, stop near generation {plateau}. If it has gaps or "
        return advice + "other seeds find a better one, enlarge the population.", {}
    if facts.settings.selects_by_rank:  # and adapts its own steps
        return f"Stop near generation {plateau}. {RESTART}", {}
    children = movers(facts, plateau)
    can_measure = facts.is_numeric and facts.sees_every_call and len(children)
    steps = sample_steps(facts, children) if can_measure else None
    if steps is None or len(steps.children) < MIN_STEPS / 2:
        advice = f"The run has tried {counted(len(children), 'new genome')} since. Change the "
        return f"{advice}strength of mutation, or stop near generation {plateau}. {RESTART}", {}
    typical, success = float(np.median(steps.lengths)), float(steps.improved.mean())
    advice = (
        f"Since then a typical child moved a variable by {in_units(facts, typical)}, and "
        f"{percent(success)} improved on where they came from. To refine this solution, try "
        f"shorter steps or stronger selection. {RESTART}"
    )
    return advice, {"step_share_of_range": typical, "success_rate": success}


@rule(*_needs.PROGRESS, _needs.trend)
def still_improving(facts: Facts) -> Finding | None:
    """The last fifth of the run brought a real gain."""
    run, progress = facts.run, facts.progress
    recent = max(round(RECENT_SHARE_OF_RUN * run.n_generations), 1)
    start = run.n_generations - 1 - recent
    if (last := plateau(facts)) <= start:
        return None
    start = max(start, progress.first)
    advice = f"Run longer: try {counted(2 * run.n_evaluations, 'evaluation')}, twice as many."
    if not (run.objectives.optimum or run.objectives.is_pareto):
        advice = f"Unless this is the best possible, r{advice[1:]}"
    return Finding(
        "still_improving",
        start,
        f"The last real gain came in generation {last} of {run.n_generations - 1}. "
        + course(facts, start),
        course_evidence(facts, start) | {"last_gain": last},
        advice,
    )


@rule(*_needs.PROGRESS, _needs.populations, _needs.last_population)
def lost_best(facts: Facts) -> Finding | None:
    """The last population is clearly worse than something that the run had found."""
    if facts.found("converged"):
        return None
    run, progress = facts.run, facts.progress
    last = facts.n_populations - 1
    present = progress.present[: last + 1]
    if run.objectives.is_pareto:
        peak = int(present.argmin())
        if not present[last] > (1 + LOST_SHARE_OF_FRONT) * present[peak] > 0:
            return None
        excess = present[last] / present[peak] - 1
        how = f"{percent(excess)} further from the ideal point" if excess < np.inf else "worse"
        return Finding(
            "lost_best",
            peak + 1,
            f"The last population's front is {how} than that of generation {peak}.",
            {"best_generation": peak, "excess": excess},
            "Take the result from analysis.front, which covers the whole run, and keep an archive "
            "of non-dominated individuals.",
        )
    if not present[last] - progress.best[last] > _harmless_setback(facts, last):
        return None
    best = int(np.where(facts.is_valid, run.rank, len(run))[: run.born_end[last]].argmin())
    if _is_remembered(facts, best, last):
        return None
    held = np.flatnonzero(present == progress.best[last])
    lost = int(held[-1] + 1 if len(held) else run.born[best])
    # Without elitism the best comes and goes. A brief absence matters only if much is at stake.
    is_small = present[last] - progress.best[last] < LOST_SHARE_OF_GAIN * progress.gain
    if is_small and last - lost < LOST_GENERATIONS:
        return None
    fitness, left = progress.fitness(progress.best[last]), progress.fitness(present[last])
    ending = f": the best fell back {change(fitness, left)}" if np.isfinite(left) else ""
    return Finding(
        "lost_best",
        lost,
        f"Individual {best}, born in generation {run.born[best]}, is better than any in the last "
        f"population{ending}.",
        {"best_id": best, "best": fitness, "last_best": left},
        f"Take the result from run.genomes[{best}], or keep an elite or a hall of fame.",
    )


def _harmless_setback(facts: Facts, last: int) -> float:
    run, progress = facts.run, facts.progress
    harmless = max(progress.tolerance, PRECISION * min(progress.gain, 1))
    members = run.population(last)
    costs = run.score[members[facts.is_valid[members]]] / 2
    # Draws from a distribution scatter, and an earlier one may just have been lucky.
    is_drawn = len(costs) and (run.parentage[members] == Parentage.SAMPLED).all()
    return max(harmless, float(np.ptp(costs))) if is_drawn else harmless


def _is_remembered(facts: Facts, best: int, last: int) -> bool:
    """Whether the best still breeds in a search that, like a swarm, has more than its members."""
    run = facts.run
    parents = run.parent_ids[np.repeat(run.born == last, facts.n_parents)]
    genomes = run.first_seen[parents[run.born[parents] < last]]
    if run.first_seen[best] not in genomes:
        return False
    return not np.isin(genomes, run.first_seen[run.population(last - 1)]).all()


def is_long(facts: Facts, start: int) -> bool:
    """Whether the generations after this one are enough to make a plateau."""
    generations = facts.run.n_generations
    return generations - 1 - start >= max(PLATEAU_GENERATIONS, PLATEAU_SHARE_OF_RUN * generations)


def course(facts: Facts, start: int) -> str:
    """What became of the best after a generation, as a sentence."""
    progress = facts.progress
    if facts.run.objectives.is_pareto:
        if not progress.gain:
            return "The front never advanced."
        share = percent(progress.share_after(start))
        return f"After generation {start} the front made {share} of its whole advance."
    before, after = (progress.fitness(cost) for cost in progress.best[[start, -1]])
    best = "best fitness"
    if facts.run.objectives.lexicographic:
        best = f'best "{facts.run.objectives.names[0]}"'
    if facts.is_noisy:
        best += ", luck included,"
    if before == after:
        return f"The {best} stayed at {number(after)}."
    return f"After generation {start} the {best} went {change(before, after)}."


def course_evidence(facts: Facts, start: int) -> dict[str, float]:
    """The same in numbers."""
    progress = facts.progress
    evidence = {"share_of_gain": progress.share_after(start)}
    if not facts.run.objectives.is_pareto:
        evidence["best_before"] = progress.fitness(progress.best[start])
        evidence["best"] = progress.fitness(progress.best[-1])
    return evidence
