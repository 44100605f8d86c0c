"""What the genes prove of a child's parents, when an operator is given a whole population."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from evotrace.model import Array, BoolArray

#: The places of a child's proven parents among what was given, and whether they are all of them.
Verdict = tuple[list[int], bool]
_ENOUGH_VOTES = 64
_MOST_COMPARISONS = 20_000_000
_MOST_HOLDERS = 16
# Discrete genes prove a parent only if luck would explain them as well this rarely.
_LUCK = 1e-3


class Provenance:
    """One operator's evidence.

    An operator that works row by row leaves each child nearest to the row that it replaces. Any
    other is taken to cross two parents, which are proven if no other pair holds the child's genes.
    """

    def __init__(self, is_mutation: bool) -> None:
        self._is_mutation = is_mutation
        self._takes_strides = False
        self._votes = self._nearest = 0

    def explain(
        self,
        pool: Sequence[Hashable],
        n_known: int,
        children: Sequence[tuple[Hashable, int]],
        are_edits: bool,
    ) -> list[Verdict]:
        """Judge children by their keys.

        Args:
            pool: What the operator was given.
            n_known: How many of the first of those were given singly, and so are parents.
            children: Each with the place in the pool that it has taken, or -1.
            are_edits: Whether each is the very object that it was, and no mere row of a table.
        """
        known = list(range(n_known))
        table = _as_table([*pool, *(key for key, _ in children)]) if children and pool else None
        if table is None:
            is_own = [are_edits and own >= n_known for _, own in children]
            pairs = zip(children, is_own, strict=True)
            return [(known + [own] * it, it and self._is_mutation) for (_, own), it in pairs]
        before, after = table[: len(pool)], table[len(pool) :]
        places = [own for _, own in children]
        is_row_by_row = min(places) >= n_known and (
            are_edits or self._is_row_by_row(before, after, places)
        )
        least = [[*known, own] if is_row_by_row else known for own in places]
        if is_row_by_row and self._is_mutation and not known:
            # A lone step in most genes may have been taken from others, as in DE.
            self._takes_strides |= len(after) == 1 and bool((before[places] != after).mean() > 0.5)
            return [(family, not self._takes_strides) for family in least]
        if len(after) * before.size > _MOST_COMPARISONS or n_known > 1:
            return [(family, False) for family in least]
        is_real = bool((before != np.trunc(before)).any())
        distinct = np.array(list({key: k for k, key in reversed(list(enumerate(pool)))}.values()))
        first = np.flatnonzero(distinct == 0) if known else None
        verdicts = []
        for child, sure in zip(after, least, strict=True):
            family, is_whole = _crossed(before[distinct] == child, first, is_real)
            verdicts.append((sorted(distinct[family].tolist()) or sure, is_whole))
        return verdicts

    def _is_row_by_row(self, before: Array, after: Array, places: list[int]) -> bool:
        if self._votes < _ENOUGH_VOTES:
            for child, own in zip(after[:_ENOUGH_VOTES], places, strict=False):
                gaps = (before != child).sum(axis=1)
                if gaps.min() == len(child):
                    with np.errstate(all="ignore"):
                        gaps = np.abs(before - child).sum(axis=1)
                if gaps.min() < gaps.max():
                    self._votes += 1
                    n_twins = (before == before[own]).all(axis=1).sum()
                    is_alone = (gaps <= gaps[own]).sum() <= n_twins
                    self._nearest += bool(
                        is_alone or (self._is_mutation and gaps[own] == gaps.min())
                    )
        # Its name and the genes must agree; without the name, the genes must leave no doubt.
        if self._is_mutation:
            return self._nearest >= 0.6 * self._votes
        return self._votes >= 8 and self._nearest >= 0.95 * self._votes


def _crossed(held: BoolArray, first: Array | None, is_real: bool) -> Verdict:
    """The only one or two rows that hold all the genes that any row holds."""
    inherited = held.any(axis=0)
    if not inherited.any():
        return [], False
    held, shares = held[:, inherited], held[:, inherited].mean(axis=0)
    holders = np.flatnonzero(held[:, shares.argmin()]) if first is None else first
    if len(holders) > _MOST_HOLDERS:
        return [], False
    alone = [row for row in holders.tolist() if held[row].all()]
    families = {frozenset([row]) for row in alone} or {
        frozenset([row, mate])
        for row in holders.tolist()
        for mate in np.flatnonzero(held[:, ~held[row]].all(axis=1)).tolist()
    }
    if first is None:
        luck = np.prod(1 - (1 - shares) ** 2) * len(held) ** 2
    else:
        luck = np.prod(shares[~held[first[0]]]) * len(held)
    if not families or not (is_real or luck < _LUCK):
        return [], False
    # With many new genes, it may be a blend of others too.
    is_whole = len(families) == 1 and not alone and bool(inherited.mean() >= 0.5)
    return sorted(frozenset.intersection(*families)), is_whole


def _as_table(keys: list[Any]) -> Array | None:
    """The genes of numeric or text genomes of one length."""
    kind = type(keys[0])
    if kind not in (bytes, str) or any(type(k) is not kind or len(k) != len(keys[0]) for k in keys):
        return None
    if kind is str:
        return np.array([list(map(ord, key)) for key in keys]) if keys[0] else None
    is_numbers = keys[0] and len(keys[0]) % 8 == 0
    return np.frombuffer(b"".join(keys)).reshape(len(keys), -1) if is_numbers else None
