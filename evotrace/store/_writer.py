"""Appending to a run's arrays and committing them crash-safely."""

import shutil
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import google_crc32c
import numpy as np
from numcodecs import zstd

from evotrace.model import Array, ArraySpec, Source
from evotrace.store._documents import (
    CORE_ARRAYS,
    DOCUMENT,
    array_document,
    chunk_name,
    chunk_rows,
    encode,
    looks_like_padding,
    run_document,
    zstd_level,
)
from evotrace.store._folder import find_run, publish_run, replace_file, staging_name
from evotrace.store._journal import Journal

_ARRAY_DOCUMENT_SECONDS = 2.0


class RunWriter:
    """The one writer of a run.

    State changes in single assignments, so a failed write or a Ctrl-C at any point leaves it
    consistent, and the next commit simply does the work again.

    Attributes:
        attributes: The run's metadata, written with each commit.
        specs: Every array. Add to it before appending rows to a new one.
        folder: The run's folder, from its first commit on.
        lengths: Rows so far in each array that has any, pending ones included.
    """

    def __init__(self, root: Path, attributes: dict[str, Any]) -> None:
        self.attributes = attributes
        self.specs: dict[str, ArraySpec] = dict(CORE_ARRAYS)
        self.folder: Path | None = None
        self.lengths: dict[str, int] = {}
        self.pending_bytes = 0
        self._root = root
        self._kept: dict[str, int] = {}
        self._committed: dict[str, int] = {}
        self._tails: dict[str, Array] = {}  # rows of each array's unfinished chunk
        self._documents: dict[str, dict[str, Any]] = {}
        self._pending: list[Mapping[str, Array]] = []
        self._journal: Journal | None = None
        # How many pending batches the journal holds, and the arrays' lengths after them.
        self._journalled: tuple[int, dict[str, int] | None] = 0, None
        self._documents_due = time.monotonic() + _ARRAY_DOCUMENT_SECONDS

    @classmethod
    def reopen(cls, source: Source) -> "RunWriter":
        """Take over a stored run, with the rows that only its journal holds pending.

        Raises:
            BlockingIOError: Its writer is alive.
        """
        writer = cls(Path(source.path), dict(source.attributes))
        writer.folder = writer._root / str(source.number)
        writer._journal = Journal(writer.folder)
        writer.specs = dict(source.specs)
        writer.lengths = writer._kept = writer._committed = dict(source.lengths)
        writer._journalled = 0, writer.lengths
        for name, length in source.lengths.items():
            start = length - length % chunk_rows(source.specs[name])
            writer._tails[name] = source.read(name, slice(start, length))
        for first_row, rows in writer._journal.batches(writer.specs):
            if first_row == sum(writer.lengths.values()):
                writer.append(rows)
        return writer

    @property
    def has_uncommitted_rows(self) -> bool:
        return sum(self._kept.values()) != sum(self._committed.values())

    def append(self, rows: Mapping[str, Array], keep: bool = True) -> None:
        """Queue rows for several arrays at once. They must be contiguous, and ours to keep.

        Without ``keep`` they are only counted, and so must all later rows be.
        """
        lengths, size = self.lengths.copy(), self.pending_bytes
        for name, values in rows.items():
            lengths[name] = lengths.get(name, 0) + len(values)
            size += values.nbytes + 128  # and what Python spends on each array
        self.lengths = lengths
        if keep:
            self._kept, self.pending_bytes = lengths, size
            self._pending.append(rows)

    def secure(self) -> bool:
        """Put the pending rows in the journal. False if only a commit can secure them."""
        start, before = self._journalled
        if self._journal is None or before is None or len(self.specs) != len(self._committed):
            return False
        self._journal.append(self.specs, before, self._kept, self._pending[start:])
        self._journalled = len(self._pending), self._kept
        return True

    def spill(self, durable: bool = False) -> dict[str, Array]:
        """Write the chunks that the pending rows fill, and give those rows. Publish nothing."""
        if self.folder is None:
            self._create()
        elif self._journal is not None:
            self._journal.check_in_place()
        for name in self.specs.keys() - self._documents.keys():
            Path(f"{self.folder}/{name}").mkdir(exist_ok=True)
        parts: dict[str, list[Array]] = {}
        for batch in self._pending:
            for name, values in batch.items():
                parts.setdefault(name, []).append(values)
        tails, fresh = dict(self._tails), {}
        for name, batches in parts.items():
            tail = tails.get(name, batches[0][:0])
            rows = np.concatenate([tail, *batches])
            size = chunk_rows(self.specs[name])
            first, n_full = (self._kept[name] - len(rows)) // size, len(rows) // size
            for k in range(n_full):
                self._write_chunk(name, first + k, rows[k * size : (k + 1) * size], durable)
            fresh[name] = rows[len(tail) :]
            tails[name] = rows[n_full * size :].copy() if n_full else rows
        # Rows that leave memory without passing the journal can only be secured by a commit.
        start, before = self._journalled
        journalled = 0, before if start == len(self._pending) else None
        self._tails, self._pending, self._journalled, self.pending_bytes = tails, [], journalled, 0
        return fresh

    def commit(self, durable: bool = False) -> None:
        """Publish the attributes and the rows, which must have been spilled.

        Args:
            durable: Also wait for the disk, so that the commit survives a power cut.
        """
        lengths = {name: self._kept.get(name, 0) for name in self.specs}
        for name, tail in self._tails.items():
            if len(tail) and lengths[name] != self._committed.get(name):
                index = lengths[name] // chunk_rows(self.specs[name])
                self._write_chunk(name, index, tail, durable)
        documents = self._describe(lengths)
        self._write_documents(self.folder, documents, only_new=True)
        replace_file(f"{self.folder}/{DOCUMENT}", run_document(self.attributes, documents), durable)
        self._committed, self._journalled = lengths, (0, lengths)
        if self._journal is not None:
            self._journal.rewind()
        # Replacing a file costs up to a millisecond, and few readers open an array on its own.
        if self.attributes["status"] != "running" or time.monotonic() >= self._documents_due:
            self._write_documents(self.folder, documents)
            self._documents_due = time.monotonic() + _ARRAY_DOCUMENT_SECONDS

    def close(self, keep_journal: bool = False) -> None:
        """Let go of the run. Only a journal with nothing uncommitted is removed."""
        if self._journal is not None:
            is_needed = keep_journal or self.has_uncommitted_rows
            self._journal.release() if is_needed else self._journal.remove()
        self._journal, self._tails = None, {}

    def _create(self) -> None:
        staged = self._root / staging_name()
        documents = self._describe(dict.fromkeys(self.specs, 0))
        staged.mkdir()
        identity = staged.stat()
        try:
            for name in documents:
                (staged / name).mkdir()
            self._write_documents(staged, documents)
            empty = self.attributes | {"status": "running"}
            (staged / DOCUMENT).write_bytes(run_document(empty, documents))
            self.folder = publish_run(self._root, staged)
        except BaseException:
            self._documents = {}
            if not staged.exists():  # Ctrl-C came just after the rename, so the run is ours
                self.folder = find_run(self._root, identity)
            shutil.rmtree(staged, ignore_errors=True)
            raise
        self._journal = Journal(self.folder)

    def _describe(self, lengths: Mapping[str, int]) -> dict[str, dict[str, Any]]:
        return {name: array_document(name, spec, lengths) for name, spec in self.specs.items()}

    def _write_documents(
        self, folder: Path | None, documents: Mapping[str, dict[str, Any]], only_new: bool = False
    ) -> None:
        for name, document in documents.items():
            written = self._documents.get(name)
            if written is None or (written != document and not only_new):
                replace_file(f"{folder}/{name}/{DOCUMENT}", encode(document))
                self._documents[name] = document

    def _write_chunk(self, name: str, index: int, rows: Array, durable: bool) -> None:
        spec = self.specs[name]
        if looks_like_padding(rows):
            rows = np.where(np.isnan(rows), np.nan, rows)
        chunk = rows
        if len(rows) < chunk_rows(spec):
            chunk = np.empty((chunk_rows(spec), *spec.row_shape), spec.dtype)
            chunk[: len(rows)] = rows
            # All bits set is the fill value: -1, or a NaN that no stored row begins with.
            chunk[len(rows) :].view(np.uint8).fill(0xFF if chunk.dtype.kind in "if" else 0)
        chunk = chunk.astype(chunk.dtype.newbyteorder("<"), copy=False)
        packed = zstd.compress(chunk, zstd_level(spec))
        content = packed + google_crc32c.value(packed).to_bytes(4, "little")
        replace_file(f"{self.folder}/{name}/{chunk_name(spec, index)}", content, durable)
