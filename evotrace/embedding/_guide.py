"""The guided map: nudge an MDS map to keep the best trajectory's steps and the order of novelty."""

import math
from dataclasses import dataclass

import numpy as np

from evotrace.embedding._landmarks import Landmarks
from evotrace.embedding._mds import landmark_stress
from evotrace.embedding._quality import correlation
from evotrace.embedding._spacing import space_births
from evotrace.metrics import Points, nearest_earlier
from evotrace.model import FloatArray, IntArray

_STEP_CORRELATION = 0.997
_MAX_SWEEPS = 100
# Moving round the map's centre costs far less stress than moving towards or away from it.
_SIDEWAYS_EASE = 6.0
_STEP_STRESS_ALLOWANCE = 1.035
# How far spacing may move a point, as a share of the map's RMS error in distance.
_SPACING_REACH = 0.3
# Below this stress the map is exact but for rounding, and there is nothing to correct.
_EXACT = 1e-12


@dataclass(frozen=True)
class Guide:
    """What the guided map keeps besides distances.

    Attributes:
        trajectory: The point of each generation's best individual.
        born: The generation in which each point first appears, ascending.
        novelty: Each point's distance to its closest earlier point, NaN if there is none.
            None guides the trajectory alone.
    """

    trajectory: IntArray
    born: IntArray
    novelty: FloatArray | None


def follow_guide(
    points: Points, landmarks: Landmarks, coordinates: FloatArray, guide: Guide
) -> FloatArray:
    """Correct an MDS map of the points, at a small and bounded cost in stress."""
    before = landmark_stress(landmarks, coordinates)
    if before < _EXACT:
        return coordinates
    layout = coordinates / landmarks.unit
    steps = points.paired(guide.trajectory[:-1], guide.trajectory[1:]) / landmarks.unit
    shift = _step_correction(layout, points.counts, guide.trajectory, steps)
    excess = (landmark_stress(landmarks, layout + shift) / before) ** 2 - 1
    allowed = _STEP_STRESS_ALLOWANCE**2 - 1
    # Near its minimum, squared stress grows with the square of the shift.
    layout += shift * math.sqrt(allowed / max(excess, allowed))

    if guide.novelty is not None:
        gaps = _gaps_in_true_order(layout, guide.born, guide.novelty)
        gaps[guide.trajectory] = np.nan
        reach = _SPACING_REACH * before * math.sqrt(landmarks.mean_square)
        layout = space_births(layout, guide.born, gaps, reach)
    return layout * landmarks.unit


def _step_correction(
    layout: FloatArray, counts: IntArray, trajectory: IntArray, steps: FloatArray
) -> FloatArray:
    """Shifts that make the trajectory's steps on the map proportional to the true ones.

    Each step is a rod that pushes or pulls its ends. An end gives way less if many individuals
    share it. Positions are complex numbers.
    """
    shift = np.zeros_like(layout)
    ids, stops = np.unique(trajectory, return_inverse=True)
    start = layout[ids] @ np.array([1, 1j])
    moves = steps > 0
    if not moves.any():
        return shift
    ends = np.stack([stops[:-1][moves], stops[1:][moves]])
    targets = steps[moves] / steps.max()
    targets *= np.abs(start[ends[1]] - start[ends[0]]) @ targets / (targets @ targets)
    centre = complex(*(counts @ layout / counts.sum()))
    sideways = 1j * np.exp(1j * np.angle(start - centre))[ends]
    ease = 1 / counts[ids][ends]
    # All rods act at once, so each does only its share at an end that it has in common.
    damping = 0.5 / np.bincount(ends.ravel())[ends].max(axis=0)

    position = start.copy()
    for _ in range(_MAX_SWEEPS):
        if correlation(steps, np.abs(np.diff(position[stops]))) >= _STEP_CORRELATION:
            break
        rods = position[ends[1]] - position[ends[0]]
        along = np.exp(1j * np.angle(rods))
        give = ease * (along + (_SIDEWAYS_EASE - 1) * sideways * (along * sideways.conj()).real)
        force = damping * (targets - np.abs(rods)) / (give.sum(axis=0) * along.conj()).real
        np.subtract.at(position, ends[0], force * give[0])
        np.add.at(position, ends[1], force * give[1])
    shift[ids, 0], shift[ids, 1] = (position - start).real, (position - start).imag
    return shift


def _gaps_in_true_order(layout: FloatArray, born: IntArray, true: FloatArray) -> FloatArray:
    """The map's own novelty values, handed out in the order of the true ones.

    A plane has less room than the search space, so the true values themselves would not fit.
    """
    gaps = nearest_earlier(layout, born)[0]
    births = np.flatnonzero(~np.isnan(true))
    gaps[births[np.lexsort((gaps[births], true[births]))]] = np.sort(gaps[births])
    return gaps
