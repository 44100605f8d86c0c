import itertools
import math

import numpy as np
import pytest
from metric_cases import (
    brute_novelty,
    evolve,
    jaccard,
    kendall,
    levenshtein,
    lost_links,
    overlay,
    record,
)

from evotrace import Tree, analyze
from evotrace.errors import InputError
from evotrace.metrics import Points, novelty, points_of


def hamming(a, b):
    return np.mean(np.not_equal(a, b))


def all_distances(points):
    return points.between(points.index, points.index)


@pytest.mark.parametrize(
    ("kind", "asked", "name", "slow"),
    [
        ("real", None, "euclidean", math.dist),
        ("real", "manhattan", "manhattan", lambda a, b: np.abs(np.subtract(a, b)).sum()),
        ("real", "hamming", "hamming", hamming),
        ("real", math.dist, "dist", math.dist),
        ("bit", None, "hamming", hamming),
        ("bit", "jaccard", "jaccard", lambda a, b: jaccard(np.flatnonzero(a), np.flatnonzero(b))),
        ("integer", None, "euclidean", math.dist),
        ("integer", "hamming", "hamming", hamming),
        ("integer", "edit", "edit", levenshtein),
        ("permutation", None, "adjacency", lambda a, b: lost_links([-1, *a, -2], [-1, *b, -2])),
        ("permutation", "tour", "tour", lambda a, b: lost_links([*a, a[0]], [*b, b[0]])),
        ("permutation", "kendall", "kendall", kendall),
        ("permutation", "hamming", "hamming", hamming),
        ("set", None, "jaccard", jaccard),
        ("set", jaccard, "jaccard", jaccard),
        ("edges", None, "jaccard", jaccard),
        ("list", None, "edit", levenshtein),
        ("list", "jaccard", "jaccard", jaccard),
        (
            "list",
            "hamming",
            "hamming",
            lambda a, b: sum(x != y for x, y in itertools.zip_longest(a, b)),
        ),
        ("text", None, "edit", levenshtein),
        ("tree", None, "overlay", overlay),
        ("tree", "edit", "edit", lambda a, b: levenshtein(a.nodes, b.nodes)),
        ("tree", overlay, "overlay", overlay),
    ],
)
def test_distance_and_novelty_match_the_definition(tmp_path, kind, asked, name, slow):
    generations = evolve(kind, size=8, n_generations=5)
    run = record(tmp_path / "s", generations)
    genomes = [genome for generation in generations for genome in generation]
    expected = np.array([[slow(a, b) for b in genomes] for a in genomes])
    points = points_of(run, asked)
    assert points.name == name
    np.testing.assert_allclose(all_distances(points), expected, rtol=1e-12)
    a, b = np.random.default_rng(0).integers(len(run), size=(2, 200))
    np.testing.assert_allclose(points.paired(points.index[a], points.index[b]), expected[a, b])
    np.testing.assert_allclose(novelty(points, run.born), brute_novelty(expected, run.born))
    some = np.array([7, 2, 11])
    np.testing.assert_allclose(
        points.take(some).between([0, 1, 2], [0, 1, 2]), points.between(some, some)
    )
    assert points.between([], [1]).shape == (0, 1)
    assert points.between([1], []).shape == (1, 0)
    assert points.paired([], []).shape == (0,)


def test_edit_distance_across_word_boundaries(tmp_path):
    rng = np.random.default_rng(1)
    genomes = [rng.integers(3, size=n).tolist() for n in (0, 1, 63, 64, 65, 128, 129, 200)]
    expected = [[levenshtein(a, b) for b in genomes] for a in genomes]
    np.testing.assert_array_equal(
        all_distances(points_of(record(tmp_path / "s", [genomes]))), expected
    )


def test_nested_lists_with_the_same_items_are_apart(tmp_path):
    run = record(tmp_path / "s", [[[[1], [2, 3]], [[1, 2], [3]], [[1], [2, 4]]]])
    distances = all_distances(points_of(run))
    assert distances[0, 1] > distances[0, 2] == 1


def test_each_tree_of_a_genome_is_laid_over_its_counterpart(tmp_path):
    x, call = Tree((("x", 0),)), Tree((("add", 2), ("x", 0), (1.5, 0)))
    run = record(tmp_path / "s", [[[x, call], [call, call], [call, x]]])
    np.testing.assert_array_equal(all_distances(points_of(run))[0], [0, 3, 6])


def test_records_weigh_every_field_alike(tmp_path):
    genomes = [
        {"rate": 0.001, "units": 100, "kernel": "rbf"},
        {"kernel": "linear", "units": 300, "rate": 0.002},
        {"rate": 0.005, "units": 100, "kernel": "poly"},
    ]
    run = record(tmp_path / "s", [genomes])
    steps = np.array([[0, 0, 0], [0.25, 1, 1], [1, 0, 1]])
    np.testing.assert_allclose(all_distances(points_of(run, "gower"))[0], steps.mean(axis=1))
    np.testing.assert_allclose(all_distances(points_of(run))[0], (steps**2).mean(axis=1) ** 0.5)


def test_a_missing_field_counts_as_a_difference(tmp_path):
    run = record(tmp_path / "s", [[{"a": 1, "b": "x"}, {"a": 1}]])
    np.testing.assert_allclose(all_distances(points_of(run, "gower"))[0], [0, 0.5])


def test_lists_of_reals_are_compared_by_value(tmp_path):
    run = record(tmp_path / "s", [[[0.5, 2.5], [2.5, 0.5]], [[0.6, 2.5], [0.5, 2.5, 1.5]]])
    points = points_of(run)
    assert points.name == "padded"  # The first generation has mean 1.5 and deviation 1.
    np.testing.assert_allclose(all_distances(points)[0], [0, 8**0.5, 0.1, 1])


def test_permutations_of_names(tmp_path):
    run = record(tmp_path / "s", [[["ab", "cd", "ef", "gh"], ["gh", "ef", "cd", "ab"]]])
    assert points_of(run).name == "adjacency"
    assert all_distances(points_of(run, "tour"))[0, 1] == 0
    assert all_distances(points_of(run, "kendall"))[0, 1] == 1


@pytest.mark.parametrize(
    ("bounds", "name", "expected"),
    [
        (None, "euclidean", math.hypot(0.5, 50)),
        ((0, 100), "euclidean", math.hypot(0.5, 50)),
        (([0, 0], [1, 100]), "scaled", math.hypot(0.5, 0.5)),
        (([0, -np.inf], [1, np.inf]), "euclidean", math.hypot(0.5, 50)),
    ],
)
def test_bounds_of_differing_width_scale_each_variable(bounds, name, expected):
    points = Points.from_array([[0, 0], [0.5, 50]], bounds=bounds)
    assert points.name == name
    assert points.paired([0], [1])[0] == pytest.approx(expected)
    assert math.dist(*points.vectors) == pytest.approx(expected)


def test_the_distance_named_when_recording_is_the_default(tmp_path):
    run = record(tmp_path / "s", evolve("real"), distance="manhattan")
    assert points_of(run).name == "manhattan"
    assert points_of(run, "euclidean").name == "euclidean"


def test_genes_that_are_not_finite_lie_outside_the_rest(tmp_path):
    genes = [0.0, 2.0, np.inf, -np.inf, np.nan]
    analysis = analyze(record(tmp_path / "s", [[[gene, 0.5] for gene in genes]]))
    np.testing.assert_array_equal(all_distances(analysis.points)[0], [0, 2, 4, 2, 6])
    assert analysis.notes["distance"].startswith("3 genes are NaN")
    np.testing.assert_array_equal(analysis.run.genomes[:, 0], genes)


def test_repeats_share_a_point():
    points = Points.from_array([[1, 2], [3, 4], [1, 2], [5, 6]])
    assert points.index.tolist() == [0, 1, 0, 2]
    assert points.first.tolist() == [0, 1, 3]
    assert points.counts.tolist() == [2, 1, 1]
    assert points.take([2, 0]).index.tolist() == [1, -1, 1, 0]


@pytest.mark.parametrize(
    ("kind", "distance", "message"),
    [
        ("real", "euclid", "one of euclidean"),
        ("real", "tour", "orderings of the same"),
        ("set", "euclidean", "numbers of one shape"),
        ("text", "padded", "lists of numbers"),
        ("real", lambda a, b: -1, "at least 0; it gave -1"),
        ("real", lambda a, b: a - b, "must return a finite number"),
    ],
)
def test_a_distance_that_does_not_fit_is_refused(tmp_path, kind, distance, message):
    run = record(tmp_path / "s", evolve(kind, 3, 2))
    with pytest.raises(InputError, match=message):
        all_distances(points_of(run, distance))


@pytest.mark.parametrize("ids", [[2], [-1], [0.5], [[0]]])
def test_bad_point_ids_are_refused(ids):
    with pytest.raises(InputError, match="Point ids"):
        Points.from_array([[0.0], [1.0]]).between([0], ids)


def test_edit_distance_of_long_genomes_with_many_symbols(tmp_path):
    # Ascending runs of whole numbers: moving the start by k costs k deletions and k insertions.
    shifts = np.arange(0, 700, 10)
    genomes = [list(range(shift, shift + 3000)) for shift in shifts.tolist()]
    points = points_of(record(tmp_path / "s", [genomes]), "edit")
    np.testing.assert_array_equal(points.between([0], np.arange(70))[0], 2 * shifts)


def test_genomes_too_long_for_the_edit_distance_are_refused(tmp_path):
    run = record(tmp_path / "s", [["a" * 20_001, "b"]])
    with pytest.raises(InputError, match=r"limit is 20,000.*hamming"):
        points_of(run, "edit")
    assert points_of(run).paired([0], [1]) == 20_001
