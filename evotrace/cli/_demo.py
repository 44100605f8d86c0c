"""``evotrace demo``."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from evotrace.model import Run

_SIGMA = 0.3
_SEEDS = 8
_SHOWN_SEED = 2


@click.command()
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path, file_okay=False),
    default="evotrace-demo",
    show_default=True,
    help="The folder for the runs and the reports.",
)
def demo(output: Path) -> None:
    """Diagnose a run that stalls, apply the advice and show the gain."""
    import evotrace
    from evotrace._text import visible
    from evotrace.cli._compare_view import comparison_view
    from evotrace.cli._console import print_analysis, stdout

    console, store = stdout(), output / "runs.zarr"

    def step(heading: str, text: str) -> None:
        console.rule(heading, align="left")
        console.print(text, end="\n\n")

    step(
        "1. Trace a run and diagnose it",
        "A textbook genetic algorithm minimises Rastrigin's function of 10 variables, whose best "
        f"value is 0. It uses tournaments, two-point crossover and mutations of sigma {_SIGMA}.",
    )
    before = _runs(store, "textbook", _SIGMA, skip_copies=False)
    analysis = evotrace.analyze(before[_SHOWN_SEED])
    report = analysis.save(output / "report")
    print_analysis(analysis)

    changes = {key: value for f in analysis.findings for key, value in f.changes.items()}
    sigma = changes.get("mutation.sigma", _SIGMA)
    skip_copies = any(finding.code == "wasted_evaluations" for finding in analysis.findings)
    console.print()
    step(
        "2. Apply the advice and compare",
        f"Sigma is now {sigma}"
        + ", and a child that equals its parent is no longer evaluated" * skip_copies
        + f". Each version runs on {_SEEDS} seeds, with the same number of evaluations.",
    )
    after = _runs(store, "advised", sigma, skip_copies)
    console.print(comparison_view(evotrace.compare(before + after, by="version"), behaviour=False))

    console.print()
    console.rule("3. Look closer", align="left")
    lines = {
        "Report": report,
        "Runs": store,
        "Compare them in depth": shlex.join(["evotrace", "compare", str(store), "--by", "version"]),
        "Trace your own script": "evotrace run script.py",
    }
    for label, value in lines.items():
        console.print(f"{label}: {visible(value)}", soft_wrap=True)


def _runs(store: Path, version: str, sigma: float, skip_copies: bool) -> "list[Run]":
    """One run per seed. Those of an earlier demo are reused: a seed twice would mislead a test."""
    import evotrace
    from evotrace._progress import track
    from evotrace.cli._demo_ga import evolve

    earlier = evotrace.open_runs(store) if store.exists() else []
    runs = []
    for seed in track(range(_SEEDS), f"Running the {version} version"):
        tags = {"demo": evotrace.__version__, "version": version, "sigma": sigma, "seed": seed}
        run = next((run for run in earlier if (run.tags, run.status) == (tags, "finished")), None)
        if run is None:
            with evotrace.trace(store, tags=tags, live=False) as recorder:
                evolve(recorder, seed, sigma, skip_copies)
            run = evotrace.open_run(store, recorder.number)
        runs.append(run)
    return runs
