"""A colour scale that stays readable whatever the spread of the values."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from evotrace._text import number
from evotrace.model import FloatArray
from evotrace.views._labels import power_label

_SAMPLE = 50_000
_BINS = 16


@dataclass(frozen=True)
class Scale:
    """A rising map of values onto 0..1.

    Attributes:
        kind: ``log`` is of the magnitude. ``rank`` gives each distinct value an equal share.
        knots: Sorted values that lie evenly along the scale; the ends are the extremes.
    """

    kind: Literal["linear", "log", "rank"]
    knots: FloatArray

    @classmethod
    def fit(cls, values: FloatArray) -> "Scale":
        """The first of linear, log and rank that puts a fair part of the colours to use."""
        finite = values[np.isfinite(values)]
        if not finite.size:
            return cls("linear", np.zeros(2))
        ends = np.array([finite.min(), finite.max()])
        distinct = np.union1d(finite[:: 1 + len(finite) // _SAMPLE], ends)
        scales = [cls("linear", ends)]
        if len(distinct) > 2 and (ends[0] >= 0 or ends[1] <= 0):
            nonzero = finite[finite != 0]
            scales.append(cls("log", np.array([nonzero.min(), nonzero.max()])))
        for scale in scales:
            if _bins_in_use(scale.position(distinct)) >= min(_BINS, len(distinct)) * 0.4:
                return scale
        return cls("rank", distinct)

    def position(self, values: FloatArray) -> FloatArray:
        """Where each value lies, from 0 to 1. Values beyond the ends are held at them."""
        knots, values = self.knots, np.asarray(values)
        if knots[0] == knots[-1]:
            return np.where(np.isnan(values), np.nan, 0.5 + np.sign(values - knots[0]) / 2)
        values = values.clip(knots[0], knots[-1])
        if self.kind == "rank":
            ranks = np.searchsorted(knots, values) / (len(knots) - 1)
            return np.where(np.isnan(values), np.nan, ranks)
        if self.kind == "log":
            knots, values = np.log(np.abs(knots)), np.log(np.abs(values))
        unit = np.abs(knots).max()  # so that the range cannot overflow
        low, high = knots / unit
        return np.asarray((values / unit - low) / (high - low))

    def ticks(self) -> list[tuple[float, str]]:
        """Positions and labels for a colour bar."""
        low, high = self.knots[[0, -1]]
        if self.kind == "log" and abs(math.log10(abs(high)) - math.log10(abs(low))) >= 2:
            first, last = sorted(np.log10(np.abs(self.knots)))
            step = math.ceil((last - first) / 5)
            powers = np.arange(math.ceil(first / step), math.floor(last / step) + 1) * step
            values = np.copysign(10.0**powers, low)
            labels = ["-" * int(low < 0) + power_label(abs(value)) for value in values]
        else:
            if self.kind == "rank":
                values = self.knots[np.linspace(0, len(self.knots) - 1, 4).round().astype(int)]
            elif self.kind == "log":
                values = np.array(
                    [low, math.copysign(abs(low) ** 0.5 * abs(high) ** 0.5, low), high]
                )
            else:
                values = _round_values(low, high)
            values = np.unique(values)
            labels = _distinct_labels(values)
        return list(zip(self.position(values).tolist(), labels, strict=True))


def _bins_in_use(positions: FloatArray) -> float:
    """The perplexity of the positions' histogram."""
    counts = np.bincount((positions * _BINS).astype(int).clip(0, _BINS - 1))
    shares = counts[counts > 0] / len(positions)
    return float(np.exp(-(shares * np.log(shares)).sum()))


def _round_values(low: float, high: float) -> FloatArray:
    least = high / 7.5 - low / 7.5  # which gives three to eight values
    if least < max(1e-300, abs(high) * 1e-14):
        return np.array([low, high])
    power = 10.0 ** math.floor(math.log10(least))
    step = power * next(factor for factor in (1, 2, 5, 10) if factor * power >= least)
    return np.arange(math.ceil(low / step), math.floor(high / step) + 1, dtype=np.float64) * step


def _distinct_labels(values: FloatArray) -> list[str]:
    """Labels with as few digits as keep them apart."""
    for digits in range(3, 18):
        labels = [number(value, digits) for value in values]
        if len(set(labels)) == len(labels):
            break
    return labels
