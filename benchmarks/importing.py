"""Importing a table of 20 variables, beside only reading it with pandas."""

import itertools
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from _measure import peak_megabytes, report, side_by_side

# On a busy machine, `--cpu` gives steadier figures. It counts the writer's thread too.
CLOCK = time.process_time if "--cpu" in sys.argv else time.perf_counter
ROWS, VARIABLES, POPULATION, BLOCK = 1_000_000, 20, 100, 50_000
STORES = itertools.count()


def write(path, rows, with_lineage):
    """Numbers have all their digits, as a program that logs doubles writes them."""
    import pyarrow
    from pyarrow import csv

    rng, writer = np.random.default_rng(0), None
    for start in range(0, rows, BLOCK):
        ids = np.arange(start, start + BLOCK)
        columns = {"generation": ids // POPULATION}
        if with_lineage:
            before = (ids // POPULATION - 1) * POPULATION
            parents = np.where(before < 0, -1, before + rng.integers(POPULATION, size=(2, BLOCK)))
            columns |= {"id": ids, "parent1": parents[0], "parent2": parents[1]}
            columns["operator"] = rng.choice(["crossover", "mutation"], BLOCK)
        x = rng.normal(size=(VARIABLES, BLOCK))
        columns |= {f"x{k}": values for k, values in enumerate(x)} | {"cost": (x**2).sum(axis=0)}
        table = pyarrow.table(columns)
        writer = writer or csv.CSVWriter(str(path), table.schema)
        writer.write_table(table)
    writer.close()


def read(path):
    import pandas

    pandas.read_csv(path)


def bring_in(path):
    import evotrace

    store = path.with_name(f"{next(STORES)}.zarr")
    (run,) = evotrace.from_table(path, store)
    assert run.n_generations == len(run) / POPULATION


def main(folder):
    kinds = {"generations": False, "ids, parents and operators": True}
    files = {kind: folder / f"{with_lineage}.csv" for kind, with_lineage in kinds.items()}
    # Memory comes first, while this process is small: a child starts from its parent's peak.
    for kind, path in files.items():
        peaks = []
        for rows in (ROWS // 2, 2 * ROWS, ROWS):
            peak_megabytes(partial(write, path, rows, kinds[kind]))
            peaks.append(peak_megabytes(partial(bring_in, path)))
        report(f"With {kind}: peak memory", peaks[2], "MB")
        report("... of pandas.read_csv", peak_megabytes(partial(read, path)), "MB")
        report("... at 2,000,000 rows over 500,000", peaks[1] / peaks[0], "x", at_most=1.2)
    for kind, path in files.items():
        contenders = {"pandas": partial(read, path), "evotrace": partial(bring_in, path)}
        seconds = side_by_side(contenders, 3, CLOCK)
        report(f"With {kind}: importing 1,000,000 rows", seconds["evotrace"], "s")
        report("... over pandas.read_csv", seconds["evotrace"] / seconds["pandas"], "x", at_most=2)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
