"""Individuals that hold their genes beside other things, such as a fitness, an age or an id."""

import enum
import numbers
import re
import types
import weakref
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from evotrace._interrupts import ignoring
from evotrace.model import Tree
from evotrace.tracing._code import Uses

SCALARS = (numbers.Number, np.bool_, str, type(None))
_GENES = re.compile(
    r"_*(genes?|genome|genotype|chrom(osome)?s?|dna|position|features|route|tour|tree)(_list)?",
    re.I,
)
# The likeliest first.
_FITNESS = ("fitness", "fit", "objectives?", "obj", "score", "cost", "loss", "error")
_FITNESS_NAMES = [re.compile(rf"(.*_)?{name}(e?s)?(_?val(ue)?s?|_.*)?", re.I) for name in _FITNESS]
_BOOKKEEPING = re.compile(
    r"(.*_)?(age|id|uid|uuid|rank|generation|born|birth|parents?|crowding.*|dominat.*|evaluated"
    r"|count(er)?|calls|evals|evaluations|time|seconds)",
    re.I,
)
_PLAIN = (*SCALARS, list, tuple, set, frozenset, bytes, Tree, enum.Enum, type, types.ModuleType)
_SIMPLE = {int, float, bool, str, np.float64, np.int64}


def holder_of(genes: Any) -> Any:
    """What stands for this very object, without keeping anything alive that the program could miss.

    It is the same each time, for as long as someone keeps it. None if there can be no such thing.
    """
    kind = type(genes)
    if kind is list or kind is tuple:
        leaf = genes
        while type(leaf) in (list, tuple) and leaf:
            leaf = leaf[0]
        if type(leaf) in _SIMPLE:
            return genes
        # A list cannot be weakly referred to, so its items would outlive it.
        return None if hasattr(type(leaf), "__del__") or weakref.getweakrefcount(leaf) else genes
    # A weak reference would keep an array from being resized, and a view may pin shared memory.
    if kind is str or (kind is np.ndarray and genes.base is None and not genes.dtype.hasobject):
        return genes
    return weakref.ref(genes) if kind.__weakrefoffset__ else None


def fields_of(value: Any) -> Mapping[str, Any]:
    """The attributes of an object, or the entries of a dict. None of its code is run."""
    if isinstance(value, dict):
        return value
    if isinstance(value, _PLAIN) or hasattr(type(value), "__array__"):
        return {}
    with ignoring(TypeError):  # native code keeps its state out of sight
        state: Any = object.__getstate__(value)
        return (state[0] or {}) | state[1] if isinstance(state, tuple) else state or {}
    return {}


def classes_around(*values: Any) -> list[type]:
    """The classes whose methods a function could reach through these values."""
    objects = [value for value in values if not isinstance(value, dict) and fields_of(value)]
    parts = [part for value in values for part in fields_of(value).values()]
    items = [value[0] for value in (*values, *parts) if isinstance(value, list) and value]
    return list(dict.fromkeys(type(each) for each in (*objects, *parts, *items) if fields_of(each)))


def is_named_as_genes(name: object) -> bool:
    return bool(_GENES.fullmatch(str(name)))


def is_bookkeeping(name: object) -> bool:
    return _fitness_rank(name) is not None or bool(_BOOKKEEPING.fullmatch(str(name)))


def possible_genes(value: Any, uses: Uses) -> list[str]:
    """The fields that an objective reads and does not write; none if the whole is the genome."""
    fields = fields_of(value)
    read = [name for name in fields if uses.may_read(name) and _fitness_rank(name) is None]
    if isinstance(value, dict):  # it is a genome in itself, unless it plainly wraps one
        is_wrapper = any(not isinstance(fields[name], SCALARS) for name in read)
        others = [name for name in fields if not is_bookkeeping(name) or name in read]
        return others if is_wrapper and len(others) < len(fields) else []
    kept = [name for name in read if name not in uses.stored or is_named_as_genes(name)]
    return [name for name in kept if name in uses.read or not is_bookkeeping(name)]


def stored_fitness(value: Any, uses: Uses) -> str | None:
    """The field in which an objective that returns nothing has left its value."""
    fields = fields_of(value)
    names = [
        name
        for name, part in fields.items()
        if (name in uses.stored or name in uses.read) and _is_numeric(part)
    ]
    if ranked := [(rank, name) for name in names if (rank := _fitness_rank(name)) is not None]:
        return min(ranked, key=lambda each: (each[1] not in uses.stored, each[0]))[1]
    names = [n for n in names if n in uses.stored and not (is_bookkeeping(n) or _GENES.match(n))]
    return names[0] if len(names) == 1 else None


class View(NamedTuple):
    """Which fields of an individual are its genes.

    Attributes:
        only: The field that has them all, if one does.
        dropped: Otherwise, the fields that are no genes.
    """

    only: str | None
    dropped: frozenset[str] = frozenset()

    @classmethod
    def of(
        cls, fields: Mapping[str, Any], varied: Collection[str], others: Collection[str]
    ) -> "View":
        """Choose among the possible fields, knowing which of them differed between calls."""
        names = list(varied or fields)
        parts = [name for name in names if not isinstance(fields.get(name), SCALARS)]
        named = [name for name in names if is_named_as_genes(name)]
        if named and (len(named) == len(names) or set(named) & set(parts or named)):
            names = named
        elif len(parts) < len(names):  # a number that has not varied so far may yet do so
            names = [n for n in fields if n in names or isinstance(fields[n], SCALARS)]
        dropped = frozenset({*others, *fields}.difference(names))
        return cls(names[0] if len(names) == 1 else None, dropped)

    def genes(self, kind: type, fields: Mapping[str, Any]) -> Any:
        if self.only is not None and self.only in fields:
            return fields[self.only]
        kept = {name: value for name, value in fields.items() if name not in self.dropped}
        return kept if issubclass(kind, dict) else {"class": kind.__name__, **kept}


def _fitness_rank(name: object) -> int | None:
    return next((k for k, each in enumerate(_FITNESS_NAMES) if each.fullmatch(str(name))), None)


def _is_numeric(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return len(value) > 0 and _is_numeric(value[0])
    return not isinstance(value, bool) and (
        isinstance(value, numbers.Real) or hasattr(type(value), "__array__")
    )
