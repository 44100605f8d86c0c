"""``evotrace compare``."""

from pathlib import Path
from typing import Any

import click

from evotrace._text import visible
from evotrace.cli import _options


@click.command()
@click.argument("stores", metavar="STORE...", nargs=-1, required=True)
@click.option(
    "--by",
    multiple=True,
    metavar="TAG",
    help="Group by this tag or setting. Repeatable. By default, by whatever sets the runs apart.",
)
@_options.across
@_options.where
@click.option(
    "--budget",
    type=int,
    help="Compare after this many evaluations. By default, the most that every group was given.",
)
@click.option(
    "--target",
    "targets",
    type=float,
    multiple=True,
    help="A fitness to reach, or an error where results are errors. Repeatable.",
)
@click.option(
    "--precision", type=float, help="Errors up to this size count as 0.  [default: 1e-8 in a study]"
)
@click.option(
    "--reference", metavar="GROUP", help="The group that a study's tables set the others against."
)
@click.option(
    "--analysed",
    default=100,
    show_default=True,
    help="About how many runs' behaviour is analysed. Results cover every run.",
)
@click.option("--reports", type=int, help="How many runs also get their own report.")
@click.option(
    "--level", default=0.05, show_default=True, help="The accepted chance of a false claim."
)
@click.option("--distance", help="The distance between genomes.")
@_options.cell_size
@click.option("--quick", is_flag=True, help="Print the results only: no behaviour, and no files.")
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path, file_okay=False),
    help="The folder for the page, its JSON, tables and figures.  [default: STORE-report, here]",
)
@_options.as_json
@_options.jobs
@_options.scheduler
def compare(
    stores: tuple[str, ...],
    by: tuple[str, ...],
    across: tuple[str, ...],
    targets: tuple[float, ...],
    reports: int | None,
    quick: bool,
    output: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Compare groups of runs, in results and in behaviour, on one problem or many."""
    if quick and (output or as_json):
        raise click.UsageError("--quick prints a table only, so it cannot go with -o or --json.")
    import evotrace
    from evotrace._files import signed_json
    from evotrace.cli._compare_view import comparison_view
    from evotrace.cli._console import stdout

    comparison = evotrace.compare(
        stores, by or None, across=across or None, targets=targets or None, **options
    )
    if as_json:
        if output:
            comparison.save(output, reports=reports)
        return click.echo(signed_json(comparison.to_dict()), nl=False)
    if quick:
        return stdout().print(comparison_view(comparison, behaviour=False))
    page = comparison.save(output or _options.default_folder(stores[0]), reports=reports)
    stdout().print(comparison_view(comparison))
    return click.echo(f"\nPage: {visible(page)}")
