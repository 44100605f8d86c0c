"""A run's settings, and the mistakes that only its operators' calls can show."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evotrace.integrations.deap._functions import Operator
from evotrace.integrations.deap._genomes import fitness_of
from evotrace.integrations.deap._lineage import State
from evotrace.model import Observation
from evotrace.model import ObservationCode as Code
from evotrace.recording import Tally

# Every one of an operator's first calls is checked, and then ever fewer.
_FIRST_CALLS, _CHECKED_SHARE = 24, 5
# Until one has had an effect, so many are: a low rate must not pass for none.
_FIRST_IDLE_CALLS = 1000


@dataclass(slots=True)
class Usage:
    """One operator's calls in one run."""

    operator: Operator
    place: str | None
    code: Code = Code.CALLED
    calls: int = 0
    next_check: int = 0
    children: int = 1  # of one call
    stale: int = 0
    is_idle: bool | None = None  # once a call has been checked
    settings: Any = None


class Audit:
    """Checks a sample of the calls.

    Attributes:
        usages: By the operator's name.
    """

    def __init__(self) -> None:
        self.usages: dict[str, Usage] = {}
        self.loop_settings: dict[str, Any] = {}
        self._tally = Tally()
        self._population: tuple[Any, ...] = ()
        self._members: Sequence[State] = ()
        self._changed_members: list[tuple[Any, str]] = []
        self._returned: list[tuple[Sequence[State], str, int]] = []

    def is_due(self, operator: Operator, args: Any, kwargs: Any, code: Code = Code.CALLED) -> bool:
        """Count a call, and say whether it is one of the sample."""
        if (usage := self.usages.get(operator.name)) is None:
            usage = self.usages[operator.name] = Usage(operator, operator.place(), code)
        for each in (usage.operator, operator):
            each.count_quick_calls()
        usage.calls, usage.operator, operator.usage = usage.calls + 1, operator, usage
        if usage.calls < usage.next_check:
            return False
        first = _FIRST_IDLE_CALLS if usage.is_idle else _FIRST_CALLS
        stride = usage.calls // _CHECKED_SHARE if usage.calls > first else 1
        usage.next_check = usage.calls + stride
        if not 1 < usage.calls <= first:
            usage.settings = operator.settings(args, kwargs)
        return True

    def shown(self, individuals: Sequence[Any], members: Sequence[State]) -> None:
        """The program is about to breed from these."""
        changed, self._changed_members = self._changed_members, []
        places = Counter(map(id, individuals)) if changed else {}
        for individual, name in changed:
            self._count(Code.PARENT_NOT_CLONED, name, places.get(id(individual), 0) > 1, 0)
        self._population, self._members = tuple(individuals), members

    def originals(self, operands: Sequence[Any], states: Sequence[State]) -> list[list[Any]]:
        """Before a call: for each operand, the members that have its genes and are no operands."""
        found: list[list[Any]] = []
        for state in states:
            found.append([])
            if state in self._members and len(self._members) == len(self._population):
                member = self._population[self._members.index(state)]
                is_intact = state.species.copier.copy(member) == state.genes
                if is_intact and id(member) not in map(id, operands):
                    found[-1].append(member)
        return found

    def check(
        self,
        name: str,
        operands: Sequence[Any],
        states: Sequence[State],
        originals: list[list[Any]],
        result: Any,
        new: Sequence[State],
    ) -> None:
        """After a call on individuals. ``new`` has the drafts of the objects that it made."""
        copy = states[0].species.copier.copy
        changed = [copy(x) != state.genes for x, state in zip(operands, states, strict=True)]
        old = {state.gene_key() for state in states} if new else set()
        new = [draft for draft in new if draft.gene_key() not in old]
        usage = self.usages[name]
        usage.children = max(usage.children, sum(changed), len(new))
        usage.is_idle = usage.is_idle is not False and not (any(changed) or new)
        are_alike = len(states) > 1 and all(each.genes == states[0].genes for each in states)
        if not are_alike:
            self._count(Code.UNCHANGED, name, not (any(changed) or new))
        if new and not any(changed):
            self._returned.append((new, name, states[0].home.generations.count))
        if any(changed):
            members = [x for x, c in zip(operands, changed, strict=True) if c and self._has(x)]
            self._changed_members += [(member, name) for member in members[:1]]
            self._count(Code.PARENT_NOT_CLONED, name, False)
        for operand, state, found in zip(operands, states, originals, strict=True):
            is_shared = self._shares_fitness(operand)
            if is_shared or (found and any(changed)):
                is_shared = is_shared or copy(found[0]) != state.genes
                self._count(Code.SHALLOW_COPY, name, is_shared)
        is_pair = type(result) in (tuple, list) and len(result) == len(operands) == 2
        if is_pair and isinstance(operands[0], np.ndarray) and any(changed):
            self._count(Code.NUMPY_VIEW, name, not all(changed))

    def settings(self) -> dict[str, Any]:
        own = (
            usage.settings or {} for usage in list(self.usages.values()) if usage.operator.varies
        )
        return {key: value for each in own for key, value in each.items()} | self.loop_settings

    def kept_fitness(self, row: State) -> None:
        """A member is stale."""
        if row.operators and (usage := self.usages.get(row.operators[-1])):
            usage.stale += 1

    def generation_ended(self, count: int) -> None:
        """A child is made before its parents' generation ends, and evaluated in the next."""
        due = [entry for entry in self._returned if entry[2] < count - 1]
        del self._returned[: len(due)]
        for drafts, name, _ in due:
            self._count(
                Code.DROPPED, name, not any(each.is_used or each.fitness for each in drafts)
            )

    def observations(self) -> list[Observation]:
        seen = []
        for name, usage in [each for each in list(self.usages.items()) if each[1].operator.varies]:
            calls = usage.calls + usage.operator.quick_calls * (usage.operator.usage is usage)
            seen.append(Observation(usage.code.value, name, usage.place, calls, calls))
            if usage.operator.registered:
                seen.append(
                    Observation(Code.REGISTERED.value, name, usage.operator.registered, 1, 1)
                )
            if usage.stale:
                counts = usage.stale, max(usage.stale, calls * usage.children)
                seen.append(Observation(Code.FITNESS_KEPT.value, name, usage.place, *counts))
        return seen + self._tally.observations()

    def let_go(self) -> None:
        for operator in [
            each.operator for each in self.usages.values() if each.operator.usage is each
        ]:
            operator.count_quick_calls()
            operator.usual = None, None, None, None
        self._population, self._members, self._changed_members = (), (), []

    def _has(self, individual: Any) -> bool:
        return id(individual) in map(id, self._population)

    def _shares_fitness(self, individual: Any) -> bool:
        fitness = fitness_of(individual)
        return any(each.fitness is fitness and each is not individual for each in self._population)

    def _count(self, code: Code, name: str, happened: bool, chances: int = 1) -> None:
        self._tally.count(code, name, self.usages[name].place, int(happened), chances)
