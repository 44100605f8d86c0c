"""Tests of a library that is not installed are skipped, except in CI, where they fail."""

import importlib.util
import os
from pathlib import Path

import pytest

from evotrace.integrations.core import BUILT_IN


def library_of(file: Path) -> str | None:
    """The library in the name of a file such as `cases_optuna.py` or `test_deap_pools.py`."""
    library = [*file.stem.split("_"), ""][1]
    return library if library in BUILT_IN else None


def is_missing(library: str | None) -> bool:
    return library is not None and importlib.util.find_spec(library) is None


def require(library: str | None) -> None:
    if is_missing(library):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"{library} is not installed")
