"""Whether two groups differ at all, and on which problems.

Nothing is claimed of a pair until one test over all problems has shown that its groups differ.
That is what keeps equal algorithms from a false claim, however many problems there are.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from evotrace.analysis.comparison import Cohort, Comparison, Difference, Measure, Options, Sample
from evotrace.metrics import statistics

Pair = frozenset[str]


@dataclass(frozen=True)
class Record:
    """The problems on which one group beats another, is not shown to differ, and is beaten."""

    wins: list[str]
    ties: list[str]
    losses: list[str]

    def __str__(self) -> str:
        return f"{len(self.wins)}/{len(self.ties)}/{len(self.losses)}"


class ProblemComparison(Comparison):
    """One problem of a study. Its p-values are corrected for the other problems too."""

    def __init__(
        self, name: str, cohort: Cohort, options: Options, pairs: Callable[[], "Pairs"]
    ) -> None:
        super().__init__(cohort, options)
        self.name, self._pairs = name, pairs

    @cached_property
    def has_too_few_runs(self) -> bool:
        pairs = self.design.pairs(self.performance.measures[0])
        return all(a.smallest_p(b) > self.level for _, _, a, b in pairs)

    def _tested(self, measures: Sequence[Measure]) -> list[Difference]:
        pairs, tests = self._pairs(), []
        for test in super()._tested(measures):
            pair = Pair((test.a, test.b))
            own = pairs.on_problem[pair][self.name] if test.measure == "best" else test.p_adjusted
            tests.append(test.adjusted(max(own, pairs.overall[pair]), self.level))
        return tests


class _Evidence(NamedTuple):
    """Two groups on one problem. With a single run there is no p-value."""

    a: Sample
    b: Sample
    better: int
    p_value: float | None


class Pairs:
    """The tests of every pair of groups.

    Attributes:
        overall: The corrected p-value of the claim that the two differ on some problem.
        on_problem: The p-value of each problem's main result, corrected within the pair.
    """

    def __init__(self, problems: Mapping[str, Comparison], labels: Sequence[str], level: float):
        from scipy import stats

        self._level = level
        p_values: dict[Pair, dict[str, float]] = {
            Pair(pair): {} for pair in combinations(labels, 2)
        }
        evidence: dict[Pair, list[_Evidence]] = {}
        self._ahead: dict[tuple[Pair, str], str] = {}
        for name, problem in problems.items():
            best, last = (problem.performance.measures[k] for k in (0, -1))
            samples = problem.design.samples(last)
            for first, second, a, b in problem.design.pairs(best, least=1):
                pair, measure, p_value = Pair((first, second)), best, None
                is_tested = min(a.is_sound.sum(), b.is_sound.sum()) > 1
                if is_tested:
                    p_value = p_values[pair][name] = a.p_value(b)
                    lead = (a.superiority(b)[0] - 0.5) * best.better
                    self._ahead[pair, name] = first if lead > 0 else second
                if len(np.union1d(a.order, b.order)) == 1:  # all solved it, so speed must tell
                    a, b, measure = samples[first], samples[second], last
                    p_value = a.p_value(b) if is_tested and len(a.order) else None
                evidence.setdefault(pair, []).append(_Evidence(a, b, measure.better, p_value))
        self.on_problem = {
            pair: dict(zip(own, stats.false_discovery_control([*own.values()]), strict=True))
            for pair, own in p_values.items()
        }
        adjusted = statistics.holm([_differ_anywhere(own) for own in evidence.values()])
        self.overall = dict.fromkeys(p_values, 1.0) | dict(
            zip(evidence, adjusted.tolist(), strict=True)
        )

    def record(self, a: str, b: str) -> Record:
        """How ``a`` fares against ``b``, on the problems where the two can be tested."""
        pair, record = Pair((a, b)), Record([], [], [])
        for name, p_value in self.on_problem[pair].items():
            if max(p_value, self.overall[pair]) > self._level:
                record.ties.append(name)
            else:
                (record.wins if self._ahead[pair, name] == a else record.losses).append(name)
        return record


def _differ_anywhere(evidence: Sequence[_Evidence]) -> float:
    """The least of three p-values, tripled.

    The sum of the rank sums finds a steady lead, Fisher's combination finds leads in both
    directions, and Simes's finds a large lead on one problem.
    """
    from scipy import stats

    sides = (
        [(e.a.sound, e.better) for e in evidence],
        [(e.b.sound, e.better) for e in evidence],
    )
    stride = 1 + max(int(sample.strata.max(initial=0)) for side in sides for sample, _ in side)
    a, b = (np.concatenate([better * s.order for s, better in side]) for side in sides)
    ours, theirs = (
        np.concatenate([s.strata + k * stride for k, (s, _) in enumerate(side)]) for side in sides
    )
    steady = statistics.rank_sum_test(a, b, (ours, theirs))
    each = np.array([e.p_value for e in evidence if e.p_value is not None])
    if not len(each):
        return min(1.0, 2 * steady)  # a margin, as one lucky seed may have served every problem
    fisher = stats.chi2.sf(-2 * np.log(np.maximum(each, 1e-300)).sum(), 2 * len(each))
    return float(min(1.0, 3 * min(steady, fisher, stats.false_discovery_control(each).min())))
