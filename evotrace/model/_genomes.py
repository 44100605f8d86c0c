"""A run's genomes, read on demand."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from evotrace.errors import InputError
from evotrace.model._lines import in_lines
from evotrace.model._repeats import first_equal, first_equal_in_blocks, first_equal_row
from evotrace.model._schema import Array, IntArray, Source, segment_names
from evotrace.model.tokens import Symbol, Tokens

# Up to this size, reading everything once beats reading rows one at a time.
_READ_WHOLE_BYTES = 64 << 20
_BLOCK_BYTES = 16 << 20


class Genomes:
    """One value per individual, indexed like an array.

    Genomes that are all numbers of one shape form a matrix. Any others come back as plain
    lists, tuples, sets, dicts, strings and ``Tree`` objects.
    """

    def __init__(
        self, source: Source, series: str, symbols: Callable[[], Sequence[Symbol]]
    ) -> None:
        self._source = source
        self._symbols = symbols
        sizes = {
            name: source.lengths[name if name in source.specs else f"{name}_end"]
            for name in segment_names(series, source.specs)
        }
        self._segments = [name for name, size in sizes.items() if size]
        self._starts = np.cumsum([0, *(sizes[name] for name in self._segments)])
        self.is_matrix = all(name in source.specs for name in self._segments)

    def __len__(self) -> int:
        return int(self._starts[-1])

    def __repr__(self) -> str:
        kind = self.dtype if self.is_matrix else "ragged"
        return f"<Genomes {self.shape} {kind}>"

    @property
    def shape(self) -> tuple[int, ...]:
        """``(n, D)`` for a matrix and ``(n,)`` otherwise."""
        if not self._segments:
            return (0, 0)
        row = self._source.specs[self._segments[-1]].row_shape if self.is_matrix else ()
        return (len(self), *row)

    @property
    def width(self) -> int:
        """The number of genes in each row of the matrix."""
        return math.prod(self.shape[1:])

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type that holds every stored value; ``object`` when ragged."""
        if not self.is_matrix:
            return np.dtype(object)
        return np.dtype(self._source.specs[self._segments[-1]].dtype if self._segments else float)

    def __iter__(self) -> Iterator[Any]:
        for rows in self._spans(len(self), 16384):
            yield from self[rows]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if self.is_matrix:
            return np.array(self._whole, dtype)
        return np.fromiter(self, object, len(self))

    def __getitem__(self, key: Any) -> Any:
        if self.is_matrix and self._is_cheap:
            return self._whole[key].copy()
        rows, *within = key if isinstance(key, tuple) else (key,)
        ids = self.ids(rows)
        if self.is_matrix:
            local = np.arange(ids.size).reshape(ids.shape)
            picked = self._read(ids.ravel())
            is_in_order = isinstance(rows, slice) or (ids.ndim == 1 and not within)
            return picked[(slice(None) if is_in_order else local, *within)]
        if within:
            raise InputError("These genomes differ in shape, so index them by id alone.")
        tokens = self.tokens()
        return [tokens[i] for i in ids.ravel().tolist()] if ids.ndim else tokens[int(ids)]

    def matrix(self, ids: ArrayLike | slice | None = None) -> Array:
        """Genomes as an ``(n, D)`` array. Without ``ids`` it is shared: do not change it."""
        if not self.is_matrix:
            raise InputError("These genomes are not numbers of one shape, so they form no matrix.")
        rows = self._whole if ids is None else self[ids]
        return rows.reshape(len(rows), self.width)

    def blocks(self) -> Iterator[Array]:
        """The matrix, some rows at a time, without holding more of a large one."""
        return map(self.matrix, self._spans(len(self)))

    def columns(self, genes: slice, ids: IntArray | None = None) -> Array:
        """Some columns of the matrix, or of these rows of it, without holding the others."""
        ids = np.arange(len(self)) if ids is None else ids
        order = np.argsort(ids, kind="stable")  # so that each chunk is read once
        picked = np.empty((len(ids), len(range(self.width)[genes])), self.dtype)
        for rows in self._spans(len(ids)):
            picked[order[rows]] = self.matrix(ids[order[rows]])[:, genes]
        return picked

    def tokens(self) -> Tokens:
        """All genomes as one flat stream. Strings are all characters, or all lines."""
        return self._tokens

    def first_seen(self) -> IntArray:
        """For each genome, the id of the first equal one."""
        if not (self.is_matrix and len(self)):
            return first_equal(self.tokens().keys())
        if self._is_cheap:
            return first_equal_row(self.matrix())
        return first_equal_in_blocks(self.blocks())

    @property
    def _is_cheap(self) -> bool:
        size = math.prod(self.shape) * self.dtype.itemsize
        return "_whole" in vars(self) or size <= _READ_WHOLE_BYTES

    def _spans(self, count: int, most: int = _BLOCK_BYTES) -> Iterator[slice]:
        step = max(1, min(most, _BLOCK_BYTES // max(1, self.width * self.dtype.itemsize)))
        return (slice(start, start + step) for start in range(0, count, step))

    def ids(self, rows: Any) -> IntArray:
        """The ids that an index picks."""
        if rows is Ellipsis or isinstance(rows, slice):
            return np.arange(*(slice(None) if rows is Ellipsis else rows).indices(len(self)))
        ids = np.asarray(rows)
        if ids.dtype == bool and ids.shape == (len(self),):
            return np.flatnonzero(ids)
        if ids.size and ids.dtype.kind not in "iu":
            raise IndexError(f"Ids must be integers; got {ids.dtype}.")
        if ids.size and not -len(self) <= ids.min() <= ids.max() < len(self):
            raise IndexError(f"The run has {len(self)} individuals; got id {rows}.")
        ids = ids.astype(np.int64, copy=False)
        return np.where(ids < 0, ids + len(self), ids)

    def _read(self, ids: IntArray) -> Array:
        if len(self._segments) == 1:
            is_span = len(ids) and (np.diff(ids) == 1).all()  # which is read without a copy
            return self._source.read(
                self._segments[0], slice(ids[0], ids[-1] + 1) if is_span else ids
            )
        rows = np.empty((len(ids), *self.shape[1:]), self.dtype)
        segment = np.searchsorted(self._starts, ids, side="right") - 1
        for k in np.unique(segment):
            here = segment == k
            rows[here] = self._source.read(self._segments[k], ids[here] - self._starts[k])
        return rows

    @cached_property
    def _whole(self) -> Array:
        parts = [self._source.read(name) for name in self._segments] or [np.empty((0, 0))]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, dtype=self.dtype)

    @cached_property
    def _tokens(self) -> Tokens:
        read, symbols = self._source.read, list(self._symbols())
        parts = [
            Tokens.of_exact_matrix(read(name), symbols)
            if name in self._source.specs
            else Tokens(read(f"{name}_code"), read(f"{name}_value"), read(f"{name}_end"), symbols)
            for name in self._segments
        ]
        return in_lines(Tokens.join(parts or [Tokens.of_matrix(np.empty(0), symbols)]))
