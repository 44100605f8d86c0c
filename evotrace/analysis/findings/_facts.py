"""Cheap facts about a run that several rules share."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evotrace.analysis._spacing import evenly
from evotrace.analysis.findings._finding import Finding
from evotrace.analysis.findings._observed import Observed
from evotrace.analysis.findings._progress import Progress
from evotrace.analysis.findings._settings import Settings
from evotrace.metrics.operators import beats_parents, comparable, copies_a_parent
from evotrace.model import (
    Array,
    BoolArray,
    CaveatCode,
    FloatArray,
    IntArray,
    Mark,
    Parentage,
    Run,
    owners,
)

# Of wider genomes, so many evenly spaced variables are measured.
MAX_VARIABLES = 1000
# A mistake in the program shows from the start, so the dearer checks stop after so many rows.
EARLY = 10_000
_VALUES_PER_READ = 4_000_000


class Facts:
    """A completed run, and what the rules derive from it. Each fact is computed once.

    Attributes:
        found: Gives another rule's finding by its code, or None.
    """

    def __init__(self, run: Run, found: Callable[[str], Finding | None]) -> None:
        self.run, self.found = run, found
        self.settings, self.observed = Settings(run), Observed(run.observations)
        self._narrowed: dict[int, Array] = {}
        self.is_real = run.space.kind == "real" or self._has_real_genes()
        self.is_running = run.status == "running"
        self.is_numeric = run.space.kind in ("real", "integer")
        # An unfinished last generation is no population: nothing has been selected yet.
        self.n_populations = run.n_recorded_generations or run.n_generations

    @cached_property
    def sees_every_call(self) -> bool:
        """Whether each call of the objective has a row, rejected candidates included."""
        run = self.run
        is_short = run.n_evaluations > run.evaluated.sum()
        return not (is_short or run.has_caveat(CaveatCode.UNSEEN_EVALUATIONS))

    @property
    def is_noisy(self) -> bool:
        return self.run.objectives.noisy or bool(self.found("noisy_fitness"))

    @property
    def noise_verb(self) -> str:
        """Noise that no repeated genome has shown is only suspected."""
        noise = self.found("noisy_fitness")
        return "seems" if noise and not noise.evidence["repeats"] else "is"

    @cached_property
    def is_scored(self) -> BoolArray:
        """Whether each individual's fitness is meant to be that of its own genome."""
        return ~self.run.marked(Mark.STALE | Mark.SKIPPED)

    @cached_property
    def first_scored(self) -> IntArray:
        """For each individual, the first one with its genome that was scored; or else itself."""
        genomes, ids = self.run.first_seen, np.arange(len(self.run))
        if self.is_scored.all():
            return genomes
        first = np.full(len(ids), len(ids))
        np.minimum.at(first, genomes[self.is_scored], ids[self.is_scored])
        return np.asarray(np.minimum(first[genomes], ids))

    @cached_property
    def is_new(self) -> BoolArray:
        """Whether no earlier individual had scored each one's genome."""
        return np.asarray(self.first_scored == np.arange(len(self.run)))

    @cached_property
    def is_valid(self) -> BoolArray:
        """Whether each individual has a finite fitness of its own."""
        return np.asarray(np.isfinite(self.run.fitness).all(axis=1) & self.is_scored)

    @cached_property
    def fresh(self) -> IntArray:
        """The ids of the new genomes that have a finite fitness."""
        return np.flatnonzero(self.is_new & self.is_valid)

    @cached_property
    def is_copy(self) -> BoolArray:
        """Whether each individual has the genome of one of its parents."""
        return copies_a_parent(self.run.parent_ids, self.run.parents_end, self.run.first_seen)

    @cached_property
    def improved(self) -> BoolArray:
        """Whether each individual beats its parents."""
        return beats_parents(self.run.parent_ids, self.run.parents_end, *comparable(self.run))

    @cached_property
    def knows_parents(self) -> BoolArray:
        """Whether the genomes of all of each individual's parents are known."""
        return np.isin(self.run.parentage, (Parentage.EXACT, Parentage.TWIN))

    @cached_property
    def is_rescoring(self) -> BoolArray:
        """Whether each row is a hand-written algorithm's further call for an earlier individual."""
        run = self.run
        if self.settings.source not in ("objective", "log") or not any(run.operator_chains):
            return np.zeros(len(run), bool)
        is_bare = np.array([not chain for chain in run.operator_chains])[run.operator_codes]
        is_used = np.bincount(np.append(run.members, run.parent_ids), minlength=len(run)) > 0
        return np.asarray(is_bare & self.is_copy & ~is_used)

    @cached_property
    def n_parents(self) -> IntArray:
        return np.diff(self.run.parents_end, prepend=0)

    def parent(self, children: IntArray, index: int = 0) -> IntArray:
        """One parent of each child; -1 is the last."""
        counts = self.n_parents[children]
        return self.run.parent_ids[self.run.parents_end[children] - counts + index % counts]

    def made_by(self, operator: str) -> BoolArray:
        """Whether the operator had a part in each individual."""
        has_it = np.array([operator in chain for chain in self.run.operator_chains])
        return np.asarray(has_it[self.run.operator_codes])

    def chain_of_most(self, ids: IntArray) -> str | None:
        """The operators that made most of these individuals, if they are named."""
        code = np.bincount(self.run.operator_codes[ids]).argmax()
        return " + ".join(self.run.operator_chains[code]) or None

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
    def space_size(self) -> float:
        """How many genomes there can be; infinite if that is unknown or vast."""
        space = self.run.space
        if space.n_variables is None or space.n_variables > 40:
            return math.inf
        if space.kind == "integer" and space.lower is not None and space.upper is not None:
            return float(np.prod(np.floor(space.upper) - np.ceil(space.lower) + 1))
        sizes = {"bit": 2**space.n_variables, "permutation": math.factorial(space.n_variables)}
        return float(sizes.get(space.kind, math.inf))

    @cached_property
    def progress(self) -> Progress:
        return Progress(self.run, self.fresh)

    @cached_property
    def variables(self) -> IntArray:
        """The variables that ``genes`` and ``vectors`` hold."""
        return evenly(np.arange(self.run.space.n_variables or 0), MAX_VARIABLES)

    @cached_property
    def is_log(self) -> BoolArray:
        """Whether each variable is declared on a log scale."""
        logs = np.array([each.log for each in self.run.space.variables.values()], bool)
        return logs[self.variables] if len(logs) else np.zeros(len(self.variables), bool)

    @cached_property
    def box(self) -> tuple[FloatArray, FloatArray] | None:
        """The declared bounds, on the scale of ``vectors``."""
        lower, upper = self.run.space.lower, self.run.space.upper
        if lower is None or upper is None:
            return None
        return self._scaled(lower[self.variables]), self._scaled(upper[self.variables])

    @cached_property
    def widths(self) -> FloatArray:
        """Each variable's range: its bounds where known, or else what the run covered."""
        covered = np.ptp(self.vectors(evenly(np.arange(len(self.run)), 500)), axis=0)
        # A variable that merely happened not to move must not make its steps look long.
        widths = np.maximum(covered, np.median(covered))
        if self.box:
            declared = self.box[1] - self.box[0]
            widths = np.where(np.isfinite(declared), declared, widths)
        return np.where(widths > 0, widths, np.inf)

    def genes(self, ids: IntArray) -> Array:
        """Genomes that form a matrix, as stored, with one more axis than ``ids``."""
        genomes, size = self.run.genomes, self.run.space.n_variables or 0
        if size <= MAX_VARIABLES:
            return genomes.matrix(ids.ravel()).reshape(*ids.shape, size)
        # Wide genomes may not fit in memory, and are slow to read again.
        missing = np.array(sorted(set(ids.ravel().tolist()) - self._narrowed.keys()), np.int64)
        step = max(_VALUES_PER_READ // size, 1)
        for batch in (missing[start : start + step] for start in range(0, len(missing), step)):
            self._narrowed |= zip(batch, genomes.matrix(batch)[:, self.variables], strict=True)
        rows = np.array([self._narrowed[k] for k in ids.ravel().tolist()], genomes.dtype)
        return rows.reshape(*ids.shape, MAX_VARIABLES)

    def vectors(self, ids: IntArray) -> FloatArray:
        """The same as finite floats, each on its variable's scale."""
        return np.nan_to_num(self._scaled(self.genes(ids)), copy=False, posinf=0, neginf=0)

    def first_id(self, generation: int) -> int:
        """The id of the first individual born in or after a generation."""
        return int(self.run.born_end[generation - 1]) if generation else 0

    def calls_after(self, generation: int) -> int:
        """The evaluations that were made after a generation."""
        start = self.first_id(generation + 1)
        return self.run.n_evaluations - (int(self.run.spent[start - 1]) if start else 0)

    def varies_after(self, generation: int) -> bool:
        """Whether a quarter of the children changed, or enough to have changed every gene twice.

        Being new is not asked of them, since a discrete genome runs out of neighbours.
        """
        # Crossover lives for a while on what variety is left, so only the later half counts.
        start = (self.first_id(generation + 1) + len(self.run)) // 2
        genomes = self.run.first_seen[start:]
        if not len(genomes):
            return False
        varied = ~self.is_copy[start:] & (genomes != np.bincount(genomes).argmax())
        size = max(int(self.genome_sizes[self.run.best()]), 2)
        return bool(varied.sum() >= min(len(varied) / 4, 2 * size * math.log(size)))

    def per_generation(self, mask: BoolArray) -> IntArray:
        """How many of each generation's births the mask holds."""
        return np.bincount(self.run.born[mask], minlength=self.run.n_generations)

    def _scaled(self, values: Array) -> FloatArray:
        scaled = values.astype(np.float64)
        if self.is_log.any():
            scaled[..., self.is_log] = np.log(np.maximum(scaled[..., self.is_log], 0))
        return scaled

    def _has_real_genes(self) -> bool:
        if self.run.space.kind != "mixed":
            return False
        return bool((self.run.genomes.tokens().values[:10_000] % 1 > 0).any())


def onset(excess: NDArray[Any]) -> int:
    """The index from which a series is, on balance, furthest above zero."""
    return int(np.cumsum(excess[::-1])[::-1].argmax())


def places(values: Array) -> FloatArray:
    """Each value's place among them all, from -0.5 to 0.5. Equal values share theirs."""
    _, which, ties = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(ties) - ties / 2)[which] / len(values) - 0.5)


def squared_distances(points: FloatArray) -> FloatArray:
    """Between all pairs of points. A point is infinitely far from itself."""
    centred = points - points[-1]
    norms = np.einsum("ij,ij->i", centred, centred)
    squares: FloatArray = np.maximum(norms[:, None] + norms - 2 * centred @ centred.T, 0)
    np.fill_diagonal(squares, np.inf)
    return squares
