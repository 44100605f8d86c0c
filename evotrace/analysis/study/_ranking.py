"""Mean ranks over problems, with the tests of Friedman and Nemenyi (Demšar, 2006)."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from evotrace.analysis.comparison import Comparison
from evotrace.analysis.study._pairs import Pair
from evotrace.model import FloatArray


@dataclass(frozen=True)
class RankTest:
    """Whether group ``a`` ranks better than ``b``, whose mean rank is larger by ``gap``.

    Attributes:
        p_value: Of Nemenyi's test, which allows for all the pairs.
        p_adjusted: The largest of that, Friedman's, and that of the pair's own test.
    """

    a: str
    b: str
    gap: float
    p_value: float
    p_adjusted: float
    is_significant: bool


def rankable(
    problems: Mapping[str, Comparison], labels: Sequence[str]
) -> tuple[list[str], list[str]]:
    """The groups that ran on most problems, and the problems that have all of those."""
    present = {name: own.groups.keys() - own.doubts.keys() for name, own in problems.items()}
    counts = {label: sum(label in own for own in present.values()) for label in labels}
    groups = [label for label in labels if counts[label] > max(counts.values()) / 2]
    # A group whose every run of a problem was cut short comes last there.
    tried = {
        name: present[name] | {e.group for e in own.cohort.cut_short} - own.doubts.keys()
        for name, own in problems.items()
    }
    shared = [name for name, own in tried.items() if own.issuperset(groups)]
    return (groups, shared) if groups and shared else ([], [])


class Ranking:
    """The groups' ranks by their median results.

    Attributes:
        groups: Those that are ranked, from the best.
        problems: Those that they are ranked on.
        table: ``(problems, groups)`` ranks from 1. Ties share their mean rank.
        means: Each group's mean rank.
    """

    def __init__(
        self,
        problems: Mapping[str, Comparison],
        labels: Sequence[str],
        differ: Mapping[Pair, float],
        level: float,
    ) -> None:
        from scipy.stats import rankdata

        self._differ, self._level = differ, level
        groups, self.problems = rankable(problems, labels)
        places = [[problems[name].ranks.get(g, math.inf) for g in groups] for name in self.problems]
        table = rankdata(places, axis=1) if places else np.empty((0, 0))
        order = np.argsort(table.sum(axis=0), kind="stable")
        self.groups = [groups[k] for k in order]
        self.table: FloatArray = table[:, order]
        means = self.table.sum(axis=0) / max(len(table), 1)
        self.means: dict[str, float] = dict(zip(self.groups, means.tolist(), strict=True))

    @property
    def is_tested(self) -> bool:
        """Whether there are two groups and two problems."""
        return min(len(self.groups), len(self.problems)) > 1

    @cached_property
    def friedman(self) -> tuple[float, float]:
        """Friedman's χ², corrected for ties, and its p-value. scipy's needs three groups."""
        from scipy.stats import chi2

        count = len(self.groups)
        centred = self.table - (count + 1) / 2
        if not self.is_tested or not centred.any():
            return 0.0, 1.0
        statistic = (count - 1) * (centred.sum(axis=0) ** 2).sum() / (centred**2).sum()
        return float(statistic), float(chi2.sf(statistic, count - 1))

    @cached_property
    def critical_difference(self) -> float:
        """The least gap in mean rank that passes Nemenyi's test."""
        from scipy.stats import studentized_range

        if not self.is_tested:
            return math.inf
        return float(studentized_range.isf(self._level, len(self.groups), np.inf)) * self._unit

    @cached_property
    def tests(self) -> list[RankTest]:
        """One for each pair, the better group first."""
        from scipy.stats import studentized_range

        pairs = list(combinations(self.groups, 2)) if self.is_tested else []
        gaps = [self.means[b] - self.means[a] for a, b in pairs]
        tests = []
        for (a, b), gap in zip(pairs, gaps, strict=True):
            p = float(studentized_range.sf(gap / self._unit, len(self.groups), np.inf))
            adjusted = max(p, self.friedman[1], self._differ[Pair((a, b))])
            tests.append(RankTest(a, b, gap, p, adjusted, adjusted <= self._level))
        return tests

    def test(self, a: str, b: str) -> RankTest | None:
        """The test of two groups, in either order; None unless both are ranked."""
        return self._by_pair.get(Pair((a, b)))

    @cached_property
    def cliques(self) -> list[list[str]]:
        """The longest stretches of groups, in the order of rank, of which no two differ."""
        cliques: list[list[str]] = []
        differing = {Pair((test.a, test.b)) for test in self.tests if test.is_significant}
        for start in range(len(self.groups)):
            clique: list[str] = []
            for label in self.groups[start:]:
                if any(Pair((label, member)) in differing for member in clique):
                    break
                clique.append(label)
            if len(clique) > 1 and not (cliques and clique[-1] in cliques[-1]):
                cliques.append(clique)
        return cliques

    @cached_property
    def _by_pair(self) -> dict[Pair, RankTest]:
        return {Pair((test.a, test.b)): test for test in self.tests}

    @property
    def _unit(self) -> float:
        count = len(self.groups)
        return math.sqrt(count * (count + 1) / (12 * len(self.problems)))
