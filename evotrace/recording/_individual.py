"""An individual on its way to the store."""

from collections.abc import Mapping, Sequence
from typing import Any

from evotrace.model import Parentage


class Individual:
    """One row of a run. It can be named as a parent or a member before it has an id.

    Once it is written it lets go of its genome and parents, so that memory stays flat.

    Attributes:
        genome: A copy that nothing changes any more.
        fitness: A number, or one per objective.
        parents: Individuals of the same run. Any other is left out, and lowers the parentage.
        operators: Their names, in the order applied.
        parentage: By default exact with parents. Without them it is a founder in the first
            generation, and unknown later.
        constraints: None if the run has none, or if they were not shown.
        seconds: How long its evaluation took.
        marks: ``Mark`` flags.
        extras: Values for the user's own columns.
        run: The ``RunBuilder`` that it was added to.
        id: Its row, or -1 until it is written.
    """

    __slots__ = (
        "constraints", "extras", "fitness", "genome", "id", "marks", "operators", "parentage",
        "parents", "run", "seconds",
    )  # fmt: skip

    def __init__(
        self,
        genome: Any = None,
        fitness: Any = None,
        parents: Sequence["Individual"] = (),
        operators: tuple[str, ...] = (),
        parentage: Parentage | None = None,
        constraints: Any = None,
        seconds: float | None = None,
        marks: int = 0,
        extras: Mapping[str, Any] | None = None,
    ) -> None:
        self.genome, self.fitness, self.constraints = genome, fitness, constraints
        self.parents, self.operators, self.parentage = parents, operators, parentage
        self.seconds, self.marks, self.extras = seconds, marks, extras
        self.run: Any = None
        self.id = -1
