"""The demo's subject: a textbook genetic algorithm on Rastrigin's function."""

import numpy as np

from evotrace.problems import rastrigin
from evotrace.recording import Recorder

N_VARIABLES = 10
LIMIT = 5.12
POPULATION = 100
BUDGET = 15_000
TOURNAMENT = 3
CROSSOVER_RATE = 0.7
MUTATION_RATE = 0.3
GENE_RATE = 0.1
# Indexed by crossed + 2 * mutated.
OPERATORS = (None, "crossover", "mutation", ("crossover", "mutation"))


def evolve(recorder: Recorder, seed: int, sigma: float, skip_copies: bool) -> None:
    """Spend the budget on tournaments, two-point crossover and Gaussian mutation.

    Args:
        recorder: Where the run goes.
        seed: Seeds the run.
        sigma: The standard deviation of a mutation.
        skip_copies: Let a child that came out equal to a parent keep that parent's fitness.
            The textbook evaluates every child that an operator has touched.
    """
    rng = np.random.default_rng(seed)
    recorder.describe(settings={"mutation.sigma": sigma}, optimum=0)
    genomes = rng.uniform(-LIMIT, LIMIT, (POPULATION, N_VARIABLES))
    fitness = rastrigin(genomes)
    ids = recorder.evaluated(genomes, fitness)
    recorder.generation(ids)
    genes = np.arange(N_VARIABLES)
    while len(recorder) < BUDGET:
        entrants = rng.integers(POPULATION, size=(2, POPULATION, TOURNAMENT))
        winners = fitness[entrants].argmin(axis=2, keepdims=True)
        mother, father = np.take_along_axis(entrants, winners, axis=2)[..., 0]
        crossed = rng.random(POPULATION) < CROSSOVER_RATE
        mutated = rng.random(POPULATION) < MUTATION_RATE

        cuts = rng.integers(N_VARIABLES + 1, size=(2, POPULATION, 1))
        swapped = crossed[:, None] & ((genes < cuts[0]) != (genes < cuts[1]))
        hit = mutated[:, None] & (rng.random(genomes.shape) < GENE_RATE)
        children = np.where(swapped, genomes[father], genomes[mother])
        children += hit * rng.normal(0, sigma, genomes.shape)

        new, original = crossed | mutated, mother
        if skip_copies:
            original = np.where((children == genomes[father]).all(axis=1), father, mother)
            new = (children != genomes[original]).any(axis=1)
        parents = np.column_stack([ids[mother], np.where(crossed, ids[father], -1)])
        genomes, fitness, ids = children, fitness[original], ids[original]
        fitness[new] = rastrigin(children[new])
        operators = [OPERATORS[k] for k in (crossed + 2 * mutated)[new]]
        ids[new] = recorder.evaluated(children[new], fitness[new], parents[new], operators)
        recorder.generation(ids)
