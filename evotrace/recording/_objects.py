"""Users' own objects as built-in values that tell them apart."""

import enum
import functools
import inspect
import numbers
import os
import types
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from evotrace.errors import InputError
from evotrace.model import Tree
from evotrace.recording._tensors import as_array

# An individual that holds its parents doubles in size with every generation.
MAX_OBJECTS = 100_000
BACK_REFERENCE = "..."
_ATOMS = (numbers.Number, str, bytes, bytearray, Tree, type(None))


def is_deap_tree(items: list[Any]) -> bool:
    return _is_deap_node(items[0].__class__)


@functools.lru_cache(maxsize=256)
def _is_deap_node(kind: type) -> bool:
    return any(
        base.__module__ == "deap.gp" and base.__name__ in ("Primitive", "Terminal")
        for base in kind.__mro__
    )


class Objects:
    """Converts one object and all that it holds."""

    def __init__(self) -> None:
        self._around: set[int] = set()
        self._count = 0

    def plain(self, value: Any) -> Any:
        """The built-in value that stands for an object of any other type."""
        if isinstance(value, np.longdouble):
            return Fraction(*value.as_integer_ratio()) if np.isfinite(value) else float(value)
        if hasattr(value, "tolist") and not isinstance(value, type):
            return value.tolist()
        if isinstance(value, enum.Enum):
            return str(value)
        if hasattr(value, "__array__") and not isinstance(value, type):
            return as_array(value).tolist()
        if id(value) in self._around:  # such as a node's link to its parent
            return BACK_REFERENCE
        self._count += 1
        if self._count > MAX_OBJECTS:
            raise InputError(
                f"A genome holds over {MAX_OBJECTS:,} objects, perhaps by keeping its ancestors. "
                "Pass the genes alone."
            )
        self._around.add(id(value))
        plain = self._part(_contents(value))
        self._around.remove(id(value))
        return plain

    def _part(self, value: Any) -> Any:
        if isinstance(value, (*_ATOMS, set, frozenset)):
            return value
        if isinstance(value, Mapping):
            return {key: self._part(item) for key, item in value.items()}
        if isinstance(value, list):
            return value if value and is_deap_tree(value) else list(map(self._part, value))
        return tuple(map(self._part, value)) if isinstance(value, tuple) else self.plain(value)


def _contents(value: Any) -> Any:
    if isinstance(value, types.FunctionType):
        return _function(value)
    if isinstance(value, functools.partial):
        return [value.func, *value.args, *sorted(value.keywords.items())]
    if isinstance(value, type | np.ufunc | types.ModuleType) or inspect.isroutine(value):
        return getattr(value, "__qualname__", value.__name__)
    kind, fields = type(value), _fields(value)
    if hasattr(kind, "__len__") and (hasattr(kind, "__iter__") or hasattr(kind, "__getitem__")):
        items = list(value)
        # A wrapper of genes is its genes. A node that lists its children is more than they are.
        if not fields or (items and not any(map(_fields, items))):
            return items
    # A class written in Python may have no attributes. Any other keeps its state out of sight.
    if not fields and (
        kind is object or inspect.getattr_static(kind, "__new__") is not object.__new__
    ):
        raise InputError(
            f"Cannot record a {kind.__name__} without loss. A genome may hold numbers, text, "
            "arrays, lists, tuples, sets, dicts, trees, and objects whose attributes are those."
        )
    return {"class": kind.__name__, **fields}


def _fields(value: Any) -> dict[str, Any]:
    state: Any = object.__getstate__(value)  # its __dict__ and slots, without running its code
    return (state[0] or {}) | state[1] if isinstance(state, tuple) else state or {}


def _function(function: types.FunctionType) -> Any:
    """Its name. Lambdas share theirs, and so do the closures that one function makes."""
    name, code = function.__qualname__, function.__code__
    if code.co_name == "<lambda>":
        line, _, column, _ = max(code.co_positions(), key=lambda at: (at[0] or 0, at[2] or 0))
        name = f"lambda at {os.path.basename(code.co_filename)}:{line}:{column}"  # noqa: PTH119
    if "<" not in function.__qualname__:
        return name
    bound = [cell.cell_contents for cell in function.__closure__ or ()]
    # Other objects that it closes over are its surroundings, not part of the genome.
    parts = [
        part
        for part in (*bound, *(function.__defaults__ or ()))
        if isinstance(part, _ATOMS) or inspect.isroutine(part) or isinstance(part, np.ufunc)
    ]
    return [name, *parts] if parts else name
