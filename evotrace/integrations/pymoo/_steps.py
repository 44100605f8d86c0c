"""Watchers on the steps of an algorithm: asking, evaluating, telling, ending."""

from operator import attrgetter
from typing import Any

import numpy as np

from evotrace.integrations.core import CallFailed, Watch
from evotrace.integrations.pymoo._algorithms import link_rebuilt
from evotrace.integrations.pymoo._batch import Batch, record_unseen
from evotrace.integrations.pymoo._births import as_list, is_evaluated, listening
from evotrace.integrations.pymoo._driver import driver, driving
from evotrace.integrations.pymoo._optimisation import Origins, Values
from evotrace.integrations.pymoo._tracker import Tracker
from evotrace.recording import IN_OBJECTIVE, Session, inside


def setup(session: Session, algorithm: Any, *_: Any, **__: Any) -> Watch:
    """Some algorithms evaluate while they are set up."""
    with driving(algorithm):
        yield


def infill(session: Session, algorithm: Any) -> Watch:
    """Asking for offspring."""
    tracker = session.state(Tracker)
    if algorithm.is_initialized:
        with session.lock:
            tracker.run_of(algorithm)
    with driving(algorithm):
        asked = as_list((yield))
    with session.lock:
        run = tracker.run_of(algorithm, asked)
        run.asked = asked
        if not algorithm.is_initialized:
            run.ids(asked)  # adopts a first population that came with its values


def advance(session: Session, algorithm: Any, infills: Any = None, **_: Any) -> Watch:
    """Telling. Values that came by no evaluator, such as those set by hand, are recorded now."""
    told = as_list(infills)
    with session.lock:
        record_unseen(session.state(Tracker).run_of(algorithm, told), told)
    with driving(algorithm):
        yield


def generation(session: Session, algorithm: Any) -> Watch:
    """Called once a generation. What its display and callbacks evaluate is not the search's."""
    with session.lock:
        session.state(Tracker).run_of(algorithm).generation(as_list(algorithm.pop))
    with driving(None):
        yield


def has_next(session: Session, algorithm: Any) -> Watch:
    """Not `termination` itself, which an ask/tell loop is free to ignore."""
    if not (yield):
        with session.lock:
            session.state(Tracker).end(algorithm)


def run(session: Session, algorithm: Any) -> Watch:
    """An error ends the run, even if the script goes on to its next optimisation."""
    try:
        yield
    except CallFailed as failure:
        with session.lock:
            session.state(Tracker).end(algorithm, failure.error)


def step(session: Session, algorithm: Any) -> Watch:
    """A trace that a callback started is inside a `run` that it did not see begin."""
    if session.state(Tracker).when_idle is not None:
        yield from run(session, algorithm)


def evaluation(
    session: Session,
    evaluator: Any,
    problem: Any,
    pop: Any,
    skip_already_evaluated: bool | None = None,
    evaluate_values_of: Any = None,
    *_: Any,
    algorithm: Any = None,
    **__: Any,
) -> Watch:
    """`Evaluator.eval`, and not `_eval`, which users override."""
    individuals = as_list(pop)
    if skip_already_evaluated is None:
        skip_already_evaluated = evaluator.skip_already_evaluated
    if skip_already_evaluated and any(map(attrgetter("evaluated"), individuals)):
        wanted = evaluator.evaluate_values_of if evaluate_values_of is None else evaluate_values_of
        individuals = [each for each in individuals if not each.evaluated.issuperset(wanted)]
    if not individuals:
        return
    tracker = session.state(Tracker)
    with session.lock:
        if algorithm is None:
            run = tracker.run_for(evaluator, problem, individuals[0])
        else:
            run = tracker.run_of(algorithm)
        if run is None:
            return
        link_rebuilt(run.births, individuals)
        batch = Batch(run, problem, individuals)
        if _results_are_final(evaluator, problem):
            tracker.batches.append(batch)
    end = batch.flush
    try:
        with driving(None), inside(IN_OBJECTIVE):
            yield
        end = batch.finish
    finally:
        with session.lock:
            if batch in tracker.batches:
                tracker.batches.remove(batch)
            end()


def element(session: Session, function: Any, x: Any) -> Watch:
    """One elementwise evaluation, in this thread or in one of a pool."""
    batches = [each for each in session.state(Tracker).batches if each.problem is function.problem]
    if len(batches) == 1:
        out = yield
        # Copied, since a problem may fill the same array on every call.
        kept = {key: v.copy() if isinstance(v, np.ndarray | list) else v for key, v in out.items()}
        batches[0].arrived.append((x, kept))


def is_called_by_its_algorithm(problem: Any) -> bool:
    """Whether a call of `evaluate` is a `direct_evaluation`."""
    return driver.algorithm is not None and problem is driver.algorithm.problem


def direct_evaluation(
    session: Session, problem: Any, X: Any, *_: Any, return_values_of: Any = None, **__: Any
) -> Watch:
    """An algorithm or operator calls its problem itself, as the scipy wrappers do."""
    algorithm = driver.algorithm
    if return_values_of is not None and "F" not in return_values_of:
        return
    is_array = isinstance(X, np.ndarray) and X.dtype != object
    genomes = np.array(X, ndmin=2) if is_array else as_list(X)
    with driving(None), inside(IN_OBJECTIVE), listening() as clues:
        result = yield
    if not isinstance(result, dict):
        result = result if isinstance(result, tuple) else (result,)
        result = dict(zip(return_values_of or "F", result, strict=False))
    # Constraints that were computed but not asked for are in the problem's whole output.
    whole = clues["output"][-1][2] if clues["output"] else {}
    out = {**whole, **result}
    columns = {key: np.reshape(out[key], (len(genomes), -1)) for key in "FGH" if key in out}
    values = [
        Values.from_output(genome, {key: column[row] for key, column in columns.items()})
        for row, genome in enumerate(genomes)
    ]
    with session.lock:
        run = session.state(Tracker).run_of(algorithm)
        run.record(values, Origins.unknown(len(values)))


def copy(session: Session, individual: Any, other: Any = None, *_: Any, **__: Any) -> Watch:
    """A copy that an algorithm keeps, such as a personal best, stands for the same row."""
    duplicate = yield
    source = individual if other is None else other
    if driver.algorithm is not None and is_evaluated(source):
        with session.lock:
            rows = session.state(Tracker).run_of(driver.algorithm).rows
            if source in rows:
                rows[duplicate] = rows[source]


def _results_are_final(evaluator: Any, problem: Any) -> bool:
    """Whether pymoo's own code, which changes nothing, is all that handles elementwise results."""
    if not problem.elementwise:
        return False
    handlers = (evaluator._eval, problem.evaluate, problem.do, problem._evaluate_elementwise)
    return all(getattr(handler, "__module__", "").startswith("pymoo.core.") for handler in handlers)
