"""Pairing an objective's result with its genome, or with each genome of a batch."""

import numbers
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

import numpy as np

from evotrace._interrupts import pass_on
from evotrace.errors import InputError
from evotrace.model import Array, CaveatCode
from evotrace.recording import as_array, as_matrix

Layout = bool | Literal["rows", "columns"] | None
FEWEST_IN_BATCH = 4
# A vector that gives as many values is a batch of numbers, from this length on.
_FEWEST_NUMBERS = 8
_SQUARE = (
    "The objective was given a square table, which is read as a genome in each row. Pass "
    'vectorized="rows" or "columns" to objective to settle that.'
)
_FEW = (
    "The objective gave a few values for a table, which is read as a batch of genomes. Pass "
    "vectorized=False to objective if it is one genome with several objectives, or else True."
)


def selecting_fitness(selector: Any) -> Callable[[Any], Any]:
    """What picks the fitness from a result, as the user has asked."""
    if callable(selector):
        return selector  # type: ignore[no-any-return]
    if not isinstance(selector, int | str):
        raise InputError(f"fitness must be a position, a name or a function; got {selector!r:.80}.")
    return lambda result: (
        result[selector]
        if isinstance(selector, int) or isinstance(result, Mapping)
        else getattr(result, selector)
    )


def as_values(result: Any) -> tuple[Array, bool]:
    """A copy of the result as floats, and whether it is plainly one genome's objectives."""
    is_single = False
    if isinstance(result, tuple) and len(result) > 1:
        if not all(_is_like(part, result[0]) for part in result[1:]):
            result = result[0]  # a value, with its gradient or other details
        elif getattr(result[0], "shape", ()):
            result = np.column_stack([as_array(part) for part in result])  # objectives of a batch
        else:
            is_single = True
    try:
        return np.array(as_array(result), np.float64), is_single
    except (TypeError, ValueError) as error:
        pass_on(error)
        raise InputError(
            f"it returns a {type(result).__name__}, not numbers. Say where the fitness is in it, "
            "as in objective(fitness=lambda result: ...)."
        ) from None


def _is_like(part: Any, first: Any) -> bool:
    """Whether a part of a result is one more objective."""
    is_numeric = isinstance(part, numbers.Real) or hasattr(part, "__array__")
    return is_numeric and tuple(getattr(part, "shape", ())) == tuple(getattr(first, "shape", ()))


class Pairer:
    """Learns from one function's calls whether it takes batches, and which way they lie.

    Attributes:
        caveats: The readings that it had to choose without evidence.
    """

    def __init__(self, layout: Layout) -> None:
        if layout not in (None, True, False, "rows", "columns"):
            raise InputError(
                f'vectorized must be True, False, "rows" or "columns"; got {layout!r}.'
            )
        self._is_batch = None if layout is None else bool(layout)
        self._is_declared = isinstance(layout, str)
        self._by_columns = None if layout is None else layout == "columns"
        self._is_sure = False  # that it takes batches
        self.caveats: set[tuple[str, str]] = set()

    def rows(
        self, genome: Any, values: Array, is_single: bool
    ) -> Iterable[tuple[Any, list[float]]]:
        if not values.size:  # a batch with nothing left to evaluate
            return ()
        is_batch = False if is_single and self._is_batch is None else self._is_batch
        if is_batch is not False and values.ndim:
            for rows in self._readings(genome, values):
                for table in (values, values.T):
                    if len(rows) == len(table):
                        return zip(rows, table.reshape(len(rows), -1).tolist(), strict=True)
        if is_batch:
            raise InputError(f"{len(genome)} genomes gave a result of shape {values.shape}.")
        return [(genome, values.ravel().tolist())]

    def _readings(self, genome: Any, values: Array) -> list[Any]:
        matrix = _as_table(genome)
        if matrix is None:
            is_elementwise = isinstance(genome, np.ndarray) and genome.shape == values.shape
            if is_elementwise and genome.ndim == 1 and len(genome) >= _FEWEST_NUMBERS:
                self._is_sure = True
            return [genome] if self._is_batch or (is_elementwise and self._is_sure) else []
        if self._is_declared:
            return [matrix.T if self._by_columns else matrix]
        fits = [size in values.shape for size in matrix.shape]
        if matrix.shape[0] != matrix.shape[1] and any(fits):
            self._by_columns = not fits[0] or (values.ndim == 1 and len(values) != len(matrix))
        elif all(fits) and self._by_columns is None and len(matrix) > 1:
            self.caveats.add((CaveatCode.UNSURE_FITNESS, _SQUARE))
        if self._is_batch is None and any(fits) and values.ndim == 1:
            if len(values) >= FEWEST_IN_BATCH:
                self._is_sure = True
            elif len(values) > 1 and not self._is_sure:
                self.caveats.add((CaveatCode.UNSURE_FITNESS, _FEW))
        return [matrix.T if self._by_columns else matrix]


def _as_table(genome: Any) -> Array | None:
    """A snapshot as an array, if it is a 2-D table of numbers."""
    if isinstance(genome, list | tuple) and genome and isinstance(genome[0], list | tuple):
        genome = as_matrix(genome)
    return genome if isinstance(genome, np.ndarray) and genome.ndim == 2 else None
