"""The named distances, and which one fits which genomes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from evotrace.errors import InputError
from evotrace.metrics import _projected
from evotrace.metrics._arrays import FloatArray, offsets_of, place_of_items
from evotrace.metrics._bits import Bits, pack
from evotrace.metrics._edit import LONGEST, EditDistance
from evotrace.metrics._feature_sets import FeatureSets, Jaccard
from evotrace.metrics._function import FunctionDistance
from evotrace.metrics._genes import Genes
from evotrace.metrics._metric import Metric
from evotrace.metrics._orderings import ORDERINGS, as_orders
from evotrace.metrics._records import MOST_CELLS, padded_vectors, record_distance
from evotrace.metrics._streamed import Streamed
from evotrace.metrics._structure import Structure, dense_codes, mix, number_keys
from evotrace.metrics._vectors import Euclidean, Manhattan, Vectors
from evotrace.model import Tokens, in_characters

Distance = str | Callable[[Any, Any], float]
"""The name of a distance, or a function of two genomes."""

_DEFAULTS = {
    "bit": "hamming",
    "permutation": "adjacency",
    "mixed": "mixed",
    "set": "jaccard",
    "tree": "overlay",
}


def default_distance(genes: Genes) -> str:
    """The name of the distance that fits these genomes."""
    space = genes.space
    if space.kind in ("mixed", "sequence") and len(genes) > 1 and as_orders(genes) is not None:
        return "adjacency"  # Such as tours given by the cities' names.
    if space.kind in _DEFAULTS:
        return _DEFAULTS[space.kind]
    if space.kind in ("sequence", "text"):
        if space.kind == "sequence" and _are_lists_of_reals(genes):
            return "padded"
        is_too_long = np.diff(genes.structure.inner[1]).max() > LONGEST
        if space.kind == "text":
            return "jaccard" if is_too_long else "lines"
        return "hamming" if is_too_long else "edit"
    if space.lower is None or space.upper is None:
        return "euclidean"
    widths = space.upper / 2 - space.lower / 2
    widths = widths[np.isfinite(widths) & (widths > 0)]
    return "euclidean" if np.allclose(widths, widths[:1], rtol=1e-9, atol=0) else "scaled"


def check_distance(distance: object) -> None:
    """Refuse what is neither a known name nor a function."""
    if not (callable(distance) or (isinstance(distance, str) and distance in DISTANCES)):
        raise InputError(
            f"distance must be a function of two genomes or one of {', '.join(DISTANCES)}; "
            f"got {distance!r:.80}."
        )


def encode(genes: Genes, distance: Distance) -> Metric:
    """Prepare genomes for a distance."""
    check_distance(distance)
    if callable(distance):
        return FunctionDistance(distance, genes.decoded())
    try:
        return DISTANCES[distance](genes)
    except InputError as error:
        raise InputError(f"The distance {distance!r} does not fit this run: {error}.") from None


def _are_lists_of_reals(genes: Genes) -> bool:
    structure = genes.structure
    values = structure.tokens.values[structure.is_number]
    return bool(
        (structure.is_number | structure.is_container).all()
        and (values != np.rint(values)).any()
        and 2 * len(genes) * np.diff(structure.offsets).max() <= MOST_CELLS
    )


def _vectors(kind: type[Vectors], genes: Genes, scale: FloatArray | None = None) -> Metric:
    """The matrix in memory, or else read in blocks, or projected if it is very wide."""
    first = genes.numbers(slice(1) if genes.is_stored else slice(None))
    held = kind(first, scale, discrete=genes.space.kind != "real")
    if not genes.is_stored:
        return held
    streamed = Streamed(
        held, genes.numbers, np.arange(len(genes)), np.abs(genes.extent).max(axis=0)
    )
    if genes.exact or kind is not Euclidean or genes.width <= _projected.MOST_UNPROJECTED:
        return streamed
    projected = _projected.Projected.of(streamed)
    genes.notes.append(projected.note)
    return projected


def inverse_widths(genes: Genes) -> FloatArray:
    """What the scaled distance multiplies each variable by."""
    low, high, _ = genes.box
    widths = np.where(high > low, high - low, genes.extent[1] - genes.extent[0])
    return 1 / np.where(widths > 1e-300, widths, 1)


def _scaled(genes: Genes) -> Metric:
    if genes.box[2]:
        genes.notes.append("Variables without bounds are scaled by the first generation's extent.")
    return _vectors(Euclidean, genes, inverse_widths(genes))


def _padded(genes: Genes) -> Metric:
    return Euclidean(padded_vectors(genes))


def _hamming(genes: Genes) -> Metric:
    if not genes.is_matrix:
        return _overlay(genes)
    if genes.space.kind == "bit":
        return Bits(np.vstack([pack(block != 0) for block in genes.blocks()]), genes.width)
    matrix, width = genes.matrix, genes.width
    keys = number_keys(matrix) if matrix.dtype.kind == "f" else matrix.astype(np.int64)
    return FeatureSets.of_table(
        dense_codes(mix(keys, np.arange(width)).ravel()).reshape(matrix.shape)
    )


def _overlay(genes: Genes) -> Metric:
    # A place that one genome lacks costs both its features, and a changed label costs two as well.
    structure = genes.structure
    keys = np.column_stack([structure.places, mix(structure.places, structure.labels)])
    return FeatureSets(dense_codes(keys.ravel()), 2 * structure.offsets, divisor=2)


def _edit(genes: Genes) -> Metric:
    if genes.space.kind == "text" and isinstance(genes.values, Tokens):
        return _edits_of_items(Structure(in_characters(genes.values)))
    return _edits_of_items(genes.structure)


def _lines(genes: Genes) -> Metric:
    if genes.space.kind != "text":
        raise InputError(f"it needs long text, and these genomes are of kind {genes.space.kind!r}")
    return _edits_of_items(genes.structure)


def _edits_of_items(structure: Structure) -> Metric:
    inner, offsets = structure.inner
    labels = structure.labels[inner]
    if not structure.is_flat:
        labels = mix(labels, structure.arities[inner])
    return EditDistance(dense_codes(labels), offsets)


def _jaccard(genes: Genes) -> Metric:
    if genes.space.kind == "bit":
        rows, columns = np.nonzero(genes.matrix)
        codes = columns.astype(np.int32)
    else:
        structure = genes.structure
        inner, _ = structure.inner
        rows, keys = structure.rows[inner], structure.labels[inner]
        if genes.space.kind != "tree" and not structure.is_flat:
            starts = np.flatnonzero(np.abs(structure.depths[inner]) <= 1)
            within = place_of_items(np.append(starts, len(keys)))
            keys = np.add.reduceat(mix(mix(keys, structure.arities[inner]), within), starts)
            rows = rows[starts]
        codes = dense_codes(keys)
        if genes.space.kind != "set":
            once = np.sort(np.unique(rows << 32 | codes, return_index=True)[1])
            rows, codes = rows[once], codes[once]
    return Jaccard(codes, offsets_of(np.bincount(rows, minlength=len(genes))))


DISTANCES: dict[str, Callable[[Genes], Metric]] = {
    "euclidean": partial(_vectors, Euclidean),
    "scaled": _scaled,
    "manhattan": partial(_vectors, Manhattan),
    "hamming": _hamming,
    **ORDERINGS,
    "mixed": partial(record_distance, squared=True),
    "gower": partial(record_distance, squared=False),
    "jaccard": _jaccard,
    "edit": _edit,
    "lines": _lines,
    "padded": _padded,
    "overlay": _overlay,
}
