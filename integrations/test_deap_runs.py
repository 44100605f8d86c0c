"""DEAP: what counts as a generation and a run."""

import random
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import programs_deap as programs
import pytest
from checks_deap import assert_same, populations, reference
from checks_deap import own_classes as own_classes
from conformance import cost
from deap import algorithms, base, creator, tools
from programs_deap import SIZE, STEPS, evaluate, record, step, toolbox_for

import evotrace
from evotrace.errors import InputError
from evotrace.integrations import deap as explicit
from evotrace.model import CaveatCode, Mark, Parentage

pytestmark = pytest.mark.filterwarnings("error::evotrace.errors.EvotraceWarning")


def test_a_population_made_before_the_trace(tmp_path):
    toolbox = toolbox_for()
    population = toolbox.population(SIZE)
    _, (run,) = record(
        tmp_path, lambda: algorithms.eaSimple(population, toolbox, 0.7, 0.4, STEPS, verbose=False)
    )
    assert_same(run, reference(tmp_path))


def test_a_loop_called_one_generation_at_a_time_is_one_run(tmp_path):
    def program(toolbox):
        population = toolbox.population(SIZE)
        for _ in range(STEPS):
            algorithms.eaSimple(population, toolbox, 0.7, 0.4, 1, verbose=False)

    _, (run,) = record(tmp_path, program, toolbox_for())
    assert_same(run, reference(tmp_path))


@pytest.mark.parametrize("signal", ["none", "select", "compile", "log", "both", "rare", "explicit"])
def test_every_kind_of_loop_gives_the_same_generations(tmp_path, signal):
    def program(toolbox):
        select = toolbox.select if signal in ("select", "rare") else vars(toolbox)["select"]
        logbook, stats = tools.Logbook(), tools.MultiStatistics(a=programs.statistics())
        group = evaluate(toolbox, toolbox.population(SIZE))
        for gen in range(STEPS + 1):
            if gen:
                group = evaluate(toolbox, algorithms.varAnd(select(group, SIZE), toolbox, 0.7, 0.4))
            if signal == "compile":
                programs.statistics().compile(iter(group))
            elif signal == "log":
                logbook.record(gen=gen)
            elif signal == "both" or (signal == "rare" and gen % 4 == 0):
                logbook.record(gen=gen, **stats.compile(group))
            elif signal == "explicit":
                explicit.generation(group)

    _, (run,) = record(tmp_path, program, toolbox_for())
    assert_same(run, reference(tmp_path))


def test_a_shrinking_population_with_a_logbook_keeps_its_generations(tmp_path):
    sizes = [40, 36, 32, 28, 24, 20]
    toolbox, logbook = toolbox_for(), tools.Logbook()
    random.seed(0)
    with evotrace.trace(tmp_path, live=False):
        population = toolbox.population(sizes[0])
        evaluate(toolbox, population)
        logbook.record(gen=0)
        for generation, size in enumerate(sizes[1:], 1):
            offspring = algorithms.varAnd(toolbox.select(population, size), toolbox, 0.1, 0.1)
            evaluate(toolbox, offspring)
            population[:] = offspring
            logbook.record(gen=generation)
    assert np.diff(evotrace.open_run(tmp_path).members_end, prepend=0).tolist() == sizes


def test_survivors_are_what_a_plus_loop_selects(tmp_path):
    toolbox, truth = toolbox_for(), []
    toolbox.register("select", tools.selBest)

    def program():
        group = evaluate(toolbox, toolbox.population(SIZE))
        truth.append(group)
        for _ in range(STEPS):
            offspring = evaluate(toolbox, algorithms.varOr(group, toolbox, 20, 0.5, 0.5))
            group = toolbox.select(group + offspring, SIZE)
            truth.append(group)

    _, (run,) = record(tmp_path, program)
    assert populations(run) == truth


@pytest.mark.parametrize("is_returned", [False, True])
@pytest.mark.parametrize("survival", ["sorted", "elite", "elite in place"])
def test_a_last_generation_is_the_true_one_or_left_unfinished(tmp_path, survival, is_returned):
    toolbox, truth = toolbox_for(), []
    toolbox.register("best", tools.selBest)

    def program():
        group, hall = evaluate(toolbox, toolbox.population(SIZE)), tools.HallOfFame(SIZE)
        for _ in range(STEPS):
            truth.append([list(each) for each in group])
            young = step(toolbox, group)
            hall.update(young)
            if survival == "sorted":
                group = sorted(group + young, key=lambda each: each.fitness)[-SIZE:]
            elif survival == "elite":
                group = toolbox.best(group, 2) + young[2:]
            else:
                group[:] = toolbox.best(group, 2) + young[2:]
        truth.append([list(each) for each in group])
        return group if is_returned else hall

    _, (run,) = record(tmp_path, program)
    assert populations(run) == (truth if is_returned or "place" in survival else truth[:-1])
    assert run.has_caveat(CaveatCode.NO_LAST_POPULATION) == (run.n_generations < len(truth))


@pytest.mark.parametrize("order", ["all, best", "best, all", "best"])
def test_statistics_of_the_best_few_are_not_the_population(tmp_path, order):
    def program(toolbox):
        logbook, stats, hall = tools.Logbook(), programs.statistics(), tools.HallOfFame(3)
        everyone = evaluate(toolbox, toolbox.population(SIZE))
        for gen in range(STEPS + 1):
            everyone = step(toolbox, everyone) if gen else everyone
            hall.update(everyone)
            best = hall.items
            for group in order.split(", "):
                stats.compile(everyone if group == "all" else best)
            logbook.record(gen=gen)

    _, (run,) = record(tmp_path, program, toolbox_for())
    assert_same(run, reference(tmp_path))


def test_a_generation_without_births_in_a_loop_of_ones_own(tmp_path):
    toolbox, truth = toolbox_for(), []

    def program():
        pop = evaluate(toolbox, toolbox.population(SIZE))
        for rate in (1, 0, 0, 1):
            truth.append(list(pop))
            pop[:] = evaluate(
                toolbox, algorithms.varAnd(toolbox.select(pop, SIZE), toolbox, 0, rate)
            )
        truth.append(pop)

    _, (run,) = record(tmp_path, program)
    assert populations(run) == truth


def test_a_member_that_has_kept_its_parents_fitness_is_stale(tmp_path):
    toolbox, truth = toolbox_for(), []

    def program():
        pop = evaluate(toolbox, toolbox.population(SIZE))
        for _ in range(4):
            truth.append([list(each) for each in pop])
            pop[:] = map(toolbox.clone, toolbox.select(pop, SIZE))
            toolbox.mutate(pop[0])
        truth.append(pop)

    _, (run,) = record(tmp_path, program)
    assert populations(run) == truth
    stale = np.flatnonzero(run.marked(Mark.STALE))
    assert (run.n_evaluations, len(stale)) == (SIZE, 4)
    assert all(run.fitness[i] == run.fitness[run.parents(i)] for i in stale)


def test_searches_from_one_evaluated_population_stay_apart(tmp_path):
    toolbox = toolbox_for()

    def program():
        start = evaluate(toolbox, toolbox.population(SIZE))
        for _ in range(2):
            algorithms.eaSimple(list(start), toolbox, 1, 1, 3, verbose=False)
        pop = start
        for _ in range(3):
            pop = step(toolbox, pop)

    _, runs = record(tmp_path, program)
    assert [run.n_generations for run in runs] == [4, 4, 4]
    assert populations(runs[0])[0] == populations(runs[1])[0] == populations(runs[2])[0]


def test_populations_that_take_turns_unnamed_get_a_caveat(tmp_path):
    toolbox = toolbox_for()

    def program():
        red, blue = (evaluate(toolbox, toolbox.population(SIZE)) for _ in range(2))
        for _ in range(3):
            red, blue = step(toolbox, red), step(toolbox, blue)

    _, (run,) = record(tmp_path, program)
    assert run.has_caveat(CaveatCode.UNSURE_BOUNDARIES)


def own_pareto_selection(pool, count):
    return sorted(pool, key=lambda x: sum(y.fitness.dominates(x.fitness) for y in pool))[:count]


@pytest.mark.parametrize(
    ("selection", "is_lexicographic"),
    [
        (tools.selBest, True),
        (lambda pool, count: sorted(pool, key=lambda x: x.fitness, reverse=True)[:count], True),
        (tools.selNSGA2, False),
        (own_pareto_selection, False),
    ],
)
def test_several_weights_are_compared_as_the_selection_does(tmp_path, selection, is_lexicographic):
    creator.create("Two", base.Fitness, weights=(-1.0, -0.001))
    creator.create("TwoPoint", list, fitness=creator.Two)
    toolbox, less = toolbox_for(kind=creator.TwoPoint), base.Fitness.__lt__
    toolbox.register("evaluate", lambda x: (round(cost(x)), x[0]))
    toolbox.register("select", selection)
    final, (run,) = record(tmp_path, programs.plus, toolbox)
    assert run.objectives.lexicographic == is_lexicographic
    if is_lexicographic:
        np.testing.assert_allclose(run.fitness[run.best()], final[0].fitness.values)
    assert base.Fitness.__lt__ is less


def test_a_generation_without_births_still_counts(tmp_path):
    toolbox = toolbox_for()
    _, (run,) = record(
        tmp_path,
        lambda: algorithms.eaSimple(toolbox.population(3), toolbox, 0, 0, 4, verbose=False),
    )
    assert (len(run), run.n_generations) == (3, 5)


@pytest.mark.parametrize("signal", ["label", "log", "compile", "select", "explicit"])
def test_islands_share_a_run(tmp_path, signal):
    toolbox, truth = toolbox_for(), []

    def program():
        logbook, stats = tools.Logbook(), programs.statistics()
        demes = [toolbox.population(SIZE) for _ in range(3)]
        for gen in range(5):
            for number, deme in enumerate(demes):
                deme[:] = step(toolbox, deme) if gen else evaluate(toolbox, deme)
                if signal in ("label", "log"):
                    label = {"deme": number} if signal == "label" else {}
                    logbook.record(gen=gen, **label, **stats.compile(deme))
                elif signal == "compile":
                    stats.compile(deme)
            if signal == "explicit":
                explicit.generation(*demes)
            members = [each for deme in demes for each in deme]
            if gen < 4:
                tools.migRing(demes, 2, tools.selBest, random.sample)
            # Unless the program names them, they are what it next selects from.
            is_named = signal in ("label", "explicit")
            truth.append(members if is_named else [each for deme in demes for each in deme])

    _, (run,) = record(tmp_path, program)
    assert populations(run) == truth
    assert run.member_islands.tolist() == np.repeat([0, 1, 2], SIZE).tolist() * 5
    assert run.born[: 3 * SIZE].max() == 0


def test_optimisations_that_take_turns_stay_apart(tmp_path):
    toolbox = toolbox_for()

    def program():
        first, second = toolbox.population(SIZE), toolbox.population(5)
        for population in [first, second] * 3:
            algorithms.eaSimple(population, toolbox, 0.7, 0.4, 2, verbose=False)
        return first, second

    finals, runs = record(tmp_path, program)
    assert [run.n_generations for run in runs] == [7, 7]
    assert [populations(run)[-1] for run in runs] == list(finals)
    assert not any(run.adopted.any() for run in runs)


@pytest.mark.parametrize(("count", "has_log"), [(3, False), (SIZE - 1, True)])
def test_random_immigrants_do_not_start_a_run(tmp_path, count, has_log):
    toolbox = toolbox_for()

    def program():
        pop, logbook = evaluate(toolbox, toolbox.population(SIZE)), has_log and tools.Logbook()
        for _ in range(STEPS):
            if has_log:
                logbook.record()
            pop = step(toolbox, pop)
            pop[:count] = evaluate(toolbox, toolbox.population(count))

    _, (run,) = record(tmp_path, program)
    assert (run.parentage == Parentage.FOUNDER).sum() == SIZE + count * STEPS


def test_immigrants_that_are_varied_before_any_evaluation_are_founders(tmp_path):
    toolbox = toolbox_for()

    def program():
        pop = evaluate(toolbox, toolbox.population(SIZE))
        for _ in range(STEPS):
            pop = step(toolbox, pop)
            pop[:3] = evaluate(toolbox, algorithms.varAnd(toolbox.population(3), toolbox, 1, 0.5))

    _, (run,) = record(tmp_path, program)
    assert (run.parentage == Parentage.FOUNDER).sum() == SIZE + 3 * STEPS


@pytest.mark.parametrize("n_bits", [8, 14])
@pytest.mark.parametrize("is_built_in", [True, False])
def test_founders_that_have_known_genes_by_chance_begin_their_own_run(
    tmp_path, n_bits, is_built_in
):
    toolbox = toolbox_for(lambda x: float(sum(x)))
    toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("mutate", tools.mutFlipBit, indpb=0.1)

    def search():
        pop = [creator.Point(random.choices((0, 1), k=n_bits)) for _ in range(100)]
        if is_built_in:
            return algorithms.eaSimple(pop, toolbox, 0.6, 0.3, 5, verbose=False)
        evaluate(toolbox, pop)
        for _ in range(5):
            pop[:] = evaluate(
                toolbox, algorithms.varAnd(toolbox.select(pop, 100), toolbox, 0.6, 0.3)
            )
        return pop

    _, runs = record(tmp_path, lambda: [search() for _ in range(5)])
    assert [run.n_generations for run in runs] == [6] * 5
    assert all((run.parentage[:100] == Parentage.FOUNDER).all() for run in runs)


def test_searches_that_share_a_first_guess_stay_apart(tmp_path):
    toolbox = toolbox_for()
    guess = toolbox.individual()

    def program():
        for _ in range(3):
            pop = [guess, *toolbox.population(SIZE - 1)]
            algorithms.eaSimple(pop, toolbox, 0.6, 0.3, STEPS, verbose=False)

    assert [run.n_generations for run in record(tmp_path, program)[1]] == [STEPS + 1] * 3


def test_threads_with_a_trace_each_stay_apart(tmp_path):
    toolbox, both_are_tracing = toolbox_for(), threading.Barrier(2)

    def slowly(individual):
        time.sleep(0.0001)  # lets the other thread in
        return programs.objective(individual)

    def optimise(size):
        with evotrace.trace(tmp_path / f"{size}.zarr"):
            both_are_tracing.wait(30)
            population = toolbox.population(size)
            return algorithms.eaSimple(population, toolbox, 0.7, 0.4, 3, verbose=False)[0]

    toolbox.register("evaluate", slowly)
    with ThreadPoolExecutor(2) as threads:
        finals = list(threads.map(optimise, (8, 10)))
    for final in finals:
        (run,) = evotrace.open_runs(tmp_path / f"{len(final)}.zarr")
        assert (run.n_generations, populations(run)[-1]) == (4, final)
        assert set(run.parentage) == {Parentage.FOUNDER, Parentage.EXACT}


def test_coevolving_species_are_separate_runs(tmp_path):
    creator.create("Gain", base.Fitness, weights=(1.0,))
    creator.create("Parasite", list, fitness=creator.Gain)
    hosts_toolbox, toolbox = toolbox_for(), toolbox_for(kind=creator.Parasite)
    toolbox.register("evaluate", lambda host, parasite: (host[0] - parasite[0],))

    def program():
        hosts, parasites = hosts_toolbox.population(SIZE), toolbox.population(SIZE)
        for gen in range(4):
            if gen:
                hosts, parasites = (
                    algorithms.varAnd(toolbox.select(each, SIZE), toolbox, 0.7, 0.4)
                    for each in (hosts, parasites)
                )
            for host, parasite in zip(hosts, parasites, strict=True):
                host.fitness.values = toolbox.evaluate(host, parasite)
                parasite.fitness.values = host.fitness.values

    _, (hosts, parasites) = record(tmp_path, program)
    assert (hosts.objectives.maximize, parasites.objectives.maximize) == ((False,), (True,))
    assert hosts.n_generations == parasites.n_generations == 4
    difference = np.asarray(hosts.genomes)[:, :1] - np.asarray(parasites.genomes)[:, :1]
    np.testing.assert_array_equal(hosts.fitness, difference)
    np.testing.assert_array_equal(parasites.fitness, difference)


def test_only_the_run_that_broke_has_failed(tmp_path):
    toolbox = toolbox_for()
    with pytest.raises(KeyError), evotrace.trace(tmp_path / "s.zarr"):
        kept = [programs.simple(toolbox), programs.simple(toolbox)]
        raise KeyError(len(kept))
    assert [run.status for run in evotrace.open_runs(tmp_path / "s.zarr")] == ["finished", "failed"]


def test_explicit_runs_and_columns(tmp_path):
    toolbox = toolbox_for()

    def program():
        explicit.columns(first=lambda individual: individual[0])
        population = toolbox.population(SIZE)
        for phase in range(2):
            explicit.new_run({"phase": phase})
            algorithms.eaSimple(population, toolbox, 0.7, 0.4, 2, verbose=False)

    program()  # outside a trace the calls do nothing
    _, runs = record(tmp_path, program)
    assert [(run.tags["phase"], run.n_generations) for run in runs] == [(0, 3), (1, 3)]
    np.testing.assert_array_equal(runs[0].extras["first"], np.asarray(runs[0].genomes)[:, 0])
    assert populations(runs[1])[0] == populations(runs[0])[-1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: explicit.generation([]), "none may be empty"),
        (lambda: explicit.generation([[1.0]]), "got a list with no `fitness`"),
        (lambda: explicit.generation([creator.Point([1.0])]), "none of them has been evaluated"),
        (lambda: explicit.bred(creator.Point(), []), "at least one parent"),
        (lambda: explicit.bred(creator.Point(), [creator.Bird()]), "both Point and Bird"),
        (lambda: explicit.columns(age=3), "needs a function"),
    ],
)
def test_explicit_calls_refuse_bad_input(tmp_path, call, message):
    with pytest.raises(InputError, match=message):
        record(tmp_path, call)


def test_evotrace_run_needs_no_edit(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})\n"
        "import programs_deap as programs\n"
        "print(len(programs.simple(programs.toolbox_for())))\n"
    )
    command = [sys.executable, "-m", "evotrace", "run", "-o", tmp_path / "s.zarr", script]
    assert subprocess.run(command, capture_output=True, check=True).stdout.split() == [b"12"]
    assert_same(evotrace.open_run(tmp_path / "s.zarr"), reference(tmp_path))
