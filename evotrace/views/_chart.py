"""A line chart as plain data, which both matplotlib and the pages draw."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from evotrace.model import FloatArray, IntArray


@dataclass(frozen=True)
class Readout:
    """The values to quote for a line, each true from its ``first`` generation to its ``last``."""

    first: IntArray
    last: IntArray
    values: FloatArray

    @classmethod
    def of_periods(cls, periods: IntArray, values: FloatArray) -> "Readout":
        """From the first generation of each period, and then the number of generations."""
        return cls(periods[:-1], periods[1:] - 1, values)

    @property
    def middles(self) -> FloatArray:
        return (self.first + self.last) / 2


@dataclass(frozen=True)
class Heat:
    """A grid of strengths from 0 to 1 behind a chart's lines.

    Its rows fill the chart's ``y_range`` from the bottom, and its columns the generations.
    """

    values: FloatArray
    n_generations: int


@dataclass(frozen=True)
class Line:
    """One series. NaN leaves a gap.

    Attributes:
        band: Lower and upper edge of a shaded band.
        step: Hold each value until the next x.
        dots: Draw the points without joining them.
        readout: What to quote, if the points are a sample, means, or on another scale.
    """

    label: str
    x: ArrayLike
    y: ArrayLike
    colour: str
    dashed: bool = False
    band: tuple[ArrayLike, ArrayLike] | None = None
    step: bool = False
    dots: bool = False
    readout: Readout | None = None


@dataclass(frozen=True)
class Chart:
    """Series on shared axes.

    Attributes:
        reading: A line on how to read the chart, or on why it is empty.
        y_range: Fixed limits of the vertical axis; by default it fits the data.
        y_names: What 0, 1, 2... stand for on the vertical axis.
    """

    title: str
    x_label: str
    y_label: str
    lines: Sequence[Line]
    reading: str = ""
    log_x: bool = False
    log_y: bool = False
    y_range: tuple[float, float] | None = None
    heat: Heat | None = None
    y_names: Sequence[str] | None = None

    @property
    def is_empty(self) -> bool:
        """Whether there is no finite value to draw."""
        has_line = any(np.isfinite(np.asarray(line.y, float)).any() for line in self.lines)
        return self.heat is None and not has_line


def spans_decades(*series: ArrayLike) -> bool:
    """Whether values call for a log axis: none is negative, and they span over two decades."""
    values = np.concatenate([np.asarray(values, float).ravel() for values in series])
    values = values[np.isfinite(values)]
    positive = values[values > 0]
    return bool(positive.size and values.min() >= 0 and positive.max() / 300 > positive.min())
