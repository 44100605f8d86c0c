"""Following an optimiser's ``ask`` and ``tell``."""

import functools
import threading
from typing import Any

import numpy as np

from evotrace.integrations.core import Adapter, Follower, Function, Patch, Watch
from evotrace.integrations.nevergrad import _algorithms
from evotrace.integrations.nevergrad._algorithms import Birth
from evotrace.integrations.nevergrad._parameters import genome_of, problem_of
from evotrace.model import Parentage
from evotrace.recording import (
    IN_OBJECTIVE,
    Session,
    call_objective,
    current_scope,
    current_session,
    inside,
)

_NOT_ASKED = Birth([], (), Parentage.UNKNOWN)


class _Seen(threading.local):
    """What this thread has seen within, or just before, its ``ask`` or ``tell``."""

    def __init__(self, session: Session) -> None:
        self.births: dict[str, Birth] = {}
        self.seconds: float | None = None
        self.was_penalised = False


class _Optimiser(Follower):
    def __init__(self, session: Session, optimiser: Any) -> None:
        parametrization = optimiser.parametrization
        tags = {"algorithm": optimiser.name.partition("(")[0]}
        self.run = session.start("nevergrad", problem_of(parametrization), tags=tags)
        self.asked: dict[str, tuple[Any, Birth]] = {}
        self.has_cheap_constraints = not parametrization.can_skip_constraints()
        self._newcomers: list[str] = []
        self._is_new = True

    def before_tell(self, optimiser: Any, n_constraints: int) -> None:
        """At the first, describe the run, and adopt what a restored optimiser remembers."""
        if self._is_new:
            self._is_new, delegate = False, _algorithms.delegate_of(optimiser)
            self.run.recorder.describe(settings=_algorithms.settings_of(delegate))
            waiting = vars(delegate).get("_to_be_told", [])
            known = [*_algorithms.members_of(delegate), *waiting]
            known += [best.parameter for best in optimiser.current_bests.values()]
            if told := {each.uid: each for each in known if each.loss is not None}:
                losses = [each.losses for each in told.values()]
                unknown = np.full((len(told), n_constraints), np.nan) if n_constraints else None
                self.run.adopt(told, list(map(genome_of, told.values())), losses, unknown)
                self._newcomers = [each.uid for each in waiting]

    def told(self, optimiser: Any, candidate: Any, loss: Any, **details: Any) -> None:
        asked = self.asked.pop(candidate.uid, None)
        genome, birth = asked or (genome_of(candidate), _NOT_ASKED)
        parents, operators, details["parentage"] = birth
        self.run.evaluated(candidate.uid, genome, loss, parents, operators, **details)
        if _algorithms.has_generations(delegate := _algorithms.delegate_of(optimiser)):
            self._newcomers.append(candidate.uid)
            if members := _algorithms.ended_generation(delegate, self._newcomers):
                self._newcomers = []
                self.run.population(members)


def _minimize(session: Session, optimiser: Any, *_: Any, **__: Any) -> Watch:
    with _Optimiser.of(session, optimiser), inside(IN_OBJECTIVE):
        yield


def _ask(session: Session, optimiser: Any) -> Watch:
    births = session.state(_Seen).births = {}
    candidate = yield
    birth = births.get(candidate.uid, _NOT_ASKED)
    _Optimiser.of(session, optimiser).asked[candidate.uid] = genome_of(candidate), birth


def _breed(session: Session, optimiser: Any) -> Watch:
    candidate = yield
    births = session.state(_Seen).births
    births[candidate.uid] = _algorithms.birth_of(optimiser, candidate, births.get(candidate.uid))


def _tell(
    session: Session,
    optimiser: Any,
    candidate: Any,
    loss: Any,
    constraint_violation: Any = None,
    *_: Any,
    **__: Any,
) -> Watch:
    if type(candidate).__name__ == "MultiobjectiveReference":
        candidate = candidate._value
    if not hasattr(candidate, "uid"):
        return
    followed, seen = _Optimiser.of(session, optimiser), session.state(_Seen)
    constraints = [] if constraint_violation is None else np.ravel(constraint_violation).tolist()
    followed.before_tell(optimiser, len(constraints) + followed.has_cheap_constraints)
    seconds, seen.seconds, seen.was_penalised = seen.seconds, None, False
    yield
    if followed.has_cheap_constraints:  # nevergrad shows only whether they are all met
        constraints.append(float(seen.was_penalised))
    losses = (loss,) if isinstance(loss, float) else np.array(loss, float).ravel()
    followed.told(optimiser, candidate, losses, constraints=constraints or None, seconds=seconds)


def _driving(session: Session, *_: Any, **__: Any) -> Watch:
    """It may run optimisers of its own, which belong to the search."""
    yield


def _penalty(session: Session, *_: Any, **__: Any) -> Watch:
    yield
    session.state(_Seen).was_penalised = True


def _timing(result: Function) -> Function:
    """Without an executor, ``minimize`` calls the objective here, and then tells."""

    @functools.wraps(result)
    def timing(job: Any) -> Any:
        if (
            job._computed
            or current_scope() is not IN_OBJECTIVE
            or not (session := current_session())
        ):
            return result(job)
        value, session.state(_Seen).seconds = call_objective(result, job)
        return value

    return timing


_OPTIMIZER, _UTILS = "nevergrad.optimization.base:Optimizer", "nevergrad.optimization.utils"
ADAPTER = Adapter(
    "nevergrad",
    "1.0",
    {
        f"{_OPTIMIZER}.minimize": Patch(_minimize, outermost=True),
        f"{_OPTIMIZER}.ask": Patch(_ask, outermost=True, overrides=False),
        f"{_OPTIMIZER}.tell": Patch(_tell, outermost=True, overrides=False),
        f"{_OPTIMIZER}.recommend": _driving,
        "nevergrad.ops.constraints:Constraint.apply_constraint": Patch(_driving, optional=True),
        f"{_OPTIMIZER}._internal_ask_candidate": Patch(_breed, gives="parents"),
        f"{_UTILS}:ConstraintManager.penalty": Patch(_penalty, gives="cheap constraints"),
        f"{_UTILS}:DelayedJob.result": Patch(wrap=_timing, gives="seconds"),
    },
)
