"""A run's variables as named columns, whatever form its genomes have."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from evotrace.model._fields import fields_of
from evotrace.model._problem import Variable
from evotrace.model._repeats import first_equal
from evotrace.model._schema import Array, FloatArray, IntArray
from evotrace.model.tokens import DICT

if TYPE_CHECKING:
    from evotrace.model._run import Run

_UNDECLARED = Variable()


@dataclass(frozen=True, eq=False)
class Column:
    """One variable of every individual.

    Attributes:
        values: ``(n,)`` as recorded. An individual without the variable has NaN, or None in a
            column of objects. The array may be shared with the run, so do not change it.
        scale: Its bounds, whether it is logarithmic, and its choices, where they are known.
    """

    name: str
    values: Array
    scale: Variable = _UNDECLARED

    @cached_property
    def kind(self) -> Literal["real", "integer", "bit", "categorical"]:
        """What the values are. Floats that are all whole count as integers."""
        if self.categories is not None:
            return "categorical"
        for rows in slice(64), slice(None):
            numbers = self.numbers(rows)
            numbers = numbers[~np.isnan(numbers)]
            if (numbers != np.rint(numbers)).any() or np.isinf(numbers).any():
                return "real"
        bounds = [side for side in (self.scale.lower, self.scale.upper) if side is not None]
        return "bit" if np.isin(np.append(numbers, bounds), (0, 1)).all() else "integer"

    @property
    def categories(self) -> list[Any] | None:
        """The values that occur, the declared choices first. None if it is a number."""
        return self._coded and self._coded[0]

    def numbers(self, ids: IntArray | slice = slice(None)) -> FloatArray:
        """The values as floats, or their places in ``categories``. NaN where there is none."""
        return (self._coded[1] if self._coded else self.values)[ids].astype(np.float64)

    @cached_property
    def _coded(self) -> tuple[list[Any], FloatArray] | None:
        choices = self.scale.choices
        if choices is None and self.values.dtype != object:
            return None
        if self.values.dtype == object:
            items = self.values.tolist()
            first, codes = np.unique(first_equal(map(repr, items)), return_inverse=True)
            found = [items[row] for row in first.tolist()]
        else:
            distinct, codes = np.unique(self.values, return_inverse=True)
            found = distinct.tolist()
        absent = ("nan",) if None in (choices or ()) else ("nan", "None")
        kept = [k for k, value in enumerate(found) if repr(value) not in absent]
        if choices is None and all(_fits_a_float(found[k]) for k in kept):
            return None
        declared = {repr(choice): place for place, choice in enumerate(choices or ())}
        kept.sort(key=lambda k: declared.get(repr(found[k]), len(declared)))
        places = np.full(len(found), np.nan)
        places[kept] = np.arange(len(kept))
        return [found[k] for k in kept], places[codes]


def variable_columns(run: "Run") -> dict[str, Column]:
    """The run's variables by name, the declared ones first and in their order.

    Vectors and flat lists have a variable for each gene, called ``x0``, ``x1``... unless they
    were named. A dict has one for each key that any individual has, and what is nested in it is
    called ``optimiser.rate`` or ``layers[0]``. Trees, sets, text and lists of varying length have
    no variables, and give an empty dict.
    """
    space = run.space
    if not len(run) or not (run.genomes.is_matrix or space.kind == "mixed"):
        return {}
    if run.genomes.is_matrix:
        named = {f"x{k}": genes for k, genes in enumerate(run.genomes.matrix().T)}
        is_positional = True
    else:
        named = fields_of(run.genomes.tokens())
        is_positional = run.genomes.tokens().codes[0] != DICT
    if is_positional and len(space.variables) == len(named):
        named = dict(zip(space.variables, named.values(), strict=True))
    bounds = run.problem.bounds if is_positional else None
    if bounds is not None and len(bounds[0]) not in (1, len(named)):
        bounds = None
    columns = {}
    declared = [name for name in space.variables if name in named]
    for gene, name in enumerate(dict.fromkeys([*declared, *named])):
        scale = space.variables.get(name, _UNDECLARED)
        if bounds is not None:
            scale = _within(scale, *(float(side[gene % len(side)]) for side in bounds))
        columns[name] = Column(name, _chosen(named[name], scale.choices), scale)
    return columns


def _fits_a_float(value: Any) -> bool:
    return isinstance(value, Real) and not abs(value) > 1e308  # type: ignore[operator]


def _within(scale: Variable, lower: float, upper: float) -> Variable:
    """The variable with the run's common bounds where it has none of its own."""
    low, high = scale.lower, scale.upper
    if low is None and (lower > 0 or not scale.log) and (high is None or lower <= high):
        low = lower
    if high is None and (low is None or low <= upper):
        high = upper
    return replace(scale, lower=low, upper=high)


def _chosen(values: Array, choices: tuple[Any, ...] | None) -> Array:
    """Genes that number a variable's named choices, as those names."""
    if not choices or values.dtype == object or not all(isinstance(c, str) for c in choices):
        return values
    is_index = np.isin(values, np.arange(len(choices))).all()
    return np.array(choices, object)[values.astype(np.int64)] if is_index else values
