"""The caveats of a DEAP run."""

from evotrace.model import CaveatCode

_SAY = "evotrace.integrations.deap"

ESTIMATES = (
    CaveatCode.UNSEEN_EVALUATIONS,
    "Some individuals got a fitness that toolbox.evaluate did not give. They were taken for "
    "predictions, and are not counted. Call the objective through the toolbox each time.",
)
NO_MORE_CALLS = (
    CaveatCode.UNSURE_EVALUATIONS,
    "For a whole generation no fitness came from toolbox.evaluate, so each assigned one was "
    "counted as an evaluation. Call the objective through the toolbox each time.",
)
UNCOUNTED_CASES = (
    CaveatCode.UNSEEN_EVALUATIONS,
    "Individuals were scored several times with different arguments. Each has one row, and the "
    f"further calls since the last generation ended are not counted. Call {_SAY}.generation.",
)
REASSIGNED = (
    CaveatCode.UNSURE_EVALUATIONS,
    "Unchanged individuals were given another fitness. That was counted as an evaluation, but may "
    "be a rescaling. Call the objective through toolbox.evaluate.",
)
SCORED_A_COPY = (
    CaveatCode.UNSURE_FITNESS,
    "toolbox.evaluate was given a changed copy of an individual, and some rows hold that copy's "
    "genes. Decode inside the objective.",
)
RESCALED = (
    CaveatCode.UNSURE_FITNESS,
    "The same genes and result were given different fitness, as under fitness sharing, so values "
    "of two generations may not compare. The objective's own are in run.extras['returned'].",
)
NO_DESCENT = (
    CaveatCode.UNSURE_BOUNDARIES,
    "A population does not descend from the one before it, so the run may hold several "
    f"optimisations. Call {_SAY}.new_run between them, or generation for islands.",
)
CONTINUES_ELSEWHERE = (
    CaveatCode.UNSURE_BOUNDARIES,
    "A worker went on from a population that was evaluated elsewhere, so this run is a part of a "
    "longer search, such as one epoch of an island.",
)
SPLIT_FOUNDERS = (
    CaveatCode.UNSURE_BOUNDARIES,
    "Some founders were taken for the start of another search, and their evaluations are in its "
    "run. Evaluate them through toolbox.map.",
)
UNSURE_GROUP = (
    CaveatCode.UNSURE_POPULATIONS,
    f"The loop held several lists that could be its population. Call {_SAY}.generation.",
)
UNEVEN = (
    CaveatCode.UNSURE_POPULATIONS,
    "The loop has made more generations than it showed, so a stored one may span several. Call "
    f"{_SAY}.generation.",
)
NO_LAST_POPULATION = (
    CaveatCode.NO_LAST_POPULATION,
    "The program did not show its last population, so the last evaluations are an unfinished "
    f"generation. Return the population from the traced function, or call {_SAY}.generation.",
)
