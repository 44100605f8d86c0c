"""Maps that keep neighbourhoods: scikit-learn's t-SNE and umap-learn's UMAP."""

import sys
import warnings

import numpy as np

from evotrace._progress import track
from evotrace.embedding._classical import classical_scaling
from evotrace.embedding._landmarks import Landmarks, place_all
from evotrace.metrics import Points
from evotrace.model import FloatArray

# The libraries' defaults, lowered only where a run has too few genomes for them.
_PERPLEXITY = 30.0
_UMAP_NEIGHBOURS = 15
_INTERPOLATED_FROM = 3


def tsne(points: Points, landmarks: Landmarks, rng: np.random.Generator) -> FloatArray:
    """t-SNE of the landmarks' distances."""
    from sklearn.manifold import TSNE

    # This is scikit-learn's default start, which it offers only for vectors.
    start = classical_scaling(landmarks, rng)
    model = TSNE(
        metric="precomputed",
        perplexity=min(_PERPLEXITY, (len(start) - 1) / 3),
        init=start * (1e-4 / start[:, 0].std()),
        random_state=int(rng.integers(2**32)),
    )
    for _ in track(range(1), "Running t-SNE"):
        layout = model.fit_transform(landmarks.distances.copy())
    return _interpolate(points, landmarks, layout.astype(np.float64))


def umap(points: Points, landmarks: Landmarks, rng: np.random.Generator) -> FloatArray:
    """UMAP of the landmarks' distances."""
    if "umap" not in sys.modules:
        print("Loading UMAP. It compiles on first use, which can take a minute.", file=sys.stderr)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=ImportWarning)
        warnings.filterwarnings("ignore", "using precomputed metric")
        warnings.filterwarnings("ignore", "compatibility_layout was not set")
        from umap import UMAP

        model = UMAP(
            metric="precomputed",
            n_neighbors=min(_UMAP_NEIGHBOURS, len(landmarks.ids) - 1),
            random_state=int(rng.integers(2**32)),
            n_jobs=1,
        )
        for _ in track(range(1), "Running UMAP"):
            layout = model.fit_transform(landmarks.distances)
    return _interpolate(points, landmarks, layout.astype(np.float64))


def _interpolate(points: Points, landmarks: Landmarks, layout: FloatArray) -> FloatArray:
    """Put each other point among its nearest landmarks, weighted by inverse squared distance."""
    if len(layout) == len(points):
        return layout

    def place(distances: FloatArray) -> FloatArray:
        nearest = distances.argpartition(_INTERPOLATED_FROM, axis=1)[:, :_INTERPOLATED_FROM]
        gaps = np.take_along_axis(distances, nearest, axis=1) + np.finfo(float).tiny
        shares = np.square(gaps.min(axis=1, keepdims=True) / gaps)
        shares /= shares.sum(axis=1, keepdims=True)
        coordinates: FloatArray = np.einsum("ik,ikc->ic", shares, layout[nearest])
        return coordinates

    return place_all(points, landmarks, place) / landmarks.unit
