"""One DEAP optimisation on its way to the store."""

from collections import deque
from collections.abc import Collection, Hashable, Sequence
from itertools import chain, compress
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from evotrace.integrations.deap._lineage import SAMPLED, Node, Stranger
from evotrace.recording import Recorder, Session

if TYPE_CHECKING:
    from evotrace.integrations.deap._species import Species

# How many of a generation's evaluations can be recognised by content after losing their identity.
_RECENT = 20_000


class Lane:
    """Queues a run's evaluations and writes them in batches. Any thread may append to `queue`.

    Attributes:
        fresh: Evaluations since the last generation ended.
        members: The last population.
        recent: Evaluations written since then.
        guests: Members that another run evaluated, with their rows here (-1 until adopted).
        violations: The summed constraint violation of queued evaluations.
        extras: Their values in the columns that the user asked for.
        has_bred: Whether any evaluation had a parent.
        is_relayed: Whether workers assign its fitnesses, and send back copies.
        strategy: The object whose ``generate`` makes this run's individuals, if any.
        logbooks: How many logbooks had been made when the last generation ended.
        watching: Whether the generation rules want to see the next evaluation.
        is_unsure: Whether they want to see operators too.
    """

    def __init__(self, session: Session, species: "Species") -> None:
        self.species = species
        self.queue: list[Node] = []
        self.fresh = 0
        self.generations = 0
        self.members: Sequence[Node] = ()
        self.recent: deque[Node] = deque(maxlen=_RECENT)
        self.guests: WeakKeyDictionary[Node, int] = WeakKeyDictionary()
        self.violations: dict[Node, float] = {}
        self.extras: dict[Node, dict[str, Any]] = {}
        self.has_bred = self.has_adopted = self.is_relayed = False
        self.strategy: Any = None
        self.logbooks = 0
        self.watching = self.is_unsure = True
        self.is_open = True
        self._session = session
        self._recorder: Recorder | None = None
        self._last_row = self._last_row_of_generation = -1

    @property
    def is_optimising(self) -> bool:
        """Whether it has done more than score individuals that came from nowhere."""
        is_varied = any(node.parents or node.parentage == SAMPLED for node in self.queue)
        return is_varied or self._recorder is not None

    def is_replaced_by(self, count: int) -> bool:
        """Whether this many founders are a new population, and not immigrants.

        A loop that keeps its logbook is going on, unless they are enough to replace everyone.
        """
        return count >= len(self.members) if self.logbooks else 2 * count > len(self.members)

    def is_newborn(self, node: Node) -> bool:
        """Whether a node was evaluated since the last generation ended."""
        if node.lane is not self or isinstance(node, Stranger):
            return False
        return node.row < 0 or node.row > self._last_row_of_generation

    def newborn(self) -> list[Node]:
        with self._session.lock:
            return [*self.recent, *self.queue]

    def welcome(self, nodes: Sequence[Node]) -> None:
        """Note which of these come from another run, so that their children stay in this one."""
        for node in nodes:
            if node.lane is not None and node.lane is not self:
                self.guests.setdefault(node, -1)

    def write(self, waiting: Collection[Node] = ()) -> None:
        """Write the queue, up to the first node that is still `waiting` for its final values."""
        with self._session.lock:
            nodes = self.queue[:]
            if waiting:
                nodes = nodes[: next((i for i, n in enumerate(nodes) if n in waiting), None)]
            del self.queue[: len(nodes)]
            try:
                self._write(nodes)
            except (KeyboardInterrupt, SystemExit):  # the end of the trace writes the rest
                self.queue[:0] = [node for node in nodes if node.row < 0]
                raise

    def end_generation(self, members: Sequence[Node], islands: list[int] | None = None) -> None:
        with self._session.lock:
            self.write()
            rows = np.array(self._rows(members), np.int64)
            if islands is not None:
                islands = list(compress(islands, rows >= 0))
            self._open().generation(rows[rows >= 0], islands=islands)  # -1: its write failed
            self.members = members
            self.generations += 1
            self.fresh = 0
            self.recent.clear()
            self._last_row_of_generation = self._last_row

    def close(self) -> None:
        with self._session.lock:
            self.write()
            self.is_open = False
            if self._recorder is not None:
                self._recorder.close()
            self.members, self.strategy, self._recorder = (), None, None
            self.recent.clear()

    def _open(self) -> Recorder:
        if self._recorder is None:
            self._recorder = self._session.start("deap", tags=self.species.run_tags).recorder
            weights = self.species.weights
            self._recorder.describe(maximize=[weight > 0 for weight in weights], weights=weights)
        return self._recorder

    def _write(self, nodes: list[Node]) -> None:
        parents = [p.row if p.lane is self else -1 for node in nodes for p in node.parents]
        if -1 not in parents:
            self._write_batch(nodes, parents)
            return
        # Some parent has to be adopted, or is in this very batch and has to be written first.
        start, parents = 0, []
        for end, node in enumerate(nodes):
            if any(p.lane is self and p.row < 0 for p in node.parents):
                self._write_batch(nodes[start:end], parents)
                start, parents = end, []
            parents += self._rows(node.parents)
        self._write_batch(nodes[start:], parents)

    def _write_batch(self, nodes: list[Node], parents: list[int]) -> None:
        if not nodes:
            return
        values = chain.from_iterable([node.values for node in nodes])
        recorder = self._open()
        start = len(recorder)
        try:
            ids = recorder.evaluated(
                self.species.copier.genomes([node.genome for node in nodes], from_exact=True),
                np.fromiter(values, np.float64).reshape(len(nodes), -1),
                _padded(parents, [len(node.parents) for node in nodes]),
                [node.operators for node in nodes],
                self._constraints(nodes),
                parentage=np.frombuffer(bytes([node.parentage for node in nodes]), np.int8),
                extras=self._extras(nodes) if self.extras else None,
            )
        except (KeyboardInterrupt, SystemExit):
            for node, row in zip(nodes, range(start, len(recorder)), strict=False):
                node.row = row  # the interrupt came after the recorder had taken them
            raise
        for node, row in zip(nodes, ids.tolist(), strict=True):
            node.row = row
            node.parents = ()  # or the living would keep all their ancestors in memory
        self._last_row = nodes[-1].row
        self.has_bred = self.has_bred or bool(parents)
        self.recent.extend(nodes)

    def _rows(self, nodes: Sequence[Node]) -> list[int]:
        rows = [node.row if node.lane is self else self.guests.get(node, -1) for node in nodes]
        if -1 not in rows:
            return rows
        missing = [node for node, row in zip(nodes, rows, strict=True) if row < 0]
        self._adopt([node for node in missing if node.lane is not self])
        return [node.row if node.lane is self else self.guests[node] for node in nodes]

    def _adopt(self, missing: list[Node]) -> None:
        cohorts: dict[Hashable, list[Node]] = {
            id(node.cohort): node.cohort for node in missing if isinstance(node, Stranger)
        }
        kin = [node for cohort in cohorts.values() for node in cohort if node.lane is None]
        nodes = list(dict.fromkeys(kin + missing))
        if not nodes:
            return
        ids = self._open().adopt(
            self.species.copier.genomes([node.genome for node in nodes]),
            [node.values for node in nodes],
            self._constraints(nodes),
        )
        for node, row in zip(nodes, ids.tolist(), strict=True):
            if node.lane is None:
                node.lane, node.row = self, row
            else:
                self.guests[node] = row
        for cohort in cohorts.values():
            cohort.clear()
        self.has_adopted = True

    def _constraints(self, nodes: list[Node]) -> list[list[float]] | None:
        if not self.species.is_constrained:
            return None
        return [[self.violations.pop(node, 0.0)] for node in nodes]

    def _extras(self, nodes: list[Node]) -> dict[str, list[Any]]:
        rows = [self.extras.pop(node, {}) for node in nodes]
        names = dict.fromkeys(name for row in rows for name in row)
        return {name: [row.get(name, float("nan")) for row in rows] for name in names}


def _padded(flat: list[int], counts: list[int]) -> NDArray[np.int64]:
    """Ragged rows as a table, filled up with -1."""
    is_filled = np.arange(max(counts)) < np.array(counts)[:, None]
    table = np.full(is_filled.shape, -1, np.int64)
    table[is_filled] = flat
    return table
