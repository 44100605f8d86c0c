"""Turning what an optimiser does into rows of a store."""

from evotrace.recording._builder import SLOW_SECONDS, RunBuilder
from evotrace.recording._channel import Report
from evotrace.recording._checks import as_batch, as_parents, as_table, take
from evotrace.recording._columns import lineage as lineage_columns
from evotrace.recording._columns import padded
from evotrace.recording._credentials import Credentials
from evotrace.recording._current import (
    INHERITANCE,
    Task,
    active_sessions,
    current_session,
    current_task,
    own_task,
    set_task,
    traces_in_doubt,
)
from evotrace.recording._encode import Encoder, as_matrix
from evotrace.recording._genes import gene_key, gene_keys, snapshot
from evotrace.recording._individual import Individual
from evotrace.recording._options import Options, as_tags
from evotrace.recording._recorder import Recorder
from evotrace.recording._scope import (
    IN_OBJECTIVE,
    Scope,
    call_objective,
    current_scope,
    inside,
    set_scope,
)
from evotrace.recording._session import Session, abandon_sessions, shielded
from evotrace.recording._settings import as_settings
from evotrace.recording._tally import Tally, own_lines, place_in
from evotrace.recording._tensors import as_array, as_number
from evotrace.recording._trees import TreeLabels
from evotrace.recording._unclaimed import unclaimed_rows

__all__ = [
    "INHERITANCE",
    "IN_OBJECTIVE",
    "SLOW_SECONDS",
    "Credentials",
    "Encoder",
    "Individual",
    "Options",
    "Recorder",
    "Report",
    "RunBuilder",
    "Scope",
    "Session",
    "Tally",
    "Task",
    "TreeLabels",
    "abandon_sessions",
    "active_sessions",
    "as_array",
    "as_batch",
    "as_matrix",
    "as_number",
    "as_parents",
    "as_settings",
    "as_table",
    "as_tags",
    "call_objective",
    "current_scope",
    "current_session",
    "current_task",
    "gene_key",
    "gene_keys",
    "inside",
    "lineage_columns",
    "own_lines",
    "own_task",
    "padded",
    "place_in",
    "set_scope",
    "set_task",
    "shielded",
    "snapshot",
    "take",
    "traces_in_doubt",
    "unclaimed_rows",
]  # fmt: skip
