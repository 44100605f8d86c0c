"""How far children land from their parents, and what that earns them."""

from dataclasses import dataclass

import numpy as np

from evotrace.analysis._spacing import evenly
from evotrace.analysis.findings._facts import Facts
from evotrace.analysis.findings._words import rough
from evotrace.metrics.operators import comparable, no_worse
from evotrace.model import BoolArray, FloatArray, IntArray

MIN_STEPS = 200
MAX_SAMPLE_VALUES = 100_000
MAX_CANDIDATE_VALUES = 500_000


@dataclass(frozen=True)
class Steps:
    """Moves from an origin to a child.

    The origin is the nearest parent. For a child without recorded parents it is the nearest
    member of the previous population, which stands in for one. A step's length is its largest
    change in any variable, as a share of that variable's range.
    """

    children: IntArray
    origins: IntArray
    moves: FloatArray
    lengths: FloatArray
    losses: FloatArray
    improved: BoolArray

    @classmethod
    def to(cls, facts: Facts, children: IntArray) -> "Steps":
        """The steps that made these children, leaving out any from an invalid origin."""
        run = facts.run
        candidates = _candidates(facts, children)
        offsets = (facts.vectors(children)[:, None] - facts.vectors(candidates)) / facts.widths
        nearest = np.einsum("ijk,ijk->ij", offsets, offsets).argmin(axis=1)
        rows = np.arange(len(children))
        origins, moves = candidates[rows, nearest], offsets[rows, nearest]
        lengths = np.abs(moves).max(axis=1)
        losses = run.score[children] / 2 - run.score[origins] / 2
        keep = np.isfinite(losses) & np.isfinite(lengths) & (lengths > 0)
        children, origins = children[keep], origins[keep]
        both = np.append(children, origins)
        pair = [values[both] for values in comparable(run)]
        new, old = np.arange(2 * len(children)).reshape(2, -1)
        improved = no_worse(new, old, *pair) & ~no_worse(old, new, *pair)
        return cls(children, origins, moves[keep], lengths[keep], losses[keep], improved)


def movers(facts: Facts, after: int = 0) -> IntArray:
    """The ids of the new genomes that were born after a generation."""
    return facts.fresh[np.searchsorted(facts.fresh, facts.first_id(after + 1)) :]


def sample_steps(facts: Facts, children: IntArray) -> Steps:
    """The steps to as many of the children as is cheap, evenly spread."""
    return Steps.to(facts, evenly(children, max(MAX_SAMPLE_VALUES // len(facts.widths), MIN_STEPS)))


def in_units(facts: Facts, length: float) -> str:
    """A step's length in the user's units, or as a share where the ranges differ."""
    widths = facts.widths[np.isfinite(facts.widths)]
    if widths.max() < 1.5 * widths.min() and not facts.is_log.any():
        return rough(length * widths.mean())
    return f"{rough(100 * length)}% of its range"


def _candidates(facts: Facts, children: IntArray) -> IntArray:
    """Each child's parents, or else the previous population: one row each, padded by repeats."""
    run = facts.run
    counts = facts.n_parents[children]
    previous = run.born[children] - 1
    sizes = np.where(counts > 0, counts, np.diff(run.members_end, prepend=0)[previous])
    affordable = max(MAX_CANDIDATE_VALUES // (len(children) * len(facts.widths)), 4)
    width = min(int(sizes.max()), affordable)
    back = sizes[:, None] - np.arange(width) * sizes[:, None] // width
    bred = counts > 0
    candidates = np.empty(back.shape, np.int64)
    candidates[bred] = run.parent_ids[run.parents_end[children[bred], None] - back[bred]]
    candidates[~bred] = run.members[run.members_end[previous[~bred], None] - back[~bred]]
    return candidates
