"""Files and data frames as streams of Arrow batches."""

import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow

from evotrace._progress import track
from evotrace.errors import InputError
from evotrace.importers._text import BLOCK_BYTES, read_text

_BLOCK_CELLS = 200_000
_NOT_TABLES = {
    b"\x80": "It is a pickle, which could run any code, so evotrace never opens one. If you trust "
    "it, load it yourself and pass the result to from_table, from_pymoo or from_optuna.",
    b"PK\x03\x04": "It is a workbook or a zip file. Save the sheet as CSV, or unpack it.",
    b"\xd0\xcf\x11\xe0": "It is a workbook. Save the sheet as CSV.",
    b"MATLAB": "It is a MATLAB file. Write the table with writetable or writematrix.",
}


@dataclass
class Table:
    """A table that is yet to be read.

    Attributes:
        batches: Each is a list of Arrow arrays, one for each name.
        runs: What our own Parquet export says of each run, by its number.
    """

    names: list[str]
    batches: Iterator[list[Any]]
    decimal: str = "."
    has_header: bool = True
    is_text: bool = False
    runs: dict[int, dict[str, Any]] = field(default_factory=dict)


def read_file(
    path: Path,
    is_known: Callable[[str], bool],
    decimal: str | None = None,
    header: int | None = None,
    encoding: str = "utf-8",
) -> Table:
    with path.open("rb") as file:
        start = file.read(8)
    if start.startswith(b"PAR1"):
        return _read_parquet(path)
    for mark, complaint in _NOT_TABLES.items():
        if start.startswith(mark):
            raise InputError(complaint)
    layout, batches = read_text(path, is_known, decimal, header, encoding)
    tracked = _tracked(batches, path.stat().st_size / BLOCK_BYTES, path)
    return Table(layout.names, tracked, layout.decimal, layout.has_header, is_text=True)


def read_frame(frame: Any, decimal: str | None) -> Table:
    """A named index is a column too."""
    import pandas

    frame = pandas.DataFrame(frame)
    if frame.columns.nlevels > 1:
        joined = ["_".join(filter(None, map(str, levels))) for levels in frame.columns]
        frame = frame.set_axis(joined, axis="columns")
    if any(name is not None and name not in frame for name in frame.index.names):
        frame = frame.reset_index()
    step = max(1, _BLOCK_CELLS // max(1, frame.shape[1]))
    blocks = (frame.iloc[start : start + step] for start in range(0, len(frame), step))
    batches = ([_as_array(column) for _, column in block.items()] for block in blocks)
    return Table([str(name).strip() for name in frame.columns], batches, decimal or ".")


def _as_array(column: Any) -> Any:
    try:
        array = pyarrow.array(column, from_pandas=column.dtype == object)
    except (pyarrow.ArrowException, OverflowError):  # its values are of several types
        array = pyarrow.array([None if x is None else str(x) for x in column], pyarrow.string())
    return array.combine_chunks() if isinstance(array, pyarrow.ChunkedArray) else array


def _read_parquet(path: Path) -> Table:
    from pyarrow import parquet

    file = parquet.ParquetFile(path)
    names, notes = file.schema_arrow.names, file.schema_arrow.metadata or {}
    step = max(1, _BLOCK_CELLS // max(1, len(names)))
    # A group at a time, since the reader keeps all that it has read of one call.
    groups = (file.iter_batches(step, [group]) for group in range(file.num_row_groups))
    batches = (batch.columns for batch in chain.from_iterable(groups))
    runs = json.loads(notes.get(b"evotrace", "{}")).get("runs", ())
    tracked = _tracked(batches, file.metadata.num_rows / step, path)
    return Table([name.strip() for name in names], tracked, runs={run["run"]: run for run in runs})


def _tracked(batches: Iterator[list[Any]], expected: float, path: Path) -> Iterator[list[Any]]:
    for _ in track(range(math.ceil(expected)), f"Importing {path.name}"):
        yield from islice(batches, 1)
    yield from batches
