"""Counting what a program is seen to do, for ``run.observations``."""

import os
import sys
from collections.abc import Hashable
from types import CodeType

from evotrace._installed import is_installed
from evotrace.model import Observation


class Tally:
    """One run's counts. Give ``observations()`` to its recorder now and then."""

    def __init__(self) -> None:
        self._counts: dict[tuple[str, str | None, str | None], list[int]] = {}

    def count(
        self, code: str, operator: str | None, place: str | None, times: int = 1, chances: int = 1
    ) -> None:
        """Add to how often something happened, and to how often it could have."""
        counts = self._counts.setdefault((str(code), operator, place), [0, 0])
        counts[0] += times
        counts[1] += chances

    def observations(self) -> list[Observation]:
        """Those that have happened at least once."""
        counted = list(self._counts.items())
        return [Observation(*key, times, max(times, n)) for key, (times, n) in counted if times]


def own_lines() -> Hashable:
    """Equal whenever the user's own code comes here by the same chain of lines."""
    lines, frame = [], sys._getframe(1)
    while frame := frame.f_back:  # type: ignore[assignment]
        if not is_installed(frame.f_code.co_filename):  # which evotrace's own files count as
            lines.append((id(frame.f_code), frame.f_lineno))
    return tuple(lines)


def place_in(code: CodeType, line: int) -> str:
    """``file.py:line``. The folder is left out, since it may hold the user's name."""
    return f"{os.path.basename(code.co_filename)}:{line}"  # noqa: PTH119
