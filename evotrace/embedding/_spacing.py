"""Space the map's points so that novelty on the map is ordered as it is in the search space."""

import math

import numpy as np

from evotrace._jit import kernel
from evotrace.model import FloatArray, IntArray

_TRIES = 12
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
# Halving a cell this often, along each axis in turn, goes past the resolution of a float.
_MAX_DEPTH = 128


def space_births(
    coordinates: FloatArray, born: IntArray, gaps: FloatArray, reach: float
) -> FloatArray:
    """Move each point, oldest first, until its closest earlier point is a given gap away.

    Args:
        coordinates: Shape (u, 2), in order of birth, no wider than about 1.
        born: The generation of each point.
        gaps: The distance that each point should have; NaN leaves it where it is.
        reach: No point moves further than this.
    """
    moved = coordinates.copy()
    children = np.full((len(moved), 2), -1, dtype=np.int64)
    boxes = np.empty((len(moved), 4))
    cell = np.concatenate([moved.min(axis=0) - reach, moved.max(axis=0) + reach])
    stack = np.empty(2 * _MAX_DEPTH + 2, dtype=np.int64)
    _space(moved, born, gaps, reach, children, boxes, cell, np.empty(4), stack)
    return moved


@kernel
def _space(
    xy: FloatArray,
    born: IntArray,
    gaps: FloatArray,
    reach: float,
    children: IntArray,
    boxes: FloatArray,
    root_cell: FloatArray,
    cell: FloatArray,
    stack: IntArray,
) -> None:
    """Each move changes what later points are close to, so the search tree grows as we go."""
    settled = 0
    for i in range(len(xy)):
        while born[settled] < born[i]:
            _insert(settled, xy, children, boxes, root_cell, cell)
            settled += 1
        gap = gaps[i]
        if settled == 0 or not gap >= 0:
            continue
        home_x, home_y = xy[i, 0], xy[i, 1]
        x, y, widest = home_x, home_y, -1.0
        for attempt in range(_TRIES):
            j = _closest(x, y, xy, children, boxes, stack)
            dx, dy = x - xy[j, 0], y - xy[j, 1]
            length = math.sqrt(dx * dx + dy * dy)
            if length > widest:
                xy[i, 0], xy[i, 1], widest = x, y, length
            # Going straight towards the closest point always works. Going away may meet another,
            # so that is tried once, and then spots on a widening spiral.
            if length >= gap > 0 or (attempt == 0 and length > 0):
                x, y = xy[j, 0] + dx * gap / length, xy[j, 1] + dy * gap / length
            else:
                radius, angle = gap * math.sqrt(attempt + 1), _GOLDEN_ANGLE * (attempt + i)
                x, y = home_x + radius * math.cos(angle), home_y + radius * math.sin(angle)
            dx, dy = x - home_x, y - home_y
            shift = math.sqrt(dx * dx + dy * dy)
            if shift > reach:
                x, y = home_x + dx * reach / shift, home_y + dy * reach / shift
            if length >= 0.999 * gap:
                if length > gap > 0:
                    xy[i, 0], xy[i, 1] = x, y
                break


@kernel
def _insert(
    i: int,
    xy: FloatArray,
    children: IntArray,
    boxes: FloatArray,
    root_cell: FloatArray,
    cell: FloatArray,
) -> None:
    """Add point i to a tree whose nodes are the points. Each halves its cell and keeps a box.

    Halving cells, unlike splitting at points, keeps the tree shallow when a run drifts one way.
    """
    for k in range(4):
        boxes[i, k], cell[k] = xy[i, k % 2], root_cell[k]
    node = 0
    for depth in range(_MAX_DEPTH):
        if node == i:
            return
        for k in range(2):
            if xy[i, k] < boxes[node, k]:
                boxes[node, k] = xy[i, k]
            if xy[i, k] > boxes[node, k + 2]:
                boxes[node, k + 2] = xy[i, k]
        axis = depth % 2
        middle = (cell[axis] + cell[axis + 2]) / 2
        side = 1 if xy[i, axis] > middle else 0
        cell[axis + 2 - 2 * side] = middle
        if children[node, side] < 0:
            children[node, side] = i
        node = children[node, side]


@kernel
def _closest(
    x: float, y: float, xy: FloatArray, children: IntArray, boxes: FloatArray, stack: IntArray
) -> int:
    """The tree's closest point to (x, y)."""
    closest, least = 0, math.inf
    stack[0], size = 0, 1
    while size:
        size -= 1
        node = stack[size]
        if _box_gap(x, y, boxes, node) >= least:
            continue
        dx, dy = x - xy[node, 0], y - xy[node, 1]
        if dx * dx + dy * dy < least:
            closest, least = node, dx * dx + dy * dy
        near, far = children[node, 0], children[node, 1]
        if near < 0 or (far >= 0 and _box_gap(x, y, boxes, far) < _box_gap(x, y, boxes, near)):
            near, far = far, near
        if far >= 0:
            stack[size] = far
            size += 1
        if near >= 0:
            stack[size] = near
            size += 1
    return closest


@kernel
def _box_gap(x: float, y: float, boxes: FloatArray, node: int) -> float:
    """Squared distance from (x, y) to a node's box."""
    dx = max(max(boxes[node, 0] - x, x - boxes[node, 2]), 0.0)
    dy = max(max(boxes[node, 1] - y, y - boxes[node, 3]), 0.0)
    return dx * dx + dy * dy
