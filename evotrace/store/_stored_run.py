"""One look at a stored run."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any

from evotrace.errors import StoreError
from evotrace.model import Array, ArraySpec, IntArray
from evotrace.store._documents import DOCUMENT, parse_run
from evotrace.store._journal import is_being_written
from evotrace.store._location import Location


class Writer(StrEnum):
    """What is known of the process that writes a run."""

    #: The run has ended.
    NONE = "none"
    ALIVE = "alive"
    DEAD = "dead"
    #: This is a copy, made while the run was under way. Nothing writes to the copy.
    ELSEWHERE = "elsewhere"
    #: It cannot be told, as from another host on a file system without locks.
    UNKNOWN = "unknown"


class StoredRun:
    """A run as it stood when it was opened. Rows never change, so it stays readable as it grows.

    Attributes:
        writer: Whether the run's writer was alive.
        silence: Seconds since the writer last gave a sign of life, where that can be told.
    """

    attributes: Mapping[str, Any]
    specs: Mapping[str, ArraySpec]
    lengths: Mapping[str, int]

    def __init__(self, location: Location, number: int, prefix: str) -> None:
        self.path, self.number = location.path, number
        self._location, self._prefix = location, prefix
        self.writer = Writer.NONE
        self.silence: float | None = None
        self._load()
        if self.attributes["status"] == "running":
            # Asked first: a writer marks its run as ended before it lets go of it.
            is_alive = is_being_written(self.path, number)
            self._load()
            if self.attributes["status"] == "running":
                self.writer = {True: Writer.ALIVE, False: Writer.DEAD, None: Writer.UNKNOWN}[
                    is_alive
                ]

    def _load(self) -> None:
        file = f"{self.path}/{self._prefix}{DOCUMENT}"
        raw = self._location.read(self._prefix + DOCUMENT)
        if raw is None:
            raise StoreError(f"{file} is missing.")
        self.attributes, self.specs, self.lengths = parse_run(raw, file)

    def read(self, name: str, rows: slice | IntArray = slice(None)) -> Array:
        from evotrace.store._arrays import read_rows  # zarr takes 0.2 s to import

        return read_rows(self._location, self._prefix, name, self.specs[name], self.lengths, rows)
