"""What each family of nevergrad's optimisers shows of its parents, population and settings."""

from typing import Any, NamedTuple

from evotrace.integrations.nevergrad._parameters import kinds_of
from evotrace.model import Parentage
from evotrace.recording import as_settings

# They draw from a distribution. Some name a parent, but only for bookkeeping.
_SAMPLERS = {"_CMA", "_TBPSA", "_EMNA", "EDA", "cGA", "OneShotOptimizer"}
_BREEDERS = {"_DE", "_PSO", "_OnePlusOne", "_EvolutionStrategy"}


class Birth(NamedTuple):
    parents: list[str]
    operators: tuple[str, ...]
    parentage: Parentage


def birth_of(optimiser: Any, candidate: Any, inner: Birth | None) -> Birth:
    """How a candidate was made. ``inner`` is the word of an optimiser that this one asked."""
    kinds, name = kinds_of(optimiser), (optimiser.name.partition("(")[0],)
    if not kinds & _BREEDERS:
        return inner or Birth(
            [], name, Parentage.SAMPLED if kinds & _SAMPLERS else Parentage.UNKNOWN
        )
    parents = [uid for uid in candidate.parents_uids if uid != optimiser.parametrization.uid]
    if not parents:
        return Birth([], (), Parentage.FOUNDER)
    if "_DE" in kinds:  # the target and two donors are named, but not the best
        is_exact = optimiser.num_objectives <= 1 or not optimiser._config.multiobjective_adaptation
        if is_exact:
            parents.append(optimiser.current_bests["pessimistic"].parameter.uid)
    elif "_PSO" in kinds:
        own_best = candidate.heritage.get("best_parent")
        parents += [parents[0] if own_best is None else own_best.uid, optimiser._best.uid]
        is_exact = True
    elif "_OnePlusOne" in kinds:
        has_mate = optimiser.crossover or optimiser.mutation == "crossover"
        is_exact = not has_mate and optimiser.annealing == "none"
    else:
        is_exact = not optimiser._config.recombination_ratio
    return Birth(parents, name, Parentage.EXACT if is_exact else Parentage.PARTIAL)


def delegate_of(optimiser: Any) -> Any:
    """The one optimiser that NGOpt or a metamodel hands the search to."""
    while (inner := vars(optimiser).get("_optim")) is not None:
        optimiser = inner
    return optimiser


def members_of(optimiser: Any) -> list[Any]:
    """The candidates of its population that have been told, if it keeps one."""
    own = vars(optimiser)
    population = own.get("population", own.get("_population"))
    members = population.values() if isinstance(population, dict) else ()
    return [member for member in members if getattr(member, "loss", None) is not None]


def ended_generation(optimiser: Any, newcomers: list[str]) -> list[str]:
    """The population, if a generation has ended with these candidates told since the last."""
    kinds = kinds_of(optimiser)
    if "_CMA" in kinds:
        return [] if optimiser._to_be_told else newcomers
    if "_EvolutionStrategy" in kinds:
        has_ended = len(newcomers) >= optimiser._config.popsize
        if optimiser._config.offsprings is not None and optimiser.num_tell > len(newcomers):
            has_ended = not optimiser._waiting
    else:
        has_ended = len(newcomers) >= optimiser.llambda
    return [member.uid for member in members_of(optimiser)] if has_ended else []


def has_generations(optimiser: Any) -> bool:
    return bool(kinds_of(optimiser) & {"_CMA", "_DE", "_PSO", "_EvolutionStrategy"})


def settings_of(optimiser: Any) -> dict[str, Any]:
    own = vars(optimiser)
    config = getattr(own.get("_configured_optimizer"), "_config", {})
    keywords = {name: value for name, value in config.items() if isinstance(value, str)}
    sizes = {name: own[name] for name in ("budget", "num_workers")}
    sizes["popsize"] = own.get("llambda", own.get("_popsize"))
    return keywords | as_settings(config) | as_settings(sizes)
