"""Tensors as numpy arrays, wherever they live and whether or not they carry gradients."""

from typing import Any

import numpy as np

from evotrace._interrupts import pass_on
from evotrace.model import Array


def as_number(value: Any) -> float:
    """An objective's one result, which may be None or wrapped in an array."""
    if isinstance(value, float):
        return value
    return np.nan if value is None else float(as_array(value).flat[0])


def as_array(value: Any) -> Array:
    """Like ``np.asarray``, also for tensors and for lists of them. It may share their memory."""
    if type(value) is np.ndarray:
        return value
    if hasattr(type(value), "detach"):
        value = value.detach().cpu()
    try:
        array = np.asarray(value)
    except (TypeError, RuntimeError) as error:  # on a device, or of a type that numpy lacks
        pass_on(error)
        if isinstance(value, list | tuple):
            return np.array([as_array(item) for item in value])
        if not hasattr(value, "tolist"):
            raise
        return np.array(value.tolist())
    # bfloat16 and its kin.
    return array.astype(np.float32) if array.dtype.kind == "V" and not array.dtype.names else array
