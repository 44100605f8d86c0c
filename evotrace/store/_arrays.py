"""Reading rows of one array from its chunks, with damage reported by file name."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from evotrace._interrupts import pass_on
from evotrace.errors import StoreError
from evotrace.model import Array, ArraySpec, IntArray, Mark
from evotrace.store._chunks import chunk_name, chunk_rows, decode_chunk, row_bytes
from evotrace.store._location import Location

_UNCHECKED_BYTES = 64 << 20
_CHUNKS_WITHOUT_THREADS = 8
_LOCAL_THREADS, _REMOTE_THREADS = 4, 16
_NEVER_NEGATIVE = ("parentage", "parents", "members", "_end", "_id", "_code", Mark.ADOPTED.array)


class StoredArray:
    """An array's committed rows, followed by those that only the journal holds."""

    def __init__(
        self,
        location: Location,
        key: str,
        spec: ArraySpec,
        n_committed: int,
        journalled: Array,
        is_format_1: bool,
    ) -> None:
        self._location, self._key, self._spec = location, key, spec
        self._n_committed, self._journalled = n_committed, journalled
        self._is_format_1 = is_format_1
        self._size = chunk_rows(spec)

    def read(self, rows: slice | IntArray) -> Array:
        """Beyond the result, this holds one chunk per thread in memory."""
        length = self._n_committed + len(self._journalled)
        if isinstance(rows, slice):
            start, stop, step = rows.indices(length)
            if step == 1:
                return self._between(start, max(start, stop))
            rows = np.arange(start, stop, step)
        ids = np.asarray(rows, np.int64)
        if len(ids) and not 0 <= ids.min() <= ids.max() < length:
            raise IndexError(f"{self._key} has {length} rows; got {rows}.")
        return self._at(ids)

    def _between(self, start: int, stop: int) -> Array:
        result = self._allocate(stop - start)
        end = max(start, min(stop, self._n_committed))
        if end < stop:
            result[end - start :] = self._journalled[end - self._n_committed :][: stop - end]

        def fill(first: int) -> None:
            low, high = max(start, first), min(end, first + self._size)
            part = result[low - start : high - start]
            chunk = self._chunk(first // self._size, part if low == first else None)
            if chunk is not part:
                part[:] = chunk[low - first : high - first]

        if start < end:
            self._each(fill, range(start - start % self._size, end, self._size))
        return result

    def _at(self, ids: IntArray) -> Array:
        result = self._allocate(len(ids))
        chunks = np.where(ids < self._n_committed, ids // self._size, -1)
        order = np.argsort(chunks, kind="stable")
        ends = np.append(np.flatnonzero(np.diff(chunks[order])) + 1, len(ids))

        def fill(group: int) -> None:
            places = order[ends[group - 1] if group else 0 : ends[group]]
            if (index := int(chunks[places[0]])) < 0:
                result[places] = self._journalled[ids[places] - self._n_committed]
            else:
                result[places] = self._chunk(index)[ids[places] - index * self._size]

        if len(ids):
            self._each(fill, range(len(ends)))
        return result

    def _allocate(self, count: int) -> Array:
        # Never allocate much on the word of the metadata alone.
        if count * row_bytes(self._spec) > _UNCHECKED_BYTES and self._n_committed:
            key = self._chunk_key((self._n_committed - 1) // self._size)
            if not self._location.exists(key):
                raise StoreError(f"{self._location.name(key)} is missing.")
        return np.empty((count, *self._spec.row_shape), self._spec.dtype)

    def _each(self, work: Callable[[int], None], items: Sequence[int]) -> None:
        is_local = self._location.is_local
        if len(items) <= (_CHUNKS_WITHOUT_THREADS if is_local else 1):
            return _in_turn(work, items)
        from concurrent.futures import ThreadPoolExecutor

        count = _LOCAL_THREADS if is_local else _REMOTE_THREADS
        with ThreadPoolExecutor(count) as pool:
            list(pool.map(partial(_in_turn, work), [items[k::count] for k in range(count)]))
        return None

    def _chunk_key(self, index: int) -> str:
        return f"{self._key}/{chunk_name(self._spec, index)}"

    def _chunk(self, index: int, into: Array | None = None) -> Array:
        key = self._chunk_key(index)
        if (content := self._location.read(key)) is None:
            raise StoreError(f"{self._location.name(key)} is missing.")
        try:
            rows = decode_chunk(self._spec, content, into)
        except (ValueError, IndexError, RuntimeError) as error:
            pass_on(error)
            raise StoreError(f"{self._location.name(key)} is damaged: {error}.") from error
        count = min(self._size, self._n_committed - index * self._size)
        if len(rows) < count or (self._is_format_1 and self._is_padding(rows[count - 1])):
            raise StoreError(
                f"{self._location.name(self._key)} is damaged: it has fewer rows than its run. "
                "If the store was copied while it was being written, copy it again."
            )
        return rows

    def _is_padding(self, row: Array) -> bool:
        """Format 1's chunks do not count their rows, so only values that no row has can tell."""
        first = np.ravel(row)[:1]
        if self._key.endswith(_NEVER_NEGATIVE):
            return bool(first[0] < 0)
        return first.dtype == np.float64 and bool(first.view(np.int64)[0] == -1)


def _in_turn(work: Callable[[int], None], items: Sequence[int]) -> None:
    for item in items:
        work(item)
