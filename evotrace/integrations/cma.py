"""Hooks for pycma: `fmin2` and its relatives, `optimize`, and ask/tell loops."""

import functools
import sys
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from evotrace.integrations.core import Adapter, CallFailed, Function, Patch, Watch, around
from evotrace.model import Parentage, Problem
from evotrace.recording import Individual, Session, as_number, as_settings, call_objective

_OPERATORS, _SAMPLED = ("CMA-ES",), Parentage.SAMPLED
_PREDICTED, _FLOAT = object(), np.dtype(float)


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
        self.run.to_genomes = _as_matrix
        if es.countiter > 0 and hasattr(es, "_tell2_args"):  # restored, or started before the trace
            self._adopt(es._tell2_args)

    def saw(
        self, point: bytes, value: Any, seconds: float | None, key: bytes, is_told: bool = False
    ) -> None:
        """Record the evaluation of a point that will be told as `key`, or is being told."""
        if truth := self._surrogate.truth:
            value = truth.get(key, value)
            if value is _PREDICTED:
                return
        fitness = value if isinstance(value, float) else as_number(value)
        seen = Individual(point, fitness, (), _OPERATORS, _SAMPLED, None, seconds)
        self.untold.setdefault(key, []).append(seen)
        if not is_told:
            self.run.add(seen)

    def told(self, points: list[bytes], values: Sequence[Any], constraints: Any) -> None:
        """End a generation, recording those of its points that were not seen on their way."""
        population, untold = [], self.untold
        with self.session.lock:
            for row, point in enumerate(points):
                if not untold.get(point):
                    self.saw(point, values[row], None, point, is_told=True)
                if seen := untold.get(point):
                    population.append(seen.pop())
                    if constraints is not None:
                        population[-1].constraints = np.array(constraints[row], float).ravel()
            if constraints is not None:
                self.run.amend(population, "constraints")
            if unseen := [member for member in population if member.run is None]:
                self.run.extend(unseen)
        untold.clear()
        self._surrogate.truth = {}
        self.run.queue_population(population)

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
        is_batch = self._is_batched and np.ndim(x) == 2
        before: Any = list(map(_as_bytes, x)) if is_batch else _as_bytes(x)
        result, seconds = call_objective(self._function, x, *args)
        try:  # `shielded` would be felt here
            # An objective may change its argument, and pycma is then told the changed point.
            if is_batch:
                for point, after, value in zip(before, x, result, strict=True):
                    self._run.saw(point, value, seconds / len(before), _as_bytes(after))
            else:
                self._run.saw(before, result, seconds, _as_bytes(x))
        except Exception as fault:
            self._run.session.report(fault)
        return result


def _as_bytes(point: Any) -> bytes:
    """Both a copy of the point and its key."""
    return np.asarray(point, _FLOAT).tobytes()


def _as_matrix(points: list[bytes]) -> Any:
    return np.frombuffer(b"".join(points)).reshape(len(points), -1)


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
    points, values = list(map(_as_bytes, solutions)), list(function_values)
    yield
    run.told(points, values, constraints_values)


def _unless_it_calls_tell2(tell: Function) -> Function:
    """Older versions, which pymoo 0.6.1 pins, have neither `tell2` nor constraints."""

    def watcher(
        session: Session, es: Any, solutions: Any, function_values: Any, *_: Any, **__: Any
    ) -> Watch:
        return _tell(session, es, solutions, function_values)

    return tell if "tell2" in tell.__code__.co_names else around(tell, watcher, "cma")


def _optimize(session: Session, es: Any, objective_fct: Any, *args: Any, **kwargs: Any) -> Watch:
    if not hasattr(es, "boundary_handler"):  # another optimiser with this interface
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


def _noting_lone_points(update: Function) -> Function:
    """`fmin` reports its lone evaluations, of the initial point and the final mean, only here."""

    def watcher(session: Session, best: Any, points: Any, *args: Any, **_: Any) -> Watch:
        caller = sys._getframe(3)
        if caller.f_code.co_name == "fmin":
            run = session.state(_Strategies).run_of(caller.f_locals["es"], objective=True)
            yield
            run.saw(point := _as_bytes(points[0]), args[1][0], None, point)
            run.untold.clear()

    watched = around(update, watcher, "cma")

    @functools.wraps(update)
    def choosing(best: Any, points: Any, *args: Any, **kwargs: Any) -> Any:
        is_lone = type(points) is list and len(points) == 1
        return (watched if is_lone else update)(best, points, *args, **kwargs)

    return choosing


def _prediction(session: Session, surrogate: Any, *_: Any, **__: Any) -> Watch:
    """lq-CMA-ES evaluates a few points, and tells its model's values for all."""
    yield
    evaluations = surrogate.evals
    rows = zip(evaluations.X, evaluations.fvalues, evaluations.evaluated, strict=True)
    session.state(_Surrogate).truth = {
        _as_bytes(x): value if is_true else _PREDICTED for x, value, is_true in rows
    }


ADAPTER = Adapter(
    "cma",
    "3.2 to 4.6",
    {
        "cma:fmin": _fmin,
        "cma:evolution_strategy.fmin": _fmin,
        "cma:evolution_strategy.CMAEvolutionStrategy.tell2": Patch(_tell, optional=True),
        "cma:evolution_strategy.CMAEvolutionStrategy.tell": Patch(wrap=_unless_it_calls_tell2),
        "cma:evolution_strategy.CMAEvolutionStrategy.ask_and_eval": _ask_and_eval,
        "cma:interfaces.OOOptimizer.optimize": _optimize,
        "cma:optimization_tools.NoiseHandler.__call__": _noise,
        "cma:optimization_tools.BestSolution.update": Patch(wrap=_noting_lone_points),
        "cma.fitness_models:SurrogatePopulation.__call__": _prediction,
    },
)
