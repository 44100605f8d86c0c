"""A list of individuals as the columns that a recorder takes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evotrace.model import Array, IntArray, Parentage
from evotrace.recording._checks import Families
from evotrace.recording._individual import Individual

_EXACT, _PARTIAL, _UNKNOWN = Parentage.EXACT, Parentage.PARTIAL, Parentage.UNKNOWN


def lineage(
    batch: Sequence[Individual], run: object, orphan: Parentage, *, is_whole: bool = False
) -> dict[str, Any]:
    """Parents, operators and parentage. Parents with no earlier row in the run are left out.

    If the batch ``is_whole``, so that nothing takes some of its rows, parents have a quicker form.
    """
    counts = [len(each.parents) for each in batch]
    ids = [
        parent.id if parent.run is run and not 0 <= each.id <= parent.id else -1
        for each in batch
        for parent in each.parents
    ]
    kinds: list[Any] = [each.parentage for each in batch]
    if None in kinds:
        pairs = zip(kinds, counts, strict=True)
        kinds = [(_EXACT if n else orphan) if kind is None else kind for kind, n in pairs]
    parents: Any = Families(np.array(ids, np.int64), np.array(counts, np.int64).cumsum())
    if -1 in ids:
        parents = padded(ids, counts)
        found = (parents >= 0).sum(axis=1)
        for row in np.flatnonzero(found < counts).tolist():
            kinds[row] = _PARTIAL if found[row] else _UNKNOWN
    elif not (ids and is_whole):
        parents = padded(ids, counts) if ids else None
    return {
        "parents": parents,
        "operator": [each.operators for each in batch],
        "parentage": np.frombuffer(bytes(kinds), np.int8),
    }


def padded(flat: Sequence[int] | IntArray, counts: Sequence[int] | IntArray) -> IntArray:
    """Ragged rows as a table, filled up with -1."""
    width = max(counts)
    if len(flat) == width * len(counts):
        return np.array(flat, np.int64).reshape(len(counts), width)
    table = np.full((len(counts), width), -1, np.int64)
    table[np.arange(width) < np.array(counts)[:, None]] = flat
    return table


def fitness(batch: Sequence[Individual]) -> Any:
    """One objective is the usual case, and numpy reads a flat list much faster."""
    rows = [each.fitness for each in batch]
    numbers = [row[0] for row in rows if type(row) is tuple and len(row) == 1]
    return numbers if len(numbers) == len(rows) and isinstance(numbers[0], float | int) else rows


def seconds(batch: Sequence[Individual]) -> Array | None:
    timed = [each.seconds for each in batch]
    return None if timed.count(None) == len(timed) else np.array(timed, np.float64)


def extras(batch: Sequence[Individual]) -> dict[str, list[Any]] | None:
    """Each column that any of them has. A missing value is NaN among numbers, or else None."""
    rows = [each.extras for each in batch]
    if not any(rows):
        return None
    columns = {}
    for name in dict.fromkeys(name for row in rows for name in row or ()):
        given = next(row[name] for row in rows if row and name in row)
        blank = np.nan if isinstance(given, int | float | np.number) else None
        columns[name] = [row.get(name, blank) if row else blank for row in rows]
    return columns
