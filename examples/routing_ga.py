"""A GA for a delivery round has three faults. Each trace names one, and each cure reveals the next.

Needs DEAP. Afterwards: evotrace analyze routes.zarr --run 0
"""

import math
import random
import textwrap

from deap import base, creator, tools

import evotrace

random.seed(0)
STOPS = [(random.uniform(0, 100), random.uniform(0, 100)) for _ in range(30)]  # km

creator.create("Shortest", base.Fitness, weights=(-1.0,))
creator.create("Route", list, fitness=creator.Shortest)


def length(route):
    return (sum(math.dist(STOPS[route[k - 1]], STOPS[route[k]]) for k in range(len(route))),)


def swap_two(route):
    mutant = creator.Route(route)
    a, b = random.sample(range(len(route)), 2)
    mutant[a], mutant[b] = mutant[b], mutant[a]
    return (mutant,)


def search(crossover, mutation, seed=0, **mutation_settings):
    toolbox = base.Toolbox()
    toolbox.register("evaluate", length)
    toolbox.register("mate", crossover)
    toolbox.register("mutate", mutation, **mutation_settings)
    toolbox.register("select", tools.selTournament, tournsize=3)

    random.seed(seed)
    routes = [creator.Route(random.sample(range(len(STOPS)), len(STOPS))) for _ in range(60)]
    for _ in range(100):
        for route in routes:
            if not route.fitness.valid:
                route.fitness.values = toolbox.evaluate(route)
        routes = [toolbox.clone(route) for route in toolbox.select(routes, len(routes))]
        for a, b in zip(routes[::2], routes[1::2], strict=True):
            if random.random() < 0.5:
                toolbox.mate(a, b)
                del a.fitness.values, b.fitness.values
        for route in routes:
            if random.random() < 0.3:
                toolbox.mutate(route)
                del route.fitness.values


def diagnose(title, crossover, mutation, **settings):
    with evotrace.trace("routes.zarr", objectives=["km"]):
        search(crossover, mutation, **settings)
    analysis = evotrace.analyze("routes.zarr")
    print(f"{title}: {analysis.solutions.km.min():.0f} km")
    print(textwrap.indent(textwrap.fill(str(analysis.findings[0]), 100), "    "), end="\n\n")
    return analysis.findings[0]


diagnose("1. As first written", tools.cxTwoPoint, swap_two)
diagnose("2. With an in-place mutation", tools.cxTwoPoint, tools.mutShuffleIndexes, indpb=0.05)
shuffling = tools.cxOrdered, tools.mutShuffleIndexes
finding = diagnose("3. With a crossover for routes", *shuffling, indpb=0.05)

advised = getattr(tools, finding.changes["mutate"])
for seed in range(8):
    with evotrace.trace("mutations.zarr"):
        search(*shuffling, seed, indpb=0.05)
        search(tools.cxOrdered, advised, seed)
print("4. With the advice, over eight seeds")
print("    " + evotrace.compare("mutations.zarr", by="mutate").verdict)
