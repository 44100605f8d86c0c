"""Hooks for scipy's `differential_evolution`."""

from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from operator import attrgetter, itemgetter
from types import ModuleType
from typing import Any

import numpy as np

from evotrace.integrations._buffer import BufferedRun, Evaluation, as_number
from evotrace.integrations._hooking import (
    CallFailed,
    Function,
    Watch,
    around,
    driver,
    evaluating,
    report_fault,
    shielded,
)
from evotrace.model import Parentage
from evotrace.recording import Patches, Session

#: A trial's parents: its target, then its mutant's sources in the order of the formula.
_TARGET, _BEST, _R0, _R1, _R2, _R3, _R4 = range(7)
_PARENTS = {
    "best1": itemgetter(_TARGET, _BEST, _R0, _R1),
    "best2": itemgetter(_TARGET, _BEST, _R0, _R1, _R2, _R3),
    "rand1": itemgetter(_TARGET, _R0, _R1, _R2),
    "rand2": itemgetter(_TARGET, _R0, _R1, _R2, _R3, _R4),
    "randtobest1": itemgetter(_TARGET, _R0, _BEST, _R1, _R2),
    "currenttobest1": itemgetter(_TARGET, _BEST, _R0, _R1),
}


class _Solve:
    """Follows one solver, which lives only for the one call of `differential_evolution`.

    Each method named like one of the solver's stands in for it. It is given the original first.
    """

    METHODS = (
        "_select_samples",
        "_mutate",
        "_mutate_many",
        "_constraint_violation_fn",
        "_accept_trial",
        "_calculate_population_feasibilities",
        "_promote_lowest_energy",
    )

    def __init__(self, session: Session, solver: Any) -> None:
        self.session, self.solver = session, solver
        self.strategy = str(getattr(solver.strategy, "__name__", solver.strategy))
        self.parent_slots = None if callable(solver.strategy) else _PARENTS[self.strategy[:-3]]
        tags = {"algorithm": "differential_evolution", "strategy": self.strategy}
        self.run = BufferedRun(session, "scipy", tags)
        self.run.recorder.describe(bounds=tuple(solver.limits.copy()))
        self.n_constraints = int(solver.total_constraints)
        self.members: list[Evaluation] = []
        self.samples: deque[Any] = deque()
        # A candidate is checked against the constraints, evaluated if feasible, and then judged.
        self.unchecked: deque[Evaluation] = deque()
        self.unevaluated: deque[Evaluation] = deque()
        self.unjudged: deque[tuple[int, Evaluation]] = deque()
        self.expected = self.unchecked if self.n_constraints else self.unevaluated
        self.is_fresh = False
        self.polished: list[Evaluation] = []

    def shadows(self) -> dict[str, Any]:
        """Stand-ins for the solver's attributes."""
        solver = self.solver
        func, mapper = solver.func, solver._mapwrapper
        # Only a scipy that takes a polishing function of the user's has `original_func`.
        objectives = [name for name in ("func", "original_func") if hasattr(solver, name)]
        methods = {name: getattr(self, name) for name in self.METHODS}
        methods |= dict.fromkeys(objectives, self._call)
        return {
            **{name: partial(method, getattr(solver, name)) for name, method in methods.items()},
            "_mapwrapper": lambda _, points: self._map(mapper, func, points),
        }

    def end(self, result: Any) -> None:
        """Polishing is a last generation, in which its result replaces the best member."""
        if not self.polished:
            return
        for point in self.polished:
            if point.fitness == result.fun and np.array_equal(point.genome, result.x):
                self.members[0] = point
        if self.n_constraints and self.members[0] in self.polished:
            # Only now do we learn a polished point's constraints, so it gets a row with them.
            self.run.flush()
            violation = np.concatenate(result.constr, axis=None)[None]
            row = self.run.recorder.adopt(result.x[None], [float(result.fun)], violation)
            self.members[0] = Evaluation(Parentage.UNKNOWN, id=int(row[0]))
        self.run.generation(self.members)

    def _select_samples(self, original: Function, *args: Any) -> Any:
        samples = original(*args)
        self.samples.append(samples.tolist())
        return samples

    def _mutate(self, original: Function, slot: int) -> Any:
        trial = original(slot)
        self._bred(slot)
        return trial

    def _mutate_many(self, original: Function, slots: Any) -> Any:
        trials = original(slots)
        for slot in slots.tolist():
            self._bred(slot)
        return trials

    def _constraint_violation_fn(self, original: Function, points: Any) -> Any:
        violations = original(points)
        if self.unchecked:
            with shielded(self.session):
                self._checked(np.atleast_2d(points), violations)
        return violations

    def _accept_trial(self, original: Function, *args: Any) -> Any:
        is_accepted = original(*args)
        # A second call for the same trial only compares it with the best member.
        if self.unjudged:
            slot, trial = self.unjudged.popleft()
            if is_accepted:
                self.members[slot] = trial
        return is_accepted

    def _calculate_population_feasibilities(self, original: Function, population: Any) -> Any:
        if population is self.solver.population:
            # The start; scipy does the same again for as long as every energy is infinite.
            again = [Evaluation(Parentage.EXACT, None, (member,)) for member in self.members]
            self.members = again or [Evaluation(Parentage.FOUNDER) for _ in population]
            self.expected.extend(self.members)
            self.is_fresh = not again
        return original(population)

    def _promote_lowest_energy(self, original: Function) -> None:
        """The best member is swapped into slot 0."""
        solver = self.solver
        before = np.column_stack([solver.population, solver.population_energies])
        original()
        with shielded(self.session):
            after = np.column_stack([solver.population, solver.population_energies])
            for slot in np.flatnonzero((before.view("u8") != after.view("u8")).any(axis=1))[1:]:
                self.members[0], self.members[slot] = self.members[slot], self.members[0]
            if self.is_fresh:
                self.is_fresh = False
                self.run.generation(self.members)

    # `_bred` and `_evaluated` run for every trial, where `shielded` would be felt.
    def _bred(self, slot: int) -> None:
        try:
            if self.parent_slots is None:
                trial = Evaluation(Parentage.UNKNOWN, self.strategy)
            else:
                slots = self.parent_slots([slot, 0, *self.samples.popleft()])
                trial = Evaluation(Parentage.EXACT, self.strategy, itemgetter(*slots)(self.members))
            self.expected.append(trial)
            self.unjudged.append((slot, trial))
        except Exception as fault:
            report_fault(self.session, fault)

    def _checked(self, points: Any, violations: Any) -> None:
        for point, violation in zip(points, violations, strict=True):
            candidate = self.unchecked.popleft()
            candidate.genome, candidate.constraints = point.copy(), violation.copy()
            if violation.sum() > 0:  # scipy does not call the objective, so the fitness stays NaN
                self.run.add(candidate)
            else:
                self.unevaluated.append(candidate)

    def _call(self, func: Function, x: Any, *args: Any) -> Any:
        point = np.array(x)
        value = func(x, *args)
        self._evaluated(point, value)
        return value

    def _map(self, mapper: Callable[..., Iterable[Any]], func: Any, points: Any) -> list[Any]:
        # Workers get scipy's own function. Results that come lazily are recorded as they come.
        copies, values = iter(np.array(points)), []
        for value in mapper(func, points):
            values.append(value)
            with shielded(self.session):
                for each in (value,) if isinstance(value, float) else np.ravel(value):
                    self._evaluated(next(copies), each)
        return values

    def _evaluated(self, point: Any, value: Any) -> None:
        try:
            if self.unevaluated:
                candidate = self.unevaluated.popleft()
            else:
                candidate = Evaluation(Parentage.PARTIAL, "polish", (self.members[0],))
                if self.n_constraints:
                    candidate.constraints = np.full(self.n_constraints, np.nan)
                self.polished.append(candidate)
            candidate.genome, candidate.fitness = point, as_number(value)
            self.run.add(candidate)
        except Exception as fault:
            report_fault(self.session, fault)


def _solve(session: Session, solver: Any) -> Watch:
    if driver.algorithm is not None:
        return
    solve = _Solve(session, solver)
    shadows = {**solve.shadows(), "_evotrace": solve}
    own = {name: value for name, value in vars(solver).items() if name in shadows}
    vars(solver).update(shadows)
    try:
        with evaluating(session):
            result = yield
        solve.end(result)
    except CallFailed as failure:
        solve.run.close(failure.error)
    finally:
        for name in shadows:
            delattr(solver, name)
        vars(solver).update(own)
        solve.run.close()


def _iteration(session: Session, solver: Any) -> Watch:
    yield
    if solve := vars(solver).get("_evotrace"):
        solve.run.generation(solve.members)


def _install(module: ModuleType, patches: Patches) -> None:
    solver = module.DifferentialEvolutionSolver
    attrgetter(*_Solve.METHODS)(solver)  # A version that lacks one is named now, and left alone.
    patches.wrap(solver, "solve", around(_solve))
    patches.wrap(solver, "__next__", around(_iteration))


HOOKS = {"scipy.optimize._differentialevolution": _install}
