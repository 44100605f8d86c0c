"""Tables as RFC 4180 text."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise, repeat
from typing import BinaryIO

import numpy as np
import orjson

from evotrace._text import csv_cell
from evotrace.analysis.exporting._table import IdLists, Layout, Part, tables
from evotrace.model import Array


def write_csv(layouts: Sequence[Layout], stream: BinaryIO) -> None:
    """Write the runs one after another. A run's cells are empty in columns that it lacks."""
    names = list(dict.fromkeys(name for layout in layouts for name in layout.types))
    stream.write(b",".join(map(_cell, names)) + b"\r\n")
    for parts, blocks in tables(layouts):
        stretches = list(_stretches(names, parts))
        for rows in blocks:
            values = [part.read(rows) for part in parts]
            cells = [
                repeat(b"," * (stop - start - 1)) if k is None else _cells(values[k], start, stop)
                for k, start, stop in stretches
            ]
            stream.write(b"\r\n".join([*map(b",".join, zip(*cells, strict=False)), b""]))


def _stretches(names: list[str], parts: list[Part]) -> Iterator[tuple[int | None, int, int]]:
    """The header as stretches of one part's consecutive columns. None stands for missing ones."""
    places = {name: (k, c) for k, part in enumerate(parts) for c, name in enumerate(part.names)}
    wanted = [places.get(name, (None, position)) for position, name in enumerate(names)]
    part, start = wanted[0]
    for (k, column), following in pairwise([*wanted, (None, -1)]):
        if following != (k, column + 1):
            yield part, start, column + 1
            part, start = following


def _cells(values: Array | IdLists, start: int, stop: int) -> list[bytes]:
    """Each row's text for some columns of a part."""
    if isinstance(values, IdLists):
        return _lists(values)
    if values.strides == (0,):
        return [_cell(values[:1].tolist()[0])] * len(values)
    if values.dtype == object:
        return list(map(_cell, values.tolist()))
    return _numbers(values.reshape(len(values), -1)[:, start:stop])


def _numbers(matrix: Array) -> list[bytes]:
    """orjson writes the shortest digits that read back exactly, ten times as fast as ``repr``."""
    kind = {"f": np.float64, "b": np.uint8}.get(matrix.dtype.kind, matrix.dtype)
    matrix = np.ascontiguousarray(matrix, kind)
    text = orjson.dumps(matrix, option=orjson.OPT_SERIALIZE_NUMPY)
    if not (is_finite := np.isfinite(matrix)).all():  # JSON has null for all of these
        text = text.replace(b"null", b"%a") % tuple(matrix[~is_finite].tolist())
    return text[2:-2].split(b"],[")


def _lists(lists: IdLists) -> list[bytes]:
    ids, empty = lists.ids.tolist(), lists.empty.encode()
    text = orjson.dumps([ids[a:b] for a, b in pairwise([0, *lists.ends.tolist()])])
    return [
        (b'"[%b]"' if b"," in inner else b"[%b]") % inner if inner else empty
        for inner in text[2:-2].split(b"],[")
    ]


@lru_cache(maxsize=256, typed=True)
def _cell(value: object) -> bytes:
    return csv_cell(value).encode(errors="backslashreplace")
