"""Conformance cases for the bundled algorithms, `evotrace.log` and `@evotrace.objective`."""

import numpy as np
from conformance import LOWER, N_VARIABLES, NAMES, UPPER, Case, limits
from scipy.optimize import minimize

import evotrace
from evotrace import algorithms
from evotrace.model import Parentage
from evotrace.problems import Problem


def bundled(algorithm, **options):
    def optimise(f):
        result = algorithm(f, (LOWER, UPPER), dimension=N_VARIABLES, budget=200, **options)
        return result.x, result.fitness

    return optimise


def generational(f):
    problem = Problem(f, N_VARIABLES, (LOWER, UPPER))
    result = algorithms.generational(problem, population_size=10, generations=8)
    return result.x, result.fitness


def logged_loop(f):
    rng = np.random.default_rng(0)
    population = rng.uniform(LOWER, UPPER, (10, N_VARIABLES))
    fitness = np.array([f(x) for x in population])
    evotrace.log(population, fitness)
    for _ in range(6):
        parents = np.argsort(fitness)[rng.integers(3, size=10)]
        population = population[parents] + rng.normal(0, 0.3, population.shape)
        fitness = np.array([f(x) for x in population])
        evotrace.log(population, fitness, parents=parents[:, None], operator="gaussian")
    return population


def logged_designs(f):
    rng = np.random.default_rng(0)
    genes, parents = rng.uniform(LOWER, UPPER, (10, N_VARIABLES)), None
    for _ in range(7):
        designs = [dict(zip(NAMES, row, strict=True)) for row in genes.tolist()]
        fitness = np.array([f(design) for design in designs])
        evotrace.log(designs, fitness, parents, constraints=list(map(limits, designs)))
        parents = np.argsort(-fitness[:, 0])[rng.integers(5, size=(10, 1))]
        genes = genes[parents[:, 0]] + rng.normal(0, 0.3, genes.shape)
    return genes


def marked_designs(f):
    @evotrace.objective
    def marked(design):
        return f(design)

    genes = np.random.default_rng(0).uniform(LOWER, UPPER, (60, N_VARIABLES))
    return np.array([marked(dict(zip(NAMES, row, strict=True))) for row in genes.tolist()])


def marked_objective(f):
    @evotrace.objective
    def marked(x):
        return f(x)

    return minimize(marked, np.zeros(N_VARIABLES), method="Nelder-Mead", options={"maxfev": 90}).x


DESIGNS = {
    "maximize": (True, False),
    "knows_direction": False,
    "has_dict_genomes": True,
    "closes_its_run": False,
}
CASES = [
    Case("bee_colony", bundled(algorithms.bee_colony), (Parentage.EXACT, Parentage.FOUNDER)),
    Case("composite_de", bundled(algorithms.composite_de, population_size=10)),
    Case("generational", generational),
    Case("log", logged_loop, sees_each_evaluation=False, closes_its_run=False),
    Case("objective", marked_objective, has_generations=False, closes_its_run=False),
    Case("log designs", logged_designs, sees_each_evaluation=False, is_constrained=True, **DESIGNS),
    Case("objective designs", marked_designs, has_generations=False, **DESIGNS),
]
