"""Writing one run's rows and populations."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from evotrace.integrations.deap import _doubts
from evotrace.integrations.deap._lineage import State
from evotrace.integrations.deap._species import Species
from evotrace.model import CaveatCode, Mark, Problem
from evotrace.recording import Session


class Output:
    """Hold the session's lock to call its methods.

    Attributes:
        guests: Members that were evaluated outside this run, each with its row once it needs one.
        n_further_calls: Calls of the objective that share a row with an earlier one.
    """

    def __init__(self, session: Session, species: Species, tags: Mapping[str, Any]) -> None:
        weights = list(species.weights)
        problem = Problem(maximize=[weight > 0 for weight in weights], weights=weights)
        self.run = session.start("deap", problem, tags=tags)
        self.run.to_genomes = species.copier.batch
        self.guests: dict[State, State | None] = {}
        self.n_further_calls = self._n_counted = 0

    def add(self, rows: Sequence[State]) -> None:
        run = self.run
        if not [parent for row in rows for parent in row.parents if parent.run is not run]:
            return run.extend(rows)
        for row in rows:
            if row.run is None:  # or it has been needed as a parent
                row.parents = tuple(self._rows_of(row.parents))
                run.extend([row])
        return None

    def add_unscored(self, row: State) -> None:
        """What stood in for its fitness is no value of the objective, and goes into a column."""
        if not math.isnan(row.fitness[0]):
            row.extras = {**(row.extras or {}), "assigned": row.fitness[0]}
        row.fitness = (math.nan,) * len(row.fitness)
        self.add([row])

    def population(self, members: Sequence[State], islands: list[int] | None) -> None:
        rows, calls = self._rows_of(members), None
        if self.n_further_calls:
            self.run.flush()
            calls = self.run.recorder.n_evaluations + self.n_further_calls
        self.run.population(rows, islands, calls)
        self._n_counted = self.n_further_calls

    def pause(self, error: BaseException | None) -> None:
        if self._n_counted < self.n_further_calls:  # only a generation's end stores the count
            self.doubt(_doubts.UNCOUNTED_CASES)
        self.run.pause(error)

    def doubt(self, caveat: tuple[CaveatCode, str]) -> None:
        self.run.recorder.caveat(*caveat)

    def _rows_of(self, states: Sequence[State]) -> Sequence[State]:
        """Their rows in this run. Some get one only now that they are a member or a parent."""
        run, adopted = self.run, []
        missing = [each for each in states if each.run is not run and each.fitness is not None]
        for state in dict.fromkeys(missing):
            if state in self.guests or state.run not in (None, run) or state.marks == Mark.ADOPTED:
                if self.guests.get(state) is None:
                    row = State(state.species, state.genes).score(state.fitness, Mark.ADOPTED)
                    row.constraints = state.constraints or (
                        (0.0,) * state.species.is_constrained or None
                    )
                    self.guests[state] = row
                    adopted.append(row)
            elif state.run is None:
                self.add_unscored(state) if state.marks == Mark.SKIPPED else self.add([state])
        if adopted:  # as one batch, by which a resumed run knows its population
            run.flush()
            run.extend(adopted)
            run.flush()
        return [self.guests.get(state) or state for state in states] if missing else states
