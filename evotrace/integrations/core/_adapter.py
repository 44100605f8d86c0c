"""The table in which an adapter says where a library is watched."""

import copy
import functools
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from types import FunctionType, MethodType, ModuleType
from typing import Any

from evotrace.integrations.core._patches import Patches
from evotrace.integrations.core._watchers import Function, Watch, around


@dataclass(frozen=True)
class Patch:
    """One entry of an adapter's table, where a bare watcher is not enough.

    With neither ``watcher`` nor ``wrap``, it only says that the adapter needs the place.

    Attributes:
        watcher: See ``around``.
        when: Tests the call's first argument; the watcher sees only the calls that pass.
        outermost: Whether it is skipped inside another watched call of its own library, as when
            one optimiser asks another.
        wrap: In place of a watcher, makes the replacement from the original. It must shield the
            user's run, and respect the nesting guard, by itself.
        in_place: Whether a function keeps its identity, so that calls under a name that was
            imported before the trace are seen too. See ``Patches.reroute``.
        overrides: Whether subclasses' overrides of a watched method are watched too.
        gives: What is not recorded where the library lacks this place. Without it, a module that
            lacks the place is left alone.
        optional: Whether a version without this place simply lacks the feature.
    """

    watcher: Callable[..., Watch] | None = None
    _: KW_ONLY
    when: Callable[[Any], bool] | None = None
    outermost: bool = False
    wrap: Callable[[Any], Any] | None = None
    in_place: bool = False
    overrides: bool = True
    gives: str = ""
    optional: bool = False


@dataclass(frozen=True)
class Adapter:
    """How one library is recorded. Defining it must not import the library.

    Attributes:
        name: The library's top-level package, and its runs' source.
        versions: The versions that it is known to work with, such as ``"1.3 to 1.4"``.
        patches: A watcher or a ``Patch`` for each ``"module:function"`` or
            ``"module:Class.method"``. The module is patched as soon as it has been imported.
    """

    name: str
    versions: str
    patches: Mapping[str, Callable[..., Watch] | Patch]

    @functools.cached_property
    def modules(self) -> dict[str, dict[str, Patch]]:
        """The patches by module, and then by their path in it."""
        modules: dict[str, dict[str, Patch]] = {}
        for place, patch in self.patches.items():
            module, _, path = place.partition(":")
            modules.setdefault(module, {})[path] = (
                patch if isinstance(patch, Patch) else Patch(patch)
            )
        return modules

    def install(self, module: ModuleType, patches: Patches) -> dict[str, str]:
        """Patch one module. Give the places that it lacks, each with what is lost by that."""
        table = self.modules[module.__name__]
        owners = {path: _owner(module, path) for path in table}
        lacking = {
            path: patch.gives
            for path, patch in table.items()
            if owners[path] is None and not patch.optional
        }
        if all(lacking.values()):
            for path, patch in table.items():
                if owners[path] is not None:
                    self._patch(owners[path], path.rpartition(".")[2], patch, patches)
        return lacking

    def _patch(self, owner: Any, name: str, patch: Patch, patches: Patches) -> None:
        replace = patches.reroute if patch.in_place else patches.wrap
        if (watcher := patch.watcher) is None:
            if patch.wrap is not None:
                replace(owner, name, patch.wrap)
        elif patch.overrides and isinstance(owner, type):
            _Method(name, patch, self.name, patches).install(owner)
        else:
            options = self.name, patch.when, patch.outermost
            replace(owner, name, lambda original: around(original, watcher, *options))


def _owner(module: ModuleType, path: str) -> Any:
    *outer, name = path.split(".")
    owner: Any = module
    for part in outer:
        owner = getattr(owner, part, None)
    return owner if owner is not None and hasattr(owner, name) else None


class _Overriding(threading.local):
    receiver: Any = None  # the object whose override is running


class _Method:
    """Watches a method and its overrides, once a call however many ``super()`` calls follow."""

    def __init__(self, name: str, patch: Patch, source: str, patches: Patches) -> None:
        self._name, self._patch, self._source, self._patches = name, patch, source, patches
        self._local = _Overriding()

    def install(self, base: type) -> None:
        self._patches.set(base, self._name, self._watched(getattr(base, self._name)))
        for subclass in _subclasses(base):
            self._override(subclass)
        own = vars(base).get("__init_subclass__")

        def init_subclass(subclass: type, /, **kwargs: Any) -> None:
            inherited = super(base, subclass).__init_subclass__  # type: ignore[arg-type]
            (inherited if own is None else own.__get__(None, subclass))(**kwargs)
            self._override(subclass)

        self._patches.set(base, "__init_subclass__", classmethod(init_subclass))

    def _watched(self, original: Function) -> Function:
        local, when = self._local, self._patch.when

        def is_wanted(receiver: Any) -> bool:
            is_outermost = local.receiver is not receiver
            return is_outermost and (when is None or when(receiver))

        assert self._patch.watcher is not None
        return around(original, self._patch.watcher, self._source, is_wanted, self._patch.outermost)

    def _override(self, subclass: type) -> None:
        original, local = vars(subclass).get(self._name), self._local
        if type(original) is not FunctionType:
            return

        @functools.wraps(original)
        def overriding(receiver: Any, /, *args: Any, **kwargs: Any) -> Any:
            outer = local.receiver
            try:
                local.receiver = receiver
                return original(receiver, *args, **kwargs)
            finally:
                local.receiver = outer

        self._patches.set(subclass, self._name, _Override(original, self._watched(overriding)))


class _Override:
    """A watched method of a class that may be the user's, and so may be pickled by value."""

    def __init__(self, original: Function, watched: Function) -> None:
        functools.update_wrapper(self, original)
        self._original, self._watched = original, watched

    def __get__(self, receiver: Any, owner: type | None = None) -> Any:
        return self if receiver is None else MethodType(self._watched, receiver)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._watched(*args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        return copy.copy, (self._original,)


def _subclasses(base: type) -> Iterator[type]:
    subclass: type
    for subclass in type.__subclasses__(base):
        yield subclass
        yield from _subclasses(subclass)
