"""A parametrisation as genomes and variables. Its constants are the objective's own arguments.

Read ``value`` only of a candidate that nevergrad has read. On any other parameter, even a constant,
it draws a seed from numpy's global generator.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from evotrace.model import Problem, Variable
from evotrace.recording import snapshot

_MOST_VARIABLES = 2000


def kinds_of(thing: object) -> frozenset[str]:
    """The names of its class and their bases, which tell it without an import of nevergrad."""
    kind: Any = type(thing)
    return _class_names(kind)


@functools.lru_cache(maxsize=256)
def _class_names(kind: type) -> frozenset[str]:
    return frozenset(base.__name__ for base in kind.__mro__)


def genome_of(parameter: Any) -> Any:
    return _arranged(parameter, _value)


def problem_of(parametrization: Any) -> Problem:
    facts: dict[str, Any] = {"noisy": not parametrization.function.deterministic or None}
    if parametrization.dimension <= _MOST_VARIABLES:
        scales = _arranged(parametrization, _scales)
        variables = dict(_named("", scales if isinstance(scales, list | dict) else [scales]))
        if isinstance(scales, dict) or set(variables.values()) != {Variable()}:
            facts["variables"] = variables
    elif any(side is not None for side in getattr(parametrization, "bounds", ())):
        facts["bounds"] = _bounds(parametrization)
    return Problem(maximize=False, **facts)


def _arranged(parameter: Any, leaf: Callable[[Any], Any]) -> Any:
    """Lists and dicts in the shape of the parameter. A lone positional argument stands for all."""
    kinds = kinds_of(parameter)
    if "Instrumentation" in kinds:
        args, kwargs = _arranged(parameter[0], leaf), _arranged(parameter[1], leaf)
        if args and kwargs:
            return {"args": args, **kwargs}
        return kwargs or (args[0] if len(args) == 1 else args)
    if "Dict" in kinds or "Tuple" in kinds:
        parts = {
            name: _arranged(part, leaf)
            for name, part in parameter._content.items()
            if "Constant" not in kinds_of(part)
        }
        return parts if "Dict" in kinds else list(parts.values())
    return leaf(parameter)


def _value(parameter: Any) -> Any:
    if "BaseChoice" not in kinds_of(parameter):
        value = parameter.value
        return value.copy() if type(value) is np.ndarray else snapshot(value)
    chosen = [_option(parameter, k) for k in parameter.indices.value.tolist()]
    return chosen[0] if parameter._repetitions is None else chosen


def _option(choice: Any, index: int) -> Any:
    """An option may be any object, such as a model or a data set, and then it goes by a name."""
    option = choice.choices[index]
    if "Constant" not in kinds_of(option):
        return genome_of(option)
    value = option._value
    if value is None or isinstance(value, str | int | float | np.number):
        return value.item() if isinstance(value, np.generic) else value
    name = getattr(value, "__name__", "<lambda>") if callable(value) else "<lambda>"
    return f"option {index}" if name == "<lambda>" else name


def _scales(parameter: Any) -> Any:
    kinds = kinds_of(parameter)
    if "BaseChoice" in kinds:
        scale = Variable()
        if all("Constant" in kinds_of(option) for option in parameter.choices):
            options = [_option(parameter, k) for k in range(len(parameter))]
            is_ordered = "TransitionChoice" in kinds and parameter._ref is None
            is_range = is_ordered and all(isinstance(each, int | float) for each in options)
            scale = (
                Variable(min(options), max(options))
                if is_range
                else Variable(choices=tuple(options))
            )
        return scale if parameter._repetitions is None else [scale] * parameter._repetitions
    if "Data" not in kinds:
        return Variable()
    is_log = any("Exponent" in kinds_of(layer) for layer in parameter._layers)
    ends = zip(*_bounds(parameter), strict=True)
    scales = np.array([Variable(low, high, log=is_log and low > 0) for low, high in ends])
    return scales[0] if "Scalar" in kinds else scales.reshape(parameter._value.shape).tolist()


def _bounds(data: Any) -> Any:
    lower, upper = data.bounds
    sides = -np.inf if lower is None else lower, np.inf if upper is None else upper
    return np.sort([np.broadcast_to(side, data._value.shape).ravel() for side in sides], axis=0)


def _named(name: str, scales: Any) -> Iterator[tuple[str, Variable]]:
    """The names are those of ``variable_columns``."""
    if isinstance(scales, dict):
        for key, part in scales.items():
            yield from _named(f"{name}.{key}" if name else str(key), part)
    elif isinstance(scales, list):
        for k, part in enumerate(scales):
            yield from _named(f"{name}[{k}]" if name else f"x{k}", part)
    else:
        yield name, scales
