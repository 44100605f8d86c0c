"""One genome among an operator's arguments."""

from typing import Any

from evotrace.tracing.breeding._forms import key_of
from evotrace.tracing.breeding._nodes import BY_IDENTITY, Node
from evotrace.tracing.breeding._operators import Slot


class Given:
    """A genome that an operator is given.

    Attributes:
        original: The object that stands for it.
        value: The argument that it is in.
        index: Its place among that argument's genomes; -1 if it is the argument itself.
        node: Who it is, once that has been asked.
        doubt: How sure that is.
    """

    __slots__ = ("doubt", "genes", "index", "key", "node", "original", "slot", "value")

    def __init__(self, genes: Any, original: Any, slot: Slot, value: Any, index: int) -> None:
        self.genes, self.original, self.key = genes, original, key_of(genes)
        self.slot, self.value, self.index = slot, value, index
        self.node: Node
        self.doubt = BY_IDENTITY
