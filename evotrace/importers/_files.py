"""Importing files of any kind that evotrace knows."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow

from evotrace.errors import InputError, require
from evotrace.importers._columns import Choices, Columns
from evotrace.importers._ioh import import_ioh
from evotrace.importers._reading import read_file
from evotrace.importers._staging import StorePath, importing
from evotrace.importers._table import import_table
from evotrace.model import Run
from evotrace.recording import Session


def import_files(
    files: Sequence[StorePath],
    path: StorePath,
    choices: Choices,
    tags: Mapping[str, Any] | None = None,
    **problem: Any,
) -> tuple[list[Run], dict[str, dict[str, str]]]:
    """Add the runs of tables, IOHprofiler folders and Optuna databases to a store, or else none.

    Returns:
        The new runs, and for each table what its columns were taken for.
    """
    summaries = {}
    with importing(path, tags, problem) as (session, runs):
        for file in (Path(each).expanduser() for each in files):
            with _naming(file):
                labels = {"file": file.name} if len(files) > 1 and file.is_file() else {}
                if columns := _import_file(session, file, choices, labels):
                    summaries[str(file)] = columns.summary()
    return runs, summaries


def _import_file(session: Session, file: Path, choices: Choices, tags: Any) -> Columns | None:
    if file.is_dir() or file.match("IOHprofiler*.json"):
        return import_ioh(session, file)
    with file.open("rb") as stream:
        if stream.read(15) == b"SQLite format 3":
            _import_studies(session, file)
            return None
    table = read_file(file, choices.is_known, choices.decimal, choices.header, choices.encoding)
    return import_table(session, table, choices, lambda _: (tags, {}))


def _import_studies(session: Session, file: Path) -> None:
    from evotrace.integrations.optuna import record_study

    optuna, url = (
        require("optuna", "libraries"),
        f"sqlite:///{file.resolve().as_uri()}?mode=ro&uri=true",
    )
    try:
        storage = optuna.storages.RDBStorage(url, skip_table_creation=True)
        names = optuna.get_all_study_names(storage)
    except Exception as error:  # whatever SQLAlchemy or Optuna makes of a stranger's database
        raise InputError(
            f"It is no database that this Optuna reads ({type(error).__name__})."
        ) from error
    for name in names:
        study = optuna.load_study(study_name=name, storage=storage)
        record_study(session, study).recorder.describe(tags={"study": name})
    storage.engine.dispose()


@contextlib.contextmanager
def _naming(file: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        why = "It is not text in the expected encoding. Pass --encoding, such as cp1252 or utf-16."
        raise InputError(f"Cannot import {file}. {why}") from None
    except (InputError, pyarrow.ArrowException) as error:
        raise InputError(f"Cannot import {file}. {error}") from None
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(f"Cannot import {error.filename or file}: {error.strerror}.") from None
