"""Novelty: the distance from each birth to the closest earlier individual (SCN)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from evotrace.errors import InputError
from evotrace.metrics._arrays import FloatArray, IntArray, for_kernel
from evotrace.metrics._metric import Metric, Nearest
from evotrace.metrics._points import Points
from evotrace.metrics._vectors import Euclidean


class Search(NamedTuple):
    """Some points, the distance from each to the closest earlier one, and that one or -1."""

    points: IntArray
    distances: FloatArray
    neighbours: IntArray


def nearest_earlier(
    points: Points | ArrayLike, time: ArrayLike, queries: ArrayLike | None = None
) -> Nearest:
    """Find each point's closest among those with a strictly smaller time, exactly.

    Args:
        points: ``Points``, or finite coordinates of shape ``(u, D)`` under Euclidean distance.
        time: One time per point, in any order.
        queries: The points to search for. The default is all.

    Returns:
        For each query, the distance and the closest point; NaN and -1 if none is earlier.
    """
    metric = points.metric if isinstance(points, Points) else _euclidean(points)
    times = np.asarray(time)
    if times.shape != (len(metric),):
        raise InputError(f"time has shape {times.shape} but there are {len(metric)} points.")
    wanted = np.arange(len(metric))[slice(None) if queries is None else for_kernel(queries)]
    ids = None
    if (times[1:] < times[:-1]).any():
        ids = np.argsort(times, kind="stable")
        metric, times, wanted = metric.take(ids), times[ids], np.argsort(ids)[wanted]
    limits = np.searchsorted(times, times[wanted])
    order = np.argsort(limits, kind="stable")[np.count_nonzero(limits == 0) :]
    distance, neighbour = np.full(len(wanted), np.nan), np.full(len(wanted), -1)
    if len(order):
        distance[order], closest = metric.nearest(wanted[order], limits[order])
        neighbour[order] = closest if ids is None else ids[closest]
    return distance, neighbour


def novelty(
    points: Points | ArrayLike, born: ArrayLike, rows: ArrayLike | None = None
) -> FloatArray:
    """Each birth's distance to the closest individual of any earlier generation.

    This is the SCN of Črepinšek et al., as De Lorenzo et al. (2019) use it in section 4.2, step i.
    The history holds every earlier evaluation, including those that selection rejected.

    Args:
        points: ``Points``, or one row of numbers per birth.
        born: Generation of each birth, shape ``(n,)``.
        rows: The births to measure. The default is all.

    Returns:
        Shape ``(n,)``; NaN in the first generation and for births that were not asked for.
    """
    if not isinstance(points, Points):
        points = Points.from_array(points)
    return search_novelty(points, born, rows)[0]


def search_novelty(
    points: Points, born: ArrayLike, rows: ArrayLike | None = None, known: Search | None = None
) -> tuple[FloatArray, Search]:
    """``novelty``, and the searches that it took. Those that are ``known`` are not made again."""
    generations = np.asarray(born)
    if generations.shape != points.index.shape:
        raise InputError(
            f"born has shape {generations.shape} but there are {len(points.index)} births."
        )
    debut, is_known = generations[points.first], points.index >= 0
    if (generations[1:] < generations[:-1]).any():
        np.minimum.at(debut, points.index[is_known], generations[is_known])
    wanted = np.flatnonzero(is_known) if rows is None else for_kernel(rows)
    wanted = wanted[is_known[wanted]]
    point = points.index[wanted]
    is_new = generations[wanted] == debut[point]
    queries = np.flatnonzero(np.bincount(point[is_new]))
    of_point = np.zeros(len(points))
    if known is not None:
        of_point[known.points] = known.distances
        queries = np.setdiff1d(queries, known.points, assume_unique=True)
    search = Search(queries, *nearest_earlier(points, debut, queries))
    of_point[queries] = search.distances
    values = np.full(len(generations), np.nan)
    values[wanted] = np.where(is_new, of_point[point], 0)
    return values, search


def _euclidean(coordinates: ArrayLike) -> Metric:
    x = for_kernel(coordinates, np.float64)
    if x.ndim != 2 or not (np.abs(x) < 1e305).all():
        raise InputError(f"points must be finite numbers of shape (u, D); got shape {x.shape}.")
    return Euclidean(x)
