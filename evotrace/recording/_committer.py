"""When a run's rows go to the disk, and what happens when that fails."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from evotrace._interrupts import ignoring, pass_on
from evotrace.model import Array
from evotrace.recording._background import background
from evotrace.store import RunWriter

# No row waits longer for the journal. It is also the least time between commits.
COMMIT_SECONDS = 0.4
COMMIT_BYTES = 8 << 20
# While the disk refuses writes, rows wait in memory up to this size.
MAX_WAITING_BYTES = 2 << 30
# Rows that took this long to come are worth the microseconds of the journal at once.
_SLOW_SECONDS = 0.005
# A run is synced from this age on, when its commits have also slowed to one in this time.
_SYNC_SECONDS = 2.0
# A run that writes faster than this would have to wait for the disk.
_MAX_SYNCED_BYTES_PER_SECOND = 50e6

Observer = Callable[[RunWriter, Mapping[str, Array]], None]


class Committer:
    """Keeps a run's schedule. A write error warns and is retried; it never reaches the optimiser.

    The caller's thread writes the journal, and the background thread writes the commits, all
    but the last. Calls must not overlap.
    """

    def __init__(
        self,
        writer: RunWriter,
        warn: Callable[[str], None],
        observe: Observer,
        keeps_journal: bool = True,
    ) -> None:
        self.writer, self._keeps_journal = writer, keeps_journal
        self._warn, self._observe = warn, observe
        self._unobserved: list[Mapping[str, Array]] = []
        self._started = self._last_append = time.monotonic()
        self._last_look = -math.inf  # the first rows go out at once
        self._commit_due = math.inf
        self._n_bytes = 0
        self._journal_error: Exception | None = None
        self._commit_error: Exception | None = None
        self._retry_due = 0.0
        self._has_warned = self._has_given_up = False
        self._is_closing = self._has_prepared_last = self._is_closed = False
        self._closing = threading.RLock()

    def append(self, rows: Mapping[str, Array], secure: bool = False) -> None:
        """Queue rows. With ``secure``, they and all before them survive a kill from now on."""
        writer, now = self.writer, time.monotonic()
        writer.append(rows, keep=not self._has_given_up)
        self._unobserved.append(rows)
        gap = now - self._last_append
        if (secure or gap > _SLOW_SECONDS) and self._journal_error is None:
            self._secure(durable=gap > _SYNC_SECONDS)
        is_full = writer.pending_bytes >= COMMIT_BYTES and self._commit_error is None
        if is_full or now >= self._last_look + COMMIT_SECONDS:
            self._look(is_full)
        self._last_append = time.monotonic()

    @property
    def due(self) -> float:
        """When waiting rows next go to the disk, on the monotonic clock."""
        return self._last_look + COMMIT_SECONDS

    def commit_if_due(self, grace: float = 0.0) -> None:
        """Secure what has waited this much too long, and start a commit if one is due."""
        writer = self.writer
        is_due = time.monotonic() >= self.due + grace and not self._is_closing
        if is_due and writer.lengths and (writer.has_changed or writer.has_prepared_commit):
            self._look(is_full=False)

    def close(self) -> None:
        """Make the last commit. If it fails, it is tried again until the program ends."""
        if self._has_given_up:
            self.writer.attributes["status"] = "failed"
            self.writer.attributes["provenance"]["error"] = "Recording stopped: the disk was full."
        try:
            self._is_closing = True
            self._finish()
        finally:
            if not self._is_closed:
                background.wake(self)
        self._show()
        if not self._is_closed:
            self._warn(
                f"The end of a run could not be written ({self._commit_error}). evotrace keeps "
                "it in memory, and retries until the program ends."
            )

    def discard(self) -> None:
        """Drop a run that was never published."""
        self._is_closing = self._is_closed = True
        background.forget(self)
        with self._closing:
            self.writer.close()

    def work_in_background(self) -> None:
        if time.monotonic() >= self._retry_due:
            self._go_on()

    def work_at_exit(self) -> None:
        self._go_on()

    def _go_on(self) -> None:
        with self._closing:
            if self._is_closing:
                self._finish()
            elif self.writer.has_prepared_commit:
                self._attempt(self.writer.commit)

    def _look(self, is_full: bool) -> None:
        writer, now = self.writer, time.monotonic()
        self._last_look = now
        if self._commit_due == math.inf:
            self._commit_due = now + COMMIT_SECONDS
        # Rows that pour in without generations are written once, not twice.
        if not is_full or writer.lengths.get("born_end"):
            self._secure()
        if is_full and writer.has_prepared_commit:  # the disk sets the pace
            self._attempt(writer.commit)
        is_due = is_full or (now >= self._commit_due and not writer.is_hidden)
        if is_due and writer.has_changed and not writer.has_prepared_commit:
            self._commit_due = now + min(max(now - self._started, COMMIT_SECONDS), _SYNC_SECONDS)
            self._prepare()
        if writer.has_prepared_commit and not background.wake(self):
            self._attempt(writer.commit)
        self._report_errors()
        self._show()

    def _secure(self, durable: bool = False) -> None:
        try:
            if self._keeps_journal or self.writer.folder is None:
                self.writer.secure(durable)
        except Exception as error:
            pass_on(error)
            self._journal_error = error.with_traceback(None)
            self._report_errors()
        else:
            self._journal_error = None

    def _prepare(self) -> None:
        age = time.monotonic() - self._started
        self._n_bytes += self.writer.pending_bytes
        is_calm = self._n_bytes < max(age, _SYNC_SECONDS) * _MAX_SYNCED_BYTES_PER_SECOND
        was_resumed = "resumed" in self.writer.attributes["provenance"]
        durable = is_calm and (age >= _SYNC_SECONDS or was_resumed)
        self.writer.prepare_commit(durable, is_last=self._is_closing)

    def _attempt(self, write: Callable[[], None]) -> bool:
        started = time.monotonic()
        try:
            write()
        except Exception as error:
            pass_on(error)
            self._commit_error = error.with_traceback(None)
            self._retry_due = started + max(COMMIT_SECONDS, 20 * (time.monotonic() - started))
            return False
        self._commit_error = None
        return True

    def _finish(self) -> None:
        writer = self.writer
        with self._closing:
            if not self._is_closed and not self._attempt(self._commit_all):
                with ignoring(Exception):  # there may be room for the journal still
                    writer.secure()
                return
            self._is_closed = True
            writer.close()
            background.forget(self)

    def _commit_all(self) -> None:
        self.writer.commit()
        if self.writer.has_changed or not self._has_prepared_last:
            self._prepare()
            self._has_prepared_last = True
            self.writer.commit()

    def _report_errors(self) -> None:
        if (error := self._commit_error or self._journal_error) is None:
            return
        if not self._has_warned:
            self._has_warned = True
            self._warn(
                f"Cannot write to the store ({error}). The run goes on; evotrace keeps its "
                "rows in memory and retries."
            )
        if self.writer.pending_bytes > MAX_WAITING_BYTES and not self._has_given_up:
            self._has_given_up = True
            self._warn(
                f"{MAX_WAITING_BYTES >> 30} GB of rows are waiting for the disk, so nothing "
                "further is recorded in this run."
            )

    def _show(self) -> None:
        batches, self._unobserved = self._unobserved, []
        if batches or self._is_closing:
            self._observe(self.writer, _JoinedRows(batches))


class _JoinedRows(Mapping[str, Array]):
    """Several batches as one. An array is joined only if someone asks for it."""

    def __init__(self, batches: list[Mapping[str, Array]]) -> None:
        self._batches = batches
        self._joined: dict[str, Array] = {}

    def __getitem__(self, name: str) -> Array:
        if name not in self._joined:
            if not (parts := [batch[name] for batch in self._batches if name in batch]):
                raise KeyError(name)
            self._joined[name] = parts[0] if len(parts) == 1 else np.concatenate(parts)
        return self._joined[name]

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(name for batch in self._batches for name in batch))

    def __len__(self) -> int:
        return sum(1 for _ in self)
