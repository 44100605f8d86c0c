"""One map for the runs of all groups, so that a place means the same in each."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from evotrace.analysis.comparison._axis import Axis
from evotrace.model import (
    Array,
    FloatArray,
    IntArray,
    Run,
    Space,
    Symbol,
    Tokens,
    first_equal,
    first_equal_row,
)

_POINTS = 5000
_LEAST_PER_RUN = 5


@dataclass(frozen=True)
class SharedMap:
    """A sample of every run's individuals, placed together by metric MDS.

    Attributes:
        coordinates: ``(points, 2)``.
        run: Each point's position in ``Comparison.runs``.
        individual: Its id in that run.
        evaluations: How many evaluations the run had spent on reaching it.
        is_best: Whether it is that run's best within the budget.
        distance: The name of the distance that the map approximates.
        stress: Kruskal's stress-1: 0 is exact, and over 0.2 is a rough guide.
    """

    coordinates: FloatArray
    run: IntArray
    individual: IntArray
    evaluations: IntArray
    is_best: NDArray[np.bool_]
    distance: str
    stress: float


@dataclass(frozen=True)
class _Sample:
    space: Space
    genomes: Array | Tokens
    ids: IntArray
    evaluations: IntArray
    is_best: NDArray[np.bool_]


def sampler(n_runs: int, axis: Axis, seed: int) -> Callable[[Run], _Sample]:
    """Takes one run's share of the map's points."""
    return partial(_sample, axis=axis, size=max(_LEAST_PER_RUN, _POINTS // n_runs), seed=seed)


def build_shared_map(
    by_run: Mapping[int, _Sample], distance: str | None, seed: int
) -> SharedMap | None:
    """Map the pooled samples of runs that share a space."""
    from evotrace.embedding import embed, stress
    from evotrace.metrics import distinct_points

    if not by_run:
        return None
    samples = list(by_run.values())
    space = next((s.space for s in samples if s.space.lower is not None), samples[0].space)
    genomes = _pooled([sample.genomes for sample in samples])
    if isinstance(genomes, Tokens):
        first_seen = first_equal(genomes.keys())
    else:
        first_seen = first_equal_row(genomes)
    points = distinct_points(genomes, space, first_seen, len(genomes), distance or space.distance)
    layout = embed(points, "mds", seed).coordinates
    return SharedMap(
        layout[points.index],
        np.repeat(list(by_run), [len(sample.ids) for sample in samples]),
        np.concatenate([sample.ids for sample in samples]),
        np.concatenate([sample.evaluations for sample in samples]),
        np.concatenate([sample.is_best for sample in samples]),
        points.name,
        stress(points, layout, seed),
    )


def _sample(run: Run, axis: Axis, size: int, seed: int) -> _Sample:
    """The best individual, and one at random from each equal stretch of the run."""
    from evotrace.metrics import take_tokens

    spent, count = axis.spent(run), len(run)
    size = min(size, count)
    # Even steps could keep landing on one slot of the population.
    offsets = np.random.default_rng(seed).random(size) if size < count else 0
    best = run.best()
    ids = np.union1d(((np.arange(size) + offsets) * count / size).astype(np.int64), best)
    genomes = run.genomes
    values = genomes.matrix(ids) if genomes.is_matrix else take_tokens(genomes.tokens(), ids)
    return _Sample(run.space, values, ids, spent[ids], ids == best)


def _pooled(parts: Sequence[Array | Tokens]) -> Array | Tokens:
    streams = [part for part in parts if isinstance(part, Tokens)]
    if not streams:
        return np.concatenate([part for part in parts if not isinstance(part, Tokens)])
    # Each run numbers its symbols in the order in which it met them.
    table: dict[Symbol, int] = {}
    for index, stream in enumerate(streams):
        codes = np.array([table.setdefault(s, len(table)) for s in stream.symbols], np.int32)
        streams[index] = replace(stream, codes=codes[stream.codes])
    return replace(Tokens.join(streams), symbols=list(table))
