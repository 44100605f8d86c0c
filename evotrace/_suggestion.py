"""The command that would record a script which a trace has captured nothing of."""

import ast
import difflib
import re
import shlex
import sys
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from evotrace._installed import is_installed
from evotrace._interrupts import ignoring
from evotrace._named import Definition, definitions, matching

# The likeliest first.
_OBJECTIVES = (
    "fitness|objective",
    "cost|loss|energy|evaluat",
    "score|error|fit|distance|length|value",
)
_OPERATOR = re.compile(
    r"cross|mutat|breed|reproduc|recombin|repair|perturb|(?<![a-z])(mate|cx|mut|xover)(?![a-z])",
    re.I,
)
_VAGUE_OPERATOR = re.compile(r"offspring|child|kid|neighbo", re.I)
_NEITHER = re.compile(
    r"select|tournament|roulette|init|random|creat|generat|print|plot|show|draw|sort|rank|best|avg"
    r"|average|mean|stat|main|run|evolv|test|crowding|dominat|__",
    re.I,
)
_CHANCE = re.compile(r"rand|choice|shuffle|sample|uniform|gauss|normal|integers|permutation", re.I)
_MOST_OPERATORS = 5

#: The options that ``evotrace run`` was given, other than names.
run_options: list[str] = []


def suggested_command() -> str | None:
    """None if no function of the program looks like an objective."""
    main = sys.modules.get("__main__")
    if is_installed(getattr(main, "__file__", None) or __file__):  # such as a notebook or pytest
        return None
    trees = _parsed(_loaded_files())
    nodes = (node for tree in trees for node in ast.walk(tree))
    used = {getattr(node, "id", None) or getattr(node, "attr", None) for node in nodes}
    functions = {name: node for name, node in _functions(trees).items() if _last(name) in used}
    if (objective := _objective(functions)) is None:
        return None
    names = ["--objective", objective]
    for operator in _operators(functions, objective):
        names += ["--operator", operator]
    module = getattr(getattr(main, "__spec__", None), "name", "__main__")
    script = sys.argv[:1] if module == "__main__" else ["-m", module.removesuffix(".__main__")]
    return shlex.join(["evotrace", "run", *run_options, *names, *script, *sys.argv[1:]])


def near_miss(name: str, files: Iterable[Path] | None = None) -> str | None:
    """The function that a name which matches none was probably meant for."""
    names = list(_functions(_parsed(_loaded_files() if files is None else files)))
    if matching(name, names):
        return None
    choices = [*names, *(each.rpartition(".")[2] for each in names)]
    return next(iter(difflib.get_close_matches(name.rpartition(":")[2], choices, 1, 0.75)), None)


def _loaded_files() -> list[Path]:
    spaces = [
        object.__getattribute__(m, "__dict__")
        for m in list(sys.modules.values())
        if issubclass(type(m), type(sys))
    ]
    files = dict.fromkeys(str(space.get("__file__")) for space in spaces)
    return [Path(file) for file in files if file.endswith(".py") and not is_installed(file)]


def _parsed(files: Iterable[Path]) -> list[ast.Module]:
    trees = []
    for file in files:
        with ignoring(OSError, SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
            trees.append(ast.parse(file.read_bytes()))
    return trees


def _functions(trees: list[ast.Module]) -> dict[str, Definition]:
    return {name: node for tree in trees for name, node in definitions(tree)}


def _names_in(node: Definition) -> set[str]:
    """Those that it calls or passes on."""
    body = node.body if isinstance(node, ast.FunctionDef) else [node.value]
    parts = [part for statement in body for part in ast.walk(statement)]
    own = {p.id for p in parts if isinstance(p, ast.Name) and isinstance(p.ctx, ast.Store)}
    called = [part.func for part in parts if isinstance(part, ast.Call)]
    methods = {part.attr for part in called if isinstance(part, ast.Attribute)}
    return {part.id for part in parts if isinstance(part, ast.Name)} - own | methods


def _last(name: str) -> str:
    return name.rpartition(".")[2]


def _arguments(node: Definition) -> int:
    function: Any = node if isinstance(node, ast.FunctionDef) else node.value
    return len(function.args.args)


def _objective(functions: dict[str, Definition]) -> str | None:
    """The innermost function with a likely name; or else one that computes without chance."""
    plain = {
        name: _names_in(node)
        for name, node in functions.items()
        if _arguments(node)
        and _computes(node)
        and not (_NEITHER.search(_last(name)) or _OPERATOR.search(_last(name)))
    }
    for pattern in _OBJECTIVES:
        if likely := [name for name in plain if re.search(pattern, _last(name), re.I)]:
            inner = [n for n in likely if not plain[n] & {_last(m) for m in likely if m != n}]
            return max(inner or likely, key=lambda name: _size(functions[name]))
    sure = [name for name, used in plain.items() if not any(map(_CHANCE.search, used))]
    return next(iter(sure), None)


def _computes(node: Definition) -> bool:
    """Whether it does more than hand on a value, perhaps in another shape."""
    steps = (ast.BinOp, ast.Compare, ast.AugAssign, ast.Subscript)
    return any(
        isinstance(part, steps) or (isinstance(part, ast.Call) and part.args)
        for part in ast.walk(node)
    )


def _size(node: Definition) -> int:
    return sum(1 for _ in ast.walk(node))


def _operators(functions: dict[str, Definition], objective: str) -> list[str]:
    """Those with likely names; or else those that take something and use chance."""
    others = {n: node for n, node in functions.items() if n != objective and _arguments(node)}
    for pattern in (_OPERATOR, _VAGUE_OPERATOR):
        if likely := [name for name in others if pattern.search(_last(name))]:
            return likely[:_MOST_OPERATORS]
    return [
        name
        for name, node in others.items()
        if any(map(_CHANCE.search, used := _names_in(node)))
        and not (_NEITHER.search(_last(name)) or _last(objective) in used)
    ][:_MOST_OPERATORS]
