"""A log-scaled variable is measured on its logarithm."""

import numpy as np
import pytest

import evotrace
from evotrace import Variable

FORMS = {
    "vector": lambda rate, size: [rate, size],
    "list": lambda rate, size: [rate, size, "adam"],
    "dict": lambda rate, size: {"size": size, "rate": rate},
}


def analysis_of(store, form, genes, rate, **options):
    variables = {"rate": rate, "size": (0, 1)} | ({"solver": None} if form == "list" else {})
    with evotrace.trace(store, variables=variables, live=False) as recorder:
        for batch in np.split(genes, 4):
            genomes = [FORMS[form](*row) for row in batch.tolist()]
            recorder.generation(recorder.evaluated(genomes, batch[:, 1]))
    return evotrace.analyze(store, method="pca", **options)


@pytest.mark.parametrize("form", FORMS)
def test_a_run_measures_the_same_as_one_that_searched_the_exponent(store, form):
    exponents = np.random.default_rng(0).random((40, 2)) * [-5, 1]
    rates = np.column_stack([10 ** exponents[:, 0], exponents[:, 1]])
    ours = analysis_of(store, form, rates, Variable(1e-5, 1, log=True))
    theirs = analysis_of(store, form, exponents, Variable(-5, 0))
    for name in "novelty", "diversity", "exploration_index", "coordinates":
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-9)


def test_a_users_distance_gets_the_genomes_as_recorded(store):
    rates = np.array([[1e-3, 0], [1e-2, 0], [1e-1, 0], [1, 0]])
    analysis = analysis_of(
        store, "vector", rates, Variable(log=True), distance=lambda a, b: abs(a[0] - b[0])
    )
    np.testing.assert_allclose(analysis.novelty[1:], [0.009, 0.09, 0.9])
