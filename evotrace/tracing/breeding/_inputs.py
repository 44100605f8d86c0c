"""The genomes that one call of an operator is given, and who they are."""

from collections.abc import Hashable
from types import FrameType
from typing import Any

from evotrace.recording import Task
from evotrace.tracing._code import value_outside
from evotrace.tracing._fields import holder_of
from evotrace.tracing._sites import Place, place_of
from evotrace.tracing.breeding._forms import NUMBERS, SHARED
from evotrace.tracing.breeding._given import Given
from evotrace.tracing.breeding._nodes import IN_PART, Node
from evotrace.tracing.breeding._operators import REUSED, Operator, Signature, Slot, Use
from evotrace.tracing.breeding._pedigree import Pedigree

#: So few genomes in one argument are the parents themselves, and not a population to pick from.
FAMILY = 3
#: In the state of a task that breeds for another: the place where that one started it.
SUBMITTED_AT = "submitted at"
_MOST_MISSES = 30


class Inputs:
    """Made just before the call. Hold the session's lock.

    Attributes:
        given: The genomes that came one by one, which are parents.
        groups: Those that came as populations, from which the operator may take any.
        pools: The arguments and variables that hold populations, read or not.
        is_blind: Whether it also had a population that has not been read.
        outer: The operator call that this one is made in.
        inner: What has been made or scored inside this call, by its key.
        trusted: A slot's first genome, which has been taken for a setting.
    """

    __slots__ = (
        "caller", "given", "groups", "inner", "is_blind", "outer", "pedigree", "pools", "task",
        "trusted", "use",
    )  # fmt: skip

    def __init__(
        self,
        pedigree: Pedigree,
        task: Task,
        signature: Signature,
        caller: FrameType | None,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
    ) -> None:
        self.pedigree, self.task, self.caller = pedigree, task, caller
        self.outer = outer = pedigree.open.get(task)
        operator = pedigree.operators.get(signature)
        if operator is None:
            owner = getattr(signature.function, "__self__", None)
            operator = Operator(signature, caller, [owner, *args, *kwargs.values()])
            pedigree.operators[signature] = operator
        if outer is not None:
            outer.use.operator.may_skip = True  # what no inner call has changed is a copy
        if pedigree.phase is None:
            pedigree.path.advance(*self._place(), outer is not None)
            pedigree.phase = pedigree.path.begin_phase()
            pedigree.sharing.clear()
        pedigree.serial += 1
        self.use: Use = Use(operator)
        pedigree.phase.uses.append(self.use)
        self.given: list[Given] = []
        self.groups: tuple[list[Given], ...] = ()
        self.inner: dict[Hashable, Node] | None = None
        self.trusted: Given | None = None
        self.pools: dict[Slot, Any] = {}
        self.is_blind = False
        slots, held = operator.positional, pedigree.memory.held
        phase, n_phases = pedigree.phase, pedigree.path.n_phases
        is_ambiguous = outer is not None or pedigree.sharing
        while len(slots) < len(args):
            slots.append(operator.slot(str(len(slots))))
        for slot, value in zip(slots, args):  # noqa: B905 (the keyword is slow)
            entry = held.get(id(value))
            if entry is None or not slot.has_matched or (type(value) in SHARED and is_ambiguous):
                self._take(slot, value)
                continue
            # The usual case, which `identify` would come to the same answer on, but more slowly.
            given, (_, node, doubt) = Given(value, value, slot, value, -1), entry
            is_fresh = node.phase == n_phases and not (node.depth or pedigree.is_caching)
            if node.key != given.key or slot.takes_copies is None or slot.is_output:
                self._take_one(given)
            elif node.row is not None:
                given.node, given.doubt = node, doubt
                phase.parents.append(node.row)
                self.given.append(given)
            elif is_fresh and node.use is not None and not node.was_member:
                given.node, node.is_used, node.use.is_kept = node, True, True
                self.given.append(given)
            else:
                self._take_one(given)
        for name in kwargs:
            self._take(operator.slot(name), kwargs[name])
        if operator.outside is None or operator.outside:
            self._take_outside(operator)
        if self.trusted is not None and not (self.given or self.groups):
            self._take_stranger(self.trusted)  # it must work on something
        pedigree.open[task] = self

    def leave(self) -> None:
        if self.outer is None:
            self.pedigree.open.pop(self.task, None)
        else:
            self.pedigree.open[self.task] = self.outer

    def is_within(self, signature: Signature) -> bool:
        """Whether this call, or one around it, is of that operator."""
        is_same = self.use.operator.signature is signature
        return is_same or (self.outer is not None and self.outer.is_within(signature))

    def note(self, node: Node) -> None:
        """Something was made or scored inside this call."""
        if self.inner is None:
            self.inner = {}
        self.inner[node.key] = node
        if self.outer is not None:
            self.outer.note(node)

    def passes_on(self, inner: Given) -> Given | None:
        """The genome of this call that an inner call is given unchanged."""
        same = (each for each in self.given if each.original is inner.original)
        return next((each for each in same if each.key == inner.key), None)

    def made(self, key: Hashable, earlier: Node | None, is_scored: bool = False) -> Node | None:
        """What a genome is that turns up inside this call, in an object that held ``earlier``."""
        if not self.given:
            return None
        if (
            self.inner
            and earlier is None
            and key in self.inner
            and not (is_scored and self.inner[key].row)
        ):
            return self.inner[key]
        sources, doubt = self.sources(key, None, self.is_passing_child(key))
        if len(sources) == 1 and sources[0].key == key and not doubt:
            return sources[0]
        if earlier is not None and earlier.row is None and earlier not in sources:
            sources, earlier.is_used = [earlier, *sources], True
        return Node(key, sources, self.use, IN_PART if self.groups or self.is_blind else doubt)

    @property
    def names(self) -> tuple[str, ...]:
        """The variable that each of its parents came in."""
        return tuple(each.slot.name.partition(" ")[0] for each in self.given)

    def is_passing_child(self, key: Hashable) -> bool:
        """Whether it is calling something on a child that happens to equal a parent."""
        if len(self.given) < 2 or key not in [each.key for each in self.given]:
            return False
        mixing = self.use.operator.mixing
        return mixing is not None and mixing.is_passing_child(self.names)

    def sources(self, key: Hashable, alone: int | None, is_mixed: bool) -> tuple[list[Node], int]:
        """A child's parents, and the doubt: all that were given, unless it is known to have one."""
        given, operator = self.given, self.use.operator
        if len(given) == 1:
            return [given[0].node], given[0].doubt
        if alone is None and operator.may_skip and not is_mixed:
            alone = next((k for k, each in enumerate(given) if each.key == key), None)
        if alone is not None and not is_mixed:
            return [given[alone].node], given[alone].doubt
        if len(given) == 2:
            return [given[0].node, given[1].node], max(given[0].doubt, given[1].doubt)
        return [each.node for each in given], max((each.doubt for each in given), default=0)

    def identify(self, given: Given) -> Node | None:
        """Find out who it is, and note that it is bred from."""
        pedigree, key, slot = self.pedigree, given.key, given.slot
        entry = pedigree.memory.held.get(id(given.original)) or pedigree.memory.holding(
            given.original
        )
        if node := entry and pedigree.sharer(entry, self.outer, self.use.operator):
            pass
        elif entry is not None and entry[1].key == key:
            _, node, given.doubt = entry
            if slot.takes_copies is None:
                slot.takes_copies = False
        elif self.outer and (passed := self.outer.passes_on(given)):
            node, given.doubt = passed.node, passed.doubt
        elif self.outer and (node := self.outer.made(key, entry and entry[1])):
            pass
        elif entry is not None and entry[1].row is None:  # the program has changed it
            node, entry[1].is_used = Node(key, [entry[1]], None, IN_PART), True
            pedigree.add(node, given.original)
        else:
            node, given.doubt = pedigree.by_genes(key, slot, self.use.operator.name)
            if node is None:
                return None
        if node.row is None:
            operator = self.use.operator
            if node.serial and pedigree.may_be_member(node, operator):
                pedigree.admit(node, given.genes, self._place())
            node.is_used = True
            if node.use is not None:
                node.use.is_kept = True
                if node.was_member and pedigree.is_reused(node, operator):
                    self.use.outcome |= REUSED
        if node.row is not None and pedigree.phase is not None:
            pedigree.phase.parents.append(node.row)
            pedigree.is_breeding = True
        given.node = node
        return node

    def _take(self, slot: Slot, value: Any, is_outside: bool = False) -> None:
        pedigree, operator = self.pedigree, self.use.operator
        if type(value) in NUMBERS and not pedigree.forms.are_numbers:
            self.use.numbers += ((slot.name, value),)
            return
        # A population that need not be read is still read twice a generation, for its members.
        is_spared = slot.n_picks > _MOST_MISSES and slot.n_picks % (slot.size // 2 or 1)
        if is_spared or slot.misses > _MOST_MISSES:
            self.is_blind, self.pools[slot] = True, value
            return
        if slot.ignored is not None and holder_of(value) is slot.ignored:
            return
        parts = pedigree.forms.given(value, operator.uses, operator.fields)
        if not parts and pedigree.is_breeding:
            slot.ignored = holder_of(value)
        index = 0
        for part in parts:
            is_family = len(part) == 1 or (len(part) <= FAMILY and len(part) < pedigree.n_founders)
            if is_family and not (is_outside and len(part) > 1):
                for k, (genes, original) in enumerate(part, index):
                    its = operator.slot(f"{slot.name} {k}") if k else slot
                    self._take_one(
                        Given(genes, original, its, value, -1 if original is value else k)
                    )
            elif not is_family:
                self._take_group(
                    [Given(*each, slot, value, k) for k, each in enumerate(part, index)]
                )
            index += len(part)

    def _take_outside(self, operator: Operator) -> None:
        """A population or a best so far may reach an operator through a global variable."""
        if operator.outside is None:
            owner = getattr(operator.signature.function, "__self__", None)
            homes = [*operator.uses.outside, ({"self": owner}, "self")]
            operator.outside = [(home, Slot(name)) for home, name in homes]
        for home, slot in operator.outside:
            if type(value := value_outside(home, slot.name)) not in NUMBERS:
                self._take(slot, value, is_outside=True)
        if self.pedigree.is_breeding or self.pedigree.serial > _MOST_MISSES:
            operator.outside = [entry for entry in operator.outside if entry[1].has_matched]

    def _take_group(self, members: list[Given]) -> None:
        slot, pedigree = members[0].slot, self.pedigree
        if slot.has_matched or 2 * sum(pedigree.knows(g.genes) for g in members[:8]) >= len(
            members[:8]
        ):
            slot.has_matched, slot.size, self.pools[slot] = True, len(members), members[0].value
            self.groups += (members,)
            pedigree.offer([(each.original, each.key) for each in members])
        elif slot.first in (None, members[0].key):
            slot.first = members[0].key  # such as the problem's data
        else:
            self.is_blind, self.pools[slot] = True, members[0].value

    def _take_one(self, given: Given) -> None:
        """What looks like a genome is a setting, such as a bound, if it is unknown and constant."""
        slot = given.slot
        is_constant = slot.first is not None and slot.first == given.key
        if not is_constant and self.identify(given) is not None:
            slot.has_matched = True
            self._keep(given)
        elif not slot.has_matched and (is_constant or slot.first is None):
            if not is_constant:
                slot.first = given.key
                if self.trusted is None and type(given.genes) not in NUMBERS:
                    self.trusted = given
            if type(given.genes) in NUMBERS:
                self.use.numbers += ((slot.name, given.genes),)
            return
        elif type(given.genes) is int and not slot.has_matched:
            return  # an index or a count
        else:
            self._take_stranger(given)
        if slot.first is not None:
            for child in slot.trusting:
                child.distrust()
            slot.first, slot.trusting = None, []

    def _take_stranger(self, given: Given) -> None:
        given.node, given.slot.has_strangers = Node(given.key, []), True
        self.pedigree.add(given.node, given.original)
        self._keep(given)

    def _keep(self, given: Given) -> None:
        if not (given.slot.is_output and len(self.given) > 1):
            self.given.append(given)

    def _place(self) -> Place:
        return self.task.state.get(SUBMITTED_AT) or place_of(self.caller, self.task.entry)
