"""Conformance cases for neat-python. A network stands for the point of its first four numbers."""

from pathlib import Path

import neat
from conformance import Case


def population(size=10, seed=1):
    parts = neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
    config = neat.Config(neat.DefaultGenome, *parts, str(Path(__file__).with_name("neat.cfg")))
    config.pop_size = size
    return neat.Population(config, seed=seed)


def point_of(genome):
    weights = [getattr(genome.connections.get((k, 0)), "weight", 0.0) for k in (-1, -2)]
    return genome.nodes[0].bias, genome.nodes[0].response, *weights


def read(genes):
    return tuple(genes.get(k, 0.0) for k in ("0.bias", "0.response", "-1>0.weight", "-2>0.weight"))


def scoring(f):
    def score(genomes, config):
        for _, genome in genomes:
            genome.fitness = f(point_of(genome))

    return score


def optimise(f):
    return point_of(population().run(scoring(f), 6))


CASES = [Case("neat", optimise, maximize=(True,), sees_each_evaluation=False, read=read)]
