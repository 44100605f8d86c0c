"""One look at a stored run."""

import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from evotrace._interrupts import pass_on
from evotrace.errors import StoreError
from evotrace.model import Array, ArraySpec, IntArray
from evotrace.store._arrays import StoredArray
from evotrace.store._documents import RunDocument, checked_attributes, parse_run
from evotrace.store._folder import DOCUMENT
from evotrace.store._journal import FORMAT_1_JOURNAL, JOURNALS, JournalledRows
from evotrace.store._liveness import Sighting, Writer, find_writer
from evotrace.store._location import Location

_MAX_LOOKS = 5
_ENDED = Sighting(Writer.NONE)


class StoredRun:
    """A run as it stood when it was opened. Rows never change, so it stays readable as it grows.

    Attributes:
        writer: Whether the run's writer was alive.
        silence: Seconds since the writer last gave a sign of life, where that can be told.
        document: The last commit, without what the journal adds.
        position: How far its writer had got, which changes whenever it writes rows.
    """

    attributes: Mapping[str, Any]
    specs: Mapping[str, ArraySpec]
    lengths: Mapping[str, int]

    def __init__(self, location: Location, number: int, prefix: str) -> None:
        self.path, self.number = location.path, number
        self._location, self._prefix = location, prefix
        self._journalled: JournalledRows | None = None
        try:
            sighting = self._load()
        except (ValueError, LookupError, TypeError, RecursionError, struct.error) as error:
            pass_on(error)
            raise StoreError(f"{location.name(prefix + DOCUMENT)} is damaged: {error}.") from error
        self.writer, self.silence, _ = sighting

    def read(self, name: str, rows: slice | IntArray = slice(None)) -> Array:
        """Read rows of one array."""
        spec, document = self.specs[name], self.document
        if self._journalled is None:
            journalled = np.empty((0, *spec.row_shape), spec.dtype)
        else:
            journalled = self._journalled.rows(name)
        key, n_committed = self._prefix + name, document.lengths.get(name, 0)
        array = StoredArray(
            self._location, key, spec, n_committed, journalled, document.version == 1
        )
        return array.read(rows)

    def _load(self) -> Sighting:
        raw = self._read_document()
        for _ in range(_MAX_LOOKS):
            self.document = parse_run(raw, self._location.name(self._prefix + DOCUMENT))
            self._journalled, sighting = None, _ENDED
            if not self.document.has_journal:
                break
            sighting = self._find_writer()
            self._journalled = self._read_journal(self.document)
            # After a newer commit, the journal may have been reused and the writer gone.
            if raw == (raw := self._read_document()):
                break
        latest = self._journalled or self.document
        self.specs, self.lengths = latest.specs, latest.lengths
        self.attributes = checked_attributes(
            latest.attributes, latest.specs, latest.lengths, self.document.version
        )
        self.position = self.document.commit, sum(self.lengths.values())
        is_orphaned = sighting.writer in (Writer.DEAD, Writer.ELSEWHERE)
        if (
            "awaits" in self.attributes
            and is_orphaned
            and self.lengths.get("seconds")
            and self._location.is_local
        ):
            self._add_reports()
        return sighting if self.attributes["status"] == "running" else _ENDED

    def _add_reports(self) -> None:
        from evotrace.recording import unclaimed_rows  # upward, as the import contract declares

        journalled, store = self._journalled, Path(self._location.local_path(self._prefix)).parent
        assert journalled is not None
        journalled.extend(*unclaimed_rows(self, store))
        self.specs, self.lengths = journalled.specs, journalled.lengths
        self.attributes = {**self.attributes, "extras": journalled.attributes.get("extras", [])}

    def _read_document(self) -> bytes:
        if (raw := self._location.read(self._prefix + DOCUMENT)) is None:
            raise StoreError(f"{self._location.name(self._prefix + DOCUMENT)} is missing.")
        return raw

    def _find_writer(self) -> Sighting:
        if not self._location.is_local:
            return Sighting(Writer.ELSEWHERE if self._location.is_archive else Writer.UNKNOWN)
        folder = self._location.local_path(self._prefix).rstrip("/")
        return find_writer(folder, self.document.attributes["provenance"])

    def _read_journal(self, document: RunDocument) -> JournalledRows:
        rows = JournalledRows(document.attributes, document.specs, document.lengths)
        if document.version == 1:
            with self._location.open_journal(self._prefix + FORMAT_1_JOURNAL) as file:
                rows.add_format_1(file)
            return rows
        for commit in (document.commit, document.commit + 1):
            with self._location.open_journal(self._prefix + JOURNALS[commit % 2]) as file:
                rows.add(file, commit)
        return rows
