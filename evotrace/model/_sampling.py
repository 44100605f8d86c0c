"""Checks of the bounds and objective values that samplers and features are given."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evotrace.errors import InputError
from evotrace.model._problem import as_bounds
from evotrace.model._schema import FloatArray

Bounds = tuple[ArrayLike, ArrayLike]
Box = tuple[FloatArray, FloatArray]
Objective = Callable[[FloatArray], Any]
Seed = int | np.random.Generator | None

LARGEST = 1e300
"""Coordinates from here on count as infinite, since sums of their differences overflow."""


def finite_box(bounds: Bounds, dimension: int | None = None) -> Box:
    """Turn ``(lower, upper)``, each a number or one value per variable, into two finite arrays."""
    lower, upper = as_bounds(bounds, dimension)
    if dimension is None and all(np.ndim(side) == 0 for side in bounds):
        raise InputError(
            "bounds are two numbers, so the number of variables is unknown. "
            "Pass dimension=, or one bound per variable."
        )
    if not len(lower) or max(-lower.min(), upper.max()) >= LARGEST:
        raise InputError(f"bounds must be finite and not empty; got {bounds!r:.200}.")
    return lower, upper


def as_values(returned: Any, count: int) -> FloatArray:
    """What an objective returned for this many points, as a new array."""
    try:
        values = np.array(returned, dtype=np.float64).ravel()
    except (TypeError, ValueError):
        values = None
    if values is None or returned is None:
        raise InputError(f"The objective must return numbers, not {type(returned).__name__}.")
    if len(values) != count:
        raise InputError(
            f"The objective returned {len(values)} value(s) for {count} point(s). It must return "
            "one value per point; vectorized=True is for one that takes an (n, D) array."
        )
    return values
