"""Distances between orderings of the same items."""

import numpy as np

from evotrace.errors import InputError
from evotrace.metrics._arrays import Array
from evotrace.metrics._bits import Bits, pack
from evotrace.metrics._feature_sets import FeatureSets
from evotrace.metrics._genes import Genes
from evotrace.metrics._metric import Metric
from evotrace.metrics._signatures import Codes
from evotrace.metrics._structure import dense_codes
from evotrace.model.tokens import DICT

_MOST_KENDALL_BITS = 8_000_000_000


def as_orders(genes: Genes) -> Codes | None:
    """Permutations of anything as permutations of 0 to n - 1; None if they are not that."""
    if genes.is_matrix:
        items = genes.matrix
    else:
        structure = genes.structure
        inner, offsets = structure.inner
        if np.ptp(np.diff(offsets)) or not structure.is_flat or DICT in structure.tokens.codes:
            return None
        items = structure.labels[inner].reshape(len(genes), offsets[1])
    ordered = np.sort(items[0])
    if genes.space.kind == "permutation":
        if (ordered == np.arange(len(ordered))).all():
            return np.asarray(items, np.int32)
    elif (ordered[1:] == ordered[:-1]).any() or (np.sort(items, axis=1) != ordered).any():
        return None
    return np.searchsorted(ordered, items).astype(np.int32)


def adjacency(genes: Genes) -> Metric:
    """The share of neighbouring pairs that are broken, counting the two ends."""
    # Two extra items mark the ends, so that only equal permutations are at distance 0.
    orders = _orders(genes)
    n = orders.shape[1]
    return _links(np.pad(orders, ((0, 0), (1, 1)), constant_values=(n, n + 1)))


def tour(genes: Genes) -> Metric:
    """The share of a closed loop's edges that are broken."""
    orders = _orders(genes)
    return _links(np.hstack([orders, orders[:, :1]]) if orders.shape[1] > 2 else orders)


def kendall(genes: Genes) -> Metric:
    """The share of all pairs of items that are in the opposite order."""
    orders = _orders(genes)
    n = orders.shape[1]
    n_pairs = n * (n - 1) // 2
    if max(len(orders), 256) * n_pairs > _MOST_KENDALL_BITS:
        raise InputError(f"{len(orders):,} permutations of {n:,} items have too many pairs")
    places, (i, j) = np.argsort(orders, axis=1).astype(np.int32), np.triu_indices(n, 1)
    blocks = np.array_split(places, min(len(places), len(places) * n_pairs // 2_000_000 + 1))
    return Bits(np.vstack([pack(block[:, i] < block[:, j]) for block in blocks]), n_pairs)


ORDERINGS = {"adjacency": adjacency, "tour": tour, "kendall": kendall}


def _orders(genes: Genes) -> Codes:
    if (orders := as_orders(genes)) is None:
        raise InputError("it needs genomes that are all orderings of the same distinct items")
    return orders


def _links(stops: Array) -> Metric:
    """The unordered pairs of neighbours along each row."""
    is_long = stops.shape[1] > 2048  # Then a table of all possible pairs would be large.
    stops = stops.astype(np.int64) if is_long else stops
    keys = np.maximum(stops[:, 1:], stops[:, :-1])
    keys *= keys + 1
    keys //= 2
    keys += np.minimum(stops[:, 1:], stops[:, :-1])
    return FeatureSets.of_table(dense_codes(keys.ravel()).reshape(keys.shape) if is_long else keys)
