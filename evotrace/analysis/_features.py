"""Algorithm-based landscape features of a recorded run (He, Yuen and Lou, 2018)."""

import math
from typing import TYPE_CHECKING

import numpy as np

from evotrace import metrics
from evotrace.features import (
    DEFAULT_WORK,
    SETS,
    Features,
    Sample,
    choose_rows,
    fill,
    fill_undefined,
    number_by_arrival,
    point_limit,
)
from evotrace.metrics import Points
from evotrace.model import FloatArray, IntArray, Mark

if TYPE_CHECKING:
    from evotrace.analysis._analysis import Analysis

# About a tenth of a second for one model.
_QUICK_WORK = 4e9
# No model can be fitted to more variables, and even a small sample of them would be large.
_WIDEST = 20_000


def run_features(analysis: "Analysis") -> Features:
    """Every set of features, from the evaluations after the run's first quarter."""
    run, points = analysis.run, analysis.points
    features = Features()
    notes = features.notes
    notes.append(
        "Features from a trace describe the algorithm and the problem together. "
        "The first quarter of the evaluations is left out."
    )
    if run.objectives.is_pareto:
        notes.append("Fitness here is the mean of the objectives, each scaled by the run's front.")
    elif run.objectives.maximize[0]:
        notes.append("The run maximises, so the features are those of the negated fitness.")
    if run.constraints.shape[1]:
        notes.append("Constraints are ignored: infeasible points count with their fitness.")

    start = len(run) // 4
    costs, index = run.score[start:], points.index[start:]
    usable = np.isfinite(costs) & ~run.marked(Mark.STALE)[start:]
    # Euclidean codes of mixed or ragged genomes are not variables that a model could be fitted to.
    has_coordinates = points.distance in ("euclidean", "scaled") and points.genes.width <= _WIDEST
    if has_coordinates:
        usable &= np.take(points.genes.are_finite(), index)
    limit = _row_limit(points, has_coordinates, analysis.exact)
    rows = choose_rows(costs, usable, limit, analysis.seed, notes)
    if not len(rows):
        return fill_undefined(features, SETS, "no evaluation after the first quarter is finite")

    first, renumbered = number_by_arrival(index[rows])
    ids = index[rows[first]]
    vectors = distances = None
    if has_coordinates:
        vectors, diameter = _coordinates(points, ids, notes)
    else:
        distances = points.metric.exact.between(ids, ids)
        diameter = float(distances.max())
        notes.append(
            f"The distance is {points.name}, and disp is relative to its largest value here."
        )
    sample = Sample(
        costs[rows],
        renumbered,
        vectors=vectors,
        distances=distances,
        diameter=diameter,
        seed=analysis.seed,
        work=DEFAULT_WORK if analysis.exact else _QUICK_WORK,
    )
    return fill(features, list(SETS), sample)


def _row_limit(points: Points, has_coordinates: bool, exact: bool) -> int:
    """Up to 5,000 rows with coordinates and 2,000 without; fewer when a distance is dear."""
    if has_coordinates and exact:
        return point_limit(points.genes.width)
    share = 2.5 if has_coordinates or exact else 0.4
    return max(100, math.isqrt(int(share * points.metric.exact.pair_budget)))


def _coordinates(points: Points, ids: IntArray, notes: list[str]) -> tuple[FloatArray, float]:
    """The points in the units of the run's distance, and the diagonal of its box."""
    lower, upper, is_guessed = points.genes.box
    if is_guessed:
        lower, upper = points.genes.extent
        notes.append("Without bounds, disp is relative to the extent of the whole run.")
    scale = np.ones(1)
    if points.distance == "scaled":
        scale = metrics.inverse_widths(points.genes)
        notes.append("Each variable is measured in widths of its range.")
    return points.genes.numbers(ids) * scale, math.hypot(*((upper - lower) * scale))
