"""The exploration index: a generation's novelty against that of uniform random search."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from evotrace._progress import silenced
from evotrace.metrics._arrays import Array, FloatArray, IntArray
from evotrace.metrics._distances import Distance, encode
from evotrace.metrics._exploration import median_novelty
from evotrace.metrics._genes import Genes
from evotrace.metrics._metric import Metric
from evotrace.metrics._orderings import ORDERINGS
from evotrace.metrics._points import Points
from evotrace.metrics._random_genomes import Draw, random_genomes
from evotrace.metrics._wide_spaces import narrowed
from evotrace.model import Tokens

_FIRST_CHUNK = 1024
_HISTORIES = 32
_FEWEST_PROBES = 64
_PROBE_GENES = 200_000
_CHUNK_GENES = 2_000_000
_LONG_HISTORY = 16_384
# Past this history, the trend of its last so many times' growth is carried on.
_LONGEST_HISTORY, _TREND = 1_000_000, 16
# Once fewer of random search's genomes are new, its novelty is too close to 0 to divide by.
_LEAST_NEW = 0.2


@dataclass(frozen=True)
class Reference:
    """Uniform random search in a run's space.

    Attributes:
        novelty: Its new genomes' median novelty after each number of evaluations, or NaN.
        notes: What was assumed about the space, and why any value is missing.
    """

    novelty: FloatArray
    notes: list[str]


def random_search_novelty(points: Points, evaluations: IntArray) -> Reference:
    """Simulate random search in the space of these points, under their distance.

    The simulation has its own fixed seeds and checkpoints, so a value depends neither on the
    analysis' seed nor on how long the run went on.
    """
    source = random_genomes(
        points.genes, are_orderings=isinstance(points.distance, str) and points.name in ORDERINGS
    )
    notes = [source.note] if source.note else []
    values = np.full(len(evaluations), np.nan)
    wanted = evaluations > 0
    if source.draw is None or not wanted.any():
        return Reference(values, notes)
    genes, draw, widen = points.genes, source.draw, None
    if narrow := narrowed(genes, points.distance):
        genes, widen = narrow
        draw = random_genomes(genes, are_orderings=False).draw or draw
    with silenced():  # Its many short searches are not the run's.
        sizes, medians = _simulate(points, genes, draw, evaluations[wanted], notes)
    if sizes:
        logs = np.interp(np.log(evaluations[wanted]), np.log(sizes), np.log(medians), right=np.nan)
        values[wanted] = np.exp(logs)
    return Reference(widen(values) if widen else values, notes)


def _simulate(
    points: Points, genes: Genes, draw: Draw, evaluations: IntArray, notes: list[str]
) -> tuple[list[float], list[float]]:
    """Lengths of history that span the evaluations, and the median novelty after each."""
    sizes: list[float] = []
    medians: list[float] = []
    is_discrete = points.metric.discrete
    try:
        for size, closest in _checkpoints(genes, points.distance, draw, evaluations.min()):
            if np.mean(closest > 0) < _LEAST_NEW:
                notes.append(
                    f"After about {size:,} evaluations random search has all but exhausted this "
                    "space, so there is nothing left to compare with."
                )
                break
            new = closest[closest > 0]
            together = np.zeros(len(new), np.int64)
            sizes.append(size)
            medians.append(median_novelty(new, together, n_generations=1, discrete=is_discrete)[0])
            if size >= evaluations.max():
                break
            if size >= _LONGEST_HISTORY and not is_discrete:
                # By now novelty falls as a power of the evaluations.
                before = np.interp(np.log(size / _TREND), np.log(sizes), np.log(medians))
                power = (np.log(medians[-1]) - before) / np.log(_TREND)
                sizes.append(evaluations.max())
                medians.append(medians[-1] * (sizes[-1] / size) ** power)
                break
    except Exception as error:
        if not callable(points.distance):
            raise
        # A function that suits the run's genomes need not suit random ones.
        notes.append(f"The distance function failed on random genomes: {error!r:.200}")
    return sizes, medians


def exploration_index(medians: FloatArray, reference: FloatArray) -> FloatArray:
    """Median novelty as a multiple of random search's. No novelty is 0 in any space."""
    return np.where(medians == 0, 0.0, medians / reference)


def _checkpoints(
    genes: Genes, distance: Distance, draw: Draw, least: int
) -> Iterator[tuple[int, FloatArray]]:
    """Ever longer random histories, and the distance to each from some random probes."""
    # The first generation alone decides the effort, so that a longer run gets the same values.
    pilot = draw(np.random.default_rng(_FIRST_CHUNK), _FEWEST_PROBES)
    length = (len(pilot.codes) if isinstance(pilot, Tokens) else pilot.size) // len(pilot) + 1
    most = encode(genes.with_values(pilot), distance).reference_probes
    # Long genomes are dear to compare, and their distances vary little.
    n_probes = min(most, max(_FEWEST_PROBES, _PROBE_GENES // length))
    probes = draw(np.random.default_rng([_FIRST_CHUNK, 0, 1]), n_probes)
    largest_chunk = max(_FIRST_CHUNK, _CHUNK_GENES // length)
    closest, total = np.full(n_probes, np.inf), 0
    while True:
        size = min(max(total, _FIRST_CHUNK), largest_chunk)
        chunk = draw(np.random.default_rng([_FIRST_CHUNK, total, 2]), size)
        metric = encode(genes.with_values(_join(chunk, probes)), distance)
        if total >= _LONG_HISTORY and metric.exact_limit < np.iinfo(np.int64).max:
            closest = closest[: n_probes // 4]  # Every probe now costs a pass over the history.
        queries = size + np.arange(len(closest))
        if not total:
            yield from _short_histories(metric, queries, least)
        closest = np.minimum(closest, metric.nearest(queries, np.full(len(queries), size))[0])
        total += size
        yield total, closest


def _short_histories(
    metric: Metric, probes: IntArray, least: int
) -> Iterator[tuple[int, FloatArray]]:
    """Histories of 1, 2, 4... points of the first chunk, from the last that is at most ``least``.

    One short history may happen to be lopsided, and that would bias every run's index alike.
    So each group of probes has its own.
    """
    groups = np.array_split(probes, _HISTORIES)
    starts = np.arange(_HISTORIES) * (_FIRST_CHUNK // _HISTORIES)
    closest, done, size = np.full(len(probes), np.inf), 0, 1 << (int(least).bit_length() - 1)
    while size < _FIRST_CHUNK:
        added = (starts[:, None] + np.arange(done, size)) % _FIRST_CHUNK
        distances = np.vstack(list(map(metric.between, groups, added)))
        closest = np.minimum(closest, distances.min(axis=1))
        yield size, closest
        done, size = size, 2 * size


def _join(a: Array | Tokens, b: Array | Tokens) -> Array | Tokens:
    if isinstance(a, Tokens) and isinstance(b, Tokens):
        return Tokens.join([a, b])
    return np.concatenate([np.asarray(a), np.asarray(b)])
