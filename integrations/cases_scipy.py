"""Conformance cases for scipy's differential evolution."""

from conformance import LOWER, N_VARIABLES, UPPER, Case, limits
from scipy.optimize import NonlinearConstraint, differential_evolution

from evotrace.model import Parentage


def evolve(**options):
    def optimise(f):
        bounds = [(LOWER, UPPER)] * N_VARIABLES
        result = differential_evolution(f, bounds, popsize=3, maxiter=5, rng=1, **options)
        return result.x, result.population, result.nfev

    return optimise


def vectorised(f):
    optimise = evolve(vectorized=True, updating="deferred", polish=False)
    return optimise(lambda columns: [f(x) for x in columns.T])


LIMITS = NonlinearConstraint(limits, -float("inf"), 0)
CASES = [
    Case("scipy polished", evolve(), (Parentage.EXACT, Parentage.PARTIAL)),
    Case("scipy deferred", evolve(updating="deferred", polish=False), has_bounds=True),
    Case("scipy constraints", evolve(constraints=LIMITS, polish=False), is_constrained=True),
    Case("scipy integers", evolve(integrality=[True, False] * 2, polish=False)),
    Case("scipy vectorised", vectorised, sees_each_evaluation=False),
]
