"""ela_meta: how well linear and quadratic models fit (Mersmann et al., 2011)."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from evotrace.features._polynomials import normal_equations, pair_products
from evotrace.features._result import Undefined, Value, attempt_all
from evotrace.features._sample import Sample
from evotrace.model import FloatArray

NAMES = (
    "ela_meta.lin_simple.adj_r2",
    "ela_meta.lin_simple.intercept",
    "ela_meta.lin_simple.coef.min",
    "ela_meta.lin_simple.coef.max",
    "ela_meta.lin_simple.coef.max_by_min",
    "ela_meta.lin_w_interact.adj_r2",
    "ela_meta.quad_simple.adj_r2",
    "ela_meta.quad_simple.cond",
    "ela_meta.quad_w_interact.adj_r2",
)
# A term is dropped when the others explain all but this share of it.
_COLLINEAR = 1e-12
# A coefficient that moves the fitness by less than this share of its deviation is rounding.
_NEGLIGIBLE = 1e-12
_NOT_UNIQUE = "the points are collinear, so the model's coefficients are not unique"


@dataclass(frozen=True)
class _Fit:
    """A fit of standardised cost. ``weights`` omits the constant, and is None unless unique."""

    adjusted_r2: float
    weights: FloatArray | None


def meta_models(sample: Sample) -> list[Value]:
    """Variables that never vary are left out of every model."""
    sample.require_variation()
    dimension = len(sample.standardised[0])
    pairs, all_pairs = math.comb(dimension, 2), math.comb(2 * dimension, 2)
    return [
        *attempt_all(5, _linear, sample),
        *attempt_all(1, _fit_only, sample, dimension + pairs, _interaction_terms),
        *attempt_all(2, _quadratic, sample),
        *attempt_all(1, _fit_only, sample, 2 * dimension + all_pairs, _all_terms),
    ]


def _linear(sample: Sample) -> list[Value]:
    (rows, deviations), (costs, span) = sample.standardised, sample.scaled
    fit = _fit(sample, len(rows), lambda rows, out: np.copyto(out, rows))
    if fit.weights is None:
        return [fit.adjusted_r2, *[_NOT_UNIQUE] * 4]
    slopes = fit.weights * (costs.std() * span) / deviations
    means = sample.x.mean(axis=0)[sample.varies]
    intercept = sample.y[0] + costs.mean() * span - slopes @ means
    sizes = np.abs(slopes)
    return [fit.adjusted_r2, intercept, sizes.min(), sizes.max(), _spread(fit.weights, deviations)]


def _quadratic(sample: Sample) -> list[Value]:
    rows, deviations = sample.standardised
    fit = _fit(sample, 2 * len(rows), _square_terms)
    if fit.weights is None:
        return [fit.adjusted_r2, _NOT_UNIQUE]
    return [
        fit.adjusted_r2,
        _spread(fit.weights[len(rows) :], (deviations / deviations.max()) ** 2),
    ]


def _fit_only(
    sample: Sample, n_terms: int, fill: Callable[[FloatArray, FloatArray], None]
) -> list[Value]:
    return [_fit(sample, n_terms, fill).adjusted_r2]


def _spread(weights: FloatArray, units: FloatArray) -> Value:
    """The largest coefficient over the smallest, in the variables' own units."""
    if np.abs(weights).min() < _NEGLIGIBLE:
        return "the smallest coefficient is zero, to within rounding"
    sizes = np.abs(weights) / units
    return float(sizes.max() / sizes.min())


def _square_terms(rows: FloatArray, out: FloatArray) -> None:
    out[: len(rows)] = rows
    # Taking off their mean keeps the squares from resembling the constant.
    out[len(rows) : 2 * len(rows)] = rows * rows - 1


def _interaction_terms(rows: FloatArray, out: FloatArray) -> None:
    out[: len(rows)] = rows
    pair_products(rows, out[len(rows) :])


def _all_terms(rows: FloatArray, out: FloatArray) -> None:
    """As in flacco, the products are of the variables and their squares, up to x²·z²."""
    _square_terms(rows, out)
    pair_products(out[: 2 * len(rows)], out[2 * len(rows) :])


def _fit(sample: Sample, n_terms: int, fill: Callable[[FloatArray, FloatArray], None]) -> _Fit:
    """Least squares. As in R's ``lm``, redundant terms do not count against the adjusted R²."""
    count = len(sample)
    if count <= n_terms + 1:
        raise Undefined(
            f"the model has {n_terms + 1:,} terms and the sample only {count:,} distinct points"
        )
    sample.afford(count * n_terms**2, f"a model with {n_terms + 1:,} terms")
    costs = sample.scaled[0]
    target = (costs - costs.mean()) / costs.std()
    gram, moments = normal_equations(sample.standardised[0], target[None], n_terms, fill)

    norms = np.sqrt(np.maximum(gram.diagonal(), 1e-6 * count))
    gram /= norms
    gram /= norms[:, None]
    factor, pivots, rank, _ = lapack.dpstrf(gram.T, tol=_COLLINEAR, lower=1, overwrite_a=1)
    used = pivots[:rank] - 1
    factor = factor[:rank, :rank]
    explained = lapack.dtrtrs(factor, moments[used, 0] / norms[used], lower=1)[0]
    unexplained = max(0.0, 1 - float(explained @ explained) / count)
    adjusted_r2 = 1 - unexplained * (count - 1) / (count - rank)
    if rank <= n_terms:
        return _Fit(adjusted_r2, None)
    weights = np.empty(rank)
    weights[used] = lapack.dtrtrs(factor, explained, lower=1, trans=1)[0] / norms[used]
    return _Fit(adjusted_r2, weights[1:])
