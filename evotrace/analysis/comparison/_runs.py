"""Gathering runs from stores, past any that is damaged, and reading their tags."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from evotrace import store
from evotrace.analysis._sharing import store_name, without_folders
from evotrace.errors import InputError, StoreError
from evotrace.model import OUTSIDE_SEARCH, Run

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


def named(labels: Iterable[str], most: int = 5) -> str:
    """The same for labels of groups and problems, in quotes where they would read as several."""
    labels = list(labels)
    is_ambiguous = len(labels) > 1 and any(", " in text or " and " in text for text in labels)
    return listed((f'"{label}"' if is_ambiguous else label for label in labels), most)


def value_of(run: Run, name: str) -> Any:
    """A tag's value. ``store``, ``source`` and the settings serve as tags where it has none."""
    if name in run.tags:
        return run.tags[name]
    if name == "store":
        return run.path
    return run.provenance.get("source") if name == "source" else run.settings.get(name)


def tag_text(run: Run, name: str) -> str | None:
    """The same as text."""
    return None if (value := value_of(run, name)) is None else _as_text(value)


def _as_text(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _matches(run: Run, name: str, wanted: object) -> bool:
    # A command line gives text, so "1.0" and "1" must both find the number 1.0.
    value = value_of(run, name)
    spellings = {tag_text(run, name), str(float(value)) if type(value) is int else str(value)}
    if type(value) is bool:
        spellings.add(str(value).lower())
    return _as_text(wanted) in spellings


def gather(
    runs: Runs, where: Mapping[str, object] | None = None, *, keep_failed: bool = False
) -> tuple[list[Run], list[str]]:
    """Open the runs, and keep those that have evaluations and the wanted tags.

    Args:
        runs: Runs, the path of a store, or a list of either.
        where: The wanted tags.
        keep_failed: Keep a run that failed before its first evaluation too.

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
    kept = []
    for run in found:
        if run.n_evaluations or (keep_failed and run.status == "failed"):
            kept.append(run)
        else:
            failures.append(f"Left out {name_of(run)}. It holds no evaluations.")
    if not any(run.n_evaluations for run in kept):
        raise nothing_usable(failures)
    return kept, failures


def only_searches(
    runs: list[Run], where: Mapping[str, object] | None
) -> tuple[list[Run], list[str]]:
    """Leave out calls outside a search, unless ``where`` asks for them. Give a note if any go."""
    later = [run for run in runs if OUTSIDE_SEARCH in run.tags]
    if not later or OUTSIDE_SEARCH in (where or {}):
        return runs, []
    note = (
        f"Left out {listed(map(name_of, later), 3)}: calls outside a search, as for a plot. To "
        f"select them, pass --where {OUTSIDE_SEARCH}=True."
    )
    searches = [run for run in runs if OUTSIDE_SEARCH not in run.tags]
    if not any(run.n_evaluations for run in searches):
        raise nothing_usable([note])
    return searches, [note]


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
