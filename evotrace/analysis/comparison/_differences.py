"""Tests and effect sizes between groups."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from evotrace.metrics import statistics
from evotrace.model import BoolArray, FloatArray, IntArray

# Results and behaviour each get half of the level. The chance of any false claim is then within
# it, and what is said of results does not depend on whether behaviour is computed.
N_FAMILIES = 2
# Instances matter if ranks vary this many times more between them than within them.
_INSTANCE_VARIANCE_RATIO = 5


@dataclass(frozen=True)
class Measure:
    """One number per run.

    Attributes:
        values: In the order of ``Comparison.runs``; NaN where a run has none.
        better: 1 if more is better, -1 if less is, and 0 if neither.
        is_flag: The values are 1 for yes and 0 for no.
        order: What the tests compare instead, where something else breaks the values' ties.
    """

    name: str
    label: str
    values: FloatArray
    better: int = 0
    is_flag: bool = False
    order: FloatArray | None = None

    def of(self, members: Sequence[int]) -> FloatArray:
        """The known values of some runs."""
        values = self.values[list(members)]
        return values[~np.isnan(values)]

    def first(self, count: int) -> "Measure":
        """The measure of the first runs only."""
        order = None if self.order is None else self.order[:count]
        return replace(self, values=self.values[:count], order=order)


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

    def adjusted(self, p: float, level: float) -> "Difference":
        """The same with a corrected p-value."""
        return replace(self, p_adjusted=min(float(p), 1.0), is_significant=bool(p <= level))


@dataclass(frozen=True)
class Sample:
    """One group's known values of a measure.

    Attributes:
        order: What the tests compare.
        strata: A run is set only against those with the same number here.
        is_sound: False for a run that was cut short, or whose result a caveat undermines.
    """

    values: FloatArray
    order: FloatArray
    strata: IntArray
    is_sound: BoolArray

    @property
    def sound(self) -> "Sample":
        if self.is_sound.all():
            return self
        return Sample(*(column[self.is_sound] for column in vars(self).values()))

    @property
    def quartiles(self) -> list[float]:
        """The first quartile, the median and the third quartile; NaN without values."""
        values = self.values if len(self.values) else [np.nan]
        return list(statistics.quantiles(values, [0.25, 0.5, 0.75]).tolist())

    def strata_with(self, other: "Sample") -> statistics.Strata:
        return (self.strata, other.strata) if self.strata.any() or other.strata.any() else None

    def superiority(self, other: "Sample", level: float = 0.05) -> tuple[float, float, float]:
        return statistics.superiority(self.order, other.order, level, self.strata_with(other))

    def p_value(self, other: "Sample") -> float:
        """A difference must hold both with and without the runs that are not sound."""
        p_value = statistics.rank_sum_test(self.order, other.order, self.strata_with(other))
        a, b = self.sound, other.sound
        if a is self and b is other:
            return p_value
        agree = (self.superiority(other)[0] - 0.5) * (a.superiority(b)[0] - 0.5) > 0
        return max(p_value, a.p_value(b)) if agree else 1.0

    def smallest_p(self, other: "Sample") -> float:
        a, b = self.sound, other.sound
        return statistics.smallest_p(len(a.order), len(b.order), a.strata_with(b))


@dataclass(frozen=True)
class Design:
    """Which runs are set against which.

    Attributes:
        groups: Each group's positions among a measure's values.
        unsound: The positions of the runs that were cut short, which a measure may lack, and of
            those whose results a caveat undermines.
        strata: The instance of each run, if runs are compared only within their instance.
        untested: Groups whose results cannot be trusted.
    """

    groups: Mapping[str, Sequence[int]]
    unsound: Collection[int] = ()
    strata: IntArray | None = None
    untested: Collection[str] = ()

    def sample(self, measure: Measure, members: Sequence[int]) -> Sample:
        ids = np.array([k for k in members if k < len(measure.values)], np.int64)
        ids = ids[~np.isnan(measure.values[ids])]
        order = measure.values if measure.order is None else measure.order
        strata = np.zeros_like(ids) if self.strata is None else self.strata[ids]
        is_sound = np.array([k not in self.unsound for k in ids.tolist()], bool)
        return Sample(measure.values[ids], order[ids], strata, is_sound)

    def samples(self, measure: Measure) -> dict[str, Sample]:
        """Each group's sample."""
        return {label: self.sample(measure, members) for label, members in self.groups.items()}

    def pairs(self, measure: Measure, least: int = 2) -> Iterator[tuple[str, str, Sample, Sample]]:
        """The pairs of groups that can be tested, with at least so many sound runs each."""
        samples = {
            label: sample
            for label, sample in self.samples(measure).items()
            if sample.is_sound.sum() >= least and not (measure.better and label in self.untested)
        }
        for a, b in combinations(samples, 2):
            if self.strata is None or np.isin(samples[a].strata, samples[b].strata).any():
                yield a, b, samples[a], samples[b]


def instances_matter(values: FloatArray, instances: IntArray) -> bool:
    """Whether results depend on the instance so much that pooling would hide a difference.

    It does not look at the groups, so it cannot pick the test that favours one.
    """
    _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks, sizes = (np.cumsum(counts) - counts / 2)[level], np.bincount(instances)
    if not 1 < len(sizes) < len(values):
        return False
    means = (np.bincount(instances, ranks) / sizes)[instances]
    between = ((means - ranks.mean()) ** 2).sum() / (len(sizes) - 1)
    within = ((ranks - means) ** 2).sum() / (len(values) - len(sizes))
    return bool(between > _INSTANCE_VARIANCE_RATIO * within)


def differences_between(
    design: Design, measures: Sequence[Measure], level: float
) -> list[Difference]:
    """Test one family of measures between all pairs of groups that have two values or more."""
    differences: list[Difference] = []
    tested = []
    for measure in measures:
        for first, second, a, b in design.pairs(measure):
            chance = a.superiority(b, level)
            shift = statistics.shift(a.values, b.values, level, a.strata_with(b))
            if _can_reject(a, b):
                tested.append(len(differences))
            effects = chance[0], chance[1:], shift[0], shift[1:]
            differences.append(Difference(measure.name, first, second, *effects, a.p_value(b)))
    adjusted = np.ones(len(differences))
    adjusted[tested] = N_FAMILIES * statistics.holm([differences[k].p_value for k in tested])
    return [test.adjusted(p, level) for test, p in zip(differences, adjusted, strict=True)]


def are_too_few(design: Design, measures: Sequence[Measure], level: float) -> bool:
    """Whether even groups that do not overlap would fail the corrected test of these measures."""
    pairs = [(a, b) for measure in measures for _, _, a, b in design.pairs(measure)]
    count = sum(_can_reject(a, b) for a, b in pairs)
    return all(a.smallest_p(b) * N_FAMILIES * max(count, 1) > level for a, b in pairs)


def _can_reject(a: Sample, b: Sample) -> bool:
    """Values that are all equal never do, so they need not weaken the other tests."""
    return bool((a.order != b.order[0]).any() or (b.order != b.order[0]).any())


def leader_of(design: Design, measures: Sequence[Measure]) -> str:
    """The group whose runs beat the most others on the first measure; later ones break ties."""
    everyone = [design.sample(measure, range(len(measure.values))) for measure in measures]

    def standing(label: str) -> list[float]:
        return [
            measure.better * design.sample(measure, design.groups[label]).superiority(others)[0]
            for measure, others in zip(measures, everyone, strict=True)
        ]

    # The tables test each group against the leader, which an untested one would leave them without.
    tested = dict.fromkeys(label for pair in design.pairs(measures[0]) for label in pair[:2])
    return max([label for label in design.groups if label in tested] or design.groups, key=standing)
