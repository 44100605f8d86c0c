"""Conformance cases for PyGAD."""

import pygad
from conformance import LOWER, N_VARIABLES, UPPER, Case


def make(fitness_func, **options):
    sizes = {"num_generations": 6, "num_parents_mating": 4, "sol_per_pop": 10}
    quiet = {"random_seed": 1, "suppress_warnings": True}
    return pygad.GA(
        fitness_func=fitness_func, **{"num_genes": N_VARIABLES} | sizes | quiet | options
    )


def case(name, maximize=(True,), **options):
    is_batched = "fitness_batch_size" in options

    def optimise(f):
        ga = make(lambda ga, x, slot: list(map(f, x)) if is_batched else f(x), **options)
        ga.run()
        return ga.population, ga.last_generation_fitness, ga.numpy_random_generator.random()

    facts = {"has_bounds": "gene_space" in options, "sees_each_evaluation": not is_batched}
    return Case(f"pygad {name}", optimise, maximize=maximize, **facts)


CASES = [
    case("bounded", gene_space={"low": LOWER, "high": UPPER}, crossover_probability=0.4),
    case("adaptive", mutation_type="adaptive", mutation_num_genes=[2, 1], keep_elitism=0),
    case("batches", fitness_batch_size=4, gene_type=[int, float, float, int]),
    case("NSGA-II", (True, True), parent_selection_type="nsga2"),
]
