"""The fields of dict and list genomes, read from the tokens of all individuals at once."""

from collections.abc import Iterator

import numpy as np

from evotrace.model._schema import Array, IntArray
from evotrace.model.tokens import BOOL, DICT, INT, LIST, NONE, SET, STRING, TUPLE, Tokens

# Deeper or sparser genomes are structures, such as a tree or a graph made of dicts.
_MOST_LEVELS = 4
_MOST_CELLS_PER_TOKEN = 50


class _NotRecords(Exception):
    pass


def fields_of(tokens: Tokens) -> dict[str, Array]:
    """Each field's values by name. Those of a list are ``x0``, ``x1``..."""
    reader = _Reader(tokens)
    return {name: reader.column(*where) for name, where in reader.fields().items()}


def field_places(tokens: Tokens) -> dict[str, IntArray]:
    """The indexes of each field's tokens, by the same names."""
    return {name: places for name, (_, places) in _Reader(tokens).fields().items()}


class _Reader:
    """A place is the index of a value's first token, and a row is the individual that has it."""

    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        codes = tokens.codes
        self._sizes = np.where((codes >= LIST) & (codes <= STRING), tokens.values, 0).astype(int)
        self._sizes[codes == DICT] *= 2

    def fields(self) -> dict[str, tuple[IntArray, IntArray]]:
        """Each field's rows and places, or nothing if the genomes are not records."""
        tokens, found = self._tokens, {}
        starts = np.append(0, tokens.ends[:-1])
        try:
            for name, rows, places in self._leaves("", np.arange(len(tokens)), starts, 0):
                while name in found:
                    name += "_"
                found[name] = rows, places
                if len(found) * len(tokens) > _MOST_CELLS_PER_TOKEN * len(tokens.codes):
                    return {}
        except _NotRecords:
            return {}
        return found

    def _leaves(
        self, name: str, rows: IntArray, places: IntArray, level: int
    ) -> Iterator[tuple[str, IntArray, IntArray]]:
        """The name, rows and places of each field within these values."""
        if level > _MOST_LEVELS:
            raise _NotRecords
        codes = self._tokens.codes[places]
        is_dict, is_list = codes == DICT, (codes == LIST) | (codes == TUPLE)
        if (is_leaf := ~(is_dict | is_list)).any():
            yield name, rows[is_leaf], places[is_leaf]
        for slot, items in enumerate(self._items(rows[is_list], places[is_list])):
            yield from self._leaves(f"{name}[{slot}]" if level else f"x{slot}", *items, level + 1)
        if not (keys := list(self._items(rows[is_dict], places[is_dict]))[::2]):
            return
        rows, places = np.concatenate(keys, axis=1)
        if self._sizes[places].any():
            raise _NotRecords
        first, key = self._distinct(places)
        order = np.argsort(key, kind="stable")
        for place, own in zip(first, np.split(order, np.cumsum(np.bincount(key))), strict=False):
            label = f"{name}.{self._value(place)}" if level else str(self._value(place))
            yield from self._leaves(label, rows[own], places[own] + 1, level + 1)

    def column(self, rows: IntArray, places: IntArray) -> Array:
        """A value for every individual, in the plainest type that holds them all."""
        codes, n = self._tokens.codes[places], len(self._tokens)
        if (codes <= NONE).all() and (is_number := codes != NONE).any():
            numbers = np.full(n, np.nan)
            numbers[rows[is_number]] = self._tokens.values[places[is_number]]
            for code, dtype in (BOOL, np.bool_), (INT, np.int64):
                if len(rows) == n and (codes == code).all():
                    return numbers.astype(dtype)
            return numbers
        first, which = (places, slice(None)) if (codes == SET).any() else self._distinct(places)
        values = np.full(n, None, object)
        values[rows] = np.fromiter(map(self._value, first), object, len(first))[which]
        return values

    def _items(self, rows: IntArray, places: IntArray) -> Iterator[tuple[IntArray, IntArray]]:
        """The first item of each of these containers, then the second of those that have one..."""
        left, places = self._sizes[places], places + 1
        while (has_more := left > 0).any():
            rows, places, left = rows[has_more], places[has_more], left[has_more] - 1
            yield rows, places
            places = self._ends(places)

    def _ends(self, places: IntArray) -> IntArray:
        ends, missing = places + 1, self._sizes[places]
        unfinished = np.flatnonzero(missing)
        while len(unfinished):
            missing[unfinished] += self._sizes[ends[unfinished]] - 1
            ends[unfinished] += 1
            unfinished = unfinished[missing[unfinished] > 0]
        return ends

    def _distinct(self, places: IntArray) -> tuple[IntArray, IntArray]:
        """One place for each different token, in order of appearance, and which one each is."""
        values = np.unique(self._tokens.values[places], return_inverse=True)[1]
        keys = values * len(self._tokens.symbols) + self._tokens.codes[places]
        _, first, which = np.unique(keys, return_index=True, return_inverse=True)
        return places[np.sort(first)], np.argsort(np.argsort(first))[which]

    def _value(self, place: int) -> object:
        tokens = self._tokens
        end = self._ends(np.array([place]))[0] if self._sizes[place] else place + 1
        codes, values = tokens.codes[place:end], tokens.values[place:end]
        return Tokens(codes, values, np.array([len(codes)]), tokens.symbols)[0]
