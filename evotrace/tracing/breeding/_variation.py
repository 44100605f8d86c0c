"""The children of one call of an operator."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from evotrace.tracing.breeding._forms import Found, key_of
from evotrace.tracing.breeding._inputs import FAMILY, Inputs
from evotrace.tracing.breeding._nodes import BY_IDENTITY, IN_PART, Node
from evotrace.tracing.breeding._operators import BOTH_WAYS, CHANGED, NOVEL, ONE_WAY, UNCHANGED


class Variation(Inputs):
    """Made just before the call, and finished just after it."""

    __slots__ = ()

    def finish(self, result: Any) -> None:
        """Await the children."""
        given = self.given
        if given and result is given[0].genes:
            returned = [(result, result)]
        else:
            returned = [] if result is None else self.pedigree.forms.returned(result)
        if self.groups or self.is_blind:
            self._finish_population(returned)
        else:
            self._finish_family(returned)

    def _finish_family(self, returned: list[Found]) -> None:
        given, use, operator = self.given, self.use, self.use.operator
        edited = self.edited(given)
        # Each child, its key, and the place of the given genome whose object it is in.
        children: list[tuple[Any, Hashable, int | None]] = []
        for genes, original in returned:
            for own, each in enumerate(given):
                if own in edited:
                    if original is edited[own][0]:
                        break
                elif original is each.original:
                    children.append((original, each.key, own))
                    break
            else:
                children.append((original, key_of(genes), None))
        if edited:
            operator.edits.update(edited)
            children += [(original, key, own) for own, (original, key) in edited.items()]
        if not returned and given:  # it works in place, and may have changed nothing this time
            idle = [own for own in operator.edits or (0,) if own < len(given) and own not in edited]
            children += [(given[own].original, given[own].key, own) for own in idle]
        is_each_alone = operator.signature.is_mutation and len(children) == len(given) > 1
        outcome = CHANGED if edited or self.inner else 0
        for position, (original, key, place) in enumerate(children):
            alone = (position if place is None else place) if is_each_alone else None
            if place is None:
                node = self._await(original, key, *self.sources(key, alone))
                if node is not None and not outcome & NOVEL:
                    if self.pedigree.memory.individual(key) is None and self.outer is None:
                        outcome |= NOVEL
                    if not outcome & CHANGED and key not in [each.key for each in given]:
                        outcome |= CHANGED
            else:
                self._await_in_place(original, key, place, alone, place in edited)
        if not outcome & CHANGED:  # equal parents prove nothing
            outcome = UNCHANGED * (len({each.key for each in given}) > 1 or len(given) == 1)
        elif edited and operator.signature.swaps and len(given) == 2:
            is_arrays = all(isinstance(each.genes, np.ndarray) for each in given)
            outcome |= is_arrays * (ONE_WAY if len(edited) == 1 else BOTH_WAYS)
        use.outcome |= outcome

    def _await_in_place(
        self, original: Any, key: Hashable, place: int, alone: int | None, is_edited: bool
    ) -> None:
        given, operator = self.given[place], self.use.operator
        before = given.node
        if not is_edited:
            if place not in operator.edits or operator.may_skip:
                alone = place
            if not operator.edits and isinstance(original, str | tuple | float):
                operator.may_skip = False  # it hands back the parents, so a new object is a child
            if before.row is not None and not (given.doubt and place in operator.edits):
                return  # it is the individual that it was
        was_member = before.was_member or (is_edited and before.row is not None and not given.doubt)
        if (node := self._await(original, key, *self.sources(key, alone))) is not None:
            node.was_member = was_member

    def _await(self, original: Any, key: Hashable, sources: list[Node], doubt: int) -> Node | None:
        """Make a child known, unless it was made or scored inside this call."""
        pedigree = self.pedigree
        if self.inner:
            entry = pedigree.memory.holding(original)
            if (inner := self.inner.get(key)) is not None:
                if entry is None or entry[1].key != key:
                    pedigree.memory.hold(original, inner, BY_IDENTITY)
                return None
            if entry is not None and entry[1] is self.inner.get(entry[1].key):
                sources, entry[1].is_used = [entry[1], *sources], True
        node = Node(key, sources, self.use, doubt)
        pedigree.add(node, original)
        if self.outer is not None:
            self.outer.note(node)
        if self.trusted is not None:
            self.trusted.slot.trusting.append(node)
        return node

    def _finish_population(self, returned: list[Found]) -> None:
        """It may have bred from anyone that it could reach, so the genes must show from whom."""
        pedigree, given = self.pedigree, self.given
        pool = [*given, *(each for group in self.groups for each in group)]
        edited = self.edited(pool)
        places = {id(each.original): place for place, each in enumerate(pool)}
        # Each child by the place in the pool that it has taken, or else by a number below 0.
        children = dict(edited)
        is_one_each = len(returned) == len(pool) - len(given)
        for k, (genes, original) in enumerate(returned):
            place = places.get(id(original), k + len(given) if is_one_each else -1 - k)
            if place not in edited or not (
                id(original) in places or key_of(genes) == edited[place][1]
            ):
                children[-1 - k if place in children else place] = original, key_of(genes)
        inner, old = self.inner or (), {each.key for each in pool}
        new = {place: child for place, child in children.items() if child[1] not in inner}
        copies = {p: new.pop(p) for p in list(new) if new[p][1] in old and p not in edited}
        keys = [each.key for each in pool]
        are_edits = all(p in edited and getattr(new[p][0], "base", None) is None for p in new)
        verdicts = self.use.operator.provenance.explain(
            keys, len(given), [(key, max(place, -1)) for place, (_, key) in new.items()], are_edits
        )
        for (original, key), (family, is_whole) in zip(new.values(), verdicts, strict=True):
            found = [pool[k] for k in family if hasattr(pool[k], "node") or self.identify(pool[k])]
            is_whole = is_whole and len(found) == len(family) and not self.is_blind
            doubt = max(each.doubt for each in found) if is_whole else IN_PART
            self._await(original, key, [each.node for each in found], doubt)
        # Among children of unknown parents, one that equals an old genome is no surer than they.
        if 2 * sum(not family for family, _ in verdicts) > len(verdicts):
            for place, (original, key) in copies.items():
                if id(original) not in places and (place < 0 or keys[place] != key):
                    self._await(original, key, [], IN_PART)
        if pedigree.phase is not None:
            pedigree.phase.n_made += len(new)
        if 0 < len(new) <= FAMILY:  # then each call costs as much as a generation
            is_useful = any(len(family) > len(given) for family, _ in verdicts)
            for group in self.groups:
                group[0].slot.misses = 0 if is_useful else group[0].slot.misses + 1
        if new or self.inner or not self.is_blind:
            self.use.outcome |= CHANGED if new or self.inner else UNCHANGED
        if not edited and self.outer is None:
            self.use.outcome |= NOVEL * any(
                not pedigree.memory.individual(key) for _, key in new.values()
            )
