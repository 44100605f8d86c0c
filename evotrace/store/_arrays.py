"""Reading arrays through zarr, with damage reported by file name."""

from collections.abc import Mapping
from typing import Any

import google_crc32c
import numpy as np
import zarr
from zarr.abc.buffer import Buffer, BufferPrototype
from zarr.buffer import default_buffer_prototype
from zarr.storage import MemoryStore, StorePath

from evotrace.errors import StoreError
from evotrace.model import Array, ArraySpec, IntArray, Mark
from evotrace.store._documents import (
    array_document,
    chunk_name,
    chunk_rows,
    looks_like_padding,
    row_bytes,
)
from evotrace.store._location import Location

_UNCHECKED_BYTES = 64 << 20
_MARKED = tuple(mark.array for mark in Mark)
_NEVER_NEGATIVE = ("parentage", "parents", "members", "_end", "_id", "_code", *_MARKED)


def read_rows(
    location: Location,
    prefix: str,
    name: str,
    spec: ArraySpec,
    lengths: Mapping[str, int],
    rows: slice | IntArray,
) -> Array:
    """Read rows of one array."""
    count = len(range(lengths[name])[rows] if isinstance(rows, slice) else rows)
    if not count:
        return np.empty((0, *spec.row_shape), spec.dtype)
    if count * row_bytes(spec) > _UNCHECKED_BYTES:
        # Never allocate on the word of the metadata alone.
        for index in range(-(-lengths[name] // chunk_rows(spec))):
            key = f"{prefix}{name}/{chunk_name(spec, index)}"
            if not location.exists(key):
                raise StoreError(f"{location.path}/{key} is missing.")
    # The metadata is rebuilt from the checksummed table, so a store cannot name its own codecs.
    document = array_document(name, spec, lengths)
    array = zarr.Array.from_dict(StorePath(_CheckedChunks(location), prefix + name), document)
    try:
        values = np.asarray(array.oindex[rows])
    except (RuntimeError, ValueError) as error:
        raise StoreError(f"{location.path}/{prefix}{name} is damaged: {error}") from error
    if _holds_padding(name, values):
        raise StoreError(
            f"{location.path}/{prefix}{name} is damaged: it has fewer rows than its run. If the "
            "store was copied while it was being written, copy it again."
        )
    return values


def _holds_padding(name: str, values: Array) -> bool:
    """A chunk from an earlier commit has a right checksum, but padding where the new rows are."""
    return bool(values.min() < 0) if name.endswith(_NEVER_NEGATIVE) else looks_like_padding(values)


class _CheckedChunks(MemoryStore):
    """Serves chunks to zarr, which would read a missing one as its fill value."""

    def __init__(self, location: Location) -> None:
        super().__init__(read_only=True)
        self._location = location

    async def get(
        self, key: str, prototype: BufferPrototype | None = None, byte_range: Any = None
    ) -> Buffer:
        return self.get_sync(key, prototype=prototype)

    def get_sync(
        self, key: str, *, prototype: BufferPrototype | None = None, byte_range: Any = None
    ) -> Buffer:
        content = self._location.read(key)
        if content is None:
            raise StoreError(f"{self._location.path}/{key} is missing.")
        if len(content) <= 4 or google_crc32c.value(content[:-4]) != int.from_bytes(
            content[-4:], "little"
        ):
            raise StoreError(f"{self._location.path}/{key} is damaged: its checksum is wrong.")
        prototype = prototype or default_buffer_prototype()
        return prototype.buffer.from_bytes(content)
