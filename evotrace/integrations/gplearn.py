"""Hooks for gplearn's estimators."""

import threading
from time import perf_counter
from typing import Any

from evotrace.integrations.core import Adapter, Follower, Patch, Watch
from evotrace.model import Tree
from evotrace.recording import IN_OBJECTIVE, Individual, Session, as_settings, inside, shielded

_SETTINGS = (
    "population_size", "generations", "tournament_size", "init_depth", "const_range",
    "parsimony_coefficient", "p_crossover", "p_subtree_mutation", "p_hoist_mutation",
    "p_point_mutation", "p_point_replace", "max_samples",
)  # fmt: skip


class _Fit(Follower):
    """One fit, with the warm starts that continue it."""

    def __init__(self, session: Session, estimator: Any) -> None:
        self.run = session.start("gplearn", tags={"algorithm": type(estimator).__name__})
        #: How long each new program of this process took, by its id.
        self.seconds: dict[int, float] = {}
        self._rows: list[Individual] = []
        self._last = vars(estimator).get("_programs", [None])[-1:]
        if estimator.warm_start and any(self._last):
            self._describe(estimator)
            programs = self._last[0]
            fitness = [program.raw_fitness_ for program in programs]
            self._rows = self.run.adopt((), list(map(_tree, programs)), fitness)

    def catch_up(self, estimator: Any) -> None:
        """Record the newest generation, unless that has been done."""
        newest = vars(estimator).get("_programs", [])[-1:]
        if newest and not (self._last and self._last[0] is newest[0]):
            self._describe(estimator)
            self._last, self._rows = newest, list(map(self._row, newest[0]))
            self.seconds.clear()
            self.run.extend(self._rows)
            self.run.population(self._rows)

    def _describe(self, estimator: Any) -> None:
        self.run.recorder.describe(
            maximize=estimator._metric.greater_is_better,
            objectives=[estimator.metric] if isinstance(estimator.metric, str) else None,
            noisy=estimator.max_samples < 1 or None,
            settings=as_settings({name: getattr(estimator, name) for name in _SETTINGS}),
        )

    def _row(self, program: Any) -> Individual:
        """gplearn reports the raw fitness, and selects by the one with a penalty for length."""
        row = Individual(
            _tree(program), program.raw_fitness_, seconds=self.seconds.get(id(program))
        )
        row.extras = {"penalised_fitness": program.fitness_}
        if hasattr(program, "oob_fitness_"):
            row.extras = {
                "penalised_fitness": program.fitness_,
                "oob_fitness": program.oob_fitness_,
            }
        if origin := program.parents:
            row.parents = [
                self._rows[origin[k]] for k in ("parent_idx", "donor_idx") if k in origin
            ]
            row.operators = (origin["method"].lower().replace(" ", "_"),)
        return row


def _tree(program: Any) -> Tree:
    names, nodes = program.feature_names, list[tuple[Any, int]]()
    for node in program.program:
        if isinstance(node, int):
            nodes.append((f"X{node}" if names is None else str(names[node]), 0))
        else:
            nodes.append((node, 0) if isinstance(node, float) else (node.name, node.arity))
    return Tree(tuple(nodes))


class _Fitting(threading.local):
    """The estimator that this thread is fitting, and its follower."""

    def __init__(self, session: Session) -> None:
        self.current: tuple[Any, _Fit] | None = None


def _fit(session: Session, estimator: Any, *_: Any, **__: Any) -> Watch:
    if not estimator.warm_start and (earlier := _Fit.find(session, estimator)):
        earlier.run.close()
    fitting = session.state(_Fitting)
    outer = fitting.current
    with _Fit.of(session, estimator) as fit, inside(IN_OBJECTIVE):
        try:
            fitting.current = estimator, fit
            yield
        finally:
            fitting.current = outer
            with shielded(session):
                fit.catch_up(estimator)


def _begin_generation(session: Session, *_: Any) -> Watch:
    """gplearn has no callback. It divides the work just after it has finished the last."""
    if current := session.state(_Fitting).current:
        current[1].catch_up(current[0])
    yield


def _raw_fitness(session: Session, program: Any, *_: Any, **__: Any) -> Watch:
    if current := session.state(_Fitting).current:
        started = perf_counter()
        with inside(IN_OBJECTIVE):
            yield
        current[1].seconds.setdefault(id(program), perf_counter() - started)


ADAPTER = Adapter(
    "gplearn",
    "0.4",
    {
        "gplearn.genetic:BaseSymbolic.fit": _fit,
        "gplearn.genetic:_partition_estimators": _begin_generation,
        "gplearn._program:_Program.raw_fitness": Patch(_raw_fitness, gives="seconds"),
    },
)
