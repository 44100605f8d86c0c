"""Hooks for pycma: `fmin2` and its relatives, `optimize`, and ask/tell loops."""

import sys
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from evotrace.integrations.core import Adapter, CallFailed, Patch, Watch
from evotrace.model import Parentage, Problem
from evotrace.recording import Individual, Session, as_number, as_settings, call_objective

_SAMPLED = ((), ("CMA-ES",), Parentage.SAMPLED)
_PREDICTED = object()


class _Surrogate(threading.local):
    """What the objective gave for each point that a surrogate has just ranked, if it was asked."""

    def __init__(self, session: Session) -> None:
        self.truth: dict[bytes, Any] = {}


class _Run:
    """The run of one strategy, or of one `fmin` with all its restarts."""

    def __init__(self, session: Session, es: Any, objective: Any, is_fmin: bool) -> None:
        self.session, self.is_fmin = session, is_fmin
        #: Evaluations seen since the last `tell`, by point, so that none is recorded twice.
        self.untold: dict[bytes, list[Individual]] = {}
        self._surrogate = session.state(_Surrogate)
        box = None
        if es.boundary_handler.has_bounds():
            box = [es.boundary_handler.get_bounds(side, es.N_pheno) for side in ("lower", "upper")]
        self.run = session.start(
            "cma",
            Problem(bounds=box if box and np.isfinite(box).all() else None, maximize=False),
            tags={"algorithm": "CMA-ES"},
            settings=as_settings({"sigma0": es.sigma0, "popsize": es.popsize}),
            objective=objective,
        )
        if es.countiter > 0:  # restored from a checkpoint, or started before the trace
            self._adopt(es._tell2_args)

    def saw(self, point: Any, value: Any, seconds: float | None = None, key: bytes = b"") -> None:
        """Record one evaluation of a float array, which is kept and will be told as `key`."""
        if seen := self._individual(point, value, seconds, key or point.tobytes()):
            self.run.add(seen)

    def told(self, points: Any, values: Sequence[Any], constraints: Any) -> None:
        """End a generation, recording those of its points that were not seen on their way."""
        population = []
        with self.session.lock:
            for row, point in enumerate(points):
                if not self.untold.get(key := point.tobytes()):
                    self._individual(point, values[row], None, key)
                if seen := self.untold.get(key):
                    population.append(seen.pop())
                    if constraints is not None:
                        population[-1].constraints = np.array(constraints[row], float).ravel()
            if constraints is not None:
                self.run.amend(population, "constraints")
            self.run.extend([member for member in population if member.run is None])
        self.untold.clear()
        self._surrogate.truth = {}
        self.run.population(population)

    def _individual(
        self, point: Any, value: Any, seconds: float | None, key: bytes
    ) -> Individual | None:
        if truth := self._surrogate.truth:
            value = truth.get(key, value)
            if value is _PREDICTED:
                return None
        seen = Individual(point, as_number(value), *_SAMPLED, None, seconds)
        self.untold.setdefault(key, []).append(seen)
        return seen

    def _adopt(self, told: dict[str, Any]) -> None:
        values = np.array([as_number(value) for value in told["function_values"]])
        # pycma has overwritten any NaN with the median. Part of a population is enough to resume.
        rows = np.flatnonzero((values != np.median(values)) | (values == values[0]).all())
        if (constraints := told["constraints_values"]) is not None:
            constraints = np.array(constraints)[rows]
        self.run.adopt((), np.array(told["solutions"])[rows], values[rows], constraints)


class _Watched:
    """Stands in for the objective during one call. pycma never stores it."""

    def __init__(self, function: Callable[..., Any], run: _Run, *, is_batched: bool) -> None:
        self._function, self._run, self._is_batched = function, run, is_batched

    def __getattr__(self, name: str) -> Any:
        return getattr(self._function, name)

    def __call__(self, x: Any, *args: Any) -> Any:
        run, before = self._run, np.array(x, dtype=float)
        result, seconds = call_objective(self._function, x, *args)
        try:  # `shielded` would be felt here
            # An objective may change its argument, and pycma is then told the changed point.
            after = np.asarray(x, dtype=float)
            if self._is_batched and before.ndim == 2:
                for point, told, value in zip(before, after, result, strict=True):
                    run.saw(point, value, seconds / len(before), told.tobytes())
            else:
                run.saw(before, result, seconds, after.tobytes())
        except Exception as fault:
            run.session.report(fault)
        return result


class _Fmin(threading.local):
    """The `fmin` call that this thread is in: its objective, and its run once it has one."""

    def __init__(self, session: Session) -> None:
        self.runs: list[_Run] | None = None
        self.objective: Any = None


class _Strategies:
    """The open runs, by the id of a strategy that is still alive."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._runs: dict[int, tuple[weakref.ref[Any], _Run]] = {}

    def find(self, es: Any) -> _Run | None:
        strategy, run = self._runs.get(id(es), (None, None))
        return run if strategy is not None and strategy() is es else None

    def run_of(self, es: Any, objective: Any = None) -> _Run:
        if (run := self.find(es)) is not None:
            return run
        fmin = self.session.state(_Fmin)
        with self.session.lock:
            # An ask/tell loop may go on after stop(), so it counts as over when another begins.
            self.flush(lambda other: other is None or bool(other._stopdict))
            if fmin.runs is None or objective is None:
                run = _Run(self.session, es, objective, is_fmin=False)
            else:  # restarts share a run
                fmin.runs[:] = fmin.runs or [_Run(self.session, es, fmin.objective, is_fmin=True)]
                run = fmin.runs[0]
            self._runs[id(es)] = weakref.ref(es), run
        return run

    def flush(self, is_over: Callable[[Any], bool] = lambda strategy: strategy is None) -> None:
        for strategy, run in list(self._runs.values()):
            if not run.is_fmin and is_over(strategy()):
                self.end(run)

    def end(self, run: _Run, error: BaseException | None = None) -> None:
        with self.session.lock:
            self._runs = {key: entry for key, entry in self._runs.items() if entry[1] is not run}
            run.run.close(error)


def _fmin(session: Session, objective_function: Any = None, *_: Any, **__: Any) -> Watch:
    fmin, error = session.state(_Fmin), None
    outer = fmin.runs, fmin.objective
    runs: list[_Run] = []
    fmin.runs, fmin.objective = runs, objective_function
    try:
        yield
    except CallFailed as failure:
        error = failure.error
    fmin.runs, fmin.objective = outer
    for run in runs:
        session.state(_Strategies).end(run, error)


def _ask_and_eval(session: Session, es: Any, func: Any, *args: Any, **kwargs: Any) -> Watch:
    run = session.state(_Strategies).run_of(es, func)
    watched = _Watched(func, run, is_batched=bool(kwargs.get("parallel_mode")))
    yield (es, watched, *args), kwargs


def _tell(
    session: Session,
    es: Any,
    solutions: Any,
    function_values: Any,
    constraints_values: Any = None,
    *_: Any,
    **__: Any,
) -> Watch:
    run = session.state(_Strategies).run_of(es)
    # pycma overwrites NaN in the caller's list.
    points, values = np.array(solutions, dtype=float), list(function_values)
    yield
    run.told(points, values, constraints_values)


def _optimize(session: Session, es: Any, objective_fct: Any, *args: Any, **kwargs: Any) -> Watch:
    if not hasattr(es, "tell2"):
        return
    strategies = session.state(_Strategies)
    run = strategies.run_of(es, objective_fct)
    n_jobs = args[6] if len(args) > 6 else kwargs.get("n_jobs", 0)
    is_pooled = n_jobs != 0  # None means every core
    function = objective_fct if is_pooled else _Watched(objective_fct, run, is_batched=False)
    try:
        yield (es, function, *args), kwargs
    except CallFailed as failure:
        strategies.end(run, failure.error)
    else:
        if es._stopdict:
            strategies.end(run)


def _noise(
    session: Session, handler: Any, X: Any, fit: Any, func: Any, ask: Any = None, **kwargs: Any
) -> Watch:
    """The noise handler evaluates some points again."""
    run = session.state(_Strategies).find(getattr(ask, "__self__", handler))
    if run is not None:
        yield (handler, X, fit, _Watched(func, run, is_batched=True), ask), kwargs


def _best_update(session: Session, best: Any, points: Any, *args: Any, **_: Any) -> Watch:
    """`fmin` reports its lone evaluations, of the initial point and the final mean, only here."""
    caller = sys._getframe(2)
    if caller.f_code.co_name == "fmin" and isinstance(points, list):
        run = session.state(_Strategies).run_of(caller.f_locals["es"], objective=True)
        yield
        run.saw(np.array(points[0], dtype=float), args[1][0])
        run.untold.clear()


def _prediction(session: Session, surrogate: Any, *_: Any, **__: Any) -> Watch:
    """lq-CMA-ES evaluates a few points, and tells its model's values for all."""
    yield
    evaluations = surrogate.evals
    rows = zip(evaluations.X, evaluations.fvalues, evaluations.evaluated, strict=True)
    session.state(_Surrogate).truth = {
        np.asarray(x, dtype=float).tobytes(): value if is_true else _PREDICTED
        for x, value, is_true in rows
    }


ADAPTER = Adapter(
    "cma",
    "4.4 to 4.6",
    {
        "cma:fmin": _fmin,
        "cma:evolution_strategy.fmin": _fmin,
        "cma:evolution_strategy.CMAEvolutionStrategy.tell2": _tell,
        "cma:evolution_strategy.CMAEvolutionStrategy.ask_and_eval": _ask_and_eval,
        "cma:interfaces.OOOptimizer.optimize": _optimize,
        "cma:optimization_tools.NoiseHandler.__call__": _noise,
        "cma:optimization_tools.BestSolution.update": Patch(_best_update, overrides=False),
        "cma:fitness_models.SurrogatePopulation.__call__": _prediction,
    },
)
