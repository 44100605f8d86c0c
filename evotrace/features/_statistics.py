"""Small statistics that neither overflow nor underflow, and refuse constant input."""

import math

from evotrace.features._result import Undefined
from evotrace.model import FloatArray

ROUNDING = 4e-15
"""Values whose range is below this share of their size differ only by rounding."""


def centred(values: FloatArray, what: str) -> tuple[FloatArray, float]:
    """Deviations from the mean in units of the range, and that range."""
    low, high = float(values.min()), float(values.max())
    if high - low <= ROUNDING * max(-low, high):
        raise Undefined(f"{what} is constant")
    scaled = (values - low) / (high - low)
    return scaled - scaled.sum() / len(values), high - low


def deviation(values: FloatArray) -> float:
    """Standard deviation, with divisor n - 1."""
    try:
        deviations, span = centred(values, "")
    except Undefined:
        return 0.0
    return span * math.sqrt(deviations @ deviations / (len(values) - 1))


def correlation(a: FloatArray, b: FloatArray, what_a: str, what_b: str = "the fitness") -> float:
    """Pearson's correlation. The names are for the reason given when a side is constant."""
    b, a = centred(b, what_b)[0], centred(a, what_a)[0]
    return max(-1.0, min(1.0, float(a @ b) / math.sqrt((a @ a) * (b @ b))))


def ratio(top: float, bottom: float, reason: str) -> float:
    """A quotient that is undefined, for this reason, when the divisor is zero."""
    if bottom == 0:
        raise Undefined(reason)
    return top / bottom
