"""One call of an objective."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from evotrace.model import Parentage
from evotrace.recording import Individual
from evotrace.tracing._sites import Place

if TYPE_CHECKING:
    from evotrace.tracing.breeding._phases import Phase

_UNKNOWN = Parentage.UNKNOWN


class Call(Individual):
    """One call of an objective. It keeps its ``genes`` after it has been written.

    Attributes:
        maker: The task that passed it on.
        holder: Stands for the object that was scored. See ``holder_of``.
        repaired: The genes that the objective left in that object, if it changed them.
        first: If its individual has been scored before, the call that is that individual's row.
        is_by_genes: Whether only its genes say which individual it is.
        has_twin: Whether an earlier individual has the same genes.
        phase: The operator calls between the previous call and this one.
    """

    __slots__ = (
        "ended", "first", "genes", "has_twin", "holder", "invocations", "is_by_genes", "maker",
        "phase", "repaired", "site",
    )  # fmt: skip

    def __init__(
        self, genome: object, fitness: Sequence[float], seconds: float, place: Place, ended: float
    ) -> None:
        self.genome = self.genes = genome
        self.fitness, self.seconds, self.ended = fitness, seconds, ended
        self.site, self.invocations = place
        self.parents = self.operators = ()
        self.constraints = self.extras = self.run = None
        self.holder: Any = None
        self.repaired: Any = None
        self.first: Call | None = None
        self.phase: Phase | None = None
        self.maker, self.is_by_genes, self.has_twin = "", False, False
        self.parentage, self.marks, self.id = _UNKNOWN, 0, -1

    def again(self) -> "Call":
        """A copy that no run has."""
        place = Place(self.site, self.invocations)
        copy = Call(self.genes, self.fitness, self.seconds or 0.0, place, self.ended)
        copy.holder = self.holder
        return copy
