"""A line chart as plain data, which both matplotlib and the pages draw."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Line:
    """One series. NaN leaves a gap.

    Attributes:
        band: Lower and upper edge of a shaded band.
        step: Hold each value until the next x.
        dots: Draw the points without joining them.
    """

    label: str
    x: ArrayLike
    y: ArrayLike
    colour: str
    dashed: bool = False
    band: tuple[ArrayLike, ArrayLike] | None = None
    step: bool = False
    dots: bool = False


@dataclass(frozen=True)
class Chart:
    """Series on shared axes.

    Attributes:
        reading: A line on how to read the chart, or on why it is empty.
        y_range: Fixed limits of the vertical axis; by default it fits the data.
    """

    title: str
    x_label: str
    y_label: str
    lines: Sequence[Line]
    reading: str = ""
    log_x: bool = False
    log_y: bool = False
    y_range: tuple[float, float] | None = None

    @property
    def is_empty(self) -> bool:
        """Whether there is no finite value to draw."""
        return not any(np.isfinite(np.asarray(line.y, float)).any() for line in self.lines)


def spans_decades(*series: ArrayLike) -> bool:
    """Whether values call for a log axis: none is negative, and they span over two decades."""
    values = np.concatenate([np.asarray(values, float).ravel() for values in series])
    values = values[np.isfinite(values)]
    positive = values[values > 0]
    return bool(positive.size and values.min() >= 0 and positive.max() / 300 > positive.min())
