"""`operator` gives each evaluation the parents that are true, or says that it cannot."""

import copy
import dataclasses
import functools
import gc
import itertools
import pickle
import random
import traceback
import weakref

import numpy as np
import pytest

import evotrace
from evotrace import Mark, Parentage
from evotrace.errors import InputError

pytestmark = pytest.mark.filterwarnings("error::evotrace.errors.EvotraceWarning")


@evotrace.objective
def total(genes):
    return float(sum(genes))


@evotrace.operator
def splice(a, b, cut=1):
    return [*a[:cut], *b[cut:]], [*b[:cut], *a[cut:]]


@evotrace.operator
def bump(genes, step):
    genes[-1] += step


def founders(count=4):
    population = [[float(k), 10.0 * k, 100.0 * k] for k in range(1, count + 1)]
    list(map(total, population))
    return population


def lineage(store, start=4):
    """The parents, operators and parentage of each row from this one on."""
    run = evotrace.open_run(store)
    return [
        (run.parents(k).tolist(), "+".join(run.operators(k)), Parentage(run.parentage[k]).name)
        for k in range(start, len(run))
    ]


@pytest.fixture
def trace(store):
    return evotrace.trace(store, maximize=False)


def test_children_get_their_parents_and_their_chain(store, trace):
    with trace:
        a, b, c, _ = founders()
        x, y = splice(a, c)
        bump(x, 0.5)
        z = list(b)
        bump(z, 0.5)
        list(map(total, [x, y, z, a]))
    assert lineage(store, 3) == [
        ([], "", "FOUNDER"),
        ([0, 2], "splice+bump", "EXACT"),
        ([0, 2], "splice", "EXACT"),
        ([1], "bump", "EXACT"),
        ([0], "", "EXACT"),
    ]


def test_twins_are_told_apart_by_their_objects_or_marked(store, trace):
    with trace:
        twins = [[1.0, 2.0, 3.0] for _ in range(3)] + [[7.0, 8.0, 9.0]]
        list(map(total, twins))
        total(splice(twins[1], twins[3])[0])
        total(splice(list(twins[1]), list(twins[3]), 2)[0])
    assert lineage(store) == [([1, 3], "splice", "EXACT"), ([2, 3], "splice", "TWIN")]


def test_what_is_made_inline_gets_no_more_than_is_known(store, trace):
    with trace:
        a, b, c, d = founders()
        edited, replaced = splice(a, b)
        edited[0] += 0.5
        blend = [c[0], d[1], c[2]]
        bump(blend, 1)
        list(map(total, [edited, [gene + 1 for gene in replaced], blend, list(d)]))
        for step in range(4):
            total(splice(a, [gene + step + 0.5 for gene in b])[0])
    assert lineage(store) == [
        ([0, 1], "splice", "PARTIAL"),
        ([], "", "UNKNOWN"),
        ([], "bump", "UNKNOWN"),
        ([], "", "UNKNOWN"),  # it may be a copy, or one more that was made inline
        *[([0], "splice", "PARTIAL")] * 4,
    ]


def test_rows_of_a_table_that_is_edited_in_place(store, trace):
    score = evotrace.objective(lambda table: table.sum(axis=1))

    @evotrace.operator
    def swap(a, b):
        a[1:], b[1:] = b[1:].copy(), a[1:].copy()

    with trace:
        table = np.arange(15.0).reshape(5, 3)
        score(table)
        swap(table[0], table[3])
        bump(table[3], 0.5)
        score(table)
    assert [parents for parents, *_ in lineage(store, 5)] == [[0, 3], [1], [2], [0, 3], [4]]
    assert evotrace.open_run(store).operators(8) == ["swap", "bump"]


def test_bounds_and_numbers_are_no_parents(store, trace):
    @evotrace.operator
    def clip(genes, lower, upper, step):
        return np.clip(genes + step, lower, upper)

    with trace:
        population = np.array(founders())
        for genes in population:
            total(clip(genes, np.zeros(3), np.full(3, 500.0), 0.5))
    assert lineage(store) == [([k], "clip", "EXACT") for k in range(4)]


def test_a_genome_may_be_one_number(store, trace):
    square = evotrace.objective(lambda x: x * x)
    mean = evotrace.operator(lambda a, b, share: share * a + (1 - share) * b)
    with trace:
        list(map(square, [1.0, 2.0, 3.0, 4.0]))
        list(map(square, [mean(1.0, 4.0, 0.25), mean(2.0, 3.0, 0.25)]))
    assert [parents for parents, *_ in lineage(store)] == [[0, 3], [1, 2]]
    assert evotrace.open_run(store).settings == {"<lambda>.share": 0.25}


def test_a_text_is_the_genome_and_its_target_is_not(store, trace):
    match = evotrace.objective(lambda text, target: (text, float(text[0] == target[0])))
    join = evotrace.operator(lambda a, b, alphabet: a[0] + b[1])
    with trace:
        for word in ("ab", "cd", "ef", "gh"):
            match(word, "ah")
        match(join("ab", "gh", "abcdefgh"), "ah")
    run = evotrace.open_run(store)
    assert (run.genomes[4], run.fitness[4].tolist(), run.parents(4).tolist()) == ("ah", [1], [0, 3])


class Scored:
    """Scores itself when it is made, and has things that are no genes."""

    count = 0

    def __init__(self, weights, data):
        Scored.count += 1
        self.weights, self.data, self.age, self.serial = weights, data, 0, Scored.count
        self.evaluate()

    @evotrace.objective
    def evaluate(self):
        self.fitness = float(np.dot(self.weights, self.data))

    @evotrace.operator
    def mate(self, other):
        self.age += 1
        return Scored(self.weights[:1] + other.weights[1:], self.data)

    @evotrace.operator
    def nudge(self):
        self.weights = [weight + 0.5 for weight in self.weights]
        self.evaluate()


def test_an_object_that_scores_itself_is_recorded_by_its_genes(store, trace):
    with trace:
        data = [1.0, 1.0]
        population = [Scored([float(k), 10.0 * k], data) for k in range(4)]
        population[1].mate(population[2]).nudge()
    run = evotrace.open_run(store)
    assert run.genomes[3:].tolist() == [[3, 30], [1, 20], [1.5, 20.5]]
    assert run.fitness[3:, 0].tolist() == [33, 21, 22]
    assert lineage(store) == [([1, 2], "mate", "EXACT"), ([4], "nudge", "EXACT")]


@dataclasses.dataclass(slots=True)
class Point:
    x: float
    y: float
    fitness: float = 0.0
    age: int = 0


def test_genes_may_be_several_attributes(store, trace):
    height = evotrace.objective(lambda point: point.x + point.y)
    cross = evotrace.operator(lambda a, b: Point(a.x, b.y))
    with trace:
        points = [Point(k, 10 * k, age=k) for k in range(4)]
        for point in points:
            point.fitness = height(point)
        height(cross(points[1], points[3]))
    assert evotrace.open_run(store).genomes[4] == {"class": "Point", "x": 1, "y": 30}
    assert lineage(store)[0][::2] == ([1, 3], "EXACT")


@pytest.mark.parametrize(
    ("wrap", "reach"),
    [
        (lambda genes: (genes, 0.0), lambda pair: pair[0]),
        (lambda genes: [0.0, genes], lambda pair: pair[1]),
        (lambda genes: {"dna": genes, "cost": 0.0}, lambda entry: entry["dna"]),
    ],
)
def test_operators_may_take_more_than_the_objective_does(store, trace, wrap, reach):
    cross = evotrace.operator(lambda a, b: wrap(reach(a)[:1] + reach(b)[1:]))
    with trace:
        population = list(map(wrap, founders()))
        total(reach(cross(population[0], population[2])))
    assert lineage(store)[0][::2] == ([0, 2], "EXACT")


def test_an_objective_may_score_a_population_that_it_holds(store, trace):
    class Search:
        def __init__(self):
            self.words, self.letters = ["aa", "ab", "bb", "cb"], list("abc")

        @evotrace.objective
        def score_all(self):
            return [sum(map(self.letters.index, word)) for word in self.words]

        @evotrace.operator
        def join(self, a, b):
            return a[0] + b[1]

    with trace:
        search = Search()
        search.score_all()
        search.words[1] = search.join(search.words[3], search.words[0])
        search.score_all()
    assert list(evotrace.open_run(store).genomes)[4:] == ["aa", "ca", "bb", "cb"]
    assert [parents for parents, *_ in lineage(store)] == [[0], [3, 0], [2], [3]]


def test_operators_may_call_operators(store, trace):
    @evotrace.operator
    def breed(a, b):
        child = splice(a, b)[0]
        bump(child, 0.5)
        return child

    @evotrace.operator
    def average(a, b):
        child = [(x + y) / 2 for x, y in zip(a, b, strict=True)]
        bump(child, 0.25)
        return child

    with trace:
        a, b, c, d = founders()
        list(map(total, [breed(a, b), average(c, d)]))
    assert lineage(store) == [([0, 1], "splice+bump", "EXACT"), ([2, 3], "average+bump", "EXACT")]


def test_differential_evolution_has_its_target_and_its_donors(store, trace):
    donor = evotrace.operator(lambda a, b, c: [x + y - z for x, y, z in zip(a, b, c, strict=True)])
    with trace:
        target, a, b, c = founders()
        total(splice(target, donor(c, b, a))[0])
    assert lineage(store) == [([0, 3, 2, 1], "<lambda>+splice", "EXACT")]


def test_a_parent_whose_fitness_came_from_a_cache_gets_a_marked_row(store, trace):
    cached = functools.cache(total)
    shift = evotrace.operator(lambda genes, step: (genes[0] + step, genes[1]))
    with trace:
        population = [(float(k), 0.0) for k in range(4)]
        for _ in range(3):
            list(map(cached, population))
            population = [shift(genes, 1.0) for genes in population]
    run = evotrace.open_run(store)
    assert run.n_evaluations == cached.cache_info().misses == 6
    assert run.marked(Mark.CACHED).any()
    for child in range(4, len(run)):
        assert run.genomes[run.parents(child), 0].tolist() == [run.genomes[child][0] - 1]


def test_an_objective_may_repair_its_argument(store, trace):
    @evotrace.objective
    def repairing(genes):
        genes[0] = 0.0
        return sum(genes)

    with trace:
        population = [[float(k + 1), 10.0 * k] for k in range(4)]
        list(map(repairing, population))
        repairing(splice(population[1], population[2])[0])
    assert lineage(store) == [([1, 2], "splice", "EXACT")]


def test_equal_children_that_are_scored_inside_one_call_each_have_both_parents(store, trace):
    with trace:
        twins = [Scored([1.0, 2.0], [1.0, 1.0]) for _ in range(4)]
        pair = evotrace.operator(lambda a, b: [Scored(list(a.weights), a.data) for _ in range(2)])
        pair(twins[1], twins[2])
    assert [parents for parents, *_ in lineage(store)] == [[1, 2], [1, 2]]


def test_a_record_around_a_genome_is_not_taken_for_one(store, trace):
    count = evotrace.objective(lambda bits: bits.count("1"))
    flip = evotrace.operator(lambda record: [["1", *record[0][1:]], 0, 0])
    with trace:
        records = [[list(bits), 0, 0] for bits in ("00001", "00010", "00100", "01000")]
        for bits, *_ in records:
            count(bits)
        count(flip(records[2])[0])
    assert lineage(store)[0][::2] == ([2], "EXACT")


def test_a_batch_is_found_behind_the_problems_data(store, trace):
    weigh = evotrace.objective(lambda weights, table: table @ weights)
    with trace:
        weigh([1.0, 2.0], table := np.arange(10.0).reshape(5, 2))
        bump(table[3], 1.0)
        weigh([1.0, 2.0], table)
    assert [parents for parents, *_ in lineage(store, 5)] == [[0], [1], [2], [3], [4]]


def test_what_was_bred_before_anything_was_scored_is_no_founder(store, trace):
    with trace:
        a, b = splice([1.0, 2.0], [3.0, 4.0])
        list(map(total, [a, b]))
        total(splice(a, b)[0])
    assert [kind for *_, kind in lineage(store, 0)] == ["UNKNOWN", "UNKNOWN", "EXACT"]


def test_the_points_of_a_plot_are_no_founders(store, trace):
    with trace:
        a, b, *_ = founders()
        for k in range(9):
            total([0.5, 0.5, k])
        total(splice(a, b)[0])
    assert [kind for *_, kind in lineage(store, 0)] == ["FOUNDER"] * 4 + ["UNKNOWN"] * 9 + ["EXACT"]


@pytest.mark.parametrize("watch", [evotrace.operator, lambda function: function])
@pytest.mark.usefixtures("quick_calls")
def test_a_plot_after_the_search_is_neither_in_it_nor_the_newest_run(store, trace, watch):
    rng, score = random.Random(0), evotrace.objective(lambda x: x[0] ** 2 + x[1] ** 2)
    shake = watch(lambda x: [value + rng.gauss(0, 0.1) for value in x])
    with trace:
        population = [[rng.uniform(-5, 5), rng.uniform(-5, 5)] for _ in range(20)]
        for _ in range(20):  # the last children are never scored
            ranked = sorted(population, key=score)
            population = [shake(rng.choice(ranked[:8])) for _ in population]
        for x, y in itertools.product(range(-10, 11), repeat=2):
            score([x / 2, y / 2])
    search, plot = evotrace.open_runs(store)
    assert (search.n_evaluations, plot.n_evaluations, search.caveats) == (400, 441, [])
    assert ("outside_search" in search.tags, plot.tags["outside_search"]) == (False, True)
    assert (evotrace.open_run(store).number, evotrace.open_run(store, -1).number) == (0, 1)


class TestWholePopulations:
    score = staticmethod(evotrace.objective(lambda table: table.sum(axis=1)))

    def parents(self, store, trace, operator, table):
        with trace:
            self.score(table)
            self.score(evotrace.operator(operator)(table))
        return [(sorted(parents), kind) for parents, _, kind in lineage(store, len(table))]

    def test_a_mutation_works_row_by_row(self, store, trace):
        def mutate(table):
            return table ^ np.eye(12, 40, dtype=bool)

        table = np.random.default_rng(0).random((12, 40)) < 0.5
        assert self.parents(store, trace, mutate, table) == [([k], "EXACT") for k in range(12)]

    @pytest.mark.parametrize("is_binary", [False, True])
    def test_genes_prove_the_parents_of_a_crossover(self, store, trace, is_binary):
        def cross(table):
            return np.hstack([table[:, :32], np.roll(table, -3, axis=0)[:, 32:]])

        table = np.random.default_rng(0).random((12, 64))
        found = self.parents(store, trace, cross, table.round() if is_binary else table)
        assert found == [(sorted([k, (k + 3) % 12]), "EXACT") for k in range(12)]

    @pytest.mark.filterwarnings("ignore:.*parents of most genomes")
    def test_blends_prove_nothing(self, store, trace):
        table = np.random.default_rng(0).random((12, 5))
        found = self.parents(store, trace, lambda x: (x[::-1] + np.roll(x, 1, 0)) / 2, table)
        assert found.count(([], "UNKNOWN")) >= 10
        assert all(kind != "EXACT" or len(parents) == 1 for parents, kind in found)

    def test_a_mate_that_is_picked_inside_is_proven_or_missing(self, store, trace):
        rng = np.random.default_rng(0)
        table = rng.random((12, 4))
        cross = evotrace.operator(lambda row: np.append(row[:2], table[7, 2:]))
        blend = evotrace.operator(lambda row, others: (row + others[5]) / 2)
        with trace:
            self.score(table)
            self.score(np.array([cross(table[0]), blend(table[1], table), *table[:3]]))
        assert [each[::2] for each in lineage(store, 12)[:2]] == [
            ([0, 7], "EXACT"),
            ([1], "PARTIAL"),
        ]


def test_it_is_a_plain_function_that_pickles_and_stays_out_of_tracebacks(trace):
    assert pickle.loads(pickle.dumps(splice)) is splice
    assert splice([1, 2], [3, 4]) == ([1, 4], [3, 2])
    with pytest.raises(TypeError) as raised, trace:
        bump(founders()[0], None)
    assert [frame.name for frame in traceback.extract_tb(raised.tb)][1:] == ["bump"]


def test_it_draws_no_random_number_and_keeps_no_individual_alive(trace):
    state = random.getstate()
    with trace:
        population = [Scored([float(k), 1.0], [1.0, 1.0]) for k in range(20)]
        child = weakref.ref(copy.copy(population[0]).mate(population[1]))
        parent = weakref.ref(population.pop(1))
        gc.disable()
        try:
            assert child() is parent() is None
        finally:
            gc.enable()
    assert random.getstate() == state


def test_a_generator_is_refused():
    with pytest.raises(InputError, match="nor a generator"):
        evotrace.operator(lambda genes: (yield genes))
