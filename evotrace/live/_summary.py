"""What is known of one run while it goes on, and when to look at it in depth."""

import time
from dataclasses import dataclass, field
from typing import Any

from evotrace.analysis import strict_json
from evotrace.live._counts import RunningCounts
from evotrace.live._review import Review
from evotrace.model import Run, Source

# Until a review has been timed: seconds per unit of ``review_size``.
_FIRST_PACE = 2e-8


@dataclass
class Allowance:
    """Reviews may take a share of the time since this was made, and some seconds beyond that."""

    share: float
    seconds: float
    started: float = field(default_factory=time.monotonic)

    @property
    def left(self) -> float:
        return self.seconds + self.share * (time.monotonic() - self.started)


class Summary:
    """Counts that are always current, and the last review, which may lag behind them."""

    def __init__(self) -> None:
        self.counts = RunningCounts()
        self.review: Review | None = None
        self._pace = _FIRST_PACE

    def expected_seconds(self, work: int) -> float:
        """How long a review of this size would take, going by the last."""
        return self._pace * work

    def renew(self, source: Source, work: int, allowance: Allowance, is_whole: bool) -> None:
        """Review the run. ``is_whole`` says that the source has every row that was counted."""
        started = time.monotonic()
        try:
            self.review = Review(run := Run(source))
            if is_whole:
                self.counts.recount(run)
        finally:
            seconds = time.monotonic() - started
            allowance.seconds -= seconds
            self._pace = min(seconds / work, 2 * self._pace)  # one may have paid for imports

    @property
    def lag(self) -> int:
        """The generations that have ended since the last review."""
        return self.counts.generations - 1 - (self.review.generation if self.review else -1)

    @property
    def can_stop(self) -> bool | None:
        """Whether going on is unlikely to help. None if that cannot be told."""
        ending = self.review and self.review.ending
        return ending.code != "still_improving" if ending else None

    def to_dict(self) -> dict[str, Any]:
        """The same as strict JSON."""
        counts, review = self.counts, self.review
        figures = ("median", "hypervolume", "front_size", "spread", "distinct", "repeats")
        summary = {
            "generation": counts.generations - 1 if counts.generations else None,
            "evaluations": counts.evaluations,
            "evaluations_per_second": counts.rate,
            "best": counts.best,
            **{name: getattr(review, name, None) for name in figures},
            **{name: getattr(counts.archive, name) for name in ("elites", "coverage", "qd_score")},
            "can_stop": self.can_stop,
            "verdict": review and review.verdict,
            "findings": [finding.to_dict() for finding in review.findings] if review else [],
            "generations_since_findings": self.lag,
        }
        plain: dict[str, Any] = strict_json(summary)
        return plain
