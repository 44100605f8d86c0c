"""DEAP: programs that do more with the objective than assign its result."""

import random

import numpy as np
import pytest
from conformance import N_VARIABLES, cost
from deap import algorithms, base, cma, creator, tools
from programs_deap import SIZE, STEPS, evaluate, record, toolbox_for

from evotrace.model import Mark, Parentage

pytestmark = pytest.mark.filterwarnings("error::evotrace.errors.EvotraceWarning")


class Prompt:
    def __init__(self):
        self.temperature, self.key = random.random(), "private-key"
        self.model = random.choice(["small-model", "large-model"])


creator.create("Height", base.Fitness, weights=(1.0,))
creator.create("Climber", list, fitness=creator.Height)
creator.create("Prompted", Prompt, fitness=creator.Cost)


@pytest.fixture
def calls():
    return []


@pytest.fixture
def toolbox(calls):
    toolbox = toolbox_for(lambda x: calls.append(cost(x)) or calls[-1])
    toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=0.5, indpb=0.5)
    return toolbox


def search(toolbox, score, pop=None):
    pop = pop or toolbox.population(SIZE)
    score(pop)
    for _ in range(STEPS):
        pop[:] = algorithms.varAnd(toolbox.select(pop, SIZE), toolbox, 0.5, 0.4)
        score(pop)
    return pop


def best_of(run):
    return run.fitness[run.best(), 0]


def test_a_local_search_on_bare_genes_is_counted_and_a_plot_is_not(tmp_path, toolbox, calls):
    def score(pop):
        best = tools.selBest(evaluate(toolbox, pop), 1)[0]
        trials = [np.multiply(best, factor) for factor in (0.5, 0.9, 1.1)]
        values = [toolbox.evaluate(trial)[0] for trial in trials]
        best[:], best.fitness.values = trials[np.argmin(values)].tolist(), (min(values),)
        toolbox.evaluate([0.0] * N_VARIABLES)
        calls.pop()

    _, (run,) = record(tmp_path, search, toolbox, score)
    assert sorted(run.fitness[run.evaluated, 0]) == sorted(calls)
    assert run.fitness[:, 0].tolist() == [cost(x) for x in np.asarray(run.genomes)]


@pytest.mark.parametrize("is_built_in", [True, False])
def test_checking_the_optimum_or_test_data_adds_no_row(tmp_path, toolbox, calls, is_built_in):
    def program():
        toolbox.evaluate(creator.Point([0.0] * N_VARIABLES))
        calls.clear()
        if is_built_in:
            pop = toolbox.population(SIZE)
            algorithms.eaSimple(pop, toolbox, 0.5, 0.4, STEPS, verbose=False)
        else:
            pop = search(toolbox, lambda pop: evaluate(toolbox, pop))
        toolbox.register("evaluate", lambda x: (cost(x) / 100,))
        toolbox.evaluate(creator.Point([0.0] * N_VARIABLES))
        for each in pop:
            each.fitness.values = toolbox.evaluate(each)
        return tools.selBest(pop, 1)

    _, (run,) = record(tmp_path, program)
    assert (run.fitness[:, 0].tolist(), run.n_generations) == (calls, STEPS + 1)


@pytest.mark.parametrize(
    ("kind", "scale"),
    [
        (creator.Point, lambda x: (x - x.min()) / np.ptp(x)),
        (creator.Point, lambda x: np.searchsorted(np.sort(x), x)),
        (creator.Climber, lambda x: x.max() - x),
    ],
    ids=["range", "rank", "window"],
)
def test_a_fitness_that_is_relative_to_its_generation_gives_way(
    tmp_path, toolbox, calls, kind, scale
):
    def score(pop):
        values = scale(np.array([toolbox.evaluate(each)[0] for each in pop]))
        for each, value in zip(pop, values.tolist(), strict=True):
            each.fitness.values = (value,)

    _, (run,) = record(
        tmp_path, lambda: search(toolbox, score, [*map(kind, toolbox.population(SIZE))])
    )
    assert (run.fitness[:, 0].tolist(), best_of(run), run.caveats) == (calls, min(calls), [])


@pytest.mark.parametrize("seed", range(8))
def test_a_penalty_on_a_few_is_no_rescaling(tmp_path, seed):
    toolbox = toolbox_for(seed=seed)
    toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=0.5, indpb=0.5)

    def score(pop):
        for each in pop:
            each.fitness.values = (toolbox.evaluate(each)[0] + 100 * max(0, 1 - each[0]),)

    _, (run,) = record(tmp_path, search, toolbox, score)
    assert run.fitness[:, 0].tolist() == [cost(x) + 100 * max(0, 1 - x[0]) for x in run.genomes]
    assert (list(run.objectives.maximize), run.caveats) == ([False], [])


@pytest.mark.parametrize("penalty", [0, 0.5])
def test_decoded_genes_are_counted_once_and_a_plot_through_the_same_helper_is_not(
    tmp_path, toolbox, calls, penalty
):
    def decoded(x):
        return toolbox.evaluate([value / 2 for value in x])

    def score(pop):
        for each in pop:
            each.fitness.values = (decoded(each)[0] + penalty,)
        decoded([0.0] * N_VARIABLES)
        calls.pop()

    _, (run,) = record(tmp_path, search, toolbox, score)
    assert (run.n_evaluations, best_of(run)) == (len(calls), min(calls) + penalty)


def test_a_fixed_change_of_sign_stands_also_for_those_scored_again(tmp_path, toolbox, calls):
    def score(pop):
        for each in pop:
            each.fitness.values = (-toolbox.evaluate(each)[0],)

    founders = [*map(creator.Climber, toolbox.population(SIZE))]
    _, (run,) = record(tmp_path, search, toolbox, score, founders)
    assert (-run.fitness[:, 0]).tolist() == run.extras["returned"].tolist() == calls
    assert best_of(run) == -min(calls)


def test_fitness_that_is_shared_before_it_is_assigned_has_a_caveat(tmp_path, toolbox):
    def score(pop):
        for each in pop:
            crowd = sum(abs(each[0] - other[0]) < 1 for other in pop)
            each.fitness.values = (toolbox.evaluate(each)[0] * crowd,)

    _, (run,) = record(tmp_path, search, toolbox, score)
    assert [caveat.code for caveat in run.caveats] == ["unsure_fitness"]


def test_a_strategys_lone_founder_is_one_row(tmp_path, toolbox, calls):
    def program():
        parent = toolbox.individual()
        parent.fitness.values = toolbox.evaluate(parent)
        strategy = cma.StrategyOnePlusLambda(parent, sigma=1.0, lambda_=4)
        toolbox.register("generate", strategy.generate, creator.Point)
        toolbox.register("update", strategy.update)
        algorithms.eaGenerateUpdate(toolbox, 3, verbose=False)

    _, (run,) = record(tmp_path, program)
    assert (run.fitness[:, 0].tolist(), run.parentage[0]) == (calls, Parentage.FOUNDER)


def test_load_cases_make_one_row_and_count_as_calls(tmp_path, toolbox):
    toolbox.register("evaluate", lambda x, load: (cost(x) * load,))

    def score(pop):
        for each in [each for each in pop if not each.fitness.valid]:
            each.fitness.values = (max(toolbox.evaluate(each, load)[0] for load in (0.1, 2, 1)),)

    _, (run,) = record(tmp_path, search, toolbox, score)
    assert run.fitness[:, 0].tolist() == [2 * cost(x) for x in np.asarray(run.genomes)]
    assert run.n_evaluations == 3 * len(run)


def test_a_cache_around_an_objective_that_is_called_directly(tmp_path, toolbox):
    cache = {}
    toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=0.5, indpb=0.1)

    def score(pop):
        for each in pop:
            each.fitness.values = cache.setdefault(tuple(each), (cost(each),))

    _, (run,) = record(tmp_path, search, toolbox, score)
    assert run.n_evaluations == len(cache) == len(run) - run.marked(Mark.CACHED).sum()


def test_a_key_that_every_object_has_is_not_stored(tmp_path):
    toolbox = toolbox_for(lambda prompt: prompt.temperature)
    toolbox.register("mutate", lambda x: (setattr(x, "temperature", random.random()) or x,))

    def program():
        algorithms.eaSimple([creator.Prompted() for _ in range(SIZE)], toolbox, 0, 1, 2, verbose=0)

    _, (run,) = record(tmp_path, program)
    assert {genome["key"] for genome in run.genomes} == {"(not stored)"}
    assert {genome["model"] for genome in run.genomes} == {"small-model", "large-model"}
