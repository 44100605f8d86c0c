"""The classical sets that rest on moments: ela_distr and pca."""

import math

import numpy as np

from evotrace.features._result import Value, attempt_all
from evotrace.features._sample import Sample
from evotrace.model import FloatArray

DISTRIBUTION_NAMES = ("ela_distr.skewness", "ela_distr.kurtosis", "ela_distr.number_of_peaks")
PCA_NAMES = tuple(
    f"pca.{measure}.{matrix}"
    for measure in ("expl_var", "expl_var_PC1")
    for matrix in ("cov_x", "cor_x", "cov_init", "cor_init")
)
_GRID = 512
_LEAST_MASS = 0.01


def distribution(sample: Sample) -> list[Value]:
    """Skewness, excess kurtosis (both of type 3) and modes of the fitness."""
    sample.require(4)
    costs = sample.scaled[0]
    standard = (costs - costs.mean()) / costs.std(ddof=1)
    squares = standard * standard
    count = len(costs)
    return [squares @ standard / count, squares @ squares / count - 3, _count_peaks(standard)]


def _count_peaks(standard: FloatArray) -> int:
    """Modes of a binned Gaussian density estimate that hold over 1% of its mass."""
    bandwidth = len(standard) ** -0.2
    start = standard[0] - 3 * bandwidth
    spacing = (standard[-1] + 3 * bandwidth - start) / (_GRID - 1)
    positions = (standard - start) / spacing
    left = positions.astype(np.intp)
    binned = np.bincount(left, left + 1 - positions, _GRID)
    binned += np.bincount(left + 1, positions - left, _GRID)
    reach = math.ceil(8 * bandwidth / spacing)
    bell = np.exp(-0.5 * (np.arange(-reach, reach + 1) * spacing / bandwidth) ** 2)
    density = np.convolve(binned, bell)[reach : reach + _GRID]

    rises = np.diff(density)
    # Ripples that binning leaves on a flat stretch are not valleys.
    sloped = np.flatnonzero(np.abs(rises) > 1e-7 * density.max())
    valleys = sloped[1:][(rises[sloped[:-1]] < 0) & (rises[sloped[1:]] > 0)]
    masses = np.add.reduceat(density, np.concatenate([[0], valleys]))
    return int(np.count_nonzero(masses > _LEAST_MASS * density.sum()))


def principal_components(sample: Sample) -> list[Value]:
    """The share of components that explain 90% of the variance, and what the first explains."""
    sample.require(3)
    rows, deviations = sample.standardised
    small, large = sorted(rows.shape)
    sample.afford(small**2 * (2 * large + 20 * small), "the principal components")
    dimension = sample.x.shape[1]
    plain = _explained(rows, deviations, dimension)
    joint = attempt_all(4, _explained_with_fitness, sample)
    return [*plain[:2], *joint[:2], *plain[2:], *joint[2:]]


def _explained_with_fitness(sample: Sample) -> list[Value]:
    (rows, deviations), (costs, span) = sample.standardised, sample.scaled
    rows = np.vstack([rows, (costs - costs.mean()) / costs.std()])
    deviations = np.append(deviations, min(costs.std() * span, np.finfo(float).max))
    return _explained(rows, deviations, sample.x.shape[1] + 1)


def _explained(rows: FloatArray, deviations: FloatArray, dimension: int) -> list[Value]:
    """Components needed and first share, each for the covariance and then the correlation."""
    weights = deviations / deviations.max()
    if len(rows) <= rows.shape[1]:
        gram = rows @ rows.T
        grams = [gram * weights * weights[:, None], gram]
    else:
        weighted = rows * weights[:, None]
        grams = [weighted.T @ weighted, rows.T @ rows]
    shares = np.linalg.eigvalsh(np.array(grams))[:, ::-1].cumsum(axis=1)
    shares /= shares[:, -1:]
    needed = (shares >= 0.9).argmax(axis=1) + 1
    return [*(needed / dimension), *shares[:, 0]]
