"""Quality-diversity runs, whose result is their archive and not their best individual."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from evotrace._text import number
from evotrace.analysis.comparison._differences import Measure
from evotrace.analysis.comparison._progress import NO_RECORDS, ArchiveProgress, Records

if TYPE_CHECKING:
    from evotrace.analysis.comparison._cohort import Cohort


@dataclass(frozen=True)
class Archives:
    """The archives of one problem's runs, in the order of ``Cohort.entries``.

    Attributes:
        each: None for a run that was cut short before its first generation.
    """

    each: Sequence[ArchiveProgress | None]

    @classmethod
    def of(cls, cohort: "Cohort") -> "Archives | None":
        """None unless every complete run has an archive."""
        if any(entry.progress.archive is None for entry in cohort.complete):
            return None
        return cls([entry.progress.archive for entry in cohort.entries])

    @property
    def offset(self) -> float:
        """A cost that no elite exceeds, so that a run never gains by leaving a cell empty."""
        return max(max(own.offset, own.worst) for own in filter(None, self.each))

    def records(self) -> list[Records]:
        """Each run's highest QD score so far, negated."""
        offset = self.offset
        return [
            Records.of(own.spent, own.costs - own.sizes * offset) if own else NO_RECORDS
            for own in self.each
        ]

    def coverage(self, budget: int) -> Measure:
        """At the last generation within the budget. Without a limit, it is the number of elites."""
        has_limit = all(own.cells for own in filter(None, self.each))
        values = np.zeros(len(self.each))
        for k, own in enumerate(self.each):
            if own and (count := own.spent.searchsorted(budget, side="right")):
                values[k] = (own.coverage if has_limit else own.sizes)[count - 1]
        return Measure("coverage", "coverage" if has_limit else "elites", values, better=1)

    def notes(self, sign: float) -> Iterator[str]:
        if any(own.offset != self.offset for own in filter(None, self.each)):
            yield (
                f"Every QD score here counts from {number(sign * self.offset + 0.0, 6)}, the worst "
                "of all elites and offsets, so that the runs share a scale and each elite adds."
            )


def caution(cohort: "Cohort") -> str:
    """What keeps the runs' archives from being compared fairly, as a sentence for the verdict."""
    entries = cohort.complete
    if (archives := Archives.of(cohort)) is None:
        count = sum(entry.run.archive is not None for entry in entries)
        return (
            f"{count:,} of the {len(entries):,} runs fill an archive, which this result ignores."
        ) * bool(count)
    if len({own.cells for own in filter(None, archives.each)}) > 1:
        return "The archives differ in their number of cells, and more cells allow a higher score."
    return ""
