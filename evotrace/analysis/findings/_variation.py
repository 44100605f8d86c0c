"""Operators that do not do their job."""

import re

import numpy as np

from evotrace._text import counted
from evotrace.analysis.findings import _needs
from evotrace.analysis.findings._facts import EARLY, Facts
from evotrace.analysis.findings._finding import Finding
from evotrace.analysis.findings._rule import SYMPTOMS, rule
from evotrace.model import BoolArray, IntArray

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
    codes, chains = run.operator_codes, run.operator_chains
    changed = np.bincount(codes[~facts.is_copy], minlength=len(chains))
    for code in sorted(np.flatnonzero(changed == 0), key=lambda code: len(chains[code])):
        names = [name for name in chains[code] if not _MAY_IDLE.search(name)]
        children = np.flatnonzero((codes == code) & facts.knows_parents)
        # Crossing two equal genomes proves nothing, and a run may record that as one parent.
        if facts.n_parents[children].max(initial=0) > 1:
            children = children[_have_unlike_parents(facts, children)]
        if not names or len(children) < MIN_USES:
            continue
        named = " and ".join(map(facts.settings.named, names))
        return Finding(
            "idle_operator",
            run.born[children[0]],
            f"{named} never changed a genome: all {len(children):,} children that no other "
            "operator touched are copies of a parent.",
            {"children": len(children)},
            "If the operator returns new individuals, keep what it returns. If it should work "
            "in place, assign to the genes (`child[:] = ...`) and not to the name. Then check "
            "that its rate and step size are above 0.",
            operator=" + ".join(names),
            place=facts.place_of(names[0]),
        )
    return None


@rule(_needs.operators, _needs.need(lambda facts: facts.run.genomes.is_matrix), explains=SYMPTOMS)
def one_sided_crossover(facts: Facts) -> Finding | None:
    """Of two siblings, one takes genes from the other, which gets none in return."""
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


def _have_unlike_parents(facts: Facts, children: IntArray) -> BoolArray:
    first, last = (facts.run.first_seen[facts.parent(children, index)] for index in (0, -1))
    return np.asarray(first != last)
