"""Watchers on the steps of an algorithm: asking, telling, and ending a generation or the search.

An algorithm that takes its steps inside another's is a part of that one's search.
"""

import functools
from typing import Any

from evotrace.integrations.core import CallFailed, Function, Watch
from evotrace.integrations.pymoo._description import is_pymoos
from evotrace.integrations.pymoo._individuals import as_list
from evotrace.integrations.pymoo._search import Phase, Search, current_owner
from evotrace.integrations.pymoo._tracker import Tracker
from evotrace.recording import Session, current_scope, current_session, set_scope, shielded


def _enter(session: Session, algorithm: Any) -> Search | None:
    """Put the running code in the scope of a search. Give it, unless it is another algorithm's."""
    if (owner := current_owner(session)) is not None:
        search = owner.search
    else:
        tracker = session.state(Tracker)
        with session.lock:
            search = tracker.search_of(algorithm)
            search.step(algorithm)
            tracker.unused.clear()
    set_scope(search.searching)
    return search if search.algorithm() is algorithm else None


def setup(session: Session, algorithm: Any, problem: Any = None, *_: Any, **__: Any) -> Watch:
    """Some algorithms evaluate while they are set up."""
    if (
        current_owner(session) is None
        and hasattr(problem, "n_obj")
        and not algorithm.is_initialized
    ):
        with session.lock:
            set_scope(session.state(Tracker).search_of(algorithm, problem).searching)
        yield


def step(session: Session, algorithm: Any, *_: Any, **__: Any) -> Watch:
    """`next`, which asks, evaluates and tells. An override is an ask/tell loop like any other."""
    if algorithm.problem is not None and (search := _enter(session, algorithm)):
        # Once a plain evaluator is at work, asking and telling have nothing more to show.
        is_plain = search.calls_its_problem and is_pymoos(algorithm.evaluator.eval, "pymoo.core.")
        if not (is_plain and algorithm.is_initialized):
            set_scope(search.waiting)
        # A trace that a callback started is inside a `run` that it did not see begin.
        yield from run(session, algorithm) if session.state(Tracker).when_idle else [None]


def is_between_steps(_: Any) -> bool:
    """Whether `infill` and `advance` need watching."""
    return getattr(getattr(current_scope(), "owner", None), "phase", None) is not Phase.SEARCHING


def infill(session: Session, algorithm: Any, *_: Any, **__: Any) -> Watch:
    is_in_next = current_owner(session) is not None
    if algorithm.problem is None or (search := _enter(session, algorithm)) is None:
        return
    asked = as_list((yield))
    tracker = session.state(Tracker)
    with session.lock:
        if not algorithm.is_initialized:
            tracker.begin_with(search, algorithm, asked)
        search.ask(asked)
        if asked and not is_in_next:
            tracker.waiting[search] = None


def advance(session: Session, algorithm: Any, infills: Any = None, *_: Any, **__: Any) -> Watch:
    if (search := _enter(session, algorithm)) is not None:
        with session.lock:
            session.state(Tracker).waiting.pop(search, None)
            search.told(as_list(infills))
        yield


def generation(session: Session, algorithm: Any, *_: Any, **__: Any) -> Watch:
    """`_post_advance`, which goes on to the display and the callback."""
    if (search := _enter(session, algorithm)) is not None:
        with session.lock:
            search.before_callback(algorithm)
        set_scope(search.reporting)
        try:
            yield
        finally:
            with session.lock:
                search.after_callback(algorithm)
        search.note_best(algorithm)


def note_stop(has_next: Function) -> Function:
    """Not `termination` itself, which an ask/tell loop is free to ignore."""

    @functools.wraps(has_next)
    def watched(algorithm: Any) -> Any:
        goes_on = has_next(algorithm)
        if not goes_on and (session := current_session()) and current_owner(session) is None:
            with shielded(session), session.lock:
                session.state(Tracker).stop(algorithm)
        return goes_on

    return watched


def run(session: Session, algorithm: Any, *_: Any, **__: Any) -> Watch:
    """An error ends the run, even if the script goes on to its next optimisation."""
    try:
        yield
    except CallFailed as failure:
        with session.lock:
            session.state(Tracker).stop(algorithm, failure.error)
