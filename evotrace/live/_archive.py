"""An archive's coverage and QD score, kept up to date from its changes."""

import json
import math
from collections.abc import Mapping

import numpy as np

from evotrace.model import Array, Layout, Run

ARRAYS = ("archive_cell", "archive_elite", "layouts", "layouts_end")
# A new elite is nearly always among the latest individuals.
_RECENT_ROWS = 100_000
_HISTORY = 256


class RunningArchive:
    """It holds the elites' fitness. A figure that it cannot know is NaN until ``recount``.

    Attributes:
        history: ``(generation, QD score)``, thinned as it grows.
    """

    def __init__(self) -> None:
        self.elites = self.coverage = self.qd_score = math.nan
        self.history: list[tuple[int, float]] = []
        self._layout: Layout | None = None
        self._held: dict[int, float] = {}
        self._recent, self._n_changes = np.empty(0), 0

    def update(self, lengths: Mapping[str, int], rows: Mapping[str, Array], maximize: bool) -> None:
        """Take in the last ``rows`` of arrays that now have these ``lengths``."""
        fitness = np.append(self._recent, rows.get("fitness", np.empty((0, 1)))[:, 0])
        self._recent = fitness[-_RECENT_ROWS:]
        if len(ends := rows.get("layouts_end", np.empty(0))):
            text = rows["layouts"][ends[-2] - ends[-1] if len(ends) > 1 else 0 :]
            self._layout = Layout(**json.loads(text.tobytes())[1])
        cells, ids = (rows.get(name, np.empty(0, np.int64)) for name in ARRAYS[:2])
        self._n_changes += len(cells)
        if self._layout is None or self._n_changes != lengths.get("archive_cell"):
            return
        places = ids - (lengths["parentage"] - len(fitness))
        values = np.append(fitness, np.nan)[np.maximum(places, -1)]
        for cell, elite, value in zip(cells.tolist(), ids.tolist(), values.tolist(), strict=True):
            self._held[cell] = value
            if elite < 0:
                del self._held[cell]
        self._total(self._layout, maximize)
        self.history.append((lengths["born_end"] - 1, self.qd_score))
        if len(self.history) > 2 * _HISTORY:
            self.history = self.history[::2]

    def recount(self, run: Run) -> None:
        """Start again from the whole run."""
        if (archive := run.archive) is not None:
            (cells, ids), fitness = archive.elites(), run.fitness[:, 0]
            self._held = dict(zip(cells.tolist(), fitness[ids].tolist(), strict=True))
            self._layout, self._n_changes = archive.layout(), archive.n_changes
            self._recent = fitness[-_RECENT_ROWS:].copy()
            self._total(self._layout, run.objectives.maximize[0])
            scores = list(enumerate(archive.qd_score.tolist()))
            self.history = [*scores[:: 1 + len(scores) // _HISTORY], scores[-1]]

    def _total(self, layout: Layout, maximize: bool) -> None:
        self.elites = len(self._held)
        self.coverage = self.elites / (layout.n_cells or math.nan)
        margin = sum(self._held.values()) - self.elites * layout.offset
        self.qd_score = margin if maximize else -margin
