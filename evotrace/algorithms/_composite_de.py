"""Composite differential evolution, by Wang, Cai and Zhang (2011)."""

import numpy as np

from evotrace._checks import whole_number
from evotrace.algorithms._search import Result, Search
from evotrace.model import Bounds, FloatArray, IntArray, Objective, Seed

_STRATEGIES = ["rand/1/bin", "current-to-rand/1", "rand/2/bin"]
_SCALES = np.array([1.0, 1.0, 0.8])
_CROSSOVER_RATES = np.array([0.1, 0.9, 0.2])
_DONORS = 5


def composite_de(
    objective: Objective,
    bounds: Bounds,
    *,
    budget: int = 10_000,
    dimension: int | None = None,
    seed: Seed = 0,
    population_size: int = 30,
    vectorized: bool = False,
    maximize: bool = False,
    history: bool = False,
    record: bool = True,
) -> Result:
    """Optimise with composite differential evolution (CoDE), as in its authors' code.

    Each member gets three trials a generation, by rand/1/bin, current-to-rand/1 and rand/2/bin.
    Each trial draws its (F, CR) from (1, 0.1), (1, 0.9) and (0.8, 0.2). The best of the three
    replaces the member if it is no worse. A trial's recorded parents are that member, then
    the donors of its mutant.

    Args:
        objective: Takes a point of shape (D,) and returns a number. NaN counts as worst.
        bounds: ``(lower, upper)``, each a number or one value per variable.
        budget: The exact number of evaluations. A shorter run is the start of a longer one.
        dimension: The number of variables, needed when both bounds are numbers.
        seed: Seed of the run's own random generator.
        population_size: Members; at least 6.
        vectorized: The objective takes (n, D) and returns (n,).
        maximize: Look for the largest value.
        history: Keep every evaluation in ``Result.history``.
        record: Add a run to the surrounding trace, if there is one.
    """
    size = whole_number("population_size", population_size, at_least=_DONORS + 1)
    members, operators = np.arange(size), _STRATEGIES * size
    with Search(
        "composite_de",
        objective,
        bounds,
        budget=budget,
        dimension=dimension,
        seed=seed,
        vectorized=vectorized,
        maximize=maximize,
        history=history,
        record=record,
        settings={"population_size": size},
    ) as search:
        population = search.uniform(size)
        costs, ids = search.evaluate(population)
        search.end_generation(ids)
        while search.remaining:
            donors = _draw_donors(search.rng, size)
            trials = _make_trials(search, population, donors)
            trial_costs, trial_ids = search.evaluate(trials, _parents(ids, donors), operators)

            # Trials that the budget cut off come last among their member's, and so never win.
            padded = np.full(3 * size, np.inf)
            padded[: len(trial_costs)] = trial_costs
            best = 3 * members + padded.reshape(size, 3).argmin(axis=1)
            wins = (padded[best] <= costs) & (best < len(trial_costs))
            winners = best[wins]
            population[wins], costs[wins] = trials[winners], trial_costs[winners]
            ids = ids.copy()
            ids[wins] = trial_ids[winners]
            search.end_generation(ids)
        return search.result()


def _draw_donors(rng: np.random.Generator, size: int) -> IntArray:
    """Shape (member, strategy, 5). The first two strategies use only three."""
    # The k-th donor is drawn among the size - 1 - k members that are left. Decoding from the
    # back steps each draw over the earlier ones, which keeps them distinct without retries.
    picks = np.empty((_DONORS + 1, size, 3), dtype=np.int64)
    picks[0] = np.arange(size)[:, None]
    picks[1:] = rng.random((_DONORS, size, 3)) * (size - 1 - np.arange(_DONORS))[:, None, None]
    for k in range(_DONORS - 1, -1, -1):
        picks[k + 1 :] += picks[k + 1 :] >= picks[k]
    # The authors draw the donors of current-to-rand/1 with replacement, the member included.
    picks[1:4, :, 1] = rng.random((3, size)) * size
    return picks[1:].transpose(1, 2, 0)


def _make_trials(search: Search, population: FloatArray, donors: IntArray) -> FloatArray:
    """Three trials for each member, end to end."""
    rng, lower, upper = search.rng, search.lower, search.upper
    size, dimension = population.shape
    setting = (3 * rng.random((size, 3, 1))).astype(np.intp)
    scale, weight = _SCALES[setting], rng.random((size, 3, 1))
    a, b, c, d, e = population[donors.transpose(2, 0, 1)]

    mutants = a + scale * (b - c)
    mutants[:, 1] -= (1 - weight[:, 1]) * (a[:, 1] - population)
    mutants[:, 2] = a[:, 2] + weight[:, 2] * (b - c)[:, 2] + scale[:, 2] * (d - e)[:, 2]
    # Mirror in the bound that was crossed, and stop at the opposite one.
    mutants = (2 * mutants.clip(lower, upper) - mutants).clip(lower, upper)

    crossed = rng.random((size, 3, dimension)) < _CROSSOVER_RATES[setting]
    crossed |= np.arange(dimension) == (dimension * rng.random((size, 3, 1))).astype(np.intp)
    crossed[:, 1] = True
    trials: FloatArray = np.where(crossed, mutants, population[:, None]).reshape(-1, dimension)
    return trials


def _parents(ids: IntArray, donors: IntArray) -> IntArray:
    """For each trial its member, then its donors, each once; -1 fills the rest."""
    parents = np.empty((len(ids), 3, _DONORS + 1), dtype=np.int64)
    parents[:, :, 0] = ids[:, None]
    parents[:, :, 1:] = ids[donors]
    parents[:, :2, 4:] = -1
    repeating = parents[:, 1]
    for k in (3, 2, 1):
        repeated = (repeating[:, :k] == repeating[:, k, None]).any(axis=1)
        repeating[repeated, k:-1] = repeating[repeated, k + 1 :]
    return parents.reshape(-1, _DONORS + 1)
