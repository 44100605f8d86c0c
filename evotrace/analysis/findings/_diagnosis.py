"""The one engine behind ``analyze``, the live summary and ``watch``."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from evotrace._text import counted
from evotrace.analysis.findings import (  # noqa: F401 (each registers its rules)
    _archives,
    _bounds,
    _convergence,
    _copies,
    _encoding,
    _endings,
    _evaluation,
    _fitness,
    _mutation,
    _noise,
    _objectives,
    _population,
    _replacement,
    _selection,
    _step_size,
    _variation,
)
from evotrace.analysis.findings._facts import Facts
from evotrace.analysis.findings._finding import TITLES, Finding
from evotrace.analysis.findings._rule import ARCHIVE_RULES, FOR_ARCHIVES_TOO, RULES, Rule
from evotrace.model import Run

if TYPE_CHECKING:
    from evotrace.analysis import Analysis

_ENDINGS = {
    "solved": "found the optimum in generation {}.",
    "probably_solved": "probably found the optimum in generation {}.",
    "converged": "converged at generation {}.",
    "stalled": "stalled at generation {}.",
    "still_improving": "was still improving at its end.",
}


class Diagnosis:
    """Every rule's answer for a run, finished or not. Each is computed on first use."""

    def __init__(self, run: Run) -> None:
        self._facts = Facts(run.completed(), self._found)
        self._answers: dict[str, Finding | None] = {}

    @property
    def _rules(self) -> dict[str, Rule]:
        """They are not kept, since an analysis that held them could not be pickled."""
        if self._facts.run.archive is None:
            return RULES
        return {code: RULES[code] for code in FOR_ARCHIVES_TOO} | ARCHIVE_RULES

    @cached_property
    def findings(self) -> list[Finding]:
        """Alarms first, and a cause before what it leads to."""
        found = [finding for code in TITLES if (finding := self._found(code))]
        return [self._explained(finding, found[:k]) for k, finding in enumerate(found)]

    @cached_property
    def unchecked(self) -> dict[str, str]:
        """The codes that the run cannot be judged on, each with the reason."""
        return {code: why for code in TITLES if (why := self._obstacle(code))}

    @property
    def is_noisy(self) -> bool:
        """Whether the fitness is declared or found to be noisy, so that its best is partly luck."""
        return self._facts.is_noisy

    @property
    def ending(self) -> Finding | None:
        """Whether the run is solved, converged, stalled or still improving, if it can be told."""
        return next((finding for finding in self.findings if finding.is_ending), None)

    @property
    def verdict(self) -> str:
        """The findings in one line, or why there are none."""
        alarms = [finding.title.lower() for finding in self.findings if finding.is_alarm]
        opening = f"{counted(len(alarms), 'alarm')}: {', '.join(alarms)}" if alarms else "No alarm"
        luck = f" The fitness {self._facts.noise_verb} noisy, so its best value is partly luck."
        luck *= self.is_noisy
        if ending := self.ending:
            subject = "The run" if self._facts.run.archive is None else "The archive"
            is_going = ending.code == "still_improving" and self._facts.is_running
            words = "is still improving." if is_going else _ENDINGS[ending.code]
            return f"{opening}. {subject} {words.format(ending.generation)}{luck}"
        why = self.unchecked.get("stalled", "Its last real gain is neither recent nor long past.")
        if self._overruling("stalled"):
            why = "The fitness values cannot be trusted as they stand."
        why = why[0].lower() + why[1:]
        return f"{opening}. Cannot tell whether the run has stalled: {why}{luck}"

    def _found(self, code: str) -> Finding | None:
        if code not in self._answers:
            is_open = self._obstacle(code) is None and not self._overruling(code)
            # Infinite and huge values are ordinary here, and the rules are written to survive them.
            with np.errstate(all="ignore"):
                self._answers[code] = self._rules[code].check(self._facts) if is_open else None
        return self._answers[code]

    def _overruling(self, code: str) -> bool:
        rules = self._rules.items()
        return any(code in rule.rules_out and self._found(other) for other, rule in rules)

    def _obstacle(self, code: str) -> str | None:
        if code not in self._rules:
            return ""
        if self._facts.run.has_caveat("no_genomes"):
            return "The run has no genomes."
        with np.errstate(all="ignore"):
            answers = (need(self._facts) for need in self._rules[code].needs)
            return next((why for why in answers if why is not None), None)

    def _explained(self, finding: Finding, earlier: list[Finding]) -> Finding:
        """The finding, with the advice to deal with its first cause if it has one."""
        for cause in earlier:
            if finding.code in self._rules[cause.code].explains:
                then = " before you run longer." if finding.code == "still_improving" else ""
                advice = f'Deal with "{cause.title}"{then or " first: it can cause this."}'
                return replace(finding, advice=advice, changes={}, cause=cause.code)
        return finding


def unchecked(analysis: "Analysis") -> dict[str, str]:
    """The codes that this run cannot be judged on, each with the reason."""
    return analysis.diagnosis.unchecked
