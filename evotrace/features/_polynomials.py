"""Normal equations of polynomial models, built a block of points at a time."""

from collections.abc import Callable

import numpy as np

from evotrace.model import FloatArray

_BLOCK_VALUES = 4_000_000


def pair_products(rows: FloatArray, out: FloatArray) -> None:
    """Fill ``out`` with the product of each two different rows, in the order of triu_indices."""
    start = 0
    for row in range(len(rows) - 1):
        later = rows[row + 1 :]
        np.multiply(later, rows[row], out=out[start : start + len(later)])
        start += len(later)


def normal_equations(
    rows: FloatArray,
    targets: FloatArray,
    n_terms: int,
    fill: Callable[[FloatArray, FloatArray], None],
) -> tuple[FloatArray, FloatArray]:
    """The Gram matrix of a constant and some terms, and their products with the targets.

    Args:
        rows: One row per variable.
        targets: One row per target.
        n_terms: The number of terms, the constant apart.
        fill: Writes the terms of a block of ``rows`` into its second argument.
    """
    size = 1 + n_terms + len(targets)
    gram = np.zeros((size, size))
    width = max(_BLOCK_VALUES // size, 2000)
    for start in range(0, rows.shape[1], width):
        part = slice(start, start + width)
        block = np.empty((size, rows[:, part].shape[1]))
        block[0], block[1 + n_terms :] = 1, targets[:, part]
        fill(rows[:, part], block[1 : 1 + n_terms])
        gram += block @ block.T
    return gram[: 1 + n_terms, : 1 + n_terms], gram[: 1 + n_terms, 1 + n_terms :]
