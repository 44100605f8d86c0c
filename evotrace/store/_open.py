"""Finding and opening a store's runs."""

import os
from collections.abc import Iterator
from typing import Any

from evotrace._interrupts import ignoring
from evotrace.errors import StoreError
from evotrace.model import OUTSIDE_SEARCH, Run
from evotrace.store._documents import peek_tags
from evotrace.store._folder import DOCUMENT, node_kind, run_numbers
from evotrace.store._location import Location
from evotrace.store._stored_run import StoredRun

StorePath = str | os.PathLike[str]


def open_run(path: StorePath, run: int | None = None) -> Run:
    """Open one run of a store, as it stands now.

    Args:
        path: The store's folder, a zip of it, or an fsspec URL. A run's own folder works too.
        run: The run's number. The default is the newest, but for one that is tagged
            ``outside_search``. Negative numbers count from the end.
    """
    return Run(open_source(path, run))


def open_runs(path: StorePath) -> list[Run]:
    """Open every run of a store, oldest first."""
    store = Store(path)
    return [Run(store.source(number)) for number in store.numbers]


def list_runs(path: StorePath) -> list[int]:
    """The numbers of a store's runs, oldest first, without opening any."""
    return Store(path).numbers


def open_source(path: StorePath, run: int | None = None) -> StoredRun:
    """Open one run's raw arrays."""
    return Store(path).source(run)


class Store:
    """A store's runs. They are listed once, when first needed, and again only by ``refresh``.

    Attributes:
        path: The store's absolute path or its URL.
    """

    def __init__(self, path: StorePath) -> None:
        self._location = location = Location(path)
        self.path = location.path
        raw = location.read(DOCUMENT)
        if raw is None and not location.exists(""):
            raise StoreError(f"There is no store at {self.path}.")
        kind = None if raw is None else node_kind(raw)
        if kind not in ("run", "store"):
            reason = "is missing" if raw is None else "is damaged or belongs to something else"
            raise StoreError(f"{self.path} is not an evotrace store: its {DOCUMENT} {reason}.")
        self._is_one_run = kind == "run"
        self._numbers: list[int] | None = None

    @property
    def numbers(self) -> list[int]:
        """The runs' numbers, oldest first."""
        if self._numbers is None:
            self._numbers = self._list()
        return self._numbers

    def refresh(self) -> list[int]:
        """List the store again, and give the runs that are new since the last listing."""
        known, self._numbers = set(self._numbers or ()), self._list()
        return [number for number in self._numbers if number not in known]

    def source(self, run: int | None = None) -> StoredRun:
        """One run as it stands now. The default is the newest; negative numbers count from it."""
        number = -1 if run is None else run
        while run is None and -number < len(self.numbers):
            if OUTSIDE_SEARCH not in self.tags(self.numbers[number]):
                break
            number -= 1
        if number < 0 and -number <= len(self.numbers):
            number = self.numbers[number]
        if self._is_one_run and number in self.numbers:
            return StoredRun(self._location, number, "")
        try:
            return StoredRun(self._location, number, f"{number}/")
        except StoreError:
            if number in (numbers := self.numbers):
                raise
        if not numbers:
            raise StoreError(f"{self.path} holds no runs yet.")
        held = f"runs {numbers[0]} to {numbers[-1]}" if len(numbers) > 1 else f"run {numbers[0]}"
        raise StoreError(f"{self.path} has no run {run}: it holds {held}.")

    def tags(self, number: int) -> dict[str, Any]:
        """A quick, unchecked look at a run's tags, to pass over runs. Empty if it is damaged."""
        with ignoring(ValueError, TypeError, RecursionError):
            return peek_tags(self._location.read(f"{number}/{DOCUMENT}") or b"")
        return {}

    def sources(self) -> Iterator[tuple[int, StoredRun | StoreError]]:
        """Each run's number with the run, or with what is wrong with it. No array is read."""
        for number in self.numbers:
            try:
                yield number, self.source(number)
            except StoreError as error:
                yield number, error

    def _list(self) -> list[int]:
        if self._is_one_run:
            return run_numbers([self.path.partition("?")[0].rstrip("/").rpartition("/")[2]]) or [0]
        return self._location.run_numbers()
