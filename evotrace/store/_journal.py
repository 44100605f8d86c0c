"""The rows since the last commit, kept so that a resumed run has no gap.

A commit takes milliseconds, too long for every generation, so a checkpoint can be ahead of
the last one. Appending to one file takes microseconds. The file's lock also tells others that
the run's writer is alive.
"""

import contextlib
import os
import struct
import sys
import time
import weakref
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import google_crc32c
import numpy as np

from evotrace.model import Array, ArraySpec
from evotrace.store._folder import write_all

if sys.platform != "win32":
    import fcntl

_NAME = ".journal"
_FRAME = struct.Struct("<QI")  # size and checksum
_open_journals: "weakref.WeakSet[Journal]" = weakref.WeakSet()


class Journal:
    """The open, locked journal of one run."""

    def __init__(self, run_folder: Path) -> None:
        """Raises BlockingIOError if another writer has the run."""
        self._path = run_folder / _NAME
        self._path.touch()
        self._file = self._path.open("r+b", buffering=0)
        for _ in range(5):  # a reader that asks whether the run is alive holds the lock briefly
            if _try_lock(self._file.fileno(), exclusive=True) is not False:
                break
            time.sleep(0.01)
        else:
            self._file.close()
            raise BlockingIOError(f"{run_folder} is being written")
        self._identity = os.fstat(self._file.fileno())
        _open_journals.add(self)

    def append(
        self,
        specs: Mapping[str, ArraySpec],
        before: Mapping[str, int],
        after: Mapping[str, int],
        batches: Sequence[Mapping[str, Array]],
    ) -> None:
        """Add the batches that took the arrays from the lengths before to those after."""
        sizes = [after.get(name, 0) - before.get(name, 0) for name in specs]
        head = struct.pack(f"<{len(sizes) + 1}Q", sum(before.values()), *sizes)
        parts: list[Any] = [rows[name] for name in specs for rows in batches if name in rows]
        write_all(self._file.fileno(), frame(b"".join([head, *parts])))

    def batches(self, specs: Mapping[str, ArraySpec]) -> Iterator[tuple[int, dict[str, Array]]]:
        """Each whole record: the sum of the arrays' lengths before it, and its rows."""
        for body, _ in frames(self._path.read_bytes()):
            first_row, *sizes = struct.unpack_from(f"<{len(specs) + 1}Q", body)
            offset, rows = 8 * (len(specs) + 1), {}
            if len(body) != offset + sum(
                size * np.empty(spec.row_shape, spec.dtype).nbytes
                for spec, size in zip(specs.values(), sizes, strict=True)
            ):
                return  # left from before a commit that added an array
            for (name, spec), size in zip(specs.items(), sizes, strict=True):
                rows[name] = np.ndarray((size, *spec.row_shape), spec.dtype, body, offset)
                offset += rows[name].nbytes
            yield first_row, rows

    def check_in_place(self) -> None:
        """Once a store is deleted or moved, a new run may take this one's path."""
        if not os.path.samestat(self._identity, self._path.stat()):
            raise OSError(f"{self._path.parent} has been replaced by another run")

    def rewind(self) -> None:
        """Start over. Overwriting is quicker than growing, and old records show their age."""
        self._file.seek(0)

    def release(self) -> None:
        self._file.close()

    def remove(self) -> None:
        with contextlib.suppress(OSError):
            try:
                self.check_in_place()
            finally:
                self.release()
            self._path.unlink()


def frame(body: bytes) -> bytes:
    """Wrap a record so that a reader can tell whether all of it was written."""
    return _FRAME.pack(len(body), google_crc32c.value(body)) + body


def frames(raw: bytes) -> Iterator[tuple[bytes, int]]:
    """The leading whole records of a file of frames, each with the space that it takes."""
    offset = 0
    while offset + _FRAME.size <= len(raw):
        size, checksum = _FRAME.unpack_from(raw, offset)
        offset += _FRAME.size + size
        body = raw[offset - size : offset]
        if not size or len(body) < size or google_crc32c.value(body) != checksum:
            return
        yield body, _FRAME.size + size


def is_being_written(store: str | os.PathLike[str], number: int) -> bool | None:
    """Whether a run's writer is alive; None where the file system cannot say."""
    folder = Path(store).expanduser() / str(number)
    try:
        # The store may have been given as the run's own folder.
        with ((folder if folder.is_dir() else folder.parent) / _NAME).open("rb") as file:
            is_free = _try_lock(file.fileno(), exclusive=False)
    except OSError:
        return None
    return None if is_free is None else not is_free


def _try_lock(descriptor: int, exclusive: bool) -> bool | None:
    if sys.platform != "win32":
        with contextlib.suppress(OSError):  # some network file systems have no locks
            try:
                mode = fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH
                fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
            return True
    return None


def _release_inherited() -> None:
    # An orphaned pool worker would otherwise make a killed run look alive.
    for journal in _open_journals:
        journal.release()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_release_inherited)
