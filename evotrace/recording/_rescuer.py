"""The thread that passes on what waits while an optimiser is busy.

It is a bare ``_thread``, which a program that joins all its threads does not see.
"""

import _thread
from collections.abc import Callable

from evotrace._interrupts import ignoring


class Rescuer:
    """Calls ``tick`` after each pause that it asks for, until it returns None."""

    def __init__(self, tick: Callable[[], float | None], pause: float) -> None:
        self._tick, self._pause = tick, pause
        self._running, self._sleep = _thread.allocate_lock(), _thread.allocate_lock()
        self._sleep.acquire()
        self._is_wanted = self._is_stopped = False

    def wake(self) -> None:
        """Make sure that there is another tick."""
        self._is_wanted = True
        if not self._running.locked():
            with ignoring(RuntimeError):  # no thread starts while Python shuts down
                _thread.start_new_thread(self._run, ())

    def stop(self) -> None:
        """End the thread for good, before Python can freeze it inside a lock."""
        if not self._is_stopped:
            self._is_stopped = True
            self._sleep.release()
            with self._running:
                pass

    def _run(self) -> None:
        # Asked again after the release, since a wake just before it started no thread.
        while self._is_wanted and not self._is_stopped and self._running.acquire(blocking=False):
            try:
                pause: float | None = self._pause
                while pause is not None and not self._sleep.acquire(timeout=pause):
                    self._is_wanted = False
                    pause = self._tick()
            finally:
                self._running.release()
