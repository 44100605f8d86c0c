"""Each mistake is planted in one small loop, which is innocent without it."""

import itertools

import numpy as np
import pytest
from findings_runs import alarms, analysis_of, by_code, ga, populations, sphere

from evotrace.analysis.findings import ALARMS, REMARKS, unchecked
from evotrace.analysis.findings._rule import ARCHIVE_RULES, RULES
from evotrace.model import CaveatCode, Mark, Observation

CITIES = np.random.default_rng(0).random((20, 2))
COSTS = np.random.default_rng(0).random((20, 20))


def reals(rng):
    return rng.uniform(-5, 5, (30, 6))


def orderings(rng):
    return rng.random((30, 20)).argsort(axis=1)


def tour(x):
    return np.linalg.norm(CITIES[x] - CITIES[np.roll(x, 1, axis=1)], axis=2).sum(axis=1)


def assignment(x):
    return COSTS[np.arange(20), x].sum(axis=1)


def two(x):
    return np.column_stack([sphere(x), sphere(x + 4)])


def swap_tails(a, b):
    return np.r_[a[:3], b[3:]], np.r_[b[:3], a[3:]]


def swap_views(a, b):
    a[3:], b[3:] = b[3:], a[3:]
    return a, b


def nudge(x, rng):
    return x + rng.normal(0, 0.3, len(x))


def swap_two(x, rng):
    places = rng.choice(len(x), 2, replace=False)
    x[places] = x[places[::-1]]
    return x


def loop(
    f=sphere,
    *,
    first=reals,
    mate=swap_tails,
    mutate=nudge,
    name="mutate",
    cost=lambda y: y.reshape(len(y), -1).mean(axis=1),
    sizes=(30,) * 20,
    replace=True,
    stale=None,
    before=lambda recorder: None,
):
    """Each pair of children is crossed or mutated. ``stale`` marks mutants that keep a fitness."""

    def script(recorder):
        rng = np.random.default_rng(0)
        before(recorder)
        x = first(rng)
        y = f(x)
        ids = recorder.evaluated(x, y)
        recorder.generation(ids)
        for size in sizes:
            drawn = rng.integers(len(x), size=(size // 2, 2, 2))
            couples = np.take_along_axis(drawn, cost(y)[drawn].argmin(axis=2)[..., None], 2)[..., 0]
            crossed = np.repeat((rng.random(size // 2) < 0.5) & bool(mate), 2)
            children, parents = [], []
            for couple, cross in zip(couples, crossed[::2], strict=True):
                children += mate(*x[couple]) if cross else [mutate(each, rng) for each in x[couple]]
                parents += [ids[couple], ids[couple[::-1]]] if cross else [*ids[couple, None]]
            values, marks = f(np.array(children)), None
            if stale is not None:
                values = np.where(crossed, values, y[couples.ravel()])
                marks = np.where(crossed, 0, stale)
            names = np.where(crossed, "mate", name).tolist()
            new = recorder.evaluated(np.array(children), values, parents, names, marks=marks)
            if replace:
                x, y, ids = np.array(children), values, new
            recorder.generation(ids)

    return script


def declare(**facts):
    return lambda recorder: recorder.describe(**facts)


def dominance(y):
    return ((y[:, None] >= y).all(axis=2) & (y[:, None] != y).any(axis=2)).sum(axis=1)


AGES = itertools.count()
ROULETTE = declare(settings={"select": "selRoulette"})
PLANNED = np.round(30 * 0.96 ** np.arange(1, 40) / 2).astype(int) * 2
MISTAKES = {
    "marked stale": ("stale_fitness", loop(stale=Mark.STALE), '"mutate"'),
    "unmarked stale": ("stale_fitness", loop(stale=0), '"mutate"'),
    "no axis": ("shared_fitness", loop(lambda x: np.full(len(x), sphere(x).mean())), "axis=1"),
    "no axis, few values": (
        "shared_fitness",
        loop(lambda x: np.full(len(x), float(x[0, 0] > x[1, 0]))),
        "axis=1",
    ),
    "no axis in one objective": (
        "shared_fitness",
        loop(lambda x: np.column_stack([sphere(x), np.full(len(x), x.sum())])),
        "fitness_1",
    ),
    "transposed": (
        "mismatched_fitness",
        loop(lambda x: two(x).T.reshape(-1, 2), cost=dominance),
        "transposed",
    ),
    "sorted apart": ("mismatched_fitness", ga(lambda x: np.sort(sphere(x)), rate=0.1), "sort"),
    "not replaced": ("offspring_unused", loop(replace=False), "entered the population"),
    "two fewer": ("population_dwindles", loop(sizes=range(28, 2, -2)), "from 30 to 4"),
    "halved": ("population_dwindles", loop(sizes=[16, 8, 4, 2, 2]), "from 30 to 2"),
    "reversed": ("selection_reversed", loop(cost=np.negative), "Roulette"),
    "roulette": ("unsuited_selection", loop(cost=np.negative, before=ROULETTE), "minimises"),
    "first objective": ("objective_ignored", loop(two, cost=lambda y: y[:, 0]), '"fitness_1"'),
    "no ties": (
        "objective_ignored",
        loop(two, cost=lambda y: y[:, 0], before=declare(lexicographic=True)),
        "breaks ties",
    ),
    "idle crossover": ("idle_operator", loop(mate=lambda a, b: (a, b)), '"mate"'),
    "idle mutation": ("idle_operator", loop(mutate=lambda x, rng: x), '"mutate"'),
    "views": ("one_sided_crossover", loop(mate=swap_views), "view"),
    "cut orderings": ("broken_encoding", loop(tour, first=orderings, mutate=swap_two), '"mate"'),
    "nudged bits": ("broken_encoding", loop(first=lambda rng: reals(rng) > 0), '"mutate"'),
    "nudged integers": ("broken_encoding", loop(first=lambda r: reals(r).round()), "fractions"),
    "flipped reals": (
        "broken_encoding",
        loop(mutate=lambda x, rng: np.where(rng.random(6) < 0.2, x == 0, x), name="mutFlipBit"),
        "bit flip",
    ),
    "flipped digits": (
        "broken_encoding",
        loop(
            first=lambda rng: rng.integers(4, size=(30, 6)),
            mutate=lambda x, rng: np.where(rng.random(6) < 0.2, x == 0, x),
            name="mutFlipBit",
        ),
        "bit flip",
    ),
    "out of bounds": (
        "broken_encoding",
        loop(lambda x: sphere(x - 9), before=declare(bounds=(-5, 5))),
        "within the bounds",
    ),
    "shuffled tour": (
        "unsuited_mutation",
        loop(tour, first=orderings, mate=None, mutate=swap_two, name="mutShuffleIndexes"),
        "mutInversion",
    ),
}
INNOCENT = {
    "plain": loop(),
    "dominance": loop(two, cost=dominance),
    "weighted sum": loop(two),
    "an age": loop(lambda x: np.c_[sphere(x), np.full(len(x), next(AGES))]),
    "a tie-break": loop(
        lambda x: two(x) // [20, 1], cost=lambda y: y[:, 0], before=declare(lexicographic=True)
    ),
    "plateaus": loop(lambda x: sphere(x) // 5 + 1),
    "one cut": loop(sizes=[14] * 40),
    "planned shrinking": loop(sizes=PLANNED),
    "named copies": loop(mutate=lambda x, rng: x, name="reproduction", sizes=[30] * 5),
    "shuffled assignment": loop(
        assignment, first=orderings, mate=None, mutate=swap_two, name="mutShuffleIndexes"
    ),
}
BUGS = list(ALARMS)[: list(ALARMS).index("invalid_fitness")]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", MISTAKES)
def test_the_mistake_is_the_first_alarm(tmp_path, name):
    code, script, words = MISTAKES[name]
    first = analysis_of(tmp_path, script).findings[0]
    assert first.code == code
    assert words in str(first)


@pytest.mark.parametrize("name", INNOCENT)
def test_what_only_looks_like_a_mistake_is_let_be(tmp_path, name):
    assert not {*BUGS, "unsuited_mutation"} & set(alarms(analysis_of(tmp_path, INNOCENT[name])))


def test_every_code_has_a_rule_and_every_cause_is_shown_first():
    order = [*ALARMS, *REMARKS]
    assert set(RULES | ARCHIVE_RULES) == set(order)
    for code, rule in [*RULES.items(), *ARCHIVE_RULES.items()]:
        assert set(rule.rules_out) <= set(order)
        assert all(order.index(code) < order.index(symptom) for symptom in rule.explains), code


def test_a_cause_replaces_its_symptoms_advice_and_names_the_line(tmp_path):
    def before(recorder):
        recorder.describe(settings={"mutpb": 0.1, "vary": "nudge"})
        recorder.observed([Observation("called", "nudge", "ga.py:12", 300, 300)])

    script = loop(mutate=lambda x, rng: x, name="nudge", before=before, sizes=[30] * 40)
    cause, *symptoms = analysis_of(tmp_path, script).findings
    assert (cause.operator, cause.place) == ("nudge", "ga.py:12")
    assert cause.message.startswith('"vary" (nudge) never changed')
    assert "See ga.py:12." in str(cause)
    assert {"collapsed", "wasted_evaluations"} <= {finding.code for finding in symptoms}
    for finding in symptoms:
        assert (finding.cause, finding.changes) == ("idle_operator", {})
        assert "Operator changes nothing" in finding.advice


def test_a_fitness_that_is_never_renewed_is_stale_without_parents(tmp_path):
    x = np.random.default_rng(0).random((10, 20, 3))
    analysis = analysis_of(tmp_path, populations(x, [x[0].sum(axis=1)] * 10))
    assert by_code(analysis)["stale_fitness"].evidence["stale"] == 180


def test_a_search_that_runs_out_of_genomes_says_so(tmp_path):
    grid = np.array([[a, b] for a in range(4) for b in range(4)])
    batches = np.split(grid, [13, 15])
    analysis = analysis_of(tmp_path, populations(batches, map(sphere, batches)), bounds=(0, 3))
    assert list(by_code(analysis))[:2] == ["no_new_genomes", "solved"]
    assert "16 of the 16 possible" in analysis.findings[0].message


def test_selections_that_lead_to_no_child_are_counted(tmp_path):
    def script(recorder):
        loop(sizes=[])(recorder)
        recorder.observed([Observation("selected", "select", "ga.py:3", 25, 25)])

    assert "selected 25 times" in by_code(analysis_of(tmp_path, script))["no_new_genomes"].message


def test_generations_without_births_are_counted(tmp_path):
    def script(recorder):
        loop(sizes=[30] * 3)(recorder)
        for _ in range(20):
            recorder.generation(range(90, 120))

    finding = by_code(analysis_of(tmp_path, script))["no_new_genomes"]
    assert (finding.generation, "last 20 generations" in finding.message) == (4, True)


@pytest.mark.parametrize(
    ("caveat", "name"),
    [
        (CaveatCode.UNSURE_POPULATIONS, "two fewer"),
        (CaveatCode.UNSURE_DIRECTION, "reversed"),
        (CaveatCode.UNSURE_FITNESS, "no axis"),
        (CaveatCode.UNSURE_BOUNDARIES, "nudged bits"),
        (CaveatCode.INCOMPLETE, "not replaced"),
    ],
)
def test_a_rule_abstains_under_a_caveat_and_says_why(tmp_path, caveat, name):
    code, script, _ = MISTAKES[name]
    analysis = analysis_of(tmp_path, lambda r: (script(r), r.caveat(caveat, "Who knows.")))
    assert code not in alarms(analysis)
    assert "caveats" in unchecked(analysis)[code]


@pytest.mark.parametrize("mark", [0, Mark.CACHED, Mark.ADOPTED])
def test_only_calls_of_the_objective_are_waste(tmp_path, mark):
    def script(recorder):
        ga()(recorder)
        run = np.full((1000, 6), 0.25)
        recorder.evaluated(run, sphere(run), marks=mark)

    assert ("wasted_evaluations" in alarms(analysis_of(tmp_path, script))) == (not mark)


def test_a_trial_that_was_skipped_is_not_invalid(tmp_path):
    def script(recorder):
        ga()(recorder)
        recorder.evaluated([[0.25] * 6], [np.nan], marks=Mark.SKIPPED)

    assert alarms(analysis_of(tmp_path, script)) == []
