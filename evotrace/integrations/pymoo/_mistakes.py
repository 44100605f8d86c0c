"""Counting what the program does, where the rows cannot show it."""

import sys
from dataclasses import dataclass
from types import FrameType
from typing import Any

from evotrace.integrations.pymoo._description import is_pymoos
from evotrace.model import Observation, ObservationCode
from evotrace.recording import Tally, place_in

# The few children that an operator has made so far may simply be duplicates.
_FEWEST_DROPPED = 20
_PAIRS_CHECKED = 100


@dataclass
class _Use:
    place: str | None
    calls: int = 0
    chances: int = 0
    fruitful: int = 0
    children: int = 0
    pairs: int = 0


class Mistakes:
    """One run's counts."""

    def __init__(self) -> None:
        self._uses: dict[str, _Use] = {}
        self._tally, self._places = Tally(), dict[tuple[str, str | None], str | None]()

    def has_changed_nothing(self, name: str) -> bool:
        use = self._uses.get(name)
        return use is None or not use.children

    def applied(self, operator: Any, name: str, changed: int, is_chance: bool) -> None:
        """A call has made so many new genomes. It is a chance if it was meant to make any."""
        if (use := self._uses.get(name)) is None:
            use = self._uses[name] = _Use(_place(operator))
        use.calls += 1
        use.chances += is_chance
        use.fruitful += changed > 0
        use.children += changed

    def wants_pairs(self, name: str) -> bool:
        """Whether a crossover has had only a few pairs of children checked."""
        return max(self._uses[name].pairs, self._uses[name].calls) < _PAIRS_CHECKED

    def paired(self, name: str, is_lopsided: bool) -> None:
        """Of a mating's two children, both are new or only one."""
        self._uses[name].pairs += 1
        self._tally.count(ObservationCode.NUMPY_VIEW, name, self._uses[name].place, is_lopsided)

    def count(self, code: str, name: str | None, owner: Any, times: int, chances: int) -> None:
        """Add to a count, which is put down to the user's code in `owner` if it has any."""
        if (code, name) not in self._places:
            self._places[code, name] = _place(owner)
        self._tally.count(code, name, self._places[code, name], times, chances)

    def observations(self, chains: set[tuple[str, ...] | None]) -> list[Observation]:
        """What has been seen so far, given `Rows.chains`."""
        seen = self._tally.observations()
        used = {name for chain in chains for name in chain or ()}
        # Once a mating has run out of new genomes, any child may have been refused as a duplicate.
        can_tell = None not in chains and ObservationCode.NO_NEW_GENOMES not in (
            x.code for x in seen
        )
        for name, use in self._uses.items():
            is_dropped = can_tell and use.children >= _FEWEST_DROPPED and name not in used
            counts = {
                ObservationCode.CALLED: use.calls,
                ObservationCode.UNCHANGED: 0 if use.children else use.chances,
                ObservationCode.DROPPED: use.fruitful if is_dropped else 0,
            }
            seen += [Observation(str(code), name, use.place, n, n) for code, n in counts.items()]
        return [each for each in seen if each.times]


def _place(owner: Any) -> str | None:
    """Where the user defined an operator or a problem, or else where their code called pymoo."""
    for name in ("_evaluate", "_do", "do"):
        method: Any = getattr(type(owner), name, None)
        while hasattr(method, "__wrapped__"):
            method = method.__wrapped__
        if (code := getattr(method, "__code__", None)) and not is_pymoos(method):
            return place_in(code, code.co_firstlineno)
    frame: FrameType | None = sys._getframe()
    while frame and str(frame.f_globals.get("__name__")).startswith(("pymoo.", "evotrace.")):
        frame = frame.f_back
    return None if frame is None else place_in(frame.f_code, frame.f_lineno)
