"""What is particular to scipy's differential evolution and to pycma."""

import multiprocessing.pool
import pickle
import subprocess
import sys

import cma
import numpy as np
import pytest
from conformance import cost
from scipy.optimize import NonlinearConstraint, differential_evolution, minimize, rosen
from scipy.optimize._differentialevolution import DifferentialEvolutionSolver

import evotrace
from evotrace.errors import EvotraceWarning
from evotrace.model import Parentage

pytestmark = pytest.mark.filterwarnings("error::evotrace.errors.EvotraceWarning")

BOX = [(-1e3, 1e3)] * 3
START = np.random.default_rng(0).uniform(-2, 2, (10, 3))
QUIET = {"seed": 1, "verbose": -9, "maxiter": 6}
MUTANTS = {
    "best1": lambda p: p[1] + 0.5 * (p[2] - p[3]),
    "rand1": lambda p: p[1] + 0.5 * (p[2] - p[3]),
    "best2": lambda p: p[1] + 0.5 * (p[2] + p[3] - p[4] - p[5]),
    "rand2": lambda p: p[1] + 0.5 * (p[2] + p[3] - p[4] - p[5]),
    "randtobest1": lambda p: p[1] + 0.5 * (p[2] - p[1] + p[3] - p[4]),
    "currenttobest1": lambda p: p[0] + 0.5 * (p[1] - p[0] + p[2] - p[3]),
}


def evolve(store, f=cost, **options):
    options = {"init": START, "maxiter": 8, "rng": 1, "polish": False, **options}
    with evotrace.trace(store):
        result = differential_evolution(f, BOX, **options)
    (run,) = evotrace.open_runs(store)
    return result, run


@pytest.mark.parametrize("updating", ["immediate", "deferred"])
@pytest.mark.parametrize("strategy", [name + kind for name in MUTANTS for kind in ("bin", "exp")])
def test_each_variable_of_a_trial_comes_from_its_target_or_its_mutant(store, strategy, updating):
    populations = []

    def keep(intermediate_result):
        populations.append(intermediate_result.population)

    result, run = evolve(store, strategy=strategy, updating=updating, mutation=0.5, callback=keep)
    x = np.asarray(run.genomes)
    assert len(run) == result.nfev == 90
    for i in range(10, 90):
        parents = x[run.parents(i)]
        is_mutated = np.isclose(x[i], MUTANTS[strategy[:-3]](parents), rtol=0, atol=1e-9)
        assert is_mutated.any()
        assert (is_mutated | (x[i] == parents[0])).all()
    np.testing.assert_array_equal([x[run.population(g)] for g in range(1, 9)], populations)


def with_method(func, x0, **kwargs):
    return minimize(func, x0, method="Powell", **kwargs)


@pytest.mark.parametrize("polish", [True, with_method])
def test_polishing_is_a_last_generation(store, polish):
    result, run = evolve(store, polish=polish)
    assert len(run) == result.nfev > 90
    assert run.n_generations == 10
    assert tuple(run.operators(len(run) - 1)) == ("polish",)
    np.testing.assert_array_equal(run.genomes[run.best(9)], result.x)


@pytest.mark.filterwarnings("ignore:delta_grad")
@pytest.mark.parametrize("options", [{}, {"updating": "deferred"}, {"polish": True}])
def test_infeasible_trials_have_a_violation_and_no_fitness(store, options):
    result, run = evolve(store, constraints=NonlinearConstraint(np.sum, -np.inf, 1), **options)
    x, violation = np.asarray(run.genomes)[:90], run.constraints[:90, 0]
    np.testing.assert_array_equal(violation, np.maximum(x.sum(axis=1) - 1, 0))
    np.testing.assert_array_equal(np.isnan(run.fitness[:90, 0]), violation > 0)
    assert len(run) - (violation > 0).sum() == result.nfev == run.n_evaluations
    np.testing.assert_array_equal(run.genomes[run.best()], result.x)


def test_a_custom_strategy_has_no_known_parents(store):
    def halve(candidate, population, rng=None):
        return population[rng.integers(len(population))] / 2

    _, run = evolve(store, strategy=halve)
    assert (run.parentage[10:] == Parentage.UNKNOWN).all()
    assert tuple(run.operators(10)) == ("halve",)


def test_a_population_of_infinities_is_evaluated_again(store):
    result, run = evolve(store, lambda x: np.inf, maxiter=2)
    assert len(run) == result.nfev == 50
    np.testing.assert_array_equal(run.genomes[10], run.genomes[run.parents(10)[0]])


@pytest.mark.filterwarnings("ignore:.*fork")
def test_worker_processes(store):
    with multiprocessing.pool.Pool(2) as pool:
        result, run = evolve(store, rosen, workers=pool.map, updating="deferred")
    assert len(run) == result.nfev
    np.testing.assert_array_equal(run.fitness[:, 0], [rosen(x) for x in np.asarray(run.genomes)])


@pytest.mark.parametrize(
    "optimise",
    [
        lambda f: differential_evolution(f, BOX, maxiter=2, rng=1).nfev,
        lambda f: cma.fmin2(f, [0, 0], 1, dict(QUIET))[1].countevals,
        lambda f: cma.fmin(f, [0, 0], 1, dict(QUIET))[3],
    ],
)
def test_a_marked_objective_is_not_recorded_twice(store, optimise):
    with evotrace.trace(store):
        count = optimise(evotrace.objective(cost))
    assert [len(run) for run in evotrace.open_runs(store)] == [count]


def test_cma_keeps_the_nan_that_it_was_told(store):
    with evotrace.trace(store):
        es = cma.CMAEvolutionStrategy([0, 0], 1, {**QUIET, "popsize": 4, "bounds": [-3, 4]})
        es.tell(es.ask(), [1.0, np.nan, 3.0, 4.0])
    run = evotrace.open_run(store)
    np.testing.assert_array_equal(run.fitness[:, 0], [1, np.nan, 3, 4])
    np.testing.assert_array_equal([run.space.lower, run.space.upper], [[-3, -3], [4, 4]])


@pytest.mark.filterwarnings("ignore:.*moarchiving")
@pytest.mark.parametrize("options", [{}, {"eval_initial_x": True}, {"noise_handler": True}])
def test_cma_constraints(store, options):
    with evotrace.trace(store):
        _, es = cma.fmin2(cost, [0, 0], 1, dict(QUIET), constraints=lambda x: [x[0]], **options)
    run = evotrace.open_run(store)
    assert len(run) == es.countevals
    told = run.members
    np.testing.assert_array_equal(run.constraints[told, 0], np.asarray(run.genomes)[told, 0])
    assert np.isnan(np.delete(run.constraints, told)).all()


@pytest.mark.parametrize("minimise", [cma.fmin_lq_surr, cma.fmin_lq_surr2])
def test_a_surrogates_predictions_are_not_evaluations(store, minimise):
    calls = []

    def witness(x):
        calls.append((*x, rosen(x)))
        return rosen(x)

    with evotrace.trace(store):
        _, es = minimise(witness, [0, 0], 1, {**QUIET, "maxiter": 20})
    (run,) = evotrace.open_runs(store)
    assert len(calls) < 20 * es.popsize
    assert sorted(map(tuple, np.hstack([run.genomes, run.fitness]))) == sorted(calls)
    assert len(run.population(19)) < es.popsize


def test_cma_records_an_objective_that_changes_its_argument_once(store):
    calls = []

    def clipped(x):
        calls.append(x.copy())
        return cost(np.clip(x, -0.5, 0.5, out=x))

    with evotrace.trace(store):
        cma.fmin2(clipped, [0, 0], 1, dict(QUIET))
    np.testing.assert_array_equal(evotrace.open_run(store).genomes, calls)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_cma_optimize_on_every_core(store, monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    with evotrace.trace(store):
        es = cma.CMAEvolutionStrategy([0, 0], 1, dict(QUIET)).optimize(rosen, n_jobs=None)
    assert [len(run) for run in evotrace.open_runs(store)] == [es.countevals]


@pytest.mark.parametrize(
    ("owner", "name"),
    [(cma.CMAEvolutionStrategy, "ask_and_eval"), (DifferentialEvolutionSolver, "_mutate_many")],
)
def test_a_version_without_a_hook_point_is_named(store, monkeypatch, owner, name):
    monkeypatch.delattr(owner, name)
    with (
        pytest.warns(EvotraceWarning, match=f"lacks .*{name}, so .* has it"),
        evotrace.trace(store),
    ):
        evotrace.objective(cost)(np.zeros(2))
    assert len(evotrace.open_run(store)) == 1


@pytest.mark.filterwarnings("ignore:function values with index")
@pytest.mark.parametrize("last", [1e3, np.nan])
def test_cma_resumes_from_its_pickle(store, last):
    def step(es, count):
        for _ in range(count):
            points = es.ask()
            es.tell(points, [*map(cost, points[:-1]), last])

    with evotrace.trace(store):
        es = cma.CMAEvolutionStrategy([0, 0], 1, dict(QUIET))
        step(es, 3)
        checkpoint, random_state = es.pickle_dumps(), np.random.get_state()
        step(es, 1)
    assert b"evotrace" not in checkpoint
    np.random.set_state(random_state)
    with evotrace.trace(store, resume=True):
        step(pickle.loads(checkpoint), 3)
    (run,) = evotrace.open_runs(store)
    assert (len(run), run.n_generations) == (6 * es.popsize, 6)


def test_quick_generations_of_cma_keep_their_boundaries(store):
    with evotrace.trace(store):
        es = cma.CMAEvolutionStrategy([0, 0], 1, {**QUIET, "popsize": 5})
        for _ in range(40):
            points = es.ask()
            es.tell(points, list(map(rosen, points)))
    run = evotrace.open_run(store)
    assert run.born.tolist() == [row // 5 for row in range(200)]
    assert run.members.tolist() == list(range(200))
    assert (np.diff(run.wall) > 0).all()


def test_the_library_whose_import_starts_a_scripts_trace_is_recorded(store):
    script = store.with_name("search.py")
    script.write_text(
        "import cma\nprint(cma.fmin2(cma.ff.sphere, [1, 1], 1, {'verbose': -9})[1].countevals)"
    )
    command = [sys.executable, "-m", "evotrace", "run", "-o", store, script]
    calls = subprocess.run(command, capture_output=True, check=True).stdout
    assert evotrace.open_run(store).n_evaluations == int(calls)
