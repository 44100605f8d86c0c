"""The best design as text, for the terminal and the page."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from evotrace._text import shorten
from evotrace.analysis.solutions import genome_text, value_text

if TYPE_CHECKING:
    from evotrace.analysis import Analysis

_MOST_VARIABLES = 60
_MOST_GENES = 1_000
_MOST_CHARACTERS = 6_000


class Design(NamedTuple):
    """One individual with all its digits.

    Attributes:
        values: Names and values in groups: the objectives, any variables, any constraints.
        genome: The genome's lines, if it has no named variables.
        note: What a reader must know of it.
    """

    id: int
    title: str
    values: list[list[tuple[str, str]]]
    genome: list[str]
    note: str


def best_design(analysis: "Analysis", most_characters: int = _MOST_CHARACTERS) -> Design | None:
    """The run's best, or the compromise on its front. None if no fitness is a number."""
    run, best = analysis.run, analysis.run.best()
    if np.isnan(run.score[best]):
        return None
    groups = [list(zip(run.objectives.names, run.fitness[best], strict=True))]
    groups.append(list(zip(run.measure_names, run.measures[best], strict=True)))
    columns, text = list(analysis.variables.values()), ""
    is_listed = analysis.has_variables and (run.space.variables or not run.genomes.is_matrix)
    if is_listed:
        pairs = ((column.name, column.values[best]) for column in columns)
        given = [(name, value) for name, value in pairs if value is not None and value == value]
        groups.append(given[:_MOST_VARIABLES])
        is_cut = len(given) > _MOST_VARIABLES
    else:
        genome = run.genomes[best]
        is_cut = run.genomes.is_matrix and genome.size > _MOST_GENES
        text = genome_text(genome.ravel()[:_MOST_GENES] if is_cut else genome, run.space.kind)
    groups.append(list(zip(run.objectives.constraint_names, run.constraints[best], strict=True)))
    if run.violation[best] > 0:
        title = "The least infeasible design"
    elif analysis.has_front:
        title = f"A compromise among the {len(analysis.front):,} designs on the front"
    else:
        title = "The best sample" if analysis.noise else "The best design"
    notes = [analysis.noise.note] if analysis.noise else []
    if is_cut or len(text) > most_characters:
        notes.append(f"This is its start; run.genomes[{best}] is the whole genome.")
    return Design(
        best,
        title,
        [[(name, shorten(value_text(v), _MOST_CHARACTERS)) for name, v in g] for g in groups if g],
        shorten(text, most_characters).expandtabs(4).splitlines(),
        " ".join(notes),
    )
