"""The one background thread, which commits what waits while an optimiser is busy."""

import threading
from collections.abc import Callable

from evotrace._interrupts import ignoring


class Rescuer:
    """Calls ``tick`` after each pause that it asks for, until it returns None."""

    def __init__(self, tick: Callable[[], float | None], pause: float) -> None:
        self._tick, self._pause = tick, pause
        self._stop = threading.Event()
        self._thread: threading.Thread | None = None
        self._lock = threading.RLock()
        self._is_wanted = False

    def wake(self) -> None:
        """Make sure that there is another tick."""
        with self._lock:
            self._is_wanted = True
            if self._thread is None or not self._thread.is_alive():
                self._thread = threading.Thread(target=self._run, name="evotrace", daemon=True)
                with ignoring(RuntimeError):  # no thread starts while Python shuts down
                    self._thread.start()

    def stop(self) -> None:
        """End the thread for good, before Python can freeze it inside a lock."""
        self._stop.set()
        if (thread := self._thread) is not None and thread.is_alive():
            thread.join()

    def _run(self) -> None:
        pause = self._pause
        while not self._stop.wait(pause):
            self._is_wanted = False
            asked = self._tick()
            with self._lock:
                if asked is None and not self._is_wanted:
                    self._thread = None
                    return
            pause = asked or self._pause
