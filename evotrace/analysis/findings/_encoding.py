"""Children that break a rule which every founder kept."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from evotrace._text import number, percent
from evotrace.analysis._spacing import evenly
from evotrace.analysis.findings import _needs
from evotrace.analysis.findings._facts import MAX_VARIABLES, Facts
from evotrace.analysis.findings._finding import Finding
from evotrace.analysis.findings._rule import SYMPTOMS, rule
from evotrace.model import Array, BoolArray, IntArray

MIN_FOUNDERS = 8
MIN_BROKEN = 5
SAMPLE_VALUES = 200_000
# Mending a value by clipping or reflection may leave it this share of the range outside.
ROUNDING = 1e-9


class Encoding(NamedTuple):
    """What the founders are, what a child that is not looks like, and how to keep to it."""

    description: str
    fault: str
    is_broken: Callable[[Array], BoolArray]
    advice: str
    operator: str | None = None  # only its children are judged


# mealpy searches every type of variable as reals, and decodes them for the objective.
@rule(
    _needs.need(lambda facts: facts.settings.source != "mealpy"),
    _needs.one_search,
    explains=(*SYMPTOMS, "invalid_fitness", "infeasible"),
)
def broken_encoding(facts: Facts) -> Finding | None:
    """Founders are permutations, bits, whole numbers or in bounds, and their children are not."""
    run, start = facts.run, facts.first_id(1)
    size = run.space.n_variables
    if not size or run.space.kind in ("bit", "permutation") or start == len(run):
        return None
    most = max(SAMPLE_VALUES // min(size, MAX_VARIABLES), 100)
    founders = evenly(np.flatnonzero(facts.is_new[:start]), most)
    if len(founders) < MIN_FOUNDERS or (first := _rows(facts, founders)) is None:
        return None
    # The earliest children show which operator is to blame, before the fault is inherited.
    later = np.arange(start, len(run))
    children = np.append(later[: most // 2], evenly(later[most // 2 :], most // 2))
    for encoding in _encodings(facts, first):
        rows = _rows(facts, children)
        broken = children[:0] if rows is None else children[encoding.is_broken(rows)]
        if encoding.operator:
            broken = broken[(facts.made_by(encoding.operator) & ~facts.is_copy)[broken]]
        if len(broken) < MIN_BROKEN:
            continue
        operator = encoding.operator or _culprit(facts, children, broken)
        culprit = f" {facts.settings.named(operator)} makes them." if operator else ""
        return Finding(
            "broken_encoding",
            run.born[broken[0]],
            f"The first generation's genomes are {encoding.description}, but "
            f"{percent(len(broken) / len(children))} of the children checked {encoding.fault}, "
            f"starting with individual {broken[0]}.{culprit}",
            {"share": len(broken) / len(children), "first_id": broken[0]},
            encoding.advice,
            operator=operator,
            place=facts.observed.place_of(operator),
        )
    return None


def _rows(facts: Facts, ids: IntArray) -> Array | None:
    """Genomes as a matrix of numbers or of names, if they form one."""
    if facts.run.genomes.is_matrix:
        return facts.genes(ids)
    genomes = facts.run.genomes[ids]
    are_names = (isinstance(g, list | tuple) and set(map(type, g)) == {str} for g in genomes)
    return np.array(genomes) if all(are_names) else None


def _encodings(facts: Facts, founders: Array) -> Iterator[Encoding]:
    items = np.sort(founders[0])
    is_ordering = len(np.unique(items)) >= max(4, len(items) / 2)
    if is_ordering and (np.sort(founders) == items).all():
        yield Encoding(
            f"orderings of the same {len(items):,} items",
            "repeat some items or lack others",
            lambda rows: np.asarray((np.sort(rows) != items).any(axis=1)),
            "Use operators that are made for orderings, such as ordered or partially matched "
            "crossover, and inversion or swap mutation. Or repair each child before you "
            "evaluate it.",
        )
    if founders.dtype.kind == "U":
        return
    if np.isin(founders, (0, 1)).all():
        yield Encoding(
            "bits",
            "hold other values than 0 and 1",
            lambda rows: np.asarray(~np.isin(rows, (0, 1)).all(axis=1)),
            "Use operators that are made for bits, such as uniform crossover and bit flips.",
        )
    # A variable that starts at one value may just have been given a round one.
    whole = (founders % 1 == 0).all(axis=0) & (founders != founders[0]).any(axis=0)
    if whole.any() and facts.run.space.kind == "real":
        which = "" if whole.all() else f" in {_name(facts, int(whole.argmax()))}"
        yield Encoding(
            f"whole numbers{which}",
            "hold fractions there" if which else "hold fractions",
            lambda rows: np.asarray((rows[:, whole] % 1 > 0).any(axis=1)),
            "Use operators that are made for integers, or round each child. If the objective "
            "rounds them or takes fractions, this is no fault.",
        )
    yield from _flipped(facts, founders)
    yield from _within_bounds(facts, founders)


def _flipped(facts: Facts, founders: Array) -> Iterator[Encoding]:
    """A bit flip turns any other number into 0."""
    numbers = ~np.isin(founders, (0, 1)).all(axis=0)
    # pymoo flips only the bits among variables of several types.
    if facts.settings.source == "pymoo" and not numbers.all():
        return
    used = {name for chain in facts.run.operator_chains for name in chain}
    for flip in sorted(used & {"mutFlipBit", "BitflipMutation", "BFM"}):
        yield Encoding(
            "numbers other than bits",
            "have had some set to 0 or 1 by a bit flip",
            lambda rows: np.asarray((rows[:, numbers] == 0).any(axis=1)),
            "A bit flip suits only 0 and 1. Use a mutation that draws from each variable's range, "
            "such as a uniform one for integers or a Gaussian one for reals.",
            flip,
        )


def _within_bounds(facts: Facts, founders: Array) -> Iterator[Encoding]:
    """Straying is no fault while a penalty deals with it, so the best itself must be outside."""
    space = facts.run.space
    if space.lower is None or space.upper is None:
        return
    lower, upper = space.lower[facts.variables], space.upper[facts.variables]
    slack = np.nan_to_num(ROUNDING * (upper - lower), posinf=0)

    def outside(rows: Array) -> BoolArray:
        return np.asarray((rows < lower - slack) | (rows > upper + slack))

    best = facts.genes(np.array([facts.run.best()]))[0]
    if outside(best).any() and not outside(founders).any():
        k = int(outside(best).argmax())
        yield Encoding(
            "within the bounds",
            f"are not (the best has {_name(facts, k)} at {number(float(best[k]))})",
            lambda rows: np.asarray(outside(rows).any(axis=1)),
            "Clip each child to the bounds before you evaluate it, or use bounded operators. If "
            "the bounds are only where the search starts, this is no fault.",
        )


def _name(facts: Facts, column: int) -> str:
    return facts.run.space.name_of(int(facts.variables[column]))


def _culprit(facts: Facts, children: IntArray, broken: IntArray) -> str | None:
    """The shortest chain of operators that often broke a child of sound parents."""
    run = facts.run
    children = children[
        (facts.n_parents[children] > 0) & (run.born[children] == run.born[broken[0]])
    ]
    codes = run.operator_codes[np.intersect1d(children, broken)]
    if not len(codes):
        return None
    chains = [set(run.operator_chains[code]) for code in np.unique(codes)]
    common = set.intersection(*chains)
    if len(common) > 1:  # Leave out those that also worked alone, and did no harm.
        others = np.setdiff1d(run.operator_codes[children], codes)
        common -= {name for code in others for name in run.operator_chains[code]}
    ordered = [name for name in run.operator_chains[codes[0]] if name in common]
    return " + ".join(ordered) or facts.chain_of_most(broken[:MIN_BROKEN])
