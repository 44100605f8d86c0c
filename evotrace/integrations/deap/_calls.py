"""Calls of ``toolbox.evaluate``. Each one on a single individual is a row."""

from collections.abc import Callable
from itertools import islice
from operator import is_
from time import perf_counter
from typing import Any

from evotrace._interrupts import pass_on
from evotrace.integrations.deap import _variables
from evotrace.integrations.deap._genomes import fitness_of, is_genome, is_population, plain
from evotrace.integrations.deap._lineage import NOBODY, PARTIAL, State, likeliest
from evotrace.integrations.deap._loop import Loop
from evotrace.integrations.deap._tracker import current_loop, last_loop, set_loop
from evotrace.integrations.deap._uses import breeding
from evotrace.model import Mark
from evotrace.recording import (
    IN_OBJECTIVE,
    SLOW_SECONDS,
    call_objective,
    current_scope,
    own_lines,
    set_scope,
    shielded,
)

#: The subject of a call that has no one individual.
SEVERAL = object()
_BATCH = 4
_MOST_RESULTS = 100_000


def watching(objective: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap the objective. The usual call, on a draft, is spelt out for speed."""

    def evaluate(*args: Any, **kwargs: Any) -> Any:
        loop = last_loop()
        if len(args) != 1 or type(individual := args[0]) is not loop.usual or kwargs:
            return _call(objective, args, kwargs)
        loop.subject = fitness = getattr(individual, "fitness", None)
        row = loop.known.get(id(fitness), NOBODY)[1]
        if row.home is not loop.run or row.fitness is not None:
            return _call(objective, args, kwargs)
        scope = current_scope()
        try:
            set_loop(loop.inner)  # type: ignore[arg-type]
            set_scope(IN_OBJECTIVE)
            started = perf_counter()
            result = objective(individual)
            row.seconds = perf_counter() - started
        finally:
            set_loop(loop)
            set_scope(scope)
        try:
            copier = row.species.copier
            if row.genes != copier.copy(individual):  # by the objective, or by an inline edit
                row.parentage = PARTIAL if row.parents else row.parentage
            elif (
                row.seconds < SLOW_SECONDS
                and loop.assigned is None
                and (
                    (
                        type(result) is tuple
                        and len(result) == 1 == len(row.species.weights)
                        and type(result[0]) is float
                    )
                    or row.species.values_of(result) is result is not None
                )
            ):
                row.genome = row.genes if copier.freeze is None else copier.freeze(row.genes)
                row.fitness, row.is_open = result, True
                loop.tracker.pending.append(row)
                return result
            _after(loop, row, individual, result, row.seconds)
        except Exception as fault:
            loop.session.report(fault)
        return result

    return evaluate


def _call(objective: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if (loop := current_loop()) is None:
        return objective(*args, **kwargs)
    draft, inner = None, loop.inner or loop.nested()
    with shielded(loop.session), loop.session.lock:
        draft = _before(loop, args, kwargs)
    try:
        set_loop(inner)
        result, seconds = call_objective(objective, *args, **kwargs)
    finally:
        set_loop(loop)
    with shielded(loop.session):
        if draft is None:
            _after_several(loop, args, result, seconds)
        else:
            _after(loop, draft, args[0], result, seconds)
    return result


def _before(loop: Loop, args: tuple[Any, ...], kwargs: dict[str, Any]) -> State | None:
    """The draft that the call will score. The objective may change its argument."""
    tracker, lineage, individual = loop.tracker, loop.lineage, args[0] if args else None
    if tracker.is_slow or len(tracker.pending) > 2 * lineage.sweep_at:
        tracker.commit()
    species, others = lineage.species_of(individual), (*args[1:], *kwargs.values())
    loop.assigned = None
    # A call with more may score a rival, or the winner on test data. An assignment will tell.
    has_rivals = any(fitness_of(each) is not None or is_population(each) for each in others)
    if species is None or has_rivals or (others and args[0].fitness.wvalues):
        loop.subject = SEVERAL if loop.is_own or not loop.depth else None
        return None
    loop.subject = args[0].fitness
    if loop.outer is not None and loop.outer.subject is loop.subject:
        return None
    state = lineage.state_of(individual, species)
    if others and state.is_open and _is_further_case(loop, state, others):
        if state.home is not None:  # another part of its evaluation, such as a second load case
            state.home.output.n_further_calls += 1
        return None
    draft = draft_for(loop, state, individual, bool(loop.subject.wvalues))
    if others and draft:
        loop.arguments[draft] = others
    is_plain = not (species.is_edited or species.is_constrained or tracker.columns)
    if draft and draft.home and loop.is_own and is_plain and not draft.home.is_held(draft):
        loop.usual = type(individual)
    return draft


def _is_further_case(loop: Loop, row: State, others: tuple[Any, ...]) -> bool:
    """Whether it has just been scored with other arguments, alone or with its whole batch."""
    if all(map(is_, others, earlier := loop.arguments.get(row, others))):
        return False
    batch = (each for each in reversed(loop.arguments.values()) if all(map(is_, each, earlier)))
    return row is next(reversed(loop.arguments)) or len(list(islice(batch, _BATCH))) == _BATCH


def draft_for(loop: Loop, state: State, individual: Any, had_fitness: bool) -> State | None:
    """The next evaluation of an individual in this state. None if it is a part of another."""
    tracker = loop.tracker
    draft = state if state.fitness is None else state.successor(state.genes)
    run = tracker.home_of(loop, draft, individual)
    if run is None and loop.depth:
        return None
    draft.home = run
    if run is None:
        return draft
    run.has_surrogate |= state.marks == Mark.SKIPPED
    is_edited = draft is state and draft.parents and not draft.operators
    if run.is_breeding:
        loop.has_invalidated = False
    elif is_edited and (loop.has_invalidated or had_fitness):
        # No operator has shown when it was bred. A `del` says that it was just now.
        breeding(loop, draft.parents[0], individual, is_sure=loop.has_invalidated)
        loop.has_invalidated = False
    if loop.built_in is not None:
        return draft
    run.is_breeding = False
    if draft.is_repeat and individual.fitness.wvalues and run.is_under_way:
        run.hold_if_aside(draft)
    elif not (tracker.pending or run.is_held(draft)) and (run.generations.groups or not run.sites):
        run.sites.add(_variables.site())
        run.populations.holds_offspring(individual)
        if draft.operators and run.generations.signs:  # so it is on disk before a slow call
            run.generations.before_birth(draft)
    return draft


def _after(loop: Loop, draft: State, individual: Any, result: Any, seconds: float) -> None:
    species, copier = draft.species, draft.species.copier
    assigned, loop.assigned = loop.assigned, None
    if seconds >= SLOW_SECONDS:
        loop.tracker.is_slow, loop.usual = True, None
    if (values := species.values_of(result if assigned is None else assigned)) is None:
        loop.subject = SEVERAL
        return _after_several(loop, (), result, seconds)
    if (genes := copier.copy(individual)) != draft.genes:
        species.is_edited, loop.usual = True, None
        if copier.annotations is not None:
            copier.annotations.update(genes.keys() - draft.genes.keys())
        draft.genes, draft.key = copier.copy(individual), None
    draft.seconds, draft.is_open = seconds, True
    add(loop, draft, individual, values)
    if assigned is not None:
        loop.lineage.assign(individual.fitness, draft)
    elif not draft.operators:
        _keep(loop, result, seconds, draft)
    return None


def add(loop: Loop, draft: State, individual: Any, values: Any, marks: int = 0) -> State:
    """Score an individual's draft, and queue it."""
    tracker, fitness = loop.tracker, individual.fitness
    if draft.species.is_constrained:
        draft.constraints = violation_of(fitness)
    for name, column in tracker.columns.items():
        try:
            draft.extras = {**(draft.extras or {}), name: float(column(individual))}
        except Exception as error:
            pass_on(error)
            loop.session.warn(f"Column {name!r} is NaN where it raised {type(error).__name__}.")
    loop.lineage.attach(fitness, draft.score(values, marks))
    if draft.home is not None and draft.home.probes.held:
        tracker.pending += [row for row in draft.home.probes.due() if row is not draft]
    if draft.home is None or not draft.home.is_held(draft):
        tracker.pending.append(draft)
    if draft.home is None and loop.task.entry is None:  # nothing tells when this worker's task ends
        with loop.session.lock:
            if len(_variables.company_of(individual)) < 2:
                tracker.commit()
    return draft


def violation_of(fitness: Any) -> tuple[float]:
    violation = fitness.constraint_violation
    return (max(float(sum(violation)), 0.0) if hasattr(violation, "__len__") else 0.0,)


def _after_several(loop: Loop, args: tuple[Any, ...], result: Any, seconds: float) -> None:
    """The call had decoded genes or several individuals, so assignments will make its rows."""
    if loop.subject is not SEVERAL:
        return
    loop.tracker.is_slow |= seconds >= SLOW_SECONDS
    loop.has_unseen_subjects, run = True, loop.run
    _keep(loop, result, seconds, None)
    if run is None or len(args) != 1 or not is_genome(args[0]) or fitness_of(args[0]) is not None:
        return
    row = State(run.species, plain(args[0]), home=run)
    if (values := run.species.values_of(result)) is None:
        return
    if not run.species.is_swarm:
        row.seconds = seconds
        run.trials.add(result, own_lines(), row.score(values), loop.is_varying)
    # A swarm keeps its best positions as bare genes, and checks them for change.
    elif (source := likeliest(loop.lineage.with_genes_of(row))) and source.fitness:
        row = source.successor(source.genes).score(values)
        row.seconds = seconds
        loop.tracker.pending.append(row)


def _keep(loop: Loop, result: Any, seconds: float, row: State | None) -> None:
    if len(loop.results) > _MOST_RESULTS:
        loop.results.clear()
    loop.results[id(result)] = result, seconds, row


def sending(loop: Loop, individuals: Any) -> None:
    """A ``map`` is about to evaluate these, perhaps elsewhere."""
    tracker, lineage = loop.tracker, loop.lineage
    if not loop.depth:
        tracker.own(loop)
    tracker.inbox.sent = {}
    for individual in individuals:
        species = lineage.species_of(individual)
        if species and (draft := lineage.state_of(individual, species)).fitness is None:
            tracker.inbox.sent[draft] = None
            if draft.home is None:
                draft.home = tracker.home_of(loop, draft, individual, individuals)
    if loop.run is not None and loop.built_in is None:
        loop.run.populations.holds_offspring(individuals[0])
