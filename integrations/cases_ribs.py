"""Conformance cases for pyribs."""

import numpy as np
from conformance import LOWER, N_VARIABLES, UPPER, Case
from ribs.archives import GridArchive
from ribs.emitters import EvolutionStrategyEmitter, GaussianEmitter, IsoLineEmitter
from ribs.schedulers import BanditScheduler, Scheduler

from evotrace.model import Parentage

COMMON = {"x0": np.zeros(N_VARIABLES), "batch_size": 6}
BOUNDS = [(LOWER, UPPER)] * N_VARIABLES


def grid(**options):
    return GridArchive(solution_dim=N_VARIABLES, dims=(8, 8), ranges=BOUNDS[:2], seed=1, **options)


def breeders(archive):
    return [
        GaussianEmitter(archive, sigma=1.0, bounds=BOUNDS, seed=2, **COMMON),
        IsoLineEmitter(archive, iso_sigma=0.5, bounds=BOUNDS, seed=3, **COMMON),
    ]


def map_elites():
    return Scheduler(archive := grid(), breeders(archive))


def bandit():
    return BanditScheduler(archive := grid(), breeders(archive), num_active=1)


def cma_mae():
    archive = grid(learning_rate=0.1, threshold_min=-100.0)
    emitter = EvolutionStrategyEmitter(archive, sigma0=1.0, es="openai_es", seed=2, **COMMON)
    return Scheduler(archive, [emitter], result_archive=grid())


def case(make, parentage=Parentage.EXACT, has_bounds=True):
    def optimise(f):
        scheduler = make()
        for _ in range(8):
            solutions = scheduler.ask()
            scheduler.tell([f(x) for x in solutions], solutions[:, :2])
        return scheduler.result_archive.data("solution")

    facts = {"sees_each_evaluation": False, "maximize": (True,), "has_bounds": has_bounds}
    return Case(f"ribs {make.__name__}", optimise, (parentage,), **facts)


CASES = [case(map_elites), case(bandit), case(cma_mae, Parentage.SAMPLED, has_bounds=False)]
