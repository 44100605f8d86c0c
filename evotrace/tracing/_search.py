"""Telling from an objective's calls where one optimisation ends and the next begins.

The program gives the cues: the function that made all the calls so far returns, or the line that
made the first ones runs again. The calls themselves then show whether the search began anew.
"""

from collections import deque
from collections.abc import Sequence
from itertools import islice

import numpy as np

from evotrace.model import FloatArray
from evotrace.recording import gene_key, gene_keys
from evotrace.tracing._call import Call
from evotrace.tracing._samples import SIZE, Sample, has_fallen_back, middle, shift
from evotrace.tracing._sites import Site

_WINDOW = 4 * SIZE
_SUSPECTS = 8
_CLEAR_SHIFT = 3.0
# More calls than this around a library's optimiser are a search of the program's own.
_MOST_DIRECT = 4


def _values(calls: Sequence[Call]) -> FloatArray:
    return np.array([call.fitness[0] for call in calls])


def _sample(calls: Sequence[Call]) -> Sample:
    return Sample.of([call.genes for call in calls], _values(calls))


def _stride(sample: Sample) -> FloatArray | None:
    """The step between most neighbours, if they have one in common."""
    with np.errstate(all="ignore"):
        steps = np.diff(sample.genes, axis=0)
        repeats = np.isclose(steps[1:], steps[:-1], rtol=1e-6, atol=0).all(axis=1)
    repeats &= steps[1:].any(axis=1)
    is_regular = not sample.is_symbolic and 2 * repeats.sum() > repeats.size
    return steps[1:][repeats][0] if is_regular else None


class Search:
    """What one optimisation's calls have been like."""

    def __init__(self) -> None:
        self._count = self._n_opening = self._n_direct = 0
        self._first: list[Call] = []
        self._recent: deque[Call] = deque(maxlen=_WINDOW)
        self._sites: set[int] = set()
        self._opening: Site | None = None
        self._later: Site | None = None
        self._optimiser: Site | None = None  # of its first call
        self._shared: list[object] = []  # the invocations that have made all the calls
        self._direction, self._limit, self._next_look = 0, 0.0, 2 * _WINDOW
        self._had_idle_cue = self._had_unclear_cue = False
        #: Whether it is a sweep that a search has followed.
        self.precedes_a_search = False

    def add(self, call: Call) -> None:
        site = call.site
        if self._count < _WINDOW:
            self._first.append(call)
            if not self._count:
                self._opening, self._shared = site, call.invocations
        while self._has_returned(call):
            self._shared = self._shared[1:]
        if self._later is None:
            if site is self._opening:
                self._n_opening += 1
            else:
                self._later = site
        elif site is self._opening:
            self._opening = None  # a line that recurs is part of the loop
        if not site.optimiser:
            self._n_direct += 1
        elif self._optimiser is None:
            self._optimiser = site
        self._recent.append(call)
        self._sites.add(site.serial)
        self._count += 1
        if self._count >= self._next_look:
            self._next_look += max(_WINDOW, self._count // 64)
            values = _values(self._recent)
            self._direction = 1 if middle(values) > middle(_values(self._first)) else -1
            self._limit = float(np.sort(self._direction * values)[len(values) // 5])

    @property
    def trend(self) -> int:
        """1 if the fitness has clearly risen, -1 if it has clearly fallen, and otherwise 0."""
        if self._count < 2 * SIZE:
            return 0
        half = min(self._count // 2, _WINDOW)
        recent = _values(self._recent)[-half:]
        # A quick search has arrived before the end of a long first window.
        change = max((shift(_values(self._first[:n]), recent) for n in (SIZE, half)), key=abs)
        return int(np.sign(change)) if abs(change) >= _CLEAR_SHIFT else 0

    @property
    def is_doubtful(self) -> bool:
        """Whether the program began again, and nothing showed if the search did too."""
        return self._had_unclear_cue or (self._had_idle_cue and not self.trend)

    @property
    def is_optimisation(self) -> bool:
        """Whether these calls are a search, and not a share of someone else's batch."""
        if self._optimiser is not None or self._has_left_opening:
            return True
        is_long = self._count >= _WINDOW and self.trend != 0
        return is_long and self._last().inner_gap() < 0.7 * _sample(self._first[:SIZE]).inner_gap()

    @property
    def is_sweep(self) -> bool:
        """Whether its calls go over a grid in equal steps, as for a plot."""
        if self._count < 2 * SIZE:
            return False
        # A search along the axes has equal steps too, but changes them as it goes.
        parts = self._first[:SIZE], self._first[-SIZE:], list(self._recent)[-SIZE:]
        first, *others = (_stride(_sample(part)) for part in parts)
        return first is not None and all(
            each is not None and each.shape == first.shape and np.allclose(each, first, atol=0)
            for each in others
        )

    @property
    def ignores_its_opening(self) -> bool:
        """Whether a first call from another line is better than where the search has got to."""
        if self._later is None or self._n_opening > _MOST_DIRECT or not (trend := self.trend):
            return False
        opening = _values(self._first[: self._n_opening])
        return bool((trend * opening).max() > (trend * _values(self._recent)).max())

    def is_aside_of(self, earlier: "Search") -> bool:
        """Whether these calls are no search, and come from other code than the one before."""
        if not (self._first and earlier._first):
            return False
        if not self.is_sweep and (self.trend or self.is_optimisation):
            return False
        callers = {call.site.own[:2] for call in (*earlier._first, *earlier._recent)}
        return self._first[0].site.own[:2] not in callers

    def has_ended_before(self, site: Site) -> bool:
        """Whether this search was one call of a library's optimiser, which has returned."""
        first = self._optimiser
        if first is None or self._n_direct > _MOST_DIRECT:
            return False
        if site.optimiser != first.optimiser:
            return True
        return site is first and self._recent[-1].site is not first

    def has_scored(self, call: Call) -> bool:
        """Whether the genome is that of a recent call."""
        return gene_key(call.genes) in gene_keys([each.genes for each in self._recent])

    def lookahead(self, call: Call, by_fitness: bool) -> int:
        """How many calls from this one on show whether it starts afresh; 0 if it does not."""
        if call.site.optimiser:
            return 0
        if self._is_cue(call):
            return SIZE
        if by_fitness and self._is_poor(call):
            return min(max(_WINDOW, self._count // 8), 400)
        return SIZE if by_fitness and self._is_new(call) else 0

    def is_cleared(self, suspects: Sequence[Call], call: Call) -> bool:
        """Whether the next call shows that these were only poor children."""
        if self._is_cue(suspects[0]):
            return False
        if self._is_new(suspects[0]) and call.site is suspects[0].site:
            return False
        return self._is_cue(call) or (len(suspects) < _SUSPECTS and not self._is_poor(call))

    def next_begins_at(self, suspects: Sequence[Call]) -> int | None:
        """Which of these calls begins another search, if one does."""
        first, last, new = _sample(self._first[:SIZE]), self._last(), _sample(suspects[:SIZE])
        is_far = not new.gap_to(last) <= 3 * last.gap_to(self._last(skip=SIZE))
        is_cue = self._is_cue(suspects[0])
        if len(suspects) > _MOST_DIRECT and (is_cue or self._is_new(suspects[0])):
            is_regular = _stride(new) is not None
            if self.is_sweep:  # a plot before a search
                self.precedes_a_search = not is_regular
                return None if is_regular else 0
            if is_regular and _stride(last) is None:  # or after one
                return 0
        if is_cue:
            return 0 if self._is_confirmed(suspects, first, new, is_far) else None
        # Immigrants are followed by children as good as before.
        level = self._direction * middle(last.fitness)
        is_back = any(self._direction * call.fitness[0] >= level for call in suspects)
        if is_back or not has_fallen_back(first, last, new):
            return None
        if not is_far:
            self._had_unclear_cue |= new.trend_since(first) == 0
            return None
        gaps = new.distances(last).min(axis=1)  # the first few may be this search's last
        return int(np.argmax(~(gaps < 0.4 * middle(gaps))))

    def _is_confirmed(
        self, suspects: Sequence[Call], first: Sample, new: Sample, is_far: bool
    ) -> bool:
        is_kin = 0 < new.gap_to(first) < 0.5 * min(new.inner_gap(), first.inner_gap())
        is_first_again = gene_key(suspects[0].genes) == gene_key(self._first[0].genes)
        if (is_kin and self._count < 4 * _WINDOW) or (
            self.has_scored(suspects[0]) and not is_first_again
        ):
            return False
        if not (trend := self.trend):
            self._had_idle_cue = True
            return is_far and 3 * self._last().spread() < first.spread()
        loss = -trend * shift(_values(self._recent), new.fitness)
        if is_far or loss >= min(2.5, 1.4 * len(new.fitness) ** 0.5):
            return True
        self._had_unclear_cue |= loss > 0 and trend * shift(first.fitness, new.fitness) < 2
        return False

    def _is_cue(self, call: Call) -> bool:
        if self._count >= 2 * SIZE and self._has_returned(call):
            return True
        opening, later = self._opening, self._later
        if call.site is later or opening is None or later is None or not self._has_left_opening:
            return False
        return call.site.repeats(opening, later)

    def _is_new(self, call: Call) -> bool:
        """Whether a search that is well under way has never made a call from there."""
        return self._count >= 2 * SIZE and call.site.serial not in self._sites

    def _has_returned(self, call: Call) -> bool:
        depth = len(self._shared)
        return depth > 0 and (
            len(call.invocations) < depth or call.invocations[-depth] is not self._shared[0]
        )

    @property
    def _has_left_opening(self) -> bool:
        later = self._count - self._n_opening
        return self._opening is not None and later >= max(SIZE, 2 * self._n_opening)

    def _is_poor(self, call: Call) -> bool:
        return bool(self._direction * call.fitness[0] < self._limit)

    def _last(self, skip: int = 0) -> Sample:
        return _sample(list(islice(reversed(self._recent), skip, skip + SIZE)) or self._first)
