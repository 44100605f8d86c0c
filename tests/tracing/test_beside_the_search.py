"""Calls, arguments and seeds that lie beside a search, and are no part of it."""

import itertools

import numpy as np
import pytest

import evotrace

pytestmark = pytest.mark.usefixtures("quick_calls")


def sphere(x):
    return float(np.square(x).sum())


def search(score, rng):
    centre = np.full(5, 4.0)
    for _ in range(10):
        children = centre + 0.4 * rng.normal(size=(10, 5))
        centre = children[np.argsort([score(child) for child in children])[:3]].mean(axis=0)


def test_a_plot_before_the_search_is_a_run_of_its_own(store):
    score = evotrace.objective(sphere)
    with evotrace.trace(store):
        [score(np.array([x, y, 0, 0, 0.0])) for x, y in itertools.product(range(-5, 6), repeat=2)]
        search(score, np.random.default_rng(0))
    plot, run = evotrace.open_runs(store)
    assert (len(plot), plot.tags["outside_search"], len(run), run.caveats) == (121, True, 100, [])
    assert evotrace.open_run(store).number == run.number


def test_a_search_along_the_axes_is_no_plot(store):
    score = evotrace.objective(sphere)
    with evotrace.trace(store):
        search(score, np.random.default_rng(0))
        x = np.full(5, 3.0)
        for axis in range(5):
            line = [np.where(np.arange(5) == axis, value, x) for value in np.linspace(-4, 4, 41)]
            x = min(line, key=score)
    assert not any("outside_search" in run.tags for run in evotrace.open_runs(store))


@pytest.mark.parametrize(("first", "codes"), [(0.0, ["unsure_evaluations"]), (4.0, [])])
def test_a_first_call_that_the_search_never_matches_has_a_caveat(store, first, codes):
    score = evotrace.objective(sphere)
    with evotrace.trace(store):
        score(np.full(5, first))
        search(score, np.random.default_rng(0))
    assert [caveat.code for caveat in evotrace.open_run(store).caveats] == codes


def test_a_key_among_the_arguments_is_not_stored(store):
    score = evotrace.objective(lambda rate, depth, model, key: rate)
    models = ["large-model"] * 30 + ["small-model", "large-model"] * 15
    with evotrace.trace(store):
        for k, model in enumerate(models):
            score(1 / (k + 1), k, model, key="private-key")
    genomes = list(evotrace.open_run(store).genomes)
    assert [sorted(genome[2:]) for genome in genomes] == [["(not stored)", m] for m in models]


@pytest.mark.parametrize(("n_bits", "counts"), [(8, True), (12, False)])
def test_seeds_stay_apart_when_random_genomes_repeat(store, n_bits, counts):
    with evotrace.trace(store, maximize=True):
        for rng in map(np.random.default_rng, range(6)):
            bits = rng.integers(0, 2, (50, n_bits))
            for generation in range(15):
                ones = bits.sum(axis=1)
                evotrace.log(bits, ones, evaluations=50 * (generation + 1) if counts else None)
                parents = bits[np.argsort(-ones)[rng.integers(0, 20, 50)]]
                bits = parents ^ (rng.random(bits.shape) < 1 / n_bits)
    assert [run.n_generations for run in evotrace.open_runs(store)] == [15] * 6
