"""nevergrad, against its own formulas and record."""

from concurrent.futures import ThreadPoolExecutor

import nevergrad as ng
import numpy as np
import pytest
from cases_nevergrad import SMALL_DE, seeded, vector
from conformance import cost

import evotrace
from evotrace.model import Parentage, Variable, variable_columns

pytestmark = [
    pytest.mark.filterwarnings("ignore"),
    pytest.mark.filterwarnings("error::evotrace.errors.EvotraceWarning"),
]


def traced(store, kind, parametrization, function=cost, budget=60, **options):
    with evotrace.trace(store):
        optimiser = seeded(kind, parametrization, budget)
        best = optimiser.minimize(function, **options)
    (run,) = evotrace.open_runs(store)
    return best, run


def test_differential_evolutions_parents_give_the_child(store):
    kind = ng.families.DifferentialEvolution(popsize=10, crossover=1.0, F1=0.5, F2=0.25)
    best, run = traced(store, kind, ng.p.Array(shape=(4,)))
    x = np.asarray(run.genomes)
    for child in range(10, 60):
        target, a, b, leader = x[run.parents(child)]
        np.testing.assert_allclose(x[child], target + (a - b) / 2 + (leader - target) / 4)
    assert run.n_generations == 6
    np.testing.assert_array_equal(x[run.best()], best.value)
    assert run.settings.items() >= {"F1": 0.5, "popsize": 10, "budget": 60}.items()


def test_a_particle_follows_its_own_best_and_the_swarms(store):
    _, run = traced(store, ng.families.ConfPSO(popsize=10), vector())
    for child in range(10, 60):
        own = np.arange(child % 10, child, 10)
        expected = own[-1], own[run.score[own].argmin()], run.score[:child].argmin()
        assert tuple(run.parents(child)) == expected


def test_an_evolution_strategys_generations(store):
    kind = ng.families.EvolutionStrategy(popsize=5, offsprings=10, only_offsprings=True)
    _, run = traced(store, kind, vector(), budget=65)
    assert np.diff(run.born_end)[1:].tolist() == [10] * 5
    offspring = np.flatnonzero(run.born == 2)
    assert set(run.population(2)) == set(offspring[np.argsort(run.score[offspring])[:5]])


NESTED = ["CMAbounded", "CmaFmin2", "NelderMead", "Portfolio", "NGOptBase"]
if np.lib.NumpyVersion(np.__version__) < "2.4.0":  # later, nevergrad's metamodel fails by itself
    NESTED += ["MetaModel", "HSMetaModel"]


@pytest.mark.parametrize("name", NESTED)
def test_inner_optimisers_belong_to_the_outer_one(store, name):
    calls = []
    far = ng.p.Array(init=np.full(4, 50.0)).set_mutation(sigma=10)
    _, run = traced(store, ng.optimizers.registry[name], far, lambda x: calls.append(x) or cost(x))
    assert run.provenance["source"] == "nevergrad"
    np.testing.assert_array_equal(run.genomes, calls)


def test_an_optimisation_inside_the_objective_is_a_run_of_its_own(store):
    def outer(x):
        return ng.optimizers.OnePlusOne(2, budget=5).minimize(cost).loss + cost(x)

    with evotrace.trace(store):
        ng.optimizers.OnePlusOne(3, budget=3).minimize(outer)
    assert sorted(map(len, evotrace.open_runs(store))) == [3, 5, 5, 5]


def test_names_and_scales_without_the_objectives_constants(store):
    parameters = ng.p.Instrumentation(
        ng.p.Array(shape=(2,), lower=0, upper=3),
        token="secret",
        rate=ng.p.Log(lower=0.01, upper=1.0),
        model=ng.p.Dict(kind=ng.p.Choice([np.sin, "flat", object()]), size=ng.p.Scalar()),
    )
    _, run = traced(store, SMALL_DE, parameters, lambda x, rate, **_: x.sum() + rate)
    scales = {name: column.scale for name, column in variable_columns(run).items()}
    rate = scales.pop("rate")
    assert rate.log and (rate.lower, rate.upper) == pytest.approx((0.01, 1))
    assert scales == {
        "args[0][0]": Variable(0, 3),
        "args[0][1]": Variable(0, 3),
        "model.kind": Variable(choices=("sin", "flat", "option 2")),
        "model.size": Variable(),
    }
    assert run.fitness[:, 0].tolist() == [sum(g["args"][0]) + g["rate"] for g in run.genomes]


@pytest.mark.parametrize("has_reference", [False, True])
def test_reading_choices_and_references_draws_no_seed(store, has_reference):
    def search():
        np.random.seed(1)
        parameters = ng.p.Dict(x=ng.p.Scalar(), kind=ng.p.Choice(["a", "b"]))
        optimiser = ng.optimizers.OnePlusOne(parameters, 10)
        if has_reference:
            optimiser.tell(ng.p.MultiobjectiveReference(), [9.0, 9.0])
        optimiser.minimize(lambda design: [design["x"] ** 2, ord(design["kind"]) / 100])
        return optimiser.ask().value, np.random.random()

    bare = search()
    with evotrace.trace(store):
        assert search() == bare
    assert len(evotrace.open_run(store)) == 10


def test_a_candidate_that_breaks_a_cheap_constraint_is_infeasible(store):
    parameters = vector()
    parameters.register_cheap_constraint(lambda x: x[0] <= 0)
    with evotrace.trace(store):
        optimiser = seeded(ng.optimizers.OnePlusOne, parameters)
        optimiser.tell(parameters.spawn_child(np.ones(4)), 0.0)
        best = optimiser.minimize(cost)
    run = evotrace.open_run(store)
    np.testing.assert_array_equal(run.violation > 0, np.asarray(run.genomes)[:, 0] > 0)
    np.testing.assert_array_equal(run.genomes[run.best()], best.value)


def test_the_search_that_meets_a_constraint_layer_is_no_run(store):
    parameters = ng.ops.constraints.Constraint(lambda x: x[0] + 1, budget=20)(vector())
    with evotrace.trace(store):
        best = seeded(ng.optimizers.OnePlusOne, parameters, 5).minimize(cost)
        parameters.spawn_child().value.copy()
    (run,) = evotrace.open_runs(store)
    np.testing.assert_array_equal(run.genomes[run.best()], best.value)


def test_an_executor(store):
    calls = []
    with evotrace.trace(store), ThreadPoolExecutor(3) as pool:
        optimiser = SMALL_DE(vector(), budget=60, num_workers=3)
        optimiser.minimize(lambda x: calls.append(tuple(x)) or cost(x), pool, batch_mode=True)
    run = evotrace.open_run(store)
    assert sorted(map(tuple, run.genomes)) == sorted(calls) and len(calls) == 60


def test_a_dumped_optimiser_resumes(store):
    with evotrace.trace(store):
        optimiser = seeded(SMALL_DE, vector(), 30)
        optimiser.minimize(cost)
        optimiser.dump("de.pickle")
    with evotrace.trace(store, resume=True):
        optimiser = SMALL_DE.load("de.pickle")
        optimiser.budget = 60
        optimiser.minimize(cost)
    (run,) = evotrace.open_runs(store)
    assert (len(run), run.n_evaluations, run.n_generations) == (60, 60, 6)
    assert (run.parentage[10:] == Parentage.EXACT).all()
