"""DEAP: settings, and the mistakes that only the hooks can see."""

import copy
import inspect
import random
import time

import programs_deap as programs
import pytest
from deap import algorithms, creator, tools
from programs_deap import SIZE, STEPS, evaluate, record, toolbox_for

import evotrace
from evotrace.model import ObservationCode as Code

pytestmark = pytest.mark.filterwarnings("error::evotrace.errors.EvotraceWarning")

MISTAKES = {
    Code.DROPPED,
    Code.FITNESS_KEPT,
    Code.PARENT_NOT_CLONED,
    Code.SHALLOW_COPY,
    Code.NUMPY_VIEW,
}


def loop(toolbox, invalidates=True):
    pop = evaluate(toolbox, toolbox.population(SIZE))
    for _ in range(STEPS):
        pop[:] = map(toolbox.clone, toolbox.select(pop, SIZE))
        for a, b in zip(pop[::2], pop[1::2], strict=True):
            if random.random() < 0.5:
                toolbox.mate(a, b)
                del a.fitness.values, b.fitness.values
        for each in pop:
            toolbox.mutate(each)
            if invalidates:
                del each.fitness.values
        evaluate(toolbox, pop)


def place_of(text, function=loop):
    lines, first = inspect.getsourcelines(function)
    return f"test_deap_observations.py:{first + next(k for k, x in enumerate(lines) if text in x)}"


def seen(run, *codes):
    return {(each.code, each.operator): each for each in run.observations if each.code in codes}


def stock(kind=creator.Point):
    toolbox = toolbox_for(kind=kind)
    toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=0.3, indpb=1.0)
    return toolbox


def halves(a, b):
    return a[:2] + b[2:], b[:2] + a[2:]


def shell(individual):
    twin = copy.copy(individual)
    twin.fitness = copy.deepcopy(individual.fitness)
    return twin


def shift_row(individual):
    individual[0][0] += 1
    return (individual,)


@pytest.mark.parametrize(
    "program", [loop, programs.simple, programs.plus, programs.comma, programs.swarm]
)
def test_a_sound_program_shows_no_mistake(tmp_path, program):
    _, (run,) = record(tmp_path, program, stock())
    assert not seen(run, *MISTAKES)
    assert all(each.times < each.chances / 2 for each in seen(run, Code.UNCHANGED).values())


def test_calls_are_counted_and_placed(tmp_path):
    _, (run,) = record(tmp_path, lambda: loop(stock()))
    found = seen(run, Code.CALLED, Code.SELECTED)
    assert found["called", "mutGaussian"][2:] == (place_of("mutate"), SIZE * STEPS, SIZE * STEPS)
    assert found["selected", "selTournament"][2:4] == (place_of("select"), STEPS)
    registered = seen(run, Code.REGISTERED)["registered", "cxTwoPoint"]
    assert registered.place == place_of('"mate"', stock)


def test_settings_hold_the_operators_numbers_and_not_the_objectives(tmp_path):
    toolbox = stock()
    toolbox.register("evaluate", lambda x, key: programs.objective(x), key=1234)
    _, (run,) = record(tmp_path, programs.simple, toolbox)
    assert run.settings == {
        "select": "selTournament", "select.tournsize": 2, "mate": "cxTwoPoint",
        "mutate": "mutGaussian", "mutate.mu": 0, "mutate.sigma": 0.3, "mutate.indpb": 1.0,
        "cxpb": 0.7, "mutpb": 0.4, "ngen": STEPS,
    }  # fmt: skip


def test_a_keyword_that_the_program_changes_as_it_goes_still_reaches_its_operator(tmp_path):
    def program(toolbox):
        pop = programs.simple(toolbox)
        toolbox.mutate.keywords["sigma"] = 0.0
        return [toolbox.mutate(toolbox.clone(each))[0] == each for each in pop]

    assert all(record(tmp_path, program, stock())[0])


def test_a_dropped_result(tmp_path):
    toolbox = stock()
    toolbox.register("mate", halves)
    _, (run,) = record(tmp_path, loop, toolbox)
    (dropped,) = seen(run, *MISTAKES).values()
    assert dropped[:3] == (Code.DROPPED, "halves", place_of("mate"))
    assert dropped.times == dropped.chances > 10


def test_an_operator_that_changes_nothing(tmp_path):
    toolbox = stock()
    toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=0.3, indpb=0.0)
    _, (run,) = record(tmp_path, loop, toolbox)
    idle = seen(run, Code.UNCHANGED)[Code.UNCHANGED, "mutGaussian"]
    assert (idle.place, idle.times) == (place_of("mutate"), idle.chances)


def test_fitness_that_is_not_invalidated(tmp_path):
    _, (run,) = record(tmp_path, loop, stock(), False)
    (kept,) = seen(run, *MISTAKES).values()
    assert kept[:3] == (Code.FITNESS_KEPT, "mutGaussian", place_of("mutate"))
    assert (kept.times, kept.chances) == (run.marked(evotrace.Mark.STALE).sum(), SIZE * STEPS)


@pytest.mark.parametrize(
    ("clone", "code"), [(lambda x: x, Code.PARENT_NOT_CLONED), (copy.copy, Code.SHALLOW_COPY)]
)
def test_parents_that_are_not_cloned_or_share_their_fitness(tmp_path, clone, code):
    toolbox = stock()
    toolbox.register("clone", clone)
    _, (run,) = record(tmp_path, loop, toolbox)
    assert {each.code for each in seen(run, *MISTAKES).values()} - {Code.FITNESS_KEPT} == {code}


def test_copies_that_share_their_rows(tmp_path):
    toolbox = toolbox_for(lambda x: x[0][0])
    toolbox.register("clone", shell)
    toolbox.register("mutate", shift_row)
    pop = [creator.Point([[float(k)]]) for k in range(SIZE)]
    _, (run,) = record(tmp_path, algorithms.eaSimple, pop, toolbox, 0, 1, 3, None, None, False)
    shared = seen(run, Code.SHALLOW_COPY)[Code.SHALLOW_COPY, "shift_row"]
    assert (shared.place, shared.times) == (place_of("def", shift_row), shared.chances)


def test_views_that_a_crossover_swaps(tmp_path):
    _, (run,) = record(tmp_path, programs.simple, stock(creator.NumpyPoint))
    (views,) = seen(run, *MISTAKES).values()
    assert (views.code, views.operator, views.times) == (
        Code.NUMPY_VIEW,
        "cxTwoPoint",
        views.chances,
    )


def test_observations_are_on_disk_during_the_run(tmp_path):
    with evotrace.trace(store := tmp_path / "s.zarr"):
        loop(stock(), False)
        for _ in range(300):
            if seen(evotrace.open_run(store), Code.FITNESS_KEPT):
                return
            time.sleep(0.1)
    pytest.fail("they were never written")
