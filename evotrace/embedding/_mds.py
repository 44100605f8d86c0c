"""Metric multidimensional scaling: fit the landmarks, then place every point against them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from evotrace._jit import kernel
from evotrace.embedding._classical import classical_scaling
from evotrace.embedding._landmarks import Landmarks, place_all
from evotrace.metrics import Points
from evotrace.model import FloatArray, IntArray

_MAX_ITERATIONS = 300
# The fit ends when this many iterations have lowered the stress by less than this share.
_PATIENCE, _TOLERANCE = 5, 3e-4
# Added to squared lengths, so that a point on top of another exerts no force on it.
_TINY = 1e-100
_MAX_NEWTON_STEPS = 20
_MIN_CURVATURE = 0.005
_NEWTON_TOLERANCE = 1e-2


@dataclass(frozen=True)
class Fit:
    """Landmarks that have their places, against which any point can be placed.

    The landmarks are placed again like the others. The fit leaves them slightly off, by more than
    the gaps within a converged population.
    """

    landmarks: Landmarks
    layout: FloatArray

    def place(self, points: Points, landmark_ids: IntArray | None = None) -> FloatArray:
        """The coordinates of all the points. Give the landmarks' ids if they are other points."""
        ids = self.landmarks.ids if landmark_ids is None else landmark_ids
        return place_all(points, replace(self.landmarks, ids=ids), self._place)

    def _place(self, distances: FloatArray) -> FloatArray:
        coordinates, (x, y) = np.empty((len(distances), 2)), self.layout
        _place(distances, distances.argmin(axis=1), x, y, self.landmarks.weights, coordinates)
        return coordinates


def mds(landmarks: Landmarks, rng: np.random.Generator) -> Fit:
    """Minimise Kruskal's stress from the classical start, each point weighted by its count."""
    return Fit(landmarks, _fit(landmarks, classical_scaling(landmarks, rng)))


def landmark_stress(landmarks: Landmarks, coordinates: FloatArray) -> float:
    """Kruskal's stress-1 over the landmarks' pairs, after the best uniform rescaling of the map.

    Args:
        landmarks: The points to measure, which need not be those that the map was fitted to.
        coordinates: Of every point.
    """
    distances, weights = landmarks.distances, landmarks.weights
    total = landmarks.mean_square
    if total == 0:
        return 0.0
    layout = coordinates[landmarks.ids] - coordinates[landmarks.ids[-1]]
    if not layout.any():
        return 1.0
    layout = np.ascontiguousarray(layout.T) / np.abs(layout).max()
    layout -= (layout @ weights)[:, None]
    # A SMACOF step does not depend on the map's scale, and its projection gives the best one.
    stepped = np.empty_like(layout)
    _guttman(distances, layout[0], layout[1], weights, stepped)
    layout *= ((layout * stepped) @ weights).sum() / ((layout * layout) @ weights).sum()
    return math.sqrt(_guttman(distances, layout[0], layout[1], weights, stepped) / total)


def _fit(landmarks: Landmarks, start: FloatArray) -> FloatArray:
    """SMACOF with Nesterov's momentum, which restarts if the stress rises. Returns (2, m)."""
    best = trial = np.ascontiguousarray(start.T)
    history = [math.inf] * _PATIENCE
    streak = 0
    for _ in range(_MAX_ITERATIONS):
        improved = np.empty_like(trial)
        error = _guttman(landmarks.distances, trial[0], trial[1], landmarks.weights, improved)
        if error > history[-1] and streak > 1:
            trial, streak = best, 0
            continue
        trial, best = improved + streak / (streak + 3) * (improved - best), improved
        streak += 1
        history.append(error)
        if error >= (1 - _TOLERANCE) * history[-1 - _PATIENCE]:
            break
    return best


@kernel(fastmath=True)
def _guttman(
    distances: FloatArray, x: FloatArray, y: FloatArray, weights: FloatArray, out: FloatArray
) -> float:
    """One SMACOF step into ``out``. Returns the raw stress before the step."""
    stress = 0.0
    for i in range(len(x)):
        row, xi, yi = distances[i], x[i], y[i]
        new_x = new_y = error = 0.0
        for j in range(len(x)):
            dx, dy = xi - x[j], yi - y[j]
            length = math.sqrt(dx * dx + dy * dy + _TINY)
            push = weights[j] * row[j] / length
            new_x += push * dx
            new_y += push * dy
            error += weights[j] * (length - row[j]) * (length - row[j])
        out[0, i], out[1, i] = new_x, new_y
        stress += weights[i] * error
    return stress


@kernel(fastmath=True)
def _place(
    distances: FloatArray,
    nearest: IntArray,
    x: FloatArray,
    y: FloatArray,
    weights: FloatArray,
    out: FloatArray,
) -> None:
    """Minimise each row's stress against fixed landmarks, by Newton's method from the nearest."""
    for i in range(len(distances)):
        row, start = distances[i], nearest[i]
        xi, yi = x[start], y[start]
        safe_x, safe_y, lowest = xi, yi, 1e300
        tolerance = _NEWTON_TOLERANCE * row[start] + 1e-15
        for _ in range(_MAX_NEWTON_STEPS):
            error = gx = gy = bend_x = bend_y = hxy = 0.0
            for j in range(len(x)):
                dx, dy = xi - x[j], yi - y[j]
                square = dx * dx + dy * dy + _TINY
                inverse = 1 / math.sqrt(square)
                gap = square * inverse - row[j]
                error += weights[j] * gap * gap
                pull = weights[j] * gap * inverse
                gx += pull * dx
                gy += pull * dy
                bend = weights[j] * row[j] * inverse * inverse * inverse
                bend_x += bend * dy * dy
                bend_y += bend * dx * dx
                hxy += bend * dx * dy
            if error > lowest * (1 + 1e-12):
                xi, yi, lowest = safe_x, safe_y, 1e300
                continue
            # A SMACOF step never raises the stress, so it is the fallback if Newton's overshoots.
            safe_x, safe_y, lowest = xi - gx, yi - gy, error
            hxx, hyy = 1 - bend_x, 1 - bend_y
            least = (hxx + hyy - math.sqrt((hxx - hyy) * (hxx - hyy) + 4 * hxy * hxy)) / 2
            # Where the stress curves down, Newton's step would climb. Mirror that curvature.
            lift = max(abs(least), _MIN_CURVATURE) - least
            hxx, hyy = hxx + lift, hyy + lift
            determinant = hxx * hyy - hxy * hxy
            step_x = (hyy * gx - hxy * gy) / determinant
            step_y = (hxx * gy - hxy * gx) / determinant
            if least < -1:
                step_x, step_y = gx, gy
            xi, yi = xi - step_x, yi - step_y
            if abs(step_x) + abs(step_y) < tolerance and least > -_MIN_CURVATURE:
                safe_x, safe_y = xi, yi
                break
        out[i, 0], out[i, 1] = safe_x, safe_y
