"""An algorithm's settings, picked from what a library holds."""

import enum
import functools
import inspect
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

_MOST_NUMBERS = 16


def as_settings(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """The numbers, flags, short rows of numbers and names of functions among these values.

    Text is left out, since it may be a secret. Add a library's own keywords to the result.
    """
    settings = {f"{prefix}{name}": _setting(value) for name, value in values.items()}
    return {name: value for name, value in settings.items() if value is not None}


def _setting(value: Any) -> Any:
    while isinstance(value, functools.partial):
        value = value.func
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, numbers.Real | np.bool_):
        return value
    if inspect.isroutine(value) or inspect.isclass(value):
        return getattr(value, "__name__", None)
    is_row = isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim == 1)
    if is_row and 0 < len(value) <= _MOST_NUMBERS:
        return list(value) if all(isinstance(item, numbers.Real) for item in value) else None
    return None
