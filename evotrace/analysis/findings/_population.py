"""Faults in what the population is made of: clones, repeats and ever larger genomes."""

import numpy as np

from evotrace._text import counted, percent
from evotrace.analysis.findings import _needs
from evotrace.analysis.findings._facts import Facts, onset
from evotrace.analysis.findings._finding import Finding
from evotrace.analysis.findings._rule import rule
from evotrace.analysis.findings._words import rough
from evotrace.model import BoolArray

# Collapsed: this share of the population copies another member, for this long.
CLONE_SHARE = 0.8
COLLAPSED_GENERATIONS = 5
COLLAPSED_SHARE_OF_RUN = 0.2

# Discrete genomes also repeat by chance: textbook bit flips leave 37% of the children unchanged.
WASTED_SHARE = 0.25
WASTED_SHARE_DISCRETE = 0.5
WASTED_MIN_EVALUATIONS = 100
LAST_SHARE_OF_GAIN = 0.1
# Repeats that take this share of the usual time come from a cache inside the objective. The time
# of a briefer call says more about the machine than about the objective.
CACHED_TIME = 0.1
BRIEF_SECONDS = 1e-4

BLOAT_GROWTH = 2.0
BLOAT_SHARE_OF_GAIN = 0.2
BLOAT_MIN_SIZE = 40
# Growth has paid if it cut the error so many times, and no genome below the mean size is as good.
BLOAT_EARNED_FACTOR = 10
# Or, while gains still trickle in: this much growth after this share of the run.
BLOAT_STEADY_GROWTH = ((1.5, 0.5), (2.0, 0.25))


@rule(
    _needs.a_population,
    _needs.populations,
    _needs.trend,
    _needs.one_search,
    explains=("wasted_evaluations", "stalled"),
)
def collapsed(facts: Facts) -> Finding | None:
    """The population is clones, and stays so to the end."""
    start = onset(facts.clone_share - CLONE_SHARE)
    clones = facts.clone_share[start:]
    needed = max(COLLAPSED_GENERATIONS, COLLAPSED_SHARE_OF_RUN * facts.n_populations)
    if len(clones) < needed or clones.mean() < CLONE_SHARE:
        return None
    # Discrete genomes converge by becoming clones. That is no fault while variation still works.
    if not facts.is_real and facts.varies_after(start):
        return None

    is_new = facts.is_new[facts.first_id(start + 1) :]
    size, distinct = np.median(facts.population_sizes[start:]), np.median(facts.distinct[start:])
    changes = facts.settings.more_mutation()
    if start == 0:
        changes = {}
        advice = "The population was clones from the start. Create each member separately: "
        advice += "[individual] * n repeats one."
    elif not is_new.any():
        advice = "Nothing makes new genomes, and crossover of clones cannot. Add mutation, or "
        advice += "check that its result is kept."
    else:
        rate = is_new.sum() / (len(clones) * size)
        advice = f"New genomes arrive at {percent(rate)} of the population per generation. "
        advice += "Mutate more children, let the best ones breed less, or refuse duplicates."
    return Finding(
        "collapsed",
        start,
        f"From generation {start} the population of {size:,.0f} typically held "
        f"{counted(round(distinct), 'distinct genome')}, and the run made "
        f"{counted(is_new.sum(), 'new genome')} after that.",
        {
            "clone_share": clones.mean(),
            "distinct": distinct,
            "population": size,
            "new_genomes": is_new.sum(),
        },
        facts.settings.advice(changes, advice),
        changes=changes,
    )


@rule(
    _needs.need(lambda facts: not facts.settings.uses_gradients),
    _needs.evaluations,
    _needs.at_least(WASTED_MIN_EVALUATIONS),
)
def wasted_evaluations(facts: Facts) -> Finding | None:
    """Many evaluations repeat a genome. Those that follow from its being over are not counted."""
    run = facts.run
    solved = facts.found("solved") or facts.found("probably_solved")
    over = solved or facts.found("converged")
    # A run that stopped on reaching its goal has nothing left to mend.
    if solved and solved.generation >= run.n_generations - 2 and not facts.is_running:
        return None
    # Copies that no operator changed are waste at any time.
    if solved and not (facts.is_real or facts.varies_after(solved.generation)):
        over = None
    judged = run.evaluated & (run.born <= over.generation) if over else run.evaluated
    repeats = judged & ~facts.is_new
    total, n_repeats = int(judged.sum()), int(repeats.sum())
    limit = WASTED_SHARE if facts.is_real else WASTED_SHARE_DISCRETE
    if total < WASTED_MIN_EVALUATIONS or n_repeats < limit * total:
        return None
    usual = np.median(run.seconds[facts.is_new])
    if usual > BRIEF_SECONDS and np.quantile(run.seconds[repeats], 0.75) < CACHED_TIME * usual:
        return None
    unchanged = int((repeats & facts.is_copy).sum())
    if not facts.is_real and unchanged < limit * total and not _repeats_early(facts, limit):
        return None

    when = f" up to generation {over.generation}" if over else ""
    message = (
        f"{n_repeats:,} of {total:,} evaluations{when} ({percent(n_repeats / total)}) repeated a "
        f"genome that was already evaluated.{_worst_operator(facts, judged, repeats)}"
    )
    advice = "Cache the objective, if you do not already"
    if unchanged > n_repeats / 2:
        message += f" {percent(unchanged / n_repeats)} of the repeats are copies of a parent."
        advice += ", or let a child that equals its parent keep that fitness"
    else:
        advice += ", and do not evaluate survivors or duplicates again"
    if n_repeats < 0.95 * total:
        advice += f": the same budget then buys {rough(total / (total - n_repeats))} times as many "
        advice += "new genomes"
    changes = facts.settings.fewer_repeats()
    return Finding(
        "wasted_evaluations",
        onset(facts.per_generation(repeats) - limit * facts.per_generation(judged)),
        message,
        {
            "repeats": n_repeats,
            "evaluations": total,
            "share": n_repeats / total,
            "unchanged_children": unchanged,
        },
        f"{advice}. {facts.settings.advice(changes, '')}".strip(),
        changes=changes,
    )


def _repeats_early(facts: Facts, limit: float) -> bool:
    """Whether repeats were common before the last gains, which are always a long hunt."""
    progress, end = facts.progress, len(facts.run)
    if progress.known:
        end = facts.first_id(progress.reached(LAST_SHARE_OF_GAIN * progress.gain) + 1)
    start = facts.first_id(1)
    is_new = facts.is_new[start : max(end, start + WASTED_MIN_EVALUATIONS)]
    return bool((~is_new).sum() >= limit * len(is_new))


def _worst_operator(facts: Facts, judged: BoolArray, repeats: BoolArray) -> str:
    codes = facts.run.operator_codes
    code = int(np.bincount(codes[repeats]).argmax())
    name = " + ".join(facts.run.operator_chains[code])
    share = repeats[judged & (codes == code)].mean()
    return f' Among the children of "{name}" it was {percent(share)}.' if name else ""


@rule(
    _needs.need(lambda facts: facts.run.space.n_variables is None), *_needs.PROGRESS, _needs.trend
)
def bloat(facts: Facts) -> Finding | None:
    """Genomes kept growing after the fitness had made most of its gain."""
    run, progress = facts.run, facts.progress
    starts = np.append(0, run.members_end[:-1])
    totals = np.add.reduceat(facts.genome_sizes[run.members], starts)[: facts.n_populations]
    sizes = totals / facts.population_sizes
    after = sizes[-max(len(sizes) // 10, 1) :].mean()
    if after < max(BLOAT_GROWTH * sizes[0], BLOAT_MIN_SIZE):
        return None
    most_gained = min(progress.reached(BLOAT_SHARE_OF_GAIN * progress.gain), len(sizes) - 1)
    onsets = [most_gained] if after >= BLOAT_GROWTH * sizes[most_gained] else []
    for growth, share_of_run in BLOAT_STEADY_GROWTH:
        since = int(share_of_run * len(sizes))
        outpaces = (after - sizes[since]) / (after - sizes[0]) > progress.share_after(since)
        if after >= growth * sizes[since] and outpaces:
            onsets.append(since)
    good = np.flatnonzero(run.rank <= run.rank[run.trajectory[progress.plateau]])
    enough = int(facts.genome_sizes[good].min())
    if enough >= after:
        onsets = [since for since in onsets if progress.factor_after(since) < BLOAT_EARNED_FACTOR]
    if not onsets:
        return None

    start = onsets[0]
    unit = "nodes" if run.space.kind == "tree" else "items"
    return Finding(
        "bloat",
        start,
        f"After generation {start} the mean genome grew from {sizes[start]:,.0f} to "
        f"{after:,.0f} {unit}, while the fitness made {percent(progress.share_after(start))} of "
        f"its gain. The smallest genome that is about as good as the best has {enough:,} {unit}.",
        {
            "size_before": sizes[start],
            "size_after": after,
            "share_of_gain": progress.share_after(start),
            "smallest_good_size": enough,
        },
        "Prefer the smaller genome in selection (a double tournament, or a small penalty on "
        f"size), or limit genomes to about {rough(max(enough, 1.5 * sizes[start]))} {unit}.",
    )
