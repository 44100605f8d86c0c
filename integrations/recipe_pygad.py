"""Record PyGAD on a knapsack. Then: evotrace analyze pygad.zarr"""

import numpy as np
import pygad

import evotrace

weights, values = np.random.default_rng(0).integers(1, 20, (2, 40))


def worth(ga, packed, slot):
    return packed @ values - 5 * max(0, packed @ weights - 150)


with evotrace.trace("pygad.zarr"):
    ga = pygad.GA(
        num_generations=40,
        num_parents_mating=10,
        sol_per_pop=30,
        num_genes=40,
        gene_space=[0, 1],
        gene_type=int,
        mutation_num_genes=1,
        fitness_func=worth,
        random_seed=1,
    )
    ga.run()

run = evotrace.open_run("pygad.zarr")
print("The best is the child of", run.parents(run.best()), "by", run.operators(run.best()))
