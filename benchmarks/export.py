"""Exporting a large run: the time beside pandas's, and the memory at two sizes.

To set another checkout beside this one, give its folder: python benchmarks/export.py FOLDER.
That checkout also records the runs, so that both can read them.
"""

import sys
import tempfile
from pathlib import Path

from _measure import cost, report

HERE = Path(__file__).parents[1]
RECORD = """
import sys, numpy as np, evotrace
rng, ids = np.random.default_rng(0), None
with evotrace.trace(sys.argv[1]) as recorder:
    for _ in range(int(sys.argv[2]) // 1000):
        x = rng.normal(size=(1000, 20))
        parents = None if ids is None else rng.choice(ids, (1000, 2))
        ids = recorder.evaluated(x, (x * x).sum(axis=1), parents, "mate")
        recorder.generation(ids)
"""
PANDAS = "import sys, evotrace; evotrace.open_run(sys.argv[1]).to_pandas().to_csv(sys.argv[2])"


def main(folder, other):
    for size in (10**5, 10**6):
        store, file = folder / f"{size}.zarr", folder / "out"
        cost([other or HERE], "-c", RECORD, store, size)
        export = ["-m", "evotrace", "export", store, "-o", file, "--force", "--format"]
        costs = {name: cost([HERE], *export, name) for name in ("parquet", "csv")}
        costs["csv by pandas"] = cost([HERE], "-c", PANDAS, store, file)
        if other:
            costs["csv by the other checkout"] = cost([other], *export, "csv")
        for name, (seconds, megabytes) in costs.items():
            report(f"{size:,} × 20, {name}", seconds, f"CPU s, {megabytes:.0f} MB")
    if other:
        ratio = costs["csv"][0] / costs["csv by the other checkout"][0]
        report("csv over the other checkout's", ratio, "x", at_most=1 / 3)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1] if sys.argv[1:] else None)
