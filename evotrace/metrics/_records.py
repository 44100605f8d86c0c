"""Distances for genomes that hold numbers but form no matrix: records, and lists of reals."""

import numpy as np

from evotrace.errors import InputError
from evotrace.metrics._arrays import FloatArray, IntArray, offsets_of, place_of_items, ranges_by
from evotrace.metrics._genes import Genes
from evotrace.metrics._metric import Metric
from evotrace.metrics._signatures import Codes
from evotrace.metrics._sparse import SparseVectors
from evotrace.metrics._structure import Structure, dense_codes, mix
from evotrace.metrics._vectors import Euclidean, Manhattan
from evotrace.model import BoolArray

MOST_CELLS = 200_000_000
# Vectors of up to so many numbers for each entry that is not 0 are quicker to search in full.
_CELLS_PER_ENTRY = 6


def fields_of(structure: Structure) -> list[IntArray]:
    """For each field of a record, the tokens that give its value."""
    leaves, field = _leaves(structure)
    ends = np.cumsum(np.bincount(field))[:-1]
    return np.split(leaves[np.argsort(field, kind="stable")], ends)


def record_distance(genes: Genes, *, squared: bool) -> Metric:
    """Gower's distance, or with ``squared`` the root mean square of its terms.

    A number is divided by its range in the first generation. Any other value, and the absence of
    a field, is a category, and two categories are 1 apart. A field that a record lacks is all
    zeros in its vector, so ever new fields take no room in the others.
    """
    structure, n = genes.structure, len(genes)
    leaves, field = _leaves(structure)
    rows, values = structure.rows[leaves], structure.tokens.values[leaves]
    is_number = structure.is_number[leaves] & ~np.isnan(values)
    is_opening, n_fields = rows < genes.opening, int(field.max(initial=0)) + 1
    numbers = _in_ranges(genes, values[is_number], field[is_number], is_opening[is_number])
    labels = np.where(is_number, -2, structure.labels[leaves])
    which, columns, sizes = _categories(field, labels, n, 0.5**0.5 if squared else 0.5)

    # Later fields do not count towards the mean, or they would change every earlier distance.
    unit = (field[is_opening].max(initial=0) + 1) ** (0.5 if squared else 1)
    least = np.append(np.zeros(n_fields), sizes) / unit
    rows = np.append(rows[is_number], rows[which])
    columns = np.append(field[is_number], n_fields + columns)
    # A field that holds no number stands in the middle of the range.
    entries = np.append((numbers - 0.5) / unit, least[columns[len(numbers) :]])
    is_used = np.bincount(columns, minlength=len(least)) > 0
    codes, least = (np.cumsum(is_used, dtype=np.int32) - 1)[columns], least[is_used]

    metric: Metric
    if n * len(least) <= min(_CELLS_PER_ENTRY * len(entries), MOST_CELLS):
        x = np.zeros((n, len(least)))
        x[rows, codes] = entries
        metric = (Euclidean if squared else Manhattan)(x)
    else:
        order, offsets = np.argsort(rows << 32 | codes), offsets_of(np.bincount(rows, None, n))
        metric = SparseVectors(codes[order], entries[order], offsets, least, squared)
    metric.discrete = squared and bool((values[is_number] == np.rint(values[is_number])).all())
    return metric


def padded_vectors(genes: Genes) -> FloatArray:
    """Lists of numbers as rows of one length.

    A missing gene takes the mean of the first generation's genes, and each position that only one
    list has adds their standard deviation as a further coordinate.
    """
    structure = genes.structure
    inner, offsets = structure.inner
    if not (structure.is_number | structure.is_container).all():
        raise InputError("it needs lists of numbers, and these genomes hold other values too")
    is_gene = structure.is_number[inner]
    offsets = np.append(0, np.cumsum(is_gene))[offsets]
    values = genes.finite(structure.tokens.values[inner][is_gene], np.zeros(offsets[-1], np.int32))
    lengths = np.diff(offsets)
    if len(genes) * (width := 2 * lengths.max() - lengths.min()) > MOST_CELLS:
        raise InputError(
            f"it would need {len(genes):,} × {width:,} numbers, over the limit of {MOST_CELLS:,}; "
            "'hamming' has no such limit"
        )
    opening = values[: offsets[genes.opening]] if offsets[genes.opening] else np.zeros(1)
    padded = np.full((len(genes), lengths.max()), opening.mean())
    padded[structure.rows[inner][is_gene], place_of_items(offsets)] = values
    is_present = np.arange(lengths.min(), lengths.max()) < lengths[:, None]
    return np.hstack([padded, is_present * (opening.std() or 1.0)])


def _leaves(structure: Structure) -> tuple[IntArray, Codes]:
    """The tokens that give a field's value, and that field, numbered in order of appearance."""
    leaves = np.flatnonzero((structure.arities == 0) & (structure.depths >= 0))
    return leaves, dense_codes(structure.places[leaves])


def _in_ranges(genes: Genes, values: FloatArray, field: Codes, is_opening: BoolArray) -> FloatArray:
    """Numbers from 0 to 1 over their field's range in the first generation, or else in the run."""
    values = genes.finite(values, field)
    count = int(field.max(initial=0)) + 1
    low, high = ranges_by(field[is_opening], values[is_opening], count)
    if (is_unknown := ~(low < high)).any():
        low, high = np.where(is_unknown, ranges_by(field, values, count), (low, high))
    return np.asarray((values - low[field]) / np.where(low < high, high - low, 1)[field])


def _categories(
    field: Codes, labels: IntArray, n: int, half: float
) -> tuple[IntArray, IntArray, FloatArray]:
    """Entries that put each field's categories 1 apart: their leaves, columns, and column values.

    The category at 0 is the field's absence, or its first if no record lacks it. One other lies
    at 1. Several share a column, and have one each besides.
    """
    category = dense_codes(mix(field, labels))
    field_of = np.zeros(int(category.max(initial=0)) + 1, np.int64)
    field_of[category] = field
    fields, first = np.unique(field_of, return_index=True)
    is_off_zero = np.ones(len(field_of), bool)
    is_off_zero[first[np.bincount(field, minlength=1)[fields] == n]] = False
    has_several = np.bincount(field_of, is_off_zero) > 1
    own = np.flatnonzero(is_off_zero[category])
    shared = own[has_several[field[own]]]
    sizes = np.where(np.append(has_several[field_of], has_several), half, 1)
    return np.append(own, shared), np.append(category[own], len(field_of) + field[shared]), sizes
