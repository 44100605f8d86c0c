"""Ways of running pymoo that the conformance suite does not cover."""

import multiprocessing.pool
import pickle
import sys
import threading
import time
import weakref

import dill
import numpy as np
import pytest
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.algorithms.soo.nonconvex.cmaes import CMAES, SimpleCMAES
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.algorithms.soo.nonconvex.pso import PSO
from pymoo.constraints.as_penalty import ConstraintsAsPenalty
from pymoo.constraints.eps import AdaptiveEpsilonConstraintHandling
from pymoo.core.algorithm import Algorithm
from pymoo.core.callback import CallbackCollection
from pymoo.core.evaluator import Evaluator
from pymoo.core.population import Population
from pymoo.core.problem import ElementwiseProblem
from pymoo.operators.crossover.ox import OrderCrossover
from pymoo.operators.crossover.pntx import TwoPointCrossover
from pymoo.operators.mutation.bitflip import BitflipMutation
from pymoo.operators.mutation.inversion import InversionMutation
from pymoo.operators.sampling.rnd import BinaryRandomSampling, PermutationRandomSampling
from pymoo.optimize import minimize
from pymoo.problems import get_problem
from pymoo.vendor.vendor_scipy import SLSQP

import evotrace
from evotrace.errors import EvotraceWarning
from evotrace.integrations.pymoo import TraceCallback, _rows
from evotrace.model import Parentage

pytestmark = pytest.mark.filterwarnings("error::evotrace.errors.EvotraceWarning")


class Weighted(ElementwiseProblem):
    """Has an inequality, an equality and an extra output, and counts its calls."""

    def __init__(self, xu=5, **options):
        super().__init__(n_var=6, xl=0, xu=xu, **options)
        self.calls = 0

    def _evaluate(self, x, out):
        self.calls += 1
        out["F"], out["total"] = x @ np.arange(6.0), float(x.sum())
        if self.n_constr:
            out["G"], out["H"] = 3.0 - x[0], x[1] - x[2]


def solve(problem, algorithm, generations=5, **options):
    return minimize(problem, algorithm, ("n_gen", generations), **{"seed": 1, **options})


def record(store, problem, algorithm, **options):
    with evotrace.trace(store):
        result = solve(problem, algorithm, **options)
    (run,) = evotrace.open_runs(store)
    return result, run


def assert_same_record(a, b):
    np.testing.assert_array_equal(np.asarray(a.genomes), np.asarray(b.genomes))
    for column in ("fitness", "born", "members", "members_end", "parent_ids", "parentage"):
        np.testing.assert_array_equal(getattr(a, column), getattr(b, column))


@pytest.mark.parametrize("algorithm", [GA(10), AdaptiveEpsilonConstraintHandling(GA(10)), CMAES()])
def test_constraints_bounds_and_extras(store, algorithm):
    problem = Weighted(n_ieq_constr=1, n_eq_constr=1)
    result, run = record(store, problem, algorithm)
    x = np.asarray(run.genomes)
    assert len(run) == problem.calls
    np.testing.assert_allclose(run.fitness[:, 0], x @ np.arange(6.0))
    np.testing.assert_array_equal(run.extras["total"], x.sum(axis=1))
    np.testing.assert_array_equal(run.constraints[:, 0], 3 - x[:, 0])
    last = run.population(run.n_generations - 1)
    np.testing.assert_allclose(run.violation[last], result.pop.get("CV")[:, 0])
    np.testing.assert_array_equal([run.space.lower, run.space.upper], [[0] * 6, [5] * 6])
    assert (run.tags["problem"], run.tags["seed"]) == ("Weighted", 1)


@pytest.mark.skipif(sys.version_info >= (3, 13), reason="pymoo's wrapper fails untraced too")
def test_a_wrapped_problem_is_recorded_as_the_algorithm_sees_it(store):
    problem = ConstraintsAsPenalty(Weighted(n_ieq_constr=1, n_eq_constr=1), penalty=9.0)
    _, run = record(store, problem, GA(10))
    np.testing.assert_array_equal(run.fitness, problem.evaluate(np.asarray(run.genomes)))


@pytest.mark.parametrize(
    ("kind", "sampling", "crossover", "mutation"),
    [
        ("bit", BinaryRandomSampling(), TwoPointCrossover(), BitflipMutation()),
        ("permutation", PermutationRandomSampling(), OrderCrossover(), InversionMutation()),
    ],
)
def test_discrete_genomes(store, kind, sampling, crossover, mutation):
    result, run = record(
        store,
        Weighted(1 if kind == "bit" else 5),
        GA(10, sampling, crossover=crossover, mutation=mutation),
    )
    assert run.space.kind == kind
    np.testing.assert_array_equal(run.genomes[run.population(4)], result.pop.get("X"))


@pytest.mark.parametrize("name", ["sphere", "g6"])
def test_scipy_wrappers(store, name):
    problem = get_problem(name)
    result, run = record(store, problem, SLSQP())
    assert len(run) == result.algorithm.evaluator.n_eval > 22
    out = problem.evaluate(np.asarray(run.genomes), return_as_dictionary=True)
    np.testing.assert_allclose(run.fitness, out["F"])
    if problem.n_constr:
        np.testing.assert_allclose(run.constraints, out["G"])


def test_pycma_under_pymoo_is_one_run(store):
    result, run = record(store, get_problem("sphere"), SimpleCMAES(opts={"verbose": -9}))
    assert len(run) == result.algorithm.evaluator.n_eval


def test_what_a_callback_evaluates_is_left_out(store):
    def plot(algorithm):
        algorithm.problem.evaluate(np.zeros(6))

    assert len(record(store, Weighted(), GA(10), callback=plot)[1]) == 50


@pytest.mark.parametrize("is_traced", [True, False])
def test_a_first_population_evaluated_beforehand_is_stored_once(store, is_traced):
    problem = Weighted()
    pop = Population.new(X=np.random.default_rng(0).uniform(0, 5, (10, 6)))
    if not is_traced:
        Evaluator().eval(problem, pop)
    with evotrace.trace(store):
        Evaluator().eval(problem, pop)
        solve(problem, GA(10, sampling=pop))
    (run,) = evotrace.open_runs(store)
    assert (len(run), run.n_evaluations) == (50, 50 if is_traced else 40)
    assert (run.parentage[10:] == Parentage.EXACT).all()


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("kind", [multiprocessing.pool.ThreadPool, multiprocessing.pool.Pool])
def test_pools(store, kind):
    with evotrace.trace(store), kind(2) as pool:
        options = {
            "elementwise_runner": pool.map,
            "exclude_from_serialization": ["elementwise_runner"],
        }
        solve(Weighted(**options), GA(10))
    (run,) = evotrace.open_runs(store)
    assert len(run) == 50
    np.testing.assert_allclose(run.fitness[:, 0], np.asarray(run.genomes) @ np.arange(6.0))


def test_interleaved_algorithms_have_a_run_each(store):
    with evotrace.trace(store):
        problem = Weighted()
        pair = [GA(size).setup(problem, termination=("n_gen", 9), seed=1) for size in (6, 8)]
        for _ in range(3):
            for algorithm, pop in [(algorithm, algorithm.ask()) for algorithm in pair]:
                Evaluator().eval(problem, pop)
                algorithm.tell(infills=pop)
    assert [len(run) for run in evotrace.open_runs(store)] == [18, 24]


def test_an_optimisation_inside_an_objective_is_its_own_run(store):
    class Outer(Weighted):
        def _evaluate(self, x, out):
            out["F"] = solve(Weighted(), GA(4), 3).F + x[0]

    with evotrace.trace(store):
        solve(Outer(), GA(3), 2)
    assert sorted(len(run) for run in evotrace.open_runs(store)) == [6] + [12] * 6


class Breaking(Weighted):
    def _evaluate(self, x, out):
        if self.calls == 25:
            raise ArithmeticError
        super()._evaluate(x, out)


def test_a_run_is_closed_when_it_ends_or_fails(store):
    with evotrace.trace(store):
        with pytest.raises(ArithmeticError):
            solve(Breaking(), GA(10))
        kept = solve(Weighted(), GA(10))
        for _ in range(100):
            runs = [(len(run), run.status) for run in evotrace.open_runs(store)]
            if runs == [(25, "failed"), (kept.algorithm.evaluator.n_eval, "finished")]:
                return
            time.sleep(0.1)
    pytest.fail(f"The store held {runs}")


@pytest.mark.parametrize("kind", [NSGA2, PSO])
@pytest.mark.parametrize("lost_generations", [0, 2])
def test_resuming_gives_the_record_of_an_unbroken_run(store, kind, lost_generations):
    _, whole = record(store.with_name("whole.zarr"), Weighted(), kind(10), generations=8)
    with evotrace.trace(store):
        algorithm = kind(10).setup(Weighted(), termination=("n_gen", 8), seed=1)
        for _ in range(4):
            algorithm.next()
        checkpoint, state = dill.dumps(algorithm), np.random.get_state()
        for _ in range(lost_generations):
            algorithm.next()
    with evotrace.trace(store, resume=True):
        np.random.set_state(state)  # which pymoo 0.6.1 draws from
        dill.loads(checkpoint).run()
    (run,) = evotrace.open_runs(store)
    assert_same_record(run, whole)


def test_offspring_that_come_back_as_copies_keep_their_parents(store):
    problem = get_problem("sphere")
    for send in (lambda pop: pop, lambda pop: pickle.loads(pickle.dumps(pop))[::-1]):
        with evotrace.trace(store):
            algorithm = GA(pop_size=10).setup(problem, seed=1)
            algorithm.next()
            pop = send(algorithm.ask())
            pop.set("F", problem.evaluate(pop.get("X")))
            algorithm.tell(infills=pop)
    direct, sent = evotrace.open_runs(store)
    assert (sent.parentage[10:] == Parentage.EXACT).all()
    for row in range(10, 20):
        np.testing.assert_array_equal(sent.parents(29 - row), direct.parents(row))
        assert sent.operators(29 - row) == direct.operators(row)


def test_dead_individuals_are_let_go(store):
    seen = weakref.WeakSet()
    sizes = []

    def count(algorithm):
        seen.update(algorithm.off)
        sizes.append(len(seen))

    record(store, get_problem("sphere"), GA(20), generations=60, callback=count)
    assert max(sizes) < 150


def test_pickles_are_unchanged(store):
    def checkpoint():
        algorithm = NSGA2(10).setup(get_problem("zdt1"), termination=("n_gen", 9), seed=1)
        algorithm.next()
        offspring = algorithm.ask()
        algorithm.start_time = None
        return pickle.dumps((algorithm, offspring))

    bare = checkpoint()
    with evotrace.trace(store):
        assert checkpoint() == bare


def test_the_problem_is_neither_called_nor_copied(store):
    problem = Weighted()
    problem.lock = threading.Lock()
    result, run = record(store, problem, GA(10))
    assert problem.calls == len(run) == result.algorithm.evaluator.n_eval


def test_a_fault_of_ours_only_warns(store, monkeypatch):
    bare = solve(Weighted(), GA(10))
    monkeypatch.setattr(_rows, "extras_of", lambda values: 1 / 0)
    with pytest.warns(EvotraceWarning) as caught, evotrace.trace(store):
        traced = solve(Weighted(), GA(10))
    assert "ZeroDivisionError" in str(caught[0].message)
    np.testing.assert_array_equal(traced.pop.get("X"), bare.pop.get("X"))


def test_a_version_without_our_hook_points_is_named(store, monkeypatch):
    monkeypatch.delattr(Algorithm, "_post_advance")
    with pytest.warns(EvotraceWarning) as caught, evotrace.trace(store):
        pass
    assert any("_post_advance" in str(warning.message) for warning in caught)


@pytest.mark.parametrize("given_to", ["minimize", "constructor", "collection"])
def test_the_callback_gives_the_same_record_as_a_trace(store, given_to):
    _, expected = record(store.with_name("hooks.zarr"), Weighted(), GA(10))
    untouched = dict(vars(Algorithm))
    callback = TraceCallback(store, tags={"study": "a"})
    for _ in range(2):
        if given_to == "constructor":
            result = solve(Weighted(), GA(10, callback=callback))
        else:
            given = callback if given_to == "minimize" else CallbackCollection(callback)
            result = solve(Weighted(), GA(10), callback=given)
        assert dict(vars(Algorithm)) == untouched
    assert dill.loads(dill.dumps(result.algorithm)).n_gen == 6
    runs = evotrace.open_runs(store)
    assert [(run.status, run.tags["study"]) for run in runs] == [("finished", "a")] * 2
    assert_same_record(runs[1], expected)


def test_the_callback_ends_its_trace_on_an_error(store):
    untouched = dict(vars(Algorithm))
    with pytest.raises(ArithmeticError):
        solve(Breaking(), GA(10), callback=TraceCallback(store))
    run = evotrace.open_run(store)
    assert (len(run), run.status) == (25, "failed")
    assert dict(vars(Algorithm)) == untouched


def test_the_callback_inside_a_trace_records_once(store):
    assert len(record(store, Weighted(), GA(10), callback=TraceCallback())[1]) == 50
    assert [path.name for path in store.parent.iterdir()] == [store.name]


def test_the_callback_is_closed_by_hand_after_ask_and_tell(store):
    with TraceCallback(store) as callback:
        algorithm = GA(10).setup(Weighted(), seed=1, callback=callback)
        for _ in range(3):
            algorithm.tell(infills=Evaluator().eval(algorithm.problem, algorithm.ask()))
    (run,) = evotrace.open_runs(store)
    assert (len(run), run.n_generations, run.status) == (30, 3, "finished")
