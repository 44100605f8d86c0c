"""The merged search trajectory network of several groups (Ochoa, Malan and Blum, 2021)."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from evotrace.analysis.comparison._locations import Trajectory, Walks, cell_of, describe_cell
from evotrace.model import FloatArray, IntArray

MOST_STEPS = 200  # of one run


@dataclass(frozen=True)
class Network:
    """Nodes are the locations that the runs' best members visited, and edges are their moves.

    Attributes:
        locations: Each node's signature. Nodes are numbered from the best.
        fitness: ``(nodes, objectives)`` of the best individual seen at each.
        rank: ``(nodes,)`` dense rank by that individual; 0 is the best.
        visits: For each group, how many of its runs visited each node.
        starts: For each group, the node at which each run began.
        ends: For each group, the node at which each run ended.
        edges: For each group, rows of source, target and the number of such moves.
        lanes: ``(nodes,)`` a horizontal position: the mean lane of the runs that visited it.
        note: What a location is.
    """

    locations: list[str]
    fitness: FloatArray
    rank: IntArray
    visits: dict[str, IntArray]
    starts: dict[str, IntArray]
    ends: dict[str, IntArray]
    edges: dict[str, IntArray]
    lanes: FloatArray
    note: str

    @property
    def is_shared(self) -> NDArray[np.bool_]:
        """``(nodes,)`` whether more than one group went there."""
        return np.asarray(np.count_nonzero(list(self.visits.values()), axis=0) > 1)

    def counts(self) -> dict[str, dict[str, int]]:
        """Each group's nodes and edges, and its nodes that are shared, best or other ends."""
        return {
            label: {
                "nodes": int(np.count_nonzero(visits)),
                "edges": len(self.edges[label]),
                "shared": int(np.count_nonzero(visits[self.is_shared])),
                "best": int(np.count_nonzero(visits[self.rank == 0])),
                "other_ends": int(np.count_nonzero(self.rank[np.unique(self.ends[label])])),
            }
            for label, visits in self.visits.items()
        }


def build_network(
    groups: Mapping[str, list[Trajectory]], signs: FloatArray, cell_size: float | None
) -> Network:
    """Merge the groups' trajectories. ``signs`` turn costs into fitness."""
    trajectories = [trajectory for members in groups.values() for trajectory in members]
    cell = cell_of(trajectories, cell_size)
    walks = Walks.of(trajectories, cell)
    size, remaining = len(walks.signatures), iter(walks.paths)
    visits, starts, ends, edges = {}, {}, {}, {}
    lane, lane_sums = 0, np.zeros(size)
    for label, members in groups.items():
        paths = [next(remaining) for _ in members]
        starts[label], ends[label] = (np.array([path[k] for path in paths]) for k in (0, -1))
        moves = Counter(move for path in paths for move in pairwise(path.tolist()))
        rows = [(*move, count) for move, count in moves.items() if move[0] != move[1]]
        edges[label] = np.array(rows, np.int64).reshape(-1, 3)
        visits[label] = np.zeros(size, np.int64)
        # Runs that end alike take neighbouring lanes, so that they meet without crossing others.
        for path in sorted(paths, key=lambda path: int(path[-1])):
            visited = np.unique(path)
            visits[label][visited] += 1
            lane_sums[visited] += lane
            lane += 1
        lane += 1
    lanes = lane_sums / sum(visits.values())
    fitness = signs * walks.costs + 0.0
    return Network(
        walks.signatures,
        fitness,
        walks.rank,
        visits,
        starts,
        ends,
        edges,
        lanes,
        describe_cell(cell),
    )
