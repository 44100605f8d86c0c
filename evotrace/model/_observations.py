"""What a trace saw the program do that the rows cannot show."""

from enum import StrEnum
from typing import NamedTuple


class ObservationCode(StrEnum):
    """What was seen. Costly checks are made on a sample, so read ``times / chances``."""

    #: The operator was called this many times. The place is the user's line that led to it.
    CALLED = "called"
    #: The same for a selection.
    SELECTED = "selected"
    #: The place is where the operator or selection was registered with the library.
    REGISTERED = "registered"
    #: A call changed no individual and returned no new genome. A call on equal parents is no
    #: chance.
    UNCHANGED = "operator_changes_nothing"
    #: A call returned new genomes, and none of them was evaluated or passed to another operator.
    DROPPED = "result_dropped"
    #: A child of the operator was selected from with its parent's fitness. Each child is a chance.
    FITNESS_KEPT = "fitness_kept"
    #: A call changed a member of the population itself, which then filled several places in it.
    PARENT_NOT_CLONED = "parent_not_cloned"
    #: A call changed a copy that shares its genes or its fitness with the original.
    SHALLOW_COPY = "shallow_copy"
    #: A crossover of two numpy arrays gave one the other's genes and left the other as it was, as
    #: when views are swapped.
    NUMPY_VIEW = "numpy_view"
    #: A mating gave up on a child, as all that it made were duplicates. Each child is a chance.
    NO_NEW_GENOMES = "no_new_genomes"
    #: The objective gave a row for each objective, and the library reshaped that to a row for each
    #: genome. The operator names the result, as in ``out["F"]``.
    RESHAPED = "result_reshaped"


class Observation(NamedTuple):
    """How often the trace saw the program do something.

    Attributes:
        code: An ``ObservationCode``'s value.
        operator: The operator that did it, if one did.
        place: ``file.py:line`` in the user's code, if the trace saw it.
        times: How often it did.
        chances: How often it could have.
    """

    code: str
    operator: str | None
    place: str | None
    times: int
    chances: int
