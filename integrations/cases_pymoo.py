"""Conformance cases for pymoo."""

import numpy as np
from conformance import LOWER, N_VARIABLES, NAMES, UPPER, Case, limits, point
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.algorithms.soo.nonconvex.cmaes import CMAES
from pymoo.algorithms.soo.nonconvex.de import DE
from pymoo.algorithms.soo.nonconvex.es import ES
from pymoo.algorithms.soo.nonconvex.g3pcx import G3PCX
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.algorithms.soo.nonconvex.nelder import NelderMead
from pymoo.algorithms.soo.nonconvex.pso import PSO
from pymoo.core.evaluator import Evaluator
from pymoo.core.mixed import MixedVariableGA
from pymoo.core.problem import ElementwiseProblem, Problem
from pymoo.core.variable import Real
from pymoo.optimize import minimize
from pymoo.problems.static import StaticProblem

from evotrace.model import Parentage

BOX = {"n_var": N_VARIABLES, "xl": LOWER, "xu": UPPER}


class Pointwise(ElementwiseProblem):
    def __init__(self, f, **shape):
        super().__init__(**(shape if "vars" in shape else BOX | shape))
        self.f = f

    def _evaluate(self, x, out):
        out["F"] = self.f(x)
        if self.n_ieq_constr:
            out["G"] = limits(x)


def summary(algorithm):
    return *algorithm.pop.get("X", "F"), algorithm.random_state.random()


def minimized(algorithm, generations=6, **shape):
    def optimise(f):
        result = minimize(Pointwise(f, **shape), algorithm, ("n_gen", generations), seed=1)
        return summary(result.algorithm)

    return optimise


def mixed(f):
    problem = Pointwise(f, vars={name: Real(bounds=(LOWER, UPPER)) for name in NAMES})
    result = minimize(problem, MixedVariableGA(pop_size=10), ("n_gen", 6), seed=1)
    return np.array(list(map(point, result.pop.get("X"))))


def manual_loop(f):
    algorithm = GA(pop_size=10).setup(Pointwise(f), termination=("n_gen", 6), seed=1)
    while algorithm.has_next():
        algorithm.next()
    return summary(algorithm)


def ask_and_tell(hand_over):
    def optimise(f):
        problem = Problem(**BOX)
        # It goes on after its termination, as such a loop may.
        algorithm = GA(pop_size=10).setup(problem, termination=("n_gen", 2), seed=1)
        for _ in range(6):
            pop = algorithm.ask()
            hand_over(problem, pop, np.array([[f(x)] for x in pop.get("X")]))
            algorithm.tell(infills=pop)
        return summary(algorithm)

    return optimise


def statically(problem, pop, values):
    Evaluator().eval(StaticProblem(problem, F=values), pop)


def by_hand(problem, pop, values):
    pop.set("F", values)


CASES = [
    Case("pymoo GA", minimized(GA(pop_size=10)), has_bounds=True),
    Case("pymoo constraints", minimized(GA(pop_size=10), n_ieq_constr=2), is_constrained=True),
    Case("pymoo NSGA-II", minimized(NSGA2(pop_size=10), n_obj=2), maximize=(False, False)),
    Case("pymoo mixed variables", mixed, has_dict_genomes=True),
    Case("pymoo DE", minimized(DE(pop_size=10))),
    Case("pymoo PSO", minimized(PSO(pop_size=10))),
    Case("pymoo ES", minimized(ES(n_offsprings=14))),
    Case("pymoo G3PCX", minimized(G3PCX(pop_size=10))),
    Case("pymoo CMA-ES", minimized(CMAES()), (Parentage.SAMPLED,)),
    Case("pymoo Nelder-Mead", minimized(NelderMead(), 20), (Parentage.UNKNOWN,)),
    Case("pymoo manual loop", manual_loop),
    Case("pymoo ask/tell", ask_and_tell(statically), sees_each_evaluation=False),
    Case("pymoo ask/tell by hand", ask_and_tell(by_hand), sees_each_evaluation=False),
]
