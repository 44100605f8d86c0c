"""Conformance cases for mealpy."""

import mealpy
from conformance import LOWER, N_VARIABLES, UPPER, Case

from evotrace.model import Parentage


def problem(f, minmax="min"):
    bounds = mealpy.FloatVar([LOWER] * N_VARIABLES, [UPPER] * N_VARIABLES)
    return {"obj_func": f, "bounds": bounds, "minmax": minmax, "log_to": None}


def case(kind, minmax="min", mode="single"):
    def optimise(f):
        best = kind(epoch=5, pop_size=10).solve(problem(f, minmax), mode, seed=1)
        return best.solution, best.target.fitness

    facts = {"maximize": (minmax == "max",), "has_bounds": True}
    return Case(f"mealpy {kind.__name__}", optimise, (Parentage.UNKNOWN,), **facts)


CASES = [
    case(mealpy.PSO.OriginalPSO),
    case(mealpy.GA.BaseGA, "max"),
    case(mealpy.DE.OriginalDE, "max", "swarm"),
]
