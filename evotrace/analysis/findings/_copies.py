"""Children that are not separate from their parents."""

from evotrace._text import counted
from evotrace.analysis.findings._facts import Facts
from evotrace.analysis.findings._finding import Finding
from evotrace.analysis.findings._rule import SYMPTOMS, rule
from evotrace.model import ObservationCode

MIN_CALLS = 3
# A change that reaches other individuals leaves them with a fitness that is not theirs.
_CONSEQUENCES = ("stale_fitness", "offspring_unused", "selection_reversed", *SYMPTOMS)
_MISREAD = ("shared_fitness", "mismatched_fitness", "noisy_fitness", "one_sided_crossover")


@rule(explains=_CONSEQUENCES, rules_out=_MISREAD)
def parents_not_cloned(facts: Facts) -> Finding | None:
    """An operator changes members in place, and selection has picked them more than once."""
    for seen in facts.observed.of(ObservationCode.PARENT_NOT_CLONED, MIN_CALLS):
        how = "`copy.deepcopy(parent)`"
        if facts.settings.source == "deap":
            how = "`offspring = list(map(toolbox.clone, offspring))`"
        return Finding(
            "parents_not_cloned",
            1,
            f"{facts.settings.named(seen.operator)} changes members of the population themselves, "
            f"and not copies. In {counted(seen.times, 'call')} that were checked, the same object "
            "stood for several individuals, which all changed with it.",
            {"calls": seen.times, "checked": seen.chances},
            f"Copy each selected parent before you vary it: {how}. A selection returns the "
            "members themselves, and the good ones several times.",
            operator=seen.operator,
            place=seen.place,
        )
    return None


@rule(explains=_CONSEQUENCES, rules_out=_MISREAD)
def shallow_copy(facts: Facts) -> Finding | None:
    """A change to a copy reaches the original's genes or fitness."""
    for seen in facts.observed.of(ObservationCode.SHALLOW_COPY, MIN_CALLS):
        return Finding(
            "shallow_copy",
            1,
            f"{facts.settings.named(seen.operator)} was given a copy that shares its genes or its "
            f"fitness with the original, in {seen.times:,} of {counted(seen.chances, 'case')} "
            "that were checked. What happens to the child then happens to its parent too.",
            {"copies": seen.times, "checked": seen.chances},
            "Copy individuals with `copy.deepcopy`. `copy.copy` shares the fitness object, and "
            "it, `list(x)` and `x[:]` all share any inner lists.",
            operator=seen.operator,
            place=seen.place,
        )
    return None
