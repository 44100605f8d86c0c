"""What a rule is: a check, the input that it needs, and how it bears on other rules."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from evotrace.analysis.findings._facts import Facts
from evotrace.analysis.findings._finding import Finding

Check = Callable[[Facts], Finding | None]
# None if the run has what is needed. Otherwise why not, or "" if the fault cannot occur in it.
Need = Callable[[Facts], str | None]

# What any mistake in the program can lead to.
SYMPTOMS = (
    "no_new_genomes",
    "no_selection_pressure",
    "unsuited_mutation",
    "steps_too_large",
    "steps_too_small",
    "collapsed",
    "archive_stuck",
    "stuck_at_bounds",
    "bloat",
    "wasted_evaluations",
    "converged",
    "stalled",
    "still_improving",
    "lost_best",
)


@dataclass(frozen=True)
class Rule:
    """A check for one code.

    Attributes:
        needs: It abstains unless all are met.
        explains: Codes that it can cause. They are still shown, but their advice points here.
        rules_out: Codes that would be false or beside the point once it is found.
    """

    check: Check
    needs: tuple[Need, ...]
    explains: Collection[str]
    rules_out: Collection[str]


RULES: dict[str, Rule] = {}
# An archive keeps poor individuals on purpose, and is not meant to converge. So it has rules of its
# own, and of the others only those that judge neither selection nor the best individual.
ARCHIVE_RULES: dict[str, Rule] = {}
FOR_ARCHIVES_TOO = (
    "parents_not_cloned",
    "shallow_copy",
    "result_dropped",
    "shared_fitness",
    "mismatched_fitness",
    "stale_fitness",
    "broken_encoding",
    "idle_operator",
    "invalid_fitness",
    "noisy_fitness",
    "wasted_evaluations",
)


def rule(
    *needs: Need,
    explains: Collection[str] = (),
    rules_out: Collection[str] = (),
    among: dict[str, Rule] = RULES,
) -> Callable[[Check], Check]:
    """Make a function the rule for the code that it is named after."""

    def register(check: Check) -> Check:
        among[check.__name__] = Rule(check, needs, explains, rules_out)
        return check

    return register
