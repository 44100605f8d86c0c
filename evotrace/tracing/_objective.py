"""``objective``: recording every call of an objective function."""

import collections
import functools
import inspect
import itertools
import os
import sys
import types
from collections.abc import Callable, Iterator
from time import perf_counter
from typing import Any, NamedTuple, TypeVar, cast, overload

from evotrace.errors import InputError
from evotrace.recording import current_scope, current_session, snapshot
from evotrace.tracing._arguments import Selector, selecting
from evotrace.tracing._reader import Reader, Readers
from evotrace.tracing._results import Layout, Pairer, selecting_fitness
from evotrace.tracing._sites import place_of
from evotrace.tracing._threads import traced_task

Function = TypeVar("Function", bound=Callable[..., Any])

_serials: dict[str, Iterator[int]] = collections.defaultdict(itertools.count)
# These would take the wrapper for the function itself, and lose the recording.
_PICKLERS = ("pickle", "cloudpickle", "dill", "copy", "copyreg")


class _Reading(NamedTuple):
    """The user's word on how calls are read."""

    genome: Selector | None
    fitness: Selector | None
    vectorized: Layout


@overload
def objective(
    function: Function,
    /,
    *,
    genome: Selector | None = ...,
    fitness: Selector | None = ...,
    vectorized: Layout = ...,
) -> Function: ...
@overload
def objective(
    *, genome: Selector | None = ..., fitness: Selector | None = ..., vectorized: Layout = ...
) -> Callable[[Function], Function]: ...
def objective(
    function: Any = None,
    /,
    *,
    genome: Selector | None = None,
    fitness: Selector | None = None,
    vectorized: Layout = None,
) -> Any:
    """Record every call of an objective function, in any optimiser and in worker processes.

    Outside a trace it is a plain call.

    Args:
        function: The objective. It returns a number, or one per objective.
        genome: The position or name of the argument that is the genome, or a function that takes
            the same arguments and gives it. By default it is the first that varies between calls.
            A function of several numbers has them all as its genome.
        fitness: The position, key or attribute of the fitness in the result, or a function of the
            result. If the objective returns nothing, its first argument stands for the result.
        vectorized: Whether it takes a batch of genomes, as ``"rows"`` (or True) or ``"columns"``.
            By default it is taken to when a 2-D argument gives one result per row or column.
    """
    if function is None:
        return functools.partial(objective, genome=genome, fitness=fitness, vectorized=vectorized)
    if not callable(function) or inspect.iscoroutinefunction(function):
        raise InputError(f"objective takes a function that is not async; got {function!r:.80}.")
    reading = _Reading(genome, fitness, vectorized)
    Pairer(vectorized)  # a mistake is refused now
    name = getattr(function, "__qualname__", type(function).__qualname__)
    # The key names the run, also in a worker that made its own copy of the function. The code's
    # own name tells a closure, since functools.wraps gives many closures one function's name.
    if isinstance(function, types.FunctionType) and "<" not in function.__code__.co_qualname:
        module = str(function.__module__).replace("__mp_main__", "__main__")
        return _Objective(function, reading, f"{name}:{module}.{function.__code__.co_firstlineno}")
    key = f"{name}:{next(_serials[name])}"
    session, is_import = current_session(), sys._getframe(1).f_code.co_name == "<module>"
    if session is not None and not is_import and session.options.is_child:
        key += f".{os.getpid()}"  # each worker counts from the same number
    return _Objective(function, reading, key)


class _Objective:
    _function: Callable[..., Any]
    _reading: _Reading
    _genome: Callable[..., Any] | None
    _fitness: Callable[[Any], Any] | None
    _key: str

    def __init__(self, function: Callable[..., Any], reading: _Reading, key: str) -> None:
        named = [name for name in functools.WRAPPER_ASSIGNMENTS if hasattr(function, name)]
        vars(self).update({name: getattr(function, name) for name in named}, __wrapped__=function)
        vars(self).update(_function=function, _reading=reading, _key=key)
        vars(self).update(
            _genome=None if reading.genome is None else selecting(function, reading.genome),
            _fitness=None if reading.fitness is None else selecting_fitness(reading.fitness),
        )

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Some libraries test the class of an objective, to learn how to call it."""
        frame = sys._getframe()
        asker = str((frame.f_back or frame).f_globals.get("__name__")).split(".")
        is_ours = asker[0] == "evotrace" or any(name in _PICKLERS for name in asker)
        return _Objective if is_ours else self._function.__class__

    def __getattr__(self, name: str) -> Any:
        return getattr(self._function, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._function, name, value)  # a callable object reads its own settings

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        if instance is None or not hasattr(type(self._function), "__get__"):
            return self
        method = cast(Any, self._function).__get__(instance, owner)
        return _Objective(method, self._reading, self._key)

    def __reduce__(self) -> tuple[Any, ...]:
        function = self._function
        if isinstance(function, types.FunctionType):
            path = function.__qualname__.split(".")
            home: Any = sys.modules.get(function.__module__)
            if functools.reduce(lambda at, name: getattr(at, name, None), path, home) is self:
                function = self._unwrapped
        elif isinstance(function, types.MethodType):
            on_instance = getattr(function.__self__, function.__name__, None)
            if isinstance(on_instance, _Objective):
                return getattr, (function.__self__, function.__name__)
        return _Objective, (function, self._reading, self._key)

    @functools.cached_property
    def _unwrapped(self) -> types.FunctionType:
        """The function under a name that pickle can find, since we have taken its own."""
        old = cast(types.FunctionType, self._function)
        new = types.FunctionType(
            old.__code__, old.__globals__, old.__name__, old.__defaults__, old.__closure__
        )
        new.__dict__ = old.__dict__
        new.__kwdefaults__, new.__module__ = old.__kwdefaults__, old.__module__
        new.__qualname__ = f"{old.__qualname__}._unwrapped"
        return new

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        task = traced_task("an objective")
        if task is None or (session := task.session) is None or current_scope() is not None:
            return self._function(*args, **kwargs)
        readers = session.state(Readers)
        reader = readers.get(self._key)
        if reader is None:
            reader = Reader(session, self._key, self._function, self._reading.vectorized)
            reader = readers.setdefault(self._key, reader)
        copies: dict[Any, Any] | None = None
        try:  # first, since the function may change its argument
            if self._genome is None:
                copies = reader.finder.copies(args, kwargs)
                reader.read()
            else:
                copies = {None: snapshot(self._genome(*args, **kwargs))}
        except Exception as error:
            reader.refuse(error)
        started = perf_counter()
        result = self._function(*args, **kwargs)
        seconds = perf_counter() - started
        if copies is not None and session.is_active:  # the call may have outlasted its trace
            try:
                fitness = result
                if self._fitness is not None:
                    fitness = self._fitness(args[0] if result is None else result)
                reader.add(
                    task, copies, fitness, seconds, place_of(sys._getframe().f_back, task.entry)
                )
            except Exception as error:
                reader.refuse(error)
        return result
