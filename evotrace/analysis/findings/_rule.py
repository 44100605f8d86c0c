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


def rule(
    *needs: Need, explains: Collection[str] = (), rules_out: Collection[str] = ()
) -> Callable[[Check], Check]:
    """Make a function the rule for the code that it is named after."""

    def register(check: Check) -> Check:
        RULES[check.__name__] = Rule(check, needs, explains, rules_out)
        return check

    return register
