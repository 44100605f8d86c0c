"""A run's charts as plain data, each with a line on how to read it."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from evotrace._text import number
from evotrace.analysis import evenly
from evotrace.model import FloatArray
from evotrace.views._chart import Chart, Line, Readout, spans_decades
from evotrace.views._colouring import account_colours, fitness_label
from evotrace.views._palette import BEST, CATEGORIES, MANY_CATEGORIES

if TYPE_CHECKING:
    from evotrace.analysis import Analysis, Map

_MOST_POINTS = 1_000
_MOST_RATES = 250
_BLUE, _ORANGE, _GREEN = CATEGORIES[:3]


def fitness_chart(analysis: "Analysis", log: bool = True) -> Chart:
    """The best and the median of each population; on a log scale if that shows more progress."""
    run = analysis.run
    name = fitness_label(run)
    is_maximised = run.objectives.maximize[0] and not run.objectives.is_pareto
    reading = f"Of each generation's population; {'higher' if is_maximised else 'lower'} is better."
    if run.objectives.is_pareto:
        reading += " The score is the mean of the objectives, each scaled by the run's front."
    if run.objectives.lexicographic:
        reading += " The other objectives only break its ties."
    if run.violation.any():
        reading += " Feasibility comes first, so the best can worsen as it becomes feasible."
    lines = [
        sampled("best", analysis.best_fitness, BEST),
        sampled("median", analysis.median_fitness, _BLUE),
    ]
    title, sign = name[:1].upper() + name[1:], -1 if is_maximised else 1
    if log and (goal := _hidden_goal(analysis, sign)) is not None:
        side, what = "below" if is_maximised else "above", goal[1]
        gaps = [sign * (np.asarray(line.y) - goal[0]) for line in lines]
        lines = [
            replace(line, y=np.where(gap < 0, np.nan, gap))
            for line, gap in zip(lines, gaps, strict=True)
        ]
        name += f" {side} {what}"
        reading += f" Drawn as the distance from {what}, {number(goal[0], 10)}."
    empty = "No generation has a finite fitness."
    return over_generations(title, name, lines, reading, empty, may_be_log=log)


def _hidden_goal(analysis: "Analysis", sign: int) -> tuple[float, str] | None:
    """The value that the run closes in on, if a plain axis would hide much of the approach."""
    run, best = analysis.run, analysis.best_fitness
    best = best[(np.abs(best) < 1e200) & (run.violation[run.trajectory] == 0)]
    if not len(best) or run.objectives.is_pareto:
        return None
    goal, what = float(best[np.argmin(sign * best)]), "the best found"
    if run.objectives.optimum and sign * (goal - run.objectives.optimum[0]) >= 0:
        goal, what = run.objectives.optimum[0], "the optimum"
    series = np.append(best, analysis.median_fitness)
    series = series[np.abs(series) < 1e200]
    if spans_decades(series):
        series = np.log(series.clip(series[series > 0].min()))
    from_end = np.abs(series[: len(best)] - series[len(best) - 1])
    is_hidden = (from_end < np.ptp(series) / 100) & (from_end > 0)
    has_much_hidden = is_hidden.mean() > 1 / 4 and len(np.unique(best[is_hidden])) > 3
    return (goal, what) if has_much_hidden and spans_decades(sign * (best - goal)) else None


def exploration_chart(analysis: "Analysis", chart: "Map") -> Chart:
    """De Lorenzo et al.'s Figure 3."""
    lines = [
        averaged("search space", chart.true_exploration_rate, _BLUE),
        averaged("2-D map", chart.exploration_rate, _ORANGE, dashed=True),
    ][: 1 if chart.is_thinned else 2]
    reading = (
        "The share of births that landed far from all earlier individuals; by default, farther "
        "than the run's median. Where the lines agree, the map shows the exploration truly."
    )
    reading += _averaging(analysis)
    return over_generations(
        "Exploration rate",
        "share of births",
        lines,
        _with_note(reading, analysis, "novelty"),
        "Exploration needs births after the first generation.",
        y_range=(0, 1),
    )


def index_chart(analysis: "Analysis") -> Chart:
    """Novelty beside that of random search."""
    lines = [averaged("index", analysis.exploration_index, _BLUE)]
    if np.nanmax(analysis.repeat_rate) > 0:
        lines.append(averaged("share of repeats", analysis.repeat_rate, _GREEN))
    reading = (
        "How far new genomes land from earlier ones, relative to random search: 1 is random "
        "search, 0 is no new genome. Unlike the rate, it can be compared between runs."
    )
    return over_generations(
        "Exploration index",
        "relative to random search",
        lines,
        _with_note(reading + _averaging(analysis), analysis, "exploration_index"),
        analysis.notes.get("exploration_index", "It needs births after the first generation."),
        from_zero=True,
    )


def diversity_chart(analysis: "Analysis") -> Chart:
    """The spread of each population."""
    lines = [sampled("diversity", analysis.diversity, _GREEN)]
    reading = "The mean distance between members of the population. At 0, they are all clones."
    return over_generations(
        "Diversity",
        "mean distance",
        lines,
        _with_note(reading, analysis, "diversity"),
        analysis.notes.get("diversity", "Diversity needs a population of two or more."),
        from_zero=True,
    )


def hypervolume_chart(analysis: "Analysis") -> Chart:
    """Progress on several objectives."""
    lines = [sampled("hypervolume", analysis.hypervolume, _BLUE)]
    reading = "The volume of objective space that the population dominates; higher is better."
    return over_generations(
        "Hypervolume",
        "hypervolume",
        lines,
        _with_note(reading, analysis, "hypervolume"),
        analysis.notes.get("hypervolume", "Hypervolume needs several finite objectives."),
        may_be_log=False,
    )


def movement_chart(chart: "Map") -> Chart:
    """De Lorenzo et al.'s Figure 2."""
    moved = evenly(np.flatnonzero((chart.steps > 0) & (chart.map_steps > 0)), _MOST_POINTS)
    label = f"steps, correlation {number(chart.movement_correlation, 3)}"
    reading = (
        "Each dot is one move of the best individual between generations. On a straight "
        "diagonal, the red trajectory's steps have their true proportions."
    )
    return Chart(
        "The best individual's steps",
        "length in the search space",
        "length on the map",
        [Line(label, chart.steps[moved], chart.map_steps[moved], _BLUE, dots=True)],
        reading if len(moved) else "The best individual never moved.",
        log_x=True,
        log_y=True,
    )


def operator_chart(analysis: "Analysis", share: str = "improved") -> Chart:
    """One of the operators' shares over time, for the most used operators."""
    from evotrace.analysis import MEANINGS

    accounts = analysis.operators
    colours = account_colours(analysis.run, [row.name for row in accounts.rows])
    lines = []
    for row in accounts.rows[: len(MANY_CATEGORIES)]:
        shares = Readout.of_periods(accounts.periods, row.shares_over_time[share])
        colour = colours[row.name]
        lines.append(Line(row.name, shares.middles, shares.values, colour, readout=shares))
    reading = "For each operator, over time. A gap is a period in which it made no children."
    if len(lines) < len(accounts.rows):
        reading += f" These are the {len(lines)} most used of {len(accounts.rows):,}."
    return over_generations(
        f"Children that {MEANINGS[share]}",
        "share of children",
        lines,
        reading,
        accounts.reason or "No operator made any children.",
        may_be_log=False,
        from_zero=True,
    )


def founders_chart(analysis: "Analysis") -> Chart:
    """How many lineages are left."""
    ancestry = analysis.ancestry
    return over_generations(
        "Founders with descendants",
        "founders",
        [sampled("founders", ancestry.founders_over_time.astype(float), _GREEN)],
        "How many of the individuals that began a lineage still have descendants. "
        "A steep early fall means that a few took over.",
        ancestry.reason or "The run recorded no founders.",
        y_range=(0, ancestry.founders or 1),
    )


def drawable(series: list[FloatArray], label: str) -> tuple[list[FloatArray], str]:
    """Series and their axis label, in a larger unit if an axis over them would overflow."""
    series = [np.where(np.isfinite(values), values, np.nan) for values in series]
    if not any((np.abs(values) > 1e200).any() for values in series):
        return series, label
    return [values / 1e100 for values in series], f"{label} / 1e100"


def over_generations(
    title: str,
    y_label: str,
    lines: list[Line],
    reading: str,
    why_empty: str,
    *,
    y_range: tuple[float, float] | None = None,
    may_be_log: bool = True,
    from_zero: bool = False,
) -> Chart:
    """A chart of lines over the generations, or the reason why it is empty."""
    series, y_label = drawable([np.asarray(line.y) for line in lines], y_label)
    if all(np.isnan(values).all() for values in series):
        return Chart(title, "generation", y_label, [], why_empty)
    is_log = may_be_log and y_range is None and spans_decades(*series)
    if is_log and any((values == 0).any() for values in series):
        reading += " The axis is logarithmic, so 0 is at its lower edge."
    if any(
        np.size(line.x) >= _MOST_POINTS and np.diff(np.asarray(line.x)).max() > 1 for line in lines
    ):
        reading += f" Drawn at about {_MOST_POINTS:,} of the generations."
    if from_zero and not is_log:
        y_range = 0, float(np.nanmax(np.concatenate(series))) or 1
    lines = [replace(line, y=values) for line, values in zip(lines, series, strict=True)]
    return Chart(title, "generation", y_label, lines, reading, log_y=is_log, y_range=y_range)


def sampled(label: str, values: FloatArray, colour: str) -> Line:
    """A value for each generation, drawn at a sample of them if there are very many."""
    generations = everyone = np.arange(len(values))
    if len(values) > _MOST_POINTS:
        # Long runs move fastest at the start, and some measures skip generations.
        known = np.flatnonzero(~np.isnan(values))
        generations = np.union1d(known[:50], evenly(known, _MOST_POINTS))
    return Line(
        label, generations, values[generations], colour, readout=Readout(everyone, everyone, values)
    )


def _width(n_generations: int) -> int:
    return -(-n_generations // _MOST_RATES)


def _averaging(analysis: "Analysis") -> str:
    width = _width(analysis.run.n_generations)
    return f" Each point is the mean of {width:,} generations." if width > 1 else ""


def averaged(label: str, values: FloatArray, colour: str, dashed: bool = False) -> Line:
    """For noisy series, of which a sample would be a scribble."""
    starts = np.arange(0, len(values), _width(len(values)))
    is_known = np.isfinite(values)
    counts = np.add.reduceat(is_known.astype(int), starts)
    sums = np.add.reduceat(np.where(is_known, values, 0), starts)
    means = np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)
    readout = Readout.of_periods(np.append(starts, len(values)), means)
    return Line(label, readout.middles, means, colour, dashed, readout=readout)


def _with_note(reading: str, analysis: "Analysis", measure: str) -> str:
    return f"{reading} {analysis.notes.get(measure, '')}".rstrip()
