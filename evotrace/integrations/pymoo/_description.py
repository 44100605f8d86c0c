"""What a problem and an algorithm say of themselves, read without running the user's code."""

import functools
import inspect
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from evotrace._interrupts import ignoring
from evotrace.model import Problem, Variable
from evotrace.recording import as_settings

_PARTS = ("sampling", "selection", "crossover", "mutation", "repair", "survival", "termination")
_NOT_SETTINGS = frozenset(["seed", "verbose", "save_history", "return_least_infeasible"])
_CONSTANT_NAMES = frozenset(["np", "numpy", "array", "zeros"])
_PLAIN = (str, numbers.Real, np.bool_, type(None))


def is_a(thing: Any, *names: str) -> bool:
    """`isinstance` by the names of classes, as this package does not import pymoo."""
    return any(kind.__name__ in names for kind in type(thing).__mro__)


def is_pymoos(method: Any, package: str = "pymoo.") -> bool:
    return (getattr(method, "__module__", None) or "").startswith(package)


def name_of(operator: Any) -> str:
    name = getattr(operator, "__dict__", {}).get("name")
    return name if isinstance(name, str) else type(operator).__name__


def describe_problem(problem: Any) -> Problem:
    box = [problem.xl, problem.xu]
    is_box = all(isinstance(side, np.ndarray) and side.dtype != object for side in box)
    declared = vars(problem).get("vars")
    return Problem(
        variables=_variables(declared) if isinstance(declared, Mapping) else None,
        bounds=box if is_box and np.isfinite(box).all() and (box[0] <= box[1]).all() else None,
        maximize=False,
        equalities=problem.n_eq_constr or None,
    )


def _variables(declared: Mapping[Any, Any]) -> dict[Any, Variable]:
    variables = dict.fromkeys(declared, Variable())
    for name, variable in declared.items():
        with ignoring(TypeError, ValueError):  # pymoo checks no bounds
            if is_a(variable, "Binary"):
                variables[name] = Variable(choices=(False, True))
            elif is_a(variable, "BoundedVariable"):
                variables[name] = Variable(*variable.bounds)
            elif is_a(variable, "Choice") and all(isinstance(x, _PLAIN) for x in variable.options):
                variables[name] = Variable(choices=variable.options)
    return variables


def optimum_of(problem: Any) -> float | None:
    """The least fitness, if the problem has worked it out already or states it as a constant.

    A subclass that changes the objective does not inherit it.
    """
    classes = type(problem).__mro__
    depth = {
        name: next(k for k, kind in enumerate(classes) if name in vars(kind))
        for name in ("_calc_pareto_front", "_evaluate", "do")
    }
    if problem.n_obj != 1 or depth["_calc_pareto_front"] > min(depth.values()):
        return None
    cache, front = vars(problem).get("cache"), None
    code = getattr(problem._calc_pareto_front, "__code__", None)
    with ignoring(TypeError, ValueError):
        if isinstance(cache, dict) and "pareto_front" in cache:
            front = cache["pareto_front"]
        elif code and not code.co_freevars and _CONSTANT_NAMES.issuperset(code.co_names):
            front = problem._calc_pareto_front()
        if front is not None and np.size(front) == 1 and np.isfinite(front).all():
            return float(np.ravel(front)[0])
    return None


def tolerances_of(config: Mapping[str, Any]) -> dict[str, float] | None:
    """The fields of `Problem` for an individual's config. None if they cannot stand for it."""
    parts = config["cv_ieq"], config["cv_eq"]
    values = [*(part.get("eps", 0.0) for part in parts), config.get("cv_eps", 0.0)]
    is_summed = all(
        part.get("func") is np.sum and part.get("scale") is None and part.get("pow") is None
        for part in parts
    )
    if any(np.ptp(value) for value in values) or (np.any(values[2]) and not is_summed):
        return None
    names = ("inequality_tolerance", "tolerance", "violation_tolerance")
    return {name: float(np.ravel(value)[0]) for name, value in zip(names, values, strict=True)}


def tags_of(algorithm: Any) -> dict[str, Any]:
    seed = {"seed": int(algorithm.seed)} if isinstance(algorithm.seed, numbers.Integral) else {}
    return {"algorithm": type(algorithm).__name__, **seed}


def settings_of(algorithm: Any) -> dict[str, Any]:
    """The algorithm's arguments and its operators', by attribute path without `mating`."""
    settings: dict[str, Any] = {}
    own = vars(algorithm)
    for holder in (own.get("initialization"), own.get("mating"), algorithm):
        settings |= _arguments(holder)
        for name in _PARTS:
            part = getattr(holder, "__dict__", {}).get(name)
            by_type = part.items() if isinstance(part, dict) else [(None, part)]
            for kind, operator in by_type:
                path = name if kind is None else f"{name}.{getattr(kind, '__name__', kind)}"
                if is_a(operator, "Operator", "Survival", "Termination"):
                    settings |= {path: name_of(operator)} | _arguments(operator, f"{path}.")
    mutation, n_var = (
        getattr(own.get("mating"), "__dict__", {}).get("mutation"),
        algorithm.problem.n_var,
    )
    code = getattr(getattr(type(mutation), "_do", None), "__code__", None)
    if code and "get_prob_var" in code.co_names and n_var > 0:
        settings.setdefault("mutation.prob_var", min(0.5, 1 / n_var))  # pymoo's default
    return settings


def _arguments(thing: Any, prefix: str = "") -> dict[str, Any]:
    """Attributes that a constructor takes by the same name, which leaves out running state."""
    names, values, keywords = _parameters(type(thing)), {}, {}  # type: ignore[arg-type]
    for name, value in getattr(thing, "__dict__", {}).items():
        if name in names and not isinstance(value, np.ndarray):
            values[name] = vars(value).get("value") if is_a(value, "Variable") else value
            if is_a(value, "Choice") and isinstance(values[name], str) and is_pymoos(type(thing)):
                keywords[prefix + name] = values[name]
    return as_settings(values, prefix) | keywords


@functools.lru_cache(maxsize=64)
def _parameters(kind: type) -> frozenset[str]:
    constructors = (vars(base).get("__init__") for base in kind.__mro__)
    functions = filter(inspect.isfunction, constructors)
    return frozenset().union(*(inspect.signature(f).parameters for f in functions)) - _NOT_SETTINGS
