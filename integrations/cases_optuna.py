"""Conformance cases for Optuna."""

import numpy as np
import optuna
from conformance import LOWER, NAMES, UPPER, Case, limits, point
from installed import require
from optuna.samplers import CmaEsSampler, NSGAIISampler, TPESampler

from evotrace.model import Parentage

optuna.logging.set_verbosity(optuna.logging.ERROR)
SAMPLED = (Parentage.SAMPLED,)


def design(trial):
    return {name: trial.suggest_float(name, LOWER, UPPER) for name in NAMES}


def tried(study):
    return np.array([point(trial.params) for trial in study.trials])


def case(name, sampler, **facts):
    def optimise(f):
        def objective(trial):
            x = design(trial)
            for k, value in enumerate(limits(x) if facts.get("is_constrained") else ()):
                trial.set_constraint(f"limit {k}", value)
            return f(x)

        directions = ["maximize" if up else "minimize" for up in facts.get("maximize", [False])]
        study = optuna.create_study(sampler=sampler(), directions=directions)
        study.optimize(objective, n_trials=45)
        return tried(study)

    facts |= {"has_dict_genomes": True, "has_bounds": True, "records_failures": True}
    return Case(f"optuna {name}", optimise, **facts)


def nsga2():
    return NSGAIISampler(population_size=10, seed=1)


def cma_es():
    require("cmaes")
    return CmaEsSampler(seed=1)


def ask_and_tell(f):
    study = optuna.create_study(sampler=nsga2())
    for _ in range(9):
        trials = [study.ask() for _ in range(5)]
        for trial, x in zip(trials, list(map(design, trials)), strict=True):
            study.tell(trial.number, f(x))
    return tried(study)


CASES = [
    case("NSGA-II", nsga2, maximize=(True, False), is_constrained=True),
    case("TPE", lambda: TPESampler(seed=1, n_startup_trials=40), has_generations=False),
    case("CMA-ES", cma_es, parentage=SAMPLED, maximize=(True,)),
    Case("optuna ask/tell", ask_and_tell, has_dict_genomes=True),
]
