"""Mutation that destroys more than it needs to."""

import numpy as np

from evotrace._text import percent
from evotrace.analysis._spacing import evenly
from evotrace.analysis.findings import _needs
from evotrace.analysis.findings._facts import MAX_VARIABLES, Facts, places
from evotrace.analysis.findings._finding import Finding
from evotrace.analysis.findings._rule import rule
from evotrace.model import Array, FloatArray

# Mutations that move single items of an ordering, and the library's own that reverses a stretch.
SCATTERING = {"mutShuffleIndexes": "mutInversion"}
MIN_ITEMS = 12
N_ORDERINGS = 300
# Neighbours must predict the fitness this well, and leave this share of the error that places do.
NEIGHBOUR_FIT = 0.5
ERROR_RATIO = 0.7

MIN_MUTANTS = 100
SHARE_OF_CHILDREN = 0.15
SUCCESS = 0.02
SHARE_OF_GAIN_LOST = 0.5
SHORTER = 0.2

_CONSEQUENCES = ("collapsed", "stuck_at_bounds", "converged", "stalled", "still_improving")


@rule(
    _needs.need(
        lambda facts: (
            facts.run.space.kind == "permutation"
            and MIN_ITEMS <= (facts.run.space.n_variables or 0) <= MAX_VARIABLES
            and not facts.run.objectives.is_pareto
        )
    ),
    _needs.need(
        lambda facts: len(facts.fresh) >= N_ORDERINGS, f"It takes {N_ORDERINGS} different genomes."
    ),
    _needs.true_fitness,
    explains=("steps_too_large", "wasted_evaluations", *_CONSEQUENCES),
)
def unsuited_mutation(facts: Facts) -> Finding | None:
    """The fitness depends on which items are neighbours, and the mutation scatters items."""
    used = [name for name in SCATTERING if facts.made_by(name).any()]
    if not used:
        return None
    ids = evenly(facts.fresh[: 4 * N_ORDERINGS], N_ORDERINGS)
    where = np.argsort(facts.genes(ids), axis=1)
    orderings, size = np.argsort(where, axis=1), where.shape[1]
    after = np.take_along_axis(orderings, (where + 1) % size, axis=1)
    before = np.take_along_axis(orderings, where - 1, axis=1)
    merit = places(facts.run.rank[ids])
    by_neighbours = _unexplained(_matches(after, after) + _matches(after, before), merit)
    by_places = _unexplained(_matches(where, where), merit)
    if not by_neighbours < min(1 - NEIGHBOUR_FIT, ERROR_RATIO * by_places):
        return None
    operator = used[0]
    changes = facts.settings.replaced([operator], SCATTERING[operator])
    return Finding(
        "unsuited_mutation",
        1,
        "As in a tour, the fitness depends on which items are neighbours: they explain "
        f"{percent(1 - by_neighbours)} of its variation, and the items' places only "
        f"{percent(max(1 - by_places, 0))}. {facts.settings.named(operator)} parts four pairs of "
        "neighbours with each swap.",
        {"explained_by_neighbours": 1 - by_neighbours, "explained_by_places": 1 - by_places},
        facts.settings.advice(changes, f"Use {SCATTERING[operator]} in its place.")
        + " Inversion reverses a stretch, which parts only two.",
        changes=changes,
        operator=operator,
        place=facts.observed.place_of(operator),
    )


def _matches(a: Array, b: Array) -> FloatArray:
    """For each row of a and each of b, the share of columns in which they agree."""
    a, b = a.astype(np.int16), b.astype(np.int16)
    return np.array([np.count_nonzero(b == row, axis=1) / len(row) for row in a])


def _unexplained(similarity: FloatArray, values: FloatArray) -> float:
    """The share of variance that kernel ridge regression misses, each value left out in turn."""
    inverse = np.linalg.inv(similarity + 0.01 * np.eye(len(values)))
    return float(np.mean((inverse @ values / inverse.diagonal()) ** 2) / values.var())


@rule(
    _needs.need(lambda facts: not facts.run.objectives.is_pareto and facts.run.genomes.is_matrix),
    _needs.operators,
    *_needs.PROGRESS,
    _needs.trend,
    explains=_CONSEQUENCES,
    rules_out=("steps_too_small",),
)
def steps_too_large(facts: Facts) -> Finding | None:
    """A mutation throws away most of what the search has gained, and next to never succeeds."""
    run = facts.run
    founders = facts.fresh[facts.fresh < facts.first_id(1)]
    late = facts.fresh[len(facts.fresh) // 2 :]
    late = late[facts.n_parents[late] > 0]
    names = {name for chain in run.operator_chains for name in chain}
    for operator in sorted(filter(facts.settings.is_mutation, names)):
        mutants = late[facts.made_by(operator)[late]]
        if len(founders) < 5 or len(mutants) < max(MIN_MUTANTS, SHARE_OF_CHILDREN * len(late)):
            continue
        parents = facts.parent(mutants)
        random, parent, child = (
            np.median(run.score[ids] / 2) for ids in (founders, parents, mutants)
        )
        success = float(np.mean(run.rank[mutants] < np.quantile(run.rank[parents], 0.25)))
        lost = (child - parent) / (random - parent)
        if not (parent < random and lost >= SHARE_OF_GAIN_LOST and success < SUCCESS):
            continue
        sample = evenly(np.arange(len(mutants)), MIN_MUTANTS)
        genes = facts.genes(mutants[sample])
        changed = genes != facts.genes(parents[sample])
        changed &= genes != facts.genes(facts.parent(mutants[sample], -1))
        changes = facts.settings.fewer_genes()
        if facts.is_numeric:
            changes |= facts.settings.scaled_steps(SHORTER)
        elif np.median(changed.sum(axis=1)) <= 2:
            continue  # no step can be smaller
        amount = "all" if lost >= 1 else percent(lost)
        return Finding(
            "steps_too_large",
            run.born[mutants[0]],
            f"A typical child of {facts.settings.named(operator)} differs from its parents in "
            f"{percent(changed.mean())} of its genes, and loses {amount} of their lead over the "
            f"first generation. {percent(success)} are as good as the better parents.",
            {"share_of_gain_lost": lost, "success_rate": success, "changed": changed.mean()},
            facts.settings.advice(changes, "Let a mutation change fewer genes, or by less.")
            + " A child should stay close enough to its parent to keep what was good in it.",
            changes=changes,
            operator=operator,
            place=facts.observed.place_of(operator),
        )
    return None
