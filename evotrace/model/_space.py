"""The search space, told from the whole run's genomes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from evotrace.model import tokens as _tokens
from evotrace.model._genomes import Genomes
from evotrace.model._lines import is_in_lines
from evotrace.model._problem import Problem, Variable, as_bounds
from evotrace.model._schema import Array, FloatArray

Kind = Literal["real", "bit", "integer", "permutation", "mixed", "set", "sequence", "text", "tree"]


@dataclass(frozen=True)
class Space:
    """Where a run's genomes live.

    Attributes:
        kind: What the genomes are. It decides the default distance.
        n_variables: Variables per genome; None when they are ragged.
        lower: Lower bound of each variable, if known.
        upper: Upper bound of each variable, if known.
        distance: The distance that the user named when recording, if any.
        variables: The declared variables by name, in the order of the genes. Empty if none were.
    """

    kind: Kind
    n_variables: int | None
    lower: FloatArray | None = None
    upper: FloatArray | None = None
    distance: str | None = None
    variables: Mapping[str, Variable] = field(default_factory=dict)

    def name_of(self, gene: int) -> str:
        """The name of the variable at this place in a flat genome."""
        return list(self.variables)[gene] if self.variables else f"x{gene}"

    @classmethod
    def of(cls, genomes: Genomes, problem: Problem) -> "Space":
        """Tell the space from the genomes. Bounds and names that do not fit them are left out."""
        kind: Kind
        size: int | None
        if genomes.is_matrix:
            kind, size = _numeric_kind(genomes), genomes.width
        else:
            kind, size = _ragged_kind(genomes.tokens())
        variables, bounds = problem.variables or {}, problem.bounds
        if genomes.is_matrix and len(variables) != size:
            variables = {}
        if any(scale.lower is not None or scale.upper is not None for scale in variables.values()):
            bounds = _ranges(variables, bounds)
        if bounds is None or not genomes.is_matrix or len(bounds[0]) not in (1, size):
            return cls(kind, size, distance=problem.distance, variables=variables)
        lower, upper = as_bounds(bounds, size)
        if kind == "bit" and (lower.min() < 0 or upper.max() > 1):
            kind = "real" if genomes.dtype.kind == "f" else "integer"
        return cls(kind, size, lower, upper, problem.distance, variables)


def _ranges(
    variables: Mapping[str, Variable], bounds: tuple[FloatArray, FloatArray] | None
) -> tuple[FloatArray, FloatArray]:
    """Each variable's own range, and the common bounds where it has none."""
    if bounds is None or len(bounds[0]) not in (1, len(variables)):
        bounds = as_bounds((-np.inf, np.inf))
    lower, upper = np.array([(each.lower, each.upper) for each in variables.values()], float).T
    lower = np.where(np.isnan(lower), bounds[0], lower)
    return lower, np.maximum(lower, np.where(np.isnan(upper), bounds[1], upper))


def _numeric_kind(genomes: Genomes) -> Kind:
    if genomes.dtype == bool:
        return "bit"
    if not len(genomes) or not _is_whole(first := genomes.matrix(slice(1))[0]):
        return "real"
    items = np.sort(first)
    are_bits, are_orderings = True, len(items) > 1 and bool((np.diff(items) != 0).all())
    for block in genomes.blocks():
        if not _is_whole(block):
            return "real"
        are_bits = are_bits and bool(block.min() >= 0 and block.max() <= 1)
        are_orderings = are_orderings and bool((np.sort(block, axis=1) == items).all())
    return "bit" if are_bits else "permutation" if are_orderings else "integer"


def _is_whole(matrix: Array) -> bool:
    return matrix.dtype.kind != "f" or bool(
        np.isfinite(matrix).all() and (matrix == np.rint(matrix)).all()
    )


def _ragged_kind(tokens: _tokens.Tokens) -> tuple[Kind, int | None]:
    starts = np.concatenate([[0], tokens.ends[:-1]])
    heads = tokens.codes[starts]
    if (heads == _tokens.SET).all():
        return "set", None
    if (tokens.codes == _tokens.TREE).any():
        return "tree", None
    sizes = tokens.values[starts]
    same_size = bool((sizes == sizes[0]).all())
    if (heads == _tokens.DICT).all():
        # Records that hold a varying number of others, such as a user's own nodes, are ragged.
        nested = np.add.reduceat(tokens.codes == _tokens.DICT, starts, dtype=np.int64)
        return "mixed", int(sizes[0]) if same_size and not np.ptp(nested) else None
    is_list = np.isin(heads, (_tokens.LIST, _tokens.TUPLE))
    if same_size and is_list.all() and (tokens.ends - starts == sizes + 1).all():
        return "mixed", int(sizes[0])  # flat records of one length, not all numbers
    return "text" if is_in_lines(tokens) else "sequence", None
