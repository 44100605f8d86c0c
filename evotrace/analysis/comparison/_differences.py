"""Tests and effect sizes between groups."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from evotrace.metrics import statistics
from evotrace.model import FloatArray

# Results and behaviour each get half of the level. The chance of any false claim is then within
# it, and what is said of results does not depend on whether behaviour is computed.
N_FAMILIES = 2


@dataclass(frozen=True)
class Measure:
    """One number per run.

    Attributes:
        values: In the order of ``Comparison.runs``; NaN where a run has none.
        better: 1 if more is better, -1 if less is, and 0 if neither.
        is_flag: The values are 1 for yes and 0 for no.
    """

    name: str
    label: str
    values: FloatArray
    better: int = 0
    is_flag: bool = False

    def of(self, members: Sequence[int]) -> FloatArray:
        """The known values of some runs."""
        values = self.values[list(members)]
        return values[~np.isnan(values)]


@dataclass(frozen=True)
class Difference:
    """How group ``a`` differs from group ``b`` in one measure.

    Attributes:
        superiority: The chance that a run of ``a`` has a larger value than a run of ``b``.
        shift: The median of the differences between a run of ``a`` and a run of ``b``.
        p_value: Of the two-sided Mann-Whitney test.
        p_adjusted: The same, corrected for all the tests of the comparison.
        is_significant: Whether the corrected p-value is within the level.
    """

    measure: str
    a: str
    b: str
    superiority: float
    superiority_interval: tuple[float, float]
    shift: float
    shift_interval: tuple[float, float]
    p_value: float
    p_adjusted: float = 1.0
    is_significant: bool = False

    def reversed(self) -> "Difference":
        """How ``b`` differs from ``a``."""
        return replace(
            self,
            a=self.b,
            b=self.a,
            superiority=1 - self.superiority,
            superiority_interval=(
                1 - self.superiority_interval[1],
                1 - self.superiority_interval[0],
            ),
            shift=0.0 - self.shift,
            shift_interval=(0.0 - self.shift_interval[1], 0.0 - self.shift_interval[0]),
        )


def differences_between(
    groups: Mapping[str, Sequence[int]], measures: Sequence[Measure], level: float
) -> list[Difference]:
    """Test one family of measures between all pairs of groups that have two values or more."""
    differences, is_tested = [], []
    for names, a, b in _pairs(groups, measures):
        chance, shift = statistics.superiority(a, b, level), statistics.shift(a, b, level)
        p_value = statistics.rank_sum_test(a, b)
        differences.append(Difference(*names, chance[0], chance[1:], shift[0], shift[1:], p_value))
        is_tested.append(_can_reject(a, b))
    tested = np.flatnonzero(is_tested)
    adjusted = np.ones(len(differences))
    adjusted[tested] = N_FAMILIES * statistics.holm([differences[k].p_value for k in tested])
    return [
        replace(difference, p_adjusted=min(p, 1.0), is_significant=p <= level)
        for difference, p in zip(differences, adjusted.tolist(), strict=True)
    ]


def are_too_few(
    groups: Mapping[str, Sequence[int]], measures: Sequence[Measure], level: float
) -> bool:
    """Whether even groups that do not overlap would fail the corrected test of these measures."""
    sizes = sorted(map(len, groups.values()))
    count = sum(_can_reject(a, b) for _, a, b in _pairs(groups, measures))
    least = statistics.smallest_p(sizes[-2], sizes[-1])
    return sizes[-2] < 2 or least * N_FAMILIES * max(count, 1) > level


def _pairs(
    groups: Mapping[str, Sequence[int]], measures: Sequence[Measure]
) -> Iterator[tuple[tuple[str, str, str], FloatArray, FloatArray]]:
    for measure in measures:
        samples = {label: measure.of(members) for label, members in groups.items()}
        for a, b in combinations([label for label in samples if len(samples[label]) > 1], 2):
            yield (measure.name, a, b), samples[a], samples[b]


def _can_reject(a: FloatArray, b: FloatArray) -> bool:
    """Values that are all equal never do, so they need not weaken the other tests."""
    return len(np.union1d(a, b)) > 1


def leader_of(groups: Mapping[str, Sequence[int]], measures: Sequence[Measure]) -> str:
    """The group whose runs beat the most others on the first measure; later ones break ties."""

    def standing(label: str) -> list[float]:
        return [
            measure.better * statistics.superiority(ours, measure.values)[0]
            for measure in measures
            if len(ours := measure.of(groups[label]))
        ]

    # The tables test each group against the leader, which a single run would leave them without.
    tested = [label for label, members in groups.items() if len(members) > 1]
    return max(tested if len(tested) > 1 else groups, key=standing)
