"""What each operator produced."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from evotrace._markup import notebook_table
from evotrace.analysis._summary import strict_json
from evotrace.metrics.operators import beats_parents, comparable, copies_a_parent
from evotrace.model import FloatArray, IntArray, Mark, Run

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
    """The children that one operator had a part in, or those of a chain like "mate + mutate".

    Attributes:
        name: The operator, or the chain's operators in the order applied.
        uses: How many children it made.
        shares: For each key of ``MEANINGS``, the share of those children; NaN if unknown.
        added: How much it raised the share that improved, next to children that the same other
            operators made without it in the same period. NaN if there were none, and for a chain.
        ancestry: The share of the winner's ancestors that it had a part in, founders apart.
        uses_over_time: Children made in each period.
        shares_over_time: ``shares`` for each period; NaN where it made none.
    """

    name: str
    uses: int
    shares: dict[str, float]
    added: float
    ancestry: float
    uses_over_time: IntArray = field(repr=False)
    shares_over_time: dict[str, FloatArray] = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """The same as strict JSON, with None for NaN."""
        return {
            "name": self.name,
            "uses": self.uses,
            **{key: strict_json(share) for key, share in self.shares.items()},
            "added": strict_json(self.added),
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
        chains: The same for each sequence of operators that made a child.
        periods: The first generation of each period, then the number of generations.
        reason: Why there are no rows, or why some shares are unknown.
        caveat: A sentence to show with the figures.
    """

    rows: tuple[Operator, ...]
    chains: tuple[Operator, ...] = field(repr=False)
    periods: IntArray = field(repr=False)
    reason: str | None = None
    caveat: str = CAVEAT

    def _repr_html_(self) -> str:
        rows = [(r.name, r.uses, *r.shares.values(), r.added, r.ancestry) for r in self.rows]
        head = ["operator", "uses", *MEANINGS, "added", "ancestry"]
        return notebook_table(head, rows, self.reason or self.caveat)

    def __getitem__(self, name: str) -> Operator:
        return {row.name: row for row in self.chains + self.rows}[name]

    def to_dict(self) -> dict[str, Any]:
        """The same as strict JSON."""
        return {
            "rows": [row.to_dict() for row in self.rows],
            "chains": [row.to_dict() for row in self.chains],
            "periods": self.periods.tolist(),
            "reason": self.reason,
            "caveat": self.caveat,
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
        return Accounts((), (), periods, "The run recorded neither operators nor parents.")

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
    chains = [run.operator_chains[code] or (UNNAMED,) for code in codes]

    def row(name: str, which: list[int], added: float) -> Operator:
        sums = {key: (a[which].sum(axis=0), b[which].sum(axis=0)) for key, (a, b) in counts.items()}
        return Operator(
            name=name,
            uses=int(uses[which].sum()),
            shares={key: float(_ratio(a.sum(), b.sum())) for key, (a, b) in sums.items()},
            added=added,
            ancestry=float(_ratio(credit[which].sum(), credit.sum())),
            uses_over_time=uses[which].sum(axis=0),
            shares_over_time={key: _ratio(a, b) for key, (a, b) in sums.items()},
        )

    holders: dict[str, list[int]] = {}
    for k, chain in enumerate(chains):
        for name in dict.fromkeys(chain):
            holders.setdefault(name, []).append(k)
    comparisons = _Comparisons(chains, *counts["improved"])
    rows = [row(name, which, comparisons.added(name, which)) for name, which in holders.items()]
    by_chain = [row(" + ".join(chain), [k], np.nan) for k, chain in enumerate(chains)]
    reason = None
    if not has_parents.any():
        reason = "The run recorded no parents to compare children with."
    elif always := [f'"{row.name}"' for row in rows if np.isnan(row.added) and row.name != UNNAMED]:
        reason = f"What {', '.join(always[:5])}{' …' * (len(always) > 5)} added cannot be told: "
        reason += "no child was made in the same way without it."
    return Accounts(_by_use(rows), _by_use(by_chain), periods, reason)


class _Comparisons:
    """Chains that differ by one operator, and how their children did in each period."""

    def __init__(self, chains: list[tuple[str, ...]], wins: IntArray, tries: IntArray) -> None:
        self._sets, self._wins, self._tries = list(map(frozenset, chains)), wins, tries
        self._with_set: dict[frozenset[str], list[int]] = {}
        for k, operators in enumerate(self._sets):
            self._with_set.setdefault(operators, []).append(k)

    def added(self, operator: str, chains: list[int]) -> float:
        """The mean difference over the children that can be compared."""
        gained, compared = 0.0, 0
        for k in chains if operator != UNNAMED else ():
            others = self._sets[k] - {operator}
            twins = self._with_set.get(others, [])
            # Without any operator a child is a copy, which never improves.
            without = np.zeros(self._wins.shape[1])
            if others:
                without = _ratio(self._wins[twins].sum(axis=0), self._tries[twins].sum(axis=0))
            known = ~np.isnan(without)
            gained += (self._wins[k] - without * self._tries[k])[known].sum()
            compared += self._tries[k][known].sum()
        return float(_ratio(gained, compared))


def _by_use(rows: list[Operator]) -> tuple[Operator, ...]:
    return tuple(sorted(rows, key=lambda row: -row.uses))


def _outcomes(
    run: Run, has_parents: NDArray[np.bool_]
) -> dict[str, tuple[NDArray[np.bool_], NDArray[np.bool_]]]:
    """For each key of ``MEANINGS``: to whom it happened, and for whom the run can tell."""
    family = run.parent_ids, run.parents_end
    repeats = run.first_seen != np.arange(len(run))
    is_scored = ~run.marked(Mark.STALE | Mark.SKIPPED)
    # The last generation had no chance to breed, and an unfinished one none to survive.
    could_breed = (run.born < run.n_generations - 1) & has_parents.any()
    return {
        "unchanged": (copies_a_parent(*family, run.first_seen), has_parents),
        "repeats": (repeats, np.ones(len(run), bool)),
        "improved": (beats_parents(*family, *comparable(run)), has_parents & is_scored),
        "survived": (run.last_present >= 0, run.born < run.n_recorded_generations),
        "bred": (_mask(run, run.parent_ids), could_breed),
    }


def _mask(run: Run, ids: IntArray) -> NDArray[np.bool_]:
    mask = np.zeros(len(run), bool)
    mask[ids] = True
    return mask


def _ratio(part: Any, whole: Any) -> FloatArray:
    shares: FloatArray = np.where(whole > 0, part / np.maximum(whole, 1), np.nan)
    return shares
