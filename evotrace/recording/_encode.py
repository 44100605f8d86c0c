"""Users' values as arrays, without loss and without pickle."""

import json
import numbers
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from evotrace._interrupts import pass_on
from evotrace.errors import InputError
from evotrace.model import EXACT_IN_FLOAT, Array, Symbol, Tokens, Tree, is_long_text, lines_of
from evotrace.model import tokens as codes
from evotrace.recording._objects import Objects, is_deap_tree
from evotrace.recording._tensors import as_array
from evotrace.recording._trees import TreeLabels, TreeTable

_NUMBER = (int, float, np.number, np.bool_)


class Encoder:
    """Flattens values to tokens, and keeps the table of the symbols that they use."""

    def __init__(self, symbols: Iterable[Symbol] = ()) -> None:
        self.symbols: list[Symbol] = list(symbols) or [(name,) for name in codes.BUILT_IN]
        self._codes = {symbol: code for code, symbol in enumerate(self.symbols)}
        self._texts: dict[str, int] = {}  # a shortcut to their codes
        #: The code of each operator argument seen so far.
        self.operators: dict[Any, int] = {}
        self._trees: TreeTable | None = None

    def code(self, symbol: Symbol) -> int:
        code = self._codes.get(symbol)
        if code is None:
            self.symbols.append(symbol)
            code = self._codes[symbol] = len(self.symbols) - 1
        return code

    def unwritten(self, lengths: Mapping[str, int]) -> dict[str, Array]:
        """Rows for the symbols that the store does not have yet."""
        if (start := lengths.get("symbols_end", 0)) == len(self.symbols):
            return {}
        texts = [json.dumps(symbol).encode() for symbol in self.symbols[start:]]
        return {
            "symbols": np.frombuffer(b"".join(texts), np.uint8),
            "symbols_end": lengths.get("symbols", 0) + np.cumsum([len(text) for text in texts]),
        }

    def tokens(self, values: Iterable[Any]) -> Tokens:
        if type(values) is list and len(values) > 1 and set(map(type, values)) == {TreeLabels}:
            self._trees = self._trees or TreeTable(self._of_labels)
            if (arrays := self._trees.encode(values)) is not None:
                return Tokens(*arrays, self.symbols)
        kinds: list[int] = []
        numbers: list[float] = []
        ends = []
        try:
            for value in values:
                if isinstance(value, str):
                    self._add_string(value, kinds, numbers)
                else:
                    self._add(value, kinds, numbers)
                ends.append(len(kinds))
        except RecursionError:
            raise InputError(
                "A genome refers to itself or is nested too deeply to record. Pass it as plain "
                "lists, or as an evotrace.Tree."
            ) from None
        return Tokens(
            np.array(kinds, np.int32),
            np.array(numbers, np.float64),
            np.array(ends, np.int64),
            self.symbols,
        )

    def keys(self, values: Any) -> list[Hashable]:
        """For each genome, a key that is equal exactly when they are, whatever their type."""
        matrix = as_matrix(values)
        if matrix is None or codes.has_huge_integers(matrix):
            return list(self.tokens(numbers_as_rows(values)).keys())
        matrix = matrix[:, None] if matrix.ndim == 1 else matrix
        return list(Tokens.of_matrix(matrix, self.symbols).keys())

    def _of_labels(self, labels: TreeLabels) -> tuple[list[int], list[float]]:
        kinds: list[int] = []
        numbers: list[float] = []
        self._add_tree(labels.nodes, kinds, numbers)
        return kinds[1:], numbers[1:]

    def _add(self, value: Any, kinds: list[int], numbers: list[float]) -> None:
        atom = self._atom(value)
        if atom is not None:
            kinds.append(atom[0])
            numbers.append(atom[1])
        elif isinstance(value, Tree | TreeLabels):
            self._add_tree(value.nodes, kinds, numbers)
        elif isinstance(value, list) and value and is_deap_tree(value):
            nodes = [(node.name if node.arity else node.value, node.arity) for node in value]
            self._add_tree(nodes, kinds, numbers)
        elif isinstance(value, list | tuple):
            code = codes.LIST if isinstance(value, list) else codes.TUPLE
            self._add_items(code, value, kinds, numbers)
        elif isinstance(value, set | frozenset):
            self._add_items(codes.SET, self._in_order(value), kinds, numbers)
        elif isinstance(value, Mapping):
            self._add_dict(value, kinds, numbers)
        else:
            self._add(Objects().plain(value), kinds, numbers)

    def _add_string(self, text: str, kinds: list[int], numbers: list[float]) -> None:
        """A whole genome of text is its letters or, if it is long, its lines. Each is a symbol."""
        pieces = lines_of(text) if is_long_text(text) else str.__str__(text)
        known = self._texts
        kinds.append(codes.STRING)
        kinds += [known.get(piece) or self._text_code(piece) for piece in pieces]
        numbers.append(len(pieces))
        numbers += [0] * len(pieces)

    def _text_code(self, text: str) -> int:
        code = self._texts[text] = self.code(("text", text))
        return code

    def _add_items(
        self, code: int, items: Collection[Any], kinds: list[int], numbers: list[float]
    ) -> None:
        kinds.append(code)
        numbers.append(len(items))
        for item in items:
            if type(item) is float or (type(item) is int and abs(item) <= EXACT_IN_FLOAT):
                kinds.append(codes.FLOAT if type(item) is float else codes.INT)
                numbers.append(item)
            else:
                self._add(item, kinds, numbers)

    def _add_dict(self, pairs: Mapping[Any, Any], kinds: list[int], numbers: list[float]) -> None:
        kinds.append(codes.DICT)
        numbers.append(len(pairs))
        texts = self._texts
        for key in self._in_order(pairs):
            item = pairs[key]
            if type(key) is not str or key not in texts:
                self._add(key, kinds, numbers)
                self._add(item, kinds, numbers)
            elif type(item) is float or type(item) is bool:
                kinds += texts[key], codes.FLOAT if type(item) is float else codes.BOOL
                numbers += 0, item
            elif type(item) is str and item in texts:
                kinds += texts[key], texts[item]
                numbers += 0, 0
            else:
                kinds.append(texts[key])
                numbers.append(0)
                self._add(item, kinds, numbers)

    def _add_tree(
        self, nodes: Sequence[tuple[Any, int]], kinds: list[int], numbers: list[float]
    ) -> None:
        kinds.append(codes.TREE)
        numbers.append(len(nodes))
        known = self._codes
        for label, arity in nodes:
            if arity or type(label) is str:
                kinds.append(
                    known.get(("node", label, arity)) or self.code(("node", str(label), int(arity)))
                )
                numbers.append(0)
            else:
                self._add(label, kinds, numbers)

    def _atom(self, value: Any) -> tuple[int, float] | None:
        """The one token of a value that has no parts."""
        if isinstance(value, float):
            return codes.FLOAT, value
        if isinstance(value, int):
            if abs(value) <= EXACT_IN_FLOAT:
                return codes.BOOL if isinstance(value, bool) else codes.INT, value
            return self.code(("bigint", hex(value))), 0
        if isinstance(value, str):
            return self._text_code(str.__str__(value)), 0
        return (codes.NONE, 0) if value is None else self._rare_atom(value)

    def _rare_atom(self, value: Any) -> tuple[int, float] | None:
        symbol: Symbol
        if isinstance(value, list | tuple | dict | set | Tree):
            return None
        if isinstance(value, bytes | bytearray):
            symbol = ("bytes", value.hex())
        elif isinstance(value, complex):
            symbol = ("complex", str(complex(value)))
        elif isinstance(value, Decimal):
            symbol = ("decimal", str(value))
        elif isinstance(value, Fraction):
            symbol = ("fraction", hex(value.numerator), hex(value.denominator))
        else:
            return None
        return self.code(symbol), 0

    def _in_order(self, items: Collection[Any]) -> list[Any]:
        """Equal sets and dicts must give equal tokens, whatever their order."""
        if set(map(type, items)) == {str} or all(isinstance(item, numbers.Real) for item in items):
            return sorted(items)
        tokens = self.tokens(items)
        texts = [repr(tokens[k]) for k in range(len(items))]
        return [item for _, item in sorted(zip(texts, items, strict=True), key=lambda p: p[0])]


def as_matrix(values: Any, copy: bool = True) -> Array | None:
    """The values as one array, if they are numbers of one shape and it holds them exactly."""
    if not len(values):
        return None
    if isinstance(values, np.ndarray) and values.dtype != object:
        matrix = np.array(values, order="C") if copy else np.asarray(values)
    else:
        first = values[0]
        if not isinstance(first, (*_NUMBER, np.ndarray)) and not _is_flat(first):
            return None
        try:
            matrix = as_array(list(values))
        except (ValueError, TypeError) as error:
            pass_on(error)
            return None
        # numpy may have rounded large integers that stood among floats.
        is_large = matrix.dtype.kind == "f" and matrix.itemsize == 8 and _has_huge(matrix)
        is_large = is_large and isinstance(first, (*_NUMBER, np.ndarray, Sequence))
        if is_large and any(map(_is_huge_integer, np.array(list(values), object).flat)):
            return None
    if matrix.dtype.kind not in "biuf" or matrix.itemsize > 8 or not matrix.size:
        return None
    return matrix if matrix.dtype.isnative else matrix.astype(matrix.dtype.newbyteorder("="))


def numbers_as_rows(genomes: Iterable[Any]) -> list[Any]:
    """A genome that is one number is stored as a row of one."""
    return [[genome] if isinstance(genome, _NUMBER) else genome for genome in genomes]


def _has_huge(matrix: Array) -> bool:
    return bool((np.abs(matrix) >= EXACT_IN_FLOAT).any())


def _is_huge_integer(value: Any) -> bool:
    return isinstance(value, numbers.Integral) and abs(int(value)) > EXACT_IN_FLOAT


def _is_flat(value: Any) -> bool:
    if isinstance(value, str | bytes | bytearray | TreeLabels):
        return False
    if isinstance(value, Sequence):
        return len(value) > 0 and isinstance(value[0], _NUMBER)
    return hasattr(value, "__array__")
