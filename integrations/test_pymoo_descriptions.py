"""What a run says of its problem and algorithm, and of the mistakes that only hooks can see."""

import inspect
import sys

import numpy as np
import pytest
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.algorithms.soo.nonconvex.de import DE
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.constraints.as_penalty import ConstraintsAsPenalty
from pymoo.core.crossover import Crossover
from pymoo.core.individual import Individual
from pymoo.core.mixed import MixedVariableGA
from pymoo.core.mutation import Mutation
from pymoo.core.population import Population
from pymoo.core.problem import ElementwiseProblem, Problem
from pymoo.core.repair import Repair
from pymoo.core.variable import Binary, Choice, Integer, Real
from pymoo.operators.crossover.sbx import SBX
from pymoo.operators.mutation.pm import PM
from pymoo.operators.repair.rounding import RoundingRepair
from pymoo.operators.sampling.rnd import IntegerRandomSampling
from pymoo.optimize import minimize
from pymoo.problems import get_problem
from pymoo.problems.single import Sphere

import evotrace
from evotrace import Variable
from evotrace.errors import EvotraceWarning

pytestmark = pytest.mark.filterwarnings("error::evotrace.errors.EvotraceWarning")


def record(store, problem, algorithm, generations=5, **options):
    with evotrace.trace(store):
        result = minimize(problem, algorithm, ("n_gen", generations), seed=1, **options)
    return result, evotrace.open_run(store)


class Bounded(Problem):
    def __init__(self):
        super().__init__(n_var=2, n_ieq_constr=1, n_eq_constr=1, xl=-1, xu=1)

    def _evaluate(self, x, out):
        out["F"], out["G"], out["H"] = (x**2).sum(axis=1), 0.5 - x[:, 0], x[:, 1] - 0.5


@pytest.mark.parametrize(("below", "around", "summed"), [(0.05, 0.2, 0), (0, 0.1, 0.15)])
def test_feasible_and_best_are_pymoos(store, monkeypatch, below, around, summed):
    config = Individual.default_config()
    config["cv_ieq"]["eps"], config["cv_eq"]["eps"], config["cv_eps"] = below, around, summed
    monkeypatch.setattr(Individual, "default_config", lambda: config)
    seen = []
    _, run = record(store, Bounded(), GA(20), 12, callback=lambda each: seen.extend(each.off))
    feasible = [each.feas for each in seen]
    assert (run.violation == 0).tolist() == feasible and 20 < sum(feasible) < 220
    assert run.fitness[run.best(), 0] == min(each.f for each in seen if each.feas)


def test_tolerances_that_a_store_cannot_hold_are_a_caveat(store, monkeypatch):
    config = Individual.default_config() | {"cv_eps": 0.1}
    config["cv_ieq"]["pow"] = 2
    monkeypatch.setattr(Individual, "default_config", lambda: config)
    with pytest.warns(EvotraceWarning, match="tolerances"):
        assert record(store, Bounded(), GA(10))[1].has_caveat("unsure_fitness")


def test_mixed_variables_have_names_bounds_and_choices(store):
    class Mixed(ElementwiseProblem):
        def _evaluate(self, x, out):
            out["F"] = x["span"] + x["ribs"]

    declared = {"span": Real(bounds=(0.5, 2)), "ribs": Integer(bounds=(1, 9)), "strut": Binary()}
    problem = Mixed(vars=declared | {"skin": Choice(options=["oak", "ash"])})
    _, run = record(store, problem, MixedVariableGA(pop_size=10))
    assert list(run.space.variables.items()) == [
        ("span", Variable(0.5, 2)),
        ("ribs", Variable(1, 9)),
        ("strut", Variable(choices=(False, True))),
        ("skin", Variable(choices=("oak", "ash"))),
    ]
    assert run.settings["mutation.Real"] == "PM"


class Shifted(Sphere):
    def _evaluate(self, x, out):
        out["F"] = (x**2).sum(axis=1) + 7


class Computing(Shifted):
    def _calc_pareto_front(self):
        self.was_asked = True
        return 7.0


@pytest.mark.parametrize(
    ("make", "verbose", "optimum"),
    [
        (lambda: get_problem("rastrigin"), False, (0.0,)),
        (lambda: get_problem("g1"), False, (-15.0,)),
        (lambda: get_problem("zdt1"), False, None),
        pytest.param(
            lambda: ConstraintsAsPenalty(get_problem("g1")),
            False,
            None,
            marks=pytest.mark.skipif(
                sys.version_info >= (3, 13), reason="pymoo's wrapper fails untraced too"
            ),
        ),
        (Shifted, False, None),
        (Computing, False, None),
        (Computing, True, (7.0,)),
    ],
)
def test_the_optimum_is_taken_only_where_it_is_known_already(store, make, verbose, optimum):
    problem = make()
    attributes = set(vars(problem))
    _, run = record(store, problem, (GA if problem.n_obj == 1 else NSGA2)(10), 2, verbose=verbose)
    assert run.objectives.optimum == optimum
    assert verbose or set(vars(problem)) == attributes


def test_settings(store):
    class Secretive(PM):
        def __init__(self, password):
            super().__init__(eta=7)
            self.password = password

    algorithm = NSGA2(12, crossover=SBX(prob=0.8), mutation=Secretive("hunter2"), n_offsprings=6)
    settings = record(store, get_problem("zdt1", n_var=4), algorithm)[1].settings
    expected = {"pop_size": 12, "n_offsprings": 6, "crossover": "SBX", "crossover.prob": 0.8}
    expected |= {"mutation": "Secretive", "mutation.eta": 7, "mutation.prob_var": 0.25}
    assert settings.items() >= (expected | {"termination.n_max_gen": 5}).items()
    assert "hunter2" not in str(settings) and "n_iter" not in settings

    settings = record(store, Sphere(), DE(12, variant="DE/rand/1/exp", CR=0.3))[1].settings
    assert settings.items() >= {"CR": 0.3, "selection": "rand", "crossover": "exp"}.items()


def mistakes(run):
    return {each.code: each[1:] for each in run.observations if each.code != "called"}


def place_of(method):
    return f"test_pymoo_descriptions.py:{inspect.getsourcelines(method)[1]}"


def test_a_sound_algorithm_is_only_seen_to_call_its_operators(store):
    _, run = record(store, Sphere(), GA(10, eliminate_duplicates=False))
    place = f"test_pymoo_descriptions.py:{inspect.getsourcelines(record)[1] + 2}"
    assert run.observations == [("called", name, place, 4, 4) for name in ("SBX", "PM")]


def test_a_mating_that_cannot_make_new_genomes(store):
    whole = {"vtype": float, "repair": RoundingRepair()}
    algorithm = GA(30, IntegerRandomSampling(), crossover=SBX(**whole), mutation=PM(**whole))
    problem = Shifted(n_var=2)
    _, run = record(store, problem, algorithm, 50)
    operator, _, times, chances = mistakes(run)["no_new_genomes"]
    assert (operator, chances) == ("PM", 30 * (run.n_generations - 1))
    assert times == chances - np.sum(run.born > 0)


def test_operators_that_change_nothing(store):
    class Forgetful(Mutation):
        def _do(self, problem, X, **kwargs):
            for x in X:
                x = x + 1
            return X

    class Idle(Crossover):
        def _do(self, problem, X, **kwargs):
            return X

    for name, operator in ("mutation", Forgetful()), ("crossover", Idle(2, 2)):
        _, run = record(store, Sphere(), GA(10, eliminate_duplicates=False, **{name: operator}))
        seen = type(operator).__name__, place_of(operator._do), 4, 4
        assert mistakes(run) == {"operator_changes_nothing": seen}


def test_a_repair_whose_result_pymoo_drops(store):
    class Clip(Repair):
        def do(self, problem, pop, **kwargs):
            return Population.new(X=pop.get("X") * 0.999)

    _, run = record(store, Sphere(), GA(10, mutation=PM(repair=Clip()), eliminate_duplicates=False))
    assert mistakes(run) == {"result_dropped": ("Clip", place_of(inspect.unwrap(Clip.do)), 4, 4)}


@pytest.mark.parametrize(
    ("arrange", "is_wrong"),
    [
        (np.array, True),
        (list, False),
        (np.column_stack, False),
        (lambda f: list(np.transpose(f)), True),
    ],
)
def test_a_result_of_the_wrong_shape(store, arrange, is_wrong):
    class Two(Problem):
        def _evaluate(self, x, out):
            out["F"] = arrange([x[:, 0], x[:, 1]])

    _, run = record(store, Two(n_var=2, n_obj=2, xl=0, xu=1), NSGA2(10))
    assert np.array_equal(run.fitness, run.genomes[:]) != is_wrong
    seen = {"result_reshaped": ('out["F"]', place_of(Two._evaluate), 5, 5)}
    assert mistakes(run) == (seen if is_wrong else {})
