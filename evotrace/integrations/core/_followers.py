"""One run for each optimiser object, for libraries whose optimisers can be asked to go on."""

import weakref
from collections.abc import Hashable
from typing import Any, Self

from evotrace.integrations.core._watchers import CallFailed
from evotrace.recording import RunBuilder, Session


class Follower:
    """What an adapter keeps for one optimiser object. It must not refer to the optimiser.

    A subclass is made with the session and the optimiser, and starts ``run``. The run ends when the
    optimiser is dropped, or with the trace. In the watcher of the library's own loop,
    ``with follower:`` calls ``returned``.
    """

    run: RunBuilder

    def __init__(self, session: Session, optimiser: Any) -> None:
        raise NotImplementedError

    @classmethod
    def find(cls, session: Session, optimiser: Any) -> Self | None:
        """The optimiser's follower, if its run is open."""
        owner, follower = session.state(_Followers).by_id.get(id(optimiser), _NOBODY)
        return follower if owner() is optimiser and not follower.run.is_closed else None

    @classmethod
    def of(cls, session: Session, optimiser: Any) -> Self:
        """The optimiser's follower, which is new if it has no open run."""
        if (follower := cls.find(session, optimiser)) is None:
            followers = session.state(_Followers)
            with session.lock:
                follower = cls.find(session, optimiser)
                if follower is None:
                    followers.let_go(id(optimiser))
                    name = cls.identify(optimiser)
                    follower = followers.by_name.get(name)
                    if follower is None or follower.run.is_closed:
                        follower = cls(session, optimiser)
                    if name is not None:
                        followers.by_name[name] = follower
                    followers.by_id[id(optimiser)] = weakref.ref(optimiser), follower
        return follower

    @staticmethod
    def identify(optimiser: Any) -> Hashable:
        """A name for a search that outlives its objects, as in a database. They share its run."""
        return None

    def returned(self, error: BaseException | None = None) -> None:
        """The library's own loop has ended. That gives the run its status, until it goes on."""
        with self.run.session.lock:
            self.run.flush()
            self.run.recorder.pause(error)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None or isinstance(error, CallFailed):
            self.returned(error and error.error)


_NOBODY: tuple[Any, Any] = (lambda: _NOBODY, None)


class _Followers:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.by_id: dict[int, tuple[weakref.ref[Any], Any]] = {}
        self.by_name: dict[Hashable, Any] = {}

    def let_go(self, address: int) -> None:
        _, follower = self.by_id.pop(address, _NOBODY)
        if follower is not None and follower not in self.by_name.values():
            follower.run.close()

    def flush(self) -> None:
        for address, (owner, _) in list(self.by_id.items()):
            if owner() is None:
                self.let_go(address)

    finish = flush
