"""The generational EA of De Lorenzo et al. (2019), section 3.3."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evotrace._checks import whole_number
from evotrace.algorithms._search import Result, Search
from evotrace.errors import InputError
from evotrace.model import Bounds, FloatArray, Objective, Seed, finite_box
from evotrace.problems import Problem

# How far line recombination may reach past either parent, as a share of the gap between them.
_OVERSHOOT = 0.25


def generational(
    objective: Problem | Objective,
    bounds: Bounds | None = None,
    *,
    budget: int | None = None,
    dimension: int | None = None,
    seed: Seed = 0,
    population_size: int = 50,
    generations: int = 50,
    tournament_size: int = 3,
    neighbours: int = 0,
    crossover_rate: float = 0.8,
    sigma: float = 0.01,
    vectorized: bool = False,
    maximize: bool = False,
    history: bool = False,
    record: bool = True,
) -> Result:
    """Optimise with tournament selection, replacing the whole population each generation.

    Each child comes from either crossover or mutation: uniform crossover and bit flips for bit
    strings, line recombination and Gaussian noise for reals. The paper gives no rates, so 0.8 for
    crossover is our choice. Reals start in [-1, 1] and roam freely, unless the problem has
    bounds; then they start within them and are clipped to them.

    Args:
        objective: A function as for `composite_de`, or a `Problem` such as
            ``problems.continuous_optima(15)``, which may be unbounded or of bits.
        bounds: ``(lower, upper)``. A `Problem` has its own.
        budget: The exact number of evaluations. It overrides ``generations``.
        dimension: The number of variables, needed when both bounds are numbers.
        seed: Seed of the run's own random generator.
        population_size: Individuals in each generation.
        generations: Populations in all, the random first one included.
        tournament_size: Individuals drawn, with replacement, to choose each parent.
        neighbours: Nearest neighbours used in fitness sharing (equation 2); 0 turns it off.
            Sharing steers selection only. The recorded fitness is the problem's own.
        crossover_rate: Share of children that come from crossover.
        sigma: Standard deviation of the Gaussian mutation.
        vectorized: The objective takes (n, D) and returns (n,).
        maximize: Look for the largest value.
        history: Keep every evaluation in ``Result.history``.
        record: Add a run to the surrounding trace, if there is one.
    """
    problem = _as_problem(objective, bounds, dimension)
    size = whole_number("population_size", population_size, at_least=1)
    generations = whole_number("generations", generations, at_least=1)
    tournament_size = whole_number("tournament_size", tournament_size, at_least=1)
    neighbours = whole_number("neighbours", neighbours, at_least=0)
    if neighbours >= size:
        raise InputError(f"neighbours must be below population_size ({size}), not {neighbours}.")
    if not 0 <= crossover_rate <= 1:
        raise InputError(f"crossover_rate must be between 0 and 1, not {crossover_rate!r}.")
    if not 0 <= sigma < np.inf:
        raise InputError(f"sigma must be a finite number of at least 0, not {sigma!r}.")

    names = ("bit flip", "uniform crossover") if problem.bits else ("gaussian", "line crossover")
    with Search(
        "generational",
        problem.function,
        (-1, 1) if problem.bounds is None else problem.bounds,
        budget=size * generations if budget is None else budget,
        dimension=problem.n_variables,
        seed=seed,
        vectorized=vectorized or problem.vectorized,
        maximize=maximize,
        history=history,
        record=record,
        settings={
            "population_size": size,
            "tournament_size": tournament_size,
            "crossover_rate": crossover_rate,
            "sigma": sigma,
            "neighbours": neighbours,
        },
        confined=problem.bounds is not None,
    ) as search:
        rng = search.rng
        population: NDArray[Any] = search.uniform(size)
        if problem.bits:
            population = population > 0
        costs, ids = search.evaluate(population)
        search.end_generation(ids)
        while search.remaining:
            entrants = rng.integers(size, size=(2, size, tournament_size))
            winners = _shared(costs, population, neighbours)[entrants].argmin(axis=2, keepdims=True)
            first, second = np.take_along_axis(entrants, winners, axis=2)[..., 0]
            crossed = rng.random(size) < crossover_rate

            population = _breed(population[first], population[second], crossed, sigma, rng)
            if problem.bounds is not None:
                population = population.clip(search.lower, search.upper)
            two_parents = crossed & (first != second)
            parents = np.column_stack([ids[first], np.where(two_parents, ids[second], -1)])
            costs, ids = search.evaluate(population, parents, [names[c] for c in crossed.tolist()])
            search.end_generation(ids)
        return search.result()


def _as_problem(
    objective: Problem | Objective, bounds: Bounds | None, dimension: int | None
) -> Problem:
    if isinstance(objective, Problem):
        if dimension not in (None, objective.n_variables):
            raise InputError(
                f"dimension is {dimension!r}, but the problem's is {objective.n_variables}."
            )
        return objective if bounds is None else replace(objective, bounds=bounds)
    if bounds is None:
        raise InputError("generational needs bounds=(lower, upper), or a Problem to optimise.")
    if dimension is not None:
        dimension = whole_number("dimension", dimension, at_least=1)
    return Problem(objective, len(finite_box(bounds, dimension)[0]), bounds)


def _breed(
    first: NDArray[Any],
    second: NDArray[Any],
    crossed: NDArray[np.bool_],
    sigma: float,
    rng: np.random.Generator,
) -> NDArray[Any]:
    """Cross each pair where ``crossed`` says so, and mutate its first member elsewhere."""
    size, length = first.shape
    if first.dtype == bool:
        mutants = first ^ (rng.random((size, length)) < 1 / length)
        hybrids = np.where(rng.random((size, length)) < 0.5, first, second)
    else:
        mutants = first + rng.normal(0, sigma, (size, length))
        hybrids = first + rng.uniform(-_OVERSHOOT, 1 + _OVERSHOOT, (size, 1)) * (second - first)
    return np.where(crossed[:, None], hybrids, mutants)


def _shared(costs: FloatArray, population: NDArray[Any], neighbours: int) -> FloatArray:
    """Equation 2: divide each cost by 1 plus the distances to its nearest neighbours."""
    if neighbours == 0:
        return costs
    room = np.empty(len(population))
    for i, genome in enumerate(population):
        if population.dtype == bool:
            distances = (population != genome).mean(axis=1)
        else:
            distances = np.linalg.norm(population - genome, axis=1)
        # The nearest of all is the individual itself, at distance 0.
        room[i] = 1 + np.partition(distances, neighbours)[: neighbours + 1].sum()
    # The paper's costs are never negative. Dividing one that is would reward crowding.
    return np.where(costs < 0, costs * room, costs / room)
