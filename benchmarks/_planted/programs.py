"""Optimisers that are built from a dict in the keys of ``run.settings``, so advice applies as is.

Each takes a task, an objective to minimise, its settings, a seed and a number of generations.
"""

import copy
import random
import warnings

import cma
import numpy as np
from deap import algorithms, base, creator, tools
from pymoo import optimize
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.core.problem import Problem
from pymoo.operators.crossover.sbx import SBX
from pymoo.operators.mutation.pm import PM
from scipy.optimize import differential_evolution

import evotrace

creator.create("Cost", base.Fitness, weights=(-1.0,))
creator.create("Candidate", list, fitness=creator.Cost)


def changed(settings, changes):
    """The settings with a finding's changes. A new operator drops the old one's keywords."""
    return {k: v for k, v in settings.items() if k.split(".")[0] not in changes} | changes


def _keywords(settings, owner):
    return {k.split(".", 1)[1]: v for k, v in settings.items() if k.startswith(f"{owner}.")}


def _clone(individual):
    twin = creator.Candidate(individual)
    twin.fitness = copy.copy(individual.fitness)
    return twin


def deap(task, objective, settings, seed, generations):
    """``eaSimple``, or ``eaMuPlusLambda`` if the settings have ``lambda_``."""
    random.seed(seed)
    toolbox = base.Toolbox()
    toolbox.register("clone", _clone)
    toolbox.register("evaluate", lambda genome: (objective(np.array(genome)),))
    for alias in ("mate", "mutate", "select"):
        toolbox.register(alias, getattr(tools, settings[alias]), **_keywords(settings, alias))

    def genome():
        if task.bounds:
            return [random.uniform(*task.bounds) for _ in range(task.size)]
        if settings["mutate"] == "mutFlipBit":
            return [random.randint(0, 1) for _ in range(task.size)]
        return random.sample(range(task.size), task.size)

    population = [creator.Candidate(genome()) for _ in range(50)]
    rates = settings["cxpb"], settings["mutpb"], generations
    if "lambda_" in settings:
        sizes = 50, settings["lambda_"]
        algorithms.eaMuPlusLambda(population, toolbox, *sizes, *rates, verbose=False)
    else:
        algorithms.eaSimple(population, toolbox, *rates, verbose=False)


def pymoo(task, objective, settings, seed, generations):
    class Wrapped(Problem):
        def _evaluate(self, x, out, **_):
            out["F"] = np.array([objective(row) for row in x])

    algorithm = GA(
        50,
        crossover=SBX(**_keywords(settings, "crossover")),
        mutation=PM(**_keywords(settings, "mutation")),
        eliminate_duplicates=settings["eliminate_duplicates"],
    )
    problem = Wrapped(task.size, xl=task.bounds[0], xu=task.bounds[1])
    optimize.minimize(problem, algorithm, ("n_gen", generations), seed=seed)


def pycma(task, objective, settings, seed, generations):
    start = np.random.default_rng(seed).uniform(*task.bounds, task.size)
    with warnings.catch_warnings(action="ignore"):
        es = cma.CMAEvolutionStrategy(start, settings["sigma0"], {"seed": seed + 1, "verbose": -9})
        es.optimize(objective, iterations=generations)


def scipy_de(task, objective, settings, seed, generations):
    options = {"popsize": 5, "tol": 0, "polish": False, "maxiter": generations, "rng": seed}
    differential_evolution(objective, [task.bounds] * task.size, **options, **settings)


def bundled(task, objective, settings, seed, generations):
    evotrace.algorithms.generational(
        objective, task.bounds, dimension=task.size, seed=seed, generations=generations, **settings
    )
