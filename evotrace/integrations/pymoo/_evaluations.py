"""Watchers on evaluators and problems, which tell whose evaluation a call is, if anyone's."""

import weakref
from itertools import repeat
from operator import attrgetter
from time import perf_counter
from typing import Any

import numpy as np

from evotrace.integrations.core import Watch
from evotrace.integrations.pymoo._batch import Batch
from evotrace.integrations.pymoo._calls import Asides, Calls
from evotrace.integrations.pymoo._description import is_a, is_pymoos
from evotrace.integrations.pymoo._individuals import Call, as_list, copies, genes, has_fitness
from evotrace.integrations.pymoo._search import Phase, Search, current_owner
from evotrace.integrations.pymoo._tracker import Tracker
from evotrace.model import CaveatCode
from evotrace.recording import IN_OBJECTIVE, Scope, Session, current_scope, set_scope

_COUNTED_ELSEWHERE = (
    CaveatCode.UNSEEN_EVALUATIONS,
    "The search also called a problem other than the algorithm's, which it counts or which the "
    "algorithm's problem wraps. Those calls are taken for a surrogate's, and left out.",
)


def is_outside_objectives(_: Any) -> bool:
    return (scope := current_scope()) is None or scope.source is not None


def evaluation(
    session: Session,
    evaluator: Any,
    problem: Any,
    pop: Any,
    skip_already_evaluated: bool | None = None,
    evaluate_values_of: Any = None,
    count_evals: bool = True,
    *,
    algorithm: Any = None,
    **_: Any,
) -> Watch:
    """`Evaluator.eval`. The calls of an override that goes round it are seen by `call`."""
    individuals = as_list(pop)
    wanted = evaluator.evaluate_values_of if evaluate_values_of is None else evaluate_values_of
    if skip_already_evaluated is None:
        skip_already_evaluated = evaluator.skip_already_evaluated
    if skip_already_evaluated and any(map(attrgetter("evaluated"), individuals)):
        individuals = [each for each in individuals if not each.evaluated.issuperset(wanted)]
    if not individuals:
        return
    tracker = session.state(Tracker)
    with session.lock:
        search = _search_for(tracker, evaluator, problem, individuals, algorithm)
    if search is None:
        yield from _aside(tracker, problem, individuals)
    elif not (search.solves(problem) or is_pymoos(search.problem._evaluate, "pymoo.core.")):
        is_counted = count_evals and evaluator is getattr(search.algorithm(), "evaluator", None)
        yield from _by_another_problem(search, problem, individuals, is_counted)
    elif is_pymoos(evaluator._eval, "pymoo.core.") and is_pymoos(problem.evaluate, "pymoo.core."):
        yield from _in_a_batch(tracker, search, problem, individuals)
    else:  # it may keep a cache, or ask a model
        with session.lock:
            asked = search.asked
            search.rows.renew(individuals)
            search.ask(individuals)
        set_scope(search.waiting)
        yield
        with session.lock:
            search.told(individuals)
            search.asked = asked


def _search_for(
    tracker: Tracker, evaluator: Any, problem: Any, individuals: list[Any], algorithm: Any
) -> Search | None:
    """The search that an evaluator works for. None if only what comes of it can tell."""
    if (owner := current_owner(tracker.session)) is not None:
        is_own = evaluator is getattr(owner.search.algorithm(), "evaluator", None)
        return owner.search if is_own or owner.phase is not Phase.REPORTING else None
    for search in tracker.waiting:
        if individuals[0] in search.asked:
            return search
    if hasattr(algorithm, "is_initialized") and not getattr(
        tracker.find(algorithm), "is_paused", 0
    ):
        return tracker.search_of(algorithm, problem)
    active = [each for each in tracker.searches if not each.is_paused and each.algorithm()]
    for search in active:
        if evaluator is search.algorithm().evaluator:
            return search
    if is_a(problem, "StaticProblem") or any(problem is search.problem for search in active):
        return None
    return None if tracker.are_results(genes(individuals)) else tracker.lone_search(problem)


def _aside(tracker: Tracker, problem: Any, individuals: list[Any]) -> Watch:
    """`call` keeps these. They make a run of their own if no algorithm takes another step."""
    is_lone = current_owner(tracker.session) is None and not is_a(problem, "StaticProblem")
    started = perf_counter()
    yield
    share = (perf_counter() - started) / len(individuals)
    with tracker.session.lock:
        if is_lone and has_fitness(individuals[0]) and not _are_known(tracker, individuals):
            outs = ({"F": each._F, "G": each._G, "H": each._H} for each in individuals)
            genomes = copies(each._X for each in individuals)
            calls = list(map(Call.of, repeat(problem), genomes, outs, repeat(share)))
            tracker.unused.append((problem, calls))


def _are_known(tracker: Tracker, individuals: list[Any]) -> bool:
    originals = (map(search.rows.original_of, individuals) for search in tracker.searches)
    return tracker.are_results(genes(individuals)) or any(map(all, originals))


def _by_another_problem(
    search: Search, problem: Any, individuals: list[Any], is_counted: bool
) -> Watch:
    """A surrogate, or a wrapper whose calls of the search's own problem `call` will see."""
    n_calls = search.n_calls
    yield
    # Until the search's own problem has been called, another may be standing in for it.
    is_model = search.calls_its_problem or current_owner(search.session) is not None
    if is_model and n_calls == search.n_calls and not is_a(problem, "StaticProblem"):
        with search.session.lock:
            search.predicted(individuals)
            if is_counted:
                search.caveat(*_COUNTED_ELSEWHERE)


def _in_a_batch(tracker: Tracker, search: Search, problem: Any, individuals: list[Any]) -> Watch:
    with tracker.session.lock:
        if search.solves(problem):
            search.calls(problem)
        search.link(individuals)
        batch = Batch(search, problem, individuals)
        tracker.batches[batch] = None
    end = batch.flush
    try:
        set_scope(Scope(None, batch))
        yield
        end = batch.finish
    finally:
        with tracker.session.lock:
            del tracker.batches[batch]
            end()


def call(
    session: Session, problem: Any, X: Any = (), return_values_of: Any = "F", *_: Any, **__: Any
) -> Watch:
    """`Problem.do`, which is under `evaluate`, when no plain evaluator is calling it."""
    owner, tracker = current_owner(session), session.state(Tracker)
    is_awaited = owner.phase is Phase.WAITING if owner else bool(tracker.waiting)
    if owner is not None and not owner.search.solves(problem):
        if owner.phase is not Phase.REPORTING and _wraps(owner.search.problem, problem):
            owner.search.caveat(*_COUNTED_ELSEWHERE)
        return
    set_scope(
        IN_OBJECTIVE if owner or is_awaited else None
    )  # a loop of the user's may have an @objective
    if "F" not in return_values_of or not len(X):
        yield
        return
    is_numeric = isinstance(X, np.ndarray) and not X.dtype.hasobject
    genomes, started = np.array(X) if is_numeric else X, perf_counter()
    out = yield
    seconds = perf_counter() - started
    columns = {name: np.array(rows) for name, rows in out.items() if _is_column(rows, len(X))}
    calls = Calls(weakref.ref(problem), genomes if is_numeric else copies(X), columns, seconds)
    with session.lock:
        if owner and owner.phase is Phase.SEARCHING:
            owner.search.calls(problem)
            return owner.search.called(calls.split())
        split = calls.split() if is_awaited else []
        search = owner.search if owner else tracker.waiting_for(problem, split)
        if search is not None and is_awaited:
            search.calls(problem, is_held=True)
            search.answered(split)
        return session.state(Asides).add(problem, calls)


def _is_column(rows: Any, length: int) -> bool:
    return isinstance(rows, np.ndarray) and not rows.dtype.hasobject and rows.shape[:1] == (length,)


def _wraps(wrapper: Any, problem: Any) -> bool:
    return any(part is problem for part in vars(wrapper).values())
