"""How a quality-diversity run is judged: by its archive's coverage and QD score."""

import numpy as np

from evotrace._text import counted, number, percent
from evotrace.analysis._spacing import evenly
from evotrace.analysis.findings import _needs
from evotrace.analysis.findings._endings import RECENT_SHARE_OF_RUN, is_long
from evotrace.analysis.findings._facts import Facts
from evotrace.analysis.findings._finding import Finding
from evotrace.analysis.findings._rule import ARCHIVE_RULES, rule
from evotrace.analysis.findings._words import change, rough
from evotrace.model import Archive, FloatArray, IntArray

# A gain of less than this share of the elites, and of their summed quality, is negligible.
SHARE_OF_ARCHIVE = 0.01
# Quality counts from this quantile of the cells' first elites. The program's offset may be any.
FLOOR_QUANTILE = 0.05
# An archive is stuck only below this coverage. Some of most archives cannot be reached.
LOW_COVERAGE = 0.1
OUTSIDE_SHARE = 0.9
# Children whose measures move by less than this share of a cell hardly ever leave their parent's.
SHORT_STEP = 0.03
FEW_CELLS = 2
NARROW_SPAN = 0.2
# Children that lie this share as far from their parent as from another's owe it nothing.
UNRELATED = 0.85
MIN_CHILDREN, MIN_PARENTS = 100, 20
MIN_EVALUATIONS = 200
N_SAMPLED = 2000
_UNREACHED = (
    "If the other cells cannot be reached, narrow the archive's ranges to those that can. If they "
    "can, change the size of the steps, or start from more varied individuals."
)
_PROGRESS = (_needs.true_fitness, _needs.direction, _needs.one_search, _needs.trend)
_ENOUGH = (_needs.trend, _needs.at_least(MIN_EVALUATIONS))


def _archive(facts: Facts) -> Archive:
    assert facts.run.archive is not None
    return facts.run.archive


def _settled(course: FloatArray | IntArray, slack: float = 0) -> int:
    """The generation after which a series rose no further that matters."""
    peak = np.maximum.accumulate(course)
    return int((peak[-1] - peak <= max(SHARE_OF_ARCHIVE * peak[-1], slack)).argmax())


def _plateau(facts: Facts) -> int:
    """The generation after which neither the elites' number nor their quality really grew."""
    archive, quality = _archive(facts), -facts.run.costs[:, 0] / 2
    first = quality[archive.stays.ids[archive.stays.is_new]]
    first = first[np.isfinite(first)]
    floor = np.quantile(first, FLOOR_QUANTILE) if len(first) else 0.0
    margins = np.nan_to_num(np.maximum(quality - floor, 0), posinf=0)
    return max(_settled(archive.sizes), _settled(archive.totals(margins / (margins.max() or 1))))


def _course(facts: Facts, start: int) -> tuple[str, dict[str, float]]:
    """What became of the archive after a generation, as a sentence and as numbers."""
    archive = _archive(facts)
    start = min(start, archive.n_generations - 1)
    sizes, scores = archive.sizes[[start, -1]], archive.qd_score[[start, -1]]
    parts = [
        f"{name} stayed at {number(after)}"
        if before == after
        else f"{name} went {change(before, after)}"
        for name, (before, after) in {"the number of elites": sizes, "the QD score": scores}.items()
        if before or after
    ]
    text = f"After generation {start} {' and '.join(parts)}." if parts else ""
    evidence = {"elites_before": sizes[0], "elites": sizes[1]}
    evidence |= {"qd_score_before": scores[0], "qd_score": scores[1]}
    if archive.layout().n_cells:
        text += f" Coverage is {percent(archive.coverage[-1])}."
        evidence["coverage"] = archive.coverage[-1]
    return text, evidence


@rule(*_PROGRESS, rules_out=("still_improving",), among=ARCHIVE_RULES)
def stalled(facts: Facts) -> Finding | None:
    """Neither coverage nor quality has really grown for a long time."""
    if not is_long(facts, start := _plateau(facts)):
        return None
    text, evidence = _course(facts, start)
    after = facts.calls_after(start)
    return Finding(
        "stalled",
        start,
        f"The last {counted(facts.run.n_generations - 1 - start, 'generation')} "
        f"({counted(after, 'evaluation')}) brought the archive no real gain. {text}",
        evidence | {"evaluations_after": after},
        f"If the archive is good enough, stop near generation {start}. A trace cannot tell whether "
        "more can be reached: if other seeds or operators reach more, change the operators.",
    )


@rule(*_PROGRESS, among=ARCHIVE_RULES)
def still_improving(facts: Facts) -> Finding | None:
    """The last fifth of the run brought the archive a real gain."""
    count = _archive(facts).n_generations
    start = count - 1 - max(round(RECENT_SHARE_OF_RUN * count), 1)
    if start < 0 or _plateau(facts) <= start:
        return None
    advice = f"Run longer: try {counted(2 * facts.run.n_evaluations, 'evaluation')}, twice as many."
    return Finding("still_improving", start, *_course(facts, start), advice)


def _late_measures(facts: Facts) -> IntArray:
    """Some individuals of the run's second half whose measures fit the archive's ranges."""
    run, ranges = facts.run, _archive(facts).layout().ranges
    ids = evenly(np.arange(len(run) // 2, len(run)), N_SAMPLED)
    if ranges is None or len(ranges) != run.measures.shape[1]:
        return ids[:0]
    return ids[np.isfinite(run.measures[ids]).all(axis=1)]


@rule(*_ENOUGH, explains=("archive_stuck", "stalled", "still_improving"), among=ARCHIVE_RULES)
def measures_out_of_range(facts: Facts) -> Finding | None:
    """A measure lies beyond the archive's range for nearly all, from the start to the end."""
    run, archive, late = facts.run, _archive(facts), _late_measures(facts)
    if (
        not len(late)
        or not archive.layout().n_cells
        or archive.coverage[-1] >= 1 - OUTSIDE_SHARE / 2
    ):
        return None
    ranges, values = archive.layout().ranges, run.measures[evenly(np.arange(len(run)), N_SAMPLED)]
    shares = ((values < ranges[:, 0]) | (values > ranges[:, 1])).mean(axis=0)
    if shares[worst := int(shares.argmax())] < OUTSIDE_SHARE:
        return None
    low, high = np.nanquantile(values[:, worst], [0.05, 0.95])
    return Finding(
        "measures_out_of_range",
        0,
        f'{percent(shares[worst])} of the individuals have a "{run.measure_names[worst]}" outside '
        f"the archive's range, {' to '.join(map(number, ranges[worst]))}. Most lie between "
        f"{number(low)} and {number(high)}. Coverage is {percent(archive.coverage[-1])}.",
        {"share": shares[worst], "measure": worst, "low": low, "high": high},
        "They all compete for the cells at the edge. Give the archive the range that the measure "
        "has, or keep the search within bounds, and check the order of the measures.",
    )


def _late_children(facts: Facts) -> IntArray:
    """Those of them that have parents, if most do."""
    late = _late_measures(facts)
    children = late[facts.n_parents[late] > 0]
    return children if 2 * len(children) > len(late) else late[:0]


def _step_in_cells(facts: Facts) -> float:
    """How far a typical late child's measures lie from its first parent's. NaN if not known."""
    run, layout, children = facts.run, _archive(facts).layout(), _late_children(facts)
    if not len(children) or not layout.n_cells:
        return np.nan
    cells = layout.shape or layout.n_cells ** (1 / len(layout.ranges))
    steps = np.abs(run.measures[children] - run.measures[facts.parent(children)])
    # The mean, since a discrete measure seldom changes and then jumps a whole cell.
    return float((steps * cells / np.ptp(layout.ranges, axis=1)).max(axis=1).mean())


@rule(*_ENOUGH, explains=("archive_stuck", "stalled", "still_improving"), among=ARCHIVE_RULES)
def steps_too_large(facts: Facts) -> Finding | None:
    """Children are hardly more like their own parent than like another's, in genes or measures."""
    run, children = facts.run, _late_children(facts)
    if not facts.is_numeric or len(children) < MIN_CHILDREN or facts.settings.uses_gradients:
        return None
    parents = facts.parent(children)
    if len(np.unique(parents)) < MIN_PARENTS:
        return None
    family = np.array([children, parents, np.roll(parents, len(parents) // 2)])
    ratios = []
    for child, parent, stranger in (
        facts.vectors(family) / facts.widths,
        run.measures[family] / np.ptp(_archive(facts).layout().ranges, axis=1),
    ):
        own, other = (np.linalg.norm(child - each, axis=1).mean() for each in (parent, stranger))
        ratios.append(own / other)
    if not np.min(ratios) > UNRELATED:
        return None
    return Finding(
        "steps_too_large",
        0,
        "The search is close to random: a child's genes lie about as far from its parent's as from "
        f"another elite's ({percent(ratios[0])}), and so do its measures ({percent(ratios[1])}).",
        {"gene_distance_ratio": ratios[0], "measure_distance_ratio": ratios[1]},
        "Make the steps several times shorter, so that children build on their parents.",
        operator=facts.chain_of_most(children),
    )


@rule(*_ENOUGH, explains=("stalled", "still_improving"), among=ARCHIVE_RULES)
def archive_stuck(facts: Facts) -> Finding | None:
    """The archive is nearly empty, and has stopped spreading or hardly can."""
    run, archive = facts.run, _archive(facts)
    size, n_cells = int(archive.sizes[-1]), archive.layout().n_cells
    if not archive.sizes.any():
        message = f"None of {counted(len(run), 'individual')} entered the archive."
        advice = "Check what it demands of a newcomer, such as `threshold_min` in pyribs."
        return Finding("archive_stuck", 0, message, {"elites": 0}, advice)
    start, step = _settled(archive.sizes, FEW_CELLS), _step_in_cells(facts)
    has_stopped, spans = is_long(facts, start), _spans(facts)
    narrowest = min(spans, key=spans.__getitem__, default="")
    span = spans.get(narrowest, np.nan)
    is_low = archive.coverage[-1] < LOW_COVERAGE if n_cells else start == 0
    changes = {}
    if span == 0 and has_stopped:
        cause = f' "{narrowest}" is the same for all individuals.'
        advice = "Check how it is computed."
    elif is_low and step < SHORT_STEP:
        cause = f" On average a child's measures lie {rough(step)} of a cell from its parent's."
        changes = facts.settings.scaled_steps(1 / step) if step else {}
        advice = facts.settings.advice(changes, "Make the steps long enough to reach other cells.")
    elif is_low and has_stopped and (span < NARROW_SPAN or facts.found("stalled")):
        cause = f' "{narrowest}" spans {percent(span)} of its range.' * bool(span < NARROW_SPAN)
        advice = _UNREACHED if n_cells else "Lower the novelty threshold, or take longer steps."
    else:
        return None
    message = f"The archive has {counted(size, 'elite')}"
    message += f" in {counted(n_cells, 'cell')} ({percent(size / n_cells)})" if n_cells else ""
    message += f", and has hardly spread since generation {start}" * has_stopped
    return Finding(
        "archive_stuck",
        start if has_stopped else 0,
        f"{message}.{cause}",
        {"elites": size, "coverage": archive.coverage[-1], "step_in_cells": step, "span": span},
        advice,
        changes=changes,
    )


def _spans(facts: Facts) -> dict[str, float]:
    """The share of its range that each measure has covered."""
    run, layout = facts.run, _archive(facts).layout()
    if not len(_late_measures(facts)):
        return {}
    spans = np.fmax.reduce(run.measures) - np.fmin.reduce(run.measures)
    shares = zip(run.measure_names, spans / np.ptp(layout.ranges, axis=1), strict=True)
    sizes = layout.shape or [layout.n_cells] * len(spans)
    return {name: share for (name, share), size in zip(shares, sizes, strict=True) if size != 1}
