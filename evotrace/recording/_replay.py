"""Following a resumed program through what is already stored.

The store is usually ahead of the checkpoint. A program that restores its random state then
repeats evaluations that are already stored, and those get their old ids. Once it does
something else, the rest is appended; what was stored always stays.
"""

from collections.abc import Hashable
from functools import cached_property
from typing import Any

import numpy as np

from evotrace.model import Array, BoolArray, FloatArray, IntArray, Run, row_hashes
from evotrace.model.tokens import Symbol, parse_symbols
from evotrace.recording._encode import Encoder
from evotrace.store import StoredRun

# DEAP divides by its weights when a fitness is read, which can change the last digits.
_RELATIVE_ERROR = 1e-14
_MAX_POPULATIONS_TRIED = 500
_MAX_ROWS_TRIED = 100_000


class Replay:
    """Matches a resumed program's batches and populations with a stored run's."""

    def __init__(self, source: StoredRun) -> None:
        self.source, self.run = source, Run(source)
        self._encoder = Encoder()
        self._is_new = True
        self._restored: IntArray | None = None
        # Each place where the program may be: the next row, and the next generation.
        self._places = np.zeros((self.run.n_generations + 1, 2), np.int64)
        self._places[1:, 0], self._places[:, 1] = self.run.born_end, range(len(self._places))
        if not self.run.n_generations:  # a checkpoint may follow any call
            self._places = np.outer(np.arange(len(self.run)), [1, 0])

    def recognises(self, genomes: Any, fitness: FloatArray, adopting: bool) -> bool:
        return bool((Replay(self.source).find(genomes, fitness, adopting) >= 0).any())

    def has_at(self, row: int, genomes: Any, fitness: FloatArray) -> bool:
        """Whether a batch equals the stored rows from this one on, as far as they go."""
        return self._equals(row, self._encoder.keys(genomes), fitness)

    def has_bred(self, genomes: Any, fitness: FloatArray) -> BoolArray:
        """Which of a batch the stored run found for itself. Its first ones, others may share."""
        run = self.run
        first = int(run.born_end[0]) if run.n_generations else len(run) // 10
        rows = np.flatnonzero(self._has_fitness(fitness))
        keys = self._encoder.keys(genomes)
        early = self._among(rows[rows < first][:_MAX_ROWS_TRIED], keys, fitness)
        return (self._among(rows[rows >= first][-_MAX_ROWS_TRIED:], keys, fitness) >= 0) & (
            early < 0
        )

    def skip_to(self, row: int) -> None:
        """The program has repeated everything before this row."""
        self._is_new = False
        self._places = np.array([[row, np.searchsorted(self.run.born_end, row, "right")]])

    def symbols(self) -> list[Symbol]:
        return parse_symbols(self.source.read("symbols"), self.source.read("symbols_end"))

    def find(self, genomes: Any, fitness: FloatArray, adopting: bool) -> IntArray:
        """The stored id of each individual of a batch; -1 for one that is not stored."""
        if not (len(self._places) or adopting):
            return np.full(len(fitness), -1)
        keys = self._encoder.keys(genomes)
        is_new, self._is_new = self._is_new, False
        if is_new and (ids := self._as_population(keys, fitness, exactly=not adopting)) is not None:
            self._restored = ids
            return ids.copy()
        if adopting:
            rows = np.flatnonzero(self._has_fitness(fitness))[-_MAX_ROWS_TRIED:]
            if len(self._places) and not is_new:  # later rows are yet to be replayed
                rows = rows[rows < self._places[-1, 0]]
            return self._among(rows, keys, fitness)
        self._restored = None
        return self._replayed(keys, fitness)

    def has_generation(self, members: IntArray) -> bool:
        """Whether this population is the restored one again, or the next stored one."""
        restored, self._restored = self._restored, None
        if restored is not None and np.array_equal(np.unique(restored), np.unique(members)):
            return True
        run = self.run
        places = self._places[self._places[:, 1] < run.n_generations]
        if not len(places) or members.max(initial=0) >= len(run):
            self._places = places[:0]
            return False
        rows, generations = places.T
        # A framework may record the restored population in another order, or as equal copies.
        fits = self._contents[generations] == self._genome_hashes[members].sum()
        self._places = places[fits & (run.born_end[generations] == rows)] + [0, 1]
        return bool(len(self._places))

    @cached_property
    def _genome_hashes(self) -> Array:
        return row_hashes(self.run.first_seen[:, None] + 1)

    @cached_property
    def _contents(self) -> Array:
        """For each generation, a hash of its members' genomes in any order."""
        return self._per_generation(self._genome_hashes)

    def _per_generation(self, values: Array) -> Array:
        if self.run.archive is not None:
            return self.run.archive.totals(values)
        starts = np.append(0, self.run.members_end)[:-1]
        return np.add.reduceat(values[self.run.members], starts)

    def _as_population(
        self, keys: list[Hashable], fitness: FloatArray, exactly: bool
    ) -> IntArray | None:
        """The ids, if the batch is (part of) a stored population. Narrows the places to those."""
        run = self.run
        sizes = run.population_sizes
        fitting = self._per_generation(self._has_fitness(fitness).astype(np.int64))
        is_possible = (fitting >= len(keys)) & ((sizes == len(keys)) | (not exactly))
        possible = np.flatnonzero(is_possible)[::-1]
        if not len(possible):
            return None
        # A stalled run keeps one population for many generations, and it is tried once.
        populations = self._per_generation(row_hashes(np.arange(1, len(run) + 1)[:, None]))
        firsts = np.sort(np.unique(populations[possible], return_index=True)[1])
        found = {}
        for generation in possible[firsts[:_MAX_POPULATIONS_TRIED]].tolist():
            ids = self._among(run.population(generation), keys, fitness)
            if (ids >= 0).all():
                found[generation] = ids
        if not found:
            return None
        generations = np.flatnonzero(np.isin(populations, populations[list(found)]))
        if run.born_end[generations[0]] == len(run):
            # No later evaluation can say which it is, and the last is nearest a recent checkpoint.
            generations = generations[-1:]
        self._places = np.column_stack([run.born_end[generations], generations + 1])
        return found[max(found)]

    def _replayed(self, keys: list[Hashable], fitness: FloatArray) -> IntArray:
        """Match the batch with the rows that come next, as far as they go."""
        ids = np.full(len(keys), -1)
        stored, total = self.run.fitness, len(self.run)
        places = self._places[self._places[:, 0] < total]
        places = places[_close(stored[places[:, 0]], fitness[0]).all(axis=1)]
        starts = np.unique(places[:, 0]).tolist()
        matches = [row for row in starts if self._equals(row, keys, fitness)]
        if matches:
            rows = np.arange(matches[-1], min(matches[-1] + len(keys), total))
            ids[: len(rows)] = rows
        self._places = places[np.isin(places[:, 0], matches)]
        self._places[:, 0] = np.minimum(self._places[:, 0] + len(keys), total)
        return ids

    def _equals(self, row: int, keys: list[Hashable], fitness: FloatArray) -> bool:
        rows = np.arange(row, min(row + len(keys), len(self.run)))
        is_as_fit = bool(_close(self.run.fitness[rows], fitness[: len(rows)]).all())
        return is_as_fit and self._keys(rows) == keys[: len(rows)]

    def _among(self, rows: IntArray, keys: list[Hashable], fitness: FloatArray) -> IntArray:
        """Find each individual among the rows. Equal individuals get different rows if they can."""
        by_key: dict[Hashable, list[int]] = {}
        for row, key in zip(rows.tolist(), self._keys(rows), strict=True):
            by_key.setdefault(key, []).append(row)
        ids = np.full(len(keys), -1)
        for k, key in enumerate(keys):
            equal = by_key.get(key, [])
            fits = np.flatnonzero(_close(self.run.fitness[equal], fitness[k]).all(axis=1))
            if len(fits):
                ids[k] = equal.pop(fits[0]) if len(fits) > 1 else equal[fits[0]]
        return ids

    def _keys(self, rows: IntArray) -> list[Hashable]:
        return self._encoder.keys(self.run.genomes[rows])

    def _has_fitness(self, fitness: FloatArray) -> Any:
        """For each stored row, whether its first objective is one of the batch's."""
        wanted, stored = np.sort(fitness[:, 0]), self.run.fitness[:, 0]
        above = np.searchsorted(wanted, stored).clip(max=len(wanted) - 1)
        return _close(stored, wanted[above]) | _close(stored, wanted[np.maximum(above - 1, 0)])


def _close(stored: FloatArray, given: FloatArray) -> Any:
    return np.isclose(stored, given, rtol=_RELATIVE_ERROR, atol=0, equal_nan=True)
