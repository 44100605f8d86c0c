"""The one door through which every evaluation and population enters a store."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from evotrace._checks import whole_number
from evotrace._interrupts import ignoring
from evotrace.errors import InputError
from evotrace.model import (
    NOT_EVALUATED,
    ArraySpec,
    CaveatCode,
    FloatArray,
    IntArray,
    Layout,
    Mark,
    Parentage,
    Problem,
    Run,
    Source,
    as_json,
)
from evotrace.recording import _checks
from evotrace.recording._archive import ArchiveRows
from evotrace.recording._committer import Committer
from evotrace.recording._encode import Encoder, as_matrix
from evotrace.recording._notes import RunNotes
from evotrace.recording._options import as_tags
from evotrace.recording._provenance import failure, provenance, timestamp
from evotrace.recording._rows import Rows
from evotrace.store import RunWriter, remove_tree, staging_name

if TYPE_CHECKING:
    from evotrace.recording._replay import Replay
    from evotrace.recording._resume import Resumption
    from evotrace.recording._session import Session


class Recorder(RunNotes):
    """Records one run. ``with evotrace.trace(...) as recorder`` gives one.

    Everything passed in is copied at once. A call that is refused records nothing.
    """

    def __init__(self, session: "Session", source: str, tags: Mapping[str, Any] | None) -> None:
        self.source = source
        self.is_closed = self._is_paused = False
        self._session = session
        self._pid = os.getpid()
        self._replay: Replay | None = None
        self._layout: Layout | None = None
        attributes = {
            "status": "running",
            "tags": as_tags(tags) | session.options.tags,
            "provenance": provenance(source),
            **session.options.problem,
        }
        self._attach(RunWriter(session.options.root, attributes), Encoder())
        self._resumption: Resumption | None = None
        if session.options.resume:
            from evotrace.recording import _resume  # other traces need not load the reader

            self._resumption = _resume.Resumption(session, self._writer)

    def __len__(self) -> int:
        """Individuals recorded so far."""
        return self._writer.lengths.get("parentage", 0)

    def __bool__(self) -> bool:
        return True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self.close(error)

    @property
    def path(self) -> Path:
        """The store."""
        return self._session.options.root

    @property
    def number(self) -> int | None:
        """The run's number in the store, from its first evaluation on."""
        return None if self._writer.folder is None else int(self._writer.folder.name)

    @property
    def n_generations(self) -> int:
        return self._writer.lengths.get("born_end", 0)

    @property
    def n_evaluations(self) -> int:
        """The rows so far that are calls of the objective."""
        lengths = self._writer.lengths
        return len(self) - sum(lengths.get(mark.array, 0) for mark in NOT_EVALUATED)

    @property
    def n_constraints(self) -> int:
        specs = self._writer.specs
        return specs["constraints"].row_shape[0] if "constraints" in specs else 0

    @property
    def knows_direction(self) -> bool:
        """Whether the user or a library has said if fitness is maximised."""
        return "maximize" in self._writer.attributes

    def evaluated(
        self,
        genomes: Any,
        fitness: Any,
        parents: Any = None,
        operator: Any = None,
        constraints: Any = None,
        *,
        parentage: Any = None,
        extras: Mapping[str, Any] | None = None,
        seconds: Any = None,
        marks: Any = None,
        measures: Any = None,
    ) -> IntArray:
        """Record a batch of evaluations.

        Args:
            genomes: An ``(n, D)`` array, or a sequence of n genomes of any kind.
            fitness: ``(n,)`` or ``(n, objectives)``.
            parents: Ids, one row per individual. Rows may differ in length; -1 is no parent.
            operator: A name for the whole batch, or for each row a name, a tuple of names in
                the order applied, or None.
            constraints: ``(n,)`` or ``(n, constraints)``; at most 0 is feasible.
            parentage: How well the parents are known, for all rows or for each. By default
                given parents are exact; others are founders in generation 0 and unknown later.
            extras: Columns of the user's own, each with one value per row.
            seconds: How long each evaluation took.
            marks: An ``evotrace.Mark`` for all rows, or one (or 0) for each.
            measures: ``(n,)`` or ``(n, measures)``: how each behaved, as in quality diversity.

        Returns:
            The individuals' ids.
        """
        with self._session.lock:
            columns = parents, operator, constraints, parentage, extras, seconds, marks, measures
            return self._record(genomes, fitness, *columns)

    def adopt(
        self, genomes: Any, fitness: Any, constraints: Any = None, *, measures: Any = None
    ) -> IntArray:
        """Give ids to individuals that were evaluated elsewhere, such as a restored population.

        In a resumed run they are linked to their stored rows. Any others get new rows, which
        do not count as evaluations.
        """
        return self.evaluated(
            genomes,
            fitness,
            None,
            None,
            constraints,
            parentage=Parentage.UNKNOWN,
            marks=Mark.ADOPTED,
            measures=measures,
        )

    def amend(
        self,
        ids: ArrayLike,
        parents: Any = None,
        operator: Any = None,
        constraints: Any = None,
        *,
        parentage: Any = None,
        extras: Mapping[str, Any] | None = None,
        fitness: Any = None,
    ) -> None:
        """Add what has become known of individuals since they were recorded.

        The arguments are those of ``evaluated``. Parents, operator and parentage go together.
        """
        with self._session.lock:
            self._check_open()
            rows = self._rows.amendments(
                ids, parents, operator, constraints, parentage, extras, fitness
            )
            if rows:
                self._committer.append(rows)

    def generation(
        self, ids: Any, islands: ArrayLike | None = None, *, evaluations: int | None = None
    ) -> None:
        """End a generation.

        Args:
            ids: Its population: survivors and newcomers alike. After ``describe_archive`` it is
                the whole archive: a dict of ids by cell, or an array with an id for each cell
                and -1 for an empty one. For an archive without cells, it is a list of ids.
            islands: For each member, the number of its island.
            evaluations: The run's calls of the objective so far, if not all were recorded.
        """
        with self._session.lock:
            self._check_open()
            if (layout := self._layout or self._archive.layout) is None:
                rows = self._rows.generation(ids, islands)
                members = rows["members"]
            elif islands is not None:
                raise InputError("An archive has no islands. Make the island one of its measures.")
            else:
                cells, members = self._archive.elites(ids, layout)
                rows = self._archive.generation(layout, cells, members)
            if self._session.options.is_import:
                rows["wall"][:] = np.nan
            if self._replay is None or not self._replay.has_generation(members[members >= 0]):
                if evaluations is not None:
                    calls = whole_number("evaluations", evaluations, at_least=0)
                    rows |= self._rows.unseen(calls - self.n_evaluations)
                self._committer.append(rows, secure=True)

    def earlier_generation(self, ids: IntArray, born: int, wall: float) -> None:
        """End a generation that ended at this time, when the run had so many individuals."""
        with self._session.lock:  # a resumed run may have it already
            if self._replay is None or born > self._replay.run.born_end.max(initial=0):
                self.generations(ids, [len(ids)], [born], wall=wall)

    def generations(
        self,
        members: IntArray,
        members_end: ArrayLike,
        born_end: ArrayLike,
        *,
        wall: ArrayLike = np.nan,
        unseen: IntArray | None = None,
    ) -> None:
        """Add generations that ended earlier.

        Args:
            members: Their populations, end to end.
            members_end: Where each of those ends.
            born_end: How many individuals the run had when each ended.
            wall: When each ended.
            unseen: The calls of the objective that had no row by then.
        """
        with self._session.lock:
            rows = self._rows.generation(members, None)
            rows["members_end"] = np.add(members_end, self._writer.lengths.get("members", 0))
            rows["born_end"] = np.array(born_end, np.int64)
            rows["wall"] = np.full(len(rows["born_end"]), wall, float)
            if unseen is not None:
                rows["unseen"] = np.append(
                    self._rows.unseen(int(unseen[-1]))["unseen"][:-1], unseen
                )
            self._committer.append(rows)

    def describe(
        self,
        *,
        tags: Mapping[str, Any] | None = None,
        settings: Mapping[str, Any] | None = None,
        **problem: Any,
    ) -> None:
        """Add what is known of the run. What was given to ``trace`` stays as it is.

        Args:
            tags: Further tags.
            settings: The algorithm's numbers, flags and operator names.
            **problem: Fields of ``evotrace.model.Problem``, such as ``bounds`` and ``maximize``.
        """
        options = self._session.options
        with self._session.lock:
            attributes = self._writer.attributes
            given = Problem(**problem).attributes() | options.problem
            if len(self):
                self._drop_unfit_senses(given, self._writer.specs["fitness"].row_shape[0])
            attributes |= given
            stored = self._replay.run.tags if self._replay else {}
            attributes["tags"] = attributes["tags"] | as_tags(tags) | options.tags | stored
            if settings:
                attributes["settings"] = attributes.get("settings", {}) | as_json(settings)

    def infer_direction(self, maximize: list[bool]) -> None:
        """Record the direction that selection has shown, where none was declared."""
        with self._session.lock:
            self.describe(maximize=maximize)
            attributes = self._writer.attributes
            attributes["provenance"]["direction"] = "selection"
            for code, message in list(attributes.get("caveats", ())):
                if code == CaveatCode.UNSURE_DIRECTION:
                    self.withdraw(message)

    def describe_archive(
        self,
        shape: Any = None,
        ranges: Any = None,
        *,
        boundaries: Any = None,
        categories: Any = None,
        centroids: Any = None,
        capacity: int | None = None,
        offset: float = 0.0,
    ) -> None:
        """Make this a quality-diversity run, whose population is an archive.

        Call it before the first generation ends, and again whenever the cells change. With no
        cells described, the archive keeps whoever lies far enough from the others.

        Args:
            shape: For a grid, the number of cells along each measure.
            ranges: ``(low, high)`` for each measure.
            boundaries: In place of ``shape``, the edges of a grid's cells along each measure.
            categories: In place of ``shape``, the names of its cells along each measure.
            centroids: ``(cells, measures)``, if each cell is the region around a centroid.
            capacity: The most elites that an archive without cells holds.
            offset: The fitness at which an elite adds nothing to the QD score.
        """
        self._layout = Layout(
            shape=shape,
            ranges=ranges,
            boundaries=boundaries,
            categories=categories,
            centroids=centroids,
            capacity=capacity,
            offset=offset,
        )

    def close(self, error: BaseException | None = None, *, keep_empty: bool = False) -> None:
        """End the run: failed if there was an error, and finished otherwise."""
        with self._session.lock:
            if self.is_closed or os.getpid() != self._pid:
                return
            self._writer.attributes.pop("awaits", None)
            if not self._is_paused:
                self._note_end(error)
            if self._writer.is_hidden and self._writer.attributes["status"] == "failed":
                self._committer.discard()  # a stored run holds all of it
            elif len(self) or keep_empty:
                self._writer.is_hidden = False
                self._committer.close()
            self.is_closed, self._replay, self._resumption = True, None, None
            self._session.forget(self)

    def secure(self) -> None:
        """Let all that has been recorded survive a kill."""
        with self._session.lock:
            if len(self) and not self.is_closed:
                self._committer.append({}, secure=True)

    def pause(self, error: BaseException | None = None) -> None:
        """Give the run the status that ``close`` would. It is running again if more is recorded."""
        with self._session.lock:
            if len(self) and not self.is_closed and os.getpid() == self._pid:
                self._note_end(error)
                self._is_paused = True
                self._committer.append({}, secure=True)

    def discard(self) -> None:
        """End and remove a run of this trace's own making, whose rows other runs hold."""
        with self._session.lock:
            folder, was_resumed = (
                self._writer.folder,
                "resumed" in self._writer.attributes["provenance"],
            )
            self.close(InputError() if self._writer.is_hidden else None)
            if folder is not None and not was_resumed:
                self._session.numbers.remove(int(folder.name))
                with ignoring(OSError):
                    remove_tree(str(folder.rename(folder.with_name(staging_name()))))

    def continued_run(
        self, genomes: Any, fitness: FloatArray, constraints: Any, parents: Any
    ) -> Run | None:
        """When resuming, the stored run that this first batch follows without being part of it."""
        with self._session.lock:
            if self._resumption is not None:
                tables = self._rows.tables(fitness, constraints, len(fitness))
                self._resume(self._resumption, genomes, tables, False, parents)
            replay = self._replay
            return None if not replay or replay.recognises(genomes, fitness, False) else replay.run

    def commit_if_due(self, grace: float) -> float:
        """Commit waiting rows if they are this late. Give the time when the next would be."""
        self._committer.commit_if_due(grace)
        return self._committer.due + grace

    def _attach(self, writer: RunWriter, encoder: Encoder, stored: Source | None = None) -> None:
        self._writer, self._rows = writer, Rows(writer, encoder, stored)
        self._archive = ArchiveRows(writer, stored)
        session = self._session
        self._committer = Committer(
            writer, session.warn, session.observe, not session.options.is_import
        )

    def _check_open(self) -> None:
        if os.getpid() != self._pid:
            raise InputError(
                "This recorder belongs to the parent process. Return the results to the parent, "
                "or start a trace in the child."
            )
        if self.is_closed:
            raise InputError("This run has ended. Record inside the trace that gave the recorder.")
        if self._is_paused:
            self._writer.attributes["status"] = "running"
            self._writer.attributes["provenance"] |= {"ended": None, "error": None}
            self._is_paused = False

    def _note_end(self, error: BaseException | None) -> None:
        attributes = self._writer.attributes
        cause = attributes["provenance"]["error"] = failure(error)
        attributes["status"] = "finished" if cause is None else "failed"
        attributes["provenance"]["ended"] = timestamp()

    def _record(
        self,
        genomes: Any,
        fitness: Any,
        parents: Any,
        operator: Any,
        constraints: Any,
        parentage: Any,
        extras: Mapping[str, Any] | None,
        seconds: Any,
        marks: Any,
        measures: Any,
    ) -> IntArray:
        self._check_open()
        adopting = marks is Mark.ADOPTED
        genomes = _checks.as_batch(genomes, "genomes")
        count = len(genomes)
        if not count and not len(_checks.as_batch(fitness, "fitness")):
            return np.empty(0, np.int64)
        tables = self._rows.tables(fitness, constraints, count)
        if self._resumption is not None:
            self._resume(self._resumption, genomes, tables, adopting, parents)
        if measures is not None:
            measures = self._rows.measures(measures, count)
        stored = None
        if self._replay is not None:
            stored = self._replay.find(genomes, tables["fitness"], adopting)
            if (stored >= 0).all():
                return stored
        start = len(self)
        ids = np.arange(start, start + count)
        if stored is not None and (stored >= 0).any():
            new = np.flatnonzero(stored < 0)
            stored[new] = ids[: len(new)]
            ids = ids[: len(new)]
            genomes, parents, operator, parentage, seconds, marks = (
                _checks.take(values, new)
                for values in (genomes, parents, operator, parentage, seconds, marks)
            )
            measures = _checks.take(measures, new)
            tables = {name: table[new] for name, table in tables.items()}
            extras = {name: _checks.take(values, new) for name, values in (extras or {}).items()}
        else:
            stored = ids
        if not start:
            self._shape_run(genomes, tables)
        rows = tables | self._rows.individuals(ids, genomes, parents, operator, parentage, extras)
        if marks is not None:
            rows |= self._rows.marks(marks, ids)
        if seconds is not None:
            rows |= self._rows.seconds(seconds, ids)
        if measures is not None:
            rows |= self._rows.measured(measures, ids)
        self._committer.append(rows)
        return stored

    def _shape_run(self, genomes: Any, tables: Mapping[str, FloatArray]) -> None:
        """The first batch fixes the number of objectives and constraints."""
        self._drop_unfit_senses(self._writer.attributes, tables["fitness"].shape[1])
        bounds = self._session.options.problem.get("bounds")
        matrix = as_matrix(genomes) if bounds and len(bounds[0]) > 1 else None
        if bounds and matrix is not None and len(bounds[0]) != (size := matrix[0].size):
            self._object(f"bounds has {len(bounds[0])} variables but the genomes have {size}.")
        self._writer.specs.pop("constraints", None)
        for name, table in tables.items():
            self._writer.specs[name] = ArraySpec("float64", table.shape[1:])

    def _drop_unfit_senses(self, settings: dict[str, Any], n_objectives: int) -> None:
        given = len(settings.get("maximize", [False]))
        if given not in (1, n_objectives):
            self._object(f"maximize has {given} entries but fitness has {n_objectives} objectives.")
            del settings["maximize"]

    def _object(self, complaint: str) -> None:
        """Refuse the user's own call. A framework's run is recorded without the setting."""
        if self.source in ("recorder", "log"):
            raise InputError(complaint)
        self._session.warn(f"{complaint} It is left out.")

    def _resume(
        self,
        resumption: "Resumption",
        genomes: Any,
        tables: Mapping[str, FloatArray],
        adopting: bool,
        parents: Any,
    ) -> None:
        has_parents = not len(self) and len(_checks.as_parents(parents, len(genomes))[0]) > 0
        if taken := resumption.offer(genomes, tables, adopting, has_parents):
            unused, (writer, replay) = self._committer, taken
            self._attach(writer, Encoder(replay.symbols()), replay.source)
            self._replay, self._resumption = replay, None
            unused.discard()
        elif not resumption.is_open:
            self._resumption = None
