"""The store's JSON documents, written and checked. See docs/reference/store-format.md."""

import dataclasses
import functools
import json
import re
import zlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from evotrace.errors import StoreError
from evotrace.model import (
    REJECTS_UNSEEN,
    ArraySpec,
    Caveat,
    Objectives,
    Observation,
    Problem,
    segment_names,
)
from evotrace.store._chunks import chunk_rows, row_bytes, zstd_level

FORMAT_VERSION = 2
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
    "archive_end": ["generation"],
    "archive_cell": ["change"],
    "archive_elite": ["change"],
}
_OPTIONAL_ENTRIES: dict[str, Any] = {
    "settings": {},
    "unmarked_rows": 0,
    "extras": [],
    "command": [],
    "versions": {},
}
_ENTRY_TYPES = {"tags": dict, "status": str} | {k: type(v) for k, v in _OPTIONAL_ENTRIES.items()}
_PROBLEM_ENTRIES = {field.name for field in dataclasses.fields(Problem)}
_DTYPE = re.compile(r"bool|u?int(8|16|32|64)|float(16|32|64)")


_last_problem: object = None
_CONSOLIDATED = b', "consolidated_metadata": '
_encode = json.JSONEncoder(allow_nan=False).encode
_decode = json.JSONDecoder().raw_decode
_encode_sorted = json.JSONEncoder(sort_keys=True, check_circular=False).encode


class RunDocument(NamedTuple):
    """What a run's document says."""

    version: int
    commit: int
    has_journal: bool
    attributes: dict[str, Any]
    specs: dict[str, ArraySpec]
    lengths: dict[str, int]


def array_document(name: str, spec: ArraySpec, lengths: Mapping[str, int]) -> bytes:
    is_all_genomes = name == "genome" and lengths[name] == lengths["parentage"]
    before, after = _around_length(name, spec, is_all_genomes)
    return b"%b%d%b" % (before, lengths[name], after)


@functools.lru_cache(256)
def _around_length(name: str, spec: ArraySpec, is_all_genomes: bool) -> list[bytes]:
    dimensions = [f"{name}_row", *(f"{name}_axis{k}" for k in range(len(spec.row_shape)))]
    if is_all_genomes:
        dimensions[:2] = ["individual", "gene"]
    document = {
        "zarr_format": 3,
        "node_type": "array",
        "shape": ["?", *spec.row_shape],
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
    return encode(document).split(b'"?"')


def run_document(
    commit: int,
    attributes: Mapping[str, Any],
    specs: Mapping[str, ArraySpec],
    lengths: Mapping[str, int],
    arrays: Mapping[str, bytes],
) -> bytes:
    """The document whose replacement publishes a commit. It holds the arrays' documents too."""
    table = [[name, spec.dtype, [lengths[name], *spec.row_shape]] for name, spec in specs.items()]
    ours = {"node": "run", "format_version": FORMAT_VERSION, "commit": commit}
    ours |= {**attributes, "arrays": table}
    signed = {"evotrace": ours, "evotrace_checksum": _checksum(ours)}
    return b'%b%b{"kind": "inline", "must_understand": false, "metadata": {%b}}}' % (
        encode({"zarr_format": 3, "node_type": "group", "attributes": signed})[:-1],
        _CONSOLIDATED,
        b", ".join([b'"%b": %b' % (name.encode(), array) for name, array in arrays.items()]),
    )


def encode(document: Any) -> bytes:
    return _encode(document).encode()


def peek_tags(raw: bytes) -> dict[str, Any]:
    """A run's tags, unchecked, in a tenth of the time of ``parse_run``. They come first."""
    return dict(_decode(raw.partition(b'"tags": ')[2].decode())[0])


def parse_run(raw: bytes, file: str) -> RunDocument:
    """Read a run's document. Damage raises whichever error of a wrong value it leads to."""
    # The arrays' documents are most of the text, and are only for other readers.
    head, found, _ = raw.rpartition(_CONSOLIDATED)
    is_last = found and head.startswith(b'{"zarr_format": 3, "node_type": "group", "attributes"')
    group = json.loads((head + b"}" if is_last else raw).decode())["attributes"]
    attributes = dict(group["evotrace"])
    if (version := attributes["format_version"]) > FORMAT_VERSION:
        raise StoreError(
            f"{file} has format {version}, and this evotrace reads up to format "
            f"{FORMAT_VERSION}. Upgrade evotrace."
        )
    _expect(group["evotrace_checksum"] == _checksum(attributes), "its checksum is wrong")
    specs, lengths = {}, {}
    for name, dtype, (length, *row_shape) in attributes.pop("arrays"):
        specs[name], lengths[name] = array_spec(name, dtype, *row_shape), length
        if type(length) is not int or not 0 <= length < 1 << 48:
            raise ValueError(f"{name} has an impossible shape")
    del attributes["format_version"]
    has_journal = attributes.pop("may_go_on", False) or attributes["status"] == "running"
    return RunDocument(
        version, int(attributes.pop("commit", 0)), has_journal, attributes, specs, lengths
    )


@functools.lru_cache(1024, typed=True)
def array_spec(name: str, dtype: str, *row_shape: int) -> ArraySpec:
    """A stored array's type, if it is one that evotrace writes."""
    _expect(re.fullmatch(r"\w+", name) and _DTYPE.fullmatch(dtype), f"{name!r} is unknown")
    spec = ArraySpec(dtype, row_shape)
    _expect(
        all(type(size) is int and size > 0 for size in row_shape)
        and row_bytes(spec) <= MAX_ROW_BYTES,
        f"{name} has an impossible shape",
    )
    return spec


def checked_attributes(
    attributes: dict[str, Any],
    specs: Mapping[str, ArraySpec],
    lengths: Mapping[str, int],
    version: int,
) -> dict[str, Any]:
    """Check that a run's parts fit each other, and give its attributes as format 2 has them."""
    _expect(CORE_ARRAYS.keys() <= specs.keys(), "an array is missing")
    segments = segment_names("genome", specs)
    sizes = {"individual": sum([lengths[s if s in specs else f"{s}_end"] for s in segments])}
    for name, (dimension, *_) in _DIMENSIONS.items():
        if name in specs and sizes.setdefault(dimension, lengths[name]) != lengths[name]:
            raise ValueError("its arrays disagree in length")
    for name in ("seconds", "measures"):
        _expect(lengths.get(name, 0) <= sizes["individual"], f"{name} is too long")
    _expect(lengths.get("unseen", 0) <= sizes["generation"], "unseen is too long")
    _check_entries(attributes)
    declared = {name: attributes[name] for name in attributes.keys() & _PROBLEM_ENTRIES}
    _check_problem(declared, specs["fitness"] if lengths["fitness"] else None)
    if version == 1:
        return attributes | _said_by_format_1(attributes["provenance"], lengths)
    return attributes


def _check_problem(declared: Mapping[str, Any], fitness: ArraySpec | None) -> None:
    global _last_problem
    if (declared, fitness) != _last_problem:  # a store's runs tend to share one
        problem = Problem.of(declared)
        if fitness is not None:
            Objectives.of(problem, *fitness.row_shape)
        _last_problem = declared, fitness


def _check_entries(attributes: Mapping[str, Any]) -> None:
    entries = {**_OPTIONAL_ENTRIES, **attributes["provenance"], **attributes}
    for key, kind in _ENTRY_TYPES.items():
        if not isinstance(entries[key], kind):
            raise ValueError(f"its {key} entry is malformed")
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


def _checksum(attributes: Mapping[str, Any]) -> int:
    return zlib.crc32(_encode_sorted(attributes).encode())
