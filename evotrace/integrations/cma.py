"""Hooks for pycma: `fmin2` and its relatives, `optimize`, and ask/tell loops."""

import sys
import threading
import weakref
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from evotrace.integrations._buffer import BufferedRun, Evaluation, as_number
from evotrace.integrations._hooking import (
    CallFailed,
    Watch,
    around,
    driver,
    evaluating,
    report_fault,
)
from evotrace.model import Parentage
from evotrace.recording import Patches, Session

_PREDICTED = object()


class _Surrogate(threading.local):
    """What the objective gave for each point that a surrogate has just ranked, if it was asked."""

    def __init__(self, session: Session) -> None:
        self.truth: dict[bytes, Any] = {}


class _Run(BufferedRun):
    """The run of one strategy, or of one `fmin` with all its restarts."""

    def __init__(self, session: Session, es: Any, *, ends_with_strategy: bool) -> None:
        self.strategy = weakref.ref(es)
        self.ends_with_strategy = ends_with_strategy
        #: Evaluations seen since the last `tell`, by point, so that none is recorded twice.
        self.untold: dict[bytes, list[Evaluation]] = {}
        #: Constraints come only with `tell`, so evaluations that will have some wait for it.
        self.held: list[Evaluation] | None = None
        self.n_constraints = 0
        self._surrogate = session.state(_Surrogate)
        super().__init__(session, "cma", {"algorithm": "CMA-ES"})
        if es.boundary_handler.has_bounds():
            box = [es.boundary_handler.get_bounds(side, es.N_pheno) for side in ("lower", "upper")]
            if np.isfinite(box).all():
                self.recorder.describe(bounds=tuple(box))
        if es.countiter > 0:  # restored from a checkpoint, or started before the trace
            self._adopt(es._tell2_args)

    def saw(self, point: Any, value: Any, *, key: bytes = b"") -> None:
        """Record one evaluation of a float array, which is kept and will be told as `key`."""
        key = key or point.tobytes()
        if truth := self._surrogate.truth:
            value = truth.get(key, value)
            if value is _PREDICTED:
                return
        seen = Evaluation(Parentage.SAMPLED, "CMA-ES", (), point, as_number(value))
        self.untold.setdefault(key, []).append(seen)
        if self.held is None:
            self.add(seen)
        else:
            self.held.append(seen)

    def expect_constraints(self, count: int = 0) -> None:
        """From now on, evaluations wait for their `tell`. The count may not be known yet."""
        self.held, self.n_constraints = self.held or [], count

    def told(self, points: Any, values: Sequence[Any], constraints: Any) -> None:
        """End a generation, recording those of its points that were not seen on their way."""
        if constraints is not None and not self.n_constraints:
            self.flush()
            if len(self.recorder):
                self.session.warn("Constraints that pycma is told only later are left out.")
                constraints = None
            else:
                self.expect_constraints(np.size(constraints[0]))
        population = []
        for row, point in enumerate(points):
            if not self.untold.get(key := point.tobytes()):
                self.saw(point, values[row])
            if seen := self.untold.get(key):
                population.append(seen.pop())
                if constraints is not None:
                    population[-1].constraints = np.array(constraints[row], dtype=float).ravel()
        self.untold.clear()
        self._surrogate.truth = {}
        self._release()
        self.generation(population)

    def close(self, error: BaseException | None = None) -> None:
        self._release()
        super().close(error)

    def _adopt(self, told: dict[str, Any]) -> None:
        values = np.array([as_number(value) for value in told["function_values"]])
        # pycma has overwritten any NaN with the median. Part of a population is enough to resume.
        rows = np.flatnonzero((values != np.median(values)) | (values == values[0]).all())
        if (constraints := told["constraints_values"]) is not None:
            self.expect_constraints(np.size(constraints[0]))
            constraints = np.array(constraints)[rows]
        self.recorder.adopt(np.array(told["solutions"])[rows], values[rows], constraints)

    def _release(self) -> None:
        if self.held:
            held, self.held = self.held, []
            for seen in held:
                if seen.constraints is None and self.n_constraints:
                    seen.constraints = np.full(self.n_constraints, np.nan)
                self.add(seen)

    def tick(self) -> None:
        self.flush()
        if self.ends_with_strategy and self.strategy() is None:
            self.close()


class _Watched:
    """Stands in for the objective during one call. pycma never stores it."""

    def __init__(self, function: Callable[..., Any], run: _Run, *, is_batched: bool) -> None:
        self._function, self._run, self._is_batched = function, run, is_batched

    def __getattr__(self, name: str) -> Any:
        return getattr(self._function, name)

    def __call__(self, x: Any, *args: Any) -> Any:
        run, before = self._run, np.array(x, dtype=float)
        result = self._function(x, *args)
        try:  # `shielded` would be felt here
            # An objective may change its argument, and pycma is then told the changed point.
            after = np.asarray(x, dtype=float)
            if self._is_batched and before.ndim == 2:
                for point, told, value in zip(before, after, result, strict=True):
                    run.saw(point, value, key=told.tobytes())
            else:
                run.saw(before, result, key=after.tobytes())
        except Exception as fault:
            report_fault(run.session, fault)
        return result


class _Fmin(threading.local):
    """The `fmin` call that this thread is in: its run once it has one, and its constraints."""

    def __init__(self, session: Session) -> None:
        self.runs: list[_Run] | None = None
        self.has_constraints = False


class _Strategies:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.runs: weakref.WeakKeyDictionary[Any, _Run] = weakref.WeakKeyDictionary()

    def run_of(self, es: Any) -> _Run:
        if es not in self.runs:
            # An ask/tell loop may go on after stop(), so it counts as over when another begins.
            for other, run in list(self.runs.items()):
                if run.ends_with_strategy and other._stopdict:
                    self.end(run)
            self.runs[es] = _Run(self.session, es, ends_with_strategy=True)
        return self.runs[es]

    def run_in_fmin(self, es: Any) -> _Run:
        """Restarts share a run."""
        runs = self.session.state(_Fmin).runs
        if runs is None or es in self.runs:
            return self.run_of(es)
        if not runs:
            runs.append(_Run(self.session, es, ends_with_strategy=False))
            if self.session.state(_Fmin).has_constraints:
                runs[0].expect_constraints()
        self.runs[es] = runs[0]
        return runs[0]

    def end(self, run: _Run, error: BaseException | None = None) -> None:
        for es in [es for es, each in self.runs.items() if each is run]:
            del self.runs[es]
        run.close(error)


def _fmin(session: Session, *_: Any, **kwargs: Any) -> Watch:
    if driver.algorithm is not None:
        return
    fmin, error = session.state(_Fmin), None
    outer = fmin.runs, fmin.has_constraints
    runs: list[_Run] = []
    fmin.runs, fmin.has_constraints = runs, kwargs.get("constraints") is not None
    try:
        with evaluating(session):
            yield
    except CallFailed as failure:
        error = failure.error
    fmin.runs, fmin.has_constraints = outer
    for run in runs:
        session.state(_Strategies).end(run, error)


def _ask_and_eval(session: Session, es: Any, func: Any, *args: Any, **kwargs: Any) -> Watch:
    if driver.algorithm is not None:
        return
    run = session.state(_Strategies).run_in_fmin(es)
    watched = _Watched(func, run, is_batched=bool(kwargs.get("parallel_mode")))
    with evaluating(session):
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
    if driver.algorithm is not None:
        return
    run = session.state(_Strategies).run_of(es)
    # pycma overwrites NaN in the caller's list.
    points, values = np.array(solutions, dtype=float), list(function_values)
    yield
    run.told(points, values, constraints_values)


def _optimize(session: Session, es: Any, objective_fct: Any, *args: Any, **kwargs: Any) -> Watch:
    if driver.algorithm is not None or not hasattr(es, "tell2"):
        return
    strategies = session.state(_Strategies)
    run = strategies.run_of(es)
    n_jobs = args[6] if len(args) > 6 else kwargs.get("n_jobs", 0)
    is_pooled = n_jobs != 0  # None means every core
    function = objective_fct if is_pooled else _Watched(objective_fct, run, is_batched=False)
    try:
        with evaluating(session):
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
    run = session.state(_Strategies).runs.get(getattr(ask, "__self__", handler))
    if run is not None:
        with evaluating(session):
            yield (handler, X, fit, _Watched(func, run, is_batched=True), ask), kwargs


def _best_update(session: Session, best: Any, points: Any, *args: Any, **_: Any) -> Watch:
    """`fmin` reports its lone evaluations, of the initial point and the final mean, only here."""
    caller = sys._getframe(2)
    if caller.f_code.co_name == "fmin" and isinstance(points, list) and driver.algorithm is None:
        run = session.state(_Strategies).run_in_fmin(caller.f_locals["es"])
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


def _install(package: ModuleType, patches: Patches) -> None:
    module = package.evolution_strategy
    strategy = module.CMAEvolutionStrategy
    patches.wrap(strategy, "tell2", around(_tell))  # first, so that older versions are left alone
    patches.wrap(package, "fmin", around(_fmin))
    patches.wrap(module, "fmin", around(_fmin))
    patches.wrap(strategy, "ask_and_eval", around(_ask_and_eval))
    patches.wrap(module.interfaces.OOOptimizer, "optimize", around(_optimize))
    patches.wrap(module.ot.NoiseHandler, "__call__", around(_noise))
    patches.wrap(module.ot.BestSolution, "update", around(_best_update))
    patches.wrap(module._fitness_models.SurrogatePopulation, "__call__", around(_prediction))


HOOKS = {"cma": _install}
