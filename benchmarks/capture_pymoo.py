"""What tracing costs in pymoo, pycma and scipy, writing included, on cheap 30-variable problems."""

import contextlib
import itertools
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import cma
import numpy as np
from _measure import peak_megabytes, report, side_by_side
from pymoo.algorithms.moo.moead import MOEAD
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.algorithms.soo.nonconvex.de import DE
from pymoo.algorithms.soo.nonconvex.pso import PSO
from pymoo.optimize import minimize
from pymoo.problems import get_problem
from scipy.optimize import differential_evolution

import evotrace

# On a busy machine, `--cpu` gives steadier figures. It counts the writer's thread too.
CLOCK = time.process_time if "--cpu" in sys.argv else time.perf_counter
DIRECTIONS = np.column_stack([np.linspace(0, 1, 100), np.linspace(1, 0, 100)])
STORES = itertools.count()


def sphere(x):
    return float(x @ x)


def nsga2(generations=100, **options):
    minimize(get_problem("zdt1"), NSGA2(pop_size=100), ("n_gen", generations), seed=1, **options)


def on_sphere(algorithm):
    minimize(get_problem("sphere", n_var=30), algorithm, ("n_gen", 60), seed=1)


OTHERS = {
    "pymoo DE": partial(on_sphere, DE(pop_size=100)),
    "pymoo PSO": partial(on_sphere, PSO(pop_size=100)),
    "pymoo MOEA/D": lambda: minimize(get_problem("zdt1"), MOEAD(DIRECTIONS), ("n_gen", 8), seed=1),
    "pycma fmin2": lambda: cma.fmin2(sphere, [3.0] * 30, 1.0, {"seed": 1, "verbose": -9}),
    "scipy differential_evolution": lambda: differential_evolution(
        sphere, [(-5, 5)] * 30, maxiter=20, rng=1, polish=False
    ),
}
TARGETS = {"pymoo MOEA/D": 1.25, "pycma fmin2": 1.25}


def traced(folder, optimise):
    with evotrace.trace(Path(folder, f"{next(STORES)}.zarr"), live=False):
        optimise()


def main(folder):
    # Memory comes first, while this process is small: a child starts from its parent's peak.
    short, long = (peak_megabytes(partial(traced, folder, partial(nsga2, n))) for n in (100, 1000))
    history = peak_megabytes(partial(nsga2, save_history=True))
    report("Peak memory, NSGA-II traced, 100 generations", short, "MB")
    report("Peak memory, NSGA-II with save_history, 100 generations", history, "MB")
    report("Peak memory traced, 1,000 generations over 100", long / short, "x", at_most=1.1)

    traced(folder, partial(nsga2, 3))
    contenders = {
        "bare": nsga2,
        "traced": partial(traced, folder, nsga2),
        "history": partial(nsga2, save_history=True),
    }
    seconds = side_by_side(contenders, 7, CLOCK)
    report("NSGA-II on ZDT1, 100 x 100, bare", seconds["bare"], "s")
    report("NSGA-II traced over bare", seconds["traced"] / seconds["bare"], "x")
    report("NSGA-II with save_history over bare", seconds["history"] / seconds["bare"], "x")
    added = (seconds["traced"] - seconds["bare"]) / (seconds["history"] - seconds["bare"])
    report("What tracing adds to NSGA-II, over what save_history adds", added, "x", at_most=0.12)

    for name, optimise in OTHERS.items():
        contenders = {"bare": optimise, "traced": partial(traced, folder, optimise)}
        seconds, target = side_by_side(contenders, 7, CLOCK), TARGETS.get(name)
        report(f"{name} traced over bare", seconds["traced"] / seconds["bare"], "x", at_most=target)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        main(scratch)
