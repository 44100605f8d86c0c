"""One scheduler's search."""

from typing import Any

import numpy as np

from evotrace.integrations.core import Follower
from evotrace.integrations.ribs import _description
from evotrace.integrations.ribs._occupants import Batch, Occupants
from evotrace.integrations.ribs._parents import UNKNOWN, Lineage, lineage_of
from evotrace.model import IntArray, Parentage, Problem
from evotrace.recording import Session

# The result archive comes first: it is the one that is recorded.
_ROLES = ("_result_archive", "_archive")


class Search(Follower):
    """An iteration is a generation, which ``tell`` ends.

    Attributes:
        occupants: For each of the scheduler's archives that keeps elites, by the archive's id.
        samples: The elites that the asking emitter has drawn.
    """

    def __init__(self, session: Session, scheduler: Any) -> None:
        emitters = _emitters(scheduler)
        self._names, settings = _description.operators_of(emitters)
        self.run = session.start(
            "ribs",
            Problem(bounds=_description.bounds_of(emitters), maximize=True),
            settings=_description.scheduler_settings(scheduler) | settings,
        )
        self.occupants: dict[int, Occupants] = {}
        self.samples: list[IntArray] = []
        self._emitters = list(map(id, emitters))
        self._lineages: dict[int, Lineage] = {}
        self._probes: dict[int, IntArray] = {}
        self._unended: list[IntArray] = []
        self._is_described = False

    def begin(self, scheduler: Any, method: str) -> None:
        """The scheduler is about to be asked. The program may have changed its archives."""
        if method == "ask_dqd" and self._unended:
            self.end_generation(scheduler)
        self._lineages = {}
        self.update(scheduler)

    def emitted(self, emitter: Any, method: str, count: int) -> None:
        if count:
            probes = self._probes.get(id(emitter))
            self._lineages[id(emitter)] = lineage_of(emitter, method, count, self.samples, probes)

    def told(self, scheduler: Any, objective: Any, measures: Any, fields: dict[str, Any]) -> None:
        """Record the batch, before pyribs can refuse it."""
        own, self._probes = vars(scheduler), {}
        if not (self.occupants or len(self.run.recorder)):  # it was asked before the trace began
            self.update(scheduler)
        solutions, emitters = own["_cur_solutions"], _emitters(scheduler)
        if list(map(id, emitters)) != self._emitters:
            self._emitters = list(map(id, emitters))
            self._names = _description.operators_of(emitters)[0]
        places = (
            np.flatnonzero(own["_active_arr"]) if "_active_arr" in own else range(len(emitters))
        )
        counts = {place: own["_num_emitted"][place] for place in places}
        is_probing, size = own["_last_called"] == "ask_dqd", len(solutions)
        if is_probing:
            self._probes = dict.fromkeys(self._emitters, np.empty(0, np.int64))
        if not size:
            return
        objective = np.zeros(size) if objective is None else objective
        parents, parentage = np.full((size, 2), -1), np.empty(size, np.int8)
        operators: list[str] = []
        makers, spans = np.empty(size, np.int32), {}
        for place, count in counts.items():
            rows = spans[self._emitters[place]] = slice(len(operators), len(operators) + count)
            lineage = self._lineages.get(self._emitters[place], UNKNOWN)
            operators += [self._names[place]] * count
            parentage[rows], makers[rows] = lineage.parentage, place
            if lineage.parents is not None:
                parents[rows, : len(lineage.parents)] = lineage.parents.T
        if not (self.run.recorder.n_generations or len(self.run.recorder)):
            parentage[parentage == Parentage.UNKNOWN] = Parentage.FOUNDER
        archives, share_names = _archives(scheduler), len(set(self._names)) < len(emitters)
        ids = self.run.record(
            solutions,
            objective,
            parents,
            operators[0] if operators.count(operators[0]) == size else operators,
            parentage=parentage,
            extras=_numbers(fields, size) | ({"emitter": makers} if share_names else {}),
            measures=_description.as_measures(archives[0], measures),
        )
        self._unended.append(ids)
        if is_probing:
            self._probes = {emitter: ids[rows] for emitter, rows in spans.items()}
        self._offer(scheduler, (solutions, objective, measures), ids)

    def update(self, scheduler: Any) -> None:
        """Catch up with the archives."""
        archives = _archives(scheduler)
        known = {id(each): self.occupants.get(id(each)) for each in archives if _store(each)}
        self.occupants = {
            id(each): known[id(each)] or Occupants(each) for each in archives if id(each) in known
        }

        def adopt(batch: Batch) -> IntArray:
            measures = _description.as_measures(archives[0], batch[2])
            ids = self.run.recorder.adopt(*batch[:2], measures=measures)
            self._offer(scheduler, batch, ids)
            return ids

        for archive in archives:
            if occupants := self.occupants.get(id(archive)):
                occupants.update(archive._store, adopt)
                self._is_described &= archive is not archives[0] or not occupants.was_rebuilt

    def end_generation(self, scheduler: Any) -> None:
        recorder, result = self.run.recorder, _archives(scheduler)[0]
        batches, self._unended = self._unended, []
        if not batches:
            return
        if occupants := self.occupants.get(id(result)):
            if not self._is_described:
                recorder.describe_archive(**_description.layout_of(result))
                self._is_described = True
            recorder.generation(occupants.ids)
        else:
            recorder.generation(np.concatenate(batches))

    def _offer(self, scheduler: Any, batch: Batch, ids: IntArray) -> None:
        for archive in _archives(scheduler):
            if occupants := self.occupants.get(id(archive)):
                occupants.offer(archive._store, batch, ids)


def _emitters(scheduler: Any) -> list[Any]:
    own = vars(scheduler)
    return list(own["_emitter_pool"] if "_emitter_pool" in own else own["_emitters"])


def _archives(scheduler: Any) -> list[Any]:
    return [archive for archive in map(vars(scheduler).get, _ROLES) if archive is not None]


def _store(archive: Any) -> bool:
    fields = getattr(vars(archive).get("_store"), "_fields", ())
    return "solution" in fields and "objective" in fields and "measures" in fields


def _numbers(fields: dict[str, Any], size: int) -> dict[str, Any]:
    """The extra fields that are one number for each solution. Others may be whole images."""
    return {
        name: values
        for name, values in fields.items()
        if (type(values) is np.ndarray and values.shape == (size,) and values.dtype.kind in "biuf")
        or (type(values) is list and all(isinstance(v, int | float | np.number) for v in values))
    }
