"""How the winner came to be, step by step."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from evotrace._markup import notebook_table
from evotrace._text import counted, number
from evotrace.analysis.solutions._changes import Change, change_between
from evotrace.analysis.solutions._readable import expression
from evotrace.model import Column, FloatArray, IntArray, Run, Tree

if TYPE_CHECKING:
    import pandas

_MOST_SHOWN = 25


@dataclass(frozen=True, eq=False)
class Step:
    """One individual on the way to the winner.

    Attributes:
        id: The individual.
        generation: When it was born.
        operator: What made it, or an empty string.
        fitness: Its objectives.
        gain: How much better each is than in the step before; NaN in the first step.
        change: What differs from the genome of the step before.
    """

    id: int
    generation: int
    operator: str
    fitness: FloatArray
    gain: FloatArray
    change: Change


@dataclass(frozen=True, eq=False)
class Descent:
    """The individuals that led to the winner.

    Attributes:
        ids: From the first to the winner.
        is_lineage: True if each is the best parent of the next. Without recorded parents they
            are the individuals that beat all before them, which need not be related.
    """

    run: Run = field(repr=False)
    columns: Mapping[str, Column] = field(repr=False)
    ids: IntArray = field(repr=False)
    is_lineage: bool

    def __len__(self) -> int:
        return len(self.ids)

    def steps(self, most: int | None = None) -> list[Step]:
        """Every step, or at most so many: the first, the last, and the greatest gains."""
        run, ids = self.run, self.ids
        places = np.arange(len(ids))
        if most is not None and len(ids) > most:
            # In ranks, so that late gains count although they are small.
            gains = (-np.diff(run.rank[ids], prepend=0)).astype(float)
            gains[[0, -1]] = np.inf
            places = np.sort(np.argsort(-gains, kind="stable")[:most])
        return [self._step(int(ids[k]), int(ids[k - 1]) if k else None) for k in places]

    def shown(self) -> tuple[list[Step], str]:
        """The steps that a table has room for, and a line on how to read them."""
        if not len(self):
            return [], "No fitness is a number, so there is no winner."
        if self.is_lineage:
            reading = "The winner's line of descent, by way of each one's best parent."
        else:
            reading = (
                "The winner has no recorded parents. These individuals each beat all before them, "
                "and need not be related."
            )
        if len(self) > _MOST_SHOWN:
            reading += (
                f" Of {counted(len(self), 'step')}, these {_MOST_SHOWN} gained the most in rank. "
                "Each is compared with the step just before it. analysis.descent has them all."
            )
        return self.steps(_MOST_SHOWN), reading

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each step, indexed by id."""
        import pandas

        steps, names = self.steps(), self.run.objectives.names
        table = pandas.DataFrame(
            [(s.generation, s.operator, *s.fitness, *s.gain, s.change.summary) for s in steps],
            index=pandas.Index(self.ids, name="id"),
            columns=["generation", "operator", *names, *self.gain_names, "change"],
        )
        return table.assign(detail=["\n".join(step.change.detail) for step in steps])

    def to_dict(self) -> dict[str, Any]:
        """The steps that the report shows."""
        steps = [{**vars(step), "change": step.change.summary} for step in self.shown()[0]]
        return {"is_lineage": self.is_lineage, "length": len(self), "steps": steps}

    @property
    def gain_names(self) -> list[str]:
        names = self.run.objectives.names
        return [f"gain in {name}" for name in names] if len(names) > 1 else ["gain"]

    def _repr_html_(self) -> str:
        steps, reading = self.shown()
        head = ["id", "generation", "operator", *self.run.objectives.names, *self.gain_names]
        rows = [
            (s.id, s.generation, s.operator, *map(number, [*s.fitness, *s.gain]), s.change.summary)
            for s in steps
        ]
        return notebook_table([*head, "change"], rows, reading)

    def _step(self, individual: int, previous: int | None) -> Step:
        run = self.run
        gain, change = np.full(run.objectives.count, np.nan), Change("")
        if previous is None and isinstance(tree := run.genomes[individual], Tree):
            change = Change("", (expression(tree, 4),))
        if previous is not None:
            with np.errstate(invalid="ignore", over="ignore"):
                gain = run.costs[previous] - run.costs[individual]
            change = change_between(run, self.columns, previous, individual)
        operator, born = " + ".join(run.operators(individual)), int(run.born[individual])
        return Step(individual, born, operator, run.fitness[individual], gain, change)


def descent_of(run: Run, columns: Mapping[str, Column], line: IntArray) -> Descent:
    """Along the winner's line of parents, or else through the run's records."""
    if len(line) > 1 or (len(line) and run.born[line[0]] == 0):
        return Descent(run, columns, line, True)
    is_record = np.diff(np.minimum.accumulate(run.rank), prepend=len(run)) < 0
    return Descent(run, columns, np.flatnonzero(is_record & ~np.isnan(run.score)), False)
