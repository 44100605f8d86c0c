"""gplearn, against the estimator's own record."""

import pickle
import re

import joblib
import numpy as np
import pytest
from gplearn.genetic import SymbolicRegressor, SymbolicTransformer

import evotrace

pytestmark = pytest.mark.filterwarnings("error::evotrace.errors.EvotraceWarning")
X = np.random.default_rng(0).uniform(-1, 1, (20, 2))
Y = X[:, 0] ** 3 - X[:, 1]
SMALL = {"population_size": 20, "generations": 4, "tournament_size": 3, "random_state": 1}


def as_printed(tree):
    return re.sub(r"-?\d+\.\d+", lambda number: f"{float(number[0]):.3f}", str(tree))


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_programs_and_parents(store, n_jobs):
    with evotrace.trace(store), joblib.parallel_config("multiprocessing"):
        options = {"p_crossover": 0.5, "p_hoist_mutation": 0.3, "feature_names": ["a", "b"]}
        estimator = SymbolicRegressor(**SMALL, **options, n_jobs=n_jobs).fit(X, Y)
    run = evotrace.open_run(store)
    assert len(run) == 80 and np.isfinite(run.seconds).all() == (n_jobs == 1)
    assert as_printed(run.genomes[run.best(-1)]) == str(estimator._program)
    assert run.fitness[run.trajectory, 0].tolist() == estimator.run_details_["best_fitness"]
    for row, program in enumerate(estimator._programs[-1], 60):
        parents = [index for key, index in program.parents.items() if key.endswith("_idx")]
        printed = [str(estimator._programs[-2][index]) for index in parents]
        assert [as_printed(run.genomes[parent]) for parent in run.parents(row)] == printed
        assert run.extras["penalised_fitness"][row] == program.fitness_
    assert {("crossover",), ("hoist_mutation",), ("reproduction",)} <= set(run.operator_chains)


def test_a_warm_start_goes_on_and_a_new_fit_does_not(store):
    with evotrace.trace(store):
        estimator = SymbolicTransformer(**SMALL, hall_of_fame=5, n_components=2, low_memory=True)
        estimator.fit(X, Y).fit(X, -Y * Y)
        estimator.set_params(generations=5, warm_start=True).fit(X, -Y * Y)
    with evotrace.trace(store, resume=True):
        pickle.loads(pickle.dumps(estimator)).set_params(generations=7).fit(X, -Y * Y)
    first, second = evotrace.open_runs(store)
    assert (len(first), len(second), second.n_evaluations) == (80, 140, 140)
    assert (second.objectives.maximize, second.objectives.names) == ((True,), ("pearson",))
    assert all(len(second.parents(child)) for child in range(20, 140))
