"""The `cmaes` package's other shapes of solution."""

import cmaes
import numpy as np
import pytest
from cmaes.cmasop import CMASoP

import evotrace
from evotrace.model import Variable

pytestmark = pytest.mark.filterwarnings("error::evotrace.errors.EvotraceWarning")


def test_categories_follow_the_numbers(store):
    seen = []
    with evotrace.trace(store):
        optimiser = cmaes.CatCMA(np.zeros(2), 1.0, np.array([3, 2]), seed=1)
        asked = [optimiser.ask() for _ in range(optimiser.population_size)]
        seen = [[*x, *np.flatnonzero(c) % 3] for x, c in asked]
        optimiser.tell([(each, -float(k)) for k, each in enumerate(asked)])
    run = evotrace.open_run(store)
    assert np.asarray(run.genomes).tolist() == seen
    assert run.best() == len(seen) - 1
    assert run.space.variables["c0"] == Variable(choices=(0, 1, 2))


def test_the_point_that_was_evaluated_is_stored_and_not_the_one_told(store):
    points = np.random.default_rng(0).normal(size=(6, 2))
    with evotrace.trace(store):
        optimiser = CMASoP([points], np.zeros(2), 1.0, seed=1)
        asked = [optimiser.ask() for _ in range(optimiser.population_size)]
        optimiser.tell([(told, evaluated.sum()) for told, evaluated in asked])
    run = evotrace.open_run(store)
    assert set(map(tuple, run.genomes)) <= set(map(tuple, points))
    assert run.settings == {"population_size": len(run), "sigma": 1.0}
