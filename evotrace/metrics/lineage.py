"""Walks over a family tree. None recurses, so a lineage may be of any depth.

Everyone's parents lie end to end in ``parent_ids``, and those of individual ``i`` stop at
``parents_end[i]``. A parent's id is always lower than its child's.
"""

import numpy as np
from numpy.typing import ArrayLike

from evotrace._jit import kernel
from evotrace.errors import InputError
from evotrace.model import IntArray, owners


def ancestors(parent_ids: IntArray, parents_end: IntArray, ids: ArrayLike) -> IntArray:
    """The given individuals and all their ancestors, as ascending ids."""
    marks = np.zeros(len(parents_end), np.int64)
    marks[np.asarray(ids, np.int64)] = 1
    return np.flatnonzero(highest_among_descendants(parent_ids, parents_end, marks))


def highest_among_descendants(
    parent_ids: IntArray, parents_end: IntArray, values: IntArray
) -> IntArray:
    """For each individual, the highest value that it or any of its descendants has."""
    # Fresh int64 copies keep the kernel to one signature, whatever the caller holds.
    parents, ends, highest = (np.array(a, np.int64) for a in (parent_ids, parents_end, values))
    counts = np.diff(ends, prepend=0)
    if len(highest) != len(ends) or (counts < 0).any() or counts.sum() != len(parents):
        raise InputError("parents_end must rise to len(parent_ids), with one entry per value.")
    if ((parents < 0) | (parents >= owners(ends))).any():
        raise InputError("Every parent must be an individual that came before its child.")
    _pass_to_parents(parents, ends, highest)
    return highest


def line_of_descent(
    parent_ids: IntArray, parents_end: IntArray, rank: IntArray, individual: int
) -> IntArray:
    """The ids from a founder down to an individual, by way of each one's best-ranked parent."""
    line = [individual]
    while individual > 0:
        parents = parent_ids[parents_end[individual - 1] : parents_end[individual]].tolist()
        if not parents:
            break
        individual = min(parents, key=rank.item)
        line.append(individual)
    return np.array(line[::-1], np.int64)


@kernel
def _pass_to_parents(parent_ids: IntArray, parents_end: IntArray, values: IntArray) -> None:
    for child in range(len(values) - 1, 0, -1):
        for slot in range(parents_end[child - 1], parents_end[child]):
            if values[child] > values[parent_ids[slot]]:
                values[parent_ids[slot]] = values[child]
