"""``log``: one line per generation in a hand-written loop."""

import sys
from collections.abc import Mapping
from typing import Any

from evotrace._checks import whole_number
from evotrace.errors import InputError
from evotrace.recording import as_batch, as_matrix, as_table
from evotrace.tracing._generation import Generation
from evotrace.tracing._loop import Loops
from evotrace.tracing._sites import place_of
from evotrace.tracing._threads import traced_task


def log(
    population: Any,
    fitness: Any,
    parents: Any = None,
    operator: Any = None,
    constraints: Any = None,
    *,
    extras: Mapping[str, Any] | None = None,
    evaluations: int | None = None,
    new_run: bool | None = None,
) -> None:
    """Record one generation of a hand-written loop. Does nothing outside a trace.

    A member whose genome, fitness and constraints equal those of a member of the previous
    population is a survivor, and is not stored again.

    Args:
        population: The genomes, as an array or a sequence. They are copied.
        fitness: ``(n,)`` or ``(n, objectives)``.
        parents: For each member, rows of the previous population; -1 or None for none.
        operator: A name, or for each member a name, a tuple of names or None.
        constraints: ``(n,)`` or ``(n, constraints)``; at most 0 is feasible.
        extras: Columns of your own, each with one value per member.
        evaluations: The calls of the objective so far in this optimisation, rejected candidates
            included. It is not needed if the objective has ``@evotrace.objective``.
        new_run: Whether this population starts another optimisation. By default it does when it
            does not descend from the previous one.
    """
    task = traced_task("log")
    if task is None or (session := task.session) is None:
        return
    try:
        population = as_batch(population, "population")
        if not (count := len(population)):
            raise InputError("population is empty; expected at least one genome.")
        matrix = as_matrix(population, copy=False)
        generation = Generation(
            place_of(sys._getframe().f_back, task.entry),
            population,
            population if matrix is None else matrix,
            as_table(fitness, "fitness", count, None),
            None if constraints is None else as_table(constraints, "constraints", count, None),
            parents,
            _per_member(operator, "operator", count),
            {name: _per_member(values, name, count) for name, values in (extras or {}).items()},
            None if evaluations is None else whole_number("evaluations", evaluations, at_least=0),
        )
        session.collect()
        with session.lock:
            session.state(Loops).add(task, generation, new_run)
    except InputError:
        raise
    except Exception as fault:
        session.report(fault)


def _per_member(values: Any, name: str, count: int) -> Any:
    if values is None or isinstance(values, str):
        return values
    values = as_batch(values, name)
    if len(values) != count:
        raise InputError(f"{name} has {len(values)} entries; expected {count}, one per member.")
    return values
