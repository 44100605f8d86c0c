"""Sample a problem with an optimiser, and describe what it saw."""

from collections.abc import Callable, Iterable

from evotrace.algorithms import Result, bee_colony, composite_de, random_search
from evotrace.errors import InputError
from evotrace.features import Features, chosen_sets, landscape_features
from evotrace.model import Bounds, Objective
from evotrace.recording import IN_OBJECTIVE, inside

_SAMPLERS: dict[str, Callable[..., Result]] = {
    "code": composite_de,
    "abc": bee_colony,
    "uniform": random_search,
}


def probe(
    f: Objective,
    bounds: Bounds,
    sampler: str = "code",
    budget: int = 2000,
    seed: int = 0,
    *,
    dimension: int | None = None,
    sets: str | Iterable[str] | None = None,
    maximize: bool = False,
    vectorized: bool = False,
    scale_free: bool = False,
    direct: bool = False,
    record: bool = False,
) -> Features:
    """Algorithm-based landscape features of a function (He, Yuen and Lou, 2018).

    The first quarter of an optimiser's evaluations is dropped, so the features describe the
    region that it settles in. They describe the algorithm and the problem together: compare
    only features from the same sampler and budget.

    Args:
        f: Takes a point of shape (D,) and returns a number.
        bounds: ``(lower, upper)``, each a number or one value per variable.
        sampler: "code" (composite DE), "abc" (bee colony) or "uniform", which drops nothing.
        budget: The exact number of evaluations.
        seed: For the sampler and the features.
        dimension: The number of variables, needed when both bounds are numbers.
        sets: As for `landscape_features`.
        maximize: Larger is better.
        vectorized: ``f`` takes (n, D) and returns (n,).
        scale_free: As for `landscape_features`.
        direct: Add ``pc_direct`` and ``evo_direct``, for 1,200 evaluations beyond the budget.
        record: Add the sampler's run to the surrounding trace. By default nothing is recorded.
    """
    if sampler not in _SAMPLERS:
        raise InputError(f"There is no sampler {sampler!r}; choose from {', '.join(_SAMPLERS)}.")
    chosen = chosen_sets(sets)
    history = _SAMPLERS[sampler](
        f,
        bounds,
        budget=budget,
        dimension=dimension,
        seed=seed,
        vectorized=vectorized,
        maximize=maximize,
        history=True,
        record=record,
    ).history
    assert history is not None
    x, y = history
    start = 0 if sampler == "uniform" else len(y) // 4
    with inside(IN_OBJECTIVE):
        return landscape_features(
            x[start:],
            y[start:],
            bounds,
            chosen,
            maximize=maximize,
            scale_free=scale_free,
            objective=f if direct else None,
            vectorized=vectorized,
            seed=seed,
        )
