"""Where each variable's values lay in each generation, and when they stopped spreading."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evotrace.model import Column, FloatArray, IntArray, Run

_MOST_PERIODS = 100
_MEMBERS_PER_PERIOD = 200
_MOST_BINS = 40
# A variable is fixed while this share of the population is this near the last median, in ranges.
_BULK, _NARROW = 0.8, 0.05
# It must stay so for this share of the run.
_LEAST_STAY = 0.1


@dataclass(frozen=True, eq=False)
class Distribution:
    """One variable over the generations.

    Attributes:
        column: The variable.
        periods: The first generation of each period, then the number of generations.
        edges: The edges of its bins, in the unit of ``Column.positions``.
        shares: ``(bins, periods)`` the share of each period's members in each bin.
        spread: ``(periods,)`` 0 when the members agree, and about 1 when they fill its range.
        fixed_from: The generation from which most members stayed at one value, if they did.
        fixed_at: That value, in the unit of ``Column.numbers``.
    """

    column: Column = field(repr=False)
    periods: IntArray = field(repr=False)
    edges: FloatArray = field(repr=False)
    shares: FloatArray = field(repr=False)
    spread: FloatArray = field(repr=False)
    fixed_from: int | None
    fixed_at: float | None

    @property
    def fixed_value(self) -> Any:
        """``fixed_at`` as a number, or as the category that it stands for."""
        categories = self.column.categories
        return (
            categories[int(self.fixed_at)]
            if categories and self.fixed_at is not None
            else self.fixed_at
        )


def distributions_of(run: Run, columns: Iterable[Column]) -> dict[str, Distribution]:
    """From evenly spaced members of each period. Variables without a value are left out."""
    # A period of a (1+1) strategy needs several generations, or it would always look fixed.
    count = max(1, min(_MOST_PERIODS, run.n_generations, len(run.members) // 8))
    periods = np.arange(count + 1) * run.n_generations // count
    starts = np.append(0, run.members_end)[periods]
    sizes = np.diff(starts)[:, None]
    slots = np.arange(min(_MEMBERS_PER_PERIOD, sizes.max()))
    taken = np.minimum(sizes, len(slots))
    ids = run.members[starts[:-1, None] + slots % taken * sizes // taken]
    found = {}
    for column in columns:
        values = np.where(slots < taken, column.positions(ids), np.nan)
        if not np.isnan(values).all():
            found[column.name] = _distribution(column, periods, values, taken[:, 0])
    return found


def _distribution(
    column: Column, periods: IntArray, values: FloatArray, sizes: IntArray
) -> Distribution:
    low, high = column.extent
    low, high = min(low, np.nanmin(values)), max(high, np.nanmax(values))
    is_stepped = column.kind != "real" and not column.is_log
    if is_stepped:
        step = np.ceil((high - low + 1) / _MOST_BINS)
        edges = low - 0.5 + step * np.arange(np.ceil((high - low + 1) / step) + 1)
    else:
        pad = 0 if high > low else abs(low) / 20 or 0.5
        edges = np.linspace(low - pad, high + pad, _MOST_BINS + 1)
    rows, slots = np.nonzero(~np.isnan(values))
    bins = np.searchsorted(edges[1:-1], values[rows, slots], side="right")
    counts = np.bincount(bins * len(values) + rows, minlength=(len(edges) - 1) * len(values))
    shares = counts.reshape(-1, len(values)) / sizes

    ordered, present = np.sort(values, axis=1), np.bincount(rows, minlength=len(values))
    tail = (1 - _BULK) / 2
    first, middle, last = (
        ordered[np.arange(len(values)), (q * (present - 1)).round().astype(int)]
        for q in (tail, 0.5, 1 - tail)
    )
    near = 0 if column.kind in ("bit", "categorical") else _NARROW * (high - low)
    stays = (np.abs(values - middle[-1]) <= near).sum(axis=1) >= _BULK * np.maximum(present, 1)
    if column.kind in ("bit", "categorical"):
        commonest = shares.max(axis=0) * sizes / np.where(present, present, np.nan)
        spread = (1 - commonest) / (1 - 1 / max(2, len(shares)))
    else:
        spread = (last - first) / (_BULK * (high - low) or 1)
    # The stretch at the end in which it stayed, on balance, far more often than not.
    balance = np.cumsum(stays[::-1] - _BULK)[::-1]
    start = int(balance.argmax())
    if balance[start] <= 0 or len(values) - start < max(2, _LEAST_STAY * len(values)):
        return Distribution(column, periods, edges, shares, spread.clip(0, 1), None, None)
    since = int(periods[start])
    value = float(10 ** middle[-1] if column.is_log else middle[-1])
    return Distribution(column, periods, edges, shares, spread.clip(0, 1), since, value)
