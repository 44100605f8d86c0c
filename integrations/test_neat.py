"""neat-python, against its own ancestors and checkpoints."""

import neat
import numpy as np
import pytest
from cases_neat import point_of, population, read, scoring
from conformance import cost

import evotrace
from evotrace.model import Parentage

pytestmark = pytest.mark.filterwarnings("error::evotrace.errors.EvotraceWarning")
SCORE = scoring(lambda x: -cost(x))


def gain(genome, config):
    return -cost(point_of(genome))


def test_parents_species_and_whole_networks(store):
    with evotrace.trace(store), neat.ParallelEvaluator(2, gain) as workers:
        networks = population(20)
        networks.add_reporter(statistics := neat.StatisticsReporter())
        networks.run(workers.evaluate, 3)
        best = networks.run(SCORE, 5)
    (run,) = evotrace.open_runs(store)
    keys = run.extras["key"]
    for child in range(20, 160):
        is_elite = keys[child] in keys[:child]
        expected = (keys[child],) if is_elite else networks.reproduction.ancestors[keys[child]]
        assert tuple(keys[run.parents(child)]) == expected
    for g, species in enumerate(statistics.generation_statistics):
        members = run.population(g)
        assert set(zip(run.extras["species"][members], keys[members], strict=True)) == {
            (number, key) for number, fitness in species.items() for key in fitness
        }
    genes = run.genomes[run.best()]
    assert read(genes) == point_of(best)
    for (source, target), gene in best.connections.items():
        assert genes[f"{source}>{target}.enabled"] == gene.enabled
    assert evotrace.analyze(run).points.name == "mixed"
    assert run.settings.items() >= {"pop_size": 20, "weight_mutate_power": 0.6}.items()


@pytest.mark.parametrize("stored", [3, 4])
def test_a_checkpoint_resumes(store, stored):
    with evotrace.trace(store):
        networks = population()
        networks.add_reporter(neat.Checkpointer(3))
        networks.run(SCORE, stored)
    with evotrace.trace(store, resume=True):
        neat.Checkpointer.restore_checkpoint("neat-checkpoint-3").run(SCORE, 4)
    (run,) = evotrace.open_runs(store)
    assert (len(run), run.n_evaluations, run.n_generations) == (70, 70, 7)
    # A checkpoint has no ancestors, so they are known only if the store was ahead of it.
    unknown = set(run.born[run.parentage == Parentage.UNKNOWN])
    assert unknown == ({3} if stored == 3 else set())
    assert np.isfinite(run.seconds).all()
