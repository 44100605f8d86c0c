"""What a record is unsure of or lacks."""

from enum import StrEnum
from typing import NamedTuple


class CaveatCode(StrEnum):
    """The part of a record that a caveat is about."""

    #: The objective was called more often than ``n_evaluations`` says, or may have been.
    UNSEEN_EVALUATIONS = "unseen_evaluations"
    #: Some rows that count as evaluations may not be calls of the objective.
    UNSURE_EVALUATIONS = "unsure_evaluations"
    #: The populations, or where generations end, may not be the program's.
    UNSURE_POPULATIONS = "unsure_populations"
    #: The last evaluations are an unfinished generation. The populations before them are sound.
    NO_LAST_POPULATION = "no_last_population"
    #: The run may hold several optimisations, or a part of one.
    UNSURE_BOUNDARIES = "unsure_boundaries"
    #: Whether larger or smaller fitness is better may be the other way round.
    UNSURE_DIRECTION = "unsure_direction"
    #: A stored fitness may not be the objective's value for the genome beside it.
    UNSURE_FITNESS = "unsure_fitness"
    #: The source of an imported run had no genomes. Each is stored as one NaN.
    NO_GENOMES = "no_genomes"
    #: Something that happened could not be recorded.
    INCOMPLETE = "incomplete"


class Caveat(NamedTuple):
    """Something that a record is unsure of or lacks.

    Attributes:
        code: A ``CaveatCode``'s value.
        message: What could not be known, and how to let a trace know it.
    """

    code: str
    message: str


REJECTS_UNSEEN = Caveat(
    CaveatCode.UNSEEN_EVALUATIONS.value,
    "log sees only the members of each population, so candidates that were rejected or "
    "evaluated again are not counted. Pass evaluations= to log, or put @evotrace.objective on "
    "the objective.",
)
