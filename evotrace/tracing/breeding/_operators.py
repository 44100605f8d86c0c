"""What is known of an operator: from its code, and from its calls so far."""

import functools
import inspect
import re
from collections.abc import Hashable
from types import FrameType
from typing import Any

from evotrace._interrupts import ignoring
from evotrace.recording import place_in
from evotrace.tracing._code import Uses, function_of, may_skip, swaps_items
from evotrace.tracing._fields import classes_around
from evotrace.tracing.breeding._forms import NUMBERS
from evotrace.tracing.breeding._mixing import Mixing
from evotrace.tracing.breeding._provenance import Provenance
from evotrace.tracing.breeding._source import source_of

# What a call did.
CHANGED, UNCHANGED = 1, 2
#: It returned a genome that had never been scored.
NOVEL = 4
#: It changed one of two arrays, or both.
ONE_WAY, BOTH_WAYS = 8, 16
#: It was given a member of the population that an earlier mating had changed in place.
REUSED = 32
_REPAIR = re.compile(r"repair|clip|clamp|fix|feasib|bound|valid|normali", re.I)
_MUTATION = re.compile(r"mut|perturb|flip", re.I)
_OUTPUT = re.compile(r"(child|offspring|out|dest|result|buf).*", re.I)


class Signature:
    """What an operator's code shows.

    Attributes:
        names: Its positional parameters.
        defaults: Those of its defaults that are numbers.
        is_repair: Whether its name says that it may be applied to founders too.
        is_mutation: Whether its name says that each child has one parent.
        may_skip: Whether it decides by chance whether to do anything.
        swaps: Whether it assigns to parts of two things at once.
        place: Where it is defined.
        code: That of the Python function beneath it, if there is one.
    """

    def __init__(self, function: Any, name: str) -> None:
        self.function, self.name = function, name
        parameters: list[inspect.Parameter] = []
        with ignoring(TypeError, ValueError):  # native code may have no signature
            parameters = list(inspect.signature(function).parameters.values())
        self.names = [each.name for each in parameters if each.kind < each.VAR_POSITIONAL]
        self.defaults = {p.name: p.default for p in parameters if type(p.default) in NUMBERS}
        if isinstance(function, functools.partial):
            given = zip(Signature(function.func, name).names, function.args, strict=False)
            self.defaults |= {name: value for name, value in given if type(value) in NUMBERS}
        self.code = code = getattr(function_of(function), "__code__", None)
        self.is_repair = bool(_REPAIR.search(name))
        self.is_mutation = self.is_repair or bool(_MUTATION.search(name))
        self.may_skip = code is not None and may_skip(code)
        self.swaps = code is not None and swaps_items(code)
        self.place = code and place_in(code, code.co_firstlineno)


class Slot:
    """One parameter of an operator, or a variable outside it that holds genomes.

    Attributes:
        ignored: The holder of a value that has no genomes.
        first: The key of its first genome, for as long as it has had no known one.
        trusting: The children made while that one was taken for a setting.
        has_matched: Whether it has had a known genome.
        has_strangers: Whether it has had a genome that was made out of sight.
        takes_copies: Whether it gets copies of unscored children; None until that shows.
        misses: For how many calls in a row its population has not been of any use.
        n_picks: For how many in a row the operator's variables have shown whom it took.
        size: How many members that population had.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.is_output = bool(_OUTPUT.fullmatch(name))
        self.ignored: Any = None
        self.first: Hashable = None
        self.trusting: list[Any] = []
        self.has_matched = self.has_strangers = False
        self.takes_copies: bool | None = None
        self.misses = self.n_picks = self.size = 0


class Operator:
    """An operator, as one objective's pedigree has seen it.

    Attributes:
        called_at: The line of its first call.
        may_skip: Whether a child that equals a parent may be a mere copy of it.
        outside: The variables outside it that hold genomes, with their slots.
        edits: The positions, among the genomes that it is given, of those that it has changed.
        source: Its statements, if they can be followed.
        walks: What ``Picks`` has found for each way through those.
        fields: For each sort of object, the fields that hold genomes.
    """

    def __init__(self, signature: Signature, caller: FrameType | None, values: list[Any]) -> None:
        self.signature, self.name = signature, signature.name
        self.chain = (signature.name,)
        self.called_at = caller and place_in(caller.f_code, caller.f_lineno)
        self.uses = Uses(signature.function, classes_around(*values))
        self.may_skip = signature.may_skip or self.uses.calls_operators
        self.positional = [Slot(name) for name in signature.names]
        self.slots = {slot.name: slot for slot in self.positional}
        self.outside: list[tuple[Any, Slot]] | None = None
        self.reuses_members = False
        self.edits: set[int] = set()
        self.fields: dict[Hashable, list[str]] = {}
        self.source = signature.code and source_of(signature.code)
        self.walks: dict[Hashable, tuple[Any, Any]] = {}
        self.mixing = Mixing(self.source) if self.source else None
        self.provenance = Provenance(signature.is_mutation)

    def slot(self, name: str) -> Slot:
        return self.slots.get(name) or self.slots.setdefault(name, Slot(name))


class Use:
    """One call of an operator.

    Attributes:
        numbers: The numbers that it was passed, with their parameters' names.
        outcome: Flags that say what it did.
        is_kept: Whether a child of it has been scored, or given to an operator.
    """

    __slots__ = ("is_kept", "numbers", "operator", "outcome")

    def __init__(self, operator: Operator) -> None:
        self.operator, self.outcome, self.is_kept = operator, 0, False
        self.numbers: tuple[tuple[str, Any], ...] = ()
