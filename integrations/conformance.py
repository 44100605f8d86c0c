"""What a framework must supply to be run through the conformance suite.

Put a list `CASES` in a file named `cases_<framework>.py`; `test_conformance.py` finds it.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from evotrace.model import Parentage

N_VARIABLES = 4
LOWER, UPPER = -5.0, 5.0
#: The keys of a dict genome.
NAMES = ("span", "chord", "twist", "sweep")


def point(genome) -> tuple[float, ...]:
    """The numbers of a vector, or of a dict genome."""
    return tuple(map(float, map(genome.get, NAMES) if isinstance(genome, Mapping) else genome))


def cost(x, centre=1.0) -> float:
    """The function that a plain case minimises."""
    return float(np.sum((np.array(point(x)) - centre) ** 2))


def limits(x) -> list[float]:
    """The two constraints of a constrained case, met when at most 0. They exclude the optimum."""
    first, second, *_ = point(x)
    return [first - 0.5, -second - 4.0]


@dataclass(frozen=True)
class Case:
    """One way to run an optimiser.

    Attributes:
        name: Shown in the test's id. It begins with the framework's name.
        optimise: Optimises the function that it is given, one point a call, over `N_VARIABLES`
            reals in [`LOWER`, `UPPER`]. It seeds itself, makes at least 40 evaluations in at least
            3 generations, and returns its result as an array or a tuple of arrays.
        parentage: What the individuals after the first generation may be marked as.
        sees_each_evaluation: False if values become visible only a generation at a time.
        has_generations: False if the framework has no populations.
        closes_its_run: False if nothing tells where one optimisation ends and the next begins.
        maximize: The direction of each objective. With several, the function returns a tuple.
        knows_direction: False if the direction must be given to `trace`.
        is_constrained: Whether it also hands `limits` to its framework.
        has_dict_genomes: Whether its genomes are dicts with the keys `NAMES`.
        has_bounds: Whether the framework is told the bounds, so that the run must have them.
        records_failures: Whether a call that raises gets a row, whose fitness is NaN.
        swallows_errors: Whether the framework scores a call that raises, and goes on.
        read: Gives the point that a stored genome stands for, if it is a tree or a network.
    """

    name: str
    optimise: Callable[[Callable], object]
    parentage: tuple[Parentage, ...] = (Parentage.EXACT,)
    sees_each_evaluation: bool = True
    has_generations: bool = True
    closes_its_run: bool = True
    maximize: tuple[bool, ...] = (False,)
    knows_direction: bool = True
    is_constrained: bool = False
    has_dict_genomes: bool = False
    has_bounds: bool = False
    records_failures: bool = False
    swallows_errors: bool = False
    read: Callable[[object], tuple[float, ...]] = point

    def fitness(self, x) -> float | tuple[float, ...]:
        """What the case optimises. Each objective is best at a point of its own."""
        values = [(-1 if up else 1) * cost(x, 1.0 - 2 * k) for k, up in enumerate(self.maximize)]
        return values[0] if len(values) == 1 else tuple(values)
