"""Hooks the frameworks that a program has imported, or imports, while any trace is running."""

import importlib
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from evotrace.recording import Patches, current_session

Hook = Callable[[ModuleType, Patches], None]

# A framework's package, and the module whose HOOKS name the modules in it to patch.
ADAPTERS = {
    "deap": "evotrace.integrations.deap.hooks",
    "pymoo": "evotrace.integrations.pymoo.hooks",
    "cma": "evotrace.integrations.cma",
    "scipy": "evotrace.integrations.scipy",
}


class Hooks(MetaPathFinder):
    """The process's hooks. They stay in place from the first ``acquire`` to the last ``release``.

    Attributes:
        others: Hooks for modules that are not frameworks.
    """

    def __init__(self) -> None:
        self.others: dict[str, Hook] = {}
        self._patches = Patches()
        self._hooked: set[str] = set()
        self._users = 0
        self.lock = threading.RLock()

    def acquire(self) -> None:
        with self.lock:
            self._users += 1
            if self._users == 1:
                sys.meta_path.insert(0, self)
                for name in [*self.others, *self._loaded_framework_modules()]:
                    if name in sys.modules:
                        self._hook(name)

    def release(self) -> None:
        with self.lock:
            self._users -= 1
            if not self._users:
                if self in sys.meta_path:
                    sys.meta_path.remove(self)
                self._patches.undo()
                self._hooked.clear()

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self._hooks_of(name):
            return None
        finders = (f for f in sys.meta_path if f is not self and hasattr(f, "find_spec"))
        spec = next(filter(None, (f.find_spec(name, path, target) for f in finders)), None)
        if spec is not None and spec.loader is not None:
            spec.loader = _ThenHook(spec.loader, self._hook)  # type: ignore[assignment]
        return spec

    def _loaded_framework_modules(self) -> list[str]:
        loaded = [package for package in ADAPTERS if package in sys.modules]
        return [name for package in loaded for name in self._hooks_of(package)]

    def _hooks_of(self, module: str) -> Mapping[str, Hook]:
        adapter = ADAPTERS.get(module.partition(".")[0])
        if adapter is None:
            return self.others
        hooks: Mapping[str, Hook] = getattr(importlib.import_module(adapter), "HOOKS", {})
        return hooks

    def _hook(self, name: str) -> None:
        if not self._users or name in self._hooked:
            return
        self._hooked.add(name)
        try:
            self._hooks_of(name)[name](sys.modules[name], self._patches)
        except (AttributeError, ImportError) as error:
            package = name.partition(".")[0]
            version = getattr(sys.modules[package], "__version__", "")
            if (session := current_session()) is not None:
                session.warn(
                    f"{package} {version} is an untested version that lacks a hook point "
                    f"({error}). Its runs may be recorded in part or not at all; "
                    "@evotrace.objective and evotrace.log work with any version."
                )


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
