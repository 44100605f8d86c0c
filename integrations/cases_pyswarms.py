"""Conformance cases for pyswarms."""

import contextlib
import tempfile

import numpy as np
from conformance import LOWER, N_VARIABLES, UPPER, Case

with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):  # it writes report.log
    import pyswarms

OPTIONS = {"c1": 0.5, "c2": 0.3, "w": 0.9, "k": 3, "p": 2}
BOX = np.full(N_VARIABLES, LOWER), np.full(N_VARIABLES, UPPER)


def case(kind, **options):
    def optimise(f):
        np.random.seed(1)
        optimiser = kind(10, N_VARIABLES, OPTIONS, **options)
        return optimiser.optimize(lambda xs: np.array([f(x) for x in xs]), 6, verbose=False)

    facts = {"sees_each_evaluation": False, "has_bounds": "bounds" in options}
    return Case(f"pyswarms {kind.__name__}", optimise, **facts)


CASES = [
    case(pyswarms.single.GlobalBestPSO, bounds=BOX),
    case(pyswarms.single.LocalBestPSO),
    case(pyswarms.discrete.BinaryPSO),
]
