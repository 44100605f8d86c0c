"""Conformance cases for nevergrad."""

import nevergrad as ng
import numpy as np
from conformance import LOWER, N_VARIABLES, NAMES, UPPER, Case, limits

from evotrace.model import Parentage

SMALL_DE = ng.families.DifferentialEvolution(popsize=10)


def vector():
    return ng.p.Array(shape=(N_VARIABLES,), lower=LOWER, upper=UPPER)


def keywords():
    return ng.p.Instrumentation(**{name: ng.p.Scalar(lower=LOWER, upper=UPPER) for name in NAMES})


def seeded(kind, parametrization, budget=50):
    np.random.seed(1)
    parametrization.random_state.seed(1)
    return kind(parametrization, budget)


def case(name, kind, **facts):
    def optimise(f):
        optimiser = seeded(kind, keywords() if facts.get("has_dict_genomes") else vector())
        violations = [lambda x, k=k: limits(x)[k] for k in range(2)]
        optimiser.minimize(
            lambda x=None, **design: f(design or x),
            constraint_violation=violations if facts.get("is_constrained") else None,
        )
        return optimiser.ask().get_standardized_data(reference=optimiser.parametrization)

    return Case(f"nevergrad {name}", optimise, has_bounds=True, **facts)


def ask_and_tell(f):
    optimiser = seeded(ng.families.ConfPSO(popsize=10), vector())
    for _ in range(10):
        for candidate in [optimiser.ask() for _ in range(5)]:
            optimiser.tell(candidate, f(candidate.value))
    return optimiser.recommend().value


CASES = [
    case("DE", SMALL_DE, is_constrained=True),
    case("DE, two objectives", SMALL_DE, maximize=(False, False), parentage=(Parentage.PARTIAL,)),
    case("CMA", ng.optimizers.CMA, parentage=(Parentage.SAMPLED,), has_dict_genomes=True),
    case("1+1", ng.optimizers.OnePlusOne, has_generations=False),
    Case("nevergrad ask/tell", ask_and_tell),
]
