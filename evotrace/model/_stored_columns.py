"""The columns of a matrix of genomes, read from the store when they are too large to hold."""

from typing import Any, cast

import numpy as np
from numpy.typing import DTypeLike

from evotrace.model._genomes import Genomes
from evotrace.model._schema import Array

_HELD_BYTES = 256 << 20
_REMEMBERED_BYTES = 64 << 20


class StoredColumn:
    """One gene of every individual, indexed like an array."""

    ndim = 1

    def __init__(self, table: "_Table", gene: int) -> None:
        self._table, self._gene = table, gene
        self.dtype = table.genomes.dtype

    def __len__(self) -> int:
        return len(self._table.genomes)

    def __getitem__(self, rows: Any) -> Any:
        return self._table.read(rows, self._gene)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)


class _Table:
    """Remembers the latest rows, since callers ask each column in turn for the same ones."""

    def __init__(self, genomes: Genomes, width: int) -> None:
        self.genomes, self._width = genomes, width
        self._recent: dict[bytes, Array] = {}

    def read(self, rows: Any, gene: int) -> Any:
        ids = self.genomes.ids(rows)
        if ids.size * self._width * self.genomes.dtype.itemsize > _REMEMBERED_BYTES:
            return self.genomes.columns(slice(gene, gene + 1), ids.ravel()).reshape(ids.shape)
        if (block := self._recent.pop(key := ids.tobytes(), None)) is None:
            block = self.genomes.columns(slice(self._width), ids.ravel())
        room = _REMEMBERED_BYTES - block.nbytes
        while sum(each.nbytes for each in self._recent.values()) > room:
            del self._recent[next(iter(self._recent))]
        self._recent[key] = block
        return block[:, gene].reshape(ids.shape).copy()[()]


def first_columns(genomes: Genomes, most: int | None) -> list[Array]:
    """The first ``most`` columns, or with None all of them, in memory whatever their size."""
    size = len(genomes) * genomes.dtype.itemsize
    if most is None or size * genomes.width <= _HELD_BYTES:
        return list(genomes.matrix().T[:most])
    width = min(most, genomes.width)
    if size * width <= _HELD_BYTES:
        return list(genomes.columns(slice(width)).T)
    table = _Table(genomes, width)
    return [cast(Array, StoredColumn(table, gene)) for gene in range(width)]
