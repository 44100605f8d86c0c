"""Hooks for mealpy. Its algorithms breed by arithmetic in their loops, so parents are unknown."""

from time import perf_counter
from typing import Any

import numpy as np

from evotrace.integrations.core import Adapter, Follower, Patch, Watch, closing
from evotrace.model import Mark, Variable
from evotrace.recording import IN_OBJECTIVE, Individual, Session, as_settings, inside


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
        row = Individual(genes, float(target.fitness), seconds=seconds, marks=marks)
        if len(target.objectives) > 1:
            row.extras = {f"objective_{k}": value for k, value in enumerate(target.objectives)}
        self.run.remember(_key(genes, target), row)
        self.run.add(row)

    def population(self, agents: list[Any]) -> None:
        keys = [_key(np.asarray(agent.solution, float), agent.target) for agent in agents]
        for key, agent in zip(keys, agents, strict=True):
            if self.run.find(key) is None:  # some algorithms move an agent after its evaluation
                self.evaluated(np.array(agent.solution, float), agent.target, None, Mark.STALE)
        self.run.population(keys)


def _key(genes: Any, target: Any) -> tuple[bytes, Any]:
    fitness = float(target.fitness)
    return genes.tobytes(), fitness if fitness == fitness else None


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


def _get_target(session: Session, optimiser: Any, solution: Any, counted: bool = True) -> Watch:
    solve = _Solve.find(session, optimiser)  # a worker process has a copy, which is not followed
    genes, started = np.array(solution, float), perf_counter()
    with inside(IN_OBJECTIVE):
        target = yield
    if solve is not None:
        solve.evaluated(genes, target, perf_counter() - started)


def _in_workers(session: Session, optimiser: Any, *_: Any, **__: Any) -> Watch:
    if solve := _Solve.find(session, optimiser):
        started = perf_counter()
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
        f"{_OPTIMIZER}.get_target": Patch(_get_target, overrides=False),
        f"{_OPTIMIZER}.generate_population": _IN_WORKERS,
        f"{_OPTIMIZER}.update_target_for_population": _IN_WORKERS,
        f"{_OPTIMIZER}.after_initialization": _end_generation,
        f"{_OPTIMIZER}.track_optimize_step": _end_generation,
    },
)
