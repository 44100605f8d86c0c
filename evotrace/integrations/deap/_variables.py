"""What the user's running code has at hand.

A fitness does not know its individual, and a loop that selects by hand shows its population to
nobody. Both are looked for among the loop's variables, by identity and never by name.
"""

import gc
import sys
from collections.abc import Hashable, Iterator, Mapping
from inspect import CO_OPTIMIZED
from itertools import islice
from types import FrameType, FunctionType, ModuleType
from typing import Any
from weakref import ref

from evotrace.integrations.deap._genomes import attributes, fitness_of, is_population
from evotrace.recording import place_in

_FRAMES = 6
_MOST_FIELDS = 200
_MOST_STEPS, _MOST_OBJECTS = 5, 100_000
_FRUITLESS_SEARCHES = 3
_NOT_THE_USERS = {"evotrace", "deap", "copy", "concurrent", "multiprocessing", "multiprocess"}
_OPAQUE = (type, ModuleType, FunctionType, FrameType)

Variables = Iterator[tuple[Hashable, Any]]


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def users_frames() -> Iterator[FrameType]:
    """The calls that lead here, from the innermost outward, and the one that began the trace."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        module = module_of(frame)
        if module.partition(".")[0] not in _NOT_THE_USERS or module == "evotrace.tracing._trace":
            yield frame
        frame = frame.f_back


def users_place() -> str | None:
    frame = next(users_frames(), None)
    return frame and place_in(frame.f_code, frame.f_lineno)


def site() -> int:
    """Equal whenever the program comes here by the same chain of lines."""
    return hash(tuple((id(frame.f_code), frame.f_lineno) for frame in users_frames()))


def variables(frame: FrameType, with_globals: bool = True) -> Mapping[str, Any]:
    code, own = frame.f_code, frame.f_locals
    if not code.co_flags & CO_OPTIMIZED:
        return dict(own)
    shared = frame.f_globals
    found = {name: shared[name] for name in code.co_names if name in shared} if with_globals else {}
    found.update(own)
    # Before Python 3.13 the frame keeps that copy of its variables, and with it their values.
    if type(own) is dict and sys.getrefcount(own) <= 3:
        for name in (*code.co_varnames, *code.co_cellvars, *code.co_freevars):
            own.pop(name, None)
    return found


def lists_at_hand(
    namespace: Mapping[str, Any] | None = None, with_individuals: bool = False
) -> Variables:
    """Each list of individuals or of such lists, with a name for the variable that holds it."""
    scopes = [(frame.f_code, variables(frame)) for frame in islice(users_frames(), _FRAMES)]
    hall = getattr(sys.modules.get("deap.tools.support"), "HallOfFame", ())
    for code, scope in [*scopes, (None, dict(namespace or {}))]:
        for name, value in scope.items():
            fields: Any = ()
            if type(value) is dict and len(value) <= _MOST_FIELDS:
                fields = value.items()
            elif type(value) in (tuple, list) and 0 < len(value) <= _MOST_FIELDS:
                fields = (
                    enumerate(value) if type(value) is tuple or is_population(value[-1]) else ()
                )
            elif not issubclass(type(value), (*_OPAQUE, hall)):
                fields = attributes(value).items()
            for field, item in [(None, value), *fields]:
                if with_individuals and fitness_of(item) is not None:
                    yield (code, name, field), (item,)
                elif issubclass(type(item), list | tuple) and (
                    is_population(item) or is_archipelago(item)
                ):
                    yield (code, name, field), item


def is_archipelago(value: Any) -> bool:
    """Whether this is a list of populations."""
    return type(value) in (list, tuple) and len(value) > 1 and all(map(is_population, value))


def company_of(individual: Any) -> Any:
    """The longest list at hand that holds an individual, with all its islands, or ()."""
    lists = (
        found if is_population(found) else [each for island in found for each in island]
        for _, found in lists_at_hand()
    )
    return max((each for each in lists if id(individual) in map(id, each)), key=len, default=())


def individual_with(part: Any) -> Any:
    """The individual at hand that has this object, such as one of its trees, as an item."""
    for frame in islice(users_frames(), 2):
        for value in variables(frame).values():
            is_individual = issubclass(type(value), list | tuple) and fitness_of(value) is not None
            if is_individual and id(part) in map(id, value):
                return value
    return None


class Owners:
    """Finds the individual whose fitness a statement assigns to."""

    def __init__(self) -> None:
        self._met: dict[int, Any] = {}
        self._last_name = ""
        self._fruitless: dict[Hashable, int] = {}

    def nearby(self, fitness: Any, frame: FrameType) -> Any:
        """As in ``individual.fitness.values = ...``."""
        scope = variables(frame, with_globals=False)
        likely = scope.get(self._last_name)
        if fitness_of(likely) is fitness:
            return likely
        self._last_name = next((name for name, x in scope.items() if fitness_of(x) is fitness), "")
        return scope.get(self._last_name)

    def reachable(self, fitness: Any, frame: FrameType) -> Any:
        """Also as in ``self.islands[i][k].fitness.values = ...``. One search serves the others."""
        met = self._met.get(id(fitness))
        if met is not None and fitness_of(owner := met()) is fitness:
            return owner
        owner, statement = self.nearby(fitness, frame), (frame.f_code, frame.f_lineno)
        if owner is not None or self._fruitless.get(statement, 0) >= _FRUITLESS_SEARCHES:
            return owner
        layer = [x for each in islice(users_frames(), 2) for x in variables(each).values()]
        for _ in range(_MOST_STEPS):
            layer = [x for x in layer if gc.is_tracked(x) and not issubclass(type(x), _OPAQUE)]
            found = {id(own): x for x in layer if (own := fitness_of(x)) is not None}
            if id(fitness) in found:
                self._met = {key: ref(x) for key, x in found.items() if type(x).__weakrefoffset__}
                return found[id(fitness)]
            layer = gc.get_referents(*layer[:_MOST_OBJECTS])
        self._fruitless[statement] = self._fruitless.get(statement, 0) + 1
        return None
