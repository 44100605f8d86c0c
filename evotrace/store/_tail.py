"""Following a run that another process writes."""

import time
from collections.abc import Mapping

from evotrace.model import Array
from evotrace.store._chunks import row_bytes
from evotrace.store._liveness import SILENT_SECONDS, Writer
from evotrace.store._open import Store
from evotrace.store._stored_run import StoredRun

# How long to wait for new rows where the writer's signs of life cannot be seen, as over the web.
_UNCHANGED_SECONDS = 600


class Tail:
    """One run, looked at again and again.

    Attributes:
        source: The run at the last look.
        before: Each array's length at the look before that. Empty at the first look.
    """

    source: StoredRun

    def __init__(self, store: Store, number: int) -> None:
        self._store, self._number = store, number
        self.before: Mapping[str, int] = {}
        self._lengths: Mapping[str, int] = {}
        self._last_change = time.monotonic()

    def look(self) -> bool:
        """Open the run again. Say whether it has grown. Raises ``StoreError`` if it is damaged."""
        source, self.before = self._store.source(self._number), self._lengths
        growth = sum(source.lengths.values()) - sum(self.before.values())
        if growth >= 0:  # a copy that is being updated may fall behind for a moment
            self.source, self._lengths = source, source.lengths
        else:
            self.source.writer, self.source.silence = source.writer, source.silence
        if growth > 0:
            self._last_change = time.monotonic()
        return growth > 0

    def new_rows(self, name: str, max_bytes: int | None = None) -> Array:
        """The rows that the last look added to an array, or the last of them that fit the size."""
        start, stop = self.before.get(name, 0), self.source.lengths[name]
        if max_bytes is not None:
            start = max(start, stop - max(1, max_bytes // row_bytes(self.source.specs[name])))
        return self.source.read(name, slice(start, stop))

    @property
    def unchanged_seconds(self) -> float:
        """How long the looks have found no new row."""
        return time.monotonic() - self._last_change

    @property
    def state(self) -> str:
        """The run's status, or else why it is not worth waiting for. ``"running"`` while it is."""
        source = self.source
        if source.writer is Writer.DEAD:
            return "its writer has died"
        if source.writer in (Writer.UNKNOWN, Writer.ELSEWHERE):
            if source.silence is None:
                is_over = self.unchanged_seconds > _UNCHANGED_SECONDS
            else:
                is_over = source.silence > SILENT_SECONDS
            if is_over:
                return "no sign of its writer"
        return str(source.attributes["status"])
