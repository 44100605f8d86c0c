"""Which mating each child came from, when an operator overrides `do` and orders them itself."""

import math
from collections import defaultdict
from typing import Any

import numpy as np

from evotrace.integrations.pymoo._individuals import genome_of
from evotrace.recording import Session, as_matrix

# A sign test. Ten children that all agree pass it, and chance does so once in a thousand.
_STANDARD_DEVIATIONS = 3.1
_LEAST_AGREEMENT = 0.6  # four in five


class Layouts:
    """The evidence on each class of operator, for and against the two usual orders.

    A child speaks for an order if it lies nearer to the parents that this gives it than to those
    of another mating.
    """

    def __init__(self, session: Session) -> None:
        self._votes: dict[tuple[type, int], Any] = defaultdict(lambda: np.zeros(2, int))

    def matings_of(
        self, operator: Any, matings: list[Any], children: list[Any]
    ) -> list[int] | None:
        """Each child's mating, if the evidence is clear."""
        if len(matings) == 1:
            return [0] * len(children)
        each, rest = divmod(len(children), len(matings))
        offspring = as_matrix(list(map(genome_of, children)))
        parents = as_matrix([np.array(list(map(genome_of, mating))) for mating in matings])
        if rest or offspring is None or parents is None or parents.shape[2:] != offspring.shape[1:]:
            return None
        low, high = parents.min(axis=1).astype(float), parents.max(axis=1).astype(float)

        def distances(order: Any) -> Any:
            outside = np.maximum(low[order] - offspring, offspring - high[order]).clip(min=0)
            return outside.reshape(len(children), -1).sum(axis=1)

        rows, proven = np.arange(len(children)), []
        for number, order in enumerate((rows % len(matings), rows // each)):
            own, other = distances(order), distances((order + len(matings) // 2) % len(matings))
            votes = self._votes[type(operator), number]
            votes += (own < other).sum(), (own > other).sum()
            lead, total = votes[0] - votes[1], votes.sum()
            if lead > _STANDARD_DEVIATIONS * math.sqrt(total) and lead >= _LEAST_AGREEMENT * total:
                proven.append((lead, order.tolist()))
        return max(proven)[1] if proven else None
