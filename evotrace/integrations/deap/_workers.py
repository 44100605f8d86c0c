"""Evaluations that another process makes for a search in this one.

A worker sends the genes and their fitness, and the search knows the individual by its genes.
"""

import time
from collections.abc import Hashable, Iterable

import numpy as np

from evotrace.integrations.deap._genomes import plain
from evotrace.integrations.deap._lineage import Lineage, State
from evotrace.integrations.deap._species import Species, are_same
from evotrace.recording import Report, Session

TOPIC = "deap"


def address_of(starter: int, species: Species) -> str:
    return f"{starter} {species.key}"


def send(session: Session, rows: Iterable[State]) -> None:
    """A worker's worker sends nothing: its results are recorded when they are assigned."""
    for row in rows:
        row.born = 0
        if session.options.origin is not None and not session.options.is_grandchild:
            values = np.array([[row.seconds or 0.0, *row.fitness]], np.float64)
            notes = row.species.key, session.options.origin[0], row.constraints
            genome = row.species.copier.readable(row.genome)
            address = address_of(notes[1], row.species) if row.seconds else ""
            session.send(Report(TOPIC, [genome], values, notes, address))


class Inbox:
    """Hold the session's lock to call its methods.

    Attributes:
        waiting: Rows that are in no search yet, each with its arrival and its task's starter.
        sent: The drafts that ``toolbox.map`` was last given, in order.
        is_reworked: Whether the program has assigned other values than a worker reported.
    """

    def __init__(self, session: Session, lineage: Lineage) -> None:
        self._lineage = lineage
        self.waiting: dict[State, tuple[float, int]] = {}
        self.sent: dict[State, None] = {}
        self.has_mail = self.is_reworked = False
        self._unassigned: dict[Hashable, list[State]] = {}
        self._older: dict[Hashable, list[State]] = {}
        session.inbox.listen(TOPIC, self._received)

    def claim(self, state: State, values: tuple[float, ...]) -> State | None:
        """The evaluation of these genes that the program is now assigning."""
        key = state.gene_key()
        if not (rows := self._unassigned.get(key) or self._older.get(key)):
            return None
        rows.remove(row := next((row for row in rows if row.fitness == values), rows[0]))
        self.is_reworked |= not are_same(row.fitness, values)
        return row

    def source_of(self, row: State) -> State:
        """The state that a row is the evaluation of, going by its genes."""
        alike = self._lineage.with_genes_of(row)
        drafts = [each for each in alike if each.fitness is None and not each.is_used]
        drafts.sort(key=lambda draft: draft not in self.sent)
        rows = [each for each in alike if each.born >= 0 and each.home and each.home.is_under_way]
        return next(iter(drafts + rows[-1:]), State(row.species, row.genes))

    def due(self, patience: float) -> list[State]:
        """The rows that have waited this long, and those before them in the population."""
        places: dict[Hashable, list[int]] = {}
        for place, draft in enumerate(self.sent if self.waiting else ()):
            places.setdefault(draft.gene_key(), []).append(place)
        rows = sorted(self.waiting, key=lambda row: (places.get(row.gene_key()) or [0]).pop(0))
        while rows and self.waiting[rows[-1]][0] > time.monotonic() - patience:
            rows.pop()
        return rows

    def sweep(self) -> None:
        self._unassigned, self._older = {}, self._unassigned

    def _received(self, report: Report) -> None:
        key, starter, constraints = report.notes
        species, (genome,) = self._lineage.species_named(tuple(key)), report.genomes
        seconds, *values = report.values[0].tolist()
        row = State(species, plain(genome)).score(tuple(values))
        if species.copier.freeze is None and isinstance(genome, np.ndarray):
            row.genome = genome  # with its dtype
        row.seconds, row.constraints = seconds or None, constraints and tuple(constraints)
        self.has_mail = True
        self.waiting[row] = time.monotonic(), starter
        self._unassigned.setdefault(row.gene_key(), []).append(row)
