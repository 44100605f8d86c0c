"""How much the latest genomes differ, which tells a collapse from convergence."""

import math

import numpy as np

from evotrace.live import thresholds
from evotrace.model import Array, row_hashes

_RECENT = 2000
_SAMPLE = 128
_LATEST = 25


class Variety:
    """Is fed each commit's genomes, and looks at a bounded number of them.

    Attributes:
        repeats: The share of the recent evaluations that repeat another of them.
        is_real: Whether the genomes are vectors of real numbers.
    """

    def __init__(self) -> None:
        self.repeats = math.nan
        self.is_real = False
        self._recent: Array = np.empty(0, np.uint64)
        self._varied = self._size = 0
        self._latest: Array = np.empty((0, 0))
        self._widest = 0.0

    @property
    def is_healthy(self) -> bool:
        """Whether clones and repeats, if there are any, come from closing in on one solution."""
        if self.is_real:
            limit = thresholds.CONTRACTION * self._widest
            return len(self._latest) == _LATEST and _reach(self._latest) < limit
        return thresholds.variation_works(self._varied, len(self._recent), self._size)

    def follow(self, genomes: Array) -> None:
        """Keep the last few different real genomes: once all are clones, only they tell why."""
        self.is_real = genomes.dtype.kind == "f"
        if not self.is_real:
            return
        self._widest = max(self._widest, _reach(genomes[:_LATEST]))
        newest_first = genomes[:: -1 - len(genomes) // _SAMPLE]
        if self._latest.shape[1:] == genomes.shape[1:]:
            newest_first = np.concatenate([newest_first, self._latest])
        firsts = np.unique(row_hashes(newest_first), return_index=True)[1]
        self._latest = newest_first[np.sort(firsts)[:_LATEST]]

    def count(self, genomes: Array) -> None:
        """Bring the counts of repeats up to date."""
        self._recent = np.append(self._recent, row_hashes(genomes[-_RECENT:]))[-_RECENT:]
        counts = np.unique(self._recent, return_counts=True)[1]
        self.repeats = 1 - len(counts) / len(self._recent)
        self._varied = len(self._recent) - int(counts.max())
        # A ragged genome comes as its hash, so its size is unknown.
        self._size = _RECENT if genomes.dtype == np.uint64 else genomes.shape[1]


def _reach(genomes: Array) -> float:
    """How far the typical genome lies from the first, in the variable that differs most."""
    with np.errstate(all="ignore"):
        distances = np.sort(np.abs(genomes - genomes[0]).max(axis=1))
    return float(distances[len(distances) // 2])
