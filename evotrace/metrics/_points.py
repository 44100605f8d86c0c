"""A run's distinct genomes, ready for distances."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from evotrace.errors import InputError
from evotrace.metrics._arrays import Array, FloatArray, IntArray, for_kernel
from evotrace.metrics._distances import Distance, default_distance, encode
from evotrace.metrics._genes import Genes
from evotrace.metrics._log_scales import on_log_scales
from evotrace.metrics._metric import Metric
from evotrace.metrics._stored_rows import StoredRows
from evotrace.metrics._structure import take_tokens
from evotrace.metrics._vectors import Euclidean
from evotrace.model import Genomes, Run, Space, Tokens, as_bounds, first_equal_row


@dataclass(frozen=True, eq=False, repr=False)
class Points:
    """Distinct genomes in order of first appearance, with the distance between them.

    Attributes:
        metric: The encoded points.
        distance: The distance's name, or the user's function.
        index: ``(n,)`` the point of each row; -1 for rows that ``take`` left out.
        first: ``(points,)`` the first row of each point.
        counts: ``(points,)`` how many rows each point stands for.
        genes: The genomes that were encoded, and their space; log-scaled variables as their logs.
    """

    metric: Metric
    distance: Distance
    index: IntArray
    first: IntArray
    counts: IntArray
    genes: Genes

    @classmethod
    def from_array(
        cls,
        x: ArrayLike,
        distance: Distance | None = None,
        *,
        bounds: tuple[ArrayLike, ArrayLike] | None = None,
    ) -> "Points":
        """Points from one row of numbers per individual.

        Args:
            x: Shape ``(n, D)``. Booleans are bits, and anything else is real.
            distance: A name or a function. The default is as for a run.
            bounds: ``(lower, upper)``, each a number or one value per variable.
        """
        matrix = np.asarray(x)
        if matrix.ndim != 2 or not len(matrix) or matrix.dtype.kind not in "biuf":
            raise InputError(
                f"x must be numbers of shape (n, D) with n > 0; got {matrix.dtype} {matrix.shape}."
            )
        width = matrix.shape[1]
        lower, upper = (None, None) if bounds is None else as_bounds(bounds, width)
        space = Space("bit" if matrix.dtype == bool else "real", width, lower, upper)
        return distinct_points(matrix, space, first_equal_row(matrix), len(matrix), distance)

    def __len__(self) -> int:
        return len(self.first)

    def __repr__(self) -> str:
        return f"<Points: {len(self):,} distinct genomes, {self.name} distance>"

    @property
    def name(self) -> str:
        """The distance's name."""
        if isinstance(self.distance, str):
            return self.distance
        return getattr(self.distance, "__name__", type(self.distance).__name__)

    @property
    def vectors(self) -> FloatArray | None:
        """``(points, D)`` coordinates if the distance is Euclidean on some. Do not change them."""
        return self.metric.vectors if isinstance(self.metric, Euclidean) else None

    def between(self, a: ArrayLike, b: ArrayLike) -> FloatArray:
        """``(len(a), len(b))`` distances from each point of a to each point of b."""
        return self.metric.between(self.checked(a), self.checked(b))

    def paired(self, a: ArrayLike, b: ArrayLike) -> FloatArray:
        """The distance from each point of a to the point of b in the same place."""
        left, right = self.checked(a), self.checked(b)
        if len(left) != len(right):
            raise InputError(f"a has {len(left)} points but b has {len(right)}; pass pairs.")
        return self.metric.paired(left, right)

    def take(self, ids: ArrayLike) -> "Points":
        """These points alone, numbered from 0 in the order given."""
        kept = self.checked(ids)
        renumbered = np.full(len(self) + 1, -1)
        renumbered[kept] = np.arange(len(kept))
        return replace(
            self,
            metric=self.metric.take(kept),
            index=renumbered[self.index],
            first=self.first[kept],
            counts=self.counts[kept],
        )

    def placed(self, coordinates: FloatArray) -> "Points":
        """The same points and rows, under the distance between these places, one for each point."""
        return replace(self, metric=Euclidean(coordinates), distance="euclidean")

    def checked(self, ids: ArrayLike) -> IntArray:
        """Point ids in the form that the kernels need, which do not check them again."""
        ids = np.asarray(ids)
        if ids.ndim != 1 or (ids.size and ids.dtype.kind not in "iu"):
            raise InputError(f"Point ids must be a list of integers; got {ids.dtype} {ids.shape}.")
        if ids.size and not 0 <= ids.min() <= ids.max() < len(self):
            raise InputError(
                f"Point ids must be 0 to {len(self) - 1}; got {ids.min()} to {ids.max()}."
            )
        return for_kernel(ids)


def points_of(run: Run, distance: Distance | None = None, *, exact: bool = False) -> Points:
    """A run's distinct genomes. A large matrix of them stays in the store, and is read in blocks.

    Args:
        run: A run with at least one individual.
        distance: A name or a function of two genomes. The default is the one named when
            recording, or else the one that fits the kind of genome.
        exact: Never measure on a random projection, however many genes there are.
    """
    if not len(run):
        raise InputError(f"Run {run.number} of {run.path} holds no evaluations.")
    values = run.genomes if run.genomes.is_matrix else run.genomes.tokens()
    opening = int(np.searchsorted(run.born, run.born[0], side="right"))
    distance = run.space.distance if distance is None else distance
    return distinct_points(values, run.space, run.first_seen, opening, distance, exact=exact)


def distinct_points(
    genomes: Array | Genomes | Tokens,
    space: Space,
    first_seen: IntArray,
    opening: int,
    distance: Distance | None,
    *,
    exact: bool = False,
) -> Points:
    """Points from genomes, each one's first equal, and how many the first generation holds."""
    is_new = first_seen == np.arange(len(first_seen))
    first = index = first_seen
    if not is_new.all():
        first, index = np.flatnonzero(is_new), (np.cumsum(is_new) - 1)[first_seen]
    values = _rows_of(genomes, first)
    if not callable(distance):
        values, space = on_log_scales(values, space)
    genes = Genes(values, space, int(is_new[:opening].sum()), exact)
    distance = default_distance(genes) if distance is None else distance
    metric = encode(genes, distance)
    vars(genes).pop("structure", None)  # Several times the size of the genomes, and done with.
    return Points(metric, distance, index, first, np.bincount(index), genes)


def _rows_of(genomes: Array | Genomes | Tokens, ids: IntArray) -> Array | StoredRows | Tokens:
    if isinstance(genomes, Genomes):
        stored = StoredRows(genomes, ids)
        if not stored.is_small:
            return stored
        if len(ids) < len(genomes):
            return stored.whole()
        return genomes.matrix().reshape(genomes.shape)  # Shared with the run.
    if len(ids) == len(genomes):
        return genomes
    return take_tokens(genomes, ids) if isinstance(genomes, Tokens) else genomes[ids]
