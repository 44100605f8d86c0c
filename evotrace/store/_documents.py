"""The store's JSON documents, written and checked. See docs/store-format.md."""

import json
import math
import re
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from evotrace.errors import StoreError
from evotrace.model import (
    REJECTS_UNSEEN,
    Array,
    ArraySpec,
    Caveat,
    Objectives,
    Observation,
    Problem,
    segment_names,
)

FORMAT_VERSION = 2
DOCUMENT = "zarr.json"
MAX_ROW_BYTES = 1 << 30

CORE_ARRAYS = {
    "fitness": ArraySpec("float64", (1,)),
    "parentage": ArraySpec("int8"),
    "operator": ArraySpec("int32"),
    "parents": ArraySpec("int64"),
    "parents_end": ArraySpec("int64"),
    "members": ArraySpec("int64"),
    "members_end": ArraySpec("int64"),
    "born_end": ArraySpec("int64"),
    "wall": ArraySpec("float64"),
    "symbols": ArraySpec("uint8"),
    "symbols_end": ArraySpec("int64"),
}
_DIMENSIONS = {
    "fitness": ["individual", "objective"],
    "constraints": ["individual", "constraint"],
    "parentage": ["individual"],
    "operator": ["individual"],
    "parents_end": ["individual"],
    "members": ["slot"],
    "members_island": ["slot"],
    "members_end": ["generation"],
    "born_end": ["generation"],
    "wall": ["generation"],
}
_OPTIONAL_ENTRIES: dict[str, type] = {
    "settings": dict,
    "unmarked_rows": int,
    "extras": list,
    "command": list,
    "versions": dict,
}
_DTYPE = re.compile(r"bool|u?int(8|16|32|64)|float(16|32|64)")


def row_bytes(spec: ArraySpec) -> int:
    return np.dtype(spec.dtype).itemsize * math.prod(spec.row_shape)


def chunk_rows(spec: ArraySpec) -> int:
    """Rows per chunk: about 1 MiB, which lets zstd see a child and its parents together."""
    return max(1, min(1 << 16, (1 << 20) // row_bytes(spec)))


def zstd_level(spec: ArraySpec) -> int:
    """Floats compress only by their repeats, which the fast level finds in a third of the time."""
    return -1 if spec.dtype.startswith("float") else 1


def looks_like_padding(rows: Array) -> bool:
    """Whether a row begins with the float64 whose bits are all set. Some SIMD code gives it."""
    firsts = rows.reshape(len(rows), -1)[:, :1]
    return rows.dtype == np.float64 and bool((firsts.view(np.int64) == -1).any())


def chunk_name(spec: ArraySpec, index: int) -> str:
    return f"c.{index}" + ".0" * len(spec.row_shape)


def array_document(name: str, spec: ArraySpec, lengths: Mapping[str, int]) -> dict[str, Any]:
    dimensions = [f"{name}_row", *(f"{name}_axis{k}" for k in range(len(spec.row_shape)))]
    if name == "genome" and lengths[name] == lengths["parentage"]:
        dimensions[:2] = ["individual", "gene"]
    return {
        "zarr_format": 3,
        "node_type": "array",
        "shape": [lengths[name], *spec.row_shape],
        "data_type": spec.dtype,
        "chunk_grid": {
            "name": "regular",
            "configuration": {"chunk_shape": [chunk_rows(spec), *spec.row_shape]},
        },
        "chunk_key_encoding": {"name": "default", "configuration": {"separator": "."}},
        "fill_value": {"b": False, "f": "NaN", "i": -1, "u": 0}[np.dtype(spec.dtype).kind],
        "codecs": [
            {"name": "bytes", "configuration": {"endian": "little"}},
            {"name": "zstd", "configuration": {"level": zstd_level(spec), "checksum": False}},
            {"name": "crc32c"},
        ],
        "dimension_names": _DIMENSIONS.get(name, dimensions),
        "attributes": {},
    }


def store_document() -> bytes:
    """The root's document. It is the same for all, so racing writers agree."""
    return encode(_group({"evotrace": {"node": "store"}}))


def run_document(attributes: Mapping[str, Any], arrays: Mapping[str, Mapping[str, Any]]) -> bytes:
    """The document whose replacement publishes a commit."""
    ours = {
        "node": "run",
        "format_version": FORMAT_VERSION,
        **attributes,
        "arrays": [[name, array["data_type"], array["shape"]] for name, array in arrays.items()],
    }
    document = _group({"evotrace": ours, "evotrace_checksum": _checksum(ours)})
    document["consolidated_metadata"] = {
        "kind": "inline",
        "must_understand": False,
        "metadata": arrays,
    }
    return encode(document)


def encode(document: Any) -> bytes:
    return json.dumps(document, allow_nan=False).encode()


def node_kind(raw: bytes) -> str | None:
    """``"store"`` or ``"run"`` for a document of ours, and None for any other."""
    try:
        return str(json.loads(raw)["attributes"]["evotrace"]["node"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return None


def parse_run(raw: bytes, file: str) -> tuple[dict[str, Any], dict[str, ArraySpec], dict[str, int]]:
    """Check a run's document, and give its attributes, array specs and row counts."""
    try:
        group = json.loads(raw)["attributes"]
        attributes = dict(group["evotrace"])
        if attributes["format_version"] > FORMAT_VERSION:
            raise StoreError(
                f"{file} has format {attributes['format_version']}, and this evotrace reads up "
                f"to format {FORMAT_VERSION}. Upgrade evotrace."
            )
        _expect(group["evotrace_checksum"] == _checksum(attributes), "its checksum is wrong")
        specs, lengths = {}, {}
        for name, dtype, (length, *row_shape) in attributes.pop("arrays"):
            _expect(re.fullmatch(r"\w+", name) and _DTYPE.fullmatch(dtype), f"{name!r} is unknown")
            specs[name], lengths[name] = ArraySpec(dtype, tuple(row_shape)), length
            _expect(
                all(type(size) is int and size > 0 for size in (length + 1, *row_shape))
                and row_bytes(specs[name]) <= MAX_ROW_BYTES
                and length < 1 << 48,
                f"{name} has an impossible shape",
            )
        _expect(CORE_ARRAYS.keys() <= specs.keys(), "an array is missing")
        segments = segment_names("genome", specs)
        sizes = {"individual": sum(lengths[s if s in specs else f"{s}_end"] for s in segments)}
        for name in _DIMENSIONS.keys() & specs.keys():
            size = sizes.setdefault(_DIMENSIONS[name][0], lengths[name])
            _expect(size == lengths[name], "its arrays disagree in length")
        _expect(lengths.get("seconds", 0) <= sizes["individual"], "seconds is too long")
        _expect(lengths.get("unseen", 0) <= sizes["generation"], "unseen is too long")
        _check_entries(attributes)
        problem = Problem.of(attributes)
        if lengths["fitness"]:
            Objectives.of(problem, *specs["fitness"].row_shape)
        if attributes.pop("format_version") == 1:
            attributes |= _said_by_format_1(attributes["provenance"], lengths)
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise StoreError(f"{file} is damaged: {error}.") from error
    return attributes, specs, lengths


def _check_entries(attributes: Mapping[str, Any]) -> None:
    kind: type
    for key, kind in (("tags", dict), ("provenance", dict), ("status", str)):
        _expect(isinstance(attributes[key], kind), f"its {key} entry is malformed")
    entries = {**attributes["provenance"], **attributes}
    for key, kind in _OPTIONAL_ENTRIES.items():
        _expect(isinstance(entries.get(key, kind()), kind), f"its {key} entry is malformed")
    for entry in attributes.get("caveats", ()):
        _expect(all(isinstance(text, str) for text in Caveat(*entry)), "a caveat is malformed")
    for entry in attributes.get("observations", ()):
        Observation(*entry)


def _said_by_format_1(provenance: Mapping[str, Any], lengths: Mapping[str, int]) -> dict[str, Any]:
    """Format 1 left to a run's source what format 2 states."""
    if provenance.get("source") == "log":
        return {"caveats": [list(REJECTS_UNSEEN)]}
    if provenance.get("source") in ("scipy", "cma") and "constraints" in lengths:
        return {"unmarked_rows": lengths["constraints"]}
    return {}


def _expect(condition: object, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)


def _group(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {"zarr_format": 3, "node_type": "group", "attributes": attributes}


def _checksum(attributes: Mapping[str, Any]) -> int:
    return zlib.crc32(json.dumps(attributes, sort_keys=True).encode())
