"""Which births' novelty is measured, in a run where measuring all would take too long."""

import numpy as np

from evotrace.metrics._arrays import IntArray, offsets_of
from evotrace.metrics._points import Points

# In the nanoseconds of ``Metric.pair_cost``.
_WORK = 1e10
_FEWEST_BIRTHS = 250
_PROBES = 64


def novelty_sample(points: Points, born: IntArray, seed: int) -> IntArray | None:
    """The rows to measure; None for all. The choice rests on counts of work, never on a clock.

    Args:
        points: The run's points.
        born: The generation of each row, ascending.
        seed: Chooses the rows.
    """
    metric, n = points.metric, len(points)
    wanted = n if n <= metric.exact_limit else metric.sample_size
    cost = metric.pair_cost
    if cost * wanted * n / 2 > _WORK:
        cost = _expected_pair_cost(points, born)
    affordable = max(int(_WORK / max(cost * n / 2, 1)), _FEWEST_BIRTHS)
    if n <= min(metric.exact_limit, affordable):
        return None
    return sample_births(born, min(metric.sample_size, affordable), seed)


def sample_births(born: IntArray, size: int, seed: int) -> IntArray:
    """About ``size`` births after the first generation, equally many at random from each.

    When there are more generations than that, evenly spaced ones give one birth each.
    """
    births = np.bincount(born)
    starts = offsets_of(births)
    births[born[0]] = 0
    # What the small generations cannot use of their quota goes to the others.
    ordered = np.sort(births[births > 0])
    quotas = (size - offsets_of(ordered)[:-1]) // np.arange(len(ordered), 0, -1)
    taken = np.minimum(births, max(quotas.max(initial=1), 1))
    if len(ordered) > size:
        spaced = np.flatnonzero(births)[np.linspace(0, len(ordered) - 1, size).astype(int)]
        taken = np.bincount(spaced, minlength=len(births))
    rng = np.random.default_rng(seed)
    rows = [
        starts[g] + rng.choice(births[g], taken[g], replace=False) for g in np.flatnonzero(taken)
    ]
    return np.sort(np.concatenate([starts[:0], *rows]))


def _expected_pair_cost(points: Points, born: IntArray) -> float:
    debut = born[points.first]
    opening = np.searchsorted(debut, debut[0], side="right")
    if opening == len(points):
        return 0.0
    # Even steps could keep landing on one slot of the population.
    probes = np.sort(np.random.default_rng(0).integers(opening, len(points), _PROBES))
    return points.metric.expected_pair_cost(probes, np.searchsorted(debut, debut[probes]))
