"""Small samples of a search, and what they show: progress, and a break in the line of descent."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from evotrace.model import BoolArray, FloatArray
from evotrace.recording import Encoder, as_matrix

SIZE = 16
_GENES = 256
_SMALL_SPACE_BITS = 16


class Sample(NamedTuple):
    """A few individuals: some of their genes as numbers, and their first objective."""

    genes: FloatArray
    fitness: FloatArray
    is_symbolic: bool

    @classmethod
    def of(cls, genomes: Any, fitness: Sequence[float] | FloatArray) -> "Sample":
        step = max(1, len(genomes) // SIZE)
        rows, values = genomes[::step], np.array(fitness[::step], np.float64)
        if (matrix := as_matrix(rows, copy=False)) is not None:
            matrix = matrix.reshape(len(matrix), -1)
            return cls(
                matrix[:, :: -(-matrix.shape[1] // _GENES)].astype(np.float64), values, False
            )
        tokens, genes = Encoder().tokens(rows), np.zeros((len(rows), _GENES))
        names = np.array([hash(symbol) % 2**40 for symbol in tokens.symbols])
        for row, part in enumerate(np.split(tokens.values + names[tokens.codes], tokens.ends[:-1])):
            genes[row, : len(part)] = part[:_GENES]
        return cls(genes, values, True)

    @property
    def is_small_space(self) -> bool:
        """Whether the genes are so few whole numbers that random genomes repeat."""
        if self.is_symbolic or not (self.genes == self.genes.round()).all():
            return False
        return bool(self.genes.shape[1] * np.log2(np.ptp(self.genes) + 1) <= _SMALL_SPACE_BITS)

    def is_like(self, other: "Sample") -> bool:
        """Whether their genes can be compared."""
        return (self.is_symbolic, self.genes.shape[1]) == (other.is_symbolic, other.genes.shape[1])

    def then(self, later: "Sample") -> "Sample":
        """The last individuals of both, for populations that are too small to judge alone."""
        if len(later.genes) >= SIZE or not self.is_like(later):
            return later
        genes, fitness = (
            np.vstack([self.genes, later.genes]),
            np.append(self.fitness, later.fitness),
        )
        return Sample(genes[-SIZE:], fitness[-SIZE:], self.is_symbolic)

    def distances(self, other: "Sample") -> FloatArray:
        """Between each of these and each of the others; NaN if they cannot be compared."""
        if not self.is_like(other):
            return np.full((len(self.genes), len(other.genes)), np.nan)
        with np.errstate(all="ignore"):
            gaps = np.abs(self.genes[:, None] - other.genes)
            total: FloatArray = (gaps > 0 if self.is_symbolic else gaps).sum(axis=2, dtype=float)
        return total

    def gap_to(self, other: "Sample") -> float:
        """How far these typically lie from the nearest of the others."""
        return middle(self.distances(other).min(axis=1))

    def spread(self) -> float:
        return middle(self.distances(self).max(axis=1))

    def inner_gap(self) -> float:
        """How far these typically lie from the nearest of each other."""
        return middle(np.sort(self.distances(self), axis=1)[:, min(1, len(self.genes) - 1)])

    def trend_since(self, first: "Sample") -> int:
        """1 if the fitness has clearly risen, -1 if it has clearly fallen, and otherwise 0."""
        rose, fell = self.fitness[:, None] > first.fitness, self.fitness[:, None] < first.fitness
        return _is_clear(rose) - _is_clear(fell)


def _is_clear(wins: BoolArray) -> bool:
    """Whether nearly all pairs are won, or most rows win all theirs, as beside immigrants."""
    outright = np.count_nonzero(np.count_nonzero(wins, axis=1) == wins.shape[1])
    is_large = min(wins.shape) >= 8
    return bool(
        np.count_nonzero(wins) >= 0.85 * wins.size or (is_large and outright >= 0.6 * len(wins))
    )


def middle(values: FloatArray) -> float:
    """The upper median, which needs no arithmetic, and so takes NaN and infinities in silence."""
    return float(np.sort(values)[len(values) // 2])


def shift(before: FloatArray, after: FloatArray) -> float:
    """By how many standard errors the later values rank above the earlier ones."""
    n, m = len(before), len(after)
    wins = np.count_nonzero(after[:, None] > before) - np.count_nonzero(after[:, None] < before)
    return float(wins / (n * m * (n + m + 1) / 3) ** 0.5)


def has_fallen_back(first: Sample, previous: Sample, new: Sample) -> bool:
    """Whether the fitness has lost a good part of what it had gained."""
    trend = previous.trend_since(first)
    start, reached, now = (middle(sample.fitness) for sample in (first, previous, new))
    is_worse = trend != 0 and new.trend_since(previous) == -trend
    return is_worse and not abs(now - reached) < 0.1 * abs(start - reached)


def starts_afresh(first: Sample, earlier: Sample, previous: Sample, new: Sample) -> bool:
    """Whether a population owes nothing to the previous one, which followed ``earlier``."""
    jump, usual = new.gap_to(previous), previous.gap_to(earlier)
    if not jump >= 0.6 * new.gap_to(first):  # what an independent draw would give
        return False
    if jump > 4 * usual and new.spread() >= 0.3 * first.spread():
        return True
    return jump > 1.1 * usual and has_fallen_back(first, previous, new)
