"""Sharing out a table's rows among its runs."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain, count
from typing import Any

import numpy as np
from pyarrow import compute

from evotrace.errors import InputError
from evotrace.importers import _cells, _optuna
from evotrace.importers._block import Block
from evotrace.importers._columns import Choices, Columns, listed
from evotrace.importers._genomes import holds_genomes
from evotrace.importers._reading import Table
from evotrace.importers._roles import choose_columns
from evotrace.importers._run import TableRun
from evotrace.model import IntArray
from evotrace.recording import Session

# Runs that lie side by side, as when several processes share a log, are all open at once.
_MOST_RUNS = 100_000
_FEW_RUNS = 10

#: Gives the tags and notes of a table's first, second... run.
Describe = Callable[[int], tuple[dict[str, Any], Mapping[str, Any]]]


def import_table(session: Session, table: Table, choices: Choices, describe: Describe) -> Columns:
    """Write a table's runs. Give what its columns were taken for."""
    if not table.has_header and not choices.fitness:
        raise InputError(
            "It has no header, so name its columns by their position from 1, as in "
            f"--fitness {len(table.names)}."
        )
    if (first := next(table.batches, None)) is None:
        raise InputError("It has no rows.")
    table = replace(table, batches=chain([first], table.batches))
    is_optuna = _optuna.holds_trials(table.names, first)
    holds = partial(_holds, first, table.decimal)
    columns = choose_columns(table.names, choices, _declared(table), holds, is_optuna)
    if columns.is_optuna:
        has_own_order = bool(columns["generation"] or columns["evaluations"])
        table = _optuna.finished_trials(table, has_own_order)
    # A run is its key, and how often the table has begun again under that key.
    runs: dict[tuple[Any, ...], TableRun] = {}
    numbers, has_fitness = count(), False
    for whole, follows_header in _blocks(table, columns):
        if follows_header and not columns["run"]:
            for key in list(runs):
                runs.pop(key).finish()
        has_fitness = has_fitness or not all(map(whole.is_empty, columns["fitness"]))
        groups = _by_run(whole)
        _check_runs(whole, groups, choices)
        for key, rows in groups.items():
            for block, begins_again in _in_order(whole.take(rows), runs.get(key), choices):
                if begins_again:
                    runs.pop(key).finish()
                if key not in runs:
                    if (number := next(numbers)) >= _MOST_RUNS:
                        raise InputError(
                            f"It has over {_MOST_RUNS:,} runs. Pass --run or --ignore."
                        )
                    tags, notes = describe(number)
                    notes = table.runs.get(key[0], notes) if key else notes
                    runs[key] = TableRun(session, block, choices, _tags(columns, key) | tags, notes)
                runs[key].add(block)
    if not runs:
        raise InputError("It has no rows.")
    if not has_fitness:
        empty = listed(columns.names_of(columns["fitness"]))
        raise InputError(f"The column {empty} is empty. Pass --fitness for each objective.")
    for run in runs.values():
        run.finish()
    return columns


def _holds(first: list[Any], decimal: str, place: int, what: str) -> bool:
    """Whether a column begins with "lists", whole "genomes" of any kind, or "answers"."""
    column = first[place]
    if what == "lists":
        return _cells.holds_vectors(column)
    if what == "genomes":
        return holds_genomes(column, decimal)
    try:
        return not np.isnan(_cells.answers(column[:100])).all()
    except _cells.NotANumber:
        return False


def _declared(table: Table) -> dict[str, set[str]]:
    runs = table.runs.values()
    return {
        "fitness": {name for run in runs for name in run["objectives"]},
        "constraints": {name for run in runs for name in run["constraints"]},
        "variables": {name for run in runs for name, _ in run["problem"].get("variables", ())},
    }


def _blocks(table: Table, columns: Columns) -> Iterator[tuple[Block, bool]]:
    """The rows that hold anything, and whether the header came again just before them."""
    n_rows, place, follows_header = 0, columns["fitness"][0], False
    for arrays in table.batches:
        rows = n_rows + 1 + np.arange(len(arrays[0]))
        block = Block(columns, arrays, rows, table.decimal, columns.is_export and table.is_text)
        n_rows += len(block)
        if (is_blank := _cells.is_missing(arrays[place])).any():
            is_blank = np.all([_cells.is_missing(array) for array in arrays], axis=0)
            block = block.take(np.flatnonzero(~is_blank))
        headers = []
        if table.is_text and table.has_header and _cells.is_text(arrays[place]):
            cells = compute.utf8_ltrim(_cells.texts(block.arrays[place]), "# ")
            is_header = compute.equal(cells, table.names[place].lstrip("# "))
            headers = compute.indices_nonzero(is_header).to_pylist()
        for start, end in zip([-1, *headers], [*headers, len(block)], strict=True):
            follows_header |= start >= 0
            if end > start + 1:
                yield block.take(np.arange(start + 1, end)), follows_header
                follows_header = False


def _by_run(block: Block) -> dict[tuple[Any, ...], IntArray]:
    """Each run's values in the run and tag columns, and its rows, in order of appearance."""
    places = block.columns["run"] + block.columns["tag"]
    codes = np.zeros(len(block), np.int64)
    for place in places:
        own = _cells.texts(block.arrays[place]).dictionary_encode().indices.fill_null(-1).to_numpy()
        if own.any():
            codes = np.unique(codes * (len(block) + 1) + own, return_inverse=True)[1]
    order = np.argsort(codes, kind="stable")
    groups: dict[tuple[Any, ...], list[IntArray]] = {}
    for rows in sorted(
        np.split(order, np.flatnonzero(np.diff(codes[order])) + 1), key=lambda r: r[0]
    ):
        first = block.take(rows[:1])
        values = (first.values(place)[0] for place in places)
        key = tuple(None if x != x else str(x) if isinstance(x, list | dict) else x for x in values)
        groups.setdefault(key, []).append(rows)  # 1 and 1.0 are one run
    return {key: np.sort(np.concatenate(parts)) for key, parts in groups.items()}


def _check_runs(block: Block, groups: dict[tuple[Any, ...], IntArray], choices: Choices) -> None:
    """A column called "seed" or "method" may belong to each individual, and not to its run."""
    columns = block.columns
    names = columns.names_of(columns["run"] + columns["tag"])
    guessed = [name for name in names[len(choices.named("run")) :] if not name.startswith("tag_")]
    are_tiny = len(groups) > max(_FEW_RUNS, len(block) / 2)
    take_turns = any(rows[-1] - rows[0] >= len(rows) for rows in groups.values())
    share_runs = len({key[: len(columns["run"])] for key in groups}) < len(groups)
    if guessed and not columns.is_export and (are_tiny or (take_turns and share_runs)):
        raise InputError(
            f"The values of {listed(guessed)} change from row to row. Pass --run for each column "
            "that tells runs apart, and --variable or --ignore for any other."
        )


def _tags(columns: Columns, key: tuple[Any, ...]) -> dict[str, Any]:
    names = columns.names_of(columns["run"] + columns["tag"])
    pairs = list(zip(names, key, strict=True))[columns.is_export :]  # its runs get new numbers
    return {
        name[4:] if name.startswith("tag_") else name.lower(): (
            int(value)
            if type(value) is float and value.is_integer() and not columns.is_export
            else value
        )
        for name, value in pairs
        if value is not None
    }


def _in_order(block: Block, run: TableRun | None, choices: Choices) -> Iterator[tuple[Block, bool]]:
    """Cut one run's rows where they begin again, if that makes a new run."""
    columns = block.columns
    places = columns["generation"] or (columns["evaluations"] if choices.restarts else [])
    if not places:
        yield block, False
        return
    labels = block.counts(places[0])
    last = labels[0] if run is None else run.position
    starts = np.flatnonzero(np.diff(labels, prepend=last) < 0).tolist()
    if starts and not choices.restarts:
        row = starts[0]
        raise block.complaint(
            row,
            places[0],
            f"goes back from {labels[row - 1] if row else last:g} to {labels[row]:g}. If a new run "
            "begins there, pass --restarts, or --run with the column that tells runs apart. "
            "Otherwise sort the rows by generation.",
        )
    for start, end in zip([0, *starts], [*starts, len(block)], strict=True):
        if end > start:
            yield block.take(np.arange(start, end)), start in starts
