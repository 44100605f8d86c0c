"""Values of any shape as a flat stream of tokens, and back."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evotrace.model._schema import EXACT_IN_FLOAT, Array, FloatArray, IntArray, span
from evotrace.model._tree import Tree

Symbol = tuple[Any, ...]

# Every symbol table starts with these, so their codes are constants.
BUILT_IN = ("float", "int", "bool", "none", "list", "tuple", "set", "dict", "string", "tree")
FLOAT, INT, BOOL, NONE, LIST, TUPLE, SET, DICT, STRING, TREE = range(len(BUILT_IN))

_FROM_NUMBER: tuple[Callable[[float], Any], ...] = (float, int, bool, lambda _: None)
_FROM_TEXT: dict[str, Callable[..., Any]] = {
    "text": str,
    "bigint": lambda digits: int(digits, 16),
    "bytes": bytes.fromhex,
    "complex": complex,
    "decimal": Decimal,
    "fraction": lambda top, bottom: Fraction(int(top, 16), int(bottom, 16)),
}


def parse_symbols(text: Array, ends: IntArray) -> list[Symbol]:
    """Decode the stored symbol table."""
    raw = text.tobytes()
    return [tuple(json.loads(raw[a:b])) for a, b in pairwise([0, *ends.tolist()])]


def has_huge_integers(matrix: Array) -> bool:
    """Whether float64 would round any of them."""
    if matrix.dtype.kind not in "iu" or matrix.itemsize < 8 or not matrix.size:
        return False
    return bool(matrix.max() > EXACT_IN_FLOAT or matrix.min() < -EXACT_IN_FLOAT)


@dataclass(frozen=True)
class Tokens:
    """Many values, each flattened in prefix order.

    Attributes:
        codes: Each token's index in ``symbols``.
        values: A number's value, a container's item count (pairs for a dict, nodes for a
            tree), and 0 for any other token.
        ends: Where each value's tokens end.
        symbols: ``("float",)``, ``("list",)``, ``("text", "red")``, ``("node", "add", 2)``...
    """

    codes: NDArray[np.int32]
    values: FloatArray
    ends: IntArray
    symbols: Sequence[Symbol]

    def __len__(self) -> int:
        return len(self.ends)

    def __getitem__(self, index: int) -> Any:
        where = span(self.ends, index)
        stream = zip(self.codes[where].tolist(), self.values[where].tolist(), strict=True)
        return self._decode(stream, *next(stream))

    @classmethod
    def of_matrix(cls, matrix: Array, symbols: Sequence[Symbol]) -> "Tokens":
        """Rows of numbers as (nested) lists. Integers must be exact in float64."""
        values = matrix.astype(np.float64)[..., None]
        number = {"b": BOOL, "f": FLOAT}.get(matrix.dtype.kind, INT)
        codes = np.array([number], np.int32)
        for width in reversed(matrix.shape[1:]):
            items = values.reshape(*values.shape[:-2], width * len(codes))
            values = np.insert(items, 0, width, axis=-1)
            codes = np.insert(np.tile(codes, width), 0, LIST)
        ends = np.arange(1, len(matrix) + 1) * len(codes)
        return cls(np.tile(codes, len(matrix)), values.ravel(), ends, symbols)

    @classmethod
    def of_exact_matrix(cls, matrix: Array, symbols: list[Symbol]) -> "Tokens":
        """Like ``of_matrix``, but integers that float64 would round are added to ``symbols``."""
        tokens = cls.of_matrix(matrix, symbols)
        if has_huge_integers(matrix):
            known = {symbol: code for code, symbol in enumerate(symbols)}
            places = np.flatnonzero(tokens.codes == INT).tolist()
            for place, number in zip(places, matrix.ravel().tolist(), strict=True):
                if abs(number) > EXACT_IN_FLOAT:
                    tokens.codes[place] = known.setdefault(("bigint", hex(number)), len(known))
                    tokens.values[place] = 0
            symbols[:] = known
        return tokens

    @classmethod
    def join(cls, parts: Sequence["Tokens"]) -> "Tokens":
        """Concatenate streams that share a symbol table."""
        if len(parts) == 1:
            return parts[0]
        offsets = np.cumsum([0, *(len(part.codes) for part in parts)])
        return cls(
            np.concatenate([part.codes for part in parts]),
            np.concatenate([part.values for part in parts]),
            np.concatenate([part.ends + offsets[k] for k, part in enumerate(parts)]),
            parts[0].symbols,
        )

    def keys(self) -> Iterator[bytes]:
        """For each value, bytes that are equal exactly when the values are."""
        packed = np.empty(len(self.codes), [("code", "i4"), ("value", "f8")])
        packed["code"] = np.where(self.codes <= BOOL, FLOAT, self.codes)  # 1 == 1.0 == True
        packed["code"][self.codes == TUPLE] = LIST
        packed["value"] = np.where(np.isnan(self.values), np.nan, self.values + 0.0)
        raw = packed.tobytes()
        return (raw[a:b] for a, b in pairwise([0, *(self.ends * packed.itemsize).tolist()]))

    def _decode(self, stream: Iterator[tuple[int, float]], code: int, value: float) -> Any:
        if code <= NONE:
            return _FROM_NUMBER[code](value)
        if code > TREE:
            kind, *text = self.symbols[code]
            return text[0] if kind == "node" else _FROM_TEXT[kind](*text)
        if code == TREE:
            return Tree(tuple(self._node(stream, *next(stream)) for _ in range(int(value))))
        size = int(value) * (2 if code == DICT else 1)
        items = [self._decode(stream, *next(stream)) for _ in range(size)]
        if code == DICT:
            return dict(zip(map(_hashable, items[::2]), items[1::2], strict=True))
        if code == SET:
            return set(map(_hashable, items))
        if code == STRING:
            return "".join(items)
        return items if code == LIST else tuple(items)

    def _node(
        self, stream: Iterator[tuple[int, float]], code: int, value: float
    ) -> tuple[Any, int]:
        symbol = self.symbols[code]
        return symbol[1:] if symbol[0] == "node" else (self._decode(stream, code, value), 0)


def _hashable(value: Any) -> Any:
    """What was a key or a set's member must be able to be one again."""
    if type(value) is int:  # the commonest, and quickest to tell
        return value
    if isinstance(value, set):
        return frozenset(value)
    if isinstance(value, dict):
        return _hashable(list(value.items()))
    return tuple(map(_hashable, value)) if isinstance(value, list | tuple) else value
