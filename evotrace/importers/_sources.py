"""The importers' public functions."""

import os
from collections.abc import Mapping
from typing import Any, Literal

from evotrace.errors import InputError
from evotrace.importers._columns import Choices, Names
from evotrace.importers._files import import_files
from evotrace.importers._reading import read_frame
from evotrace.importers._staging import StorePath, importing
from evotrace.importers._table import import_table
from evotrace.model import Run

_STORE = "evotrace.zarr"


def from_table(
    table: Any,
    path: StorePath = _STORE,
    *,
    fitness: Names = None,
    variables: Names = None,
    constraints: Names = None,
    run: Names = None,
    generation: str | None = None,
    id: str | None = None,
    parents: Names = None,
    operator: str | None = None,
    evaluations: str | None = None,
    text: Names = None,
    ignore: Names = None,
    maximize: Any = None,
    rows: Literal["evaluations", "members"] | None = None,
    restarts: bool = False,
    decimal: str | None = None,
    header: int | None = None,
    encoding: str = "utf-8",
    tags: Mapping[str, Any] | None = None,
    bounds: Any = None,
    optimum: Any = None,
) -> list[Run]:
    """Add the runs in a table to a store. It has a row for each evaluation, or for each member.

    Columns with usual names need not be named. If anything is ambiguous, nothing is added.

    Args:
        table: A CSV or Parquet file, or a DataFrame or what one can be made of.
        path: The store: a new or empty folder, or an existing store.
        fitness: The column of each objective.
        variables: The columns of the genome. By default, those that are nothing else.
        constraints: Columns in which at most 0 is feasible.
        run: Columns whose values tell runs apart, and become their tags.
        generation: The column of each row's generation.
        id: The column of each individual's name or number.
        parents: Columns that each hold the id of a parent, or a list of them.
        operator: The column of the operators that made each individual, joined by ``+``.
        evaluations: The column that counts the objective's calls so far.
        text: Variables that may hold words among their numbers.
        ignore: Columns to leave out.
        maximize: Whether larger is better: for all objectives, for each, or the columns' names.
        rows: Whether a row is an evaluation or a member. By default, a row that repeats one of
            the generation before is a member that survived.
        restarts: Begin a new run where the generation goes back.
        decimal: The decimal mark, if the file does not show it.
        header: The line that has the columns' names, from 1, or 0 if none does.
        encoding: The file's.
        tags: Labels for the runs.
        bounds: ``(lower, upper)``, each a number or one value per variable.
        optimum: The best possible fitness, if it is known.

    Returns:
        The new runs.
    """
    choices = Choices(
        fitness, variables, constraints, run, generation, id, parents, operator, evaluations,
        text, ignore, maximize, rows, restarts, decimal, header, encoding,
    )  # fmt: skip
    problem = {"bounds": bounds, "optimum": optimum}
    if isinstance(table, str | os.PathLike):
        return import_files([table], path, choices, tags, **problem)[0]
    with importing(path, tags, problem) as (session, runs):
        import_table(session, read_frame(table, decimal), choices, lambda _: ({}, {}))
    return runs


def from_ioh(
    folder: StorePath, path: StorePath = _STORE, *, tags: Mapping[str, Any] | None = None
) -> list[Run]:
    """Add the runs that IOHprofiler's ``Analyzer`` logged anywhere under a folder to a store.

    Args:
        folder: The folder, or one ``IOHprofiler_*.json`` file.
        path: The store.
        tags: Labels for the runs, beside their algorithm, problem, dimension and instance.

    Returns:
        The new runs.
    """
    return import_files([folder], path, Choices(), tags)[0]


def from_pymoo(
    result: Any, path: StorePath = _STORE, *, tags: Mapping[str, Any] | None = None
) -> Run:
    """Add a run of pymoo to a store, with its rejected offspring but without parents.

    Args:
        result: What ``minimize(..., save_history=True)`` gave, or its algorithm.
        path: The store.
        tags: Labels for the run.
    """
    from evotrace.integrations.pymoo import record_history

    if not getattr(result, "history", None):
        raise InputError(
            f"from_pymoo needs the result of minimize(..., save_history=True), and this "
            f"{type(result).__name__} has no history."
        )
    with importing(path, tags, {}) as (session, runs):
        record_history(session, result.history)
    return runs[0]


def from_optuna(
    study: Any, path: StorePath = _STORE, *, tags: Mapping[str, Any] | None = None
) -> Run:
    """Add an Optuna study's finished trials to a store, as one run without parents.

    Args:
        study: The study, such as ``optuna.load_study`` gives.
        path: The store.
        tags: Labels for the run.
    """
    from evotrace.integrations.optuna import record_study

    if not hasattr(study, "get_trials"):
        raise InputError(
            f"from_optuna needs a study, as optuna.load_study gives; got {study!r:.80}."
        )
    with importing(path, tags, {}) as (session, runs):
        record_study(session, study)
    return runs[0]
