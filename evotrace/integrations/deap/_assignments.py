"""What giving a fitness its values means: a call's result, a copy, a rescaling or an evaluation."""

import math
import sys
from time import perf_counter
from types import FrameType
from typing import Any

from evotrace.integrations.deap import _calls, _doubts, _variables
from evotrace.integrations.deap._lineage import NOBODY, UNKNOWN, State
from evotrace.integrations.deap._loop import Loop
from evotrace.integrations.deap._tracker import current_loop, last_loop
from evotrace.model import Mark
from evotrace.recording import SLOW_SECONDS, shielded

_MOST_READS = 4096
_NO_OWNER = (
    "A DEAP fitness was given values, but no individual has it as its `fitness` attribute, so "
    "that evaluation was not recorded."
)


def values_property(original: Any) -> property:
    """The patch on ``Fitness.values``, which runs for every individual."""
    read, write, delete = original.fget, original.fset, original.fdel
    # Values that were read from a fitness are a copy of it, and no evaluation.
    reads: dict[int, tuple[Any, Any]] = {}

    def get_values(fitness: Any) -> Any:
        values = read(fitness)
        if len(reads) > _MOST_READS:
            reads.clear()
        reads[id(values)] = values, fitness.wvalues
        return values

    def set_values(fitness: Any, values: Any) -> None:
        before = fitness.wvalues
        write(fitness, values)
        known = last_loop().known
        if (row := known.get(id(fitness), NOBODY)[1]).fitness is values:
            wvalues = fitness.wvalues
            known[id(wvalues)] = wvalues, row
            known.pop(id(fitness), None)
            row.is_open = False
        elif (loop := current_loop()) is not None:
            with shielded(loop.session), loop.session.lock:
                _assigned(loop, fitness, values, before, reads, sys._getframe(1))

    def delete_values(fitness: Any) -> None:
        known = last_loop().known
        if id(fitness) not in known and (entry := known.get(id(fitness.wvalues))):
            known[id(fitness)] = fitness, entry[1]
            last_loop().has_invalidated = True
        delete(fitness)

    return property(get_values, set_values, delete_values, original.__doc__)


def violated(loop: Loop, fitness: Any, frame: FrameType) -> None:
    """A ``ConstrainedFitness`` was told its violations. An infeasible one never gets values."""
    individual, violation = (
        loop.tracker.owners.reachable(fitness, frame),
        _calls.violation_of(fitness),
    )
    if (species := loop.lineage.species_of(individual)) is None or loop.outer is not None:
        return
    state = loop.lineage.state_of(individual, species)
    if state.fitness is not None and (fitness.wvalues or state.is_open):
        state.amend("constraints", violation)
    elif violation[0] and (draft := _calls.draft_for(loop, state, individual, False)):
        _calls.add(loop, draft, individual, (math.nan,) * len(species.weights), Mark.SKIPPED)


def _assigned(
    loop: Loop, fitness: Any, given: Any, before: Any, reads: Any, frame: FrameType
) -> None:
    """``before`` are the weighted values that the fitness had until now."""
    if (outer := loop.outer) is not None and outer.subject is fitness:
        outer.assigned = given
        return None
    if outer is not None and outer.subject is _calls.SEVERAL and not loop.is_own:
        loop, outer.has_unseen_subjects = outer, True
    lineage, owners = loop.lineage, loop.tracker.owners
    _, last = lineage.known.get(id(fitness)) or lineage.known.get(id(before)) or (None, None)
    _, source = lineage.known.get(id(reads.get(id(given), (0, 0))[1])) or (None, None)
    if last is not None and last.is_open and source is None:
        return _claim(loop, fitness, given, last)
    is_child = last is not None and last.fitness is None and last.operators
    # It is a copy or is being restored, unless the values score a member of another species.
    if source is not None and not is_child:
        species = lineage.species_of(owners.nearby(fitness, frame))
        if species in (None, source.species):
            return lineage.assign(fitness, last if last and last.genes == source.genes else source)
    if _variables.module_of(frame) == "deap.base":
        return None  # it is being made, and has no owner yet
    individual = owners.reachable(fitness, frame)
    if (species := lineage.species_of(individual)) is None:
        return None if loop.tracker.runs or id(given) in reads else loop.session.warn(_NO_OWNER)
    if (values := species.values_of(given)) is not None:
        state = lineage.state_of(individual, species, before)
        was_read = bool(before) and next(reversed(reads.values()), (0, 0))[1] is before
        row = _from_a_worker(loop, individual, state, values)
        if row := row or _row_for(loop, individual, state, given, values, before, was_read):
            lineage.assign(fitness, row)
    return None


def _claim(loop: Loop, fitness: Any, given: Any, row: State) -> None:
    """The result of the individual's last call, perhaps with a penalty. That is what counts."""
    values = row.species.values_of(given)
    first = row.parents[0] if row.is_repeat else row
    if first.is_open and values != row.fitness and values == first.fitness:
        return None  # it is in its list twice, and this is the first result
    loop.results.pop(id(given), None)
    if values and row.home is not None and row not in loop.arguments:
        row.home.rescaling.assigned(row, values)
    else:
        row.amend("fitness", values or row.fitness)
    return loop.lineage.assign(fitness, row)


def _from_a_worker(loop: Loop, individual: Any, state: State, values: Any) -> State | None:
    tracker, inbox, run = loop.tracker, loop.tracker.inbox, loop.current(state.species)
    row = inbox.claim(state, values) if inbox.has_mail else None
    if row is None and (inbox.has_mail or not (tracker.pending or (run and run.generations.burst))):
        loop.session.collect()
        row = inbox.claim(state, values) if inbox.has_mail else None
    if row is not None:
        row.genes = state.genes
        row.amend("fitness", values)
        if row in inbox.waiting:
            tracker.deliver(loop, row, state, individual)
        elif state.fitness is None and state.parents and row.parentage is UNKNOWN:
            row.operators, row.parentage = state.operators, state.parentage
            row.amend("parents", state.parents)
    return row


def _row_for(
    loop: Loop, individual: Any, state: State, given: Any, values: Any, before: Any, was_read: bool
) -> State | None:
    """The row of an individual that no call of the objective was given."""
    tracker = loop.tracker
    _, seconds, copy = loop.results.pop(id(given), (None, None, None))
    if copy is not None and not copy.is_open:
        seconds = copy = None  # that result has been assigned, so it comes from a cache
    elif copy is not None and copy in tracker.pending[-_MOST_READS:]:
        tracker.pending.remove(copy)  # the objective was given a decoded copy
    elif copy is not None and copy.home is not None and copy.home.is_held(copy):
        copy.home.drop_held(copy)
    elif copy is not None:
        if copy.genes != state.genes and copy.home is not None:
            copy.home.output.doubt(_doubts.SCORED_A_COPY)
        copy.genes = state.genes
        return copy
    if seconds is None and tracker.pending and tracker.pending[-1].seconds and loop.is_own:
        tracker.commit()  # for the run to know of those calls
    run = state.home or loop.current(state.species)
    if run is not None and (seconds is not None or loop.has_unseen_subjects):
        claimed = run.trials.claim(given, values, is_new=state.fitness is None)
        seconds = seconds or claimed
    is_hit = run is not None and seconds is None and run.memo.is_hit(state, given)
    if is_hit and state.fitness is not None:
        return state
    if state.fitness is not None and seconds is None:
        if (run and run.sees_calls) or was_read or loop.is_in_toolbox:
            return state  # a rescaling, or a look-up of what it already had
        if run and before and values != state.fitness and not loop.has_unseen_subjects:
            run.output.doubt(_doubts.REASSIGNED)
    is_edit = bool(before) and seconds is None  # and no result of a local search
    if (draft := _calls.draft_for(loop, state, individual, is_edit)) is None:
        return None
    marks, run, draft.seconds = 0, draft.home, seconds
    if is_hit:
        marks = Mark.CACHED
    elif run is not None and seconds is None and run.sees_calls:
        if run.has_evaluated(draft, values):
            marks = Mark.CACHED
        elif draft in tracker.inbox.sent:  # a map that reports nothing has evaluated it
            run.sees_calls = False
        elif not loop.has_unseen_subjects:
            marks = Mark.SKIPPED
    _calls.add(loop, draft, individual, values, marks)
    if run is not None and seconds is None and not (marks or run.sees_calls):
        run.memo.add(draft)
    tracker.is_slow |= seconds is None and perf_counter() - loop.last_assigned > SLOW_SECONDS
    if tracker.is_slow or len(tracker.pending) > _MOST_READS:
        tracker.commit()
    loop.last_assigned = perf_counter()
    return draft
