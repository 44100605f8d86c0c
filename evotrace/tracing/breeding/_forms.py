"""Finding genomes among an operator's arguments and results, and knowing them again."""

import functools
import numbers
import struct
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np

from evotrace._interrupts import pass_on
from evotrace.model import EXACT_IN_FLOAT
from evotrace.recording import gene_key, snapshot
from evotrace.tracing._code import Uses, is_users_class
from evotrace.tracing._fields import fields_of, is_bookkeeping, is_named_as_genes

#: A genome, and the object that stands for it: itself, unless it was put together from fields.
Found = tuple[Any, Any]
NUMBERS = {
    float,
    int,
    bool,
    np.float64,
    np.float32,
    np.int64,
    np.int32,
    np.int8,
    np.uint8,
    np.bool_,
}
#: Python may give a child that equals its parent the very same object, as for ``"" + text[0:]``.
SHARED = (str, tuple)
_REALS = {float, np.float64, np.float32}
_TEXTS = {str, np.str_}
_DEEPEST = 3


def key_of(genes: Any) -> Hashable:
    """Equal for equal genes, in a list or an array, live or copied. Quicker than gene_key."""
    kind = type(genes)
    if kind is list or kind is tuple:
        first = genes[0] if genes else None
        if type(first) in NUMBERS and -EXACT_IN_FLOAT < first < EXACT_IN_FLOAT:  # type: ignore[operator]
            try:
                return _packer(len(genes))(*genes)
            except (struct.error, OverflowError) as error:
                pass_on(error)
                return gene_key(genes)
        elif _TEXTS.issuperset(map(type, genes)):
            text = "".join(genes)
            return text if len(text) == len(genes) else tuple(genes)
        elif isinstance(first, list | tuple | np.ndarray):
            return tuple(map(key_of, genes))
        else:
            return gene_key(genes)
    elif kind is str:
        return genes  # type: ignore[no-any-return]
    elif kind is np.ndarray and genes.dtype.kind in "biuf" and genes.size:
        if not -EXACT_IN_FLOAT < genes.item(0) < EXACT_IN_FLOAT:
            return gene_key(genes)
        return genes.astype(np.float64, copy=False).tobytes()  # type: ignore[no-any-return]
    elif kind in NUMBERS:
        return key_of([genes])
    elif isinstance(genes, str):
        return str.__str__(genes)
    elif isinstance(genes, np.ndarray) and genes.dtype.kind not in "biuf":
        return key_of(genes.tolist())
    else:
        plain = snapshot(genes)
        is_simpler = type(plain) is not kind and isinstance(
            plain, list | tuple | np.ndarray | float
        )
        return key_of(plain) if is_simpler else gene_key(plain)


@functools.lru_cache(maxsize=256)
def _packer(length: int) -> Callable[..., bytes]:
    return struct.Struct(f"{length}d").pack


def _form(value: Any) -> tuple[int, str, bool]:
    """How deep its first gene lies, what that is, and whether its last item is of the same sort."""
    if type(value) in NUMBERS or isinstance(value, numbers.Number):
        return 0, "number", True
    if isinstance(value, str):
        return 0, "text", True
    if isinstance(value, dict):
        return 0, str(value.get("class", "dict")), True
    if type(value) is np.ndarray and value.dtype.kind in "biuf":
        return value.ndim, "number", True
    if not isinstance(value, list | tuple | np.ndarray):
        is_sequence = hasattr(type(value), "__array__") or type(value).__name__ in _SEQUENCES
        return _form(snapshot(value)) if is_sequence else (0, type(value).__name__, True)
    if not (getattr(value, "ndim", 1) and len(value)):
        return 1, "nothing", True
    depth, leaf, _ = _form(value[0])
    last = value[-1]
    is_even = type(last) is type(value[0]) or _form(last)[0] == depth
    return depth + 1, "gene" if leaf in ("number", "text") and not depth else leaf, is_even


_SEQUENCES = ("array", "deque")


class Forms:
    """What the genomes that an objective has scored look like.

    Attributes:
        are_numbers: Whether a genome is one number, and so looks like a setting.
    """

    def __init__(self, knows: Callable[[Any], bool]) -> None:
        self.are_numbers = False
        self._knows = knows
        self._forms: set[tuple[int, str, bool]] = set()
        self._kinds: set[type] = set()
        self._lengths: set[int] = set()
        self._records: dict[str, set[str]] = {}
        self._flat: tuple[Any, Any] = None, None
        self._bases: tuple[type, ...] = ()
        self._results: dict[Hashable, list[str]] = {}

    def learn(self, genes: Any) -> None:
        depth, leaf, is_even = _form(genes)
        if type(genes) is np.ndarray and leaf == "number":
            leaf = "gene" if depth else leaf
        self._forms.add((depth, leaf, is_even))
        self._kinds.add(type(genes))
        if (
            depth == 1
            and is_even
            and type(genes) in (list, np.ndarray)
            and len(genes)
            and type(genes[0]) in NUMBERS
        ):
            self._flat = type(genes), type(genes[0])
        elif type(genes) is str:
            self._flat = str, str
        self.are_numbers |= (depth, leaf) == (0, "number")
        if isinstance(genes, dict):
            self._records.setdefault(leaf, set()).update(genes)
        elif (depth or leaf == "text") and len(self._lengths) < 2:
            self._lengths.add(len(genes))

    def given(self, value: Any, uses: Uses, learnt: dict[Hashable, list[str]]) -> list[list[Found]]:
        """The genomes in an argument. Those of one list or table come together."""
        if self._is_flat(value) and len(value) in self._lengths:
            return [[(value, value)]]
        return self._parts(value, uses, learnt, _DEEPEST)

    def returned(self, value: Any) -> list[Found]:
        """The genomes in a result."""
        several = value if type(value) is tuple else (value,)
        if all(map(self._is_flat, several)):
            return [(each, each) for each in several]
        return [each for part in self._parts(value, None, self._results, _DEEPEST) for each in part]

    def _is_flat(self, value: Any) -> bool:
        """A quick test for the usual genomes."""
        kind, gene = self._flat
        if type(value) is not kind or not (kind is not np.ndarray or value.ndim) or not len(value):
            return False
        return type(value[0]) is gene is type(value[-1])

    def _parts(
        self, value: Any, uses: Uses | None, learnt: dict[Hashable, list[str]], reach: int
    ) -> list[list[Found]]:
        if value is None:
            return []
        if isinstance(value, list | tuple | np.ndarray) or not (fields := fields_of(value)):
            # A function returns several children as a tuple.
            is_several = uses is None and type(value) is tuple and tuple not in self._kinds
            is_several = is_several and bool(value) and self._is_genome(value[0], False)
            if not is_several and self._is_genome(value, is_strict=True):
                return [[(value, value)]]
            # A result may be a genome of a new length, unless it is a record that holds one.
            members = self._members(value, uses, learnt, reach)
            is_new = not (members or uses) and self._is_genome(value, is_strict=False)
            return [[(value, value)]] if is_new else members
        if (record := self._record(value, fields)) is not None:
            return [[(record, value)]]
        if not reach:
            return []
        sort: Any = tuple(fields) if isinstance(value, dict) else type(value)
        names = learnt.get(sort) or self._gene_fields(fields, uses, reach)
        if names:
            learnt[sort] = names
            if uses is not None:
                self._results[sort] = names
        return [p for n in names for p in self._parts(fields.get(n), uses, learnt, reach - 1)]

    def _members(
        self, value: Any, uses: Uses | None, learnt: dict[Hashable, list[str]], reach: int
    ) -> list[list[Found]]:
        is_sequence = isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0
        if not (reach and is_sequence and len(value)) or hasattr(value, "iloc"):
            return []
        if type(value) is np.ndarray and value.dtype != object and self._is_genome(value[0], False):
            is_genomes = uses is None or self._is_genome(value[0], True)
            return [[(row, row) for row in value]] if is_genomes else []
        # A long list that does not begin with a genome is data.
        if len(value) > 4 and not self._parts(value[0], uses, learnt, reach - 1):
            return []
        parts = [self._parts(item, uses, learnt, reach - 1) for item in value]
        members = [each for part in parts if part for each in part[0]]
        return [members] if members else []

    def _is_genome(self, value: Any, is_strict: bool) -> bool:
        """While all genomes have had one length, another length is that of something else."""
        depth, leaf, is_even = _form(value)
        leaf = "gene" if depth and leaf == "number" else leaf
        if not depth and isinstance(value, int | np.integer | np.bool_) and self._kinds <= _REALS:
            return False
        if (depth, leaf, is_even) not in self._forms:
            if leaf == "nothing":
                return len(self._lengths) > 1
            # A string and the list of its letters are one genome.
            is_text = (depth, leaf) == (0, "text") and (1, "gene", True) in self._forms
            is_letters = depth == 1 and str in self._kinds and type(key_of(value)) is str
            return (is_text or is_letters) and len(value) in self._lengths and self._knows(value)
        if is_strict and len(self._lengths) == 1 and (depth or leaf == "text"):
            return len(value) in self._lengths or self._knows(value)
        return True

    def _record(self, value: Any, fields: Mapping[str, Any]) -> dict[str, Any] | None:
        """The genes of a dict or an object, if the objective's genomes are such."""
        if isinstance(value, dict):
            genes = self._records.get("dict", ())
            kept = {n: part for n, part in fields.items() if n in genes or not is_bookkeeping(n)}
            return kept if any(name in genes for name in fields) else None
        kind = type(value)
        if (names := self._records.get(kind.__name__)) is not None:
            if not isinstance(value, self._bases):
                self._bases += tuple(filter(is_users_class, kind.__mro__))
            return {"class": kind.__name__, **{n: p for n, p in fields.items() if n in names}}
        # Another sort of node may be at the root of a tree.
        return {"class": kind.__name__, **fields} if isinstance(value, self._bases) else None

    def _gene_fields(self, fields: Mapping[str, Any], uses: Uses | None, reach: int) -> list[str]:
        """Those that hold a known genome, or else seem to hold the genes."""
        parts = {n: self._parts(part, uses, {}, reach - 1) for n, part in fields.items()}
        found = {name: its for name, its in parts.items() if its and not is_bookkeeping(name)}
        named = [name for name in found if is_named_as_genes(name)]
        if uses is None:
            return (named or list(found))[:1]
        likely = [n for n, its in found.items() if n in named or self._knows(its[0][0][0])]
        read = [name for name in likely if uses.may_read(name)]
        # An operator may hand an individual on without looking into it.
        is_individual = len(likely) == 1 == len(found[likely[0]][0]) and "best" not in str(likely)
        return read or likely * is_individual
