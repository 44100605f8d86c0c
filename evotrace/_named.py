"""Decorating the functions that ``evotrace run`` is given by name, as their files are compiled.

No line moves, and nothing is written to ``__pycache__``. This module is imported before the
script starts, so it must not import numpy.
"""

import ast
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any

from evotrace._installed import is_installed

_COMPILERS = {"jit", "njit", "guvectorize"}
Definition = ast.FunctionDef | ast.Assign

#: The names that this process watches for.
current: "Names | None" = None


def definitions(node: ast.AST, prefix: str = "") -> Iterator[tuple[str, Definition]]:
    """Every function, method and named lambda, with its dotted name."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            if isinstance(child, ast.FunctionDef):
                yield prefix + child.name, child
            yield from definitions(child, f"{prefix}{child.name}.")
        elif isinstance(child, ast.Assign) and isinstance(child.value, ast.Lambda):
            if isinstance(target := child.targets[0], ast.Name):
                yield prefix + target.id, child
        elif not isinstance(child, ast.expr):
            yield from definitions(child, prefix)


def matching(name: str, names: Sequence[str]) -> list[str]:
    """The dotted names that a name stands for: itself, or else all that end with it."""
    name = name.rpartition(":")[2].replace(".<locals>", "")
    return [name] if name in names else [each for each in names if each.endswith(f".{name}")]


class Names:
    """The objectives and operators to watch. Unpickled in a worker, it watches there too.

    Attributes:
        given: Their names, and where the fitness is in a result, if that was said.
        found: Those that have been matched.
        start: Starts the trace, if it is not running.
    """

    def __init__(self, objectives: Sequence[str], operators: Sequence[str], fitness: str) -> None:
        self.kinds = dict.fromkeys(operators, "operator") | dict.fromkeys(objectives, "objective")
        self.found: set[str] = set()
        self.start: Callable[[], None] = lambda: None
        self.given = list(objectives), list(operators), fitness

    def __reduce__(self) -> tuple[Any, ...]:
        return _in_worker, self.given

    def install(self) -> None:
        global current
        current, get_code = self, SourceFileLoader.get_code

        def get_watched_code(loader: SourceFileLoader, module: str) -> CodeType | None:
            try:
                if self._wanted(loader.path, module):
                    source = loader.get_data(loader.path)
                    if (tree := self._decorated(source, loader.path, module)) is not None:
                        return compile(tree, loader.path, "exec", dont_inherit=True)
                return get_code(loader, module)
            except BaseException as error:
                entry = error.__traceback__
                while entry is not None and entry.tb_frame.f_globals in (globals(), vars(ast)):
                    entry = entry.tb_next
                error.__traceback__ = entry
                raise

        SourceFileLoader.get_code = get_watched_code  # type: ignore[assignment,method-assign]

    def compile(self, source: bytes, path: str, mode: str = "exec") -> CodeType:
        """A script's code."""
        tree = self._decorated(source, path, "__main__")
        return compile(tree or source, path, mode, dont_inherit=True)

    def _wanted(self, path: str, module: str) -> list[str]:
        """The names that may be in a file. An installed file must itself be named."""
        file, wanted = os.sep + os.path.normpath(os.path.abspath(path)), []
        for name in self.kinds:
            place = name.rpartition(":")[0]
            is_here = place == module or file.endswith(os.sep + os.path.normpath(place))
            is_here = is_here or place == os.path.basename(path).removesuffix(".py")
            wanted += [name] * (
                is_here if place else module == "__main__" or not is_installed(path)
            )
        return wanted

    def _decorated(self, source: bytes, path: str, module: str) -> ast.Module | None:
        last_parts = {
            n: n.rpartition(":")[2].rpartition(".")[2] for n in self._wanted(path, module)
        }
        wanted = [
            n for n, last in last_parts.items() if not last.isascii() or last.encode() in source
        ]
        if not wanted:
            return None
        tree = ast.parse(source, path)
        defined = list(definitions(tree))
        compiled = [node for _, node in defined if _is_compiled(node)]
        in_compiled = {
            each.id for node in compiled for each in ast.walk(node) if isinstance(each, ast.Name)
        }
        done = set()
        for name in wanted:
            matched = matching(name, [dotted for dotted, _ in defined])
            for dotted, node in defined:
                if dotted in matched and node not in done:
                    self.found.add(name)
                    done.add(node)
                    if dotted in in_compiled:
                        say(f"{dotted} is not recorded, as compiled code calls it.")
                    else:
                        _decorate(node, name)
        return tree if done else None


def say(message: str) -> None:
    print(f"evotrace: {message}", file=sys.stderr)


def watch(name: str) -> Callable[[Any], Any]:
    """The decorator that compiled files use."""

    def decorate(function: Any) -> Any:
        if current is None:
            return function
        current.start()
        from evotrace.errors import InputError
        from evotrace.tracing import named_objective, operator

        objectives, _, fitness = current.given
        try:
            if name not in objectives:
                return operator(function)
            is_position = fitness.removeprefix("-").isdecimal()
            selector = int(fitness) if is_position else fitness or None
            return named_objective(function, name, objectives, selector)
        except InputError as error:
            say(f"{name} is not recorded: {error}")
            return function

    return decorate


def _is_compiled(node: Definition) -> bool:
    """Whether numba or JAX compiles it, and so must be given the function itself."""
    decorators = node.decorator_list if isinstance(node, ast.FunctionDef) else []
    parts = (part for decorator in decorators for part in ast.walk(decorator))
    return any(getattr(part, "id", getattr(part, "attr", "")) in _COMPILERS for part in parts)


def _decorate(node: Definition, name: str) -> None:
    """Beneath any other decorator, so that a cache's hits are not taken for calls."""
    text = f"__import__({__name__!r}, fromlist=['watch']).watch({name!r})"
    decorator = ast.parse(text, mode="eval").body
    is_outermost = _is_compiled(node)
    beside = node.decorator_list[0] if is_outermost and isinstance(node, ast.FunctionDef) else node
    for part in ast.walk(decorator):
        ast.copy_location(part, beside)
    if isinstance(node, ast.Assign):
        node.value = ast.copy_location(ast.Call(decorator, [node.value], []), node.value)
    else:
        node.decorator_list.insert(0 if is_outermost else len(node.decorator_list), decorator)


def _in_worker(objectives: Sequence[str], operators: Sequence[str], fitness: str) -> Names:
    if current is not None:
        return current
    import runpy

    names = Names(objectives, operators, fitness)
    names.install()
    vars(runpy)["compile"] = names.compile  # a spawned process runs the script again through it
    return names
