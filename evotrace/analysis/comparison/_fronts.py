"""Results with several objectives: hypervolume, IGD+ and attainment surfaces."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from evotrace import metrics
from evotrace.analysis._spacing import evenly
from evotrace.analysis.comparison._axis import Axis
from evotrace.analysis.comparison._cohort import Cohort, Entry
from evotrace.analysis.comparison._curves import Band, budgets_up_to
from evotrace.analysis.comparison._options import Options
from evotrace.analysis.comparison._progress import Records, usable_rows
from evotrace.analysis.comparison._workers import Job
from evotrace.errors import EvotraceError
from evotrace.model import FloatArray, IntArray, Run

_N_VOLUMES = 25
_MOST_REFERENCE_POINTS = 2000
_MOST_SURFACE_POINTS = 400
_PART = "the hypervolume"


@dataclass(frozen=True)
class Front:
    """What a run's feasible evaluations dominate.

    Attributes:
        volumes: The share of the box, negated to be a cost.
        costs: The non-dominated costs within the budget.
        box: The costs at the ideal and at the reference point of the run's instance.
    """

    volumes: Records
    is_estimate: bool
    costs: FloatArray
    box: FloatArray

    @classmethod
    def of(cls, run: Run, box: FloatArray, budgets: IntArray, budget: int, axis: Axis) -> "Front":
        import moocore

        costs, spent = np.empty((0, box.shape[1])), np.empty(0, np.int64)
        if len(run):
            rows = usable_rows(run)
            costs, spent = run.costs[rows], axis.spent(run)[rows]
        batches = np.split(costs, np.searchsorted(spent, budgets, side="right"))
        front = final = costs[:0]
        volumes = [(0.0, False)]
        for end, batch in zip(budgets, batches, strict=False):
            if len(batch):
                front = moocore.filter_dominated(np.concatenate([front, batch]))
                volumes.append(metrics.dominated_volume(_scaled(front, box), np.ones(box.shape[1])))
            else:
                volumes.append(volumes[-1])
            final = front if end <= budget else final
        values, is_estimate = np.array(volumes[1:]).T
        return cls(Records.of(budgets, -values), bool(is_estimate.any()), final, box)


def _scaled(costs: FloatArray, box: FloatArray) -> FloatArray:
    with np.errstate(over="ignore"):
        scaled: FloatArray = (costs / 2 - box[0] / 2) / (box[1] / 2 - box[0] / 2)  # halves fit
    return scaled


def fronts_of(cohort: Cohort, options: Options) -> list[Front]:
    """Each entry's front. The runs on one instance share a box."""
    entries, budget = cohort.entries, cohort.budget
    count = entries[0].run.objectives.count
    boxes = {
        name: _shared_box([entry for entry in entries if entry.instance == name], count)
        for name in {entry.instance for entry in entries}
    }
    last = max(budget, *(entry.length for entry in entries))
    budgets = np.union1d(*(budgets_up_to(n, _N_VOLUMES) for n in (budget, last)))
    measure = partial(Front.of, budgets=budgets, budget=budget, axis=options.axis)
    jobs = [Job(e.run, {_PART: partial(measure, box=boxes[e.instance])}) for e in entries]
    results = options.workers.do(jobs, _PART)
    if not all(results):  # they were all read a moment ago
        raise EvotraceError(options.workers.failures[-1])
    return [parts[_PART] for parts in results]


def _shared_box(entries: Sequence[Entry], n_objectives: int) -> FloatArray:
    """The box around all the runs' fronts, a tenth longer on the bad side."""
    corners = [entry.progress.corners for entry in entries if entry.progress.corners is not None]
    if not corners:
        return np.outer([0.0, 1.0], np.ones(n_objectives))
    ideal, nadir = np.min(corners, axis=(0, 1)), np.max(corners, axis=(0, 1))
    margin = np.where(nadir > ideal, nadir / 10 - ideal / 10, np.maximum(np.abs(nadir) / 10, 1))
    with np.errstate(over="ignore"):
        return np.array([ideal, np.minimum(nadir + margin, np.finfo(float).max)])


def igd_plus(fronts: Sequence[Front], instances: IntArray) -> FloatArray:
    """Each front's IGD+ from the joint front of its instance, in widths of the box."""
    import moocore

    values = np.full(len(fronts), np.inf)
    for instance in np.unique(instances):
        scaled = {
            k: _scaled(fronts[k].costs, fronts[k].box)
            for k in np.flatnonzero(instances == instance).tolist()
            if len(fronts[k].costs)
        }
        if scaled:
            joint = np.unique(moocore.filter_dominated(np.concatenate([*scaled.values()])), axis=0)
            reference = evenly(joint, _MOST_REFERENCE_POINTS)
            values[list(scaled)] = [moocore.igd_plus(own, reference) for own in scaled.values()]
    return values


def attainment_bands(
    fronts: Sequence[Front], groups: Mapping[str, Sequence[int]], signs: FloatArray
) -> dict[str, Band]:
    """For two objectives, what a half, a quarter and three quarters of each group's runs attain."""
    bands = {}
    for label, members in groups.items():
        own = [fronts[k].costs[np.argsort(fronts[k].costs[:, 0])] for k in members]
        if not own:
            continue
        x = evenly(np.unique(np.concatenate(own)[:, 0]), _MOST_SURFACE_POINTS)
        least = [np.append(np.inf, c[:, 1])[np.searchsorted(c[:, 0], x, "right")] for c in own]
        levels = np.ceil(np.array([0.5, 0.25, 0.75]) * len(own)).astype(int) - 1
        centre, *edges = signs[1] * np.sort(least, axis=0)[levels] + 0.0
        bands[label] = Band(signs[0] * x + 0.0, centre, *np.sort(edges, axis=0))
    return bands


def box_notes(fronts: Sequence[Front], signs: FloatArray) -> Iterator[str]:
    """What the hypervolume is a share of."""
    box = "a box around the fronts on its instance"
    if all(np.array_equal(front.box, fronts[0].box) for front in fronts):
        ends = (", ".join(f"{v:.4g}" for v in corner) for corner in signs * fronts[0].box + 0.0)
        box = "the box from ({}) to ({})".format(*ends)
    yield (
        f"Hypervolume is the share that a run's feasible evaluations dominate of {box}. IGD+ is "
        "measured from the front of all runs together, in widths of that box."
    )
