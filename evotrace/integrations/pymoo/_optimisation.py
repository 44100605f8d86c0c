"""One optimisation: telling its evaluations from the other values that its individuals have."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from operator import itemgetter
from typing import Any

from evotrace.integrations.pymoo._births import exact
from evotrace.integrations.pymoo._calls import Asides, is_same_problem
from evotrace.integrations.pymoo._individuals import Call, content, fitness_of, genes, has_fitness
from evotrace.integrations.pymoo._rows import CONTENT, GENES, Row, Rows, has_fitness_of
from evotrace.model import CaveatCode, Mark
from evotrace.recording import Session

_MOST_REMEMBERED = 1_000_000

_ANOTHER_INSTANCE = (
    CaveatCode.UNSURE_EVALUATIONS,
    "The search also evaluated another object of its problem's class, whose attributes differ. "
    "Those calls count as evaluations. Give a surrogate a class of its own to leave them out.",
)
_TOLD_WITHOUT_CALL = (
    CaveatCode.UNSEEN_EVALUATIONS,
    "The algorithm's problem gave some of the values that it was told, but not all. The others "
    "are taken for predictions, and are in run.extras. If they are true, evaluate them with that "
    "problem, in this process.",
)
_MEMBER_WITHOUT_CALL = (
    CaveatCode.UNSEEN_EVALUATIONS,
    "Individuals joined the search with values that the trace did not see its problem give. They "
    "are marked in run.adopted, and do not count as evaluations.",
)
_STALE = (
    "pymoo changed individuals without evaluating them again, as NoCrossover with a mutation "
    "does. Each gets a row that is marked stale, with the fitness that it kept."
)


class Optimisation:
    """The evaluations of one search. Hold the session's lock to call its methods.

    Attributes:
        asked: The individuals last handed out, each with the `F` that it had then.
        n_calls: How many batches the problem has been given.
        calls_its_problem: Whether a call of the problem has been seen. If so, values that came by
            none are no evaluations.
        is_restored: Whether it began in the middle, with individuals that were evaluated elsewhere.
        rebuilds_members: Whether its algorithm makes members anew to evaluate them again.
    """

    def __init__(self, session: Session, problem: Any, peers: Iterable["Optimisation"]) -> None:
        self.session, self.problem = session, problem
        self.rows = Rows(session, problem)
        self.births = self.rows.births
        self.asked: dict[Any, Any] = {}
        self.n_calls = 0
        self.calls_its_problem = self.is_restored = self.rebuilds_members = False
        self._peers, self._asides = peers, session.state(Asides)
        self._expected: dict[Hashable, list[Any]] | None = None
        self._held: list[Call] = []
        self._unclaimed: dict[Hashable, list[Row]] = defaultdict(list)
        # The contents that another problem gave, and those that a cache may give again.
        self._predicted: set[int] = set()
        self._answers: set[int] = set()

    def caveat(self, code: str, message: str) -> None:
        self.session.caveat(self.rows.run.recorder, code, message)

    def solves(self, problem: Any) -> bool:
        """Whether a problem is this search's own, or a copy of it."""
        return problem is self.problem or is_same_problem(problem, self.problem) is not False

    def calls(self, problem: Any, *, is_held: bool = False) -> None:
        """Note that the search calls a problem which it `solves`. A held call may be a report."""
        self.n_calls += 1
        self.calls_its_problem |= not is_held
        if problem is not self.problem and is_same_problem(problem, self.problem) is None:
            self.caveat(*_ANOTHER_INSTANCE)

    def link(self, individuals: Sequence[Any], *, to_members: bool = False) -> None:
        """Find the births of individuals that were rebuilt from the genes of others."""
        births, rows = self.births, self.rows
        if all(map(births.__contains__, individuals)):
            return
        if rebuilt := [each for each in individuals if each not in births and each not in rows]:
            births.link(rebuilt, self.asked)
            if (to_members or self.rebuilds_members) and rows.members:
                for each, key in zip(rebuilt, genes(rebuilt), strict=True):
                    if each not in births and (member := rows.member_with(key)):
                        births[each] = exact([(member,)])[0]

    def evaluated(
        self, individuals: Sequence[Any], seconds: Any, values: Sequence[Call] = ()
    ) -> list[Row]:
        return self.rows.add(individuals, self._explain_parents, values, seconds)

    def called(self, calls: list[Call]) -> None:
        """Record bare calls, of which individuals may yet be made."""
        if calls:
            for row in self.evaluated(calls, [call.seconds for call in calls]):
                self._unclaimed[row[GENES]].append(row)
            self.rows.discard(calls)

    def predicted(self, individuals: Sequence[Any]) -> None:
        """Note values that another problem gave."""
        _remember(self._predicted, map(content, filter(has_fitness, individuals)))
        self.rows.chains.add(None)  # an operator's children may all fail the screening

    def ask(self, individuals: list[Any]) -> None:
        """The algorithm hands these out for evaluation."""
        self.link(individuals)
        self.asked = dict(zip(individuals, map(fitness_of, individuals), strict=True))
        self._expected, self._held = None, []

    def expects(self, key: Hashable) -> list[Any]:
        """Those that were asked for with these genes, and for which no call has been seen."""
        if self._expected is None:
            self._expected = defaultdict(list)
            for each, its_key in zip(self.asked, genes(self.asked), strict=True):
                self._expected[its_key].append(each)
        return self._expected.get(key, [])

    def answered(self, calls: list[Call]) -> None:
        """Record calls between asking and telling. Others wait, as it may never be told."""
        pairs = []
        for call, key in zip(calls, genes(calls), strict=True):
            if expected := self.expects(key):
                pairs.append((expected.pop(0), call))
            else:
                self._held.append(call)
        if pairs:
            self.calls_its_problem = True
            individuals, values = zip(*pairs, strict=True)
            for row in self.evaluated(individuals, [call.seconds for call in values], values):
                self._unclaimed[row[GENES]].append(row)
            _remember(self._answers, map(content, values))

    def told(self, individuals: Sequence[Any]) -> None:
        """Account for the values that the algorithm is given, unless a plain evaluator has."""
        rows, births = self.rows, self.births
        if not self._unclaimed:
            individuals = [each for each in individuals if each not in rows or each in births]
        if individuals or self._held:
            self.link(told := list(filter(has_fitness, individuals)))
            keys, held = set(genes(told)), self._held
            if len(held) == len(told) and not self._unclaimed and keys.isdisjoint(genes(held)):
                self.calls_its_problem = True  # with genomes that were decoded on their way
                self.evaluated(told, [call.seconds for call in held])
            else:
                self.calls_its_problem |= not keys.isdisjoint(genes(held))
                self.called(held)
                unknown = [each for each in dict.fromkeys(told) if each not in rows]
                taken = set(unknown).difference(self.take_aside(unknown, with_others=False))
                self._explain([each for each in told if each not in taken], is_told=True)
            self._asides.clear(self.problem)
        self.ask([])

    def check(self, members: list[Any]) -> None:
        """Give a row to each member that has none, or that has changed since it got one."""
        rows = self.rows.look_up(members)
        part, keys = int(GENES), genes(members)
        if self._asides.has(self.problem):  # one of them may have given a member another fitness
            part, keys = CONTENT, list(map(content, members))
        if None in rows or list(map(itemgetter(part), rows)) != keys:
            pairs = zip(members, rows, keys, strict=True)
            changed = (each for each, row, key in pairs if row is None or row[part] != key)
            changed_members = list(filter(has_fitness, dict.fromkeys(changed)))
            self.link(changed_members)
            self._explain(self.take_aside(changed_members, with_others=True), is_told=False)

    def end_generation(
        self, members: list[Any], islands: list[int] | None = None, evaluations: int | None = None
    ) -> None:
        self.rows.end_generation(members, islands, evaluations)
        self._unclaimed.clear()
        self._asides.clear(self.problem)
        # An untraced run frees the losers about now. Doing the same keeps the collector as quiet.
        self.births.end_generation()
        self.rows.sweep_if_due(growth=1.25)

    def take_aside(self, individuals: list[Any], *, with_others: bool) -> list[Any]:
        """Record those that calls outside the algorithm's steps were for. Give the rest."""
        calls = self._asides.of(self.problem) if individuals else []
        by_content = {content(call): call for call in calls}
        new = (each for each in individuals if by_content and not self.rows.original_of(each))
        found = {each: by_content.pop(content(each), None) for each in new}
        if used := {call: each for each, call in found.items() if call}:
            self.calls_its_problem = True
            taken = set(map(content, used))
            for peer in self._peers:  # one that was waiting may have thought them its own
                peer._held = [call for call in peer._held if content(call) not in taken]
            if with_others:
                self.called([call for call in calls if call not in used])
                self._asides.clear(self.problem)
            self.evaluated(list(used.values()), [call.seconds for call in used])
        return [each for each in individuals if not found.get(each)]

    def _explain_parents(self, parents: list[Any]) -> None:
        known = (each for each in parents if has_fitness(each) and each not in self.births)
        self._explain([each for each in known if content(each) not in self._predicted], False)

    def _explain(self, individuals: list[Any], is_told: bool) -> None:
        """Record individuals that have values for which no call was seen."""
        groups = defaultdict(list)
        for each, key in zip(individuals, genes(individuals), strict=True):
            is_new = is_told and self.asked.get(each) is not each._F
            own, calls = self.rows.get(each), self._unclaimed.get(key)
            if calls and (own is None or own in calls or own[GENES] != key):
                row = calls.pop(calls.index(own) if own in calls else -1)
                is_true = is_new and content(each) not in self._predicted
                self.rows.claim(each, row, self._explain_parents, revalue=is_true)
            elif (mark := self._mark(each, key, is_new)) is not None:
                groups[mark].append(each)
        for mark, group in groups.items():
            self.rows.add(group, self._explain_parents, mark=mark)
        if Mark.STALE in groups:
            self.session.warn(_STALE)

    def _mark(self, individual: Any, key: Hashable, is_new: bool) -> int | None:
        """The mark of its new row, or None if an earlier row stands for it.

        Args:
            individual: One that has values.
            key: Its genes.
            is_new: Whether it was given them after the algorithm had asked for them.
        """
        rows, values = self.rows, content(individual)
        own, birth = rows.get(individual), self.births.get(individual)
        if values in self._predicted and own is None:
            return Mark.SKIPPED
        if own is not None and own[GENES] == key:
            self.births.pop(individual, None)
            return None
        if is_new and not self.calls_its_problem:
            return 0
        if (original := rows.original_of(individual)) is not None and own is None:
            if is_new and birth is not None:
                return Mark.CACHED
            rows[individual] = original
            self.births.pop(individual, None)
            return None
        sources = [own, *(rows.get(each, each) for each in (birth[0] if birth else ()))]
        if not is_new and any(has_fitness_of(row, individual) for row in sources):
            return Mark.STALE
        if original is not None or (is_new and values in self._answers):
            return Mark.CACHED
        if any(peer.rows.original_of(individual) for peer in self._peers if peer is not self):
            return Mark.ADOPTED
        if is_new:
            self.caveat(*_TOLD_WITHOUT_CALL)
            _remember(self._predicted, [values])
            return Mark.SKIPPED
        if rows.members and not self.is_restored:
            self.caveat(*_MEMBER_WITHOUT_CALL)
        return Mark.ADOPTED


def _remember(known: set[int], contents: Iterable[int]) -> None:
    if len(known) > _MOST_REMEMBERED:
        known.clear()
    known.update(contents)
