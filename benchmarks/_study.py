"""Five small optimisers, and a BBOB study that evotrace and ioh's own logger both record.

All stay within the bounds. Beyond them some functions add a penalty that ioh's log leaves out.
"""

import numpy as np

import evotrace

POPULATION = 20


def random_search(rng, dimension):
    while True:
        yield rng.uniform(-5, 5, (POPULATION, dimension))


def differential_evolution(rng, dimension, crossover=0.9):
    x = rng.uniform(-5, 5, (POPULATION, dimension))
    y = yield x
    while True:
        a, b, c = (x[rng.permutation(POPULATION)] for _ in range(3))
        taken = rng.random(x.shape) < crossover
        taken[np.arange(POPULATION), rng.integers(dimension, size=POPULATION)] = True
        trials = np.where(taken, a + 0.6 * (b - c), x).clip(-5, 5)
        values = yield trials
        x, y = np.where((values <= y)[:, None], trials, x), np.minimum(values, y)


def coordinate_evolution(rng, dimension):
    return differential_evolution(rng, dimension, crossover=0.1)


def evolution_strategy(rng, dimension):
    """(1+λ), with a step that grows after a gain and shrinks otherwise."""
    x, y, sigma = rng.uniform(-4, 4, dimension), np.inf, 2.0
    while True:
        children = (x + rng.normal(0, sigma, (POPULATION, dimension))).clip(-5, 5)
        values = yield children
        sigma *= 1.1 if values.min() < y else 0.6
        if values.min() < y:
            x, y = children[values.argmin()], values.min()


def particle_swarm(rng, dimension):
    x = rng.uniform(-5, 5, (POPULATION, dimension))
    own, velocity, y = x, 0 * x, (yield x)
    while True:
        pulls = rng.random((2, *x.shape)) * [own - x, own[y.argmin()] - x]
        velocity = 0.72 * velocity + 1.49 * pulls.sum(axis=0)
        x = (x + velocity).clip(-5, 5)
        values = yield x
        own, y = np.where((values < y)[:, None], x, own), np.minimum(values, y)


OPTIMISERS = {
    "DE": differential_evolution,
    "DE, low CR": coordinate_evolution,
    "ES": evolution_strategy,
    "PSO": particle_swarm,
    "random": random_search,
}


def record_run(store, optimiser, problem, budget, seed, /, **tags):
    about = problem.meta_data
    tags |= {"problem": about.name, "dimension": about.n_variables, "instance": about.instance}
    search = optimiser(np.random.default_rng(seed), about.n_variables)
    x = next(search)
    with evotrace.trace(store, tags=tags, bounds=(-5, 5), optimum=problem.optimum.y) as recorder:
        for _ in range(budget // POPULATION):
            y = np.array(problem(x))
            recorder.generation(recorder.evaluated(x, y))
            x = search.send(y)


def record_study(folder, functions, instances, budget, dimension=5):
    """Write ``store.zarr``, and ioh's default log of improvements into ``ioh``."""
    import ioh

    for number, (name, optimiser) in enumerate(OPTIMISERS.items()):
        logger = ioh.logger.Analyzer(root=str(folder / "ioh"), algorithm_name=name)
        for function in functions:
            for instance in instances:
                problem = ioh.get_problem(function, instance, dimension)
                problem.attach_logger(logger)
                seed = [number, function, instance]
                record_run(folder / "store.zarr", optimiser, problem, budget, seed, algorithm=name)
                problem.reset()
                problem.detach_logger()
        logger.close()
