"""Exact distances between vectors that are read from the store a block at a time."""

from collections.abc import Callable, Iterator

import numpy as np

from evotrace._progress import silenced, track
from evotrace.metrics import _stored_rows
from evotrace.metrics._arrays import FloatArray, IntArray, unit_of_vectors
from evotrace.metrics._metric import Metric, Nearest
from evotrace.metrics._stored_rows import blocks_of
from evotrace.metrics._vectors import Vectors

# The rows that each block is compared with may take the room of this many blocks.
_FIXED_BLOCKS = 4


class Streamed(Metric):
    """A distance of ``Vectors``, with no more than a few blocks of them in memory.

    Args:
        sample: Any rows under that distance, which give its kind and scale.
        read: The vectors with these ids, as a new array of finite floats.
        ids: The id of each point.
        sizes: The largest magnitude of each variable.
    """

    def __init__(
        self,
        sample: Vectors,
        read: Callable[[IntArray], FloatArray],
        ids: IntArray,
        sizes: FloatArray,
    ) -> None:
        self._sample, self._read, self._ids, self._sizes = sample, read, ids, sizes
        self._unit, self._width = unit_of_vectors(sizes, sample.scale), len(sizes)
        self._remembered = np.array([-1]), np.empty((1, 0))
        self.scale = sample.scale
        for name in "discrete", "counts_differences", "sample_size", "pair_cost", "pair_budget":
            setattr(self, name, getattr(sample, name))

    def __len__(self) -> int:
        return len(self._ids)

    def take(self, ids: IntArray) -> "Streamed":
        return Streamed(self._sample, self._read, self._ids[ids], self._sizes)

    def gathered(self, ids: IntArray) -> tuple[Metric, IntArray]:
        distinct, places = np.unique(ids, return_inverse=True)
        if len(distinct) * self._width > _stored_rows.HELD_GENES:
            return self, ids
        x = np.empty((len(distinct), self._width))
        for block in blocks_of(*x.shape):
            x[block] = self.rows(distinct[block])
        return self._sample.with_rows(x), places.reshape(ids.shape)

    def rows(self, ids: IntArray) -> FloatArray:
        """The vectors of these points."""
        known, vectors = self._remembered
        if ids[0] in known and np.array_equal(
            known[places := np.searchsorted(known[:-1], ids)], ids
        ):
            return vectors[places]
        return self._read(self._ids[ids])

    def between(self, a: IntArray, b: IntArray) -> FloatArray:
        if len(b) > len(a) and len(b) * self._width > _stored_rows.BLOCK_GENES:
            return np.ascontiguousarray(self.between(b, a).T)
        self._remember(b)
        out = np.empty((len(a), len(b)))
        for group in self._groups(len(b)):
            for block, piece, fixed in self._beside(b[group], a):
                out[block, group] = piece.between(np.arange(block.stop - block.start), fixed)
        out *= self._unit
        return out

    def paired(self, a: IntArray, b: IntArray) -> FloatArray:
        out = np.empty(len(a))
        for block in blocks_of(len(a), self._width):
            distinct, places = np.unique(np.append(a[block], b[block]), return_inverse=True)
            x = self.rows(distinct)
            x *= 1 / self._unit
            piece = self._sample.with_rows(x, is_squarable=True)
            out[block] = piece.paired(*places.reshape(2, -1)) * self._unit
        return out

    def nearest(self, queries: IntArray, limits: IntArray) -> Nearest:
        best, neighbour = np.full(len(queries), np.inf), np.full(len(queries), -1)
        for group in self._groups(len(queries)):
            ours, theirs, ends = best[group], neighbour[group], limits[group]
            blocks = self._beside(queries[group], np.arange(ends[-1]), "Measuring novelty")
            for block, piece, fixed in blocks:
                rest = slice(np.searchsorted(ends, block.start, side="right"), None)
                within = np.minimum(ends[rest], block.stop) - block.start
                with silenced():
                    distances, closest = piece.nearer(fixed[rest], within, ours[rest])
                is_nearer = (closest >= 0) & (distances < ours[rest])
                ours[rest][is_nearer] = distances[is_nearer]
                theirs[rest][is_nearer] = block.start + closest[is_nearer]
        return best * self._unit, neighbour

    def _remember(self, ids: IntArray) -> None:
        """Keep these rows if they are few. A map compares every block with the same landmarks."""
        if 0 < len(ids) * self._width <= _stored_rows.BLOCK_GENES:
            distinct = np.unique(ids)
            if not np.array_equal(distinct, self._remembered[0]):
                self._remembered = distinct, self.rows(distinct)

    def _groups(self, count: int) -> Iterator[slice]:
        return blocks_of(count, self._width, _FIXED_BLOCKS * _stored_rows.BLOCK_GENES)

    def _beside(
        self, fixed: IntArray, others: IntArray, task: str | None = None
    ) -> Iterator[tuple[slice, Vectors, IntArray]]:
        """Each block of the others, newest first, in one matrix with the fixed points.

        It gives the block, that matrix in ``_unit``, and the fixed points' rows. The block's
        rows come first.
        """
        blocks = list(blocks_of(len(others), self._width))
        room = blocks[0].stop if blocks else 0
        x = np.zeros((room + len(fixed), self._width))
        piece = self._sample.with_rows(x, is_squarable=True)
        for part in blocks_of(len(fixed), self._width):
            np.multiply(self.rows(fixed[part]), 1 / self._unit, out=x[room:][part])
        for block in track(blocks[::-1], task) if task else blocks[::-1]:
            np.multiply(self.rows(others[block]), 1 / self._unit, out=x[: block.stop - block.start])
            yield block, piece, room + np.arange(len(fixed))
