"""A run's variables as named columns, whatever form its genomes have."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from evotrace.model._fields import fields_of
from evotrace.model._problem import Variable
from evotrace.model._repeats import first_equal
from evotrace.model._schema import Array, FloatArray, IntArray
from evotrace.model._stored_columns import first_columns
from evotrace.model.tokens import DICT

if TYPE_CHECKING:
    from evotrace.model._run import Run

_UNDECLARED = Variable()
_SAMPLE = 2_000


@dataclass(frozen=True, eq=False)
class Column:
    """One variable of every individual.

    Attributes:
        values: ``(n,)`` as recorded. An individual without the variable has NaN, or None in a
            column of objects. The array may be shared with the run, so do not change it. In a
            very large run it is read from the store when it is indexed.
        scale: Its bounds, whether it is logarithmic, and its choices, where they are known.
        space_kind: The kind of the run's genomes, which may tell its own without a search.
    """

    name: str
    values: Array
    scale: Variable = _UNDECLARED
    space_kind: str = "mixed"

    @cached_property
    def kind(self) -> Literal["real", "integer", "bit", "categorical"]:
        """What the values are. Floats that are all whole count as integers."""
        if self.categories is not None:
            return "categorical"
        if self.space_kind == "bit":
            return "bit"
        if self.space_kind in ("integer", "permutation"):
            return "bit" if (self.scale.lower, self.scale.upper) == (0, 1) else "integer"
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

    @property
    def is_log(self) -> bool:
        """Whether equal ratios of it are equal steps."""
        return self.scale.log and self.categories is None

    def positions(self, ids: IntArray | slice = slice(None)) -> FloatArray:
        """``numbers`` on its own scale: their logarithm if it is one. NaN where not finite."""
        with np.errstate(divide="ignore", invalid="ignore"):
            numbers = np.log10(self.numbers(ids)) if self.is_log else self.numbers(ids)
        return np.where(np.abs(numbers) < 1e300, numbers, np.nan)

    @cached_property
    def extent(self) -> tuple[float, float]:
        """Its bounds as ``positions``. For one that it lacks, the farthest value of a sample."""
        if self.categories is not None:
            return 0, max(len(self.categories) - 1, 0)
        rows = slice(_SAMPLE), slice(None, None, 1 + len(self.values) // _SAMPLE)
        seen = np.concatenate([self.positions(part) for part in rows])
        seen = np.zeros(1) if np.isnan(seen).all() else seen
        bounds = np.array([self.scale.lower, self.scale.upper], float)
        known = replace(self, values=bounds).positions()
        low, high = np.where(np.isnan(known), [np.nanmin(seen), np.nanmax(seen)], known).tolist()
        return low, max(low, high)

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
            distinct, codes = np.unique(self.values[:], return_inverse=True)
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


def variable_columns(run: "Run", most: int | None = None) -> dict[str, Column]:
    """The run's variables by name, the declared ones first and in their order.

    Vectors and flat lists have a variable for each gene, called ``x0``, ``x1``... unless they
    were named. A dict has one for each key that any individual has, and what is nested in it is
    called ``optimiser.rate`` or ``layers[0]``. Trees, sets, text and lists of varying length have
    no variables, and give an empty dict. With ``most``, only the first so many are given.
    """
    space = run.space
    if not len(run) or not (run.genomes.is_matrix or space.kind == "mixed"):
        return {}
    if run.genomes.is_matrix:
        named = {f"x{k}": values for k, values in enumerate(first_columns(run.genomes, most))}
        size, is_positional = run.genomes.width, True
    else:
        named = fields_of(run.genomes.tokens())
        size, is_positional = len(named), run.genomes.tokens().codes[0] != DICT
    if is_positional and len(space.variables) == size:
        named = dict(zip(space.variables, named.values(), strict=False))
    bounds = run.problem.bounds if is_positional else None
    if bounds is not None and len(bounds[0]) not in (1, size):
        bounds = None
    columns = {}
    declared = [name for name in space.variables if name in named]
    for gene, name in enumerate(list(dict.fromkeys([*declared, *named]))[:most]):
        scale = space.variables.get(name, _UNDECLARED)
        if bounds is not None:
            scale = _within(scale, *(float(side[gene % len(side)]) for side in bounds))
        columns[name] = Column(name, _chosen(named[name], scale.choices), scale, space.kind)
    return columns


def variable_names(run: "Run") -> list[str]:
    """The keys of ``variable_columns``, without reading a matrix of genomes."""
    if len(run) and run.genomes.is_matrix:
        return list(run.space.variables or map(run.space.name_of, range(run.genomes.width)))
    return list(variable_columns(run))


class NamedColumns(dict[str, Any]):
    """A table's columns. One whose name is taken or reserved gets a prefix, so none is lost."""

    def __init__(self, *reserved: str) -> None:
        super().__init__()
        self._reserved = {"id", *reserved}

    def free(self, prefix: str, name: str) -> str:
        """The name, with the prefix as often as it takes to be unused."""
        while name in self or name in self._reserved:
            name = f"{prefix}_{name}"
        return name

    def add(self, prefix: str, columns: Iterable[tuple[str, Array]]) -> None:
        for name, values in columns:
            self[self.free(prefix, name)] = values if values.ndim == 1 else list(values)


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
    is_index = np.isin(genes := values[:], np.arange(len(choices))).all()
    return np.array(choices, object)[genes.astype(np.int64)] if is_index else values
