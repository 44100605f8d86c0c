"""Reproduce Tables 1 and 2 of He, Yuen and Lou (2018), and go beyond them. See docs/methods/he.md.

Each repetition is saved as it ends, so an interrupted run resumes where it stopped.
"""

import argparse
import re
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from learning import score_cell
from sampling import Protocol, sample_features
from tables import Scores, summary

QUICK = Protocol(repetitions=1, dimensions=(5,), budgets=(500,), instances=4)
TABLES = re.compile(r"(?<=<!-- tables -->\n).*(?=<!-- end of tables -->)", re.DOTALL)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, default=Path("he-results"), help="folder to keep")
    parser.add_argument("--repetitions", type=int, help="default: 30")
    parser.add_argument("--jobs", type=int, default=-1, help="processes; default: one per core")
    parser.add_argument("--quick", action="store_true", help="one small cell, in seconds")
    parser.add_argument("--summary", action="store_true", help="only tabulate what is finished")
    parser.add_argument("--page", type=Path, help="also replace the tables in this copy of he.md")
    options = parser.parse_args()

    protocol = QUICK if options.quick else Protocol()
    if options.repetitions is not None:
        protocol = replace(protocol, repetitions=options.repetitions)
    folder = options.results / "quick" if options.quick else options.results
    if not options.summary:
        run(protocol, folder, options.jobs)
    text = summary(load_scores(protocol, folder), protocol)
    print(text)
    if options.page:
        page, found = TABLES.subn(lambda _: text + "\n", options.page.read_text("utf-8"))
        if not found:
            sys.exit(f"{options.page} has no <!-- tables --> section to replace.")
        options.page.write_text(page, "utf-8")


def run(protocol: Protocol, folder: Path, jobs: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    tasks = [
        delayed(score_repetition)(protocol, folder, repetition, dimension)
        for repetition in range(protocol.repetitions)
        for dimension in protocol.dimensions
        if not file_of(folder, "scores", repetition, dimension).exists()
    ]
    finished = Parallel(jobs if len(tasks) > 1 else 1, return_as="generator_unordered")(tasks)
    for count, _ in enumerate(finished, 1):
        print(f"Finished {count} of {len(tasks)}", file=sys.stderr, flush=True)


def score_repetition(protocol: Protocol, folder: Path, repetition: int, dimension: int) -> None:
    """The features are kept too, so that other models can be tried without sampling again."""
    path = file_of(folder, "features", repetition, dimension)
    if not path.exists():
        save(path, sample_features(protocol, repetition, dimension))
    table = np.load(path)
    rng = np.random.default_rng([repetition, dimension])
    cells = [[score_cell(cell, dimension, rng) for cell in budgets] for budgets in table]
    records = [[tuple(cell.values()) for cell in budgets] for budgets in cells]
    scores = np.array(records, dtype=[(name, float) for name in cells[0][0]])
    save(file_of(folder, "scores", repetition, dimension), scores)


def load_scores(protocol: Protocol, folder: Path) -> Scores:
    """The scores of the repetitions that are finished in every dimension."""
    paths = [
        [file_of(folder, "scores", repetition, dimension) for dimension in protocol.dimensions]
        for repetition in range(protocol.repetitions)
    ]
    finished = [[np.load(path) for path in row] for row in paths if all(map(Path.exists, row))]
    if not finished:
        sys.exit(f"{folder} holds no finished repetition.")
    scores = np.array(finished)
    return {name: scores[name] for name in scores.dtype.names}


def file_of(folder: Path, kind: str, repetition: int, dimension: int) -> Path:
    return folder / f"{kind}-{repetition}-{dimension}.npy"


def save(path: Path, array: np.ndarray) -> None:
    partial = path.with_suffix(".partial.npy")
    np.save(partial, array)
    partial.replace(path)


if __name__ == "__main__":
    main()
