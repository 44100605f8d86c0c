"""A pymoo callback that starts a trace, for people who would rather not wrap their code."""

import atexit
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from evotrace.integrations.pymoo._tracker import Tracker
from evotrace.recording import Recorder, Session, current_session, shielded
from evotrace.store import prepare_store


class TraceCallback:
    """Records an optimisation: ``minimize(..., callback=TraceCallback(path))``.

    pymoo shows a callback neither parents nor every evaluation. So its first call, after the first
    generation, starts an ordinary trace, which ends with the optimisation. A loop that does not
    end by ``has_next()`` should call `close`, or use the callback as a ``with`` block.

    It holds only its settings, so it can be reused, copied and pickled.

    Args:
        path: The store, or a recorder of it. By default, that of the surrounding trace if there is
            one, and ``evotrace.zarr`` otherwise.
        tags: As for `evotrace.trace`, like `bounds`, `distance` and `live`.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | Recorder | None = None,
        *,
        tags: Mapping[str, Any] | None = None,
        bounds: Any = None,
        distance: str | None = None,
        live: bool | None = None,
    ) -> None:
        if isinstance(path, Recorder):
            path = path.path
        self._options = {"tags": tags, "bounds": bounds, "distance": distance, "live": live}
        # Bad settings and a bad path fail now, before the optimiser starts.
        _new_trace(path, self._options)
        self.path = None if path is None else prepare_store(path)

    def __call__(self, algorithm: Any) -> None:
        session = current_session()
        if session is None:
            session = _OwnTrace(self.path, self._options).session
        elif self.path not in (None, session.options.root):
            if session.state(Tracker).find(algorithm) and algorithm.n_iter > 1:
                session.warn(f"A newer trace is recording the run meant for {self.path}.")
                return
            # As with nested traces, the inner one records.
            with session.lock:
                session.state(Tracker).stop(algorithm)
            session = _OwnTrace(self.path, self._options).session
        with session.lock, shielded(session):
            session.state(Tracker).join(algorithm, self._options["tags"])

    #: What a `CallbackCollection` calls.
    update = __call__

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.close(error)

    def close(self, error: BaseException | None = None) -> None:
        """End the trace that this callback, or a copy of it, started."""
        for own in [own for own in _open if own.path == self.path]:
            own.end(error)


class _OwnTrace:
    """A trace that no ``with`` block encloses."""

    def __init__(self, path: Path | None, options: dict[str, Any]) -> None:
        self.path = path
        self._trace = _new_trace(path, options)
        self._trace.__enter__()
        session = current_session()
        assert session is not None
        self.session: Session = session
        session.state(Tracker).when_idle = self.end
        _open.append(self)
        atexit.register(self._at_exit)

    def end(self, error: BaseException | None) -> None:
        _open.remove(self)
        atexit.unregister(self._at_exit)
        self._trace.__exit__(None, error, None)

    def _at_exit(self) -> None:
        self.end(getattr(sys, "last_value", None))


_open: list[_OwnTrace] = []


def _new_trace(path: str | os.PathLike[str] | None, options: dict[str, Any]) -> Any:
    from evotrace.tracing import trace  # reaches upward, as the import contract declares

    return trace(**options) if path is None else trace(path, **options)
