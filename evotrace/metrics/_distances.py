"""The named distances, and which one fits which genomes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from evotrace.errors import InputError
from evotrace.metrics._arrays import FloatArray, offsets_of, place_of_items
from evotrace.metrics._bits import Bits, pack
from evotrace.metrics._edit import LONGEST, EditDistance
from evotrace.metrics._feature_sets import FeatureSets, Jaccard
from evotrace.metrics._function import FunctionDistance
from evotrace.metrics._genes import Genes
from evotrace.metrics._metric import Metric
from evotrace.metrics._orderings import ORDERINGS, as_orders
from evotrace.metrics._records import MOST_CELLS, padded_vectors, record_vectors
from evotrace.metrics._structure import Structure, dense_codes, mix, number_keys
from evotrace.metrics._vectors import Euclidean, Manhattan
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


def _is_discrete(genes: Genes) -> bool:
    return genes.space.kind != "real"


def _euclidean(genes: Genes) -> Metric:
    return Euclidean(genes.numbers, discrete=_is_discrete(genes))


def _inverse_widths(genes: Genes) -> FloatArray:
    low, high, is_guessed = genes.box()
    if is_guessed:
        genes.notes.append("Variables without bounds are scaled by the first generation's extent.")
    widths = high - low
    if (widths == 0).any():
        widths = np.where(widths > 0, widths, np.ptp(genes.numbers, axis=0))
    return 1 / np.where(widths > 1e-300, widths, 1)


def _scaled(genes: Genes) -> Metric:
    return Euclidean(genes.numbers, _inverse_widths(genes), discrete=_is_discrete(genes))


def _manhattan(genes: Genes) -> Metric:
    return Manhattan(genes.numbers, discrete=_is_discrete(genes))


def _mixed(genes: Genes) -> Metric:
    structure = genes.structure
    values = structure.tokens.values[structure.is_number]
    is_discrete = bool((values == np.rint(values)).all())
    return Euclidean(record_vectors(genes, squared=True), discrete=is_discrete)


def _gower(genes: Genes) -> Metric:
    return Manhattan(record_vectors(genes, squared=False))


def _padded(genes: Genes) -> Metric:
    return Euclidean(padded_vectors(genes))


def _hamming(genes: Genes) -> Metric:
    if not genes.is_matrix:
        return _overlay(genes)
    matrix = genes.matrix
    width = matrix.shape[1]
    if genes.space.kind == "bit":
        return Bits(pack(matrix != 0), width)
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
    "euclidean": _euclidean,
    "scaled": _scaled,
    "manhattan": _manhattan,
    "hamming": _hamming,
    **ORDERINGS,
    "mixed": _mixed,
    "gower": _gower,
    "jaccard": _jaccard,
    "edit": _edit,
    "lines": _lines,
    "padded": _padded,
    "overlay": _overlay,
}
