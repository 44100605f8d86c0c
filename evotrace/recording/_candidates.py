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

Tables = tuple[ArraySpec | None, ArraySpec | None]


@dataclass
class Wanted:
    """What a run must be like.

    Attributes:
        has_tags: Judges its tags.
        is_alike: Judges its source, its ``maximize``, and its fitness and constraints arrays.
        fitness: It must hold one of these rows, if any are given.
    """

    has_tags: Callable[[Mapping[str, Any]], bool]
    is_alike: Callable[[str, list[bool], Tables], bool]
    fitness: FloatArray | None


@dataclass
class _Known:
    """As much of a run as has been needed so far, for one version of its document."""

    version: tuple[int, ...]
    tags: Mapping[str, Any]
    kind: tuple[str, list[bool], Tables] | None = None
    fitness: Array | None = None


class Catalogue:
    """What is known of one store's runs."""

    def __init__(self, root: str) -> None:
        self.root = root
        self._known: dict[int, _Known] = {}
        self._n_values = 0

    def search(self, skipped: Collection[int], wanted: Wanted) -> Iterator[StoredRun]:
        """Newest first, the wanted runs that have no writer who is known to live."""
        digest = None if wanted.fitness is None else _digest(wanted.fitness)
        store, numbers = None, []
        with ignoring(OSError):  # a full disk may have kept the store from being made
            numbers = (store := Store(self.root)).numbers
        for number in reversed(numbers):
            found = None
            with ignoring(OSError):  # a damaged run is left alone
                if store is not None and number not in skipped:
                    found = self._look(store, number, wanted, digest)
            if found is not None and found.writer is not Writer.ALIVE:
                yield found

    def _look(
        self, store: Store, number: int, wanted: Wanted, digest: Array | None
    ) -> StoredRun | None:
        status = os.stat(f"{self.root}/{number}/zarr.json")  # noqa: PTH116
        version = status.st_ino, status.st_mtime_ns, status.st_size
        known, run = self._known.get(number), None
        if known is None or known.version != version:
            known = self._known[number] = _Known(version, store.tags(number))
        if not wanted.has_tags(known.tags):
            return None
        if known.kind is None:
            run = store.source(number)
            attributes, specs = run.attributes, run.specs
            if run.document.has_journal:  # it may grow while its document stays the same
                known = _Known(version, attributes["tags"])
            if run.writer is Writer.ALIVE or not wanted.has_tags(attributes["tags"]):
                return None
            tables = specs["fitness"] if run.lengths["fitness"] else None, specs.get("constraints")
            source = attributes["provenance"].get("source")
            known.kind = source, attributes.get("maximize", []), tables
        if not wanted.is_alike(*known.kind):
            return None
        if digest is not None:
            if (stored := known.fitness) is None:
                run = run or store.source(number)
                stored = _digest(run.read("fitness"))
                if self._n_values + len(stored) <= _MAX_REMEMBERED_VALUES:
                    known.fitness, self._n_values = stored, self._n_values + len(stored)
            if not (stored.take(stored.searchsorted(digest), mode="clip") == digest).any():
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
