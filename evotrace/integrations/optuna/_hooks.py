"""Following a study while it is optimised: its trials, their seconds and their parents."""

import functools
from collections.abc import Hashable
from time import perf_counter
from typing import Any

from evotrace._interrupts import pass_on
from evotrace.integrations.core import Adapter, CallFailed, Follower, Function, Patch, Watch
from evotrace.integrations.optuna._study import Trials, finished_trials, generation_of
from evotrace.model import Parentage
from evotrace.recording import (
    IN_OBJECTIVE,
    Individual,
    Scope,
    Session,
    as_settings,
    current_scope,
    current_session,
    inside,
    set_scope,
)

_SETTINGS = (
    "population_size", "crossover_prob", "swapping_prob", "mutation_prob", "sigma0", "popsize",
    "n_startup_trials", "n_ei_candidates", "multivariate",
)  # fmt: skip


class _Trial:
    """What has been seen of a trial that is running in this process."""

    def __init__(self) -> None:
        self.parents: list[int] = []
        self.operators: tuple[str, ...] = ()
        self.started = perf_counter()  # moved on by the time that the sampler takes
        self.seconds: float | None = None


class _Study(Follower):
    def __init__(self, session: Session, study: Any) -> None:
        self._trials = Trials(session, study, "optuna")
        self.run = self._trials.run
        self.running: dict[int, _Trial] = {}
        self._sampler = 0

    @staticmethod
    def identify(study: Any) -> Hashable:
        """A study in a database may be loaded many times, and its name may be used again."""
        if type(study._storage).__name__ == "InMemoryStorage":
            return None
        return study.study_name, study._storage.get_trial(_id_of(study, 0)).datetime_start

    def told(self, study: Any, trial: Any) -> None:
        rows = self._trials.rows
        with self.run.session.lock:
            if trial._trial_id in rows or not trial.state.is_finished():
                return
            self._describe(study.sampler)
            is_behind = (
                trial.number >= len(rows) + len(self.running)
                or (generation_of(trial)[1] or 0) > self._trials.generation
                or any(parent not in rows for parent in self.running[trial._trial_id].parents)
            )
            if is_behind:
                self.catch_up(study)
            else:
                self._record(study, trial)

    def catch_up(self, study: Any) -> None:
        """Record every finished trial: also those of other threads, processes and programs."""
        trials = finished_trials(study, self._trials.rows)
        if others := [trial for trial in trials if trial._trial_id not in self.running]:
            self._trials.adopt(others)
        for trial in trials:
            if trial._trial_id in self.running:
                self._record(study, trial)

    def _record(self, study: Any, trial: Any) -> None:
        seen = self.running.pop(trial._trial_id)
        parents = [self._trials.rows[parent] for parent in seen.parents]
        row = Individual(parents=parents, operators=seen.operators, seconds=seen.seconds)
        if "fixed_params" in trial.system_attrs:
            row.operators += ("enqueued",)
        if not (parents or row.operators or hasattr(study.sampler, "select_parent")):
            row.operators, row.parentage = (type(study.sampler).__name__,), Parentage.SAMPLED
        elif not parents:
            row.parentage = Parentage.UNKNOWN if generation_of(trial)[1] else Parentage.FOUNDER
        self._trials.add(study, trial, row)

    def _describe(self, sampler: Any) -> None:
        if id(sampler) != self._sampler:
            self._sampler = id(sampler)
            own = vars(sampler)
            own = own | getattr(own.get("_child_generation_strategy"), "__dict__", {})
            settings = as_settings({name: own.get(f"_{name}") for name in _SETTINGS})
            for name in ("crossover", "mutation"):
                if (operator := own.get(f"_{name}")) is not None:
                    settings[name] = type(operator).__name__
            tags = {"algorithm": type(sampler).__name__}
            self.run.recorder.describe(tags=tags, settings=settings)


def _id_of(study: Any, number: int) -> Any:
    return study._storage.get_trial_id_from_study_id_trial_number(study._study_id, number)


def _optimize(session: Session, study: Any, *_: Any, **__: Any) -> Watch:
    error = None
    try:
        with inside(IN_OBJECTIVE):
            yield
    except CallFailed as failure:
        error = failure.error
    if followed := _Study.find(session, study):
        with session.lock:
            followed.catch_up(study)
            followed.returned(error)


def _ask(session: Session, study: Any, *_: Any, **__: Any) -> Watch:
    seen = _Trial()
    with inside(Scope("optuna", seen)):  # it may be sampled before it is handed over
        trial = yield
    _Study.of(session, study).running[trial._trial_id] = seen
    seen.started = perf_counter()


def _sampling(suggest: Function) -> Function:
    """The sampler drives from inside the objective. A watcher would be felt here."""

    @functools.wraps(suggest)
    def sampling(trial: Any, *args: Any, **kwargs: Any) -> Any:
        session, outer = current_session(), current_scope()
        followed = _Study.find(session, trial.study) if session else None
        seen = followed.running.get(trial._trial_id) if followed else None
        if seen is None:
            return suggest(trial, *args, **kwargs)
        started = perf_counter()
        try:
            set_scope(Scope("optuna", seen))
            return suggest(trial, *args, **kwargs)
        finally:
            set_scope(outer)
            seen.started += perf_counter() - started

    return sampling


def _being_sampled() -> _Trial:
    scope = current_scope()
    return scope.owner if scope is not None and isinstance(scope.owner, _Trial) else _Trial()


def _tell(session: Session, study: Any, trial: Any, *_: Any, **__: Any) -> Watch:
    ended = perf_counter()
    try:
        trial_id = _id_of(study, trial) if isinstance(trial, int) else trial._trial_id
    except (KeyError, AttributeError) as error:  # Optuna has its own words for a wrong trial
        return pass_on(error)
    followed = _Study.of(session, study)
    if (seen := followed.running.get(trial_id)) is None:  # asked for elsewhere, or told before
        if study._storage.get_trial(trial_id).state.name != "RUNNING":
            return None
        followed.running[trial_id] = _Trial()
    elif study._thread_local.in_optimize_loop:  # in the user's own loop, trials may overlap
        seen.seconds = ended - seen.started
    yield
    followed.told(study, study._storage.get_trial(trial_id))
    return None


class _Parents(list[Any]):
    """A child that skips crossover is a copy of the one parent that is read by its index."""

    def __init__(self, parents: list[Any], child: _Trial) -> None:
        super().__init__(parents)
        self._child = child

    def __getitem__(self, index: Any) -> Any:
        parent = super().__getitem__(index)
        self._child.parents = [parent._trial_id]
        return parent


def _breed(
    session: Session, strategy: Any, study: Any, search_space: Any, parent_population: Any
) -> Watch:
    child = _being_sampled()
    genes = yield (strategy, study, search_space, _Parents(parent_population, child)), {}
    if len(genes) < len(search_space):  # one that is left out is drawn anew
        child.operators += ("resample",)


def _select_parents(session: Session, crossover: Any, *_: Any, **__: Any) -> Watch:
    """It is called again for as long as the child is out of bounds."""
    parents = yield
    child = _being_sampled()
    child.parents, child.operators = [p._trial_id for p in parents], (type(crossover).__name__,)


def _mutate(session: Session, mutation: Any, *_: Any, **__: Any) -> Watch:
    child, name = _being_sampled(), type(mutation).__name__
    if (yield) is not None and name not in child.operators:
        child.operators += (name,)


_BREEDING = "optuna.samplers.nsgaii._child_generation_strategy"
ADAPTER = Adapter(
    "optuna",
    "4.3 to 5.1",
    {
        "optuna.study.study:Study.optimize": Patch(_optimize, outermost=True),
        "optuna.study.study:Study.ask": Patch(_ask, outermost=True),
        "optuna.study.study:_tell_with_warning": Patch(_tell, outermost=True),
        "optuna.study._optimize:_tell_with_warning": Patch(_tell, outermost=True),
        "optuna.trial._trial:Trial._suggest": Patch(wrap=_sampling),
        f"{_BREEDING}:NSGAIIChildGenerationStrategy.__call__": Patch(
            _breed, overrides=False, gives="parents"
        ),
        f"{_BREEDING}:perform_mutation": Patch(_mutate, optional=True),
        "optuna.samplers.nsgaii._crossover:_select_parents": Patch(
            _select_parents, gives="parents"
        ),
    },
)
