"""Turning the calls of one objective, in one trace, into genomes and fitness."""

from collections.abc import Callable
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from evotrace._interrupts import pass_on
from evotrace.errors import InputError
from evotrace.model import Array, CaveatCode
from evotrace.recording import Session, Task, as_matrix, gene_key, snapshot
from evotrace.tracing._arguments import Finder, is_batch
from evotrace.tracing._call import Call
from evotrace.tracing._calls import Calls
from evotrace.tracing._fields import fields_of, holder_of, stored_fitness
from evotrace.tracing._joint import Joint, Part
from evotrace.tracing._results import FEWEST_IN_BATCH, Layout, Pairer, as_values
from evotrace.tracing._sites import Place

_MOST_UNREAD = 1000
_CHECKED_FOR_EDITS = 64
_RETURNS_NOTHING = (
    "it returns nothing. Return the fitness or, if the function leaves it on its argument, say "
    "where, as in objective(fitness=lambda individual: individual.score)."
)
#: A method's ``self`` or None, and the other arguments.
Arguments = tuple[Any, tuple[Any, ...], dict[str, Any]]


class Reading(NamedTuple):
    """The user's word on how calls are read."""

    genome: Callable[..., Any] | None
    fitness: Callable[[Any], Any] | None
    layout: Layout
    part: Part | None = None


class _Unread(NamedTuple):
    task: Task
    copy: Any
    members: list[Any] | None
    values: Array
    is_single: bool
    seconds: float
    place: Place
    ended: float


class Reader:
    """A call waits here until it is known which argument is the genome, and that results come."""

    def __init__(self, session: Session, key: str, function: Any, reading: Reading) -> None:
        self._session, self._key, self._function = session, key, function
        self._reading, self._calls = reading, session.state(Calls)
        self._finder, self._pairer = Finder(function, Calls.has_operators), Pairer(reading.layout)
        self._unread: list[_Unread] = []
        self._has_returned = False
        #: Reads the members of a batch one by one, when they are not a table of numbers.
        self._members: Reader | None = None
        self._stored_in: str | None = None
        self._edit_checks = _CHECKED_FOR_EDITS

    def copy(self, arguments: Arguments) -> Any:
        """What is needed of a call's arguments, taken first since the function may change them."""
        if not self._finder.is_settled and self._reading.genome is None:
            copies = self._finder.copies(*arguments)
            self.read()
            return copies
        if self._members is not None:
            return ()
        genes, original = self._genes(arguments)
        return snapshot(genes), holder_of(original) if self._calls.has_operators else None

    def add(
        self, task: Task, arguments: Arguments, copy: Any, result: Any, seconds: float, place: Place
    ) -> None:
        if self._reading.fitness is not None:
            subject = arguments[1][0] if arguments[1] else arguments[0]
            result = self._reading.fitness(subject if result is None else result)
        elif type(result) is not float and type(result) is not int:
            result = self._fitness(arguments, result)
        is_number = isinstance(result, float) or type(result) is int
        if is_number and type(copy) is tuple and copy and self._has_returned and not self._unread:
            call = Call(copy[0], (result,), seconds, place, perf_counter())
            call.holder = copy[1]
            if self._edit_checks and copy[1] is not None:
                self._note_edit(call, arguments)
            if self._reading.part is not None:
                return self._session.state(Joint).add(task, self._reading.part, self._key, call)
            return self._calls.stream(task, self._key, 1, self._function).add((call,), seconds)
        self._has_returned |= result is not None
        values, is_single = as_values(result)
        members = None if is_single or not values.ndim else self._batch(arguments, copy, values)
        if members is not None and (self._members or as_matrix(members, copy=False) is None):
            return self._add_each(task, members, values, seconds / len(members), place)
        self._calls.has_unread = True
        holders = list(map(holder_of, members)) if isinstance(members, list) else None
        self._unread.append(
            _Unread(task, copy, holders, values, is_single, seconds, place, perf_counter())
        )
        return self.finish() if len(self._unread) > _MOST_UNREAD else self.read()

    def read(self, is_forced: bool = False) -> None:
        """Pass on the calls that wait, if they can be read."""
        if self._members is not None:
            self._members.read(is_forced)
        is_settled = self._finder.is_settled or self._reading.genome is not None
        if not (self._unread and self._has_returned and (is_forced or is_settled)):
            return
        with self._session.lock:
            if not (is_settled or self._finder.is_settled):
                self._finder.settle()
            while self._unread:
                self._pass_on(self._unread.pop(0))

    def flush(self) -> None:
        if self._members is not None:
            self._members.flush()
        patience = self._session.patience
        if self._unread and perf_counter() - self._unread[-1].ended >= patience:
            self.read(is_forced=self._finder.may_guess or not patience)

    def finish(self) -> None:
        self.read(is_forced=True)
        if self._unread and not self._has_returned:
            self._unread = []
            self.refuse(InputError(_RETURNS_NOTHING))

    def refuse(self, error: Exception) -> None:
        """A call cannot be recorded."""
        pass_on(error)
        name = self._key.rpartition(":")[0]
        self._session.warn(f"Calls of {name} are not recorded: {error}")
        caveat = CaveatCode.UNSEEN_EVALUATIONS, f"Some calls of {name} could not be recorded."
        with self._session.lock:
            self._pairer.caveats.add(caveat)
            for stream in self._calls.streams.values():
                if stream.key == self._key:
                    stream.note([caveat])

    def _genes(self, arguments: Arguments) -> tuple[Any, Any]:
        if (select := self._reading.genome) is None:
            return self._finder.genes(*arguments)
        owner, args, kwargs = arguments
        genes = select(*args, **kwargs) if owner is None else select(owner, *args, **kwargs)
        return genes, genes

    def _note_edit(self, call: Call, arguments: Arguments) -> None:
        """An objective that repairs its argument leaves other genes in it than it was given."""
        if gene_key(genes := self._genes(arguments)[0]) == gene_key(call.genes):
            self._edit_checks -= 1
        else:
            call.repaired, self._edit_checks = snapshot(genes), -1

    def _fitness(self, arguments: Arguments, result: Any) -> Any:
        """The fitness, if the function left it on an individual or returned it beside one."""
        owner, args, kwargs = arguments
        is_beside = type(result) is tuple and len(result) > 1 and args and result[0] is args[0]
        if is_beside and not isinstance(result[0], float | int):
            return result[1] if len(result) == 2 else result[1:]
        is_given = result is owner or (args and result is args[0] and not np.isscalar(result))
        if not (is_given or result is None) or (self._has_returned and self._stored_in is None):
            return result
        subjects = [*args, *kwargs.values(), owner]
        uses = self._finder.uses(*subjects)
        held = [part for name, part in fields_of(owner).items() if name in uses.read]
        for subject in (*subjects, *held):
            is_many = isinstance(subject, list) and len(subject) > 0
            name = self._stored_in or stored_fitness(subject[0] if is_many else subject, uses)
            if name is not None and name in fields_of(subject[0] if is_many else subject):
                self._stored_in = name
                if is_many:
                    return [fields_of(member)[name] for member in subject]
                return fields_of(subject)[name]
        return result

    def _batch(self, arguments: Arguments, copy: Any, values: Array) -> Any:
        """The genomes, if a list has one for each value."""
        is_sure = self._members is not None or self._reading.layout in (True, "rows")
        if not is_sure and (self._reading.layout is not None or len(values) < FEWEST_IN_BATCH):
            return None
        if not self._finder.is_settled and self._reading.genome is None:
            self._finder.settle_on_batch(copy, len(values))
            if not self._finder.is_settled:
                return None
        members = self._genes(arguments)[0]
        if self._members is not None and not len(values):
            return None
        if self._members is not None and len(members) != len(values):
            raise InputError(f"{len(members)} genomes gave a result of shape {values.shape}.")
        return members if self._members or is_batch(members, len(values)) else None

    def _add_each(
        self, task: Task, members: Any, values: Array, seconds: float, place: Place
    ) -> None:
        if self._members is None:
            reading = Reading(None, None, False, self._reading.part)
            self._members = Reader(self._session, self._key, self._function, reading)
        for member, row in zip(members, values.tolist(), strict=True):
            arguments: Arguments = None, (member,), {}
            self._members.add(task, arguments, self._members.copy(arguments), row, seconds, place)

    def _pass_on(self, unread: _Unread) -> None:
        if not unread.values.size:
            return None
        copy = unread.copy
        genome, holder = copy if type(copy) is tuple else self._finder.pick(copy)
        try:
            rows = list(self._pairer.rows(genome, unread.values, unread.is_single))
        except InputError as error:
            return self.refuse(error)
        share = unread.seconds / len(rows)
        calls = [Call(genes, row, share, unread.place, unread.ended) for genes, row in rows]
        holders = [holder] if rows[0][0] is genome else unread.members or ()
        for call, its in zip(calls, holders, strict=False):
            call.holder = its
        if self._reading.part is not None and len(rows[0][1]) == 1:
            for call in calls:
                self._session.state(Joint).add(unread.task, self._reading.part, self._key, call)
            return None
        stream = self._calls.stream(unread.task, self._key, len(rows[0][1]), self._function)
        if not stream.caveats >= self._pairer.caveats:
            with self._session.lock:
                stream.note(self._pairer.caveats)
        return stream.add(calls, unread.seconds)


class Readers(dict[str, Reader]):
    """A trace's readers, by their objective's key."""

    def __init__(self, session: Session) -> None:
        session.state(Joint)  # first, so that it finishes later

    def flush(self) -> None:
        for reader in list(self.values()):
            reader.flush()

    def finish(self) -> None:
        for reader in list(self.values()):
            reader.finish()
