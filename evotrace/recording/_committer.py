"""When a run's rows are committed, and what happens when that fails."""

import atexit
import os
import time
from collections.abc import Callable, Mapping

from evotrace.model import Array
from evotrace.store import RunWriter

COMMIT_SECONDS = 0.4
SPILL_BYTES = 8 << 20
# While the disk refuses writes, rows wait in memory up to this size.
MAX_WAITING_BYTES = 2 << 30
_SLOW_RUN_SECONDS = 2.0

Observer = Callable[[RunWriter, Mapping[str, Array]], None]


class Committer:
    """Commits on a schedule. A write error warns and is retried; it never reaches the optimiser."""

    def __init__(self, writer: RunWriter, warn: Callable[[str], None], observe: Observer) -> None:
        self.writer = writer
        self._warn, self._observe = warn, observe
        self._last_try = time.monotonic() - COMMIT_SECONDS  # the first rows go out at once
        self._pause = COMMIT_SECONDS
        self._error: OSError | None = None
        self._has_given_up = False

    def append(self, rows: Mapping[str, Array], secure: bool = False) -> None:
        """Queue rows. With ``secure``, they and all before them survive a kill from now on."""
        writer = self.writer
        writer.append(rows, keep=not self._has_given_up)
        if self._error is None:
            if secure and not self._secured():
                return self._commit()
            if writer.pending_bytes >= SPILL_BYTES:
                self._commit(publish=False)
        elif writer.pending_bytes > MAX_WAITING_BYTES and not self._has_given_up:
            self._has_given_up = True
            self._warn(
                f"{MAX_WAITING_BYTES >> 30} GB of rows are waiting for the disk, so nothing "
                "further is recorded in this run."
            )
        return self.commit_if_due()

    @property
    def due(self) -> float:
        """When the next commit may be made, on the monotonic clock."""
        return self._last_try + self._pause

    def commit_if_due(self, grace: float = 0.0) -> None:
        if time.monotonic() >= self.due + grace and self.writer.has_uncommitted_rows:
            self._commit()

    def close(self) -> None:
        """Make the last commit. If it fails, it is tried once more when the program ends."""
        if self._has_given_up:
            self.writer.attributes["status"] = "failed"
            self.writer.attributes["provenance"]["error"] = "Recording stopped: the disk was full."
        self._commit()
        if self._error is None:
            return self.writer.close()
        self._warn(
            f"The end of a run could not be written ({self._error}). The store holds the run up "
            "to its last commit, and evotrace tries again when the program ends."
        )
        atexit.register(self._close_at_exit, os.getpid())
        return None

    def _close_at_exit(self, owner: int) -> None:
        if os.getpid() == owner:  # a forked child inherits exit hooks
            self._commit()
            self.writer.close()

    def _secured(self) -> bool:
        try:
            return self.writer.secure()
        except OSError:
            return False

    def _commit(self, publish: bool = True) -> None:
        started = time.monotonic()
        # Waiting for the disk costs a slow run nothing, and its rows are the dearest.
        durable = started - self._last_try > _SLOW_RUN_SECONDS and self.writer.folder is not None
        try:
            fresh = self.writer.spill(durable)
            try:
                if publish:
                    self.writer.commit(durable)
            finally:
                self._observe(self.writer, fresh)
        except OSError as error:
            if self._error is None:
                self._warn(
                    f"Cannot write to the store ({error}). The run goes on; evotrace keeps its "
                    "rows in memory and retries."
                )
            self._error = error.with_traceback(None)
            self._pause = max(COMMIT_SECONDS, 20 * (time.monotonic() - started))
        else:
            self._error, self._pause = None, COMMIT_SECONDS
        if publish:
            self._last_try = time.monotonic()
