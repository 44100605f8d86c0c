"""A study's finished trials as the rows of a run."""

import math
from collections.abc import Container
from typing import Any

from evotrace.model import CaveatCode, Mark, Parentage, Problem, Variable
from evotrace.recording import Individual, RunBuilder, Session


def record_study(session: Session, study: Any, source: str = "optuna") -> RunBuilder:
    """Write a study's finished trials as a run, and leave it open.

    A storage keeps generations, but neither parents nor the sampler.
    """
    trials = Trials(session, study, source)
    for trial in finished_trials(study):
        seconds = trial.duration.total_seconds() if trial.duration else None
        parentage = Parentage.FOUNDER if generation_of(trial)[1] == 0 else Parentage.UNKNOWN
        trials.add(study, trial, Individual(parentage=parentage, seconds=seconds))
    return trials.run


def finished_trials(study: Any, known: Container[int] = ()) -> list[Any]:
    """Those whose id is not known, in the order in which they finished."""
    trials = (trial for trial in study.get_trials(deepcopy=False) if trial._trial_id not in known)
    finished = (trial for trial in trials if trial.state.is_finished())
    return sorted(finished, key=lambda trial: trial.datetime_complete)


def generation_of(trial: Any) -> tuple[str, int | None]:
    """The sampler that gave a trial a generation, as it names itself, and that generation."""
    for key, value in trial.system_attrs.items():
        if key.endswith(":generation"):
            return key.rpartition(":")[0], value
    return "", None


class Trials:
    """Translates one study's trials. Hold the session's lock if several threads do.

    Attributes:
        rows: The trials that have a row, by their id in the storage.
        generation: The one that the newest of them belongs to.
    """

    def __init__(self, session: Session, study: Any, source: str) -> None:
        maximize = [direction.name == "MAXIMIZE" for direction in study.directions]
        self.run = session.start(source, Problem(maximize=maximize, objectives=study.metric_names))
        self.rows: dict[int, Individual] = {}
        self._no_fitness = [math.nan] * len(maximize)
        self._distributions: dict[str, Any] = {}
        self._variables: dict[str, Variable] = {}
        self._constraint_names: list[str] = []
        self.generation = 0
        self._newcomers: list[Individual] = []

    def add(self, study: Any, trial: Any, row: Individual) -> None:
        """Record a finished trial. ``row`` has what only a trace can know of it."""
        sampler, generation = generation_of(trial)
        if generation is not None and generation > self.generation:
            self.run.population(self._members(study, f"{sampler}:parent:{generation}"))
            self.generation, self._newcomers = generation, []
        self._fill(trial, row)
        self.run.add(row)

    def adopt(self, trials: list[Any]) -> None:
        """Record finished trials that were evaluated elsewhere."""
        is_new = not self.rows
        rows = [Individual(parentage=Parentage.UNKNOWN, marks=Mark.ADOPTED) for _ in trials]
        self._name_constraints(next(filter(None, map(_constraints_of, trials)), {}))
        if is_new:
            self.generation = max(generation_of(trial)[1] or 0 for trial in trials)
        self.run.flush()  # they are one batch, by which a resumed run is known
        self.run.extend([self._fill(*pair) for pair in zip(trials, rows, strict=True)])
        self.run.flush()

    def _members(self, study: Any, key: str) -> list[Any]:
        """A genetic sampler's population is the parents that it chose for the next generation."""
        chosen = study._storage.get_study_system_attrs(study._study_id).get(key)
        if chosen is None:
            return self._newcomers
        return [self.rows.get(each) or Individual() for each in chosen]

    def _fill(self, trial: Any, row: Individual) -> Individual:
        # A pruned trial's value is only its last report, and Optuna never takes it for the best.
        is_complete = trial.state.name == "COMPLETE"
        row.genome = dict(trial.params)
        row.fitness = list(trial.values) if is_complete else self._no_fitness
        numbers = {k: v for k, v in trial.user_attrs.items() if isinstance(v, int | float)}
        row.extras = numbers | {"trial": trial.number}
        if trial.state.name == "PRUNED":
            row.extras["pruned_at"] = -1 if trial.last_step is None else trial.last_step
        self._describe(trial.distributions)
        row.constraints = self._constraints(_constraints_of(trial), is_complete)
        self.rows[trial._trial_id] = row
        if is_complete and generation_of(trial)[1] == self.generation:
            self._newcomers.append(row)
        return row

    def _describe(self, distributions: dict[str, Any]) -> None:
        """A parameter may first appear in any trial, and its range may depend on the others."""
        known, variables = self._distributions, {}
        for name, each in distributions.items():
            if known.get(name) != each.__dict__:
                known[name], old = each.__dict__, self._variables.get(name)
                if hasattr(each, "choices"):
                    variables[name] = Variable(choices=each.choices)
                elif old is None or each.low < old.lower or each.high > old.upper:
                    ends = [each.low, each.high, *((old.lower, old.upper) if old else ())]
                    variables[name] = Variable(min(ends), max(ends), log=each.log)
        if variables:
            self._variables |= variables
            self.run.recorder.describe(variables=self._variables)

    def _constraints(self, given: dict[str, float], is_complete: bool) -> list[float] | None:
        """For Optuna, a constraint that a complete trial has not set is met."""
        self._name_constraints(given)
        names = self._constraint_names
        if not names or not (given or is_complete):
            return None
        values = [given.pop(name, 0.0) for name in names]
        if given:
            self.run.session.caveat(self.run.recorder, *_LATE_CONSTRAINTS)
            values[-1] = max([values[-1], *(value for value in given.values() if value > 0)])
        return values

    def _name_constraints(self, given: dict[str, float]) -> None:
        if given and not self._constraint_names:
            self._constraint_names = list(given)
            if not all(name.isdigit() for name in given):
                self.run.recorder.describe(constraints=list(given))
            earlier = [row for row in self.rows.values() if row.fitness is not self._no_fitness]
            with self.run.session.lock:
                for row in earlier:
                    row.constraints = [0.0] * len(given)
                self.run.amend(earlier, "constraints")


def _constraints_of(trial: Any) -> dict[str, float]:
    """Those of a sampler's ``constraints_func`` by number, and those that the trial set by name."""
    attributes = trial.system_attrs
    listed = {str(k): value for k, value in enumerate(attributes.get("constraints") or ())}
    named = (key for key in sorted(attributes) if key.startswith("constraints:"))
    return listed | {key.partition(":")[2]: attributes[key] for key in named}


_LATE_CONSTRAINTS = (
    CaveatCode.INCOMPLETE,
    "Some trials set constraints that the first did not, and a run has a fixed number. Where one "
    "is violated, it is stored as the last constraint. Set every constraint in every trial.",
)
