"""Exact nearest-earlier search in many dimensions: a float32 matrix product as a filter.

The history is cut into tiles, newest first. A query skips a tile that the triangle inequality
puts too far away. Otherwise one product, taken about a point of that tile, bounds all its distances
from below, with a margin for every rounding error. The few points that pass are measured by direct
differences. In very many dimensions a sketch rules out most tiles before their product is taken.
"""

import math

import numpy as np
from numpy.typing import NDArray

from evotrace._jit import kernel
from evotrace.metrics._arrays import FloatArray, IntArray, offsets_of
from evotrace.metrics._metric import Nearest, search_in_blocks
from evotrace.metrics._sketch import Sketch
from evotrace.metrics._vector_kernels import all_pairs, manhattan_distance, squared_distance

Float32Array = NDArray[np.float32]

_TILE = 512
_SMALLEST_TILE = 48
_LANES = 64
_BLOCK = 4
_TILE_NUMBERS = 1 << 17
_NEARLY_ONE = 1 - 1e-11  # Allows for float64's own rounding.
_UNDERFLOW = 1e-30
_TINY = 1e-150


def product_search(
    x: FloatArray,
    scale: FloatArray,
    queries: IntArray,
    limits: IntArray,
    *,
    manhattan: bool = False,
    below: FloatArray | float = np.inf,
) -> Nearest:
    """For each query row, the squared distance to the closest row below its limit, and that row.

    A Manhattan distance is never below the Euclidean one, so the same bounds hold for it.
    A query with no squared distance under ``below`` gets the row -1.
    """
    n, width = int(limits[-1]), (x.shape[1] // _BLOCK + 1) * _BLOCK
    # Twice the bound on the relative error of a float32 dot product of rounded inputs.
    error = (width + 8) * 2.0**-23
    size = min(max(_TILE_NUMBERS // width // _LANES, 1) * _LANES, _TILE)  # A tile stays in cache.
    windows = (np.arange(start, min(start + size, n)) for start in range(0, n, size))
    tiles = [tile for ids in windows for tile in _cut(x, scale, ids, error)]
    order = np.concatenate([ids for ids, _ in tiles])
    offsets = offsets_of([len(ids) for ids, _ in tiles])
    radii = np.array([radius for _, radius in tiles])
    sketch = Sketch(x, scale, order, offsets) if Sketch.pays(x, queries, limits) else None

    def search(block: IntArray, block_limits: IntArray, found: Nearest) -> None:
        room = len(block) + _BLOCK
        left, cutoffs = np.zeros((room, width), np.float32), np.zeros(room, np.float32)
        right, bounds = _aligned(width * size).reshape(width, size), _aligned(_BLOCK * _TILE)
        to_last = all_pairs(x, scale, block[-1:], block, squared=True)[0]
        active, terms = np.empty(room, np.int64), np.empty((room, 2))
        best, neighbour = found
        floors = np.zeros((1, len(block))) if sketch is None else sketch.floors(block, block_limits)
        _search(
            x,
            scale,
            manhattan,
            error,
            order,
            offsets,
            radii,
            floors,
            block,
            block_limits,
            to_last,
            best,
            neighbour,
            active,
            terms,
            left,
            right,
            bounds,
            cutoffs,
        )

    # A sketch leaves each tile few queries, so it takes more of them to repay the tile's packing.
    return search_in_blocks(search, queries, limits, 1024 if sketch is None else 4096, below)


def _cut(
    x: FloatArray, scale: FloatArray, ids: IntArray, error: float
) -> list[tuple[IntArray, float]]:
    """Tiles of these ids, each with its radius about its last point.

    Points that sit in tight groups far apart (converged islands or niches) would all pass the
    filter together, so such a tile is split.
    """
    probes = np.array([len(ids) - 1, len(ids) // 3, 2 * len(ids) // 3, len(ids) // 2 - 1])
    distances = all_pairs(x, scale, ids[probes], ids, squared=True)
    from_last = distances[0]
    blurred = distances[1:] < 3 * math.sqrt(error) * from_last[probes[1:], None]
    if len(ids) <= _SMALLEST_TILE or np.count_nonzero(blurred) < 3 * 5:
        return [(ids, max(from_last.max(), _TINY))]
    near = from_last <= from_last.max() / 2
    return _cut(x, scale, ids[~near], error) + _cut(x, scale, ids[near], error)


def _aligned(size: int) -> Float32Array:
    """Zeros that start on a cache line, so that no vector load spans two."""
    spare = np.zeros(size + 16, np.float32)
    return spare[-spare.ctypes.data % 64 // 4 :][:size]


@kernel(fastmath={"contract"})
def _multiply(
    left: Float32Array, first: int, right: Float32Array, size: int, out: Float32Array
) -> None:
    """Four rows of left times right, into rows of ``_TILE`` numbers.

    Four by four factors fit in registers and the result stays in the first cache, which makes
    this faster than BLAS at these shapes.
    """
    for j in range(size):
        out[j] = out[_TILE + j] = out[2 * _TILE + j] = out[3 * _TILE + j] = 0
    a, b, c, d = left[first], left[first + 1], left[first + 2], left[first + 3]
    for block in range(len(right) // _BLOCK):
        k = block * _BLOCK
        a0, a1, a2, a3 = a[k], a[k + 1], a[k + 2], a[k + 3]
        b0, b1, b2, b3 = b[k], b[k + 1], b[k + 2], b[k + 3]
        c0, c1, c2, c3 = c[k], c[k + 1], c[k + 2], c[k + 3]
        d0, d1, d2, d3 = d[k], d[k + 1], d[k + 2], d[k + 3]
        for j in range(size if size < _TILE else _TILE):  # Shows that the rows do not overlap.
            p, q, r, s = right[k, j], right[k + 1, j], right[k + 2, j], right[k + 3, j]
            out[j] = out[j] + a0 * p + a1 * q + a2 * r + a3 * s
            out[_TILE + j] = out[_TILE + j] + b0 * p + b1 * q + b2 * r + b3 * s
            out[2 * _TILE + j] = out[2 * _TILE + j] + c0 * p + c1 * q + c2 * r + c3 * s
            out[3 * _TILE + j] = out[3 * _TILE + j] + d0 * p + d1 * q + d2 * r + d3 * s


@kernel(fastmath={"reassoc", "contract"})
def _search(
    x: FloatArray,
    scale: FloatArray,
    manhattan: bool,
    error: float,
    order: IntArray,
    offsets: IntArray,
    radii: FloatArray,
    floors: FloatArray,
    queries: IntArray,
    limits: IntArray,
    to_last: FloatArray,
    best: FloatArray,
    neighbour: IntArray,
    active: IntArray,
    terms: FloatArray,
    left: Float32Array,
    right: Float32Array,
    bounds: Float32Array,
    cutoffs: Float32Array,
) -> None:
    d = x.shape[1]
    for tile in range(len(radii) - 1, -1, -1):
        start, size = offsets[tile], offsets[tile + 1] - offsets[tile]
        if order[start] >= limits[-1]:
            continue
        floor, n_open = np.uint64(tile % len(floors)), 0
        for q in range(len(queries)):
            n_open += floors[floor, q] < best[q]
        if not n_open:
            continue
        centre, radius = order[start + size - 1], radii[tile]
        # A converging run's past surrounds its present, so a ball cannot exclude it. A hole can.
        hole = math.inf
        for j in range(size):
            total = squared_distance(x, scale, queries[-1], order[start + j])
            hole = total if total < hole else hole
        hole = math.sqrt(hole) * _NEARLY_ONE
        # With q and r taken from the centre and m = max(|q|, radius), left @ right is
        # (|r|² - 2 q·r) / (radius m), whose terms stay in float32's range at any scale.
        n_active = 0
        for q in range(len(queries)):
            if limits[q] <= order[start] or floors[floor, q] >= best[q]:
                continue
            reach, row = math.sqrt(best[q]), queries[q]
            if hole - to_last[q] > reach:
                continue
            norm = math.sqrt(squared_distance(x, scale, row, centre))
            if norm * _NEARLY_ONE - radius < reach:
                factor = 1 / (norm if norm > radius else radius)
                for k in range(d):
                    left[n_active, k] = (x[centre, k] - x[row, k]) * (2 * factor * scale[k])
                left[n_active, d] = radius * factor
                shift, unit = norm * (norm * _NEARLY_ONE - 2 * error * radius), factor / radius
                active[n_active], terms[n_active, 0], terms[n_active, 1] = q, shift, unit
                cutoffs[n_active] = (best[q] - shift) * unit + _UNDERFLOW
                n_active += 1
        for j in range(size if n_active else 0):
            total, row = 0.0, order[start + size - 1 - j]  # Newest first: it is likely closest.
            for k in range(d):
                step = (x[row, k] - x[centre, k]) * (scale[k] * (1 / radius))
                right[k, j] = step
                total += step * step
            right[d, j] = total * (1 - error)
        padded = (size + _LANES - 1) // _LANES * _LANES
        for first in range(0, n_active, _BLOCK):
            _multiply(left, first, right, padded, bounds)
            for i in range(first, first + _BLOCK if first + _BLOCK < n_active else n_active):
                q, line = active[i], np.uint64((i - first) * _TILE)
                passing = np.int32(0)
                for j in range(padded):
                    passing = np.int32(passing + (bounds[line + np.uint64(j)] <= cutoffs[i]))
                for j in range(size if passing else 0):
                    if bounds[line + np.uint64(j)] <= cutoffs[i]:
                        other = order[start + size - 1 - j]
                        if other < limits[q]:
                            if manhattan:
                                total = manhattan_distance(x, scale, queries[q], other)
                                total *= total
                            else:
                                total = squared_distance(x, scale, queries[q], other)
                            if total < best[q]:
                                best[q], neighbour[q] = total, other
                                cutoffs[i] = (total - terms[i, 0]) * terms[i, 1] + _UNDERFLOW
