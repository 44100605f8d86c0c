"""Uniform random search: the baseline, and the conventional landscape sample."""

from evotrace._checks import whole_number
from evotrace.algorithms._search import Result, Search
from evotrace.model import Bounds, Objective, Seed


def random_search(
    objective: Objective,
    bounds: Bounds,
    *,
    budget: int = 10_000,
    dimension: int | None = None,
    seed: Seed = 0,
    population_size: int = 100,
    vectorized: bool = False,
    maximize: bool = False,
    history: bool = False,
    record: bool = True,
) -> Result:
    """Evaluate independent uniform points, ``population_size`` of them a generation.

    The other arguments are those of `composite_de`.
    """
    size = whole_number("population_size", population_size, at_least=1)
    with Search(
        "random_search",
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
        while search.remaining:
            _, ids = search.evaluate(search.uniform(size))
            search.end_generation(ids)
        return search.result()
