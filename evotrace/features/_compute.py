"""From a raw sample to its features."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import ThreadpoolController

from evotrace._checks import whole_number
from evotrace.errors import InputError
from evotrace.features import (
    _distance_sets,
    _he,
    _information,
    _level_sets,
    _meta_models,
    _moment_sets,
    _shape,
)
from evotrace.features._result import Features, Undefined, Value, attempt_all
from evotrace.features._sample import Sample, to_unit_range
from evotrace.model import (
    LARGEST,
    Bounds,
    FloatArray,
    IntArray,
    Objective,
    as_values,
    finite_box,
    first_equal_row,
)

_SETS: dict[str, tuple[tuple[str, ...], Callable[[Sample], Sequence[Value]]]] = {
    "he": (_he.NAMES, _he.he_features),
    "disp": (_distance_sets.DISPERSION_NAMES, _distance_sets.dispersion),
    "nbc": (_distance_sets.NEAREST_BETTER_NAMES, _distance_sets.nearest_better),
    "ic": (_information.NAMES, _information.information_content),
    "ela_meta": (_meta_models.NAMES, _meta_models.meta_models),
    "ela_distr": (_moment_sets.DISTRIBUTION_NAMES, _moment_sets.distribution),
    "ela_level": (_level_sets.NAMES, _level_sets.level_sets),
    "pca": (_moment_sets.PCA_NAMES, _moment_sets.principal_components),
    "fitness_distance": (_distance_sets.FITNESS_DISTANCE_NAMES, _distance_sets.fitness_distance),
    "shape": (_shape.NAMES, _shape.shape),
}
SETS = {name: names for name, (names, _) in _SETS.items()}
"""The features of each set."""

MAX_POINTS = 20_000


def landscape_features(
    x: ArrayLike,
    y: ArrayLike,
    bounds: Bounds | None = None,
    sets: str | Iterable[str] | None = None,
    *,
    maximize: bool = False,
    scale_free: bool = False,
    objective: Objective | None = None,
    vectorized: bool = False,
    max_points: int | None = None,
    seed: int = 0,
) -> Features:
    """Describe a fitness landscape from a sample of it, uniform or not.

    Args:
        x: The points, shape (n, D).
        y: Their fitness, shape (n,). Rows with a NaN or an infinity are left out.
        bounds: ``(lower, upper)``, each a number or one value per variable. The default is the
            smallest box around the sample.
        sets: Names from `SETS`; all by default.
        maximize: Larger is better. The features are then those of ``-y``.
        scale_free: First map ``y`` to [0, 1], and measure each variable from the best point in
            widths of the box. No feature then depends on a unit or an offset, which suits
            learning across problems.
        objective: The function behind ``y``. It adds ``pc_direct`` and ``evo_direct``, for
            1,200 more evaluations.
        vectorized: The objective takes (n, D) and returns (n,).
        max_points: A larger sample is cut to this many random rows, its best among them.
            The default is 20,000, and fewer above 100 variables.
        seed: For the subsample and for the pairs behind ``pc``.

    Returns:
        A dict of name to float. Its ``reasons`` say why each NaN is undefined, and its
        ``notes`` what was done to the sample.
    """
    chosen = chosen_sets(sets)
    points, costs = _as_sample(x, y)
    sign = -1.0 if maximize else 1.0
    costs, dimension = sign * costs, points.shape[1]
    box = None if bounds is None else finite_box(bounds, dimension)
    if max_points is None:
        max_points = point_limit(dimension)
    max_points = whole_number("max_points", max_points, at_least=2)

    features = Features()
    usable = np.isfinite(costs)
    if not (points.min(initial=0) > -LARGEST and points.max(initial=0) < LARGEST):
        usable &= (np.abs(points) < LARGEST).all(axis=1)
    rows = choose_rows(costs, usable, max_points, seed, features.notes)
    if not len(rows):
        direct = () if objective is None else _he.DIRECT_NAMES
        return fill_undefined(features, chosen, "no row of the sample is finite", direct)
    if len(rows) < len(costs):
        points, costs = points[rows], costs[rows]
    if box is None:
        box = points.min(axis=0), points.max(axis=0)
        if "he" in chosen:
            features.notes.append("Without bounds, disp is relative to the sample's own extent.")

    widths = box[1] - box[0]
    if scale_free:
        # Measuring from the best point, not from a corner, keeps the tiny gaps around it.
        scaled = (points - points[costs.argmin()]) / np.where(widths > 0, widths, 1)
        sample = _sample_of(scaled, _unit_costs(costs), math.sqrt(np.count_nonzero(widths)), seed)
    else:
        sample = _sample_of(points, costs, math.hypot(*widths), seed)
    fill(features, chosen, sample)

    if objective is not None:

        def cost_of(batch: FloatArray) -> FloatArray:
            if vectorized:
                return sign * as_values(objective(batch), len(batch))
            return sign * np.concatenate([as_values(objective(point), 1) for point in batch])

        features.add(_he.direct_features(points, costs, box, cost_of, seed))
    return features


def chosen_sets(sets: str | Iterable[str] | None) -> list[str]:
    """Check the names of feature sets."""
    names = list(SETS if sets is None else [sets] if isinstance(sets, str) else sets)
    for name in names:
        if name not in SETS:
            raise InputError(f"There is no feature set {name!r}; choose from {', '.join(SETS)}.")
    return list(dict.fromkeys(names))


def point_limit(dimension: int) -> int:
    """The default for ``max_points``. The pass over all pairs costs n² D."""
    return max(100, min(MAX_POINTS, math.isqrt(100 * MAX_POINTS**2 // dimension)))


def choose_rows(
    costs: FloatArray, usable: Any, limit: int, seed: int, notes: list[str]
) -> IntArray:
    """The usable rows in order, or a random ``limit`` of them that includes the best."""
    rows = np.flatnonzero(usable)
    if len(rows) < len(costs):
        notes.append(
            f"{len(costs) - len(rows):,} of {len(costs):,} evaluations were left out "
            "for a NaN or an infinity."
        )
    if len(rows) <= limit:
        return rows
    notes.append(
        f"Computed on a random {limit:,} of {len(rows):,} evaluations, the best among them."
    )
    best = int(costs[rows].argmin())
    others = np.random.default_rng(seed).choice(len(rows) - 1, limit - 1, replace=False)
    return np.sort(np.append(rows[others + (others >= best)], rows[best]))


def number_by_arrival(labels: IntArray) -> tuple[IntArray, IntArray]:
    """Where each label first appears, in order; and the labels renumbered in that order."""
    _, first, index = np.unique(labels, return_index=True, return_inverse=True)
    order = first.argsort()
    return first[order], order.argsort()[index]


def fill(features: Features, sets: list[str], sample: Sample) -> Features:
    """Add these sets of the sample's features."""
    if repeats := len(sample.costs) - len(sample):
        features.notes.append(
            f"{repeats:,} of {len(sample.costs):,} evaluations repeat a point. fdc, disp, evo, pc "
            "and ent count each; the rest take a point once, with its mean fitness."
        )
    sample.with_spread = "disp" in sets
    # Whatever overflows ends as NaN with a reason, so a warning would add nothing.
    with np.errstate(all="ignore"), _thread_pools().limit(limits=1, user_api="blas"):
        for name in sets:
            names, compute = _SETS[name]
            features.add(dict(zip(names, attempt_all(len(names), compute, sample), strict=True)))
    return features


def fill_undefined(
    features: Features, sets: Iterable[str], reason: str, more: Iterable[str] = ()
) -> Features:
    """Add these sets and more names, all undefined for one reason."""
    features.add(dict.fromkeys([*(name for one in sets for name in SETS[one]), *more], reason))
    return features


@functools.cache
def _thread_pools() -> Any:
    """numpy and scipy each have a BLAS, whose idle threads would spin in each other's way."""
    return ThreadpoolController()


def _as_sample(x: ArrayLike, y: ArrayLike) -> tuple[FloatArray, FloatArray]:
    try:
        points, values = np.asarray(x, dtype=np.float64), np.asarray(y, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"x must be an (n, D) table of numbers and y one number per row ({error}). "
            "For other genomes, trace the run and use analyze(run).features."
        ) from None
    if points.ndim == 1:
        points = points[:, None]
    if (
        points.ndim != 2
        or not points.shape[1]
        or values.shape not in ((len(points),), (len(points), 1))
    ):
        raise InputError(
            f"x has shape {points.shape} and y has shape {values.shape}; "
            "they must be (n, D) and (n,), with one objective."
        )
    return np.ascontiguousarray(points), values.ravel()


def _unit_costs(costs: FloatArray) -> FloatArray:
    try:
        return to_unit_range(costs)[0]
    except Undefined:
        return np.zeros(len(costs))


def _sample_of(points: FloatArray, costs: FloatArray, diameter: float, seed: int) -> Sample:
    first, index = number_by_arrival(first_equal_row(points))
    return Sample(costs, index, vectors=points[first], diameter=diameter, seed=seed)
