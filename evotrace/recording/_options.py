"""What the user and the framework say about a run, and where it came from."""

import os
import platform
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import evotrace
from evotrace.errors import InputError
from evotrace.model import as_json

_STAMPED = ("numpy", "scipy", "deap", "pymoo", "cma")


@dataclass(frozen=True)
class Options:
    """A trace's checked settings.

    Attributes:
        root: The store.
        problem: Run attributes that the user gave. They win over a framework's.
        spool: The folder in the store where child processes leave their objective calls.
        is_child: Whether this process inherited the trace.
    """

    root: Path
    tags: dict[str, Any] = field(default_factory=dict)
    problem: dict[str, Any] = field(default_factory=dict)
    resume: bool = False
    spool: str = ""
    is_child: bool = False


def as_tags(tags: Mapping[str, Any] | None) -> dict[str, Any]:
    if tags is not None and not isinstance(tags, Mapping):
        raise InputError(f'tags must be a dict, such as {{"seed": 1}}; got {tags!r:.80}.')
    return {str(name): as_json(value) for name, value in (tags or {}).items()}


def provenance(source: str) -> dict[str, Any]:
    versions = {"evotrace": evotrace.__version__, "python": platform.python_version()}
    for name in _STAMPED:
        if version := getattr(sys.modules.get(name), "__version__", None):
            versions[name] = str(version)
    return {
        "source": source,
        "command": list(sys.orig_argv),
        "versions": versions,
        "host": platform.node(),
        "pid": os.getpid(),
        "started": timestamp(),
        "ended": None,
        "error": None,
    }


def timestamp() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
