"""A small program for each finding, which raises it."""

import copy
import math
import operator
import random
from functools import partial

import numpy as np
from deap import algorithms, base, creator, gp, tools
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.algorithms.soo.nonconvex.de import DE
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.core.problem import Problem
from pymoo.operators.crossover.pntx import TwoPointCrossover
from pymoo.operators.mutation.bitflip import BitflipMutation
from pymoo.operators.sampling.rnd import BinaryRandomSampling
from pymoo.optimize import minimize
from pymoo.problems import get_problem

import evotrace

creator.create("Least", base.Fitness, weights=(-1.0,))
creator.create("Both", base.Fitness, weights=(-1.0, -1.0))
creator.create("Genes", list, fitness=creator.Least)
creator.create("Trader", list, fitness=creator.Both)
creator.create("Vector", np.ndarray, fitness=creator.Least)
creator.create("Program", gp.PrimitiveTree, fitness=creator.Least)

STOPS = np.random.default_rng(0).random((20, 2))


def sphere(x):
    return (sum(v * v for v in x),)


def tour(order):
    return (np.hypot(*(STOPS[order] - STOPS[np.roll(order, 1)]).T).sum(),)


def reals():
    return [random.uniform(-5, 5) for _ in range(10)]


def ordering():
    return random.sample(range(len(STOPS)), len(STOPS))


def gaussian(sigma, indpb=0.3):
    return {"function": tools.mutGaussian, "mu": 0, "sigma": sigma, "indpb": indpb}


def shifted_copy(genes):
    return (creator.Genes(v + random.gauss(0, 0.3) for v in genes),)


def ga(evaluate=sphere, genes=reals, kind=creator.Genes, generations=30, mistake=None, **operators):
    """The loop of DEAP's tutorial. An operator is a function, or the arguments of ``register``."""
    toolbox = base.Toolbox()
    usual = {
        "evaluate": evaluate,
        "mate": tools.cxTwoPoint,
        "mutate": gaussian(0.3),
        "select": {"function": tools.selTournament, "tournsize": 3},
    }
    for alias, given in (usual | operators).items():
        toolbox.register(alias, **given if isinstance(given, dict) else {"function": given})
    population = [kind(genes()) for _ in range(50)]
    for member in population:
        member.fitness.values = toolbox.evaluate(member)
    for _ in range(generations):
        chosen = toolbox.select(population, len(population) - (mistake == "one fewer"))
        offspring = chosen if mistake == "no clone" else list(map(toolbox.clone, chosen))
        for a, b in zip(offspring[::2], offspring[1::2], strict=False):
            if random.random() < 0.5:
                toolbox.mate(a, b)
                del a.fitness.values, b.fitness.values
        for child in offspring:
            if random.random() < 0.5:
                toolbox.mutate(child)
                if mistake != "no del":
                    del child.fitness.values
        for child in offspring:
            if mistake == "score all" or not child.fitness.valid:
                child.fitness.values = toolbox.evaluate(child)
        if mistake != "not replaced":
            population[:] = offspring


def regression():
    primitives = gp.PrimitiveSet("main", 1)
    for function in operator.add, operator.sub, operator.mul:
        primitives.addPrimitive(function, 2)
    primitives.addPrimitive(np.tanh, 1)
    x = np.linspace(-1, 1, 20)
    y = np.sin(5 * x)
    toolbox = base.Toolbox()
    toolbox.register("evaluate", lambda tree: sphere(gp.compile(tree, primitives)(x) - y))
    toolbox.register("mate", gp.cxOnePoint)
    toolbox.register("mutate", gp.mutNodeReplacement, pset=primitives)
    toolbox.register("select", tools.selTournament, tournsize=3)
    population = [creator.Program(gp.genHalfAndHalf(primitives, 1, 3)) for _ in range(60)]
    algorithms.eaSimple(population, toolbox, 0.9, 0.5, 50, verbose=False)


def pymoo(algorithm, function, constraint=None, generations=30, n_var=8, n_obj=1, **box):
    class Batched(Problem):
        def _evaluate(self, x, out):
            out["F"], out["G"] = function(x), constraint and constraint(x)

    problem = Batched(n_var, n_obj, int(bool(constraint)), **{"xl": 0, "xu": 1} | box)
    minimize(problem, algorithm, ("n_gen", generations), seed=1)


def bit_ga():
    operators = {"crossover": TwoPointCrossover(), "mutation": BitflipMutation()}
    return GA(20, BinaryRandomSampling(), **operators)


def squares(x):
    return ((x - 0.3) ** 2).sum(axis=1)


def map_elites(measures, sigma=0.1):
    rng, elites = np.random.default_rng(0), {}
    with evotrace.trace("run.zarr", maximize=False, measures=["width", "height"]) as recorder:
        recorder.describe_archive((20, 20), [(-1, 1)] * 2, offset=6)
        for _ in range(60):
            parents = random.choices(list(elites.values()), k=30) if elites else None
            x = rng.normal([p[2] for p in parents] if elites else 0, sigma, (30, 6)).clip(-1, 1)
            values, parent_ids = squares(x), parents and [p[1] for p in parents]
            ids = recorder.evaluated(x, values, parent_ids, "nudge", measures=measures(x))
            cells = ((measures(x) + 1) * 10).astype(int).clip(0, 19)
            for cell, *entry in zip(map(tuple, cells), values, ids, x, strict=True):
                elites[cell] = min(elites.get(cell, entry), entry)
            recorder.generation({cell: entry[1] for cell, entry in elites.items()})


def traced(program, *arguments, declare=None, **options):
    def run():
        with evotrace.trace("run.zarr", **declare or {}):
            program(*arguments, **options)

    return run


def noisy(x):
    return (sphere(x)[0] + random.gauss(0, 2),)


zdt = get_problem("zdt1", n_var=8).evaluate
shuffle = {"function": tools.mutShuffleIndexes, "indpb": 0.05}
flips = {"function": tools.mutFlipBit, "indpb": 0.05}
bits = partial(random.choices, [0, 1], k=30)

PROGRAMS = {
    "parents_not_cloned": traced(ga, mistake="no clone"),
    "shallow_copy": traced(ga, clone=copy.copy),
    "result_dropped": traced(ga, mutate=shifted_copy),
    "shared_fitness": traced(pymoo, GA(40), lambda x: np.full(len(x), (x**2).sum())),
    "mismatched_fitness": traced(
        pymoo, NSGA2(40), lambda x: np.array([squares(x), squares(1 - x)]), n_obj=2
    ),
    "stale_fitness": traced(ga, mistake="no del"),
    "offspring_unused": traced(ga, mistake="not replaced"),
    "unsuited_selection": traced(ga, select=tools.selRoulette),
    "population_dwindles": traced(ga, mistake="one fewer"),
    "broken_encoding": traced(ga, tour, ordering, mutate=tools.mutInversion),
    "idle_operator": traced(ga, mutate=gaussian(0.3, indpb=0)),
    "one_sided_crossover": traced(ga, kind=creator.Vector),
    "selection_reversed": traced(ga, select=lambda pool, k: tools.selWorst(pool, k // 2) * 2),
    "objective_ignored": traced(
        ga, lambda x: (*sphere(x), *sphere(np.subtract(x, 3))), kind=creator.Trader
    ),
    "invalid_fitness": traced(ga, lambda x: (math.nan,) if x[0] < -1 else sphere(x)),
    "no_new_genomes": traced(pymoo, bit_ga(), squares, n_var=4, vtype=bool),
    "infeasible": traced(pymoo, GA(40), squares, lambda x: 1.1 - x.mean(axis=1)),
    "no_selection_pressure": traced(ga, select={"function": tools.selTournament, "tournsize": 1}),
    "noisy_fitness": traced(ga, noisy),
    "unsuited_mutation": traced(ga, tour, ordering, mate=tools.cxOrdered, mutate=shuffle),
    "steps_too_large": traced(ga, mutate=gaussian(10, indpb=0.5)),
    "steps_too_small": traced(ga, mutate=gaussian(0.001), generations=80),
    "collapsed": traced(ga, mutate=gaussian(0.3, indpb=0.002), generations=60),
    "measures_out_of_range": partial(map_elites, lambda x: np.add(x[:, :2], [0, 5])),
    "archive_stuck": partial(map_elites, lambda x: x[:, :2] / 8, sigma=0.3),
    "stuck_at_bounds": traced(pymoo, GA(40), lambda x: squares(x - np.arange(8) % 2), None, 60),
    "bloat": traced(regression),
    "wasted_evaluations": traced(ga, mistake="score all"),
    "solved": traced(ga, genes=bits, mutate=flips, declare={"optimum": 0}),
    "probably_solved": traced(ga, genes=bits, mutate=flips),
    "converged": traced(pymoo, DE(20), lambda x: squares(x) + 1, generations=100, n_var=3),
    "stalled": traced(pymoo, NSGA2(40), zdt, generations=200, n_obj=2),
    "still_improving": traced(ga, generations=12),
    "lucky_best": traced(ga, noisy, declare={"noisy": True}),
    "lost_best": traced(
        ga,
        mutate=gaussian(1),
        select={"function": tools.selTournament, "tournsize": 2},
        generations=60,
    ),
}
