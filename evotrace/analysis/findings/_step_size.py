"""Whether steps are too short for the landscape that they meet."""

import numpy as np

from evotrace._text import percent
from evotrace.analysis._spacing import evenly
from evotrace.analysis.findings import _needs
from evotrace.analysis.findings._facts import Facts
from evotrace.analysis.findings._finding import Finding
from evotrace.analysis.findings._rule import rule
from evotrace.analysis.findings._steps import MIN_STEPS, Steps, in_units, movers, sample_steps
from evotrace.analysis.findings._words import rough
from evotrace.model import Array

N_WINDOWS = 8
# Lengths, as a share of a variable's range.
SHORT = 0.05
USEFUL = 0.02
# On a slope half of all short steps go down. Near an optimum far fewer do.
SUCCESS = 0.35
SUCCESS_SEVERAL_OBJECTIVES = 0.2
# Steps are too short if the landscape looks like a plane over many of them,
PLANE_FIT = 0.9
PLANE_MAX_VARIABLES = 100
# or if they are this small next to the gaps between the members that take them.
FROZEN = 0.02

# To find a ridge, steps are grouped by length: finely among the longest, where it is hard to see.
QUANTILES = (0.2, 0.4, 0.5, 0.6, 0.7, 0.8, 0.88, 0.94, 0.98)
STANDARD_ERRORS = 3.0
# Steps that adapt by more than this factor would fake a ridge by mixing times.
STEADY = 1.5
OUT_OF_REACH = 2.0


# A search that stops moving for this reason has not converged.
@rule(
    _needs.vectors,
    _needs.evaluations,
    _needs.true_fitness,
    _needs.direction,
    _needs.one_search,
    explains=("collapsed", "stalled", "still_improving"),
    rules_out=("converged",),
)
def steps_too_small(facts: Facts) -> Finding | None:
    """Steps are too short to descend a slope in good time, or to reach the next basin."""
    return _crawl(facts) or _short_of_next_basin(facts)


def _crawl(facts: Facts) -> Finding | None:
    """For much of the run's second half, steps were too short to feel any curvature."""
    run, children = facts.run, movers(facts)
    size = min(3 * min(len(facts.widths), PLANE_MAX_VARIABLES) + 70, len(children) // 2)
    starts = np.linspace(0, len(children) - size, N_WINDOWS).astype(int)
    windows = [Steps.to(facts, children[start : start + size]) for start in starts]
    flagged = np.array([_is_crawling(facts, steps) for steps in windows])
    if flagged[N_WINDOWS // 2 :].sum() < N_WINDOWS // 2 - 1:
        return None

    crawling = [steps for steps, flag in zip(windows, flagged, strict=True) if flag]
    length = float(np.median(np.concatenate([steps.lengths for steps in crawling])))
    success = float(np.concatenate([steps.improved for steps in crawling]).mean())
    has_parents = facts.n_parents[crawling[0].children].all()
    origin = "their nearest parent" if has_parents else "the nearest member before them"
    factor = max(USEFUL / length, 3)
    advice = f"Try steps about {rough(factor)} times as long ({in_units(facts, factor * length)}), "
    advice += "or adapt the step size so that about one child in five succeeds."
    changes = facts.settings.scaled_steps(factor)
    if np.median(crawling[-1].lengths) < np.median(crawling[0].lengths) / 100:
        advice = "The steps shrank while the slope still led downhill. Shrink them more slowly, "
        advice += f"or add a mutation of about {in_units(facts, USEFUL)}."
        changes = {}
    changes = facts.settings.differential_weight() or changes
    return Finding(
        "steps_too_small",
        run.born[crawling[0].children[0]],
        f"Children typically differ from {origin} by at most {in_units(facts, length)} in any "
        f"variable, and {percent(success)} of them are better. So many succeed only when steps "
        "are short next to the distance still to go.",
        {"step_share_of_range": length, "success_rate": success, "suggested_factor": factor},
        facts.settings.advice(changes, advice),
        changes=changes,
    )


def _is_crawling(facts: Facts, steps: Steps) -> bool:
    run = facts.run
    if len(steps.children) < 30:
        return False
    length = np.quantile(steps.lengths, 0.9)
    success = SUCCESS_SEVERAL_OBJECTIVES if run.objectives.is_pareto else SUCCESS
    if length > SHORT or steps.improved.mean() < success or _is_hemmed_in(facts, steps, length):
        return False
    members = facts.vectors(evenly(run.population(run.born[steps.children[0]] - 1), 50))
    gaps = np.abs((members - np.roll(members, 1, axis=0)) / facts.widths).max(axis=1)
    return bool(length < FROZEN * np.median(gaps)) or _plane_fit(steps) >= PLANE_FIT


def _is_hemmed_in(facts: Facts, steps: Steps, length: float) -> bool:
    """Whether a constraint, a bound or rounding explains the short steps."""
    run = facts.run
    if 0.1 < np.mean(run.violation[steps.children] > 0) < 1:
        return True
    if np.median(np.abs(steps.losses)) < 1e-13 * np.median(np.abs(run.score[steps.children])):
        return True
    if not facts.box:
        return False
    genomes = facts.vectors(steps.children)
    room = np.minimum(genomes - facts.box[0], facts.box[1] - genomes) / facts.widths
    return bool(np.mean(np.median(room, axis=0) < 3 * length) > 0.25)


def _plane_fit(steps: Steps) -> float:
    """The share of the changes in fitness that one gradient explains, adjusted for its size."""
    directions = steps.moves / steps.lengths[:, None]
    slopes = steps.losses / steps.lengths
    if directions.shape[1] > PLANE_MAX_VARIABLES or not 0 < np.abs(slopes).max() < np.inf:
        return 0.0
    slopes /= np.abs(slopes).max()
    gradient, _, rank, _ = np.linalg.lstsq(directions, slopes, rcond=None)
    spare = len(slopes) - rank
    residuals = slopes - directions @ gradient
    return float(1 - residuals @ residuals / spare / np.mean(slopes**2)) if spare >= 20 else 0.0


def _short_of_next_basin(facts: Facts) -> Finding | None:
    """Losses peak at some length and then fall, and only the very longest steps get that far."""
    run = facts.run
    start = run.n_generations // 4
    children = movers(facts, start)
    if run.objectives.is_pareto or len(children) < MIN_STEPS:
        return None
    steps = sample_steps(facts, children)
    if len(steps.lengths) < MIN_STEPS:
        return None
    early, late = (np.median(half) for half in np.array_split(steps.lengths, 2))
    if not 1 / STEADY < early / late < STEADY:
        return None
    cuts = (np.array(QUANTILES) * len(steps.lengths)).astype(int)
    groups = np.split(np.argsort(steps.lengths), cuts)
    losses = [steps.losses[group] for group in groups]
    top = int(np.argmax([np.median(loss) for loss in losses]))
    # A dip among shorter steps means that the nearest basin is within reach.
    rises = not any(_is_lower(losses[k], losses[k - 1]) for k in range(1, top))
    still_falls = np.median(losses[-1]) <= min(np.median(loss) for loss in losses[top:])
    if top < len(groups) // 2 or not (rises and still_falls and _is_lower(losses[-1], losses[top])):
        return None

    typical = float(np.median(steps.lengths))
    ridge, beyond = (float(np.median(steps.lengths[groups[k]])) for k in (top, -1))
    # Long steps also lose less when poor members take them, since those have less to lose.
    by_poor_members = _is_lower(*(run.rank[steps.origins[groups[k]]] for k in (top, -1)))
    if beyond < OUT_OF_REACH * typical or by_poor_members or np.median(losses[-1]) <= 0:
        return None
    changes = facts.settings.scaled_steps(beyond / typical)
    advice = f"Try steps about {rough(beyond / typical)} times as long."
    at_ridge, past_ridge = (2 * float(np.median(losses[k])) for k in (top, -1))
    return Finding(
        "steps_too_small",
        start,
        f"Children that moved a variable by {in_units(facts, ridge)} typically lost "
        f"{rough(at_ridge)} in fitness, but those that moved one by {in_units(facts, beyond)} lost "
        f"only {rough(past_ridge)}: other basins lie past a ridge. Just "
        f"{percent((steps.lengths >= beyond).mean())} of the steps go that far, and the typical "
        f"one is {in_units(facts, typical)}.",
        {
            "step_share_of_range": typical,
            "success_rate": steps.improved.mean(),
            "loss_at_ridge": at_ridge,
            "loss_past_ridge": past_ridge,
            "suggested_factor": beyond / typical,
        },
        facts.settings.advice(changes, advice)
        + " That reaches the other basins. Whether they are better, the trace cannot tell.",
        changes=changes,
    )


def _is_lower(a: Array, b: Array) -> bool:
    """Whether a's values are clearly below b's, by the Mann-Whitney statistic."""
    below = 1 - np.searchsorted(np.sort(b), a, "right").mean() / len(b)
    error = np.sqrt((len(a) + len(b) + 1) / (12 * len(a) * len(b)))
    return bool(below - 0.5 > STANDARD_ERRORS * error)
