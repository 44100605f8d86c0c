"""A run's populations, from rows that come a batch at a time."""

import numpy as np

from evotrace.model import FloatArray, IntArray
from evotrace.recording import Recorder


class Generations:
    """Each stretch of rows with one label is a generation, whose members they are.

    Attributes:
        sizes: The different sizes that populations have had.
    """

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self.sizes: set[int] = set()
        self.label: float | None = None
        # The generation that may not have ended yet.
        self._members: list[IntArray] = []
        self._born = self._unseen = 0
        self._has_counts = False

    def add(self, labels: FloatArray, members: IntArray, unseen: IntArray | None) -> None:
        """Take rows that are recorded. ``unseen`` counts the calls without a row so far."""
        born = np.maximum.accumulate(np.append(self._born, members + 1))
        counts = np.append(self._unseen, np.zeros(len(members), int) if unseen is None else unseen)
        self._has_counts |= bool(counts.any())
        previous = labels[0] if self.label is None else self.label
        starts = np.flatnonzero(np.diff(labels, prepend=previous))
        if len(starts):
            waiting = sum(map(len, self._members))
            ended = np.concatenate([*self._members, members[: starts[-1]]])
            self._write(ended, starts + waiting, born[starts], counts[starts])
            self._members = [members[starts[-1] :]]
        else:
            self._members.append(members)
        self.label, self._born, self._unseen = float(labels[-1]), int(born[-1]), int(counts[-1])

    def finish(self, unseen: int | None = None) -> None:
        """End the last one. With ``unseen``, so many calls had no row when the run ended."""
        members = np.concatenate(self._members)
        self._write_one(members)
        if unseen and unseen > self._unseen:
            self._unseen = unseen
            self._write_one(members)

    def _write_one(self, members: IntArray) -> None:
        self._has_counts |= bool(self._unseen)
        self._write(members, *np.array([[len(members)], [self._born], [self._unseen]]))

    def _write(self, members: IntArray, ends: IntArray, born: IntArray, unseen: IntArray) -> None:
        self.sizes.update(np.diff(ends, prepend=0).tolist())
        self._recorder.generations(members, ends, born, unseen=unseen if self._has_counts else None)


class Lifetimes(Generations):
    """Our export gives each individual's birth, and the last generation that held it."""

    def __init__(self, recorder: Recorder) -> None:
        super().__init__(recorder)
        self._alive = np.empty((0, 2), np.int64)  # id and last generation
        self._next = 0

    def add_lives(
        self, born: IntArray, ids: IntArray, last: IntArray, unseen: IntArray | None
    ) -> None:
        lives = np.column_stack([ids, last])
        starts = np.flatnonzero(np.diff(born, prepend=-1)).tolist()
        for start, end in zip(starts, [*starts[1:], len(ids)], strict=True):
            self._end_before(int(born[start]))
            self._alive = np.vstack([self._alive, lives[start:end][last[start:end] >= 0]])
            self._born = int(ids[end - 1]) + 1
            self._unseen = 0 if unseen is None else int(unseen[end - 1])
        self.label = float(born[-1])

    def finish(self, unseen: int | None = None) -> None:
        self._end_before(int(self._alive[:, 1].max(initial=-1)) + 1)

    def _end_before(self, generation: int) -> None:
        while self._next < generation and len(
            alive := self._alive[self._alive[:, 1] >= self._next]
        ):
            self._alive, self._next = alive, self._next + 1
            self._write_one(alive[:, 0])
