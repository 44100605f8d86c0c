"""What an operator's source and variables prove: whom it picked, and whether it crossed."""

import cProfile
import random
import sys
import weakref

import numpy as np
import pytest

import evotrace
from evotrace import Parentage

pytestmark = pytest.mark.filterwarnings("ignore:.*parents of most genomes")
SIZE, WIDTH = 8, 4
SURE = (Parentage.EXACT, Parentage.TWIN)
#: The places of the members that the latest child was made from.
TRUTH = []


@evotrace.objective
def total(genes):
    return float(sum(map(float, genes)))


def family(run, row):
    return sorted(run.parents(row).tolist()), Parentage(run.parentage[row])


def draw(count, n_parents=None):
    places = random.sample(range(SIZE), count)
    TRUTH[:] = places[:n_parents]
    return places


def by_index(population):
    r1, r2, r3 = draw(3)
    donor = []
    for j in range(WIDTH):
        value = population[r1][j] + 0.7 * (population[r2][j] - population[r3][j])
        donor.append(max(-9.0, min(9.0, value)))
    return donor


def by_list_of_indices(population):
    r = draw(5, 2)
    return [(x + 2 * y) / 3 for x, y in zip(population[r[0]], population[r[1]], strict=True)]


def choose(population, count):
    return [population[k] for k in draw(count)]


def by_selection_function(population):
    a, b, c = choose(population, 3)
    return np.clip(np.array(a) + 0.7 * (np.array(b) - np.array(c)), -9, 9).tolist()


def by_chance(population):
    first, second = draw(2)
    child = [gene + random.random() for gene in population[first]]
    if random.random() < 0.5:
        cut = random.randrange(1, WIDTH)
        child[cut:] = population[second][cut:]
        return child
    TRUTH.pop()
    return child


def draw_rivals(population):
    places = draw(2)
    TRUTH[:] = [min(places, key=lambda k: population[k][0])]
    return places


def by_tournament(population):
    i, j = draw_rivals(population)
    a, b = population[i], population[j]
    winner = a if a[0] < b[0] else b
    return [gene + random.random() for gene in winner]


def redrawn(population):
    child, places = [], draw(WIDTH)
    for j, k in enumerate(places):
        child.append(population[k][j] + 0.1)
    return child


def index_is_changed(population):
    k, other = draw(2, 1)
    child = [gene + 0.1 for gene in population[k]]
    k = other
    return child


def best_of_a_list(population):
    i, j = draw_rivals(population)
    rivals = [population[i]] + [population[j]]  # noqa: RUF005
    return [gene + 0.1 for gene in rivals[int(rivals[1][0] < rivals[0][0])]]


def toward_the_mean(population):
    (k,) = draw(1)
    TRUTH[:] = range(SIZE)
    return (np.array(population[k]) + np.mean(population, axis=0)).tolist()


def through_an_alias(population):
    i, j = draw(2)
    child = alias = [gene + 0.1 for gene in population[i]]
    alias[0] += population[j][0]
    return child


def hidden_branch(population):
    i, j = draw(2)
    if random.random() < 0.5:
        child = [x + y for x, y in zip(population[i], population[j], strict=True)]
    else:
        child = [x + 0.1 for x in population[i]]
        TRUTH.pop()
    return child


def breed(store, operator, box=list, count=50):
    """What is recorded of each child, and what is true."""
    random.seed(0)
    population = box([[random.random() for _ in range(WIDTH)] for _ in range(SIZE)])
    true = []
    with evotrace.trace(store, maximize=False):
        list(map(total, population))
        for _ in range(count):
            total(operator(population))
            true.append(sorted(TRUTH))
    run = evotrace.open_run(store)
    return [family(run, row) for row in range(SIZE, len(run))], true


@pytest.mark.parametrize("box", [list, np.array])
@pytest.mark.parametrize(
    "function", [by_index, by_list_of_indices, by_selection_function, by_tournament, by_chance]
)
def test_parents_that_are_picked_inside_are_exact(store, function, box):
    said, true = breed(store, evotrace.operator(function), box)
    assert [parents for parents, _ in said] == true
    assert all(kind in SURE for _, kind in said)


@pytest.mark.parametrize(
    "function",
    [redrawn, index_is_changed, best_of_a_list, toward_the_mean, through_an_alias, hidden_branch],
)
def test_what_the_variables_do_not_show_stays_marked(store, function):
    said, true = breed(store, evotrace.operator(function), count=12)
    assert len(said) == len(true)
    for (parents, kind), its in zip(said, true, strict=True):
        assert kind not in SURE
        assert set(parents) <= set(its)


def test_a_method_picks_from_the_population_beside_its_settings(store):
    class Search:
        def __init__(self):
            self.rng, self.lower, self.scale = np.random.default_rng(0), np.full(WIDTH, -9.0), 0.7

        @evotrace.operator
        def trial(self):
            target, a, b = draw(3)
            mutant = self.members[a] + self.scale * self.members[b, :]
            mask = self.rng.random(WIDTH) < 0.9
            return np.maximum(np.where(mask, mutant, self.members[target]), self.lower)

    search = Search()
    said, true = breed(
        store, lambda rows: setattr(search, "members", rows) or search.trial(), np.array
    )
    assert said == [(parents, Parentage.EXACT) for parents in true]


def returns_early(a, b, rate):
    if random.random() >= rate:
        return a[:], b[:]
    return a[:2] + b[2:], b[:2] + a[2:]


def returns_once(a, b, rate):
    x, y = a[:], b[:]
    if random.random() < rate:
        cut = random.randrange(1, WIDTH)
        x, y = a[:cut] + b[cut:], b[:cut] + a[cut:]
    return [x, y]


def gene_by_gene(a, b, rate):
    x, y = list(a), list(b)
    if random.random() < rate:
        for k in range(WIDTH):
            if random.random() < 0.5:
                x[k], y[k] = y[k], x[k]
    return x, y


def in_place(a, b, rate):
    if random.random() < rate:
        cut = random.randrange(1, WIDTH)
        a[cut:], b[cut:] = b[cut:], a[cut:]


@pytest.mark.parametrize("function", [returns_early, returns_once, gene_by_gene, in_place])
@pytest.mark.parametrize(("rate", "expected"), [(1.0, [[0, 1], [0, 1]]), (0.0, [[0], [1]])])
@pytest.mark.parametrize("is_profiled", [False, True])
def test_a_child_that_equals_a_parent_has_its_mate_if_they_were_crossed(
    store, function, rate, expected, is_profiled
):
    if is_profiled and sys.gettrace():
        pytest.skip("both hooks would be taken")
    population = [[float(k), 1.0, 1.0, 1.0] for k in range(4)]
    profile = cProfile.Profile()
    with evotrace.trace(store, maximize=False):
        list(map(total, population))
        a, b = map(list, population[:2])
        if is_profiled:
            profile.enable()
        hooks = sys.getprofile(), sys.gettrace()
        children = evotrace.operator(function)(a, b, rate) or (a, b)
        assert (sys.getprofile(), sys.gettrace()) == hooks
        profile.disable()
        list(map(total, children))
    run = evotrace.open_run(store)
    assert [family(run, row)[0] for row in (4, 5)] == expected


def test_a_text_that_is_its_parents_own_object_is_a_child_once(store):
    @evotrace.operator
    def cross(a, b, cut):
        return a[:cut] + b[cut:]

    @evotrace.operator
    def cross_and_score(a, b, cut):
        total(a)
        child = a[:cut] + b[cut:]
        total(child)
        return child

    words = ["11", "22", "33", "44"]
    with evotrace.trace(store, maximize=False):
        list(map(total, words))
        children = [cross(words[0], words[1], 0), cross(words[1], words[2], 1)]
        assert children[0] is words[1]
        list(map(total, children))
        cross_and_score(words[2], words[3], 0)
    run = evotrace.open_run(store)
    assert [family(run, row)[0] for row in range(4, len(run))] == [[0, 1], [1, 2], [2], [2, 3]]


def test_a_blend_of_equals_that_is_passed_on_has_both(store):
    square = evotrace.objective(lambda x: x * x)
    shift = evotrace.operator(lambda x: x + 0.5)

    @evotrace.operator
    def cross(a, b):
        return shift((a + b) / 2)

    with evotrace.trace(store, maximize=False):
        list(map(square, [1.0, 2.0, 3.0, 4.0]))
        square(cross(2.0, 2.0))
    assert family(evotrace.open_run(store), 4)[0] == [1, 1]


def test_an_operators_variables_die_when_it_returns(store):
    kept = []

    @evotrace.operator
    def cross(a, b):
        scratch = np.zeros(3)
        kept.append(weakref.ref(scratch))
        if a[0] > b[0]:
            raise ValueError
        return a[:2] + b[2:]

    with evotrace.trace(store, maximize=False):
        list(map(total, population := [[float(k)] * WIDTH for k in range(4)]))
        cross(*population[:2])
        assert kept[0]() is None
        with pytest.raises(TypeError):
            cross(*population[:3])
        assert sys.getprofile() is None


def test_a_member_that_is_changed_in_place_and_scored_after_its_child_is_its_parent(store):
    @evotrace.operator
    def stride(population, places):
        donor = population[places[0]]
        for j in range(WIDTH):
            donor[j] += population[places[1]][j] - population[places[2]][j]
        return donor

    @evotrace.operator
    def cross_all(population, donor):
        return [member[:2] + donor[2:] for member in population]

    population = np.random.default_rng(0).random((SIZE, WIDTH)).tolist()
    with evotrace.trace(store, maximize=False):
        list(map(total, population))
        donor = stride(population, [5, 1, 2])
        total(cross_all(population, donor)[0])
        total(donor)
    run = evotrace.open_run(store)
    assert run.evaluated[SIZE:].tolist() == [False, True, True]
    assert [family(run, row)[0] for row in range(SIZE, len(run))] == [[1, 2, 5], [0, 8], [1, 2, 5]]


def test_a_child_of_a_whole_population_that_equals_a_parent_is_marked(store):
    @evotrace.operator
    def cross_all(population, donor, cuts):
        return [member[:cut] + donor[cut:] for member, cut in zip(population, cuts, strict=True)]

    population = np.random.default_rng(0).random((SIZE, WIDTH)).tolist()
    with evotrace.trace(store, maximize=False):
        list(map(total, population))
        list(map(total, cross_all(population, population[7], [WIDTH] + [2] * (SIZE - 1))[:2]))
    run = evotrace.open_run(store)
    assert (family(run, 8), family(run, 9)) == (([0], Parentage.PARTIAL), ([1, 7], Parentage.EXACT))
