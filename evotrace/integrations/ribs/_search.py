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
        own, emitters = vars(scheduler), _emitters(scheduler)
        if not self.occupants:  # it may have been asked before the trace began
            self.update(scheduler)
        if list(map(id, emitters)) != self._emitters:
            self._emitters = list(map(id, emitters))
            self._names = _description.operators_of(emitters)[0]
        places = own["_active_arr"].nonzero()[0] if "_active_arr" in own else range(len(emitters))
        counts = {place: own["_num_emitted"][place] for place in places}
        solutions, ids = own["_cur_solutions"], np.empty(0, np.int64)
        if size := len(solutions):
            objective = np.zeros(size) if objective is None else objective
            extras = _numbers(fields, size)
            if len(set(self._names)) < len(emitters):
                extras["emitter"] = np.repeat(list(counts), list(counts.values()))
            ids = self.run.record(
                solutions,
                objective,
                **self._lineage(counts, size),
                extras=extras,
                measures=_description.as_measures(_archives(scheduler)[0], measures),
            )
            self._unended.append(ids)
            self._offer(scheduler, (solutions, objective, measures), ids)
        self._probes = {}
        if own["_last_called"] == "ask_dqd":
            batches = np.split(ids, np.cumsum(list(counts.values()))[:-1])
            self._probes = dict(zip(self._emitters, batches, strict=True))

    def update(self, scheduler: Any) -> None:
        """Catch up with the archives."""
        archives, known = _archives(scheduler), self.occupants
        if list(known) != list(map(id, archives)):
            keeping = filter(_keeps_elites, archives)
            self.occupants = {id(each): known.get(id(each)) or Occupants(each) for each in keeping}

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

    def _lineage(self, counts: dict[int, int], size: int) -> dict[str, Any]:
        """Parents, parentage and operators, from how many solutions each emitter gave."""
        given = [
            (self._names[place], count, self._lineages.get(self._emitters[place], UNKNOWN))
            for place, count in counts.items()
            if count
        ]
        columns: dict[str, Any]
        if len(given) == 1:
            name, _, (parentage, parents) = given[0]
            columns = {"operator": name, "parentage": parentage, "parents": parents}
        else:
            table, kinds, names = np.full((size, 2), -1), np.empty(size, np.int8), list[str]()
            for name, count, (parentage, parents) in given:
                rows = slice(len(names), len(names) + count)
                kinds[rows] = parentage
                names += [name] * count
                if parents is not None:
                    table[rows, : parents.shape[1]] = parents
            columns = {"operator": names, "parentage": kinds, "parents": table}
        if not len(self.run.recorder):
            is_unknown = np.equal(columns["parentage"], Parentage.UNKNOWN)
            columns["parentage"] = np.where(is_unknown, Parentage.FOUNDER, columns["parentage"])
        return columns

    def _offer(self, scheduler: Any, batch: Batch, ids: IntArray) -> None:
        for archive in _archives(scheduler):
            if occupants := self.occupants.get(id(archive)):
                occupants.offer(archive._store, batch, ids)


def _emitters(scheduler: Any) -> list[Any]:
    own = vars(scheduler)
    return list(own["_emitter_pool"] if "_emitter_pool" in own else own["_emitters"])


def _archives(scheduler: Any) -> list[Any]:
    return [archive for archive in map(vars(scheduler).get, _ROLES) if archive is not None]


def _keeps_elites(archive: Any) -> bool:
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
