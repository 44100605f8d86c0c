"""Uniform random search in a run's space, as far as the run tells what that space is."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evotrace.metrics._arrays import Array, IntArray, offsets_of, place_of_items, take_rows
from evotrace.metrics._genes import Genes
from evotrace.metrics._records import fields_of
from evotrace.metrics._stored_rows import StoredRows
from evotrace.metrics._structure import Structure, take_tokens
from evotrace.model import Tokens
from evotrace.model.tokens import SET

Draw = Callable[[np.random.Generator, int], Array | Tokens]


@dataclass(frozen=True)
class RandomGenomes:
    """A source of random genomes.

    Attributes:
        draw: Makes that many genomes; None when the space has no uniform distribution.
        note: What was assumed about the space, or why there is no source.
    """

    draw: Draw | None
    note: str | None = None


def random_genomes(genes: Genes, *, are_orderings: bool) -> RandomGenomes:
    """The random search that a run's exploration is compared with."""
    if are_orderings or genes.space.kind == "permutation":
        return RandomGenomes(_shuffles(genes))
    if not isinstance(genes.values, Tokens):
        return _random_rows(genes, genes.values)
    if what := {"tree": "Trees have", "text": "Long text has"}.get(genes.space.kind):
        return RandomGenomes(None, f"{what} no uniform random search to compare with.")
    if genes.opening < 2:
        return RandomGenomes(None, "One first genome does not tell what the space is.")
    opening = Structure(take_tokens(genes.values, np.arange(genes.opening)))
    if genes.space.kind == "set":
        note = "Random search draws sets of the first generation's sizes from its members."
        return RandomGenomes(_random_sets(opening), note)
    if genes.space.kind == "mixed":
        note = "Random search draws each field from its values or range in the first generation."
        return RandomGenomes(_random_leaves(opening, fields_of(opening)), note)
    note = "Random search fills the first generation's shapes with random items of its kind."
    leaves = np.flatnonzero((opening.arities == 0) & ~opening.is_container & (opening.depths >= 0))
    return RandomGenomes(_random_leaves(opening, [leaves]), note)


def _shuffles(genes: Genes) -> Draw:
    values = genes.values

    def draw(rng: np.random.Generator, n: int) -> Array | Tokens:
        if not isinstance(values, Tokens):
            items = np.tile(np.sort(genes.rows(slice(1))[0]), (n, 1))
            return rng.permuted(items, axis=1).reshape(n, *values.shape[1:])
        source = np.tile(np.arange(values.ends[0]), (n, 1))
        source[:, 1:] = rng.permuted(source[:, 1:], axis=1)  # The container's token stays first.
        ends = np.arange(1, n + 1) * values.ends[0]
        return Tokens(
            values.codes[source.ravel()], values.values[source.ravel()], ends, values.symbols
        )

    return draw


def _random_rows(genes: Genes, values: Array | StoredRows) -> RandomGenomes:
    kind, shape, dtype = genes.space.kind, values.shape[1:], values.dtype
    if kind == "bit":
        return RandomGenomes(
            lambda rng, n: rng.integers(2, size=(n, *shape), dtype=bool).astype(dtype)
        )
    low, high, is_guessed = genes.box
    if (low == high).all():
        return RandomGenomes(
            None,
            "The run has no bounds and its first generation is one point, so there is no space "
            "for random search to fill. Pass bounds to trace().",
        )
    if kind == "integer":
        low, high = np.ceil(low), np.floor(high) + 1

    def draw(rng: np.random.Generator, n: int) -> Array:
        x = rng.random((n, len(low)))
        x *= high - low
        x += low
        return (np.floor(x) if kind == "integer" else x).reshape(n, *shape)

    note = "Without bounds, random search fills the extent of the first generation."
    return RandomGenomes(draw, note if is_guessed else None)


def _random_leaves(opening: Structure, pools: list[IntArray]) -> Draw:
    """Copy genomes of the first generation, and draw each leaf afresh from its pool."""
    tokens = opening.tokens
    pool_of = np.full(len(tokens.codes), len(pools))
    choices, spans = [], np.full((len(pools), 2), np.nan)
    is_whole = np.zeros(len(pools), bool)
    for k, pool in enumerate(pools):
        pool_of[pool] = k
        choices.append(pool[np.unique(opening.labels[pool], return_index=True)[1]])
        numbers = tokens.values[pool[opening.is_number[pool]]]
        numbers = numbers[np.abs(numbers) < 1e140]
        # Numbers that seldom repeat are a sample of a range, not a list of the choices.
        if 2 * len(np.unique(numbers)) > len(numbers):
            is_whole[k] = (numbers == np.rint(numbers)).all()
            spans[k] = numbers.min(), numbers.max() + is_whole[k]
    starts, every_choice = offsets_of(list(map(len, choices))), np.concatenate(choices)

    def draw(rng: np.random.Generator, n: int) -> Tokens:
        source, offsets = take_rows(opening.offsets, rng.integers(len(opening), size=n))
        here = np.flatnonzero(pool_of[source] < len(pools))
        pool = pool_of[source[here]]
        source[here] = every_choice[rng.integers(starts[pool], starts[pool + 1])]
        codes, values = tokens.codes[source], tokens.values[source]
        is_ranged = opening.is_number[source[here]] & ~np.isnan(spans[pool, 0])
        here, pool = here[is_ranged], pool[is_ranged]
        fresh = rng.uniform(*spans[pool].T)
        values[here] = np.where(is_whole[pool], np.floor(fresh), fresh)
        return Tokens(codes, values, offsets[1:], tokens.symbols)

    return draw


def _random_sets(opening: Structure) -> Draw:
    tokens = opening.tokens
    sizes = opening.arities[opening.offsets[:-1]]
    cuts = np.append(
        np.flatnonzero((opening.depths == 0) | (opening.depths == 1)), len(tokens.codes)
    )
    # Cut so that each set's head and each of its members is a value of its own.
    pieces = Tokens(tokens.codes, tokens.values, cuts[1:], tokens.symbols)
    is_member = opening.depths[cuts[:-1]] == 1
    members = {key: i for i, key in enumerate(pieces.keys()) if is_member[i]}
    universe = np.fromiter(members.values(), np.int64, len(members))

    def draw(rng: np.random.Generator, n: int) -> Tokens:
        counts = rng.choice(sizes, n)
        slots = offsets_of(counts + 1)
        chosen = np.zeros(slots[-1], np.int64)
        chosen[place_of_items(slots) > 0] = universe[_subsets(rng, len(universe), counts)]
        source, offsets = take_rows(cuts, chosen)
        codes, values, heads = tokens.codes[source], tokens.values[source], offsets[slots]
        codes[heads[:-1]], values[heads[:-1]] = SET, counts
        return Tokens(codes, values, heads[1:], tokens.symbols)

    return draw


def _subsets(rng: np.random.Generator, size: int, counts: IntArray) -> IntArray:
    """So many different numbers below the size for each count, end to end."""
    if size > 8 * counts.mean():
        return np.concatenate([rng.choice(size, count, replace=False) for count in counts.tolist()])
    shuffled = rng.permuted(np.tile(np.arange(size), (len(counts), 1)), axis=1)
    return np.asarray(shuffled[np.arange(size) < counts[:, None]])
