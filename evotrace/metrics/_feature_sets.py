"""Distances that count the features which only one of two genomes has.

A feature is a set's member, a permutation's pair of neighbours, a gene with its position, or a
tree's node with its place.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from evotrace._jit import kernel
from evotrace.metrics._arrays import FloatArray, IntArray, for_kernel, offsets_of, take_rows
from evotrace.metrics._bits import Words
from evotrace.metrics._metric import Nearest
from evotrace.metrics._signatures import Codes, SymbolRows, signatures

_LANES = 64
_RUN = 512
_BY_UNION = 0
_FEWEST_UNFILTERED = 4096
# Counting one holder of a feature takes as long as comparing this many features in lanes.
_HOLDER_COST = 8


class FeatureSets(SymbolRows):
    """The number of unshared features, divided by a constant."""

    counts_differences = True

    def __init__(self, codes: Codes, offsets: IntArray, divisor: int = 1) -> None:
        super().__init__(codes, offsets)
        self._divisor, self.pair_cost = divisor, 1 + self._mean_size / 20
        self.pair_budget = min(self.pair_budget, 500_000_000 // self._mean_size)

    @staticmethod
    def of_table(features: Codes) -> "FeatureSets":
        """Equally many features per row, under the share of them that the other row lacks."""
        n, width = features.shape
        return FeatureSets(features.ravel(), np.arange(n + 1) * width, divisor=2 * max(width, 1))

    def between(self, a: IntArray, b: IntArray) -> FloatArray:
        room = min(self._n_codes, _LANES * int(self._sizes[b].max(initial=0))) + 1
        table, totals = np.zeros((room, _LANES), np.uint8), np.empty(_LANES, np.int32)
        slots, out = np.zeros(self._n_codes, np.int32), np.empty((len(a), len(b)))
        _fill_all_pairs(
            self._codes,
            self._offsets,
            self._divisor,
            a,
            b,
            self._sizes[b],
            slots,
            table,
            totals,
            out,
        )
        return out

    def paired(self, a: IntArray, b: IntArray) -> FloatArray:
        owner, out = np.zeros(self._n_codes, np.int32), np.empty(len(a))
        _fill_pairs(self._codes, self._offsets, self._divisor, a, b, owner, out)
        return out

    def _filter(self) -> tuple[Words, IntArray]:
        return signatures(self._codes, self._offsets), np.zeros(len(self), np.int64)

    def _cutoff(self, best: FloatArray, size: IntArray, other_size: IntArray) -> FloatArray:
        return best * self._divisor - 0.5

    def _search_otherwise(
        self, queries: IntArray, limits: IntArray, unfiltered: IntArray, found: Nearest
    ) -> IntArray:
        # Far from everything, a genome defeats the filter. But then few others hold its features.
        rows = np.flatnonzero(unfiltered > _FEWEST_UNFILTERED)
        if not len(rows):
            return rows
        holders, starts = self._holders
        items, offsets = take_rows(self._offsets, queries[rows])
        codes = self._codes[items]
        visits = np.diff(offsets_of(starts[codes + 1] - starts[codes])[offsets])
        work = _HOLDER_COST * visits * (limits[rows] / len(self))
        rows = np.compress(work < unfiltered[rows] * self._mean_size, rows)
        best, neighbour = found[0][rows], found[1][rows]
        _search_holders(
            self._codes,
            self._offsets,
            self._divisor,
            holders,
            starts,
            queries[rows],
            limits[rows],
            np.zeros(limits[-1], np.int32),
            best,
            neighbour,
        )
        found[0][rows], found[1][rows] = best, neighbour
        return rows

    @cached_property
    def _holders(self) -> tuple[Codes, IntArray]:
        """The rows that hold each feature, ascending and end to end, and where each list starts."""
        from scipy.sparse import csr_array

        rows = np.ones(len(self._codes), bool), self._codes, self._offsets
        table = csr_array(rows, shape=(len(self), self._n_codes)).tocsc()
        return for_kernel(table.indices, np.int32), for_kernel(table.indptr)


class Jaccard(FeatureSets):
    """The share of the features of either genome that the other lacks."""

    def __init__(self, codes: Codes, offsets: IntArray) -> None:
        super().__init__(codes, offsets, _BY_UNION)

    def _cutoff(self, best: FloatArray, size: IntArray, other_size: IntArray) -> FloatArray:
        # With u features unshared, the distance is 2u / (size + other_size + u).
        return best * (size + other_size) / (2 - best) - 1e-9


@kernel
def _distance(total: int, shared: int, divisor: int) -> float:
    return (total - 2 * shared) / (max(total - shared, 1) if divisor == _BY_UNION else divisor)


@kernel
def _fill_pairs(
    codes: Codes,
    offsets: IntArray,
    divisor: int,
    a: IntArray,
    b: IntArray,
    owner: Codes,
    out: FloatArray,
) -> None:
    for i in range(len(a)):
        mark = a[i] + 1
        if i == 0 or a[i] != a[i - 1]:
            for k in range(offsets[a[i]], offsets[a[i] + 1]):
                owner[codes[k]] = mark
        shared = 0
        for k in range(np.uint64(offsets[b[i]]), np.uint64(offsets[b[i] + 1])):
            shared += owner[np.uint32(codes[k])] == mark
        total = offsets[a[i] + 1] - offsets[a[i]] + offsets[b[i] + 1] - offsets[b[i]]
        out[i] = _distance(total, shared, divisor)


@kernel
def _search_holders(
    codes: Codes,
    offsets: IntArray,
    divisor: int,
    holders: Codes,
    starts: IntArray,
    queries: IntArray,
    limits: IntArray,
    shared: Codes,
    best: FloatArray,
    neighbour: IntArray,
) -> None:
    """Count what each earlier row shares with a query from the holders of the query's features."""
    for q in range(len(queries)):
        first, stop, limit = offsets[queries[q]], offsets[queries[q] + 1], limits[q]
        for k in range(first, stop):
            for h in range(np.uint64(starts[codes[k]]), np.uint64(starts[codes[k] + 1])):
                if holders[h] >= limit:
                    break
                shared[np.uint32(holders[h])] += 1
        for start in range(0, limit, _RUN):
            # Counting first keeps the loop that nearly always finds nothing free of branches.
            closer, least = 0, best[q]
            for j in range(np.uint64(start), np.uint64(min(start + _RUN, limit))):
                total = stop - first + offsets[j + np.uint64(1)] - offsets[j]
                closer += _distance(total, shared[j], divisor) < least
            if closer:
                for j in range(start, min(start + _RUN, limit)):
                    distance = _distance(
                        stop - first + offsets[j + 1] - offsets[j], shared[j], divisor
                    )
                    if distance < best[q]:
                        best[q], neighbour[q] = distance, j
        for j in range(limit):
            shared[j] = 0


@kernel
def _fill_all_pairs(
    codes: Codes,
    offsets: IntArray,
    divisor: int,
    a: IntArray,
    b: IntArray,
    b_sizes: IntArray,
    slots: Codes,
    table: NDArray[np.uint8],
    totals: Codes,
    out: FloatArray,
) -> None:
    # A row of the table says which of 64 genomes have a feature, so one addition serves them all.
    for start in range(0, len(b), _LANES):
        lanes, used = min(_LANES, len(b) - start), 0
        for lane in range(lanes):
            for k in range(offsets[b[start + lane]], offsets[b[start + lane] + 1]):
                if slots[codes[k]] == 0:
                    used += 1
                    slots[codes[k]] = used
                table[slots[codes[k]], lane] = 1
        for j in range(len(a)):
            for lane in range(_LANES):
                totals[lane] = 0
            k, stop = offsets[a[j]], offsets[a[j] + 1]
            while k < stop:
                p = np.uint32(slots[codes[k]])
                q = np.uint32(slots[codes[k + 1]] if k + 1 < stop else 0)
                r = np.uint32(slots[codes[k + 2]] if k + 2 < stop else 0)
                s = np.uint32(slots[codes[k + 3]] if k + 3 < stop else 0)
                for lane in range(table.shape[1]):
                    totals[lane] += np.uint8(
                        table[p, lane] + table[q, lane] + table[r, lane] + table[s, lane]
                    )
                k += 4
            size = stop - offsets[a[j]]
            for lane in range(lanes):
                column = np.uint64(start + lane)
                out[j, column] = _distance(size + b_sizes[column], totals[lane], divisor)
        for lane in range(lanes):
            for k in range(offsets[b[start + lane]], offsets[b[start + lane] + 1]):
                slots[codes[k]] = 0
        for slot in range(used + 1):
            for lane in range(_LANES):
                table[slot, lane] = 0
