"""Watchers that turn calls of pymoo's operators into births."""

import functools
import sys
from itertools import compress
from operator import ne, not_
from typing import Any

import numpy as np

from evotrace.integrations.core import Watch
from evotrace.integrations.pymoo._births import (
    UNEXPLAINED,
    Birth,
    Births,
    as_list,
    exact,
    frozen,
    listening,
    note,
    snapshot,
)
from evotrace.model import Parentage
from evotrace.recording import Session


def crossover(
    session: Session, operator: Any, problem: Any, pop: Any, parents: Any = None, *_: Any, **__: Any
) -> Watch:
    """`Crossover.do` stacks all first children, then all second children, and so on."""
    with listening() as clues:
        children = yield
    note("children", children)
    matings, offspring = _matings(pop, parents), children.tolist()
    births = exact(matings, _name(operator)) * operator.n_offsprings
    is_crossed = clues["frame"][0].f_locals["cross"].tolist()
    for k in compress(range(len(matings)), map(not_, is_crossed)):
        mating = matings[k]
        for slot, row in enumerate(range(k, len(offspring), len(matings))):
            if operator.n_offsprings != len(mating):  # pymoo then copies parents at random
                slot = _slot_of_original(offspring[row], mating)
            births[row] = (mating[slot],), (), Parentage.EXACT
    session.state(Births).bred(offspring, births)


def crossover_frame(session: Session, *_: Any, **__: Any) -> Watch:
    """Only a local of `Crossover.do` says which matings failed the crossover probability."""
    note("frame", sys._getframe(2))
    yield


def differential_crossover(
    session: Session, operator: Any, problem: Any, pop: Any, parents: Any = None, *_: Any, **__: Any
) -> Watch:
    """`DEX` and `DEM` make one child of each mating, and never skip one."""
    children = yield
    session.state(Births).began(children, _matings(pop, parents), _name(operator))


def alteration(
    session: Session, operator: Any, problem: Any, pop: Any, *_: Any, **__: Any
) -> Watch:
    """Mutation and repair keep the individuals and replace their genomes."""
    inputs = as_list(pop)
    before = snapshot(inputs)
    result = yield
    births = session.state(Births)
    outputs = as_list(result)
    if result is not pop:  # inplace=False
        births.began(outputs, zip(inputs))
    births.changed(compress(outputs, map(ne, before, snapshot(outputs))), _name(operator))
    note("before", (outputs, before))


def sampling(session: Session, operator: Any, *_: Any, **__: Any) -> Watch:
    """The first population, or newcomers."""
    session.state(Births).sampled((yield), _name(operator))


def selection(session: Session, *_: Any, **__: Any) -> Watch:
    """Matings, for the algorithms that breed them without a `Crossover`."""
    note("matings", (yield))


def overrides_do(operator: Any) -> bool:
    """Whether `custom_operator` is needed."""
    return _has_foreign_do(type(operator))  # type: ignore[arg-type]


@functools.lru_cache(maxsize=32)
def _has_foreign_do(kind: type) -> bool:
    owner = next(base for base in kind.__mro__ if "do" in vars(base))
    return not owner.__module__.startswith("pymoo.")


def may_repair(operator: Any) -> bool:
    """pymoo calls its placeholder as often as a real repair."""
    return type(operator).__name__ != "NoRepair"


def custom_operator(
    session: Session, operator: Any, problem: Any, pop: Any, *_: Any, **kwargs: Any
) -> Watch:
    """An operator of the user's that overrides `do`, so that the watchers above may miss it."""
    kinds = {base.__name__ for base in type(operator).__mro__}
    births = session.state(Births)
    if "Sampling" in kinds:
        yield from sampling(session, operator)
    elif "Crossover" in kinds:
        children = yield
        matings = _matings(pop, kwargs.get("parents"))
        inputs = {id(parent) for mating in matings for parent in mating}
        unseen = [each for each in children if each not in births and id(each) not in inputs]
        if len(matings) == 1:
            births.began(unseen, matings * len(unseen), _name(operator))
        else:  # Its order of children is its own, and we do not guess.
            births.changed(unseen, _name(operator))
    elif kinds & {"Mutation", "Repair"}:
        individuals = as_list(pop)
        before, known = snapshot(individuals), births.look_up(individuals, UNEXPLAINED)
        yield
        rows = zip(individuals, before, snapshot(individuals), known, strict=True)
        unseen = [
            each for each, a, b, birth in rows if a != b and births.get(each, UNEXPLAINED) is birth
        ]
        births.changed(unseen, _name(operator))


def join_parts(births: Births, children: Any, matings: Any, parts: list[Any]) -> None:
    """Mixed variables are bred one type at a time, as temporary individuals in `parts`."""
    joined: list[Birth] = []
    for row in range(len(children)):
        steps = births.look_up((part[row] for part in parts), UNEXPLAINED)
        slot, index = divmod(row, len(matings))
        is_crossed = any(len(parents) > 1 for parents, _, _ in steps)
        parents = list(matings[index]) if is_crossed else [matings[index][slot]]
        names = dict.fromkeys(name for _, operators, _ in steps for name in operators)
        joined.append((parents, tuple(names), Parentage.EXACT))
    births.bred(as_list(children), joined)


def _name(operator: Any) -> str:
    return str(getattr(operator, "name", type(operator).__name__))


def _matings(pop: Any, parents: Any) -> list[tuple[Any, ...]]:
    return as_tuples(pop if parents is None else [pop[mating] for mating in parents])


def as_tuples(rows: Any) -> list[tuple[Any, ...]]:
    """Python reuses tuples, whereas a list per row would wake the garbage collector."""
    if isinstance(rows, np.ndarray) and rows.ndim == 2:
        return list(zip(*rows.T.tolist(), strict=True))
    return list(map(tuple, rows))


def _slot_of_original(copy: Any, mating: tuple[Any, ...]) -> int:
    genome = copy.X
    if genome.dtype == object:
        return snapshot(mating).index(frozen(genome))
    # The operator may have cast the parents to its own type.
    cast = [np.asarray(parent.X).astype(genome.dtype).tobytes() for parent in mating]
    return cast.index(genome.tobytes())
