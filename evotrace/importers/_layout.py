"""Where the table is in a text file, and how it is written."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

from evotrace.errors import InputError

#: Each has the number of its last line, and its cells.
Rows = list[tuple[int, list[str]]]

_SEPARATORS = ("\t", ";", ",", "|", " ")
_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?|[-+]?(nan|inf|infinity)", re.I)
_WITH_COMMA = re.compile(r"[-+−]?\d*,\d+([eE][-+]?\d+)?")
_WITH_POINT = re.compile(r"[-+−]?\d*\.\d+([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")


class Layout(NamedTuple):
    """A table's place and form.

    Attributes:
        separator: A space stands for any run of spaces and tabs.
        names: The columns', or their positions from 1 if there is no header.
        skipped: The lines above the first row.
        reals: The columns that begin with numbers, not all of them whole.
    """

    separator: str
    names: list[str]
    skipped: int
    decimal: str
    has_header: bool
    reals: list[int]


def find_layout(
    sample: str, is_known: Callable[[str], bool], decimal: str | None, header: int | None
) -> Layout:
    """Tell the layout from a file's first lines. ``is_known`` tests a column's name."""
    separator, found, width = _split(sample, is_known, header)
    rows = [(line, row) for line, row in found if len(row) == width or _is_data(row)]
    if header is not None:
        named = [(line, row) for line, row in found if line == header]
        if header and not named:
            raise InputError(f"--header is {header}, but that line holds no names.")
        above, body = named, [(line, row) for line, row in rows if line > header]
    else:
        above, body = _split_header(rows, is_known)
    while body and above and not any(map(_NUMBER.fullmatch, body[0][1])):  # such as units
        if sum(any(map(_NUMBER.fullmatch, row)) for _, row in body) < len(body) / 2:
            break
        above, body = [(body[0][0], above[0][1])], body[1:]
    names = above[0][1] if above else [str(k + 1) for k in range(width)]
    first_line = body[0][0] if body and header is None else 1
    skipped = above[0][0] if above else first_line - 1
    decimal = decimal or _decimal([cell for _, row in body for cell in row][:20_000], separator)
    columns = zip(*(row for _, row in body[:20] if len(row) == len(names)), strict=True)
    reals = [
        place
        for place, cells in enumerate(columns)
        if all(map(_NUMBER.fullmatch, filter(None, cells))) and decimal in "".join(cells)
    ]
    return Layout(separator, names, skipped, decimal, bool(above), reals)


def _split(
    sample: str, is_known: Callable[[str], bool], header: int | None
) -> tuple[str, Rows, int]:
    """The separator whose rows of one width cover the most lines, those rows, and that width."""
    candidates = []
    for separator in _SEPARATORS:
        rows = _rows(sample, separator)
        width = _usual_width([(line, row) for line, row in rows if row[0][:1] != "#"] or rows)
        rows = _uncommented(rows, width, sample, is_known, header)
        full = [row for _, row in rows if len(row) == width]
        # Decimal commas and spaces after separators split rows too, but not the header alike.
        has_names = any(is_known(cell) for row in full[:50] for cell in row[:100])
        n_lines = sum(1 + "".join(row).count("\n") for row in full)  # a cell may hold a program
        score = n_lines * (3 if has_names else 1) / (2 if separator == " " else 1)
        candidates.append((score, separator, rows, width))
    score, separator, rows, width = max(candidates, key=lambda candidate: candidate[0])
    if not score:
        found = "its lines have only one column" if sample.strip() else "it is empty"
        raise InputError(f"There is no table in it: {found}.")
    return separator, rows, width


def _rows(sample: str, separator: str) -> Rows:
    """The rows that hold anything."""
    if separator == " ":
        split = enumerate(map(str.split, io.StringIO(sample, newline="")), 1)
        return [(line, row) for line, row in split if row]
    reader = csv.reader(io.StringIO(sample, newline=""), delimiter=separator)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error:  # with the wrong separator, a wide row is one huge cell
        return []
    return [(line, row) for line, row in rows if any(row)]


def _uncommented(
    rows: Rows, width: int, sample: str, is_known: Callable[[str], bool], header: int | None
) -> Rows:
    """numpy's ``savetxt`` writes the names as a comment, with whatever separator they came with."""
    lines = list(islice(io.StringIO(sample, newline=""), rows[:50][-1][0])) if rows else []
    for k, (line, row) in enumerate(rows[:50]):
        if not row[0].startswith("#"):
            if len(row) == width:
                break
        elif row[0] != "#" or len(row) != width:  # a column may be called "#"
            text = lines[line - 1].lstrip("# \t")
            splits = (each for mark in _SEPARATORS for _, each in _rows(text, mark))
            names = next((each for each in splits if len(each) == width), [])
            if line == header or any(is_known(x) and not _NUMBER.fullmatch(x) for x in names):
                following = next((r for _, r in rows[k + 1 :] if r[0][:1] != "#"), [])
                if names and any(map(_NUMBER.fullmatch, following)):
                    rows = [*rows[:k], (line, names), *rows[k + 1 :]]
    return rows


def _usual_width(rows: Rows) -> int:
    counts = Counter(len(row) for _, row in rows if len(row) > 1)
    return max(counts, key=lambda width: (counts[width], width), default=0)


def _is_data(row: list[str]) -> bool:
    return len(row) > 1 and all(map(_NUMBER.fullmatch, row))


def _split_header(rows: Rows, is_known: Callable[[str], bool]) -> tuple[Rows, Rows]:
    """The header, if there is one, and the rows below it."""

    def numbers(row: list[str]) -> int:
        return sum(bool(_NUMBER.fullmatch(cell)) for cell in row)

    def names(row: list[str]) -> int:
        return sum(not _NUMBER.fullmatch(cell) and is_known(cell) for cell in row)

    top = rows[:50]
    if most := max(names(row) for _, row in top):
        start = next(k for k, (_, row) in enumerate(top) if names(row) == most)
        if most > 1 or not any(2 * numbers(row) >= len(row) for _, row in top[:start]):
            return rows[start : start + 1], rows[start + 1 :]
    first = next((k for k, (_, row) in enumerate(rows) if numbers(row)), 1)
    full = [(line, row) for line, row in rows[:first] if 2 * sum(map(bool, row)) > len(row)]
    if len(full) > 1:
        lines = " and ".join(str(line) for line, _ in full[:3])
        raise InputError(f"Lines {lines} could each be the header. Pass --header with its line.")
    return full, rows[first:]


def _decimal(cells: list[str], separator: str) -> str:
    commas = list(filter(_WITH_COMMA.fullmatch, cells))
    has_points = any(map(_WITH_POINT.fullmatch, cells))
    if not commas or (has_points and separator == ","):
        return "."  # quoted commas may be lists; in a column of numbers they are refused
    if has_points or all(map(_THOUSANDS.fullmatch, commas)):
        raise InputError(
            f"The comma in {commas[0]} may or may not be a decimal mark. Pass --decimal , or "
            "--decimal . and write numbers without thousands separators."
        )
    return ","
