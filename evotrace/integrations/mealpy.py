"""Hooks for mealpy. Its algorithms breed by arithmetic in their loops, so parents are unknown."""

import functools
from time import perf_counter
from typing import Any

import numpy as np

from evotrace.integrations.core import Adapter, Follower, Function, Patch, Watch, closing
from evotrace.model import Mark, Variable
from evotrace.recording import (
    IN_OBJECTIVE,
    Individual,
    Session,
    as_settings,
    call_objective,
    current_session,
    inside,
)


class _Solve(Follower):
    """One call of ``solve``. mealpy copies agents under new ids, so they are known by content."""

    def __init__(self, session: Session, optimiser: Any) -> None:
        self.run = session.start("mealpy", tags={"algorithm": type(optimiser).__name__})

    def describe(self, optimiser: Any) -> None:
        problem, parameters = optimiser.problem, optimiser.parameters
        # Text among an algorithm's parameters is one of the keywords that mealpy allows.
        keywords = {name: value for name, value in parameters.items() if isinstance(value, str)}
        self.run.recorder.describe(
            variables=_variables(problem.bounds),
            bounds=(problem.lb, problem.ub),
            maximize=problem.minmax == "max",
            settings=as_settings(parameters) | keywords,
        )

    def evaluated(self, genes: Any, target: Any, seconds: float | None, marks: int = 0) -> None:
        """Of several objectives, the algorithm sees only the weighted sum."""
        key = _key(genes, target)
        row = Individual(genes, key[1], (), (), None, None, seconds, marks)
        if len(target.objectives) > 1:
            row.extras = {f"objective_{k}": value for k, value in enumerate(target.objectives)}
        self.run.remember(key, row)
        self.run.add(row)

    def population(self, agents: list[Any]) -> None:
        keys = [_key(np.asarray(agent.solution, float), agent.target) for agent in agents]
        for key, agent in zip(keys, agents, strict=True):
            if self.run.find(key) is None:  # some algorithms move an agent after its evaluation
                self.evaluated(np.array(agent.solution, float), agent.target, None, Mark.STALE)
        self.run.population(keys)


def _key(genes: Any, target: Any) -> tuple[bytes, Any]:
    fitness = float(target.fitness)
    return genes.tobytes(), fitness if fitness == fitness else np.nan  # which equals itself


def _variables(groups: list[Any]) -> dict[str, Variable] | None:
    """One for each gene, unless the names are missing or would clash."""
    variables = {}
    for group in groups:
        for k in range(group.n_vars):
            labels = group.list_le[k].unique_labels if hasattr(group, "list_le") else ()
            is_named = len(labels) and all(isinstance(label, str) for label in labels)
            name = group.name if group.n_vars == 1 else f"{group.name}[{k}]"
            variables[name] = Variable(choices=tuple(map(str, labels)) if is_named else None)
    is_unnamed = len(groups) == 1 and groups[0].name == "float"
    return None if is_unnamed or len(variables) != sum(g.n_vars for g in groups) else variables


def _solve(session: Session, optimiser: Any, *_: Any, **__: Any) -> Watch:
    with closing(_Solve.of(session, optimiser).run):
        yield


def _check_problem(session: Session, optimiser: Any, *_: Any, **__: Any) -> Watch:
    yield
    if solve := _Solve.find(session, optimiser):
        solve.describe(optimiser)


def _recording(get_target: Function) -> Function:
    """A watcher would be felt here."""

    @functools.wraps(get_target)
    def recording(optimiser: Any, solution: Any, counted: bool = True) -> Any:
        session = current_session()
        solve = _Solve.find(session, optimiser) if session else None
        if solve is None:  # as in a worker process, which has a copy
            return get_target(optimiser, solution, counted)
        genes = np.array(solution, float)
        target, seconds = call_objective(get_target, optimiser, solution, counted)
        try:
            solve.evaluated(genes, target, seconds)
        except Exception as fault:
            solve.run.session.report(fault)
        return target

    return recording


def _in_workers(session: Session, optimiser: Any, *_: Any, **__: Any) -> Watch:
    if solve := _Solve.find(session, optimiser):
        started = perf_counter()
        with inside(IN_OBJECTIVE):
            agents = yield
        share = (perf_counter() - started) / max(len(agents), 1)
        for agent in agents:
            solve.evaluated(np.array(agent.solution, float), agent.target, share)


def _end_generation(session: Session, optimiser: Any, *_: Any, **__: Any) -> Watch:
    yield
    if solve := _Solve.find(session, optimiser):
        solve.population(optimiser.pop)


_OPTIMIZER = "mealpy.optimizer:Optimizer"
_IN_WORKERS = Patch(_in_workers, when=lambda optimiser: optimiser.mode == "process")
ADAPTER = Adapter(
    "mealpy",
    "3.0",
    {
        f"{_OPTIMIZER}.solve": _solve,
        f"{_OPTIMIZER}.check_problem": _check_problem,
        f"{_OPTIMIZER}.get_target": Patch(wrap=_recording),
        f"{_OPTIMIZER}.generate_population": _IN_WORKERS,
        f"{_OPTIMIZER}.update_target_for_population": _IN_WORKERS,
        f"{_OPTIMIZER}.after_initialization": _end_generation,
        f"{_OPTIMIZER}.track_optimize_step": _end_generation,
    },
)
