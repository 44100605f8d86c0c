"""Conformance cases for pycma."""

import cma
from conformance import LOWER, N_VARIABLES, UPPER, Case, limits

from evotrace.model import Parentage

START = [0.0] * N_VARIABLES
OPTIONS = {"seed": 1, "verbose": -9, "maxiter": 7, "bounds": [LOWER, UPPER]}
SAMPLED = (Parentage.SAMPLED,)


def fmin2(**arguments):
    def optimise(f):
        x, es = cma.fmin2(f, START, 1.0, dict(OPTIONS), **arguments)
        return x, es.mean

    return optimise


def in_parallel(f):
    return fmin2(parallel_objective=lambda points: [f(x) for x in points])(None)


def optimize(f):
    return cma.CMAEvolutionStrategy(START, 1.0, dict(OPTIONS)).optimize(f).mean


def ask_and_tell(f):
    es = cma.CMAEvolutionStrategy(START, 1.0, dict(OPTIONS))
    while not es.stop():
        points = es.ask()
        es.tell(points, [f(x) for x in points])
    return es.mean


def constrained(f):
    es = cma.CMAEvolutionStrategy(START, 1.0, dict(OPTIONS))
    while not es.stop():
        points = es.ask()
        es.tell2(points, [f(x) for x in points], [limits(x) for x in points])
    return es.mean


CASES = [
    Case("cma fmin2", fmin2(), SAMPLED, has_bounds=True),
    Case("cma restarts", fmin2(restarts=1, eval_initial_x=True), SAMPLED),
    Case("cma noise handler", fmin2(noise_handler=True), SAMPLED),
    Case("cma parallel objective", in_parallel, SAMPLED, sees_each_evaluation=False),
    Case("cma optimize", optimize, SAMPLED),
    Case("cma ask/tell", ask_and_tell, SAMPLED, sees_each_evaluation=False),
    Case("cma constraints", constrained, SAMPLED, sees_each_evaluation=False, is_constrained=True),
]
