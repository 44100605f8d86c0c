"""``compare``: a comparison of one problem, or a study of several."""

import math
from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from evotrace import metrics
from evotrace._checks import whole_number
from evotrace.analysis.comparison import (
    Comparison,
    Options,
    Runs,
    Workers,
    check_cell_size,
    gather,
    only_searches,
    plan_comparison,
)
from evotrace.analysis.study import Study
from evotrace.errors import InputError


def compare(
    runs: Runs,
    by: str | Iterable[str] | None = None,
    *,
    across: str | Iterable[str] | None = None,
    where: Mapping[str, object] | None = None,
    budget: int | None = None,
    targets: ArrayLike | None = None,
    precision: float | None = None,
    reference: str | None = None,
    analysed: int | None = 100,
    level: float = 0.05,
    distance: str | None = None,
    cell_size: float | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Comparison | Study:
    """Compare groups of runs, in their results and in how they searched.

    Args:
        runs: Runs, the path of a store, or a list of either. Given a path, a run that is too
            damaged to open is reported and the rest are compared.
        by: The tags or settings to group by; ``"store"`` and ``"source"`` work too. The default
            is whatever sets the runs of one problem apart, other than their seeds.
        across: The tags that tell problems apart, beside usual ones such as ``problem`` and
            ``dimension``.
        where: Keep only the runs with these tags. Runs tagged ``outside_search`` are left out
            unless it names that tag.
        budget: The evaluations after which runs are compared. The default is the most that
            every group was given.
        targets: Results to reach: errors where results are errors, and otherwise fitness values.
        precision: Errors up to this size count as 0. In a study of real-valued problems with
            known optima the default is 1e-8.
        reference: The group that a study's tables set the others against. The default leads.
        analysed: About how many runs' behaviour is analysed, spread evenly over the groups and
            problems. None is all. Results always cover every run.
        level: The accepted chance of any false claim of a difference, over all the tests.
        distance: The distance between genomes, as for ``analyze``.
        cell_size: The side of the network's locations, for real genomes.
        seed: For sampling, the map and the validation of features. No other test is random.
        jobs: How many local processes. By default, they start only if the work is long.
        scheduler: The address of a Dask scheduler. Its workers must be able to read the stores.

    Returns:
        A ``Study`` if the runs are of several problems, and otherwise a ``Comparison``.
    """
    if budget is not None and not (1 <= budget < 1e15 and budget == int(budget)):
        raise InputError(f"budget must be a whole number of evaluations from 1; got {budget}.")
    most = math.inf if analysed is None else whole_number("analysed", analysed, at_least=1)
    if not 0 < level < 1:
        raise InputError(f"level must lie between 0 and 1, such as 0.05; got {level}.")
    if precision is not None and not 0 <= precision < math.inf:
        raise InputError(f"precision must be a number from 0, such as 1e-8; got {precision}.")
    check_cell_size(cell_size)
    if distance is not None:
        metrics.check_distance(distance)
    goals = None if targets is None else np.ravel(targets)
    if goals is not None and not (
        goals.size and goals.dtype.kind in "iuf" and np.isfinite(goals).all()
    ):
        raise InputError(f"targets must be one or more finite numbers; got {targets!r:.200}.")
    found, failures = gather(runs, where, keep_failed=True)
    found, notes = only_searches(found, where)
    workers = Workers(jobs, scheduler, failures)
    plan = plan_comparison(found, by, across, budget and int(budget), workers)
    plan.notes.extend(notes)
    if reference is not None and reference not in plan.labels:
        raise InputError(f"reference must be one of {list(plan.labels)}; got {reference!r}.")
    if precision is not None and all(cohort.optima is None for cohort in plan.cohorts.values()):
        raise InputError("precision needs the optimum, which these runs lack. Give it to trace.")
    options = Options(
        by=plan.by,
        labels=plan.labels,
        axis=plan.axis,
        in_study=len(plan.cohorts) > 1,
        on_coco_scale=plan.on_coco_scale,
        targets=goals,
        precision=precision,
        share_analysed=min(most / sum(len(own.complete) for own in plan.cohorts.values()), 1.0),
        level=level,
        distance=distance,
        cell_size=cell_size,
        seed=seed,
        workers=workers,
    )
    if options.in_study:
        return Study(plan, options, reference)
    (cohort,) = plan.cohorts.values()
    return Comparison(cohort, options, plan.notes)
