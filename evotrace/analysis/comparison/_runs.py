"""Gathering runs from stores, and doing the same work on each, past any that is damaged."""

import copy
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

from evotrace import store
from evotrace.analysis._parallel import Failure, map_tasks
from evotrace.analysis._sharing import store_name, without_folders
from evotrace.errors import InputError, StoreError
from evotrace.model import Run

Result = TypeVar("Result")
StorePath = str | os.PathLike[str]
Runs = Run | StorePath | Iterable[Run | StorePath]


def name_of(run: Run) -> str:
    """How messages refer to a run."""
    return _name(run.path, run.number)


def _name(path: str, number: int) -> str:
    return f"run {number} of {store_name(path)}"


def listed(items: Iterable[object], most: int = 5) -> str:
    """``a, b and c``, or ``a, b and 7 more``."""
    words = [str(item) for item in items]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def tag_text(run: Run, name: str) -> str | None:
    """A tag's value as text. ``store`` and ``source`` serve as tags where the run has none."""
    tags = {"store": run.path, "source": run.provenance.get("source"), **run.tags}
    return None if tags.get(name) is None else _as_text(tags[name])


def _as_text(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _matches(run: Run, name: str, wanted: object) -> bool:
    # A command line gives text, so "1.0" and "1" must both find the number 1.0.
    value = run.tags.get(name)
    spellings = {tag_text(run, name), str(float(value)) if type(value) is int else str(value)}
    return _as_text(wanted) in spellings


def gather(runs: Runs, where: Mapping[str, object] | None = None) -> tuple[list[Run], list[str]]:
    """Open the runs, and keep those that have evaluations and the wanted tags.

    Returns:
        The runs, and a sentence on each that could not be used.
    """
    found: list[Run] = []
    failures: list[str] = []
    for item in [runs] if isinstance(runs, Run | str | os.PathLike) else runs:
        if isinstance(item, Run):
            found.append(item)
        elif isinstance(item, str | os.PathLike):
            found += _open_each(item, failures)
        else:
            raise InputError(f"Expected runs or paths of stores; got a {type(item).__name__}.")
    found = list({(run.path, run.number): run for run in found}.values())
    for name, wanted in (where or {}).items():
        values = dict.fromkeys(filter(None, (tag_text(run, name) for run in found)))
        found = [run for run in found if _matches(run, name, wanted)]
        if not found:
            known = f"Its values are {listed(values, 10)}." if values else "None has that tag."
            raise InputError(f"No run has {name}={wanted}. {known}")
    failures += [
        f"Left out {name_of(run)}. It holds no evaluations."
        for run in found
        if not run.n_evaluations
    ]
    found = [run for run in found if run.n_evaluations]
    if not found:
        raise nothing_usable(failures)
    return found, failures


def _open_each(path: StorePath, failures: list[str]) -> list[Run]:
    runs, opened = [], store.Store(path)
    for number, source in opened.sources():
        if isinstance(source, StoreError):
            failure = f"Left out {_name(opened.path, number)}. {source}"
            failures.append(without_folders(failure, opened.path))
        else:
            runs.append(Run(source))
    return runs


def nothing_usable(failures: Sequence[str]) -> InputError:
    """The error for when no run is left."""
    return InputError(" ".join(["There is no run to work on.", *failures[:1]]))


class Workers:
    """Where work on runs is done, and a record of the runs on which it failed."""

    def __init__(self, jobs: int | None, scheduler: str | None, unopened: list[str]) -> None:
        self._jobs, self._scheduler, self._unopened = jobs, scheduler, unopened
        self._failed: dict[str, list[tuple[str, str]]] = {}

    @property
    def failures(self) -> list[str]:
        """A sentence for each cause, however many runs and parts it spoiled."""
        sentences = list(self._unopened)
        for cause, cases in self._failed.items():
            names, parts = (listed(dict.fromkeys(column)) for column in zip(*cases, strict=True))
            sentences.append(f"Left out {names} from {parts}. {cause}")
        return sentences

    def map(
        self, function: Callable[[Run], Result], runs: Sequence[Run], what: str
    ) -> dict[int, Result]:
        """The result for each run, by its position. A run that fails has none."""
        results = map_tasks(
            partial(_on_a_copy, function),
            runs,
            jobs=self._jobs,
            scheduler=self._scheduler,
            description=f"Reading runs for {what}",
        )
        kept = {}
        for position, (run, result) in enumerate(zip(runs, results, strict=True)):
            if isinstance(result, Failure):
                cause = without_folders(result.message, run.path)
                self._failed.setdefault(cause, []).append((name_of(run), what))
            else:
                kept[position] = result
        return kept


def _on_a_copy(function: Callable[[Run], Any], run: Run) -> Any:
    """A run keeps what it reads. Working on a copy holds one run in memory, not all."""
    return function(copy.copy(run))
