"""What counts as an evaluation, and as one run. Each program counts its own calls."""

import copy
import random
import signal
import time
import warnings

import numpy as np
import pytest
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.algorithms.soo.nonconvex.pattern import PatternSearch
from pymoo.core.algorithm import Algorithm
from pymoo.core.evaluator import Evaluator
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.operators.crossover.nox import NoCrossover
from pymoo.operators.mutation.pm import PM
from pymoo.operators.sampling.rnd import FloatRandomSampling
from pymoo.optimize import minimize
from pymoo.problems.functional import FunctionalProblem
from pymoo.termination import get_termination
from scipy.optimize import differential_evolution

import evotrace
from evotrace.errors import EvotraceWarning
from evotrace.integrations.pymoo import _tracker
from evotrace.model import Mark, Parentage

pytestmark = pytest.mark.filterwarnings("error::evotrace.errors.EvotraceWarning")


def sphere(x):
    return float(np.sum(x**2))


@pytest.fixture
def calls():
    return []


@pytest.fixture
def problem(calls):
    return FunctionalProblem(3, lambda x: calls.append(sphere(x)) or calls[-1], xl=-5, xu=5)


def solve(problem, algorithm, generations=5, **options):
    return minimize(problem, algorithm, ("n_gen", generations), seed=1, **options)


def only_run(store, calls):
    (run,) = evotrace.open_runs(store)
    assert sorted(run.fitness[run.evaluated, 0]) == sorted(calls)
    assert run.fitness[run.best(), 0] == min(calls)
    return run


def codes(run):
    return [caveat.code for caveat in run.caveats]


@pytest.mark.parametrize("is_copied", [False, True])
def test_an_algorithm_given_more_generations_stays_one_run(store, problem, calls, is_copied):
    with evotrace.trace(store):
        algorithm = solve(problem, GA(10), 3).algorithm
        for limit in (5, 8):
            assert evotrace.open_run(store).status == "finished"
            algorithm.termination = get_termination("n_gen", limit)
            algorithm = minimize(problem, algorithm, copy_algorithm=is_copied).algorithm
    run = only_run(store, calls)
    assert (len(run), run.n_generations, run.status, run.caveats) == (80, 8, "finished", [])
    assert (run.parentage[10:] == Parentage.EXACT).all()


def test_one_that_goes_on_after_its_run_was_closed_says_so(store, problem, monkeypatch):
    monkeypatch.setattr(_tracker, "_MOST_PAUSED", 1)
    with pytest.warns(EvotraceWarning, match="middle"), evotrace.trace(store):
        first, *_ = [solve(problem, GA(size), 2).algorithm for size in (4, 5, 6)]
        first.termination = get_termination("n_gen", 3)
        first.run()
    runs = evotrace.open_runs(store)
    assert [run.n_evaluations for run in runs] == [8, 10, 12, 4]
    assert [codes(run) for run in runs] == [[], [], [], ["unsure_boundaries"]]


def test_a_later_error_leaves_a_finished_run_finished(store, problem):
    with pytest.raises(KeyError), evotrace.trace(store):
        result = solve(problem, GA(10))
        raise KeyError(result)
    assert evotrace.open_run(store).status == "finished"


def test_screened_children_keep_their_parents_and_predictions_are_left_out(store, problem, calls):
    model = FunctionalProblem(3, lambda x: sphere(x) - 9, xl=-5, xu=5)

    class Screening(GA):
        def _infill(self):
            candidates = Evaluator().eval(model, super()._infill())
            return Population.new(X=candidates.get("X")[np.argsort(candidates.get("f"))[:3]])

    with evotrace.trace(store):
        solve(problem, Screening(10))
    run = only_run(store, calls)
    assert (len(run), run.caveats) == (22, [])
    assert (run.parentage[10:] == Parentage.EXACT).all()


@pytest.mark.parametrize("is_by_a_problem", [True, False])
def test_members_with_predicted_values_are_no_evaluations(store, problem, calls, is_by_a_problem):
    model = FunctionalProblem(3, lambda x: -1.0)
    algorithm = GA(10).setup(problem, seed=1)
    with evotrace.trace(store), warnings.catch_warnings(action="ignore"):
        algorithm.next()
        children = algorithm.ask()
        Evaluator().eval(problem, children[:2])
        if is_by_a_problem:
            Evaluator().eval(model, children[2:])
        else:
            children[2:].set("F", np.full((8, 1), -1.0))
        algorithm.tell(infills=children)
    run = only_run(store, calls)
    predicted = run.marked(Mark.SKIPPED)
    assert predicted[run.population(1)].sum() == 8
    assert (run.extras["predicted"][predicted] == -1).all()
    assert codes(run) == ([] if is_by_a_problem else ["unseen_evaluations"])


def test_values_that_are_told_with_a_penalty_are_stored_as_told(store, problem, calls):
    algorithm = GA(20).setup(problem, seed=1)
    with evotrace.trace(store):
        for _ in range(3):
            pop = algorithm.ask()
            values = problem.evaluate(pop.get("X"))
            pop.set("F", values + 100 * (pop.get("X")[:, :1] < 0))
            algorithm.tell(infills=pop)
    run = evotrace.open_run(store)
    assert run.n_evaluations == len(calls) == 60
    np.testing.assert_array_equal(run.fitness[:, 0], calls + 100 * (run.genomes[:][:, 0] < 0))


def test_an_evaluators_cache_hits_are_individuals_but_no_evaluations(store, problem, calls):
    class Caching(Evaluator):
        def _eval(self, problem, pop, *args, **kwargs):
            for each in pop:
                if (key := each.X.tobytes()) not in cache:
                    cache[key] = problem.evaluate(each.X)
                each.F = cache[key].copy()

    cache, algorithm = {}, GA(10, mutation=PM(prob=0.2), eliminate_duplicates=False)
    with evotrace.trace(store):
        solve(problem, algorithm, 8, evaluator=Caching())
    run = only_run(store, calls)
    assert (len(run), run.marked(Mark.CACHED).sum(), run.caveats) == (80, 80 - len(calls), [])
    assert len(calls) < 75 and (run.parentage[10:] == Parentage.EXACT).all()


@pytest.mark.parametrize("inner", ["pymoo", "scipy"])
def test_an_optimiser_inside_a_step_belongs_to_the_outer_one(store, problem, calls, inner):
    class Memetic(GA):
        def _advance(self, infills=None, **kwargs):
            if inner == "pymoo":
                found = solve(self.problem, PatternSearch(x0=self.opt[0].X), 3).opt
            else:
                function = lambda x: self.problem.evaluate(x)[0]  # noqa: E731
                result = differential_evolution(function, [(-5, 5)] * 3, maxiter=1, popsize=2)
                found = Population.new(X=[result.x], F=np.array([[result.fun]]))
            super()._advance(Population.merge(infills, found), **kwargs)

    with evotrace.trace(store):
        solve(problem, Memetic(10), 3)
    run = only_run(store, calls)
    assert len(run) == len(calls) > 40
    assert (run.n_generations, run.caveats) == (3, [])


def test_a_wrappers_members_are_those_of_the_algorithms_that_it_holds(store, problem, calls):
    class Islands(Algorithm):
        def _setup(self, problem, **kwargs):
            self.islands = [GA(size).setup(problem, seed=size) for size in (4, 6)]

        def _advance(self, infills=None, **kwargs):
            for island in self.islands:
                island.next()

        def _set_optimum(self):
            self.opt = self.islands[0].opt

        _initialize_advance = _advance

    with evotrace.trace(store):
        islands = solve(problem, Islands()).algorithm.islands
    run = only_run(store, calls)
    members = np.vstack([island.pop.get("X") for island in islands])
    np.testing.assert_array_equal(run.genomes[run.population(4)], members)
    assert run.member_islands.tolist() == ([0] * 4 + [1] * 6) * 5


@pytest.mark.parametrize("is_seen", [True, False])
def test_a_newcomer_from_a_callback_counts_if_its_call_was_seen(store, problem, calls, is_seen):
    def immigrate(algorithm):
        if algorithm.n_gen == 2:
            x = np.zeros(3)
            values = problem.evaluate(x) if is_seen else np.array([0.0])
            algorithm.pop[-1] = Population.new(X=[x], F=[values])[0]

    with evotrace.trace(store), warnings.catch_warnings(action="ignore"):
        solve(problem, GA(10), callback=immigrate)
    run = evotrace.open_run(store)
    assert (len(run), run.n_evaluations, run.fitness[run.best(), 0]) == (51, len(calls), 0)
    assert codes(run) == ([] if is_seen else ["unseen_evaluations"])


def test_scoring_the_result_adds_nothing(store, problem):
    with evotrace.trace(store):
        result = solve(problem, GA(10))
        problem.evaluate(result.X)
        result.algorithm.evaluator.eval(problem, Population.new(X=result.pop.get("X")))
    assert [len(run) for run in evotrace.open_runs(store)] == [50]


def test_a_loop_around_a_lone_evaluator_is_a_run(store, problem, calls):
    with evotrace.trace(store):
        pop = Evaluator().eval(problem, FloatRandomSampling().do(problem, 5))
        for _ in range(3):
            pop = PM(prob_var=1.0).do(problem, pop, inplace=False)
            Evaluator().eval(problem, pop, skip_already_evaluated=False)
    run = only_run(store, calls)
    assert [run.parents(row).tolist() for row in range(5, 20)] == [[k] for k in range(15)]


def test_members_that_are_edited_without_evaluation_are_stale(store, problem, calls):
    algorithm = GA(10, crossover=NoCrossover(), eliminate_duplicates=False)
    with pytest.warns(EvotraceWarning, match="without evaluating"), evotrace.trace(store):
        result = solve(problem, algorithm)
    run = only_run(store, calls)
    stale = np.flatnonzero(run.marked(Mark.STALE))
    assert len(stale) == len(run) - 10 >= 4
    assert all(run.fitness[row] == run.fitness[run.parents(row)[0]] for row in stale)
    np.testing.assert_array_equal(run.genomes[run.population(4)], result.pop.get("X"))


def test_mutants_that_keep_their_originals_fitness_are_stale(store, problem, calls):
    class Forgetful(GA):
        def _infill(self):
            return PM(prob=1.0, prob_var=1.0).do(self.problem, copy.deepcopy(self.pop))

    with pytest.warns(EvotraceWarning, match="without evaluating"), evotrace.trace(store):
        solve(problem, Forgetful(10), 2)
    run = only_run(store, calls)
    assert run.marked(Mark.STALE)[10:].all() and len(run) >= 15
    assert (run.parentage[10:] == Parentage.EXACT).all()


def test_seconds(store):
    def slow_on_the_right(x):
        time.sleep(0.02 * (x[0] > 0))
        return 0.0

    class Slow(Problem):
        def _evaluate(self, x, out):
            time.sleep(0.02)
            out["F"] = x[:, 0]

    with evotrace.trace(store):
        solve(FunctionalProblem(1, slow_on_the_right, xl=-1, xu=1), GA(8), 1)
        solve(Slow(1, xl=-1, xu=1), GA(20), 2)
    each, shared = evotrace.open_runs(store)
    assert (each.seconds[each.genomes[:][:, 0] > 0] >= 0.02).all()
    assert len(set(each.seconds)) == 8
    assert len(set(shared.seconds)) == 2 and (shared.seconds >= 0.001).all()


@pytest.mark.parametrize("kind", [TimeoutError, ValueError, KeyboardInterrupt])
def test_a_signal_handlers_exception_always_arrives(tmp_path, kind):
    def handler(number, frame):
        # pymoo itself catches some exceptions, so they are raised only in our code.
        if frame.f_globals.get("__name__", "").startswith("evotrace."):
            raise kind("time is up")
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.001)

    rng, earlier = random.Random(1), signal.signal(signal.SIGVTALRM, handler)
    problem = FunctionalProblem(3, sphere, xl=-5, xu=5)
    try:
        with evotrace.trace(tmp_path):
            for _ in range(15):
                algorithm = GA(4).setup(problem, termination=("n_gen", 2000), seed=1)
                with pytest.raises(kind, match="time is up"):
                    signal.setitimer(signal.ITIMER_VIRTUAL, rng.uniform(0.004, 0.012))
                    algorithm.run()
    finally:
        signal.signal(signal.SIGVTALRM, earlier)
    for run in evotrace.open_runs(tmp_path):
        assert run.fitness[:, 0].tolist() == list(map(sphere, run.genomes[:]))


def improver(problem, how, generations):
    """Halves the best member in these generations, and tries a worse genome in the others."""

    def improve(algorithm):
        best, improve.count = algorithm.pop[0], improve.count + 1
        x = best.X * (0.5 if improve.count in generations else 1.5)
        if how == "evaluator":
            values = algorithm.evaluator.eval(problem, Population.new(X=[x]))[0].F
        else:
            values = problem.evaluate(x)
        if values[0] < best.F[0]:
            if how == "replaced":
                algorithm.pop[0] = Population.new(X=[x], F=[values])[0]
            elif how == "in place":
                best.X[:], best.F[:] = x, values
            elif how == "fitness only":
                best.F = values
            else:
                best.X, best.F = x, values
        improve.populations.append(algorithm.pop.get("X").tolist())

    improve.count, improve.populations = 0, []
    return improve


@pytest.mark.parametrize("generations", [(1, 2, 3, 4, 5), (1,), (3,), (5,)])
@pytest.mark.parametrize("how", ["assigned", "in place", "replaced", "fitness only", "evaluator"])
def test_a_local_search_in_a_callback(store, problem, calls, how, generations):
    improve = improver(problem, how, generations)
    with evotrace.trace(store):
        solve(problem, GA(10), callback=improve)
    run = only_run(store, calls)
    assert (len(calls), codes(run)) == (55, [])
    assert (run.parentage == Parentage.FOUNDER).sum() == 10
    if how != "evaluator" or 1 in generations:
        stored = [run.genomes[run.population(g)].tolist() for g in range(run.n_generations)]
        assert stored == improve.populations
    if how == "assigned" and 1 in generations:
        np.testing.assert_array_equal(run.genomes[run.parents(10)], [run.genomes[10] * 2])


@pytest.mark.parametrize("ending", ["has_next", "kept", "dropped"])
def test_a_local_search_after_each_step(store, problem, calls, ending):
    improve = improver(problem, "assigned", range(9))
    with evotrace.trace(store):
        algorithm = GA(10).setup(problem, termination=("n_gen", 4), seed=1)
        while algorithm.has_next() if ending == "has_next" else improve.count < 4:
            algorithm.next()
            improve(algorithm)
        if ending == "dropped":
            del algorithm
    assert only_run(store, calls).n_generations == 4


def test_a_callback_that_raises_keeps_its_generation(store, problem, calls):
    improve = improver(problem, "assigned", range(9))
    with pytest.raises(KeyError), evotrace.trace(store):
        solve(problem, GA(10), callback=lambda each: improve(each) or {1: 0}[each.n_gen])
    run = only_run(store, calls)
    assert (run.n_generations, run.status, len(calls)) == (2, "failed", 22)
