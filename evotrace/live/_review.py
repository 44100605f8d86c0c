"""A look at all that a run has recorded so far: its findings, and its last population."""

import math
from collections.abc import Mapping

import numpy as np

from evotrace import metrics
from evotrace.analysis import evenly
from evotrace.analysis.findings import Diagnosis
from evotrace.model import ArraySpec, IntArray, Run, segment_names

_RECENT = 2000
_N_VOLUMES = 20
_FIXED_WORK = 1 << 20


class Review:
    """It keeps only its results. A figure that the run does not have is NaN.

    Attributes:
        generation: The last generation that it covers.
        median: The last population's median of the first objective, unless it is a Pareto run.
        distinct: The share of that population's genomes that differ.
        spread: Its mean distance from its centre, as a share of the first population's.
        repeats: The share of the recent evaluations that repeat an earlier genome.
        volumes: ``(generation, hypervolume)`` of some populations, up to the last.
        front_size: How many different results of the last population are non-dominated.
    """

    def __init__(self, run: Run) -> None:
        diagnosis = Diagnosis(run)
        self.findings, self.ending = diagnosis.findings, diagnosis.ending
        self.verdict, self.is_noisy = diagnosis.verdict, diagnosis.is_noisy
        self.generation = run.n_generations - 1
        recent = np.flatnonzero(run.evaluated)[-_RECENT:]
        self.repeats = float(np.mean(run.first_seen[recent] != recent)) if len(recent) else math.nan
        self.median = self.distinct = self.spread = math.nan
        self.volumes: list[tuple[int, float]] = []
        self.front_size: int | None = None
        if run.n_generations and run.archive is None:
            with np.errstate(all="ignore"):
                self._measure(run, run.population(-1))

    @property
    def hypervolume(self) -> float:
        return self.volumes[-1][1] if self.volumes else math.nan

    def _measure(self, run: Run, members: IntArray) -> None:
        self.distinct = len(np.unique(run.first_seen[members])) / len(members)
        if run.genomes.is_matrix and (first := _spread(run, run.population(0))):
            self.spread = _spread(run, members) / first
        if run.objectives.is_pareto:
            costs = run.costs[members]
            front = costs[metrics.pareto_front(costs, run.violation[members])]
            self.front_size, self.volumes = len(np.unique(front, axis=0)), _volumes(run)
        elif len(values := run.fitness[members, 0][~np.isnan(run.fitness[members, 0])]):
            self.median = 2 * float(np.median(values / 2))


def _spread(run: Run, members: IntArray) -> float:
    genomes = run.genomes.matrix(members)
    offsets = genomes.astype(np.promote_types(genomes.dtype, np.float32), copy=False)
    offsets -= offsets.mean(axis=0)
    return float(np.sqrt(np.einsum("ij,ij->i", offsets, offsets)).mean())


def _volumes(run: Run) -> list[tuple[int, float]]:
    """As in the analysis, whose reference point depends on the first feasible population."""
    first = np.searchsorted(run.members_end, (run.violation[run.members] == 0).argmax(), "right")
    generations = evenly(np.arange(first, run.n_generations), _N_VOLUMES).tolist()
    groups = [run.population(generation) for generation in generations]
    ends = np.cumsum([len(group) for group in groups])
    volumes = metrics.hypervolume(run.costs, run.violation, np.concatenate(groups), ends).values
    return list(zip(generations, volumes.tolist(), strict=True))


def review_size(specs: Mapping[str, ArraySpec], lengths: Mapping[str, int]) -> tuple[int, int]:
    """The stored bytes that a review holds whole, and a measure of its work in the same unit."""
    sizes = {
        name: lengths.get(name, 0) * np.dtype(spec.dtype).itemsize * math.prod(spec.row_shape)
        for name, spec in specs.items()
        if not name.startswith("extra")
    }
    in_blocks = sum(sizes.get(name, 0) for name in segment_names("genome", specs))
    held = sum(sizes.values()) - in_blocks
    return held, _FIXED_WORK + held + in_blocks // 8  # genomes are only hashed
