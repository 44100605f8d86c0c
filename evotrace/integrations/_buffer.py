"""Gather evaluations that arrive one at a time into batches for the recorder."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from evotrace.integrations._hooking import shielded
from evotrace.model import Parentage
from evotrace.recording import Recorder, Session


@dataclass(slots=True, eq=False)
class Evaluation:
    """One point. It can be named as a parent before it has an id."""

    parentage: Parentage
    operator: str | None = None
    parents: tuple["Evaluation", ...] = ()
    genome: Any = None
    fitness: float = np.nan
    constraints: Any = None
    id: int | None = None


def as_number(value: Any) -> float:
    """An objective's result, which may be None or wrapped in an array."""
    if isinstance(value, float):
        return value
    return np.nan if value is None else float(np.ravel(value)[0])


class BufferedRun:
    """A single-objective run whose evaluations are also passed on by the session's own thread."""

    def __init__(self, session: Session, source: str, tags: dict[str, Any]) -> None:
        self.session = session
        self.recorder: Recorder = session.new_run(source, tags)
        self._waiting: deque[Evaluation] = deque()
        #: Queues a finished evaluation. A deque needs no lock for that.
        self.add = self._waiting.append
        with session.lock:
            session.state(_OpenRuns).runs.append(self)

    def generation(self, population: Iterable[Evaluation]) -> None:
        """End a generation."""
        with self.session.lock:
            self.flush()
            self.recorder.generation(np.array([member.id for member in population]))

    def flush(self) -> None:
        """Record what is queued."""
        with self.session.lock:
            waiting = [self._waiting.popleft() for _ in range(len(self._waiting))]
            start = 0
            # A resumed run hands out stored ids, so a child must wait for those of its parents.
            for end, evaluation in enumerate(waiting if self.session.options.resume else ()):
                if any(parent.id is None for parent in evaluation.parents):
                    self._record(waiting[start:end])
                    start = end
            self._record(waiting[start:])

    def tick(self) -> None:
        """Called a few times a second."""
        self.flush()

    def close(self, error: BaseException | None = None) -> None:
        """The optimisation is over."""
        with self.session.lock:
            runs = self.session.state(_OpenRuns).runs
            if self in runs:
                runs.remove(self)
                self.flush()
                self.recorder.close(error)

    def _record(self, batch: list[Evaluation]) -> None:
        if not batch:
            return
        ids: list[int | None] = [None] * len(batch)
        for row, evaluation in enumerate(batch, len(self.recorder)):
            evaluation.id = row  # for children in the same batch
        try:
            has_constraints = batch[0].constraints is not None
            ids = self.recorder.evaluated(
                np.array([each.genome for each in batch]),
                np.array([each.fitness for each in batch]),
                parents=_parent_ids(batch),
                operator=_shared([each.operator for each in batch]),
                constraints=[each.constraints for each in batch] if has_constraints else None,
                parentage=_shared([each.parentage for each in batch]),
                marks=[16 * bool(np.isnan(e.constraints).any()) for e in batch]
                if has_constraints
                else None,
            ).tolist()
        finally:
            for evaluation, given in zip(batch, ids, strict=True):
                # Letting go of the parents keeps memory flat.
                evaluation.id, evaluation.parents = given, ()


def _shared(values: list[Any]) -> Any:
    """The recorder takes one value for a whole batch much faster than one per row."""
    return values[0] if values.count(values[0]) == len(values) else values


def _parent_ids(batch: list[Evaluation]) -> Any:
    count = _shared([len(each.parents) for each in batch])
    if isinstance(count, list):
        return [[parent.id for parent in each.parents] for each in batch]
    ids = [parent.id for each in batch for parent in each.parents]
    return np.array(ids, np.int64).reshape(-1, count) if count else None


class _OpenRuns:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.runs: list[BufferedRun] = []

    def flush(self) -> None:
        with self.session.lock:
            for run in list(self.runs):
                with shielded(self.session):
                    run.tick()

    finish = flush
