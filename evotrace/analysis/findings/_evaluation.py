"""Fitness that does not belong to its genome: stale, shared by a batch, or another's."""

from collections.abc import Iterator

import numpy as np

from evotrace._text import counted, number, percent
from evotrace.analysis.findings import _needs
from evotrace.analysis.findings._facts import EARLY, Facts, places, squared_distances
from evotrace.analysis.findings._finding import ENDINGS, Finding
from evotrace.analysis.findings._rule import SYMPTOMS, rule
from evotrace.model import FloatArray, IntArray, Mark, ObservationCode

# With a fitness that is not the genome's, these would judge the wrong numbers.
MISLED = (
    *ENDINGS,
    "noisy_fitness",
    "selection_reversed",
    "objective_ignored",
    "no_selection_pressure",
    "steps_too_large",
    "steps_too_small",
    "stuck_at_bounds",
    "lost_best",
)
MIN_STALE = 3
MIN_CHILDREN = 30
MIN_SWAPPED = 8
MIN_BATCH = 4
MIN_BATCHES = 3
# Batches are judged early, while their genomes are unlike: so many, of at most so many rows.
N_BATCHES = 12
MAX_BATCH_ROWS = 200
LIKENESS = 0.2

# Their sizes and their values.
_Batches = tuple[IntArray, FloatArray] | None
_ROWS = "Return a row for each genome: `np.column_stack([a, b])`, not `np.array([a, b])`."


@rule(explains=SYMPTOMS, rules_out=("noisy_fitness", "mismatched_fitness"))
def stale_fitness(facts: Facts) -> Finding | None:
    """Genomes changed and kept their old fitness."""
    run = facts.run
    stale = np.flatnonzero(run.marked(Mark.STALE))
    message = "changed after they were evaluated, and kept the fitness of their old genes."
    at_least = ""
    if len(stale) < MIN_STALE:
        stale = _inherited(facts)
        at_least = "At least " * (len(facts.fresh) > EARLY)
        message = "have new genes and exactly the fitness of older ones, so they seem not to have "
        message += "been evaluated."
    if not len(stale):
        return None
    operator = facts.chain_of_most(stale)
    place = facts.observed.place_of(operator)
    for seen in facts.observed.of(ObservationCode.FITNESS_KEPT)[:1]:
        operator, place = seen.operator, seen.place
    culprit = f" Most were made by {facts.settings.named(operator)}." if operator else ""
    how = " (`del child.fitness.values`)" if facts.settings.source == "deap" else ""
    return Finding(
        "stale_fitness",
        run.born[stale[0]],
        f"{at_least}{counted(len(stale), 'individual')} {message}{culprit}",
        {"stale": len(stale), "share": len(stale) / len(run), "first_id": stale[0]},
        f"After every change to a child's genes, discard its fitness{how} and evaluate it again. "
        "Until then selection ranks these children by values that are not theirs.",
        operator=operator,
        place=place,
    )


def _inherited(facts: Facts) -> IntArray:
    """New genomes whose fitness is an old one's far too often. A timed call is above suspicion."""
    run, fresh = facts.run, facts.fresh
    founders, children = np.split(fresh, [np.searchsorted(fresh, facts.first_id(1))])
    children = children[:EARLY]
    values = np.unique(run.rank[founders])
    if len(values) < max(10, 0.8 * len(founders)) or _needs.true_fitness(facts):
        return fresh[:0]
    children = children[np.isnan(run.seconds[children])]
    if len(children) >= 2 * MIN_CHILDREN and np.isin(run.rank[children], values).all():
        return children
    # Discrete genomes have many changes that are truly without effect.
    children = children[facts.n_parents[children] > 0]
    if run.space.kind != "real" or not len(children):
        return fresh[:0]
    same = run.rank[children] == run.rank[facts.parent(children)]
    same |= run.rank[children] == run.rank[facts.parent(children, -1)]
    codes = run.operator_codes[children]
    made, kept = np.bincount(codes), np.bincount(codes, same)
    is_guilty = ((kept == made) & (made >= MIN_CHILDREN))[codes]
    return children[is_guilty] if same[~is_guilty].sum() < 0.1 * (~is_guilty).sum() else fresh[:0]


@rule(_needs.true_fitness, explains=SYMPTOMS, rules_out=(*MISLED, "mismatched_fitness"))
def shared_fitness(facts: Facts) -> Finding | None:
    """Different genomes that were evaluated together got one value, batch after batch."""
    run = facts.run
    ids = facts.fresh[:EARLY]
    # Each generation's different genomes, of which a poor search makes few that are new.
    unlike = np.flatnonzero(facts.is_valid[:EARLY])
    keys = run.born[unlike] * len(run) + run.first_seen[unlike]
    unlike = unlike[np.unique(keys, return_index=True)[1]]
    names = (*run.objectives.names, *run.objectives.constraint_names)
    for name, column in zip(names, [*run.fitness.T, *run.constraints.T], strict=True):
        batches = _equal_in_a_row(facts, column[ids])
        batches = batches or _equal_by_generation(run.born[unlike], column[unlike])
        if batches is None:
            continue
        sizes, values = batches
        return Finding(
            "shared_fitness",
            0,
            f"Genomes that were evaluated together all got the same {name}: a batch of "
            f"{sizes[0]:,} got {number(values[0])}, the next {sizes[1]:,} got "
            f"{number(values[1])}, and so on.",
            {"batch_size": np.median(sizes), "batches": len(sizes)},
            "The objective must give one value for each genome. If it takes a whole batch, look "
            "for a sum or mean without `axis=1`, or `x[0]` in place of `x[:, 0]`. If it takes "
            "one genome, check that the loop passes each in turn.",
        )
    return None


def _equal_in_a_row(facts: Facts, column: FloatArray) -> _Batches:
    starts = np.flatnonzero(np.append(True, column[1:] != column[:-1]))[: N_BATCHES + 1]
    sizes = np.diff(starts, append=len(column))[:N_BATCHES]
    if len(sizes) < MIN_BATCHES or min(sizes[0], np.quantile(sizes, 0.25)) < MIN_BATCH:
        return None
    values = column[starts[:N_BATCHES]]
    # A plateau's value comes back, and an age or a generation's number rises evenly.
    if len(np.unique(values)) < len(values) or not np.ptp(np.diff(values)):
        return None
    is_too_long = np.median(sizes) > facts.per_generation(facts.is_new).max()
    return None if facts.run.n_recorded_generations and is_too_long else (sizes, values)


def _equal_by_generation(born: IntArray, column: FloatArray) -> _Batches:
    """Here a value may come back: on a plateau, it would change within a generation too."""
    generations, starts, sizes = np.unique(born, return_index=True, return_counts=True)
    judged = np.flatnonzero((generations > 0) & (sizes >= MIN_BATCH))[:N_BATCHES]
    values = column[starts[judged]]
    if np.isnan(values).any() or np.count_nonzero(np.diff(values)) < MIN_BATCHES - 1:
        return None
    is_even = not np.ptp(np.diff(values) / np.diff(generations[judged]))
    if (
        is_even
        or (np.maximum.reduceat(column, starts) > np.minimum.reduceat(column, starts))[judged].any()
    ):
        return None
    return sizes[judged], values


@rule(_needs.true_fitness, _needs.one_search, explains=SYMPTOMS, rules_out=MISLED)
def mismatched_fitness(facts: Facts) -> Finding | None:
    """The right values were computed, and handed to the wrong genomes."""
    run = facts.run
    return (
        _reshaped(facts)
        or _transposed(facts, run.fitness, "objectives")
        or _transposed(facts, run.constraints, "constraints")
        or _swapped(facts)
    )


def _reshaped(facts: Facts) -> Finding | None:
    for seen in facts.observed.of(ObservationCode.RESHAPED):
        return Finding(
            "mismatched_fitness",
            0,
            f"`{seen.operator}` was transposed in {seen.times:,} of {seen.chances:,} batches: it "
            "had a column for each genome. The library reshapes it without turning it, which "
            "gives the values to the wrong genomes.",
            {"batches": seen.times, "checked": seen.chances},
            _ROWS,
            place=seen.place,
        )
    return None


def _transposed(facts: Facts, table: FloatArray, what: str) -> Finding | None:
    """Like genomes have like values only if each batch's table is read the other way round."""
    run, width = facts.run, table.shape[1]
    if width < 2 or not run.n_recorded_generations:
        return None
    ends = run.born_end[: min(N_BATCHES, run.n_recorded_generations)]
    batches = [ids for ids in np.split(np.arange(ends[-1]), ends[:-1]) if len(ids) >= MIN_BATCH]
    if not batches or width > MAX_BATCH_ROWS:
        return None
    stored, turned = np.zeros((2, ends[-1], width))
    for ids in batches:
        stored[ids] = np.column_stack([places(column) for column in table[ids].T])
        turned[ids] = np.column_stack([places(row) for row in table[ids].reshape(width, -1)])
    for a, b in _relatives(facts, batches):
        as_stored, as_turned = (12 * np.mean(each[a] * each[b]) for each in (stored, turned))
        if as_turned > max(LIKENESS, 4 / np.sqrt(len(a)), 3 * as_stored):
            return Finding(
                "mismatched_fitness",
                0,
                f"The table of {what} seems to be transposed. Similar genomes have unrelated "
                f"values as it stands (correlation {as_stored:.2f}), and similar ones if each "
                f"batch is read the other way round ({as_turned:.2f}).",
                {"correlation": as_stored, "correlation_transposed": as_turned},
                _ROWS,
            )
    return None


def _relatives(facts: Facts, batches: list[IntArray]) -> Iterator[tuple[IntArray, IntArray]]:
    """Pairs of like genomes: children and parents, and then neighbours within a batch."""
    ids = np.concatenate(batches)
    if len(children := ids[facts.n_parents[ids] > 0]):
        yield children, facts.parent(children)
    if facts.run.genomes.is_matrix:
        samples = [batch[:MAX_BATCH_ROWS] for batch in batches]
        distances = (squared_distances(facts.vectors(ids) / facts.widths) for ids in samples)
        nearest = [ids[each.argmin(axis=1)] for ids, each in zip(samples, distances, strict=True)]
        yield np.concatenate(samples), np.concatenate(nearest)


def _swapped(facts: Facts) -> Finding | None:
    """Repeated genomes get other values, yet no new ones, as they would under noise."""
    run = facts.run
    again = np.flatnonzero(~facts.is_new & facts.is_valid & run.evaluated)
    differing = again[run.rank[again] != run.rank[facts.first_scored[again]]]
    if len(differing) < max(MIN_SWAPPED, len(again) / 10):
        return None
    # Each genome's true value went to someone in the generation in which it first came.
    first_born = np.full(len(run), run.n_generations)
    np.minimum.at(first_born, run.rank, run.born)
    values = np.bincount(first_born, minlength=run.n_generations + 1)[:-1]
    genomes = facts.per_generation(facts.is_new)
    # Where many genomes tie anyway, noise brings no new values either.
    ties = genomes.sum() - values.sum()
    if (values > genomes).any() or ties > min(genomes.sum() / 5, len(differing) / 4):
        return None
    return Finding(
        "mismatched_fitness",
        run.born[differing[0]],
        f"{percent(len(differing) / len(again))} of the repeated genomes got a different fitness "
        "from the first time. This is not noise, which would bring new values: these are the "
        "values of other genomes.",
        {"repeats": len(again), "differing": len(differing)},
        "Pair each result with the genome that it was computed from. Look for a `zip` over two "
        "different lists, a sort of only one of them, or a pool that returns results out of order.",
    )
