"""Which recorded individual each cell of an archive holds.

pyribs stores values and no ids, so an elite is known by its solution, objective and measures.
"""

from collections import deque
from collections.abc import Callable
from itertools import chain
from typing import Any

import numpy as np

from evotrace.model import Array, IntArray
from evotrace.recording import gene_key

#: Solutions, objectives and measures.
Batch = tuple[Array, Array, Array]
_FIELDS = ("solution", "objective", "measures")


class Occupants:
    """Follows one archive's store. It must not refer to it.

    Attributes:
        ids: For each cell, its elite's id or -1.
        written: The cells of each write since the last ``update``.
        was_rebuilt: Whether the last ``update`` found the store cleared or replaced.
    """

    def __init__(self, archive: Any) -> None:
        self.ids: IntArray = np.empty(0, np.int64)
        self.written: list[Array] = []
        self.was_rebuilt = True
        self.address = 0
        self._keys: IntArray = np.empty(0, np.int64)
        self._updates = [-1, -1]
        self._offered: list[tuple[int, int]] = []
        # A sliding archive brings back recent solutions when its boundaries move.
        size = getattr(vars(archive).get("_buffer"), "capacity", 0)
        self._recent: deque[tuple[int, int]] = deque(maxlen=size)

    def offer(self, store: Any, batch: Batch, ids: IntArray) -> None:
        """These individuals may be found in the store at the next ``update``."""
        fields = store._fields
        typed = [np.asarray(v, fields[name].dtype) for name, v in zip(_FIELDS, batch, strict=True)]
        self._offered += zip(_keys_of(*typed), ids.tolist(), strict=True)

    def update(self, store: Any, adopt: Callable[[Batch], IntArray]) -> None:
        """Look at the cells that were written. ``adopt`` gives ids to elites from elsewhere."""
        state, fields = store._props, store._fields
        adds, clears = state["updates"]
        self.was_rebuilt = id(store) != self.address or clears != self._updates[1]
        is_known = not self.was_rebuilt and adds == self._updates[0] + len(self.written)
        if self.written or not is_known:
            if (missing := state["capacity"] - len(self.ids)) > 0:
                self.ids = np.append(self.ids, np.full(missing, -1))
                self._keys = np.append(self._keys, np.zeros(missing, np.int64))
            if is_known:
                cells = self.written[0]
                if len(self.written) > 1:
                    cells = np.unique(np.concatenate(self.written))
                released = cells[self.ids[cells] >= 0]
            else:
                cells, released = np.flatnonzero(state["occupied"]), np.flatnonzero(self.ids >= 0)
            elites = [fields[name][cells] for name in _FIELDS]
            keys = _keys_of(*elites)
            ids = self._identify(keys, released, is_known)
            if (strangers := ids < 0).any():
                solutions, objectives, measures = (values[strangers] for values in elites)
                ids[strangers] = adopt((solutions, objectives, measures))
            self.ids[released] = -1
            self.ids, self._keys = self.ids[: state["capacity"]], self._keys[: state["capacity"]]
            self.ids[cells], self._keys[cells] = ids, keys
        self._recent.extend(self._offered)
        self.address, self._updates, self.written, self._offered = id(store), [adds, clears], [], []

    def _identify(self, keys: list[int], released: IntArray, is_known: bool) -> IntArray:
        """Of equal individuals, each cell gets another for as long as there is one."""
        offered = dict(self._offered)
        ids = [offered.get(key, -1) for key in keys]
        if is_known and len(offered) == len(self._offered) and -1 not in ids:  # as nearly always
            return np.array(ids, np.int64)
        found: dict[int, list[int]] = {key: [] for key in keys}
        before = zip(self._keys[released].tolist(), self.ids[released].tolist(), strict=True)
        for key, individual in chain(before, () if is_known else self._recent, self._offered):
            if key in found:
                found[key].append(individual)
        equals = map(found.__getitem__, keys)
        return np.array([e.pop(0) if len(e) > 1 else e[0] if e else -1 for e in equals], np.int64)


def _keys_of(solutions: Array, objectives: Array, measures: Array) -> list[int]:
    parts = solutions, objectives, measures
    if not len(objectives) or any(part.dtype == object for part in parts):
        return [hash(gene_key(list(row))) for row in zip(*parts, strict=True)]
    rows = np.concatenate([part.reshape(len(part), -1) for part in parts], axis=1)
    whole = np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}")
    return list(map(hash, whole.ravel().tolist()))
