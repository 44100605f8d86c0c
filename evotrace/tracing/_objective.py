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
from evotrace.recording import Session, current_scope, current_session
from evotrace.tracing._arguments import Selector, selecting
from evotrace.tracing._code import takes_self
from evotrace.tracing._joint import Part
from evotrace.tracing._reader import Reader, Readers, Reading
from evotrace.tracing._results import Layout, Pairer, selecting_fitness
from evotrace.tracing._sites import drop_own_frame, place_of
from evotrace.tracing._threads import traced_task

Function = TypeVar("Function", bound=Callable[..., Any])

_serials: dict[str, Iterator[int]] = collections.defaultdict(itertools.count)
# These would take the wrapper for the function itself, and lose the recording.
_PICKLERS = ("pickle", "cloudpickle", "dill", "copy", "copyreg")
_BY_VALUE = ("cloudpickle", "dill")


def _is_asked_by(packages: tuple[str, ...]) -> bool:
    """Whether one of these has called the caller."""
    frame = sys._getframe(1).f_back
    asker = str(frame and frame.f_globals.get("__name__")).split(".")
    return any(name in packages for name in asker)


class _Selectors(NamedTuple):
    """The user's word on how calls are read."""

    genome: Selector | None
    fitness: Selector | None
    vectorized: Layout
    part: Part | None = None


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
            A function of several numbers has them all as its genome. Of an object, the genes are
            the attributes that the objective reads and does not write.
        fitness: The position, key or attribute of the fitness in the result, or a function of the
            result. If the objective returns nothing, its first argument stands for the result, and
            by default the fitness is the attribute that the objective sets.
        vectorized: Whether it takes a batch of genomes, as ``"rows"`` (or True) or ``"columns"``.
            By default it is taken to when a 2-D argument gives one result per row or column.
    """
    if function is None:
        return functools.partial(objective, genome=genome, fitness=fitness, vectorized=vectorized)
    if not callable(function) or inspect.iscoroutinefunction(function):
        raise InputError(f"objective takes a function that is not async; got {function!r:.80}.")
    selectors = _Selectors(genome, fitness, vectorized)
    Pairer(vectorized)  # a mistake is refused now
    name = getattr(function, "__qualname__", type(function).__qualname__)
    # The key names the run, also in a worker that made its own copy of the function. The code's
    # own name tells a closure, since functools.wraps gives many closures one function's name.
    if isinstance(function, types.FunctionType) and "<" not in function.__code__.co_qualname:
        module = str(function.__module__).replace("__mp_main__", "__main__")
        return _Objective(
            function, selectors, f"{name}:{module}.{function.__code__.co_firstlineno}"
        )
    key = f"{name}:{next(_serials[name])}"
    session, is_import = current_session(), sys._getframe(1).f_code.co_name == "<module>"
    if session is not None and not is_import and session.options.is_child:
        key += f".{os.getpid()}"  # each worker counts from the same number
    return _Objective(function, selectors, key)


def named_objective(function: Any, name: str, names: list[str], fitness: Selector | None) -> Any:
    """One of the objectives of ``evotrace run``, whose program must not come to need evotrace."""
    short = tuple(each.rpartition(":")[2] for each in names)
    part = Part(names.index(name), short) if len(names) > 1 else None
    marked = _Objective(function, _Selectors(None, fitness, None, part), objective(function)._key)
    vars(marked)["_is_named"] = True
    return marked


class _Objective:
    _evotrace_watched, _is_named = "objective", False
    _function: Callable[..., Any]
    _selectors: _Selectors
    _reading: Reading
    _key: str
    _is_method: bool
    _owner: Any

    def __init__(self, function: Callable[..., Any], selectors: _Selectors, key: str) -> None:
        named = [name for name in functools.WRAPPER_ASSIGNMENTS if hasattr(function, name)]
        vars(self).update({name: getattr(function, name) for name in named}, __wrapped__=function)
        vars(self).update(_function=function, _selectors=selectors, _key=key)
        self._read_as(is_method=takes_self(function))

    def _read_as(self, is_method: bool) -> None:
        function, (genome, fitness, layout, part) = self._function, self._selectors
        reading = Reading(
            None if genome is None else selecting(function, genome, is_method),
            None if fitness is None else selecting_fitness(fitness),
            layout,
            part,
        )
        is_bound = inspect.ismethod(function) and genome is None
        owner = cast(Any, function).__self__ if is_bound else None
        vars(self).update(_reading=reading, _is_method=is_method, _owner=owner)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Some libraries test the class of an objective, to learn how to call it."""
        return _Objective if _is_asked_by(("evotrace", *_PICKLERS)) else self._function.__class__

    def __getattr__(self, name: str) -> Any:
        return getattr(self._function, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._function, name, value)  # a callable object reads its own settings

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        if instance is None or not hasattr(type(self._function), "__get__"):
            return self
        if type(self._function) is not types.FunctionType:  # such as a staticmethod
            method = cast(Any, self._function).__get__(instance, owner)
            return _Objective(method, self._selectors, self._key)
        if not self._is_method:
            self._read_as(is_method=True)
        return types.MethodType(self, instance)

    def __reduce__(self) -> str | tuple[Any, ...]:
        function = self._function
        if isinstance(function, types.FunctionType):
            path = function.__qualname__.split(".")
            home: Any = sys.modules.get(function.__module__)
            if functools.reduce(lambda at, name: getattr(at, name, None), path, home) is self:
                if self._is_named and not _is_asked_by(_BY_VALUE):
                    return function.__qualname__
                function = self._unwrapped
        elif isinstance(function, types.MethodType):
            on_instance = getattr(function.__self__, function.__name__, None)
            if isinstance(on_instance, _Objective):
                return getattr, (function.__self__, function.__name__)
        return _Objective, (function, self._selectors, self._key)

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
        session = None if task is None or current_scope() is not None else task.session
        reader = copy = outer = None
        if task is not None and session is not None:
            reader = session.state(Readers).get(self._key) or self._new_reader(session)
            is_method = self._is_method and args
            arguments = (args[0], args[1:], kwargs) if is_method else (self._owner, args, kwargs)
            try:
                copy = reader.copy(arguments)
            except Exception as error:
                reader.refuse(error)
            outer, task.scoring = task.scoring, self._key
        started = perf_counter()
        try:
            result = self._function(*args, **kwargs)
            seconds = perf_counter() - started
        except BaseException as error:
            drop_own_frame(error)
            raise
        finally:
            if task is not None and reader is not None:
                task.scoring = outer
        # The call may have outlasted its trace.
        if task and session and reader and copy is not None and session.is_active:
            try:
                place = place_of(sys._getframe().f_back, task.entry)
                reader.add(task, arguments, copy, result, seconds, place)
            except Exception as error:
                reader.refuse(error)
        return result

    def _new_reader(self, session: Session) -> Reader:
        reader = Reader(session, self._key, self._function, self._reading)
        return session.state(Readers).setdefault(self._key, reader)
