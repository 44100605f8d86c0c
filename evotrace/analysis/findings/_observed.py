"""What the trace saw the program's operators do, and where in the user's code."""

from collections.abc import Iterable

from evotrace.model import Observation, ObservationCode


class Observed:
    """A run's observations, the most frequent first."""

    def __init__(self, observations: Iterable[Observation]) -> None:
        self._all = sorted(observations, key=lambda each: -each.times)

    def of(self, code: ObservationCode, times: int = 1, share: float = 0.0) -> list[Observation]:
        """Those that happened at least so many times, and in this share of their chances."""
        seen = (each for each in self._all if each.code == code)
        return [each for each in seen if each.times >= max(times, share * each.chances)]

    def place_of(self, operator: str | None) -> str | None:
        """Where the program chose an operator, or else where it used it. A chain has its last's."""
        last = operator and operator.rpartition(" + ")[2]
        seen = (*self.of(ObservationCode.REGISTERED), *self._all)
        return next((each.place for each in seen if last and each.operator == last), None)

    @property
    def place_of_selection(self) -> str | None:
        """Where the program selected most often."""
        return next((each.place for each in self.of(ObservationCode.SELECTED)), None)
