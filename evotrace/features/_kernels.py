"""The compiled loops. Points are columns, so that inner loops run along memory."""

import math

import numpy as np

from evotrace._jit import kernel
from evotrace.model import FloatArray, IntArray

# Rows of the sweep's state. The coordinates follow them.
RANK, N_BETTER, NEAREST, NEAREST_RANK, BETTER, BETTER_RANK, STEP, COORDINATES = range(8)
# Entries of the sweep's tally.
LOW, HIGH, TOTAL, ZERO, BELOW_LOW, UP_TO_LOW, UP_TO_HIGH, KEPT, TALLY_SIZE = range(9)


@kernel(fastmath={"contract"})
def _squares_to(
    columns: FloatArray, first_row: int, point: int, count: int, out: FloatArray
) -> None:
    """Squared distances from one column to the first ``count`` columns."""
    for j in range(count):
        out[j] = 0.0
    k = first_row
    while k + 5 <= columns.shape[0]:
        p0, p1, p2 = columns[k, point], columns[k + 1, point], columns[k + 2, point]
        p3, p4 = columns[k + 3, point], columns[k + 4, point]
        for j in range(count):
            a, b, c = columns[k, j] - p0, columns[k + 1, j] - p1, columns[k + 2, j] - p2
            d, e = columns[k + 3, j] - p3, columns[k + 4, j] - p4
            out[j] = out[j] + a * a + b * b + c * c + d * d + e * e
        k += 5
    while k < columns.shape[0]:
        p0 = columns[k, point]
        for j in range(count):
            a = columns[k, j] - p0
            out[j] += a * a
        k += 1


@kernel(fastmath={"reassoc"})
def _tally(squares: FloatArray, count: int, tally: FloatArray, kept: FloatArray) -> None:
    """Sum the distances, and keep the squares that lie strictly between LOW and HIGH."""
    low, high = tally[LOW], tally[HIGH]
    total, zero, below_low, up_to_low, up_to_high = 0.0, 0, 0, 0, 0
    for j in range(count):
        square = squares[j]
        total += math.sqrt(square)
        zero += square == 0
        below_low += square < low
        up_to_low += square <= low
        up_to_high += square <= high
    tally[TOTAL] += total
    tally[ZERO] += zero
    tally[BELOW_LOW] += below_low
    tally[UP_TO_LOW] += up_to_low
    tally[UP_TO_HIGH] += up_to_high
    if tally[KEPT] + count < kept.shape[0]:
        filled = np.uint64(tally[KEPT])
        for j in range(count):
            kept[filled] = square = squares[j]
            filled += np.uint64((square > low) & (square < high))
        tally[KEPT] = filled
    else:
        tally[KEPT] = np.inf


@kernel
def sweep(
    state: FloatArray,
    first_row: int,
    matrix: FloatArray,
    squares: FloatArray,
    tally: FloatArray,
    kept: FloatArray,
) -> None:
    """Walk the nearest-neighbour tour from the first point, seeing each pair exactly once.

    The distances from each stop to the unvisited points decide the next stop. The same
    distances update every point's nearest and nearest better point, and the tally. A visited
    point is swapped behind the unvisited ones, so the columns end in reverse order of the tour.
    Distances are squared, and come from ``matrix`` (indexed by rank) unless it is empty.
    """
    following, step = 0, 0.0
    for here in range(state.shape[1] - 1, -1, -1):
        for k in range(state.shape[0]):
            state[k, following], state[k, here] = state[k, here], state[k, following]
        state[STEP, here] = step
        if matrix.shape[0]:
            row = int(state[RANK, here])
            for j in range(here):
                squares[j] = matrix[row, int(state[RANK, j])]
        else:
            _squares_to(state, first_row, here, here, squares)
        if kept.shape[0]:
            _tally(squares, here, tally, kept)

        step, reach = np.inf, np.inf
        for j in range(here):
            square = squares[j]
            # The nearest better point is never closer than the nearest, so this rules out both.
            if square > reach and square > state[BETTER, j]:
                continue
            if square < step:
                following, step = j, square
            a, b = here, j
            for _ in range(2):
                rank = state[RANK, b]
                if square < state[NEAREST, a] or (
                    square == state[NEAREST, a] and rank < state[NEAREST_RANK, a]
                ):
                    state[NEAREST, a], state[NEAREST_RANK, a] = square, rank
                if rank < state[N_BETTER, a] and (
                    square < state[BETTER, a]
                    or (square == state[BETTER, a] and rank < state[BETTER_RANK, a])
                ):
                    state[BETTER, a], state[BETTER_RANK, a] = square, rank
                a, b = b, a
            reach = step if step > state[BETTER, here] else state[BETTER, here]


@kernel
def nearest_to_midpoints(
    columns: FloatArray,
    first_row: int,
    a: IntArray,
    b: IntArray,
    squares: FloatArray,
    out: IntArray,
) -> None:
    """The column nearest to the midpoint of each pair, but for the pair. The last is scratch."""
    count = columns.shape[1] - 1
    for pair in range(a.shape[0]):
        for k in range(columns.shape[0]):
            columns[k, count] = 0.5 * (columns[k, a[pair]] + columns[k, b[pair]])
        _squares_to(columns, first_row, count, count, squares)
        squares[a[pair]] = squares[b[pair]] = least = np.inf
        for j in range(count):
            if squares[j] < least:
                least = squares[j]
                out[pair] = j
