"""One call of an objective."""

from collections.abc import Sequence

from evotrace.model import Parentage
from evotrace.recording import Individual
from evotrace.tracing._sites import Place


class Call(Individual):
    """One call of an objective. It keeps its ``genes`` after it has been written."""

    __slots__ = ("ended", "genes", "invocations", "maker", "site")

    def __init__(
        self, genome: object, fitness: Sequence[float], seconds: float, place: Place, ended: float
    ) -> None:
        self.genome = self.genes = genome
        self.fitness, self.seconds, self.ended = fitness, seconds, ended
        self.site, self.invocations = place
        self.maker = ""  # the task that passed it on
        self.parents = self.operators = ()
        self.constraints = self.extras = self.run = None
        self.parentage, self.marks, self.id = Parentage.UNKNOWN, 0, -1

    def again(self) -> "Call":
        """A copy that no run has."""
        place = Place(self.site, self.invocations)
        return Call(self.genes, self.fitness, self.seconds or 0.0, place, self.ended)
