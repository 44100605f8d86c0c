"""Stand-ins for a toolbox's functions. They are handed out on lookup and never stored in it."""

import copy
import operator
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from evotrace.integrations.deap import _functions, _pools
from evotrace.integrations.deap._calls import probed, returned
from evotrace.integrations.deap._clone import cloner
from evotrace.integrations.deap._genomes import fitness_of
from evotrace.integrations.deap._lineage import node_of
from evotrace.integrations.deap._search import is_population
from evotrace.integrations.deap._species import Species
from evotrace.integrations.deap._tracker import Tracker
from evotrace.integrations.deap._variation import Operator
from evotrace.recording import IN_OBJECTIVE, call_objective, current_session, inside, shielded

Function = Callable[..., Any]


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
        if isinstance(self.original, partial):
            return self.original.__reduce__()
        return operator.itemgetter(0), ((self.original,),)

    def __eq__(self, other: object) -> bool:
        return bool(self.original == unwrapped(other))

    def __hash__(self) -> int:
        return hash(self.original)

    def __repr__(self) -> str:
        return repr(self.original)


def unwrapped(value: Any) -> Any:
    return value.original if type(value) is StandIn else value


def stand_in_for(function: Any, alias: str, toolbox: dict[str, Any]) -> Any:
    """What a lookup of this alias gives while tracing."""
    if getattr(function, "func", function) is copy.deepcopy:
        if getattr(function, "args", ()) or getattr(function, "keywords", {}):
            return function
        watcher = cloner()
    elif alias == "clone":
        watcher = _own_clone(function, Operator(function, alias, alias))
    elif alias == "evaluate":
        watcher = _evaluate(function)
    elif alias == "map":
        watcher = _map(function)
    else:
        name = _functions.name_of(function, alias)
        if sum(_functions.name_of(other, key) == name for key, other in toolbox.items()) > 1:
            name = f"{name} ({alias})"
        watcher = _operator(function, Operator(function, alias, name))
    stand_in = StandIn(watcher)
    stand_in.original, stand_in.alias = function, alias
    stand_in.__dict__ = function.__dict__
    return stand_in


# These run for every individual, so they spell out what `_hooking.around` would do more slowly.


def _evaluate(function: Function) -> Function:
    species = None  # of the individuals that this function has been given

    def evaluate(*args: Any, **kwargs: Any) -> Any:
        nonlocal species
        session = current_session()
        if session is None:
            return function(*args, **kwargs)
        tracker = session.state(Tracker)
        if tracker.offers:
            _settle(tracker)
        count = tracker.count
        result, _ = call_objective(function, *args, **kwargs)
        try:
            if (len(args) == 1 and not kwargs) or _has_one_subject(args, kwargs):
                found = returned(tracker, args[0], result, count)
                if found is not None:
                    species = found.key
                elif species in tracker.species:
                    probed(tracker, tracker.species[species], args[0], result)
        except Exception as fault:
            session.report(fault)
        return result

    return evaluate


def _has_one_subject(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    """Whether a call with further arguments plainly evaluates its first.

    Otherwise only an assignment tells: it may score a rival, or the winner on test data.
    """
    fitness = fitness_of(args[0]) if args else None
    others = (*args[1:], *kwargs.values())
    is_alone = not any(fitness_of(each) is not None or is_population(each) for each in others)
    return fitness is not None and not fitness.wvalues and is_alone


def _map(function: Function) -> Function:
    has_processes = _pools.is_process_map(function)

    def map_(*args: Any, **kwargs: Any) -> Any:
        session = current_session()
        if session is None:
            return function(*args, **kwargs)
        tracker, batch = session.state(Tracker), None
        with shielded(session):
            tracker.generations.settle()
            if has_processes and len(args) == 2 and (species := _evaluated(tracker, *args)):
                batch = tracker.submitted(species, args[1])
                reporter = _pools.Reporter(unwrapped(args[0]), batch.path, len(species.weights))
                args = (reporter, list(enumerate(args[1])))
        with inside(IN_OBJECTIVE):
            results = function(*args, **kwargs)
        if batch is None:
            return results
        delivered = _delivered(tracker, batch, results)
        return list(delivered) if isinstance(results, list) else delivered

    return map_


def _evaluated(tracker: Tracker, function: Any, items: Any) -> Species | None:
    """The species of the items, if mapping this function over them evaluates them."""
    if type(function) is not StandIn or function.alias != "evaluate" or not is_population(items):
        return None
    found = {tracker.species_of(item) for item in items}
    return found.pop() if len(found) == 1 else None


def _delivered(tracker: Tracker, batch: _pools.Batch, results: Iterable[Any]) -> Iterator[Any]:
    """After an error the batch stays open, for the workers that are still busy."""
    for index, result in enumerate(results):
        try:
            with tracker.session.lock:
                batch.arrived(index, result)
                if batch.is_complete:
                    tracker.close_batch(batch)
        except Exception as fault:
            tracker.session.report(fault)
        yield result


def _own_clone(function: Function, follower: Operator) -> Function:
    def clone(*args: Any, **kwargs: Any) -> Any:
        twin = function(*args, **kwargs)
        fitness = fitness_of(twin)
        # Copying the fitness or its values has passed the node on; pickling has not.
        if fitness is not None and node_of(fitness) is None and (session := current_session()):
            with shielded(session):
                tracker = session.state(Tracker)
                follower.after(tracker, follower.before(tracker, args, kwargs), args, twin)
        return twin

    return clone


def _operator(function: Function, follower: Operator) -> Function:
    before, after = follower.before, follower.after

    def operate(*args: Any, **kwargs: Any) -> Any:
        session = current_session()
        if session is None:
            return function(*args, **kwargs)
        tracker = session.state(Tracker)
        try:
            operands = before(tracker, args, kwargs)
        except Exception as fault:
            operands = []
            session.report(fault)
        result = function(*args, **kwargs)
        try:
            after(tracker, operands, args, result)
        except Exception as fault:
            session.report(fault)
        return result

    return operate


def _settle(tracker: Tracker) -> None:
    try:
        tracker.generations.settle()
    except Exception as fault:
        tracker.session.report(fault)
