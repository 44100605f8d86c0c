"""What Optuna's ``trials_dataframe`` makes, read as ``from_optuna`` reads the study."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow
from pyarrow import compute

from evotrace.importers import _cells
from evotrace.importers._reading import Table

_STATES = {"COMPLETE", "PRUNED", "FAIL", "RUNNING", "WAITING"}
_TIME = re.compile(r"\d{4}-\d\d-\d\d")
_DURATION = re.compile(r"(\d+) days? (\d+):(\d+):([\d.]+)")


def holds_trials(names: list[str], first: list[Any]) -> bool:
    """Whether a table with these first rows is Optuna's, perhaps with columns cut or renamed."""
    if "state" not in names:
        return "number" in names and any(name.startswith("params_") for name in names)
    states = set(_cells.words(first[names.index("state")])) - {None, "state"}
    return bool(states) and states <= _STATES


def finished_trials(table: Table, has_own_order: bool) -> Table:
    """The trials that have ended, in that order within each block, with durations in seconds."""

    def finished(arrays: list[Any]) -> list[Any]:
        if "duration" in table.names:
            place = table.names.index("duration")
            arrays = [*arrays[:place], _seconds(arrays[place]), *arrays[place + 1 :]]
        if "state" not in table.names:
            return arrays
        states = _cells.words(arrays[table.names.index("state")])
        rows = [k for k, state in enumerate(states) if state not in ("RUNNING", "WAITING")]
        if "datetime_complete" in table.names and not has_own_order:
            ends = _cells.words(arrays[table.names.index("datetime_complete")])
            if all(_TIME.match(ends[k] or "") for k in rows):
                rows.sort(key=lambda k: ends[k] or "")
        return [compute.take(array, np.array(rows, np.int64)) for array in arrays]

    return replace(table, batches=map(finished, table.batches))


def _seconds(column: Any) -> Any:
    if pyarrow.types.is_duration(column.type):
        return pyarrow.array(column.to_numpy(zero_copy_only=False) / np.timedelta64(1, "s"))
    found = [_DURATION.fullmatch(text or "") for text in _cells.words(column)]
    if not any(found):
        return column
    parts = np.array([match.groups() if match else ["nan"] * 4 for match in found], float)
    return pyarrow.array(parts @ [86400, 3600, 60, 1])
