"""One run's line of descent: its founders, and then its generations."""

from collections import deque
from typing import TYPE_CHECKING

from evotrace.model import Parentage
from evotrace.recording import RunBuilder
from evotrace.tracing._call import Call
from evotrace.tracing.breeding._generations import Generations

if TYPE_CHECKING:
    from evotrace.tracing._stream import Stream


class Line:
    """Sees each of a run's calls just before it is written.

    Attributes:
        founders: The calls until one is bred from. The first ``n_unrelated`` are no founders.
        generations: From then on.
    """

    def __init__(self, stream: "Stream", most_founders: int) -> None:
        self._stream = stream
        self.founders: deque[Call] = deque(maxlen=most_founders)
        self.n_unrelated = 0
        self.generations: Generations | None = None
        #: Newcomers that happen to have the genes of an earlier run's individual, by that one.
        self._equals: dict[Call, Call] = {}

    def add(self, call: Call, run: RunBuilder) -> None:
        if self._equals:
            self._relink(call)
        if self.generations is None and call.phase and call.phase.parents and self.founders:
            founders = list(self.founders)[self.n_unrelated :]
            self.generations = Generations(self._stream, run, founders, call.phase)
            self.founders.clear()
        if call.parents and call.parents[0].run is not run and (call.first or not self.generations):
            if call.first is not None:
                self._equals[call.first] = call
            call.parents, call.operators, call.first = (), (), None
            call.parentage = Parentage.UNKNOWN
        if self.generations is not None:
            return self.generations.add(call)
        call.phase = None
        return self.founders.append(call)

    def is_stranger(self, call: Call, position: int = 0) -> bool:
        """Whether it comes from nowhere, or the founders come again in turn, as from one seed."""
        if call.first is None or self.generations is None:
            return not call.parents
        return self.generations.is_replayed(self._equals.get(call.first, call.first), position)

    def unwrite(self, run: RunBuilder) -> bool:
        """Free the founders for other runs, if they are all that this one holds."""
        run.flush()
        if len(run.recorder) != len(self.founders):
            return False
        for call in self.founders:
            call.run, call.id, call.genome = None, -1, call.genes
            call.parents = [call.first] if call.first else ()
            call.parentage = call.parentage if call.first else Parentage.UNKNOWN
        self.founders.clear()
        return True

    def _relink(self, call: Call) -> None:
        equals = self._equals
        call.parents = [equals.get(parent, parent) for parent in call.parents]  # type: ignore[call-overload]
        call.first = call.first and equals.get(call.first, call.first)
        if call.phase is not None:
            call.phase.parents = [equals.get(parent, parent) for parent in call.phase.parents]
