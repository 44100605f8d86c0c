"""ela_level: how well discriminant analysis tells the best points from the rest."""

import numpy as np
from numpy.typing import NDArray

from evotrace.features._result import Undefined, Value, attempt, attempt_all
from evotrace.features._sample import Sample
from evotrace.features._statistics import ratio
from evotrace.model import FloatArray, IntArray

_PERCENTS = (10, 25, 50)
NAMES = tuple(
    f"ela_level.{measure}_{percent}"
    for percent in _PERCENTS
    for measure in ("mmce_lda", "mmce_qda", "lda_qda")
)
_FOLDS = 10


def level_sets(sample: Sample) -> list[Value]:
    """Error rates of linear and quadratic classifiers, by stratified 10-fold cross-validation."""
    sample.require_variation()
    rows = sample.standardised[0]
    dimension, count = rows.shape
    sample.afford(dimension**2 * (24 * count + 400 * dimension), "the classifiers")
    points, costs = rows.T[sample.arrival], sample.y[sample.arrival] / 2
    limits = np.quantile(costs, np.array(_PERCENTS) / 100)
    return [value for limit in limits for value in attempt_all(3, _errors, points, costs < limit)]


def _errors(points: FloatArray, good: NDArray[np.bool_]) -> list[Value]:
    if np.count_nonzero(good) < _FOLDS:
        raise Undefined(
            f"{np.count_nonzero(good)} points lie below this level, too few for {_FOLDS} folds"
        )
    # Folds are those of scikit-learn's StratifiedKFold: each class is cut in order of arrival,
    # into parts whose sizes come from dealing out first one class and then the other.
    classes = [points[good == good[0]], points[good != good[0]]]
    dealt = np.arange(len(points)) % _FOLDS
    sizes = np.array([np.bincount(part) for part in np.split(dealt, [len(classes[0])])])
    folds = np.zeros((2, _FOLDS, sizes.max(), points.shape[1]))
    present = np.arange(sizes.max()) < sizes[:, :, None]
    folds[present] = np.concatenate(classes)

    counts, means, scatters = _training_moments(folds, present, sizes)
    pooled = scatters.sum(axis=0) / (counts.sum(axis=0) - 2)[:, None, None]
    separate = scatters / (counts - 1)[:, :, None, None]
    linear = attempt(_error_rate, folds, present, counts, means, pooled[None])
    quadratic = attempt(_error_rate, folds, present, counts, means, separate)
    if isinstance(linear, str) or isinstance(quadratic, str):
        return [linear, quadratic, linear if isinstance(linear, str) else quadratic]
    return [linear, quadratic, attempt(ratio, linear, quadratic, "the quadratic error is zero")]


def _training_moments(
    folds: FloatArray, present: NDArray[np.bool_], sizes: IntArray
) -> tuple[IntArray, FloatArray, FloatArray]:
    """Count, mean and scatter of each class without each fold.

    The other folds are added up, since taking one from the total would lose the tiny late
    folds of a converging run.
    """
    fold_means = folds.sum(axis=2) / sizes[:, :, None]
    gaps = (folds - fold_means[:, :, None]) * present[..., None]
    within = gaps.swapaxes(2, 3) @ gaps
    others = 1 - np.eye(_FOLDS)
    weights = others * sizes[:, None]
    counts = sizes.sum(axis=1, keepdims=True) - sizes
    means = weights @ fold_means / counts[:, :, None]
    shifts = fold_means[:, None] - means[:, :, None]
    between = (shifts * weights[..., None]).swapaxes(2, 3) @ shifts
    return counts, means, (others @ within.reshape(2, _FOLDS, -1)).reshape(within.shape) + between


def _error_rate(
    folds: FloatArray,
    present: NDArray[np.bool_],
    counts: IntArray,
    means: FloatArray,
    covariances: FloatArray,
) -> float:
    """Mean over folds of the share that Gaussian models of the two classes misclassify."""
    singular = Undefined("a class has too few points, or collinear ones, for its covariance")
    try:
        factors = np.linalg.cholesky(covariances)
    except np.linalg.LinAlgError:
        raise singular from None
    pivots = factors.diagonal(axis1=2, axis2=3)
    floor = 1e-6 * np.sqrt(covariances.diagonal(axis1=2, axis2=3))
    if (pivots <= np.maximum(floor, 1e-14)).any():
        raise singular
    # Axes: true class, model, fold, point, variable.
    whitened = (folds[:, None] - means[:, :, None]) @ np.linalg.inv(factors).swapaxes(2, 3)
    offsets = np.log(counts) - np.log(pivots).sum(axis=2)
    scores = offsets[..., None] - 0.5 * np.einsum("...i,...i->...", whitened, whitened)
    chosen = scores[:, 1] > scores[:, 0]
    wrong = (chosen != np.arange(2)[:, None, None]) & present
    return float(np.mean(wrong.sum(axis=(0, 2)) / present.sum(axis=(0, 2))))
