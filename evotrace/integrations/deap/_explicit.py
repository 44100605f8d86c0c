"""Tell evotrace what it cannot see for itself. Outside a trace these calls do nothing."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from evotrace.errors import InputError
from evotrace.integrations.deap import _lineage
from evotrace.integrations.deap._species import Species
from evotrace.integrations.deap._tracker import Tracker
from evotrace.integrations.deap._variation import current_node
from evotrace.recording import current_session

Individual = TypeVar("Individual")


def generation(*populations: Iterable[Any]) -> None:
    """End a generation. From the first call on, nothing else ends one in this run.

    Args:
        populations: The evaluated population, or one for each island.
    """
    if session := current_session():
        tracker = session.state(Tracker)
        islands = [list(population) for population in populations]
        if not islands or not all(islands):
            raise InputError("generation() needs at least one population, and none may be empty.")
        _one_species(tracker, "generation()", [each for island in islands for each in island])
        if not tracker.generations.declared(islands):
            raise InputError("generation() got individuals, but none of them has been evaluated.")


def bred(child: Individual, parents: Iterable[Any], operator: str | None = None) -> Individual:
    """Name the parents of a child that was made without the toolbox, before it is evaluated.

    Args:
        child: The new individual, with its final genes.
        parents: Every individual that contributed to it.
        operator: What to call the step.

    Returns:
        The child.
    """
    if session := current_session():
        tracker = session.state(Tracker)
        parents = list(parents)
        if not parents:
            raise InputError("bred() needs at least one parent.")
        species = _one_species(tracker, "bred()", [child, *parents])
        # A parent that was changed in place into the child counts as it was before.
        fitness = child.fitness  # type: ignore[attr-defined]
        sources = [
            (parent is child and _lineage.node_of(fitness))
            or current_node(tracker, species, parent)
            for parent in parents
        ]
        _lineage.attach(fitness, _lineage.bred(species.copier.snapshot(child), sources, operator))
    return child


def columns(**functions: Callable[[Any], float]) -> None:
    """Store more numbers with every later evaluation, in ``run.extras``.

    Args:
        functions: By column name, a function of the individual, called once it is evaluated.
    """
    if session := current_session():
        for name, function in functions.items():
            if not callable(function):
                raise InputError(f"Column {name!r} needs a function, but got {function!r}.")
        session.state(Tracker).columns.update(functions)


def new_run(tags: dict[str, Any] | None = None) -> None:
    """End the DEAP runs so far, so that what follows is stored as a new one.

    Args:
        tags: Added to the tags of the runs that follow.
    """
    if session := current_session():
        session.state(Tracker).start_over(dict(tags or {}))


def _one_species(tracker: Tracker, caller: str, individuals: list[Any]) -> Species:
    first = tracker.species_of(individuals[0])
    for individual in individuals:
        species = tracker.species_of(individual)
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
