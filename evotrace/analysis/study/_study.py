"""Groups of runs over several problems."""

from collections.abc import Sequence
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from evotrace.analysis._summary import strict_json
from evotrace.analysis.comparison import (
    BEHAVIOUR,
    START,
    Band,
    Comparison,
    Options,
    Outcome,
    Plan,
    behaviour_notes,
    budgets_up_to,
    caveat_notes,
    compute_parts,
    data_frame,
    losses,
    results_as_dict,
)
from evotrace.analysis.study import _wording
from evotrace.analysis.study._pairs import Pairs, ProblemComparison, Record
from evotrace.analysis.study._ranking import Ranking
from evotrace.analysis.study._why import Why, explain
from evotrace.errors import InputError
from evotrace.model import Run

if TYPE_CHECKING:
    import pandas

_N_BUDGETS = 100


class Study(Outcome):
    """What ``compare`` returns for several problems. Each part is computed on first use and kept.

    Attributes:
        problems: Each problem's name and its ``Comparison``.
        runs: The runs that finished or reached their problem's budget.
        groups: Each group's label, and the positions of its runs in ``runs``.
        by: The tags that make the groups.
        across: The tags that make the problems.
        axis: The unit of the budgets: ``"evaluations"``, unless some were not counted.
    """

    def __init__(self, plan: Plan, options: Options, reference: str | None) -> None:
        self.options, self._plan = options, plan
        self.by, self.across, self.axis, self.level = plan.by, plan.across, plan.axis, options.level
        self.problems: dict[str, Comparison] = {
            name: ProblemComparison(name, cohort, options, self._get_pairs)
            for name, cohort in plan.cohorts.items()
        }
        entries = [entry for cohort in plan.cohorts.values() for entry in cohort.complete]
        self.runs: list[Run] = [entry.run for entry in entries]
        groups: dict[str, list[int]] = {label: [] for label in plan.labels}
        for position, entry in enumerate(entries):
            groups[entry.group].append(position)
        self.groups = {label: members for label, members in groups.items() if members}
        self._reference = reference if reference in self.groups else None

    def __repr__(self) -> str:
        sizes = f"{len(self.groups)} groups on {len(self.problems)} problems"
        return f"<Study of {sizes}, {len(self.runs):,} runs>"

    @cached_property
    def ranking(self) -> Ranking:
        """The ranks on each problem, Friedman's test, and the test of each pair of groups."""
        return Ranking(self.problems, list(self.groups), self._pairs.overall, self.level)

    @property
    def ranks(self) -> dict[str, float]:
        """Each group's mean rank by its median result, from the best. 1 is best."""
        return self.ranking.means

    @property
    def differing_pairs(self) -> list[tuple[str, str]]:
        """The pairs of groups that are shown to differ at all. Nothing is claimed of any other."""
        pairs = combinations(self.groups, 2)
        return [pair for pair in pairs if self._pairs.overall[frozenset(pair)] <= self.level]

    def record(self, a: str, b: str) -> Record:
        """The problems on which group ``a`` wins against ``b``, ties with it and loses."""
        if a == b or not {a, b} <= self.groups.keys():
            raise InputError(f"Name two of the groups {list(self.groups)}; got {a!r} and {b!r}.")
        return self._pairs.record(a, b)

    def beats(self, a: str, b: str) -> bool:
        """Whether ``a`` ranks significantly better, or wins on most problems and loses on none."""
        record, test = self.record(a, b), self.ranking.test(a, b)
        shared = sum({a, b} <= problem.groups.keys() for problem in self.problems.values())
        by_rank = test is not None and test.is_significant and test.a == a
        return by_rank or (len(record.wins) > shared / 2 and not record.losses)

    @cached_property
    def leader(self) -> str:
        """The group with the best mean rank, significantly or not. Wins break ties."""

        def standing(label: str) -> tuple[float, int]:
            records = [self.record(label, other) for other in self.groups if other != label]
            return self.ranks.get(label, np.inf), sum(len(r.losses) - len(r.wins) for r in records)

        return min(self.groups, key=standing)

    @property
    def ordered(self) -> list[str]:
        """The leader, and then the other groups by rank."""
        return list(dict.fromkeys([self.leader, *self.ranks, *self.groups]))

    @property
    def reference(self) -> str:
        """The group that the tables set the others against."""
        return self._reference or self.leader

    @cached_property
    def verdict(self) -> str:
        """Which group has the better results, and what a reader must know to trust that."""
        cohorts = [*self._plan.cohorts.values(), *self._plan.abandoned]
        return " ".join(filter(None, [_wording.verdict(self), losses(cohorts), self.axis.caution]))

    @cached_property
    def ecdf(self) -> dict[str, Band]:
        """The share of (run, target) pairs reached against evaluations, over the ranked problems.

        Each problem counts equally, and the band holds the middle half of the problems.
        """
        return self._ecdf(self.ranking.problems)

    @cached_property
    def ecdf_by_dimension(self) -> dict[int, dict[str, Band]]:
        """The same for each number of variables, which COCO keeps apart."""
        names: dict[int, list[str]] = {}
        for name in self.ranking.problems:
            if (genomes := self.problems[name].runs[0].genomes).is_matrix:
                names.setdefault(int(np.prod(genomes.shape[1:])), []).append(name)
        return {size: self._ecdf(names[size]) for size in sorted(names)}

    @cached_property
    def why(self) -> Why:
        """Where each group wins and loses, beside its findings and the problems' features."""
        compute_parts([problem.parts for problem in self.problems.values()], [START, BEHAVIOUR])
        return explain(self.problems, list(self.groups), self.across, self._pairs)

    @property
    def notes(self) -> list[str]:
        """What a reader should know about the parts computed so far."""
        notes = [*self._plan.notes, *_wording.notes(self), *caveat_notes(self.runs)]
        notes += [
            f"On {name}, fitness may not be comparable, because {'; '.join(problem.problem_signs)}."
            for name, problem in self.problems.items()
            if START in problem.parts and problem.problem_signs
        ]
        return notes + behaviour_notes(list(self.problems.values()))

    def to_dict(self) -> dict[str, Any]:
        """Everything, as strict JSON."""
        why, ranking, labels = self.why, self.ranking, list(self.groups)
        parts = {
            "verdict": self.verdict,
            "leader": self.leader,
            "by": self.by,
            "across": self.across,
            "axis": self.axis.value,
            "level": self.level,
            "ranks": self.ranks,
            "friedman": dict(zip(("statistic", "p_value"), ranking.friedman, strict=True)),
            "critical_difference": ranking.critical_difference,
            "rank_tests": [vars(test) for test in ranking.tests],
            "records": {a: {b: vars(self.record(a, b)) for b in labels if b != a} for a in labels},
            "ecdf": {label: vars(band) for label, band in self.ecdf.items()},
            "why": {
                "accounts": {label: why.account(label) for label in labels},
                "standings": {
                    label: {name: vars(standing) for name, standing in own.items()}
                    for label, own in why.standings.items()
                },
                "sampler": why.sampler,
                "features": why.features,
                "separations": [vars(rule) for rule in why.separations],
            },
            "notes": self.notes,
            "failures": self.failures,
        }
        problems = {name: results_as_dict(problem) for name, problem in self.problems.items()}
        return dict(strict_json(parts)) | {"problems": problems}

    def to_pandas(self) -> "pandas.DataFrame":
        """One row per run, with its problem, its group and all its measures. It analyses all."""
        frame = data_frame(list(self.problems.values()))
        frame.insert(0, "problem", [name for name, own in self.problems.items() for _ in own.runs])
        return frame

    @cached_property
    def _pairs(self) -> Pairs:
        return Pairs(self.problems, list(self.groups), self.level)

    def _get_pairs(self) -> Pairs:
        return self._pairs

    def _ecdf(self, names: Sequence[str]) -> dict[str, Band]:
        problems = [self.problems[name] for name in names]
        if not problems:
            return {}
        budgets = budgets_up_to(max(problem.budget for problem in problems), _N_BUDGETS)
        shares = np.zeros((len(self.ranking.groups), len(problems), len(budgets)))
        for k, problem in enumerate(problems):
            reached = np.nan_to_num(problem.performance.shares_reached(budgets))
            for row, label in zip(shares, self.ranking.groups, strict=True):
                if members := problem.performance.groups.get(label):
                    row[k] = reached[members].mean(axis=0)
        own = dict(zip(self.ranking.groups, shares, strict=True))
        return {
            label: Band.around_mean(budgets, own[label]) for label in self.groups if label in own
        }
