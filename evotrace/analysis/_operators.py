"""What each operator produced, and where the winner came from."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from evotrace.analysis._summary import strict_json
from evotrace.metrics import lineage
from evotrace.metrics.operators import beats_parents, copies_a_parent
from evotrace.model import FloatArray, IntArray, Parentage, Run, owners

if TYPE_CHECKING:
    from evotrace.analysis._analysis import Analysis

MAX_PERIODS = 40
UNNAMED = "(unnamed)"
CAVEAT = (
    "These figures describe what happened and do not prove cause: an operator that seldom "
    "succeeds may supply what the others recombine. To test one, change it and compare runs."
)
MEANINGS = {
    "unchanged": "had the genome of a parent",
    "repeats": "had a genome that was already evaluated",
    "improved": "beat their parents",
    "survived": "entered a population",
    "bred": "became a parent",
}


@dataclass(frozen=True, eq=False)
class Operator:
    """The evaluated children of one operator, or of one chain such as "mate + mutate".

    Attributes:
        name: The operators, in the order applied.
        uses: How many children it made.
        shares: For each key of ``MEANINGS``, the share of those children; NaN if unknown.
        ancestry: Its share of the winner's ancestors, founders apart; NaN if unknown.
        uses_over_time: Children made in each period.
        shares_over_time: ``shares`` for each period; NaN where it made none.
    """

    name: str
    uses: int
    shares: dict[str, float]
    ancestry: float
    uses_over_time: IntArray = field(repr=False)
    shares_over_time: dict[str, FloatArray] = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """The same as strict JSON, with None for NaN."""
        return {
            "name": self.name,
            "uses": self.uses,
            **{key: strict_json(share) for key, share in self.shares.items()},
            "ancestry": strict_json(self.ancestry),
            "over_time": {
                "uses": self.uses_over_time.tolist(),
                **{key: strict_json(shares) for key, shares in self.shares_over_time.items()},
            },
        }


@dataclass(frozen=True, eq=False)
class Accounts:
    """Every operator's account.

    Attributes:
        rows: One per operator, the most used first.
        periods: The first generation of each period, then the number of generations.
        reason: Why there are no rows, or why some shares are unknown.
        caveat: A sentence to show with the figures.
    """

    rows: tuple[Operator, ...]
    periods: IntArray = field(repr=False)
    reason: str | None = None
    caveat: str = CAVEAT

    def __getitem__(self, name: str) -> Operator:
        return {row.name: row for row in self.rows}[name]

    def to_dict(self) -> dict[str, Any]:
        """The same as strict JSON."""
        return {
            "rows": [row.to_dict() for row in self.rows],
            "periods": self.periods.tolist(),
            "reason": self.reason,
            "caveat": self.caveat,
        }


@dataclass(frozen=True, eq=False)
class Ancestry:
    """Where the winner came from. What needs parents is None or empty without them.

    Attributes:
        winner: The id of the best individual; None if no fitness is a number.
        born: The generation in which it was born.
        ancestors: Its id and its ancestors' ids. With several objectives, the whole front's.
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


def account(analysis: Analysis) -> Accounts:
    """Count, for each operator and over time, what became of its children."""
    run = analysis.run
    n_periods = min(MAX_PERIODS, run.n_generations)
    periods = np.arange(n_periods + 1) * run.n_generations // max(n_periods, 1)
    has_parents = np.diff(run.parents_end, prepend=0) > 0
    named = np.array([bool(chain) for chain in run.operator_chains], bool)[run.operator_codes]
    ids = np.flatnonzero((has_parents | named) & ~run.adopted)
    if not len(ids):
        return Accounts((), periods, "The run recorded neither operators nor parents.")

    codes, row_of = np.unique(run.operator_codes[ids], return_inverse=True)
    cells = row_of * n_periods + np.searchsorted(periods, run.born[ids], side="right") - 1

    def tally(mask: NDArray[np.bool_]) -> IntArray:
        counts = np.bincount(cells[mask[ids]], minlength=len(codes) * n_periods)
        return counts.reshape(len(codes), n_periods)

    uses = tally(np.ones(len(run), bool))
    counts = {
        key: (tally(happened & known), tally(known))
        for key, (happened, known) in _outcomes(run, has_parents).items()
    }
    credit = tally(_mask(run, analysis.ancestry.ancestors) & has_parents).sum(axis=1)
    rows = tuple(
        Operator(
            name=" + ".join(run.operator_chains[codes[row]]) or UNNAMED,
            uses=int(uses[row].sum()),
            shares={k: float(_ratio(a[row].sum(), b[row].sum())) for k, (a, b) in counts.items()},
            ancestry=float(_ratio(credit[row], credit.sum())),
            uses_over_time=uses[row],
            shares_over_time={k: _ratio(a[row], b[row]) for k, (a, b) in counts.items()},
        )
        for row in np.argsort(-uses.sum(axis=1), kind="stable")
    )
    reason = None if has_parents.any() else "The run recorded no parents to compare children with."
    return Accounts(rows, periods, reason)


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
    winners = np.append(analysis.front, winner) if run.objectives.count > 1 else [winner]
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


def _outcomes(
    run: Run, has_parents: NDArray[np.bool_]
) -> dict[str, tuple[NDArray[np.bool_], NDArray[np.bool_]]]:
    """For each key of ``MEANINGS``: to whom it happened, and for whom the run can tell."""
    family = run.parent_ids, run.parents_end
    repeats = run.first_seen != np.arange(len(run))
    # The last generation had no chance to breed, and an unfinished one none to survive.
    could_breed = (run.born < run.n_generations - 1) & has_parents.any()
    return {
        "unchanged": (copies_a_parent(*family, run.first_seen), has_parents),
        "repeats": (repeats, np.ones(len(run), bool)),
        "improved": (beats_parents(*family, run.costs, run.violation), has_parents),
        "survived": (_mask(run, run.members), run.born < run.n_recorded_generations),
        "bred": (_mask(run, run.parent_ids), could_breed),
    }


def _founders_over_time(run: Run, founders: IntArray) -> IntArray:
    generations = run.n_generations
    last_present = np.full(len(run), -1)
    np.maximum.at(last_present, run.members, owners(run.members_end))
    ends = lineage.highest_among_descendants(run.parent_ids, run.parents_end, last_present)
    starts = run.born[founders]
    stops = np.maximum(ends[founders] + 1, starts)
    change = np.bincount(starts, minlength=generations + 1)
    change -= np.bincount(stops, minlength=generations + 1)
    return np.cumsum(change[:generations])


def _mask(run: Run, ids: IntArray) -> NDArray[np.bool_]:
    mask = np.zeros(len(run), bool)
    mask[ids] = True
    return mask


def _ratio(part: Any, whole: Any) -> FloatArray:
    shares: FloatArray = np.where(whole > 0, part / np.maximum(whole, 1), np.nan)
    return shares
