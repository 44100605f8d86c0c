"""Telling from its populations when a loop begins another optimisation."""

import numpy as np

from evotrace.tracing._samples import SIZE, Sample, has_fallen_back, middle, starts_afresh

_FEWEST_MEMBERS = 4
# Until then a swarm may overshoot so far that it looks like a new one.
_FEWEST_GENERATIONS = 4


class Populations:
    """What a loop's populations have been like."""

    def __init__(self, first: Sample) -> None:
        self.first = self.last = first
        self._earlier: Sample | None = None
        self._seen = len(first.genes)
        self._alike = 1

    def add(self, sample: Sample) -> None:
        is_alike = sample.is_like(self.last)
        self._alike = self._alike + 1 if is_alike else 1
        if self._seen < _FEWEST_MEMBERS and is_alike:
            self.first = self.first.then(sample)
        self._seen += len(sample.genes)
        is_small = len(sample.genes) < _FEWEST_MEMBERS
        self._earlier, self.last = self.last, self.last.then(sample) if is_small else sample

    def is_left_by(self, new: Sample, had_survivors: bool) -> bool:
        """Whether a population with no survivors begins another search."""
        last, is_small = self.last, len(new.genes) < _FEWEST_MEMBERS
        if not new.is_like(last):  # another number of variables, unless lengths just vary
            is_settled = self._alike >= (SIZE if is_small else 2)
            return is_settled and not (new.is_symbolic or last.is_symbolic)
        if (
            self._earlier is None
            or self._seen < 2 * _FEWEST_MEMBERS
            or self._alike < _FEWEST_GENERATIONS
        ):
            return False
        ordered = np.sort(last.fitness)
        is_usual = ordered[len(ordered) // 4] < middle(new.fitness) < ordered[-len(ordered) // 4]
        if is_usual and not had_survivors:  # a quick way out for most generations
            return False
        if not is_small:
            return starts_afresh(self.first, self._earlier, last, new)
        if not has_fallen_back(self.first, last, new):
            return False
        # A lone point that has never got worse has restarted. One that wanders must also leap.
        trend = last.trend_since(self.first)
        is_greedy = bool((trend * last.fitness[1:] >= trend * last.fitness[:-1]).all())
        leap = new.gap_to(last)
        return leap > 3 * (last.spread() if is_greedy else max(last.spread(), self.first.spread()))
