"""The page that compares groups of runs."""

import base64
import io
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure

from evotrace._files import check_targets, signed_json, write_files
from evotrace._markup import Html, join, tag
from evotrace._text import NO_MATHS, counted
from evotrace.analysis._sharing import store_names
from evotrace.analysis.comparison import Comparison, Measure
from evotrace.analysis.comparison._behaviour import LABELS
from evotrace.analysis.comparison._network import MOST_STEPS
from evotrace.plots import _comparison as plots
from evotrace.report import _html as html
from evotrace.report._comparison_rows import key_to, rows_of
from evotrace.views import BEST, MUTED

PAGE, DATA = "comparison.html", "comparison.json"
_MOST_PANELS = 12


def save_comparison(comparison: Comparison, directory: Path) -> Path:
    """Write the page and its JSON, and return the page's path."""
    check_targets(directory, (PAGE, DATA))
    data = signed_json(comparison.to_dict())
    write_files(directory, {PAGE: render_comparison(comparison).encode(), DATA: data})
    return directory / PAGE


def comparison_summary(comparison: Comparison) -> str:
    """The verdict and the table of results, for a notebook."""
    return tag(
        "div",
        tag("p", tag("b", comparison.verdict)),
        _table(comparison, comparison.results),
        *map(html.note, comparison.notes + comparison.failures),
        class_=NO_MATHS,
    )


def render_comparison(comparison: Comparison) -> str:
    """The whole page."""
    sections = [
        _results(comparison),
        _behaviour(comparison),
        _map(comparison),
        _network(comparison),
        _runs(comparison),
    ]
    # The notes come after the sections, since computing those may add to them.
    notes = [tag("li", text, class_="failure") for text in comparison.failures]
    notes += [tag("li", text) for text in comparison.notes]
    facts = f"{counted(len(comparison.runs), 'run')} in {counted(len(comparison.groups), 'group')}"
    chips = {"by": ", ".join(comparison.by)} if comparison.by else {}
    best = comparison.results[0]
    tiles = [
        (
            row.group,
            row.median,
            f"median {best.label} of {counted(len(comparison.groups[row.group]), 'run')}",
        )
        for row in rows_of(comparison, best)[:_MOST_PANELS]
    ]
    return html.page(
        f"Comparison of {facts}",
        html.header(comparison.verdict, facts, chips),
        html.tiles(tiles),
        tag("ul", *notes, class_="card notes") if notes else None,
        *sections,
        styles=["comparison.css"],
    )


def _name(comparison: Comparison, label: str) -> Html:
    return join(html.swatch(plots.group_colours(comparison)[label]), label)


def _table(comparison: Comparison, measures: Sequence[Measure]) -> Html:
    head = ["", "group", "median", "middle half", "shift", "A", "p"]
    rows = []
    for measure in measures:
        for index, row in enumerate(rows_of(comparison, measure)):
            label = tag("code" if measure.is_flag else "b", measure.label) if index == 0 else ""
            p = tag("b", row.p, " *", class_="significant") if row.is_significant else row.p
            name = _name(comparison, row.group)
            rows.append([label, name, row.median, row.quartiles, row.shift, row.superiority, p])
    if not comparison.result_differences:
        return html.table(head[:4], [row[:4] for row in rows], "llrr")
    key = f"Shift is the typical difference from a run of {comparison.leader}. {key_to(comparison)}"
    return join(html.table(head, rows, "llrrrrr"), html.note(key))


def _results(comparison: Comparison) -> Html:
    charts = [plots.fixed_budget_chart, plots.fixed_target_chart, plots.ecdf_chart]
    return html.section(
        "Results",
        f"What each run achieved within {comparison.budget:,} evaluations. "
        "A band around a line holds the middle half of its runs.",
        html.grid(*(html.chart(chart(comparison)) for chart in charts)),
        html.card(_table(comparison, comparison.results)),
    )


def _behaviour(comparison: Comparison) -> Html:
    return html.section(
        "Behaviour",
        f"{comparison.behaviour_verdict} The table has each run's mean within the budget, and "
        "how many runs have each finding. A difference here need not be the cause of a result.",
        html.grid(*(html.chart(plots.behaviour_chart(comparison, name)) for name in LABELS)),
        html.card(_table(comparison, comparison.behaviour)),
    )


def _image(draw: Callable[..., object], size: tuple[float, float], description: str) -> Html:
    """A figure as an inline picture. Users' text stays outside it, where any script shows."""
    figure, content = Figure(size, layout="constrained"), io.BytesIO()
    draw(ax=figure.add_subplot(), labelled=False)
    figure.savefig(content, format="png", dpi=170)
    source = "data:image/png;base64," + base64.b64encode(content.getvalue()).decode()
    return tag("img", src=source, alt=description)


def _map(comparison: Comparison) -> Html:
    if (shared := comparison.map) is None:
        return html.section("Shared map", plots.NO_SHARED_SPACE)
    labels = sorted(comparison.groups, key=lambda label: label != comparison.leader)
    panels = [
        html.card(
            tag("h3", _name(comparison, label)),
            _image(partial(plots.plot_shared_map, comparison, label), (5, 4), "Map of one group"),
        )
        for label in labels[:_MOST_PANELS]
    ]
    rough = ", so read it as a rough guide" if shared.stress > 0.2 else ""
    hidden = f" {len(labels) - _MOST_PANELS} groups have no panel." * (len(labels) > _MOST_PANELS)
    return html.section(
        "Shared map",
        f"{len(shared.run):,} individuals, sampled evenly from the runs and placed together by "
        f"their {shared.distance} distance. Later ones are darker, rings mark each run's best, and "
        f"other groups are grey. The map's stress is {shared.stress:.2f}{rough}.{hidden}",
        tag("div", *panels, class_="grid maps"),
    )


def _network(comparison: Comparison) -> Html:
    title = "Search trajectory network"
    if (network := comparison.network) is None:
        return html.section(title, plots.NO_SHARED_SPACE)
    key = [tag("span", _name(comparison, label)) for label in network.visits]
    key += [tag("span", html.swatch(MUTED), "several groups"), tag("span", "■ start")]
    key += [tag("span", "▼ end"), tag("span", tag("span", "★", style=f"color:{BEST}"), " best")]
    picture = _image(partial(plots.plot_network, comparison), (12, 5.2), title)
    head = ["group", "locations", "moves", "shared locations", "best locations", "other end points"]
    rows = [
        [_name(comparison, label), *(f"{count:,}" for count in counts.values())]
        for label, counts in network.counts().items()
    ]
    return html.section(
        title,
        f"Where each run's best member went, in up to {MOST_STEPS} steps. Each run has a lane, and "
        f"better locations are lower. Lanes meet where runs share a location. {network.note}",
        html.card(tag("div", *key, class_="key"), tag("div", picture, class_="scroll wide")),
        html.card(html.table(head, rows)),
    )


def _runs(comparison: Comparison) -> Html:
    best = comparison.results[0]
    findings = [measure for measure in comparison.behaviour if measure.is_flag]
    stores = store_names(run.path for run in comparison.runs)
    rows = []
    for label, members in comparison.groups.items():
        for k in members:
            run = comparison.runs[k]
            rows.append(
                [
                    _name(comparison, label),
                    f"{stores[run.path]}, {run.number}",
                    ", ".join(f"{n}={v}" for n, v in run.tags.items() if n not in comparison.by),
                    run.status,
                    f"{run.n_evaluations:,}",
                    f"{best.values[k]:.8g}",
                    ", ".join(measure.name for measure in findings if measure.values[k] == 1),
                ]
            )
    head = ["group", "store, run", "tags", "status", "evaluations", best.label, "findings"]
    listing = tag(
        "details", tag("summary", counted(len(rows), "run")), html.table(head, rows, "llllrrl")
    )
    return html.section(
        "Runs", "For one run's own report: evotrace analyze STORE --run N", html.card(listing)
    )
