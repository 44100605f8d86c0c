"""The tables of a comparison as text, for the page, the terminal and LaTeX alike."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from evotrace._text import number, percent
from evotrace.analysis.comparison import Comparison, Difference, Measure, digits_for, p_text

_GROUPS_SIDE_BY_SIDE = 5
_COCO_TARGETS_SHOWN = (5, 15, 25, 35, 50)  # 10, 0.1, 0.001, 1e-5 and 1e-8


@dataclass(frozen=True)
class Cell:
    """An entry in a table.

    Attributes:
        mark: A sign after it, such as ``+`` or ``*``.
        is_bold: It is the best of its row, or significant.
    """

    text: str
    mark: str = ""
    is_bold: bool = False

    def __str__(self) -> str:
        return f"{self.text} {self.mark}".rstrip()


@dataclass(frozen=True)
class Table:
    """A table for reading, and its numbers.

    Attributes:
        caption: How to read it.
        n_keys: How many of the first columns name the row.
        by_group: Whether each of the other columns is a group.
        records: The numbers in full, for a CSV file.
    """

    title: str
    caption: str
    head: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    footer: Sequence[Sequence[Cell]] = ()
    n_keys: int = 1
    by_group: bool = False
    records: Sequence[Mapping[str, Any]] = field(default_factory=list)

    def pieces(self, most: int = _GROUPS_SIDE_BY_SIDE) -> Iterator["Table"]:
        """The table, in several if it has more groups than fit across a page."""
        keys, others = list(range(self.n_keys)), np.arange(self.n_keys, len(self.head))
        for part in np.array_split(others, -(-len(others) // most) if self.by_group else 1):
            kept = keys + part.tolist()
            rows, footer = (
                [[row[k] for k in kept] for row in own] for own in (self.rows, self.footer)
            )
            yield replace(self, head=[self.head[k] for k in kept], rows=rows, footer=footer)


def measures_table(
    comparison: Comparison, measures: Sequence[Measure], title: str, with_shift: bool = True
) -> Table:
    """For each measure a row for each group, which is set against the leader."""
    leader, rows, records = comparison.leader, [], []
    labels = comparison.ordered
    for measure in measures:
        samples = comparison.samples(measure)
        medians = {sample.quartiles[1] for sample in samples.values()}
        everything = (value for sample in samples.values() for value in sample.quartiles)
        digits = digits_for(medians if len(medians) > 1 else everything)
        for label in labels:
            values, quartiles = samples[label].values, samples[label].quartiles
            low, median, high = (_value(measure, value, digits) for value in quartiles)
            spread = " to ".join(dict.fromkeys([low, high])) if len(values) > 1 else ""
            test = None if label == leader else comparison.difference(measure.name, label, leader)
            rows.append([*map(Cell, (measure.label, label, median, spread)), *_test(test, measure)])
            records.append(
                {"measure": measure.label, "group": label, "runs": len(values)}
                | dict(zip(("q1", "median", "q3"), quartiles, strict=True))
                | outcome_record(test)
            )
    head = ["measure", "group", "median", "middle half", "shift", "A", "p"]
    caption = (
        f"A is the chance that a run has a larger value than one of {leader}, with its "
        f"{(1 - comparison.level) * 100:g}% interval. p is from the Mann-Whitney test, corrected "
        f"for multiple tests; * marks p ≤ {comparison.level:g}."
    )
    if not any(row[-1].text for row in rows):
        head, rows, caption = head[:4], [row[:4] for row in rows], ""
    elif with_shift:
        caption += " Shift is the typical difference between two such runs."
    else:
        head, rows = head[:4] + head[5:], [row[:4] + row[5:] for row in rows]
    return Table(title, caption, head, rows, n_keys=2, records=records)


def findings_table(comparison: Comparison) -> Table:
    """For each finding, how many of each group's analysed runs have it."""
    leader, rows = comparison.leader, []
    labels = comparison.ordered
    for measure in (measure for measure in comparison.behaviour if measure.is_flag):
        rows.append([Cell(measure.label)])
        for label in labels:
            values = measure.of(comparison.groups[label])
            test = comparison.difference(measure.name, label, leader)
            differs = bool(test and test.is_significant)
            rows[-1].append(Cell(f"{values.sum():.0f} of {len(values)}", "*" * differs, differs))
    caption = f"* marks a share of runs that differs from that of {leader}."
    caption *= any(cell.mark for row in rows for cell in row)
    return Table("Findings", caption, ["finding", *labels], rows, by_group=True)


def outcome_record(test: Difference | None) -> dict[str, Any]:
    """A test as columns of a CSV file."""
    names = ("shift", "superiority", "p_value", "p_adjusted", "is_significant")
    return {"against": test and test.b} | {name: getattr(test, name, None) for name in names}


def _value(measure: Measure, value: float, digits: int) -> str:
    if measure.name == "evaluations_to_target" and value == np.inf:
        return "never"
    return percent(value) if measure.name == "waste" else number(value, digits)


def _test(test: Difference | None, measure: Measure) -> list[Cell]:
    if test is None:
        return [Cell("")] * 3
    superiority = "{:.2f} ({:.2f}–{:.2f})".format(test.superiority, *test.superiority_interval)
    shifts = (test.shift, *test.shift_interval)
    texts = [f"{v:.1%}" if measure.name == "waste" else number(v, 3) for v in shifts]
    shift = "{} ({} to {})".format(*texts).replace("inf%", "inf")
    p = Cell(p_text(test.p_adjusted), "*" * test.is_significant, test.is_significant)
    return [Cell(shift), Cell(superiority), p]


def ert_table(problems: Mapping[str, Comparison], labels: Sequence[str]) -> Table:
    """The expected running times for some of each problem's targets. One problem needs no name."""
    rows, records = [], []
    for name, problem in problems.items():
        bands, performance = problem.fixed_target, problem.performance
        targets = next(iter(bands.values())).x.tolist()
        sizes = {label: len(members) for label, members in performance.groups.items()}
        shown = _shown_targets(problem, len(targets))
        digits = digits_for(targets[k] for k in shown)
        for k, target in enumerate(targets):
            times = {label: float(band.expected_evaluations[k]) for label, band in bands.items()}
            hits = {
                label: round(band.success_rate[k] * sizes[label]) for label, band in bands.items()
            }
            for label, time in times.items():
                own = {"target": target, "group": label, "ert": time, "successes": hits[label]}
                records.append({"problem": name} | own | {"runs": sizes[label]})
            if k in shown and any(hits.values()):
                cells = {
                    label: Cell(
                        f"{f'{time:,.0f}' if hits[label] else '∞'} ({hits[label]}/{sizes[label]})",
                        is_bold=time == min(times.values()),
                    )
                    for label, time in times.items()
                }
                keys = [Cell(name), Cell(number(target, digits))]
                rows.append(keys + [cells.get(label, Cell("")) for label in labels])
    caption = (
        f"The expected running time (ERT) is all the {problem.axis} that a group spent before "
        "reaching a target, divided by the runs that reached it. Those are in brackets. The least "
        "is bold. Targets that no run reached are left out."
    )
    title, head, first = (
        "Expected running times",
        ["problem", "target", *labels],
        len(problems) == 1,
    )
    if first:
        records = [{key: own[key] for key in own if key != "problem"} for own in records]
    rows = [row[first:] for row in rows]
    return Table(title, caption, head[first:], rows, (), 2 - first, True, records)


def _shown_targets(problem: Comparison, count: int) -> Sequence[int]:
    if problem.performance.has_coco_targets:
        return _COCO_TARGETS_SHOWN
    if problem.options.targets is not None:
        return range(count)
    return sorted({count // 2, 3 * count // 4, count - 1} & set(range(count)))


def comparison_tables(comparison: Comparison) -> dict[str, Table]:
    """The tables for a paper, by name."""
    return {
        "results": measures_table(comparison, comparison.results, "Results"),
        "ert": ert_table({"": comparison}, comparison.ordered),
    }
