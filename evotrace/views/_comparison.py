"""The charts of a comparison and of a study."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from evotrace._text import counted
from evotrace.analysis.comparison import BEHAVIOUR_LABELS, Axis, Band, Comparison
from evotrace.errors import InputError
from evotrace.views._chart import Chart, spans_decades
from evotrace.views._groups import group_lines

if TYPE_CHECKING:
    from evotrace.analysis.study import Study

NO_SHARED_SPACE = "These runs have different kinds or sizes of genome, so they share no space."
_BEHAVIOUR_READINGS = {
    "exploration_index": "1 is random search, and 0 is no movement.",
    "diversity": "How far apart the members of the population are.",
    "waste": "The share of evaluations spent on a genome that the run had already evaluated.",
}
_COCO = "COCO's 51 targets (errors from 100 down to 1e-8)"


def fixed_budget_chart(comparison: Comparison) -> Chart:
    """The result so far, against evaluations."""
    bands, result, axis = comparison.fixed_budget, comparison.results[0], comparison.axis
    lines = group_lines(bands, comparison.options)
    reading = f"The median {result.label} so far."
    if any(np.max(line.x) > comparison.budget for line in lines):
        reading += f" The table and the tests stop at {comparison.budget:,}."
    if not any(np.isfinite(line.y).any() for line in lines):
        reading = "In no group did most of the runs find a feasible solution with a valid fitness."
    lows = np.concatenate([band.low for band in bands.values()])
    is_error = comparison.performance.is_error and bool(lows.min() > 0)
    log_y = is_error or (result.better < 0 and spans_decades(lows))
    log_x = axis is not Axis.PERCENT
    return Chart("Fixed budget", axis.value, result.label, lines, reading, log_x, log_y)


def fixed_target_chart(comparison: Comparison) -> Chart:
    """The evaluations needed, against the target."""
    bands = comparison.fixed_target
    count = max(np.isfinite([band.low, band.high]).any(axis=0).sum() for band in bands.values())
    reached = {
        g: Band(b.x[:count], b.centre[:count], b.low[:count], b.high[:count])
        for g, b in bands.items()
    }
    lines = group_lines(reached, comparison.options, step=False)
    result, unit, targets = comparison.results[0], comparison.axis.value, np.asarray(lines[0].x)
    log_x = result.better < 0 and spans_decades(targets) and bool(targets.min() > 0)
    reading = f"The median {unit} to each target. A line ends where half its runs fall short."
    if not any(np.isfinite(line.y).any() for line in lines):
        reading = "In no group did most of the runs reach a target."
    label = f"target {comparison.performance.target_label}"
    return Chart("Fixed target", label, unit, lines, reading, log_x, True)


def ecdf_chart(comparison: Comparison) -> Chart:
    """The share of targets reached, against evaluations."""
    performance = comparison.performance
    which = _COCO if performance.has_coco_targets else counted(len(performance.targets), "target")
    reading = f"The mean share reached of {which}; higher is better."
    lines = group_lines(comparison.ecdf, comparison.options)
    title, unit = "Targets reached (ECDF)", comparison.axis.value
    return Chart(title, unit, "share of targets", lines, reading, y_range=(0, 1))


def attainment_chart(comparison: Comparison) -> Chart:
    """The trade-off that half of each group's runs attain."""
    title, names = "Attainment surfaces", comparison.runs[0].objectives.names
    if (bands := comparison.attainment) is None:
        return Chart(title, "", "", [], "Attainment surfaces are drawn for two objectives.")
    lines = group_lines(
        bands, comparison.options, step=not comparison.runs[0].objectives.maximize[0]
    )
    reading = "What half of a group's runs attain. Its band runs from a quarter to three quarters."
    reading += " It shows the first instance." * bool(comparison.cohort.instances.any())
    if not any(np.isfinite(line.y).any() for line in lines):
        reading = "In no group did half of the runs find a feasible solution."
    return Chart(title, names[0], names[1], lines, reading)


def result_charts(comparison: Comparison) -> dict[str, Chart]:
    """The charts that suit a comparison's results, by name."""
    charts = {
        "fixed_budget": fixed_budget_chart(comparison),
        "fixed_target": fixed_target_chart(comparison),
        "ecdf": ecdf_chart(comparison),
    }
    return charts | ({"attainment": attainment_chart(comparison)} if comparison.attainment else {})


def behaviour_chart(comparison: Comparison, measure: str) -> Chart:
    """One measure of behaviour, against evaluations."""
    if measure not in BEHAVIOUR_LABELS:
        raise InputError(f"measure must be one of {', '.join(BEHAVIOUR_LABELS)}; got {measure!r}.")
    lines = group_lines(comparison.behaviour_curves[measure], comparison.options, step=False)
    log_y = measure == "diversity" and spans_decades(*(line.y for line in lines))
    y_range = (0.0, 1.0) if measure == "waste" else None
    label, unit = BEHAVIOUR_LABELS[measure], comparison.axis.value
    chart = Chart(label.capitalize(), unit, label, lines, "", False, log_y, y_range)
    reading = "No run has it: see the notes." if chart.is_empty else _BEHAVIOUR_READINGS[measure]
    return replace(chart, reading=reading)


def study_ecdf_chart(study: "Study", dimension: int | None = None) -> Chart:
    """The share of targets reached over all problems, or over those of one dimension."""
    if dimension is not None and dimension not in study.ecdf_by_dimension:
        raise InputError(f"dimension must be in {list(study.ecdf_by_dimension)}; got {dimension}.")
    bands = study.ecdf if dimension is None else study.ecdf_by_dimension[dimension]
    lines = [replace(line, band=None) for line in group_lines(bands, study.options)]
    is_coco = all(own.performance.has_coco_targets for own in study.problems.values())
    reading = f"The mean share reached of {_COCO if is_coco else 'the targets of each problem'}."
    title = "All problems" if dimension is None else counted(dimension, "variable")
    reading = reading if lines else "The groups share no problem."
    return Chart(title, study.axis.value, "share of targets", lines, reading, True, False, (0, 1))


def study_ecdf_charts(study: "Study") -> dict[str, Chart]:
    """That of all problems, and of each dimension if there are several, by name."""
    dimensions = list(study.ecdf_by_dimension) if len(study.ecdf_by_dimension) > 1 else []
    return {"ecdf": study_ecdf_chart(study)} | {
        f"ecdf_{dimension}d": study_ecdf_chart(study, dimension) for dimension in dimensions
    }


def convergence_charts(study: "Study") -> list[Chart]:
    """Each problem's result so far, titled by the problem."""
    return [replace(fixed_budget_chart(own), title=name) for name, own in study.problems.items()]
