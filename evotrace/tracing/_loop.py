"""The optimisations that ``log`` follows, one in each thread."""

import threading
from typing import Any

import numpy as np

from evotrace.errors import InputError
from evotrace.model import REJECTS_UNSEEN, CaveatCode, IntArray, Parentage, Run, span
from evotrace.recording import (
    Individual,
    RunBuilder,
    Session,
    Task,
    as_parents,
    gene_key,
    padded,
    take,
)
from evotrace.tracing import _members
from evotrace.tracing._call import Call
from evotrace.tracing._calls import Calls
from evotrace.tracing._generation import Generation, Key, member_keys, survivors
from evotrace.tracing._populations import Populations
from evotrace.tracing._samples import Sample
from evotrace.tracing._sites import Site
from evotrace.tracing._splitter import SPLIT_LATE
from evotrace.tracing._stream import LOOP, RISING, Stream
from evotrace.tracing.breeding import LoggedMembers


class Loops:
    """Each thread's loop."""

    def __init__(self, session: Session) -> None:
        session.state(Calls)  # first, so that it finishes last
        self._session = session
        self._loops: dict[threading.Thread, Loop] = {}  # idents are reused

    def add(self, task: Task, generation: Generation, new_run: bool | None) -> None:
        thread = threading.current_thread()
        streams = [each for each in list(task.state.values()) if isinstance(each, Stream)]
        for stream in streams:
            stream.claim()
        loop, is_late = self._loops.get(thread), False
        if loop is not None and (
            loop.run.is_closed
            or (loop.is_left_by(task, generation) if new_run is None else new_run)
        ):
            is_late = loop.end()
            loop = None
        if loop is None:
            loop = self._loops[thread] = Loop(self._session, task, generation, streams)
            if is_late:
                loop.run.recorder.caveat(CaveatCode.UNSURE_BOUNDARIES, SPLIT_LATE)
        task.state[LOOP] = loop
        loop.add(task, generation, streams)

    def finish(self) -> None:
        for loop in self._loops.values():
            loop.check_direction()


class Loop:
    """One optimisation, and its previous population.

    If an ``objective`` has evaluated its members, that function's calls are the run's rows.
    """

    def __init__(
        self, session: Session, task: Task, first: Generation, streams: list[Stream]
    ) -> None:
        self._session, self._task = session, task
        self._populations = Populations(first.sample)
        self._width = first.fitness.shape[1]
        self._opening: Site | None = first.site
        self._opens_with_parents = first.parents is not None
        self._later: Site | None = None
        self._sites: set[Site] = set()
        self._calls_elsewhere = self._calls_with_parents = self._calls_in_task = 0
        self._ids: IntArray = np.empty(0, np.int64)
        self._keys: list[Key] = []
        self._trusts_parents, self._had_survivors = True, False
        self._declared, self._first_count = 0, first.evaluations or 0
        self._bred: LoggedMembers | None = None
        self._stream = next((each for each in streams if _members.explains(each, first)), None)
        self.run: RunBuilder
        if self._stream is not None:
            self.run = self._stream.join()
            return
        self.run = session.start("log")
        self.run.recorder.caveat(*REJECTS_UNSEEN)
        continued = self.run.recorder.continued_run(
            first.genomes, first.fitness, first.constraints, first.parents
        )
        if continued is not None:
            self._follow(continued, first.keys)
        #: Whether an objective that has yet to be called may turn out to be this loop's.
        self._is_open_to_calls = not any(stream.calls_since_log() for stream in streams)

    def offer(self, stream: Stream, call: Call) -> RunBuilder | None:
        """This run, for an objective whose first call seems to be of this loop's next child."""
        if self._stream is not None or not self._is_open_to_calls or self.run.is_closed:
            return None
        is_member = gene_key(call.genes) in {genes for genes, _ in self._keys}
        is_alike = Sample.of([call.genes], [0.0]).is_like(self._populations.last)
        if is_member or not is_alike or stream.width != self._width:
            return None
        self._stream = stream
        self.run.recorder.withdraw(REJECTS_UNSEEN.message)
        return self.run

    def is_left_by(self, task: Task, generation: Generation) -> bool:
        """Whether this population starts another optimisation."""
        count = generation.evaluations
        if count is not None and count <= self._first_count < self._declared:
            return True  # it counts its calls from the start again
        distinct = set(generation.keys)
        kept = len(distinct.intersection(self._keys))
        if 2 * kept >= len(distinct):
            return False
        site, has_parents = generation.site, generation.parents is not None
        if task is not self._task and self._calls_in_task >= 2 and not (kept or has_parents):
            return True
        if self._calls_elsewhere >= 2 and self._is_opening(generation):
            return True
        if has_parents:
            return False
        # Another algorithm's founders come from a line that this one has never reached.
        if self._calls_with_parents >= 2 and site not in self._sites:
            return True
        if 4 * kept < len(distinct) and generation.sample.is_small_space:
            kept = 0  # as many may be there by chance
        return not kept and self._populations.is_left_by(generation.sample, self._had_survivors)

    def end(self) -> bool:
        """Close the run. Say whether it has taken calls that belong to the next."""
        if self.run.is_closed:
            return False
        self.check_direction()
        is_late = self._stream is not None and bool(self._stream.unlogged)
        if is_late:
            self.run.recorder.caveat(CaveatCode.UNSURE_BOUNDARIES, SPLIT_LATE)
        if self._stream is not None:
            self._stream.start_over()
        self.run.close()
        return is_late

    def check_direction(self) -> None:
        populations, recorder = self._populations, self.run.recorder
        is_long = recorder.n_generations >= 5 and self._width == 1 and not self.run.is_closed
        is_rising = is_long and populations.last.trend_since(populations.first) > 0
        if is_rising and not recorder.knows_direction:
            recorder.caveat(CaveatCode.UNSURE_DIRECTION, RISING)

    def add(self, task: Task, generation: Generation, streams: list[Stream]) -> None:
        rows, ends = self._parents(generation)
        for stream in streams if self._stream is None else ():
            stream.drain()  # which may bring it here, by `offer`
        kept = survivors(generation.keys, self._keys, rows, ends)
        if self._stream is None and Calls.has_operators and not streams:
            ids = self._record_bred(task, generation, kept, rows, ends)
        elif self._stream is None:
            ids = self._record(generation, kept, rows, ends)
        else:
            ids = self._link(self._stream, generation, kept, rows, ends)
        self.run.population(ids, evaluations=self._evaluations(generation, streams))
        if len(self._ids):
            self._populations.add(generation.sample)
        self._ids, self._keys, self._trusts_parents = ids, generation.keys, True
        self._had_survivors = bool(kept.max() >= 0)
        is_opening = self._is_opening(generation)
        if not is_opening:
            self._later = self._later or generation.site
        elif self._calls_elsewhere:
            self._opening = None  # a line that recurs is part of the loop
        self._calls_elsewhere = 0 if is_opening else self._calls_elsewhere + 1
        self._calls_with_parents = 0 if generation.parents is None else self._calls_with_parents + 1
        self._calls_in_task = self._calls_in_task + 1 if task is self._task else 1
        self._task = task
        self._sites.add(generation.site)

    def _is_opening(self, generation: Generation) -> bool:
        site, opening = generation.site, self._opening
        if opening is None or (generation.parents is not None) != self._opens_with_parents:
            return False
        return site is opening or (self._later is not None and site.repeats(opening, self._later))

    def _follow(self, run: Run, keys: list[Key]) -> None:
        """Take a resumed run's last population as the previous one."""
        if not run.n_generations:
            return
        ids = self._ids = run.population(-1)
        self._keys = member_keys(run.genomes[ids], run.fitness[ids], run.constraints[ids])
        # After a crash the checkpoint may be older. A survivor born last shows that it is not.
        is_newest = run.born[run.first_seen[ids]] == run.n_generations - 1
        newest = {key for key, is_new in zip(self._keys, is_newest, strict=True) if is_new}
        self._trusts_parents = run.status == "finished" or not newest.isdisjoint(keys)

    def _parents(self, generation: Generation) -> tuple[IntArray, IntArray]:
        """Each member's parents end to end, as rows of the previous population."""
        parents, count = generation.parents, len(generation.keys)
        if parents is not None and not self._trusts_parents:
            self._session.warn(
                "The first resumed generation's parents are recorded as unknown. To link them, "
                "log the restored population before breeding from it."
            )
            parents = None
        if not len(self._ids) and self.run.recorder.n_generations:
            parents = None  # this is a stored population, logged again
        rows, ends, highest = as_parents(parents, count)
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
        return rows, ends

    def _record(
        self,
        generation: Generation,
        kept: IntArray,
        rows: IntArray,
        ends: IntArray,
        lineage: dict[str, Any] | None = None,
    ) -> IntArray:
        """Store the new members. Give the ids of all."""
        ids = np.append(self._ids, -1)[kept]
        new = np.flatnonzero(kept < 0)
        if len(new):
            lineage = lineage or {
                "parents": padded(self._ids[rows], np.diff(ends, prepend=0)) if len(rows) else None,
                "operator": generation.operator,
                "parentage": None if self._trusts_parents else Parentage.UNKNOWN,
            }
            ids[new] = self.run.record(
                generation.genomes if len(new) == len(ids) else take(generation.genomes, new),
                generation.fitness[new],
                constraints=take(generation.constraints, new),
                extras={name: take(values, new) for name, values in generation.extras.items()},
                **{name: take(values, new) for name, values in lineage.items()},
            )
        return ids

    def _record_bred(
        self, task: Task, generation: Generation, kept: IntArray, rows: IntArray, ends: IntArray
    ) -> IntArray:
        """As ``_record``, with the parents that the operators show where none are given."""
        bred = self._bred = self._bred or LoggedMembers(self.run, len(kept))
        if task.state.get(LoggedMembers) is not bred:
            task.state[LoggedMembers] = bred
            self._session.state(Calls).n_streams += 1
        calls = bred.follow(task, generation.members, generation.fitness, generation.place)
        is_bred = generation.parents is None and any(call.operators for call in calls)
        lineage = bred.lineage(calls) if is_bred else None
        ids = self._record(generation, kept, rows, ends, lineage)
        bred.written(calls, ids)
        return ids

    def _link(
        self, stream: Stream, generation: Generation, kept: IntArray, rows: IntArray, ends: IntArray
    ) -> IntArray:
        """Find the new members among the objective's calls. Give the ids of all."""
        previous = [Individual() for _ in self._ids]
        for member, row in zip(previous, self._ids.tolist(), strict=True):
            member.run, member.id = self.run, row
        members: list[Any] = [previous[row] if row >= 0 else None for row in kept.tolist()]
        families = [[previous[row] for row in rows[span(ends, k)]] for k in range(len(members))]
        calls, old_values = _members.calls_by_genes(stream), {values for _, values in self._keys}
        _members.link(self.run, calls, generation, members, families, old_values)
        stream.drain(may_split=False)
        self.run.extend([member for member in dict.fromkeys(members) if member.run is None])
        self.run.flush()
        return np.array([member.id for member in members], np.int64)

    def _evaluations(self, generation: Generation, streams: list[Stream]) -> int | None:
        """The run's calls so far, if its rows are not all of them and they are known."""
        count = generation.evaluations
        if count is None and self._stream is None and len(streams) == 1:
            # The objective gave other genomes or values, but its calls can be counted.
            count = self._declared + streams[0].count_since_log()
        for stream in streams:
            stream.mark_logged()
        if count is None:
            return None
        self.run.recorder.withdraw(REJECTS_UNSEEN.message)
        self._declared = count
        return count
