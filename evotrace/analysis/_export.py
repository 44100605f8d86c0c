"""Runs as files for other tools: CSV, the ALife phylogeny standard, and STN input."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from copy import copy
from dataclasses import dataclass, field
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evotrace._progress import track
from evotrace.analysis.comparison._groups import choose_tags, group_positions
from evotrace.analysis.comparison._locations import (
    Trajectory,
    Walks,
    cell_of,
    check_cell_size,
    describe_cell,
    genome_text,
    share_a_space,
)
from evotrace.analysis.comparison._problems import require_same_objectives
from evotrace.analysis.comparison._runs import Runs, StorePath, Workers, gather, nothing_usable
from evotrace.errors import InputError
from evotrace.model import IntArray, Run, owners

FORMATS = ("csv", "alife", "stn", "stn2")
_BLOCK_CELLS = 500_000
# A spreadsheet takes these for the start of a formula. The apostrophe is here too, so that
# dropping one leading apostrophe always gives back the text.
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n']")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')

Columns = dict[str, NDArray[Any]]


@dataclass
class Export:
    """Text that is ready to be written.

    Attributes:
        texts: Each group's text, in pieces. There is one group unless ``by`` was given.
        failures: A sentence on each run that was left out.
        notes: Choices that were made for the user.
    """

    texts: dict[str, Iterator[str]]
    failures: list[str]
    notes: list[str] = field(default_factory=list)


def export(
    runs: Runs,
    path: StorePath,
    format: str = "csv",
    *,
    where: Mapping[str, object] | None = None,
    by: str | Iterable[str] | None = None,
    genomes: bool = True,
    cell_size: float | None = None,
    overwrite: bool = False,
) -> Export:
    """Write runs to a file that other tools read.

    Args:
        runs: A run, the path of a store, or a list of either.
        path: The file to write; with ``by``, a folder.
        format: ``"csv"``, ``"alife"``, ``"stn"`` or ``"stn2"``.
        where: Keep only the runs with these tags.
        by: Write one file for each value of these tags.
        genomes: Whether ``csv`` and ``alife`` include the genomes.
        cell_size: For ``stn``, the side of the boxes that make real genomes into locations.
        overwrite: Replace files that exist.

    Returns:
        Its ``failures`` name the damaged runs, which are left out.
    """
    target = Path(path).expanduser()
    separator = "," if by is None and target.suffix == ".csv" else "\t"
    prepared = prepare(runs, format, where, by, genomes, cell_size, separator)
    if by is None:
        files = [target]
    else:
        files = _file_names(target, prepared.texts, ".txt" if "stn" in format else ".csv")
    taken = [file for file in files if file.exists()]
    if taken and not overwrite:
        raise InputError(
            f"{taken[0]} exists. To replace it, pass --force (overwrite=True in Python)."
        )
    for file, text in zip(files, prepared.texts.values(), strict=True):
        _write(file, text, overwrite)
    return prepared


def prepare(
    runs: Runs,
    format: str,
    where: Mapping[str, object] | None,
    by: str | Iterable[str] | None,
    genomes: bool,
    cell_size: float | None,
    separator: str = "\t",
) -> Export:
    """Read and check the runs, so that a fault shows before anything is written."""
    if format not in FORMATS:
        raise InputError(f"format must be one of {', '.join(FORMATS)}; got {format!r}.")
    check_cell_size(cell_size)
    found, failures = gather(runs, where)
    names = () if by is None else choose_tags(found, by)
    workers = Workers(1, None, failures)

    def read(function: Callable[[Run], Any]) -> dict[str, list[Any]]:
        results = workers.map(function, found, "the export")
        if not results:
            raise nothing_usable(workers.failures)
        groups = group_positions([found[k] for k in results], names)
        values = list(results.values())
        return {label: [values[k] for k in members] for label, members in groups.items()}

    if format in ("csv", "alife"):
        tabulate = _phylogeny if format == "alife" else _evaluations
        heads = read(lambda run: (copy(run), list(tabulate(run, genomes, 0))))
        texts = {label: _table(group, tabulate, genomes) for label, group in heads.items()}
        return Export(texts, workers.failures)

    require_same_objectives(found)
    if found[0].objectives.count > 1:
        raise InputError("The STN format holds one fitness value, and these runs have several.")
    groups = read(Trajectory.of)
    everything = list(chain.from_iterable(groups.values()))
    if not share_a_space([trajectory.space for trajectory in everything]):
        raise InputError(
            "These runs have different kinds or sizes of genome, so they form no network. "
            "Select the runs of one problem by a tag (--where, or where= in Python)."
        )
    cell = cell_of(everything, cell_size)
    sign = -1.0 if found[0].objectives.maximize[0] else 1.0
    # The scripts can merge files only if a location has one fitness in all of them.
    walks = Walks.of(everything, cell)
    values = (sign * walks.costs[:, 0] + 0.0).tolist()
    nodes = [f"{v!r}{separator}{name}" for v, name in zip(values, walks.signatures, strict=True)]
    paths = iter(walks.paths)
    texts = {
        label: _stn(nodes, [next(paths) for _ in group], separator, as_edges=format == "stn")
        for label, group in groups.items()
    }
    return Export(texts, workers.failures, [describe_cell(cell)])


def _evaluations(run: Run, genomes: bool, first_id: int) -> Columns:
    """The columns of ``Run.to_pandas``, after the run's number and tags."""
    frame = run.to_pandas(genomes)
    ours = {"run": run.number, **{f"tag_{name}": value for name, value in run.tags.items()}}
    columns = {name: _repeated(value, len(run)) for name, value in ours.items()}
    columns["id"] = np.arange(len(run))
    for name in frame:
        columns[_unused(name, columns)] = frame[name].to_numpy()
    columns["parents"] = _id_lists(columns["parents"], "[]")
    return columns


def _phylogeny(run: Run, genomes: bool, first_id: int) -> Columns:
    """The standard's four properties, and then ours. Time is counted in generations."""
    last_seen = run.born.copy()
    np.maximum.at(last_seen, run.members, owners(run.members_end))
    destroyed = (last_seen + 1).astype(object)
    # Those still waiting for the selection of an unfinished generation are alive too.
    destroyed[run.born == run.n_generations] = "none"
    if run.n_generations:
        destroyed[run.population(-1)] = "none"
    parents = (run.parent_ids + first_id).tolist()
    ancestors = (dict.fromkeys(parents[a:b]) for a, b in pairwise([0, *run.parents_end.tolist()]))
    columns = {
        "id": first_id + np.arange(len(run)),
        "ancestor_list": _id_lists(ancestors, "[none]"),
        "origin_time": run.born,
        "destruction_time": destroyed,
    }
    for name, values in _evaluations(run, genomes, first_id).items():
        if name not in ("generation", "parents"):
            columns[_unused("individual" if name == "id" else name, columns)] = values
    return columns


def _repeated(value: object, count: int) -> NDArray[Any]:
    one = np.empty(1, object)
    one[0] = value
    return np.broadcast_to(one, count)


def _unused(name: str, columns: Columns) -> str:
    return _unused(f"extra_{name}", columns) if name in columns else name


def _id_lists(lists: Iterable[Iterable[int]], empty: str) -> NDArray[np.object_]:
    return np.array([f"[{','.join(map(str, ids))}]" if ids else empty for ids in lists], np.object_)


def _table(
    heads: Sequence[tuple[Run, list[str]]],
    tabulate: Callable[[Run, bool, int], Columns],
    genomes: bool,
) -> Iterator[str]:
    """RFC 4180 text. A run's cells are empty in the columns that only others have."""
    names = list(dict.fromkeys(name for _, columns in heads for name in columns))
    yield ",".join(map(_cell, names)) + "\r\n"
    first_id, step = 0, max(1, _BLOCK_CELLS // len(names))
    for run, _ in heads:
        columns, blank = tabulate(copy(run), genomes, first_id), _repeated(None, len(run))
        for start in track(range(0, len(run), step), f"Exporting run {run.number}"):
            cells = [_cells(columns.get(name, blank)[start : start + step]) for name in names]
            yield "\r\n".join(map(",".join, zip(*cells, strict=True))) + "\r\n"
        first_id += len(run)


def _cells(values: NDArray[Any]) -> list[str]:
    if values.strides == (0,):
        return [_cell(values[0])] * len(values)
    if values.dtype.kind in "biuf":
        return list(map(repr, (values.view(np.uint8) if values.dtype == bool else values).tolist()))
    return list(map(_cell, values.tolist()))


def _cell(value: object) -> str:
    if isinstance(value, int | float):
        return str(value)
    if value is None:
        return ""
    text = genome_text(value.tolist() if isinstance(value, np.ndarray) else value)
    if _FORMULA.match(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _stn(nodes: list[str], paths: list[IntArray], separator: str, as_edges: bool) -> Iterator[str]:
    head = "Run Fitness1 Solution1 Fitness2 Solution2" if as_edges else "Run Fitness Solution"
    yield head.replace(" ", separator) + "\n"
    for number, path in enumerate(paths, start=1):
        steps = [nodes[node] for node in path.tolist()]
        if as_edges:  # a run of one generation becomes one move that goes nowhere
            steps = list(map(separator.join, pairwise(steps if len(steps) > 1 else steps * 2)))
        yield "".join(f"{number}{separator}{step}\n" for step in steps)


def _file_names(folder: Path, labels: Iterable[str], suffix: str) -> list[Path]:
    # The STN scripts read an algorithm's name up to the first underscore, and pool equal names.
    stems = [re.sub(r"[\W_]+", "-", label).strip("-")[:60] or "group" for label in labels]
    if len(set(stems)) < len(stems):
        stems = [f"{stem}-{number}" for number, stem in enumerate(stems, start=1)]
    return [folder / f"{stem}_{number}{suffix}" for number, stem in enumerate(stems, start=1)]


def _write(file: Path, text: Iterable[str], overwrite: bool) -> None:
    """Write the text. A new file that could not be finished is removed."""
    is_new = not file.exists()
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with (
            ExitStack() as unfinished,
            file.open(
                "w" if overwrite else "x", encoding="utf-8", errors="backslashreplace", newline=""
            ) as stream,
        ):
            if is_new:
                unfinished.callback(file.unlink)
            stream.writelines(text)
            stream.flush()
            unfinished.pop_all()
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror or error}.") from error
