"""Stand-ins for a toolbox's functions. They are handed out on lookup, and never stored in it."""

import copy
import functools
import operator
import sys
from collections.abc import Callable
from functools import partial
from types import FrameType, FunctionType
from typing import Any
from weakref import ref

from evotrace.integrations.deap import _calls, _variables, _variation
from evotrace.integrations.deap._clone import cloner
from evotrace.integrations.deap._functions import Operator, name_of
from evotrace.integrations.deap._genomes import attributes, fitness_of, is_population
from evotrace.integrations.deap._tracker import current_loop
from evotrace.recording import Scope, current_scope, inside, shielded

Function = Callable[..., Any]

# What these modules pickle goes to a worker on this machine.
_POOLS = (
    "multiprocessing.pool",
    "multiprocessing.queues",
    "multiprocess.pool",
    "loky.backend.queues",
)
# By the id of a toolbox's function, what a lookup gives for it.
_given: dict[int, tuple[Any, Any, Any]] = {}
# By alias, the id of the function that was registered last, and the user's line that did it.
_places: dict[Any, tuple[int, str | None]] = {}


class StandIn(partial[Any]):
    """Calls a watching function, but looks, compares and pickles like the original."""

    __slots__ = ("alias", "original")
    alias: str
    original: Any

    func = property(lambda self: self.original.func)
    args = property(lambda self: self.original.args)
    keywords = property(lambda self: self.original.keywords)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.original, name)

    def __reduce__(self) -> Any:
        if self.alias == "evaluate" and _is_for_a_worker(sys._getframe()):
            return _objective, (self.original,)
        if isinstance(self.original, partial):
            return self.original.__reduce__()
        return operator.itemgetter(0), ((self.original,),)

    def __eq__(self, other: object) -> bool:
        return bool(self.original == _unwrapped(other))

    def __hash__(self) -> int:
        return hash(self.original)

    def __repr__(self) -> str:
        return repr(self.original)


def looking_up(original: Function) -> Function:
    """The patch on ``Toolbox.__getattribute__``."""
    _given.clear()

    def __getattribute__(toolbox: Any, name: str) -> Any:
        value = original(toolbox, name)
        entry = _given.get(id(value))
        return _given_for(toolbox, name, value) if entry is None else entry[0]

    return __getattribute__


def registering(original: Function) -> Function:
    @functools.wraps(original)
    def register(toolbox: Any, /, *args: Any, **kwargs: Any) -> None:
        alias = args[0] if args else kwargs.get("alias", "")
        _given.pop(id(attributes(toolbox).get(alias)), None)
        original(toolbox, *map(_unwrapped, args), **{k: _unwrapped(v) for k, v in kwargs.items()})
        _places[alias] = id(attributes(toolbox).get(alias)), _variables.users_place()

    return register


def _unwrapped(value: Any) -> Any:
    return value.original if type(value) is StandIn else value


def _given_for(toolbox: Any, alias: str, function: Any) -> Any:
    if type(function) is not partial and type(function) is not FunctionType:
        return function
    given, inner = function, getattr(function, "func", function)
    if inner is copy.deepcopy:
        if not (getattr(function, "args", ()) or getattr(function, "keywords", {})):
            given = _stand_in(cloner(), function, alias)
    elif inner is not map:
        given = _stand_in(_watcher(toolbox, alias, function), function, alias)
    # The entry goes with its toolbox. Its callback is no Python code, which could be interrupted.
    _given[id(function)] = given, function, ref(toolbox, partial(_given.pop, id(function)))
    return given


def _watcher(toolbox: Any, alias: str, function: Any) -> Function:
    if alias == "evaluate":
        return _calls.watching(function)
    if alias in ("map", "clone"):
        return _mapping(function) if alias == "map" else _cloning(function)
    name = name_of(function, alias)
    if sum(name_of(other, key) == name for key, other in attributes(toolbox).items()) > 1:
        name = f"{name} ({alias})"
    followed = Operator(function, alias, name)
    registered, place = _places.get(alias, (None, None))
    followed.registered = place if registered == id(function) else None
    return _variation.watching(followed)


def _stand_in(watcher: Function, function: Any, alias: str) -> StandIn:
    stand_in = StandIn(watcher)
    stand_in.original, stand_in.alias = function, alias
    stand_in.__dict__ = function.__dict__
    return stand_in


def _objective(function: Any) -> StandIn:
    return _stand_in(_calls.watching(function), function, "evaluate")


def _is_for_a_worker(frame: FrameType | None) -> bool:
    while frame is not None and not _variables.module_of(frame).endswith(_POOLS):
        frame = frame.f_back
    return frame is not None


def _mapping(function: Function) -> Function:
    def map_(*args: Any, **kwargs: Any) -> Any:
        if (loop := current_loop()) is None:
            return function(*args, **kwargs)
        if len(args) > 1 and is_population(args[1]) and getattr(args[0], "alias", 0) == "evaluate":
            with shielded(loop.session), loop.session.lock:
                _calls.sending(loop, args[1])
        with inside(current_scope() or Scope("deap")):
            return function(*args, **kwargs)

    return map_


def _cloning(function: Function) -> Function:
    """Watch the user's own clone, unless its copies share their values as ``deepcopy``'s do."""

    def clone(*args: Any, **kwargs: Any) -> Any:
        twin = function(*args, **kwargs)
        if args and (fitness := fitness_of(twin)) is not None and (loop := current_loop()):
            with shielded(loop.session):
                lineage = loop.tracker.lineage
                if (species := lineage.species_of(args[0])) is None:
                    return twin
                if fitness.wvalues and fitness.wvalues is args[0].fitness.wvalues:
                    if entry := _given.get(id(function)):
                        _given[id(function)] = function, *entry[1:]
                elif lineage.last_state(fitness) is None:
                    state = lineage.state_of(args[0], species)
                    is_row = fitness.wvalues and state.fitness is not None
                    lineage.assign(fitness, state) if is_row else lineage.attach(fitness, state)
        return twin

    return clone
