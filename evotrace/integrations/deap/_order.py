"""Whether a run with several weights ranks by Pareto dominance, or compares them in turn."""

import functools
import sys
import threading
from collections.abc import Callable
from typing import Any

from evotrace.integrations.core import Patches

#: DEAP's functions that rank by dominance, or give every objective its say in another way.
PARETO = (
    "selNSGA2", "selNSGA3", "selSPEA2", "selTournamentDCD", "sortNondominated",
    "sortLogNondominated", "selLexicase", "selEpsilonLexicase", "selAutomaticEpsilonLexicase",
    "StrategyMultiObjective",
)  # fmt: skip
_IN_TURN = ("selTournament", "selDoubleTournament", "selRoulette", "selStochasticUniversalSampling")

_watching: "set[Order]" = set()
_patches, _lock = Patches(), threading.RLock()


class Order:
    """DEAP's selections are known by name. The user's own show in how they compare two fitnesses.

    Watching the comparisons is slow, so it lasts only until ``stop_watching``.
    """

    def __init__(self, weights: tuple[float, ...]) -> None:
        self.weights = weights
        self.dominates = self.compares = False

    @property
    def is_lexicographic(self) -> bool | None:
        return self.compares and not self.dominates if len(self.weights) > 1 else None

    def used(self, function: str, count: int) -> None:
        """One of DEAP's functions has chosen so many. A single best one may only be printed."""
        if function in PARETO:
            self.dominates = True
            self.stop_watching()
        elif function in _IN_TURN or (count > 1 and function in ("selBest", "selWorst")):
            self.compares = True

    def watch(self) -> None:
        with _lock:
            if len(self.weights) > 1 and not self.dominates and self not in _watching:
                _watching.add(self)
                if len(_watching) == 1:
                    for name in ("dominates", "__lt__", "__le__", "__gt__", "__ge__"):
                        _patches.wrap(sys.modules["deap.base"].Fitness, name, _watched)

    def stop_watching(self) -> None:
        with _lock:
            _watching.discard(self)
            if not _watching:
                _patches.undo()


def _watched(original: Callable[..., Any]) -> Callable[..., Any]:
    sign = "dominates" if original.__name__ == "dominates" else "compares"

    @functools.wraps(original)
    def compare(fitness: Any, /, *args: Any, **kwargs: Any) -> Any:
        if not str(sys._getframe(1).f_globals.get("__name__")).startswith("deap."):
            for order in _watching.copy():
                if order.weights == tuple(fitness.weights):
                    setattr(order, sign, True)
        return original(fitness, *args, **kwargs)

    return compare
