"""An operator's source, and what the frame of one call shows of the way that it took."""

import ast
import linecache
import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import islice
from types import CodeType, FrameType
from typing import Any

import numpy as np

from evotrace._interrupts import ignoring
from evotrace.tracing._fields import fields_of

#: The value of an expression that a frame does not show.
UNSEEN: Any = object()
#: The first and the last line and column.
Span = tuple[tuple[int, int], tuple[int, int]]
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_FOLLOWED = (
    ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Expr, ast.If, ast.For, ast.While, ast.Return,
    ast.Raise, ast.Assert, ast.Pass, ast.Break, ast.Continue, ast.Global, ast.Import,
)  # fmt: skip


def catch_frame(code: CodeType | None, caught: list[FrameType]) -> None:
    """Keep the frame of this thread's next call, whose variables then outlast its return.

    The hook is gone before the call's first line. A debugger's or a profiler's is left alone.
    """
    install = sys.setprofile if sys.getprofile() is None else sys.settrace
    if install is sys.settrace and sys.gettrace() is not None:
        return

    def hook(frame: FrameType, event: str, _: Any) -> None:
        if frame.f_code is not catch_frame.__code__:
            install(None)
            if frame.f_code is code and event == "call":
                caught.append(frame)

    install(hook)


def source_of(code: CodeType) -> "Source | None":
    """None if it has no file, or has statements that are not followed."""
    # An odd escape in a string would make the parser warn the user a second time.
    text = re.sub(r"\\[ -~]", "__", "".join(linecache.getlines(code.co_filename)))
    with ignoring(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.FunctionDef) and node.name == code.co_name:
                first = min([node.lineno, *(each.lineno for each in node.decorator_list)])
                if first <= code.co_firstlineno <= node.lineno:
                    return (
                        Source(code, node.body)
                        if all(map(_is_followed, _walk(node.body)))
                        else None
                    )
    return None


class Source:
    """The statements of a function.

    Attributes:
        has_branches: Whether only a call's frame shows which of them ran.
    """

    def __init__(self, code: CodeType, body: list[ast.stmt]) -> None:
        self.code, self.body = code, body
        nodes = _walk(body)
        self.has_branches = any(isinstance(node, ast.If) for node in nodes)
        self._exits = [node for node in nodes if isinstance(node, ast.Return)]
        self._calls = {_span(node): node for node in nodes if isinstance(node, ast.Call)}
        loops = ast.For, ast.While, *COMPREHENSIONS
        self._loops = [_span(node) for node in nodes if isinstance(node, loops)]
        #: Where each variable is assigned, and where it may be changed in any way.
        self._stores: dict[str, list[Span]] = defaultdict(list)
        self._changes: dict[str, list[Span]] = defaultdict(list)
        for node in nodes:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                self._stores[node.id].append(_span(node))
            for changed in _changed_by(node):
                self._changes[name_under(changed)].append(_span(node))
        self._is_final: dict[ast.Name, bool] = {}

    def exit_of(self, frame: FrameType | None) -> ast.Return | None:
        """The ``return`` that ended a call, if that is known."""
        if frame is None:
            return self._exits[0] if self._exits == self.body[-1:] else None
        at = self._position(frame)
        return next((each for each in self._exits if _is_in(at, _span(each))), None)

    def call_in(self, frame: FrameType) -> ast.Call | None:
        """The call that a running frame waits for."""
        return self._calls.get(self._position(frame))

    def ran(
        self, block: list[ast.stmt], end: ast.AST | None, bound: Collection[str]
    ) -> bool | None:
        """Whether a branch was taken by a call that came to ``end`` with these variables set."""
        if not block:
            return None
        span = _span(block[0])[0], _span(block[-1])[1]
        if end is not None and _is_in(_span(end), span):
            return True
        if isinstance(block[-1], ast.Return | ast.Raise):
            return False
        n_parameters = self.code.co_argcount + self.code.co_kwonlyargcount
        own = {*self.code.co_varnames, *self.code.co_cellvars}
        own.difference_update(self.code.co_varnames[:n_parameters])
        for name in own.intersection(bound):
            if self._stores[name] and all(_is_in(each, span) for each in self._stores[name]):
                return True
        targets = _walk(t for each in block if isinstance(each, ast.Assign) for t in each.targets)
        stored = (t for t in targets if isinstance(t, ast.Name) and isinstance(t.ctx, ast.Store))
        return False if any(t.id in own and t.id not in bound for t in stored) else None

    def value(self, node: ast.expr, variables: Mapping[str, Any]) -> Any:
        """What a name, attribute or item was when it was read. None of the user's code is run."""
        match node:
            case ast.Constant():
                return node.value
            case ast.Name() if self._is_unchanged_since(node):
                return variables.get(node.id, UNSEEN)
            case ast.Attribute():
                return fields_of(self.value(node.value, variables)).get(node.attr, UNSEEN)
            case ast.Subscript() if not isinstance(getattr(node.value, "slice", None), ast.Tuple):
                items, index = self.value(node.value, variables), self.index(node, variables)
                if type(items) in (list, tuple, np.ndarray) and index is not None:
                    with ignoring(IndexError):
                        return items[index]
        return UNSEEN

    def index(self, node: ast.Subscript, variables: Mapping[str, Any]) -> int | None:
        """The one item or row that a subscript reads from."""
        is_several = isinstance(node.slice, ast.Tuple) and node.slice.elts
        index = self.value(node.slice.elts[0] if is_several else node.slice, variables)  # type: ignore[attr-defined]
        if type(index) is np.ndarray and index.size == 1 and index.dtype.kind in "iu":
            index = index.item()
        return int(index) if type(index) is int or isinstance(index, np.integer) else None

    def is_assigned(self, name: str) -> bool:
        return bool(self._stores[name])

    def _is_unchanged_since(self, name: ast.Name) -> bool:
        if name not in self._is_final:
            at = _span(name)
            start = min([at[0], *(loop[0] for loop in self._loops if _is_in(at, loop))])
            self._is_final[name] = all(end <= start for _, end in self._changes[name.id])
        return self._is_final[name]

    def _position(self, frame: FrameType) -> Span:
        place = next(islice(self.code.co_positions(), frame.f_lasti // 2, None))
        line, last_line, column, last_column = (each or 0 for each in place)
        return (line, column), (last_line, last_column)


def name_under(node: ast.AST) -> str:
    """The variable of ``a``, ``a.b`` or ``a[b].c``; empty if there is none."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Starred):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def _changed_by(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.Assign() | ast.AugAssign() | ast.AnnAssign():
            return [
                each for each in _walk([node]) if isinstance(getattr(each, "ctx", 0), ast.Store)
            ]
        case ast.For() | ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
            return _walk(each.target for each in getattr(node, "generators", [node]))
        case ast.Call(func=ast.Attribute(attr="pop" | "append" | "extend")):
            return [node.func]
        case ast.Expr(value=ast.Call() as call) if not _changed_by(call):
            return [call.func, *call.args]  # it is called for what it does
    return []


def _walk(nodes: Iterable[ast.AST]) -> list[Any]:
    return [each for node in nodes for each in ast.walk(node)]


def _is_followed(node: ast.AST) -> bool:
    return isinstance(node, _FOLLOWED) or not isinstance(node, ast.stmt | ast.NamedExpr)


def _span(node: Any) -> Span:
    return (node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset)


def _is_in(inner: Span, outer: Span) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]
