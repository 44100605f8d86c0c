"""The patches on DEAP's classes. They reach objects made before the trace, however imported."""

import functools
import sys
import threading
from collections.abc import Iterator
from types import FunctionType
from typing import Any
from weakref import ref

from evotrace.integrations.core import Adapter, Function, Patch, Watch
from evotrace.integrations.deap._assignments import assigned, violated
from evotrace.integrations.deap._clone import following_copies
from evotrace.integrations.deap._genomes import fitness_of
from evotrace.integrations.deap._lineage import node_of, tags
from evotrace.integrations.deap._search import is_population
from evotrace.integrations.deap._toolbox import stand_in_for, unwrapped
from evotrace.integrations.deap._tracker import Tracker
from evotrace.integrations.deap._variation import sampled
from evotrace.recording import Session, current_session, shielded

_MOST_STAND_INS = 1024  # a program may register anew in every generation


class _Nesting(threading.local):
    in_record = False  # a logbook's chapters are logbooks too


_nesting = _Nesting()


def _lookup(original: Function) -> Function:
    stand_ins: dict[int, Any] = {}  # each keeps its function alive, so the id stays its own
    partial = functools.partial

    def __getattribute__(toolbox: Any, name: str) -> Any:
        value = original(toolbox, name)
        stand_in = stand_ins.get(id(value))
        if stand_in is not None:
            return stand_in
        if type(value) is not partial and type(value) is not FunctionType:
            return value
        if len(stand_ins) >= _MOST_STAND_INS:
            stand_ins.clear()
        stand_in = stand_ins[id(value)] = stand_in_for(value, name, original(toolbox, "__dict__"))
        return stand_in

    return __getattribute__


def _register(original: Function) -> Function:
    @functools.wraps(original)
    def register(*args: Any, **kwargs: Any) -> Any:
        return original(*map(unwrapped, args), **{k: unwrapped(v) for k, v in kwargs.items()})

    return register


def _pickling(original: Function) -> Function:
    def __reduce_ex__(fitness: Any, protocol: int) -> Any:
        if session := current_session():
            with shielded(session):
                session.state(Tracker).inbox.sending(node_of(fitness))
        return original(fitness, protocol)

    return __reduce_ex__


def _values(original: Any) -> property:
    read, write = original.fget, original.fset
    # Values that are the very tuple last read are a copy of that fitness, not an evaluation.
    last_values = last_fitness = None

    def get_values(fitness: Any) -> Any:
        nonlocal last_values, last_fitness
        last_values = values = read(fitness)
        last_fitness = fitness
        return values

    def set_values(fitness: Any, values: Any) -> None:
        write(fitness, values)
        session = current_session()
        if session is None:
            return
        tracker = session.state(Tracker)
        key = id(fitness)
        call = tracker.calls.get(key)
        if call is not None and call[2] is values and call[3] is None and type(values) is tuple:
            tracker.calls.pop(key, None)
            tags[key] = (ref(fitness), call[1])
            return
        try:
            source = last_fitness if values is last_values else None
            assigned(tracker, fitness, values, source, last_fitness is fitness, sys._getframe(1))
        except Exception as fault:
            session.report(fault)

    return property(get_values, set_values, original.fdel, original.__doc__)


def _set_violation(original: Function) -> Function:
    def __setattr__(fitness: Any, name: str, value: Any) -> None:
        original(fitness, name, value)
        is_told = name == "constraint_violation" and hasattr(value, "__len__")
        if is_told and (session := current_session()):
            with shielded(session):
                violated(session.state(Tracker), fitness, value, sys._getframe(1))

    return __setattr__


def _compile(original: Function) -> Function:
    @functools.wraps(original)
    def compile_(statistics: Any, data: Any) -> Any:
        session = current_session()
        if session is None:
            return original(statistics, data)
        population = data
        if isinstance(data, Iterator):  # it can be read only once, and that read is DEAP's
            population = []
            data = _tapped(data, population)
        record = original(statistics, data)
        with shielded(session):
            if is_population(population):
                session.state(Tracker).generations.compiled(population)
        return record

    return compile_


def _tapped(items: Iterator[Any], seen: list[Any]) -> Iterator[Any]:
    for item in items:
        seen.append(item)
        yield item


def _new_logbook(session: Session, *_: Any) -> Watch:
    if not _nesting.in_record:
        generations = session.state(Tracker).generations
        generations.logbooks += 1
    yield


def _record(original: Function) -> Function:
    @functools.wraps(original)
    def record(logbook: Any, /, **row: Any) -> Any:
        session = current_session()
        if session is None or _nesting.in_record:
            return original(logbook, **row)
        _nesting.in_record = True
        try:
            result = original(logbook, **row)
        finally:
            _nesting.in_record = False
        try:
            session.state(Tracker).generations.logged(logbook, row)
        except Exception as fault:
            session.report(fault)
        return result

    return record


def _generate(session: Session, strategy: Any, *_: Any, **__: Any) -> Watch:
    children = yield
    if not children or fitness_of(children[0]) is None:
        return
    parents, choices = [], []
    if hasattr(strategy, "parents"):
        parents, choices = strategy.parents, [child._ps[1] for child in children]
    elif hasattr(strategy, "parent"):
        parents, choices = [strategy.parent], [0] * len(children)
    sampled(session.state(Tracker), children, strategy, parents, choices)


_STRATEGIES = ("", "OnePlusLambda", "ActiveOnePlusLambda", "MultiObjective")
ADAPTER = Adapter(
    "deap",
    "1.4",
    {
        "deap.base:Toolbox.__getattribute__": Patch(wrap=_lookup),
        "deap.base:Toolbox.register": Patch(wrap=_register),
        "deap.base:Fitness.__deepcopy__": Patch(wrap=following_copies),
        "deap.base:Fitness.__reduce_ex__": Patch(wrap=_pickling),
        "deap.base:Fitness.values": Patch(wrap=_values),
        "deap.base:ConstrainedFitness.values": Patch(wrap=_values),
        "deap.base:ConstrainedFitness.__setattr__": Patch(wrap=_set_violation),
        "deap.tools.support:Statistics.compile": Patch(wrap=_compile),
        "deap.tools.support:Logbook.__init__": Patch(_new_logbook, overrides=False),
        "deap.tools.support:Logbook.record": Patch(wrap=_record),
        **{f"deap.cma:Strategy{kind}.generate": _generate for kind in _STRATEGIES},
    },
)
