"""Working out from a call's arguments and result what it bred, selected or made.

Calls are told apart by what they do, and not by their alias.
"""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from evotrace._interrupts import pass_on
from evotrace.integrations.deap import _uses, _variables
from evotrace.integrations.deap._functions import Operator
from evotrace.integrations.deap._genomes import fitness_of, is_genome, is_population, plain
from evotrace.integrations.deap._lineage import EXACT, NOBODY, PARTIAL, State, bred, likeliest
from evotrace.integrations.deap._loop import Loop, Run
from evotrace.integrations.deap._tracker import current_loop, last_loop
from evotrace.model import ObservationCode
from evotrace.recording import shielded

_SEQUENCES = (tuple, list)
_MOST_GENES = 100_000  # a longer argument that is no individual is taken for data


def watching(operator: Operator) -> Callable[..., Any]:
    """Wrap a function of a toolbox, or one of DEAP's operators.

    The usual call changes one or two individuals in place, and returns them. It is spelt out for
    speed, and uses what the last call of the other kind has left on the operator.
    """
    function = operator.unwatched or partial(_marked, operator)
    name, chain = operator.name, (operator.name,)

    def operate(*args: Any, **kwargs: Any) -> Any:
        if operator.quick_calls >= operator.quick_limit or len(args) != operator.arity or kwargs:
            return _call(operator, function, args, kwargs)
        kind, run, known, copy = operator.usual
        a, b = args[0], args[-1]
        if type(a) is not kind or type(b) is not kind:
            return _call(operator, function, args, kwargs)
        try:
            one = two = (known.get(id(a.fitness)) or known.get(id(a.fitness.wvalues), NOBODY))[1]
            is_usual = one.home is run and one.genes == copy(a)
            if b is not a:
                two = (known.get(id(b.fitness)) or known.get(id(b.fitness.wvalues), NOBODY))[1]
                is_usual = is_usual and two.home is run and two.genes == copy(b)
            if is_usual and not run.is_breeding:
                is_usual = _begins_to_breed(run, one, a)
        except Exception as fault:
            pass_on(fault)
            is_usual = False
        if not is_usual:
            return _call(operator, function, args, kwargs)
        operator.quick_calls += 1
        result = function(*args)
        try:
            if not (type(result) in _SEQUENCES and result and result[0] is a and result[-1] is b):
                _after(last_loop(), operator, args, [one, two][: len(args)], None, args, result)
                return result
            while True:
                if one.fitness is None or two.fitness is None:
                    child = bred(copy(a), (one,) if a is b else (one, two), name)
                else:
                    child = State(
                        one.species, copy(a), (one,) if a is b else (one, two), chain, EXACT, run
                    )
                known[id(a.fitness)] = a.fitness, child
                run.lineage.recent.append(child)
                if a is args[-1]:
                    return result
                a, b, one, two = b, a, two, one
        except Exception as fault:
            run.output.run.session.report(fault)
        return result

    return operate


def _begins_to_breed(run: Run, state: State, individual: Any) -> bool:
    loop = current_loop()
    if loop is None or loop.run is not run or state.fitness is None:
        return False
    with loop.session.lock:
        return _uses.breeding(loop, state, individual) is run


def _marked(operator: Operator, /, *args: Any, **kwargs: Any) -> Any:
    """Call the user's function, and tell the hooks inside it so."""
    loop = last_loop()
    outer = loop.is_varying, loop.is_in_toolbox
    try:
        loop.is_varying, loop.is_in_toolbox = operator.has_operands, True
        return operator.function(*args, **kwargs)
    finally:
        loop.is_varying, loop.is_in_toolbox = outer


def _call(operator: Operator, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    if (loop := current_loop()) is None:
        return operator.function(*args, **kwargs)
    states: list[State] = []
    if (args or kwargs) and (loop.is_own or not loop.depth) and not operator.selects:
        with shielded(loop.session), loop.session.lock:
            operands, states, originals = _before(loop, operator, args, kwargs)
    operator.has_operands = bool(states)
    result = function(*args, **kwargs)
    with shielded(loop.session):
        if states:
            _after(loop, operator, operands, states, originals, args, result)
        else:
            _without_operands(loop, operator, args, kwargs, result)
    return result


def _before(loop: Loop, operator: Operator, args: Any, kwargs: Any) -> tuple[Any, list[State], Any]:
    """The individuals or bare genomes that a call is given, their states, and the audit's notes."""
    lineage, run = loop.lineage, loop.run
    operands: list[Any] = []
    states: list[State] = []
    for value in (*args, *kwargs.values(), *operator.fixed):
        if fitness_of(value) is None and run and run.species.copier.has_parts and is_genome(value):
            value = _variables.individual_with(value)  # as for one of its several trees
        if (species := lineage.species_of(value)) is not None:
            is_new = lineage.last_state(value.fitness) is None and not loop.n_founders
            species.rewraps |= is_new and run is not None and run.is_under_way
            species.has_varied = True
            operands.append(value)
            states.append(lineage.state_of(value, species))
    if run is not None and not operands:
        for value, bare in zip(args, map(_bare, args), strict=True):
            if bare and (state := likeliest(lineage.with_genes_of(State(run.species, bare)))):
                operands.append(value)
                states.append(state)
    if parent := next((each for each in states if each.fitness is not None), None):
        run = _uses.breeding(loop, parent, operands[states.index(parent)], operator.varies)
    if not (states and run and operator.varies):
        return operands, states, None
    is_due = run.audit.is_due(operator, args, kwargs)
    return operands, states, run.audit.originals(operands, states) if is_due else None


def _bare(value: Any) -> Any:
    """A copy of what may be genes without their individual."""
    if not is_genome(value) or getattr(value, "size", len(value)) > _MOST_GENES:
        return None
    return list(genes) if type(genes := plain(value)) is tuple else genes


def _after(
    loop: Loop,
    operator: Operator,
    operands: Any,
    states: list[State],
    originals: Any,
    args: Any,
    result: Any,
) -> None:
    lineage, run, is_single = loop.lineage, loop.run, type(result) not in _SEQUENCES
    results = {id(each): each for each in ([result] if is_single else [*result, result])}
    has_varied = is_nested = False
    for operand, state in zip(operands, states, strict=True):
        was_returned, fitness = results.pop(id(operand), None) is not None, fitness_of(operand)
        genes = _bare(operand) if fitness is None else state.species.copier.copy(operand)
        latest = state if fitness is None else lineage.last_state(fitness)
        if latest is not None and latest is not state and latest.genes == genes:
            has_varied = is_nested = True
            continue  # a call within this one has explained it
        copier = state.species.copier
        if genes == (state.genes if fitness is not None else plain(copier.readable(state.genes))):
            was_returned |= copier.has_parts and any(id(part) in results for part in operand)
            if not was_returned or (is_single and len(operands) > 1):  # as in a tournament of two
                continue
        others = [each for x, each in zip(operands, states, strict=True) if x is not operand]
        child = _child(loop, operator, operand, genes, [state, *others], args)
        child.is_returned = fitness is None
        lineage.recent.append(child) if fitness is None else lineage.attach(fitness, child)
        has_varied = True
    made = [x for x in results.values() if fitness_of(x) is not None or not has_varied]
    new = [c for x in made if (c := _new_child(loop, operator, x, states, is_single))]
    for child in new:
        child.is_returned = True
    # One that changes nothing, and gives numbers or one bare genome, is an objective or a decoder.
    first = next(iter(results.values()), None)
    has_children = fitness_of(first) is not None or (
        is_genome(first) and (len(operands) > 1 or not is_single)
    )
    operator.has_varied |= has_varied
    operator.varies = operator.has_varied or has_children or result is None
    species = states[0].species
    is_in_place = has_varied and not (is_nested or is_single or operator.fixed or species.is_swarm)
    if run and is_in_place and len(args) < 3 and list(map(id, args)) == list(map(id, operands)):
        operator.usual = type(args[0]), run, lineage.known, species.copier.copy
        operator.arity = len(args) * (species is run.species and type(args[0]) in lineage.by_class)
        if (usage := operator.usage) is not None:
            operator.quick_limit = usage.next_check - usage.calls - 1
    is_checked = (
        originals is not None
        and operator.varies
        and all(fitness_of(x) is not None for x in operands)
    )
    if is_checked and run is not None and states[0].home is run:
        run.audit.check(operator.name, operands, states, originals, result, new)


def _child(
    loop: Loop, operator: Operator, individual: Any, genes: Any, sources: list[State], args: Any
) -> State:
    first, species = sources[0], sources[0].species
    sources = [source for source in sources if source.species is species]
    if first.fitness is None and not first.parents and sources[-1].fitness is not None:
        # One that was never evaluated, and whose genes are all gone, was only a buffer.
        old, new = species.copier.readable(first.genes), species.copier.readable(genes)
        if isinstance(old, list | np.ndarray) and not any(map(np.array_equal, old, new)):
            sources = sources[1:]
    bests: list[State | None] = []
    if species.is_swarm:  # a particle also follows its own best position, and the swarm's
        positions = [inspect.getattr_static(individual, "best", None)]
        positions += [value for value in args if is_genome(value) and fitness_of(value) is None]
        bests = [_row_at(loop, first, position) for position in positions]
    child = bred(genes, [sources[0], *filter(None, bests), *sources[1:]], operator.name)
    if None in bests and child.parentage is EXACT:
        child.parentage = PARTIAL
    if child.parents and loop.run is not None and child.parents[0] in loop.run.output.guests:
        child.home = loop.run
    return child


def _row_at(loop: Loop, particle: State, position: Any) -> State | None:
    if (fitness := fitness_of(position)) is not None:
        return loop.lineage.last_state(fitness)
    bare = _bare(position)
    alike = loop.lineage.with_genes_of(State(particle.species, bare)) if bare else []
    return next((each for each in reversed(alike) if each.fitness is not None), None)


def _new_child(
    loop: Loop, operator: Operator, value: Any, states: list[State], is_single: bool
) -> State | None:
    """An object that a call has returned, and was not given."""
    lineage, fitness = loop.lineage, fitness_of(value)
    species = states[0].species if fitness is None else lineage.species_of(value)
    sources = [state for state in states if state.species is species]
    if species is None or not sources or (fitness is None and not (genes := _bare(value))):
        return None
    if fitness is None:
        lineage.recent.append(child := _child(loop, operator, value, genes, sources, ()))
        return child
    genes, origin = species.copier.copy(value), lineage.last_state(fitness)
    if origin is not None and origin.genes == genes:
        return None  # a clone, or the child of a call within this one
    # A clone by other means, or staticLimit's stand-in for a tree that grew too large.
    is_copy = (is_single and len(sources) == 1) or operator.is_limited
    if is_copy and (same := next((each for each in sources if each.genes == genes), None)):
        lineage.attach(fitness, same)
        return None
    if origin is not None:
        sources = [origin, *(source for source in sources if source is not origin)]
    return lineage.attach(fitness, _child(loop, operator, value, genes, sources, ()))


def _without_operands(loop: Loop, operator: Operator, args: Any, kwargs: Any, result: Any) -> None:
    made: Sequence[Any] = result if is_population(result) else [result]
    if fitness_of(made[0]) is None:
        return
    with loop.session.lock:
        if pool := next(filter(is_population, (*args, *kwargs.values())), None):
            if result is not pool and not operator.selects:
                members = {id(each.fitness.wvalues) for each in pool if each.fitness.wvalues}
                operator.selects = all(id(each.fitness.wvalues) in members for each in made)
            if operator.selects and (run := _uses.selected(loop, pool, made)):
                run.audit.is_due(operator, args, kwargs, ObservationCode.SELECTED)
                run.order.used(operator.name, len(made))
        elif loop.lineage.last_state(made[0].fitness) is not None:
            return
        elif operator.alias == "generate" and made is result:
            is_method = inspect.ismethod(operator.inner)
            _uses.sampled(loop, made, operator.inner.__self__ if is_method else None)
        elif getattr(operator.inner, "__module__", None) == "deap.tools.init":
            _uses.founded(loop, made)
