"""Hamming distances between packed bit strings, which also bound the other discrete distances."""

import numpy as np
from numpy.typing import NDArray

from evotrace._jit import kernel
from evotrace.metrics._arrays import Array, FloatArray, IntArray
from evotrace.metrics._metric import Metric, Nearest, search_in_blocks
from evotrace.metrics._stored_rows import blocks_of

Words = NDArray[np.uint64]
Counts = NDArray[np.int32]

TILE = 1024
FAR = 2**31 - 1
"""Stands for the difference to a point that is not earlier."""

_WORDS_AT_ONCE = 4
_PAIRS, _NIBBLES, _BYTES, _SUM = (
    np.uint64(0x0101010101010101 * byte) for byte in (0x55, 0x33, 0x0F, 1)
)


@kernel
def popcount(word: np.uint64) -> np.uint64:
    """The number of set bits. The compiler knows this idiom and emits one instruction."""
    word -= (word >> np.uint64(1)) & _PAIRS
    word = (word & _NIBBLES) + ((word >> np.uint64(2)) & _NIBBLES)
    return (((word + (word >> np.uint64(4))) & _BYTES) * _SUM) >> np.uint64(56)


def _set_bits(words: Words) -> Array:
    """``popcount`` of each word. numpy has it from version 2 on."""
    count = getattr(np, "bitwise_count", None)
    counts: Array = count(words) if count else popcount.py_func(words.copy())  # type: ignore[attr-defined]
    return counts


def pack(bits: Array) -> Words:
    """Rows of booleans as rows of 64-bit words."""
    packed = np.packbits(bits, axis=1)
    padded = np.pad(packed, ((0, 0), (0, -packed.shape[1] % (8 * _WORDS_AT_ONCE))))
    return np.ascontiguousarray(padded).view(np.uint64)


def differences(
    words: Words, sizes: IntArray, a: IntArray, b: IntArray, limits: IntArray | None = None
) -> Counts:
    """For each a and b, the bits that differ plus the difference in size.

    With limits, b must ascend, and each row is ``FAR`` from its limit on.
    """
    out = np.empty((len(a), len(b)), np.int32)
    _count(words, sizes, a, b, np.zeros(len(a), np.int64), out)
    if limits is not None and b[-1] >= limits[0]:
        out[b >= limits[:, None]] = FAR
    return out


def closest_in_tile(
    words: Words, sizes: IntArray, queries: IntArray, limits: IntArray, start: int
) -> tuple[IntArray, IntArray]:
    """Each query's least difference to the earlier points of one tile, and that point."""
    others = np.arange(start, min(start + TILE, limits[-1]))
    widths = np.minimum(limits - start, len(others))
    least = _count(words, sizes, queries, others, widths, np.empty((1, len(others)), np.int32))
    return least // TILE, start + least % TILE


def _count(
    words: Words, sizes: IntArray, a: IntArray, b: IntArray, widths: IntArray, out: Counts
) -> IntArray:
    least = np.empty(len(a), np.int64)
    columns, column_sizes = words[b].T.copy(), sizes[b].astype(np.int32)
    _fill_differences(words, sizes, a, columns, column_sizes, widths, out, least)
    return least


@kernel
def _fill_differences(
    words: Words,
    sizes: IntArray,
    a: IntArray,
    columns: Words,
    column_sizes: Counts,
    widths: IntArray,
    out: Counts,
    least: IntArray,
) -> None:
    """Fill ``out``, reusing its rows if it is short, and find each row's least count and column."""
    for i in range(len(a)):
        row, size, line = a[i], np.int32(sizes[a[i]]), np.uint64(i % len(out))
        for j in range(out.shape[1]):
            out[line, j] = abs(np.int32(column_sizes[j] - size))
        for group in range(len(columns) // _WORDS_AT_ONCE):
            k = group * _WORDS_AT_ONCE
            p, q, r, s = words[row, k], words[row, k + 1], words[row, k + 2], words[row, k + 3]
            for j in range(out.shape[1]):
                out[line, j] += np.int32(
                    popcount(p ^ columns[k, j])
                    + popcount(q ^ columns[k + 1, j])
                    + popcount(r ^ columns[k + 2, j])
                    + popcount(s ^ columns[k + 3, j])
                )
        lowest = FAR * TILE
        for j in range(widths[i]):
            lowest = min(lowest, out[line, j] * TILE + j)
        least[i] = lowest


class Bits(Metric):
    """The share of bits that differ."""

    discrete = counts_differences = True

    def __init__(self, words: Words, length: int) -> None:
        self._words, self._length = words, max(length, 1)
        self._no_sizes = np.zeros(len(words), np.int64)
        self.pair_cost = words.shape[1] / 5
        self.pair_budget = min(self.pair_budget, 100_000_000 // max(words.shape[1], 1))

    def __len__(self) -> int:
        return len(self._words)

    def take(self, ids: IntArray) -> Metric:
        return Bits(self._words[ids], self._length)

    def between(self, a: IntArray, b: IntArray) -> FloatArray:
        return differences(self._words, self._no_sizes, a, b) / self._length

    def paired(self, a: IntArray, b: IntArray) -> FloatArray:
        counts = np.empty(len(a))
        for part in blocks_of(len(a), self._words.shape[1]):
            counts[part] = _set_bits(self._words[a[part]] ^ self._words[b[part]]).sum(axis=1)
        return counts / self._length

    def nearest(self, queries: IntArray, limits: IntArray) -> Nearest:
        # Bits on which a whole tile agrees bound its distance, as a box does.
        starts = np.arange(0, limits[-1], TILE)
        always = np.bitwise_and.reduceat(self._words[: limits[-1]], starts)
        never = ~np.bitwise_or.reduceat(self._words[: limits[-1]], starts)

        def search(block: IntArray, block_limits: IntArray, found: Nearest) -> None:
            best, neighbour = found
            words = self._words[block]
            for start in reversed(range(0, block_limits[-1], TILE)):
                outside = (~words & always[start // TILE]) | (words & never[start // TILE])
                gaps = _set_bits(outside).sum(axis=1)
                rows = np.flatnonzero((gaps < best) & (block_limits > start))
                if len(rows):
                    counts, ids = closest_in_tile(
                        self._words, self._no_sizes, block[rows], block_limits[rows], start
                    )
                    better = counts < best[rows]
                    best[rows[better]], neighbour[rows[better]] = counts[better], ids[better]

        counts, neighbour = search_in_blocks(search, queries, limits, 1024)
        return counts / self._length, neighbour
