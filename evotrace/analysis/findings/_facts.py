"""Cheap facts about a run that several rules share."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evotrace.analysis._spacing import evenly
from evotrace.analysis.findings._progress import Progress
from evotrace.live.thresholds import variation_works
from evotrace.metrics.operators import copies_a_parent
from evotrace.model import BoolArray, FloatArray, IntArray, Run, owners


class Facts:
    """A completed run, and what the rules derive from it. Each fact is computed once."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.is_real = run.space.kind == "real" or self._has_real_genes()
        self.is_numeric = run.space.kind in ("real", "integer")
        # An unfinished last generation is no population: nothing has been selected yet.
        self.n_populations = run.n_recorded_generations or run.n_generations

    @cached_property
    def is_new(self) -> BoolArray:
        """Whether each individual is the first with its genome."""
        return np.asarray(self.run.first_seen == np.arange(len(self.run)))

    @cached_property
    def is_valid(self) -> BoolArray:
        """Whether each individual's fitness is finite."""
        return np.asarray(np.isfinite(self.run.fitness).all(axis=1))

    @cached_property
    def fresh(self) -> IntArray:
        """The ids of the new genomes that have a finite fitness."""
        return np.flatnonzero(self.is_new & self.is_valid)

    @cached_property
    def is_copy(self) -> BoolArray:
        """Whether each individual has the genome of one of its parents."""
        return copies_a_parent(self.run.parent_ids, self.run.parents_end, self.run.first_seen)

    @cached_property
    def n_parents(self) -> IntArray:
        return np.diff(self.run.parents_end, prepend=0)

    @cached_property
    def population_sizes(self) -> IntArray:
        return np.diff(self.run.members_end, prepend=0)[: self.n_populations]

    @cached_property
    def distinct(self) -> IntArray:
        """How many different genomes each population holds."""
        generation = owners(self.run.members_end[: self.n_populations])
        genomes = self.run.first_seen[self.run.members[: len(generation)]]
        keys = np.sort(generation * len(self.run) + genomes)
        return np.bincount(generation[np.diff(keys, prepend=-1) > 0])

    @cached_property
    def clone_share(self) -> FloatArray:
        """For each population: 0 if all its members differ, 1 if all are equal."""
        sizes = self.population_sizes
        return np.asarray((sizes - self.distinct) / np.maximum(sizes - 1, 1))

    @cached_property
    def genome_sizes(self) -> IntArray:
        """The variables, items or nodes in each genome."""
        if self.run.space.n_variables is not None:
            return np.full(len(self.run), self.run.space.n_variables)
        return np.diff(self.run.genomes.tokens().ends, prepend=0) - 1

    @cached_property
    def progress(self) -> Progress:
        return Progress(self.run, self.fresh)

    @cached_property
    def widths(self) -> FloatArray:
        """Each variable's range: its bounds where known, or else what the run covered."""
        space = self.run.space
        covered = np.ptp(self.vectors(evenly(np.arange(len(self.run)), 500)), axis=0)
        # A variable that merely happened not to move must not make its steps look long.
        widths = np.maximum(covered, np.median(covered))
        if space.lower is not None and space.upper is not None:
            declared = space.upper - space.lower
            widths = np.where(np.isfinite(declared), declared, widths)
        return np.where(widths > 0, widths, np.inf)

    def vectors(self, ids: IntArray) -> FloatArray:
        """Numeric genomes as floats, with one more axis than ``ids``."""
        matrix = self.run.genomes.matrix()
        return np.nan_to_num(matrix[ids].astype(np.float64), posinf=0, neginf=0)

    def first_id(self, generation: int) -> int:
        """The id of the first individual born in or after a generation."""
        return int(self.run.born_end[generation - 1]) if generation else 0

    def varies_after(self, generation: int) -> bool:
        """Whether variation still worked: enough children were more than copies.

        Being new is not asked of them, since a discrete genome runs out of neighbours.
        """
        # Crossover lives for a while on what variety is left, so only the later half counts.
        start = (self.first_id(generation + 1) + len(self.run)) // 2
        genomes = self.run.first_seen[start:]
        if not len(genomes):
            return False
        varied = ~self.is_copy[start:] & (genomes != np.bincount(genomes).argmax())
        size = int(self.genome_sizes[self.run.best()])
        return variation_works(int(varied.sum()), len(varied), size)

    def per_generation(self, mask: BoolArray) -> IntArray:
        """How many of each generation's births the mask holds."""
        return np.bincount(self.run.born[mask], minlength=self.run.n_generations)

    def _has_real_genes(self) -> bool:
        if self.run.space.kind != "mixed":
            return False
        return bool((self.run.genomes.tokens().values[:10_000] % 1 > 0).any())


def onset(excess: NDArray[Any]) -> int:
    """The index from which a series is, on balance, furthest above zero."""
    return int(np.cumsum(excess[::-1])[::-1].argmax())
