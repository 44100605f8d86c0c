"""Doing the same work on each run, past any that is damaged."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from evotrace.analysis._parallel import Failure, attempt, map_tasks
from evotrace.analysis._sharing import without_folders
from evotrace.analysis.comparison._runs import listed, name_of
from evotrace.model import Run

Result = TypeVar("Result")


@dataclass(frozen=True)
class Job:
    """What to compute from one run, which is then read only once.

    Attributes:
        parts: A function of the run, by what failures call it.
        prepare: Gives the run that those functions get. A run keeps what it reads, so working on
            a copy holds one run in memory and not all.
    """

    run: Run
    parts: Mapping[str, Callable[[Run], Any]]
    prepare: Callable[[Run], Run] = copy.copy

    def do(self) -> dict[str, Any]:
        run = self.prepare(self.run)
        return {what: attempt(function, run) for what, function in self.parts.items()}


class Workers:
    """Where work on runs is done, and a record of the runs on which it failed."""

    def __init__(self, jobs: int | None, scheduler: str | None, unopened: list[str]) -> None:
        self._jobs, self._scheduler, self._unopened = jobs, scheduler, unopened
        self._failed: dict[str, list[tuple[str, str]]] = {}

    @property
    def failures(self) -> list[str]:
        """A sentence for each cause, however many runs and parts it spoiled."""
        sentences = list(self._unopened)
        for cause, cases in self._failed.items():
            names, parts = (listed(dict.fromkeys(column)) for column in zip(*cases, strict=True))
            sentences.append(f"Left out {names} from {parts}. {cause}")
        return sentences

    def map(
        self, function: Callable[[Run], Result], runs: Sequence[Run], what: str
    ) -> dict[int, Result]:
        """The result for each run, by its position. A run that fails has none."""
        results = self.do([Job(run, {what: function}) for run in runs], what)
        return {k: parts[what] for k, parts in enumerate(results) if parts}

    def do(self, jobs: Sequence[Job], purpose: str) -> list[dict[str, Any]]:
        """For each job, the parts that did not fail."""
        if not jobs:
            return []
        results = map_tasks(
            Job.do,
            jobs,
            jobs=self._jobs,
            scheduler=self._scheduler,
            description=f"Reading runs for {purpose}",
        )
        kept: list[dict[str, Any]] = [{} for _ in jobs]
        for job, result, parts in zip(jobs, results, kept, strict=True):
            for what in job.parts:
                part = result if isinstance(result, Failure) else result[what]
                if isinstance(part, Failure):
                    cause = without_folders(part.message, job.run.path)
                    self._failed.setdefault(cause, []).append((name_of(job.run), what))
                else:
                    parts[what] = part
        return kept
