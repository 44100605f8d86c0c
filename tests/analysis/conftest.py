from itertools import product

import numpy as np
import pytest

import evotrace


def _record(store, fitness, tags=None, *, genomes=None, constraints=None, size=2, **options):
    """A run with this fitness, in generations of ``size``. Its genomes are its own."""
    fitness = np.asarray(fitness, float)
    if genomes is None:
        number = len(list(store.iterdir())) if store.exists() else 0
        genomes = np.random.default_rng(number).random((len(fitness), 2))
    with evotrace.trace(store, tags=tags, **options) as recorder:
        for start in range(0, len(fitness), size):
            rows = slice(start, start + size)
            limits = None if constraints is None else np.asarray(constraints, float)[rows]
            recorder.generation(
                recorder.evaluated(genomes[rows], fitness[rows], constraints=limits)
            )


def _evolve(store, seed, sigma, tags, generations=15):
    """A (1+8) strategy on the 3-D sphere."""
    rng = np.random.default_rng(seed)
    with evotrace.trace(store, tags=tags, bounds=(-5, 5)) as recorder:
        x = rng.uniform(-5, 5, (8, 3))
        ids = recorder.evaluated(x, (x**2).sum(axis=1))
        recorder.generation(ids)
        for _ in range(generations):
            k = (x**2).sum(axis=1).argmin()
            children = x[k] + rng.normal(0, sigma, (8, 3))
            born = recorder.evaluated(children, (children**2).sum(axis=1), [[ids[k]]] * 8, "step")
            x, ids = np.vstack([x[k], children]), np.append(ids[k], born)
            recorder.generation(ids)


@pytest.fixture
def store(tmp_path):
    return tmp_path / "my störe.zarr"


@pytest.fixture
def record(store):
    return lambda *args, **options: _record(store, *args, **options)


@pytest.fixture
def crash(store):
    """Record a run that fails after these evaluations."""

    def crash(fitness, tags=None, **options):
        with pytest.raises(KeyError), evotrace.trace(store, tags=tags, **options) as recorder:
            if len(fitness):
                recorder.evaluated(np.full((len(fitness), 2), 0.5), fitness)
            raise KeyError

    return crash


@pytest.fixture
def evolve(store):
    return lambda *args, **options: _evolve(store, *args, **options)


@pytest.fixture(scope="session")
def small_study(tmp_path_factory):
    """Three groups on five problems of two instances. ``a`` wins three, and ``b`` the rest."""
    store, rng = tmp_path_factory.mktemp("study") / "study.zarr", np.random.default_rng(0)
    for problem, instance, _, name in product(range(5), (1, 2), range(3), "abc"):
        rate = {"a": 1.0 if problem < 3 else 0.5, "b": 0.75, "c": 0.1}[name]
        errors = 10 ** (2.5 - rate * np.arange(8) + rng.normal(0, 0.2, 8))
        optimum = 100.0 * problem - 37 * instance
        tags = {"algorithm": name, "problem": f"f{problem + 1}", "instance": instance}
        _record(store, optimum + errors, tags, size=4, optimum=optimum)
    return store


@pytest.fixture(scope="session")
def two_strategies(tmp_path_factory):
    """Six seeds each of a strategy that works, and of one whose steps are far too small."""
    store = tmp_path_factory.mktemp("compare") / "strategies.zarr"
    for seed in range(6):
        for name, sigma in (("timid", 1e-4), ("bold", 0.5)):
            _evolve(store, seed, sigma, {"algorithm": name, "seed": seed})
    return store
