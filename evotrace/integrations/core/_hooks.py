"""Patches the libraries that a program has imported, or imports, while any trace is running."""

import functools
import importlib
import sys
import threading
from collections.abc import Callable, Sequence
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from evotrace._interrupts import pass_on
from evotrace.integrations.core._adapter import Adapter
from evotrace.integrations.core._patches import Patches
from evotrace.recording import current_session

Hook = Callable[[ModuleType, Patches], None]

#: The packages whose ``ADAPTER`` is in the module of the same name in ``evotrace.integrations``.
BUILT_IN = (
    "cma",
    "cmaes",
    "deap",
    "gplearn",
    "mealpy",
    "neat",
    "nevergrad",
    "openevolve",
    "optuna",
    "pygad",
    "pymoo",
    "pyswarms",
    "ribs",
    "scipy",
)
ENTRY_POINTS = "evotrace.adapters"


@functools.cache
def _entry_points() -> dict[str, Any]:
    from importlib.metadata import entry_points

    return {entry.name: entry for entry in entry_points(group=ENTRY_POINTS)}


@functools.cache
def _adapter(package: str) -> Adapter | None:
    adapter: Adapter | None = None
    try:
        if package in _entry_points():
            adapter = _entry_points()[package].load()
        elif package in BUILT_IN:
            adapter = importlib.import_module(f"evotrace.integrations.{package}").ADAPTER
    except Exception as error:
        pass_on(error)
        _warn(f"The adapter for {package} cannot be loaded, so it is not recorded: {error!r}")
    return adapter


def _warn(message: str) -> None:
    if (session := current_session()) is not None:
        session.warn(message)


class Hooks(MetaPathFinder):
    """The process's hooks. They stay in place from the first ``acquire`` to the last ``release``.

    Attributes:
        others: Hooks for modules that are not optimisers.
    """

    def __init__(self) -> None:
        self.others: dict[str, Hook] = {}
        self._patches = Patches()
        self._hooked: dict[str, ModuleType] = {}
        self._users: set[object] = set()
        self.lock = threading.RLock()

    def acquire(self, user: object) -> None:
        with self.lock:
            packages = [name for name in (*BUILT_IN, *_entry_points()) if name in sys.modules]
            self._users.add(user)
            if self not in sys.meta_path:
                sys.meta_path.insert(0, self)
            adapters = filter(None, map(_adapter, packages))
            for name in [*self.others, *(name for each in adapters for name in each.modules)]:
                # One that is still being imported, by another thread or around us, is not ready.
                spec = getattr(sys.modules.get(name), "__spec__", None)
                if spec is not None and not getattr(spec, "_initializing", False):
                    self._hook(name)

    def release(self, user: object) -> None:
        with self.lock:
            self._users.discard(user)
            if not self._users:
                try:
                    self._undo()
                except BaseException:  # an interruption
                    self._undo()
                    raise

    def _undo(self) -> None:
        if self in sys.meta_path:
            sys.meta_path.remove(self)
        self._patches.undo()
        self._hooked.clear()

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        adapter = _adapter(name.partition(".")[0])
        if name not in self.others and (adapter is None or name not in adapter.modules):
            return None
        finders = (f for f in sys.meta_path if f is not self and hasattr(f, "find_spec"))
        spec = next(filter(None, (f.find_spec(name, path, target) for f in finders)), None)
        if spec is not None and spec.loader is not None:
            spec.loader = _ThenHook(spec.loader, self._hook)  # type: ignore[assignment]
        return spec

    def _hook(self, name: str) -> None:
        if not self._users or self._hooked.get(name) is sys.modules[name]:
            return
        self._hooked[name] = sys.modules[name]
        if name in self.others:
            try:
                self.others[name](sys.modules[name], self._patches)
            except AttributeError as error:
                pass_on(error)
                _warn(f"This version of {name} is not known, so its workers may not be recorded.")
            return
        package = name.partition(".")[0]
        adapter = _adapter(package)
        assert adapter is not None
        version = getattr(sys.modules[package], "__version__", "here")
        for place, lost in adapter.install(sys.modules[name], self._patches).items():
            _warn(
                f"{package} {version} lacks {place}, so {lost or 'its optimisations'} may not be "
                f"recorded. {package} {adapter.versions} has it, and @evotrace.objective and "
                "evotrace.log work with any version."
            )
        return


class _ThenHook:
    """Stands in for a module's loader, only until the module runs."""

    def __init__(self, loader: Any, hook: Callable[[str], None]) -> None:
        self._loader, self._hook = loader, hook

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__spec__.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        self._hook(module.__spec__.name)


hooks = Hooks()
