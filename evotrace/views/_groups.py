"""How groups of runs are told apart in every figure and page."""

import colorsys
from collections.abc import Iterable, Mapping
from os.path import commonprefix

import numpy as np

from evotrace._text import visible
from evotrace.analysis.comparison import Band, Options
from evotrace.views._chart import Line
from evotrace.views._palette import CATEGORIES, MANY_CATEGORIES

_GOLDEN_TURN = 0.381966
_LARGEST_DRAWN = 1e200  # beyond it a value is a penalty, and the axis would overflow


def group_colours(options: Options) -> dict[str, str]:
    """A colour of its own for each group, the same on every problem."""
    return {label: _colour(index) for index, label in enumerate(options.labels)}


def _colour(index: int) -> str:
    if index < len(MANY_CATEGORIES):
        return MANY_CATEGORIES[index]
    rgb = colorsys.hls_to_rgb(index * _GOLDEN_TURN % 1, 0.4 + 0.1 * (index % 3), 0.6)
    return "#" + bytes(round(255 * part) for part in rgb).hex()


def group_lines(bands: Mapping[str, Band], options: Options, step: bool = True) -> list[Line]:
    """A line for each group. Past the colours that all readers can tell apart, they are dashed."""
    lines = []
    for label, band in bands.items():
        index = options.labels.index(label)
        # The pages look values up along an ascending axis, and targets may descend.
        rows = np.array([band.x, band.centre, band.low, band.high])[:, np.argsort(band.x)]
        x, y, low, high = np.where(np.abs(rows) < _LARGEST_DRAWN, rows, np.nan)
        # With so many groups, bands would bury the lines.
        edges = (low, high) if len(bands) <= len(CATEGORIES) else None
        lines.append(Line(label, x, y, _colour(index), index >= len(CATEGORIES), edges, step))
    return lines


def short_labels(labels: Iterable[str], most: int = 40) -> dict[str, str]:
    """Labels that fit a figure and still differ: what is cut is what they have in common."""
    whole = {label: visible(label) for label in labels}
    short = {}
    for label, text in whole.items():
        others = set(whole.values()) - {text}
        shared = (len(commonprefix([text, other])) for other in others)  # noqa: RUF071
        head = most // 3
        start = min(max(max(shared, default=0) - head, head), len(text) - (most - head - 1))
        end = start + most - head - 1
        kept = f"{text[:head]}{'…' * (start > head)}{text[start:end]}{'…' * (end < len(text))}"
        short[label] = text if len(text) <= most else kept
    if len(set(short.values())) < len(short):
        return {label: f"{k}: {text}" for k, (label, text) in enumerate(short.items(), start=1)}
    return short
