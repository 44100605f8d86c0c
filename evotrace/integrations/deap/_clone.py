"""Copying DEAP's plainest individuals by a shorter route than the default clone takes.

`copy.deepcopy` spends most of a cheap run finding out, gene by gene, that there is nothing to copy
deeply, so making the same copy directly pays for much of the tracing. That route is taken only
where `copy.deepcopy` would run none of the user's code.
"""

import array
import copy
import copyreg
import inspect
import sys
from collections.abc import Callable
from copy import deepcopy
from types import FunctionType
from typing import Any

import numpy as np

from evotrace.integrations.core import Function

Shell = Callable[[Any], Any]  # a copy of the genes alone, or None if they need more care
# How to copy a class's genes (None: by deepcopy), its fitness class, that one's copy method, and
# the namespaces of all the classes involved: live views, and as they were when this was decided.
Plan = tuple[Shell | None, Any, Any, list[Any], list[Any]]

_IMMUTABLE = frozenset({float, int, bool, str})
_MOST_TYPES = 256
_DEEP: Plan = (None, None, None, [], [])
# The special names that say nothing about behaviour.
_BOOKKEEPING = frozenset(
    f"__{name}__"
    for name in (
        *("dict", "doc", "firstlineno", "hash", "module", "static_attributes", "weakref"),
        *("annotations", "annotations_cache"),
    )
)
# The ordinary names that copying reads, with the types that make the reading harmless.
_CONSULTED: dict[str, tuple[type, ...]] = {
    "__slotnames__": (list,),
    "append": (),
    "extend": (),
    "typecode": (str,),
    "weights": (tuple, list, type(None)),
    "wvalues": (tuple,),
}


def cloner() -> Function:
    """A function that gives what `copy.deepcopy` gives."""
    plans: dict[type, Plan] = {}
    new: Any = object.__new__
    reducers, copiers = copyreg.dispatch_table, vars(copy)["_deepcopy_dispatch"]

    def clone(x: Any, memo: Any = None) -> Any:
        kind = type(x)
        try:
            shell_of, fitness_class, copy_method, now, before = plans[kind]
            is_current = now == before
        except Exception:  # a new class, or a new attribute that cannot be compared
            is_current = False
        if not is_current:
            if len(plans) >= _MOST_TYPES:
                plans.clear()
            twin = deepcopy(x, memo)  # first, because it leaves `__slotnames__` on the class
            plans[kind] = _plan(kind)
            return twin
        if shell_of is None or memo is not None or len(x.__dict__) != 1:
            return deepcopy(x, memo)
        fitness = x.fitness
        if (
            type(fitness) is not fitness_class
            or getattr(fitness.__deepcopy__, "__func__", None) is not copy_method
            or kind in reducers
            or kind in copiers
            or fitness_class in copiers
            or (twin := shell_of(x)) is None
        ):
            return deepcopy(x)
        twin.fitness = twin_fitness = new(fitness_class)
        twin_fitness.wvalues = fitness.wvalues
        return twin

    return clone


def _plan(kind: type) -> Plan:
    creator, gp = sys.modules.get("deap.creator"), sys.modules.get("deap.gp")
    fitness_class: Any = vars(kind).get("fitness")
    if creator is None or {type(kind), type(fitness_class)} != {vars(creator).get("MetaCreator")}:
        return _DEEP
    shells: dict[Any, Shell] = {
        list: _flat_list_shell,
        creator.class_replacers[array.array]: _array_shell,
        creator.class_replacers[np.ndarray]: np.ndarray.copy,
    }
    if gp is not None:
        shells[gp.PrimitiveTree] = _list_shell  # DEAP's own copy of a tree shares its nodes too
    container: Any = kind.__base__
    classes = [kind, fitness_class, fitness_class.__base__]
    if container is not list:
        classes.append(container)
    is_plain = (
        container in shells
        and fitness_class.__base__ is sys.modules["deap.base"].Fitness
        and all(
            _is_stock(name, value)
            for each in classes
            for name, value in vars(each).items()
            if (each, name) != (classes[2], "__reduce_ex__")  # hooked, but `__deepcopy__` wins
        )
        and all("__deepcopy__" in vars(each) for each in classes[2:])
        and _makes(kind) == {"fitness": fitness_class}
        and _makes(fitness_class) == {}
        and _copies_only_values(fitness_class)
    )
    if not is_plain:
        return _DEEP
    views = [vars(each) for each in classes]
    return shells[container], fitness_class, fitness_class.__deepcopy__, views, [*map(dict, views)]


def _is_stock(name: str, value: Any) -> bool:
    """Whether a class attribute is DEAP's own, or else has no bearing on a copy."""
    if name in _CONSULTED:
        return type(value) in _CONSULTED[name] and not (name == "__slotnames__" and value)
    if name in _BOOKKEEPING or not name.startswith("__"):
        return True
    function = value.__func__ if type(value) is staticmethod else value
    # Its globals tell where a function was written; `functools.wraps` forges `__module__`.
    home = function.__globals__.get("__name__") if type(function) is FunctionType else None
    return home in ("deap.base", "deap.creator", "deap.gp")


def _makes(kind: type) -> Any:
    """The attributes that `creator`'s constructor gives each instance, with their classes."""
    constructor = vars(kind).get("__init__")
    return constructor and inspect.getclosurevars(constructor).nonlocals.get("dict_inst")


def _copies_only_values(fitness_class: Any) -> bool:
    """False in a version of DEAP that has come to copy more."""
    if not isinstance(fitness_class.weights, tuple | list):
        return False
    sample = fitness_class()
    sample.unrelated = True
    return list(vars(sample.__deepcopy__({}))) == ["wvalues"]


def _list_shell(genes: list[Any]) -> Any:
    shell = list.__new__(type(genes))
    shell += genes
    return shell


def _flat_list_shell(genes: list[Any]) -> Any:
    return _list_shell(genes) if _IMMUTABLE.issuperset(map(type, genes)) else None


def _array_shell(genes: Any) -> Any:
    return array.array.__new__(type(genes), genes.typecode, genes)
