"""Tables as Parquet."""

import json
from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np

from evotrace import __version__
from evotrace.analysis.exporting._table import IdLists, Layout, tables
from evotrace.model import Array

_ROW_GROUP_BYTES = 32 << 20


def write_parquet(layouts: Sequence[Layout], stream: BinaryIO) -> None:
    """Write the runs one after another. A run's cells are null in columns that it lacks."""
    import pyarrow
    from pyarrow import parquet

    schema, waiting, size = _schema(layouts), [], 0
    # A dictionary of values only slows down columns of floats.
    repetitive = [field.name for field in schema if not pyarrow.types.is_floating(field.type)]
    with parquet.ParquetWriter(stream, schema, use_dictionary=repetitive) as writer:
        for parts, blocks in tables(layouts):
            for rows in blocks:
                own: dict[str, Array | IdLists] = {}
                for part in parts:
                    values = part.read(rows)
                    if isinstance(values, IdLists):
                        own[part.names[0]] = values
                    else:
                        own |= zip(part.names, np.atleast_2d(values.T), strict=True)
                count = rows.stop - rows.start
                arrays = [_array(own.get(f.name), f.type, count) for f in schema]
                waiting.append(pyarrow.record_batch(arrays, schema=schema))
                if (size := size + waiting[-1].nbytes) > _ROW_GROUP_BYTES:
                    writer.write_table(pyarrow.Table.from_batches(waiting))
                    waiting, size = [], 0
        if waiting:
            writer.write_table(pyarrow.Table.from_batches(waiting))


def _schema(layouts: Sequence[Layout]) -> Any:
    """A column is text unless it holds numbers in every run. What rows cannot say is metadata."""
    import pyarrow

    kinds: dict[str, set[Any]] = {}
    for layout in layouts:
        for name, kind in layout.types.items():
            kinds.setdefault(name, set()).add(None if kind is None else kind.str)
    fields = []
    for name, own in kinds.items():
        if own == {None}:
            fields.append((name, pyarrow.list_(pyarrow.int64())))
        elif (common := np.result_type(*own)) == np.dtype(object):
            fields.append((name, pyarrow.string()))
        else:
            fields.append((name, pyarrow.from_numpy_dtype("f4" if common == "f2" else common)))
    runs = [
        {
            "run": run.number,
            "status": run.status,
            "problem": run.problem.attributes(),
            "objectives": run.objectives.names,
            "constraints": run.objectives.constraint_names,
            "settings": run.settings,
            "caveats": run.caveats,
        }
        for run in (layout.run for layout in layouts)
    ]
    return pyarrow.schema(fields, {"evotrace": json.dumps({"version": __version__, "runs": runs})})


def _array(values: Array | IdLists | None, kind: Any, count: int) -> Any:
    import pyarrow

    if values is None:
        return pyarrow.nulls(count, kind)
    if isinstance(values, IdLists):
        return pyarrow.ListArray.from_arrays(np.append(0, values.ends).astype("i4"), values.ids)
    if kind == pyarrow.string():
        texts = (
            v if v is None else str(v).encode(errors="backslashreplace") for v in values.tolist()
        )
        return pyarrow.array(texts, kind, size=count)
    return pyarrow.array(np.ascontiguousarray(values, kind.to_pandas_dtype()), kind)
