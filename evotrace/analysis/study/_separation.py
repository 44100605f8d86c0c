"""Which feature tells the problems that one group wins from those that another does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from evotrace.analysis.study._pairs import Pairs
from evotrace.metrics.statistics import holm
from evotrace.model import FloatArray, IntArray

LEAST_FUNCTIONS = 4  # won by each of the two
_SHUFFLES = 1999
_LEAST_KNOWN = 0.75  # the other problems take the feature's median


@dataclass(frozen=True)
class Separation:
    """The best rule of one feature: ``above`` wins beyond the threshold, and ``below`` otherwise.

    Attributes:
        n_problems: Those on which one of the two beats the other.
        n_right: How many of them are foretold by a rule chosen without their function.
        n_by_majority: How many the more frequent winner wins.
        p_value: The share of shuffles of the winners that are foretold as well.
        p_adjusted: The same, corrected for all the pairs.
    """

    above: str
    below: str
    feature: str
    threshold: float
    n_problems: int
    n_right: int
    n_by_majority: int
    p_value: float
    p_adjusted: float = 1.0
    is_significant: bool = False


def separations(
    pairs: Pairs,
    labels: Sequence[str],
    features: Mapping[str, Mapping[str, float]],
    functions: Mapping[str, str],
    level: float,
    seed: int,
) -> list[Separation]:
    """A rule for each pair of groups that both win often enough.

    Args:
        pairs: Who wins where.
        labels: The groups.
        features: Each problem's features.
        functions: Each problem's function. Its dimensions are alike, so they are left out together.
        level: The accepted chance of any false claim.
        seed: For the shuffles.
    """
    found = []
    for a, b in combinations(labels, 2):
        record = pairs.record(a, b)
        sides = record.wins, record.losses
        if min(len({functions[name] for name in side}) for side in sides) < LEAST_FUNCTIONS:
            continue
        names = record.wins + record.losses
        columns = {
            key: np.array([features[name][key] for name in names]) for key in features[names[0]]
        }
        columns = {
            key: np.where(np.isfinite(x), x, np.median(known))
            for key, x in columns.items()
            if len(known := x[np.isfinite(x)]) >= _LEAST_KNOWN * len(x) and np.ptp(known)
        }
        if columns:
            folds = np.unique([functions[name] for name in names], return_inverse=True)[1]
            wins = np.repeat([1.0, -1.0], list(map(len, sides)))
            found.append(separate(a, b, columns, wins, folds, seed))
    return [
        replace(rule, p_adjusted=p, is_significant=p <= level and rule.n_right > rule.n_by_majority)
        for rule, p in zip(found, holm([rule.p_value for rule in found]).tolist(), strict=True)
    ]


def separate(
    a: str, b: str, columns: Mapping[str, FloatArray], wins: FloatArray, folds: IntArray, seed: int
) -> Separation:
    """Fit and validate one rule. ``wins`` is 1 where ``a`` wins, and -1 where ``b`` does."""
    table = np.array(list(columns.values()))
    outcomes = np.vstack([wins, _shuffled(wins, folds, seed)])
    right = np.zeros(len(outcomes), int)
    for fold in np.unique(folds):
        left_out = folds == fold
        feature, threshold, sign = _best_rules(table[:, ~left_out], outcomes[:, ~left_out])
        foretold = np.where(table[feature][:, left_out] > threshold[:, None], 1, -1) * sign[:, None]
        right += (foretold == outcomes[:, left_out]).sum(axis=1)
    feature, threshold, sign = _best_rules(table, wins[None])
    above, below = (a, b) if sign[0] > 0 else (b, a)
    majority = int(max((wins > 0).sum(), (wins < 0).sum()))
    p_value = float((right >= right[0]).mean())
    name = list(columns)[feature[0]]
    return Separation(
        above, below, name, float(threshold[0]), len(wins), int(right[0]), majority, p_value
    )


def _best_rules(table: FloatArray, outcomes: FloatArray) -> tuple[IntArray, FloatArray, FloatArray]:
    """For each row of outcomes: a feature, a threshold, and the outcome above it."""
    ordered = np.sort(table, axis=1)
    features = np.repeat(np.arange(len(table)), table.shape[1] - 1)
    thresholds = (ordered[:, :-1] / 2 + ordered[:, 1:] / 2).ravel()
    agreement = outcomes @ np.where(table[features] > thresholds[:, None], 1.0, -1.0).T
    # Of equally good rules, the one in the widest gap is the most likely to hold elsewhere.
    gaps = np.diff(ordered, axis=1) / np.maximum(np.ptp(ordered, axis=1, keepdims=True), 1e-300)
    best = (np.abs(agreement) + gaps.ravel()).argmax(axis=1)
    signs = np.where(agreement[np.arange(len(best)), best] < 0, -1.0, 1.0)
    return features[best], thresholds[best], signs


def _shuffled(wins: FloatArray, folds: IntArray, seed: int) -> FloatArray:
    """Outcomes that have nothing to do with the features, though a function's stay together."""
    rng, sizes = np.random.default_rng(seed), np.bincount(folds)
    shuffled = np.empty((_SHUFFLES, len(wins)))
    for size in np.unique(sizes):
        places = np.array([np.flatnonzero(folds == k) for k in np.flatnonzero(sizes == size)])
        order = rng.permuted(np.tile(np.arange(len(places)), (_SHUFFLES, 1)), axis=1)
        shuffled[:, places] = rng.permuted(wins[places][order], axis=2)
    return shuffled
