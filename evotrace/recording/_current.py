"""Which trace, and which of its tasks, the running code belongs to."""

import itertools
import threading
from contextvars import ContextVar
from types import CodeType
from typing import TYPE_CHECKING, Any

from evotrace.recording._scope import set_scope

if TYPE_CHECKING:
    from evotrace.recording._session import Session

#: The traces that are running in this process, oldest first.
active: "list[Session]" = []
_serials = itertools.count()


class Task:
    """One line of work in a trace: its own block, a thread, or one task of a pool.

    Attributes:
        session: Its trace; None in a thread that has left its own.
        origin: The serial of the task that started it, and of the place where; None for the
            trace's own block.
        entry: The outermost code that belongs to it, if that is not its thread's first.
        state: Whatever the ways of recording keep for it. ``end()`` is called on each value.
        scoring: The key of the ``objective`` that it is in, if any.
    """

    def __init__(
        self,
        session: "Session | None",
        origin: tuple[int, int] | None = None,
        entry: CodeType | None = None,
    ) -> None:
        self.session, self.origin, self.entry = session, origin, entry
        self.serial = next(_serials)
        self.state: dict[Any, Any] = {}
        self.scoring: str | None = None


_task: ContextVar[Task | None] = ContextVar("evotrace_task", default=None)
own_task, set_task = _task.get, _task.set
#: The attribute in which a thread gets its task and scope from the code that starts it.
INHERITANCE = "_evotrace_inheritance"


def current_session() -> "Session | None":
    """The innermost trace around the caller."""
    task = own_task()
    if task is not None and (session := task.session) is not None and session.is_active:
        return session
    return task.session if active and (task := current_task()) is not None else None


def current_task() -> Task | None:
    """The caller's task in that trace.

    A thread belongs to the trace that started it. An older one belongs to the trace that is
    running, unless several threads have traces, or it has had one of its own.
    """
    task = own_task()
    if task is not None and (task.session is None or task.session.is_active):
        return None if task.session is None else task
    task, scope = vars(threading.current_thread()).pop(INHERITANCE, (None, None))
    if isinstance(task, Task) and task.session is not None and task.session.is_active:
        set_task(task)
        set_scope(scope)
        return task
    sessions = active.copy()
    if len({session.thread for session in sessions}) != 1:
        return None
    task = Task(sessions[-1], (sessions[-1].root.serial, 0))
    set_task(task)
    return task


def active_sessions() -> "list[Session]":
    return active.copy()


def traces_in_doubt() -> "list[Session]":
    """When the caller has no task: the traces that it may yet be working for."""
    task = own_task()
    return [] if task is not None and task.session is None else active.copy()
