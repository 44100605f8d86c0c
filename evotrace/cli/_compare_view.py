"""A comparison or a study in the terminal. Nothing here reads markup."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import rich.table
from rich.console import Console, ConsoleOptions, Group, RenderableType
from rich.text import Text

from evotrace import views
from evotrace._text import visible
from evotrace.analysis.comparison import Comparison
from evotrace.analysis.study import Study
from evotrace.views import Cell, Table

_NAME_WIDTH = 22
_GAP = 2


def comparison_view(compared: Comparison | Study, behaviour: bool = True) -> RenderableType:
    """The verdict, the tables and the notes, for a rich console.

    Args:
        compared: What to show.
        behaviour: Whether to include behaviour and findings, which need runs analysed.
    """
    body = _study(compared, behaviour) if isinstance(compared, Study) else _one(compared, behaviour)
    return Group(
        *_texts([compared.verdict], "bold"),
        *body,
        *_texts(compared.notes),
        *_texts(compared.failures, "red"),
    )


def _one(comparison: Comparison, behaviour: bool) -> list[RenderableType]:
    measures = comparison.results + [
        m for m in (comparison.behaviour if behaviour else []) if not m.is_flag
    ]
    tables = [views.measures_table(comparison, measures, "", with_shift=False)]
    tables += [views.findings_table(comparison)] if behaviour else []
    verdict = _texts([comparison.behaviour_verdict if behaviour else ""], "bold")
    return [*verdict, "", *(_Fitted(table) for table in tables if table.rows)]


def _study(study: Study, behaviour: bool) -> list[RenderableType]:
    tables = views.ranks_table(study), views.problems_table(study)
    parts: list[RenderableType] = ["", *map(_Fitted, tables)]
    if behaviour:
        accounts = map(study.why.account, study.ordered)
        parts += [*_texts(["Why"], "bold"), *_texts([*accounts, *study.why.rules]), ""]
    return parts


def _texts(lines: Sequence[str], style: str = "") -> Iterator[Text]:
    return (Text(visible(line), style) for line in lines if line)


class _Fitted:
    """A table in as many pieces as the console needs. Names wrap, and numbers never do."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def __rich_console__(self, _: Console, options: ConsoleOptions) -> Iterator[RenderableType]:
        table = self._table
        widest = max(len(str(cell)) for row in table.rows for cell in row[1:]) + _GAP
        names = min(max(len(row[0].text) for row in [*table.rows, *table.footer]), _NAME_WIDTH)
        for piece in table.pieces(max(1, (options.max_width - names) // widest)):
            yield from (_drawn(piece), "")
        if table.caption:
            yield Group(*_texts([table.caption], "dim"), "")


def _drawn(data: Table) -> rich.table.Table:
    table = rich.table.Table(box=None, pad_edge=False, header_style="dim")
    table.add_column(overflow="fold")
    for k in range(data.n_keys, len(data.head)):
        width = max(len(str(row[k])) for row in [*data.rows, *data.footer])
        title, side = Text(visible(data.head[k])), "left" if data.head[k] == "p" else "right"
        longest_word = max(map(len, title.plain.split()), default=0)
        width = max(width, min(len(title), 11), min(longest_word, _NAME_WIDTH))
        table.add_column(title, justify=side, overflow="fold", width=width)  # type: ignore[arg-type]
    for heading, rows in groupby([*data.rows, *data.footer], lambda row: row[: data.n_keys - 1]):
        if heading:
            table.add_row(*_texts([heading[0].text], "cyan"))
        for row in rows:
            name, *cells = row[data.n_keys - 1 :]
            table.add_row(_cell(Cell("  " * bool(heading) + name.text)), *map(_cell, cells))
    return table


def _cell(cell: Cell) -> Text:
    return Text(visible(cell), "bold" if cell.is_bold else "")
