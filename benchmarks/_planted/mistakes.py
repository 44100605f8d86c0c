"""Programs with one mistake of the kind that users report. It must be the first alarm."""

import copy
import random
from functools import partial

import numpy as np
from deap import algorithms, base, creator, tools
from pymoo import optimize
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.algorithms.soo.nonconvex.de import DE
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.core.problem import Problem

import evotrace

from .cases import cases
from .held_out import DTLZ, ELLIPSOID, GRIEWANK, MAX_SAT, QAP, _deap
from .tuning import ONE_MAX, RASTRIGIN, SPHERE, ZDT, tournaments, uniform

creator.create("Both", base.Fitness, weights=(-1.0, -1.0))
creator.create("Trader", list, fitness=creator.Both)
creator.create("Vector", np.ndarray, fitness=creator.Least)


def returns_new_children(a, b):
    return a[:3] + b[3:], b[:3] + a[3:]


def returns_a_new_mutant(child):
    mutant = [gene + 1 for gene in child]
    return (type(child)(mutant),)


def deap_loop(task, seed, _, *, mistake=None):
    """The loop of DEAP's tutorial."""
    toolbox, population = _deap(task, seed, partial(tools.selTournament, tournsize=3), 40)
    toolbox.register("select", tools.selTournament, tournsize=3)
    if mistake in ("roulette", "worst"):
        toolbox.register("select", tools.selRoulette if mistake == "roulette" else tools.selWorst)
    if mistake in ("two-point", "views"):
        toolbox.register("mate", tools.cxTwoPoint)
    if mistake == "views":
        population = [creator.Vector(genome) for genome in population]
    if mistake == "dropped":
        toolbox.register("mate", returns_new_children)
    if mistake == "mutant dropped":
        toolbox.register("mutate", returns_a_new_mutant)
    if mistake in ("not cloned", "shallow"):
        toolbox.register("clone", copy.copy if mistake == "shallow" else lambda member: member)
    if mistake == "bit flips":
        toolbox.register("mutate", tools.mutFlipBit, indpb=0.1)
    if mistake == "blend":
        toolbox.register("mate", tools.cxBlend, alpha=0.2)
        toolbox.register("evaluate", lambda bits: (float(sum(bits)),))
    for individual in population:
        individual.fitness.values = toolbox.evaluate(individual)
    for _ in range(25):
        wanted = {"one fewer": len(population) - 1, "worst": 20}.get(mistake, len(population))
        chosen = toolbox.select(population, wanted) * (2 if mistake == "worst" else 1)
        offspring = list(map(toolbox.clone, chosen))
        for a, b in zip(offspring[::2], offspring[1::2], strict=False):
            if random.random() < 0.5:
                toolbox.mate(a, b)
                del a.fitness.values, b.fitness.values
        for child in offspring:
            if random.random() < 0.5:
                toolbox.mutate(child)
                if mistake != "no del":
                    del child.fitness.values
        changed = [child for child in offspring if not child.fitness.valid]
        for child in changed:
            child.fitness.values = toolbox.evaluate(child)
        if mistake != "not replaced":
            population = changed if mistake == "only changed" and changed else offspring


def deap_two_objectives(task, seed, _, *, select=tools.selNSGA2):
    toolbox, population = _deap(task, seed, select, 40)
    toolbox.register("evaluate", lambda x: tuple(task.function(np.array(x))[:2]))
    population = [creator.Trader(genome) for genome in population]
    algorithms.eaMuPlusLambda(population, toolbox, 40, 40, 0.3, 0.7, 20, verbose=False)


def pymoo_batches(task, seed, _, *, algorithm=GA, mistake=None):
    objectives = np.size(task.function(np.zeros(task.size)))

    class Batched(Problem):
        def _evaluate(self, x, out, **_):
            values = task.function(x)
            if mistake == "no axis":
                values = np.broadcast_to(values.mean(axis=0), values.shape).copy()
            out["F"] = values.T.reshape(values.shape) if mistake == "transposed" else values

    problem = Batched(task.size, objectives, xl=task.bounds[0], xu=task.bounds[1])
    optimize.minimize(problem, algorithm(40), ("n_gen", 20), seed=seed)


def own_loop(task, seed, _, *, mistake=None):
    """A GA that records neither operators nor parents."""
    rng = np.random.default_rng(seed)
    x = uniform(task, rng, 40)
    fitness = task.function(x)
    for _ in range(25):
        evotrace.log(x, fitness)
        costs = fitness[:, 0] if mistake == "first objective" else fitness
        a, b = tournaments(-costs if mistake == "largest" else costs, rng, 3)
        x = np.where(rng.random(x.shape) < 0.5, x[a], x[b])
        step = rng.normal(0, 0.05 * np.ptp(task.bounds), x.shape)
        x = (x + (rng.random(x.shape) < 0.1) * step).clip(*task.bounds)
        fitness = fitness[a] if mistake == "not evaluated" else task.function(x)
        if mistake == "sorted apart":
            fitness = np.sort(fitness)


def _each(*mistakes):
    return [(fault, {"mistake": mistake}) for fault, mistake in mistakes]


CASES = [
    *cases(
        deap_loop,
        [ELLIPSOID, MAX_SAT, QAP],
        *_each(
            (None, None),
            ("stale_fitness", "no del"),
            ("offspring_unused", "not replaced"),
            ("population_dwindles", "one fewer"),
            ("population_dwindles", "only changed"),
            ("selection_reversed", "worst"),
            ("result_dropped", "dropped"),
            ("result_dropped", "mutant dropped"),
            ("parents_not_cloned", "not cloned"),
            ("shallow_copy", "shallow"),
        ),
    ),
    *cases(deap_loop, [GRIEWANK, QAP], *_each(("unsuited_selection", "roulette"))),
    *cases(deap_loop, [GRIEWANK, ELLIPSOID], *_each(("one_sided_crossover", "views"))),
    *cases(deap_loop, [GRIEWANK], *_each(("broken_encoding", "bit flips"))),
    *cases(deap_loop, [QAP], *_each(("broken_encoding", "two-point"))),
    *cases(deap_loop, [ONE_MAX], *_each(("broken_encoding", "blend"))),
    *cases(
        deap_two_objectives,
        [ZDT, DTLZ],
        (None, {}),
        ("objective_ignored", {"select": tools.selBest}),
        ("objective_ignored", {"select": partial(tools.selTournament, tournsize=3)}),
    ),
    *cases(
        pymoo_batches,
        [ELLIPSOID, RASTRIGIN],
        (None, {}),
        ("shared_fitness", {"mistake": "no axis"}),
        ("shared_fitness", {"mistake": "no axis", "algorithm": DE}),
    ),
    *cases(
        pymoo_batches,
        [ZDT, DTLZ],
        (None, {"algorithm": NSGA2}),
        ("shared_fitness", {"mistake": "no axis", "algorithm": NSGA2}),
        ("mismatched_fitness", {"mistake": "transposed", "algorithm": NSGA2}),
    ),
    *cases(
        own_loop,
        [SPHERE, GRIEWANK],
        *_each(
            (None, None),
            ("stale_fitness", "not evaluated"),
            ("selection_reversed", "largest"),
            ("mismatched_fitness", "sorted apart"),
        ),
    ),
    *cases(own_loop, [ZDT], *_each(("objective_ignored", "first objective"))),
]
