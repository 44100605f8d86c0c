"""Mistakes in real DEAP and pymoo programs. The first alarm names the operator and the line."""

import copy
import inspect
import random
from pathlib import Path

import numpy as np
import pytest
from deap import base, tools
from findings_runs import alarms, analysis_of
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.crossover import Crossover
from pymoo.core.mutation import Mutation
from pymoo.core.problem import Problem
from pymoo.operators.repair.rounding import RoundingRepair
from pymoo.optimize import minimize

import evotrace


class Cost(base.Fitness):
    weights = (-1.0,)


class Genes(list):
    def __init__(self, genes):
        super().__init__(genes)
        self.fitness = Cost()


class Vector(np.ndarray):
    def __new__(cls, genes):
        vector = np.array(genes).view(cls)
        vector.fitness = Cost()
        return vector

    def __deepcopy__(self, memo):
        twin = Vector(self)
        twin.fitness = copy.deepcopy(self.fitness)
        return twin


def splice(a, b):
    return a[:3] + b[3:], b[:3] + a[3:]


def shake_a_copy(child):
    tools.mutGaussian(list(child), 0, 1, 1)
    return (child,)


def shake_seldom(child):
    if random.random() < 0.02:
        child[0] += 1
    return (child,)


def shake(child):
    return tools.mutGaussian(child, 0, 0.5, 0.5)


def deap_loop(
    kind=Genes,
    mate=tools.cxTwoPoint,
    mutate=shake,
    clone=copy.deepcopy,
    select=lambda pool, k: tools.selTournament(pool, k, 3),
    cost=lambda x: sum(v * v for v in x),
    cxpb=0.6,
    invalidates=True,
    survivors=lambda population, offspring: offspring,
    assigns=False,
    scores_founders=True,
):
    def script(_):
        random.seed(0)
        toolbox = base.Toolbox()
        toolbox.register("evaluate", lambda x: (float(cost(x)),))
        toolbox.register("mate", mate)
        toolbox.register("mutate", mutate)
        toolbox.register("select", select)
        population = [kind([random.uniform(-5, 5) for _ in range(8)]) for _ in range(30)]
        for member in population * scores_founders:
            member.fitness.values = toolbox.evaluate(member)
        for _ in range(20):
            offspring = list(map(clone, toolbox.select(population, len(population))))
            for a, b in zip(offspring[::2], offspring[1::2], strict=False):
                if random.random() < cxpb:
                    children = toolbox.mate(a, b)
                    if assigns:
                        a[:], b[:] = children
                    del a.fitness.values, b.fitness.values
            for child in offspring:
                if random.random() < 0.5:
                    toolbox.mutate(child)
                    if invalidates:
                        del child.fitness.values
            for child in offspring:
                if not child.fitness.valid:
                    child.fitness.values = toolbox.evaluate(child)
            population = survivors(population, offspring)

    return script


class TwoBowls(Problem):
    def __init__(self, n_var=6, stack=np.column_stack):
        super().__init__(n_var, 2, xl=0, xu=3)
        self.stack = stack

    def _evaluate(self, x, out, **_):
        out["F"] = self.stack([(x**2).sum(axis=1), ((x - 3) ** 2).sum(axis=1)])


class Idle(Mutation):
    def _do(self, problem, genomes, **_):
        return genomes


class Swap(Crossover):
    def __init__(self, take):
        super().__init__(2, 2)
        self.take = take

    def _do(self, problem, parents, **_):
        a, b = children = parents.copy()
        a[:, 3:], b[:, 3:] = self.take(b[:, 3:]), self.take(a[:, 3:])
        return children


def nsga2(problem=None, **operators):
    return lambda _: minimize(problem or TwoBowls(), NSGA2(30, **operators), ("n_gen", 8), seed=1)


MATING, MUTATING = "toolbox.mate(a, b)", "toolbox.mutate(child)"
# The program, the code, the operators that may be named, and words on the line.
MISTAKES = {
    "dropped": (deap_loop(mate=splice), "result_dropped", ["splice"], MATING),
    "no del": (deap_loop(invalidates=False), "stale_fitness", ["shake", "mutGaussian"], MUTATING),
    "not cloned": (
        deap_loop(clone=lambda member: member, mutate=shake_seldom),
        "parents_not_cloned",
        ["cxTwoPoint"],
        MATING,
    ),
    "shallow": (deap_loop(clone=copy.copy), "shallow_copy", ["cxTwoPoint"], MATING),
    "shallow, assigned": (
        deap_loop(mate=splice, mutate=shake_seldom, clone=copy.copy, assigns=True),
        "shallow_copy",
        ["splice"],
        MATING,
    ),
    "idle, on unscored founders": (
        deap_loop(mutate=shake_a_copy, scores_founders=False),
        "idle_operator",
        ["shake_a_copy"],
        'register("mutate"',
    ),
    "views": (deap_loop(Vector), "one_sided_crossover", ["cxTwoPoint"], 'register("mate"'),
    "idle, never alone": (
        deap_loop(mutate=shake_a_copy, cxpb=1),
        "idle_operator",
        ["shake_a_copy"],
        'register("mutate"',
    ),
    "not replaced": (
        deap_loop(survivors=lambda population, _: population),
        "offspring_unused",
        [None],
        "toolbox.select(",
    ),
    "one fewer": (
        deap_loop(survivors=lambda _, offspring: offspring[1:]),
        "population_dwindles",
        [None],
        "toolbox.select(",
    ),
    "roulette": (
        deap_loop(select=tools.selRoulette),
        "unsuited_selection",
        ["selRoulette"],
        'register("select"',
    ),
    "transposed": (nsga2(TwoBowls(stack=np.array)), "mismatched_fitness", [None], "_evaluate("),
    "pymoo's idle": (nsga2(mutation=Idle()), "idle_operator", ["Idle"], "problem, genomes"),
    "pymoo's views": (
        nsga2(crossover=Swap(np.asarray)),
        "one_sided_crossover",
        ["Swap"],
        "problem, parents",
    ),
    "duplicates": (
        nsga2(TwoBowls(2), repair=RoundingRepair()),
        "no_new_genomes",
        ["PM"],
        "minimize(",
    ),
}
INNOCENT = {
    "deap": deap_loop(),
    "assigned": deap_loop(mate=splice, assigns=True),
    "a low rate": deap_loop(mutate=shake_seldom, cxpb=1),
    "pymoo": nsga2(),
    "copied slices": nsga2(crossover=Swap(np.copy)),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_the_first_alarm_names_the_mistake_the_operator_and_the_line(tmp_path, name):
    script, code, operators, words = MISTAKES[name]
    first = analysis_of(tmp_path, script).findings[0]
    assert first.code == code
    assert first.operator in operators
    file, line = first.place.split(":")
    assert file == Path(__file__).name
    assert words in inspect.getsourcelines(inspect.getmodule(splice))[0][int(line) - 1]


@pytest.mark.parametrize("name", INNOCENT)
def test_a_sound_program_is_accused_of_no_mistake(tmp_path, name):
    assert not {each[1] for each in MISTAKES.values()} & set(
        alarms(analysis_of(tmp_path, INNOCENT[name]))
    )


@pytest.mark.parametrize("name", ["dropped", "shallow"])
def test_every_other_alarm_points_to_the_cause(tmp_path, name):
    script, code, *_ = MISTAKES[name]
    _, *symptoms = (each for each in analysis_of(tmp_path, script).findings if each.is_alarm)
    assert {each.cause for each in symptoms} == {code}


def test_a_hand_written_operator_whose_result_is_dropped(tmp_path):
    @evotrace.objective
    def cost(x):
        return sum(v * v for v in x)

    @evotrace.operator
    def mutate(x):
        return [v + random.gauss(0, 1) for v in x]

    def script(_):
        random.seed(0)
        population = [[random.uniform(-5, 5) for _ in range(4)] for _ in range(20)]
        for _ in range(100):
            population = sorted(population, key=cost)
            for member in population:
                mutate(member)

    first = analysis_of(tmp_path, script).findings[0]
    assert (first.code, first.operator) == ("result_dropped", "mutate")
