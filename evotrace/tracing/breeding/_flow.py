"""Whose genes reach a child, along the way that one call took through an operator's source."""

import ast
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

from evotrace.tracing._fields import is_bookkeeping
from evotrace.tracing.breeding._source import COMPREHENSIONS, Source, name_under

#: Stands for members of a population that have not been told apart.
ANYONE = "anyone"
# Any other function may hand back just one of its arguments.
_COMBINING = {"zip", "where", "concatenate", "hstack", "append", "chain", "add", "subtract"}
_CHOOSING = {"min", "max", "sorted", "choice", "choices", "sample"}
_SIZES = {"len", "shape", "size", "ndim", "dtype", "range", "zeros_like", "empty_like"}


class Flow(NamedTuple):
    """The genomes that a value is certainly made from, and all that it may be made from."""

    sure: frozenset[Hashable] = frozenset()
    possible: frozenset[Hashable] = frozenset()

    @classmethod
    def of(cls, origin: Hashable) -> "Flow":
        return cls(frozenset([origin] if origin != ANYONE else []), frozenset([origin]))


_NOTHING = Flow()
Variables = dict[str, Flow]


def holding(names: Sequence[str]) -> Variables:
    """The variables at the start of a call, from the name that each genome came in."""
    return {n: _one_of([Flow.of(k) for k, its in enumerate(names) if its == n]) for n in names}


def _all_of(flows: Iterable[Flow]) -> Flow:
    sure, possible = _NOTHING
    for flow in flows:
        sure, possible = sure | flow.sure, possible | flow.possible
    return Flow(sure, possible)


def _one_of(flows: list[Flow]) -> Flow:
    if not flows:
        return _NOTHING
    return Flow(frozenset.intersection(*(flow.sure for flow in flows)), _all_of(flows).possible)


class Walk:
    """Follows the statements as far as a ``return``, a call or, for None, the function's end.

    Args:
        source: The operator.
        given: The variables that hold genomes at the start.
        end: Where to stop.
        bound: The variables that had been set by then.
        look: Says what an expression was, where the source leaves that open and the frame shows it.

    Attributes:
        results: One for each value that is returned, or passed to the call.
        variables: As they are at the function's end.
        stray: The genomes that may have reached a child in another way, as through an alias.
    """

    def __init__(
        self,
        source: Source,
        given: Variables,
        end: ast.Return | ast.Call | None,
        bound: Collection[str],
        look: Callable[[ast.expr, Flow], Flow] = lambda _, flow: flow,
    ) -> None:
        self._source, self._end, self._bound, self._look = source, end, bound, look
        self.results: list[Flow] = []
        self.stray: set[Hashable] = set()
        self._edited: list[str] = []
        self._n_loops = 0
        self.variables = self._block(source.body, dict(given)) or {}

    def _block(self, block: list[ast.stmt], known: Variables) -> Variables | None:
        """The variables after some statements; None if the call does not come past them."""
        for statement in block:
            if (after := self._statement(statement, known)) is None:
                return None
            known = after
        return known

    def _statement(self, node: ast.stmt, known: Variables) -> Variables | None:
        match node:
            case ast.Return(value=value):
                values = value.elts if isinstance(value, ast.Tuple | ast.List) else [value]
                flows = [self._flow(each, known) for each in values if each]
                self.results = flows if node is self._end else self.results
                return None
            case ast.Raise():
                return None
            case ast.If():
                return self._branch(node, known)
            case ast.For() | ast.While():
                return self._loop(node, known)
            case ast.Assign():
                for target in node.targets:
                    self._assign(target, node.value, known)
            case ast.AnnAssign(value=ast.expr() as value):
                self._assign(node.target, value, known)
            case ast.AugAssign():
                self._edit(node.target, self._flow(node.value, known, self._n_loops > 0), known)
            case ast.Expr(value=ast.Call(func=ast.Attribute(attr="append" | "extend")) as call):
                flow = _all_of([self._flow(each, known, self._n_loops > 0) for each in call.args])
                is_genes = self._n_loops or _name(call) == "extend"  # or it may be one of several
                self._edit(call.func, flow if is_genes else _one_of([flow, _NOTHING]), known)
            case ast.Expr():
                self.stray |= self._flow(node.value, known).possible
        return known

    def _branch(self, node: ast.If, known: Variables) -> Variables | None:
        blocks, test = [node.body, node.orelse], self._flow(node.test, known)
        if self._n_loops:
            self.stray |= test.possible
        else:
            first, second = (self._source.ran(each, self._end, self._bound) for each in blocks)
            if first is not None or second is not None:
                is_first = first or not (second or first is False)
                return self._block(node.body if is_first else node.orelse, known)
        n_edits = len(self._edited)
        ways = [self._block(each, dict(known)) for each in blocks]
        return self._merge([way for way in ways if way is not None], n_edits)

    def _loop(self, node: ast.For | ast.While, known: Variables) -> Variables | None:
        self._n_loops += 1
        for _ in range(2):  # one turn may use what the last has left
            inside, n_edits = dict(known), len(self._edited)
            if isinstance(node, ast.For):
                self._take_items(node.target, node.iter, inside)
            known = self._merge([known, self._block(node.body, inside) or known], n_edits) or known
        self._n_loops -= 1
        return self._merge([known, self._block(node.orelse, dict(known)) or known], n_edits)

    def _merge(self, ways: list[Variables], n_edits: int) -> Variables | None:
        """A loop that fills a child chooses gene by gene. Any other choice is of one way alone."""
        filled = self._edited[n_edits:] if self._n_loops else ()
        merged = {
            name: (_all_of if name in filled else _one_of)([w[name] for w in ways if name in w])
            for name in set().union(*ways)
        }
        return merged if ways else None

    def _assign(self, target: ast.expr, value: ast.expr, known: Variables) -> None:
        pairs = [(target, value)]
        if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
            pairs = _paired(target.elts, value.elts) or pairs
        is_gene = self._n_loops > 0 and isinstance(pairs[0][0], ast.Subscript)
        for each, flow in [(each, self._flow(its, known, is_gene)) for each, its in pairs]:
            self._set(each, flow, known)

    def _take_items(self, target: ast.expr, items: ast.expr, known: Variables) -> None:
        pairs = [(target, items)]
        if isinstance(target, ast.Tuple) and isinstance(items, ast.Call) and _name(items) == "zip":
            pairs = _paired(target.elts, items.args) or pairs
        for each, its in pairs:
            self._set(each, self._flow(its, known), known)

    def _set(self, target: ast.expr, flow: Flow, known: Variables) -> None:
        if isinstance(target, ast.Name):
            known[target.id] = flow
        elif isinstance(target, ast.Tuple | ast.List):
            for each in target.elts:  # each may get another part
                self._set(
                    each, flow if len(flow.possible) < 2 else _one_of([flow, _NOTHING]), known
                )
        else:
            self._edit(target, flow, known)

    def _edit(self, target: ast.expr, flow: Flow, known: Variables) -> None:
        name = name_under(target)
        known[name] = _all_of([known.get(name, _NOTHING), flow])
        self._edited.append(name)
        self.stray |= flow.possible

    def _flow(self, node: Any, known: Variables, is_gene: bool = False) -> Flow:
        match node:
            case ast.Name():
                return self._look(node, known.get(node.id, _NOTHING))
            case ast.Attribute() if node.attr in _SIZES:
                return _NOTHING
            case ast.Attribute():
                owner = self._flow(node.value, known)
                is_aside = is_bookkeeping(node.attr) and owner.sure == owner.possible
                return _NOTHING if is_aside else self._look(node, owner)
            case ast.Subscript():
                self.stray |= self._flow(node.slice, known).possible - {ANYONE}
                return self._look(node, self._flow(node.value, known, is_gene))
            case ast.Call():
                return self._call(node, known, is_gene)
            case ast.IfExp():
                self.stray |= self._flow(node.test, known).possible if is_gene else set()
                flows = [self._flow(each, known, is_gene) for each in (node.body, node.orelse)]
                return _all_of(flows) if is_gene else _one_of(flows)
            case ast.Lambda():  # it may read a variable that is set later
                names = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
                if any(map(self._source.is_assigned, names.difference(known))):
                    return Flow.of(ANYONE)
            case _ if isinstance(node, COMPREHENSIONS):
                known, is_gene = dict(known), True
                for each in node.generators:
                    self._take_items(each.target, each.iter, known)
                    self.stray.update(*(self._flow(test, known).possible for test in each.ifs))
        parts = [each for each in ast.iter_child_nodes(node) if type(each) is not ast.comprehension]
        flows = [self._flow(each, known, is_gene) for each in parts]
        is_spliced = any(isinstance(each, ast.Starred) for each in parts)
        if is_gene or is_spliced or isinstance(node, ast.BinOp):
            return _all_of(flows)
        # The items of a list may be whole genomes, of which only one is used later.
        aside = [_NOTHING] if isinstance(node, ast.List | ast.Tuple) else []
        return _one_of([flow for flow in flows if flow.possible] + aside)

    def _call(self, node: ast.Call, known: Variables, is_gene: bool) -> Flow:
        if (name := _name(node)) in _SIZES:
            return _NOTHING
        arguments = [*node.args, *(each.value for each in node.keywords)]
        if name in _COMBINING:
            arguments = [part for each in arguments for part in getattr(each, "elts", [each])]
        flows = [self._flow(each, known, is_gene) for each in (*arguments, node.func)]
        flows = [flow for flow in flows if flow.possible]
        if node is self._end:
            self.results = flows
        if name in _CHOOSING and (len(node.args) == 1 or name not in ("min", "max")):
            flows.append(_NOTHING)
        if len(flows) > 1 and name not in _COMBINING:  # it may change one by another
            self.stray |= _all_of(flows).possible
        return _all_of(flows) if name in _COMBINING else _one_of(flows)


def _name(call: ast.Call) -> str:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")


def _paired(targets: list[ast.expr], values: list[ast.expr]) -> list[tuple[ast.expr, ast.expr]]:
    return list(zip(targets, values, strict=True)) if len(targets) == len(values) else []
