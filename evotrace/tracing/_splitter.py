"""Holding calls back while they may be the first of another optimisation."""

from time import perf_counter
from typing import TYPE_CHECKING

from evotrace.model import CaveatCode
from evotrace.tracing._call import Call
from evotrace.tracing._samples import SIZE
from evotrace.tracing._search import Search

if TYPE_CHECKING:
    from evotrace.tracing._stream import Stream

SPLIT_LATE = (
    "A new search showed itself only after its first evaluations had been stored with another. "
    "For a run per seed, put the trace inside the loop or the worker's function."
)


class Splitter:
    """Writes a stream's calls, and starts it over where their values show a new search.

    Attributes:
        held: The calls that wait for evidence.
    """

    def __init__(self, stream: "Stream") -> None:
        self._stream = stream
        self.search = Search()
        self.held: list[Call] = []
        self._needed = 0

    def release(self, hold: float, may_split: bool) -> None:
        """Write the calls that have waited this long."""
        if self.held and perf_counter() - self.held[0].ended >= hold:
            if self._needed <= SIZE or not may_split:
                self.judge(may_split)
            else:  # they go to the disk, and the evidence goes on gathering
                self._stream.write(self.held)

    def take(self, call: Call, may_split: bool) -> None:
        search = self.search
        if not self.held and may_split:
            if not self._stream.is_logged and search.has_ended_before(call.site):
                if not call.site.optimiser and search.has_scored(call):
                    return None  # scoring the result is no part of the search
                self._stream.start_over()
            self._needed = self.search.lookahead(call, by_fitness=not self._stream.is_logged)
        if not (self.held or (may_split and self._needed)):
            self.search.add(call)
            return self._stream.write([call])
        if self.held and self.search.is_cleared(self.held, call):
            self.judge(may_split=False)
            return self.take(call, may_split)
        self.held.append(call)
        return self.judge(may_split) if len(self.held) >= self._needed else None

    def judge(self, may_split: bool) -> None:
        suspects = self.held
        count = self.search.next_begins_at(suspects) if suspects and may_split else None
        if count is not None:
            self._stream.write(suspects[:count])
            suspects = suspects[count:]
            if is_late := suspects[0].run is not None:
                self._stream.open().recorder.caveat(CaveatCode.UNSURE_BOUNDARIES, SPLIT_LATE)
            self._stream.start_over()
            if is_late:
                self._stream.open().recorder.caveat(CaveatCode.UNSURE_BOUNDARIES, SPLIT_LATE)
        self._stream.write(suspects)
        self.held = []
        for call in suspects:
            self.search.add(call)
