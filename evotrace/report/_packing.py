"""Arrays as text in the page. ``assets/data.js`` unpacks them."""

import base64
import json
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from evotrace.model import Array

Packed = dict[str, dict[str, Any]]


def pack(arrays: Mapping[str, Array | list[str]]) -> Packed:
    """Deflate each array, or list of strings."""
    return {name: _pack(values) for name, values in arrays.items()}


def size_of(packed: Packed) -> int:
    """The bytes that they take in the page."""
    return sum(len(entry["data"]) + 100 for entry in packed.values())


def narrowest(values: Array) -> Array:
    """Numbers in the smallest of the page's types that keeps them exact."""
    if values.dtype != np.float32:
        values = values.astype(np.float64)
    with np.errstate(invalid="ignore"):
        for dtype in np.bool_, np.uint8, np.int16, np.int32:
            if all((part.astype(dtype) == part).all() for part in (values[:64], values)):
                return values.astype(dtype)
    return values


def single_if_safe(values: Array) -> Array:
    """Reals in single precision, if they fit its range."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)]).astype(float)
    fits = sizes.min(initial=1) > 1e-37 and sizes.max(initial=1) < 1e38
    return values.astype(np.float32 if fits else np.float64)


def _pack(values: Array | list[str]) -> dict[str, Any]:
    if isinstance(values, list):
        return _entry(json.dumps(values).encode(), type="json")
    values = values.ravel()
    if values.dtype == bool:
        return _entry(np.packbits(values).tobytes(), type="bit", count=len(values))
    if is_summed := values.dtype == np.int64:
        values = np.diff(values, prepend=0).astype(np.int32)
    values = values.astype(values.dtype.newbyteorder("<"))
    raw = values.view(np.uint8).reshape(-1, values.itemsize)
    # Inherited values repeat whole. Others resemble each other byte by byte.
    middle = values[len(values) // 2 :][:500]
    in_planes = values.itemsize < 8 or 2 * len(np.unique(middle)) > len(middle)
    content = (raw.T if in_planes else raw).tobytes()
    return _entry(content, type=values.dtype.name, summed=is_summed, planes=in_planes)


def _entry(content: bytes, **form: Any) -> dict[str, Any]:
    return {**form, "data": base64.b64encode(zlib.compress(content, 1)).decode()}
