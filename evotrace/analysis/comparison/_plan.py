"""Sorting runs into problems and groups, and reading their results."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from evotrace.analysis.comparison import _cohort, _groups, _problems
from evotrace.analysis.comparison._axis import Axis, choose_axis
from evotrace.analysis.comparison._cohort import Cohort, Entry
from evotrace.analysis.comparison._performance import suit_coco_scale
from evotrace.analysis.comparison._progress import Progress
from evotrace.analysis.comparison._runs import listed, name_of, nothing_usable
from evotrace.analysis.comparison._wording import HOW_TO_GROUP
from evotrace.analysis.comparison._workers import Workers
from evotrace.errors import InputError
from evotrace.model import Run

Names = str | Iterable[str] | None


@dataclass(frozen=True)
class Plan:
    """What is compared with what.

    Attributes:
        cohorts: Each problem's runs, by its name.
        abandoned: The problems on which every run was cut short.
        labels: Every group's label.
        notes: What was decided for all problems.
    """

    cohorts: dict[str, Cohort]
    abandoned: list[Cohort]
    by: tuple[str, ...]
    across: tuple[str, ...]
    labels: tuple[str, ...]
    axis: Axis
    on_coco_scale: bool
    notes: list[str]


def plan_comparison(
    runs: list[Run], by: Names, across: Names, budget: int | None, workers: Workers
) -> Plan:
    """Decide the groups, the problems, the axis and the budgets."""
    by, across, instance_tags = sorting_tags(runs, by, across)
    groups = _groups.group_positions(runs, by)
    group_of = {k: label for label, members in groups.items() for k in members}
    problems = _problems.split_by_problem(runs, [group_of[k] for k in range(len(runs))], across)
    runs_by_group: dict[str, dict[str, list[Run]]] = {name: {} for name in problems}
    for name, members in problems.items():
        _problems.require_same_objectives([runs[k] for k in members])
        for k in members:
            runs_by_group[name].setdefault(group_of[k], []).append(runs[k])
    axis = choose_axis((own.values() for own in runs_by_group.values()), budget is not None)
    progress = workers.map(partial(Progress.of, axis=axis), runs, "the comparison")
    entries = {
        name: _cohort.with_instances(
            [
                Entry(runs[k], group_of[k], progress[k], axis.length(runs[k]))
                for k in sorted(members)
                if k in progress
            ],
            instance_tags,
        )
        for name, members in problems.items()
    }
    if not any(entry.length for own in entries.values() for entry in own):
        raise nothing_usable(workers.failures)
    cohorts, notes = _form_cohorts(entries, budget, axis, workers)
    if len(groups) == 1:
        notes.append(HOW_TO_GROUP)
    mixed: dict[str, None] = {}
    for own in runs_by_group.values():
        for members_of_group in own.values():
            mixed |= dict.fromkeys(_groups.pooled(members_of_group, instance_tags))
    if mixed:
        notes.append(f"Runs within a group differ in {listed(mixed)}, and are pooled.")
    on_coco_scale = suit_coco_scale(list(cohorts.values()))
    abandoned = [Cohort([], own, 0, []) for name, own in entries.items() if name not in cohorts]
    return Plan(cohorts, abandoned, by, across, tuple(groups), axis, on_coco_scale, notes)


def sorting_tags(
    runs: list[Run], by: Names, across: Names
) -> tuple[tuple[str, ...], tuple[str, ...], list[str]]:
    """The tags of groups, of problems and of instances. What the user named comes first."""
    begun = [run for run in runs if len(run)]
    groups = () if by is None else _groups.named_tags(runs, by)
    usual = _problems.usual_tags(begun, _problems.PROBLEM_TAGS, groups)
    problems = () if across is None else _groups.named_tags(runs, across)
    if both := set(groups) & set(problems):
        raise InputError(f"The tag {both.pop()!r} cannot tell both groups and problems apart.")
    for name in usual:  # also beside those named, since fitness is never pooled over them
        if _groups.count_groups(begun, [*problems, name]) > _groups.count_groups(begun, problems):
            problems += (name,)
    instances = _problems.usual_tags(begun, _problems.INSTANCE_TAGS, groups + problems)
    if by is None:
        groups = _groups.choose_tags(begun, problems, instances)
    return groups, problems, instances


def _form_cohorts(
    entries: Mapping[str, Sequence[Entry]], budget: int | None, axis: Axis, workers: Workers
) -> tuple[dict[str, Cohort], list[str]]:
    longest: dict[tuple[int, ...], dict[str, int]] = {}
    sizes = {
        name: max((e.run.genomes.shape[1:] for e in es), default=()) for name, es in entries.items()
    }
    for name, own in entries.items():
        given = longest.setdefault(sizes[name], {})
        for entry in own:
            given[entry.group] = max(given.get(entry.group, 0), entry.length * entry.is_finished)
    cohorts, notes = {}, []
    if budget is not None and axis is not Axis.EVALUATIONS:
        use = "counts generations" if axis is Axis.GENERATIONS else "is not applied"
        notes.append(f"The budget of {budget:,} {use}, since not all evaluations were counted.")
    for name, own in entries.items():
        if most := max((entry.length for entry in own), default=0):
            if budget is None or axis is Axis.PERCENT:
                limit = _cohort.default_budget(own, longest[sizes[name]])
            else:
                limit = budget if axis is Axis.EVALUATIONS else min(budget, most)
            cohort = _cohort.form_cohort(own, limit, axis, workers)
            if cohort.complete:
                cohorts[name] = cohort
                continue
        if own:
            names = listed(name_of(entry.run) for entry in own)
            notes.append(f"Left out {names}: no run of {name} finished or reached the budget.")
    if not cohorts:
        raise InputError(
            f"No run has finished, or reached the budget of {axis.amount(budget or 1)}."
        )
    return cohorts, notes
