"""Laying what was learnt of individuals later over what was first recorded.

A slow evaluation is on disk before anyone has named its parents or shown its constraints.
"""

import numpy as np

from evotrace.model._schema import Array, BoolArray, FloatArray, Mark, Source, owners

#: For arrays that can be amended, the array that lists the amended individuals.
IDS = {
    **dict.fromkeys(("parents", "parents_end", "parentage"), "late_parents_id"),
    "constraints": "late_constraints_id",
    "fitness": "late_fitness_id",
}


def lineage(source: Source, name: str) -> Array:
    """The array ``parents``, ``parents_end``, ``parentage`` or ``operator``, as amended."""
    values = source.read(name)
    if not source.lengths.get("late_parents_id"):
        return values
    ids = source.read("late_parents_id")
    # Each individual's entry among the first and the late ones together. The last word counts.
    entries = np.arange(source.lengths["parentage"])
    np.maximum.at(entries, ids, len(entries) + np.arange(len(ids)))
    if name in ("parentage", "operator"):
        return np.append(values, source.read(f"late_{name}"))[entries]
    ends = source.read("parents_end")
    ends = np.append(ends, source.read("late_parents_end") + source.lengths["parents"])
    counts = np.diff(ends, prepend=0)[entries]
    new_ends: Array = np.cumsum(counts)
    if name == "parents_end":
        return new_ends
    shifts = (ends[entries] - new_ends)[owners(new_ends)]
    places = np.arange(len(shifts)) + shifts
    parents: Array = np.append(values, source.read("late_parents"))[places]
    return parents


def fitness(source: Source) -> FloatArray:
    return _with_late_rows(source, "fitness", source.read("fitness"))


def n_constraints(source: Source) -> int:
    spec = source.specs.get("constraints") or source.specs.get("late_constraints")
    return spec.row_shape[0] if spec else 0


def constraints(source: Source) -> FloatArray:
    if "constraints" in source.specs:
        table = source.read("constraints")
    else:
        table = np.full((source.lengths["parentage"], n_constraints(source)), np.nan)
    return _with_late_rows(source, "constraints", table)


def _with_late_rows(source: Source, name: str, table: FloatArray) -> FloatArray:
    if source.lengths.get(f"late_{name}_id"):
        table = table.copy()
        table[source.read(f"late_{name}_id")] = source.read(f"late_{name}")
    return table


def unchecked(source: Source, table: FloatArray) -> BoolArray:
    """The individuals whose constraints were never shown."""
    mask = np.full(len(table), bool(table.shape[1]) and "constraints" not in source.specs)
    if Mark.UNCHECKED.array in source.specs:
        mask[source.read(Mark.UNCHECKED.array)] = True
    if count := source.attributes.get("unmarked_rows"):
        mask[:count] |= np.isnan(table[:count]).any(axis=1)
    if "late_constraints_id" in source.specs:
        mask[source.read("late_constraints_id")] = False
    return mask
