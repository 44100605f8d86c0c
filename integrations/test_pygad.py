"""PyGAD, against the genes themselves and the GA's own record."""

import numpy as np
import pygad
import pytest
from cases_pygad import make
from conformance import cost

import evotrace
from evotrace.model import Mark, Parentage, Variable

pytestmark = pytest.mark.filterwarnings("error::evotrace.errors.EvotraceWarning")


def gain(ga, x, slot):
    return -cost(x)


def traced(store, fitness=gain, **options):
    with evotrace.trace(store):
        ga = make(fitness, **options)
        ga.run()
    return ga, evotrace.open_run(store)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"crossover_type": "two_points", "crossover_probability": 0.3},
        {"crossover_type": "uniform", "crossover_probability": 0.9, "keep_elitism": 3},
        {"crossover_type": None},
        {"mutation_type": None, "keep_elitism": 0, "keep_parents": -1},
        {"parent_selection_type": "tournament", "keep_elitism": 0, "keep_parents": 0},
        {"keep_elitism": 0, "keep_parents": 2, "parallel_processing": ["thread", 2]},
        {"mutation_type": "adaptive", "mutation_num_genes": [1, 1]},
        {"parallel_processing": ["process", 2], "num_generations": 2},
    ],
    ids=str,
)
def test_parents_give_all_genes_but_the_mutated_one(store, options):
    ga, run = traced(store, **{"mutation_num_genes": 1, "save_solutions": True} | options)
    genes = np.asarray(run.genomes)
    assert run.n_evaluations == ga.num_fitness_evaluations
    np.testing.assert_array_equal(genes[run.members], ga.solutions)
    assert run.fitness[run.best(-1), 0] == ga.best_solution(ga.last_generation_fitness)[1]
    assert (run.parentage[10:] == Parentage.EXACT).all()
    for child in range(10, len(run)):
        parents, operators = run.parents(child), "".join(run.operators(child))
        assert (genes[parents] != genes[child]).all(axis=0).sum() == ("mutation" in operators)
        assert len(parents) == 1 + ("crossover" in operators)
        assert set(parents) <= set(run.population(run.born[child] - 1)) or "adaptive" in operators


def test_a_child_whose_fitness_is_looked_up_is_no_evaluation(store):
    calls = []
    _, run = traced(
        store, lambda ga, x, slot: calls.append(1) or sum(x), gene_space=[0, 1], num_generations=20
    )
    assert run.marked(Mark.CACHED).any()
    assert (len(run), run.n_evaluations) == (10 + 20 * 9, len(calls))


def test_scoring_a_population_again_is_no_generation(store):
    with evotrace.trace(store):
        ga = make(gain, on_generation=lambda ga: ga.best_solution())
        ga.run()
        calls = ga.num_fitness_evaluations
        ga.best_solution()
    run = evotrace.open_run(store)
    assert (run.n_generations, run.n_evaluations) == (7, calls)
    assert 100 < calls < ga.num_fitness_evaluations


def test_the_users_own_crossover_hides_the_parents(store):
    def mix(parents, size, ga):
        return np.resize(parents[::-1], size)

    _, run = traced(store, crossover_type=mix)
    assert (run.parentage[10:] == Parentage.UNKNOWN).all()
    assert run.operators(10) == ["mix", "random_mutation"]
    assert run.settings["crossover_type"] == "mix"


def test_variables_and_settings(store):
    space = [{"low": -1, "high": 2}, range(3, 9), None, [0.5, 7]]
    _, run = traced(store, gene_space=space, parent_selection_type="tournament", K_tournament=4)
    expected = [Variable(-1, 2), Variable(3, 8), Variable(), Variable(0.5, 7)]
    assert list(run.space.variables.values()) == expected
    assert run.settings.items() >= {"K_tournament": 4, "mutation_type": "random"}.items()


def test_a_saved_ga_resumes(store):
    ga, first = traced(store)
    ga.save("ga")
    with evotrace.trace(store, resume=True):
        ga = pygad.load("ga")
        ga.run()
    (run,) = evotrace.open_runs(store)
    assert (run.n_generations, len(run)) == (13, len(first) + ga.num_fitness_evaluations)
    assert (run.parentage[10:] == Parentage.EXACT).all()
