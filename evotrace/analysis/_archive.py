"""The part of an ``Analysis`` that is about a quality-diversity archive."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from evotrace.analysis._measures import Measures
from evotrace.errors import InputError
from evotrace.model import Array, BoolArray, FloatArray

if TYPE_CHECKING:
    import pandas


class ArchiveMeasures(Measures):
    """Each series has a value per generation, and is NaN in a run without an archive."""

    @cached_property
    def coverage(self) -> FloatArray:
        """The share of the archive's cells that hold an elite; 1 if it has no limit."""
        return self._by_generation("coverage")

    @cached_property
    def qd_score(self) -> FloatArray:
        """The sum, over the elites, of how far each is better than the archive's offset."""
        return self._by_generation("qd_score")

    @cached_property
    def insertion_rate(self) -> "pandas.DataFrame":
        """The share of each generation's births (rows) that became elites, by operator (columns).

        It is NaN where an operator made none. ``insertions`` has the whole run's counts.
        """
        import pandas

        made, inserted = self._counts(self._is_judged), self._counts(self._was_elite)
        rates = np.divide(inserted, made, out=np.full(made.shape, np.nan), where=made > 0)
        table = pandas.DataFrame(rates, columns=self._operator_names).rename_axis("generation")
        return table.loc[:, made.any(axis=0)]

    @cached_property
    def insertions(self) -> "pandas.DataFrame":
        """For each operator: its births, those that became elites, and those that still are."""
        import pandas

        is_elite = self._was_elite & (self.run.last_present == self.run.n_generations - 1)
        masks = {"births": self._is_judged, "inserted": self._was_elite, "elites": is_elite}
        counts = {name: self._counts(mask).sum(axis=0) for name, mask in masks.items()}
        table = pandas.DataFrame(counts, pandas.Index(self._operator_names, name="operator"))
        table.insert(2, "rate", table["inserted"] / table["births"])
        return table[table["births"] > 0]

    def archive_dict(self) -> dict[str, Any] | None:
        """The archive's part of ``to_dict``."""
        if (archive := self.run.archive) is None:
            return None
        layout = archive.layout()
        return {
            **{name: getattr(layout, name) for name in ("kind", "shape", "ranges", "offset")},
            "cells": layout.n_cells,
            "measures": self.run.measure_names,
            "elites": archive.sizes,
            "coverage": archive.coverage,
            "qd_score": archive.qd_score,
            "insertions": self.insertions.to_dict("index"),
        }

    def _by_generation(self, name: str) -> FloatArray:
        """An unfinished last generation has not changed the archive."""
        count = self.run.n_generations
        if self.run.archive is None:
            return np.full(count, np.nan)
        values: FloatArray = getattr(self.run.archive, name)
        return np.pad(values, (0, count - len(values)), "edge")

    @cached_property
    def _is_judged(self) -> BoolArray:
        run = self.run
        if run.archive is None:
            raise InputError(f"Run {run.number} of {run.path} has no archive.")
        return np.asarray(~run.adopted & (run.born < run.n_recorded_generations))

    @cached_property
    def _was_elite(self) -> BoolArray:
        return np.asarray(self._is_judged & (self.run.last_present >= 0))

    @property
    def _operator_names(self) -> list[str]:
        return [" + ".join(chain) or "no operator" for chain in self.run.operator_chains]

    def _counts(self, mask: BoolArray) -> Array:
        """``(generations, operators)``"""
        run = self.run
        shape = run.n_generations, len(run.operator_chains)
        keys = run.born[mask] * shape[1] + run.operator_codes[mask]
        return np.bincount(keys, minlength=shape[0] * shape[1]).reshape(shape)
