"""Choosing the runs and the format, and writing the files."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from evotrace.analysis.comparison import (
    Runs,
    StorePath,
    Trajectory,
    Workers,
    caveat_notes,
    check_cell_size,
    gather,
    group_positions,
    named_tags,
    nothing_usable,
    only_searches,
    sorting_tags,
)
from evotrace.analysis.exporting import _ioh, _stn
from evotrace.analysis.exporting._csv import write_csv
from evotrace.analysis.exporting._parquet import write_parquet
from evotrace.analysis.exporting._table import Layout, evaluations, phylogeny
from evotrace.errors import InputError
from evotrace.model import Run

FORMATS = ("csv", "parquet", "ioh", "alife", "stn", "stn2")
_OF_SEARCHES = ("ioh", "stn", "stn2")  # their readers take each run for a repeat of its algorithm
_SUFFIXES = {"parquet": ".parquet", "stn": ".txt", "stn2": ".txt"}
_LONGEST_STEM = 60

Names = str | Iterable[str] | None
Writer = Callable[[BinaryIO], object]


@dataclass
class Export:
    """Files that are ready to be written.

    Attributes:
        writers: Each file's path within the target, and what writes it. A lone file has no path.
        failures: A sentence on each run that was left out.
        notes: Choices that were made for the user, and the runs' caveats.
    """

    writers: Mapping[str, Writer]
    failures: list[str]
    notes: list[str] = field(default_factory=list)


def export(
    runs: Runs,
    path: StorePath,
    format: str = "csv",
    *,
    where: Mapping[str, object] | None = None,
    by: Names = None,
    across: Names = None,
    genomes: bool = True,
    cell_size: float | None = None,
    overwrite: bool = False,
) -> Export:
    """Write runs to a file that other tools read.

    Args:
        runs: A run, the path of a store, or a list of either.
        path: The file to write; with ``by``, and for ``ioh``, a folder.
        format: ``"csv"``, ``"parquet"``, ``"ioh"``, ``"alife"``, ``"stn"`` or ``"stn2"``.
        where: Keep only the runs with these tags.
        by: Write one file for each value of these tags. For ``ioh``, they name the algorithms.
        across: For ``ioh``, the tags that tell functions apart, beside the usual ones.
        genomes: Whether to include the genomes. The STN formats never do.
        cell_size: For ``stn``, the side of the boxes that make real genomes into locations.
        overwrite: Replace files that exist.

    Returns:
        Its ``failures`` name the damaged runs, which are left out.
    """
    target = Path(path).expanduser()
    separator = "," if by is None and target.suffix == ".csv" else "\t"
    prepared = prepare(runs, format, where, by, across, genomes, cell_size, separator)
    files = {target / name: write for name, write in prepared.writers.items()}
    taken = [file for file in files if file.exists()]
    if taken and not overwrite:
        raise InputError(
            f"{taken[0]} exists. To replace it, pass --force (overwrite=True in Python)."
        )
    for file, write in files.items():
        _write(file, write, overwrite)
    return prepared


def prepare(
    runs: Runs,
    format: str,
    where: Mapping[str, object] | None,
    by: Names,
    across: Names,
    genomes: bool,
    cell_size: float | None,
    separator: str = "\t",
) -> Export:
    """Read and check the runs, so that a fault shows before anything is written."""
    if format not in FORMATS:
        raise InputError(f"format must be one of {', '.join(FORMATS)}; got {format!r}.")
    if across is not None and format != "ioh":
        raise InputError("Only the ioh format sorts runs by problem. For a file each, use by.")
    check_cell_size(cell_size)
    found, failures = gather(runs, where)
    notes: list[str] = []
    if format in _OF_SEARCHES:
        found, notes = only_searches(found, where)
    notes += caveat_notes(found)
    names = () if by is None else named_tags(found, by)
    workers = Workers(1, None, failures)

    def read(function: Callable[[Run], Any]) -> dict[str, list[Any]]:
        results = workers.map(function, found, "the export")
        if not results:
            raise nothing_usable(workers.failures)
        groups = group_positions([found[k] for k in results], names)
        values = list(results.values())
        return {label: [values[k] for k in members] for label, members in groups.items()}

    writers: dict[str, Writer]
    if format == "ioh":
        names, problem_tags, _ = sorting_tags(found, by, across)
        _ioh.check(found)
        logs = read(partial(_ioh.Log.of, tags=problem_tags, with_genomes=genomes))
        paths_and_lines = _ioh.files(logs, dict(zip(logs, _stems(logs), strict=True)))
        writers = {name: partial(_write_text, pieces) for name, pieces in paths_and_lines.items()}
        return Export(writers, workers.failures, notes + _ioh.notes(chain(*logs.values())))
    if format.startswith("stn"):
        _stn.check(found)
        texts, note = _stn.texts(
            read(Trajectory.of), found[0], cell_size, separator, format == "stn"
        )
        writers = {label: partial(_write_text, pieces) for label, pieces in texts.items()}
        notes.append(note)
    else:
        tabulate = partial(phylogeny if format == "alife" else evaluations, with_genomes=genomes)
        write = write_parquet if format == "parquet" else write_csv
        layouts = read(partial(Layout.of, tabulate=tabulate))
        writers = {label: partial(write, own) for label, own in layouts.items()}
    suffix = _SUFFIXES.get(format, ".csv")
    paths = [f"{stem}_{number}{suffix}" for number, stem in enumerate(_stems(writers), start=1)]
    files = dict(zip([""] if by is None else paths, writers.values(), strict=True))
    return Export(files, workers.failures, notes)


def _stems(labels: Iterable[str]) -> list[str]:
    # The STN scripts read an algorithm's name up to the first underscore, and pool equal names.
    stems = [
        re.sub(r"[\W_]+", "-", label).strip("-")[:_LONGEST_STEM] or "group" for label in labels
    ]
    if len({stem.casefold() for stem in stems}) < len(stems):
        stems = [f"{stem}-{number}" for number, stem in enumerate(stems, start=1)]
    return stems


def _write_text(pieces: Iterable[str], stream: BinaryIO) -> None:
    for piece in pieces:
        stream.write(piece.encode(errors="backslashreplace"))


def _write(file: Path, write: Writer, overwrite: bool) -> None:
    """Write one file. A new one that could not be finished is removed."""
    is_new = not file.exists()
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as unfinished, file.open("wb" if overwrite else "xb") as stream:
            if is_new:
                unfinished.callback(file.unlink)
            write(stream)
            stream.flush()
            unfinished.pop_all()
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror or error}.") from error
