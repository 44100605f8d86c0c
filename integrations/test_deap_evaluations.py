"""DEAP: what counts as an evaluation, and what is stored of it."""

import collections
import pickle
import random
import time

import numpy as np
import programs_deap as programs
import pytest
from checks_deap import assert_same, reference
from checks_deap import own_classes as own_classes
from conformance import cost
from deap import algorithms, base, creator, tools
from programs_deap import SIZE, STEPS, evaluate, record, toolbox_for

import evotrace
from evotrace.errors import EvotraceWarning
from evotrace.integrations import deap as explicit
from evotrace.model import Mark, Parentage

pytestmark = pytest.mark.filterwarnings("error::evotrace.errors.EvotraceWarning")


def test_odd_weights_do_not_alter_the_values(tmp_path):
    creator.create("Odd", base.Fitness, weights=(-0.3, 7.0, 0.0))
    creator.create("OddPoint", list, fitness=creator.Odd)
    toolbox = toolbox_for(kind=creator.OddPoint)
    toolbox.register("evaluate", lambda x: np.array(x[:3]))
    _, (run,) = record(tmp_path, programs.simple, toolbox)
    np.testing.assert_array_equal(run.fitness, np.asarray(run.genomes)[:, :3])
    assert run.objectives.maximize == (False, True, False)


def test_the_assigned_value_counts_and_unassigned_calls_are_kept(tmp_path):
    toolbox = toolbox_for()

    def program():
        a, b, c = pop = toolbox.population(3)
        a.fitness.values = (toolbox.evaluate(a)[0] + 100,)
        toolbox.evaluate(b)
        c.fitness.values = (float("nan"),)
        return pop

    (a, b, _), (run,) = record(tmp_path, program)
    np.testing.assert_array_equal(run.fitness[:, 0], [cost(a) + 100, cost(b), np.nan])


@pytest.mark.parametrize("delegates", [False, True])
def test_an_objective_that_assigns_or_delegates_is_counted_once(tmp_path, delegates):
    inner, toolbox = toolbox_for(), toolbox_for()

    def assigning(individual):
        individual.fitness.values = values = (inner.evaluate if delegates else programs.objective)(
            individual
        )
        return values

    toolbox.register("evaluate", assigning)
    _, (run,) = record(tmp_path, programs.simple, toolbox)
    assert_same(run, reference(tmp_path))


def test_individuals_of_a_plain_class_held_out_of_reach(tmp_path):
    class Design:
        def __init__(self, width):
            self.width, self.fitness = width, creator.Cost()

    def program():
        shelf = {"designs": {width: Design(width) for width in range(3)}}
        for width in range(3):
            shelf["designs"][width].fitness.values = (width**2,)

    _, (run,) = record(tmp_path, program)
    assert list(run.genomes[:]) == [{"width": width} for width in range(3)]
    assert run.fitness[:, 0].tolist() == [0, 1, 4]


def test_scaling_a_fitness_afterwards_is_no_evaluation(tmp_path):
    def program(toolbox):
        population = evaluate(toolbox, toolbox.population(3))
        for individual in population:
            individual.fitness.values = (individual.fitness.values[0] / 2,)
        return population

    population, (run,) = record(tmp_path, program, toolbox_for())
    assert run.fitness[:, 0].tolist() == [cost(x) for x in population]


def test_one_class_with_two_kinds_of_fitness(tmp_path):
    creator.create("Gain", base.Fitness, weights=(1.0,))

    class Genes(list):
        pass

    def program():
        for kind in (creator.Cost, creator.Gain):
            genes = Genes([1.0])
            genes.fitness = kind()
            genes.fitness.values = (1.0,)

    _, runs = record(tmp_path, program)
    assert [run.objectives.maximize for run in runs] == [(False,), (True,)]


def test_scoring_the_winner_on_other_data_is_no_evaluation(tmp_path):
    toolbox = toolbox_for()
    toolbox.register("evaluate", lambda individual, data: (individual[0] * data,))

    def program():
        trained, unassigned = creator.Point([1.0]), creator.Point([2.0])
        trained.fitness.values = toolbox.evaluate(trained, 10)
        toolbox.evaluate(unassigned, data=10)
        toolbox.evaluate(trained, -1)

    assert record(tmp_path, program)[1][0].fitness.tolist() == [[10], [20]]


def test_a_fitness_without_an_owner_is_reported(tmp_path):
    with pytest.warns(EvotraceWarning) as caught, evotrace.trace(tmp_path / "s.zarr"):
        creator.Cost().values = (1.0,)
    assert "no individual has it" in str(caught[0].message)


@pytest.mark.parametrize(
    ("container", "genomes"),
    [
        (list, [[1, 0], [0.5, 2.0], [[1, 2], [3]], [], ["a", None, (1, 2)], [2**70]]),
        (np.ndarray, [[1.5, 2.5], [1, 2, 3], [None, "a"]]),
        (set, [{1, 2}, set(), {"x"}]),
        (dict, [{"rate": 0.1, "layers": [3, 4]}, {"rate": 1}]),
        (collections.Counter, [{"fries": 2}]),
    ],
)
def test_genomes_are_copied_whole(tmp_path, container, genomes):
    creator.create("Any", container, fitness=creator.Cost)

    def program():
        for genome in pickle.loads(pickle.dumps(genomes)):
            individual = creator.Any(genome)
            individual.fitness.values = (1.0,)
            for gene in individual.values() if container is dict else individual:
                if isinstance(gene, list):
                    gene.clear()

    _, (run,) = record(tmp_path, program)
    assert list(run.genomes[:]) == genomes


@pytest.mark.skipif(not hasattr(base, "ConstrainedFitness"), reason="new in DEAP 1.4")
def test_infeasible_individuals_are_rows_without_fitness(tmp_path):
    creator.create("Limited", base.ConstrainedFitness, weights=(-1.0,))
    creator.create("LimitedPoint", list, fitness=creator.Limited)

    def program():
        pop = [creator.LimitedPoint([x]) for x in (-2.0, 1.0, 3.0)]
        for individual in pop:
            individual.fitness.constraint_violation = (individual[0] < 0, individual[0] < -1)
            if individual[0] >= 0:
                individual.fitness.values = (individual[0],)
        explicit.generation(pop)

    _, (run,) = record(tmp_path, program)
    members = run.population(0)
    np.testing.assert_array_equal(run.fitness[members, 0], [np.nan, 1, 3])
    assert run.violation[members].tolist() == [2, 0, 0]
    assert (len(run), run.n_evaluations, run.best()) == (3, 2, members[1])


def loop_with(toolbox, score):
    """A generational loop that gives its children their fitness in its own way."""
    pop = evaluate(toolbox, toolbox.population(SIZE))
    for _ in range(STEPS):
        pop = algorithms.varAnd(toolbox.select(pop, SIZE), toolbox, 0.7, 0.4)
        score([each for each in pop if not each.fitness.valid])
    return pop


def test_a_cache_hit_is_an_individual_with_parents_and_no_evaluation(tmp_path):
    calls, known, toolbox = [], {}, toolbox_for()
    toolbox.register(
        "evaluate", lambda x: calls.append(x) or known.setdefault(tuple(x), (cost(x),))
    )
    toolbox.register("mate", tools.cxTwoPoint)

    def score(children):
        for each in children:
            each.fitness.values = known.get(tuple(each)) or toolbox.evaluate(each)

    _, (run,) = record(tmp_path, loop_with, toolbox, score)
    hits = np.flatnonzero(run.marked(Mark.CACHED))
    assert (run.n_evaluations, run.caveats) == (len(calls), [])
    assert len(hits) == len(run) - len(calls) > 0
    assert all(len(run.parents(i)) and run.first_seen[i] < i for i in hits)


@pytest.mark.parametrize("is_eager", [False, True])
@pytest.mark.parametrize("decoded", [list, creator.Point])
def test_a_decoded_copy_gets_no_row_of_its_own(tmp_path, decoded, is_eager):
    toolbox = toolbox_for()
    toolbox.register(
        "evaluate", lambda x: toolbox.decoded(x) if x[0] > 50 else programs.objective(x)
    )
    toolbox.register("decoded", lambda x: programs.objective([value - 100 for value in x]))

    def score(children):
        results = (toolbox.evaluate(decoded(x + 100 for x in each)) for each in children)
        for each, values in zip(children, list(results) if is_eager else results, strict=True):
            each.fitness.values = values

    _, (run,) = record(tmp_path, loop_with, toolbox, score)
    np.testing.assert_allclose(run.fitness[:, 0], [cost(x) for x in np.asarray(run.genomes)])
    assert (run.n_generations, run.caveats, run.n_evaluations) == (STEPS + 1, [], len(run))
    assert set(run.parentage[SIZE:]) == {Parentage.EXACT}


def test_a_prediction_is_no_evaluation_and_never_the_best(tmp_path):
    calls, toolbox = [], toolbox_for()
    toolbox.register("evaluate", lambda x: calls.append(cost(x)) or (cost(x),))

    def score(children):
        for each in children:
            each.fitness.values = (-cost(each),)
        children[0].fitness.values = toolbox.evaluate(children[0])

    _, (run,) = record(tmp_path, loop_with, toolbox, score)
    assert (run.fitness[run.evaluated, 0].tolist(), run.caveats) == (calls, [])
    assert run.fitness[run.best(), 0] == min(calls)
    assert np.isnan(run.fitness[run.marked(Mark.SKIPPED)]).all()


def test_values_that_bypass_the_toolbox_for_good_are_evaluations_with_a_caveat(tmp_path):
    def score(children):
        for each in children:
            each.fitness.values = programs.objective(each)

    _, (run,) = record(tmp_path, loop_with, toolbox_for(), score)
    np.testing.assert_array_equal(run.fitness, reference(tmp_path).fitness)
    assert [caveat.code for caveat in run.caveats] == ["unsure_evaluations"]


def test_scoring_for_a_report_adds_no_rows(tmp_path):
    def program(toolbox):
        stats = tools.Statistics(toolbox.evaluate)
        stats.register("min", min)
        for each in programs.simple(toolbox, stats):
            each.fitness.values = toolbox.evaluate(each)

    _, (run,) = record(tmp_path, program, toolbox_for())
    assert_same(run, reference(tmp_path))


def test_an_objective_may_keep_a_logbook_or_run_a_search_of_its_own(tmp_path):
    diary, inner, toolbox = tools.Logbook(), toolbox_for(), toolbox_for()

    def objective(individual):
        diary.record(value=cost(individual))
        if len(diary) == SIZE + 1:
            state = random.getstate()
            algorithms.eaSimple(inner.population(4), inner, 0, 1, 2, verbose=False)
            random.setstate(state)
        return programs.objective(individual)

    toolbox.register("evaluate", objective)
    _, runs = record(tmp_path, programs.simple, toolbox)
    nested, outer = sorted(runs, key=len)
    assert (len(nested), nested.n_generations) == (12, 3)
    assert_same(outer, reference(tmp_path))


def test_a_penalty_reaches_slow_evaluations_that_are_on_disk_already(tmp_path):
    toolbox = toolbox_for(lambda x: time.sleep(0.01) or cost(x))

    def program():
        pop = toolbox.population(3)
        for each, (value,) in zip(pop, list(map(toolbox.evaluate, pop)), strict=True):
            each.fitness.values = (value + 100,)
        return pop

    pop, (run,) = record(tmp_path, program)
    assert run.fitness[:, 0].tolist() == [cost(x) + 100 for x in pop]
    assert (run.seconds >= 0.01).all()


def test_a_result_assigned_long_after_it_was_written_is_one_row(tmp_path):
    toolbox, store = toolbox_for(), tmp_path / "s.zarr"
    with evotrace.trace(store):
        individual = toolbox.individual()
        values = toolbox.evaluate(individual)
        for _ in range(300):
            if (store / "0").exists():
                break
            time.sleep(0.1)
        else:
            pytest.fail("the evaluation was never written")
        individual.fitness.values = list(values)
    assert len(evotrace.open_run(store)) == 1
