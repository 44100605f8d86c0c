"""Becoming the writer of a stored run."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from evotrace._interrupts import ignoring, pass_on
from evotrace.store import _disk
from evotrace.store._claim import Claim
from evotrace.store._folder import STAGING
from evotrace.store._liveness import SILENT_SECONDS, Sighting, Writer, find_writer
from evotrace.store._open import open_source
from evotrace.store._stored_run import StoredRun
from evotrace.store._writer import RunWriter

_POLL_SECONDS = 0.25


def take_run(source: StoredRun, amend: Callable[[dict[str, Any]], None]) -> RunWriter | None:
    """Take over a run, and commit what its journal holds. None if another process has it.

    A writer that cannot be seen is watched until it gives a sign of life or has been silent for
    a minute. Should it wake after that, it goes on in a run of its own.

    Args:
        source: The run. It is not taken if it has grown since.
        amend: Changes the run's attributes before that commit.
    """
    folder = f"{source.path}/{source.number}"
    writer, _, token = _settled_writer(folder, source)
    if writer is Writer.ALIVE or (writer is Writer.UNKNOWN and token is None):
        return None
    claim = Claim(folder)
    try:
        try:
            claim.take(token)
        except OSError as error:
            pass_on(error)
            if _settled_writer(folder, source).token == token:
                raise
            claim.let_go()
            return None
        now = open_source(source.path, source.number)
        is_unchanged = now.position == source.position
        # Only a look at a run without a writer includes what its workers had reported.
        result = RunWriter.continuing(claim, source if is_unchanged else now)
        if is_unchanged:
            amend(result.attributes)
        if token is not None:
            result.attributes.setdefault("replaced_writers", []).append(token)
        result.prepare_commit(durable=True)
        result.commit()
        result.forget_old_journals()
    except BaseException:
        claim.let_go()
        raise
    if is_unchanged:
        return result
    result.close()
    return None


def remove_abandoned(root: Path) -> None:
    """Remove the hidden runs of writers that have died. Stored runs hold all their rows."""
    with ignoring(OSError):
        for folder in [f"{root}/{name}" for name in os.listdir(root) if name.startswith(STAGING)]:
            if find_writer(folder, {}).writer is Writer.DEAD:
                _disk.remove_tree(folder)


def _settled_writer(folder: str, source: StoredRun) -> Sighting:
    provenance = source.attributes["provenance"]
    sighting = find_writer(folder, provenance)
    deadline = time.monotonic() + SILENT_SECONDS  # the hosts' clocks may differ
    while sighting.writer is Writer.UNKNOWN and sighting.silence is not None:
        if sighting.silence > SILENT_SECONDS or time.monotonic() > deadline:
            break
        time.sleep(_POLL_SECONDS)
        earlier, sighting = sighting, find_writer(folder, provenance)
        if sighting.token != earlier.token or (sighting.silence or 0) < (earlier.silence or 0):
            return Sighting(Writer.ALIVE)
    return sighting
