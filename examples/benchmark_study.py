"""CMA-ES, differential evolution and random search on six functions of the BBOB benchmark.

Needs ioh and cma. Afterwards, for the page and a paper's tables: evotrace compare bbob.zarr
"""

from itertools import product

import cma
import ioh
from scipy.optimize import differential_evolution

import evotrace

FUNCTIONS, INSTANCES = [1, 3, 8, 10, 15, 21], [1, 2, 3, 4, 5]
DIMENSION, BUDGET = 5, 600


def cma_es(problem, seed):
    options = {"maxfevals": BUDGET, "bounds": [-5, 5], "seed": seed, "verbose": -9}
    cma.fmin2(problem, [0] * DIMENSION, 2, options)


def de(problem, seed):
    options = {"popsize": 4, "maxiter": BUDGET // 20 - 1, "tol": 0, "polish": False}
    differential_evolution(problem, [(-5, 5)] * DIMENSION, seed=seed, **options)


def random_search(problem, seed):
    bounds = problem.bounds.lb, problem.bounds.ub
    evotrace.algorithms.random_search(problem, bounds, budget=BUDGET, seed=seed)


# An ioh problem tells the trace its name, dimension, instance and optimum.
grid = product([cma_es, de, random_search], FUNCTIONS, INSTANCES)
for seed, (optimiser, function, instance) in enumerate(grid, start=1):
    with evotrace.trace("bbob.zarr", tags={"algorithm": optimiser.__name__}, live=False):
        optimiser(ioh.get_problem(function, instance, DIMENSION), seed)

print(evotrace.compare("bbob.zarr").verdict)
