"""Our own set, made for learning: no feature depends on the offset or unit of x or of f."""

import math

import numpy as np
from scipy.linalg import lapack

from evotrace.features._polynomials import normal_equations, pair_products
from evotrace.features._result import Undefined, Value, attempt, attempt_all
from evotrace.features._sample import Sample
from evotrace.features._statistics import correlation
from evotrace.model import FloatArray, IntArray

_TARGETS = ("raw", "log", "rank")
_ELITES = (2, 10, 25)
NAMES = tuple(
    f"shape.{name}"
    for name in (
        *("tail_10", "tail_50", "tail_90", "entropy", "ties"),
        *("rank_fdc", "nn_rank_cor", "nn_better", "nb_far", "slope_spread", "step_rise_cor"),
        *(f"elite_radius_{percent:02d}" for percent in _ELITES),
        *("elite_shift", "elite_narrowing"),
        *(f"misfit_{model}_{t}" for model in ("linear", "separable", "full") for t in _TARGETS),
        *(f"{m}_{t}" for t in _TARGETS for m in ("concave", "dominant", "coupled", "axis_spread")),
        *("line_humps", "line_concave"),
    )
)
_TINY = 1e-10


def shape(sample: Sample) -> list[Value]:
    """Tails of the fitness, ruggedness, the elite's place, quadratic fits and line sections."""
    sample.require(20)
    costs = sample.scaled[0]
    up_to = np.searchsorted(sample.y, sample.y, side="right")
    ranks = (sample.n_better + up_to - 1) / 2
    return [
        *_tails(sample, costs),
        *_ruggedness(sample, costs, ranks),
        *attempt_all(5, _elite, sample),
        *attempt_all(21, _quadratic_fits, sample, costs, ranks),
        *attempt_all(2, _line_sections, sample, costs),
    ]


def _tails(sample: Sample, costs: FloatArray) -> list[Value]:
    count = len(costs)
    quantiles = costs[[count // 10, count // 2, 9 * count // 10]]
    shares = np.bincount(np.minimum(costs * 20, 19).astype(np.intp)) / count
    shares = shares[shares > 0]
    return [
        *np.log10(quantiles + _TINY),
        -float(shares @ np.log(shares)) / math.log(20),
        np.count_nonzero(sample.n_better != np.arange(count)) / count,
    ]


def _ruggedness(sample: Sample, costs: FloatArray, ranks: FloatArray) -> list[Value]:
    found = sample.neighbours
    to_best = np.sqrt(sample.geometry.paired_squares(slice(None), 0))
    return [
        attempt(correlation, to_best, ranks, "the distance to the best point"),
        attempt(correlation, ranks[found.nearest], ranks, "the nearest point's fitness"),
        np.count_nonzero(ranks[found.nearest] < ranks) / len(ranks),
        np.count_nonzero(found.better_distance > 1.2 * found.nearest_distance) / len(ranks),
        *attempt_all(2, _slopes, np.abs(np.diff(costs[found.tour])), found.steps),
    ]


def _slopes(rises: FloatArray, steps: FloatArray) -> list[Value]:
    sloping = (rises > 0) & (steps > 0)
    if np.count_nonzero(sloping) < 3:
        raise Undefined("fewer than 3 steps of the tour change the fitness")
    rises, steps = np.log10(rises[sloping]), np.log10(steps[sloping] / steps.max())
    return [
        (rises - steps).std(),
        attempt(correlation, steps, rises, "the step length", "the change in fitness"),
    ]


def _elite(sample: Sample) -> list[Value]:
    """How the best points lie in the cloud of all, with each variable standardised."""
    rows = sample.standardised[0]
    dimension, count = rows.shape
    sample.afford(dimension**2 * (count + 5 * dimension), "the elite's covariance")
    radii = []
    for percent in _ELITES:
        elite = rows[:, : max(2, count * percent // 100)]
        centre = elite.mean(axis=1)
        gaps = elite - centre[:, None]
        radii.append(0.5 * math.log10(np.vdot(gaps, gaps) / gaps.size + _TINY))
    variances = np.linalg.eigvalsh(gaps @ gaps.T) / gaps.shape[1]
    narrowing = 0.5 * math.log10((abs(variances[0]) + _TINY) / (variances.mean() + _TINY))
    return [*radii, math.sqrt(centre @ centre), narrowing]


def _quadratic_terms(rows: FloatArray, out: FloatArray) -> None:
    dimension = len(rows)
    out[:dimension], out[dimension : 2 * dimension] = rows, rows * rows - 1
    pair_products(rows, out[2 * dimension :])


def _quadratic_fits(sample: Sample, costs: FloatArray, ranks: FloatArray) -> list[Value]:
    """Three nested models of three transforms of the cost, from one factorisation."""
    rows, deviations = sample.standardised
    dimension, count = rows.shape
    sizes = np.array([dimension, 2 * dimension, dimension * (dimension + 3) // 2]) + 1
    n_terms = int(sizes[-1]) - 1
    if count <= n_terms + 1:
        raise Undefined(
            f"a full quadratic has {n_terms + 1:,} terms and the sample only {count:,} "
            "distinct points"
        )
    sample.afford(count * n_terms**2, f"a model with {n_terms + 1:,} terms")
    targets = np.array([costs, np.log(costs + 0.1 * costs[count // 2] + _TINY), ranks])
    targets -= targets.mean(axis=1, keepdims=True)
    targets /= np.sqrt(np.einsum("ij,ij->i", targets, targets))[:, None]
    gram, moments = normal_equations(rows, targets, n_terms, _quadratic_terms)

    # A light ridge gives the collinear samples of an optimiser one answer.
    diagonal = np.arange(n_terms + 1)
    gram[diagonal, diagonal] += 1e-9 * (count + gram.diagonal())
    factor = lapack.dpotrf(gram.T, lower=1, clean=0)[0]
    explained = lapack.dtrtrs(factor, moments, lower=1)[0]
    left = 1 - np.square(explained).cumsum(axis=0)[sizes - 1]
    misfits = np.log10(np.maximum(left * ((count - 1) / (count - sizes))[:, None], 1e-6))

    weights = lapack.dtrtrs(factor, explained, lower=1, trans=1)[0].T
    return [*misfits.ravel(), *_curvatures(weights, deviations / deviations.max())]


def _curvatures(weights: FloatArray, deviations: FloatArray) -> list[Value]:
    """Four descriptions of the Hessian of each fit."""
    dimension = len(deviations)
    axes = np.arange(dimension)
    hessians = np.zeros((len(weights), dimension, dimension))
    hessians[:, axes[:, None] < axes] = weights[:, 1 + 2 * dimension :]
    hessians[:, axes, axes] = weights[:, 1 + dimension : 1 + 2 * dimension]
    hessians += hessians.swapaxes(1, 2).copy()
    flat = np.abs(hessians).max(axis=(1, 2)) < 1e-6 * np.abs(weights).max(axis=1) + _TINY
    deviations = np.maximum(deviations, 1e-50)
    hessians /= deviations * deviations[:, None]

    eigenvalues = np.linalg.eigvalsh(hessians)
    sizes, along_axes = np.abs(eigenvalues), np.abs(hessians[:, axes, axes])
    total = sizes.sum(axis=1)
    measures = np.array(
        [
            np.maximum(-eigenvalues, 0).sum(axis=1) / total,
            sizes.max(axis=1) / total,
            np.maximum(1 - np.square(along_axes).sum(axis=1) / np.square(sizes).sum(axis=1), 0),
            np.log10(along_axes / total[:, None] + 1e-6).std(axis=1),
        ]
    )
    return [
        "the fitted model has no curvature" if is_flat else value
        for is_flat, values in zip(flat, measures.T, strict=True)
        for value in values
    ]


def _line_sections(sample: Sample, costs: FloatArray) -> list[Value]:
    """Among three points in a row along one variable, how often the middle one bulges upward.

    Optimisers that change one variable at a time, such as ABC, leave many such sections. Each
    is an exact test: a convex function never bulges, and a quasiconvex one has no hump.
    """
    x = sample.x
    points, variables, lines = _points_on_lines(x)
    places = x[points, variables]
    order = np.lexsort((places, lines))
    places, heights, lines = places[order], costs[points[order]], lines[order]
    middle = 1 + np.flatnonzero(lines[:-2] == lines[2:])
    if len(middle) < 5:
        raise Undefined("fewer than 5 triples of points differ in only one variable")
    before, here, after = heights[middle - 1], heights[middle], heights[middle + 1]
    t = (places[middle] - places[middle - 1]) / (places[middle + 1] - places[middle - 1])
    here = here - 1e-9 * here - 1e-13
    return [
        np.count_nonzero(here > np.maximum(before, after)) / len(middle),
        np.count_nonzero(here > before + t * (after - before)) / len(middle),
    ]


def _points_on_lines(x: FloatArray) -> tuple[IntArray, IntArray, IntArray]:
    """Point, free variable and name of each axis-parallel line through three or more points."""
    dimension = x.shape[1]
    # Points on one line repeat a value in every other variable.
    firsts = np.sort(x[:, :2].T)
    if dimension > 1 and not (firsts[:, 2:] == firsts[:, :-2]).any():
        x = x[:0]
    # A line's name is a 64-bit hash of the other variables.
    salts = np.arange(1, dimension + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    hashes = (x + 0.0).view(np.uint64) + salts
    for _ in range(2):
        hashes ^= hashes >> np.uint64(32)
        hashes *= np.uint64(0xD6E8FEB86659FD93)
    names = (hashes.sum(axis=1, keepdims=True) - hashes + salts).view(np.int64).ravel()
    order = names.argsort()
    names = names[order]
    starts = np.flatnonzero(names[2:] == names[:-2])
    on_line = np.zeros(len(names), dtype=bool)
    on_line[starts] = on_line[starts + 1] = on_line[starts + 2] = True
    points, variables = np.divmod(order[on_line], dimension)
    return points, variables, names[on_line]
