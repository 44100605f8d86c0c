"""One thing that happened in a run."""

import dataclasses
import math
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

# Each table is in the order shown: a cause comes before what it leads to.
MISTAKES = {
    "parents_not_cloned": "Parents not cloned",
    "shallow_copy": "Shallow copy",
    "result_dropped": "Operator's result dropped",
    "shared_fitness": "One fitness for a whole batch",
    "mismatched_fitness": "Fitness of another genome",
    "stale_fitness": "Stale fitness",
    "offspring_unused": "Offspring never used",
    "unsuited_selection": "Unsuited selection",
    "population_dwindles": "Population dwindles",
    "broken_encoding": "Broken encoding",
    "idle_operator": "Operator changes nothing",
    "one_sided_crossover": "Crossover changes one child only",
    "selection_reversed": "Selection favours the worse",
    "objective_ignored": "Objective ignored",
}
ALARMS = MISTAKES | {
    "invalid_fitness": "Invalid fitness",
    "no_new_genomes": "No new genomes",
    "infeasible": "Infeasible",
    "no_selection_pressure": "No selection pressure",
    "noisy_fitness": "Noisy fitness",
    "unsuited_mutation": "Unsuited mutation",
    "steps_too_large": "Steps too large",
    "steps_too_small": "Steps too small",
    "collapsed": "Population collapsed",
    "measures_out_of_range": "Measures out of range",
    "archive_stuck": "Archive stuck",
    "stuck_at_bounds": "Stuck at the bounds",
    "bloat": "Bloat",
    "wasted_evaluations": "Wasted evaluations",
}
# A run has at most one of these.
ENDINGS = {
    "solved": "Solved",
    "probably_solved": "Probably solved",
    "converged": "Converged",
    "stalled": "Stalled",
    "still_improving": "Still improving",
}
REMARKS = ENDINGS | {"lucky_best": "Best is partly luck", "lost_best": "Best individual lost"}
TITLES = ALARMS | REMARKS


@dataclass(frozen=True)
class Finding:
    """What happened, from which generation, the evidence, and what to try.

    Attributes:
        code: A key of ``ALARMS`` or ``REMARKS``.
        generation: The generation from which it holds.
        message: What happened, in a sentence or two with the main numbers.
        evidence: The numbers behind it. All are finite: one that is not is left out.
        advice: What to try.
        changes: The advice as new values for keys of ``run.settings``. It is empty when the
            advice is not a setting. A new operator's name replaces the old one's keywords too.
        operator: The operator at fault, if one is.
        place: ``file.py:line`` in your code, if the trace saw it. It is added to the message.
        cause: The code of the finding that explains this one, and should be dealt with first.
    """

    code: str
    generation: int
    message: str
    evidence: dict[str, float]
    advice: str
    _: KW_ONLY
    changes: dict[str, Any] = field(default_factory=dict)
    operator: str | None = None
    place: str | None = None
    cause: str | None = None

    def __post_init__(self) -> None:
        evidence = {
            name: value.item() if hasattr(value, "item") else value
            for name, value in self.evidence.items()
            if math.isfinite(value)
        }
        object.__setattr__(self, "evidence", evidence)
        if self.place and self.place not in self.message:
            object.__setattr__(self, "message", f"{self.message} See {self.place}.")
        object.__setattr__(self, "generation", int(self.generation))

    @property
    def is_alarm(self) -> bool:
        """Whether it points to a fault. The others are remarks on how the run ended."""
        return self.code in ALARMS

    @property
    def is_ending(self) -> bool:
        """Whether it says that the run is solved, converged, stalled or still improving."""
        return self.code in ENDINGS

    @property
    def title(self) -> str:
        """The code as a heading."""
        return TITLES[self.code]

    def to_dict(self) -> dict[str, Any]:
        """The same as strict JSON."""
        heading = {"code": self.code, "title": self.title, "is_alarm": self.is_alarm}
        return heading | dataclasses.asdict(self)

    def __str__(self) -> str:
        return f"{self.title}, from generation {self.generation}. {self.message} {self.advice}"
