"""What a trace was asked to do."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evotrace.errors import InputError
from evotrace.model import as_json


@dataclass(frozen=True)
class Options:
    """A trace's checked arguments. They travel to its child processes.

    Attributes:
        root: The store.
        spool: The folder in the store where child processes leave their reports.
        problem: Run attributes that the user gave. They win over a framework's.
        origin: In a child process, the ``Task.origin`` that it has in the trace's own process.
        is_grandchild: Whether a child process started this one. Its reports bypass that child.
        is_import: Whether the runs are over already, so that neither the clock nor a journal
            is of use.
    """

    root: Path
    spool: Path
    tags: dict[str, Any] = field(default_factory=dict)
    problem: dict[str, Any] = field(default_factory=dict)
    resume: bool = False
    origin: tuple[int, int] | None = None
    is_grandchild: bool = False
    is_import: bool = False

    @property
    def is_child(self) -> bool:
        """Whether this process inherited the trace."""
        return self.origin is not None


def as_tags(tags: Mapping[str, Any] | None) -> dict[str, Any]:
    if tags is not None and not isinstance(tags, Mapping):
        raise InputError(f'tags must be a dict, such as {{"seed": 1}}; got {tags!r:.80}.')
    return dict(as_json(tags or {}))
