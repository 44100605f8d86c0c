"""One chunk of an array as a file: little-endian bytes, zstd and crc32c.

Zarr wants the last chunk padded to full size. Here the rows are compressed alone, and the padding
is added as zstd's run-length blocks (RFC 8878, section 3.1.1.2) after one empty block. Any decoder
gives the padded chunk, and ours can tell how many rows it really holds.
"""

import math
import struct

import google_crc32c
import numpy as np
from numcodecs import zstd

from evotrace.model import Array, ArraySpec

_MAGIC = b"\x28\xb5\x2f\xfd"
_HEADER = struct.Struct("<4s2sQ")  # magic number, flags and window, size of the content
_FLAGS_AND_WINDOW = b"\xc0\x50"  # a size of eight bytes; 1 MiB, the most that a padded chunk holds
_LAST, _RUN_LENGTH = 1, 2
_EMPTY_BLOCK, _EMPTY_LAST_BLOCK = b"\0\0\0", b"\1\0\0"
_MAX_BLOCK_BYTES = 1 << 17


def row_bytes(spec: ArraySpec) -> int:
    return np.dtype(spec.dtype).itemsize * math.prod(spec.row_shape)


def chunk_rows(spec: ArraySpec) -> int:
    """Rows per chunk: about 1 MiB, which lets zstd see a child and its parents together."""
    return max(1, min(1 << 16, (1 << 20) // row_bytes(spec)))


def chunk_name(spec: ArraySpec, index: int) -> str:
    return f"c.{index}" + ".0" * len(spec.row_shape)


def zstd_level(spec: ArraySpec) -> int:
    """Floats compress only by their repeats, which the fast level finds in a third of the time."""
    return -1 if spec.dtype.startswith("float") else 1


def encode_chunk(spec: ArraySpec, rows: Array) -> bytes:
    rows = np.ascontiguousarray(rows, np.dtype(spec.dtype).newbyteorder("<"))
    frame: bytes = zstd.compress(rows, zstd_level(spec))
    if missing := (chunk_rows(spec) - len(rows)) * row_bytes(spec):
        first, _ = _read_header(frame)
        last = _last_block(frame, first)
        parts = [_header(rows.nbytes + missing), frame[first:last], bytes([frame[last] & ~_LAST])]
        parts += [frame[last + 1 :], _EMPTY_BLOCK]
        fill = b"\xff" if rows.dtype.kind in "if" else b"\0"  # -1 or NaN
        while missing:
            size = min(missing, _MAX_BLOCK_BYTES)
            missing -= size
            parts += [(size << 3 | _RUN_LENGTH | (not missing)).to_bytes(3, "little"), fill]
        frame = b"".join(parts)
    return frame + _checksum(frame)


def decode_chunk(spec: ArraySpec, content: bytes, into: Array | None = None) -> Array:
    """The rows that a chunk holds. They are written to ``into`` if they fill it exactly.

    Raises:
        ValueError, IndexError or RuntimeError: The chunk is damaged.
    """
    frame = content[:-4]
    if not frame or _checksum(frame) != content[-4:]:
        raise ValueError("its checksum is wrong")
    first, size = _read_header(frame)
    if size != chunk_rows(spec) * row_bytes(spec):
        raise ValueError("its size is wrong")
    if frame[(end := _last_block(frame, first)) : end + 3] == _EMPTY_BLOCK:
        for block in range(end + 3, len(frame), 4):
            size -= int.from_bytes(frame[block : block + 3], "little") >> 3
        if size <= 0 or size % row_bytes(spec):
            raise ValueError("its padding is wrong")
        frame = _header(size) + frame[first:end] + _EMPTY_LAST_BLOCK
    dtype = np.dtype(spec.dtype).newbyteorder("<")
    if into is None or (into.nbytes, into.dtype) != (size, dtype):
        into = np.empty((size // row_bytes(spec), *spec.row_shape), dtype)
    zstd.decompress(frame, into)
    return into


def _checksum(frame: bytes) -> bytes:
    return int(google_crc32c.value(frame)).to_bytes(4, "little")


def _header(size: int) -> bytes:
    return _HEADER.pack(_MAGIC, _FLAGS_AND_WINDOW, size)


def _read_header(frame: bytes) -> tuple[int, int]:
    """Where a frame's first block begins, and the size of its content."""
    start = 5 if frame[4] & 0x20 else 6  # a frame of one segment names no window
    width = 1 << (frame[4] >> 6)
    size = int.from_bytes(frame[start : start + width], "little")
    return start + width, size + 256 * (width == 2)


def _last_block(frame: bytes, offset: int) -> int:
    """Where the last block begins, or the empty one before the padding."""
    while (header := int.from_bytes(frame[offset : offset + 3], "little")) and not header & _LAST:
        offset += 3 + (1 if header & 6 == _RUN_LENGTH else header >> 3)
    return offset
