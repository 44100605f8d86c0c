"""``log``: one line per generation in a hand-written loop."""

import sys
import threading
from collections.abc import Hashable, Mapping
from types import CodeType
from typing import Any, NamedTuple

import numpy as np

from evotrace.errors import InputError
from evotrace.model import FloatArray, IntArray, Run, span
from evotrace.recording import Parentage, Session, _checks, current_session
from evotrace.recording._encode import Encoder, as_matrix


def log(
    population: Any,
    fitness: Any,
    parents: Any = None,
    operator: Any = None,
    constraints: Any = None,
    *,
    extras: Mapping[str, Any] | None = None,
    new_run: bool | None = None,
) -> None:
    """Record one generation of a hand-written loop. Does nothing outside a trace.

    A member whose genome, fitness and constraints equal those of a member of the previous
    population is a survivor, and is not stored again.

    Args:
        population: The genomes, as an array or a sequence. They are copied.
        fitness: ``(n,)`` or ``(n, objectives)``.
        parents: For each member, rows of the previous population; -1 or None for none.
        operator: A name, or for each member a name, a tuple of names or None.
        constraints: ``(n,)`` or ``(n, constraints)``; at most 0 is feasible.
        extras: Columns of your own, each with one value per member.
        new_run: Whether this population starts another optimisation. By default it does when
            the program is back at its first ``log`` call, or stops giving parents.
    """
    session = current_session()
    if session is None:
        return
    population = _checks.as_batch(population, "population")
    if not len(population):
        raise InputError("population is empty; expected at least one genome.")
    matrix = as_matrix(population)
    genomes = population if matrix is None else matrix
    fitness = _checks.as_table(fitness, "fitness", len(genomes), None)
    if constraints is not None:
        constraints = _checks.as_table(constraints, "constraints", len(genomes), None)
    caller = sys._getframe().f_back or sys._getframe()
    site = _Site(caller.f_code, caller.f_lineno, parents is not None)

    loops, thread = session.state(_Loops), threading.current_thread()  # idents are reused
    loop = loops.get(thread)
    keys = loops.keys_of(genomes, fitness, constraints)
    if loop is not None and (loop.has_restarted(site, keys) if new_run is None else new_run):
        loop.recorder.close()
        loop = None
    if loop is None:
        loop = loops[thread] = _Loop(session, site)
        if (run := loop.recorder.continued_run(genomes, fitness, constraints)) is not None:
            loop.follow(run, loops, keys)
    loop.add(site, keys, genomes, fitness, parents, operator, constraints, extras or {})


class _Site(NamedTuple):
    """Where ``log`` was called, and how."""

    code: CodeType
    line: int
    has_parents: bool


class _Loops(dict[threading.Thread, "_Loop"]):
    """Each thread's loop."""

    def __init__(self, session: Session) -> None:
        self._encoder = Encoder()

    def keys_of(
        self, genomes: Any, fitness: FloatArray, constraints: FloatArray | None
    ) -> list[Hashable]:
        values = fitness if constraints is None else np.hstack([fitness, constraints])
        values = np.where(np.isnan(values), np.nan, values + 0.0)
        as_bytes = values.view(f"V{values[0].nbytes}").ravel().tolist()
        return list(zip(self._encoder.keys(genomes), as_bytes, strict=True))


class _Loop:
    """One optimisation, and its previous population."""

    def __init__(self, session: Session, site: _Site) -> None:
        self.recorder = session.new_run("log")
        self._session = session
        self._first_site = site
        self._calls_elsewhere = 0
        self._calls_with_parents = 0
        self._sites: set[_Site] = set()
        self._ids: IntArray = np.empty(0, np.int64)
        self._keys: list[Hashable] = []
        self._trusts_parents = True

    def has_restarted(self, site: _Site, keys: list[Hashable]) -> bool:
        is_back = site == self._first_site and self._calls_elsewhere >= 2
        # Another algorithm's founders come from a line that this one has never reached.
        is_another = self._calls_with_parents >= 2 and site not in self._sites
        if not (is_back or (is_another and not site.has_parents)):
            return False
        return 2 * len(set(keys) & set(self._keys)) < len(set(keys))

    def follow(self, run: Run, loops: _Loops, keys: list[Hashable]) -> None:
        """Take a resumed run's last population as the previous one."""
        if not run.n_generations:
            return
        ids = self._ids = run.population(-1)
        self._keys = loops.keys_of(run.genomes[ids], run.fitness[ids], run.constraints[ids])
        # After a crash the checkpoint may be older. A survivor born last shows that it is not.
        is_newest = run.born[run.first_seen[ids]] == run.n_generations - 1
        newest = {key for key, is_new in zip(self._keys, is_newest, strict=True) if is_new}
        self._trusts_parents = run.status == "finished" or not newest.isdisjoint(keys)

    def add(
        self,
        site: _Site,
        keys: list[Hashable],
        genomes: Any,
        fitness: FloatArray,
        parents: Any,
        operator: Any,
        constraints: FloatArray | None,
        extras: Mapping[str, Any],
    ) -> None:
        count = len(keys)
        if parents is not None and not self._trusts_parents:
            self._session.warn(
                "The first resumed generation's parents are recorded as unknown. To link them, "
                "log the restored population before breeding from it."
            )
            parents = None
        rows, ends, highest = _checks.as_parents(parents, count)
        if not len(self._ids) and self.recorder.n_generations:
            # This is a stored population, logged again.
            rows, ends, highest = _checks.as_parents(None, count)
        if highest >= 0 and not len(self._ids):
            raise InputError(
                "parents are rows of the previous population, and this run has none yet. Log the "
                "first population too, without parents."
            )
        if highest >= len(self._ids):
            raise InputError(
                f"parents holds row {highest}, but the previous population had "
                f"{len(self._ids)} members."
            )
        ids = self._survivors(keys, rows, ends)
        new = np.flatnonzero(ids < 0)
        if len(new):
            ids[new] = self.recorder.evaluated(
                _checks.take(genomes, new),
                fitness[new],
                _padded(self._ids[rows], ends)[new] if len(rows) else None,
                _per_member(operator, "operator", count, new),
                _checks.take(constraints, new),
                parentage=None if self._trusts_parents else Parentage.UNKNOWN,
                extras={name: _per_member(v, name, count, new) for name, v in extras.items()},
            )
        self.recorder.generation(ids)
        self._ids, self._keys, self._trusts_parents = ids, keys, True
        self._calls_elsewhere = 0 if site == self._first_site else self._calls_elsewhere + 1
        self._calls_with_parents = self._calls_with_parents + 1 if site.has_parents else 0
        self._sites.add(site)

    def _survivors(self, keys: list[Hashable], parents: IntArray, ends: IntArray) -> IntArray:
        """Each member's id if it survived, and -1 if it is new."""
        ids = np.full(len(keys), -1)
        twins: dict[Hashable, list[int]] = {}
        for row, key in enumerate(self._keys):
            twins.setdefault(key, []).append(row)
        for k, key in enumerate(keys):
            if (rows := twins.get(key)) is None:
                continue
            listed = parents[span(ends, k)].tolist() if len(parents) else []
            # A child that merely equals an unrelated member is a new individual.
            for row in (*listed, k):
                if row < len(self._keys) and self._keys[row] == key:
                    ids[k] = self._ids[row]
                    break
            else:
                if not listed:
                    ids[k] = self._ids[rows.pop() if len(rows) > 1 else rows[0]]
        return ids


def _padded(parents: IntArray, ends: IntArray) -> IntArray:
    counts = np.diff(ends, prepend=0)
    table = np.full((len(ends), counts.max()), -1)
    table[np.arange(counts.max()) < counts[:, None]] = parents
    return table


def _per_member(values: Any, name: str, count: int, new: IntArray) -> Any:
    if values is None or isinstance(values, str):
        return values
    values = _checks.as_batch(values, name)
    if len(values) != count:
        raise InputError(f"{name} has {len(values)} entries; expected {count}, one per member.")
    return _checks.take(values, new)
