"""Hear of a process pool's results one by one, although its ``map`` gives them all at the end.

Workers append each result to a temporary file, which the trace's background thread reads.
"""

import contextlib
import multiprocessing
import os
import struct
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from evotrace.integrations.deap._species import as_values
from evotrace.recording import Session, current_session

# Rows keep the order of the population, unless that would hold a result back for this long.
_PATIENCE_SECONDS = 0.3
_WORKER_MODULES = ("multiprocessing.pool", "concurrent.futures.process")


def is_process_map(function: Any) -> bool:
    """Whether this is the ``map`` of one of the standard library's pools of local processes."""
    if getattr(function, "args", ()):
        return False
    method = getattr(function, "func", function)
    pools = (
        ("multiprocessing.pool", "Pool"),
        ("concurrent.futures.process", "ProcessPoolExecutor"),
    )
    kinds = [getattr(sys.modules.get(module), name, None) for module, name in pools]
    return type(getattr(method, "__self__", None)) in kinds and method.__name__ == "map"


def are_imported() -> bool:
    """Whether the program could have a pool."""
    return any(name in sys.modules for name in _WORKER_MODULES)


def is_worker() -> bool:
    """Whether this process belongs to a pool."""
    target = getattr(multiprocessing.current_process(), "_target", None)
    return getattr(target, "__module__", None) in _WORKER_MODULES


def append(path: str | Path, record: bytes) -> None:
    """Add to a file that the parent has made, and that other workers are adding to."""
    file = os.open(path, os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0))
    try:
        os.write(file, record)
    finally:
        os.close(file)


class Task:
    """What a worker's trace knows of its task."""

    def __init__(self, session: Session) -> None:
        self.is_reported = False  # by a `Reporter`


class Reporter:
    """What the workers run in place of the objective, on ``(index, individual)`` pairs."""

    def __init__(self, function: Callable[[Any], Any], path: str, n_objectives: int) -> None:
        self._function, self._path, self._n_objectives = function, path, n_objectives

    def __call__(self, task: tuple[int, Any]) -> Any:
        result = self._function(task[1])
        with contextlib.suppress(Exception):  # the result still arrives with the others
            values = as_values(result, self._n_objectives)
            if values is not None:
                if session := current_session():
                    session.state(Task).is_reported = True
                append(self._path, struct.pack(f"q{len(values)}d", task[0], *values))
        return result


class Batch:
    """The evaluations of one ``map`` call. Each is delivered once. Hold the session's lock."""

    def __init__(self, size: int, n_objectives: int, deliver: Callable[[int, Any], None]) -> None:
        self._file = tempfile.NamedTemporaryFile(prefix="evotrace-", delete=False)  # noqa: SIM115
        self.path = self._file.name
        self._record = struct.Struct(f"q{n_objectives}d")
        self._deliver = deliver
        self._missing = dict.fromkeys(range(size))  # in order
        self._heard: dict[int, tuple[float, tuple[float, ...]]] = {}
        self._unread = b""

    @property
    def is_complete(self) -> bool:
        return not self._missing

    def arrived(self, index: int, result: Any) -> None:
        if index in self._missing:
            del self._missing[index]
            self._deliver(index, result)

    def poll(self, patience: float = _PATIENCE_SECONDS) -> None:
        data, now = self._unread + self._file.read(), time.monotonic()
        whole = len(data) - len(data) % self._record.size
        self._unread = data[whole:]
        for index, *values in self._record.iter_unpack(data[:whole]):
            self._heard[index] = (now, tuple(values))
        is_next = True
        for index in list(self._missing):
            heard = self._heard.get(index)
            if heard is not None and (is_next or now - heard[0] >= patience):
                self.arrived(index, heard[1])
            else:
                is_next = False

    def close(self) -> None:
        if self._missing:
            self.poll(patience=0)
        self._file.close()
        Path(self.path).unlink(missing_ok=True)
