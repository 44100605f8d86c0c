"""Record neat-python as it learns XOR. Then: evotrace analyze neat.zarr"""

from pathlib import Path

import neat

import evotrace


def score(genomes, config):
    for _, genome in genomes:
        network = neat.nn.FeedForwardNetwork.create(genome, config)
        errors = (network.activate((a, b))[0] - (a ^ b) for a in (0, 1) for b in (0, 1))
        genome.fitness = 4 - sum(error**2 for error in errors)


parts = neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
config = neat.Config(neat.DefaultGenome, *parts, str(Path(__file__).with_name("neat.cfg")))
with evotrace.trace("neat.zarr"):
    neat.Population(config, seed=1).run(score, 30)

run = evotrace.open_run("neat.zarr")
print(run.genomes[run.best()])
