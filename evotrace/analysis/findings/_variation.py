"""Operators that do not do their job."""

import re

import numpy as np

from evotrace._text import counted
from evotrace.analysis.findings import _needs
from evotrace.analysis.findings._facts import Facts
from evotrace.analysis.findings._finding import Finding
from evotrace.analysis.findings._rule import SYMPTOMS, rule
from evotrace.model import BoolArray, Parentage

MIN_USES = 50
MIN_PAIRS = 20
MAX_PAIRS = 200
# Operators that are meant to leave a genome as it is, or to change only a faulty one.
_MAY_IDLE = re.compile(
    r"cop(y|ies)|clon|reprod|elit|surviv|migra|^sel|repair|^no(crossover|mutation)|evaluat", re.I
)


@rule(_needs.operators, explains=SYMPTOMS)
def idle_operator(facts: Facts) -> Finding | None:
    """Every child that some operators made on their own is a copy of a parent."""
    run = facts.run
    # Crossing two equal genomes proves nothing.
    judged = _has_exact_parents(facts) & ((facts.n_parents == 1) | _has_unlike_parents(facts))
    codes, chains = run.operator_codes, run.operator_chains
    uses = np.bincount(codes[judged], minlength=len(chains))
    changed = np.bincount(codes[~facts.is_copy], minlength=len(chains))
    for code in sorted(np.flatnonzero((uses >= MIN_USES) & (changed == 0)), key=lambda c: -uses[c]):
        names = [name for name in chains[code] if not _MAY_IDLE.search(name)]
        children = np.flatnonzero(judged & (codes == code))
        if not names or (_may_be_crossover(facts, names) and facts.n_parents[children].max() < 2):
            continue
        named = " and ".join(map(facts.settings.named, names))
        return Finding(
            "idle_operator",
            run.born[children[0]],
            f"{named} never changed a genome: all {uses[code]:,} children that no other operator "
            "touched are copies of a parent.",
            {"children": uses[code]},
            "If the operator returns new individuals, keep what it returns. If it should work "
            "in place, assign to the genes (`child[:] = ...`) and not to the name. Then check "
            "that its rate and step size are above 0.",
            operator=" + ".join(names),
            place=facts.place_of(names[0]),
        )
    return None


def _may_be_crossover(facts: Facts, names: list[str]) -> bool:
    """A crossover that mates an individual with itself may be recorded with one parent."""
    codes, chains = facts.run.operator_codes, facts.run.operator_chains
    alone = np.array([set(chain) <= set(names) and bool(chain) for chain in chains])[codes]
    return bool((facts.n_parents[alone] > 1).any())


@rule(_needs.operators, _needs.need(lambda facts: facts.run.genomes.is_matrix), explains=SYMPTOMS)
def one_sided_crossover(facts: Facts) -> Finding | None:
    """Of two siblings, one takes genes from the other, which gets none in return."""
    run = facts.run
    ids = np.flatnonzero(_has_exact_parents(facts) & (facts.n_parents == 2))
    ids = ids[_has_unlike_parents(facts)[ids]]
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
        if len(run.operator_chains[code]) != 1 or len(pairs) < MIN_PAIRS or not is_lopsided.all():
            continue
        operator = run.operator_chains[code][0]
        return Finding(
            "one_sided_crossover",
            run.born[pairs[0]],
            f"{facts.settings.named(operator)} changed only one of its two children, in all of "
            f"{counted(len(pairs), 'pair')} that were checked. The other is a copy of a parent.",
            {"pairs": len(pairs)},
            "A slice of a numpy array is a view, so `a[i:j], b[i:j] = b[i:j], a[i:j]` copies one "
            "way only. Swap copies: `b[i:j].copy(), a[i:j].copy()`. If the genomes are not "
            "arrays, check that the second child is not built from the first, and is kept.",
            operator=operator,
            place=facts.place_of(operator),
        )
    return None


def _has_exact_parents(facts: Facts) -> BoolArray:
    return np.asarray((facts.run.parentage == Parentage.EXACT) & (facts.n_parents > 0))


def _has_unlike_parents(facts: Facts) -> BoolArray:
    children, genomes = np.flatnonzero(facts.n_parents > 1), facts.run.first_seen
    unlike = np.zeros(len(genomes), bool)
    unlike[children] = genomes[facts.parent(children)] != genomes[facts.parent(children, -1)]
    return unlike
