"""GP trees that are copied and encoded without a Python step for each node."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import numpy as np

from evotrace.model import Array, tokens

_MOST_LABELS = 50_000


class TreeLabels(list[Any]):
    """A tree in prefix order: each terminal's value, and each primitive itself.

    Only a primitive has a ``name`` and an ``arity``. No label may change later.
    """

    __slots__ = ()

    @property
    def nodes(self) -> list[tuple[Any, int]]:
        return [(x.name, x.arity) if hasattr(x, "arity") else (x, 0) for x in self]


class TreeTable:
    """Knows labels by their identity, since the trees of a run share nearly all of theirs."""

    def __init__(self, tokens_of: Callable[[TreeLabels], tuple[list[int], list[float]]]) -> None:
        self._tokens_of = tokens_of
        self._forget()

    def _forget(self) -> None:
        # Ids in order, labels, codes and values. While a label is kept, its id stays its own.
        self._table: list[Array] = [
            np.empty(0, kind) for kind in (np.intp, object, np.int32, float)
        ]

    def encode(self, trees: Sequence[TreeLabels]) -> tuple[Array, Array, Array] | None:
        """The codes, values and ends of their tokens. None if a label takes several."""
        sizes = np.fromiter(map(len, trees), np.int64, len(trees))
        labels = np.fromiter(chain.from_iterable(trees), object, sizes.sum())
        ids = np.frombuffer(labels.tobytes(), np.intp)  # much quicker than a call of id for each
        if len(self._table[0]) > _MOST_LABELS:
            self._forget()
        places = self._table[0].searchsorted(ids)
        is_new = np.append(self._table[0], 0)[places] != ids
        if is_new.any():
            new_ids, firsts = np.unique(ids[is_new], return_index=True)
            if not self._learn(new_ids, labels[is_new][firsts]):
                return None
            places = self._table[0].searchsorted(ids)
        ends = np.cumsum(sizes + 1)
        is_node = np.ones(ends[-1], bool)
        is_node[ends - sizes - 1] = False
        codes, values = np.full(ends[-1], tokens.TREE, np.int32), np.empty(ends[-1])
        codes[is_node], values[is_node] = self._table[2][places], self._table[3][places]
        values[~is_node] = sizes
        return codes, values, ends

    def _learn(self, ids: Array, labels: Array) -> bool:
        codes, values = self._tokens_of(TreeLabels(labels))
        if len(codes) == len(labels):
            new = [ids, labels, np.array(codes, np.int32), np.array(values, np.float64)]
            joined = [np.concatenate([self._table[k], new[k]]) for k in range(4)]
            order = joined[0].argsort(kind="stable")
            self._table = [column[order] for column in joined]
        return len(codes) == len(labels)
