"""Charts of the variables, the constraints and the extras over the generations."""

from typing import TYPE_CHECKING

import numpy as np

from evotrace._text import number, shorten
from evotrace.analysis import evenly
from evotrace.analysis.solutions import Distribution
from evotrace.errors import InputError
from evotrace.model import Column
from evotrace.views._chart import Chart, Heat, Line, Readout
from evotrace.views._palette import BEST, CATEGORIES
from evotrace.views._series import over_generations, sampled

if TYPE_CHECKING:
    from evotrace.analysis import Analysis

_MOST_PERIODS = 100
_BIRTHS_PER_PERIOD = 500


def fixed_text(found: Distribution) -> str:
    """When a variable was fixed and where, or an empty string."""
    if found.fixed_at is None:
        return ""
    value = found.fixed_value if found.column.categories else number(found.fixed_at, 3)
    near = "near" if found.column.kind == "real" else "at"
    return f"{near} {shorten(str(value), 40)} from generation {found.fixed_from:,}"


def variable_chart(analysis: "Analysis", name: str) -> Chart:
    """Where one variable's values lay in each population."""
    if name not in analysis.distributions:
        known = shorten(str(list(analysis.distributions)), 400)
        raise InputError(f"variable must be one of {known}; got {name!r}.")
    found, run = analysis.distributions[name], analysis.run
    column, (low, high) = found.column, found.edges[[0, -1]].tolist()
    names = column.categories or ([0, 1] if column.kind == "bit" else None)
    # On a front, the best by score jumps about and says nothing.
    lines = [] if analysis.has_front else [sampled("best", column.numbers(run.trajectory), BEST)]
    return Chart(
        name,
        "generation",
        "",
        lines,
        f"Fixed {text}." if (text := fixed_text(found)) else "Not fixed by the end.",
        log_y=column.is_log,
        y_range=(10**low, 10**high) if column.is_log else (low, high),
        heat=Heat((found.shares / found.shares.max()) ** 0.5, run.n_generations),
        y_names=names and [shorten(str(each), 24) for each in names],
    )


def overview_chart(analysis: "Analysis") -> Chart:
    """All the variables at once: how often each bit is set, or how far each value still spreads."""
    found = list(analysis.distributions.values())
    if not found:
        return Chart("All variables", "generation", "", [], "These genomes have no variables.")
    if analysis.run.space.kind == "bit":
        rows = [each.shares[each.edges[1:] > 1].sum(axis=0) for each in found]
        reading = "The stronger the colour, the more of the population has this bit set."
    else:
        rows = [np.nan_to_num(each.spread) for each in found]
        reading = "The stronger the colour, the more of its range a variable still covers."
    if len(found) < (analysis.run.space.n_variables or 0):
        reading += f" These are the first {len(found)} of {analysis.run.space.n_variables:,}."
    return Chart(
        "All variables",
        "generation",
        "",
        [],
        reading,
        y_range=(-0.5, len(found) - 0.5),
        heat=Heat(np.array(rows), analysis.run.n_generations),
        y_names=[shorten(each.column.name, 24) for each in found],
    )


def feasibility_chart(analysis: "Analysis") -> Chart:
    """The feasible share of each population."""
    has_any = analysis.run.constraints.shape[1] > 0
    return over_generations(
        "Feasible share",
        "share of the population",
        [sampled("feasible", analysis.feasible_share, CATEGORIES[2])] if has_any else [],
        "The members that meet every constraint.",
        "The run recorded no constraints.",
        y_range=(0, 1),
    )


def extra_chart(analysis: "Analysis", column: Column) -> Chart:
    """An extra, or the evaluation time, among each period's births."""
    run = analysis.run
    count = min(_MOST_PERIODS, run.n_generations)
    periods = np.arange(count + 1) * run.n_generations // count
    starts = np.append(0, run.born_end)[periods]
    quantiles = np.full((3, count), np.nan)
    for k in range(count if column.categories is None else 0):
        values = column.numbers(evenly(np.arange(*starts[k : k + 2]), _BIRTHS_PER_PERIOD))
        if len(values := np.sort(values[np.isfinite(values)])):
            places = np.array([0.1, 0.5, 0.9]) * (len(values) - 1)
            quantiles[:, k] = np.interp(places, np.arange(len(values)), values)
    low, median, high = quantiles
    readout = Readout.of_periods(periods, median)
    line = Line("median", readout.middles, median, CATEGORIES[0], band=(low, high), readout=readout)
    return over_generations(
        "Evaluation time" if column.values is run.seconds else column.name,
        column.name,
        [line],
        "Among those born in each generation. The band holds the middle 80%.",
        "It has no numbers to chart.",
    )
