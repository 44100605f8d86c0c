"""Which individuals are a run's result, and whether the best one's fitness can be believed."""

from dataclasses import dataclass

import numpy as np

from evotrace._text import counted, number
from evotrace.model import FloatArray, IntArray, Mark, Run

MOST_BEST = 100


def best_distinct(run: Run) -> IntArray:
    """The best individuals with different genomes: only feasible ones, if there are any."""
    best = run.best()
    is_result = ~np.isnan(run.score) & ((run.violation == 0) | (run.violation[best] != 0))
    is_result &= (run.score < np.inf) | (run.score[best] == np.inf)
    ids = np.flatnonzero(is_result)
    # For each genome, its best row and the oldest on a tie, as one number.
    keys = np.full(len(run), np.iinfo(np.int64).max)
    np.minimum.at(keys, run.first_seen[ids], run.rank[ids] * len(run) + ids)
    keys = keys[keys < np.iinfo(np.int64).max]
    if len(keys) > MOST_BEST:
        keys = np.partition(keys, MOST_BEST)[:MOST_BEST]
    ranked: IntArray = np.sort(keys) % len(run)
    return ranked


@dataclass(frozen=True, eq=False)
class Noise:
    """All the evaluations of each solution's genome, in a run whose fitness is noisy.

    Attributes:
        samples: ``(solutions,)`` how many there were.
        means: ``(solutions, objectives)`` their mean fitness.
        note: What that means for the best one.
    """

    samples: IntArray
    means: FloatArray
    note: str


def noise_of(run: Run, ids: IntArray) -> Noise:
    is_sample = ~run.marked(Mark.CACHED | Mark.SKIPPED | Mark.STALE)
    is_sample &= np.isfinite(run.fitness).all(axis=1)
    genomes, fitness = run.first_seen[is_sample], run.fitness[is_sample]
    own = run.first_seen[ids]
    samples = np.bincount(genomes, minlength=len(run))[own]
    totals = np.column_stack([np.bincount(genomes, each, len(run))[own] for each in fitness.T])
    means = totals / np.where(samples, samples, np.nan)[:, None]
    first = int(run.rank[ids].argmin())
    note = "The fitness is noisy, so the best values are lucky samples that flatter the result. "
    if samples[first] > 1:
        mean = ", ".join(number(value, 6) for value in means[first])
        note += f"The best genome's {counted(int(samples[first]), 'evaluation')} average {mean}. "
    return Noise(samples, means, note + "Evaluate the solutions afresh before you rely on them.")
