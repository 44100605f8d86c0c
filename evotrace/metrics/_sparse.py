"""Distances between vectors that are mostly zeros, such as records with ever new fields."""

import math
from functools import cached_property

import numpy as np

from evotrace._jit import kernel
from evotrace.metrics._arrays import FloatArray, IntArray, offsets_of, take_rows
from evotrace.metrics._bits import Words
from evotrace.metrics._metric import Metric, Nearest
from evotrace.metrics._signatures import Codes, SymbolRows, signatures

_LANES = 64
# A sum that has cancelled to this share of its terms is taken again from direct differences.
_CANCELLED = 1e-6


class SparseVectors(SymbolRows):
    """The Euclidean or the Manhattan distance.

    Args:
        columns: The column of each entry, ascending within each row.
        values: Each entry's value.
        offsets: Where each row starts, and where the last one ends.
        least: For each column, what a row pays at least for lacking an entry that another has.
        squared: Whether the distance is Euclidean.
    """

    def __init__(
        self,
        columns: Codes,
        values: FloatArray,
        offsets: IntArray,
        least: FloatArray,
        squared: bool,
    ) -> None:
        super().__init__(columns, offsets)
        self._values, self._is_telling, self._power = values, least > 0, 2 if squared else 1
        self._least = least.min(where=self._is_telling, initial=np.inf)
        self.counts_differences, self.pair_cost = not squared, self._mean_size / 5
        self.pair_budget = min(self.pair_budget, 500_000_000 // self._mean_size)

    def take(self, ids: IntArray) -> Metric:
        taken = super().take(ids)
        assert isinstance(taken, SparseVectors)
        taken._values = self._values[take_rows(self._offsets, ids)[0]]
        return taken

    def between(self, a: IntArray, b: IntArray) -> FloatArray:
        room = min(self._n_codes, _LANES * int(self._sizes[b].max(initial=0))) + 1
        table, slots = np.zeros((room, _LANES)), np.zeros(self._n_codes, np.int32)
        out = np.empty((len(a), len(b)))
        _fill_all_pairs(*self._rows, self._norms, a, b, slots, table, np.empty(_LANES), out)
        return out

    def paired(self, a: IntArray, b: IntArray) -> FloatArray:
        out = np.empty(len(a))
        _fill_pairs(*self._rows, a, b, out)
        return out

    def nearest(self, queries: IntArray, limits: IntArray) -> Nearest:
        neighbour = super().nearest(queries, limits)[1]
        return self.paired(queries, neighbour), neighbour

    @property
    def _rows(self) -> tuple[Codes, FloatArray, IntArray, bool]:
        return self._codes, self._values, self._offsets, self._power == 2

    @cached_property
    def _norms(self) -> FloatArray:
        rows = np.repeat(np.arange(len(self)), self._sizes)
        return np.bincount(rows, np.abs(self._values) ** self._power, len(self)).astype(float)

    def _filter(self) -> tuple[Words, IntArray]:
        is_telling = self._is_telling[self._codes]
        offsets = offsets_of(is_telling)[self._offsets]
        return signatures(self._codes[is_telling], offsets), np.zeros(len(self), np.int64)

    def _cutoff(self, best: FloatArray, size: IntArray, other_size: IntArray) -> FloatArray:
        return np.asarray((best / self._least) ** self._power * (1 + 1e-9))


@kernel
def _distance(
    columns: Codes, values: FloatArray, offsets: IntArray, squared: bool, a: int, b: int
) -> float:
    i, j, total = offsets[a], offsets[b], 0.0
    while i < offsets[a + 1] or j < offsets[b + 1]:
        ours = columns[i] if i < offsets[a + 1] else 2**31
        theirs = columns[j] if j < offsets[b + 1] else 2**31
        step = (values[i] if ours <= theirs else 0.0) - (values[j] if theirs <= ours else 0.0)
        total += step * step if squared else abs(step)
        i, j = i + (ours <= theirs), j + (theirs <= ours)
    return math.sqrt(total) if squared else total


@kernel
def _fill_pairs(
    columns: Codes,
    values: FloatArray,
    offsets: IntArray,
    squared: bool,
    a: IntArray,
    b: IntArray,
    out: FloatArray,
) -> None:
    for i in range(len(a)):
        out[i] = _distance(columns, values, offsets, squared, a[i], b[i])


@kernel(fastmath={"contract"})
def _fill_all_pairs(
    columns: Codes,
    values: FloatArray,
    offsets: IntArray,
    squared: bool,
    norms: FloatArray,
    a: IntArray,
    b: IntArray,
    slots: Codes,
    table: FloatArray,
    shared: FloatArray,
    out: FloatArray,
) -> None:
    # A row of the table has one column's values in 64 vectors. The distance is the two norms,
    # less what the entries that both have take back.
    for start in range(0, len(b), _LANES):
        lanes, used = min(_LANES, len(b) - start), 0
        for lane in range(lanes):
            for k in range(offsets[b[start + lane]], offsets[b[start + lane] + 1]):
                if slots[columns[k]] == 0:
                    used += 1
                    slots[columns[k]] = used
                table[slots[columns[k]], lane] = values[k]
        for i in range(len(a)):
            for lane in range(len(shared)):
                shared[lane] = 0
            for k in range(offsets[a[i]], offsets[a[i] + 1]):
                slot, value = np.uint32(slots[columns[k]]), values[k]
                for lane in range(len(shared) if slot else 0):
                    other = table[slot, lane]
                    if squared:
                        shared[lane] += 2 * value * other
                    else:
                        shared[lane] += abs(value) + abs(other) - abs(value - other)
            for lane in range(lanes):
                both = norms[a[i]] + norms[b[start + lane]]
                total = both - shared[lane]
                if total > _CANCELLED * both:
                    out[i, start + lane] = math.sqrt(total) if squared else total
                else:
                    out[i, start + lane] = _distance(
                        columns, values, offsets, squared, a[i], b[start + lane]
                    )
        for lane in range(lanes):
            for k in range(offsets[b[start + lane]], offsets[b[start + lane] + 1]):
                table[slots[columns[k]], lane] = 0
        for lane in range(lanes):
            for k in range(offsets[b[start + lane]], offsets[b[start + lane] + 1]):
                slots[columns[k]] = 0
