"""Exact search among rows of symbols, filtered by short bit signatures.

A signature hashes a row's features into bits so that two signatures never differ in more bits
than the rows differ in features. Comparing signatures takes under a nanosecond and rules out
nearly every pair; the rest are measured in full.
"""

import copy
from abc import abstractmethod
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from evotrace._jit import kernel
from evotrace.metrics._arrays import FloatArray, IntArray, for_kernel, take_rows
from evotrace.metrics._bits import FAR, TILE, Words, closest_in_tile, differences
from evotrace.metrics._metric import Metric, Nearest, search_in_blocks

Codes = NDArray[np.int32]

_BITS = 512
_SPREAD = 0x9E3779B1
_FILTER_COST = 1.0


class SymbolRows(Metric):
    """Rows of small non-negative integers, stored end to end."""

    discrete = True
    sample_size = 10_000

    _crowded = 1 / 16
    """The share of a tile's pairs past which measuring them all together is faster."""

    def __init__(self, codes: Codes, offsets: IntArray) -> None:
        self._codes, self._offsets = for_kernel(codes, np.int32), offsets
        self._n_codes = int(codes.max(initial=0)) + 1
        self._mean_size = len(codes) // max(len(self), 1) + 1

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def take(self, ids: IntArray) -> Metric:
        items, offsets = take_rows(self._offsets, ids)
        taken = copy.copy(self)
        for name in list(vars(taken)):
            if isinstance(getattr(type(self), name, None), cached_property):
                del vars(taken)[name]
        SymbolRows.__init__(taken, self._codes[items], offsets)
        return taken

    @cached_property
    def _sizes(self) -> IntArray:
        return np.diff(self._offsets)

    @abstractmethod
    def _filter(self) -> tuple[Words, IntArray]:
        """Each row's signature, and a size whose differences count as differing bits."""

    @abstractmethod
    def _cutoff(self, best: FloatArray, size: IntArray, other_size: IntArray) -> FloatArray:
        """The largest difference of signatures at which rows can be closer than ``best``."""

    def _search_otherwise(
        self, queries: IntArray, limits: IntArray, unfiltered: IntArray, found: Nearest
    ) -> IntArray:
        """Finish the queries that have a quicker way than measuring that many points; say which."""
        return np.empty(0, np.int64)

    def expected_pair_cost(self, queries: IntArray, limits: IntArray) -> float:
        words, sizes = self._filter()
        best = self.paired(queries, _closest_signatures(words, sizes, queries, limits)[1])
        others = np.arange(0, limits[-1], limits[-1] // (4 * TILE) + 1)
        cutoffs = self._cutoff(best[:, None], self._sizes[queries, None], self._sizes[others])
        passing = differences(words, sizes, queries, others, limits) <= np.minimum(cutoffs, FAR - 1)
        earlier = np.searchsorted(others, limits)
        measured = np.minimum(passing.sum(axis=1) / self._crowded, earlier).sum() / earlier.sum()
        return float(_FILTER_COST + measured * self.pair_cost)

    def nearest(self, queries: IntArray, limits: IntArray) -> Nearest:
        words, sizes = self._filter()
        largest = np.maximum.reduceat(self._sizes, np.arange(0, len(self), TILE))

        def search(block: IntArray, block_limits: IntArray, found: Nearest) -> None:
            best, neighbour = found
            starts = range(0, block_limits[-1], TILE)[::-1]
            least, neighbour[:] = _closest_signatures(words, sizes, block, block_limits)
            best[:] = self.paired(block, neighbour)
            cutoff = self._cutoff(best, self._sizes[block], largest.max())
            unfiltered = np.count_nonzero(least <= np.minimum(cutoff, FAR - 1), axis=0) * TILE
            least[:, self._search_otherwise(block, block_limits, unfiltered, found)] = FAR
            for start, tile_least in zip(starts, least, strict=True):
                cutoff = self._cutoff(best, self._sizes[block], largest[start // TILE])
                rows = np.flatnonzero(tile_least <= np.minimum(cutoff, FAR - 1))
                if len(rows):
                    part = best[rows], neighbour[rows]
                    self._confirm(words, sizes, block[rows], block_limits[rows], start, part)
                    best[rows], neighbour[rows] = part

        return search_in_blocks(search, queries, limits, 512)

    def _confirm(
        self,
        words: Words,
        sizes: IntArray,
        queries: IntArray,
        limits: IntArray,
        start: int,
        found: Nearest,
    ) -> None:
        best, neighbour = found
        stop = min(start + TILE, limits[-1])
        others = np.arange(start, stop)
        size, other_size = self._sizes[queries], self._sizes[others]
        cutoff = np.minimum(self._cutoff(best, size, other_size.max()), FAR - 1).astype(np.int32)
        counts = differences(words, sizes, queries, others, limits)
        passing = counts <= cutoff[:, None]
        if np.count_nonzero(passing) > self._crowded * max(len(queries), 32) * len(others):
            self._compare(queries, limits, start, stop, found)
            return
        pairs = np.flatnonzero(passing)
        row, column = np.divmod(pairs, len(others))
        keep = counts.ravel()[pairs] <= self._cutoff(best[row], size[row], other_size[column])
        row, ids = row[keep], start + column[keep]
        distances = self.paired(queries[row], ids)
        np.minimum.at(best, row, distances)
        closest = distances == best[row]
        neighbour[row[closest]] = ids[closest]


def signatures(codes: Codes, offsets: IntArray, gram: int = 1) -> Words:
    """Signatures whose features are the runs of ``gram`` symbols, repeats numbered apart."""
    words = np.zeros((len(offsets) - 1, _BITS // 64), np.uint64)
    step = 1 if gram == 1 and codes.max(initial=0) < _BITS else _SPREAD
    _fill_signatures(codes, offsets, gram, step, np.empty(_BITS, np.int64), words)
    # Few symbols leave the upper half empty.
    return words if words[:, _BITS // 128 :].any() else words[:, : _BITS // 128].copy()


def _closest_signatures(
    words: Words, sizes: IntArray, queries: IntArray, limits: IntArray
) -> tuple[IntArray, IntArray]:
    """``(tiles, queries)`` the least difference in each tile, newest first; and the closest row."""
    starts = range(0, limits[-1], TILE)[::-1]
    tiles = [closest_in_tile(words, sizes, queries, limits, start) for start in starts]
    least, ids = (np.array(column) for column in zip(*tiles, strict=True))
    return least, ids[least.argmin(axis=0), np.arange(len(queries))]


@kernel
def _fill_signatures(
    codes: Codes, offsets: IntArray, gram: int, step: int, seen: IntArray, words: Words
) -> None:
    for row in range(len(words)):
        for bucket in range(_BITS):
            seen[bucket] = 0
        for i in range(offsets[row], offsets[row + 1]):
            key = 0
            for k in range(max(offsets[row], i + 1 - gram), i + 1):
                key = (key + codes[k] + 1) * step
                key ^= key >> 23
            bucket = key & (_BITS - 1)
            bit = (bucket + seen[bucket] * (2 * (bucket * 37 + 101) + 1)) & (_BITS - 1)
            seen[bucket] += 1
            words[row, bit >> 6] ^= np.uint64(1) << np.uint64(bit & 63)
