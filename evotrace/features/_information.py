"""Information content along a nearest-neighbour tour (Muñoz, Kirley and Halgamuge, 2015)."""

import math
from bisect import bisect_left

import numpy as np

from evotrace.features._result import Undefined, Value
from evotrace.features._sample import Sample
from evotrace.model import FloatArray, IntArray

NAMES = ("ic.h_max", "ic.eps_s", "ic.eps_max", "ic.eps_ratio", "ic.m0")
_THRESHOLDS = np.insert(10 ** np.linspace(-5, 15, 1000), 0, 0)
_SETTLED = 0.05
_OFF_THE_GRID = "the slopes lie outside the thresholds, 1e-5 to 1e15; try scale_free=True"


def information_content(sample: Sample) -> list[Value]:
    """How varied the slopes' signs are, as ever steeper slopes are counted as flat."""
    sample.require(4)
    sample.require_variation()
    found = sample.neighbours
    apart = found.steps > 0
    rises = np.diff(sample.y[found.tour])[apart]
    if len(rises) < 2:
        raise Undefined("the points are all but at distance zero")
    signs = np.sign(rises).astype(np.int64)
    # A slope keeps its sign for this many thresholds, and is flat for the rest.
    lives = np.searchsorted(_THRESHOLDS, np.abs(rises / found.steps[apart]), side="right")

    def turns(threshold: int) -> int:
        left = signs[(lives > threshold) & (signs != 0)]
        return int(np.count_nonzero(left[1:] != left[:-1]))

    all_turns = turns(0)
    partial_information = all_turns / (len(signs) - 1)
    sloping = lives[signs != 0]
    if 2 * np.count_nonzero((sloping > 1) & (sloping < len(_THRESHOLDS))) < len(sloping):
        return [*[_OFF_THE_GRID] * 4, partial_information]

    entropy = _entropy_by_threshold(signs, lives)
    settled = np.flatnonzero(entropy < _SETTLED)
    # Turns only ever vanish as the threshold rises.
    halved = bisect_left(range(len(_THRESHOLDS)), True, key=lambda at: 2 * turns(at) <= all_turns)
    peaks = _THRESHOLDS[entropy == entropy.max()]
    return [
        entropy.max(),
        _log_threshold(settled[0], "the entropy is below 0.05 from the start")
        if len(settled)
        else _OFF_THE_GRID,
        (peaks[len(peaks) // 2] + peaks[(len(peaks) - 1) // 2]) / 2,
        _log_threshold(halved - 1, _OFF_THE_GRID) if all_turns else "the tour never turns",
        partial_information,
    ]


def _log_threshold(at: int, reason_if_first: str) -> Value:
    if at == 0:
        return reason_if_first
    return math.log10(_THRESHOLDS[at])


def _entropy_by_threshold(signs: IntArray, lives: IntArray) -> FloatArray:
    """Entropy of the six unequal pairs of consecutive symbols, for all thresholds at once.

    A pair reads (a, b) until its gentler slope goes flat, then (a, 0) or (0, b) until the other
    does. Counting where each spell starts and ends gives every threshold's counts as a sum.
    """
    size = len(_THRESHOLDS) + 1
    a, b = signs[:-1], signs[1:]
    first_end, second_end = np.minimum(lives[:-1], lives[1:]), np.maximum(lives[:-1], lives[1:])
    first = (3 * a + b + 4) * size
    second = (np.where(lives[:-1] > lives[1:], 3 * a, b) + 4) * size
    starts = np.bincount(np.concatenate([first, second + first_end]), minlength=9 * size)
    ends = np.bincount(np.concatenate([first + first_end, second + second_end]), minlength=9 * size)
    counts = (starts - ends).reshape(9, size)[[1, 2, 3, 5, 6, 7], :-1].cumsum(axis=1)
    shares = counts / len(a)
    entropy: FloatArray = (shares * -np.log(np.where(counts > 0, shares, 1)) / math.log(6)).sum(
        axis=0
    )
    return entropy
