"""Turning the calls of one objective, in one trace, into genomes and fitness."""

from time import perf_counter
from typing import Any, NamedTuple

from evotrace._interrupts import pass_on
from evotrace.errors import InputError
from evotrace.model import Array, CaveatCode
from evotrace.recording import Session, Task
from evotrace.tracing._arguments import Finder
from evotrace.tracing._call import Call
from evotrace.tracing._calls import Calls
from evotrace.tracing._results import Layout, Pairer, as_values
from evotrace.tracing._sites import Place

_MOST_UNREAD = 1000
_RETURNS_NOTHING = (
    "it returns nothing. Return the fitness or, if the function leaves it on its argument, say "
    "where, as in objective(fitness=lambda individual: individual.score)."
)


class _Unread(NamedTuple):
    task: Task
    copies: dict[Any, Any]
    values: Array
    is_single: bool
    seconds: float
    place: Place
    ended: float


class Reader:
    """A call waits here until it is known which argument is the genome, and that results come."""

    def __init__(self, session: Session, key: str, function: Any, layout: Layout) -> None:
        self._session, self._key, self._function = session, key, function
        self._calls = session.state(Calls)
        self.finder, self._pairer = Finder(), Pairer(layout)
        self._unread: list[_Unread] = []
        self._has_returned = False

    def add(
        self, task: Task, copies: dict[Any, Any], result: Any, seconds: float, place: Place
    ) -> None:
        if (
            isinstance(result, float)
            and len(copies) == 1
            and self._has_returned
            and not self._unread
        ):
            (genome,) = copies.values()
            call = Call(genome, (result,), seconds, place, perf_counter())
            return self._calls.stream(task, self._key, 1, self._function).add((call,), seconds)
        self._has_returned |= result is not None
        self._unread.append(
            _Unread(task, copies, *as_values(result), seconds, place, perf_counter())
        )
        if len(self._unread) > _MOST_UNREAD:
            return self.finish()
        return self.read(is_forced=len(copies) == 1)

    def read(self, is_forced: bool = False) -> None:
        """Pass on the calls that wait, if they can be read."""
        if not (self._unread and self._has_returned and (is_forced or self.finder.is_settled)):
            return
        with self._session.lock:
            if not self.finder.is_settled and len(self._unread[0].copies) > 1:
                self.finder.settle()
            while self._unread:
                self._pass_on(self._unread.pop(0))

    def flush(self) -> None:
        if self._unread and perf_counter() - self._unread[-1].ended >= self._session.patience:
            self.read(is_forced=True)

    def finish(self) -> None:
        self.read(is_forced=True)
        if self._unread and not self._has_returned:
            self._unread = []
            self.refuse(InputError(_RETURNS_NOTHING))

    def refuse(self, error: Exception) -> None:
        """A call cannot be recorded."""
        pass_on(error)
        name = self._key.rpartition(":")[0]
        self._session.warn(f"Calls of {name} are not recorded: {error}")
        caveat = CaveatCode.UNSEEN_EVALUATIONS, f"Some calls of {name} could not be recorded."
        with self._session.lock:
            self._pairer.caveats.add(caveat)
            for stream in self._calls.streams.values():
                if stream.key == self._key:
                    stream.note([caveat])

    def _pass_on(self, unread: _Unread) -> None:
        copies = unread.copies
        genome = copies.get(self.finder.place, next(iter(copies.values())))
        try:
            rows = list(self._pairer.rows(genome, unread.values, unread.is_single))
        except InputError as error:
            return self.refuse(error)
        if not rows:
            return None
        share = unread.seconds / len(rows)
        calls = [Call(genes, row, share, unread.place, unread.ended) for genes, row in rows]
        stream = self._calls.stream(unread.task, self._key, len(rows[0][1]), self._function)
        if not stream.caveats >= self._pairer.caveats:
            with self._session.lock:
                stream.note(self._pairer.caveats)
        return stream.add(calls, unread.seconds)


class Readers(dict[str, Reader]):
    """A trace's readers, by their objective's key."""

    def __init__(self, session: Session) -> None:
        session.state(Calls)  # first, so that it finishes last

    def flush(self) -> None:
        for reader in list(self.values()):
            reader.flush()

    def finish(self) -> None:
        for reader in list(self.values()):
            reader.finish()
