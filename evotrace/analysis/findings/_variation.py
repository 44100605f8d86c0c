"""Operators that do not do their job."""

import re
from collections.abc import Iterator
from itertools import chain

import numpy as np

from evotrace._text import counted
from evotrace.analysis.findings import _needs
from evotrace.analysis.findings._facts import EARLY, Facts
from evotrace.analysis.findings._finding import Finding
from evotrace.analysis.findings._rule import SYMPTOMS, rule
from evotrace.model import BoolArray, IntArray, ObservationCode

MIN_USES = 50
# Of the calls that a trace has checked: so many must show the mistake, and this share.
MIN_CALLS = 20
MIN_PROOFS = 5  # of a mistake that chance cannot imitate
NEARLY_ALL = 0.95
MIN_PAIRS = 20
MAX_PAIRS = 200
# Operators that are meant to leave a genome as it is, or to change only a faulty one.
_MAY_IDLE = re.compile(r"cop(y|ies)|clon|reprod|elit|surviv|migra|^sel|repair|evaluat", re.I)
_NONE = re.compile(r"no_?(cross|mut)", re.I)
# What follows from too little variation. The faults of a mutation that does act are its own.
_LESS_VARIATION = set(SYMPTOMS) - {"unsuited_mutation", "steps_too_large"}
# The operators, the generation, the proof in words, and in numbers.
_Idle = tuple[list[str], int, str, dict[str, float]]


@rule(explains=_LESS_VARIATION)
def result_dropped(facts: Facts) -> Finding | None:
    """An operator returns new genomes, and the program uses none of them."""
    for seen in facts.observed.of(ObservationCode.DROPPED, MIN_PROOFS, NEARLY_ALL):
        return Finding(
            "result_dropped",
            1,
            f"{facts.settings.named(seen.operator)} returns new genomes, and the program throws "
            f"them away: in {seen.times:,} of {counted(seen.chances, 'call')} that were checked, "
            "none was evaluated or varied further.",
            {"calls": seen.times, "checked": seen.chances},
            "Put what it returns among the offspring, as in `offspring[i], offspring[j] = "
            "mate(a, b)`; assigning to a loop's variable is not enough. Or let it work in place: "
            "`child[:] = ...`.",
            operator=seen.operator,
            place=seen.place,
        )
    return None


@rule(_needs.operators_or_calls, explains=SYMPTOMS)
def idle_operator(facts: Facts) -> Finding | None:
    """An operator's calls change nothing, or all the children that it made alone are copies."""
    dropped = facts.found("result_dropped")
    for names, generation, proof, evidence in chain(_only_copies(facts), _idle_calls(facts)):
        if dropped and dropped.operator in names:
            continue
        return Finding(
            "idle_operator",
            generation,
            f"{' and '.join(map(facts.settings.named, names))} never changed a genome: {proof}.",
            evidence,
            "If the operator makes new genomes, return those, and keep what it returns. If it "
            "should work in place, assign to the genes (`child[:] = ...`) and not to the name. "
            "Then check that its rate and step size are above 0.",
            operator=" + ".join(names),
            place=facts.observed.place_of(names[0]),
        )
    return None


def _may_idle(facts: Facts, name: str) -> bool:
    is_exempt = _MAY_IDLE.search(name) and not facts.settings.is_variation(name)
    return bool(is_exempt or _NONE.match(name))


def _is_changed(facts: Facts) -> BoolArray:
    """A child of parents that were never evaluated has nothing to be compared with."""
    return np.asarray(~facts.is_copy & (facts.n_parents > 0))


def _only_copies(facts: Facts) -> Iterator[_Idle]:
    run = facts.run
    codes, chains = run.operator_codes, run.operator_chains
    changed = np.bincount(codes[_is_changed(facts)], minlength=len(chains))
    for code in sorted(np.flatnonzero(changed == 0), key=lambda code: len(chains[code])):
        names = [name for name in chains[code] if not _may_idle(facts, name)]
        children = np.flatnonzero((codes == code) & facts.knows_parents)
        # Crossing two equal genomes proves nothing, and a run may record that as one parent.
        if facts.n_parents[children].max(initial=0) > 1:
            children = children[_have_unlike_parents(facts, children)]
        if names and len(children) >= MIN_USES:
            proof = f"all {len(children):,} children that no other operator touched are copies of "
            yield names, run.born[children[0]], f"{proof}a parent", {"children": len(children)}


def _idle_calls(facts: Facts) -> Iterator[_Idle]:
    """These also show an operator that never works alone."""
    run, settings = facts.run, facts.settings
    # One of pymoo's calls varies a whole generation.
    is_batched = settings.source == "pymoo" and len(run) - facts.first_id(1) >= MIN_USES
    made = {run.operator_chains[code] for code in np.unique(run.operator_codes[_is_changed(facts)])}
    for seen in facts.observed.of(ObservationCode.UNCHANGED, 1 if is_batched else MIN_CALLS, 1.0):
        name = seen.operator or ""
        # A toolbox holds other functions too, and only a sample of its calls is checked.
        is_operator = settings.source != "deap" or settings.is_variation(name)
        if is_operator and not _may_idle(facts, name) and (name,) not in made:
            proof = f"in {counted(seen.times, 'call')} that were checked, it left what it was given"
            yield [name], 1, f"{proof} as it was", {"calls": seen.times}


@rule(
    _needs.operators_or_calls,
    _needs.need(lambda facts: facts.run.genomes.is_matrix),
    explains=_LESS_VARIATION,
)
def one_sided_crossover(facts: Facts) -> Finding | None:
    """Of two siblings, one takes genes from the other, which gets none in return."""
    views = facts.observed.of(ObservationCode.NUMPY_VIEW, MIN_PROOFS, NEARLY_ALL)
    watched = ((each.operator, 1, each.times, each.chances) for each in views)
    for operator, generation, pairs, checked in chain(watched, _lopsided_siblings(facts)):
        return Finding(
            "one_sided_crossover",
            generation,
            f"{facts.settings.named(operator)} changed only one of its two children, in "
            f"{pairs:,} of {counted(checked, 'pair')} that were checked. The other is a copy of a "
            "parent.",
            {"pairs": pairs, "checked": checked},
            "A slice of a numpy array is a view, so `a[i:j], b[i:j] = b[i:j], a[i:j]` copies one "
            "way only. Swap copies: `b[i:j].copy(), a[i:j].copy()`. If the genomes are not "
            "arrays, check that the second child is not built from the first, and is kept.",
            operator=operator,
            place=facts.observed.place_of(operator),
        )
    return None


def _lopsided_siblings(facts: Facts) -> Iterator[tuple[str | None, int, int, int]]:
    run = facts.run
    ids = np.flatnonzero(facts.knows_parents & (facts.n_parents == 2))[:EARLY]
    ids = ids[_have_unlike_parents(facts, ids)]
    couples = np.sort([facts.parent(ids), facts.parent(ids, 1)], axis=0)
    are_siblings = (np.diff(couples) == 0).all(axis=0) & (np.diff(ids) == 1)
    are_siblings &= np.diff(run.operator_codes[ids]) == 0
    # In a longer row of children of one couple, it is not known which two belong together.
    are_siblings &= ~np.append(False, are_siblings[:-1]) & ~np.append(are_siblings[1:], False)
    firsts = ids[:-1][are_siblings]
    firsts = firsts[~(facts.is_copy[firsts] & facts.is_copy[firsts + 1])]
    for code in np.unique(run.operator_codes[firsts]):
        pairs = firsts[run.operator_codes[firsts] == code][:MAX_PAIRS]
        is_lopsided = facts.is_copy[pairs] | facts.is_copy[pairs + 1]
        if len(run.operator_chains[code]) == 1 and len(pairs) >= MIN_PAIRS and is_lopsided.all():
            yield run.operator_chains[code][0], run.born[pairs[0]], len(pairs), len(pairs)


def _have_unlike_parents(facts: Facts, children: IntArray) -> BoolArray:
    first, last = (facts.run.first_seen[facts.parent(children, index)] for index in (0, -1))
    return np.asarray(first != last)
