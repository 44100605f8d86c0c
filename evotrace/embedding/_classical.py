"""Linear maps: principal components of vectors, and classical scaling of any distance."""

import numpy as np

from evotrace.embedding._landmarks import Landmarks, place_all
from evotrace.metrics import Points
from evotrace.model import FloatArray, IntArray

_VALUES_PER_BLOCK = 2**20
_SEARCH_DIRECTIONS = 12
_POWER_STEPS = 12
# An axis with less than this share of the leading variance holds only rounding error.
_NEGLIGIBLE = 1e-13


def principal_components(vectors: FloatArray, counts: IntArray) -> FloatArray:
    """Project on the two axes of greatest variance, each vector weighted by its count."""
    weights = counts / counts.sum()
    # A run ends where it converged. Measuring from there keeps every digit of its last steps.
    origin = vectors[-1]
    unit = max(np.abs(vectors.max(axis=0) - origin).max(), (origin - vectors.min(axis=0)).max())
    rows = max(1, _VALUES_PER_BLOCK // vectors.shape[1])
    blocks = [slice(start, start + rows) for start in range(0, len(vectors), rows)]

    mean, moments = np.zeros(len(origin)), np.zeros((len(origin), len(origin)))
    for block in blocks:
        roots = np.sqrt(weights[block])
        scaled = (vectors[block] - origin) / (unit or 1) * roots[:, None]
        mean += roots @ scaled
        moments += scaled.T @ scaled
    leading = np.linalg.eigh(moments - np.outer(mean, mean))[1][:, :-3:-1]
    coordinates = np.zeros((len(vectors), 2))
    for block in blocks:
        coordinates[block, : leading.shape[1]] = (vectors[block] - origin) @ leading
    return coordinates


def classical_scaling(landmarks: Landmarks, rng: np.random.Generator) -> FloatArray:
    """Torgerson's (1952) map of the landmarks, in their unit. For vectors it equals PCA."""
    weights, roots = landmarks.weights, np.sqrt(landmarks.weights)
    products = np.square(landmarks.distances)
    means = products @ weights
    products -= means
    products -= (means - means @ weights)[:, None]
    products *= -0.5 * roots
    products *= roots[:, None]

    # Subspace iteration finds the leading eigenvectors at a small part of the cost of all.
    basis = rng.standard_normal((len(weights), _SEARCH_DIRECTIONS))
    for _ in range(_POWER_STEPS):
        basis = np.linalg.qr(products @ basis)[0]
    variances, rotation = np.linalg.eigh(basis.T @ products @ basis)
    variances, axes = variances[:-3:-1], basis @ rotation[:, :-3:-1]
    variances = np.where(variances > _NEGLIGIBLE * abs(variances[0]), variances, 0)
    coordinates: FloatArray = axes * np.sqrt(variances) / roots[:, None]
    return coordinates


def principal_coordinates(
    points: Points, landmarks: Landmarks, rng: np.random.Generator
) -> FloatArray:
    """Classical scaling of the landmarks, extended to every point by Gower's formula."""
    layout = classical_scaling(landmarks, rng)
    variances = landmarks.weights @ np.square(layout)
    projection = -0.5 * landmarks.weights[:, None] * layout / np.where(variances > 0, variances, 1)
    means = np.square(landmarks.distances) @ landmarks.weights
    return place_all(points, landmarks, lambda block: (np.square(block) - means) @ projection)
