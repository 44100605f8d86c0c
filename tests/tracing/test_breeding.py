"""Generations, runs, direction, settings and mistakes, from a program's operators."""

import random
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import evotrace
from evotrace import Parentage
from evotrace.errors import EvotraceWarning

pytestmark = pytest.mark.filterwarnings("error::evotrace.errors.EvotraceWarning")
SIZE = 12


@evotrace.objective
def cost(genes):
    return float(sum(gene * gene for gene in genes))


@evotrace.operator
def cross(a, b, cut):
    return a[:cut] + b[cut:]


@evotrace.operator
def shake(genes, rng, sigma=0.3):
    return [gene + rng.gauss(0, sigma) for gene in genes]


def child_of(a, b, rng):
    return shake(cross(a, b, rng.randrange(1, 4)), rng)


def evolve(seed=0, score=cost, scores=map, breed=child_of, sign=1, generations=8, report=None):
    """A generational GA. Give its populations."""
    rng = random.Random(seed)
    populations = [[[rng.uniform(-5, 5) for _ in range(4)] for _ in range(SIZE)]]
    while True:
        population = populations[-1]
        values = list(scores(score, population))
        if report:
            report(population, values)
        if len(populations) > generations:
            return populations
        ranked = [population[k] for k in np.argsort(sign * np.array(values))[:4]]
        populations.append([breed(*rng.sample(ranked, 2), rng) for _ in range(SIZE)])


def populations_of(run):
    return [run.genomes[run.population(g)].tolist() for g in range(run.n_generations)]


def assert_is_whole(run, populations):
    assert populations_of(run) == populations
    assert run.born_end.tolist() == [SIZE * (g + 1) for g in range(len(populations))]
    assert (run.parentage[:SIZE] == Parentage.FOUNDER).all()
    assert (run.parentage[SIZE:] == Parentage.EXACT).all()
    assert not run.caveats


@pytest.mark.parametrize("pause", [0, 0.006])
def test_each_line_of_descent_is_a_run_with_its_populations(store, pause):
    slow = evotrace.objective(lambda genes: time.sleep(pause) or cost.__wrapped__(genes))
    with evotrace.trace(store, maximize=False):
        expected = [evolve(seed, slow, generations=3) for seed in range(3)]
    for run, populations in zip(evotrace.open_runs(store), expected, strict=True):
        assert_is_whole(run, populations)


@pytest.mark.parametrize("pause", [0, 0.006])
def test_calls_before_and_after_the_search_are_no_part_of_it(store, pause):
    slow = evotrace.objective(lambda genes: time.sleep(pause) or cost.__wrapped__(genes))
    with evotrace.trace(store, maximize=False):
        slow([0.0] * 4)
        populations = evolve(score=slow, generations=2)
    before, search = evotrace.open_runs(store)
    assert len(before) == 1
    assert_is_whole(search, populations)


@pytest.mark.parametrize("pool", [ThreadPoolExecutor, ProcessPoolExecutor])
def test_children_may_be_scored_in_a_pool(store, pool):
    with evotrace.trace(store, maximize=False), pool(2) as workers:
        populations = evolve(scores=workers.map, generations=3)
    run = evotrace.open_run(store)
    assert list(map(sorted, populations_of(run))) == list(map(sorted, populations))
    assert (run.parentage[SIZE:] == Parentage.EXACT).all()


@pytest.mark.parametrize("pool", [ThreadPoolExecutor, ProcessPoolExecutor])
def test_each_worker_may_have_a_search_of_its_own(store, pool):
    with evotrace.trace(store, maximize=False), pool(2) as workers:
        expected = sorted(workers.map(evolve, range(3)))
    runs = sorted(evotrace.open_runs(store), key=populations_of)
    for run, populations in zip(runs, expected, strict=True):
        assert_is_whole(run, populations)


def test_children_may_be_made_in_threads(store):
    with evotrace.trace(store, maximize=False), ThreadPoolExecutor(2) as pool:
        populations = evolve(breed=lambda *family: pool.submit(child_of, *family).result())
    assert_is_whole(evotrace.open_run(store), populations)


def test_founders_that_are_kept_and_scored_again_begin_no_run(store):
    kept = []

    def scores(score, population):
        kept.extend(population[: 8 - len(kept)])
        return [score(genes) for genes in [*kept, *population]][8:]

    slow = evotrace.objective(lambda genes: time.sleep(0.006 * (genes in kept[:1])) or genes[0])
    with evotrace.trace(store, maximize=False):
        evolve(score=slow, scores=scores)
    assert len(evotrace.open_runs(store)) == 1


def test_a_resumed_run_has_each_generation_once(store):
    for generations in (3, 6):
        with evotrace.trace(store, maximize=False, resume=True):
            populations = evolve(generations=generations)
    (run,) = evotrace.open_runs(store)
    assert_is_whole(run, populations)


def plus(report=lambda *_: None):
    rng = random.Random(0)
    members = [[rng.uniform(-5, 5) for _ in range(4)] for _ in range(SIZE)]
    scored, populations = [(cost(genes), genes) for genes in members], []
    for _ in range(8):
        populations.append([genes for _, genes in scored])
        report(populations[-1], [value for value, _ in scored])
        children = [child_of(*rng.sample(populations[-1], 2), rng) for _ in range(4)]
        scored = sorted(scored + [(cost(genes), genes) for genes in children])[:SIZE]
    return populations


def test_where_survivors_cannot_be_seen_a_caveat_says_so(store):
    with evotrace.trace(store, maximize=False):
        populations = plus()
    run = evotrace.open_run(store)
    assert [caveat.code for caveat in run.caveats] == ["unsure_populations"]
    assert np.diff(run.born_end).tolist() == [4] * (run.n_generations - 1)
    for child in range(SIZE, len(run)):
        assert set(run.parents(child)) <= set(run.population(run.born[child] - 1))
    assert populations_of(run)[0] == populations[0]


def test_the_first_brood_may_be_bred_from_another_line(store):
    rng = random.Random(0)

    def brood(parents):
        children = []
        for _ in range(SIZE):
            children.append(child_of(*rng.sample(parents, 2), rng))
            cost(children[-1])
        return children

    with evotrace.trace(store, maximize=False):
        population = brood(evolve(generations=0)[0])
        for _ in range(3):
            population = brood(population)
    assert evotrace.open_run(store).born_end.tolist() == [SIZE * g for g in range(1, 6)]


def test_values_that_selection_ignores_are_pointed_out(store):
    three = evotrace.objective(lambda genes: (cost.__wrapped__(genes), genes[0] % 0.01, 1.0))
    first = lambda score, population: [score(genes)[0] for genes in population]  # noqa: E731
    with pytest.warns(EvotraceWarning, match="--fitness 0"), evotrace.trace(store):
        evolve(score=three, scores=first)
    assert evotrace.open_run(store).has_caveat("unsure_fitness")


def test_log_gives_the_populations_and_the_operators_the_parents(store):
    with evotrace.trace(store, maximize=False):
        populations = plus(evotrace.log)
    (run,) = evotrace.open_runs(store)
    assert (populations_of(run), run.caveats, len(run)) == (populations, [], SIZE + 32)
    assert (np.diff(run.parents_end)[SIZE - 1 :] == 2).all()


def test_log_takes_parents_from_operators_without_an_objective(store):
    with evotrace.trace(store, maximize=False):
        populations = evolve(score=cost.__wrapped__, report=evotrace.log)
    (run,) = evotrace.open_runs(store)
    assert populations_of(run) == populations
    assert (run.parentage[SIZE:] == Parentage.EXACT).all()
    assert (run.operators(SIZE), run.settings) == (["cross", "shake"], {"shake.sigma": 0.3})
    for child in range(SIZE, len(run)):
        assert set(run.parents(child)) <= set(run.population(run.born[child] - 1))


def test_selection_shows_the_direction_and_the_run_says_so(store):
    with pytest.warns(EvotraceWarning, match="favours larger"), evotrace.trace(store):
        evolve(sign=-1)
        evolve(sign=1)
    runs = evotrace.open_runs(store)
    assert [run.summary()["best"].split("(")[1] for run in runs] == [
        "max, as selection shows)",
        "min, as selection shows)",
    ]


def test_a_declared_direction_stands_and_an_unseen_one_is_unsure(store):
    with evotrace.trace(store, maximize=False):
        evolve(sign=-1)
    with evotrace.trace(store):
        evolve(sign=0)
    declared, unseen = evotrace.open_runs(store)
    assert (list(declared.objectives.maximize), declared.caveats) == ([False], [])
    assert unseen.has_caveat("unsure_direction")


def test_each_run_has_the_numbers_that_stayed_the_same_in_it(store):
    with evotrace.trace(store, maximize=False):
        for sigma in (0.1, 0.2):
            evolve(
                sigma,
                breed=lambda a, b, rng, s=sigma: shake(cross(a, b, rng.randrange(1, 4)), rng, s),
            )
    assert [run.settings for run in evotrace.open_runs(store)] == [
        {"shake.sigma": 0.1},
        {"shake.sigma": 0.2},
    ]


def test_scoring_again_is_not_taken_for_breeding_without_selection(store):
    def often(score, population):
        return [[score(genes) for genes in population] for _ in range(10)][0]  # noqa: RUF015

    with evotrace.trace(store, maximize=False):
        evolve(scores=often, generations=20)
    codes = {finding.code for finding in evotrace.analyze(store).findings if finding.is_alarm}
    assert "wasted_evaluations" in codes
    assert "no_selection_pressure" not in codes


def drops(a, b, rng):
    cross(a, b, 2)
    return shake(a, rng)


@evotrace.operator
def idle(genes):
    genes = [gene + 1 for gene in genes]


@evotrace.operator
def swap_views(a, b):
    a[2:], b[2:] = b[2:], a[2:]


@evotrace.operator
def poke(genes, rng):
    genes[0] += rng.random()
    return genes


def idles(a, b, rng):
    idle(child := shake(a, rng))
    return child


def swaps_views(a, b, rng):
    swap_views(child := np.array(a), np.array(b))
    return shake(child.tolist(), rng)


def line_of(function, below=0):
    code = getattr(function, "__wrapped__", function).__code__
    return f"test_breeding.py:{code.co_firstlineno + below}"


def pokes(a, b, rng):
    return poke(a, rng)


@pytest.mark.parametrize(
    ("breed", "expected"),
    [
        (child_of, []),
        (drops, [("result_dropped", "cross", line_of(drops, 1))]),
        (idles, [("operator_changes_nothing", "idle", line_of(idle))]),
        (swaps_views, [("numpy_view", "swap_views", line_of(swap_views))]),
        (pokes, [("parent_not_cloned", "poke", line_of(pokes, 1))]),
    ],
)
def test_mistakes_that_only_the_calls_show(store, breed, expected):
    with evotrace.trace(store, maximize=False):
        evolve(breed=breed, generations=2 if breed is pokes else 8)
    seen = [each for each in evotrace.open_run(store).observations if each.code != "called"]
    assert [each[:3] for each in seen if each.times > 0.2 * each.chances] == expected


def test_operators_on_other_genomes_than_the_objectives_are_pointed_out(store):
    decoded = lambda score, population: [score([sum(genes)]) for genes in population]  # noqa: E731
    with pytest.warns(EvotraceWarning, match="takes the same genomes"), evotrace.trace(store):
        evolve(scores=decoded)
    run = evotrace.open_run(store)
    assert (len(run), len(run.parent_ids)) == (9 * SIZE, 0)
    assert run.has_caveat("unsure_populations")
