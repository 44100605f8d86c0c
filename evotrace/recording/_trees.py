"""GP trees that are copied and encoded without a Python step for each node."""

from collections.abc import Callable, Sequence
from itertools import chain, repeat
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
        self._labels: list[Any] = []  # which keeps their ids from being used again
        self._places: dict[int, int] = {}
        self._codes, self._values = np.empty(0, np.int32), np.empty(0)

    def encode(self, trees: Sequence[TreeLabels]) -> tuple[Array, Array, Array] | None:
        """The codes, values and ends of their tokens. None if a label takes several."""
        if len(self._labels) > _MOST_LABELS or len(self._labels) != len(self._places):
            self._forget()
        labels = list(chain.from_iterable(trees))
        places = np.fromiter(map(self._places.get, map(id, labels), repeat(-1)), int, len(labels))
        if len(missing := np.flatnonzero(places < 0)):
            unknown = [labels[k] for k in missing.tolist()]
            if not self._learn(TreeLabels({id(label): label for label in unknown}.values())):
                return None
            places[missing] = [self._places[id(label)] for label in unknown]
        sizes = np.fromiter(map(len, trees), np.int64, len(trees))
        starts = np.cumsum(sizes) - sizes
        codes = np.insert(self._codes[places], starts, tokens.TREE)
        return codes, np.insert(self._values[places], starts, sizes), np.cumsum(sizes + 1)

    def _learn(self, labels: TreeLabels) -> bool:
        codes, values = self._tokens_of(labels)
        if len(codes) != len(labels):
            return False
        start = len(self._labels)
        self._labels += labels  # first and last, so that an interruption leaves a sign
        self._codes = np.append(self._codes, np.array(codes, np.int32))
        self._values = np.append(self._values, values)
        self._places.update(zip(map(id, labels), range(start, len(self._labels)), strict=True))
        return True
