"""`objective` pairs each fitness with its own genome, or says that it cannot."""

import threading
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.optimize import dual_annealing, minimize

import evotrace
from evotrace.errors import EvotraceWarning, InputError

POINTS = [[float(k), 1.0] for k in range(15)]
DATA = np.arange(6.0)


def recorded(store):
    (run,) = evotrace.open_runs(store)
    return np.asarray(run.genomes).tolist(), run.fitness[:, 0].tolist(), run.caveats


class Optimiser:
    def __init__(self):
        self.lock = threading.RLock()


@pytest.mark.parametrize(
    ("function", "call", "options"),
    [
        (lambda ga, x, index: x[0], lambda f, x: f(Optimiser(), x, 3), {}),
        (lambda data, x: x[0], lambda f, x: f(DATA, x), {}),
        (lambda x, data: x[0], lambda f, x: f(x, DATA + x[0]), {}),
        (lambda index, x: x[0], lambda f, x: f(int(x[0]), x), {}),
        (lambda x, key: x[0], lambda f, x: f(x=x, key="SESAME"), {}),
        (lambda batch, x: x[0], lambda f, x: f(DATA + x[0], x), {"genome": "x"}),
        (lambda batch, x: x[0], lambda f, x: f(DATA + x[0], x=x), {"genome": 1}),
        (lambda job: job["x"][0], lambda f, x: f({"x": x}), {"genome": lambda job: job["x"]}),
        (lambda x: {"loss": x[0]}, lambda f, x: f(x), {"fitness": "loss"}),
        (lambda x: (9, x[0], 9), lambda f, x: f(x), {"fitness": 1}),
        (
            lambda own: setattr(own, "score", own.genes[0]),
            lambda f, x: f(types.SimpleNamespace(genes=x)),
            {"genome": lambda own: own.genes, "fitness": "score"},
        ),
    ],
)
def test_the_genome_and_the_fitness_are_found(store, function, call, options):
    with evotrace.trace(store):
        marked = evotrace.objective(function, **options)
        for point in POINTS:
            call(marked, point)
    assert recorded(store) == (POINTS, list(range(15)), [])


@pytest.mark.parametrize(("result", "message"), [(None, "returns nothing"), ({}, "returns a dict")])
def test_a_result_without_a_fitness_is_named(store, result, message):
    with pytest.warns(EvotraceWarning) as said, evotrace.trace(store):
        evotrace.objective(lambda x: result)([1.0])
    assert message in str(said[0].message)
    assert len(evotrace.open_run(store)) == 0


def test_a_failed_evaluation_may_return_none(store):
    with evotrace.trace(store):
        list(map(evotrace.objective(lambda x: x[0] or None), [[0], [1], [0]]))
    np.testing.assert_array_equal(recorded(store)[1], [np.nan, 1, np.nan])


def test_a_selector_that_names_no_argument_is_refused():
    with pytest.raises(InputError, match="arguments are x, data"):
        evotrace.objective(lambda x, data: 0, genome="genes")


@pytest.mark.parametrize(
    ("sizes", "vectorized", "is_sure"),
    [([5, 4], None, True), ([4], "columns", True), ([4], None, False)],
)
def test_a_square_batch_is_read_on_evidence_or_gets_a_caveat(store, sizes, vectorized, is_sure):
    with evotrace.trace(store):
        by_columns = evotrace.objective(lambda x: x.sum(axis=0), vectorized=vectorized)
        for size in sizes:
            by_columns(np.arange(4.0 * size).reshape(4, size))
    genomes, fitness, caveats = recorded(store)
    assert (np.sum(genomes, axis=1).tolist() == fitness) == is_sure == (not caveats)


def test_a_library_sees_the_class_of_the_function():
    marked = evotrace.objective(lambda a, b: a + b)
    assert (marked.__class__, marked.__code__.co_argcount) == (types.FunctionType, 2)


def test_each_call_of_an_optimiser_is_a_run_without_the_scoring_after_it(store):
    bowl = evotrace.objective(lambda x: float(x @ x))

    def search(seed):
        if seed % 2:
            return dual_annealing(bowl, [(-5, 5)] * 3, maxiter=10, rng=seed).nfev
        result = minimize(bowl, np.full(3, seed + 1.0), method="Nelder-Mead")
        bowl(result.x)
        return result.nfev

    with evotrace.trace(store), ThreadPoolExecutor(2) as pool:
        calls = [*map(search, [0, 2, 1, 3]), *pool.map(search, range(4))]
    assert sorted(run.n_evaluations for run in evotrace.open_runs(store)) == sorted(calls)


def test_a_traced_threads_own_pool_belongs_to_its_trace(store):
    double, together = evotrace.objective(lambda x: 2.0 * x[0]), threading.Barrier(2)

    def job(seed):
        with evotrace.trace(store, tags={"seed": seed}), ThreadPoolExecutor(2) as pool:
            together.wait(60)
            list(pool.map(double, [[seed]] * 9))
            together.wait(60)

    with ThreadPoolExecutor(2) as outer:
        list(outer.map(job, [1, 2]))
    runs = evotrace.open_runs(store)
    assert {run.tags["seed"]: run.genomes[:, 0].tolist() for run in runs} == {
        1: [1] * 9,
        2: [2] * 9,
    }


def test_an_ioh_problem_describes_itself(store):
    ioh = pytest.importorskip("ioh")
    problem = ioh.get_problem(1, instance=1, dimension=2)
    with evotrace.trace(store):
        evotrace.objective(problem)([0.0, 0.0])
    run = evotrace.open_run(store)
    assert run.objectives.optimum == (79.48,)
    assert run.tags.items() >= {"problem": "Sphere", "dimension": 2, "instance": 1}.items()
