"""Conformance cases for gplearn. A program stands for the point of its four predictions."""

import operator

import numpy as np
from conformance import N_VARIABLES, Case
from gplearn.fitness import _Fitness
from gplearn.genetic import SymbolicRegressor

X = np.random.default_rng(0).uniform(-1, 1, (N_VARIABLES, 2))


def read(tree):
    stack = []
    for label, arity in reversed(tree.nodes):
        if arity:
            stack.append(getattr(operator, label)(stack.pop(), stack.pop()))
        else:
            stack.append(X[:, int(label[1])] if isinstance(label, str) else np.full(len(X), label))
    return tuple(stack.pop().tolist())


def case(name, maximize):
    def optimise(f):
        estimator = SymbolicRegressor(
            population_size=10,
            generations=5,
            tournament_size=2,
            function_set=("add", "sub", "mul"),
            metric=_Fitness(lambda y, predictions, weights: f(predictions), maximize),
            random_state=1,
        )
        return estimator.fit(X, X[:, 0]).predict(X)

    facts = {"maximize": (maximize,), "sees_each_evaluation": False, "read": read}
    return Case(f"gplearn {name}", optimise, **facts)


CASES = [case("minimising", False), case("maximising", True)]
