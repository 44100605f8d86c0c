"""What tracing costs a DEAP program, writing included, beside DEAP's own History.

python benchmarks/capture_deap.py

While tracing, the default `toolbox.clone` copies these individuals by a shorter route than
`copy.deepcopy`, which hides part of the cost. The "own clone" rows register a clone function that
evotrace cannot shorten, and so show all of it.
"""

import array
import contextlib
import copy
import functools
import multiprocessing
import operator
import random
import resource
import tempfile
import tracemalloc
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from _measure import report, side_by_side
from deap import algorithms, base, creator, gp, tools

import evotrace

VARIABLES, POPULATION, GENERATIONS = 30, 200, 100
STAGE = 10
WINDOW = 550  # generations in which the chunks of per-evaluation numbers fill once

creator.create("Cost", base.Fitness, weights=(-1.0,))
creator.create("List", list, fitness=creator.Cost)
creator.create("Array", array.array, typecode="d", fitness=creator.Cost)
creator.create("Numpy", np.ndarray, fitness=creator.Cost)
creator.create("Formula", gp.PrimitiveTree, fitness=creator.Cost)

PRIMITIVES = gp.PrimitiveSet("main", 1)
for function in (operator.add, operator.sub, operator.mul):
    PRIMITIVES.addPrimitive(function, 2)
PRIMITIVES.addEphemeralConstant("constant", functools.partial(random.uniform, -1, 1))


def sphere(individual):
    return (sum(x * x for x in individual),)


def quartic_error(tree):
    f = gp.compile(tree, PRIMITIVES)
    return (sum(abs(f(x / 10) - (x / 10) ** 4 - x / 10) for x in range(-10, 10)),)


def vector_toolbox(kind):
    toolbox = base.Toolbox()
    toolbox.register("gene", random.uniform, -5, 5)
    toolbox.register("individual", tools.initRepeat, kind, toolbox.gene, VARIABLES)
    toolbox.register("evaluate", sphere)
    if kind is creator.Numpy:  # swapping slices of an array would swap views
        toolbox.register("mate", tools.cxUniform, indpb=0.5)
    else:
        toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=0.3, indpb=0.1)
    return toolbox


def tree_toolbox():
    toolbox = base.Toolbox()
    toolbox.register("grow", gp.genHalfAndHalf, min_=1, max_=3)
    toolbox.register("individual", lambda: creator.Formula(toolbox.grow(PRIMITIVES)))
    toolbox.register("evaluate", quartic_error)
    toolbox.register("mate", gp.cxOnePoint)
    toolbox.register(
        "mutate", gp.mutUniform, expr=functools.partial(gp.genFull, min_=0, max_=2), pset=PRIMITIVES
    )
    for alias in ("mate", "mutate"):
        toolbox.decorate(alias, gp.staticLimit(operator.attrgetter("height"), 17))
    return toolbox


@contextlib.contextmanager
def ready(kind, recorder, folder, own_clone=False):
    """A population and its toolbox, under a recorder."""
    random.seed(0)
    toolbox = tree_toolbox() if kind is creator.Formula else vector_toolbox(kind)
    toolbox.register("select", tools.selTournament, tournsize=3)
    if own_clone:
        toolbox.register("clone", lambda individual: copy.deepcopy(individual))
    with contextlib.ExitStack() as stack:
        if recorder == "evotrace":
            stack.enter_context(
                evotrace.trace(f"{tempfile.mkdtemp(dir=folder)}/s.zarr", live=False)
            )
        population = [toolbox.individual() for _ in range(POPULATION)]
        if recorder == "History":
            history = tools.History()
            toolbox.decorate("mate", history.decorator)
            toolbox.decorate("mutate", history.decorator)
            history.update(population)
        yield population, toolbox


def optimise(generations, *setup):
    with ready(*setup) as (population, toolbox):
        algorithms.eaSimple(population, toolbox, 0.5, 0.2, generations, verbose=False)


def megabytes(recorder, folder, generations, gauge):
    """Readings of one run's memory, by generation."""
    readings = np.zeros(generations + 1)
    if gauge == "in use":
        tracemalloc.start()
    with ready(creator.List, recorder, folder) as (population, toolbox):
        # In stages, because eaSimple's own logbook grows with every generation.
        for generation in range(STAGE, generations + 1, STAGE):
            algorithms.eaSimple(population, toolbox, 0.5, 0.2, STAGE, verbose=False)
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
            in_use = tracemalloc.get_traced_memory()[0] / 2**20
            readings[generation] = in_use if gauge == "in use" else peak
    return readings


def memory(folder):
    """A peak only ever rises, with the largest commit so far and what the allocator keeps of it.

    So flatness is judged by the memory in use, averaged while the buffers fill and empty.
    """
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as fresh:
        for recorder, marks in (("evotrace", (500, 5_000, 50_000)), ("History", (100, 1_000))):
            peaks = fresh.submit(megabytes, recorder, folder, marks[-1], "peak").result()
            for mark in marks:
                report(f"Peak memory, {recorder}, {mark:,} generations", peaks[mark], "MB")
        in_use = fresh.submit(megabytes, "evotrace", folder, 10_000, "in use").result()
    means = []
    for end in (1_000, 10_000):
        means.append(in_use[end : end - WINDOW : -STAGE].mean())
        report(f"Memory in use, evotrace, {WINDOW} generations up to {end:,}", means[-1], "MB")
    report("Memory in use, evotrace, ten times as long", means[1] / means[0], "x", at_most=1.1)


def speed(folder):
    for name, kind, generations, target in (
        ("list", creator.List, GENERATIONS, 0.7),
        ("array.array", creator.Array, GENERATIONS, 0.7),
        ("numpy", creator.Numpy, GENERATIONS, 0.7),
        ("GP tree", creator.Formula, 30, 1.0),
    ):
        optimise(1, kind, "evotrace", folder)
        for clone, own_clone in (("default clone", False), ("own clone", True)):
            contenders = {
                recorder: functools.partial(
                    optimise, generations, kind, recorder, folder, own_clone
                )
                for recorder in ("bare", "evotrace", "History")
            }
            bare, traced, history = side_by_side(contenders, repeats=9).values()
            label = f"eaSimple, {name}, {clone} ({bare:.2f} s bare)"
            report(f"{label}: evotrace", traced / bare, "x")
            report(f"{label}: History", history / bare, "x")
            share = (traced - bare) / (history - bare)
            report(f"{label}: of what History adds", share, at_most=target if own_clone else None)


def main():
    with tempfile.TemporaryDirectory() as folder:
        memory(folder)  # first, while this process is small: a child's peak starts at its parent's
        speed(folder)


if __name__ == "__main__":
    main()
