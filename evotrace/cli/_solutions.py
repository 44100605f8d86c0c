"""The best design, and what the run says of its variables, in the terminal."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from evotrace._text import visible
from evotrace.analysis import Analysis
from evotrace.analysis.solutions import answers
from evotrace.views import best_design


def print_solutions(console: Console, analysis: Analysis) -> None:
    if (design := best_design(analysis)) is None:
        return
    born = f"  individual {design.id}, from generation {analysis.run.born[design.id]:,}"
    console.print(Text.assemble((f"\n{design.title}", "bold"), (born, "dim")))
    if design.note:
        console.print(design.note, style="yellow")
    console.print(_grid([row for group in design.values for row in [*group, ("", "")]][:-1]))
    for line in design.genome:
        console.print(visible(line), soft_wrap=True)
    if found := answers(analysis):
        console.print()
        console.print(_grid(list(found.items())))


def _grid(rows: list[tuple[str, str]]) -> Table:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim", overflow="fold", max_width=40)
    grid.add_column(overflow="fold")
    for name, value in rows:
        grid.add_row(visible(name), visible(value))
    return grid
