"""Fitness that varies by chance, and the best value that this flatters."""

import numpy as np

from evotrace._text import counted, number
from evotrace.analysis.findings import _needs
from evotrace.analysis.findings._facts import Facts, squared_distances
from evotrace.analysis.findings._finding import Finding
from evotrace.analysis.findings._rule import rule
from evotrace.analysis.findings._steps import in_units
from evotrace.analysis.findings._words import change, rough
from evotrace.model import FloatArray, IntArray

# Two values differ when rounding cannot explain it. That allows for single precision, unless
# so small a difference would matter in this run.
SINGLE_ROUNDING = 1e-5
DOUBLE_ROUNDING = 1e-12
NOTICEABLE_SHARE_OF_SPREAD = 1e-3

# Without repeats, the closest pairs among the last genomes stand in for them. They must be this
# close, as a share of the range, and differ nearly as much as pairs that are further apart.
MIN_GENOMES = 200
MAX_GENOMES = 400
N_PAIRS = 60
CLOSE = 0.005
FURTHER = 2.5
NEARLY = 0.6

_ADVICE = "Average several evaluations of each genome (four halve the noise) or enlarge the "
_ADVICE += "population."


def _can_compare(facts: Facts) -> bool:
    return not facts.is_new.all() or (facts.is_numeric and len(facts.fresh) >= 2 * MIN_GENOMES)


@rule(
    _needs.need(lambda facts: not facts.run.objectives.noisy),
    _needs.need(_can_compare, "No genome was evaluated twice."),
    _needs.true_fitness,
    _needs.one_search,
    explains=("stalled",),
)
def noisy_fitness(facts: Facts) -> Finding | None:
    """One genome got different values, or genomes that are all but equal did."""
    again = _repeats(facts)
    return _among_repeats(facts, again) if len(again) else _among_neighbours(facts)


def _repeats(facts: Facts) -> IntArray:
    is_repeat = ~facts.is_new & facts.run.evaluated
    return np.flatnonzero(is_repeat & facts.is_valid & facts.is_valid[facts.first_scored])


def _rounding(facts: Facts, halves: FloatArray) -> FloatArray:
    """The largest difference from each halved fitness that is no noise."""
    early = facts.run.fitness[facts.fresh[:200]] / 2
    spread, size = np.ptp(np.quantile(early, [0.25, 0.75], axis=0), axis=0), np.abs(halves)
    rounding = np.minimum(SINGLE_ROUNDING * size, NOTICEABLE_SHARE_OF_SPREAD * spread)
    return np.asarray(np.maximum(rounding, DOUBLE_ROUNDING * np.maximum(size, spread)))


def _among_repeats(facts: Facts, again: IntArray) -> Finding | None:
    run = facts.run
    values, earlier = run.fitness[again] / 2, run.fitness[facts.first_scored[again]] / 2
    gaps = np.abs(values - earlier)
    differs = gaps > _rounding(facts, earlier)
    noisy = differs.any(axis=1)
    if not noisy.any():
        return None

    objective = int(differs.sum(axis=0).argmax())
    rows = differs[:, objective]
    typical = 2 * float(np.median(gaps[rows, objective]))
    example = int(again[rows][0])
    original = int(facts.first_scored[example])
    which = f" in {run.objectives.names[objective]}" if run.objectives.count > 1 else ""
    return Finding(
        "noisy_fitness",
        run.born[again[noisy][0]],
        f"{noisy.sum():,} of {counted(len(again), 'repeated genome')} got a different fitness from "
        f"the first time, typically by {rough(typical)}{which}. Individuals {original} and "
        f"{example} are one genome, and it went "
        f"{change(run.fitness[original, objective], run.fitness[example, objective])}.",
        {"repeats": len(again), "differing": noisy.sum(), "typical_difference": typical},
        f"{_ADVICE} If the objective should be fixed, look for an unseeded generator or state "
        "that it keeps between calls. If the noise is expected, say so with trace(noisy=True).",
    )


def _among_neighbours(facts: Facts) -> Finding | None:
    """On a smooth landscape, differences in fitness shrink with the distance. Noise does not."""
    run = facts.run
    ids = facts.fresh[-min(len(facts.fresh) // 2, MAX_GENOMES) :]
    if not facts.is_numeric or len(ids) < MIN_GENOMES:
        return None
    halves = run.fitness[ids] / 2
    earlier, later = (_scatter(half) for half in np.array_split(halves, 2))
    is_steady = (later > NEARLY * earlier) & (later > np.median(_rounding(facts, halves), axis=0))
    if not is_steady.any():
        return None
    points = facts.vectors(ids) / facts.widths
    # Pressed against a constraint, genomes are close where it matters little and not where it does.
    is_steady &= _left_by_a_plane(points, halves) > NEARLY
    if run.violation[ids].any() or not is_steady.any():
        return None
    squares = squared_distances(points) / len(facts.widths)
    nearest, rows = squares.argmin(axis=1), np.arange(len(ids))
    pairs = np.flatnonzero((nearest[nearest] != rows) | (rows < nearest))  # each pair once
    pairs = pairs[np.argsort(squares[pairs, nearest[pairs]])[:N_PAIRS]]
    close = np.sqrt(np.median(squares[pairs, nearest[pairs]]))
    others = np.roll(rows, len(ids) // 3)
    is_far = np.sqrt(squares[rows, others]) >= FURTHER * close
    if not 0 < close < CLOSE or is_far.mean() < 0.25:
        return None
    near_gaps = np.median(np.abs(halves[pairs] - halves[nearest[pairs]]), axis=0)
    far_gaps = np.median(np.abs(halves - halves[others])[is_far], axis=0)
    is_noisy = is_steady & (near_gaps > NEARLY * far_gaps)
    if not is_noisy.any():
        return None
    objective = int(is_noisy.argmax())
    typical = 2 * float(near_gaps[objective])
    return Finding(
        "noisy_fitness",
        run.born[ids[0]],
        f"The {run.objectives.names[objective]} seems noisy. It differs by {rough(typical)} "
        f"between genomes whose variables are only {in_units(facts, close)} apart, and between "
        f"much more distant ones by {rough(2 * far_gaps[objective])}.",
        {"repeats": 0, "typical_difference": typical, "distance_share_of_range": close},
        "Evaluate one genome twice to be sure: a very rugged landscape looks the same. "
        f"{_ADVICE} If the noise is expected, say so with trace(noisy=True).",
    )


def _left_by_a_plane(points: FloatArray, values: FloatArray) -> FloatArray:
    """The share of each column's variance that no linear trend explains."""
    centred = np.nan_to_num((values - values.mean(axis=0)) / values.std(axis=0))
    offsets = (points - points.mean(axis=0))[:, : len(points) // 4]
    fit, _, rank, _ = np.linalg.lstsq(offsets, centred, rcond=None)
    return np.asarray(((centred - offsets @ fit) ** 2).sum(axis=0) / (len(points) - rank))


def _scatter(values: FloatArray) -> FloatArray:
    return np.asarray(np.median(np.abs(values - np.median(values, axis=0)), axis=0))


def noise_size(facts: Facts) -> float:
    """By how much two evaluations of one genome typically differ, in the first objective."""
    run = facts.run
    if len(again := _repeats(facts)):
        gaps = run.fitness[again, 0] / 2 - run.fitness[facts.first_scored[again], 0] / 2
    else:  # The late genomes are the most alike, so this is an upper limit.
        gaps = np.diff(run.fitness[facts.fresh[-max(len(facts.fresh) // 10, 20) :], 0] / 2)
    return 2 * float(np.median(np.abs(gaps))) if len(gaps) else 0.0


# Under noise, evaluating again is useful, and a best that is lost may never have been good.
@rule(
    _needs.need(lambda facts: facts.is_noisy),
    _needs.finite_fitness,
    rules_out=("lost_best", "wasted_evaluations", "solved", "probably_solved"),
)
def lucky_best(facts: Facts) -> Finding | None:
    """The best of many noisy values is better than its genome deserves."""
    run = facts.run
    best = run.best()
    members = run.population(facts.n_populations - 1)
    members = members[facts.is_valid[members]]
    message = f"The fitness {facts.noise_verb} noisy, so the best values are also the luckiest, "
    message += "and their genomes will probably score worse next time."
    evidence: dict[str, float] = {"best_id": best}
    if not run.objectives.is_pareto and len(members) and facts.is_valid[best]:
        value, median = run.fitness[best, 0], 2 * np.median(run.fitness[members, 0] / 2)
        message += f" The best was {number(value)}, and the last population's median is "
        message += f"{number(median)}."
        evidence |= {"best": value, "last_median": median}
    return Finding(
        "lucky_best",
        run.born[best],
        message,
        evidence,
        "Do not report the best value as it stands. Evaluate the last population's better "
        "members several times each, and report the one with the best mean.",
    )
