"""DEAP: evaluations that other processes and threads make."""

import multiprocessing
import operator
import os
import signal
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import programs_deap as programs
import pytest
from checks_deap import assert_same, populations, reference
from checks_deap import own_classes as own_classes
from conformance import cost
from deap import algorithms, creator, gp, tools
from programs_deap import SIZE, STEPS, evaluate, record, toolbox_for

import evotrace
from evotrace.integrations import deap as explicit

pytestmark = pytest.mark.filterwarnings(
    "error::evotrace.errors.EvotraceWarning", "ignore:.*fork:DeprecationWarning"
)


FORK = multiprocessing.get_context("fork")
PROCESS_POOLS = [FORK.Pool, lambda workers: ProcessPoolExecutor(workers, FORK)]


@pytest.mark.parametrize("pool", [*PROCESS_POOLS, ThreadPoolExecutor])
def test_pools(tmp_path, pool):
    def program(toolbox):
        with pool(1) as workers:
            toolbox.register("map", workers.map)
            programs.simple(toolbox)

    _, (run,) = record(tmp_path, program, toolbox_for())
    assert_same(run, reference(tmp_path))


@pytest.mark.parametrize("pool", [*PROCESS_POOLS, ThreadPoolExecutor])
def test_a_pools_own_map_over_restarts(tmp_path, pool):
    def program():
        with pool(2) as workers:
            for _ in range(2):
                toolbox = toolbox_for()
                toolbox.map = Mapper(workers)
                programs.without_logbook(toolbox)

    _, runs = record(tmp_path, program)
    assert [populations(run) for run in runs] == [populations(reference(tmp_path))] * 2
    for run in runs:
        assert (run.caveats, np.isfinite(run.seconds).all()) == ([], True)
        assert set(run.parentage[SIZE:]) == {evotrace.Parentage.EXACT}


class Mapper:
    """The toolbox does not show what this is given."""

    def __init__(self, workers):
        self.workers = workers

    def __call__(self, function, items):
        return self.workers.map(function, items)


def slowly(individual):
    time.sleep(0.01)
    return programs.objective(individual)


def killed_job(store):
    toolbox = toolbox_for()
    toolbox.register("evaluate", slowly)
    with evotrace.trace(store), FORK.Pool(2) as workers:
        toolbox.register("map", workers.map)
        evaluate(toolbox, toolbox.population(SIZE))
        while not (store / "0").exists():
            time.sleep(0.01)
        time.sleep(0.6)
        toolbox.map(toolbox.evaluate, toolbox.population(4))
        workers.terminate()
        os.kill(os.getpid(), signal.SIGKILL)


def test_what_workers_have_evaluated_outlives_a_kill(tmp_path):
    job = FORK.Process(target=killed_job, args=(tmp_path / "s.zarr",))
    job.start()
    job.join()
    run = evotrace.open_run(tmp_path / "s.zarr")
    assert (job.exitcode, len(run)) == (-signal.SIGKILL, SIZE + 4)
    assert run.fitness[:, 0].tolist() == [cost(x) for x in np.asarray(run.genomes)]


def stalls_then_fails(individual, flag):
    if individual[0] > 0:
        return (individual[0],)
    for _ in range(300):
        if not flag.exists():
            time.sleep(0.1)
    raise ZeroDivisionError


@pytest.mark.parametrize("pool", PROCESS_POOLS)
def test_a_pools_results_are_stored_before_its_map_ends_and_kept_if_it_fails(tmp_path, pool):
    store, flag, seen = tmp_path / "s.zarr", tmp_path / "go", []
    toolbox = toolbox_for()
    toolbox.register("evaluate", stalls_then_fails, flag=flag)

    def watch():
        for _ in range(300):
            time.sleep(0.1)
            if evotrace.store.list_runs(store) and len(evotrace.open_run(store)) == 3:
                seen.append(True)
                break
        flag.touch()

    with pytest.raises(ZeroDivisionError), evotrace.trace(store), pool(2) as workers:
        list(workers.map(abs, [1]))  # fork before there is a second thread of ours
        toolbox.register("map", workers.map)
        threading.Thread(target=watch).start()
        evaluate(toolbox, [creator.Point([x]) for x in (1.0, 0.0, 2.0, 3.0)])
    run = evotrace.open_run(store)
    assert seen
    assert run.fitness.tolist() == np.asarray(run.genomes).tolist() == [[1], [2], [3]]


def scored(individual):
    individual.fitness.values = programs.objective(individual)
    return individual


def assigned_and_returned(individual):
    return scored(individual).fitness.values


@pytest.mark.parametrize(
    ("pool", "kind", "how", "has_log"),
    [
        (PROCESS_POOLS[0], "Point", "individuals", True),
        (PROCESS_POOLS[1], "ArrayPoint", "individuals", False),
        (PROCESS_POOLS[0], "NumpyPoint", "individuals by toolbox", True),
        (PROCESS_POOLS[0], "Point", "values", False),
        (PROCESS_POOLS[0], "Point", "values by toolbox", True),
    ],
)
def test_workers_that_assign_the_fitness_themselves(tmp_path, pool, kind, how, has_log):
    toolbox = toolbox_for(kind=getattr(creator, kind))
    task = assigned_and_returned if "values" in how else scored
    toolbox.register("evaluate", task)

    def program():
        with pool(1) as workers:
            toolbox.register("map", workers.map)
            mapper, f = (toolbox.map, toolbox.evaluate) if "toolbox" in how else (workers.map, task)
            pop, logbook = toolbox.population(SIZE), tools.Logbook() if has_log else None
            for gen in range(STEPS + 1):
                if gen:
                    pop = algorithms.varAnd(toolbox.select(pop, SIZE), toolbox, 0.7, 0.4)
                places = [k for k, each in enumerate(pop) if not each.fitness.valid]
                for k, result in zip(places, mapper(f, [pop[k] for k in places]), strict=True):
                    if task is scored:
                        pop[k] = result
                    else:
                        pop[k].fitness.values = result
                if has_log:
                    logbook.record(gen=gen)
        return pop

    _, (run,) = record(tmp_path, program)
    assert_same(run, reference(tmp_path))


def measured(individual):
    individual.fitness.values = (len(individual),)
    return individual


def test_trees_that_come_back_from_workers_and_those_that_are_dropped_unseen(tmp_path):
    creator.create("Sent", gp.PrimitiveTree, fitness=creator.Cost)
    primitives, toolbox = gp.PrimitiveSet("main", 1), toolbox_for()
    primitives.addPrimitive(operator.neg, 1)
    neg, x = primitives.mapping["neg"], primitives.mapping["ARG0"]
    toolbox.register("wrap", lambda tree: (tree.insert(0, neg), tree)[1:])

    def program():
        with FORK.Pool(1) as workers:
            pop = workers.map(measured, [creator.Sent([x]), creator.Sent([neg, neg, x])])
            workers.map(measured, [toolbox.wrap(toolbox.clone(each))[0] for each in pop])

    _, (run,) = record(tmp_path, program)
    assert [len(tree) for tree in run.genomes[:]] == run.fitness[:, 0].tolist() == [1, 3, 2, 4]
    assert [run.parents(i).tolist() for i in range(4)] == [[], [], [0], [1]]


@pytest.mark.parametrize(
    ("container", "genome"),
    [(list, [[1], [2.5, "a"]]), (np.ndarray, [None, "a"]), (set, {1, 2}), (dict, {"rate": [1]})],
)
def test_other_genomes_come_back_whole(tmp_path, container, genome):
    creator.create("Sent", container, fitness=creator.Cost)

    def program():
        with FORK.Pool(1) as workers:
            explicit.generation(workers.map(measured, [creator.Sent(genome)]))

    _, (run,) = record(tmp_path, program)
    assert (list(run.genomes[:]), run.n_evaluations) == ([genome], 1)


def test_scores_are_kept_although_the_parent_never_uses_them(tmp_path):
    def program():
        with FORK.Pool(1) as workers:
            workers.map(measured, [creator.Point([0.5] * n) for n in (1, 2)])

    _, (run,) = record(tmp_path, program)
    assert (list(run.genomes[:]), run.fitness.tolist()) == ([[0.5], [0.5, 0.5]], [[1], [2]])


def evolved(population):
    return algorithms.eaSimple(population, toolbox_for(), 0.7, 0.4, 2, verbose=False)[0]


def test_a_task_that_optimises_is_a_run_of_its_own(tmp_path):
    def program(toolbox):
        with FORK.Pool(1) as workers:
            return workers.map(evolved, [toolbox.population(SIZE) for _ in range(2)])

    finals, runs = record(tmp_path, program, toolbox_for())
    assert [populations(run)[-1] for run in runs] == finals
    assert not any(run.caveats for run in runs)


def test_a_task_that_goes_on_from_an_evaluated_population_says_that_it_is_a_part(tmp_path):
    def program(toolbox):
        with FORK.Pool(1) as workers:
            workers.map(evolved, workers.map(evolved, [toolbox.population(SIZE)]))

    _, (first, second) = record(tmp_path, program, toolbox_for())
    assert populations(second)[0] == populations(first)[-1]
    assert [caveat.code for caveat in second.caveats] == ["unsure_boundaries"]
