"""The page of a study, which leads to a page for each problem."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from evotrace import views
from evotrace._markup import Html, join, tag
from evotrace._text import counted
from evotrace.analysis.study import Study
from evotrace.report import _comparison_parts as parts
from evotrace.report import _html as html
from evotrace.views import Table


def render_study(
    study: Study, tables: Mapping[str, Table], links: Mapping[str, str], files: Sequence[str]
) -> str:
    """The whole page. ``links`` has the path of each problem's page."""

    def card(name: str, is_open: bool = True) -> Html | None:
        if name not in tables or not tables[name].rows:
            return None
        table = parts.table(tables[name], study, links)
        return html.card(
            table if is_open else tag("details", tag("summary", tables[name].title), table)
        )

    sections = [
        html.section(
            "Ranks",
            "Each problem counts once, whatever the scale of its fitness.",
            html.grid(card("ranks"), _diagram(study)),
            card("pairs", is_open=False),
        ),
        html.section(
            "Problems",
            "A problem's name leads to its own page, with its behaviour and its runs.",
            card("results"),
            card("igd_plus"),
        ),
        _why(study, links),
        html.section(
            "Targets reached",
            "The empirical cumulative distribution function (ECDF) of running times: how many of "
            "the targets a run has reached, on average over the problems. Higher is better.",
            html.grid(*map(html.chart, views.study_ecdf_charts(study).values())),
            card("ert", is_open=False),
        ),
        _convergence(study, links),
        parts.downloads(files),
    ]
    sizes = [
        counted(len(own), noun)
        for own, noun in ((study.groups, "group"), (study.problems, "problem"))
    ]
    facts = f"{counted(len(study.runs), 'run')} of {sizes[0]} on {sizes[1]}"
    chips = {
        name: ", ".join(tags) for name, tags in (("by", study.by), ("across", study.across)) if tags
    }
    header = html.header(study.verdict, facts, chips)
    return html.page(f"Study: {facts}", header, parts.notes(study), *sections, styles=parts.STYLES)


def _diagram(study: Study) -> Html | None:
    """The critical-difference diagram with a row for each group, which suits any name and width."""
    ranking, colours = study.ranking, views.group_colours(study.options)
    if not ranking.is_tested:
        return None
    name, last = parts.namer(study), len(study.ranks)

    def bar(start: float, stop: float, kind: str, inside: Html | None = None) -> Html:
        left, width = ((value / (last - 1)) for value in (start - 1, min(stop, last) - start))
        place = f"left:{left:.2%};width:{width:.2%}"
        return tag("i", inside, class_=kind, style=place)

    def row(label: object, *marks: Html) -> Html:
        return join(tag("div", label), tag("div", *marks, class_="track"))

    ticks = (
        tag("span", k, style=f"left:{(k - 1) / (last - 1):.2%}")
        for k in range(1, last + 1, 1 + last // 9)
    )
    rows = [row("mean rank", *ticks)]
    rows += [
        row(name(g), bar(rank, rank, "dot", html.swatch(colours[g])))
        for g, rank in study.ranks.items()
    ]
    for k, clique in enumerate(ranking.cliques):
        ends = study.ranks[clique[0]], study.ranks[clique[-1]]
        rows.append(row("" if k else "not shown to differ", bar(*ends, "clique")))
    rows.append(row("critical difference", bar(1, 1 + ranking.critical_difference, "gauge")))
    reading = (
        "A dark bar spans groups whose mean ranks are not shown to differ. By Nemenyi's test, two "
        f"must be at least {ranking.critical_difference:.2f} apart."
    )
    diagram = tag("div", *rows, class_="diagram", role="img", aria_label=reading)
    return tag(
        "div",
        tag("h3", "Critical-difference diagram"),
        diagram,
        html.note(reading),
        class_="card",
    )


def _why(study: Study, links: Mapping[str, str]) -> Html:
    why, name = study.why, parts.namer(study)
    accounts = [
        html.card(
            tag("h3", name(label)),
            tag("p", why.account(label)),
            tag(
                "details",
                tag("summary", "Its findings and behaviour on each problem"),
                parts.table(views.standings_table(study, label), study, links),
            ),
        )
        for label in study.ordered
    ]
    features = parts.table(views.features_table(study), study, links)
    return html.section(
        "Why",
        "A problem's winners each beat another group there, and none beats them. What goes with "
        "losing suggests a cause, and does not prove one.",
        *accounts,
        html.card(
            tag("h3", "Which problems suit whom"),
            *(tag("p", rule) for rule in why.rules),
            tag("details", tag("summary", "Landscape features"), features),
        ),
    )


def _convergence(study: Study, links: Mapping[str, str]) -> Html:
    panels = [
        tag(
            "div",
            tag("h3", tag("a", chart.title, href=links[chart.title])),
            html.chart(chart if chart.is_empty else replace(chart, reading="")),
            class_="card",
        )
        for chart in views.convergence_charts(study)
    ]
    key = tag("div", *(tag("span", parts.namer(study)(g)) for g in study.groups), class_="key")
    return html.section(
        "Convergence",
        "Each group's median result so far. A band holds the middle half of its runs.",
        key,
        tag("div", *panels, class_="multiples"),
    )
