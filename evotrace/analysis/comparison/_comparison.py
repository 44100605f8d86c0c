"""Groups of runs, side by side."""

from collections.abc import Iterable, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from evotrace import metrics
from evotrace.analysis.comparison import _behaviour, _tables, _wording
from evotrace.analysis.comparison._cohort import Cohort, form_cohort
from evotrace.analysis.comparison._curves import Band, TargetBand
from evotrace.analysis.comparison._differences import (
    Difference,
    Measure,
    differences_between,
    leader_of,
)
from evotrace.analysis.comparison._groups import choose_tags, group_positions
from evotrace.analysis.comparison._locations import Trajectory, check_cell_size, share_a_space
from evotrace.analysis.comparison._network import MOST_STEPS, Network, build_network
from evotrace.analysis.comparison._performance import Performance
from evotrace.analysis.comparison._problems import (
    Problem,
    differences_of_problem,
    require_same_objectives,
)
from evotrace.analysis.comparison._runs import Runs, StorePath, Workers, gather
from evotrace.analysis.comparison._shared_map import SharedMap, build_shared_map
from evotrace.errors import InputError
from evotrace.model import FloatArray, Run

if TYPE_CHECKING:
    import pandas


def compare(
    runs: Runs,
    by: str | Iterable[str] | None = None,
    *,
    where: Mapping[str, object] | None = None,
    budget: int | None = None,
    targets: ArrayLike | None = None,
    level: float = 0.05,
    distance: str | None = None,
    cell_size: float | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> "Comparison":
    """Compare groups of runs, in their results and in how they searched.

    Args:
        runs: Runs, the path of a store, or a list of either. Given a path, a run that is too
            damaged to open is reported and the rest are compared.
        by: The tag or tags to group by; ``"store"`` and ``"source"`` work too. The default is
            whatever sets the runs apart, other than their seeds.
        where: Keep only the runs with these tags.
        budget: The evaluations after which runs are compared. The default is the most that
            every group was given.
        targets: Fitness values to reach. The default spreads them over what the runs reached.
        level: The accepted chance of any false claim of a difference, over all the tests.
        distance: The distance between genomes, as for ``analyze``.
        cell_size: The side of the network's locations, for real genomes.
        seed: For sampling and the map. The tests draw no random numbers.
        jobs: How many local processes. By default, they start only if the work is long.
        scheduler: The address of a Dask scheduler. Its workers must be able to read the stores.
    """
    if budget is not None and not (1 <= budget < 1e15 and budget == int(budget)):
        raise InputError(f"budget must be a whole number of evaluations from 1; got {budget}.")
    if not 0 < level < 1:
        raise InputError(f"level must lie between 0 and 1, such as 0.05; got {level}.")
    check_cell_size(cell_size)
    if distance is not None:
        metrics.check_distance(distance)
    goals = None if targets is None else np.ravel(targets)
    if goals is not None and not (
        goals.size and goals.dtype.kind in "iuf" and np.isfinite(goals).all()
    ):
        raise InputError(f"targets must be one or more finite numbers; got {targets!r:.200}.")
    found, failures = gather(runs, where)
    require_same_objectives(found)
    names = choose_tags(found, by)
    group_positions(found, names)  # refuses too many groups before any work
    workers = Workers(jobs, scheduler, failures)
    cohort = form_cohort(found, names, budget and int(budget), workers)
    return Comparison(cohort, names, workers, goals, level, distance, cell_size, seed)


class Comparison:
    """What ``compare`` returns. Each part is computed on first use and kept.

    Attributes:
        runs: The runs that are compared.
        groups: Each group's label, and the positions of its runs in ``runs``.
        by: The tags that make the groups.
        budget: The evaluations after which runs are compared.
    """

    def __init__(
        self,
        cohort: Cohort,
        by: tuple[str, ...],
        workers: Workers,
        targets: FloatArray | None,
        level: float,
        distance: str | None,
        cell_size: float | None,
        seed: int,
    ) -> None:
        self.runs: list[Run] = cohort.runs
        self.groups, self.budget = cohort.groups, cohort.budget
        self.by, self.level, self.seed = by, level, seed
        self._cohort, self._workers = cohort, workers
        self._targets, self._distance, self._cell_size = targets, distance, cell_size

    def __repr__(self) -> str:
        sizes = ", ".join(f"{label!r}: {len(members)}" for label, members in self.groups.items())
        return f"<Comparison of {sizes} runs after {self.budget:,} evaluations>"

    def __str__(self) -> str:
        return "\n".join([self.verdict, *self.notes, *self.failures])

    @cached_property
    def fixed_budget(self) -> dict[str, Band]:
        """Each group's best feasible fitness so far; with several objectives, its hypervolume."""
        return self._performance.fixed_budget()

    @cached_property
    def fixed_target(self) -> dict[str, TargetBand]:
        """The evaluations that each group needs for each target."""
        return self._performance.fixed_target()

    @cached_property
    def ecdf(self) -> dict[str, Band]:
        """The share of each group's (run, target) pairs that is reached, against evaluations."""
        return self._performance.ecdf()

    @cached_property
    def results(self) -> list[Measure]:
        """What each run achieved within the budget. The first, ``best``, is the main result."""
        return self._performance.measures()

    @cached_property
    def behaviour(self) -> list[Measure]:
        """How each run searched, and which findings it has."""
        return _behaviour.behaviour_measures(self._behaviours)

    @cached_property
    def behaviour_curves(self) -> dict[str, dict[str, Band]]:
        """For the exploration index, diversity and waste, each group's curve."""
        return _behaviour.behaviour_bands(self._behaviours, self.groups, self.budget)

    @cached_property
    def result_differences(self) -> list[Difference]:
        """The test of each result between each pair of groups."""
        return differences_between(self.groups, self.results, self.level)

    @cached_property
    def behaviour_differences(self) -> list[Difference]:
        """The test of each measure of behaviour between each pair of groups."""
        return differences_between(self.groups, self.behaviour, self.level)

    def measure(self, name: str) -> Measure:
        """A result, a measure of behaviour or a finding, by name."""
        for measure in self.results if name in {m.name for m in self.results} else self.behaviour:
            if measure.name == name:
                return measure
        known = ", ".join(measure.name for measure in self.results + self.behaviour)
        raise InputError(f"There is no measure {name!r}. There are {known}.")

    def difference(self, measure: str, a: str, b: str) -> Difference | None:
        """How group ``a`` differs from ``b``; None if either has fewer than two values."""
        if unknown := {a, b} - self.groups.keys():
            raise InputError(f"There is no group {unknown.pop()!r}. There are {list(self.groups)}.")
        tests = self._result_tests if self.measure(measure).better else self._behaviour_tests
        if opposite := tests.get((measure, b, a)):
            return opposite.reversed()
        return tests.get((measure, a, b))

    @cached_property
    def leader(self) -> str:
        """The group that is ahead, significantly or not. If any are tested, it is one of those."""
        return leader_of(self.groups, self.results)

    @cached_property
    def verdict(self) -> str:
        """Which group has the better results, in a sentence or two."""
        caution = "These runs seem to be of different problems. " if self._problem_signs else ""
        return caution + _wording.results_verdict(self)

    @cached_property
    def behaviour_verdict(self) -> str:
        """In what the groups' behaviour differs; empty if that cannot be tested."""
        return _wording.behaviour_verdict(self)

    @cached_property
    def map(self) -> SharedMap | None:
        """A sample of all runs on one map; None if their genomes differ in kind or size."""
        if not self._have_one_space:
            return None
        return build_shared_map(self._cohort, self._workers, self._distance, self.seed)

    @cached_property
    def network(self) -> Network | None:
        """The search trajectory network; None if the genomes differ in kind or size."""
        if not self._have_one_space:
            return None
        follow = partial(Trajectory.of, budget=self.budget, most=MOST_STEPS)
        paths = self._workers.map(follow, self.runs, "the network")
        groups = {label: [paths[k] for k in ks if k in paths] for label, ks in self.groups.items()}
        signs = np.where(self.runs[0].objectives.maximize, -1.0, 1.0)
        groups = {label: members for label, members in groups.items() if members}
        return build_network(groups, signs, self._cell_size) if groups else None

    @property
    def notes(self) -> list[str]:
        """What a reader should know about the parts computed so far."""
        notes = []
        if self._problem_signs:
            notes.append(
                f"Fitness may not be comparable, because {'; '.join(self._problem_signs)}. "
                "Select one problem by a tag (--where, or where= in Python)."
            )
        notes += [*self._cohort.notes, *self._performance.notes(), *_wording.size_notes(self)]
        if "_behaviours" in vars(self):
            notes += _behaviour.behaviour_notes(self._behaviours)
        return notes

    @property
    def failures(self) -> list[str]:
        """Which runs could not be read and why, for the parts computed so far."""
        return self._workers.failures

    def to_dict(self) -> dict[str, Any]:
        """Everything, as strict JSON."""
        return _tables.as_dict(self)

    def to_pandas(self) -> "pandas.DataFrame":
        """One row per run, with its group and all its measures."""
        return _tables.data_frame(self)

    def save(self, directory: StorePath) -> Path:
        """Write ``comparison.html`` and ``comparison.json``, and return the page's path."""
        from evotrace import report

        return report.save_comparison(self, Path(directory).expanduser())

    def _repr_html_(self) -> str:
        from evotrace import report

        return report.comparison_summary(self)

    @cached_property
    def _result_tests(self) -> dict[tuple[str, str, str], Difference]:
        return {(test.measure, test.a, test.b): test for test in self.result_differences}

    @cached_property
    def _behaviour_tests(self) -> dict[tuple[str, str, str], Difference]:
        return {(test.measure, test.a, test.b): test for test in self.behaviour_differences}

    @cached_property
    def _performance(self) -> Performance:
        return Performance.of(self._cohort, self._workers, self._targets)

    @cached_property
    def _behaviours(self) -> list[_behaviour.Behaviour | None]:
        analyse = partial(
            _behaviour.behaviour_of, budget=self.budget, distance=self._distance, seed=self.seed
        )
        behaviours = self._workers.map(analyse, self.runs, "the behaviour")
        return [behaviours.get(k) for k in range(len(self.runs))]

    @cached_property
    def _problems(self) -> list[Problem]:
        return list(self._workers.map(Problem.of, self.runs, "the check of problems").values())

    @cached_property
    def _problem_signs(self) -> list[str]:
        return differences_of_problem(self.runs, self._problems)

    @property
    def _have_one_space(self) -> bool:
        return share_a_space([problem.space for problem in self._problems])
