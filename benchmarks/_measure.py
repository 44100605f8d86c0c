"""Timing and reporting shared by the benchmarks."""

import multiprocessing
import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping


def side_by_side(
    contenders: Mapping[str, Callable[[], object]],
    repeats: int = 5,
    clock: Callable[[], float] = time.perf_counter,
) -> dict[str, float]:
    """Median seconds of each contender. They take turns, so that drift hits all alike."""
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(repeats):
        for name, contender in contenders.items():
            start = clock()
            contender()
            seconds[name].append(clock() - start)
    return {name: statistics.median(values) for name, values in seconds.items()}


def cost(path: list[object], *arguments: object) -> tuple[float, float]:
    """CPU seconds and peak megabytes of a fresh Python that imports from these folders first."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, path))}
    command = [sys.executable, "-P", *map(str, arguments)]
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, command)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def peak_megabytes(job: Callable[[], object]) -> float:
    """Do a job in a forked process, and give that process's peak memory."""
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply(_peak_after, (job,))


def _peak_after(job: Callable[[], object]) -> float:
    job()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def report(
    label: str,
    value: float,
    unit: str = "",
    *,
    at_least: float | None = None,
    at_most: float | None = None,
) -> None:
    """Print one figure, beside its target if it has one."""
    target = ""
    if at_least is not None:
        target = f"target >= {at_least:g}: {'met' if value >= at_least else 'MISSED'}"
    if at_most is not None:
        target = f"target <= {at_most:g}: {'met' if value <= at_most else 'MISSED'}"
    print(f"{label:<64} {value:>10.4g} {unit:<6} {target}".rstrip(), flush=True)
