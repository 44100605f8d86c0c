"""Whether larger or smaller fitness is better, from which individuals are chosen to breed."""

import itertools

import numpy as np

from evotrace.model import FloatArray

#: In standard errors of what chance would give.
_CLEAR, _CERTAIN, _MARGIN = 3.0, 8.0, 1.0
_MOST_JUDGED = 200
_MOST_GENERATIONS = 500


class Direction:
    """Tests each way of reading the objectives: do those that are better by it breed more?"""

    def __init__(self, width: int) -> None:
        signs = list(itertools.product((-1, 1), repeat=width if width <= 4 else 1))
        self._signs = np.array(signs) * np.ones(width, int)
        self._n_joint = len(signs)
        if width > 1:  # or one value is the fitness, and the others are just returned with it
            self._signs = np.vstack(
                [self._signs, np.eye(width, dtype=int), -np.eye(width, dtype=int)]
            )
        self._sums, self._variances = np.zeros((2, len(self._signs)))
        self._generations = 0
        self.is_settled = False

    def add(self, fitness: FloatArray, matings: FloatArray) -> None:
        """One generation's candidates, and how often each was bred from."""
        is_valid = ~np.isnan(fitness).any(axis=1)
        step = -(-len(fitness) // _MOST_JUDGED)
        fitness, matings = fitness[is_valid][::step], matings[is_valid][::step]
        if len(fitness) < 2:
            return
        weights = matings - matings.mean()
        for k, signs in enumerate(self._signs):
            gains = fitness[:, signs != 0] * signs[signs != 0]
            is_as_good = (gains[:, None] >= gains).all(axis=2)
            merit = is_as_good.sum(axis=1) - is_as_good.sum(axis=0)
            self._sums[k] += weights @ merit
            # That of the sum over all ways of dealing out the matings.
            self._variances[k] += (weights @ weights) * (merit @ merit) / (len(merit) - 1)
        self._generations += 1
        is_certain = self._scores().max() >= _CERTAIN and self.maximize is not None
        self.is_settled = is_certain or self._generations >= _MOST_GENERATIONS

    @property
    def maximize(self) -> list[bool] | None:
        """For each objective; None if the evidence is not clear."""
        scores = self._scores()[: self._n_joint]
        second, best = np.argsort(scores)[-2:]
        is_clear = scores[best] >= max(_CLEAR, scores[second] + _MARGIN)
        return (self._signs[best] > 0).tolist() if is_clear else None

    @property
    def sole_fitness(self) -> int | None:
        """The one of several values that explains the choice of parents clearly better than all."""
        scores = self._scores()
        joint, alone = scores[: self._n_joint], scores[self._n_joint :]
        if not len(alone) or alone.max() < max(
            _CLEAR, 1.05 * joint.max(), 1.7 * np.sort(alone)[-2]
        ):
            return None
        return int(alone.argmax() % self._signs.shape[1])

    def _scores(self) -> FloatArray:
        return self._sums / np.sqrt(np.maximum(self._variances, 1e-9))
