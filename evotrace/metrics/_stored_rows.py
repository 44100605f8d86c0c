"""A matrix of genomes that stays in the store, and what can be learnt of one block by block."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from evotrace.errors import InputError
from evotrace.metrics._arrays import Array, FloatArray, IntArray
from evotrace.model import Genomes

HELD_GENES = 1 << 25
"""Up to this many genes are held in memory: 256 MiB as floats."""

BLOCK_GENES = 1 << 22
_FOLDED_WIDTH = 1024


@dataclass(frozen=True)
class StoredRows:
    """Some of a run's genomes, read when they are indexed.

    Attributes:
        ids: The individual of each row, ascending.
        convert: Applied to the rows as they are read.
    """

    genomes: Genomes
    ids: IntArray
    convert: Callable[[Array], Array] = np.asarray

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: slice | IntArray) -> Array:
        return self.convert(self.genomes[self.ids[rows]])

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self), *self.genomes.shape[1:])

    @property
    def dtype(self) -> np.dtype[Any]:
        return self[:0].dtype

    @property
    def is_small(self) -> bool:
        """Whether to hold them. A few genes take less room than a run's other arrays do."""
        return self.genomes.width <= 4 or len(self) * self.genomes.width <= HELD_GENES

    def whole(self) -> Array:
        """All the rows, for a distance that cannot do with a part."""
        import psutil

        size = len(self) * self.genomes.width * self.dtype.itemsize
        if size > (memory := psutil.virtual_memory().total) / 2:
            raise InputError(
                f"it would hold all {size / 2**30:,.1f} GB of genomes at once, and this machine "
                f"has {memory / 2**30:,.1f} GB; 'euclidean' and 'manhattan' have no such limit"
            )
        whole = np.empty(self.shape, self.dtype)
        for block in blocks_of(len(self), self.genomes.width):
            whole[block] = self[block]
        return whole


def blocks_of(count: int, width: int, genes: int | None = None) -> Iterator[slice]:
    """So many rows of this width, some at a time."""
    step = max(1, (genes or BLOCK_GENES) // max(width, 1))
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def column_extremes(blocks: Iterable[Array]) -> tuple[FloatArray, FloatArray]:
    """The least and the greatest of each column; NaN where it holds one."""
    low, high = np.array([np.inf]), np.array([-np.inf])
    for block in blocks:
        # numpy is slow to reduce narrow rows, so several are laid side by side.
        fold = max(1, min(_FOLDED_WIDTH // max(block.shape[1], 1), len(block)))
        cut = len(block) // fold * fold
        folded, rest = block[:cut].reshape(cut // fold, -1), block[cut:]
        lows, highs = (side.reshape(fold, -1) for side in (folded.min(axis=0), folded.max(axis=0)))
        low = np.minimum(low, np.vstack([lows, rest]).min(axis=0))
        high = np.maximum(high, np.vstack([highs, rest]).max(axis=0))
    return low, high
