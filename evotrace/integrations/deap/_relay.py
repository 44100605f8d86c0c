"""Evaluations that a pool's worker assigns itself, as in ``pop = pool.map(score, pop)``.

Such a task is no optimisation, and the parent sees only pickled copies come back. So the worker
leaves its evaluations in a file, and the parent gives each the past of the individual that it sent.
"""

import multiprocessing
import os
import pickle
import tempfile
from collections import deque
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from evotrace.integrations.deap import _pools
from evotrace.integrations.deap._lane import Lane
from evotrace.integrations.deap._lineage import Node, evaluated
from evotrace.integrations.deap._species import Species
from evotrace.recording import Session
from evotrace.store._journal import frame, frames

if TYPE_CHECKING:
    from evotrace.integrations.deap._tracker import Tracker

Note = tuple[Any, Any, tuple[float, ...], float]  # species key, genome, values and violation

_MOST_SENT = 200_000


def _path(session: Session, pid: int | None) -> Path:
    return Path(tempfile.gettempdir(), f"evotrace{session.options.spool.name}-{pid}")


class Outbox:
    """A worker's side."""

    def __init__(self, session: Session) -> None:
        self._session = session
        parent = multiprocessing.parent_process()
        self._path = _path(session, parent.pid) if parent and _pools.is_worker() else None

    def takes(self, lanes: list[Lane]) -> bool:
        """Whether the task has only scored individuals so far, and its parent is listening."""
        return (
            self._path is not None
            and not any(lane.is_optimising for lane in lanes)
            and self._path.exists()
        )

    def send(self, lanes: list[Lane]) -> None:
        notes = [
            (
                lane.species.key,
                lane.species.copier.genomes([node.genome])[0],
                node.values,
                lane.violations.get(node, 0.0),
            )
            for lane in lanes
            for node in lane.queue
        ]
        if notes and self._path and not self._session.state(_pools.Task).is_reported:
            _pools.append(self._path, frame(pickle.dumps(notes)))
        for lane in lanes:
            lane.queue.clear()
            lane.fresh = 0


class Inbox:
    """The parent's side. It does nothing until an individual is pickled."""

    def __init__(self, tracker: "Tracker") -> None:
        self._tracker = tracker
        self._file: IO[bytes] | None = None
        self._unread = b""
        self._waiting: list[Note] = []
        # A generation may end while its successor is out, so the one before is kept as well.
        self._sent: deque[Node] = deque(maxlen=_MOST_SENT)
        self._sent_before: deque[Node] = deque()
        self._unclaimed: deque[Node] = deque(maxlen=_MOST_SENT)

    def sending(self, node: Node | None) -> None:
        """An individual is being pickled, perhaps for a worker."""
        if not _pools.are_imported():
            return
        with self._tracker.session.lock:
            if self._file is None:
                path = _path(self._tracker.session, os.getpid())
                path.touch(0o600, exist_ok=False)
                self._file = path.open("rb", buffering=0)
            if node is not None:
                self._sent.append(node)

    def collect(self) -> None:
        """Queue what the workers have left. They write it before they return their results."""
        if self._file is None:
            return
        with self._tracker.session.lock:
            raw = self._unread + self._file.read()
            records = list(frames(raw))
            self._unread = raw[sum(size for _, size in records) :]
            self._waiting += [note for body, _ in records for note in pickle.loads(body)]
            known = self._tracker.species
            notes = [note for note in self._waiting if note[0] in known]
            if notes:
                self._waiting = [note for note in self._waiting if note[0] not in known]
                self._tracker.generations.settle()
                for key, genome, values, violation in notes:
                    self._queue(known[key], genome, values, violation)

    def claim(self, species: Species, individual: Any, values: Any) -> Node | None:
        """The worker's evaluation that the parent is now assigning to its own individual."""
        self.collect()
        if not self._unclaimed:
            return None
        genome = species.copier.exact(individual)
        with self._tracker.session.lock:
            for node in self._unclaimed:
                is_alike = node.lane in species.lanes and repr(node.values) == repr(values)
                if is_alike and species.copier.is_same(node.genome, genome):
                    node.genome = genome
                    self._unclaimed.remove(node)
                    return node
        return None

    def generation_ended(self) -> None:
        if self._file is not None:
            self._sent, self._sent_before = deque(maxlen=_MOST_SENT), self._sent
            self._unclaimed.clear()

    def close(self) -> None:
        self.collect()
        if self._file is not None:
            self._file.close()
            Path(self._file.name).unlink(missing_ok=True)
        # The parent has shown no individual of these species, so their values are all there is.
        for key in dict.fromkeys(note[0] for note in self._waiting):
            _, genomes, values, _ = zip(*(n for n in self._waiting if n[0] == key), strict=True)
            *_, weights = key
            recorder = self._tracker.session.start("deap").recorder
            recorder.describe(maximize=[weight > 0 for weight in weights], weights=weights)
            recorder.evaluated(genomes, values)
        self._file, self._waiting = None, []

    def _queue(self, species: Species, genome: Any, values: Any, violation: float) -> None:
        snapshot = species.copier.restore(genome)
        node = evaluated(self._take_sent(species, snapshot), snapshot, values)
        if node.parents:
            lane = species.lane_of_child(node.parents[0])
        else:
            is_restart = species.lane.generations > 0 and self._is_restart(species.lane)
            lane = self._tracker.lane_of_orphan(species, node, is_restart)
        node.lane, lane.is_relayed = lane, True
        if violation:
            lane.violations[node] = violation
        self._unclaimed.append(node)
        self._tracker.queue(node)

    def _take_sent(self, species: Species, snapshot: Any) -> Node | None:
        """Who was sent with this genome. One that awaited its evaluation is the likelier."""
        for is_draft in (True, False):
            for sent in (self._sent, self._sent_before):
                for node in sent:
                    is_wanted = (node.values is None) is is_draft
                    if is_wanted and species.copier.is_same(node.genome, snapshot):
                        sent.remove(node)
                        return node
        return None

    def _is_restart(self, lane: Lane) -> bool:
        sent = (*self._sent, *self._sent_before)
        founders = 1 + sum(node.values is None and not node.parents for node in sent)
        is_logged_anew = lane.logbooks != self._tracker.generations.logbooks
        return is_logged_anew or (lane.has_bred and lane.is_replaced_by(founders))
