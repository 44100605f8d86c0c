"""Hooks for scipy's `differential_evolution`."""

from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from operator import itemgetter
from time import perf_counter
from typing import Any

import numpy as np

from evotrace.integrations.core import Adapter, Function, Patch, Watch, closing
from evotrace.model import Mark, Parentage, Problem
from evotrace.recording import (
    IN_OBJECTIVE,
    Individual,
    Session,
    as_number,
    as_settings,
    call_objective,
    inside,
    shielded,
)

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
        self.run = session.start(
            "scipy",
            Problem(bounds=solver.limits, maximize=False),
            tags={"algorithm": "differential_evolution", "strategy": self.strategy},
            settings={"strategy": self.strategy} | _settings(solver),
            objective=getattr(solver.func, "f", None),
        )
        self.n_constraints = int(solver.total_constraints)
        self.members: list[Individual] = []
        self.samples: deque[Any] = deque()
        # A candidate is checked against the constraints, evaluated if feasible, and then judged.
        self.unchecked: deque[Individual] = deque()
        self.unevaluated: deque[Individual] = deque()
        self.unjudged: deque[tuple[int, Individual]] = deque()
        self.expected = self.unchecked if self.n_constraints else self.unevaluated
        self.is_fresh = False
        self.polished: list[tuple[Any, Individual]] = []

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
        for point, individual in self.polished:
            if individual.fitness == result.fun and np.array_equal(point, result.x):
                self.members[0] = individual
        if self.n_constraints and self.members[0].constraints is None:
            with self.session.lock:  # only now do we learn a polished point's constraints
                self.members[0].constraints = np.concatenate(result.constr, axis=None)
                self.run.amend(self.members[:1], "constraints")
        self.run.population(self.members)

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
            again = [Individual(parents=(member,)) for member in self.members]
            self.members = again or [Individual() for _ in population]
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
                self.run.population(self.members)

    # `_bred` and `_evaluated` run for every trial, where `shielded` would be felt.
    def _bred(self, slot: int) -> None:
        try:
            if self.parent_slots is None:
                trial = Individual(None, None, (), (self.strategy,), Parentage.UNKNOWN)
            else:
                slots = self.parent_slots([slot, 0, *self.samples.popleft()])
                trial = Individual(None, None, itemgetter(*slots)(self.members), (self.strategy,))
            self.expected.append(trial)
            self.unjudged.append((slot, trial))
        except Exception as fault:
            self.session.report(fault)

    def _checked(self, points: Any, violations: Any) -> None:
        for point, violation in zip(points, violations, strict=True):
            candidate = self.unchecked.popleft()
            candidate.genome, candidate.constraints = point.copy(), violation.copy()
            if violation.sum() > 0:  # scipy does not call the objective
                candidate.fitness, candidate.marks = np.nan, Mark.SKIPPED
                self.run.add(candidate)
            else:
                self.unevaluated.append(candidate)

    def _call(self, func: Function, x: Any, *args: Any) -> Any:
        point = np.array(x)
        value, seconds = call_objective(func, x, *args)
        self._evaluated(point, value, seconds)
        return value

    def _map(self, mapper: Callable[..., Iterable[Any]], func: Any, points: Any) -> list[Any]:
        # Workers get scipy's own function. Results that come lazily are recorded as they come.
        copies, values, started = iter(np.array(points)), [], perf_counter()
        with inside(IN_OBJECTIVE):
            results = mapper(func, points)
            share = (
                (perf_counter() - started) / len(points) if hasattr(results, "__len__") else None
            )
            for value in results:
                values.append(value)
                with shielded(self.session):
                    for each in (value,) if isinstance(value, float) else np.ravel(value):
                        self._evaluated(next(copies), each, share or perf_counter() - started)
                started = perf_counter()
        return values

    def _evaluated(self, point: Any, value: Any, seconds: float) -> None:
        try:
            if self.unevaluated:
                candidate = self.unevaluated.popleft()
            else:
                candidate = Individual(None, None, self.members[:1], ("polish",), Parentage.PARTIAL)
                self.polished.append((point, candidate))
            candidate.genome, candidate.fitness, candidate.seconds = (
                point,
                as_number(value),
                seconds,
            )
            self.run.add(candidate)
        except Exception as fault:
            self.session.report(fault)


def _settings(solver: Any) -> dict[str, Any]:
    return as_settings(
        {
            "mutation": solver.dither or solver.scale,
            "recombination": solver.cross_over_probability,
            "popsize": solver.num_population_members // solver.parameter_count,
            "maxiter": solver.maxiter,
            "tol": solver.tol,
            "polish": solver.polish,
        }
    )


def _solve(session: Session, solver: Any) -> Watch:
    solve = _Solve(session, solver)
    shadows = {**solve.shadows(), "_evotrace": solve}
    own = {name: value for name, value in vars(solver).items() if name in shadows}
    try:
        vars(solver).update(shadows)
        with closing(solve.run):
            solve.end((yield))
    finally:
        for name in shadows:
            vars(solver).pop(name, None)
        vars(solver).update(own)


def _iteration(session: Session, solver: Any) -> Watch:
    yield
    if solve := vars(solver).get("_evotrace"):
        solve.run.population(solve.members)


_SOLVER = "scipy.optimize._differentialevolution:DifferentialEvolutionSolver"
ADAPTER = Adapter(
    "scipy",
    "1.14 to 1.17",
    {
        f"{_SOLVER}.solve": _solve,
        f"{_SOLVER}.__next__": _iteration,
        **{f"{_SOLVER}.{name}": Patch() for name in _Solve.METHODS},
    },
)
