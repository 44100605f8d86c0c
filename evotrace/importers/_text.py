"""A text file as Arrow batches."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate, chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
from pyarrow import csv

from evotrace.errors import InputError
from evotrace.importers._layout import Layout, find_layout

BLOCK_BYTES = 4 << 20
_SAMPLE_ROWS = 300
_LONGEST_ROW = 1 << 28


def read_text(
    path: Path,
    is_known: Callable[[str], bool],
    decimal: str | None,
    header: int | None,
    encoding: str,
) -> tuple[Layout, Iterator[list[Any]]]:
    """Columns are text, but for those of real numbers in a block that has nothing else in them."""
    blocks = _blocks(path, encoding)
    lines = next(blocks, b"").removeprefix(b"\xef\xbb\xbf").splitlines(keepends=True)
    quotes = accumulate(line.count(b'"') for line in lines)
    row_ends = (k + 1 for k, count in enumerate(quotes) if count % 2 == 0)
    sample = b"".join(lines[: next(islice(row_ends, _SAMPLE_ROWS, None), None)])
    layout = find_layout(sample.decode(), is_known, decimal, header)
    return layout, _parse_ahead(chain([b"".join(lines[layout.skipped :])], blocks), layout)


def _blocks(path: Path, encoding: str) -> Iterator[bytes]:
    """Whole rows, in UTF-8. Arrow's own stream reads far ahead, and knows no run of spaces."""
    with pyarrow.input_stream(str(path)) as file:  # it unzips .gz
        stream, rest = pyarrow.transcoding_input_stream(file, encoding, "utf-8"), b""
        while more := stream.read(max(BLOCK_BYTES, len(rest))):
            data = rest + more
            end = (data.rfind(b"\n") + 1) or (data.rfind(b"\r") + 1)
            is_quoted = b'"' in data and _count_quotes(data, 0, end) % 2
            while is_quoted and end:  # the line end is inside a cell
                earlier = data.rfind(b"\n", 0, end - 1) + 1
                is_quoted, end = is_quoted ^ _count_quotes(data, earlier, end) % 2, earlier
            if not end and len(data) > _LONGEST_ROW:
                raise InputError("A row is longer than 256 MB. Is a quotation mark left open?")
            if len(more) < BLOCK_BYTES:
                end = 0  # so that a small file is one block
            rest = data[end:]
            if end:
                yield data[:end]
        yield rest


def _count_quotes(data: bytes, start: int, end: int) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8)[start:end] == ord('"')))


def _parse_ahead(blocks: Iterator[bytes], layout: Layout) -> Iterator[list[Any]]:
    """Arrow lets go of the GIL, so the next block is parsed while this one is recorded."""

    def parse_next() -> list[Any] | None:
        block = next(blocks, None)
        return None if block is None else _parse(block, layout)

    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(parse_next)
        while (batches := coming.result()) is not None:
            coming = pool.submit(parse_next)
            yield from (batch.columns for batch in batches)


def _parse(block: bytes, layout: Layout) -> list[Any]:
    if layout.separator == " ":
        block = b"\n".join(map(b" ".join, map(bytes.split, block.splitlines())))
    if not block or block.isspace():
        return []
    names, strays = [str(k) for k in range(len(layout.names))], []

    def on_stray(row: Any) -> str:
        text = row.text.strip(" \t,;|")
        if not text or text.startswith(("#", "```")):
            return "skip"
        strays.append(row)
        return "error"

    def read(reals: list[int]) -> list[Any]:
        types = dict.fromkeys(names, pyarrow.string()) | {
            names[k]: pyarrow.float64() for k in reals
        }
        table = csv.read_csv(
            pyarrow.BufferReader(block),
            csv.ReadOptions(use_threads=False, block_size=len(block) + 1, column_names=names),
            csv.ParseOptions(
                delimiter=layout.separator,
                newlines_in_values=b'"' in block,
                invalid_row_handler=on_stray,
            ),
            csv.ConvertOptions(column_types=types, null_values=[""], decimal_point=layout.decimal),
        )
        return list(table.combine_chunks().to_batches())

    if not block.isascii():
        block.decode()  # which names the trouble better than Arrow
    try:
        try:
            return read(layout.reals)
        except pyarrow.ArrowInvalid:
            return read([])
    except pyarrow.ArrowInvalid:
        if not strays:
            raise
        raise InputError(
            f"A row has {strays[0].actual_columns} values where the table has {len(names)} "
            f"columns: {strays[0].text[:80]!r}. Correct or delete it."
        ) from None
