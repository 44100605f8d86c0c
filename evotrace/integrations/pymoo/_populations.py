"""An algorithm's population, which some keep elsewhere than in `pop`."""

from itertools import chain
from typing import Any

from evotrace.integrations.pymoo._description import is_a, is_pymoos
from evotrace.integrations.pymoo._individuals import as_list


def islands_of(algorithm: Any) -> list[list[Any]]:
    """Its members, island by island.

    pymoo puts the first individuals into `pop`. A wrapper, such as a surrogate-assisted algorithm,
    may never touch it again. Its members are then those of the algorithms that it holds, or else
    those of the archive to which it adds all that it is told.
    """
    members, state = as_list(algorithm.pop), vars(algorithm)
    if any(is_pymoos(kind, "pymoo.algorithms.") for kind in type(algorithm).__mro__):
        return [members]
    if any(each.data.get("n_iter") != 1 for each in members):
        return [members]
    held = [value for name, value in state.items() if name not in ("history", "archive")]
    inner = [
        as_list(each.pop)
        for value in held
        for each in (value if type(value) in (list, tuple) else [value])
        if is_a(each, "Algorithm") and each.is_initialized
        if type(each.problem) is type(algorithm.problem)
    ]
    everyone = {*members, *as_list(algorithm.off)}
    archives = (as_list(value) for value in held if everyone and is_a(value, "Population"))
    return inner or [next(filter(everyone.issubset, archives), members)]


def members_of(algorithm: Any) -> list[Any]:
    return list(chain.from_iterable(islands_of(algorithm)))
