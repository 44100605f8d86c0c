"""From each birth's novelty to each generation's balance of exploration and exploitation."""

import numpy as np
from numpy.typing import ArrayLike

from evotrace.errors import InputError
from evotrace.metrics._arrays import FloatArray, IntArray, offsets_of

# Equal steps on a grid can differ in their last bits, by the order of summation.
_TIE = 1e-13
_Z95 = 1.959964


def novelty_threshold(novelty: ArrayLike, born: ArrayLike) -> float:
    """The median novelty of all births (De Lorenzo et al. 2019, section 4.2, step ii).

    Where only a sample was measured, each value stands for its share of its generation.
    """
    values, generations = _measured(novelty, born)
    if not len(values):
        return float("nan")
    weights = np.bincount(np.asarray(born))[generations] / np.bincount(generations)[generations]
    if np.ptp(weights) == 0:
        return float(np.median(values))
    order = np.argsort(values)  # numpy 1 has no weighted quantile
    below = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(below, below[-1] / 2)]])


def exploration_rate(
    novelty: ArrayLike, born: ArrayLike, *, n_generations: int, threshold: float | None = None
) -> FloatArray:
    """Share of each generation's births that landed far from all earlier individuals.

    Follows De Lorenzo et al. (2019), section 4.2, step iii.

    Args:
        novelty: Distance to the closest earlier individual, shape ``(n,)``. NaN is left out.
        born: Generation of each birth, shape ``(n,)``.
        n_generations: Length of the run.
        threshold: Births strictly above this distance count as exploration. The default is
            the paper's: the median over the run.

    Returns:
        One rate per generation; NaN where no birth was measured.
    """
    if threshold is None:
        threshold = novelty_threshold(novelty, born)
    values, generations = _measured(novelty, born)
    births = np.bincount(generations, minlength=n_generations)
    far = np.bincount(generations[values > threshold * (1 + _TIE)], minlength=n_generations)
    rate: FloatArray = np.divide(far, births, out=np.full(len(births), np.nan), where=births > 0)
    return rate


def rate_interval(rate: FloatArray, novelty: FloatArray, born: IntArray) -> FloatArray:
    """``(generations, 2)`` Wilson's 95% interval of a rate measured on a sample of the births.

    It is corrected for sampling without replacement, so it closes where all were measured.
    """
    measured, births = _counts(novelty, born, len(rate))
    with np.errstate(divide="ignore", invalid="ignore"):
        spread = _Z95**2 * (births - measured) / np.maximum(births - 1, 1) / measured
        half = np.sqrt(spread * (rate * (1 - rate) + spread / 4))
        ends = (rate + spread / 2)[:, None] + np.column_stack([-half, half])
        interval: FloatArray = np.clip(ends / (1 + spread[:, None]), 0, 1)
    return interval


def median_novelty(
    novelty: ArrayLike, born: ArrayLike, *, n_generations: int, discrete: bool = False
) -> FloatArray:
    """Each generation's median novelty; NaN where no birth was measured.

    A plain median of distances that move in steps jumps from one step to the next. With
    ``discrete`` it is interpolated between the steps by their mid-ranks (Parzen's mid-median).
    """
    return _quantiles(novelty, born, np.full(n_generations, 0.5), discrete)


def median_interval(
    novelty: FloatArray, born: IntArray, *, n_generations: int, discrete: bool = False
) -> FloatArray:
    """``(generations, 2)`` a 95% interval of ``median_novelty``, from order statistics.

    A sample too small to give one yields 0 to infinity.
    """
    measured, births = _counts(novelty, born, n_generations)
    with np.errstate(divide="ignore", invalid="ignore"):
        half = _Z95 / 2 * np.sqrt((births - measured) / np.maximum(births - 1, 1) / measured)
    ends = [_quantiles(novelty, born, 0.5 + side * half, discrete) for side in (-1, 1)]
    interval = np.column_stack(ends)
    interval[(measured > 0) & (measured < np.minimum(births, 6))] = 0, np.inf
    return interval


def _quantiles(
    novelty: ArrayLike, born: ArrayLike, levels: FloatArray, discrete: bool
) -> FloatArray:
    values, generations = _measured(novelty, born)
    result = np.full(len(levels), np.nan)
    if not len(values):
        return result
    order = np.argsort(values)
    order = order[np.argsort(generations[order], kind="stable")]
    values, generations = values[order], generations[order]
    is_step = np.ones(len(values), bool)
    if discrete:
        is_step[1:] = (values[1:] > values[:-1] * (1 + _TIE)) | (np.diff(generations) > 0)
    steps = np.append(np.flatnonzero(is_step), len(values))
    mid_ranks = (steps[:-1] + steps[1:]) / 2
    counts = np.bincount(generations, minlength=len(levels))
    present = np.flatnonzero(counts)
    starts, counts = offsets_of(counts)[present], counts[present]
    lowest, highest = np.searchsorted(steps, starts), np.searchsorted(steps, starts + counts) - 1
    ranks = np.clip(starts + levels[present] * counts, mid_ranks[lowest], mid_ranks[highest])
    result[present] = np.interp(ranks, mid_ranks, values[is_step])
    return result


def _counts(novelty: FloatArray, born: IntArray, n_generations: int) -> tuple[IntArray, IntArray]:
    measured = np.bincount(born[~np.isnan(novelty)], minlength=n_generations)
    return measured, np.bincount(born, minlength=n_generations)


def _measured(novelty: ArrayLike, born: ArrayLike) -> tuple[FloatArray, IntArray]:
    values, generations = np.asarray(novelty, np.float64), np.asarray(born, np.int64)
    if values.shape != generations.shape:
        raise InputError(
            f"novelty has shape {values.shape} but born has shape {generations.shape}; "
            "pass one value per birth in both."
        )
    is_measured = ~np.isnan(values)
    return values[is_measured], generations[is_measured]
