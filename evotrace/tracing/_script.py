"""Runs a script as ``python`` would, inside a trace. ``evotrace run`` executes this file.

    python _script.py OPTIONS PACKAGES OBJECTIVES OPERATORS FITNESS [-m] SCRIPT [ARGUMENT]...

OPTIONS are those of ``trace``, as JSON. PACKAGES are the ones that have adapters, with commas.
OBJECTIVES and OPERATORS are the names of functions to record, one in each line. FITNESS is
the option of that name.

The script must find a fresh interpreter: it may set ``OMP_NUM_THREADS`` before it imports numpy,
or have a ``select.py`` beside it. So nothing is imported here that Python has not loaded
already, and the trace starts only when the script has imported something that it could record.
"""

import atexit
import builtins
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    import importlib.machinery as machinery
    from collections.abc import Sequence
    from types import CodeType, ModuleType
    from typing import Any
else:
    import _frozen_importlib_external as machinery

# The trace imports or patches these, so it cannot start while one of them is half imported.
_AWAITED = ("numpy", "numcodecs", "evotrace", "multiprocessing", "concurrent")
_AWAITED_POOLS = ("joblib", "loky", "dask", "distributed")
# These are imported just before the first child process, which the trace must follow.
_BEFORE_CHILDREN = ("multiprocessing.synchronize", "multiprocessing.popen_", "distributed")
_INSTALLED_IN = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))


class LateTrace:
    """An import hook that starts the trace, and the exit hook that ends it."""

    def __init__(self, options: str, frameworks: "Sequence[str]", home: str | None) -> None:
        self._error: BaseException | None = None
        self._options, self._frameworks, self._home = options, frameworks, home
        self._watched = {*frameworks, *_AWAITED, *_AWAITED_POOLS}
        self._trace: Any = None
        self._n_importing = 0
        self._is_wanted = self._is_starting = False
        self._pid = os.getpid()
        self.names: Any = None

    def watch(self, objectives: list[str], operators: list[str], fitness: str) -> None:
        """Have these functions recorded. The first one that is defined starts the trace."""
        with _PastLocalModules(self._home, self._watched):
            from evotrace._named import Names
        self.names = Names(objectives, operators, fitness)
        self.names.start = self.start
        self.names.install()

    def install(self) -> None:
        sys.meta_path.insert(0, self)
        atexit.register(self._end)  # first, so it runs after the script's threads and exit hooks
        if "numpy" in sys.modules:
            self.start()

    def find_spec(self, name: str, path: "Any", target: "ModuleType | None" = None) -> "Any":
        if self._is_starting or name.partition(".")[0] not in self._watched:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _WatchedLoader(spec.loader, self)  # type: ignore[assignment]
                return spec
        return None

    def importing(self) -> None:
        self._n_importing += 1

    def imported(self, name: str, has_failed: bool) -> None:
        self._n_importing -= 1
        is_framework = name.partition(".")[0] in self._frameworks
        if not has_failed and (
            name == "numpy" or is_framework or name.startswith(_BEFORE_CHILDREN)
        ):
            self._is_wanted = True
        if self._is_wanted and not self._n_importing and not has_failed:
            self.start()

    def start(self, is_too_late: bool = False) -> None:
        """Start the trace, unless it is running."""
        if self._trace is not None or self._is_starting:
            return
        self._is_starting = True
        try:
            with _PastLocalModules(self._home, self._watched):
                self._trace = _entered_trace(self._options, is_too_late)
        finally:
            self._is_starting = False
        if self in sys.meta_path:
            sys.meta_path.remove(self)
        self._is_starting = True  # for good, even if it could not start

    def ended_by(self, error: BaseException) -> None:
        """Keep only a failure: an error holds on to the script's objects, such as open files."""
        provenance = sys.modules.get("evotrace.recording._provenance")
        if provenance is None or provenance.failure(error) is not None:
            self._error = error

    def _end(self) -> None:
        if os.getpid() == self._pid:
            self.start(is_too_late=True)  # it then says that it has captured nothing
        error, self._error = self._error, None
        if self._trace is not None:
            if self.names is not None and os.getpid() == self._pid:
                _report_unfound(self.names)
            self._trace.__exit__(None, error, None)
        if type(error) is KeyboardInterrupt:
            # Python dies by SIGINT only if the last source text that it ran raised this, and
            # importing runs some, for each named tuple.
            try:  # noqa: SIM105
                exec("raise KeyboardInterrupt")
            except KeyboardInterrupt:
                pass


def _report_unfound(names: "Any") -> None:
    from evotrace._named import say
    from evotrace._suggestion import near_miss

    for name, kind in names.kinds.items():
        if name not in names.found:
            hint = f" Did you mean {meant}?" if (meant := near_miss(name)) else ""
            say(f"--{kind} {name} matched no function in the script or its own modules.{hint}")


def _entered_trace(options: str, is_too_late: bool) -> "Any":
    import json

    from evotrace._interrupts import pass_on

    try:
        from evotrace import _suggestion
        from evotrace.store import next_number

        settings = json.loads(options)
        _suggestion.run_options = settings.pop("words")
        if next_number(settings["path"]) != settings.pop("first_run") and is_too_late:
            return None  # other processes have done the recording
        from evotrace.tracing import trace

        (tracer := trace(**settings)).__enter__()
    except Exception as error:
        pass_on(error)
        print(f"evotrace: Nothing is recorded, as the trace cannot start: {error}", file=sys.stderr)
        return None
    return tracer


class _WatchedLoader:
    """Stands in for a module's loader, only until the module runs."""

    def __init__(self, loader: "Any", trace: LateTrace) -> None:
        self._loader, self._trace = loader, trace

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._loader, name)

    def exec_module(self, module: "Any") -> None:
        name = module.__spec__.name
        module.__spec__.loader = module.__loader__ = self._loader
        self._trace.importing()
        try:
            self._loader.exec_module(module)
        except BaseException as error:
            self._trace.imported(name, has_failed=True)
            _drop_own_frame(error)
            raise
        # Python would say so next. The trace patches only modules that have finished loading.
        module.__spec__._initializing = False
        self._trace.imported(name, has_failed=False)


class _PastLocalModules:
    """Lets evotrace import the modules that files beside the script replace, for itself alone."""

    def __init__(self, home: str | None, kept: set[str]) -> None:
        self._path = [path for path in sys.path if path != home] + [_INSTALLED_IN]
        files = os.listdir(home) if home and os.access(f"{home}/.", os.R_OK) else []
        names = {file.removesuffix(".py") for file in files} - kept
        self._names = {
            name
            for name in filter(str.isidentifier, names)
            if name not in sys.builtin_module_names
            and _has_code(name, [str(home)])
            and _has_code(name, self._path)
        }
        self._theirs: dict[str, ModuleType] = {}
        self._their_path: list[str] = []
        if not self._names:
            self._path = [*sys.path, _INSTALLED_IN]

    def __enter__(self) -> None:
        self._theirs, self._their_path = self._take_modules(), sys.path
        sys.path = self._path

    def __exit__(self, *_: object) -> None:
        sys.path = self._their_path
        self._take_modules()
        sys.modules.update(self._theirs)

    def _take_modules(self) -> "dict[str, ModuleType]":
        names = [name for name in list(sys.modules) if name.partition(".")[0] in self._names]
        return {name: sys.modules.pop(name) for name in names if name not in _LOADED_AT_START}


def _has_code(name: str, path: list[str]) -> bool:
    spec = machinery.PathFinder.find_spec(name, path)
    return spec is not None and spec.origin is not None


def _drop_own_frame(error: BaseException) -> None:
    """A bare ``raise`` does not put it back."""
    error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next


def _is_importable(path: str) -> bool:
    """Whether it is a folder or a zip file, whose ``__main__`` module is then run."""
    for hook in sys.path_hooks:
        try:
            return hook(path) is not None
        except ImportError:
            continue
    return False


def _become(command: list[str]) -> "tuple[str | None, Any, tuple[Any, ...]]":
    """Set the interpreter up as for ``python COMMAND``.

    Returns:
        The folder of the script's own modules, and a function with arguments that runs it. For
        ``exec``, the script's loader stands in for its code.
    """
    main = sys.modules["__main__"] = type(sys)("__main__")
    vars(main).update(__annotations__={}, __builtins__=builtins)
    flags = sys.orig_argv[1 : -len(sys.argv)]
    if flags[-2:] == ["-X", "utf8=1"]:  # see evotrace.cli._run
        del flags[-2:], sys._xoptions["utf8"]
    sys.orig_argv[1:] = flags + command
    is_module = command[0] == "-m"
    path = os.path.join(os.getcwd(), "" if command[0] == "." else command[0]).rstrip(os.sep)
    is_package = not is_module and _is_importable(path)
    home = os.getcwd() if is_module else path if is_package else None
    home = home or os.path.dirname(os.path.realpath(path))
    sys.argv = ["-m", *command[2:]] if is_module else command
    if not sys.flags.safe_path:
        del sys.path[0]
    has_home = is_package or not sys.flags.safe_path
    sys.path[:0] = [home] * has_home
    if is_module or is_package:
        import runpy

        run = runpy._run_module_as_main  # type: ignore[attr-defined]
        return home if has_home else None, run, (command[1] if is_module else "__main__", is_module)
    kind = machinery.SourcelessFileLoader if path.endswith(".pyc") else machinery.SourceFileLoader
    vars(main).update(__loader__=kind("__main__", path), __file__=path, __cached__=None)
    return home if has_home else None, exec, (main.__loader__, vars(main))


def _compiled(loader: "Any", names: "Any") -> "CodeType":
    if isinstance(loader, machinery.SourcelessFileLoader):
        return loader.get_code("__main__")  # type: ignore[return-value]
    source = loader.get_data(loader.path)
    if names is not None:
        return names.compile(source, loader.path)  # type: ignore[no-any-return]
    return compile(source, loader.path, "exec", dont_inherit=True)


_LOADED_AT_START = set(sys.modules)

if __name__ == "__main__":
    _, _options, _packages, _objectives, _operators, _fitness, *_command = sys.argv
    _home, _run, _arguments = _become(_command)
    _trace = LateTrace(_options, _packages.split(","), _home)
    if _objectives or _operators:
        _trace.watch(_objectives.splitlines(), _operators.splitlines(), _fitness)
    try:
        if _run is exec:
            _arguments = _compiled(_arguments[0], _trace.names), _arguments[1]
    except SyntaxError as _error:
        _error.__traceback__ = None
        raise
    _trace.install()
    try:
        _run(*_arguments)
    except BaseException as _error:
        # Python itself reports it and sets the exit status, or dies by SIGINT.
        _drop_own_frame(_error)
        _trace.ended_by(_error)
        raise
