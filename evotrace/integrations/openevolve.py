"""Hooks for OpenEvolve, in the process that owns its database.

Of a program, only its code and its numbers are read. Prompts, replies, artifacts and errors' texts
may hold secrets.
"""

import sys
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from evotrace.integrations.core import Adapter, Follower, Patch, Watch
from evotrace.model import Parentage, Problem
from evotrace.recording import Individual, Session, as_settings

_SETTINGS = {
    "": ("diff_based_evolution", "full_rewrite_probability", "max_code_length"),
    "llm.": ("temperature", "top_p", "max_tokens"),
    "prompt.": ("num_top_programs", "num_diverse_programs"),
    "evaluator.": ("cascade_evaluation", "parallel_evaluations", "timeout"),
    "database.": (
        "population_size", "archive_size", "num_islands", "feature_bins", "elite_selection_ratio",
        "exploration_ratio", "exploitation_ratio", "migration_interval", "migration_rate",
    ),
}  # fmt: skip


class _Evolution(Follower):
    """Follows a database. A generation is one new program for each island.

    Attributes:
        sampled: The last inspirations that the database gave.
        pending: For each iteration that is under way, its future and its inspirations.
        handled: The id of the exception that was being handled when the evolution started.
    """

    def __init__(self, session: Session, database: Any) -> None:
        self.run = session.start(
            "openevolve",
            Problem(maximize=True),
            tags={"algorithm": "OpenEvolve"},
            settings=_settings("database.", database.config),
        )
        self.sampled: list[Individual] = []
        self.pending: dict[int, tuple[Any, list[Individual]]] = {}
        self.handled = id(None)
        self._features = list(database.config.feature_dimensions)
        self._rows: dict[str, Individual] = {}
        self._n_unended = 0
        self._adopt(database)

    def row(self, program: Any) -> Individual | None:
        """A migrant, or a copy that fills an empty island, is the individual that it copies."""
        if program.id not in self._rows and (original := self._rows.get(program.parent_id)):
            return self._rows.setdefault(program.id, original)
        return self._rows.get(program.id)

    def record(self, program: Any, iteration: int | None) -> None:
        future, inspirations = self.pending.pop(-1 if iteration is None else iteration, (None, []))
        notes = program.metadata
        extras: dict[str, Any] = _numbers(program.metrics)
        extras.pop("combined_score", None)
        extras |= _numbers(notes.get("token_usage") or {})
        extras["iteration"] = program.iteration_found if iteration is None else iteration
        if result := _result(future):
            extras["iteration_seconds"] = result.iteration_time
        if inspirations:
            extras["inspirations"] = tuple(each.id for each in inspirations)
        row = Individual(program.code, self._fitness(program), extras=extras)
        if program.parent_id is None:
            row.parentage = Parentage.FOUNDER
        else:
            row.parents = [self._rows.get(program.parent_id) or Individual()]
            names = notes.get("llm_model"), notes.get("evolution_mode")
            row.operators = tuple(name for name in names if isinstance(name, str))
        self._rows[program.id] = row
        self.run.add(row)
        self.run.flush()  # it took a model's reply to make
        self._n_unended += 1

    def end_generation(self, database: Any, at_least: int = 1) -> None:
        if self._n_unended < at_least:
            return
        members = [
            (row.id, place)
            for place, island in enumerate(database.islands)
            for key in island
            if (row := self._rows.get(key) or self._copied(database, key))
        ]
        if members:
            ids, islands = np.array(sorted(members)).T
            self.run.population(ids, islands.tolist())
            self._n_unended = 0

    def record_unread(self, database: Any) -> None:
        """OpenEvolve drops the results that it has not read when it stops early."""
        program = sys.modules[type(database).__module__].Program
        for iteration, (future, _) in list(self.pending.items()):
            if result := _result(future):
                self.record(program(**result.child_program_dict), iteration)
        self.pending.clear()

    def _copied(self, database: Any, key: str) -> Individual | None:
        return self.row(database.programs[key]) if key in database.programs else None

    def _fitness(self, program: Any) -> float:
        score = sys.modules["openevolve.database"].get_fitness_score
        return float(score(program.metrics, self._features))

    def _adopt(self, database: Any) -> None:
        """A checkpoint's programs. Those with equal code and fitness are copies of one."""
        copies: dict[tuple[str, str], list[Any]] = {}
        for program in sorted(database.programs.values(), key=lambda each: each.timestamp):
            copies.setdefault((program.code, repr(self._fitness(program))), []).append(program)
        if copies:
            codes, fitness = zip(*copies, strict=True)
            rows = self.run.adopt((), codes, list(map(float, fitness)))
            for row, programs in zip(rows, copies.values(), strict=True):
                self._rows |= {program.id: row for program in programs}
            self._n_unended = len(rows)


def _result(future: Any) -> Any:
    """An iteration's result, if it has ended with an evaluated program."""
    if future is None or not future.done() or future.cancelled() or future.exception():
        return None
    return future.result() if future.result().child_program_dict else None


def _numbers(values: Mapping[Any, Any]) -> dict[str, float]:
    kinds = Real, np.bool_
    return {str(name): float(value) for name, value in values.items() if isinstance(value, kinds)}


def _settings(prefix: str, section: Any) -> dict[str, Any]:
    return as_settings({name: getattr(section, name, None) for name in _SETTINGS[prefix]}, prefix)


def _add(
    session: Session, database: Any, program: Any, iteration: Any = None, *_: Any, **__: Any
) -> Watch:
    evolution = _Evolution.of(session, database)
    if iteration is None and program.metadata.get("migrant") and evolution.row(program):
        return
    evolution.record(program, iteration)
    yield
    if evolution.run.recorder.n_generations or program.parent_id is not None:
        evolution.end_generation(database, len(database.islands))


def _sample(session: Session, database: Any, /, *_: Any, **__: Any) -> Watch:
    evolution = _Evolution.of(session, database)
    parent, inspirations = yield
    evolution.row(parent)  # a copy may be gone again before its child arrives
    evolution.sampled = list(filter(None, map(evolution.row, inspirations)))


def _submit(session: Session, controller: Any, iteration: int, *_: Any, **__: Any) -> Watch:
    evolution = _Evolution.of(session, controller.database)
    if (future := (yield)) is not None:
        for earlier, (other, _inspirations) in list(evolution.pending.items()):
            if other.done() and not _result(other):
                del evolution.pending[earlier]
        evolution.pending[iteration] = future, evolution.sampled


def _start(session: Session, controller: Any) -> Watch:
    evolution, config = _Evolution.of(session, controller.database), controller.config
    evolution.handled = id(sys.exception())
    for prefix in _SETTINGS:
        section = getattr(config, prefix[:-1]) if prefix else config
        evolution.run.recorder.describe(settings=_settings(prefix, section))
    evolution.end_generation(controller.database)
    yield


def _stop(session: Session, controller: Any) -> Watch:
    error = sys.exception()  # OpenEvolve stops its workers in a finally clause
    yield
    if evolution := _Evolution.find(session, controller.database):
        evolution.record_unread(controller.database)
        evolution.end_generation(controller.database)
        evolution.returned(None if id(error) == evolution.handled else error)


_DATABASE = "openevolve.database:ProgramDatabase"
_CONTROLLER = "openevolve.process_parallel:ProcessParallelController"
ADAPTER = Adapter(
    "openevolve",
    "0.4",
    {
        f"{_DATABASE}.add": _add,
        f"{_DATABASE}.sample": _sample,
        f"{_DATABASE}.sample_from_island": Patch(_sample, optional=True),
        f"{_CONTROLLER}.start": _start,
        f"{_CONTROLLER}.stop": _stop,
        f"{_CONTROLLER}._submit_iteration": Patch(_submit, gives="inspirations"),
    },
)
