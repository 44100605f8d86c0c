"""Finding and opening a store's runs."""

import os
from collections.abc import Mapping
from typing import Any

from evotrace.errors import StoreError
from evotrace.model import Array, ArraySpec, IntArray, Run
from evotrace.store._documents import DOCUMENT, node_kind, parse_run
from evotrace.store._folder import run_numbers
from evotrace.store._location import Location

StorePath = str | os.PathLike[str]


def open_run(path: StorePath, run: int | None = None) -> Run:
    """Open one run of a store, as it stands now.

    Args:
        path: The store's folder, a zip of it, or an fsspec URL. A run's own folder works too.
        run: The run's number. The default is the newest; negative numbers count from it.
    """
    return Run(open_source(path, run))


def open_runs(path: StorePath) -> list[Run]:
    """Open every run of a store, oldest first."""
    location = Location(path)
    return [Run(StoredRun(location, *entry)) for entry in _runs(location).items()]


def list_runs(path: StorePath) -> list[int]:
    """The numbers of a store's runs, oldest first, without opening any."""
    return list(_runs(Location(path)))


def open_source(path: StorePath, run: int | None = None) -> "StoredRun":
    """Open one run's raw arrays."""
    location = Location(path)
    runs = _runs(location)
    if not runs:
        raise StoreError(f"{location.path} holds no runs yet.")
    numbers = list(runs)
    number = -1 if run is None else run
    if -len(numbers) <= number < 0:
        number = numbers[number]
    if number not in runs:
        held = f"runs {numbers[0]} to {numbers[-1]}" if len(runs) > 1 else f"run {numbers[0]}"
        raise StoreError(f"{location.path} has no run {run}: it holds {held}.")
    return StoredRun(location, number, runs[number])


def _runs(location: Location) -> dict[int, str]:
    """Each run's number and the prefix of its files."""
    raw = location.read(DOCUMENT)
    if raw is None and not location.exists(""):
        raise StoreError(f"There is no store at {location.path}.")
    kind = None if raw is None else node_kind(raw)
    if kind == "run":
        return {max(run_numbers([location.path.rstrip("/").rpartition("/")[2]]), default=0): ""}
    if kind != "store":
        reason = "is missing" if raw is None else "is damaged or belongs to something else"
        raise StoreError(f"{location.path} is not an evotrace store: its {DOCUMENT} {reason}.")
    return {number: f"{number}/" for number in run_numbers(location.names())}


class StoredRun:
    """One commit of a run. Committed rows never change, so it stays readable as the run grows."""

    attributes: Mapping[str, Any]
    specs: Mapping[str, ArraySpec]
    lengths: Mapping[str, int]

    def __init__(self, location: Location, number: int, prefix: str) -> None:
        self.path, self.number = location.path, number
        self._location, self._prefix = location, prefix
        file = f"{location.path}/{prefix}{DOCUMENT}"
        raw = location.read(prefix + DOCUMENT)
        if raw is None:
            raise StoreError(f"{file} is missing.")
        self.attributes, self.specs, self.lengths = parse_run(raw, file)

    def read(self, name: str, rows: slice | IntArray = slice(None)) -> Array:
        from evotrace.store._arrays import read_rows  # zarr takes 0.2 s to import

        return read_rows(self._location, self._prefix, name, self.specs[name], self.lengths, rows)
