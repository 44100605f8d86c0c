"""Names and codes shared by the recorder and the reader. See docs/reference/store-format.md."""

from collections.abc import Mapping
from enum import IntEnum, IntFlag
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
IntArray = NDArray[np.int64]
FloatArray = NDArray[np.float64]
BoolArray = NDArray[np.bool_]

# Integers up to this size survive a trip through float64.
EXACT_IN_FLOAT = 2**53
#: The tag of a run that holds an objective's calls before or after its search, as for a plot.
OUTSIDE_SEARCH = "outside_search"


class Parentage(IntEnum):
    """How much is known of an individual's parents.

    Attributes:
        UNKNOWN: The trace did not see how it was made.
        FOUNDER: It begins a line of descent, as the first population does.
        EXACT: These are its parents.
        PARTIAL: Some of its parents may be missing.
        SAMPLED: It was drawn from a distribution, and has none.
        TWIN: Each parent has the genes of a true parent, but may be that one's twin.
    """

    UNKNOWN = 0
    FOUNDER = 1
    EXACT = 2
    PARTIAL = 3
    SAMPLED = 4
    TWIN = 5


class Mark(IntFlag):
    """What sets a row apart from an ordinary evaluation. The first four exclude each other.

    Attributes:
        ADOPTED: It was evaluated outside the trace.
        CACHED: Its fitness was looked up, and the objective was not called.
        SKIPPED: The objective was not called and it has no fitness, as for an infeasible trial.
        STALE: Its genes changed after it was evaluated, and it kept the fitness of the old ones.
        UNCHECKED: The framework did not show its constraints, so they are NaN.
    """

    ADOPTED = 1
    CACHED = 2
    SKIPPED = 4
    STALE = 8
    UNCHECKED = 16

    @property
    def array(self) -> str:
        """The array that lists the ids with this mark."""
        return str(self.name).lower()


NOT_EVALUATED = Mark.ADOPTED | Mark.CACHED | Mark.SKIPPED | Mark.STALE


class ArraySpec(NamedTuple):
    """An array's type, and its shape apart from the number of rows."""

    dtype: str
    row_shape: tuple[int, ...] = ()


class Source(Protocol):
    """One commit of a stored run."""

    path: str
    number: int
    attributes: Mapping[str, Any]
    specs: Mapping[str, ArraySpec]
    lengths: Mapping[str, int]

    def read(self, name: str, rows: slice | IntArray = ...) -> Array:
        """Read rows of one array."""
        ...


def segment_name(series: str, index: int) -> str:
    """Name a series' segment. A series gains one whenever its values outgrow the last."""
    return f"{series}_{index}" if index else series


def segment_names(series: str, specs: Mapping[str, ArraySpec]) -> list[str]:
    """The series' segments in row order. A segment of tokens has ``<name>_end`` for its rows."""
    names: list[str] = []
    while (name := segment_name(series, len(names))) in specs or f"{name}_end" in specs:
        names.append(name)
    return names


def span(ends: IntArray, index: int) -> slice:
    """Where one item lies in a table that is stored end to end."""
    return slice(int(ends[index - 1]) if index else 0, int(ends[index]))


def owners(ends: IntArray) -> IntArray:
    """The item that each entry of such a table belongs to."""
    return np.repeat(np.arange(len(ends)), np.diff(ends, prepend=0))
