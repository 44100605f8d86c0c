"""Groups of runs on one problem, side by side."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from evotrace.analysis.comparison import _archives, _behaviour, _caveats, _fronts, _tables, _wording
from evotrace.analysis.comparison._cohort import Cohort
from evotrace.analysis.comparison._curves import Band, TargetBand
from evotrace.analysis.comparison._differences import (
    Design,
    Difference,
    Measure,
    Sample,
    are_too_few,
    differences_between,
    instances_matter,
    leader_of,
)
from evotrace.analysis.comparison._locations import share_a_space
from evotrace.analysis.comparison._network import Network, build_network
from evotrace.analysis.comparison._options import Options
from evotrace.analysis.comparison._outcome import Outcome
from evotrace.analysis.comparison._parts import BEHAVIOUR, MAP, NETWORK, START, Parts, compute_parts
from evotrace.analysis.comparison._performance import Performance
from evotrace.analysis.comparison._problems import differences_of_problem
from evotrace.analysis.comparison._shared_map import SharedMap, build_shared_map
from evotrace.errors import InputError
from evotrace.metrics.statistics import quantiles
from evotrace.model import Run

if TYPE_CHECKING:
    import pandas


class Comparison(Outcome):
    """What ``compare`` returns for one problem. Each part is computed on first use and kept.

    Attributes:
        runs: The runs that finished or reached the budget.
        groups: Each group's label, and the positions of its runs in ``runs``.
        by: The tags that make the groups.
        budget: The effort after which runs are compared.
        axis: Its unit: ``"evaluations"``, unless some were not counted.
        doubts: The groups whose results a caveat undermines, each with the reason.
    """

    def __init__(self, cohort: Cohort, options: Options, notes: Sequence[str] = ()) -> None:
        self.cohort, self.options = cohort, options
        self.runs: list[Run] = [entry.run for entry in cohort.complete]
        self.groups = cohort.positions(options.labels, cohort.complete)
        self.by, self.level, self.seed = options.by, options.level, options.seed
        self.budget, self.axis = cohort.budget, options.axis
        self._suspects = _caveats.suspects_of(cohort.complete)
        self.doubts = _caveats.doubts_of(self.groups, self._suspects)
        self._notes = notes
        self.parts = Parts(self.runs, self.groups, self.budget, options)

    def __repr__(self) -> str:
        sizes = ", ".join(f"{label!r}: {len(members)}" for label, members in self.groups.items())
        return f"<Comparison of {sizes} runs after {self.axis.amount(self.budget)}>"

    @cached_property
    def fixed_budget(self) -> dict[str, Band]:
        """Each group's result so far: its best fitness, error, hypervolume or QD score."""
        return self.performance.fixed_budget()

    @cached_property
    def fixed_target(self) -> dict[str, TargetBand]:
        """The evaluations that each group needs for each target."""
        return self.performance.fixed_target()

    @cached_property
    def ecdf(self) -> dict[str, Band]:
        """The share of each group's (run, target) pairs that is reached, against evaluations."""
        return self.performance.ecdf()

    @cached_property
    def attainment(self) -> dict[str, Band] | None:
        """With two objectives, the second that half of each group's runs attain at each first.

        Of several instances, it covers the first.
        """
        performance, instances = self.performance, self.cohort.instances
        if not performance.fronts or len(performance.signs) != 2:
            return None
        groups = {g: [k for k in ks if not instances[k]] for g, ks in performance.groups.items()}
        return _fronts.attainment_bands(performance.fronts, groups, performance.signs)

    @cached_property
    def results(self) -> list[Measure]:
        """What each run achieved within the budget. The first, ``best``, is the main result."""
        return [measure.first(len(self.runs)) for measure in self.performance.measures]

    @cached_property
    def behaviours(self) -> list[_behaviour.Behaviour | None]:
        """Each run's curves and findings within the budget; None if it was not analysed."""
        known, analysed = self.parts[BEHAVIOUR], self.parts.analysed
        return [known.get(k) if k in analysed else None for k in range(len(self.runs))]

    @cached_property
    def behaviour(self) -> list[Measure]:
        """How each run searched within the budget, and which findings it has there."""
        return _behaviour.behaviour_measures(self.behaviours)

    @cached_property
    def behaviour_curves(self) -> dict[str, dict[str, Band]]:
        """For the exploration index, diversity and waste, each group's curve."""
        return _behaviour.behaviour_bands(self.behaviours, self.groups, self.budget)

    @cached_property
    def result_differences(self) -> list[Difference]:
        """The test of each result between each pair of groups."""
        return self._tested(self.performance.measures)

    @cached_property
    def behaviour_differences(self) -> list[Difference]:
        """The test of each measure of behaviour between each pair of groups."""
        return self._tested(self.behaviour)

    def measure(self, name: str) -> Measure:
        """A result, a measure of behaviour or a finding, by name."""
        for measure in self.results if name in {m.name for m in self.results} else self.behaviour:
            if measure.name == name:
                return measure
        known = ", ".join(measure.name for measure in self.results + self.behaviour)
        raise InputError(f"There is no measure {name!r}. There are {known}.")

    def samples(self, measure: Measure) -> dict[str, Sample]:
        """Each group's values. Results include the runs that were cut short."""
        whole = (own for own in self.performance.measures if own.name == measure.name)
        return self.design.samples(next(whole, measure))

    def difference(self, measure: str, a: str, b: str) -> Difference | None:
        """How group ``a`` differs from ``b``; None if they cannot be tested."""
        if unknown := {a, b} - self.groups.keys():
            raise InputError(f"There is no group {unknown.pop()!r}. There are {list(self.groups)}.")
        tests = self._result_tests if self.measure(measure).better else self._behaviour_tests
        if opposite := tests.get((measure, b, a)):
            return opposite.reversed()
        return tests.get((measure, a, b))

    @cached_property
    def is_paired(self) -> bool:
        """Whether runs are set only against those on the same instance."""
        cohort = self.cohort
        if not cohort.instances.any() or cohort.optima is None:
            return bool(cohort.instances.any())
        visits = {(entry.instance, entry.group) for entry in cohort.entries}
        is_crossed = (
            len(visits) == (cohort.instances.max() + 1) * len(self.groups) > len(self.groups)
        )
        return is_crossed and instances_matter(
            self.performance.measures[0].values, cohort.instances
        )

    @cached_property
    def ranks(self) -> dict[str, float]:
        """Each group's rank by its median result, from the best. Ties share their mean rank."""
        best = self.results[0]
        samples = self.samples(best)
        costs = {g: -best.better * quantiles(own.order, [0.5])[0] for g, own in samples.items()}
        values = np.array(list(costs.values()))
        ranks = {
            g: float((values < c).sum() + (values <= c).sum() + 1) / 2 for g, c in costs.items()
        }
        return dict(sorted(ranks.items(), key=lambda item: item[1]))

    @cached_property
    def leader(self) -> str:
        """The group that is ahead, significantly or not. If any are tested, it is one of those."""
        return leader_of(self.design, self.performance.measures)

    @property
    def ordered(self) -> list[str]:
        """The leader, and then the other groups by rank."""
        return list(dict.fromkeys([self.leader, *self.ranks]))

    @cached_property
    def has_too_few_runs(self) -> bool:
        """Whether no difference in results could pass the corrected test."""
        if any(test.is_significant for test in self.result_differences):
            return False
        return are_too_few(self.design, self.performance.measures, self.level)

    @cached_property
    def verdict(self) -> str:
        """Which group has the better results, and what a reader must know to trust that."""
        caution = "These runs seem to be of different problems." if self.problem_signs else ""
        of_archives = _archives.caution(self.cohort)
        outcome, losses = _wording.results_verdict(self), _caveats.losses([self.cohort])
        return " ".join(filter(None, [caution, outcome, losses, self.axis.caution, of_archives]))

    @cached_property
    def behaviour_verdict(self) -> str:
        """In what the groups' behaviour differs; empty if that cannot be tested."""
        return _wording.behaviour_verdict(
            self, are_too_few(self.design, self.behaviour, self.level)
        )

    @cached_property
    def map(self) -> SharedMap | None:
        """A sample of all runs on one map; None if their genomes differ in kind or size."""
        if not self._have_one_space:
            return None
        return build_shared_map(self.parts[MAP], self.options.distance, self.seed)

    @cached_property
    def network(self) -> Network | None:
        """The search trajectory network; None if the genomes differ in kind or size.

        It follows the runs that are analysed, and of several instances the first.
        """
        if not self._have_one_space:
            return None
        instances = self.cohort.instances
        first = min(instances[list(self.parts[NETWORK])], default=0)
        paths = {k: path for k, path in self.parts[NETWORK].items() if instances[k] == first}
        groups = {label: [paths[k] for k in ks if k in paths] for label, ks in self.groups.items()}
        groups = {label: members for label, members in groups.items() if members}
        signs, cell_size = self.performance.signs, self.options.cell_size
        return build_network(groups, signs, cell_size) if groups else None

    @property
    def notes(self) -> list[str]:
        """What a reader should know about the parts computed so far."""
        notes = []
        if self.problem_signs:
            notes.append(
                f"Fitness may not be comparable, because {'; '.join(self.problem_signs)}. Name "
                "the tag that tells the problems apart (--across, or across= in Python), or select "
                "one problem (--where, or where=)."
            )
        notes += [*self._notes, *self.result_notes, *_caveats.caveat_notes(self.runs)]
        return notes + behaviour_notes([self])

    @property
    def result_notes(self) -> list[str]:
        """The notes on this problem's budget, results and tests."""
        return [*self.cohort.notes, *self.performance.notes(), *_wording.notes_on_tests(self)]

    def to_dict(self) -> dict[str, Any]:
        """Everything, as strict JSON."""
        compute_parts([self.parts], [START, BEHAVIOUR, MAP, NETWORK])
        return _tables.as_dict(self)

    def to_pandas(self) -> "pandas.DataFrame":
        """One row per run, with its group and all its measures. It analyses every run."""
        return _tables.data_frame([self])

    @cached_property
    def performance(self) -> Performance:
        """The results of all runs, those cut short included."""
        return Performance(self.cohort, self.options)

    @cached_property
    def design(self) -> Design:
        """Which runs the tests set against which."""
        strata = self.cohort.instances if self.is_paired else None
        unsound = {*self._suspects, *range(len(self.runs), len(self.cohort.entries))}
        return Design(self.performance.groups, unsound, strata, self.doubts)

    def _tested(self, measures: Sequence[Measure]) -> list[Difference]:
        return differences_between(self.design, measures, self.level)

    @cached_property
    def _result_tests(self) -> dict[tuple[str, str, str], Difference]:
        return {(test.measure, test.a, test.b): test for test in self.result_differences}

    @cached_property
    def _behaviour_tests(self) -> dict[tuple[str, str, str], Difference]:
        return {(test.measure, test.a, test.b): test for test in self.behaviour_differences}

    @cached_property
    def problem_signs(self) -> list[str]:
        """Each sign that the runs are of several problems after all."""
        instances = self.cohort.instances[: len(self.runs)].tolist()
        return differences_of_problem(self.runs, instances, self.parts[START])

    @property
    def _have_one_space(self) -> bool:
        return share_a_space([start.space for start in self.parts[START].values()])


def behaviour_notes(comparisons: Sequence[Comparison]) -> list[str]:
    """Which runs were analysed and why some lack a measure, if behaviour has been computed."""
    done = [comparison for comparison in comparisons if BEHAVIOUR in comparison.parts]
    count = sum(len(comparison.parts.analysed) for comparison in done)
    total = sum(len(comparison.runs) for comparison in done)
    sampled = (
        f"Behaviour, findings and networks are those of {count:,} of the {total:,} runs, taken "
        "evenly from each group. For more, pass --analysed (analysed= in Python)."
    )
    behaviours = [own for comparison in done for own in comparison.behaviours if own]
    return [sampled] * (count < total) + _behaviour.missing_notes(behaviours)
