"""A textbook DEAP GA on Rastrigin's function. It knows nothing of evotrace, and it gets stuck.

Needs DEAP. To see why: evotrace run -o ga.zarr examples/plain_ga.py && evotrace analyze ga.zarr
"""

import random

from deap import algorithms, base, benchmarks, creator, tools

creator.create("FitnessMin", base.Fitness, weights=(-1.0,))
creator.create("Individual", list, fitness=creator.FitnessMin)

toolbox = base.Toolbox()
toolbox.register("evaluate", benchmarks.rastrigin)
toolbox.register("mate", tools.cxTwoPoint)
toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=0.3, indpb=0.1)
toolbox.register("select", tools.selTournament, tournsize=3)

random.seed(2)
population = [
    creator.Individual(random.uniform(-5.12, 5.12) for _ in range(10)) for _ in range(100)
]
algorithms.eaSimple(population, toolbox, cxpb=0.7, mutpb=0.3, ngen=200, verbose=False)
