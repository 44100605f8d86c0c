"""One small search, recorded in each way that there is, with its own list of finished calls."""

import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import evotrace

SIZE, GENERATIONS = 6, 5


def cost(x):
    return float(np.sum(np.square(x)))


def loop(score, report=lambda *_: None):
    rng = np.random.default_rng(0)
    x = rng.uniform(-5, 5, (SIZE, 3))
    y = score(x)
    report(x, y, None)
    for _ in range(GENERATIONS):
        parents = np.argsort(y)[rng.integers(3, size=SIZE)]
        x = x[parents] + rng.normal(0, 0.3, x.shape)
        y = score(x)
        report(x, y, parents)


def by_log(f, recorder):
    loop(lambda x: list(map(f, x)), evotrace.log)


def by_objective(f, recorder):
    marked = evotrace.objective(f)
    loop(lambda x: list(map(marked, x)))


def by_both(f, recorder):
    marked = evotrace.objective(f)
    loop(lambda x: list(map(marked, x)), evotrace.log)


def by_threads(f, recorder):
    marked = evotrace.objective(f)
    with ThreadPoolExecutor(1) as pool:
        loop(lambda x: list(pool.map(marked, x)), evotrace.log)


def by_recorder(f, recorder):
    loop(lambda x: list(map(f, x)), lambda x, y, _: recorder.generation(recorder.evaluated(x, y)))


def by_bundled(f, recorder):
    evotrace.algorithms.bee_colony(f, (-5, 5), dimension=3, sources=4, budget=36, seed=0)


def by_scipy(f, recorder):
    from scipy.optimize import differential_evolution

    differential_evolution(f, [(-5, 5)] * 3, popsize=2, maxiter=GENERATIONS, rng=0, polish=False)


def by_cma(f, recorder):
    import cma

    options = {"seed": 1, "verbose": -9, "popsize": SIZE, "maxiter": GENERATIONS}
    cma.fmin2(f, [1.0] * 3, 1, options)


def by_pymoo(f, recorder):
    from pymoo.algorithms.soo.nonconvex.ga import GA
    from pymoo.optimize import minimize
    from pymoo.problems.functional import FunctionalProblem

    minimize(FunctionalProblem(3, f, xl=-5, xu=5), GA(SIZE), ("n_gen", GENERATIONS), seed=1)


def by_deap(f, recorder):
    from deap import algorithms, base, creator, tools

    if not hasattr(creator, "Faulted"):
        creator.create("FaultedFitness", base.Fitness, weights=(-1.0,))
        creator.create("Faulted", list, fitness=creator.FaultedFitness)
    random.seed(0)
    toolbox = base.Toolbox()
    toolbox.register("evaluate", lambda x: (f(x),))
    toolbox.register("mate", tools.cxBlend, alpha=0.5)
    toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=1, indpb=1)
    toolbox.register("select", tools.selTournament, tournsize=2)
    population = [creator.Faulted(random.random() for _ in range(3)) for _ in range(SIZE)]
    algorithms.eaSimple(population, toolbox, 0.5, 1, GENERATIONS, verbose=False)


WAYS = {name[3:]: way for name, way in list(globals().items()) if name.startswith("by_")}


def snapshot(store):
    """Each row's genome, fitness and parents, and each population, of a store's one run."""
    runs = evotrace.open_runs(store) if (store / "zarr.json").exists() else []
    runs = [run for run in runs if len(run)]
    if not runs:
        return [], []
    (run,) = runs
    rows = [
        (tuple(run.genomes[i]), run.fitness[i, 0], run.parents(i).tolist()) for i in range(len(run))
    ]
    return rows, [run.population(g).tolist() for g in range(run.n_generations)]


def assert_is_prefix(cut, whole):
    """A row that was cut off before its parents were named may lack them."""
    (rows, populations), (all_rows, all_populations) = cut, whole
    assert [row[:2] for row in rows] == [row[:2] for row in all_rows[: len(rows)]]
    assert all(row[2] in ([], full[2]) for row, full in zip(rows, all_rows, strict=False))
    assert populations == all_populations[: len(populations)]
