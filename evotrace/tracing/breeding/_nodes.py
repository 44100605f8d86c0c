"""Individuals, and the genomes between them."""

from collections.abc import Hashable, Sequence
from typing import Any

from evotrace.model import Parentage
from evotrace.tracing._call import Call
from evotrace.tracing.breeding._operators import Use
from evotrace.tracing.breeding._phases import Loop

# How sure a link is. The worst along a line of links counts.
BY_IDENTITY, BY_GENES, AMONG_TWINS, IN_PART = range(4)
PARENTAGES = (Parentage.EXACT, Parentage.EXACT, Parentage.TWIN, Parentage.PARTIAL)


class Node:
    """An individual, or a genome on its way to being one.

    Attributes:
        row: The call that scored it.
        birth: The parents, operators and parentage of a row that is no call.
        sources: Until then, what it was made from; none if that is unknown.
        use: The operator call that made it.
        doubt: How sure the links to its sources are.
        depth: How many unscored genomes lead up to it.
        serial: How many operator calls there had been when it was made.
        phase: How many phases there had been when it was made, or last scored.
        loops: Those around the phase that made it.
        twins: 2 if an individual of that same scoring has its genes, 1 if an older one has.
        is_used: Whether an operator has taken it before it was scored.
        was_member: Whether it is in the very object that held a scored individual.
    """

    __slots__ = (
        "birth", "depth", "doubt", "is_used", "key", "loops", "phase", "row", "serial", "sources",
        "twins", "use", "was_member",
    )  # fmt: skip

    def __init__(
        self, key: Hashable, sources: "Sequence[Node]", use: Use | None = None, doubt: int = 0
    ) -> None:
        self.key, self.sources, self.use, self.doubt = key, sources, use, doubt
        self.row: Call | None = None
        self.birth: tuple[Any, Any, Any]
        self.loops: tuple[Loop, ...] = ()
        self.serial = self.phase = self.twins = depth = 0
        self.is_used = self.was_member = False
        for source in sources:
            if source.row is None and source.depth >= depth:
                depth = source.depth + 1
        self.depth: int = depth

    def distrust(self) -> None:
        """It had one more parent than was thought."""
        self.doubt = IN_PART
        if self.row is not None and self.row.parents:
            self.row.parentage = Parentage.PARTIAL

    def lineage(self) -> tuple[list[Call], tuple[str, ...], int]:
        """Its nearest scored ancestors, the operators between, and the worst doubt on the way."""
        node, doubt = self, 0
        chain: tuple[str, ...] = ()
        while True:
            sources = node.sources
            if node.use is not None:
                chain = node.use.operator.chain + chain
            if node.doubt > doubt:
                doubt = node.doubt
            if len(sources) != 1:
                break
            node = sources[0]
            if node.row is not None:
                return [node.row], chain, doubt
        rows: Any = (
            [sources[0].row, sources[1].row] if len(sources) == 2 else [s.row for s in sources]
        )
        if None not in rows:
            return rows, chain, doubt
        found: dict[Call, None] = {}
        names: dict[str, None] = {}
        doubt = max(doubt, _gather(sources, found, names, set()))
        return list(found), (*names, *chain), doubt


def _gather(
    nodes: Sequence[Node], rows: dict[Call, None], names: dict[str, None], seen: set[Node]
) -> int:
    """Add the nearest scored ancestors, and the operators since. Give the worst doubt."""
    doubt = 0
    for node in nodes:
        if node.row is not None:
            rows[node.row] = None
        elif node not in seen:
            seen.add(node)
            above = _gather(node.sources, rows, names, seen) if node.sources else IN_PART
            doubt = max(doubt, node.doubt, above)
            if node.use is not None:
                names[node.use.operator.name] = None
    return doubt
