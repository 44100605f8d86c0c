"""DEAP: parents and operators, checked with operators whose child is a formula of its parents."""

import copy
import functools
import operator
import pickle
import random

import numpy as np
import programs_deap as programs
import pytest
from conformance import cost
from deap import algorithms, base, cma, creator, gp, tools
from deap.tools import cxTwoPoint
from programs_deap import SIZE, STEPS, evaluate, record, toolbox_for

from evotrace.integrations import deap as explicit
from evotrace.model import Parentage

pytestmark = pytest.mark.filterwarnings("error::evotrace.errors.EvotraceWarning")

KINDS = [creator.Point, creator.ArrayPoint, creator.NumpyPoint]


def children(run):
    x = np.asarray(run.genomes)
    for i in np.flatnonzero(run.born > 0):
        yield i, x[i], x[run.parents(i)]


def check_formulas(run):
    chains = set()
    for i, child, parents in children(run):
        chain = tuple(run.operators(i))
        chains.add(chain)
        assert run.parentage[i] == Parentage.EXACT
        assert len(parents) == 1 + ("blend" in chain)
        expected = 0.75 * parents[0] + 0.25 * parents[1] if "blend" in chain else parents[0]
        np.testing.assert_array_equal(child, expected + 0.125 * ("shift" in chain))
        assert set(run.parents(i)) <= set(run.population(run.born[i] - 1))
    assert run.fitness[:, 0].tolist() == [cost(x) for x in np.asarray(run.genomes)]
    return chains


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "program", [programs.simple, programs.plus, programs.comma, programs.without_logbook]
)
def test_children_are_the_formula_of_their_recorded_parents(tmp_path, program, kind):
    toolbox = toolbox_for(kind=kind)
    final, (run,) = record(tmp_path, program, toolbox)
    assert check_formulas(run) >= {("blend",), ("shift",)}
    assert run.n_generations == STEPS + 1
    np.testing.assert_array_equal(np.asarray(run.genomes)[run.population(STEPS)], np.array(final))
    assert set(run.parentage[run.born == 0]) == {Parentage.FOUNDER}


def rebuilt(individual):
    clone = creator.Point(individual)
    clone.fitness.values = individual.fitness.values
    return clone


@pytest.mark.parametrize("clone", [rebuilt, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_custom_clone_is_neither_an_operator_nor_an_evaluation(tmp_path, clone, monkeypatch):
    for name in ("Point", "Cost"):  # unpickling rebinds them
        monkeypatch.setattr(creator, name, getattr(creator, name))
    _, (expected,) = record(tmp_path / "a", programs.simple, toolbox_for())
    toolbox = toolbox_for()
    toolbox.register("clone", clone)
    _, (run,) = record(tmp_path / "b", programs.simple, toolbox)
    assert check_formulas(run) == {("blend",), ("shift",), ("blend", "shift")}
    np.testing.assert_array_equal(run.parent_ids, expected.parent_ids)


def test_operators_that_return_new_individuals(tmp_path):
    def blend(a, b):
        return programs.blend(creator.Point(a), creator.Point(b))

    toolbox = toolbox_for()
    toolbox.register("mate", blend)
    toolbox.mutate = programs.shift  # set without register
    _, (run,) = record(tmp_path, programs.simple, toolbox)
    for i, child, parents in children(run):
        if "blend" in run.operators(i):
            mean = child - 0.125 * ("shift" in run.operators(i))
            options = [0.75 * a + 0.25 * b for a, b in (parents, parents[::-1])]
            assert any(np.allclose(mean, option, rtol=0, atol=1e-12) for option in options)


def test_a_decorated_operator_keeps_its_name(tmp_path):
    def careless(function):
        def wrapper(*args, **kwargs):
            return function(*args, **kwargs)

        return wrapper

    def program(toolbox):
        toolbox.decorate("mate", careless)
        return programs.simple(toolbox)

    _, (run,) = record(tmp_path, program, toolbox_for())
    assert ("blend", "shift") in check_formulas(run)


def test_toolbox_calls_inside_a_toolbox_call(tmp_path):
    toolbox = toolbox_for()
    toolbox.register("vary", algorithms.varAnd, toolbox=toolbox, cxpb=0.7, mutpb=0.4)

    def program():
        pop = evaluate(toolbox, toolbox.population(SIZE))
        for _ in range(STEPS):
            pop = evaluate(toolbox, toolbox.vary(toolbox.select(pop, SIZE)))

    _, (run,) = record(tmp_path, program)
    assert ("blend", "shift") in check_formulas(run)


def test_every_individual_that_an_operator_is_given_is_a_parent(tmp_path):
    _, (run,) = record(tmp_path, programs.differential, toolbox_for())
    assert run.n_generations == STEPS + 1
    for _, child, (_, a, b, c) in children(run):
        np.testing.assert_array_equal(child, a + 0.5 * (b - c))


@pytest.mark.parametrize("kind", KINDS)
def test_children_that_the_loop_wraps_in_its_class_again(tmp_path, kind):
    def blend(a, b):
        return programs.blend(list(a), list(b))

    toolbox = toolbox_for(kind=kind)
    toolbox.register("mate", blend)

    def program():
        pop = evaluate(toolbox, toolbox.population(SIZE))
        for _ in range(STEPS):
            random.shuffle(pop)
            young = [
                x for pair in zip(pop[::2], pop[1::2], strict=True) for x in toolbox.mate(*pair)
            ]
            pop = evaluate(toolbox, [kind(toolbox.mutate(genes)[0]) for genes in young])

    _, (run,) = record(tmp_path, program)
    assert (run.n_generations, run.caveats) == (STEPS + 1, [])
    for i, child, parents in children(run):
        assert (tuple(run.operators(i)), run.parentage[i]) == (("blend", "shift"), Parentage.EXACT)
        np.testing.assert_allclose(
            np.abs(child - 0.125 - parents.mean(axis=0)), np.ptp(parents, axis=0) / 4, atol=1e-12
        )


def test_deaps_operators_called_without_a_toolbox(tmp_path):
    toolbox = toolbox_for()

    def program():
        a, b = map(copy.deepcopy, evaluate(toolbox, toolbox.population(2)))
        cxTwoPoint(a, b)  # imported before the trace
        tools.mutGaussian(a, 0, sigma=0.5, indpb=1.0)
        del a.fitness.values, b.fitness.values
        evaluate(toolbox, [a, b])

    _, (run,) = record(tmp_path, program)
    assert [tuple(run.operators(i)) for i in (2, 3)] == [
        ("cxTwoPoint", "mutGaussian"),
        ("cxTwoPoint",),
    ]
    assert [run.parents(i).tolist() for i in (2, 3)] == [[0, 1], [1, 0]]
    assert run.settings["mutGaussian.sigma"] == 0.5


@pytest.mark.parametrize("change", ["annotates", "repairs"])
def test_an_objective_that_changes_its_individual(tmp_path, change):
    class Program:
        def __init__(self):
            self.codons, self.fitness = [random.random() for _ in range(3)], creator.Cost()

    def objective(program):
        if change == "annotates":
            program.errors = [x * x for x in program.codons]
        else:
            program.codons = [min(x, 0.5) for x in program.codons]
        return (sum(program.codons),)

    def redraw(program):
        program.codons[0] = random.random()
        return (program,)

    toolbox = toolbox_for()
    toolbox.register("evaluate", objective)
    toolbox.register("mutate", redraw)
    _, (run,) = record(
        tmp_path,
        algorithms.eaSimple,
        [Program() for _ in range(6)],
        toolbox,
        0,
        1,
        3,
        None,
        None,
        False,
    )
    assert run.parentage[6:].tolist() == [Parentage.EXACT] * 18
    assert [list(genome) for genome in run.genomes[:]] == [["codons"]] * 24
    assert [sum(genome["codons"]) for genome in run.genomes[:]] == run.fitness[:, 0].tolist()


def test_a_particle_descends_from_itself_its_best_and_the_leader(tmp_path):
    _, (run,) = record(tmp_path, programs.swarm, toolbox_for())
    assert len(run) == SIZE * STEPS
    for _, child, (x, p, g) in children(run):
        np.testing.assert_array_equal(child, 0.5 * x + 0.25 * p + 0.3 * g)
    for g in range(STEPS):
        assert run.population(g).tolist() == list(range(g * SIZE, (g + 1) * SIZE))


def test_the_parent_in_one_plus_lambda_is_the_best_so_far(tmp_path):
    _, (run,) = record(tmp_path, programs.one_plus_lambda, toolbox_for())
    for i, _, _ in children(run):
        earlier = run.fitness[run.born < run.born[i], 0]
        assert run.parents(i).tolist() == [earlier.argmin()]


def test_multi_objective_cma_children_lie_beside_their_parent(tmp_path):
    creator.create("TwoCosts", base.Fitness, weights=(-1.0, -1.0))
    creator.create("TwoCostPoint", list, fitness=creator.TwoCosts)
    toolbox = toolbox_for(kind=creator.TwoCostPoint)
    toolbox.register("evaluate", lambda x: (x[0], -x[0]))

    def program():
        pop = evaluate(toolbox, toolbox.population(4))
        strategy = cma.StrategyMultiObjective(pop, sigma=1e-6, mu=4, lambda_=6)
        for _ in range(3):
            strategy.update(evaluate(toolbox, strategy.generate(creator.TwoCostPoint)))

    _, (run,) = record(tmp_path, program)
    assert (len(run), run.n_generations) == (4 + 18, 4)
    for _, child, (parent,) in children(run):
        assert 0 < np.abs(child - parent).max() < 1e-3


@pytest.mark.parametrize("declared", [False, True])
def test_inline_arithmetic_is_partial_until_its_parents_are_declared(tmp_path, declared):
    toolbox = toolbox_for()

    def program():
        pop = evaluate(toolbox, toolbox.population(SIZE))
        for _ in range(STEPS):
            for k, target in enumerate(pop):
                donor = pop[k - 1]
                trial = toolbox.clone(target)
                trial[:] = [x - 0.5 * d for x, d in zip(target, donor, strict=True)]
                if declared:
                    explicit.bred(trial, [target, donor], "pull")
                trial.fitness.values = toolbox.evaluate(trial)
                pop[k] = trial

    _, (run,) = record(tmp_path, program)
    x = np.asarray(run.genomes)
    assert run.n_generations == STEPS + 1
    for i in range(SIZE, len(run)):
        np.testing.assert_array_equal(x[i], x[i - SIZE] - 0.5 * x[i - 1])
        assert run.parents(i).tolist() == [i - SIZE, i - 1][: 1 + declared]
        assert run.parentage[i] == (Parentage.EXACT if declared else Parentage.PARTIAL)


def test_an_edit_between_operators_is_noticed(tmp_path):
    toolbox = toolbox_for()

    def program():
        a, b = map(copy.deepcopy, evaluate(toolbox, toolbox.population(2)))
        a[0] = 99.0
        toolbox.mutate(a)
        toolbox.mutate(b)
        del a.fitness.values, b.fitness.values
        evaluate(toolbox, [a, b])

    _, (run,) = record(tmp_path, program)
    assert run.parentage[2:].tolist() == [Parentage.PARTIAL, Parentage.EXACT]


PRIMITIVES = gp.PrimitiveSet("main", 1)
PRIMITIVES.addPrimitive(operator.add, 2)
PRIMITIVES.addPrimitive(operator.neg, 1)
PRIMITIVES.addEphemeralConstant("digit", functools.partial(random.randint, 0, 9))
PRIMITIVES.renameArguments(ARG0="x")
creator.create("Formula", gp.PrimitiveTree, fitness=creator.Cost)


def tree(kind=creator.Formula):
    return kind(gp.genHalfAndHalf(PRIMITIVES, 1, 2))


def join(a, b):
    add = PRIMITIVES.mapping["add"]
    left, right = [add, *a, *b], [add, *b, *a]
    a[0 : len(a)], b[0 : len(b)] = left, right
    return a, b


def test_trees_and_the_stand_ins_for_those_past_a_limit(tmp_path):
    toolbox = toolbox_for()
    toolbox.register("evaluate", lambda t: (eval(str(t), PRIMITIVES.context | {"x": 2}),))
    toolbox.register("mate", join)
    toolbox.decorate("mate", gp.staticLimit(len, 20))

    def program():
        algorithms.eaSimple([tree() for _ in range(SIZE)], toolbox, 0.8, 0, STEPS, verbose=False)

    _, (run,) = record(tmp_path, program)
    texts = [str(genome) for genome in run.genomes[:]]
    assert run.fitness[:, 0].tolist() == [eval(t, PRIMITIVES.context | {"x": 2}) for t in texts]
    seen = set()
    for i in range(SIZE, len(run)):
        parents = [texts[parent] for parent in run.parents(i)]
        seen.add(len(parents))
        assert texts[i] == ("add({}, {})" if run.operators(i) else "{}").format(*parents)
    assert seen == {1, 2}


def test_trees_with_arrays_as_constants(tmp_path):
    primitives, toolbox = gp.PrimitiveSet("main", 1), toolbox_for()
    primitives.addPrimitive(np.add, 2)
    primitives.addEphemeralConstant("pair", functools.partial(np.random.rand, 2))

    def total(tree):
        values = (getattr(node, "value", None) for node in tree)
        return (sum(value.sum() for value in values if isinstance(value, np.ndarray)),)

    toolbox.register("evaluate", total)
    toolbox.register("mutate", gp.mutEphemeral, mode="one")
    pop = [creator.Formula(gp.genFull(primitives, 2, 2)) for _ in range(SIZE)]
    _, (run,) = record(tmp_path, algorithms.eaSimple, pop, toolbox, 0, 1, STEPS, None, None, False)
    sums = [sum(sum(x) for x, _ in tree.nodes if isinstance(x, list)) for tree in run.genomes[:]]
    np.testing.assert_allclose(run.fitness[:, 0], sums)
    assert set(run.parentage[SIZE:]) == {Parentage.EXACT}


def test_an_operator_on_one_of_several_trees(tmp_path):
    toolbox = toolbox_for()
    toolbox.register("evaluate", lambda pair: (len(pair[1]),))
    toolbox.register("mate", join)

    def program():
        pop = [creator.Point(tree(gp.PrimitiveTree) for _ in "ab") for _ in range(2)]
        a, b = map(toolbox.clone, evaluate(toolbox, pop))
        toolbox.mate(a[1], b=b[1])
        del a.fitness.values, b.fitness.values
        evaluate(toolbox, [a, b])

    _, (run,) = record(tmp_path, program)
    a, b, child, _ = run.genomes[:]
    assert (child[0], str(child[1])) == (a[0], f"add({a[1]}, {b[1]})")
    assert [run.parents(i).tolist() for i in (2, 3)] == [[0, 1], [1, 0]]
    assert tuple(run.operators(2)) == ("join",)
    assert run.parentage[2] == Parentage.EXACT


def test_a_helper_that_picks_one_of_two_breeds_nothing(tmp_path):
    toolbox = toolbox_for()
    toolbox.register("better", lambda a, b: a if a.fitness > b.fitness else b)
    toolbox.register(
        "select", lambda pop, k: [toolbox.better(*tools.selRandom(pop, 2)) for _ in pop]
    )
    _, (run,) = record(tmp_path, programs.simple, toolbox)
    assert check_formulas(run) == {("blend",), ("shift",), ("blend", "shift")}
