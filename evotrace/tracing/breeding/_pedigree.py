"""Which individual a genome is, and whom it comes from.

An individual is known by the object that holds it where that can be, and else by its genes.
"""

from collections import defaultdict
from collections.abc import Hashable
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np

from evotrace.model import Mark, Parentage
from evotrace.recording import Task, snapshot
from evotrace.tracing._call import Call
from evotrace.tracing._fields import holder_of
from evotrace.tracing._sites import Place
from evotrace.tracing.breeding._forms import SHARED, Forms, key_of
from evotrace.tracing.breeding._memory import Entry, Memory
from evotrace.tracing.breeding._nodes import (
    AMONG_TWINS,
    BY_GENES,
    BY_IDENTITY,
    IN_PART,
    PARENTAGES,
    Node,
)
from evotrace.tracing.breeding._operators import Operator, Signature, Slot
from evotrace.tracing.breeding._phases import Path, Phase

if TYPE_CHECKING:
    from evotrace.tracing.breeding._inputs import Inputs

LONGEST_CHAIN = 32
_MOST_UNSCORED = 200_000
_ORPHANS = (Parentage.UNKNOWN, Parentage.FOUNDER)
_EVIDENT_ROUNDS = 5
_FORMS_LEARNT = 256


class Pedigree:
    """The recent individuals of one objective. Hold the session's lock.

    Attributes:
        phase: The operator calls since the last scoring.
        open: The innermost operator call that each task is in.
        stand_ins: Rows for parents that were never scored, which have yet to be queued.
        sharing: The latest children that are in a parent's own object, by its id.
        serial: How many operator calls there have been.
        is_breeding: Whether an operator has been given an individual.
        is_caching: Whether a parent has had its fitness without a call, from an equal genome.
    """

    def __init__(self, capacity: int, most_founders: int) -> None:
        self.memory, self.forms, self.path = Memory(capacity), Forms(self.knows), Path()
        self.operators: dict[Signature, Operator] = {}
        self.open: dict[Task, Inputs] = {}
        self.phase: Phase | None = None
        self.stand_ins: list[Call] = []
        self.sharing: dict[int, list[Node]] = {}
        self.is_breeding = self.is_caching = False
        self.serial = self.n_founders = 0
        self._most_founders = most_founders
        self._offered: Phase | None = None
        self._places: dict[int, Slot] = defaultdict(lambda: Slot(""))  # of the objective's calls
        self._uses_elders = False
        self.n_children = self._largest_phase = self._n_swept = self._width = 0
        self._last_sweep = 0

    def knows(self, genes: Any) -> bool:
        key = key_of(genes)
        return bool(self.memory.individual(key) or self.memory.waiting(key))

    def offer(self, members: list[tuple[Any, Hashable]]) -> None:
        """An operator is given a population, whose members thereby count as bred from."""
        self.memory.needs_genes = True
        if self.phase is None or self._offered is self.phase:
            return
        for original, key in members:
            entry = self.memory.holding(original)
            node = entry[1] if entry and entry[1].key == key else self.memory.individual(key)
            if node is not None and node.row is not None:
                self.phase.parents.append(node.row)
                self._offered, self.is_breeding = self.phase, True

    def by_genes(self, key: Hashable, slot: Slot, name: str = "") -> tuple[Node | None, int]:
        """Who a copy is of, given to the objective or to the operator of this name."""
        scored, waiting = self.memory.individual(key), self.memory.waiting(key)
        unused = [node for node in waiting if not node.is_used] if waiting else waiting
        if scored is None:
            if not (unused or (waiting and (name or slot.takes_copies))):
                return None, BY_GENES
            slot.takes_copies = self.memory.needs_genes = True
            choices = unused or waiting
            return choices[-1 if name else 0], AMONG_TWINS if name and choices[1:] else BY_GENES
        self.memory.needs_genes = True
        if unused and slot.takes_copies is not False:
            oldest = self.serial - 4 * max(self.n_founders, self._largest_phase)
            recent = [node for node in unused if node.serial >= oldest]
            if recent := [node for node in recent if node.use and node.use.operator.name != name]:
                return (recent[-1], AMONG_TWINS) if name else (recent[0], BY_GENES)
        elif slot.takes_copies is None and (name or self.is_breeding):
            slot.takes_copies = False
        if name and (scored.phase < self._last_sweep or self._n_swept < self.n_founders):
            self._uses_elders = True
        # While only the last ones scored have been bred from, older twins are gone.
        may_be_old = self._uses_elders or not name or self.path.n_phases < _EVIDENT_ROUNDS
        has_twin = scored.twins + may_be_old > 1
        return scored, AMONG_TWINS if has_twin or slot.has_strangers else BY_GENES

    def add(self, node: Node, original: Any) -> None:
        """Await a genome that has not been scored."""
        memory, path = self.memory, self.path
        node.serial, node.phase, node.loops = self.serial, path.n_phases, path.loops
        is_held = id(original) in memory.held  # and so it is its own holder
        if (holder := original if is_held else holder_of(original)) is not None:
            memory.held[id(holder)] = holder, node, BY_IDENTITY
        memory.unscored.append(node)
        memory.room -= 1
        if memory.room < 0:
            self._forget()

    def sharer(
        self, entry: Entry, within: "Inputs | None", operator: Operator | None = None
    ) -> Node | None:
        """The child that an object stands for this once, when it holds a parent too."""
        holder, parent, _ = entry
        if type(holder) not in SHARED:
            return None
        if within is not None and within.is_passing_child(parent.key):
            return within.made(parent.key, None, is_scored=operator is None)
        children = self.sharing.get(id(holder), [])
        if children and children[0].use and children[0].use.operator is not operator:
            return children.pop(0) if children[0].key == parent.key else None
        return None

    def may_be_member(self, node: Node, operator: Operator) -> bool:
        """Whether an unscored genome may be in the population, and not just half made."""
        if node.phase < self.path.n_phases or node.depth >= LONGEST_CHAIN:
            return True
        return self.is_caching and operator.name in node.lineage()[1]

    def is_reused(self, node: Node, operator: Operator) -> bool:
        """Whether it is being bred from anew, and is not just passing on to its next operator."""
        if operator.name not in node.lineage()[1]:
            return False
        # One call after another may be one child's, unless members have been seen to come back.
        operator.reuses_members |= node.serial < self.serial - 2
        return operator.reuses_members

    def admit(self, node: Node, genes: Any, place: Place) -> None:
        """Give a row to such a genome if it is bred from in a later round, as after a cache hit."""
        twin = self.memory.individual(node.key)
        if node.phase == self.path.n_phases and node.depth < LONGEST_CHAIN:
            is_member = twin is not None
        else:
            is_member = self.path.has_turned(node.phase, node.loops, place.site)
        # An objective that scores only a few of the children is not the one that drives the search.
        if is_member and node.sources and (twin or 8 * self.n_children >= self.serial):
            self.stand_in(node, genes, place, twin)
        elif is_member or node.depth >= LONGEST_CHAIN:
            node.sources, node.depth = [], 0

    def stand_in(self, node: Node, genes: Any, place: Place, twin: Node | None = None) -> None:
        """Give a row to a member that has had no call, with its twin's fitness if it has one."""
        fitness = twin.row.fitness if twin and twin.row else [np.nan] * self._width
        row = Call(snapshot(genes), fitness, np.nan, place, perf_counter())
        row.marks = Mark.CACHED if twin else Mark.SKIPPED
        self.is_caching |= twin is not None
        self.memory.needs_genes = True
        self._born(node, row, BY_IDENTITY, is_scored=twin is not None)
        node.birth = row.parents, row.operators, row.parentage
        self.stand_ins.append(row)

    def scored(self, call: Call, task: Task | None) -> None:
        """Say of a call of the objective whose it is."""
        memory, path = self.memory, self.path
        within = self.open.get(task) if self.open and task else None
        if (phase := self.phase) is not None:
            call.phase, self.phase, self._last_sweep, self._n_swept = phase, None, path.n_phases, 0
            self._largest_phase = max(self._largest_phase, len(phase.uses), phase.n_made)
        if phase is not None or call.site is not path.site:
            path.advance(call.site, call.invocations, within is not None)
        self._n_swept += 1
        key, holder, call.holder = key_of(call.genes), call.holder, None
        entry = memory.held.get(id(holder))
        is_held = entry is not None and entry[1].key == key
        sharer = is_held and (within or self.sharing) and self.sharer(entry, within)  # type: ignore[arg-type]
        if sharer:
            node, doubt = sharer, BY_IDENTITY
        elif entry is not None and is_held:
            _, node, doubt = entry
            if self._places[call.site.serial].takes_copies is None:
                self._places[call.site.serial].takes_copies = False
        else:
            node, doubt = self._unheld(key, call, holder, entry and entry[1], within)
        if node.row is None:
            self._born(node, call, doubt)
            doubt = BY_IDENTITY
        else:
            self._scored_again(node, call, doubt)
        if within is not None:
            within.note(node)
        if call.repaired is not None:
            node.key, call.repaired = key_of(call.repaired), None
            memory.scored[node.key] = node
        if holder is not None and (entry is None or entry[1] is not node):
            memory.held[id(holder)] = holder, node, AMONG_TWINS if sharer else doubt
        memory.room -= 1
        if memory.room < 0:
            self._forget()

    def _forget(self) -> None:
        if self.phase is None:  # or a large brood would be forgotten before it is scored
            self.memory.forget(3 * max(self.n_founders, self._largest_phase))
        elif len(self.memory.unscored) > _MOST_UNSCORED:
            self.memory.forget(self.n_founders)

    def _unheld(
        self, key: Hashable, call: Call, holder: Any, earlier: Node | None, within: "Inputs | None"
    ) -> tuple[Node, int]:
        """Who is scored, when it is not an object that is known as it is."""
        if within is not None and (node := within.made(key, earlier, is_scored=True)) is not None:
            return node, BY_IDENTITY
        if earlier is not None and earlier.row is None:  # the program has changed it
            earlier.is_used = True
            return Node(key, [earlier], None, IN_PART), BY_IDENTITY
        node, doubt = self.by_genes(key, self._places[call.site.serial])
        row = node and node.row
        if node and row and not self.is_breeding:
            # Founders may be equal, and so may children whose making is out of sight.
            node = None if holder is not None or row.site is call.site or self.serial else node
        elif node and row and row.site is call.site and row.parentage in _ORPHANS:
            node = None if holder is not None and node.serial == self.serial else node
        if node is None:
            self.n_founders += not self.is_breeding and self.n_founders < self._most_founders
            node, doubt = Node(key, []), BY_IDENTITY
            node.serial = self.serial
        return node, doubt

    def _born(self, node: Node, call: Call, doubt: int, is_scored: bool = True) -> None:
        parents, call.operators, worst = node.lineage()
        if parents:
            call.parents, call.parentage = parents, PARENTAGES[worst if worst > doubt else doubt]
            call.is_by_genes = doubt > BY_IDENTITY
            self.n_children += 1
        if not parents or self.n_children < _FORMS_LEARNT:
            self.forms.learn(call.genes)
            self._width = len(call.fitness)
        if node.use is not None:
            node.use.is_kept = True
        node.row, node.sources, node.use, node.phase = call, (), None, self.path.n_phases
        if is_scored:
            if (twin := self.memory.individual(node.key)) is not None:
                node.twins, call.has_twin = 1 + (twin.phase == node.phase), True
            self.memory.scored[node.key] = node

    def _scored_again(self, node: Node, call: Call, doubt: int) -> None:
        """An individual keeps its first row, unless its fitness is another now."""
        assert node.row is not None
        call.parents, call.parentage, call.is_by_genes = [node.row], PARENTAGES[doubt], doubt > 0
        pairs = zip(node.row.fitness, call.fitness, strict=True)
        if node.row.marks and not doubt:  # it was bred from first, and this is its first call
            call.parents, call.operators, call.parentage = node.birth
            node.row = call
        elif node.row.fitness == call.fitness or all(
            a == b or (a != a and b != b) for a, b in pairs
        ):
            call.first = node.row
        else:
            node.row = call
        newest = self.memory.scored.setdefault(node.key, node)
        if newest.phase == self.path.n_phases and (newest is not node or (doubt and node.twins)):
            newest.twins = 2
        elif newest is not node:
            self.memory.scored[node.key], node.twins = node, 1
        node.phase = self.path.n_phases
