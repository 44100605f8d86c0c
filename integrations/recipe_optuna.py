"""Record an Optuna study. Then: evotrace analyze optuna.zarr"""

import math

import optuna

import evotrace


def objective(trial):
    rate = trial.suggest_float("rate", 1e-5, 1e-1, log=True)
    layers = trial.suggest_int("layers", 1, 8)
    activation = trial.suggest_categorical("activation", ["relu", "tanh"])
    error = (math.log10(rate) + 3) ** 2 + 1 / layers + 0.2 * (activation == "tanh")
    return 1 / (1 + error), layers


optuna.logging.set_verbosity(optuna.logging.WARNING)
with evotrace.trace("optuna.zarr"):
    sampler = optuna.samplers.NSGAIISampler(population_size=20, seed=1)
    study = optuna.create_study(directions=["maximize", "minimize"], sampler=sampler)
    study.optimize(objective, n_trials=200)

run = evotrace.open_run("optuna.zarr")
print(run.genomes[150], "is the child of", run.parents(150), "by", run.operators(150))
