"""Where the winner came from."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from evotrace._markup import notebook_table
from evotrace.metrics import lineage
from evotrace.model import IntArray, Parentage, Run

if TYPE_CHECKING:
    from evotrace.analysis._analysis import Analysis


@dataclass(frozen=True, eq=False)
class Ancestry:
    """Where the winner came from. What needs parents is None or empty without them.

    Attributes:
        winner: The id of the best individual; None if no fitness is a number.
        born: The generation in which it was born.
        ancestors: Its id and its ancestors' ids. Of a front or an archive, those of all of it.
        line: The ids from a founder down to the winner, by way of each one's best parent.
        founders: How many individuals began a lineage.
        winner_founders: How many of them are among ``ancestors``.
        founders_over_time: For each generation, the founders born by then whose line is
            still present in that population or a later one.
        reason: Why something is missing, or is only a lower bound.
    """

    winner: int | None
    born: int | None
    ancestors: IntArray = field(repr=False)
    line: IntArray = field(repr=False)
    founders: int | None
    winner_founders: int | None
    founders_over_time: IntArray = field(repr=False)
    reason: str | None = None

    @property
    def surviving_founders(self) -> int | None:
        """How many founders are in the last population, or have a descendant there."""
        return int(self.founders_over_time[-1]) if len(self.founders_over_time) else None

    def _repr_html_(self) -> str:
        counts = {k: v for k, v in self.to_dict().items() if isinstance(v, int)}
        return notebook_table(counts, [counts.values()], self.reason or "")

    def to_dict(self) -> dict[str, Any]:
        """The counts, as strict JSON."""
        known = len(self.line) > 0
        return {
            "winner": self.winner,
            "born": self.born,
            "n_ancestors": len(self.ancestors) if known else None,
            "depth": len(self.line) - 1 if known else None,
            "founders": self.founders,
            "winner_founders": self.winner_founders,
            "surviving_founders": self.surviving_founders,
            "founders_over_time": self.founders_over_time.tolist(),
            "reason": self.reason,
        }


def ancestry(analysis: Analysis) -> Ancestry:
    """Find the winner's ancestors, and follow the founders' lines through the run."""
    run = analysis.run
    nobody = np.empty(0, np.int64)
    if np.isnan(run.score).all():
        reason = "No fitness is a number, so there is no winner."
        return Ancestry(None, None, nobody, nobody, None, None, nobody, reason)
    winner = int(run.best())
    born = int(run.born[winner])
    if not len(run.parent_ids):
        reason = "The run recorded no parents."
        return Ancestry(winner, born, nobody, nobody, None, None, nobody, reason)

    family = run.parent_ids, run.parents_end
    winners = np.append(analysis.front, winner) if run.objectives.is_pareto else [winner]
    if run.archive is not None:
        winners = np.append(run.archive.elites()[1], winners)
    ancestors = lineage.ancestors(*family, winners)
    parentless = np.diff(run.parents_end, prepend=0) == 0
    is_founder = parentless & ((run.parentage == Parentage.FOUNDER) | (run.born == 0))
    gaps = np.count_nonzero((parentless & ~is_founder) | (run.parentage == Parentage.PARTIAL))
    return Ancestry(
        winner=winner,
        born=born,
        ancestors=ancestors,
        line=lineage.line_of_descent(*family, run.rank, winner),
        founders=int(is_founder.sum()),
        winner_founders=int(is_founder[ancestors].sum()),
        founders_over_time=_founders_over_time(run, np.flatnonzero(is_founder)),
        reason=f"Parents are missing for {gaps:,} individuals, so the counts are lower bounds."
        if gaps
        else None,
    )


def _founders_over_time(run: Run, founders: IntArray) -> IntArray:
    generations = run.n_generations
    ends = lineage.highest_among_descendants(run.parent_ids, run.parents_end, run.last_present)
    starts = run.born[founders]
    stops = np.maximum(ends[founders] + 1, starts)
    change = np.bincount(starts, minlength=generations + 1)
    change -= np.bincount(stops, minlength=generations + 1)
    return np.cumsum(change[:generations])
