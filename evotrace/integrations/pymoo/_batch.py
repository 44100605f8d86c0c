"""A batch under evaluation, whose finished members are recorded before the rest."""

import functools
from collections import deque
from collections.abc import Hashable
from time import perf_counter
from typing import Any

import numpy as np

from evotrace.integrations.core import Function
from evotrace.integrations.pymoo._description import is_pymoos
from evotrace.integrations.pymoo._individuals import Call, genes, genes_of, has_fitness
from evotrace.integrations.pymoo._search import Search
from evotrace.model import ObservationCode
from evotrace.recording import SLOW_SECONDS, current_scope, current_session, shielded


class Batch:
    """The individuals of one call of an evaluator, and the `Scope.owner` inside its objective.

    Attributes:
        arrived: The genes, `out` and seconds of elementwise evaluations. Any thread may append.
        seconds: How long the problem took over the whole batch.
    """

    def __init__(self, search: Search, problem: Any, individuals: list[Any]) -> None:
        self.search, self.problem = search, problem
        self.arrived: deque[tuple[Hashable, dict[str, Any], float]] = deque()
        self.seconds: float | None = None
        self._started = perf_counter()
        self._unrecorded = dict(enumerate(individuals))
        self._places: dict[Hashable, list[int]] = {}
        self._are_arrivals_final = False
        if problem.elementwise:
            for place, key in reversed(list(enumerate(genes(individuals)))):
                self._places.setdefault(key, []).append(place)
            handlers = problem.do, problem._evaluate_elementwise
            self._are_arrivals_final = all(is_pymoos(each, "pymoo.core.") for each in handlers)

    def flush(self) -> None:
        """Record the evaluations that have arrived, unless the user's code may yet change them."""
        if self._are_arrivals_final and (arrivals := sorted(self._take_arrivals().items())):
            individuals = [self._unrecorded.pop(place) for place, _ in arrivals]
            calls = [
                Call.of(self.problem, out.get("X", each._X), out, seconds)
                for each, (_, (out, seconds)) in zip(individuals, arrivals, strict=True)
            ]
            self.search.evaluated(individuals, [call.seconds for call in calls], calls)

    def finish(self) -> None:
        """Record the rest, now that the evaluator has set their values."""
        rest = self._unrecorded
        if rest and has_fitness(next(iter(rest.values()))):  # unless only gradients were computed
            seconds = [(self.seconds or perf_counter() - self._started) / len(rest)] * len(rest)
            if self.arrived:
                timed = self._take_arrivals()
                seconds = [timed[place][1] if place in timed else seconds[0] for place in rest]
            self.search.evaluated(list(rest.values()), seconds)

    def check_shapes(self, problem: Any, count: int, out: dict[str, Any]) -> None:
        """pymoo reshapes a result that has a row for each objective, which scrambles it."""
        for name, width in (
            ("F", problem.n_obj),
            ("G", problem.n_ieq_constr),
            ("H", problem.n_eq_constr),
        ):
            if min(count, width) > 1 and count != width and (values := out.get(name)) is not None:
                # It takes a list for columns.
                shape = (np.size(values[0]), len(values)) if type(values) is list else values.shape
                is_wrong = tuple(shape) == (width, count)
                self.search.mistakes.count(
                    ObservationCode.RESHAPED, f'out["{name}"]', problem, is_wrong, 1
                )

    def _take_arrivals(self) -> dict[int, tuple[dict[str, Any], float]]:
        taken = {}
        for _ in range(len(self.arrived)):
            key, out, seconds = self.arrived.popleft()
            if self._places.get(key) and "F" in out:
                taken[self._places[key].pop()] = out, seconds
        return taken


def _current_batch() -> Batch | None:
    batch = getattr(current_scope(), "owner", None)
    return batch if type(batch) is Batch and batch.search.session is current_session() else None


def time_batch(evaluate: Function) -> Function:
    """For `Problem._evaluate_vectorized` and `_evaluate_elementwise`."""

    @functools.wraps(evaluate)
    def timed(problem: Any, X: Any, out: Any, /, *args: Any, **kwargs: Any) -> Any:
        started = perf_counter()
        result = evaluate(problem, X, out, *args, **kwargs)
        seconds = perf_counter() - started
        if (batch := _current_batch()) is not None:
            batch.seconds = seconds  # a problem that calls another is the last to end
            if not problem.elementwise and len(X) > 1:
                with shielded(batch.search.session):
                    batch.check_shapes(problem, len(X), out)
        return result

    return timed


def time_element(evaluate: Function) -> Function:
    """For one elementwise evaluation, in the algorithm's thread or in one of a pool."""

    @functools.wraps(evaluate)
    def timed(function: Any, x: Any) -> Any:
        if (batch := _current_batch()) is None or function.problem is not batch.problem:
            return evaluate(function, x)
        session = batch.search.session
        key: Hashable = None
        with shielded(session):
            (key,) = genes_of([x])  # the objective may change it
        started = perf_counter()
        out = evaluate(function, x)
        seconds = perf_counter() - started
        with shielded(session):
            # Copied, since a problem may fill the same array on every call.
            kept = {k: v.copy() if isinstance(v, np.ndarray | list) else v for k, v in out.items()}
            batch.arrived.append((key, kept, seconds))
            if seconds > SLOW_SECONDS:
                with session.lock:
                    batch.flush()
        return out

    return timed
