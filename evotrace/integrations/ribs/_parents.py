"""The parents of an emitter's solutions, from the elites that it sampled."""

from typing import Any, NamedTuple

import numpy as np

from evotrace.model import IntArray, Parentage

_SAMPLING = ("EvolutionStrategyEmitter", "BayesianOptimizationEmitter")
_BREEDING = ("GaussianEmitter", "IsoLineEmitter", "GaussianOperator", "IsoLineOperator")


class Lineage(NamedTuple):
    """Of one emitter's batch. ``parents`` has a row for each child."""

    parentage: Parentage
    parents: IntArray | None = None


UNKNOWN = Lineage(Parentage.UNKNOWN)


def lineage_of(
    emitter: Any, method: str, count: int, samples: list[IntArray], probes: IntArray | None
) -> Lineage:
    """Tell it by whose ``ask`` or ``ask_dqd`` ran. That of a user's own class could do anything.

    Args:
        emitter: The emitter, just after that method.
        method: Its name.
        count: How many solutions it gave.
        samples: The ids of each sample of elites that it drew meanwhile.
        probes: The ids of the solutions whose gradients it has just been told.
    """
    kind = _built_in(emitter, method)
    if kind == "GeneticAlgorithmEmitter":
        kind = _built_in(vars(emitter)["_operator"], "ask")
    if kind in _SAMPLING or (kind, method) == ("GradientArborescenceEmitter", "ask_dqd"):
        return Lineage(Parentage.SAMPLED)
    is_gradient = kind in ("GradientArborescenceEmitter", "GradientOperatorEmitter")
    if is_gradient and method == "ask":
        if probes is None or len(probes) not in (1, count):
            return Lineage(Parentage.FOUNDER) if probes is not None else UNKNOWN
        return Lineage(Parentage.EXACT, np.broadcast_to(probes, count)[:, None])
    if not (is_gradient or kind in _BREEDING):
        return UNKNOWN
    if not samples:  # the archive is empty
        return Lineage(Parentage.FOUNDER)
    parents = np.concatenate(samples).reshape(-1, count).T
    return Lineage(Parentage.EXACT, parents) if parents.min() >= 0 else UNKNOWN


def _built_in(owner: Any, method: str) -> str | None:
    """The name of the class that defines the method, if that is one of pyribs' own."""
    function = getattr(type(owner), method)
    is_own = getattr(function, "__module__", "").startswith("ribs.")
    return function.__qualname__.partition(".")[0] if is_own else None
