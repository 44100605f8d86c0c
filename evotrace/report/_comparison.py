"""The page that compares groups of runs on one problem."""

import base64
import io
import shlex
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from matplotlib.figure import Figure

from evotrace import plots, views
from evotrace._markup import Html, join, tag, with_code
from evotrace._text import counted, number
from evotrace.analysis import store_names
from evotrace.analysis.comparison import (
    BEHAVIOUR_LABELS,
    MOST_STEPS,
    Behaviour,
    Comparison,
    digits_for,
)
from evotrace.report import _comparison_parts as parts
from evotrace.report import _html as html
from evotrace.views import BEST, MUTED

#: The path of a run's report, by its store and number.
RunLinks = Mapping[tuple[str, int], str]
_MOST_PANELS = 24


def render_comparison(
    comparison: Comparison,
    reports: RunLinks,
    files: Sequence[str] = (),
    within: tuple[str, str] | None = None,
) -> str:
    """The whole page.

    Args:
        comparison: What to show.
        reports: The runs that have a report.
        files: The tables and figures beside the page.
        within: For a problem of a study, its name and the path of the study's page.
    """
    sections = [_results(comparison), _behaviour(comparison)]
    sections += [] if within else [_map(comparison), _network(comparison)]
    sections += [_runs(comparison, reports)] + ([parts.downloads(files)] if files else [])
    facts = f"{counted(len(comparison.runs), 'run')} in {counted(len(comparison.groups), 'group')}"
    chips = {"problem": within and within[0], "by": ", ".join(comparison.by)}
    best = comparison.results[0]
    samples = comparison.samples(best)
    digits = digits_for(sample.quartiles[1] for sample in samples.values())
    tiles = [
        (
            label,
            number(samples[label].quartiles[1], digits),
            f"median {best.label} of {counted(len(samples[label].values), 'run')}",
        )
        for label in comparison.ordered
    ]
    return html.page(
        within[0] if within else f"Comparison of {facts}",
        within and tag("nav", tag("a", "← All problems", href=within[1])),
        html.header(
            comparison.verdict, facts, {name: text for name, text in chips.items() if text}
        ),
        html.tiles(tiles),
        parts.notes(comparison, with_failures=not within),
        *sections,
        styles=parts.STYLES,
    )


def _results(comparison: Comparison) -> Html:
    results, times = views.comparison_tables(comparison).values()
    return html.section(
        "Results",
        f"What each run achieved within {comparison.axis.amount(comparison.budget)}. "
        "A band around a line holds the middle half of its runs.",
        html.grid(*map(html.chart, views.result_charts(comparison).values())),
        html.card(parts.table(results, comparison)),
        html.card(tag("details", tag("summary", times.title), parts.table(times, comparison)))
        if times.rows
        else None,
    )


def _behaviour(comparison: Comparison) -> Html:
    means = [measure for measure in comparison.behaviour if not measure.is_flag]
    tables = views.measures_table(comparison, means, "Behaviour"), views.findings_table(comparison)
    return html.section(
        "Behaviour",
        f"{comparison.behaviour_verdict} The tables have each run's mean within the budget, and "
        "how many runs have each finding by then. A difference here need not cause a result.",
        html.grid(*(html.chart(views.behaviour_chart(comparison, m)) for m in BEHAVIOUR_LABELS)),
        *(html.card(parts.table(table, comparison)) for table in tables if table.rows),
    )


def _image(
    draw: Callable[..., object], size: tuple[float, float], description: str, has_axes: bool = False
) -> Html:
    """A figure as an inline picture. Users' text stays outside it, where any script shows."""
    figure, content = Figure(size, layout="constrained" if has_axes else None), io.BytesIO()
    draw(ax=figure.add_subplot() if has_axes else figure.add_axes((0, 0, 1, 1)), labelled=False)
    figure.savefig(content, format="png", dpi=150, pil_kwargs={"compress_level": 3})
    source = "data:image/png;base64," + base64.b64encode(content.getvalue()).decode()
    return tag("img", src=source, alt=description)


def _map(comparison: Comparison) -> Html:
    if (shared := comparison.map) is None:
        return html.section("Shared map", views.NO_SHARED_SPACE)
    labels = comparison.ordered
    panels = [
        html.card(
            tag("h3", parts.namer(comparison)(label)),
            _image(partial(plots.plot_shared_map, comparison, label), (5, 4), f"Map of {label}"),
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
        return html.section(title, views.NO_SHARED_SPACE)
    key = [tag("span", parts.namer(comparison)(label)) for label in network.visits]
    key += [tag("span", html.swatch(MUTED), "several groups"), tag("span", "■ start")]
    key += [tag("span", "▼ end"), tag("span", tag("span", "★", style=f"color:{BEST}"), " best")]
    picture = _image(partial(plots.plot_network, comparison), (12, 5.2), title, has_axes=True)
    head = ["group", "locations", "moves", "shared locations", "best locations", "other end points"]
    rows = [
        [parts.namer(comparison)(label), *(f"{count:,}" for count in counts.values())]
        for label, counts in network.counts().items()
    ]
    return html.section(
        title,
        f"Where each analysed run's best went, in up to {MOST_STEPS} steps. Each has a lane, and "
        f"better locations are lower. Lanes meet where runs share a location. {network.note}"
        + " It shows the first instance."
        * bool(comparison.cohort.instances.any()),
        html.card(
            tag("div", *key, class_="key"), tag("div", picture, class_="scroll wide", tabindex=0)
        ),
        html.card(html.table(head, rows)),
    )


def _runs(comparison: Comparison, reports: RunLinks) -> Html:
    best, cohort, name = comparison.results[0], comparison.cohort, parts.namer(comparison)
    entries = cohort.complete + cohort.cut_short
    stores = store_names(entry.run.path for entry in entries)
    results = [number(value, 10) for value in best.values.tolist()] + ["–"] * len(cohort.cut_short)
    behaviours = comparison.behaviours + [None] * len(cohort.cut_short)
    rows, links = [], []
    for k in sorted(
        range(len(entries)), key=lambda k: comparison.options.labels.index(entries[k].group)
    ):
        run, label = entries[k].run, entries[k].group
        title: object = f"run {run.number}" + f" of {stores[run.path]}" * (len(stores) > 1)
        if path := reports.get((run.path, run.number)):
            title = tag("a", title, href=path)
            links.append(tag("li", title, ", ", name(label), f": {best.label} {results[k]}"))
        command = shlex.join(["evotrace", "analyze", stores[run.path], "--run", str(run.number)])
        tags = ", ".join(f"{n}={v}" for n, v in run.tags.items() if n not in comparison.by)
        cells = [name(label), tags, run.status, f"{run.n_evaluations:,}", results[k]]
        rows.append([title, *cells, _diagnosis(behaviours[k], command)])
    head = ["run", "group", "tags", "status", "evaluations", best.label, "findings"]
    listing = tag("summary", f"All {counted(len(rows), 'run')}"), html.table(head, rows, "llllrrl")
    return html.section(
        "Runs",
        "A run's findings open to show its advice, and the command for its full report. "
        "--reports N writes that report for N runs, the most typical first.",
        html.card(tag("h3", "Reports"), tag("ul", *links)) if links else None,
        html.card(tag("details", *listing, class_="runs")),
    )


def _diagnosis(behaviour: Behaviour | None, command: str) -> Html:
    if behaviour is None:
        return tag("details", tag("summary", "not analysed"), tag("p", tag("code", command)))
    codes = ", ".join(finding.code for finding in behaviour.findings) or "none"
    texts = [
        join(tag("b", own.title), with_code(f": {own.message} {own.advice}"))
        for own in behaviour.findings
    ]
    paragraphs = (tag("p", text) for text in [behaviour.verdict, *texts, tag("code", command)])
    return tag("details", tag("summary", codes), *paragraphs)
