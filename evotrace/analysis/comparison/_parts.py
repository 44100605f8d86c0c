"""What a comparison needs of its runs beyond their fitness, read in as few passes as can be."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from evotrace.analysis._spacing import evenly
from evotrace.analysis.comparison._axis import MISCOUNTED
from evotrace.analysis.comparison._behaviour import behaviour_of
from evotrace.analysis.comparison._locations import Trajectory
from evotrace.analysis.comparison._network import MOST_STEPS
from evotrace.analysis.comparison._options import Options
from evotrace.analysis.comparison._problems import Start
from evotrace.analysis.comparison._shared_map import sampler
from evotrace.analysis.comparison._workers import Job
from evotrace.model import Run

# The parts, as failures name them.
START, BEHAVIOUR, MAP, NETWORK = "the check of problems", "the behaviour", "the map", "the network"


class Parts:
    """Each part's value for each run, by its position. A run on which it failed has none."""

    def __init__(
        self, runs: Sequence[Run], groups: Mapping[str, list[int]], budget: int, options: Options
    ) -> None:
        self._runs, self._groups, self._budget, self.options = runs, groups, budget, options
        self._values: dict[str, dict[int, Any]] = {}
        self._tried: set[tuple[str, int]] = set()

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def __getitem__(self, name: str) -> dict[int, Any]:
        compute_parts([self], [name])
        return self._values[name]

    @cached_property
    def analysed(self) -> set[int]:
        """The runs whose behaviour is compared, and which the network follows."""
        chosen: set[int] = set()
        for members in self._groups.values():
            count = max(round(self.options.share_analysed * len(members)), 1)
            chosen.update(evenly(np.array(members), count).tolist())
        return chosen

    def job(self, position: int, functions: Mapping[str, Callable[[Run], Any]]) -> Job:
        """Work on what one run did within the budget."""
        cut = partial(self.options.axis.cut, budget=self._budget)
        return Job(self._runs[position], functions, cut)

    def missing(self, names: Collection[str], analyse_all: bool) -> dict[int, Job]:
        """The work that is left to do for these parts."""
        jobs = {}
        for k in range(len(self._runs)):
            wanted = [n for n in names if n in (START, MAP) or analyse_all or k in self.analysed]
            if functions := {n: self._functions[n] for n in wanted if (n, k) not in self._tried}:
                jobs[k] = self.job(k, functions)
        return jobs

    def keep(self, position: int, job: Job, results: Mapping[str, Any]) -> None:
        for name in job.parts:
            self._tried.add((name, position))
            values = self._values.setdefault(name, {})
            if name in results:
                values[position] = results[name]

    @cached_property
    def _functions(self) -> dict[str, Callable[[Run], Any]]:
        options = self.options
        analyse = partial(
            behaviour_of,
            budget=self._budget,
            axis=options.axis,
            distance=options.distance,
            seed=options.seed,
            some_are_whole=not all(run.has_caveat(*MISCOUNTED) for run in self._runs),
        )
        return {
            START: Start.of,
            BEHAVIOUR: analyse,
            MAP: sampler(len(self._runs), options.axis, options.seed),
            NETWORK: partial(Trajectory.of, most=MOST_STEPS),
        }


def compute_parts(
    problems: Sequence[Parts], names: Sequence[str], analyse_all: bool = False
) -> None:
    """Compute whichever of these parts are missing, in one pass over the runs of all problems."""
    work = [(own, k, job) for own in problems for k, job in own.missing(names, analyse_all).items()]
    purpose = BEHAVIOUR if BEHAVIOUR in names else names[0]
    results = problems[0].options.workers.do([job for _, _, job in work], purpose)
    for (own, k, job), result in zip(work, results, strict=True):
        own.keep(k, job, result)
