"""Choose how to map a set of points, and say what was done."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evotrace.embedding._classical import principal_components, principal_coordinates
from evotrace.embedding._guide import Guide, follow_guide
from evotrace.embedding._landmarks import choose_landmarks
from evotrace.embedding._mds import Fit, mds
from evotrace.embedding._neighbour_maps import tsne, umap
from evotrace.errors import InputError
from evotrace.metrics import Points
from evotrace.model import FloatArray

METHODS = ("guided", "mds", "pca", "tsne", "umap")

_NEIGHBOUR_MAPS = {"tsne": tsne, "umap": umap}
_FEWEST_FOR_NEIGHBOURS = 5
_NEIGHBOUR_LANDMARKS = 3000
_FEWEST_LANDMARKS, _MOST_LANDMARKS = 48, 800
# Placing every point may cost this many times the pairs that a distance allows for a measure.
_PLACEMENT_BUDGETS = 15
# Past this many variables, their covariance matrix costs more than the landmarks' distances.
_WIDEST_COVARIANCE = 1000


class Embedding(NamedTuple):
    """A map of some points.

    Attributes:
        coordinates: One position per point, shape (u, 2).
        notes: Sentences on how it was approximated.
        fit: For ``"mds"`` and ``"guided"``, what places further points on it.
    """

    coordinates: FloatArray
    notes: list[str]
    fit: Fit | None = None


def embed(
    points: Points,
    method: str = "mds",
    seed: int = 0,
    guide: Guide | None = None,
    most_landmarks: int = _MOST_LANDMARKS,
) -> Embedding:
    """Map the points to a plane. The same seed gives the same map.

    Args:
        points: For a plain array, use ``metrics.Points.from_array``.
        method: One of ``METHODS``.
        seed: Chooses the landmarks, and seeds t-SNE and UMAP.
        guide: What the ``"guided"`` method keeps. The others ignore it.
        most_landmarks: Fewer make a quicker and rougher map. t-SNE and UMAP ignore it.
    """
    if method not in METHODS:
        raise InputError(f"method must be one of {', '.join(METHODS)}; got {method!r:.80}.")
    if method == "guided" and guide is None:
        raise InputError("The guided map needs a guide. For points without one, use 'mds'.")
    if len(points) == 1:
        return Embedding(np.zeros((1, 2)), ["There is only one distinct genome."])
    coordinates, notes, fit = _lay_out(
        points, method, np.random.default_rng(seed), guide, most_landmarks
    )
    # An axis has no natural sign. A rule for it makes a run's different maps look alike.
    coordinates *= (signs := np.where(coordinates[0] > coordinates[-1], -1, 1))
    return Embedding(coordinates, notes, fit and replace(fit, layout=fit.layout * signs[:, None]))


def _lay_out(
    points: Points, method: str, rng: np.random.Generator, guide: Guide | None, most: int
) -> Embedding:
    vectors, wants_neighbours = points.vectors, method in _NEIGHBOUR_MAPS
    # Two variables need only be turned, and no other map could keep more.
    widest = _WIDEST_COVARIANCE if method == "pca" else 2
    if vectors is not None and vectors.shape[1] <= widest and not wants_neighbours:
        return Embedding(principal_components(vectors, points.counts), [])

    size = _NEIGHBOUR_LANDMARKS if wants_neighbours else _landmark_count(points, most)
    landmarks = choose_landmarks(points, size, rng)
    notes = []
    if len(landmarks.ids) < len(points):
        notes.append(
            f"{len(landmarks.ids):,} of the {len(points):,} distinct genomes are fitted to each "
            "other, and the rest are placed by their distances to those."
        )
    if method == "pca":
        if vectors is None:
            notes.append(f"PCA under the {points.name} distance is classical scaling.")
        return Embedding(principal_coordinates(points, landmarks, rng), notes)
    if wants_neighbours:
        if len(points) >= _FEWEST_FOR_NEIGHBOURS and landmarks.distances.any():
            return Embedding(_NEIGHBOUR_MAPS[method](points, landmarks, rng), notes)
        notes.append(f"Too few genomes differ for {method}, so this is an MDS map.")
    fit = mds(landmarks, rng)
    coordinates = fit.place(points)
    if method == "guided" and guide is not None:
        coordinates = follow_guide(points, landmarks, coordinates, guide)
    return Embedding(coordinates, notes, fit)


def _landmark_count(points: Points, most: int) -> int:
    """Fewer for large runs and costly distances, since each point is compared with each."""
    budget = points.metric.pair_budget
    affordable = min(_PLACEMENT_BUDGETS * budget // len(points), math.isqrt(budget))
    return max(_FEWEST_LANDMARKS, min(affordable, most))
