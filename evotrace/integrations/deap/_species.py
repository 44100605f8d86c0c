"""Individuals of one class and one kind of fitness. Each run has one species."""

import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from evotrace.integrations.deap._genomes import attributes, container_of, copier_for

_NUMBERS = frozenset({float, int, np.float64})


def are_same(these: Any, those: Any) -> bool:
    """Whether two rows of numbers are equal, NaN included."""
    return bool(these == those) or np.array_equal(these, those, equal_nan=True)


class Species:
    """What its individuals have in common.

    Attributes:
        is_swarm: Whether they are particles, by DEAP's convention of a ``speed``.
        has_varied: Whether an operator has been given one, or one has gone stale.
        rewraps: Whether the program has made a new individual of genes that it already had.
        is_edited: Whether genes have changed between an operator and the end of an evaluation.
    """

    def __init__(self, name: str, container: str, is_constrained: bool, *weights: float) -> None:
        self.key = name, container, is_constrained, *weights
        self.weights, self.is_constrained = weights, is_constrained
        self.copier = copier_for(container)
        self.is_swarm = self.has_varied = self.rewraps = self.is_edited = False

    @staticmethod
    def key_of(individual: Any) -> tuple[Any, ...]:
        """Unpickling makes new classes, so they are told by their names."""
        fitness = individual.fitness
        name = " ".join(kind.__name__ for kind in (*type(individual).__mro__[:2], type(fitness)))
        is_constrained = "constraint_violation" in attributes(fitness)
        return name, container_of(individual), is_constrained, *map(float, fitness.weights)

    def meet(self, individual: Any) -> None:
        self.is_swarm = "speed" in attributes(individual) or "speed" in vars(type(individual))
        if self.copier.freeze is not None:  # it learns how deep a copy must be
            self.copier.freeze(self.copier.copy(individual))

    def values_of(self, result: Any) -> tuple[float, ...] | None:
        """An objective's result as a tuple, or None if it is not one number per weight."""
        if type(result) is tuple and _NUMBERS.issuperset(map(type, result)):
            is_usual = len(result) == len(self.weights) and all(-1e300 < x < 1e300 for x in result)
            if is_usual:
                return result
        is_row = hasattr(type(result), "__len__") and getattr(result, "ndim", None) != 0
        items = result if is_row else (result,)
        if len(items) != len(self.weights) or isinstance(items, dict | str | set):
            return None
        values = []
        for item in items:
            if hasattr(item, "item") and math.prod(getattr(item, "shape", ())) == 1:
                item = item.item()
            if hasattr(type(item), "__len__") or not hasattr(type(item), "__float__"):
                return None
            is_huge = isinstance(item, int) and abs(item) > sys.float_info.max  # GP reaches these
            values.append((math.inf if item > 0 else -math.inf) if is_huge else float(item))
        return tuple(values)

    def unweighted(self, wvalues: Sequence[Any]) -> tuple[float, ...]:
        pairs = zip(self.values_of(wvalues) or (), self.weights, strict=True)
        return tuple(value / weight if weight else math.nan for value, weight in pairs)
