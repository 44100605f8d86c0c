"""Tell evotrace what it cannot see for itself. Outside a trace these calls do nothing."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from evotrace.errors import InputError
from evotrace.integrations.deap import _lineage
from evotrace.integrations.deap._lineage import Lineage
from evotrace.integrations.deap._species import Species
from evotrace.integrations.deap._tracker import current_loop
from evotrace.integrations.deap._uses import breeding, run_showing

Individual = TypeVar("Individual")


def generation(*populations: Iterable[Any]) -> None:
    """End a generation. From the first call on, nothing else ends one in this run.

    Args:
        populations: The evaluated population, or one for each island.
    """
    if loop := current_loop():
        lineage = loop.lineage
        islands = [list(population) for population in populations]
        if not islands or not all(islands):
            raise InputError("generation() needs at least one population, and none may be empty.")
        everyone = [each for island in islands for each in island]
        _one_species(lineage, "generation()", everyone)
        with loop.session.lock:
            loop.tracker.catch_up()
            if (run := run_showing(loop, everyone)) is None:
                raise InputError(
                    "generation() got individuals, but none of them has been evaluated."
                )
            generations = run.generations
            run.go_on()
            # What ended the first generation a moment ago was the same news.
            is_news = run.is_declared or generations.births or not generations.count
            run.is_declared = generations.is_told = True
            if is_news:
                run.populations.declared(islands)


def bred(child: Individual, parents: Iterable[Any], operator: str | None = None) -> Individual:
    """Name the parents of a child that was made without the toolbox, before it is evaluated.

    Args:
        child: The new individual, with its final genes.
        parents: Every individual that contributed to it.
        operator: What to call the step.

    Returns:
        The child.
    """
    if loop := current_loop():
        lineage = loop.lineage
        parents = list(parents)
        if not parents:
            raise InputError("bred() needs at least one parent.")
        species = _one_species(lineage, "bred()", [child, *parents])
        # A parent that was changed in place into the child counts as it was before.
        fitness = child.fitness  # type: ignore[attr-defined]
        sources = [
            (parent is child and lineage.last_state(fitness)) or lineage.state_of(parent, species)
            for parent in parents
        ]
        lineage.attach(fitness, _lineage.bred(species.copier.copy(child), sources, operator))
        for source in [each for each in sources if each.fitness is not None][:1]:
            with loop.session.lock:
                breeding(loop, source, child)
    return child


def columns(**functions: Callable[[Any], float]) -> None:
    """Store more numbers with every later evaluation, in ``run.extras``.

    Args:
        functions: By column name, a function of the individual, called once it is evaluated.
    """
    if loop := current_loop():
        for name, function in functions.items():
            if not callable(function):
                raise InputError(f"Column {name!r} needs a function, but got {function!r}.")
        loop.usual = None
        loop.tracker.columns.update(functions)


def new_run(tags: dict[str, Any] | None = None) -> None:
    """End the DEAP runs so far, so that what follows is stored as a new one.

    Args:
        tags: Added to the tags of the runs that follow.
    """
    if loop := current_loop():
        with loop.session.lock:
            loop.usual = None
            loop.tracker.start_over(dict(tags or {}))


def _one_species(lineage: Lineage, caller: str, individuals: list[Any]) -> Species:
    first = lineage.species_of(individuals[0])
    for individual in individuals:
        species = lineage.species_of(individual)
        if species is None:
            raise InputError(
                f"{caller} needs DEAP individuals, but got a {type(individual).__name__} "
                "with no `fitness` attribute."
            )
        if species is not first:
            raise InputError(
                f"{caller} needs individuals of one class, but got both "
                f"{type(individuals[0]).__name__} and {type(individual).__name__}."
            )
    assert first is not None
    return first
