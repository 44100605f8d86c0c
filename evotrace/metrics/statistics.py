"""Rank statistics for comparing two samples of runs.

Results of optimisation are skewed, full of ties (every run that finds the optimum) and sometimes
infinite (no feasible solution). Ranks cope with all three. The samples must hold no NaN.
"""

import math
from functools import lru_cache
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evotrace.model import FloatArray

# Additions allowed for one exact null distribution: enough for 50 runs a side without ties.
_EXACT_WORK = 30_000_000


def quantiles(values: ArrayLike, shares: ArrayLike) -> FloatArray:
    """Quantiles down the first axis, leaving out NaN and keeping infinite values.

    They interpolate linearly, like numpy's, whose own answer is NaN beside an infinity.

    Returns:
        Shape (len(shares), ...); NaN where there is no value.
    """
    ordered = np.sort(np.asarray(values, dtype=float), axis=0)
    last = np.maximum((~np.isnan(ordered)).sum(axis=0) - 1, 0)
    position = np.multiply.outer(np.asarray(shares, dtype=float), last)
    below = np.take_along_axis(ordered, np.floor(position).astype(int), axis=0)
    above = np.take_along_axis(ordered, np.ceil(position).astype(int), axis=0)
    weight = position % 1
    with np.errstate(invalid="ignore"):
        return np.where(below == above, below, below * (1 - weight) + above * weight)


def rank_sum_test(a: ArrayLike, b: ArrayLike) -> float:
    """Two-sided p-value of the Mann-Whitney test.

    It is exact, ties included, up to about 50 values a side, and further when there are few
    distinct values. scipy's exact method ignores ties. Larger samples use the normal
    approximation, with a continuity correction that grows with the ties.
    """
    small, large = sorted((np.asarray(a, dtype=float), np.asarray(b, dtype=float)), key=len)
    pooled = np.concatenate([small, large])
    _, level, counts = np.unique(pooled, return_inverse=True, return_counts=True)
    if len(counts) == 1:
        return 1.0
    steps = counts[:-1] + counts[1:]  # between doubled mid-ranks, which are whole numbers
    steps //= np.gcd.reduce(steps)
    scores = np.concatenate([[0], np.cumsum(steps)])[level]
    size, total = len(small), len(pooled)
    # Times the pooled size, the distance from the expected sum is a whole number too.
    expected = size * int(scores.sum())
    distance = abs(total * int(scores[:size].sum()) - expected)
    ordered = np.sort(scores)
    if _is_affordable(ordered, size):
        chance = _chance_of_each_sum(tuple(ordered.tolist()), size)
        extreme = np.abs(total * np.arange(len(chance)) - expected) >= distance
        return min(1.0, float(chance[extreme].sum()))
    spread = math.sqrt(scores.var() * size * (total - size) / (total - 1))
    return min(1.0, math.erfc((distance / total - steps.max() / 2) / spread / math.sqrt(2)))


def _is_affordable(scores: NDArray[np.int64], size: int) -> bool:
    work = len(scores) * size * int(scores[-size:].sum())
    return work <= _EXACT_WORK and math.comb(len(scores), size) < 1e300  # counts must fit a float


@lru_cache(maxsize=64)
def _chance_of_each_sum(scores: tuple[int, ...], size: int) -> FloatArray:
    """The distribution of the sum of ``size`` of the sorted scores, drawn without replacement."""
    width = sum(scores[-size:]) + 1
    ways = np.zeros((size + 1, width))
    ways[0, 0] = 1.0
    for score in scores:
        ways[1:, score:] += ways[:-1, : width - score]
    chance: FloatArray = ways[size] / ways[size].sum()
    return chance


def smallest_p(size_a: int, size_b: int) -> float:
    """The p-value of two samples that do not overlap: the least that these sizes can give."""
    return rank_sum_test(np.arange(size_a), size_a + np.arange(size_b))


def superiority(a: ArrayLike, b: ArrayLike, level: float = 0.05) -> tuple[float, float, float]:
    """The chance that a value of ``a`` exceeds one of ``b``, ties counting half, and its interval.

    This is the A measure of Vargha and Delaney. The interval is Newcombe's score interval, which,
    unlike a bootstrap, keeps its width when the samples do not overlap.

    Returns:
        The estimate, and the ends of its interval at confidence ``1 - level``.
    """
    first, second = np.asarray(a, dtype=float), np.sort(np.asarray(b, dtype=float))
    pairs = len(first) * len(second)
    wins = np.searchsorted(second, first, "left") + np.searchsorted(second, first, "right")
    estimate = float(wins.sum() / (2 * pairs))
    others = (len(first) + len(second)) / 2 - 1
    z = NormalDist().inv_cdf(1 - level / 2)

    def end(outside: float) -> float:
        inside = estimate
        for _ in range(50):
            t = (inside + outside) / 2
            variance = t * (1 - t) * (1 + others * ((1 - t) / (2 - t) + t / (1 + t))) / pairs
            inside, outside = (
                (t, outside) if (t - estimate) ** 2 <= z**2 * variance else (inside, t)
            )
        return inside

    return estimate, end(0.0), end(1.0)


def shift(a: ArrayLike, b: ArrayLike, level: float = 0.05) -> tuple[float, float, float]:
    """The median of all differences ``a - b`` (Hodges-Lehmann), and its interval.

    The interval holds the shifts that the rank-sum test would not reject. It is unbounded
    when the samples are too small to reject any.

    Returns:
        The estimate, and the ends of its interval at confidence ``1 - level``.
    """
    first, second = np.asarray(a, dtype=float)[:, None], np.asarray(b, dtype=float)
    with np.errstate(invalid="ignore", over="ignore"):
        differences = np.sort(np.where(first == second, 0.0, first - second), axis=None)
    size, total = min(len(first), len(second)), len(first) + len(second)
    if _is_affordable(np.arange(total), size):
        chance = _chance_of_each_sum(tuple(range(total)), size)[size * (size - 1) // 2 :]
        rejected = int((np.cumsum(chance) <= level / 2).sum())
    else:
        spread = math.sqrt(len(differences) * (total + 1) / 12)
        margin = NormalDist().inv_cdf(1 - level / 2) * spread
        rejected = max(0, int((len(differences) + 1) / 2 - margin))
    ends = np.concatenate([[-np.inf], differences, [np.inf]])
    return (
        float(quantiles(differences, [0.5])[0]),
        float(ends[rejected]),
        float(ends[-1 - rejected]),
    )


def holm(p_values: ArrayLike) -> FloatArray:
    """Holm's adjustment, which bounds the chance of any false rejection among the tests."""
    p = np.asarray(p_values, dtype=float)
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1.0)
