"""Recording an optimiser's evaluations, which often come one at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from evotrace.features._inputs import Box, Floats, Ids
from evotrace.model import Parentage
from evotrace.recording import Session, current_session


@contextmanager
def objective_unrecorded() -> Iterator[None]:
    """Keep an objective marked with `evotrace.objective` from recording the calls we make."""
    session = current_session()
    if session is None:
        yield
        return
    session.evaluating += 1
    try:
        yield
    finally:
        session.evaluating -= 1


class Recording:
    """One run. Single evaluations wait in a batch, since a batch costs little more than a row."""

    def __init__(self, session: Session, source: str, bounds: Box | None, maximize: bool) -> None:
        self._session = session
        self._recorder = session.new_run(source)
        self._recorder.describe(bounds=bounds, maximize=maximize)
        self._waiting: list[tuple[Floats, float, Sequence[int], str | None]] = []
        self._open = session.state(_OpenRecordings)
        with session.lock:
            self._open.append(self)

    def add(
        self, points: Floats, values: Floats, parents: Ids | None, operators: list[str] | None
    ) -> Ids:
        """Record a batch. Without parents its points are founders."""
        parentage = Parentage.FOUNDER if parents is None else Parentage.EXACT
        self.flush()
        return self._recorder.evaluated(points, values, parents, operators, parentage=parentage)

    def add_one(
        self, point: Floats, value: float, parents: Sequence[int], operator: str | None
    ) -> int:
        """Record one evaluation, and give the id that it will have."""
        with self._session.lock:
            self._waiting.append((point.copy(), value, parents, operator))
            # A resumed run may match the row to a stored one, so its id cannot be foretold.
            if self._session.options.resume:
                return int(self._write()[0])
            return len(self._recorder) + len(self._waiting) - 1

    def end_generation(self, ids: Ids) -> None:
        self.flush()
        self._recorder.generation(ids)

    def flush(self) -> None:
        with self._session.lock:
            if self._waiting:
                self._write()

    def close(self, error: BaseException | None) -> None:
        with self._session.lock:
            self._open.remove(self)
            self.flush()
            self._recorder.close(error)

    def _write(self) -> Ids:
        waiting, self._waiting = self._waiting, []
        points, values, parents, operators = zip(*waiting, strict=True)
        kinds = [Parentage.EXACT if family else Parentage.FOUNDER for family in parents]
        return self._recorder.evaluated(
            np.array(points), np.array(values), list(parents), list(operators), parentage=kinds
        )


class _OpenRecordings(list[Recording]):
    """Lets the trace write what waits during a slow evaluation, and when it is stopped."""

    def __init__(self, session: Session) -> None:
        super().__init__()

    def flush(self) -> None:
        for recording in self:
            recording.flush()

    finish = flush
