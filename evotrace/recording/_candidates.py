"""The stored runs that a resumed program could be continuing.

Each new run of a sweep asks again, so a process remembers what it has read of runs that have ended.
"""

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from evotrace._interrupts import ignoring
from evotrace.model import Array, ArraySpec, FloatArray
from evotrace.store import Store, StoredRun, Writer

_MAX_REMEMBERED_VALUES = 16_000_000


@dataclass
class Summary:
    """What tells most runs from the wanted one, without opening them again."""

    source: str
    tags: Mapping[str, Any]
    maximize: list[bool] | None
    tables: tuple[ArraySpec | None, ArraySpec | None]
    version: tuple[int, ...]
    fitness: Array | None = None


class Catalogue:
    """The summaries of one store's runs."""

    def __init__(self, root: str) -> None:
        self.root = root
        self._summaries: dict[int, Summary] = {}
        self._n_values = 0

    def search(
        self, skipped: Collection[int], fits: Callable[[Summary], bool], fitness: FloatArray | None
    ) -> Iterator[StoredRun]:
        """Newest first, the runs that fit, have rows, and have no writer that is known to live.

        With ``fitness``, only those that may hold one of its rows.
        """
        wanted = None if fitness is None else _digest(fitness)
        store, numbers = None, []
        with ignoring(OSError):  # a full disk may have kept the store from being made
            numbers = (store := Store(self.root)).numbers
        for number in reversed(numbers):
            found = None
            with ignoring(OSError):  # a damaged run is left alone
                if store is not None and number not in skipped:
                    found = self._look(store, number, fits, wanted)
            if found is not None and found.writer is not Writer.ALIVE:
                yield found

    def _look(
        self, store: Store, number: int, fits: Callable[[Summary], bool], wanted: Array | None
    ) -> StoredRun | None:
        status = os.stat(f"{self.root}/{number}/zarr.json")  # noqa: PTH116
        version = status.st_ino, status.st_mtime_ns, status.st_size
        summary, run = self._summaries.get(number), None
        if summary is None or summary.version != version:
            run = store.source(number)
            attributes = run.attributes
            summary = Summary(
                attributes["provenance"].get("source"),
                attributes["tags"],
                attributes.get("maximize"),
                (
                    run.specs["fitness"] if run.lengths["fitness"] else None,
                    run.specs.get("constraints"),
                ),
                version,
            )
            if run.writer is Writer.ALIVE:
                return None
            if not run.document.has_journal:
                self._summaries[number] = summary
        if not fits(summary):
            return None
        if wanted is not None:
            if (stored := summary.fitness) is None:
                run = run or store.source(number)
                stored = _digest(run.read("fitness"))
                if self._n_values + len(stored) <= _MAX_REMEMBERED_VALUES:
                    summary.fitness, self._n_values = stored, self._n_values + len(stored)
            if not (stored.take(stored.searchsorted(wanted), mode="clip") == wanted).any():
                return None
        return run or store.source(number)


_last = Catalogue("")


def catalogue(root: str) -> Catalogue:
    global _last
    if _last.root != root:
        _last = Catalogue(root)
    return _last


def _digest(fitness: FloatArray) -> Array:
    """The first objective, sorted, and rounded so that a change in its last digits is lost."""
    with np.errstate(all="ignore"):
        values = fitness[:, 0].astype(np.float32)
    values[np.isnan(values)] = np.inf
    values.sort()
    return values
