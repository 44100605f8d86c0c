"""pyswarms, against its own history and the definition of a neighbourhood."""

import numpy as np
import pytest
from cases_pyswarms import OPTIONS, pyswarms

import evotrace
from evotrace.model import Parentage

pytestmark = pytest.mark.filterwarnings("error::evotrace.errors.EvotraceWarning")


def sphere(xs, session=0):
    return (xs**2).sum(axis=1) + session


@pytest.mark.parametrize("kind, neighbours", [("GlobalBestPSO", 10), ("LocalBestPSO", 3)])
def test_a_particle_follows_its_own_best_and_its_neighbourhoods(store, kind, neighbours):
    np.random.seed(0)
    with evotrace.trace(store):
        optimiser = getattr(pyswarms.single, kind)(10, 4, OPTIONS)
        cost, position = optimiser.optimize(sphere, 8, verbose=False, session=1)
    run = evotrace.open_run(store)
    x = np.asarray(run.genomes)
    np.testing.assert_array_equal(x.reshape(8, 10, 4), optimiser.pos_history)
    assert (run.fitness[run.best(), 0], *x[run.best()]) == (cost, *position)
    for g in range(1, 8):
        bests = 10 * run.score[: 10 * g].reshape(g, 10).argmin(axis=0) + np.arange(10)
        last = run.population(g - 1)
        for k in range(10):
            near = bests[np.linalg.norm(x[last] - x[last[k]], axis=1).argsort()[:neighbours]]
            leader = near[run.score[near].argmin()]
            assert run.parents(10 * g + k).tolist() == [last[k], bests[k], leader]


def test_a_swarm_is_one_run_until_it_is_reset(store):
    with evotrace.trace(store):
        optimiser = pyswarms.single.GlobalBestPSO(10, 4, OPTIONS)
        optimiser.optimize(sphere, 3, verbose=False)
        optimiser.optimize(sphere, 3, n_processes=2, verbose=False)
        optimiser.reset()
        optimiser.optimize(sphere, 2, verbose=False)
    first, second = evotrace.open_runs(store)
    assert (len(first), len(second)) == (60, 20)
    assert (first.parentage[10:] == Parentage.EXACT).all()


def test_a_swarm_from_an_earlier_trace_resumes(store):
    with evotrace.trace(store):
        optimiser = pyswarms.single.GlobalBestPSO(10, 4, OPTIONS)
        optimiser.optimize(sphere, 4, verbose=False)
    with evotrace.trace(store, resume=True):
        optimiser.optimize(sphere, 3, verbose=False)
    (run,) = evotrace.open_runs(store)
    assert (len(run), run.n_evaluations, run.n_generations) == (70, 70, 7)
