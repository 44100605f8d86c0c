"""Watchers that turn calls of operators into births."""

import functools
import sys
from collections.abc import Iterable
from itertools import compress
from operator import ne, not_
from typing import Any

import numpy as np

from evotrace.integrations.core import Function, Watch, around
from evotrace.integrations.pymoo._births import UNEXPLAINED, Birth, Births, exact, listening, note
from evotrace.integrations.pymoo._description import is_pymoos, name_of
from evotrace.integrations.pymoo._individuals import as_list, genes, genes_of
from evotrace.integrations.pymoo._layouts import Layouts
from evotrace.integrations.pymoo._mistakes import Mistakes
from evotrace.integrations.pymoo._search import current_owner
from evotrace.model import ObservationCode, Parentage
from evotrace.recording import Session


def is_no_placeholder(operator: Any) -> bool:
    """pymoo calls its placeholders as often as real operators."""
    return type(operator).__name__ not in ("NoRepair", "NoMutation", "NoCrossover")


def crossover(
    session: Session,
    operator: Any,
    problem: Any = None,
    pop: Any = (),
    parents: Any = None,
    *_: Any,
    **__: Any,
) -> Watch:
    with listening() as notes:
        result = yield
    note("children", result)
    births, name, mistakes = session.state(Births), name_of(operator), _mistakes(session, problem)
    for frame in notes["frames"]:
        if _cross(births, operator, name, frame.f_locals, mistakes) is result:
            return
    # An override of `do`. It may hand back parents, or the children of another operator.
    children, matings = as_list(result), _matings(pop, parents)
    given = {parent for mating in matings for parent in mating}
    if not (new := [each for each in children if each not in births and each not in given]):
        return
    order: Any = range(len(children))  # these DEX and DEM make one child of each mating
    if not (is_pymoos(operator.do) or is_pymoos(operator.do, "pymoode.")):
        order = matings and session.state(Layouts).matings_of(operator, matings, children)
    if order:
        families = dict(zip(children, map(matings.__getitem__, order), strict=True))
        births.bred(new, exact(map(families.__getitem__, new), name))
    else:
        births.changed(new, name)
    if matings and mistakes:
        _count_new(mistakes, operator, name, new, matings)


def note_frame(get: Function) -> Function:
    """Only a local of `Crossover.do` says which matings failed the crossover probability."""

    @functools.wraps(get)
    def noting(*args: Any, **kwargs: Any) -> Any:
        note("frames", sys._getframe(1))
        return get(*args, **kwargs)

    return noting


def _cross(births: Births, operator: Any, name: str, names: Any, mistakes: Mistakes | None) -> Any:
    """`Crossover.do` stacks all first children, then all second children, and so on."""
    matings, children = as_tuples(names["pop"]), names["off"].tolist()
    is_crossed, each = names["cross"].tolist(), len(children) // len(matings)
    bred = exact(matings, name) * each
    for k in compress(range(len(matings)), map(not_, is_crossed)):
        mating = matings[k]
        for slot, row in enumerate(range(k, len(children), len(matings))):
            if each != len(mating):  # pymoo then copies parents at random
                slot = genes_of(names["X"][:, k]).index(genes_of([names["Xp"][row]])[0])
            bred[row] = (mating[slot],), (), Parentage.EXACT
    births.bred(children, bred)
    if mistakes is not None:
        crossed = list(compress(children, is_crossed * each))
        _count_new(mistakes, operator, name, crossed, compress(matings, is_crossed))
        if each == 2 and not is_pymoos(operator._do) and mistakes.wants_pairs(name):
            _count_lopsided(mistakes, name, crossed, list(compress(matings, is_crossed)))
    return names["off"]


def _count_lopsided(mistakes: Mistakes, name: str, children: list[Any], matings: list[Any]) -> None:
    """Swapping two views of an array changes one of them only."""
    keys = genes(children)
    for mating, *siblings in zip(matings, keys, keys[len(matings) :], strict=False):
        parents = genes(mating)
        if len(parents) == 2 and (new := sum(key not in parents for key in siblings)):
            mistakes.paired(name, is_lopsided=new == 1)


def _count_new(
    mistakes: Mistakes, operator: Any, name: str, children: list[Any], matings: Iterable[Any]
) -> None:
    """Children are compared with parents only until one differs, as that takes time."""
    changed, is_chance = len(children), True
    if mistakes.has_changed_nothing(name):
        families = [set(genes(mating)) for mating in matings]
        changed = len(set(genes(children)).difference(*families))
        is_chance = any(len(family) > 1 for family in families)
    mistakes.applied(operator, name, changed, is_chance)


def mutation(
    session: Session, operator: Any, problem: Any = None, pop: Any = (), *_: Any, **__: Any
) -> Watch:
    return _alteration(session, operator, problem, as_list(pop), is_repair=False)


def repair(
    session: Session, operator: Any, problem: Any = None, pop: Any = (), *_: Any, **__: Any
) -> Watch:
    return _alteration(session, operator, problem, as_list(pop), is_repair=True)


def _alteration(
    session: Session, operator: Any, problem: Any, inputs: list[Any], is_repair: bool
) -> Watch:
    """Mutation and repair usually keep the individuals, and replace their genomes."""
    births, is_pymoos_own, may_be_idle = session.state(Births), is_pymoos(operator.do), is_repair
    is_explained = is_repair or all(map(births.__contains__, inputs))
    if not is_explained and (owner := current_owner(session)):  # they may be copies of members
        with session.lock:
            owner.search.link(inputs, to_members=True)
    before, known = genes(inputs), [] if is_pymoos_own else births.look_up(inputs)
    outputs = as_list((yield))
    changed = list(dict.fromkeys(compress(inputs, map(ne, before, genes(inputs)))))
    if known:  # an override may have left the work to another operator
        same = {
            each for each, birth in zip(inputs, known, strict=True) if births.get(each) is birth
        }
        is_delegated, changed = not same.issuperset(changed), [x for x in changed if x in same]
        may_be_idle |= is_delegated
    if outputs != inputs:
        given = set(inputs)
        new = [each for each in outputs if each not in given and each not in births]
        order: Any = range(len(outputs))  # pymoo's own, with inplace=False
        if new and not is_pymoos_own:
            order = session.state(Layouts).matings_of(operator, list(zip(inputs)), outputs)
        source = dict(zip(outputs, order or (), strict=False))
        if source:
            births.bred(new, exact((inputs[source[each]],) for each in new))
        old = set(before)
        changed += [each for each, key in zip(new, genes(new), strict=True) if key not in old]
        may_be_idle |= not new
    name = name_of(operator)
    if changed:
        births.changed(changed, name)
    if mistakes := _mistakes(session, problem):
        mistakes.applied(operator, name, len(changed), is_chance=bool(inputs) and not may_be_idle)


def sampling(session: Session, operator: Any, *_: Any, **__: Any) -> Watch:
    """The first population, or newcomers."""
    session.state(Births).sampled((yield), name_of(operator))


def note_matings(select: Function) -> Function:
    """For the algorithms that breed them without a `Crossover`."""

    @functools.wraps(select)
    def noting(*args: Any, **kwargs: Any) -> Any:
        note("matings", matings := select(*args, **kwargs))
        return matings

    return noting


def count_missing(breed: Function) -> Function:
    """A mating tries a hundred times for children that are no duplicates, unless told otherwise."""
    watched = around(breed, _mating, "pymoo")

    @functools.wraps(breed)
    def choosing(*args: Any, **kwargs: Any) -> Any:
        return (breed if "n_max_iterations" in kwargs else watched)(*args, **kwargs)

    return choosing


def _mating(
    session: Session, breeder: Any, problem: Any, pop: Any, n_offsprings: int, *_: Any, **__: Any
) -> Watch:
    if mistakes := _mistakes(session, problem):
        missing = n_offsprings - len((yield))
        operator = vars(breeder).get("mutation")
        name = name_of(operator) if hasattr(operator, "do") else None
        mistakes.count(ObservationCode.NO_NEW_GENOMES, name, operator, missing, n_offsprings)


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


def as_tuples(rows: Any) -> list[tuple[Any, ...]]:
    """Python reuses tuples, whereas a list per row would wake the garbage collector."""
    if isinstance(rows, np.ndarray) and rows.ndim == 2:
        return list(zip(*rows.T.tolist(), strict=True))
    return list(map(tuple, rows))


def _matings(pop: Any, parents: Any) -> list[tuple[Any, ...]]:
    """As a crossover is given them: rows of individuals, or a population and rows of indices."""
    if np.ndim(parents) == 2 and np.asarray(parents).dtype.kind in "iu":
        members = as_list(pop)
        return [tuple(members[k] for k in row) for row in parents]
    rows = as_list(pop)
    return (
        as_tuples(rows) if all(isinstance(row, list | tuple | np.ndarray) for row in rows) else []
    )


def _mistakes(session: Session, problem: Any) -> Mistakes | None:
    """The counts of the search that is breeding whole genomes after its first generation."""
    owner = current_owner(session)
    is_breeding = owner and owner.search.problem is problem and owner.search.rows.members
    return owner.search.mistakes if owner and is_breeding else None
