"""What tracing costs in ten more libraries, writing included, on a free objective.

python benchmarks/capture_libraries.py [--cpu] [library ...]

Each has 10 variables and a population of 50, unless it is CMA-ES or breeds networks or programs.
The target is 10 µs an evaluation or 15%, whichever is more. Libraries that are not installed are
left out.
"""

import contextlib
import importlib.util
import itertools
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from _measure import report, side_by_side

import evotrace

# On a busy machine, `--cpu` gives steadier figures. It counts the writer's thread too.
CLOCK = time.process_time if "--cpu" in sys.argv else time.perf_counter
INTEGRATIONS = Path(__file__).resolve().parents[1] / "integrations"
NEAT_CONFIG = INTEGRATIONS / "neat.cfg"
D, SIZE = 10, 50
STORES = itertools.count()


def sphere(x):
    return float(x @ x)


def run_optuna():
    import optuna

    def objective(trial):
        return sum(trial.suggest_float(f"x{k}", -5, 5) ** 2 for k in range(D))

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.NSGAIISampler(population_size=SIZE, seed=1)
    optuna.create_study(sampler=sampler).optimize(objective, n_trials=500)


def run_nevergrad(history=False):
    import nevergrad as ng

    parameters = ng.p.Array(shape=(D,))
    parameters.random_state.seed(1)
    optimiser = ng.families.DifferentialEvolution(popsize=SIZE)(parameters, budget=2500)
    if history:
        optimiser.register_callback("tell", ng.callbacks.ParametersLogger("log", append=False))
    optimiser.minimize(sphere)


def run_pygad(history=False):
    import pygad

    pygad.GA(
        num_generations=400,
        num_parents_mating=SIZE // 2,
        fitness_func=lambda ga, x, slot: -sphere(x),
        sol_per_pop=SIZE,
        num_genes=D,
        save_solutions=history,
        suppress_warnings=True,
        random_seed=1,
    ).run()


def run_cmaes():
    import cmaes

    optimiser = cmaes.CMA(np.full(D, 3.0), 1.0, seed=1)
    for _ in range(1000):
        points = [optimiser.ask() for _ in range(optimiser.population_size)]
        optimiser.tell([(x, sphere(x)) for x in points])


def run_pyswarms():
    import pyswarms

    np.random.seed(1)
    optimiser = pyswarms.single.GlobalBestPSO(SIZE, D, {"c1": 1.5, "c2": 1.5, "w": 0.7})
    optimiser.optimize(lambda xs: (xs**2).sum(axis=1), 2000, verbose=False)


def run_mealpy(history=False):
    import mealpy

    bounds = mealpy.FloatVar([-5] * D, [5] * D)
    problem = {"obj_func": sphere, "bounds": bounds, "log_to": None, "save_population": history}
    mealpy.DE.OriginalDE(epoch=200, pop_size=SIZE).solve(problem, seed=1)


def run_neat(history=False):
    import neat

    def score(genomes, config):
        for _, genome in genomes:
            genome.fitness = -(genome.nodes[0].bias ** 2)

    parts = neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
    population = neat.Population(neat.Config(neat.DefaultGenome, *parts, str(NEAT_CONFIG)), seed=1)
    if history:
        population.add_reporter(neat.StatisticsReporter())
    population.run(score, 100)


def run_gplearn():
    from gplearn.genetic import SymbolicRegressor

    rows = np.random.default_rng(0).uniform(-1, 1, (10, D))
    SymbolicRegressor(population_size=200, generations=8, random_state=1).fit(rows, rows.prod(1))


def run_ribs():
    import ribs

    archive = ribs.archives.GridArchive(solution_dim=D, dims=(50, 50), ranges=[(-5, 5)] * 2, seed=1)
    start = {"x0": np.zeros(D), "batch_size": SIZE, "seed": 1}
    scheduler = ribs.schedulers.Scheduler(
        archive, [ribs.emitters.GaussianEmitter(archive, sigma=0.5, **start)]
    )
    for _ in range(1000):
        points = scheduler.ask()
        scheduler.tell(-(points**2).sum(axis=1), points[:, :2])


def run_openevolve(history=False):
    import openevolve
    from recipe_openevolve import PROGRAM, StandIn, evaluate

    config = openevolve.config.Config(log_level="ERROR")
    model = openevolve.config.LLMModelConfig(name="stand-in", init_client=StandIn)
    config.llm.models = config.llm.evaluator_models = [model]
    config.evolution_trace.enabled = config.evolution_trace.include_code = history
    openevolve.run_evolution(PROGRAM, evaluate, config, iterations=100)


#: Each library's job, and the name of its own history if that can be switched on.
LIBRARIES = {
    "optuna": (run_optuna, None),
    "nevergrad": (run_nevergrad, "ParametersLogger"),
    "pygad": (run_pygad, "save_solutions"),
    "cmaes": (run_cmaes, None),
    "pyswarms": (run_pyswarms, None),
    "mealpy": (run_mealpy, "save_population"),
    "neat": (run_neat, "StatisticsReporter"),
    "gplearn": (run_gplearn, None),
    "ribs": (run_ribs, None),
    "openevolve": (run_openevolve, "evolution_trace"),
}


def traced(job):
    with evotrace.trace(store := f"{next(STORES)}.zarr", live=False):
        job()
    return store


def measure(name, job, history):
    calls = evotrace.open_run(traced(job)).n_evaluations
    contenders = {"bare": job, "traced": partial(traced, job)}
    if history:
        contenders[history] = partial(job, history=True)
    micros = {k: 1e6 * s / calls for k, s in side_by_side(contenders, 7, CLOCK).items()}
    bare = micros["bare"]
    report(f"{name}, bare, an evaluation", bare, "µs")
    report(f"{name}, tracing adds", micros["traced"] - bare, "µs", at_most=max(10, 0.15 * bare))
    if history:
        report(f"{name}, {history} adds", micros[history] - bare, "µs")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sys.path.append(str(INTEGRATIONS))
    wanted = [word for word in sys.argv[1:] if word != "--cpu"] or LIBRARIES
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for library in filter(importlib.util.find_spec, wanted):
            measure(library, *LIBRARIES[library])
