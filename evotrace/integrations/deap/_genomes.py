"""Telling individuals from other objects, and copying their genes."""

import array
import enum
import functools
import inspect
import struct
import sys
from collections.abc import Callable, Hashable, Mapping, Sequence, Set
from itertools import repeat, starmap
from types import GetSetDescriptorType, MemberDescriptorType
from typing import Any

import numpy as np

from evotrace._interrupts import ignoring
from evotrace.model import Tree
from evotrace.recording import Credentials, TreeLabels, gene_key

_SCALARS = frozenset({float, int, bool, str, bytes, complex, type(None)}) | {
    kind for kind in np.sctypeDict.values() if kind not in (np.object_, np.void)
}
_NEVER_INDIVIDUALS = _SCALARS | {list, tuple, dict, set, type, np.ndarray}
# Packing is several times quicker than numpy's conversion of lists.
_PACKED: dict[type, str] = {float: "d", int: "q", bool: "?"}
# Genes that are objects may point at the whole problem, or back at their owner.
_OBJECT_DEPTH = 3


def fitness_of(value: Any) -> Any:
    """The fitness of an individual, and None for anything else. Runs none of the user's code."""
    if type(value) in _NEVER_INDIVIDUALS:
        return None
    namespace, slot = _descriptors(type(value))  # type: ignore[arg-type]
    fitness = namespace and namespace.__get__(value).get("fitness")
    if slot is not None:
        fitness = getattr(value, "fitness", None)
    return fitness if issubclass(type(fitness), sys.modules["deap.base"].Fitness) else None


def attributes(value: Any) -> Mapping[str, Any]:
    namespace, _ = _descriptors(type(value))  # type: ignore[arg-type]
    return namespace.__get__(value) if namespace else {}


@functools.lru_cache(maxsize=256)
def _descriptors(kind: type) -> tuple[Any, Any]:
    """Those of its ``__dict__`` and of a ``fitness`` slot, unless they are the user's code."""
    found = (
        next((vars(k)[name] for k in kind.__mro__ if name in vars(k)), None)
        for name in ("__dict__", "fitness")
    )
    namespace, slot = (
        each if type(each) in (GetSetDescriptorType, MemberDescriptorType) else None
        for each in found
    )
    return namespace, slot


def is_population(value: Any) -> bool:
    return (
        issubclass(type(value), list | tuple)
        and len(value) > 0
        and fitness_of(value[0]) is not None
        and fitness_of(value[-1]) is not None
    )


def is_genome(value: Any) -> bool:
    """Whether a value that is no individual could be the genes of one."""
    if issubclass(type(value), np.ndarray):
        return bool(value.ndim)
    is_container = issubclass(type(value), list | tuple | array.array | set | dict)
    return is_container and not is_population(value)


def container_of(individual: Any) -> str:
    """The name of its ``Copier``."""
    if isinstance(individual, array.array) and individual.typecode not in "uw":
        return individual.typecode
    if isinstance(individual, np.ndarray):
        return "numpy"
    if isinstance(individual, list):
        return "tree" if _is_tree(individual) else "list"
    return "other" if isinstance(individual, Sequence | Mapping | Set) else "object"


def copier_for(container: str) -> "Copier":
    kinds = {"list": _Lists, "numpy": _Numpy, "tree": _Trees, "object": _Objects, "other": Copier}
    return kinds[container]() if container in kinds else _Arrays(container)


class Copier:
    """Copies the genes of one kind of individual.

    Attributes:
        copy: Gives a quick copy. Two are equal when the genes are.
        freeze: If set, makes of a new copy one that no later edit of a gene can reach.
        has_parts: Whether the genes are containers or objects themselves.
        annotations: Attributes that the objective adds. None if the genes are no attributes.
    """

    freeze: Callable[[Any], Any] | None = None
    has_parts = False
    annotations: set[str] | None = None

    def __init__(self) -> None:
        self.copy: Callable[[Any], Any] = plain

    def readable(self, genes: Any) -> Any:
        """A copy in a form that the recorder takes. One from ``plain`` has it already."""
        return genes

    def batch(self, frozen: list[Any]) -> Any:
        return list(map(self.readable, frozen))

    def key(self, genes: Any) -> Hashable:
        """Equal for equal genes, in any container. A row of numbers is the quick case."""
        genes = self.readable(genes)
        if type(genes) in (list, tuple) or (type(genes) is np.ndarray and genes.ndim == 1):
            with ignoring(TypeError, OverflowError):
                return array.array(
                    "d", genes.tolist() if type(genes) is np.ndarray else genes
                ).tobytes()
        return gene_key(genes)


class _Objects(Copier):
    def __init__(self) -> None:
        self.annotations = ignored = {"fitness", "history_index"}
        self._credentials = credentials = Credentials()
        self.copy = lambda x: credentials.note(_of_attributes(x, _OBJECT_DEPTH, ignored))

    def batch(self, frozen: list[Any]) -> Any:
        return list(map(self._credentials.hide, frozen))


class _Lists(Copier):
    def __init__(self) -> None:
        self.copy, self.freeze = list.copy, self._checked
        self._types: set[type] = set()  # of all genes so far

    def _checked(self, genes: list[Any]) -> Any:
        if not self._types.issuperset(map(type, genes)):
            self._types.update(map(type, genes))
            if not self._types <= _SCALARS:
                self.copy, self.has_parts = plain, True
                return plain(genes)
        return genes

    def batch(self, frozen: list[Any]) -> Any:
        if len(self._types) == 1 and (code := _PACKED.get(*self._types)) and frozen[0]:
            with ignoring(struct.error):  # lengths differ, or an integer is too large
                raw = b"".join(starmap(struct.Struct(f"{len(frozen[0])}{code}").pack, frozen))
                return np.frombuffer(raw, code).reshape(len(frozen), -1)
        return frozen


class _Arrays(Copier):
    def __init__(self, typecode: str) -> None:
        self.copy, self._typecode = array.array.tobytes, typecode

    def readable(self, genes: Any) -> Any:
        return np.frombuffer(genes, self._typecode) if type(genes) is bytes else genes

    def batch(self, frozen: list[Any]) -> Any:
        if set(map(type, frozen)) == {bytes} and len(set(map(len, frozen))) == 1 and frozen[0]:
            return self.readable(b"".join(frozen)).reshape(len(frozen), -1)
        return super().batch(frozen)


class _Numpy(Copier):
    def __init__(self) -> None:
        self.copy = lambda x: plain(x) if x.dtype.hasobject else (x.tobytes(), x.dtype, x.shape)

    def readable(self, genes: Any) -> Any:
        is_copy = type(genes) is tuple
        return np.frombuffer(genes[0], genes[1]).reshape(genes[2]) if is_copy else genes

    def batch(self, frozen: list[Any]) -> Any:
        if set(map(type, frozen)) == {tuple}:
            raws, dtypes, shapes = zip(*frozen, strict=True)
            if dtypes.count(dtypes[0]) == shapes.count(shapes[0]) == len(raws):
                return self.readable((b"".join(raws), dtypes[0], (len(raws), *shapes[0])))
        return super().batch(frozen)


class _Trees(Copier):
    def __init__(self) -> None:
        self.copy, self.freeze = list.copy, self.readable
        self._plain_types = _SCALARS | {sys.modules["deap.gp"].Primitive}

    def readable(self, genes: Any) -> Any:
        if not isinstance(genes, list) or type(genes) is TreeLabels:
            return genes
        labels = TreeLabels(map(getattr, genes, repeat("value"), genes))
        if self._plain_types.issuperset(map(type, labels)):
            return labels
        self.copy = _Nodes
        return _tree(genes)

    def batch(self, frozen: list[Any]) -> Any:
        return frozen


class _Nodes(list[Any]):
    """A tree whose constants may be arrays, which DEAP's terminals cannot compare."""

    def __eq__(self, other: Any) -> bool:
        return isinstance(other, list) and list(map(id, self)) == list(map(id, other))

    def __ne__(self, other: Any) -> bool:
        return not self == other


def plain(value: Any, depth: int = _OBJECT_DEPTH) -> Any:
    """A deep copy made of built-in types and ``Tree``."""
    if type(value) in _SCALARS or type(value) is Tree:
        return value
    if isinstance(value, list | tuple):
        if _is_tree(value):
            return _tree(value)
        flat = _SCALARS.issuperset(map(type, value))
        items = list(value) if flat else [plain(item, depth) for item in value]
        return items if isinstance(value, list) else tuple(items)
    if isinstance(value, np.ndarray | array.array):
        return plain(value.tolist(), depth)
    if isinstance(value, Mapping):
        return {key: plain(item, depth) for key, item in value.items()}
    if isinstance(value, Set):
        return set(value)
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, Sequence):
        return plain(list(value), depth)
    if inspect.isroutine(value) or inspect.isclass(value):
        return value.__name__
    if not type(value).__dictoffset__:
        return value
    return _of_attributes(value, depth, {"fitness"}) if depth else type(value).__name__


def _of_attributes(value: Any, depth: int, ignored: set[str]) -> dict[str, Any]:
    state: Any = object.__getstate__(value) or {}  # with its slots, and without running its code
    fields = (state[0] or {}) | state[1] if isinstance(state, tuple) else state
    return {name: plain(item, depth - 1) for name, item in fields.items() if name not in ignored}


def _is_tree(value: Any) -> bool:
    if (gp := sys.modules.get("deap.gp")) is None:
        return False
    is_of_nodes = len(value) > 0 and isinstance(value[-1], gp.Terminal)
    return is_of_nodes or isinstance(value, gp.PrimitiveTree)


def _tree(nodes: Sequence[Any]) -> Tree:
    labels = (plain(node.value) if hasattr(node, "value") else node.name for node in nodes)
    return Tree(tuple(zip(labels, (node.arity for node in nodes), strict=True)))
