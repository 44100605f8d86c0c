"""``evotrace analyze``."""

import functools
import json
from pathlib import Path
from typing import Any

import click

from evotrace._text import visible
from evotrace.cli import _options
from evotrace.cli._process import collecting_seldom
from evotrace.errors import EvotraceError


def _parse_range(context: click.Context, option: click.Parameter, text: str | None) -> slice | None:
    try:
        start, stop = (int(end) if end else None for end in (text or ":").split(":"))
    except ValueError:
        raise click.BadParameter(
            f"expected START:STOP, such as 50:100 or 50:; got {text!r}."
        ) from None
    return None if text is None else slice(start, stop)


@click.command()
@click.argument("store")
@click.option("--run", "number", type=int, help="The run's number.  [default: the newest]")
@click.option("--all", "every_run", is_flag=True, help="Every run, each into DIR/run-N.")
@click.option(
    "-o", "--output", type=click.Path(file_okay=False, path_type=Path), metavar="DIR",
    help="Where the report goes.  [default: STORE-report/run-N, here]",
)  # fmt: skip
@click.option(
    "--method", type=click.Choice(["guided", "mds", "pca", "tsne", "umap"]), default="guided",
    show_default=True, help="The map.",
)  # fmt: skip
@click.option("--seed", type=click.IntRange(0), default=0, help="For the map and samples.")
@click.option("--distance", metavar="NAME", help="[default: the one that fits the genomes]")
@click.option(
    "--threshold", type=float, help="Novelty that counts as exploring.  [default: median]"
)
@click.option("--generations", metavar="START:STOP", callback=_parse_range, help="Map only these.")
@click.option("--exact", is_flag=True, help="Measure every birth and gene of a large run.")
@_options.jobs
@_options.scheduler
@_options.as_json
def analyze(
    store: str,
    number: int | None,
    every_run: bool,
    output: Path | None,
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Map and measure a run, say why it stalled, and write a report."""
    if every_run and number is not None:
        raise click.UsageError("Give either --run or --all.")
    folder = output or _options.default_folder(store)
    if every_run:
        return _analyze_all(store, folder.absolute(), options, jobs, scheduler, as_json)
    click.get_current_context().with_resource(collecting_seldom())

    import evotrace

    run = evotrace.open_run(store, number)
    analysis = evotrace.analyze(run, **options)
    report = analysis.save(output or folder / f"run-{run.number}")
    if as_json:
        return click.echo(json.dumps(analysis.to_dict(), indent=2))

    from evotrace.cli._console import print_analysis

    print_analysis(analysis)
    return click.echo(f"\nReport: {visible(report)}")


def _analyze_all(
    store: str,
    folder: Path,
    options: dict[str, Any],
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
) -> None:
    from evotrace.analysis import Failure, map_tasks
    from evotrace.cli._console import stdout, table
    from evotrace.store import Store

    opened = Store(store)
    if not (numbers := opened.numbers):
        raise EvotraceError(f"{store} holds no runs yet.")
    task = functools.partial(_analyze_one, opened.path, folder, options)
    results = map_tasks(task, numbers, jobs=jobs, scheduler=scheduler, description="Analysing")
    failed = {n: r.message for n, r in zip(numbers, results, strict=True) if isinstance(r, Failure)}
    done = {n: r for n, r in zip(numbers, results, strict=True) if not isinstance(r, Failure)}
    if as_json:
        everything = [
            done[n][1] if n in done else {"run": {"number": n}, "error": failed[n]} for n in numbers
        ]
        click.echo(json.dumps(everything, indent=2))
    elif done:
        listing = table("run>", "tags", "best", "findings")
        for number, (cells, _) in done.items():
            listing.add_row(str(number), *map(visible, cells))
        stdout().print(listing)
        click.echo(f"\nReports: {visible(folder / 'run-N' / 'report.html')}")
    if failed:
        raise EvotraceError(" ".join(f"Run {n}: {message}" for n, message in failed.items()))


def _analyze_one(
    store: str, folder: Path, options: dict[str, Any], number: int
) -> tuple[list[str], dict[str, Any]]:
    import evotrace

    analysis = evotrace.analyze(evotrace.open_run(store, number), **options)
    analysis.save(folder / f"run-{number}")
    facts = analysis.run.summary()
    codes = ", ".join(finding.code for finding in analysis.findings)
    return [facts.get("tags", ""), facts["best"], codes], analysis.to_dict()
