"""An operator's settings, and the mistakes that only its calls show."""

from collections import Counter, deque
from operator import attrgetter
from typing import Any

from evotrace.model import ObservationCode
from evotrace.recording import Recorder, Tally, as_settings
from evotrace.tracing.breeding._operators import (
    BOTH_WAYS,
    CHANGED,
    NOVEL,
    ONE_WAY,
    REUSED,
    UNCHANGED,
    Use,
)

_DESCRIBE = attrgetter("operator", "numbers", "outcome", "is_kept")
_VARIES = object()


class Habits:
    """One run's operator calls."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder, self._tally = recorder, Tally()
        self.uses: deque[Use] = deque()
        self._settings: dict[str, Any] = {}

    def count(self, n_left: int, sees_all: bool, is_last: bool = False) -> None:
        """Count all but the latest calls, whose children may yet be scored.

        Args:
            n_left: How many are the latest.
            sees_all: Whether a child that was used would have been recognised.
            is_last: Whether the run is over.
        """
        old = [self.uses.popleft() for _ in range(len(self.uses) - n_left)]
        self._count(old, sees_all)
        if is_last:
            self._count(self.uses, sees_all=False)
        self._recorder.observed(self._tally.observations())

    def _count(self, uses: Any, sees_all: bool) -> None:
        count, before = self._tally.count, dict(self._settings)
        for (operator, numbers, outcome, is_kept), n in Counter(map(_DESCRIBE, uses)).items():
            name, called_at, place = operator.name, operator.called_at, operator.signature.place
            count(ObservationCode.CALLED, name, called_at, n, n)
            count(ObservationCode.PARENT_NOT_CLONED, name, called_at, n * bool(outcome & REUSED), n)
            if outcome & (CHANGED | UNCHANGED):
                count(ObservationCode.UNCHANGED, name, place, n * bool(outcome & UNCHANGED), n)
            if outcome & NOVEL and sees_all:
                count(ObservationCode.DROPPED, name, called_at, n * (not is_kept), n)
            if outcome & (ONE_WAY | BOTH_WAYS):
                count(ObservationCode.NUMPY_VIEW, name, place, n * bool(outcome & ONE_WAY), n)
            for argument, value in (operator.signature.defaults | dict(numbers)).items():
                if self._settings.setdefault(key := f"{name}.{argument}", value) != value:
                    self._settings[key] = _VARIES  # such as an index, or the generation
        if self._settings != before:
            self._recorder.describe(settings=as_settings(self._settings))
            self._recorder.retract(key for key, value in self._settings.items() if value is _VARIES)
