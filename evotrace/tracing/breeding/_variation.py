"""The children of one call of an operator."""

from collections.abc import Hashable
from types import FrameType
from typing import Any

import numpy as np

from evotrace.tracing.breeding._forms import SHARED, Found, key_of
from evotrace.tracing.breeding._given import Given
from evotrace.tracing.breeding._inputs import FAMILY, Inputs
from evotrace.tracing.breeding._nodes import BY_IDENTITY, IN_PART, Node
from evotrace.tracing.breeding._operators import BOTH_WAYS, CHANGED, NOVEL, ONE_WAY, UNCHANGED
from evotrace.tracing.breeding._picks import Picks


class Variation(Inputs):
    """Made just before the call, and finished just after it."""

    __slots__ = ()

    @property
    def needs_frame(self) -> bool:
        """Whether the call's own variables may tell more than the genes will."""
        source = self.use.operator.source
        return source is not None and bool(self.pools or (source.has_branches and self.given[1:]))

    def finish(self, result: Any, frame: FrameType | None) -> None:
        """Await the children."""
        given = self.given
        if given and result is given[0].genes:
            returned = [(result, result)]
        else:
            returned = [] if result is None else self.pedigree.forms.returned(result)
        if not self.pools or self._find_parents(len(returned), frame):
            self._finish_family(result, returned, frame)
        else:
            self._finish_population(returned)

    def _find_parents(self, n_returned: int, frame: FrameType | None) -> bool:
        """Count the members that it took as given, if its variables show who they all are."""
        source, parents, edited = self.use.operator.source, None, []
        if source and frame and not self.inner and n_returned <= FAMILY:
            parents = Picks(self, source, frame).parents(n_returned)
        if parents:
            members = [each for group in self.groups for each in group]
            edited = [members[place].original for place in self._edited(members)]
            is_all = {id(each.original) for each in parents}.issuperset(map(id, edited))
            if is_all and all(map(self._node, parents)):
                self.given = parents
        is_found = self.given is parents
        for slot in self.pools:
            slot.n_picks = slot.n_picks + 1 if is_found and not edited else 0
        return is_found

    def _node(self, given: Given) -> Node | None:
        return getattr(given, "node", None) or self.identify(given)

    def _edited(self, given: list[Given]) -> dict[int, tuple[Any, Hashable]]:
        """After the call: the object and the key of each genome that has been changed in place."""
        edited = {}
        value, now = self, []
        for position, each in enumerate(given):
            genes, original = each.genes, each.original
            if each.index >= 0 or genes is not original:
                if each.value is not value:
                    value, operator = each.value, self.use.operator
                    parts = self.pedigree.forms.given(value, operator.uses, operator.fields)
                    now = [found for part in parts for found in part]
                if each.index < len(now) > 0:
                    genes, original = now[max(each.index, 0)]
            elif type(genes) is str:
                continue
            if (key := key_of(genes)) != each.key:
                edited[position] = original, key
        return edited

    def _finish_family(self, result: Any, returned: list[Found], frame: FrameType | None) -> None:
        given, use, operator = self.given, self.use, self.use.operator
        edited = self._edited(given)
        # The usual mutation leaves little to decide.
        if len(given) == 1 and edited and (not returned or result is edited[0][0]):
            operator.edits.add(0)
            use.outcome |= CHANGED
            self._await_in_place(*edited[0], 0, None, True, False)
            return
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
        keys = [each.key for each in given]
        is_mixed = len(given) > 1 and bool(self.pools)
        if len(given) > 1 and operator.mixing and not self.pools:
            may_be_copy = not returned or any(key in keys for _, key, _ in children)
            n_children = len(returned or given)
            is_mixed = may_be_copy and operator.mixing.has_mixed(self.names, frame, n_children)
        if not returned and given:  # it works in place, and may have changed nothing this time
            owns = range(len(given)) if is_mixed and not self.pools else operator.edits or (0,)
            idle = [own for own in owns if own < len(given) and own not in edited]
            children += [(given[own].original, given[own].key, own) for own in idle]
        is_each_alone = operator.signature.is_mutation and len(children) == len(given) > 1
        outcome = CHANGED if edited or self.inner else 0
        for position, (original, key, place) in enumerate(children):
            alone = (position if place is None else place) if is_each_alone else None
            if place is None:
                node = self._await(original, key, *self.sources(key, alone, is_mixed))
                if node is not None and not outcome & NOVEL:
                    if self.pedigree.memory.individual(key) is None and self.outer is None:
                        outcome |= NOVEL
                    if not outcome & CHANGED and key not in keys:
                        outcome |= CHANGED
            elif is_mixed and type(original) in SHARED:
                if key not in (self.inner or ()):
                    self._await_in_parent(original, key)
            else:
                self._await_in_place(original, key, place, alone, place in edited, is_mixed)
        if not outcome & CHANGED:  # equal parents prove nothing
            outcome = UNCHANGED * (len({each.key for each in given}) > 1 or len(given) == 1)
        elif edited and operator.signature.swaps and len(given) == 2:
            is_arrays = all(isinstance(each.genes, np.ndarray) for each in given)
            outcome |= is_arrays * (ONE_WAY if len(edited) == 1 else BOTH_WAYS)
        use.outcome |= outcome

    def _await_in_parent(self, original: Any, key: Hashable) -> None:
        """The object goes on standing for the parent too."""
        if (node := self._await(None, key, *self.sources(key, None, True))) is not None:
            self.pedigree.sharing.setdefault(id(original), []).append(node)

    def _await_in_place(
        self,
        original: Any,
        key: Hashable,
        place: int,
        alone: int | None,
        is_edited: bool,
        is_mixed: bool,
    ) -> None:
        given, operator = self.given[place], self.use.operator
        before = given.node
        if not is_edited:
            if place not in operator.edits or operator.may_skip:
                alone = place
            if not operator.edits and isinstance(original, str | tuple | float):
                operator.may_skip = False  # it hands back the parents, so a new object is a child
            if before.row is not None and not (
                given.doubt and (is_mixed or place in operator.edits)
            ):
                return  # it is the individual that it was
        was_member = before.was_member or (is_edited and before.row is not None and not given.doubt)
        if (node := self._await(original, key, *self.sources(key, alone, is_mixed))) is not None:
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
        edited = self._edited(pool)
        places = {id(each.original): place for place, each in enumerate(pool)}
        for place, each in enumerate(given):
            # One that was changed in place and is still in the population is no half-made child.
            is_member = each.node.was_member and places[id(each.original)] >= len(given)
            if is_member and each.node.row is None and place not in edited:
                pedigree.stand_in(each.node, each.genes, self._place())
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
            found = [pool[k] for k in family if self._node(pool[k])]
            is_whole = is_whole and len(found) == len(family) and not self.is_blind
            doubt = max(each.doubt for each in found) if is_whole else IN_PART
            self._await(original, key, [each.node for each in found], doubt)
        # Among children of unknown parents, one that equals an old genome is no surer than they.
        if 2 * sum(not family for family, _ in verdicts) > len(verdicts):
            for place, (original, key) in copies.items():
                if id(original) not in places and (place < 0 or keys[place] != key):
                    self._await(original, key, [], IN_PART)
        elif given and not (self.use.operator.may_skip or self.use.operator.signature.is_mutation):
            # A crossover that always works has had a mate, even for a child that equals a parent.
            for original, key in copies.values():
                if id(original) not in places and (node := self._node(pool[keys.index(key)])):
                    self._await(original, key, [node], IN_PART)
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
