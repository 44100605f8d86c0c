"""Objective calls on their way to the store, from this process and from its children."""

import json
import os
import shutil
from pathlib import Path
from typing import Any

import numpy as np

from evotrace.model import Tokens
from evotrace.recording import Parentage, Recorder, Session
from evotrace.recording._encode import Encoder
from evotrace.store import frame, frames, write_all

_BATCH = 2048

_Call = tuple[str, Any, Any, int]  # the function's key, genome, fitness and process
# What the disk refused a worker. It outlives the task, and so the session, that made the calls.
_unspooled: dict[Path, bytearray] = {}


def warn_unrecorded(session: Session, key: str, error: Exception) -> None:
    session.warn(f"Calls of {_name(key)} are not recorded: {error}")


def _name(key: str) -> str:
    return key.rpartition(":")[0]


class Calls:
    """Gathers a trace's calls into one run per objective function.

    A pool may kill its workers at any time, so a child writes each call to its own file before
    it returns, and the tracing process collects them.
    """

    def __init__(self, session: Session) -> None:
        self._session = session
        self._spool = session.options.root / session.options.spool
        self._waiting: list[_Call] = []
        # The calls being recorded, and the length of each one's run before them.
        self._taken: list[tuple[tuple[str, int], list[_Call], int]] = []
        self._recorders: dict[tuple[str, int], Recorder] = {}
        self._collected: dict[Path, int] = {}

    def add(self, key: str, genome: Any, fitness: Any) -> None:
        if self._session.options.is_child:
            return self._leave_for_parent(key, genome, fitness)
        self._waiting.append((key, genome, fitness, 0))
        if len(self._waiting) >= _BATCH or not self._recorders:
            self.flush()
        return None

    def flush(self) -> None:
        if self._session.options.is_child:
            return
        with self._session.lock:
            self._record_taken()
            self._collect()
            batches: dict[tuple[str, int], list[_Call]] = {}
            for call in (calls := self._waiting.copy()):
                batches.setdefault((call[0], len(call[2])), []).append(call)
            count = len(calls)
            taken = [(run, batch, len(self._recorder(run))) for run, batch in batches.items()]
            # No call separates these two steps, so Ctrl-C cannot either.
            self._taken, self._waiting[:count] = taken, ()
            self._record_taken()

    def finish(self) -> None:
        self.flush()
        if self._collected:
            shutil.rmtree(self._spool, ignore_errors=True)

    def _recorder(self, run: tuple[str, int]) -> Recorder:
        if run not in self._recorders:
            self._recorders[run] = self._session.new_run("objective", {"objective": _name(run[0])})
        return self._recorders[run]

    def _record_taken(self) -> None:
        """Record each batch once, even if Ctrl-C cut the last attempt short."""
        while self._taken:
            run, calls, length_before = self._taken[0]
            recorder = self._recorders[run]
            _, genomes, fitness, processes = zip(*calls, strict=True)
            extras = {"process": processes} if any(processes) else None
            try:
                if len(recorder) == length_before:
                    recorder.evaluated(genomes, fitness, parentage=Parentage.UNKNOWN, extras=extras)
            except Exception as error:
                warn_unrecorded(self._session, run[0], error)
            del self._taken[0]

    def _leave_for_parent(self, key: str, genome: Any, fitness: Any) -> None:
        tokens = Encoder().tokens([genome])
        call = [key, list(fitness), tokens.codes.tolist(), tokens.values.tolist(), tokens.symbols]
        path = self._spool / str(os.getpid())
        records = _unspooled.pop(path, bytearray())
        records += frame(json.dumps(call).encode())
        try:
            self._spool.mkdir(exist_ok=True)
            _append_whole(path, records)
        except OSError as error:
            _unspooled[path] = records + _unspooled.pop(path) if path in _unspooled else records
            self._session.warn(
                f"A worker cannot write to the store ({error.strerror}). It retries with each "
                "call, and the calls that are still waiting when it ends are lost."
            )

    def _collect(self) -> None:
        for path in sorted(self._spool.iterdir()) if self._spool.exists() else ():
            if path.stat().st_size <= self._collected.setdefault(path, 0):
                continue
            with path.open("rb") as file:
                file.seek(self._collected[path])
                raw = file.read()
            for body, size in frames(raw):
                key, fitness, codes, values, symbols = json.loads(body)
                tokens = Tokens(
                    np.array(codes),
                    np.array(values),
                    np.array([len(codes)]),
                    list(map(tuple, symbols)),
                )
                call = key, tokens[0], fitness, int(path.name)
                self._collected[path] += size
                self._waiting.append(call)


def _append_whole(path: Path, records: bytearray) -> None:
    with path.open("ab", buffering=0) as file:
        size = file.tell()
        try:
            write_all(file.fileno(), records)
        except OSError:
            file.truncate(size)  # half a record would hide all later ones
            raise
