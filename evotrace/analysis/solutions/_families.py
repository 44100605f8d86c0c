"""Groups of designs on a front that a gap or a jump in some variable sets apart."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from evotrace.analysis._spacing import evenly
from evotrace.analysis.solutions._importance import NEGLIGIBLE
from evotrace.analysis.solutions._readable import range_text
from evotrace.model import Column, FloatArray, IntArray, Run

MOST_FAMILIES = 8
_MOST_VARIABLES = 50
_FEWEST_MEMBERS = 4
# Searches of more than two objectives leave clumps at the corners of a front that is of one piece.
_LEAST_SHARE, _LEAST_SHARE_OF_A_SURFACE = 0.02, 0.1
# A gap spans this share of the variable's range, and dwarfs the spacing on both its sides.
_LEAST_GAP, _GAP_OVER_SPACING = 0.08, 4
# An integer with more values than this along the front is a scale, and each step no family.
_MOST_STEPS = 4
# Families share a stretch of the front only if what parts them has this much effect.
_IMPORTANT = 0.05
_APART = 0.85
_PROBES = 400
# So many times more neighbours lie across the middle of a family than across its edge.
_VALLEY = 4


@dataclass(frozen=True, eq=False)
class Family:
    """Designs on the front that resemble each other.

    Attributes:
        name: ``A``, ``B``... in the order of the first objective.
        ids: Its members.
        traits: For each variable that parts the families, this one's value or range, as text.
    """

    name: str
    ids: IntArray = field(repr=False)
    traits: dict[str, str]

    @property
    def description(self) -> str:
        return ", ".join(f"{name} {text}" for name, text in self.traits.items())


def families_of(
    run: Run, columns: Mapping[str, Column], front: IntArray, effects: Mapping[str, float]
) -> list[Family]:
    """Split the front at clear gaps, variable by variable. Empty if it is of one piece."""
    if run.space.kind in ("bit", "permutation") or len(front) < 2 * _FEWEST_MEMBERS:
        return []
    share = _LEAST_SHARE if run.objectives.count == 2 else _LEAST_SHARE_OF_A_SURFACE
    fewest = max(_FEWEST_MEMBERS, round(share * len(front)))
    pairs = _neighbours(run.costs[front])
    candidates = [name for name in columns if not effects[name] < NEGLIGIBLE]
    candidates.sort(key=lambda name: (columns[name].kind == "real", -np.nan_to_num(effects[name])))
    groups = np.zeros(len(front), np.int64)
    parting: list[Column] = []
    for name in candidates[:_MOST_VARIABLES]:
        # Descent alone leaves gaps in reals, so only the one that matters most may part the front.
        if parting and columns[name].kind == "real":
            break
        before = groups
        for group in np.unique(before[before >= 0]):
            own = before == group
            parts = np.full(len(front), -1)
            inside = (np.cumsum(own) - 1)[pairs[:, own[pairs].all(axis=0)]]
            is_important = effects[name] >= _IMPORTANT
            # Only a front that is a curve has neighbours close enough to show a jump.
            seeks_jumps = is_important and run.objectives.count == 2
            parts[own] = _parts(columns[name], front[own], fewest, inside if seeks_jumps else None)
            ends = parts[pairs[:, (parts[pairs] >= 0).all(axis=0)]]
            is_apart = np.count_nonzero(ends[0] == ends[1]) > _APART * ends.shape[1]
            if parts.max() > 0 and (is_important or is_apart):
                groups = np.where(own, np.where(parts < 0, -1, groups.max() + 1 + parts), groups)
        if len(np.unique(groups[groups >= 0])) > MOST_FAMILIES:
            groups = before
        elif groups is not before:
            parting.append(columns[name])
    members = [front[groups == group] for group in np.unique(groups[groups >= 0])]
    members.sort(key=lambda ids: float(np.sort(run.costs[ids, 0])[len(ids) // 2]))
    return [
        Family(
            chr(ord("A") + k), ids, {c.name: text for c in parting if (text := range_text(c, ids))}
        )
        for k, ids in enumerate(members if parting else [])
    ]


def _neighbours(costs: FloatArray) -> IntArray:
    """``(2, pairs)`` places on the front that lie side by side, among a sample."""
    probes = evenly(np.arange(len(costs)), _PROBES)
    gaps = np.zeros((len(probes), len(probes)), np.int64)
    for ranks in costs[probes].argsort(axis=0).argsort(axis=0).T:
        gaps += np.abs(ranks[:, None] - ranks)
    nearest = gaps.argsort(axis=1)[:, 1 : 1 + int(np.clip(len(probes) // 25, 1, 4))]
    return np.array([np.repeat(probes, nearest.shape[1]), probes[nearest.ravel()]])


def _parts(column: Column, ids: IntArray, fewest: int, pairs: IntArray | None) -> IntArray:
    """The part that each individual is in, from 0; -1 for a straggler."""
    values, width = column.positions(ids), float(np.ptp(column.extent))
    levels, parts = np.unique(values, return_inverse=True)
    if column.kind == "real" or (column.kind == "integer" and len(levels) > _MOST_STEPS):
        step = 1 / _GAP_OVER_SPACING if column.kind == "integer" and not column.is_log else 0
        cuts = _gaps(np.sort(values[~np.isnan(values)]), fewest, step, width)
        if not cuts and pairs is not None:
            cuts = _jumps(np.sort(values[pairs], axis=0), width)
        parts = np.searchsorted([*cuts, np.inf], values)
    is_large = np.bincount(parts) >= fewest
    if is_large[parts].mean() < 0.8:
        return np.zeros(len(ids), np.int64)
    return np.where(is_large, np.cumsum(is_large) - 1, -1)[parts]


def _gaps(ordered: FloatArray, fewest: int, step: float, width: float) -> list[float]:
    """The values after which there is a wide gap."""
    at, span = np.arange(fewest - 1, len(ordered) - fewest), _FEWEST_MEMBERS - 1
    gaps = ordered[at + 1] - ordered[at]
    spacing = np.maximum(ordered[at] - ordered[at - span], ordered[at + 1 + span] - ordered[at + 1])
    is_gap = (gaps > _LEAST_GAP * width) & (gaps > _GAP_OVER_SPACING * spacing.clip(step))
    return list(ordered[at[is_gap]])


def _jumps(ends: FloatArray, width: float) -> list[float]:
    """The values that neighbours on the front seldom lie on both sides of, and then far apart.

    A real gene that the objective rounds to a choice leaves no gap: it drifts within each choice,
    and jumps where the front changes to the next. ``ends`` has each pair's low and high value.
    """
    ends = ends[:, ~np.isnan(ends[1])]
    if not len(cuts := np.unique(ends)):
        return []
    is_across = (ends[0] <= cuts[:, None]) & (cuts[:, None] < ends[1])
    across = np.count_nonzero(is_across, axis=1)
    leaps = is_across @ (ends[1] - ends[0]) / np.maximum(across, 1)
    peaks = np.minimum(np.maximum.accumulate(across), np.maximum.accumulate(across[::-1])[::-1])
    is_edge = (peaks >= _VALLEY * np.maximum(across, 4)) & (leaps > _LEAST_GAP * width)
    if not is_edge.any():
        return []
    cut = cuts[is_edge][across[is_edge].argmin()]
    return [*_jumps(ends[:, ends[1] <= cut], width), cut, *_jumps(ends[:, ends[0] > cut], width)]
