"""Which bounds and constraints hold the solutions back."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from evotrace.model import Column, FloatArray, IntArray, Run

# How near counts as at a limit. A front spreads the search's effort, so it converges less tightly.
_MARGIN, _FRONT_MARGIN = 0.01, 0.03
_OPENING = 200


@dataclass(frozen=True)
class Limit:
    """How the solutions lie against one bound or constraint.

    Attributes:
        name: The variable or the constraint.
        kind: Which sort of limit it is.
        bound: The bound's value; 0 for a constraint.
        share: The share of the solutions that are at it, or beyond.
        slack: Their median distance from it, in its own unit; negative beyond it.
    """

    name: str
    kind: Literal["lower bound", "upper bound", "constraint", "equality"]
    bound: float
    share: float
    slack: float


def margin_of(run: Run) -> float:
    """How near counts as at a limit: a share of a variable's range, or of a constraint's size."""
    return _FRONT_MARGIN if run.objectives.is_pareto else _MARGIN


def limits_of(run: Run, columns: Mapping[str, Column], ids: IntArray) -> list[Limit]:
    """Every constraint, and each bound that any of these individuals is at."""
    if not len(ids):
        return []
    margin = margin_of(run)
    found = [limit for column in columns.values() for limit in _bounds(column, ids, margin)]
    objectives = run.objectives
    slack = -objectives.excess(run.constraints[ids])
    for k, name in enumerate(objectives.constraint_names):
        if not len(known := slack[~np.isnan(slack[:, k]), k]):
            continue
        opening = np.abs(run.constraints[:_OPENING, k])
        opening = opening[np.isfinite(opening)]
        near = margin * (np.median(opening) if len(opening) else 0)
        if k >= len(objectives.constraint_names) - objectives.equalities:
            found.append(Limit(name, "equality", 0, 1, _median(known)))
        # A constraint that is clipped to 0 when it is met does not show how near it is.
        elif (run.constraints[:, k] < 0).any() or (known < 0).any():
            found.append(
                Limit(name, "constraint", 0, float(np.mean(known <= near)), _median(known))
            )
        else:
            found.append(Limit(name, "constraint", 0, np.nan, np.nan))
    return found


def _bounds(column: Column, ids: IntArray, margin: float) -> list[Limit]:
    scale = column.scale
    if column.kind in ("bit", "categorical") or scale.lower == scale.upper:
        return []
    values, positions = column.numbers(ids), column.positions(ids)
    low, high = column.extent
    near = 0.0 if column.kind == "integer" else margin * (high - low)
    found = []
    for bound, inward in (scale.lower, 1), (scale.upper, -1):
        if bound is None:
            continue
        is_at = (positions - (np.log10(bound) if scale.log else bound)) * inward <= near
        if is_at.any():
            slack = _median((values[~np.isnan(values)] - bound) * inward)
            kind: Literal["lower bound", "upper bound"]
            kind = "lower bound" if inward > 0 else "upper bound"
            found.append(Limit(column.name, kind, bound, float(is_at.mean()), slack))
    return found


def _median(values: FloatArray) -> float:
    return float(np.sort(values)[len(values) // 2]) + 0.0


def feasible_share(run: Run) -> FloatArray:
    """The share of each population that meets every constraint, among those that were checked."""
    starts = np.append(0, run.members_end[:-1])
    violation = run.violation[run.members]
    checked = np.add.reduceat(~np.isnan(violation), starts, dtype=np.int64)
    feasible = np.add.reduceat(violation == 0, starts, dtype=np.int64)
    shares: FloatArray = feasible / np.where(checked, checked, np.nan)
    return shares
