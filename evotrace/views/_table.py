"""The columns that describe an individual, for tables and for parallel coordinates."""

from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from evotrace.model import Column, Run, Variable

if TYPE_CHECKING:
    from evotrace.analysis import Analysis

MOST_AXES = 20
_MOST_CATEGORIES = 40


class Field(NamedTuple):
    """A column and what it is. ``is_axis`` says whether the parallel coordinates have it."""

    role: Literal["objective", "family", "variable", "constraint", "extra"]
    column: Column
    is_axis: bool


def extra_columns(run: Run) -> list[Column]:
    """The measures, the evaluation time if it is known, and the extras that are one value each."""
    measures = list(map(Column, run.measure_names, run.measures.T))
    timed = [] if np.isnan(run.seconds).all() else [Column("seconds", run.seconds)]
    extras = [Column(name, values) for name, values in run.extras.items() if values.ndim == 1]
    return measures + timed + extras


def fields_of(analysis: "Analysis") -> list[Field]:
    """Objectives, the family, measures, variables, constraints and extras, in that order.

    If the axes have no room for all, they go to the objectives and the variables that matter most.
    """
    run = analysis.run
    names = run.objectives
    fields = [
        Field("objective", Column(*pair), True)
        for pair in zip(names.names, run.fitness.T, strict=True)
    ]
    if families := tuple(family.name for family in analysis.families):
        labels = np.array([*families, None], object)[analysis.family_of(np.arange(len(run)))]
        fields.append(Field("family", Column("family", labels, Variable(choices=families)), True))
    extras, n_measures = extra_columns(run), len(run.measure_names)
    fields += [Field("extra", c, k < MOST_AXES // 2) for k, c in enumerate(extras[:n_measures])]
    room = max(MOST_AXES - len(fields), MOST_AXES // 2)
    chosen = [name for name in analysis.sensitivity.ranked if _fits(analysis.variables[name])][
        :room
    ]
    fields += [Field("variable", each, name in chosen) for name, each in analysis.variables.items()]
    room -= len(chosen)
    for k, pair in enumerate(zip(names.constraint_names, run.constraints.T, strict=True)):
        fields.append(Field("constraint", Column(*pair), k < room))
    room -= len(names.constraint_names)
    return fields + [
        Field("extra", c, k < room and _fits(c)) for k, c in enumerate(extras[n_measures:])
    ]


def _fits(column: Column) -> bool:
    return len(column.categories or ()) <= _MOST_CATEGORIES
