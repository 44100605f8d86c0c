"""Hooks for neat-python."""

import functools
from collections.abc import Callable
from typing import Any

from evotrace.integrations.core import Adapter, Follower, Watch
from evotrace.model import Parentage, Problem
from evotrace.recording import Individual, Session, as_settings, call_objective, shielded

_SECTIONS = ("genome_config", "species_set_config", "stagnation_config", "reproduction_config")


class _Population(Follower):
    def __init__(self, session: Session, population: Any) -> None:
        config = population.config
        # After version 2.0, the criterion "min" also turns the search round.
        is_minimising = hasattr(config, "is_better_fitness") and config.fitness_criterion == "min"
        settings = as_settings({"pop_size": config.pop_size})
        for section in map(vars(config).get, _SECTIONS):
            names = [parameter.name for parameter in getattr(section, "_params", ())]
            settings |= as_settings({name: getattr(section, name, None) for name in names})
        self.run = session.start(
            "neat",
            Problem(maximize=not is_minimising),
            tags={"algorithm": "NEAT"},
            settings=settings,
        )
        self._rows: dict[int, Individual] = {}
        # A checkpoint holds the next generation, of which only the elites have been evaluated.
        if elites := {k: g for k, g in population.population.items() if g.fitness is not None}:
            genomes, fitness = zip(*((_genes(g), g.fitness) for g in elites.values()), strict=True)
            self._rows = dict(zip(elites, self.run.adopt((), genomes, fitness), strict=True))

    def evaluate(
        self, population: Any, function: Callable[..., Any], genomes: Any, config: Any
    ) -> Any:
        """Stands in for the fitness function, which sets the fitness of a whole generation."""
        result, seconds = call_objective(function, genomes, config)
        with shielded(self.run.session):
            if all(genome.fitness is not None for genome in population.population.values()):
                self._record(population, seconds / len(population.population))
        return result

    def _record(self, population: Any, seconds: float) -> None:
        before, rows = self._rows, {}
        ancestors = getattr(population.reproduction, "ancestors", {})
        for key, genome in population.population.items():
            row = rows[key] = Individual(_genes(genome), float(genome.fitness), seconds=seconds)
            row.extras = {"key": key, "species": population.species.genome_to_species[key]}
            if key in before:  # an elite is evaluated again
                row.parents = (before[key],)
            elif parents := ancestors.get(key):
                row.parents = [before.get(parent) or Individual() for parent in parents]
                row.operators = ("crossover", "mutate")
            else:
                row.parentage = Parentage.FOUNDER if key in ancestors else Parentage.UNKNOWN
        self._rows, members = rows, list(rows.values())
        self.run.extend(members)
        self.run.population(members)


def _genes(genome: Any) -> dict[str, Any]:
    """A network as one flat dict, such as ``{"0.bias": 0.1, "-1>0.weight": 2.3, ...}``."""
    genes: dict[str, Any] = {}
    for key, gene in (*genome.nodes.items(), *genome.connections.items()):
        for name, attribute in _names(key, gene.__class__):
            genes[name] = getattr(gene, attribute)
    return genes


@functools.lru_cache(maxsize=10_000)
def _names(key: Any, kind: Any) -> list[tuple[str, str]]:
    place = f"{key[0]}>{key[1]}" if type(key) is tuple else key
    return [(f"{place}.{each.name}", each.name) for each in kind._gene_attributes]


def _run(
    session: Session, population: Any, fitness_function: Any, *args: Any, **kwargs: Any
) -> Watch:
    with _Population.of(session, population) as followed:

        def evaluate(genomes: Any, config: Any) -> Any:
            return followed.evaluate(population, fitness_function, genomes, config)

        yield (population, evaluate, *args), kwargs


ADAPTER = Adapter("neat", "0.92 to 2.0", {"neat.population:Population.run": _run})
