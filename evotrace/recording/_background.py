"""The one thread that writes commits, so that no optimiser waits for the disk.

It is a bare ``_thread``: starting a ``threading.Thread`` runs Python code that an interruption
can leave half done.
"""

import _thread
import atexit
import contextlib
import os
import sys
from queue import Empty, SimpleQueue
from typing import Protocol

from evotrace._interrupts import ignoring
from evotrace.store import give_signs_of_life

_TICK_SECONDS = 0.4


class Task(Protocol):
    def work_in_background(self) -> None: ...
    def work_at_exit(self) -> None: ...


class Background:
    """Gives each task a turn when it is woken, and a few times a second. It ends with the last."""

    def __init__(self) -> None:
        self._reset()

    def _reset(self) -> None:
        self._tasks: dict[Task, None] = {}
        self._wakeups: SimpleQueue[None] = SimpleQueue()
        self._running = _thread.allocate_lock()
        self._is_exiting = self._has_finalizer = False

    def wake(self, task: Task) -> bool:
        """Add a task if it is new, and give it a turn soon. False if no thread can."""
        self._tasks[task] = None
        if self._is_exiting:
            return False
        if not self._has_finalizer and (util := sys.modules.get("multiprocessing.util")):
            # A process of multiprocessing runs no exit hooks but these.
            if sys.modules["multiprocessing"].parent_process() is not None:
                util.Finalize(None, self._finish, exitpriority=-100)
            self._has_finalizer = True
        self._wakeups.put(None)
        with ignoring(RuntimeError):  # no thread starts while Python shuts down
            if not self._running.locked():
                _thread.start_new_thread(self._work, ())
            return True
        return False

    def forget(self, task: Task) -> None:
        self._tasks.pop(task, None)
        if self._running.locked():
            self._wakeups.put(None)

    def _work(self) -> None:
        # Asked again after the release, since a task that came just before it started no thread.
        while self._has_work and self._running.acquire(blocking=False):
            try:
                while self._has_work:
                    for task in list(self._tasks):
                        task.work_in_background()
                        give_signs_of_life()
                    with contextlib.suppress(Empty):
                        self._wakeups.get(timeout=_TICK_SECONDS)
                        while True:
                            self._wakeups.get_nowait()
            finally:
                self._running.release()

    @property
    def _has_work(self) -> bool:
        return bool(self._tasks) and not self._is_exiting

    def _finish(self) -> None:
        """Stop the thread before Python can freeze it inside a commit, and do what is left."""
        self._is_exiting = True
        self._wakeups.put(None)
        with self._running:
            for task in list(self._tasks):
                task.work_at_exit()


background = Background()
atexit.register(background._finish)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=background._reset)
