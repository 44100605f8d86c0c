"""How children compare with their parents.

Everyone's parents lie end to end in ``parent_ids``, and those of individual ``i`` stop at
``parents_end[i]``.
"""

import numpy as np

from evotrace.model import BoolArray, FloatArray, IntArray, Run, owners


def comparable(run: Run) -> tuple[FloatArray, FloatArray]:
    """A run's costs and violation, such that dominance follows the run's own order."""
    if not run.objectives.lexicographic:
        return run.costs, run.violation
    return np.where(np.isnan(run.score), np.nan, run.rank)[:, None], run.violation


def copies_a_parent(parent_ids: IntArray, parents_end: IntArray, genome_ids: IntArray) -> BoolArray:
    """Whether each individual has the genome of one of its parents.

    Args:
        parent_ids: All parents, end to end.
        parents_end: Where each individual's parents stop, shape (n,).
        genome_ids: One number per individual, equal where the genomes are equal.
    """
    children = owners(parents_end)
    same = genome_ids[children] == genome_ids[parent_ids]
    return np.bincount(children[same], minlength=len(parents_end)) > 0


def beats_parents(
    parent_ids: IntArray, parents_end: IntArray, costs: FloatArray, violation: FloatArray
) -> BoolArray:
    """Whether each individual dominates a parent while no parent is at least as good.

    With one objective this means strictly better than every parent.

    Args:
        parent_ids: All parents, end to end.
        parents_end: Where each individual's parents stop, shape (n,).
        costs: Objectives to minimise, shape (n, m).
        violation: Total constraint violation, shape (n,); 0 is feasible.
    """
    children = owners(parents_end)
    wins = no_worse(children, parent_ids, costs, violation)
    losses = no_worse(parent_ids, children, costs, violation)
    won: BoolArray = np.bincount(children[wins], minlength=len(parents_end)) > 0
    won[children[losses]] = False
    return won


def no_worse(a: IntArray, b: IntArray, costs: FloatArray, violation: FloatArray) -> BoolArray:
    """Whether each ``a`` is at least as good as its ``b``.

    Lower violation wins. At equal violation every objective must be no higher. An individual
    with a NaN is worse than any without.
    """
    broken = np.isnan(costs).any(axis=1) | np.isnan(violation)
    covers: BoolArray = np.ones(len(a), bool)
    for objective in costs.T:
        covers &= objective[a] <= objective[b]
    if violation.any():
        covers = np.where(violation[a] == violation[b], covers, violation[a] < violation[b])
    if broken.any():
        covers = (covers & ~broken[a]) | broken[b]
    return covers
