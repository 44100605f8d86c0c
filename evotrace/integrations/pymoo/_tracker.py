"""A trace's pymoo searches: which one an algorithm makes, and when each is over."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

from evotrace.integrations.pymoo._individuals import Call, as_list, genes, has_fitness
from evotrace.integrations.pymoo._populations import members_of
from evotrace.integrations.pymoo._search import Search
from evotrace.model import CaveatCode
from evotrace.recording import Session, Task, current_task

# A stopped search stays open, in case it goes on. Each takes some memory.
_MOST_PAUSED = 128
_MOST_DROPPED = 4  # of those whose algorithm is gone, which only a checkpoint can continue

_MAY_CONTINUE = (
    CaveatCode.UNSURE_BOUNDARIES,
    "This run begins in the middle of a search, and may continue another run of its trace. That "
    "one has gone on from the same point, has been closed, or had mostly other members.",
)


class Tracker:
    """Hold the session's lock to call its methods.

    Attributes:
        searches: The open ones, oldest first.
        waiting: Those that have asked for values outside `next`, and have not been told them.
        batches: The evaluators' batches whose results are final as they come.
        unused: What lone evaluators have done since an algorithm last took a step, by problem.
        when_idle: Is called when the last search stops, if the trace should end with it.
    """

    def __init__(self, session: Session) -> None:
        self.session = session
        self.searches: dict[Search, None] = {}
        self.waiting: dict[Search, None] = {}
        self.batches: dict[Any, None] = {}
        self.unused: list[tuple[Any, list[Call]]] = []
        self.when_idle: Callable[[BaseException | None], None] | None = None
        self._by_algorithm: dict[int, Search] = {}
        self._lone: list[Search] = []

    def find(self, algorithm: Any) -> Search | None:
        search = self._by_algorithm.get(id(algorithm))
        return search if search is not None and search.algorithm() is algorithm else None

    def search_of(self, algorithm: Any, problem: Any = None) -> Search:
        """The algorithm's search, which is new unless it continues one."""
        known = self.find(algorithm)
        is_restarted = known is not None and known.rows.members and not algorithm.is_initialized
        if known is not None and known in self.searches and not is_restarted:
            return known
        self.flush()
        if known is not None and is_restarted:
            self._close(known)
        others = [each for each in reversed(self.searches) if each.is_as_far_as(algorithm)]
        others = others if algorithm.is_initialized else []
        search = max(others, key=lambda each: each.likeness_to(algorithm), default=None)
        if search is not None and search.likeness_to(algorithm) > 0.5:
            self._by_algorithm.pop(id(search.algorithm()), None)
            search.rows.take_copies(members_of(algorithm))
            self._bind(algorithm, search)
            return search
        search = self._bind(algorithm, self._open(problem or algorithm.problem))
        if algorithm.is_initialized:  # restored from a checkpoint, or started before the trace
            search.restore(algorithm)
            if known is not None or (others and not self.session.options.resume):
                search.caveat(*_MAY_CONTINUE)
        return search

    def begin_with(self, search: Search, algorithm: Any, first: list[Any]) -> None:
        """Count the calls for a first population. If a lone evaluator made them, take its run."""
        first = list(filter(has_fitness, first))
        search.rows.run.flush()
        for lone in self._lone if first and not len(search.rows.run.recorder) else ():
            if any(map(lone.rows.original_of, first)):
                search.rows, lone.rows = lone.rows, search.rows
                search.calls_its_problem = True
                search.describe(algorithm)
                self._close(lone)
                break
        search.take_aside(first, with_others=False)

    def join(self, algorithm: Any, tags: Mapping[str, Any] | None) -> None:
        """Catch up with an algorithm that has just ended a generation, unless it is followed."""
        if self.find(algorithm) is None and algorithm.n_iter == 1:
            search = self._bind(algorithm, self._open(algorithm.problem))
            search.describe(algorithm)
            search.told(as_list(algorithm.off))
            search.generation(algorithm)
        self.search_of(algorithm).rows.run.recorder.describe(tags=tags)

    def waiting_for(self, problem: Any, calls: list[Call]) -> Search | None:
        """The search to which calls between asking and telling belong. None if they are reports."""
        task, keys = current_task(), genes(calls)
        is_taken = any(each.problem is problem for each in self.searches)
        waiting = [
            x for x in self.waiting if (x.problem is problem if is_taken else x.solves(problem))
        ]
        if any(each.task is task for each in self.searches):  # otherwise it may be a pool's
            waiting = [each for each in waiting if each.task is task]
        if search := next((each for each in waiting if all(map(each.expects, keys))), None):
            return search
        if not waiting or self.are_results(keys):
            return None
        if not is_taken:
            return next((each for each in waiting if any(map(each.expects, keys))), None)
        return waiting[0] if _works_for(task, waiting[0]) else None

    def are_results(self, keys: list[Hashable]) -> bool:
        """Whether these genes are all some search's members or best, and so only being scored."""
        return any(
            all(key in search.best or search.rows.member_with(key) for key in keys)
            for search in self.searches
        )

    def lone_search(self, problem: Any) -> Search:
        """The search of an evaluator that works for no algorithm."""
        for search in self._lone:
            if search.problem is problem and _works_for(current_task(), search):
                return search
        self._lone.append(self._open(problem))
        return self._lone[-1]

    def stop(self, algorithm: Any, error: BaseException | None = None) -> None:
        search = self.find(algorithm)
        if search is not None and search in self.searches and not search.is_paused:
            self._pause(search, error)
            if self.when_idle and all(self._by_algorithm[k].is_paused for k in self._by_algorithm):
                self.when_idle(error)

    def flush(self) -> None:
        """A manual loop need not say that it is over. It is, once its algorithm is gone."""
        for batch in self.batches:
            batch.flush()
        for address, search in list(self._by_algorithm.items()):
            if search.algorithm() is None:
                if not search.is_paused:
                    self._pause(search)
                search.problem = None
                search.rows.clear()
                del self._by_algorithm[address]
        paused = [search for search in self.searches if search.is_paused]
        dropped = [search for search in paused if search.problem is None]
        for search in dropped[:-_MOST_DROPPED] + paused[:-_MOST_PAUSED]:
            self._close(search)

    def finish(self) -> None:
        self.flush()
        for problem, calls in self.unused:
            self.lone_search(problem).called(calls)
        for search in list(self.searches):
            if not search.is_paused:
                search.pause(self.session.error)
            self._close(search)

    def _open(self, problem: Any) -> Search:
        search = Search(self.session, problem, self.searches)
        self.searches[search] = None
        return search

    def _bind(self, algorithm: Any, search: Search) -> Search:
        search.belong_to(algorithm)
        self._by_algorithm[id(algorithm)] = search
        return search

    def _pause(self, search: Search, error: BaseException | None = None) -> None:
        self.waiting.pop(search, None)
        search.pause(error)

    def _close(self, search: Search) -> None:
        search.rows.run.close()
        search.rows.clear()
        search.is_paused, search.problem = True, None
        self.searches.pop(search, None)
        self.waiting.pop(search, None)
        if search in self._lone:
            self._lone.remove(search)


def _works_for(task: Task | None, search: Search) -> bool:
    """Whether it is the search's own thread, or one that this has started or given work."""
    tasks = (task.serial, task.origin and task.origin[0]) if task else ()
    return search.task is not None and search.task.serial in tasks
