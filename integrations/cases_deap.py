"""Conformance cases for DEAP."""

import random

import numpy as np
import programs_deap as programs
from conformance import LOWER, NAMES, UPPER, Case, point
from deap import base, creator, tools

from evotrace.model import Parentage

creator.create("Gain", base.Fitness, weights=(1.0,))
creator.create("Climber", list, fitness=creator.Gain)
creator.create("CostAndGain", base.Fitness, weights=(-1.0, 1.0))
creator.create("Compromise", list, fitness=creator.CostAndGain)
creator.create("Record", dict, fitness=creator.Cost)


def case(name, program, kind=creator.Point, **options):
    def optimise(f):
        return np.array(program(programs.toolbox_for(f, kind)))

    return Case(f"deap-{name}", optimise, **options)


def nsga2(f):
    toolbox = programs.toolbox_for(f, creator.Compromise)
    toolbox.register("evaluate", f)
    toolbox.register("select", tools.selNSGA2)
    return np.array(programs.plus(toolbox))


def records(f):
    def exchange(a, b):
        a["span"], b["span"] = b["span"], a["span"]
        return a, b

    def redraw(a):
        a[random.choice(NAMES)] = random.uniform(LOWER, UPPER)
        return (a,)

    toolbox = programs.toolbox_for(f)
    toolbox.register("individual", lambda: creator.Record({n: toolbox.gene() for n in NAMES}))
    toolbox.register("population", tools.initRepeat, list, toolbox.individual)
    toolbox.register("mate", exchange)
    toolbox.register("mutate", redraw)
    return np.array(list(map(point, programs.simple(toolbox))))


CASES = [
    case("eaSimple", programs.simple),
    case("eaMuPlusLambda-array", programs.plus, creator.ArrayPoint),
    case("eaMuCommaLambda-numpy", programs.comma, creator.NumpyPoint),
    case("no-logbook", programs.without_logbook),
    case("de", programs.differential),
    case("pso", programs.swarm),
    case("cma", programs.generate_update, parentage=(Parentage.SAMPLED,)),
    case("cma-one-plus-lambda", programs.one_plus_lambda),
    case("maximising", programs.simple, creator.Climber, maximize=(True,)),
    Case("deap-nsga2", nsga2, maximize=(False, True)),
    Case("deap-dicts", records, has_dict_genomes=True),
]
