"""What pymoo's individuals hold beside genome and fitness, as the columns of a run."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

_NOT_EXTRAS = frozenset(["X", "F", "G", "H", "CV", "dF", "dG", "dH", "ddF", "ddG", "ddH"])


def constraints_of(values: Sequence[Any], declared: int) -> list[Any] | None:
    """`G` and then `H`, or None for one that lacks them.

    A problem that declares no constraints may still be given some, or their sum `CV`.
    """
    first = values[0]
    if width := declared or _size(first._G) + _size(first._H):
        parts = ([part for part in (each._G, each._H) if part is not None] for each in values)
        rows = (np.concatenate([(), *row], axis=None) for row in parts)
        return [row if len(row) == width else None for row in rows]
    if "CV" not in first.evaluated:
        return None
    sums = (each.data.get("CV", getattr(each, "_CV", 0)) for each in values)
    return [np.array(total, float).ravel() for total in sums]


def _size(values: Any) -> int:
    return 0 if values is None else values.size if type(values) is np.ndarray else np.size(values)


def extras_of(values: Sequence[Any]) -> list[dict[str, float]] | None:
    """Further single numbers that the problem put in `out`."""
    if _NOT_EXTRAS.issuperset(values[0].evaluated):
        return None
    names = sorted(values[0].evaluated - _NOT_EXTRAS)
    found = ([(name, each.data.get(name)) for name in names] for each in values)
    number = numbers.Real | np.bool_
    return [{name: float(x) for name, x in row if isinstance(x, number)} for row in found]


def predictions_of(fitness: Any) -> list[dict[str, float]]:
    """A model's values are kept as extras. As fitness, one could pass for the run's best."""
    count = fitness.shape[1]
    names = ["predicted"] if count == 1 else [f"predicted_{k}" for k in range(count)]
    return [dict(zip(names, row, strict=True)) for row in fitness.tolist()]
