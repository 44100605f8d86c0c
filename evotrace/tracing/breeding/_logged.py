"""Parents from operators for a loop that has ``log``, and no ``objective``."""

from collections.abc import Sequence
from typing import Any

from evotrace.model import FloatArray, IntArray, Parentage
from evotrace.recording import RunBuilder, Task, lineage_columns, snapshot
from evotrace.tracing._call import Call
from evotrace.tracing._fields import holder_of
from evotrace.tracing._sites import Place
from evotrace.tracing.breeding._habits import Habits
from evotrace.tracing.breeding._pedigree import Pedigree


class LoggedMembers:
    """Follows the members of each population as if they had just been scored."""

    key = ""

    def __init__(self, run: RunBuilder, size: int) -> None:
        self.session, self._run = run.session, run
        self.pedigree = Pedigree(4 * size, size)
        self._habits = Habits(run.recorder)

    def follow(
        self, task: Task, members: Sequence[Any], fitness: FloatArray, place: Place
    ) -> list[Call]:
        """Give each member's lineage. Pass the result to ``written`` once they have their ids."""
        self.add_stand_ins()
        calls = []
        for member, values in zip(members, fitness.tolist(), strict=True):
            calls.append(call := Call(snapshot(member), values, 0.0, place, 0.0))
            call.holder = holder_of(member)
            self.pedigree.scored(call, task)
        if (phase := calls[0].phase) is not None:
            self._habits.uses += phase.uses
            self._habits.count(0, sees_all=False)  # a rejected child would seem to be dropped
        for call in calls:
            call.phase = None
        return calls

    def lineage(self, calls: list[Call]) -> dict[str, Any]:
        """The recorder's columns. A member that no operator made may have been made inline."""
        for call in calls:
            if not call.operators:
                call.parents, call.parentage = (), Parentage.UNKNOWN
        self._run.flush()
        return lineage_columns(calls, self._run, Parentage.UNKNOWN)

    def written(self, calls: list[Call], ids: IntArray) -> None:
        for call, row in zip(calls, ids.tolist(), strict=True):
            call.run, call.id, call.parents = self._run, row, ()

    def add_stand_ins(self) -> None:
        self._run.extend(self.pedigree.stand_ins)
        self.pedigree.stand_ins = []
