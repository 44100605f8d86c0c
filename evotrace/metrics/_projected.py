"""Euclidean distances between very many genes, kept in a random projection to far fewer.

Each gene is added, with a random sign, to one random axis in each of four groups of axes (Kane and
Nelson's sparse Johnson-Lindenstrauss transform). That is linear, so a distance has the same
relative error however small it is: a standard deviation of at most 1 / √(2 axes).
"""

import numpy as np
from numpy.typing import NDArray

from evotrace._jit import in_threads, kernel, thread_count
from evotrace._progress import track
from evotrace.metrics import _stored_rows
from evotrace.metrics._arrays import FloatArray, IntArray
from evotrace.metrics._metric import Metric, Nearest
from evotrace.metrics._streamed import Streamed
from evotrace.metrics._vectors import Euclidean

MOST_UNPROJECTED = 4096
_FEWEST_AXES, _MOST_AXES = 256, 2048
_GROUPS = 4
# No seed that a user would pick: sharing the run's own random numbers would bias the axes.
_SEED = 0x9E3779B97F4A7C15


class Projected(Euclidean):
    """Points in the projection, with the exact distance to confirm what a search finds."""

    def __init__(self, x: FloatArray, exact: Metric) -> None:
        super().__init__(x)
        self._exact, self.discrete, self.random_axes = exact, exact.discrete, x.shape[1]

    @classmethod
    def of(cls, genes: Streamed) -> "Projected":
        """Read every genome once. A long run gets fewer axes, so that the result stays small."""
        n, width = len(genes), len(genes.scale)
        size = min(max(_stored_rows.HELD_GENES // n, _FEWEST_AXES), _MOST_AXES) // _GROUPS
        # Each axis has two slots, for what is added to it and what is taken from it.
        slots = np.random.default_rng(_SEED).integers(2 * size, size=(width, _GROUPS), dtype="u2")
        slots += np.arange(_GROUPS, dtype="u2") * (2 * size)
        # A run ends where it converged. Measuring from there keeps the digits of its last steps.
        origin, scale = genes.rows(np.array([n - 1]))[0], genes.scale / _GROUPS**0.5
        x = np.empty((n, _GROUPS * size))

        def project(block: slice) -> None:
            rows = genes.rows(np.arange(block.start, block.stop))
            sums = np.zeros((len(rows), 2 * x.shape[1]))
            _add_to_slots(rows, origin, scale, slots, sums)
            x[block] = sums[:, ::2] - sums[:, 1::2]

        blocks, step = list(_stored_rows.blocks_of(n, width)), min(thread_count(), 4)
        for first in track(range(0, len(blocks), step), "Reading genomes"):
            in_threads(project, blocks[first : first + step])
        return cls(x, genes)

    @property
    def exact(self) -> Metric:
        return self._exact

    @property
    def note(self) -> str:
        """What the user must know of it."""
        error = 1.96 / (2 * self.random_axes) ** 0.5
        return (
            f"The genomes are too large to hold, so distances are measured on {self.random_axes:,} "
            f"random axes, where about 19 in 20 are within {error:.0%}. "
            "Novelty is the exact distance to the earlier genome that is closest there, so it is "
            "never too small. For exact distances, pass exact=True or --exact."
        )

    def take(self, ids: IntArray) -> Metric:
        return Projected(self.x[ids], self._exact.take(ids))

    def nearest(self, queries: IntArray, limits: IntArray) -> Nearest:
        # The least of many noisy distances is too small, and their order says little.
        neighbour = super().nearest(queries, limits)[1]
        return self._exact.paired(queries, neighbour), neighbour


@kernel
def _add_to_slots(
    rows: FloatArray,
    origin: FloatArray,
    scale: FloatArray,
    slots: NDArray[np.uint16],
    sums: FloatArray,
) -> None:
    for i in range(len(rows)):
        row, own = rows[i], sums[i]
        for k in range(len(row)):
            step = (row[k] - origin[k]) * scale[k]
            for group in range(_GROUPS):
                own[slots[k, group]] += step
