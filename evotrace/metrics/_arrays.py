"""Array types, and helpers for squares and for rows that are stored end to end."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evotrace.model import Array, FloatArray, IntArray

__all__ = [
    "Array",
    "FloatArray",
    "IntArray",
    "for_kernel",
    "offsets_of",
    "place_of_items",
    "ranges_by",
    "take_rows",
    "unit_for_squares",
    "unit_of_vectors",
]


def for_kernel(values: ArrayLike, dtype: Any = np.int64) -> Array:
    """The values in the one layout that the kernels are compiled for."""
    return np.require(np.asarray(values), dtype, ["C", "W"])


def offsets_of(lengths: ArrayLike) -> IntArray:
    """Where each row starts, followed by where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def place_of_items(offsets: IntArray) -> IntArray:
    """Each item's position within its row."""
    return np.arange(offsets[-1]) - np.repeat(offsets[:-1], np.diff(offsets))


def ranges_by(groups: Array, values: FloatArray, count: int) -> tuple[FloatArray, FloatArray]:
    """The least and the greatest value of each group; inf and -inf for one that has none."""
    low, high = np.full(count, np.inf), np.full(count, -np.inf)
    np.minimum.at(low, groups, values)
    np.maximum.at(high, groups, values)
    return low, high


def take_rows(offsets: IntArray, rows: IntArray) -> tuple[IntArray, IntArray]:
    """The indices of the items in these rows, and the rows' new offsets."""
    lengths = offsets[rows + 1] - offsets[rows]
    taken = offsets_of(lengths)
    return np.arange(taken[-1]) + np.repeat(offsets[rows] - taken[:-1], lengths), taken


def unit_for_squares(largest: float) -> float:
    """A power of two to divide by, which brings squares near the top of the float range.

    Those of tiny gaps then survive next to those of large ones, and their sums still fit.
    """
    return math.ldexp(1.0, max(math.frexp(largest)[1] - 460, -1000))


def unit_of_vectors(sizes: FloatArray, scale: FloatArray) -> float:
    """The same for vectors whose variables reach these sizes, and are then scaled."""
    return unit_for_squares(max((sizes * scale).max(), sizes.max() / 1e160))
