"""``evotrace export``."""

import io
import sys
from pathlib import Path
from typing import Any

import click

from evotrace._text import visible
from evotrace.cli import _options


@click.command()
@click.argument("store")
@click.option(
    "--format",
    type=click.Choice(["csv", "parquet", "ioh", "alife", "stn", "stn2"]),
    default="csv",
    show_default=True,
    help="A row per individual (csv, parquet), IOHprofiler's format, the ALife phylogeny "
    "standard, or input for the STN scripts.",
)
@click.option(
    "--run", "numbers", type=int, multiple=True, help="Only this run. Repeatable. By default, all."
)
@_options.where
@click.option(
    "--by",
    multiple=True,
    metavar="TAG",
    help="One file for each value of this tag, in the folder -o. For ioh, one algorithm.",
)
@_options.across
@click.option("--genomes/--no-genomes", default=True, help="Whether to include the genomes.")
@_options.cell_size
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    help="The file or folder to write. By default, stdout.",
)
@click.option("--force", is_flag=True, help="Replace a file that exists.")
def export(
    store: str,
    format: str,
    numbers: tuple[int, ...],
    where: dict[str, str],
    by: tuple[str, ...],
    across: tuple[str, ...],
    genomes: bool,
    cell_size: float | None,
    output: Path | None,
    force: bool,
) -> None:
    """Write runs in a format that other tools read."""
    from evotrace import open_run
    from evotrace.analysis import exporting

    runs = [open_run(store, number) for number in numbers] or store
    if output is not None:
        done = exporting.export(
            runs,
            output,
            format,
            where=where,
            by=by or None,
            across=across or None,
            genomes=genomes,
            cell_size=cell_size,
            overwrite=force,
        )
    elif by or format == "ioh":
        cause = "--by" if by else "--format ioh"
        raise click.UsageError(f"{cause} writes several files, so it needs a folder: add -o DIR.")
    elif format == "parquet":
        raise click.UsageError("Parquet is not text, so it needs a file: add -o FILE.")
    else:
        done = exporting.prepare(runs, format, where, None, across or None, genomes, cell_size)
        done.writers[""](_Terminal() if sys.stdout.isatty() else sys.stdout.buffer)
        sys.stdout.flush()
    for line in done.notes + done.failures:
        click.echo(visible(line), err=True)
    if done.failures:
        sys.exit(1)


class _Terminal(io.BytesIO):
    """Shows what is written to it, with control codes spelled out."""

    def write(self, piece: Any) -> int:
        lines = piece.decode().replace("\r\n", "\n").expandtabs().split("\n")
        click.echo("\n".join(map(visible, lines)), nl=False)
        return len(piece)
