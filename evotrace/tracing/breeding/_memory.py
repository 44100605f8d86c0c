"""The individuals that an operator may yet be given, by their objects and by their genes.

Few are kept, since each one that lingers slows Python's garbage collector.
"""

import sys
import weakref
from collections.abc import Hashable
from typing import Any

from evotrace.tracing._fields import holder_of
from evotrace.tracing.breeding._nodes import Node

#: A holder, the node that is in it, and how sure that is.
Entry = tuple[Any, Node, int]
_FEWEST = 1024


def _references(entry: tuple[Any, ...]) -> int:
    return sys.getrefcount(entry[0])


_UNSHARED = _references(([],))


class Memory:
    """An object is remembered for as long as the program keeps it, and genes for a while.

    Attributes:
        held: The entries, by the id of their holder.
        scored: The last individual that was scored with each key. Ask ``individual``.
        unscored: The newest genomes that await their score.
        room: How many more genomes may come before some are forgotten.
        needs_genes: Whether individuals have been found by their genes alone. Then more are kept.
    """

    def __init__(self, capacity: int) -> None:
        self.held: dict[int, Entry] = {}
        self.scored: dict[Hashable, Node] = {}
        self.unscored: list[Node] = []
        self.room, self.needs_genes = min(capacity, _FEWEST), False
        self._capacity = capacity
        self._scored_before: dict[Hashable, Node] = {}
        self._unscored_before: list[Node] = []
        self._waiting: dict[Hashable, list[Node]] = {}
        self._n_indexed = 0

    def holding(self, original: Any) -> Entry | None:
        return self.held.get(id(holder_of(original)))

    def hold(self, original: Any, node: Node, doubt: int) -> None:
        if (holder := holder_of(original)) is not None:
            self.held[id(holder)] = holder, node, doubt

    def individual(self, key: Hashable) -> Node | None:
        """The last one that was scored with these genes."""
        node = self.scored.get(key)
        if node is None and (node := self._scored_before.get(key)) is not None:
            self.scored[key] = node
        return node

    def waiting(self, key: Hashable) -> list[Node]:
        """The unscored genomes with these genes, the oldest first."""
        if self._n_indexed < len(self._unscored_before) + len(self.unscored):
            n_old = len(self._unscored_before)
            new = (
                self._unscored_before[self._n_indexed :]
                + self.unscored[max(self._n_indexed - n_old, 0) :]
            )
            for node in new:
                self._waiting.setdefault(node.key, []).append(node)
            self._n_indexed += len(new)
        if nodes := self._waiting.get(key):
            nodes[:] = [node for node in nodes if node.row is None]
        return nodes or []

    def forget(self, generation: int) -> None:
        """Make room, given how many genomes a generation may need."""
        self.held = {key: entry for key, entry in self.held.items() if _is_alive(entry)}
        self._unscored_before = [node for node in self.unscored if node.row is None]
        self.unscored, self._waiting, self._n_indexed = [], {}, 0
        if len(self.scored) > max(self._capacity * self.needs_genes, 2 * generation):
            self._scored_before = self.scored
            self.scored = {node.key: node for _, node, _ in self.held.values() if node.row}
            self.scored = {
                key: self._scored_before.get(key, node) for key, node in self.scored.items()
            }
        self.room = max(min(self._capacity, _FEWEST), 4 * generation, 2 * len(self.held))


def _is_alive(entry: Entry) -> bool:
    if type(entry[0]) is weakref.ref:
        return entry[0]() is not None
    return _references(entry) > _UNSHARED
