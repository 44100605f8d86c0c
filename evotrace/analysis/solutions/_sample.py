"""The points that importance is measured on.

An optimiser's points crowd around its best, where the variables that matter most vary least. So
the most isolated points are taken, and weighted to spread more evenly still.
"""

from collections.abc import Mapping

import numpy as np

from evotrace.analysis._spacing import evenly
from evotrace.analysis.solutions._expansion import MOST_FUNCTIONS, TOP_DEGREE, Basis, functions_of
from evotrace.model import BoolArray, Column, FloatArray, IntArray, Run, first_equal_row

_POOL = 2_400
_POINTS, _POINTS_PER_VARIABLE = 900, 8
# So many of the most isolated points get the full weight.
_FULL_WEIGHTS = 50
_FUNCTIONS_IN_ALL = 640
# A variable that the others predict this well cannot be told from them.
_TIED = 0.998


class Sample:
    """Weighted points of a run.

    Attributes:
        ids: The individuals, the most isolated first.
        basis: The variables' functions at them.
        reasons: For each variable that has no function, why.
        is_tied: Which variables only changed together with others.
    """

    def __init__(self, columns: Mapping[str, Column], usable: IntArray) -> None:
        self.names = list(columns)
        # The widest spread is at the start.
        self._pool = np.union1d(usable[: _POOL // 3], evenly(usable, 2 * _POOL // 3))
        self._values = np.array([column.positions(self._pool) for column in columns.values()])
        is_ordered = np.array([column.categories is None for column in columns.values()])
        isolation = _isolation(_basis(self._values, is_ordered, 1))
        count = max(_POINTS, _POINTS_PER_VARIABLE * len(columns))
        order = np.argsort(-isolation, kind="stable")[:count]
        full = isolation[order[min(_FULL_WEIGHTS, len(order) // 2)]]
        self.ids, values = self._pool[order], self._values[:, order]
        self.weights = np.clip(isolation[order] / full, 1e-3, 1)
        most = int(np.clip(_FUNCTIONS_IN_ALL // len(columns), 4, MOST_FUNCTIONS))
        self.basis = _basis(values, is_ordered, most)
        self.reasons = {
            self.names[k]: "it has too many categories"
            if len(np.unique(values[k])) > 2
            else "it never varied"
            for k in np.setdiff1d(np.arange(len(columns)), self.basis.owners)
        }
        tied = _tied(self.basis, self.weights)
        self.is_tied = np.isin(np.arange(len(columns)), tied)
        # One of them must stand for the others, or the model would credit moves that none can make.
        while len(tied):
            self.basis = self.basis.without(int(tied[-1]))
            tied = _tied(self.basis, self.weights)

    def acts(self, variable: int, run: Run) -> bool:
        """Whether two genomes that differ in this variable alone have different results."""
        others = self._values.T.copy()
        others[:, variable] = 0
        results = np.hstack([run.fitness[self._pool], run.constraints[self._pool]])
        return not np.allclose(results, results[first_equal_row(others)], 1e-9, 0, equal_nan=True)


def _basis(values: FloatArray, is_ordered: BoolArray, most: int) -> Basis:
    tables, degrees = [], []
    for row, ordered in zip(values, is_ordered, strict=True):
        present = ~np.isnan(row)
        has_too_many = not ordered and len(np.unique(row)) > MOST_FUNCTIONS
        table = np.empty((0, len(row))) if has_too_many else functions_of(row, ordered, most)
        steps = np.arange(1, len(table) + 1) if ordered else np.ones(len(table), np.int64)
        if present.any() and not present.all() and not has_too_many:
            share = present.mean()
            table /= share**0.5
            if not _is_decided(present, values):
                table = np.vstack([table, (present - share) / (share * (1 - share)) ** 0.5])
                steps = np.append(steps, 1)
        tables.append(table)
        degrees.append(steps.clip(max=TOP_DEGREE))
    owners = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
    return Basis(np.vstack(tables), owners, np.concatenate(degrees))


def _is_decided(present: BoolArray, values: FloatArray) -> bool:
    """Whether another variable says when this one is present, and so deserves the credit."""
    for row in values:
        given, others = np.unique(row[present]), row[~present]
        if len(given) <= MOST_FUNCTIONS and not np.isnan(given[-1]):
            is_mask_only = np.isnan(others).all()
            if not is_mask_only and not np.isin(others, given).any():
                return True
    return False


def _isolation(basis: Basis) -> FloatArray:
    """Each point's distance to the closest one before it."""
    x = basis.functions / np.bincount(basis.owners)[basis.owners, None] ** 0.5
    x = (x - x[:, -1:]).T.astype(np.float32)
    halves, closest = (x**2).sum(axis=1) / 2, []
    later = np.triu(np.full((200, 200), np.inf, np.float32))
    for start in range(0, len(x), len(later)):
        block = x[start : start + len(later)]
        gaps = halves[: start + len(block)] - block @ x[: start + len(block)].T
        gaps[:, start:] += later[: len(block), : len(block)]
        closest.append(gaps.min(axis=1))
    isolation: FloatArray = np.sqrt((np.concatenate(closest) + halves).clip(1e-12), dtype=float)
    return isolation


def _tied(basis: Basis, weights: FloatArray) -> IntArray:
    """The variables that are all but a linear function of the others."""
    is_line = basis.degrees == 1
    lines = basis.functions[is_line]
    lines = (lines - np.average(lines, axis=1, weights=weights)[:, None]) * weights**0.5
    lines /= np.linalg.norm(lines, axis=1, keepdims=True)
    inflation = np.linalg.inv(lines @ lines.T + 1e-9 * np.eye(len(lines))).diagonal()
    return np.compress(inflation > 1 / (1 - _TIED), basis.owners[is_line])
