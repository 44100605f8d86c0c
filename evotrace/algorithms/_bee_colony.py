"""The artificial bee colony of Karaboga (2005)."""

from collections.abc import Iterator

import numpy as np

from evotrace._checks import whole_number
from evotrace.algorithms._search import Result, Search
from evotrace.model import Bounds, Objective, Seed

# Random numbers come in blocks of a fixed size: cheap, and the same whatever the budget.
_BLOCK = 1024


def bee_colony(
    objective: Objective,
    bounds: Bounds,
    *,
    budget: int = 10_000,
    dimension: int | None = None,
    seed: Seed = 0,
    sources: int = 10,
    limit: int = 100,
    vectorized: bool = False,
    maximize: bool = False,
    history: bool = False,
    record: bool = True,
) -> Result:
    """Optimise with the artificial bee colony (ABC), as in Karaboga's reference code.

    A move shifts one variable of a food source, by up to its gap to another source, and
    replaces the source at once if it is strictly better. In a cycle, employed bees move every
    source, onlookers make as many moves again with a bias to good sources, and a scout
    replaces the source that has failed most often if that is more than ``limit`` times.

    Args:
        objective: Takes a point of shape (D,) and returns a number. NaN counts as worst.
        bounds: ``(lower, upper)``, each a number or one value per variable.
        budget: The exact number of evaluations. A shorter run is the start of a longer one.
        dimension: The number of variables, needed when both bounds are numbers.
        seed: Seed of the run's own random generator.
        sources: Food sources, which is half of the colony.
        limit: Failures in a row that a source survives.
        vectorized: The objective takes (n, D) and returns (n,). Moves depend on each other,
            so n is 1 after the first population.
        maximize: Look for the largest value.
        history: Keep every evaluation in ``Result.history``.
        record: Add a run to the surrounding trace, if there is one.
    """
    sources = whole_number("sources", sources, at_least=2)
    limit = whole_number("limit", limit, at_least=0)
    with Search(
        "bee_colony",
        objective,
        bounds,
        budget=budget,
        dimension=dimension,
        seed=seed,
        vectorized=vectorized,
        maximize=maximize,
        history=history,
        record=record,
        settings={"sources": sources, "limit": limit},
    ) as search:
        colony = _Colony(search, sources)
        search.end_generation(colony.ids)
        while search.remaining:
            colony.forage(list(range(sources)), "employed")
            colony.forage(colony.choose_by_quality(), "onlooker")
            colony.scout(limit)
            search.end_generation(colony.ids)
        return search.result()


class _Colony:
    """The food sources. State is in lists, which are quicker than arrays one item at a time."""

    def __init__(self, search: Search, sources: int) -> None:
        self.search = search
        points = search.uniform(sources)
        costs, ids = search.evaluate(points)
        self.points = list(points)
        self.costs: list[float] = costs.tolist()
        self.ids: list[int] = ids.tolist()
        self.failures = [0] * sources
        self.lower, self.upper = search.lower.tolist(), search.upper.tolist()
        self.moves = _random_moves(search.rng, sources, len(self.lower))
        self.coins = _random_coins(search.rng)

    def forage(self, chosen: list[int], operator: str) -> None:
        """Make one move on each chosen source, in order."""
        points, costs, ids, failures = self.points, self.costs, self.ids, self.failures
        lower, upper, evaluate = self.lower, self.upper, self.search.evaluate_one
        for source, (variable, partner, phi) in zip(
            chosen[: self.search.remaining], self.moves, strict=False
        ):
            partner += partner >= source
            trial = points[source].copy()
            value = trial.item(variable)
            value += phi * (value - points[partner].item(variable))
            if value < lower[variable]:
                value = lower[variable]
            elif value > upper[variable]:
                value = upper[variable]
            trial[variable] = value
            cost, trial_id = evaluate(trial, (ids[source], ids[partner]), operator)
            if cost < costs[source]:
                points[source], costs[source], ids[source] = trial, cost, trial_id
                failures[source] = 0
            else:
                failures[source] += 1

    def choose_by_quality(self) -> list[int]:
        """Go round the sources, stopping at each with a chance of 0.1 to 1, once per onlooker."""
        qualities = [1 / (1 + cost) if cost >= 0 else 1 - cost for cost in self.costs]
        top = max(qualities)
        chances = [1 if quality == top else 0.1 + 0.9 * quality / top for quality in qualities]
        chosen: list[int] = []
        while len(chosen) < len(chances):
            tosses = zip(range(len(chances)), chances, self.coins, strict=False)
            chosen += [source for source, chance, coin in tosses if coin < chance]
        return chosen[: len(chances)]

    def scout(self, limit: int) -> None:
        """Replace the most exhausted source by a random point."""
        most = max(self.failures)
        if most > limit and self.search.remaining:
            source = self.failures.index(most)
            point = self.points[source] = self.search.uniform(1)[0]
            self.costs[source], self.ids[source] = self.search.evaluate_one(point, (), "scout")
            self.failures[source] = 0


def _random_moves(
    rng: np.random.Generator, sources: int, dimension: int
) -> Iterator[tuple[int, int, float]]:
    while True:
        yield from zip(
            rng.integers(dimension, size=_BLOCK).tolist(),
            rng.integers(sources - 1, size=_BLOCK).tolist(),
            rng.uniform(-1, 1, _BLOCK).tolist(),
            strict=True,
        )


def _random_coins(rng: np.random.Generator) -> Iterator[float]:
    while True:
        yield from rng.random(_BLOCK).tolist()
