"""Every feature, through Python and the command line, cold and warm, with peak memory.

python benchmarks/everything.py              all of it, in about twenty minutes
python benchmarks/everything.py targets      only the commands that have a target
python benchmarks/everything.py tree 1+1     only the cases whose names hold one of the words
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from _measure import report
from _workloads import KINDS, record, record_archive, record_weights

import evotrace

# kind, population, generations, variables, objectives
CASES = {
    "real 500": ("real", 25, 20, 20, 1),
    "real 10^4": ("real", 100, 100, 20, 1),
    "real 10^5": ("real", 200, 500, 20, 1),
    "real 10^6": ("real", 1000, 1000, 20, 1),
    "real 10^5, D=2": ("real", 200, 500, 2, 1),
    "real 10^4, D=1000": ("real", 100, 100, 1000, 1),
    "real 10^5, D=1000": ("real", 200, 500, 1000, 1),
    "real 10^5, 3 objectives": ("real", 200, 500, 20, 3),
    "real 1+1 x 10^5": ("real", 1, 100_000, 20, 1),
    "real 10^5 x 10": ("real", 100_000, 10, 20, 1),
    "bit 10^6": ("bit", 1000, 1000, 100, 1),
    "archive 10^4": ("archive", 100, 100, 20, 1),
    "archive 10^5": ("archive", 200, 500, 20, 1),
}
for kind in list(KINDS)[1:]:
    variables = {"bit": 100, "mixed": 9}.get(kind, 40)
    CASES[f"{kind} 10^4"] = kind, 100, 100, variables, 1
    CASES[f"{kind} 10^5"] = kind, 200, 500, variables, 1

STEPS = {
    "read": lambda analysis, _: (analysis.run.space, analysis.run.first_seen, analysis.points),
    "novelty": lambda analysis, _: analysis.novelty,
    "index": lambda analysis, _: analysis.exploration_index,
    "spread": lambda analysis, _: (analysis.diversity, analysis.intrinsic_dimension),
    "maps": lambda analysis, _: (analysis.map.to_dict(), analysis.late_map),
    "features": lambda analysis, _: analysis.features,
    "findings": lambda analysis, _: (analysis.findings, analysis.operators),
    "solutions": lambda analysis, _: (analysis.sensitivity, analysis.distributions),
    "save": lambda analysis, folder: analysis.save(folder),
}


def time_steps(store, folder):
    seconds, analysis = {}, evotrace.analyze(evotrace.open_run(store))
    for name, step in STEPS.items():
        start = time.perf_counter()
        step(analysis, folder)
        seconds[name] = time.perf_counter() - start
    return seconds


def process(*arguments, **environment):
    """Seconds and peak gigabytes of a fresh Python process, and what it printed."""
    start = time.perf_counter()
    with tempfile.TemporaryFile() as output:
        command = [sys.executable, *map(str, arguments)]
        child = subprocess.Popen(
            command, stdout=output, stderr=subprocess.DEVNULL, env=os.environ | environment
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            raise RuntimeError(f"failed: {command}")
        output.seek(0)
        return seconds, usage.ru_maxrss / 2**20, output.read(10_000)


def command(*arguments, **environment):
    return process("-m", "evotrace", *arguments, **environment)[:2]


def make(folder, name):
    """Record a case in its own process, since a child's peak memory starts from its parent's."""
    store = folder / f"{list(CASES).index(name)}.zarr"
    if not store.exists():
        process(__file__, "--record", store, name)
    return store


def run_cases(folder, names):
    print("Seconds. Python is warm, step by step; the commands each start a fresh process.")
    columns = [*STEPS, "python", "analyze", "GB", "csv", "parquet", "import", "compare", "watch"]
    print(f"{'':<24}", *(f"{column:>8}" for column in columns))
    for name in names:
        store, out = make(folder, name), folder / "out"
        kind = CASES[name][0]
        small = make(folder, "real 500" if kind == "real" else f"{kind} 10^4")
        steps = json.loads(process(__file__, "--steps", small, store, out)[2])
        figures = [*steps.values(), sum(steps.values()), *command("analyze", store, "-o", out)]
        for kind in ("csv", "parquet"):
            table = folder / f"table.{kind}"
            figures.append(command("export", store, "--format", kind, "-o", table)[0])
        figures.append(command("import", folder / "table.csv", "-o", folder / "imported")[0])
        figures.append(command("compare", store, "-o", folder / "compared")[0])
        figures.append(command("watch", store, "--once")[0])
        shutil.rmtree(folder / "imported")
        for table in folder.glob("table.*"):
            table.unlink()
        print(f"{name:<24}", *(f"{figure:8.2f}" for figure in figures), flush=True)


def run_targets(folder):
    small, out = folder / "paper.zarr", folder / "out"
    process(__file__, "--paper", small)
    unit = float(process(__file__, "--peer", small)[2])
    report("unit: scikit-learn's MDS on 2,500 individuals", unit, "s")
    fresh = {"NUMBA_CACHE_DIR": str(folder / "numba"), "MPLCONFIGDIR": str(folder / "matplotlib")}
    first = command("analyze", small, "-o", out, **fresh)[0]
    warm = np.median([command("analyze", small, "-o", out, **fresh)[0] for _ in range(5)])
    command("analyze", make(folder, "real 10^5"), "-o", out, **fresh)  # its kernels differ
    large, gigabytes = command("analyze", make(folder, "real 10^6"), "-o", out, **fresh)
    report(f"analyze 2,500, first time ({first:.1f} s)", first / unit, "units", at_most=1)
    report(f"analyze 2,500 ({warm:.2f} s)", warm / unit, "units", at_most=0.2)
    report(f"analyze 10^6, D = 20 ({large:.1f} s)", large / unit, "units", at_most=1)
    report("  peak memory", gigabytes, "GB", at_most=2)
    process(__file__, "--ten-million", store := folder / "large.zarr")
    seconds, gigabytes = command("analyze", store, "-o", out, **fresh)
    report(f"analyze 10^7, D = 20 ({seconds:.1f} s)", seconds / unit, "units", at_most=3)
    report("  peak memory", gigabytes, "GB", at_most=3)
    for generations, genes in ((100, 10**5), (30, 10**6)):
        shutil.rmtree(store)
        logging = process(__file__, "--weights", store, generations, genes)[1]
        seconds, gigabytes = command("analyze", store, "-o", out, **fresh)
        label = f"{20 * generations:,} x {genes:,} float32 genes"
        report(f"analyze {label} ({seconds:.1f} s)", gigabytes, "GB", at_most=2)
        report(f"  log, with a population of {80 * genes / 2**30:.3f} GB", logging, "GB")
        report("  watch", command("watch", store, "--once")[1], "GB")
    for arguments in (["--help"], ["info", small]):
        report(
            f"evotrace {arguments[0]}", np.median([command(*arguments)[0] for _ in range(5)]), "s"
        )


def main(*arguments):
    match arguments:
        case "--record", store, name:
            kind, *shape, objectives = CASES[name]
            if kind == "archive":
                record_archive(store, *shape)
            else:
                record(store, kind, *shape, objectives=objectives)
        case "--ten-million", store:
            record(store, "real", 2000, 5000, 20)
        case "--weights", store, generations, genes:
            record_weights(store, int(generations), int(genes))
        case "--paper", store:
            with evotrace.trace(store, live=False):
                evotrace.algorithms.generational(evotrace.problems.continuous_optima(15), seed=11)
        case "--peer", store:
            from sklearn.manifold import MDS

            genomes, start = evotrace.open_run(store).genomes[:], time.perf_counter()
            MDS(init="classical_mds", n_init=1).fit(genomes)
            print(time.perf_counter() - start)
        case "--steps", small, store, out:
            time_steps(small, out)
            print(json.dumps(time_steps(store, out)))
        case words:
            with tempfile.TemporaryDirectory() as folder:
                if not words or "targets" in words:
                    run_targets(Path(folder))
                if names := [n for n in CASES if not words or any(word in n for word in words)]:
                    run_cases(Path(folder), names)


if __name__ == "__main__":
    main(*sys.argv[1:])
