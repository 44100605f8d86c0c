"""What the user or the framework declares about the problem that a run solves."""

import dataclasses
import math
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any

import numpy as np

from evotrace.errors import InputError
from evotrace.model._json import as_json
from evotrace.model._schema import FloatArray


@dataclass(frozen=True)
class Variable:
    """The range and scale of one variable.

    Attributes:
        lower: Its least value, if it has one.
        upper: Its greatest value, if it has one.
        log: Whether equal ratios, and not equal differences, are equal steps.
        choices: The values of a categorical variable.
    """

    lower: float | None = None
    upper: float | None = None
    _: KW_ONLY
    log: bool = False
    choices: tuple[Any, ...] | None = None

    def __post_init__(self) -> None:
        if not all(side is None or isinstance(side, Real) for side in (self.lower, self.upper)):
            raise InputError(f"A variable's bounds must be numbers or None; got {self}.")
        lower = -math.inf if self.lower is None else self.lower
        if not lower <= (math.inf if self.upper is None else self.upper):
            raise InputError(f"A variable's lower bound must be at most its upper one; got {self}.")
        if self.log and self.lower is not None and self.lower <= 0:
            raise InputError(f"A variable on a log scale must be above 0; got {self}.")
        for side in ("lower", "upper"):
            if (value := getattr(self, side)) is not None:
                object.__setattr__(self, side, as_json(value) if math.isfinite(value) else None)
        if self.choices is not None:
            object.__setattr__(self, "choices", tuple(self.choices))


@dataclass(frozen=True, kw_only=True)
class Problem:
    """Names, ranges and directions. Each is None until someone declares it.

    Attributes:
        variables: Names in the order of the genes, or a ``Variable`` by name.
        bounds: ``(lower, upper)``, each a number or one value per variable.
        distance: The name of the distance that analyses use by default.
        objectives: A name for each objective.
        maximize: Whether larger is better, for all objectives or for each.
        weights: The framework's own weights. They are never applied.
        lexicographic: Whether a later objective only breaks ties of the earlier ones.
        optimum: The best possible fitness, one value per objective.
        noisy: Whether one genome may get different fitness each time.
        measures: A name for each measure of behaviour, as in quality diversity.
        constraints: A name for each constraint.
        equalities: How many of the last constraints ask for ``h = 0``. The rest ask for ``g <= 0``.
        tolerance: How far from 0 an equality may be.
        inequality_tolerance: How far above 0 an inequality may be.
        violation_tolerance: The summed violation that still counts as feasible.
    """

    variables: Any = None
    bounds: Any = None
    distance: str | None = None
    objectives: Any = None
    maximize: Any = None
    weights: Any = None
    lexicographic: bool | None = None
    optimum: Any = None
    noisy: bool | None = None
    measures: Any = None
    constraints: Any = None
    equalities: int | None = None
    tolerance: float | None = None
    inequality_tolerance: float | None = None
    violation_tolerance: float | None = None

    def __post_init__(self) -> None:
        for name, value in self.declared.items():
            try:
                object.__setattr__(self, name, _CHECKS[name](value))
            except InputError:
                raise
            except (TypeError, ValueError):
                raise InputError(f"{name} must be {_EXPECTED[name]}; got {value!r:.80}.") from None

    @property
    def declared(self) -> dict[str, Any]:
        """The fields that are not None."""
        return {name: value for name, value in vars(self).items() if value is not None}

    @classmethod
    def of(cls, attributes: Mapping[str, Any]) -> "Problem":
        """Read it from a run's attributes."""
        given = {field.name: attributes.get(field.name) for field in dataclasses.fields(cls)}
        if given["variables"] is not None:
            given["variables"] = {name: Variable(**scale) for name, scale in given["variables"]}
        return cls(**given)

    def attributes(self) -> dict[str, Any]:
        """What is declared, as a run's attributes."""
        declared = self.declared
        if self.variables is not None:  # a list, since JSON objects have no order
            declared["variables"] = [
                (name, {k: v for k, v in vars(scale).items() if v is not None and v is not False})
                for name, scale in self.variables.items()
            ]
        return {name: as_json(value) for name, value in declared.items()}


def as_bounds(bounds: Any, n_variables: int | None = None) -> tuple[FloatArray, FloatArray]:
    """Check ``(lower, upper)``, each a number or one value per variable, and make it arrays."""
    try:
        lower, upper = (np.array(side, np.float64).ravel() for side in bounds)
        shape = np.broadcast_shapes(lower.shape, upper.shape)
    except (TypeError, ValueError):
        raise InputError(
            "bounds must be (lower, upper), each a number or one value per variable; "
            f"got {bounds!r:.200}."
        ) from None
    if not (lower <= upper).all():
        raise InputError(f"Each lower bound must be at most its upper one; got {bounds!r:.200}.")
    if n_variables is not None:
        if shape not in ((1,), (n_variables,)):
            raise InputError(f"bounds has {shape[0]} variables but the genomes have {n_variables}.")
        shape = (n_variables,)
    return np.broadcast_to(lower, shape).copy(), np.broadcast_to(upper, shape).copy()


def _names(names: Iterable[Any]) -> tuple[str, ...]:
    listed = (names,) if isinstance(names, str) else tuple(map(str, names))
    if isinstance(names, set | frozenset) or len(set(listed)) < len(listed):
        raise ValueError
    return listed


def _variables(variables: Any) -> dict[str, Variable]:
    if not isinstance(variables, Mapping):
        return dict.fromkeys(_names(variables), Variable())
    scales = (
        scale if isinstance(scale, Variable) else Variable(*(() if scale is None else scale))
        for scale in variables.values()
    )
    return dict(zip(_names(variables), scales, strict=True))


def _flag(flag: Any) -> bool:
    if flag not in (0, 1):
        raise ValueError
    return bool(flag)


def _per_objective(values: Any) -> list[Any]:
    row = np.atleast_1d(values)
    if row.ndim != 1 or not len(row):
        raise ValueError
    return list(row.tolist())


def _distance(name: Any) -> str:
    if not isinstance(name, str):
        raise TypeError
    return name


_TOLERANCES = ("tolerance", "inequality_tolerance", "violation_tolerance")
_CHECKS: dict[str, Any] = {
    "variables": _variables,
    "bounds": as_bounds,
    "distance": _distance,
    "maximize": lambda flags: tuple(map(_flag, _per_objective(flags))),
    "equalities": int,
    **dict.fromkeys(("objectives", "measures", "constraints"), _names),
    **dict.fromkeys(("weights", "optimum"), lambda row: tuple(map(float, _per_objective(row)))),
    **dict.fromkeys(("lexicographic", "noisy"), _flag),
    **dict.fromkeys(_TOLERANCES, float),
}
_EXPECTED = {
    "variables": "a list of different names, or a dict of an evotrace.Variable by name",
    "distance": "a name, since a store holds no code. Pass a function to evotrace.analyze instead",
    "maximize": "True, False or one of them per objective",
    **dict.fromkeys(("objectives", "measures", "constraints"), "a list of different names"),
    **dict.fromkeys(("weights", "optimum"), "one number per objective"),
    **dict.fromkeys(("lexicographic", "noisy"), "True or False"),
    **dict.fromkeys(("equalities", *_TOLERANCES), "a number"),
}
