"""A sparse model whose squared coefficients are its variances, and so its Sobol indices.

Each variable has functions that are orthonormal when it is spread evenly over its range. A term
is a product of functions of different variables, so its squared coefficient is its variance over
the whole box, wherever the fitted points lie. Terms are added and dropped step by step, as in
adaptive sparse polynomial chaos expansions.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.polynomial.legendre import legvander

from evotrace.model import Array, FloatArray, IntArray

Term = tuple[int, ...]

# Polynomials extend smooth trends past the points. Cosines follow ripples, kinks and steps,
# which higher polynomials would too, but with wild values near the ends of the range.
_POLYNOMIALS = 4
MOST_FUNCTIONS = 32
#: Functions from this degree on count as equally intricate, and form no products.
TOP_DEGREE = 8
_ROUNDS = 8
_MOST_FACTORS = 4
_PARENTS = 30
_PRODUCTS_PER_ROUND = 40
# A term must remove this many points' worth of the remaining error, and more if it is intricate.
_PRICE = 8.0
# Errors below this share of the variance are rounding.
_EXACT = 1e-11


def functions_of(values: FloatArray, is_ordered: bool, most: int) -> FloatArray:
    """``(k, n)`` orthonormal functions of a variable, the smoothest first. 0 where it is NaN."""
    present = ~np.isnan(values)
    levels, codes = np.unique(values[present], return_inverse=True)
    if (count := len(levels)) < 2:
        return np.empty((0, len(values)))
    places = (levels / 2 - levels[0] / 2) / (levels[-1] / 2 - levels[0] / 2) * 2 - 1
    if not is_ordered:
        table = np.linalg.qr(np.tri(count))[0] * count**0.5
    elif count <= MOST_FUNCTIONS // 2:
        table = np.linalg.qr(legvander(places, min(most, count - 1)))[0] * count**0.5
    else:
        table = _shapes(places, most) @ _to_orthonormal(most)
    functions = np.zeros((table.shape[1] - 1, len(values)))
    functions[:, present] = table[codes, 1:].T
    return functions


def _shapes(places: FloatArray, most: int) -> FloatArray:
    waves = np.cos(np.outer(places + 1, np.arange(_POLYNOMIALS + 1, most + 1) * np.pi / 2))
    return np.hstack([legvander(places, min(most, _POLYNOMIALS)), waves])


@cache
def _to_orthonormal(most: int) -> FloatArray:
    grid = (np.arange(512) + 0.5) / 256 - 1
    return np.linalg.inv(np.linalg.qr(_shapes(grid, most) / len(grid) ** 0.5)[1]).astype(float)


@dataclass(frozen=True)
class Basis:
    """All the variables' functions.

    Attributes:
        functions: ``(k, n)`` their values at the points.
        owners: ``(k,)`` the variable of each.
        degrees: ``(k,)`` how intricate each is, from 1.
    """

    functions: FloatArray
    owners: IntArray
    degrees: IntArray

    def at(self, points: IntArray) -> "Basis":
        return Basis(self.functions.take(points, axis=1), self.owners, self.degrees)

    def without(self, variable: int) -> "Basis":
        kept = self.owners != variable
        return Basis(self.functions[kept], self.owners[kept], self.degrees[kept])

    def values(self, terms: list[Term]) -> FloatArray:
        """``(terms, n)``. The empty term is the constant."""
        values = np.ones((len(terms), self.functions.shape[1]))
        for row, term in zip(values, terms, strict=True):
            for function in term:
                row *= self.functions[function]
        return values

    def intricacy(self, terms: list[Term]) -> FloatArray:
        """1 for a straight line, and more for each further degree or factor."""
        costs = (self.degrees / 2 + 0.5).tolist()
        return np.array([sum(costs[function] for function in term) for term in terms], float)

    @cached_property
    def factors(self) -> tuple[IntArray, Array, Array]:
        """The functions that may form products, their values, and the squares of those."""
        simple = np.flatnonzero(self.degrees < TOP_DEGREE)
        values = self.functions[simple].astype(np.float32)
        return simple, values, values**2


def fit(basis: Basis, y: FloatArray, weights: FloatArray) -> tuple[list[Term], FloatArray]:
    """The terms that the points support, and their coefficients. ``y`` has a variance near 1."""
    n_effective = weights.sum() ** 2 / (weights @ weights)
    root = np.sqrt(weights / weights.sum())
    n_variables = int(basis.owners[-1]) + 1
    sizes = basis.functions**2 @ root**2
    terms: list[Term] = [()]
    coefficients, design = np.array([root**2 @ y]), root[None]
    residual = root * (y - coefficients[0])
    for _ in range(_ROUNDS):
        if (error := residual @ residual) < _EXACT:
            break
        # A coefficient that the points do not pin down shrinks to 0, an intricate one sooner.
        ridge = error / n_effective
        gains = (basis.functions @ (root * residual)) ** 2 / (sizes + ridge)
        gains /= (basis.degrees + 1) ** 4
        new = _best(gains[None], [()], np.arange(len(gains)), terms, 20 + n_variables)
        new += _products(basis, terms, coefficients, root, residual / error**0.5, ridge)
        terms += new
        design = np.vstack([design, basis.values(new) * root, root * y])
        intricacy = basis.intricacy(terms)
        gram = design @ design.T
        gram[np.diag_indices(len(terms))] += ridge * intricacy**4
        most = min(int(n_effective / 2), 80 + n_variables)
        kept, coefficients = _stepwise(
            gram, len(terms) - len(new), _PRICE * intricacy**0.5, n_effective, most
        )
        terms, design = [terms[k] for k in kept], design[kept]
        residual = root * y - coefficients @ design
        # A close fit is refined only while it heads for an exact one.
        if residual @ residual > error * (0.99 if error > 0.003 else 0.1):
            break
    return terms, coefficients


def _products(
    basis: Basis,
    terms: list[Term],
    coefficients: FloatArray,
    root: FloatArray,
    residual: FloatArray,
    ridge: float,
) -> list[Term]:
    """New products that resemble the residual, each a factor away from a strong term."""
    strongest = [terms[k] for k in np.argsort(-np.abs(coefficients))[:_PARENTS]]
    shorter = [term[:k] + term[k + 1 :] for term in strongest for k in range(len(term))]
    # Two variables can matter together though neither does alone.
    lines = [(line,) for line in np.flatnonzero(basis.degrees == 1)[:_PARENTS].tolist()]
    parents = [p for p in dict.fromkeys(strongest + shorter + lines) if 0 < len(p) < _MOST_FACTORS]
    factors, values, squares = basis.factors
    weighted = (basis.values(parents) * root).astype(np.float32)
    gains = ((weighted * residual.astype(np.float32)) @ values.T) ** 2
    gains /= weighted**2 @ squares.T + ridge
    gains /= (basis.intricacy(parents)[:, None] + basis.degrees[factors] / 2 + 0.5) ** 4
    is_used = np.zeros((len(parents), basis.owners[-1] + 1), bool)
    for row, parent in enumerate(parents):
        is_used[row, basis.owners[list(parent)]] = True
    gains[is_used[:, basis.owners[factors]]] = 0
    return _best(gains, parents, factors, terms, _PRODUCTS_PER_ROUND)


def _best(
    gains: Array, parents: list[Term], factors: IntArray, known: list[Term], count: int
) -> list[Term]:
    """The new terms with the highest gains, which have a row per parent and a column per factor."""
    flat, enough = gains.ravel(), min(gains.size, 2 * count + len(known))
    top = np.argpartition(-flat, enough - 1)[:enough]
    top = top[np.argsort(-flat[top])]
    rows, columns = np.unravel_index(top[flat[top] > 0], gains.shape)
    pairs = zip(rows.tolist(), factors[columns].tolist(), strict=True)
    found, seen = dict.fromkeys(tuple(sorted((*parents[p], f))) for p, f in pairs), set(known)
    return [term for term in found if term not in seen][:count]


def _stepwise(
    gram: FloatArray, n_kept: int, prices: FloatArray, n_effective: float, most: int
) -> tuple[IntArray, FloatArray]:
    """Add and drop terms while it pays, from the first ``n_kept``. The last row is the target's.

    The matrix is kept swept on the terms that are in: their block is inverted, the last column
    holds their coefficients, and the rest is what they leave unexplained.
    """
    is_in = np.arange(len(gram) - 1) < n_kept
    sizes = gram.diagonal()[:-1].copy()
    inside, outside = slice(n_kept), slice(n_kept, None)
    inverse = np.linalg.inv(gram[inside, inside])
    slopes = inverse @ gram[inside, outside]
    gram[outside, outside] -= gram[outside, inside] @ slopes
    gram[inside, inside], gram[inside, outside], gram[outside, inside] = inverse, slopes, -slopes.T
    for _ in range(2 * len(is_in)):
        pivots, count = gram.diagonal()[:-1], np.count_nonzero(is_in)
        noise = max(gram[-1, -1], _EXACT) / max(n_effective - count, 1)
        worth = gram[1:-1, -1] ** 2 / np.maximum(pivots[1:], 1e-100) / (prices[1:] * noise)
        kept = np.where(is_in[1:], worth, np.inf)
        offered = np.where(~is_in[1:] & (pivots > 1e-10 * sizes)[1:], worth, 0)
        if kept.min(initial=1) < 0.9:
            k = 1 + int(kept.argmin())
        elif offered.max(initial=0) > 1 and count < most:
            k = 1 + int(offered.argmax())
        else:
            break
        pivot, row, column = gram[k, k], gram[k].copy(), gram[:, k].copy()
        gram -= np.multiply.outer(column / pivot, row)
        gram[k], gram[:, k], gram[k, k] = row / pivot, -column / pivot, 1 / pivot
        is_in[k] = not is_in[k]
    return np.flatnonzero(is_in), gram[:-1, -1][is_in]
