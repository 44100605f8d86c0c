"""The rows since the last commit.

A commit takes milliseconds, too long for every generation. Appending to one file takes
microseconds, and readers add what they find there to the last commit.

Commits are numbered. The records that follow commit ``n`` go to the file for ``n % 2``, so
that those before it stay whole for as long as it is being written. Overwriting a file is quicker
than growing one, and old records show their age.
"""

import io
import json
import os
import struct
from collections.abc import Iterator, Sequence
from typing import IO, Any

import google_crc32c
import numpy as np

from evotrace.model import Array, ArraySpec
from evotrace.store import _disk
from evotrace.store._chunks import row_bytes
from evotrace.store._documents import array_spec

JOURNALS = ".journal-0", ".journal-1"
FORMAT_1_JOURNAL = ".journal"

_FRAME = struct.Struct("<QI")  # size and checksum
# The commit that a record follows, the rows of all arrays before it, and the size of its changes.
_HEAD = struct.Struct("<QQQ")
_JOINED_BYTES = 16 << 20


class Journal:
    """The writing end."""

    def __init__(self) -> None:
        self._descriptor: int | None = None
        self._open_for: tuple[str, int] | None = None
        self._position: int | None = None  # None after a write that did not finish

    def is_open(self, folder: str, commit: int) -> bool:
        return self._open_for == (folder, commit)

    def open(self, folder: str, commit: int) -> None:
        self.close()
        flags = os.O_WRONLY | os.O_CREAT | _disk.BINARY
        self._descriptor = os.open(f"{folder}/{JOURNALS[commit % 2]}", flags, 0o666)
        self._open_for, self._position = (folder, commit), 0

    def write(
        self,
        offset: int,
        n_rows_before: int,
        changes: bytes,
        sizes: Sequence[int],
        parts: Sequence[Any],
        n_bytes: int,
    ) -> int:
        """Write a record at an offset, and give the offset of the next.

        Args:
            offset: The end of the last whole record.
            n_rows_before: The sum of the arrays' lengths before this record.
            changes: JSON, with the attributes and the list of arrays if they have changed.
            sizes: The new rows of each array.
            parts: Those rows, array by array.
            n_bytes: About how large they are.
        """
        descriptor, open_for = self._descriptor, self._open_for
        assert descriptor is not None and open_for is not None
        position, self._position = self._position, None
        if position != offset:
            os.lseek(descriptor, offset, os.SEEK_SET)
        head = _HEAD.pack(open_for[1], n_rows_before, len(changes))
        head += changes + struct.pack(f"<{len(sizes)}Q", *sizes)
        if n_bytes <= _JOINED_BYTES:
            pieces: list[Any] = [frame(b"".join([head, *parts]))]
        else:  # without a copy
            arrays = [np.frombuffer(part, np.uint8) for part in (head, *parts)]
            checksum = 0
            for array in arrays:
                checksum = google_crc32c.extend(checksum, array)
            pieces = [_FRAME.pack(sum(map(len, arrays)), checksum), *[a.data for a in arrays]]
        for piece in pieces:
            _disk.write_all(descriptor, piece)
            offset += len(piece)
        self._position = offset
        return offset

    def sync(self) -> None:
        if self._descriptor is not None:
            os.fsync(self._descriptor)

    def close(self) -> None:
        descriptor, self._descriptor, self._open_for = self._descriptor, None, None
        if descriptor is not None:
            os.close(descriptor)


class JournalledRows:
    """The reading end: a run's last commit, brought up to date record by record.

    Attributes:
        attributes: The run's attributes after the records so far.
        specs: Its arrays.
        lengths: Their lengths.
    """

    def __init__(
        self, attributes: dict[str, Any], specs: dict[str, ArraySpec], lengths: dict[str, int]
    ) -> None:
        self.attributes, self.specs, self.lengths = dict(attributes), specs, dict(lengths)
        self._widths = list(map(row_bytes, specs.values()))
        self._n_rows = sum(lengths.values())
        # For each array, each record's bytes with where its rows lie in them.
        self._parts: dict[str, list[tuple[bytes, int, int]]] = {}

    def add(self, file: IO[bytes], commit: int) -> None:
        """Take in the records that follow a commit, as far as they are whole and leave no gap."""
        for body in _frames_in(file):
            follows, n_rows_before, n_changes = _HEAD.unpack_from(body)
            if (follows, n_rows_before) != (commit, self._n_rows):
                return
            if n_changes:
                self._change(json.loads(body[_HEAD.size : _HEAD.size + n_changes]))
            if not self._add_rows(body, _HEAD.size + n_changes):
                raise ValueError("a record of its journal has the wrong size")

    def add_format_1(self, file: IO[bytes]) -> None:
        """Its records name no commit and no arrays, so older ones show only by their place."""
        for body in _frames_in(file):
            if int.from_bytes(body[:8], "little") == self._n_rows and not self._add_rows(body, 8):
                return

    def extend(self, changes: dict[str, Any], rows: dict[str, Array]) -> None:
        """Take in a record that never reached the journal."""
        self._change(changes)
        for name, values in rows.items():
            self._parts.setdefault(name, []).append((values.tobytes(), 0, values.nbytes))
            self.lengths[name] += len(values)

    def rows(self, name: str) -> Array:
        spec, parts = self.specs[name], self._parts.get(name, [])
        if len(parts) != 1:
            joined = b"".join([memoryview(body)[start:stop] for body, start, stop in parts])
            self._parts[name] = parts = [(joined, 0, len(joined))]
        body, start, stop = parts[0]
        return np.frombuffer(memoryview(body)[start:stop], spec.dtype).reshape(-1, *spec.row_shape)

    def _change(self, changes: dict[str, Any]) -> None:
        if arrays := changes.pop("arrays", None):
            specs = {name: array_spec(name, dtype, *shape) for name, dtype, shape in arrays}
            if not self.specs.items() <= specs.items():
                raise ValueError("its journal changes an array")
            self.specs, self._widths = specs, list(map(row_bytes, specs.values()))
            self.lengths = dict.fromkeys(specs, 0) | self.lengths
        merged = self.attributes | changes
        self.attributes = {name: value for name, value in merged.items() if value is not None}

    def _add_rows(self, body: bytes, offset: int) -> bool:
        count = len(self._widths)
        if len(body) < offset + 8 * count:
            return False
        sizes = struct.unpack_from(f"<{count}Q", body, offset)
        offset += 8 * count
        spans = [size * width for size, width in zip(sizes, self._widths, strict=True)]
        if len(body) != offset + sum(spans):
            return False
        for name, size, span in zip(self.specs, sizes, spans, strict=True):
            if size:
                self._parts.setdefault(name, []).append((body, offset, offset + span))
                self.lengths[name] += size
                offset += span
        self._n_rows += sum(sizes)
        return True


def frame(body: bytes) -> bytes:
    """Wrap a record so that a reader can tell whether all of it was written."""
    return _FRAME.pack(len(body), google_crc32c.value(body)) + body


def frames(raw: bytes) -> Iterator[tuple[bytes, int]]:
    """The leading whole records of a file of frames, each with the space that it takes."""
    return ((body, _FRAME.size + len(body)) for body in _frames_in(io.BytesIO(raw)))


def _frames_in(file: IO[bytes]) -> Iterator[bytes]:
    left = file.seek(0, os.SEEK_END)
    file.seek(0)
    while len(head := file.read(_FRAME.size)) == _FRAME.size:
        size, checksum = _FRAME.unpack(head)
        left -= _FRAME.size + size
        if not size or left < 0 or google_crc32c.value(body := file.read(size)) != checksum:
            return
        yield body
