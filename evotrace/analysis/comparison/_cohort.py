"""Deciding which runs of one problem take part in a comparison, and at what budget."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import median

import numpy as np

from evotrace.analysis.comparison._axis import SIMILAR_BUDGET, Axis
from evotrace.analysis.comparison._progress import Progress, genome_digest
from evotrace.analysis.comparison._runs import listed, name_of, tag_text
from evotrace.analysis.comparison._workers import Workers
from evotrace.model import FloatArray, IntArray, Run

#: COCO and the CEC competitions count a smaller error as the optimum itself.
SOLVED = 1e-8


@dataclass(frozen=True)
class Entry:
    """One run in a comparison.

    Attributes:
        length: How far it got, in the unit of the axis.
        instance: Equal for runs on one instance of the problem.
        optimum: The least possible cost, if it is known and the result is one number.
    """

    run: Run
    group: str
    progress: Progress
    length: int
    instance: str = ""
    optimum: float | None = None

    @property
    def is_finished(self) -> bool:
        return self.run.status == "finished"

    @property
    def is_solved(self) -> bool:
        costs = self.progress.best.costs
        return self.optimum is not None and len(costs) > 0 and costs[-1] <= self.optimum + SOLVED


def with_instances(entries: Sequence[Entry], tags: Sequence[str]) -> list[Entry]:
    """Tell instances apart by these tags and by their optima, which runs of one instance share."""
    names = [", ".join(f"{tag}={tag_text(entry.run, tag)}" for tag in tags) for entry in entries]
    own = [_optimum(entry.run) for entry in entries]
    declared: dict[str, set[float]] = {name: set() for name in names}
    for name, optimum in zip(names, own, strict=True):
        declared[name].update([] if optimum is None else [optimum])
    placed = []
    for entry, name, optimum in zip(entries, names, own, strict=True):
        if len(declared[name]) > 1:
            placed.append(replace(entry, instance=f"{name} at {optimum}", optimum=optimum))
        else:
            placed.append(replace(entry, instance=name, optimum=min(declared[name], default=None)))
    return placed


def _optimum(run: Run) -> float | None:
    objectives = run.objectives
    if objectives.optimum is None or objectives.is_pareto or run.archive is not None:
        return None
    cost = -objectives.optimum[0] if objectives.maximize[0] else objectives.optimum[0]
    return cost if math.isfinite(cost) else None


def by_group(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    """Each group's entries."""
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(entry.group, []).append(entry)
    return groups


def default_budget(entries: Sequence[Entry], elsewhere: Mapping[str, int]) -> int:
    """The most that every group was given.

    A finished run that is shorter than its group's longest stopped by itself, as did one at the
    optimum. ``elsewhere`` has each group's longest run on other problems of this size.
    """
    groups = by_group(entry for entry in entries if entry.is_finished and entry.length)
    if not groups:
        lengths = [entry.length for entry in entries if entry.length]
        return min(length for length in lengths if length >= median(lengths) / 2)
    longest = max(entry.length for members in groups.values() for entry in members)
    tested = {label: members for label, members in groups.items() if len(members) > 1}
    given = [
        max(elsewhere.get(label, 0), *(entry.length for entry in members))
        for label, members in (tested if len(tested) > 1 else groups).items()
        if not all(entry.is_solved for entry in members)
    ]
    return min([longest, *given])


@dataclass(frozen=True)
class Cohort:
    """The runs of one problem.

    Attributes:
        complete: Those that finished or reached the budget.
        cut_short: The others, which failed or have not ended.
        notes: What was decided, and why.
    """

    complete: list[Entry]
    cut_short: list[Entry]
    budget: int
    notes: list[str]

    @cached_property
    def entries(self) -> list[Entry]:
        """The complete runs, and then those cut short in the same groups."""
        return self.complete + [entry for entry in self.cut_short if entry.group in self.labels]

    @cached_property
    def labels(self) -> set[str]:
        """The groups that have a complete run."""
        return {entry.group for entry in self.complete}

    @cached_property
    def instances(self) -> IntArray:
        """A number for each entry's instance."""
        numbers: dict[str, int] = {}
        return np.array([numbers.setdefault(e.instance, len(numbers)) for e in self.entries])

    @cached_property
    def optima(self) -> FloatArray | None:
        """Each entry's least possible cost; None unless all are known."""
        known = all(entry.optimum is not None for entry in self.entries if entry.length)
        return np.array([entry.optimum or 0.0 for entry in self.entries]) if known else None

    def positions(self, labels: Iterable[str], entries: Sequence[Entry]) -> dict[str, list[int]]:
        """Where each group's runs are among the entries."""
        groups: dict[str, list[int]] = {label: [] for label in labels if label in self.labels}
        for position, entry in enumerate(entries):
            groups[entry.group].append(position)
        return groups


def form_cohort(entries: Sequence[Entry], budget: int, axis: Axis, workers: Workers) -> Cohort:
    """Set aside the runs that would distort the comparison."""
    copies = _copies(entries, workers)
    alone = _alone_on_their_instance(entries)
    kept = [entry for k, entry in enumerate(entries) if k not in copies and k not in alone]
    complete = [entry for entry in kept if entry.is_finished or entry.length >= budget]
    cut_short = [entry for entry in kept if not entry.is_finished and entry.length < budget]
    notes = [
        f"Left out {listed(name_of(entries[k].run) for k in sorted(positions))}: {reason}."
        for positions, reason in (
            (copies, "an exact copy of a run in the same group is no new evidence. Vary the seed"),
            (alone, "no other group ran on that instance, and its optimum is unknown"),
        )
        if positions
    ]
    if cut_short:
        notes.append(
            f"Set aside {listed(name_of(entry.run) for entry in cut_short)}: not finished, and "
            f"short of {axis.amount(budget)}. In its group's results such a run counts with what "
            "it had reached, and a difference is claimed only if it holds without it too."
        )
    return Cohort(complete, cut_short, budget, notes + list(_budget_notes(complete, budget, axis)))


def _copies(entries: Sequence[Entry], workers: Workers) -> set[int]:
    """Runs that repeat an earlier one. Counted as independent, they would fake significance."""
    keys = [(entry.group, entry.progress.digest) for entry in entries]
    counts = Counter(keys)
    suspects = [k for k, key in enumerate(keys) if counts[key] > 1 and entries[k].length]
    runs = [entries[k].run for k in suspects]
    first: dict[object, int] = {}
    return {
        suspects[k]
        for k, digest in workers.map(genome_digest, runs, "the check for copies").items()
        if first.setdefault((keys[suspects[k]], digest), k) != k
    }


def _alone_on_their_instance(entries: Sequence[Entry]) -> set[int]:
    """Without an optimum, a result means something only beside others on its instance."""
    if all(entry.optimum is not None for entry in entries if entry.length):
        return set()
    visitors = Counter(instance for instance, _ in {(e.instance, e.group) for e in entries})
    if max(visitors.values()) == 1:
        return set()
    return {k for k, entry in enumerate(entries) if visitors[entry.instance] == 1 and entry.length}


def _budget_notes(entries: Sequence[Entry], budget: int, axis: Axis) -> Iterator[str]:
    groups = by_group(entries)
    if axis is Axis.PERCENT:
        counts = {g: max(entry.run.n_generations for entry in es) for g, es in groups.items()}
        yield (
            "The groups may have had different budgets. In generations, "
            f"{listed(f'{label} ran up to {count:,}' for label, count in counts.items())}."
        )
        return
    longer = [
        f"{label} ran up to {longest:,}"
        for label, members in groups.items()
        if (longest := max(entry.length for entry in members)) > budget * (1 + SIMILAR_BUDGET)
    ]
    if longer:
        yield f"Runs are compared after {axis.amount(budget)}, though {listed(longer)}."
    shorter = [
        f"{count} of {len(members)} in {label}"
        for label, members in groups.items()
        if (count := sum(entry.length < budget * (1 - SIMILAR_BUDGET) for entry in members))
    ]
    if shorter:
        yield f"Runs that ended before {axis.amount(budget)} keep their result: {listed(shorter)}."
