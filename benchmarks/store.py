"""Stores of many runs, long runs and wide genomes, and what the writer costs the optimiser."""

import contextlib
import io
import json
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
from _measure import report, side_by_side

import evotrace
from evotrace.cli import main as command

RNG = np.random.default_rng(0)
SCRATCH = tempfile.TemporaryDirectory()  # deleted at exit, outside the timings
READ_METADATA = (
    "import json, pathlib, sys\n"
    "for file in pathlib.Path(sys.argv[1]).glob('*/zarr.json'): json.loads(file.read_bytes())"
)


def new_folder():
    return Path(tempfile.mkdtemp(dir=SCRATCH.name))


def small_run(store, generations=2, **options):
    with evotrace.trace(store, bounds=(0, 1), live=False, **options) as recorder:
        for _ in range(generations):
            recorder.generation(recorder.evaluated(RNG.random((50, 10)), RNG.random(50)))


def store_of(n_runs):
    """Each run has its own document. They share their other files."""
    small_run(store := new_folder(), tags={"algorithm": "ga", "seed": 0})
    document = (store / "0/zarr.json").read_bytes()
    for number in range(1, n_runs):
        (store / str(number)).mkdir()
        (store / f"{number}/zarr.json").write_bytes(document)
        for array in (store / "0").glob("*/"):
            (store / str(number) / array.name).symlink_to(array)
    return store


def quietly(*arguments):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        command(list(map(str, arguments)), standalone_mode=False)


def python(*arguments):
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def read_metadata(store):
    for file in store.glob("*/zarr.json"):
        json.loads(file.read_bytes())


def many_runs(n_runs):
    store, seeds = store_of(n_runs), iter(range(1, 100))
    print(f"A store of {n_runs:,} runs")
    seconds = side_by_side(
        {
            "files": lambda: read_metadata(store),
            "info": lambda: quietly("info", store),
            "info --json": lambda: quietly("info", store, "--json"),
            "watch": lambda: quietly("watch", store),
        },
        clock=time.process_time,
    )
    files = seconds.pop("files")
    report("  reading and parsing the runs' metadata files", files / n_runs * 1e6, "µs/run")
    for name, spent in seconds.items():
        report(f"  {name}, against that", spent / files, "x", at_most=2)
    seconds = side_by_side(
        {
            "files": lambda: python("-c", READ_METADATA, store),
            "info": lambda: python("-m", "evotrace", "info", store),
        }
    )
    report(
        "  info as a command, against a script that reads them",
        seconds["info"] / seconds["files"],
        "x",
    )
    for label in ("the first", "a later"):
        start = time.process_time()
        small_run(store, tags={"seed": next(seeds)}, resume=True)
        report(f"  {label} new run with resume=True", (time.process_time() - start) * 1e3, "ms")
    seconds = side_by_side({"run": lambda: small_run(store)}, 21, time.process_time)
    report("  a new run without", seconds["run"] * 1e3, "ms")


def timed_read(label, read):
    seconds = side_by_side({"read": read}, 3)["read"]
    tracemalloc.start()
    size = read().nbytes
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    report(label, size / seconds / 1e6, "MB/s")
    report("  peak memory over the size of the result", peak / size, "x")


def reading():
    with evotrace.trace(long := new_folder(), live=False) as recorder:
        for _ in range(100):
            recorder.evaluated(RNG.random((10**5, 4)), RNG.random(10**5))
    timed_read("fitness of 10^7 rows", lambda: evotrace.open_run(long).fitness)
    timed_read("genomes of 10^7 rows", lambda: evotrace.open_run(long).genomes.matrix())
    with evotrace.trace(wide := new_folder(), live=False) as recorder:
        for _ in range(5):
            recorder.evaluated(RNG.random((20, 10**6), np.float32), RNG.random(20))
    timed_read("20 of 100 rows of 10^6 genes", lambda: evotrace.open_run(wide).genomes[40:60])


def writing():
    store, genomes, fitness = new_folder(), RNG.random((100, 100, 10)), RNG.random(100)
    seconds = side_by_side({"run": lambda: small_run(store, 1)}, 21, time.thread_time)
    report("a whole run of one generation, on the optimiser's thread", seconds["run"] * 1e3, "ms")
    with evotrace.trace(store, live=False) as recorder:
        spent, count = 0.0, 3000
        for k in range(count):
            start = time.thread_time()
            recorder.generation(recorder.evaluated(genomes[k % 100], fitness))
            spent += time.thread_time() - start
            sum(range(100_000))  # the optimiser's own work
    report("a generation of 100 x 10, with its share of the commits", spent / count * 1e6, "µs")


def start_up():
    (script := new_folder() / "script.py").write_text("import evotrace; evotrace.log([[1]], [1])")
    seconds = side_by_side(
        {
            "python": lambda: python(script),
            "run": lambda: python("-m", "evotrace", "run", "-o", new_folder(), script),
        },
        repeats=9,
    )
    report("evotrace run, beyond python", seconds["run"] - seconds["python"], "s")


if __name__ == "__main__":
    many_runs(1_000)
    many_runs(10_000)
    reading()
    writing()
    start_up()
