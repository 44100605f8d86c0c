"""A GA's variables and settings."""

from numbers import Real
from typing import Any

from evotrace.model import Problem, Variable
from evotrace.recording import as_settings

_OPERATORS = ("parent_selection_type", "crossover_type", "mutation_type")
_NUMBERS = (
    "sol_per_pop", "num_generations", "num_parents_mating", "keep_parents", "keep_elitism",
    "crossover_probability", "mutation_probability", "mutation_num_genes",
    "mutation_by_replacement", "random_mutation_min_val", "random_mutation_max_val",
)  # fmt: skip
_ONLY_FOR = {
    "tournament": "K_tournament",
    "sbx": "sbx_crossover_eta",
    "polynomial": "polynomial_mutation_eta",
}


def settings_of(ga: Any) -> dict[str, Any]:
    own = vars(ga)
    keywords = {name: own[name] for name in _OPERATORS if isinstance(own[name], str)}
    special = [name for word, name in _ONLY_FOR.items() if word in " ".join(keywords.values())]
    return (
        as_settings({name: own.get(name) for name in (*_OPERATORS, *_NUMBERS, *special)}) | keywords
    )


def problem_of(ga: Any) -> Problem:
    """Only ``gene_space`` bounds a search. The initial range does not."""
    if ga.gene_space is None:
        return Problem(maximize=True)
    spaces = ga.gene_space if ga.gene_space_nested else [ga.gene_space] * ga.num_genes
    scales = map(_variable, spaces, getattr(ga, "gene_categorical", [False] * ga.num_genes))
    return Problem(maximize=True, variables={f"x{k}": scale for k, scale in enumerate(scales)})


def _variable(space: Any, is_categorical: bool) -> Variable:
    if isinstance(space, dict):
        return Variable(*sorted([space["low"], space["high"]]))
    values: Any = [space] if space is None or isinstance(space, Real) else space
    if is_categorical:
        return Variable(choices=tuple(values))
    if isinstance(values, range):
        values = [values[0], values[-1]]
    is_bounded = all(isinstance(value, Real) for value in values)  # None stands for any value
    return Variable(min(values), max(values)) if is_bounded else Variable()
