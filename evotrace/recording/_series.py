"""One value per row, in segments that widen as the values demand."""

from typing import Any

import numpy as np

from evotrace.errors import InputError
from evotrace.model import Array, ArraySpec, Source, segment_name, segment_names
from evotrace.model.tokens import has_huge_integers
from evotrace.recording._encode import Encoder, as_matrix, numbers_as_rows
from evotrace.store import MAX_ROW_BYTES, RunWriter


class Series:
    """A run's genomes, or one extra column.

    Rows go into a matrix for as long as they fit it. When they do not, a wider matrix follows,
    and tokens hold what no matrix can. Earlier rows are never rewritten.
    """

    def __init__(self, name: str, writer: RunWriter, encoder: Encoder) -> None:
        self._name, self._writer, self._encoder = name, writer, encoder
        self._segments = list(segment_names(name, writer.specs))
        self._has_huge_integers = False
        self._began_with_numbers = False
        self._accepted: tuple[Any, ...] = ()  # the last dtype and row shape, known to fit

    def recall(self, source: Source) -> None:
        """Learn what a resumed run's stored rows allow."""
        self._has_huge_integers = any(
            has_huge_integers(source.read(name))
            for name in self._segments
            if name in source.specs and "int64" in source.specs[name].dtype
        )

    def rows(self, values: Any, as_vectors: bool = False) -> dict[str, Array]:
        """The rows that record these values. With ``as_vectors``, numbers become rows of one."""
        matrix = None if self._is_tokens else as_matrix(values)
        if matrix is not None:
            if as_vectors and matrix.ndim == 1:
                matrix = matrix[:, None]
                self._began_with_numbers |= not self._segments
            self._has_huge_integers |= has_huge_integers(matrix)
            if (matrix.dtype, matrix.shape[1:]) == self._accepted:
                return {self._segments[-1]: matrix}
            if (dtype := self._make_room(matrix)) is not None:
                return {self._segments[-1]: matrix.astype(dtype, copy=False)}
        tokens = self._encoder.tokens(
            numbers_as_rows(values) if self._began_with_numbers else values
        )
        if not self._is_tokens:
            self._add_segment(
                _code=ArraySpec("int32"), _value=ArraySpec("float64"), _end=ArraySpec("int64")
            )
        name = self._segments[-1]
        return {
            f"{name}_code": tokens.codes,
            f"{name}_value": tokens.values,
            f"{name}_end": tokens.ends + self._writer.lengths.get(f"{name}_code", 0),
        }

    @property
    def _is_tokens(self) -> bool:
        return bool(self._segments) and self._segments[-1] not in self._writer.specs

    def _make_room(self, matrix: Array) -> np.dtype[Any] | None:
        """Make the last segment one that holds the matrix and all before it. Give its dtype."""
        dtype, last = matrix.dtype, None
        if self._segments:
            last = self._writer.specs[self._segments[-1]]
            dtype = np.promote_types(last.dtype, dtype)
            if last.row_shape != matrix.shape[1:] or (
                dtype.kind == "f" and self._has_huge_integers
            ):
                return None
        if matrix[0].size * dtype.itemsize > MAX_ROW_BYTES:
            raise InputError(f"One genome has {matrix[0].size:,} values; the limit is 1 GB.")
        if last is None or dtype != last.dtype:
            self._add_segment(**{"": ArraySpec(dtype.name, matrix.shape[1:])})
        self._accepted = (dtype, matrix.shape[1:])
        return dtype

    def _add_segment(self, **specs: ArraySpec) -> None:
        name = segment_name(self._name, len(self._segments))
        self._writer.specs.update({name + suffix: spec for suffix, spec in specs.items()})
        self._segments.append(name)
