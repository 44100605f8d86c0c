"""``evotrace import``."""

import codecs
from collections.abc import Callable
from typing import Any

import click

from evotrace._text import counted, visible
from evotrace.cli import _options

_MOST_SHOWN = 10


def _column(flag: str, name: str, help: str, *, multiple: bool = False) -> Callable[[Any], Any]:
    return click.option(
        flag, name, multiple=multiple, metavar="COLUMN", help=help + " Repeatable." * multiple
    )


def _check_encoding(_: click.Context, __: click.Parameter, name: str) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError:
        raise click.BadParameter(f"Python knows no encoding called {name!r}.") from None


@click.command("import")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option(
    "-o", "--output", "store", default="evotrace.zarr", metavar="STORE", show_default=True,
    help="The store that the runs are added to.",
)  # fmt: skip
@click.option(
    "-t", "--tag", "tags", multiple=True, metavar="TAG=VALUE", callback=_options.parse_tags,
    help="Label the runs. Repeatable.",
)  # fmt: skip
@_column("--fitness", "fitness", "An objective.", multiple=True)
@click.option("--maximize/--minimize", default=None, help="Whether more or less is better.")
@_column(
    "--maximize-only", "maximized", "Maximise this objective, and not the rest.", multiple=True
)
@_column("--variable", "variables", "A part of the genome.", multiple=True)
@_column("--constraint", "constraints", "At most 0 is feasible.", multiple=True)
@_column("--run", "run", "It tells runs apart.", multiple=True)
@_column("--generation", "generation", "Each row's generation.")
@_column("--evaluations", "evaluations", "The calls of the objective so far.")
@_column("--id", "id", "Each individual's name or number.")
@_column("--parent", "parents", "A parent's id, or a list of them.", multiple=True)
@_column("--operator", "operator", "What made each individual.")
@_column("--text", "text", "A variable with words among its numbers.", multiple=True)
@_column("--ignore", "ignore", "Leave it out.", multiple=True)
@click.option("--rows", type=click.Choice(["evaluations", "members"]), help="What a row is.")
@click.option("--restarts", is_flag=True, help="Begin a new run where the generation goes back.")
@click.option("--bounds", nargs=2, type=float, metavar="LOWER UPPER", help="Of every variable.")
@click.option("--optimum", type=float, help="The best possible fitness.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark.")
@click.option("--header", type=click.IntRange(0), metavar="LINE", help="0 if there is none.")
@click.option("--encoding", default="utf-8", show_default=True, callback=_check_encoding)
def command(
    files: tuple[str, ...],
    store: str,
    tags: dict[str, str],
    maximize: bool | None,
    maximized: tuple[str, ...],
    bounds: tuple[float, float] | None,
    optimum: float | None,
    **given: Any,
) -> None:
    """Bring in runs that were not traced.

    A FILE is a table (CSV or Parquet) with a row for each evaluation or member, a folder of
    IOHprofiler's, or a database of Optuna's. Columns with usual names need no option.
    """
    from evotrace.cli import _console
    from evotrace.importers import Choices, import_files

    choices = Choices(maximize=maximized or maximize, **given)
    runs, summaries = import_files(files, store, choices, tags, bounds=bounds, optimum=optimum)
    console, alike = _console.stdout(), dict[str, list[str]]()
    for file, summary in summaries.items():
        alike.setdefault(str(summary), []).append(file)
    for first, *others in alike.values():
        more = f" and {counted(len(others), 'other file')}" if others else ""
        console.print(f"The columns of {visible(first)}{more}", style="bold", soft_wrap=True)
        console.print(_console.pairs(summaries[first]))
        console.print()
    table = _console.table("run>", "evaluations>", "generations>", "best", "tags")
    for run in runs[:_MOST_SHOWN]:
        facts, counts = run.summary(), (run.number, run.n_evaluations, run.n_generations)
        texts = (visible(facts.get(name, "")) for name in ("best", "tags"))
        table.add_row(*(f"{count:,}" for count in counts), *texts)
    console.print(table)
    if len(runs) > _MOST_SHOWN:
        console.print(f"… and {len(runs) - _MOST_SHOWN:,} more", style="dim")
    for message in dict.fromkeys(caveat.message for run in runs for caveat in run.caveats):
        console.print(visible(message), style="yellow")
    added = f"Added {counted(len(runs), 'run')} to {visible(store)}."
    console.print(added, style="bold", soft_wrap=True)
