"""Non-dominated ranks and hypervolume. All objectives are costs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evotrace._progress import track
from evotrace.metrics._arrays import FloatArray, IntArray

_MARGIN = 0.1
_MOST_OBJECTIVES = 31
_DIRECTIONS = 8192
# Up to these sizes a front's exact hypervolume takes milliseconds.
_EXACT_SIZE = {5: 1000, 6: 120, 7: 50, 8: 30}


def pareto_rank(costs: FloatArray, violation: FloatArray) -> IntArray:
    """The front that each individual belongs to, from 0.

    Feasible individuals come first. The others follow by their violation (Deb's rule), and
    those with a NaN objective come last.
    """
    from evotrace.metrics._fronts import front_numbers  # loads numba, which live figures must not

    is_valid = ~np.isnan(costs).any(axis=1)
    feasible, infeasible = is_valid & (violation == 0), is_valid & (violation != 0)
    rank = np.full(len(costs), -1)
    if feasible.any():
        ordinal = _ordinal(costs[feasible])
        rank[feasible] = ordinal[:, 0] if costs.shape[1] == 1 else front_numbers(ordinal)
    rank[infeasible] = rank.max() + 1 + np.unique(violation[infeasible], return_inverse=True)[1]
    rank[~is_valid] = rank.max() + 1
    return rank


def pareto_front(costs: FloatArray, violation: FloatArray) -> IntArray:
    """The feasible individuals that no feasible one dominates, ties included."""
    import moocore

    ids = np.flatnonzero(~np.isnan(costs).any(axis=1) & (violation == 0))
    if not len(ids):
        return ids
    values = costs[ids] if np.isfinite(costs[ids]).all() else _ordinal(costs[ids])
    return np.compress(moocore.is_nondominated(values, keep_weakly=True), ids)


@dataclass(frozen=True)
class Hypervolume:
    """The volume that each population dominates.

    Attributes:
        values: One per generation; 0 without a feasible member inside the reference point.
        reference: The costs that bound the volume.
        note: Why values are missing or estimated, if they are.
    """

    values: FloatArray
    reference: FloatArray
    note: str | None = None


def hypervolume(
    costs: FloatArray, violation: FloatArray, members: IntArray, members_end: IntArray
) -> Hypervolume:
    """The hypervolume of each population's feasible members.

    The reference point takes each objective's worst value over the run's front and the front of
    the first population with a feasible member, and adds a tenth of the range of those fronts.
    """
    count = costs.shape[1]
    missing = np.full(len(members_end), np.nan), np.full(count, np.nan)
    if not 2 <= count <= _MOST_OBJECTIVES:
        note = f"Hypervolume needs 2 to {_MOST_OBJECTIVES} objectives, and this run has {count}."
        return Hypervolume(*missing, note)
    usable = (np.abs(costs) < 1e300).all(axis=1) & (violation == 0)
    if not usable[members].any():
        return Hypervolume(*missing, "No population has a feasible member with finite objectives.")
    populations = np.split(members, members_end[:-1])
    first = populations[np.searchsorted(members_end, usable[members].argmax(), side="right")]
    reference = _reference(costs, usable, first)
    values, is_estimated = np.zeros(len(populations)), False
    for g in track(range(len(populations)), "Measuring hypervolume"):
        feasible = populations[g][usable[populations[g]]]
        values[g], is_estimate = dominated_volume(costs[feasible], reference)
        is_estimated |= is_estimate
    note = f"With {count} objectives it is estimated, along {_DIRECTIONS:,} fixed directions."
    return Hypervolume(values, reference, note if is_estimated else None)


def dominated_volume(costs: FloatArray, reference: FloatArray) -> tuple[float, bool]:
    """The volume between finite costs and a reference point, and whether it is an estimate."""
    import moocore

    front, count = costs[(costs < reference).all(axis=1)], len(reference)
    if not len(front):
        return 0.0, False
    if count > 4:
        front = front[moocore.is_nondominated(front)]
        if len(front) > _EXACT_SIZE.get(count, 10):
            return moocore.hv_approx(front, ref=reference, nsamples=_DIRECTIONS), True
    return moocore.hypervolume(front, ref=reference), False


def _reference(costs: FloatArray, usable: NDArray[np.bool_], first: IntArray) -> FloatArray:
    groups = costs[usable], costs[first[usable[first]]]
    fronts = np.vstack([group[pareto_front(group, np.zeros(len(group)))] for group in groups])
    width = np.ptp(fronts, axis=0)
    worst = fronts.max(axis=0)
    reference: FloatArray = worst + np.maximum(
        _MARGIN * np.where(width > 0, width, 1), np.abs(np.spacing(worst))
    )
    return reference


def _ordinal(costs: FloatArray) -> FloatArray:
    """Each objective's dense ranks: dominance is the same, and nothing is infinite."""
    return np.column_stack([np.unique(c, return_inverse=True)[1] for c in costs.T]).astype(float)
