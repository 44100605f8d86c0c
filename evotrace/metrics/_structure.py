"""Genomes of any shape as trees of labelled nodes, in flat arrays."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from evotrace._jit import kernel
from evotrace.metrics._arrays import Array, FloatArray, IntArray, take_rows
from evotrace.metrics._signatures import Codes
from evotrace.model import Tokens, owners
from evotrace.model.tokens import BOOL, DICT, FLOAT, LIST, STRING, TREE

_ODD = np.int64(0x2545F4914F6CDD1D)


def mix(a: Array, b: Array) -> IntArray:
    """A 64-bit hash of each pair of integers."""
    mixed = a.astype(np.int64).view(np.uint64)
    for addend in (b.astype(np.int64, copy=False).view(np.uint64), np.uint64(1)):
        mixed ^= mixed >> 32
        mixed *= np.uint64(_ODD)
        mixed += addend
    mixed ^= mixed >> 29
    return mixed.view(np.int64)


def number_keys(values: FloatArray) -> IntArray:
    """Integers that are equal exactly when the numbers are. NaN equals NaN."""
    return np.where(np.isnan(values), np.nan, values + 0.0).view(np.int64)


def dense_codes(keys: IntArray) -> Codes:
    """Number the distinct keys from 0, in order of first appearance."""
    keys, codes, size = np.ascontiguousarray(keys), np.empty(len(keys), np.int32), 1 << 12
    while not _fill_codes(keys, np.zeros((size, 2), np.int64), codes):
        size *= 8
    return codes


def take_tokens(tokens: Tokens, rows: IntArray) -> Tokens:
    """Some of the values of a token stream."""
    items, offsets = take_rows(np.append(0, tokens.ends), rows)
    return Tokens(tokens.codes[items], tokens.values[items], offsets[1:], tokens.symbols)


class Structure:
    """A view of tokens in which a container is a node and its items are its children.

    Attributes:
        offsets: Where each genome's tokens start, and where the last one's end.
        is_number: Which tokens are numbers.
        is_container: Which tokens are lists, tuples, sets, dicts or strings.
    """

    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        self.offsets: IntArray = np.append(0, tokens.ends)
        self.is_number = tokens.codes <= BOOL
        self.is_container = (tokens.codes >= LIST) & (tokens.codes <= STRING)

    def __len__(self) -> int:
        return len(self.tokens)

    @cached_property
    def rows(self) -> IntArray:
        """The genome that each token belongs to."""
        return owners(self.tokens.ends)

    @cached_property
    def labels(self) -> IntArray:
        """A key for what each token is, whatever it contains. 1, 1.0 and True are alike."""
        labels = self.tokens.codes.astype(np.int64)
        numbers = number_keys(self.tokens.values[self.is_number])
        labels[self.is_number] = mix(numbers, np.array([FLOAT - 1]))
        return labels

    @cached_property
    def arities(self) -> Codes:
        """The number of children of each token."""
        codes, values = self.tokens.codes, self.tokens.values
        of_symbol = [symbol[2] if symbol[0] == "node" else 0 for symbol in self.tokens.symbols]
        arities = np.array(of_symbol, np.int32)[codes]
        arities[self.is_container] = values[self.is_container]
        arities[codes == DICT] *= 2
        arities[codes == TREE] = values[codes == TREE] > 0
        return arities

    @property
    def places(self) -> IntArray:
        """A key for each token's path from the root. A dict's value is placed by its key."""
        return self._walk[0]

    @property
    def depths(self) -> Codes:
        """How far below the root each token is; -1 for the key of a dict."""
        return self._walk[1]

    @cached_property
    def inner(self) -> tuple[NDArray[np.bool_], IntArray]:
        """The tokens within each genome's outer container, and the offsets of those alone."""
        starts = self.offsets[:-1]
        has_wrapper = self.is_container[starts] | (self.tokens.codes[starts] == TREE)
        inner = np.ones(self.offsets[-1], bool)
        inner[starts[has_wrapper]] = False
        return inner, self.offsets - np.append(0, np.cumsum(has_wrapper))

    @cached_property
    def is_flat(self) -> bool:
        """Whether no genome holds a container or a subtree."""
        return not self.arities[self.inner[0]].any()

    @cached_property
    def _walk(self) -> tuple[IntArray, Codes]:
        places, depths = np.empty(self.offsets[-1], np.int64), np.empty(self.offsets[-1], np.int32)
        stack = np.empty((np.diff(self.offsets).max(initial=0) + 1, 2), np.int64)
        is_dict = self.tokens.codes == DICT
        _fill_places(self.offsets, self.labels, self.arities, is_dict, stack, places, depths)
        return places, depths


@kernel
def _fill_codes(keys: IntArray, table: IntArray, codes: Codes) -> bool:
    """Look keys up in an open hash table of (key, code + 1). False if it got too full."""
    count, mask = 0, len(table) - 1
    for i in range(len(keys)):
        slot = (((keys[i] ^ (keys[i] >> 32)) * _ODD) >> 28) & mask
        while table[slot, 1] and table[slot, 0] != keys[i]:
            slot = (slot + 1) & mask
        if not table[slot, 1]:
            count += 1
            if 3 * count > 2 * mask:
                return False
            table[slot, 0], table[slot, 1] = keys[i], count
        codes[i] = table[slot, 1] - 1
    return True


@kernel
def _fill_places(
    offsets: IntArray,
    labels: IntArray,
    arities: Codes,
    is_dict: NDArray[np.bool_],
    stack: IntArray,
    places: IntArray,
    depths: Codes,
) -> None:
    # The stack holds each open node and how many of its children have come.
    for row in range(len(offsets) - 1):
        depth = 0
        for i in range(offsets[row], offsets[row + 1]):
            while depth and stack[depth - 1, 1] == arities[stack[depth - 1, 0]]:
                depth -= 1
            places[i], depths[i] = i - offsets[row], depth
            if depth:
                parent, child = stack[depth - 1, 0], stack[depth - 1, 1]
                stack[depth - 1, 1] += 1
                if is_dict[parent] and child % 2 == 0:
                    child, depths[i] = ~labels[i], -1
                elif is_dict[parent]:
                    child = labels[i - 1]
                place = (places[parent] + 1) * _ODD
                place = ((place ^ (place >> 29)) + child) * _ODD
                places[i] = place ^ (place >> 32)
            if arities[i]:
                stack[depth, 0], stack[depth, 1] = i, 0
                depth += 1
