"""What the pages of a comparison and of a study are both made of."""

from collections.abc import Callable, Mapping, Sequence
from itertools import groupby

from evotrace import views
from evotrace._markup import Html, join, tag
from evotrace._text import NO_MATHS
from evotrace.analysis.comparison import Comparison
from evotrace.analysis.study import Study
from evotrace.report import _html as html
from evotrace.views import Cell, Table

STYLES = ["comparison.css"]


def namer(compared: Comparison | Study) -> Callable[[str], Html]:
    """Shows a group's label beside its colour."""
    colours = views.group_colours(compared.options)
    return lambda label: tag("span", html.swatch(colours[label]), label, class_="name")


def table(
    data: Table, compared: Comparison | Study, links: Mapping[str, str] | None = None
) -> Html:
    """A table whose rows keep their names in sight when it scrolls, and for a screen reader."""
    group = namer(compared)

    def problem(text: str) -> Html:
        return tag("a", text, href=links[text]) if links and text in links else join(text)

    pieces = []
    for piece in data.pieces():
        keys = [
            group if title in ("group", "against") else problem
            for title in piece.head[: data.n_keys]
        ]
        head = [
            tag(
                "th",
                group(title) if data.by_group and k >= len(keys) else title,
                scope="col",
                class_="r" * (k >= len(keys)) or None,
            )
            for k, title in enumerate(piece.head)
        ]
        if data.n_keys == 2 and piece.head[0] in ("measure", "problem"):
            bodies = [
                _titled_rows(list(rows), keys)
                for _, rows in groupby(piece.rows, lambda row: row[0])
            ]
            head = head[1:]
        else:
            bodies = [tag("tbody", *(_row(row, keys) for row in piece.rows))]
        footer = (
            tag("tfoot", *(_row(row, [join]) for row in piece.footer)) if piece.footer else None
        )
        whole = tag("table", tag("thead", tag("tr", *head)), *bodies, footer)
        pieces.append(
            tag(
                "div",
                whole,
                class_="scroll named",
                tabindex=0,
                role="region",
                aria_label=data.title,
            )
        )
    return join(*pieces, html.note(data.caption))


def _titled_rows(rows: Sequence[Sequence[Cell]], keys: Sequence[Callable[[str], Html]]) -> Html:
    """Rows under a heading, which is their first cell."""
    title = tag("span", keys[0](rows[0][0].text))
    heading = tag("tr", tag("th", title, scope="rowgroup", colspan=len(rows[0]) - 1))
    return tag("tbody", heading, *(_row(row[1:], keys[1:]) for row in rows))


def _row(cells: Sequence[Cell], keys: Sequence[Callable[[str], Html]]) -> Html:
    first = tag("th", keys[0](cells[0].text), scope="row")
    names = (
        tag("td", tag("b", cell.text) if cell.is_bold else key(cell.text))
        for key, cell in zip(keys[1:], cells[1:], strict=False)
    )
    return tag(
        "tr", first, *names, *(tag("td", _value(cell), class_="r") for cell in cells[len(keys) :])
    )


def _value(cell: Cell) -> Html:
    if cell.mark == "*":
        return tag("b", str(cell), class_="significant")
    kind = {"+": "mark better", "−": "mark worse"}.get(cell.mark[:1], "mark")
    mark = tag("span", cell.mark, class_=kind) if cell.mark else None
    return join(tag("b", cell.text) if cell.is_bold else cell.text, mark)


def comparison_summary(compared: Comparison | Study) -> str:
    """The verdict and the tables of results, for a notebook."""
    if isinstance(compared, Study):
        tables = [views.ranks_table(compared), views.problems_table(compared)]
    else:
        tables = [views.measures_table(compared, compared.results, "Results")]
    return tag(
        "div",
        tag("p", tag("b", compared.verdict)),
        *(table(each, compared) for each in tables),
        *map(html.note, compared.notes + compared.failures),
        class_=NO_MATHS,
    )


def notes(compared: Comparison | Study, with_failures: bool = True) -> Html | None:
    """The failures and the notes. Ask for them last, since computing a part may add to them."""
    items = [tag("li", text, class_="failure") for text in compared.failures if with_failures]
    items += [tag("li", text) for text in compared.notes]
    return tag("ul", *items, class_="card notes") if items else None


def downloads(paths: Sequence[str]) -> Html:
    """Links to the tables and figures that lie beside the page."""
    links = [tag("li", tag("a", path, href=path)) for path in paths]
    return html.section(
        "For a paper",
        "Each table as LaTeX and CSV, and each figure as PDF. paper.tex shows them all.",
        tag("ul", *links, class_="card files"),
    )
