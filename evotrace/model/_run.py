"""One recorded optimisation."""

import copy
import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from evotrace.errors import InputError
from evotrace.model import _amendments, _display
from evotrace.model._archive import Archive
from evotrace.model._beginning import Beginning
from evotrace.model._caveats import Caveat
from evotrace.model._genomes import Genomes
from evotrace.model._objectives import Objectives, dense_rank, named, scalar_score
from evotrace.model._observations import Observation
from evotrace.model._problem import Problem
from evotrace.model._schema import (
    NOT_EVALUATED,
    Array,
    BoolArray,
    FloatArray,
    IntArray,
    Mark,
    Source,
    owners,
    span,
)
from evotrace.model._space import Space
from evotrace.model.tokens import Symbol, parse_symbols

if TYPE_CHECKING:
    import pandas

_NOT_EVALUATED_ARRAYS = [mark.array for mark in NOT_EVALUATED]
_MOST_ARCHIVE_MEMBERS = 4_000_000


def _stored(name: str) -> "cached_property[Any]":
    def read(run: "Run") -> Array:
        return run._source.read(name)

    return cached_property(read)


def _of_lineage(name: str) -> "cached_property[Any]":
    return cached_property(lambda run: _amendments.lineage(run._source, name))


class Run:
    """A run as it stood when it was opened. Arrays are read on first use and kept.

    An individual is a row, and its id is its row number. It is one call of the objective, unless
    it has a ``Mark`` that says otherwise.

    Attributes:
        number: Its number in the store at ``path``, from 0.
        tags: Its labels.
        status: ``running``, ``finished`` or ``failed``.
        provenance: What was run, when, and with which versions.
        n_generations: How many generations have ended.
        fitness: ``(n, objectives)``, exactly as the user's code gave it.
        parentage: ``(n,)`` codes of ``Parentage``.
        parent_ids: All parents end to end; ``parents_end`` says where each individual's end.
        members: All populations end to end; ``members_end`` says where each ends. An archive's
            are its elites. If those come to over four million, and over twice the individuals,
            each is a fair sample with its best; ``population`` is always whole.
        born_end: How many individuals there were at the end of each generation.
        wall: When each generation ended, in seconds since 1970.
        settings: The algorithm's numbers, flags and operator names, where the trace saw them.
        caveats: What this record is unsure of or lacks.
        observations: What the trace saw the program do that the rows cannot show.
    """

    fitness: "cached_property[FloatArray]" = cached_property(
        lambda run: _amendments.fitness(run._source)
    )
    parentage: "cached_property[NDArray[np.int8]]" = _of_lineage("parentage")
    parent_ids: "cached_property[IntArray]" = _of_lineage("parents")
    parents_end: "cached_property[IntArray]" = _of_lineage("parents_end")
    members: "cached_property[IntArray]" = cached_property(lambda run: run._populations[0])
    members_end: "cached_property[IntArray]" = cached_property(lambda run: run._populations[1])
    born_end: "cached_property[IntArray]" = _stored("born_end")
    wall: "cached_property[FloatArray]" = _stored("wall")

    def __init__(self, source: Source) -> None:
        self._source = source
        self.path = source.path
        self.number = source.number
        self.tags: dict[str, Any] = source.attributes["tags"]
        self.status: str = source.attributes["status"]
        self.provenance: dict[str, Any] = source.attributes["provenance"]
        self.n_generations = self.n_recorded_generations = source.lengths["born_end"]
        self.settings: dict[str, Any] = source.attributes.get("settings", {})
        self.caveats = [Caveat(*entry) for entry in source.attributes.get("caveats", ())]
        self.observations = [
            Observation(*entry) for entry in source.attributes.get("observations", ())
        ]

    def __len__(self) -> int:
        return self._source.lengths["parentage"]

    def __reduce__(self) -> tuple[Callable[..., "Run"], tuple[Any, ...]]:
        is_completed = self.n_generations != self.n_recorded_generations
        return (_completed if is_completed else Run), (self._source,)

    def __repr__(self) -> str:
        return (
            f"<Run {self.number} of {self.path}: {self.status}, "
            f"{self.n_evaluations:,} evaluations, {self.n_generations:,} generations>"
        )

    def _repr_html_(self) -> str:
        return _display.html_table(self)

    @cached_property
    def genomes(self) -> Genomes:
        """Indexed and sliced like an ``(n, D)`` array, or a sequence if their sizes vary."""
        return Genomes(self._source, "genome", partial(getattr, self, "_symbols"))

    @cached_property
    def problem(self) -> Problem:
        """What was declared about the problem. ``space`` and ``objectives`` fill in the rest."""
        return Problem.of(self._source.attributes)

    @cached_property
    def space(self) -> Space:
        """The kind of genome, and its variables with their names and bounds."""
        return Space.of(self.genomes, self.problem)

    @cached_property
    def objectives(self) -> Objectives:
        """The names and directions of the objectives, and what makes an individual feasible."""
        specs = self._source.specs
        n_constraints = _amendments.n_constraints(self._source)
        return Objectives.of(self.problem, specs["fitness"].row_shape[0], n_constraints)

    @cached_property
    def n_evaluations(self) -> int:
        """Calls of the objective that the search made inside the trace."""
        lengths = self._source.lengths
        seen = len(self) - sum(lengths.get(name, 0) for name in _NOT_EVALUATED_ARRAYS)
        return seen + int(self._unseen[-1])

    @cached_property
    def evaluated(self) -> BoolArray:
        """``(n,)`` true for the rows that are calls of the objective inside the trace."""
        return ~self.marked(NOT_EVALUATED)

    @cached_property
    def spent(self) -> IntArray:
        """``(n,)`` calls of the objective so far, when each individual was known.

        Calls that were declared but not seen count from the start of their generation.
        """
        spent: IntArray = np.cumsum(self.evaluated, dtype=np.int64)
        if len(self._unseen) > 1:
            ends = np.append(self.born_end[: len(self._unseen) - 1], len(self))
            unseen = np.append(self._unseen[1:], self._unseen[-1])[owners(ends)]
            spent = np.maximum.accumulate(np.maximum(spent + unseen, 0))
        return spent

    @cached_property
    def seconds(self) -> FloatArray:
        """``(n,)`` how long each evaluation took, or its share of a batch. NaN if not seen."""
        if not (count := self._source.lengths.get("seconds")):
            return np.broadcast_to(np.nan, len(self))  # which takes no memory
        return np.append(self._source.read("seconds"), np.full(len(self) - count, np.nan))

    @property
    def is_timed(self) -> bool:
        """Whether any evaluation's duration was seen."""
        return bool(self._source.lengths.get("seconds"))

    @cached_property
    def measures(self) -> FloatArray:
        """``(n, measures)`` how each individual behaved. NaN where it was not given."""
        measures = np.full((len(self), len(self.measure_names)), np.nan)
        if count := self._source.lengths.get("measures"):
            measures[:count] = self._source.read("measures")
        return measures

    @property
    def measure_names(self) -> tuple[str, ...]:
        """By default ``measure_0``, ``measure_1``..."""
        spec = self._source.specs.get("measures")
        return named(self.problem.measures, "measure", spec.row_shape[0] if spec else 0)

    @cached_property
    def archive(self) -> Archive | None:
        """The archive of a quality-diversity run, whose elites are its populations."""
        if not self._source.lengths.get("archive_end"):
            return None
        return Archive(self._source, self.fitness[:, 0], self.objectives.maximize[0])

    @cached_property
    def population_sizes(self) -> IntArray:
        """``(generations,)`` the number of members of each population."""
        if self.archive is None:
            return np.diff(self.members_end, prepend=0)
        sizes = self.archive.sizes
        if self.n_generations == len(sizes):
            return sizes
        return np.append(sizes, sizes[-1] + self.born_end[-1] - self.born_end[-2])

    @cached_property
    def last_present(self) -> IntArray:
        """``(n,)`` the last generation whose population held each individual; -1 if none did."""
        last = np.full(len(self), -1)
        if self.archive is None:
            np.maximum.at(last, self.members, owners(self.members_end))
        else:
            np.maximum.at(last, self.archive.stays.ids, self.archive.stays.stops - 1)
            last[self.population(-1)] = self.n_generations - 1
        return last

    @cached_property
    def constraints(self) -> FloatArray:
        """``(n, constraints)``. See ``Objectives`` for what is feasible."""
        return _amendments.constraints(self._source)

    @cached_property
    def costs(self) -> FloatArray:
        """``(n, objectives)``: the fitness, negated where it is maximised."""
        return self.objectives.costs(self.fitness)

    @cached_property
    def violation(self) -> FloatArray:
        """``(n,)`` total constraint violation; 0 is feasible."""
        return self.objectives.violation(self.constraints)

    @cached_property
    def score(self) -> FloatArray:
        """``(n,)`` one cost to minimise. See ``scalar_score`` for a Pareto run."""
        costs = self.costs if self.objectives.is_pareto else self.costs[:, :1]
        return scalar_score(costs, self.violation)

    @cached_property
    def rank(self) -> IntArray:
        """``(n,)`` dense rank, 0 for the best: feasible first, then by score, NaN last."""
        tie_breaks = self.costs[:, 1:] if self.objectives.lexicographic else None
        return dense_rank(self.score, self.violation, tie_breaks)

    @cached_property
    def first_seen(self) -> IntArray:
        """``(n,)`` id of the first individual with an equal genome."""
        return self.genomes.first_seen()

    @cached_property
    def born(self) -> IntArray:
        """``(n,)`` generation of each evaluation; ``n_generations`` in an unfinished one."""
        return owners(np.append(self.born_end, len(self)))

    @cached_property
    def trajectory(self) -> IntArray:
        """``(generations,)`` id of each population's best member; the oldest on a tie."""
        if not self.n_generations:
            return np.empty(0, np.int64)
        starts = np.concatenate([[0], self.members_end[:-1]])
        keys = self.rank[self.members] * len(self) + self.members
        best: IntArray = np.minimum.reduceat(keys, starts) % len(self)
        return best

    @cached_property
    def adopted(self) -> BoolArray:
        """``(n,)`` true for individuals that were evaluated outside this trace."""
        return self.marked(Mark.ADOPTED)

    def marked(self, marks: Mark) -> BoolArray:
        """``(n,)`` true for the rows that have any of these marks."""
        mask = np.zeros(len(self), bool)
        for mark in marks & ~Mark.UNCHECKED:
            if mark.array in self._source.specs:
                mask[self._source.read(mark.array)] = True
        if Mark.UNCHECKED in marks:
            mask |= _amendments.unchecked(self._source, self.constraints)
        return mask

    def read(self, array: str, rows: slice) -> Array:
        """Some rows of a stored array. Only one that was amended later is read whole and kept."""
        if self._source.lengths.get(_amendments.IDS.get(array, "")):
            return np.asarray(getattr(self, {"parents": "parent_ids"}.get(array, array))[rows])
        return self._source.read(array, rows)

    def has_caveat(self, *codes: str) -> bool:
        """Whether any caveat has one of these codes."""
        return any(caveat.code in codes for caveat in self.caveats)

    @cached_property
    def member_islands(self) -> IntArray | None:
        """The island of each entry of ``members`` (-1 for none), or None without islands."""
        has_any = self._source.lengths.get("members_island")
        return self._source.read("members_island") if has_any else None

    @cached_property
    def extras(self) -> dict[str, Array]:
        """The user's own columns. Individuals without a value get NaN or None."""
        columns = {}
        for k, name in enumerate(self._source.attributes.get("extras", ())):
            if not self._source.lengths.get(f"extra{k}_id"):
                continue
            values = np.asarray(Genomes(self._source, f"extra{k}", lambda: self._symbols))
            ids = self._source.read(f"extra{k}_id")
            columns[name] = values
            if not np.array_equal(ids, np.arange(len(self))):
                blank = None if values.dtype == object else np.nan
                columns[name] = np.full((len(self), *values.shape[1:]), blank)
                columns[name][ids] = values
        return columns

    @property
    def operator_codes(self) -> IntArray:
        """``(n,)`` index into ``operator_chains``."""
        return self._operators[0]

    @property
    def operator_chains(self) -> list[tuple[str, ...]]:
        """The distinct sequences of operators; ``()`` is none."""
        return self._operators[1]

    def parents(self, individual: int) -> IntArray:
        """Ids of an individual's parents."""
        return self.parent_ids[span(self.parents_end, range(len(self))[individual])].copy()

    def operators(self, individual: int) -> list[str]:
        """Names of the operators that made an individual, in the order applied."""
        return list(self.operator_chains[self.operator_codes[individual]])

    def population(self, generation: int) -> IntArray:
        """Ids of a generation's members."""
        generation = self._generation(generation)
        if self.archive is None:
            return self.members[span(self.members_end, generation)].copy()
        last = min(generation, self.n_recorded_generations - 1)
        unfinished = np.arange(self.born_end[last], self.born_end[generation])
        return np.append(self.archive.elites(last)[1], unfinished)

    def best(self, generation: int | None = None) -> int:
        """Id of the best individual of the run, or of one generation's population."""
        if generation is not None:
            return int(self.trajectory[self._generation(generation)])
        if not len(self):
            raise InputError(f"Run {self.number} of {self.path} holds no evaluations.")
        return int(self.rank.argmin())

    def to_pandas(self, genomes: bool = True) -> "pandas.DataFrame":
        """One row per individual, indexed by id."""
        return _display.data_frame(self, genomes)

    def summary(self) -> dict[str, str]:
        """The run's key facts as text."""
        return _display.facts(self)

    def beginning(self, n_rows: int, n_generations: int) -> "Run":
        """This run as if it had ended after so many individuals and generations."""
        return Run(Beginning(self._source, n_rows, n_generations))

    def completed(self) -> "Run":
        """This run with every individual in a generation.

        Evaluations after the last generation form one more, together with the last population,
        which nothing has replaced. A run without generations is cut into batches of about √n
        evaluations. ``n_recorded_generations`` counts the real ones.
        """
        start = int(self.born_end[-1]) if self.n_generations else 0
        if start == len(self):
            return self
        step = len(self) - start if self.n_generations else math.isqrt(len(self))
        ends = np.append(np.arange(start + step, len(self), step), len(self))
        last = span(self.members_end, self.n_generations - 1) if self.n_generations else slice(0)
        carried = np.concatenate([self.members, self.members[last]])
        run = copy.copy(self)
        for name in ("born", "trajectory", "population_sizes", "last_present"):
            vars(run).pop(name, None)
        vars(run).update(
            n_generations=self.n_generations + len(ends),
            born_end=np.append(self.born_end, ends),
            members=np.append(carried, np.arange(start, len(self))),
            members_end=np.append(self.members_end, len(carried) + ends - start),
            wall=np.append(self.wall, np.full(len(ends), np.nan)),
        )
        if (islands := self.member_islands) is not None:
            newcomers = np.full(len(self) - start, -1)
            run.member_islands = np.concatenate([islands, islands[last], newcomers])
        return run

    def _generation(self, generation: int) -> int:
        if not -self.n_generations <= generation < self.n_generations:
            raise IndexError(f"The run has {self.n_generations} generations; got {generation}.")
        return int(generation) % self.n_generations

    @cached_property
    def _populations(self) -> tuple[IntArray, IntArray]:
        if self.archive is None:
            return self._source.read("members"), self._source.read("members_end")
        most = max(_MOST_ARCHIVE_MEMBERS, 2 * len(self))
        return self.archive.members(self.rank, self.born_end - 1, most)

    @cached_property
    def _unseen(self) -> IntArray:
        """0, and then the declared calls without a row by the end of each generation."""
        has_any = "unseen" in self._source.specs
        return np.append(0, self._source.read("unseen")) if has_any else np.zeros(1, np.int64)

    @cached_property
    def _symbols(self) -> list[Symbol]:
        return parse_symbols(self._source.read("symbols"), self._source.read("symbols_end"))

    @cached_property
    def _operators(self) -> tuple[IntArray, list[tuple[str, ...]]]:
        stored = _amendments.lineage(self._source, "operator") + 1  # -1 is none
        is_used = np.bincount(stored) > 0
        chains = [self._symbols[code - 1][1:] if code else () for code in np.flatnonzero(is_used)]
        return (np.cumsum(is_used) - 1)[stored], chains


def _completed(source: Source) -> Run:
    return Run(source).completed()
