"""Parents, generations and runs, from the calls of a program's own operators.

While the program runs, a ``Pedigree`` tells each call of the objective who its parents are. When
the calls are written, ``Descent`` cuts them into runs, and ``Line`` into generations.
"""

from evotrace.tracing.breeding._descent import Descent
from evotrace.tracing.breeding._forms import key_of
from evotrace.tracing.breeding._generations import BRED_UNSEEN, NO_DIRECTION, UNEXPLAINED
from evotrace.tracing.breeding._inputs import SUBMITTED_AT
from evotrace.tracing.breeding._line import Line
from evotrace.tracing.breeding._logged import LoggedMembers
from evotrace.tracing.breeding._operators import Signature
from evotrace.tracing.breeding._pedigree import Pedigree
from evotrace.tracing.breeding._source import catch_frame
from evotrace.tracing.breeding._variation import Variation

__all__ = [
    "BRED_UNSEEN",
    "NO_DIRECTION",
    "SUBMITTED_AT",
    "UNEXPLAINED",
    "Descent",
    "Line",
    "LoggedMembers",
    "Pedigree",
    "Signature",
    "Variation",
    "catch_frame",
    "key_of",
]
