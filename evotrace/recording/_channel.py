"""The channel on which worker processes report evaluations to the process that owns the trace.

A pool may kill its workers at any time, so a worker appends each report to a file of its own in
the store, and the owner collects them. The files hold JSON and raw arrays, and no pickles.
"""

import json
import math
import os
import struct
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from evotrace._interrupts import ignoring, pass_on
from evotrace.model import Array, Tokens
from evotrace.recording._encode import Encoder, as_matrix
from evotrace.store import frame, frames, remove_tree, write_all

_FILE_BYTES = 16 << 20
# A file that has been read stays until its rows have surely been committed.
_KEPT_SECONDS = 2.0
_HEAD = struct.Struct("<I")


class Report(NamedTuple):
    """Evaluations made in a worker.

    Attributes:
        topic: Names the listener.
        genomes: One per evaluation, of any kind that a run can hold. It may be empty.
        values: A table of floats with a row per evaluation, such as fitness and seconds.
        notes: Anything else that the listener needs, as JSON data.
        address: Names the run that awaits it, if one does. See ``Recorder.awaits``.
        sent: When it was sent, in seconds since 1970.
        process: The worker's pid. These two are filled in on the way.
    """

    topic: str
    genomes: Any
    values: Array
    notes: Any = None
    address: str = ""
    sent: float = 0.0
    process: int = 0


class Outbox:
    """This process's side, as a worker. What the disk refuses waits here, and is tried again."""

    def __init__(self) -> None:
        self.unsent: dict[Path, list[bytes]] = {}
        self._lock = threading.RLock()
        self._name = f"{os.getpid()}-{os.urandom(4).hex()}"
        self._open: tuple[Path, int] | None = None
        self._number = self._size = 0

    def send(self, folder: Path, report: Report) -> OSError | None:
        """Write a report. Give the error if it has to wait."""
        record = frame(_encode(report))
        with self._lock:
            self.unsent.setdefault(folder, []).append(record)
            return self.retry()

    def retry(self) -> OSError | None:
        with self._lock:
            for folder in list(self.unsent):
                try:
                    self._append(folder)
                except OSError as error:
                    pass_on(error)
                    return error
        return None

    def _append(self, folder: Path) -> None:
        if self._open is None or self._open[0] != folder or self._size >= _FILE_BYTES:
            stale, self._open = self._open, None
            if stale is not None:
                os.close(stale[1])
            with ignoring(FileExistsError):
                folder.mkdir()
            self._number, self._size = self._number + 1, 0
            flags = os.O_WRONLY | os.O_CREAT | getattr(os, "O_BINARY", 0)
            self._open = folder, os.open(folder / f"{self._name}-{self._number:08}", flags, 0o666)
        records = b"".join(self.unsent[folder])
        # An attempt that stopped half way is overwritten by the same bytes.
        os.lseek(self._open[1], self._size, os.SEEK_SET)
        write_all(self._open[1], records)
        self._size += len(records)
        del self.unsent[folder]


class Inbox:
    """The owner's side. Hold the session's lock to call its methods."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._listeners: dict[str, Callable[[Report], None]] = {}
        self._unheard: dict[str, list[Report]] = {}
        self._offsets: dict[str, int] = {}
        self._finished: dict[str, float] = {}

    def listen(self, topic: str, listener: Callable[[Report], None]) -> None:
        """Have a topic's reports delivered, with those that came before."""
        self._listeners[topic] = listener
        for report in self._unheard.pop(topic, ()):
            listener(report)

    def collect(self) -> None:
        """Deliver what the workers have written, in each worker's order."""
        names: list[str] = []
        with ignoring(FileNotFoundError):
            names = sorted(os.listdir(self._folder))  # noqa: PTH208
        for name, following in zip(names, [*names[1:], ""], strict=False):
            if name in self._finished:
                if time.monotonic() - self._finished[name] > _KEPT_SECONDS:
                    (self._folder / name).unlink()
                    del self._finished[name], self._offsets[name]
                continue
            for report in self._read(name):
                if listener := self._listeners.get(report.topic):
                    listener(report)
                else:
                    self._unheard.setdefault(report.topic, []).append(report)
            if following.rpartition("-")[0] == name.rpartition("-")[0]:
                self._finished[name] = time.monotonic()

    def remove(self) -> None:
        """Delete the files, once the runs that took their reports have ended."""
        if self._offsets:
            remove_tree(str(self._folder))

    def _read(self, name: str) -> Iterator[Report]:
        path = self._folder / name
        if path.stat().st_size > self._offsets.setdefault(name, 0):
            with path.open("rb") as file:
                file.seek(self._offsets[name])
                raw = file.read()
            for body, size in frames(raw):
                report = _decode(body, name)
                self._offsets[name] += size
                yield report


def reports_in(folder: Path) -> Iterator[Report]:
    """All the reports that a trace's workers have left."""
    for path in sorted(folder.glob("[0-9]*")):
        yield from (_decode(body, path.name) for body, _ in frames(path.read_bytes()))


def _encode(report: Report) -> bytes:
    matrix, symbols = as_matrix(report.genomes, copy=False), None
    genes: list[Array]
    if matrix is None:
        tokens = Encoder().tokens(report.genomes)
        genes, symbols = [tokens.codes, tokens.values, tokens.ends], tokens.symbols
    else:
        genes = [matrix]
    arrays: list[Array] = [report.values, *genes]
    layout = [(array.dtype.str, array.shape) for array in arrays]
    head = json.dumps(
        [report.topic, report.notes, report.address, time.time(), layout, symbols]
    ).encode()
    return b"".join([_HEAD.pack(len(head)), head, *(array.tobytes() for array in arrays)])


def _decode(body: bytes, file: str) -> Report:
    offset = _HEAD.size + _HEAD.unpack_from(body)[0]
    topic, notes, address, sent, layout, symbols = json.loads(body[_HEAD.size : offset])
    arrays = []
    for dtype, shape in layout:
        arrays.append(np.frombuffer(body, dtype, math.prod(shape), offset).reshape(shape))
        offset += arrays[-1].nbytes
    genomes: Any = arrays[1]
    if symbols is not None:
        tokens = Tokens(arrays[1], arrays[2], arrays[3], list(map(tuple, symbols)))
        genomes = [tokens[k] for k in range(len(tokens))]
    return Report(topic, genomes, arrays[0], notes, address, sent, int(file.partition("-")[0]))
