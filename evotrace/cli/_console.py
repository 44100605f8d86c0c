"""Results in the terminal. Nothing here reads markup, so users' text stays text."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from evotrace._text import number, percent, visible

if TYPE_CHECKING:
    from evotrace.analysis import Analysis

_MAX_WIDTH = 110
_MAX_OPERATORS = 8


def stdout() -> Console:
    console = Console(markup=False, highlight=False, emoji=False)
    console.width = min(console.width, _MAX_WIDTH) if console.is_terminal else _MAX_WIDTH
    return console


def stderr() -> Console:
    return Console(stderr=True, markup=False, highlight=False, emoji=False)


def table(*headers: str) -> Table:
    """A plain table. A header that ends in ``>`` has its column set to the right."""
    result = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in headers:
        name = header.removesuffix(">")
        result.add_column(name, justify="left" if name == header else "right", overflow="fold")
    return result


def pairs(facts: Mapping[str, Any]) -> Table:
    """Names beside their values; those without one are left out."""
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim", no_wrap=True)
    grid.add_column(overflow="fold")
    for name, value in facts.items():
        if value not in (None, ""):
            grid.add_row(name, visible(value))
    return grid


def print_analysis(analysis: "Analysis") -> None:
    """The verdict and findings first, then the numbers behind them."""
    from evotrace.analysis import cautions
    from evotrace.cli._solutions import print_solutions

    console, run = stdout(), analysis.run
    console.print(f"Run {run.number} of {visible(run.path)}", style="dim", soft_wrap=True)
    console.print(visible(analysis.verdict), style="bold")
    for caution in cautions(run):
        console.print(visible(caution), style="yellow")
    print_solutions(console, analysis)
    for finding in analysis.findings:
        mark, style = ("!", "bold yellow") if finding.is_alarm else ("•", "bold cyan")
        since = f"  {finding.code}, from generation {finding.generation:,}"
        console.print(Text.assemble((f"\n{mark} {finding.title}", style), (since, "dim")))
        for text in (Text(visible(finding.message)), Text(visible(finding.advice), "green")):
            console.print(Padding(text, (0, 0, 0, 2), expand=False))
    console.print()
    console.print(pairs(run.summary() | {"caveats": ""} | _measures(analysis)))
    if rows := analysis.operators.rows[:_MAX_OPERATORS]:
        shares = ("unchanged", "repeats", "improved", "survived")
        accounts = table(
            "operator", *(f"{name}>" for name in ("uses", *shares, "ancestry", "added"))
        )
        for row in rows:
            cells = [*(row.shares[name] for name in shares), row.ancestry]
            added = "–" if math.isnan(row.added) else f"{row.added:+.1%}"
            accounts.add_row(visible(row.name), f"{row.uses:,}", *map(percent, cells), added)
        console.print()
        console.print(accounts)
        console.print("These shares describe the run; they do not prove cause.", style="dim")


def _measures(analysis: "Analysis") -> dict[str, str]:
    chart = analysis.map
    distortion = {
        "stress": chart.stress,
        "trustworthiness": chart.trustworthiness,
        "movement correlation": chart.movement_correlation,
    }
    five = {name: analysis.features.get(name) for name in ("fdc", "disp", "evo", "pc", "ent")}
    features = ", ".join(_named(five))
    index = _first_to_last(analysis.exploration_index.tolist())
    repeats = " → ".join(map(percent, analysis.repeat_rate[[0, -1]]))
    return {
        "exploration": index and f"index {index} (1 is random search), repeats {repeats}",
        "diversity": _first_to_last(analysis.diversity.tolist()),
        "map": ", ".join([chart.method, *_named(distortion)]),
        "landscape": features and f"{features} (of the algorithm and the problem together)",
    }


def _first_to_last(values: list[float]) -> str:
    known = [value for value in values if not math.isnan(value)]
    return f"{number(known[0], 3)} → {number(known[-1], 3)}" if known else ""


def _named(values: Mapping[str, float | None]) -> list[str]:
    return [
        f"{name} {number(value, 3)}"
        for name, value in values.items()
        if value is not None and not math.isnan(value)
    ]
