"""Curves that sum up the runs of a group."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evotrace.metrics.statistics import quantiles
from evotrace.model import FloatArray, IntArray


@dataclass(frozen=True)
class Band:
    """A group's curve, with the quartiles of its runs around it.

    Attributes:
        x: Evaluations; for a fixed-target curve, the targets.
        centre: The median of the runs, unless the curve's description says otherwise.
        low: The first quartile.
        high: The third quartile.
    """

    x: FloatArray
    centre: FloatArray
    low: FloatArray
    high: FloatArray

    @classmethod
    def of(cls, x: NDArray[Any], values: FloatArray) -> "Band":
        """Sum up one row of values per run. NaN marks a run that has no value there."""
        return cls(x.astype(float), *quantiles(values, [0.5, 0.25, 0.75]))

    @classmethod
    def around_mean(cls, x: NDArray[Any], values: FloatArray) -> "Band":
        """The same with the mean as its centre."""
        return cls(x.astype(float), values.mean(axis=0), *quantiles(values, [0.25, 0.75]))


@dataclass(frozen=True)
class TargetBand(Band):
    """The evaluations that a group needs for each target; infinite where it is missed.

    Attributes:
        success_rate: The share of runs that reach it.
        expected_evaluations: All evaluations spent until the target, per run that reaches it:
            the expected running time (ERT).
    """

    success_rate: FloatArray
    expected_evaluations: FloatArray


def budgets_up_to(last: int, count: int) -> IntArray:
    """Numbers of evaluations that lie close together on both a linear and a log axis."""
    spread = np.concatenate([np.geomspace(1, last, count), np.linspace(1, last, count)])
    return np.unique(np.rint(spread).astype(np.int64))
