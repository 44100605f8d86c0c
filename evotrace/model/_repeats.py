"""Finding genomes that were seen before."""

import functools
from collections.abc import Hashable, Iterable

import numpy as np
from numpy.typing import NDArray

from evotrace.model._schema import Array, IntArray

_BLOCK_BYTES = 1 << 19  # temporaries stay in cache


def first_equal(keys: Iterable[Hashable]) -> IntArray:
    """For each key, the position of the first equal one."""
    seen: dict[Hashable, int] = {}
    return np.array([seen.setdefault(key, row) for row, key in enumerate(keys)], np.int64)


def first_equal_row(matrix: Array) -> IntArray:
    """For each row, the position of the first equal one. NaN equals NaN."""
    hashes, rows = row_hashes(matrix), np.arange(len(matrix))
    if np.diff(np.sort(hashes)).all():  # much quicker than finding the groups
        return rows
    _, group = np.unique(hashes, return_inverse=True)
    first_of_group = np.full(len(matrix), len(matrix))
    np.minimum.at(first_of_group, group, rows)
    first: IntArray = first_of_group[group]
    repeats = rows[first != rows]
    for block in _blocks(len(repeats), matrix):
        ours, theirs = _words(matrix[repeats[block]]), _words(matrix[first[repeats[block]]])
        if not np.array_equal(ours, theirs):  # two different rows share a hash
            return first_equal(row.tobytes() for row in _words(matrix))
    return first


def first_equal_in_blocks(blocks: Iterable[Array]) -> IntArray:
    """The same for rows that come a block at a time, which count as equal if 128-bit hashes are."""
    return first_equal_row(np.concatenate([_hashes(block, words=2) for block in blocks]))


def row_hashes(matrix: Array) -> NDArray[np.uint64]:
    """A 64-bit hash of each row of a 2-D array."""
    return _hashes(matrix, words=1)[:, 0]


def _hashes(matrix: Array, words: int) -> NDArray[np.uint64]:
    hashes = np.empty((len(matrix), words), np.uint64)
    weights = _weights(_words(matrix[:1]).shape[1], words)
    for block in _blocks(len(matrix), matrix):
        hashes[block] = _mix(_words(matrix[block])) @ weights.T
    return hashes


@functools.lru_cache(maxsize=1)
def _weights(width: int, words: int) -> NDArray[np.uint64]:
    counts = np.arange(1, words * width + 1, dtype=np.uint64)
    return _mix(counts.reshape(words, width)) | np.uint64(1)


def _blocks(count: int, matrix: Array) -> Iterable[slice]:
    step = max(1, _BLOCK_BYTES // max(1, matrix.shape[1] * matrix.itemsize))
    return (slice(start, start + step) for start in range(0, count, step))


def _words(matrix: Array) -> NDArray[np.uint64]:
    """Rows as 64-bit words that are equal exactly when the rows are."""
    if matrix.dtype.kind == "f":
        matrix = matrix + 0  # -0.0 becomes 0.0
        matrix[np.isnan(matrix)] = np.nan
    raw = np.ascontiguousarray(matrix).view(np.uint8)
    if spare := -raw.shape[1] % 8:
        raw = np.pad(raw, ((0, 0), (0, spare)))
    return raw.view(np.uint64)


def _mix(words: NDArray[np.uint64]) -> NDArray[np.uint64]:
    mixed = words >> np.uint64(32)
    mixed ^= words
    mixed *= np.uint64(0x9E3779B97F4A7C15)
    mixed ^= mixed >> np.uint64(29)
    return mixed
