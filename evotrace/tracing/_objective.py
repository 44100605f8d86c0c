"""``objective``: recording every call of an objective function."""

import collections
import functools
import inspect
import itertools
import numbers
import os
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast, overload

import numpy as np

from evotrace.errors import InputError
from evotrace.model import Array
from evotrace.recording import current_session
from evotrace.recording._encode import Encoder, as_matrix
from evotrace.tracing._calls import Calls, warn_unrecorded

Function = TypeVar("Function", bound=Callable[..., Any])

_serials: dict[str, Iterator[int]] = collections.defaultdict(itertools.count)
_FLAT = {float, int, bool, str}
_SCALARS = (numbers.Number, str)


@overload
def objective(function: Function, /, *, vectorized: bool | None = ...) -> Function: ...
@overload
def objective(*, vectorized: bool | None = ...) -> Callable[[Function], Function]: ...
def objective(function: Any = None, /, *, vectorized: bool | None = None) -> Any:
    """Record every call of an objective function, in any optimiser and in worker processes.

    Outside a trace it is a plain call. The genome is the first argument; a function of several
    numbers, or of keywords alone, has them all as its genome.

    Args:
        function: The objective. It returns a number, or one per objective.
        vectorized: Whether it takes a batch of genomes. By default it is taken to when a 2-D
            argument gives one result per row, or else per column.
    """
    if function is None:
        return functools.partial(objective, vectorized=vectorized)
    if not callable(function) or inspect.iscoroutinefunction(function):
        raise InputError(f"objective takes a function that is not async; got {function!r:.80}.")
    name = getattr(function, "__qualname__", type(function).__qualname__)
    # The key names the run, also in a worker that made its own copy of the function. The code's
    # own name tells a closure, since functools.wraps gives many closures one function's name.
    if isinstance(function, types.FunctionType) and "<" not in function.__code__.co_qualname:
        module = str(function.__module__).replace("__mp_main__", "__main__")
        return _Objective(
            function, vectorized, f"{name}:{module}.{function.__code__.co_firstlineno}"
        )
    key = f"{name}:{next(_serials[name])}"
    session, is_import = current_session(), sys._getframe(1).f_code.co_name == "<module>"
    if session is not None and not is_import and session.options.is_child:
        key += f".{os.getpid()}"  # each worker counts from the same number
    return _Objective(function, vectorized, key)


class _Objective:
    _function: Callable[..., Any]
    _vectorized: bool | None
    _key: str

    def __init__(self, function: Callable[..., Any], vectorized: bool | None, key: str) -> None:
        named = [name for name in functools.WRAPPER_ASSIGNMENTS if hasattr(function, name)]
        vars(self).update({name: getattr(function, name) for name in named}, __wrapped__=function)
        vars(self).update(_function=function, _vectorized=vectorized, _key=key)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._function, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._function, name, value)  # a callable object reads its own settings

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        if instance is None or not hasattr(type(self._function), "__get__"):
            return self
        method = cast(Any, self._function).__get__(instance, owner)
        return _Objective(method, self._vectorized, self._key)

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
        return _Objective, (function, self._vectorized, self._key)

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
        session = current_session()
        if session is None or session.evaluating:
            return self._function(*args, **kwargs)
        try:
            genome = _snapshot(_genome(args, kwargs))  # the function may change its argument
        except Exception as error:
            warn_unrecorded(session, self._key, error)
            return self._function(*args, **kwargs)
        result = self._function(*args, **kwargs)
        if not session.is_active:  # the call has outlasted its trace
            return result
        try:
            calls = session.state(Calls)
            if isinstance(result, float):
                calls.add(self._key, genome, (result,))
            else:
                for row, fitness in self._rows(genome, result):
                    calls.add(self._key, row, fitness)
        except Exception as error:
            warn_unrecorded(session, self._key, error)
        return result

    def _rows(self, genome: Any, result: Any) -> Iterator[tuple[Any, list[float]]]:
        is_batch = self._vectorized
        if isinstance(result, tuple) and len(result) > 1:
            if not all(_is_like(part, result[0]) for part in result[1:]):
                result = result[0]  # a value, with its gradient or other details
            elif np.ndim(result[0]):
                result = np.column_stack(result)  # each objective of a batch
            elif is_batch is None:
                is_batch = False
        values = np.array(result, np.float64)
        if not values.size:  # a batch with nothing left to evaluate
            return iter(())
        if is_batch is not False and values.ndim:
            matrix = _as_table(genome)
            readings = [] if matrix is None else [matrix, matrix.T]
            for rows in readings or ([genome] if is_batch else []):
                for table in (values, values.T):
                    if len(rows) == len(table):
                        return zip(rows, table.reshape(len(rows), -1).tolist(), strict=True)
        if is_batch:
            raise InputError(f"{len(genome)} genomes gave a result of shape {values.shape}.")
        return iter([(genome, values.ravel().tolist())])


def _as_table(genome: Any) -> Array | None:
    """A snapshot as an array, if it is a 2-D table of numbers."""
    if isinstance(genome, list | tuple) and genome and isinstance(genome[0], list | tuple):
        genome = as_matrix(genome)
    return genome if isinstance(genome, np.ndarray) and genome.ndim == 2 else None


def _is_like(part: Any, first: Any) -> bool:
    """Whether a part of a result is one more objective."""
    is_numeric = isinstance(part, numbers.Real) or hasattr(part, "__array__")
    return is_numeric and np.shape(part) == np.shape(first)


def _genome(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if not args:
        return next(iter(kwargs.values())) if len(kwargs) == 1 else kwargs
    if len(args) + len(kwargs) > 1 and all(isinstance(arg, _SCALARS) for arg in args):
        args += tuple(value for _, value in sorted(kwargs.items()) if isinstance(value, _SCALARS))
        return args if len(args) > 1 else args[0]
    return args[0]


def _snapshot(genome: Any) -> Any:
    if isinstance(genome, np.ndarray) and genome.dtype != object:
        return np.array(genome)
    if isinstance(genome, list) and _FLAT.issuperset(map(type, genome)):
        return list(genome)
    return Encoder().tokens([genome])[0]
