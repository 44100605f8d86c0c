"""Conformance cases for the `cmaes` package."""

import cmaes
import numpy as np
from conformance import LOWER, N_VARIABLES, UPPER, Case

from evotrace.model import Parentage

BOX = np.array([[LOWER, UPPER]] * N_VARIABLES)


def case(kind, evaluated=lambda asked: asked, told=lambda asked: asked, **options):
    def optimise(f):
        start = {"mean": np.zeros(N_VARIABLES), "sigma": 1.0}
        optimiser = kind(**start, population_size=8, seed=1, **options)
        for _ in range(6):
            asked = [optimiser.ask() for _ in range(8)]
            optimiser.tell([(told(each), f(evaluated(each))) for each in asked])
        return evaluated(optimiser.ask())

    facts = {"sees_each_evaluation": False, "has_bounds": True}
    return Case(f"cmaes {kind.__name__}", optimise, (Parentage.SAMPLED,), **facts)


def two_objectives(f):
    optimiser = cmaes.COMOCatCMAwM(x_space=BOX.tolist(), kernel_size=3, seed=1)
    for _ in range(50):
        solution = optimiser.ask()
        optimiser.tell((solution, f(solution.x)))
    return solution.x


CASES = [
    case(cmaes.CMA, bounds=BOX),
    case(cmaes.XNES, bounds=BOX),
    case(cmaes.CMAwM, lambda x: x[0], lambda x: x[1], bounds=BOX, steps=np.array([0, 0, 1, 1])),
    case(cmaes.CatCMAwM, lambda s: [*s.x, *s.z], x_space=BOX[:2], z_space=[range(-5, 6)] * 2),
    Case("cmaes COMOCatCMAwM", two_objectives, has_generations=False, maximize=(False, False)),
]
