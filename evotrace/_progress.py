"""Progress of long loops. Library code reports it; whoever owns the terminal shows it."""

import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

Item = TypeVar("Item")
Display = Callable[[Collection[Any], str], Iterable[Any]]

display: ContextVar[Display | None] = ContextVar("evotrace_progress", default=None)


def track(items: Collection[Item], description: str) -> Iterable[Item]:
    """Iterate over the items, through the current display if there is one."""
    show = display.get()
    return items if show is None else show(items, description)


@contextmanager
def silenced() -> Iterator[None]:
    """Show no progress of what runs inside, which is a small part of a longer task."""
    token = display.set(None)
    try:
        yield
    finally:
        display.reset(token)


def notice(message: str) -> None:
    """Say why the user is about to wait, if someone is showing progress."""
    if display.get() is not None:
        print(message, file=sys.stderr, flush=True)
