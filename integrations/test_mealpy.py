"""mealpy, against its own history."""

import mealpy
import numpy as np
import pytest
from cases_mealpy import problem
from conformance import cost

import evotrace
from evotrace.model import Mark, variable_columns

pytestmark = pytest.mark.filterwarnings("error::evotrace.errors.EvotraceWarning")


@pytest.mark.parametrize("mode", ["thread", "process"])
def test_pools(store, mode):
    task = problem(cost) | {"save_population": True}
    start = np.random.default_rng(0).uniform(-5, 5, (10, 4))
    with evotrace.trace(store):
        optimiser = mealpy.DE.OriginalDE(epoch=2, pop_size=10, wf=0.6)
        best = optimiser.solve(task, mode, starting_solutions=start, seed=1)
    run = evotrace.open_run(store)
    assert len(run) == run.n_evaluations == 30
    for g, agents in enumerate(optimiser.history.list_population, 1):
        np.testing.assert_array_equal(run.genomes[run.population(g)], [a.solution for a in agents])
    assert run.fitness[run.best(), 0] == best.target.fitness
    assert run.settings["wf"] == 0.6


def test_named_variables_and_weighted_objectives(store):
    bounds = [
        mealpy.FloatVar([0, 1], [2, 3], name="size"),
        mealpy.StringVar([("oak", "ash", "elm")], name="wood"),
    ]
    task = problem(lambda x: [x[0], x[2]]) | {"bounds": bounds, "obj_weights": [1, 10]}
    with evotrace.trace(store):
        optimiser = mealpy.PSO.OriginalPSO(epoch=3, pop_size=10)
        optimiser.solve(task, seed=1)
    run = evotrace.open_run(store)
    columns = variable_columns(run)
    assert list(columns) == ["size[0]", "size[1]", "wood"]
    woods = [optimiser.problem.decode_solution(x)["wood"] for x in run.genomes]
    assert columns["wood"].values.tolist() == woods
    parts = run.extras["objective_0"] + 10 * run.extras["objective_1"]
    np.testing.assert_allclose(run.fitness[:, 0], parts)


def test_an_agent_that_moves_after_its_evaluation_is_stale(store):
    class Drifting(mealpy.Optimizer):
        def __init__(self):
            super().__init__()
            self.epoch, self.pop_size = 2, 5
            self.set_parameters(["epoch", "pop_size"])

        def evolve(self, epoch):
            self.pop[0].solution = self.pop[0].solution / 2

    with evotrace.trace(store):
        Drifting().solve(problem(cost), seed=1)
    run = evotrace.open_run(store)
    assert (run.n_evaluations, np.flatnonzero(run.marked(Mark.STALE)).tolist()) == (5, [5, 6])
