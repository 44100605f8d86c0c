"""The report's sections below the views."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from evotrace import views
from evotrace._markup import Html, join, tag
from evotrace._text import counted, number
from evotrace.analysis import MEANINGS, shared_provenance, store_name
from evotrace.model import Run
from evotrace.report._html import (
    Draw,
    card,
    chart,
    grid,
    note,
    section,
    share_bar,
    swatch,
    table,
    tiles,
)
from evotrace.views import account_colours, map_label

if TYPE_CHECKING:
    from evotrace.analysis import Analysis, Map

_MOST_OPERATORS = 30
_MOST_EXTRAS = 12
_HE_FEATURES = {
    "fdc": ("Fitness-distance correlation", "Near 1, fitness worsens steadily away from the best."),
    "disp": ("Dispersion", "Near 0, the best points lie together, as in a single funnel."),
    "evo": ("Evolvability", "The mean gain from a move to the nearest point, in deviations."),
    "pc": ("Convexity", "The share of pairs whose middle is better than their chord."),
    "ent": ("Entropy", "Of the fitness values, in nats. Higher is more spread out."),
}


def progress(analysis: "Analysis", draw: Draw) -> Html:
    """The charts over generations."""
    extras = [column for column in views.extra_columns(analysis.run) if column.categories is None]
    charts = [
        *([views.hypervolume_chart(analysis)] if analysis.run.objectives.is_pareto else []),
        views.fitness_chart(analysis),
        views.diversity_chart(analysis),
        views.exploration_chart(analysis, analysis.map),
        views.index_chart(analysis),
        *(views.extra_chart(analysis, column) for column in extras[:_MOST_EXTRAS]),
    ]
    reading = "The upright line marks the slider's generation. Click a chart to move it."
    if len(extras) > _MOST_EXTRAS:
        reading += f" plots.plot_extra draws {counted(len(extras) - _MOST_EXTRAS, 'more extra')}."
    return section("Progress", reading, grid(*map(draw, sorted(charts, key=lambda c: c.is_empty))))


def operators(analysis: "Analysis", draw: Draw) -> Html:
    """What each operator produced, and where the winner came from."""
    accounts = analysis.operators
    if not accounts.rows:
        return section("Operators and ancestry", accounts.reason or "")
    colours = account_colours(analysis.run, [row.name for row in accounts.rows])
    rows = [
        (
            join(swatch(colours[row.name]), row.name),
            f"{row.uses:,}",
            *(share_bar(row.shares[key]) for key in MEANINGS),
            "–" if math.isnan(row.added) else f"{row.added:+.1%}",
            share_bar(row.ancestry),
        )
        for row in accounts.rows[:_MOST_OPERATORS]
    ]
    head = ["Operator", "Children", *map(str.capitalize, MEANINGS), "Added", "Ancestry"]
    meanings = "; ".join(f"{text} ({key})" for key, text in MEANINGS.items())
    hidden = len(accounts.rows) - len(rows)
    remarks = [f"{hidden:,} more are in analysis.json." if hidden else "", accounts.reason or ""]
    return section(
        "Operators and ancestry",
        accounts.caveat,
        card(
            table(head, rows),
            note(
                f"Shares of each operator's children that {meanings}. "
                "Added is how many more improved than of those made in the same way without it. "
                "Ancestry is the share of the winner's ancestors that it had a part in."
            ),
            note(" ".join([_descent(analysis), *remarks]).strip()),
        ),
        grid(draw(views.operator_chart(analysis)), draw(views.founders_chart(analysis))),
    )


def _descent(analysis: "Analysis") -> str:
    ancestry = analysis.ancestry
    if not len(ancestry.line):
        return ancestry.reason or ""
    whose = "With the rest of the front, it" if analysis.has_front else "It"
    if analysis.run.archive is not None:
        whose = "With the other elites, it"
    return (
        f"The winner, individual {ancestry.winner}, was born in generation {ancestry.born:,}, "
        f"{counted(len(ancestry.line) - 1, 'step')} from a founder. {whose} descends from "
        f"{ancestry.winner_founders:,} of {counted(ancestry.founders or 0, 'founder')}. "
        f"{ancestry.reason or ''}"
    )


def distortion(analysis: "Analysis", maps: Sequence["Map"]) -> Html:
    """How far each map can be trusted."""
    measures = {
        "stress": ("Stress", "The error in all distances; 0 is exact."),
        "trustworthiness": ("Trustworthiness", "At 1, neighbours on the map are true ones."),
        "movement_correlation": ("Movement correlation", "At 1, the best's steps are to scale."),
        "rate_rmse": ("Exploration rate error", "The RMSE between the two rates; 0 is exact."),
    }
    names = [map_label(m.method, m.generations, analysis.run.n_generations) for m in maps]

    def remark(key: str, reading: str = "") -> Html:
        return note(" ".join([reading, maps[0].notes.get(key, "")]).strip())

    rows = [
        (join(title, remark(key, reading)), *(_fixed(getattr(m, key)) for m in maps))
        for key, (title, reading) in measures.items()
    ]
    return section(
        "Map distortion",
        "Two dimensions cannot hold every distance. These figures say how much the maps lose.",
        grid(
            card(table(["", *names], rows), remark("coordinates")),
            chart(views.movement_chart(analysis.map)),
        ),
    )


def _fixed(value: float) -> str:
    return number(value) if math.isnan(value) else f"{value:.3f}"


def features(analysis: "Analysis") -> Html:
    """He et al.'s five features, and the other sets behind a fold."""
    values = analysis.features

    def reason(name: str) -> str:
        return f"Undefined: {values.reasons[name]}." if name in values.reasons else ""

    five = [
        (f"{title} ({name})", number(values[name], 3), reason(name) or reading)
        for name, (title, reading) in _HE_FEATURES.items()
        if name in values
    ]
    others = [name for name in values if name not in _HE_FEATURES]
    rows = [(tag("code", name), number(values[name])) for name in others if not reason(name)]
    gaps = [
        note(f"{why} {', '.join(names)}.")
        for why, names in groupby(sorted(filter(reason, others), key=reason), reason)
    ]
    fold = tag(
        "details",
        tag("summary", f"{len(others)} more features: flacco's sets, and evotrace's shape set"),
        tag("div", table([], rows), class_="columns"),
        *gaps,
    )
    return section(
        "Landscape features",
        " ".join(values.notes),
        tiles(five),
        card(fold),
    )


def provenance(run: Run, *more: object) -> Html:
    """What was run, and when."""
    facts = {"store": f"{store_name(run.path)}, run {run.number}", **run.summary()}
    facts.pop("caveats", None)  # They are at the top.
    for name, value in shared_provenance(run.provenance).items():
        if isinstance(value, dict):
            value = [f"{package} {version}" for package, version in value.items()]
        facts[name] = ", ".join(map(str, value)) if isinstance(value, list) else value
    reading = (
        "What was run, and with which versions. The command line, folders and host are left out "
        "so that this page can be shared. The command evotrace info shows them."
    )
    rows = [tag("div", tag("dt", name), tag("dd", text)) for name, text in facts.items() if text]
    return section("Provenance", reading, card(tag("dl", *rows, class_="facts"), *more))
