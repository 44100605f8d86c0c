"""One call of ``log``, and which of its members are new."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from evotrace.model import FloatArray, IntArray, span
from evotrace.recording import gene_keys
from evotrace.tracing._samples import Sample
from evotrace.tracing._sites import Place, Site

Key = tuple[Hashable, bytes]


@dataclass
class Generation:
    """The checked arguments of ``log``. ``genomes`` are the ``members``, perhaps as a table."""

    place: Place
    members: Any
    genomes: Any
    fitness: FloatArray
    constraints: FloatArray | None
    parents: Any
    operator: Any
    extras: Mapping[str, Any]
    evaluations: int | None

    @property
    def site(self) -> Site:
        return self.place.site

    @cached_property
    def keys(self) -> list[Key]:
        return member_keys(self.genomes, self.fitness, self.constraints)

    @cached_property
    def sample(self) -> Sample:
        return Sample.of(self.genomes, self.fitness[:, 0])


def member_keys(genomes: Any, fitness: FloatArray, constraints: FloatArray | None) -> list[Key]:
    """For each member, its genes and its values."""
    values = fitness if constraints is None else np.hstack([fitness, constraints])
    values = np.where(np.isnan(values), np.nan, values + 0.0)
    as_bytes = values.view(f"V{values[0].nbytes}").ravel().tolist()
    return list(zip(gene_keys(genomes), as_bytes, strict=True))


def survivors(keys: list[Key], previous: list[Key], parents: IntArray, ends: IntArray) -> IntArray:
    """Each member's row in the previous population if it survived, and -1 if it is new."""
    found = np.full(len(keys), -1)
    twins: dict[Key, list[int]] = {}
    for row, key in enumerate(previous):
        twins.setdefault(key, []).append(row)
    for k, key in enumerate(keys):
        if (rows := twins.get(key)) is None:
            continue
        listed = parents[span(ends, k)].tolist() if len(parents) else []
        # A child that merely equals an unrelated member is a new individual.
        for row in (*listed, k):
            if row < len(previous) and previous[row] == key:
                found[k] = row
                break
        else:
            if not listed:
                found[k] = rows.pop() if len(rows) > 1 else rows[0]
    return found
