"""The report's text and charts on the result: the best design, the variables and the descent."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from evotrace import views
from evotrace._markup import Html, join, tag
from evotrace._text import counted, number, percent, shorten
from evotrace.analysis.solutions import Effect, Step, answers, margin_of, range_text
from evotrace.report._html import Draw, card, grid, note, section, share_bar, table

if TYPE_CHECKING:
    from evotrace.analysis import Analysis

_MOST_ROWS = 12
_MOST_CHARTS = 12
_MOST_EFFECTS = 10
_LEAST_AT_A_BOUND = 0.1
_MOST_DETAIL_LINES, _LONGEST_LINE = 80, 1_000
_MOST_OPEN_LINES, _MOST_OPEN_CHARACTERS = 8, 240
_LONGEST_DESIGN = 200_000
_DIFF_CLASSES = {"+": "added", "-": "removed", "@": "place"}
# Shares that differ by more than this between the fits are given as a range.
_UNSURE = 0.15


def link(individual: int) -> Html:
    """A button that selects an individual."""
    return tag("button", individual, class_="link", data_id=individual)


def result(analysis: "Analysis") -> Html | None:
    """The best design with all its digits, beside the answers about the solutions."""
    if (design := views.best_design(analysis, _LONGEST_DESIGN)) is None:
        return None
    best = card(
        tag("h3", design.title, " ", tag("span", "individual ", link(design.id), class_="aside")),
        tag("p", design.note, class_="notice") if design.note else None,
        _facts(design.values[0], "facts digits"),
        tag("pre", *(tag("span", line) for line in design.genome)) if design.genome else None,
        *(_facts(group, "facts digits") for group in design.values[1:]),
    )
    found = answers(analysis)
    said = card(tag("h3", "What the solutions show"), _facts(list(found.items()), "facts answers"))
    return tag("div", said if found else None, best, class_="grid", id="result")


def _facts(pairs: Sequence[tuple[str, str]], class_: str) -> Html:
    rows = (tag("div", tag("dt", name), tag("dd", text)) for name, text in pairs)
    return tag("dl", *rows, class_=class_)


def variables(analysis: "Analysis", draw: Draw) -> Html | None:
    """What each variable does and when it was fixed, and the limits that bind."""
    parts, reading = [], ""
    if analysis.has_variables:
        reading = (
            "A variable's share is how much of an objective's or constraint's variation involves "
            "it, over the ranges that the run explored. Variables that act together both count."
        )
        names = [name for name in analysis.sensitivity.ranked if name in analysis.distributions]
        is_bits = analysis.run.space.kind == "bit" and len(names) > _MOST_CHARTS
        charts = [
            views.variable_chart(analysis, n) for n in names[: 0 if is_bits else _MOST_CHARTS]
        ]
        parts += [_importance(analysis), tag("div", *map(draw, charts), class_="multiples")]
        if len(names) > _MOST_CHARTS:
            parts.append(grid(draw(views.overview_chart(analysis))))
        if charts:
            which = f" of the {len(charts)} that matter most" * (len(charts) < len(names))
            parts.insert(
                1, note(f"The stronger the blue, the more of the population has that value{which}.")
            )
    has_constraints = analysis.run.constraints.shape[1] > 0
    if (limits := _limits(analysis)) or has_constraints:
        feasible = draw(views.feasibility_chart(analysis)) if has_constraints else None
        parts.append(grid(limits, feasible))
    return section("Variables and limits", reading, *parts) if parts else None


def _importance(analysis: "Analysis") -> Html:
    found, ids = analysis.sensitivity, analysis.solution_ids
    ids = ids if analysis.has_front else ids[:1]
    effects = [(name, effect) for name, effect in found.effects if not effect.reason][
        :_MOST_EFFECTS
    ]
    rows = []
    for name in found.ranked:
        k, spread = found.variables.index(name), analysis.distributions.get(name)
        shares = [_share(effect, k) for _, effect in effects]
        value = range_text(analysis.variables[name], ids)
        rows.append([name, *shares, value, views.fixed_text(spread) if spread else ""])
    where = "On the front" if analysis.has_front else "In the best"
    head = ["Variable", *(name for name, _ in effects), where, "Fixed"]
    remarks: dict[str, list[str]] = {}
    for name, effect in found.effects:
        remarks.setdefault(effect.note, []).append(name)
    for name, reason in found.reasons.items():
        remarks.setdefault(f"Cannot tell: {reason}.", []).append(name)
    notes = [f"{shorten(', '.join(names), 200)}: {text}" for text, names in remarks.items()]
    if left_out := sum(not effect.reason for _, effect in found.effects) - len(effects):
        notes.append(f"analysis.json has {counted(left_out, 'more column')}.")
    return card(_folded(head, rows, "l" + "r" * len(effects) + "ll"), note(" ".join(notes)))


def _share(effect: Effect, k: int) -> Html:
    if math.isnan(effect.shares[k]):
        return join("cannot tell")
    is_unsure = effect.high[k] - effect.low[k] > _UNSURE
    text = f"{percent(effect.low[k])} to {percent(effect.high[k])}" if is_unsure else None
    return share_bar(effect.shares[k], text)


def _folded(head: Sequence[str], rows: Sequence[Sequence[object]], align: str) -> Html:
    if len(rows) <= _MOST_ROWS + 3:
        return table(head, rows, align)
    rest = tag("summary", f"{len(rows) - _MOST_ROWS:,} more"), table(head, rows[_MOST_ROWS:], align)
    return join(table(head, rows[:_MOST_ROWS], align), tag("details", *rest))


def _limits(analysis: "Analysis") -> Html | None:
    limits = [x for x in analysis.limits if "bound" not in x.kind or x.share >= _LEAST_AT_A_BOUND]
    if not limits:
        return None
    has_front = analysis.has_front
    rows = []
    for limit in sorted(limits, key=lambda limit: -np.nan_to_num(limit.share)):
        what = f"{limit.kind} {number(limit.bound, 6)}" if "bound" in limit.kind else limit.kind
        is_at = {1.0: "yes", 0.0: "no"}.get(limit.share, "–")
        rows.append(
            [limit.name, what, share_bar(limit.share) if has_front else is_at, number(limit.slack)]
        )
    head = ["Front at it", "Median room"] if has_front else ["Best at it", "Room"]
    reading = (
        f"At a limit means within {percent(margin_of(analysis.run))} of the variable's range, or "
        "of the constraint's usual size at the start. Bounds that few or none reach are left out."
    )
    return card(
        tag("h3", "Bounds and constraints"),
        _folded(["", "Limit", *head], rows, "llrr"),
        note(reading),
    )


def descent(analysis: "Analysis", steps: Sequence[Step], reading: str) -> Html:
    """The winner's line, with what changed in each step."""
    title, names = "How the winner came to be", analysis.run.objectives.names[:3]
    if not steps:
        return section(title, reading)
    rows = []
    for step in steps:
        values = zip(step.fitness[: len(names)], step.gain, strict=False)
        cells = [text for value, gain in values for text in (number(value, 6), _gain(gain))]
        change = step.change.summary or ("" if step is steps[0] else "nothing")
        rows.append(
            [
                link(step.id),
                f"{step.generation:,}",
                step.operator,
                *cells,
                join(change, _detail(step)),
            ]
        )
    head = ["Id", "Born", "Operator", *(text for name in names for text in (name, "Gain"))]
    if analysis.run.objectives.count > len(names):
        reading += f" These are the first {len(names)} objectives."
    if analysis.has_front:
        reading += " The winner is the compromise on the front."
    listing = table([*head, "What changed"], rows, "rrl" + "rr" * len(names) + "l")
    return section(title, reading, tag("div", listing, class_="card descent"))


def _gain(gain: float) -> Html:
    if math.isnan(gain):
        return Html()
    return tag("span", "+" * bool(gain > 0) + number(gain, 3), class_="added" if gain > 0 else None)


def _detail(step: Step) -> Html | None:
    if not (lines := step.change.detail):
        return None
    is_diff = lines[0].startswith("@@")
    shown = [
        tag(
            "span",
            shorten(line.expandtabs(4), _LONGEST_LINE),
            class_=_DIFF_CLASSES.get(line[:1]) if is_diff else None,
        )
        for line in lines[:_MOST_DETAIL_LINES]
    ]
    if len(lines) > len(shown):
        shown.append(tag("span", f"… {counted(len(lines) - len(shown), 'more line')}"))
    if len(lines) <= _MOST_OPEN_LINES and max(map(len, lines)) <= _MOST_OPEN_CHARACTERS:
        return tag("pre", *shown)
    return tag("details", tag("summary", "diff" if is_diff else "expression"), tag("pre", *shown))
