"""The locations of a search trajectory network (Ochoa, Malan and Blum, 2021)."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evotrace.analysis._spacing import evenly
from evotrace.errors import InputError
from evotrace.model import FloatArray, IntArray, Run, Space, Tree, dense_rank, scalar_score


@dataclass(frozen=True)
class Trajectory:
    """The best member of a run's population, generation by generation.

    Attributes:
        genomes: The distinct ones: a matrix, or a list if they are ragged.
        costs: ``(distinct, objectives)``.
        violation: ``(distinct,)``.
        steps: For each generation, its index into those.
        extent: For real genomes, each variable's bounds, or else its range at the start.
    """

    space: Space
    genomes: Any
    costs: FloatArray
    violation: FloatArray
    steps: IntArray
    extent: FloatArray | None

    @classmethod
    def of(cls, run: Run, most: int | None = None) -> "Trajectory":
        """Follow a run; with ``most``, in up to so many generations in which its best changes."""
        run = run.completed()
        path = run.trajectory
        if most is not None:
            path = evenly(path[np.diff(path, prepend=-1) != 0], most)
        ids, steps = np.unique(path, return_inverse=True)
        genomes = run.genomes.matrix(ids) if run.genomes.is_matrix else run.genomes[ids]
        return cls(run.space, genomes, run.costs[ids], run.violation[ids], steps, _extent(run))

    def locations(self, cell: FloatArray | None) -> list[str]:
        """A signature for each distinct genome, equal for those in one location."""
        if self.space.kind == "bit":
            digits = self.genomes.astype(np.uint8) + np.uint8(ord("0"))
            return [row.tobytes().decode() for row in digits]
        if not isinstance(self.genomes, np.ndarray):
            return [
                _signature(genome_text(genome).encode(errors="replace")) for genome in self.genomes
            ]
        if cell is None:
            return [_signature(repr(list(map(int, row))).encode()) for row in self.genomes.tolist()]
        with np.errstate(over="ignore"):
            return [_signature(row.tobytes()) for row in np.rint(self.genomes / cell) + 0.0]


@dataclass(frozen=True)
class Walks:
    """Trajectories as walks over shared locations, which are numbered from the best.

    Attributes:
        signatures: Each location's name.
        rank: Each location's dense rank, by the best individual seen there.
        costs: ``(locations, objectives)`` of that individual.
        paths: Each trajectory's locations, step by step.
    """

    signatures: list[str]
    rank: IntArray
    costs: FloatArray
    paths: list[IntArray]

    @classmethod
    def of(cls, trajectories: Sequence[Trajectory], cell: FloatArray | None) -> "Walks":
        names = [name for trajectory in trajectories for name in trajectory.locations(cell)]
        costs = np.concatenate([trajectory.costs for trajectory in trajectories])
        violation = np.concatenate([trajectory.violation for trajectory in trajectories])
        rank = dense_rank(scalar_score(costs, violation), violation)
        best_rows: dict[str, int] = {}
        for row in np.argsort(rank, kind="stable").tolist():
            best_rows.setdefault(names[row], row)
        number = {name: k for k, name in enumerate(best_rows)}
        ends = np.cumsum([len(trajectory.costs) for trajectory in trajectories])
        parts = np.split(np.array([number[name] for name in names]), ends[:-1])
        paths = [part[t.steps] for part, t in zip(parts, trajectories, strict=True)]
        rows = list(best_rows.values())
        return cls(
            list(best_rows), np.unique(rank[rows], return_inverse=True)[1], costs[rows], paths
        )


def _extent(run: Run) -> FloatArray | None:
    if run.space.kind != "real":
        return None
    start = run.genomes.matrix(slice(max(int(run.born_end[0]), 100))).astype(float)
    start[~np.isfinite(start)] = np.nan
    extent = np.array([np.fmin.reduce(start), np.fmax.reduce(start)])
    if run.space.lower is not None:
        bounds = np.array([run.space.lower, run.space.upper])
        extent = np.where(np.isfinite(bounds), bounds, extent)
    return extent


def _signature(content: bytes) -> str:
    return "L" + hashlib.blake2b(content, digest_size=8).hexdigest()  # never mistaken for a number


def genome_text(genome: object) -> str:
    """A ragged genome as text, the same for equal sets."""
    if isinstance(genome, set):
        return "{" + ", ".join(sorted(map(repr, genome))) + "}"
    return str(genome) if isinstance(genome, str | Tree) else repr(genome)


def check_cell_size(size: float | None) -> None:
    """Refuse a side of a location that is not a positive number."""
    if size is not None and not 0 < size < math.inf:
        raise InputError(f"The cell size must be a positive number; got {size}.")


def cell_of(trajectories: Sequence[Trajectory], size: float | None = None) -> FloatArray | None:
    """The sides of the boxes that make real genomes into locations; None for other genomes.

    The default is the paper's (section 4.4): a hundredth of the largest power of ten within
    range × dimension. The paper has one range for all variables. Here they share the widest,
    but for those under a tenth of it, which keep their own.
    """
    extents = np.array([t.extent for t in trajectories if t.extent is not None])
    if not len(extents):
        return None
    if size is not None:
        return np.full(extents.shape[2], float(size))
    with np.errstate(over="ignore"):
        width = np.fmax.reduce(extents[:, 1]) - np.fmin.reduce(extents[:, 0])
    is_known = np.isfinite(width) & (width > 0)
    widest = width[is_known].max() if is_known.any() else 1.0
    width = np.where(is_known & (width < widest / 10), width, widest)
    cell: FloatArray = 10 ** (np.floor(np.log10(width) + math.log10(len(width)) + 1e-9) - 2)
    return cell


def describe_cell(cell: FloatArray | None) -> str:
    """What a location is, as a sentence."""
    if cell is None:
        return "A location is one genome."
    sides = f"{cell.min():g}" + (f" to {cell.max():g}" if cell.max() > cell.min() else "")
    return f"A location is a box of side {sides}."


def share_a_space(spaces: Sequence[Space]) -> bool:
    """Whether genomes of these spaces can be set side by side."""
    is_ragged = any(space.n_variables is None for space in spaces)
    return len({(space.kind, None if is_ragged else space.n_variables) for space in spaces}) == 1
