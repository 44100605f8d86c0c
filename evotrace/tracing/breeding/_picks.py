"""Whom one call of an operator has picked from a population, as its variables show."""

import ast
from collections import ChainMap
from collections.abc import Hashable
from types import FrameType
from typing import Any

import numpy as np

from evotrace.tracing._code import is_users_class, users_function
from evotrace.tracing.breeding._flow import ANYONE, Flow, Walk, holding
from evotrace.tracing.breeding._given import Given
from evotrace.tracing.breeding._inputs import Inputs
from evotrace.tracing.breeding._source import UNSEEN, Source


class Picks:
    """Made just after the call."""

    def __init__(self, call: Inputs, source: Source, frame: FrameType) -> None:
        self._call, self._source, self._frame = call, source, frame
        self._variables = ChainMap(frame.f_locals, frame.f_globals)
        self._pools = {slot.name for slot in call.pools}
        outside = call.use.operator.outside or ()
        self._is_global = any(slot in call.pools for _, slot in outside)
        self._picked: dict[Hashable, tuple[Flow, Given]] = {}
        self._sights: dict[tuple[ast.expr, Flow], Flow] = {}

    def parents(self, n_returned: int) -> list[Given] | None:
        """Those given or picked that its children were made from; None unless that is certain."""
        call, frame, walks = self._call, self._frame, self._call.use.operator.walks
        way = frame.f_lasti, tuple(frame.f_locals), call.names, n_returned, *call.pools
        # A walk holds for every call that took the same way and shows the same things.
        sights, origins = walks.get(way, (None, None))
        if sights is None or any(self._see(*asked) != seen for asked, seen in sights.items()):
            self._picked.clear()
            _, origins = walks[way] = self._sights, self._origins(n_returned)
        if origins is None:
            return None
        known = *call.given, *(member for _, member in self._picked.values())
        return [each for place, each in enumerate(known) if place in origins]

    def _origins(self, n_returned: int) -> set[Hashable] | None:
        """The places of the parents, among those given and then those picked."""
        call, source = self._call, self._source
        start = holding(call.names) | dict.fromkeys(self._pools, Flow.of(ANYONE))
        end = source.exit_of(self._frame)
        walk = Walk(source, start, end, self._frame.f_locals, self._look)
        children = walk.results
        if not n_returned and end is None and len(call.given) == 1:  # it works in place
            children = [walk.variables.get(call.names[0], Flow.of(ANYONE))]
        elif len(children) != n_returned:
            return None
        origins = walk.stray.union(*(child.possible for child in children))
        # What is not an argument of its own may also be read by the functions that it calls.
        arguments = set(call.use.operator.signature.names) - self._pools
        origins.update(k for k, name in enumerate(call.names) if name not in arguments)
        return origins if children and all(child.sure == origins for child in children) else None

    def _look(self, node: ast.expr, flow: Flow) -> Flow:
        if self._is_global and isinstance(node, ast.Name) and not flow.possible:
            value = self._variables.get(node.id)  # the user's other code may pick from it too
            kind = value if isinstance(value, type) else type(value)
            return Flow.of(ANYONE) if users_function(value) or is_users_class(kind) else flow
        if flow.sure == flow.possible:
            return flow
        return self._sights.setdefault((node, flow), self._see(node, flow))

    def _see(self, node: ast.expr, flow: Flow) -> Flow:
        if (value := self._source.value(node, self._variables)) is UNSEEN:
            return flow
        if any(value is pool for pool in self._call.pools.values()):
            return flow
        if isinstance(node, ast.Attribute) and self._is_pool(node.value):
            return self._field(node.attr, value, flow)
        key: Hashable = (id(value),)
        is_member = type(value) is np.ndarray and value.base is not None
        if isinstance(node, ast.Subscript):
            items = self._source.value(node.value, self._variables)
            key = id(items), self._source.index(node, self._variables)
            is_field = isinstance(node.value, ast.Attribute)
            is_member |= self._is_pool(node.value.value if is_field else node.value)  # type: ignore[attr-defined]
        if key not in self._picked and (member := self._member(value, is_member)) is not None:
            self._picked[key] = Flow.of(len(self._call.given) + len(self._picked)), member
        return self._picked[key][0] if key in self._picked else flow

    def _is_pool(self, node: ast.expr) -> bool:
        name = node.id if isinstance(node, ast.Name) else ""
        return name in self._pools and not self._source.is_assigned(name)

    def _field(self, name: str, value: Any, flow: Flow) -> Flow:
        """An object that holds a population may also hold its best member, and settings."""
        call, operator = self._call, self._call.use.operator
        for place, each in enumerate(call.given):
            if each.original is value:
                return Flow.of(place)
        if any(name in names for names in operator.fields.values()):
            return flow
        parts = call.pedigree.forms.given(value, operator.uses, {})
        has_members = any(len(part) > 1 or call.pedigree.knows(part[0][0]) for part in parts)
        return flow if has_members or callable(value) or is_users_class(type(value)) else Flow()

    def _member(self, value: Any, is_member: bool) -> Given | None:
        """Equal genes do not show that it was taken from the population: it may have been made."""
        call, operator = self._call, self._call.use.operator
        parts = call.pedigree.forms.given(value, operator.uses, operator.fields)
        if len(parts) != 1 or len(parts[0]) != 1:
            return None
        member = Given(*parts[0][0], next(iter(call.pools)), value, -1)
        before = (each for group in call.groups for each in group)
        if same := next((each for each in before if each.original is member.original), None):
            return same  # with the genes that it had before the call
        entry = call.pedigree.memory.holding(member.original)
        if entry is not None:
            return member if entry[1].key == member.key else None
        return member if is_member and call.pedigree.knows(member.genes) else None
