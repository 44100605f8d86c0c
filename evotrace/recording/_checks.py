"""The recorder's door: arguments become arrays, or are refused with what was expected."""

import functools
from collections.abc import Iterable, Mapping, Set
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from evotrace._interrupts import ignoring, pass_on
from evotrace.errors import InputError
from evotrace.model import NOT_EVALUATED, Array, FloatArray, IntArray, Mark, Parentage
from evotrace.recording._encode import Encoder
from evotrace.recording._tensors import as_array

_NO_IDS = np.empty(0, np.int64)
_PARENTAGES = bytes(Parentage)


class Families(NamedTuple):
    """Parents that need no checking: all ids end to end, and where each individual's end."""

    ids: IntArray
    ends: IntArray


def as_batch(values: Any, name: str) -> Any:
    """An array or list with one entry per individual."""
    if isinstance(values, list) or (type(values) is np.ndarray and values.ndim):
        return values
    if hasattr(values, "__array__"):
        values = as_array(values)
        if values.ndim:
            return values
    elif isinstance(values, Iterable) and not isinstance(values, str | bytes | Mapping | Set):
        return list(values)
    raise InputError(
        f"{name} must have one entry per individual; got {values!r:.80}. "
        "For one individual, pass a list of one."
    )


def as_table(values: Any, name: str, count: int, width: int | None) -> FloatArray:
    """A copy as ``(count, width)`` floats. None becomes NaN."""
    values = as_batch(values, name)
    try:
        table = np.array(as_array(values))
        if table.dtype.kind not in "biufO":
            raise TypeError
        if table.dtype == object:
            table = np.array(table.tolist(), np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        pass_on(error)
        raise InputError(
            f"{name} must be real numbers, equally many for each individual; got {values!r:.120}."
        ) from None
    shape = table.shape
    if table.ndim == 1:
        table = table[:, None]
    if table.ndim != 2 or len(table) != count or width not in (None, table.shape[1]):
        columns = "k" if width is None else width
        expected = f"({count}, {columns})" + (f" or ({count},)" if width in (None, 1) else "")
        history = "" if width is None else f" and the run has {width} per individual"
        raise InputError(
            f"{name} has shape {shape}; expected {expected}, as there are {count} genomes{history}."
        )
    return np.ascontiguousarray(table, np.float64)


def as_integers(values: Any, name: str) -> IntArray:
    """A copy as int64, of whole numbers in any dtype. None becomes -1."""
    try:
        array = np.array(as_array(values if hasattr(values, "__array__") else list(values)))
        if array.dtype == object:
            array = np.array([-1 if item is None else item for item in array.tolist()])
    except (TypeError, ValueError) as error:
        pass_on(error)
        array = np.array("")
    is_whole = array.dtype.kind in "iu" or (
        array.dtype.kind == "f" and np.isfinite(array).all() and (array == np.rint(array)).all()
    )
    if not is_whole:
        raise InputError(f"{name} must be whole numbers; got {values!r:.120}.")
    return np.ascontiguousarray(array, np.int64)


def as_parents(parents: Any, count: int) -> tuple[IntArray, IntArray, int]:
    """All parents end to end, where each individual's end, and the largest (-1 for none).

    -1 and None mean no parent.
    """
    if parents is None:
        return _NO_IDS, np.zeros(count, np.int64), -1
    if type(parents) is Families:
        return parents.ids, parents.ends, largest_unsigned(parents.ids)
    parents = as_batch(parents, "parents")
    if len(parents) != count:
        raise InputError(f"parents has {len(parents)} rows; expected {count}, one per genome.")
    if isinstance(parents, np.ndarray) and parents.dtype != object and parents.ndim <= 2:
        flat = as_integers(parents, "parents").ravel()
        step = len(flat) // count
        ends = np.arange(step, len(flat) + 1, step) if step else np.zeros(count, np.int64)
    else:
        rows = [
            row if hasattr(row, "__len__") else () if row is None else (row,) for row in parents
        ]
        flat = as_integers(list(chain.from_iterable(rows)), "parents")
        ends = np.cumsum(list(map(len, rows)), dtype=np.int64)
    if flat.ndim != 1:
        raise InputError("parents must have one flat row of parents per genome.")
    if (highest := largest_unsigned(flat)) >= 1 << 63:
        gaps = (flat == -1).nonzero()[0]
        flat, ends = flat[flat != -1], ends - gaps.searchsorted(ends)
        if (highest := largest_unsigned(flat)) >= 1 << 63:
            raise InputError(f"parents holds {flat.min()}; only -1, for no parent, is negative.")
    return flat, ends, highest


def largest_unsigned(ids: IntArray) -> int:
    """One quick check of both ends: a negative id counts as 2**63 or more. -1 if there are none."""
    unsigned = ids.view(np.uint64)
    return int(unsigned[unsigned.argmax()]) if len(ids) else -1


def as_parentage(parentage: Any, count: int) -> Array:
    try:
        kinds = np.empty(count, np.int8)
        kinds[:] = parentage
    except (TypeError, ValueError, OverflowError) as error:
        pass_on(error)
        kinds = np.array([-1], np.int8)
    if kinds.tobytes().translate(None, _PARENTAGES):
        raise InputError(
            f"parentage must be one evotrace.Parentage, or {count} of them; got {parentage!r:.80}."
        )
    return kinds


def as_marks(marks: Any, count: int) -> IntArray:
    flags = as_integers(np.atleast_1d(marks), "marks")
    reasons = flags & NOT_EVALUATED
    is_known = not (flags & ~sum(Mark)).any() and not (reasons & (reasons - 1)).any()
    if flags.shape not in ((1,), (count,)) or not is_known:
        raise InputError(f"marks must be one evotrace.Mark, or {count} of them; got {marks!r:.80}.")
    return np.broadcast_to(flags, count)


@functools.lru_cache(maxsize=16)
def filled(count: int, value: int, dtype: type) -> Array:
    """A constant column, shared between batches."""
    return np.full(count, value, dtype)


def operator_codes(operator: Any, count: int, encoder: Encoder) -> Array:
    """Each row's chain of operators as a symbol; -1 for none."""

    def code(entry: Any) -> int:
        names = () if entry is None else (entry,) if isinstance(entry, str) else entry
        if not isinstance(names, tuple) or not all(isinstance(name, str) for name in names):
            raise InputError(f"An operator is a name or a tuple of names; got {entry!r:.80}.")
        return encoder.code(("operators", *map(str, names))) if len(names) else -1

    if operator is None or isinstance(operator, str):
        shared = -1 if operator is None else encoder.code(("operators", str(operator)))
        return filled(count, shared, np.int32)
    entries = as_batch(operator, "operator")
    if len(entries) != count:
        raise InputError(
            f"operator has {len(entries)} entries; expected one name, or {count} entries, one per "
            "genome. For one chain of operators on all of them, pass [chain] * len(genomes)."
        )
    with ignoring(KeyError, TypeError):  # unless one is new, or a list
        return np.fromiter(map(encoder.operators.__getitem__, entries), np.int32, count)
    entries = [tuple(e) if isinstance(e, list | np.ndarray) else e for e in entries]
    try:
        encoder.operators |= {entry: code(entry) for entry in dict.fromkeys(entries)}
    except TypeError as error:
        pass_on(error)
        raise InputError(
            f"An operator is a name or a tuple of names; got {entries!r:.80}."
        ) from None
    return np.array([encoder.operators[entry] for entry in entries], np.int32)


def take(values: Any, rows: IntArray) -> Any:
    """Some rows of a per-row argument. One that holds for the whole batch stays as it is."""
    if values is None or isinstance(values, str | int):
        return values
    values = as_batch(values, "each argument")
    return values[rows] if isinstance(values, np.ndarray) else [values[row] for row in rows]
