"""Rank statistics for comparing two samples of runs.

Results of optimisation are skewed, full of ties (every run that finds the optimum) and sometimes
infinite (no feasible solution). Ranks cope with all three. The samples must hold no NaN.

Each function takes ``strata``: a label for each value of ``a``, and one for each value of ``b``.
Values are then compared only with those of the same label, such as runs on one instance.
"""

import math
from functools import lru_cache, reduce
from itertools import accumulate, pairwise
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from evotrace.model import FloatArray, IntArray

# Additions allowed for one exact null distribution: enough for 50 runs a side without ties.
_EXACT_WORK = 30_000_000
_MOST_EXACT_VALUES = 1000  # the counts of their subsets still fit a float
_MOST_CONVOLVED_SUMS = 4000

Strata = tuple[ArrayLike, ArrayLike] | None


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


def rank_sum_test(a: ArrayLike, b: ArrayLike, strata: Strata = None) -> float:
    """Two-sided p-value of the Mann-Whitney test.

    It is exact, ties included, up to about 50 values a side, not counting those in the largest
    tie. scipy's exact method ignores ties. Larger samples use the normal approximation. With
    strata the rank sums are added, which for one value a side in each is the sign test.
    """
    designs, observed = [], 0
    for first, second in _blocks(a, b, strata):
        pooled = np.concatenate([first, second])
        _, level, counts = np.unique(pooled, return_inverse=True, return_counts=True)
        if len(counts) > 1:
            design = _Design(tuple(counts.tolist()), min(len(first), len(second)))
            total = int(np.array(design.scores)[level[: len(first)]].sum())
            designs.append((design, 1 if len(first) <= len(second) else -1))
            observed += total
    if not designs:
        return 1.0
    step = math.gcd(*(design.step for design, _ in designs))
    if (null := _joint_null(designs, step)) is not None:
        sums, chance = null
        return min(1.0, float(chance[np.abs(sums) >= abs(observed)].sum()))
    spread = math.sqrt(sum(design.variance for design, _ in designs))
    return min(1.0, math.erfc((abs(observed) - max(step, 2) / 2) / spread / math.sqrt(2)))


def _blocks(a: ArrayLike, b: ArrayLike, strata: Strata) -> list[tuple[FloatArray, FloatArray]]:
    first, second = np.asarray(a, dtype=float), np.asarray(b, dtype=float)
    if strata is None:
        return [(first, second)]
    ours, theirs = map(np.asarray, strata)
    return [(first[ours == s], second[theirs == s]) for s in np.intersect1d(ours, theirs)]


class _Design(NamedTuple):
    """Drawing ``size`` of some values, where ``counts`` says how often each occurs."""

    counts: tuple[int, ...]
    size: int

    @property
    def scores(self) -> list[int]:
        """Each value's doubled mid-rank, less their mean: whole numbers that add up to 0."""
        ends = [0, *accumulate(self.counts)]
        return [below + above - ends[-1] for below, above in pairwise(ends)]

    @property
    def step(self) -> int:
        """Any two sums of scores differ by a multiple of this."""
        return math.gcd(*(below + above for below, above in pairwise(self.counts)))

    @property
    def variance(self) -> float:
        total = sum(self.counts)
        squares = sum(n * score**2 for n, score in zip(self.counts, self.scores, strict=True))
        return squares * self.size * (total - self.size) / (total * (total - 1))


def _joint_null(
    designs: list[tuple[_Design, int]], step: int
) -> tuple[IntArray, FloatArray] | None:
    """The totals of the designs' signed sums, and their chances. None if that takes too long."""
    reach = sum(d.size * (sum(d.counts) - d.size) for d, _ in designs) * 2 / step
    if len(designs) > 1 and reach > _MOST_CONVOLVED_SUMS:
        return None
    least, chances = 0, []
    for design, sign in designs:
        if (null := _null(design)) is None:
            return None
        sums = sign * null[0]
        least += int(sums.min())
        chances.append(np.bincount((sums - sums.min()) // step, null[1]))
    chance = reduce(np.convolve, chances).astype(float)
    return least + step * np.arange(len(chance), dtype=np.int64), chance


@lru_cache(maxsize=256)
def _null(design: _Design) -> tuple[IntArray, FloatArray] | None:
    """The possible sums of the drawn scores, and their chances. None if that takes too long.

    The largest tie costs nothing, since only the number drawn from it matters.
    """
    counts, size = design
    scores, largest = np.array(design.scores), int(np.argmax(counts))
    rest = np.repeat(np.delete(scores, largest), np.delete(counts, largest))
    unit = max(int(np.gcd.reduce(rest - rest[0])), 1)
    heights, most = (rest - rest[0]) // unit, min(size, len(rest))
    width = int(heights[-most:].sum()) + 1
    if len(rest) > _MOST_EXACT_VALUES or len(rest) * most * width > _EXACT_WORK:
        return None
    ways = np.zeros((most + 1, width))
    ways[0, 0] = 1.0
    for height in heights.tolist():
        ways[1:, height:] += ways[:-1, : width - height]
    draws = math.comb(sum(counts), size)
    weights = [
        math.comb(len(rest), k) * math.comb(counts[largest], size - k) / draws
        for k in range(most + 1)
    ]
    chance = ways / ways.sum(axis=1, keepdims=True) * np.array(weights)[:, None]
    drawn, height = np.nonzero(chance)
    sums = drawn * rest[0] + height * unit + (size - drawn) * scores[largest]
    distinct, which = np.unique(sums, return_inverse=True)
    return distinct, np.bincount(which, chance[drawn, height]).astype(float)


def smallest_p(size_a: int, size_b: int, strata: Strata = None) -> float:
    """The p-value of two samples that do not overlap: the least that these sizes can give."""
    return rank_sum_test(np.arange(size_a), size_a + np.arange(size_b), strata)


def superiority(
    a: ArrayLike, b: ArrayLike, level: float = 0.05, strata: Strata = None
) -> tuple[float, float, float]:
    """The chance that a value of ``a`` exceeds one of ``b``, ties counting half, and its interval.

    This is the A measure of Vargha and Delaney. The interval is Newcombe's score interval, which,
    unlike a bootstrap, keeps its width when the samples do not overlap.

    Returns:
        The estimate, and the ends of its interval at confidence ``1 - level``.
    """
    wins, pairs, others = 0, 0, 0.0
    for first, second in _blocks(a, b, strata):
        ordered, count = np.sort(second), len(first) * len(second)
        wins += int(ordered.searchsorted(first).sum() + ordered.searchsorted(first, "right").sum())
        pairs += count
        others += count * ((len(first) + len(second)) / 2 - 1)
    if not pairs:
        return 0.5, 0.0, 1.0
    estimate, others = wins / (2 * pairs), others / pairs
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


def shift(
    a: ArrayLike, b: ArrayLike, level: float = 0.05, strata: Strata = None
) -> tuple[float, float, float]:
    """The median of all differences ``a - b`` (Hodges-Lehmann), and its interval.

    The interval holds the shifts that the rank-sum test would not reject. It is unbounded
    when the samples are too small to reject any.

    Returns:
        The estimate, and the ends of its interval at confidence ``1 - level``.
    """
    blocks = _blocks(a, b, strata)
    with np.errstate(invalid="ignore", over="ignore"):
        parts = [np.where(x[:, None] == y, 0.0, x[:, None] - y).ravel() for x, y in blocks]
    differences = np.sort(np.concatenate(parts))
    designs = [(_Design((1,) * (len(x) + len(y)), min(len(x), len(y))), 1) for x, y in blocks]
    if (null := _joint_null(designs, 2)) is not None:
        rejected = int((np.cumsum(null[1]) <= level / 2).sum())
    else:
        spread = math.sqrt(sum(design.variance for design, _ in designs)) / 2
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
