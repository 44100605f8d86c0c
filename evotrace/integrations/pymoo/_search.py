"""An algorithm's run, and the scopes in which its code runs."""

import enum
import weakref
from collections.abc import Hashable, Iterable
from itertools import chain
from typing import Any, NamedTuple

from evotrace.integrations.pymoo import _description
from evotrace.integrations.pymoo._individuals import as_list, genes
from evotrace.integrations.pymoo._local_search import LocalSearch
from evotrace.integrations.pymoo._mistakes import Mistakes
from evotrace.integrations.pymoo._optimisation import Optimisation
from evotrace.integrations.pymoo._populations import islands_of, members_of
from evotrace.integrations.pymoo._rows import GENES
from evotrace.model import CaveatCode
from evotrace.recording import Scope, Session, current_scope, current_task

_OWN_FEASIBILITY = (
    CaveatCode.UNSURE_FITNESS,
    "The individuals' config has tolerances that a store cannot hold, so run.violation may differ "
    "from pymoo's CV. Subtract them from G in the problem.",
)


class Phase(enum.Enum):
    """What a call of the problem is, where it is made."""

    #: In a step of the algorithm: an evaluation.
    SEARCHING = enum.auto()
    #: Between asking and telling: an evaluation, whose values may change before they are told.
    WAITING = enum.auto()
    #: In a display or a callback: a report, unless its result joins the population.
    REPORTING = enum.auto()


class Owner(NamedTuple):
    """The `Scope.owner` while an algorithm drives."""

    search: "Search"
    phase: Phase


def current_owner(session: Session) -> Owner | None:
    owner = getattr(current_scope(), "owner", None)
    return owner if type(owner) is Owner and owner.search.session is session else None


class Search(Optimisation):
    """The optimisation that an algorithm makes, or that a lone evaluator begins.

    Attributes:
        algorithm: Gives the algorithm, while there is one.
        task: The thread that last took a step.
        is_paused: Whether the algorithm has stopped. It may yet be given more generations.
        best: The genes of what the algorithm has as its best.
    """

    def __init__(self, session: Session, problem: Any, peers: Iterable[Optimisation]) -> None:
        super().__init__(session, problem, peers)
        self.algorithm: Any = lambda: None
        self.task = current_task()
        self.is_paused = False
        self.best: list[Hashable] = []
        self.mistakes = Mistakes()
        self.searching, self.waiting, self.reporting = (
            Scope("pymoo", Owner(self, phase)) for phase in Phase
        )
        self._is_described = self._is_in_generation = False
        self._local_search = LocalSearch(self)
        self._is_in_callback = self._waits_for_callback = self._callback_edits = False
        self._last_generation: tuple[str, int] | None = None
        self._tolerances: dict[str, float] | None = None
        self._observed: list[Any] = []

    def belong_to(self, algorithm: Any) -> None:
        self.algorithm = weakref.ref(algorithm)
        self.rebuilds_members = _description.is_a(algorithm, "DNSGA2", "KGB")
        self.rows.run.recorder.describe(tags=_description.tags_of(algorithm))

    def step(self, algorithm: Any) -> None:
        """Catch up with what the program has done since the algorithm's last step."""
        self.problem, self.task, self.is_paused = algorithm.problem, current_task(), False
        if not self._is_described:
            self.describe(algorithm)
        if algorithm.is_initialized and not self._is_in_generation:
            self._is_in_generation = True
            self.check(members := members_of(algorithm))
            self.rows.set_members(members)
            self._asides.clear(self.problem)

    def describe(self, algorithm: Any) -> None:
        self._is_described = True
        self.rows.run.recorder.describe(
            tags=_description.tags_of(algorithm),
            settings=_description.settings_of(algorithm),
            optimum=_description.optimum_of(self.problem),
        )

    def restore(self, algorithm: Any) -> None:
        """Start in the middle. In a resumed run, that generation is in the store already."""
        self.is_restored = True
        self.describe(algorithm)
        self.check(members := members_of(algorithm))
        if not self.rows.run.recorder.n_generations:
            self.end_generation(members)

    def is_as_far_as(self, algorithm: Any) -> bool:
        """Whether an algorithm may be a copy of this one's as it stands, such as a checkpoint."""
        kind, n_iter = self._last_generation or (None, 0)
        return algorithm.n_iter in (n_iter, n_iter + 1) and kind == type(algorithm).__name__

    def likeness_to(self, algorithm: Any) -> float:
        """The share of the members that an algorithm has too."""
        keys, rows = genes(members_of(algorithm)), self.rows.members
        if not keys or len(keys) != len(rows):
            return 0
        return sum(key == row[GENES] for key, row in zip(keys, rows, strict=True)) / len(keys)

    def generation(self, algorithm: Any, evaluations: int | None = None) -> None:
        islands = islands_of(algorithm)
        self.check(members := list(chain.from_iterable(islands)))
        if members and self.rows.run.recorder.n_constraints + self.problem.n_constr:
            self._describe_tolerances(members[0].config)
        labels = [
            k
            for k, island in enumerate(islands[1:] and islands)
            for each in island
            if each in self.rows
        ]
        self.end_generation(members, labels or None, evaluations)
        self._is_in_generation = False
        self._last_generation = type(algorithm).__name__, algorithm.n_iter
        self._observe()

    def before_callback(self, algorithm: Any) -> None:
        """End the generation, unless the callback may yet change its members.

        Other callbacks find it in the store, as a checkpoint that one writes needs.
        """
        self._is_in_callback = not _description.is_pymoos(type(algorithm.callback), "pymoo.core.")
        self._is_in_callback |= bool(getattr(algorithm.callback, "callbacks", None))
        self._waits_for_callback = self._is_in_callback and (
            self._last_generation is None or self._callback_edits or self._local_search.is_likely
        )
        if self._waits_for_callback:
            self.check(members := members_of(algorithm))
            self.rows.set_members(members)
            self.rows.run.secure()
            self._asides.clear(self.problem)
        else:
            self.generation(algorithm)

    def after_callback(self, algorithm: Any) -> None:
        if self._is_in_callback:
            self._is_in_callback = False
            self._local_search.after_callback(members := members_of(algorithm))
            self._callback_edits |= (
                list(filter(None, self.rows.look_up(members))) != self.rows.members
            )
            if self._waits_for_callback:
                self.generation(algorithm)

    def note_best(self, algorithm: Any) -> None:
        """An algorithm without elitism has a best that is no member."""
        if self.problem.n_obj == 1:
            self.best = genes(as_list(algorithm.opt))

    def pause(self, error: BaseException | None = None) -> None:
        if (algorithm := self.algorithm()) is not None:
            self.after_callback(algorithm)  # it may have ended the trace
        if not self._is_in_generation and self._asides.has(self.problem):
            self._take_last_edits(algorithm)
        self.is_paused = True
        self.ask([])
        self._observe()
        self.rows.run.recorder.describe(optimum=_description.optimum_of(self.problem))
        self.rows.pause(error)

    def _take_last_edits(self, algorithm: Any) -> None:
        """No step follows to find what the program's own loop wrote back after the last one."""
        if algorithm is None:
            held = set(map(id, self.rows.members))
            members = [each for each, row in self.rows.items() if id(row) in held]
        else:
            members = members_of(algorithm)
        if self._local_search.is_written_back(members):
            self.check(members)

    def _describe_tolerances(self, config: Any) -> None:
        if (tolerances := _description.tolerances_of(config)) is None:
            self.caveat(*_OWN_FEASIBILITY)
        elif tolerances != self._tolerances:
            self._tolerances = tolerances
            self.rows.run.recorder.describe(**tolerances)  # type: ignore[arg-type]

    def _observe(self) -> None:
        observations = self.mistakes.observations(self.rows.chains)
        # Each change is written to the journal, so counts that only grow wait until they double.
        sizes = [(each.code, each.operator, each.times.bit_length()) for each in observations]
        if sizes != self._observed or self.is_paused:
            self._observed = sizes
            self.rows.run.recorder.observed(observations)
