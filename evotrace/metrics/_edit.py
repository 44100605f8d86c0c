"""Levenshtein's edit distance, by Myers' (1999) bit-vector algorithm on many rows at once."""

import numpy as np

from evotrace._jit import kernel
from evotrace.errors import InputError
from evotrace.metrics._arrays import FloatArray, IntArray
from evotrace.metrics._bits import Words, popcount
from evotrace.metrics._signatures import Codes, SymbolRows, signatures

_LANES = 64
_LARGEST_TABLE = 1 << 23
# One pair of this length takes milliseconds, and the smallest analysis needs thousands.
LONGEST = 20_000
# A word's state is three rows of lanes: the column's steps of +1 and of -1, and the bits in use.
_ROWS, _FALLS, _USED = 3, _LANES, 2 * _LANES
_ONE, _TOP = np.uint64(1), np.uint64(63)


class EditDistance(SymbolRows):
    """The fewest insertions, deletions and replacements that turn one row into the other."""

    counts_differences = True
    sample_size = 4_000
    _crowded = 1 / 8

    def __init__(self, codes: Codes, offsets: IntArray) -> None:
        super().__init__(codes, offsets)
        steps = self._mean_size * (self._mean_size // 64 + 1)
        self.pair_budget = min(self.pair_budget, 500_000_000 // steps)
        self.pair_cost = 0.7 * steps
        # Few symbols say little one at a time, so the filter looks at runs of them.
        self._gram = 1 if self._n_codes > 40 else 2 if self._n_codes > 5 else 4
        if (longest := int(self._sizes.max(initial=0))) > LONGEST:
            raise InputError(
                f"a genome of {longest:,} items is too long for it (the limit is {LONGEST:,}); "
                "pass distance='hamming'"
            )

    def between(self, a: IntArray, b: IntArray) -> FloatArray:
        if len(b) < min(len(a), 2 * _LANES):
            return self.between(b, a).T.copy()
        order = np.argsort(self._sizes[b])  # Rows of like length share the lanes.
        return self._measure(b[order], order, a, np.array([[0, len(b), 0, len(a)]]), len(a))

    def paired(self, a: IntArray, b: IntArray) -> FloatArray:
        starts = np.flatnonzero(np.diff(a, prepend=-1))
        groups = np.column_stack([starts, np.append(starts, len(a))[1:], starts, starts + 1])
        distances: FloatArray = self._measure(b, np.arange(len(b)), a, groups, 1)[0]
        return distances

    def _table_shape(self, longest: int) -> tuple[int, int, int]:
        """Symbols, words and lanes. Long rows of many different symbols get fewer lanes."""
        words, lanes = longest // 64 + 1, _LANES
        while min(self._n_codes, lanes * longest) * words * lanes > _LARGEST_TABLE:
            lanes //= 2
        return min(self._n_codes, lanes * longest) + 1, words, lanes

    def _measure(
        self, patterns: IntArray, columns: IntArray, texts: IntArray, groups: IntArray, height: int
    ) -> FloatArray:
        shape = self._table_shape(int(self._sizes[patterns].max(initial=0)))
        matches, slots = np.zeros(shape, np.uint64), np.zeros(self._n_codes, np.int32)
        state = np.empty((shape[1], _ROWS * _LANES), np.uint64)
        carries = np.empty(_LANES, np.uint64)
        out = np.empty((height, len(patterns)))
        _fill_distances(
            self._codes,
            self._offsets,
            patterns,
            columns,
            texts,
            groups,
            slots,
            matches,
            state,
            carries,
            out,
        )
        return out

    def _filter(self) -> tuple[Words, IntArray]:
        return signatures(self._codes, self._offsets, self._gram), self._sizes

    def _cutoff(self, best: FloatArray, size: IntArray, other_size: IntArray) -> FloatArray:
        # Unshared runs plus the difference in length are twice the runs that the longer row
        # loses, and one edit costs it at most ``gram`` of them.
        return 2 * self._gram * (best - 1)


@kernel
def _step(
    match: np.uint64, rise: np.uint64, fall: np.uint64, carry: np.uint64
) -> tuple[np.uint64, np.uint64, np.uint64]:
    """One word of the next column. Bit 0 of a carry is a horizontal step of +1, bit 1 of -1."""
    match |= carry >> _ONE
    same = (((match & rise) + rise) ^ rise) | match | fall
    up, down = fall | ~(same | rise), rise & same
    carried = (up >> _TOP) | (down >> _TOP << _ONE)
    up, down = (up << _ONE) | (carry & _ONE), (down << _ONE) | (carry >> _ONE)
    return down | ~(same | up), up & same, carried


@kernel
def _fill_distances(
    codes: Codes,
    offsets: IntArray,
    patterns: IntArray,
    columns: IntArray,
    texts: IntArray,
    groups: IntArray,
    slots: Codes,
    matches: Words,
    state: Words,
    carries: Words,
    out: FloatArray,
) -> None:
    """Measure each group's range of patterns against its range of texts, a row per text."""
    for group in range(len(groups)):
        for start in range(groups[group, 0], groups[group, 1], matches.shape[2]):
            lanes, used, n_words = min(matches.shape[2], groups[group, 1] - start), 0, 0
            for word in range(len(state)):
                for lane in range(lanes):
                    state[word, _USED + lane] = 0
            for lane in range(lanes):
                first = offsets[patterns[start + lane]]
                for k in range(offsets[patterns[start + lane] + 1] - first):
                    if slots[codes[first + k]] == 0:
                        used += 1
                        slots[codes[first + k]] = used
                    matches[slots[codes[first + k]], k >> 6, lane] |= _ONE << np.uint64(k & 63)
                    state[k >> 6, _USED + lane] |= _ONE << np.uint64(k & 63)
                    n_words = max(n_words, (k >> 6) + 1)
            for t in range(groups[group, 2], groups[group, 3]):
                for word in range(n_words):
                    for lane in range(lanes):
                        state[word, lane], state[word, _FALLS + lane] = ~np.uint64(0), 0
                k, stop = offsets[texts[t]], offsets[texts[t] + 1]
                length = stop - k
                # Short patterns carry nothing, and stay in registers for four symbols.
                while n_words == 1 and k + 4 <= stop:
                    p, q = np.uint32(slots[codes[k]]), np.uint32(slots[codes[k + 1]])
                    r, s = np.uint32(slots[codes[k + 2]]), np.uint32(slots[codes[k + 3]])
                    for lane in range(lanes):
                        rise, fall = state[0, lane], state[0, _FALLS + lane]
                        rise, fall, _ = _step(matches[p, 0, lane], rise, fall, _ONE)
                        rise, fall, _ = _step(matches[q, 0, lane], rise, fall, _ONE)
                        rise, fall, _ = _step(matches[r, 0, lane], rise, fall, _ONE)
                        rise, fall, _ = _step(matches[s, 0, lane], rise, fall, _ONE)
                        state[0, lane], state[0, _FALLS + lane] = rise, fall
                    k += 4
                for rest in range(k, stop):
                    p = np.uint32(slots[codes[rest]])
                    for word in range(n_words):
                        for lane in range(lanes):
                            state[word, lane], state[word, _FALLS + lane], carries[lane] = _step(
                                matches[p, word, lane],
                                state[word, lane],
                                state[word, _FALLS + lane],
                                carries[lane] if word else _ONE,
                            )
                # Walk down the last column from its top, which is the text's length.
                for lane in range(lanes):
                    carries[lane] = length
                for word in range(n_words):
                    for lane in range(lanes):
                        in_use = state[word, _USED + lane]
                        carries[lane] += popcount(state[word, lane] & in_use)
                        carries[lane] -= popcount(state[word, _FALLS + lane] & in_use)
                for lane in range(lanes):
                    out[t - groups[group, 2], np.uint64(columns[start + lane])] = np.int64(
                        carries[lane]
                    )
            for lane in range(lanes):
                for k in range(
                    offsets[patterns[start + lane]], offsets[patterns[start + lane] + 1]
                ):
                    slots[codes[k]] = 0
            for spent in range(used + 1):
                for word in range(n_words):
                    for lane in range(lanes):
                        matches[spent, word, lane] = 0
