"""The search is pressed against the edge of its box."""

import math

import numpy as np

from evotrace._text import counted, number, percent
from evotrace.analysis._spacing import evenly
from evotrace.analysis.findings import _needs
from evotrace.analysis.findings._facts import Facts, onset
from evotrace.analysis.findings._finding import Finding
from evotrace.analysis.findings._rule import rule
from evotrace.analysis.findings._words import rough
from evotrace.model import BoolArray, FloatArray

# Repair by reflection or resampling only ever comes close to a bound. These are the margins
# tried, as shares of the range: the wider one is, the more variables it takes to be no accident.
MARGINS = (0.0, 0.001, 0.003, 0.01)
CHANCE = 0.01
SHARE_OF_VARIABLES = 0.1
# An optimum just inside the box is straddled: more than this share of genomes lie beyond it.
SHARE_BEYOND_BEST = 0.2
SHARE_OVERSHOT = 0.25
TARGET_MARGIN = 0.05
ROWS_PER_TERM = 5
SAMPLE_VALUES = 200_000


@rule(
    _needs.vectors,
    _needs.need(lambda facts: facts.box or facts.is_real, "The run recorded no bounds."),
    _needs.true_fitness,
    _needs.direction,
)
def stuck_at_bounds(facts: Facts) -> Finding | None:
    """A bound holds the search back, or steps keep overshooting the box."""
    run = facts.run
    ids = evenly(facts.fresh, max(100, min(2000, SAMPLE_VALUES // len(facts.widths))))
    genomes, best = facts.vectors(ids), facts.vectors(np.array([run.best()]))[0]
    lower, upper = _box(facts, genomes)
    is_whole = (genomes % 1 == 0).all(axis=0) | (not facts.is_real)
    # A bit or a category has nothing beyond its ends, and whole numbers share extremes by chance.
    has_ends = ~is_whole | ((upper - lower > 1) & bool(facts.box))
    free = (lower < upper) & has_ends & ~_is_category(facts)
    if not free.any():
        return None
    is_lower = best - lower <= upper - best
    walls = np.where(is_lower, lower, upper)
    inward = np.where(is_lower, 1, -1) / facts.widths
    room, best_room = (genomes - walls) * inward, (best - walls) * inward
    late = slice(len(ids) * 3 // 4, None)
    late_room = np.median(room[late], axis=0)
    presses = free & ((best_room <= 0) | (np.mean(room < best_room, axis=0) <= SHARE_BEYOND_BEST))
    # Whole numbers land on a bound by chance.
    on_bound = float(np.mean((is_whole * 2 / (upper - lower + 1))[free]))
    where = "its bounds" if run.space.lower is not None else "the limits where it seems clipped"

    margins = MARGINS[:1] if run.space.lower is None else MARGINS
    # Fronts and constrained optima lie on bounds as a matter of course.
    is_plain = not run.objectives.is_pareto and not run.constraints.shape[1]
    for margin in margins if is_plain else ():
        pinned = presses & (best_room <= margin) & (late_room <= 3 * margin)
        share = pinned.sum() / free.sum()
        chance = on_bound + 2 * margin
        if share < SHARE_OF_VARIABLES or not _is_unlikely(share, chance, free.sum()):
            continue
        offsets = np.where(pinned, room, (genomes - best) * inward)
        if _levels_off(offsets, run.score[ids], pinned):
            break
        near = room[:, pinned] <= 3 * margin
        checked = " checked" * (len(best) != run.space.n_variables)
        how = f"within {rough(100 * margin)}% of" if margin else "at or past"
        return Finding(
            "stuck_at_bounds",
            run.born[ids[onset(near.mean(axis=1) - 0.5)]],
            f"The best genome is {how} {where} in {pinned.sum():,} of "
            f"{counted(len(best), 'variable')}{checked} ({_name(facts, pinned, walls)}), and "
            f"{percent(near[late].mean())} of their late values crowd there too.",
            {"variables": pinned.sum(), "margin": margin, "late_share": near[late].mean()},
            "Better values may lie outside: widen these bounds if the problem allows. If they "
            "are real limits, this is no fault: fix these variables there and search the rest.",
        )

    # Values on a bound that the best is close to have not overshot: they are on target.
    on_target = (best_room <= TARGET_MARGIN) & (room <= 0)
    clipped = (((genomes <= lower) | (genomes >= upper)) & ~on_target)[:, free].mean(axis=1)
    if clipped[late].mean() < SHARE_OVERSHOT + on_bound:
        return None
    return Finding(
        "stuck_at_bounds",
        run.born[ids[onset(clipped - SHARE_OVERSHOT)]],
        f"{percent(clipped[late].mean())} of the values in a late genome are at or past {where}, "
        "far from the best genome's.",
        {"variables": 0, "late_share": clipped[late].mean()},
        "Steps overshoot the box and pile up on its edge. Shorten them, or reflect values back "
        "inside instead of clipping them.",
    )


def _is_category(facts: Facts) -> BoolArray:
    declared = np.array([bool(each.choices) for each in facts.run.space.variables.values()])
    return declared[facts.variables] if len(declared) else np.zeros(len(facts.variables), bool)


def _levels_off(offsets: FloatArray, costs: FloatArray, pinned: BoolArray) -> bool:
    """Whether the fitness flattens towards the bounds, so that the optimum lies on them.

    A parabola in each variable is fitted to the best genomes that are off the bounds. Were the
    optimum further out, its slopes would explain their losses, and not its curvatures.
    """
    n_terms = 2 * len(pinned) + 1
    rows = np.flatnonzero((offsets[:, pinned] > 0).any(axis=1))
    rows = rows[np.argsort(costs[rows])[: max(len(rows) // 4, ROWS_PER_TERM * n_terms)]]
    if len(rows) < 2 * n_terms:
        return False
    x, losses = np.nan_to_num(offsets[rows]), costs[rows] / 2 - costs.min() / 2
    # Relative errors, or the furthest genomes would decide the fit alone.
    scale = losses + np.median(losses)
    terms = np.column_stack([x, x * x, np.ones(len(x))]) * (scale.min() / scale)[:, None]
    if not np.isfinite(terms).all():
        return False
    terms /= np.maximum(np.abs(terms).max(axis=0), np.finfo(float).tiny)
    parts = terms.mean(axis=0) * np.linalg.lstsq(terms, losses / scale, rcond=None)[0]
    slopes, curvatures = parts[:-1].reshape(2, -1)[:, pinned].sum(axis=1)
    return bool(slopes < curvatures)


def _box(facts: Facts, genomes: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The declared bounds. Without any, the extremes that look like clipping."""
    if facts.box:
        return facts.box
    lower, upper = genomes.min(axis=0), genomes.max(axis=0)

    def is_wall(extremes: FloatArray) -> BoolArray:
        # Random reals never coincide, so an extreme that two variables share was put there.
        _, which, counts = np.unique(extremes, return_inverse=True, return_counts=True)
        return np.asarray((counts[which] > 1) & (extremes != genomes[0]))

    walls = is_wall(lower), is_wall(upper)
    return np.where(walls[0], lower, -np.inf), np.where(walls[1], upper, np.inf)


def _is_unlikely(share: float, chance: float, n: int) -> bool:
    """Whether so large a share of n trials is beyond chance, by Chernoff's bound."""
    if share <= chance or not chance:
        return share > chance
    divergence = share * math.log(share / chance)
    if share < 1:
        divergence += (1 - share) * math.log((1 - share) / (1 - chance))
    return math.exp(-n * divergence) < CHANCE


def _name(facts: Facts, pinned: BoolArray, walls: FloatArray) -> str:
    columns = np.flatnonzero(pinned)
    bounds = np.where(facts.is_log, np.exp(walls), walls)
    names = [
        f"{facts.run.space.name_of(int(facts.variables[k]))} at {number(bounds[k])}"
        for k in columns[:3]
    ]
    return ", ".join(names + ["…"] * (len(columns) > 3))
