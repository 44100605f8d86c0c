"""An import adds all of its runs to a store, or nothing."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from evotrace.errors import InputError, StoreError
from evotrace.model import Problem, Run
from evotrace.recording import Options, Session, as_tags
from evotrace.store import (
    open_run,
    open_runs,
    prepare_store,
    publish_run,
    remove_tree,
    staging_name,
)

StorePath = str | os.PathLike[str]


@contextlib.contextmanager
def importing(
    path: StorePath, tags: Mapping[str, Any] | None, declared: Mapping[str, Any]
) -> Iterator[tuple[Session, list[Run]]]:
    """A session that writes where readers do not look, and at the end the runs that it added."""
    problem, tags = Problem(**declared).attributes(), as_tags(tags)
    is_new = not Path(path).expanduser().exists()
    root, added = prepare_store(path), list[Run]()
    stage = root / staging_name()
    try:
        options = Options(prepare_store(stage), stage / "spool", tags, problem, is_import=True)
        session = Session(options)
        try:
            yield session, added
        finally:
            session.end()
        if not session.numbers:
            raise InputError("There is nothing to import: it holds no evaluations.")
        staged = open_runs(stage)
        if len(staged) != len(session.numbers) or any(run.status != "finished" for run in staged):
            raise StoreError(f"Cannot write to {root}, so nothing was imported. Is the disk full?")
        folders = [publish_run(str(root), str(stage / str(run.number))) for run in staged]
        added += [open_run(root, int(Path(folder).name)) for folder in folders]
    finally:
        remove_tree(str(stage))
        if is_new and [entry.name for entry in root.iterdir()] == ["zarr.json"]:
            remove_tree(str(root))
