"""The run builder, which every adapter and every way of recording feeds."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import compress, repeat
from time import perf_counter, time
from typing import TYPE_CHECKING, Any

import numpy as np

from evotrace._interrupts import pass_on
from evotrace.model import IntArray, Mark, Parentage
from evotrace.recording import _columns
from evotrace.recording._individual import Individual
from evotrace.recording._recorder import Recorder

if TYPE_CHECKING:
    from evotrace.recording._session import Session

#: An evaluation that follows the last by this long is on disk before the next begins.
SLOW_SECONDS = 0.005
_MOST_WAITING = 2048
_FEWEST_KEYS = 20_000
_UNKNOWN_PARENT = Individual()


class RunBuilder:
    """Queues one optimisation's individuals, and writes them in batches. Any thread may add.

    An individual is named by a key, which is the library's own id or a ``gene_key``, or by its
    ``Individual``. The keys of the last population and of at least the last 20,000 individuals
    are known. Keep the ``Individual`` of one that may return later than that.

    Attributes:
        recorder: For ``describe``, ``caveat`` and ``observed``.
        to_genomes: Turns the ``genome`` attributes of a batch into what the recorder takes.
    """

    def __init__(self, session: "Session", recorder: Recorder) -> None:
        self.session, self.recorder = session, recorder
        self.to_genomes: Callable[[list[Any]], Any] = list
        self._waiting: list[Individual] = []
        self._writing: tuple[list[Individual], int] | None = None
        self._known: dict[Hashable, Individual] = {}
        self._known_before: dict[Hashable, Individual] = {}
        self._members: dict[Hashable, Individual] = {}
        self._ended: deque[tuple[int, list[Individual], Individual, float]] = deque()
        self._last_added = self._last_ended = 0.0

    @property
    def is_closed(self) -> bool:
        return self.recorder.is_closed

    def add(self, individual: Individual) -> None:
        """Queue an individual that has its fitness."""
        individual.run = self
        self._waiting.append(individual)
        self._flush_if_due()

    def _flush_if_due(self) -> None:
        now = perf_counter()
        if now - self._last_added > SLOW_SECONDS or len(self._waiting) >= _MOST_WAITING:
            self.flush()
            now = perf_counter()
        self._last_added = now

    def extend(self, individuals: Sequence[Individual]) -> None:
        """Queue individuals whose evaluations ended together."""
        owning = map(setattr, individuals, repeat("run"), repeat(self))
        # No signal handler can run between these two steps.
        self._waiting += individuals
        list(owning)
        self._flush_if_due()

    def secure(self) -> None:
        """Put all that has been added on the disk now, as before a slow evaluation."""
        with self.session.lock:
            self.flush()
            self.recorder.secure()

    def evaluated(
        self,
        key: Hashable,
        genome: Any,
        fitness: Any,
        parents: Iterable[Hashable] = (),
        operators: tuple[str, ...] = (),
        **details: Any,
    ) -> Individual:
        """Queue one evaluation.

        Args:
            key: What the individual will be called; None if nothing will name it.
            genome: A copy that nothing changes any more, such as a ``snapshot``.
            fitness: A number, or one per objective.
            parents: Keys or individuals. One that is not known lowers the parentage.
            operators: Their names, in the order applied.
            **details: Other fields of ``Individual``.
        """
        family = [self.find(parent) or _UNKNOWN_PARENT for parent in parents]
        individual = Individual(genome, fitness, family, operators, **details)
        if key is not None:
            self.remember(key, individual)
        self.add(individual)
        return individual

    def evaluated_batch(
        self, keys: Iterable[Hashable], genomes: Any, fitness: Any, **columns: Any
    ) -> list[Individual]:
        """Write a batch, which is copied. ``parents`` has a row of keys or individuals for each.

        The other columns are those of ``Recorder.evaluated``.
        """
        batch = [Individual() for _ in range(len(genomes))]
        with self.session.lock:
            self.flush()
            if (families := columns.pop("parents", None)) is not None:
                kinds = np.broadcast_to(np.array(columns.get("parentage"), object), len(batch))
                for each, family, kind in zip(batch, families, kinds, strict=True):
                    each.parents = [self.find(parent) or _UNKNOWN_PARENT for parent in family]
                    each.parentage = kind
                lineage = _columns.lineage(batch, self, self._orphan)
                columns |= {name: lineage[name] for name in ("parents", "parentage")}
            ids = self.recorder.evaluated(genomes, fitness, **columns)
            for each, row in zip(batch, ids.tolist(), strict=True):
                each.run, each.id, each.parents = self, row, ()
        for key, individual in zip(keys, batch, strict=False):
            self.remember(key, individual)
        return batch

    def record(self, genomes: Any, fitness: Any, *columns: Any, **named: Any) -> IntArray:
        """Write a batch as ``Recorder.evaluated`` does, for a caller that keeps ids itself."""
        with self.session.lock:
            self.flush()
            return self.recorder.evaluated(genomes, fitness, *columns, **named)

    def adopt(
        self, keys: Iterable[Hashable], genomes: Any, fitness: Any, constraints: Any = None
    ) -> list[Individual]:
        """Give rows to individuals that were evaluated elsewhere, or link them when resuming."""
        unknown = {"parentage": Parentage.UNKNOWN, "marks": Mark.ADOPTED}
        return self.evaluated_batch(keys, genomes, fitness, constraints=constraints, **unknown)

    def remember(self, key: Hashable, individual: Individual) -> None:
        """Let a key name an individual, as when the library copies one under a new id."""
        if len(self._known) >= _FEWEST_KEYS + 4 * len(self._members):
            self._known, self._known_before = {}, self._known
        self._known[key] = individual

    def find(self, key: Hashable) -> Individual | None:
        """The newest individual with this key."""
        if isinstance(key, Individual):
            return key
        found = self._known.get(key)
        if found is None and (found := self._known_before.get(key)):
            self._known[key] = found  # one that is still asked for stays known
        return found or self._members.get(key)

    def population(
        self,
        members: Iterable[Hashable] | IntArray,
        islands: Sequence[int] | None = None,
        evaluations: int | None = None,
    ) -> None:
        """End a generation.

        Args:
            members: Keys or individuals, or an array of ids. One without a row is left out, with
                a caveat, so ``adopt`` strangers first.
            islands: For each member, the number of its island.
            evaluations: The run's calls of the objective so far, if not all were recorded.
        """
        with self.session.lock:
            self.flush()
            ids = members if isinstance(members, np.ndarray) else self._ids(list(members))
            if len(ids) and ids.min() < 0:
                self.session.caveat(self.recorder, *_MEMBERS_MISSING)
                ids, islands = ids[ids >= 0], islands and list(compress(islands, ids >= 0))
            if len(ids):
                self.recorder.generation(ids, islands, evaluations=evaluations)

    def queue_population(self, members: list[Individual]) -> None:
        """End a generation. One that took under ``SLOW_SECONDS`` waits with its individuals.

        The recorder does not count it until then, so give each individual its parentage.
        """
        now, waiting = perf_counter(), self._waiting
        with self.session.lock:
            if now - self._last_ended > SLOW_SECONDS or self.session.options.resume or not waiting:
                self.population(members)
                now = perf_counter()
            elif members:
                number = self._ended[-1][0] + 1 if self._ended else self.recorder.n_generations
                self._ended.append((number, members, waiting[-1], time()))
        self._last_ended = now

    def amend(self, individuals: Sequence[Individual], *fields: str) -> None:
        """Record the ``parents``, ``fitness``, ``constraints`` or ``extras`` set after ``add``.

        Set them, and call this, with the session's lock held. ``parents`` brings the operators and
        parentage with it.
        """
        written = [each for each in individuals if each.id >= 0]
        if not written:
            return
        columns = _columns.lineage(written, self, self._orphan) if "parents" in fields else {}
        for name in {"fitness", "constraints"}.intersection(fields):
            columns[name] = [getattr(each, name) for each in written]
        if "extras" in fields:
            columns["extras"] = _columns.extras(written)
        self.recorder.amend([each.id for each in written], **columns)
        for each in written:
            each.parents = ()

    def flush(self) -> None:
        """Write what is queued. After an interruption, the next call goes on where this stopped."""
        with self.session.lock:
            while self._writing or self._waiting:
                if self._writing is None:
                    count, start = self._next_batch(), len(self.recorder)
                    # No call separates these two steps, so no signal handler can either.
                    self._writing, self._waiting[:count] = (self._waiting[:count], start), ()
                self._write(*self._writing)
                self._writing = None
            while self._ended:
                number, members, newest, wall = self._ended[0]
                ids = self._ids(members)
                if number >= self.recorder.n_generations and min(ids.min(), newest.id) >= 0:
                    self.recorder.earlier_generation(ids, newest.id + 1, wall)
                self._ended.popleft()

    def pause(self, error: BaseException | None = None) -> None:
        """Like ``close``, for an optimiser that may be asked to go on. Only members stay known."""
        with self.session.lock:
            self.flush()
            self.recorder.pause(error)
            self._known, self._known_before = {}, {}

    def close(self, error: BaseException | None = None) -> None:
        """The optimisation is over: failed if there was an error, and finished otherwise."""
        with self.session.lock:
            self.flush()
            self.recorder.close(error)
            self._known, self._known_before, self._members = {}, {}, {}

    @property
    def _orphan(self) -> Parentage:
        return Parentage.UNKNOWN if self.recorder.n_generations else Parentage.FOUNDER

    def _ids(self, members: list[Any]) -> IntArray:
        if members and not isinstance(members[0], Individual):
            found = [self.find(key) or _UNKNOWN_PARENT for key in members]
            self._members, members = dict(zip(members, found, strict=True)), found
        return np.array([each.id if each.run is self else -1 for each in members], np.int64)

    def _next_batch(self) -> int:
        """A resumed run hands out stored ids, so there a child must wait for its parents'."""
        for row, each in enumerate(self._waiting if self.session.options.resume else ()):
            if row and any(parent.id < 0 and parent.run is self for parent in each.parents):
                return row
        return len(self._waiting)

    def _write(self, batch: list[Individual], start: int) -> None:
        ids: Iterable[int] = range(start, start + len(batch))
        if len(self.recorder) != start + len(batch):  # unless an interrupted attempt got this far
            for each, row in zip(batch, ids, strict=True):
                each.id = row  # for children in the same batch
            try:
                ids = self._record(batch).tolist()
            except Exception as fault:
                pass_on(fault)
                self.session.report(fault, self.recorder)
                ids = [-1] * len(batch)
        for each, row in zip(batch, ids, strict=True):
            each.id, each.genome, each.parents = row, None, ()

    def _record(self, batch: list[Individual]) -> IntArray:
        constraints: Any = [each.constraints for each in batch]
        marks = [each.marks for each in batch]
        shown = [row for row, values in enumerate(constraints) if values is not None]
        width = self.recorder.n_constraints
        if shown and not len(self.recorder):
            width = np.size(constraints[shown[0]])
        if width and len(shown) < len(batch):
            for row, values in enumerate(constraints):
                if values is None:
                    constraints[row], marks[row] = [np.nan] * width, marks[row] | Mark.UNCHECKED
        is_adopted = marks.count(Mark.ADOPTED) == len(marks)  # which a resumed run links to rows
        ids = self.recorder.evaluated(
            self.to_genomes([each.genome for each in batch]),
            _columns.fitness(batch),
            constraints=constraints if width else None,
            extras=_columns.extras(batch),
            seconds=_columns.seconds(batch),
            marks=Mark.ADOPTED if is_adopted else marks if any(marks) else None,
            **_columns.lineage(batch, self, self._orphan, is_whole=not self.session.options.resume),
        )
        if shown and not width:  # the run began without them
            self.recorder.amend(ids[shown], constraints=[constraints[row] for row in shown])
        return ids


_MEMBERS_MISSING = (
    "unsure_populations",
    "Some members of a population have no row, and are left out of it.",
)
