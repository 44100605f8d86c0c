"""The five features of He, Yuen and Lou (2018), and the forms of two that evaluate.

The paper gives no formulas, so these are our reading. Unlike the classical sets, they count
every evaluation, repeats included.
"""

import math
from collections.abc import Callable

import numpy as np

from evotrace.features._kernels import nearest_to_midpoints
from evotrace.features._result import Undefined, Value, attempt
from evotrace.features._sample import Sample, to_unit_range
from evotrace.features._statistics import correlation, ratio
from evotrace.model import Box, FloatArray, IntArray

NAMES = ("fdc", "disp", "evo", "pc", "ent")
DIRECT_NAMES = ("pc_direct", "evo_direct")
CONVEXITY_PAIRS = 1000
MUTATIONS = 200


def he_features(sample: Sample) -> list[Value]:
    """Fitness-distance correlation, dispersion, evolvability, convexity and entropy."""
    sample.require(3)
    order = np.argsort(sample.costs, kind="stable")
    costs, points = to_unit_range(sample.costs[order])[0], sample.index[order]
    return [
        attempt(_fitness_distance_correlation, sample, costs, points),
        attempt(_dispersion, sample, points),
        attempt(_evolvability, sample, costs, points),
        attempt(_convexity, sample, costs, points),
        _entropy(sample.costs[order], costs),
    ]


def _fitness_distance_correlation(sample: Sample, costs: FloatArray, points: IntArray) -> float:
    distances = np.sqrt(sample.geometry.paired_squares(points, int(points[0])))
    return correlation(distances, costs, "the distance to the best point")


def _dispersion(sample: Sample, points: IntArray) -> float:
    """Mean distance among the best 1%, as a share of the diameter."""
    best = points[: max(2, -(-len(points) // 100))]
    a, b = np.nonzero(best[:, None] < best)
    total = np.sqrt(sample.geometry.paired_squares(best[a], best[b])).sum()
    mean = total / math.comb(len(best), 2) * sample.geometry.unit
    return ratio(mean, sample.diameter, "the space has no extent")


def _evolvability(sample: Sample, costs: FloatArray, points: IntArray) -> float:
    """Mean gain from moving to the nearest other evaluation, in standard deviations."""
    lowest = np.full(len(sample), np.inf)
    np.minimum.at(lowest, points, costs)
    repeated = np.bincount(points) > 1
    reached = np.where(repeated, lowest, lowest[sample.neighbours.nearest])
    return float(np.maximum(costs - reached[points], 0).mean() / costs.std())


def _convexity(sample: Sample, costs: FloatArray, points: IntArray) -> float:
    """Share of pairs for which the evaluation nearest their midpoint lies below their chord."""
    count, dimension = len(points), sample.x.shape[1]
    vectors = sample.geometry.vectors[points]
    a, b = _draw_pairs(np.random.default_rng(sample.seed), count)
    columns = np.empty((dimension, count + 1))
    columns[:, :count] = vectors.T
    middle = np.empty_like(a)
    nearest_to_midpoints(columns, 0, a, b, np.empty(count), middle)

    start = vectors[a]
    chords = vectors[b] - start
    lengths = np.einsum("ij,ij->i", chords, chords)
    along = np.einsum("ij,ij->i", vectors[middle] - start, chords)
    t = np.divide(along.clip(0, lengths), lengths, out=np.full(len(a), 0.5), where=lengths > 0)
    # The margin keeps rounding from deciding when the middle point repeats an end.
    chord = costs[a] + t * (costs[b] - costs[a])
    return float(np.mean(costs[middle] < chord - 1e-14 * np.maximum(costs[a], costs[b])))


def _entropy(raw: FloatArray, costs: FloatArray) -> float:
    """Vasicek's spacing estimate of the differential entropy of the sorted costs, in nats."""
    count = len(costs)
    window = math.isqrt(count)
    padded = np.concatenate([np.zeros(window), costs, np.ones(window)])
    gaps = np.maximum(padded[2 * window :] - padded[:count], 1e-12)
    log_range = math.log(raw[-1] / 2 - raw[0] / 2) + math.log(2)
    return float(np.log(gaps).mean()) + math.log(count / (2 * window)) + log_range


def _draw_pairs(rng: np.random.Generator, count: int) -> tuple[IntArray, IntArray]:
    a = rng.integers(count, size=CONVEXITY_PAIRS)
    return a, (a + rng.integers(1, count, size=CONVEXITY_PAIRS)) % count


def direct_features(
    x: FloatArray,
    costs: FloatArray,
    box: Box,
    cost_of: Callable[[FloatArray], FloatArray],
    seed: int,
) -> dict[str, Value]:
    """Convexity and evolvability from 1,200 new evaluations."""
    if len(x) < 2:
        return dict.fromkeys(DIRECT_NAMES, "it needs 2 points with a finite fitness")
    rng = np.random.default_rng(seed)
    lower, upper = box

    a, b = _draw_pairs(rng, len(x))
    weights = rng.random(len(a))
    between = cost_of((x[b] + weights[:, None] * (x[a] - x[b])).clip(lower, upper))
    chord = weights * costs[a] + (1 - weights) * costs[b]
    # flacco's margin is a fixed 1e-10, which is wrong for both tiny and large values.
    sizes = np.abs(costs)
    margin = 1e-12 * np.maximum(np.maximum(sizes[a], sizes[b]), np.median(sizes))

    parents = rng.integers(len(x), size=MUTATIONS)
    noise = rng.normal(size=(MUTATIONS, x.shape[1])) * (upper - lower) / 10
    mutated = cost_of((x[parents] + noise).clip(lower, upper))
    return {
        "pc_direct": attempt(_share_below, between, chord - margin),
        "evo_direct": attempt(_share_below, mutated, costs[parents]),
    }


def _share_below(values: FloatArray, limits: FloatArray) -> float:
    if np.isnan(values).all():
        raise Undefined("the objective returned only NaN")
    return float(np.mean(values < limits))
