import math

import numpy as np
import pytest
from metric_cases import FRESH, record

from evotrace import analyze
from evotrace.metrics import (
    Points,
    exploration_rate,
    median_novelty,
    novelty_threshold,
    random_search_novelty,
)


def random_search(kind, n_generations=12, size=120):
    rng = np.random.default_rng(0)
    return [[FRESH[kind](rng) for _ in range(size)] for _ in range(n_generations)]


def test_rate_counts_births_strictly_above_the_threshold():
    novelty, born = [np.nan, 3.0, 1.0, 1.0], [0, 1, 1, 3]
    rate = exploration_rate(novelty, born, n_generations=4)
    np.testing.assert_array_equal(rate, [np.nan, 0.5, np.nan, 0])
    rate = exploration_rate(novelty, born, n_generations=4, threshold=0.5)
    np.testing.assert_array_equal(rate, [np.nan, 1, np.nan, 1])


def test_a_sampled_value_stands_for_its_generation_in_the_threshold():
    assert novelty_threshold([1, 2, 9, *[np.nan] * 4], [1, 1, 2, 2, 2, 2, 2]) == 9


def test_median_novelty_is_each_generations_median():
    rng = np.random.default_rng(0)
    born, novelty = np.repeat([1, 2, 4], [7, 1, 10]), rng.random(18).round(1)
    expected = [np.median(novelty[born == g]) if g in born else np.nan for g in range(5)]
    np.testing.assert_allclose(median_novelty(novelty, born, n_generations=5), expected)


def test_the_median_of_steps_is_interpolated():
    # Three 1s have mid-rank 3/8 and the 2 has 7/8, so the half lies a quarter of the way.
    medians = median_novelty([1, 1, 1, 2, 2, 2], [0, 0, 0, 0, 1, 1], n_generations=2, discrete=True)
    np.testing.assert_allclose(medians, [1.25, 2])


@pytest.mark.parametrize("kind", [kind for kind in FRESH if kind != "tree"])
def test_index_is_one_for_random_search_and_zero_when_frozen(tmp_path, kind):
    generations = random_search(kind)
    index = analyze(record(tmp_path / "random", generations)).exploration_index
    assert np.isnan(index[0])
    assert ((index[1:] > 0.8) & (index[1:] < 1.2 + 0.1 * (kind == "mixed"))).all()
    cut = analyze(record(tmp_path / "cut", generations[:5])).exploration_index
    np.testing.assert_allclose(cut, index[:5], rtol=1e-12)
    frozen = analyze(record(tmp_path / "frozen", [generations[0]] * 4)).exploration_index
    assert frozen[1:].tolist() == [0, 0, 0]


def test_repeats_are_counted_beside_the_index_and_leave_it_alone(tmp_path):
    generations = np.random.default_rng(0).random((8, 200, 5))
    generations[1:, 50:] = generations[0, 0]
    analysis = analyze(record(tmp_path / "s", generations, bounds=(0, 1)))
    assert analysis.repeat_rate.tolist() == [0] + [0.75] * 7
    # Random search has had up to four times as many different genomes: 4 ** (1 / 5) is 1.3.
    assert ((analysis.exploration_index[1:] > 0.9) & (analysis.exploration_index[1:] < 1.5)).all()


def test_index_uses_the_bounds(tmp_path):
    generations = np.random.default_rng(0).random((10, 200, 5)) * [1, 1, 10, 100, 1000]
    bounds = (0, [10, 10, 100, 1000, 10_000])
    analysis = analyze(record(tmp_path / "s", generations, bounds=bounds))
    np.testing.assert_allclose(analysis.exploration_index[1:], 0.1, rtol=0.15)
    assert "exploration_index" not in analysis.notes


def test_reference_matches_the_known_answer_on_a_line(tmp_path):
    # Among n uniform points on a unit line, the closest is at a median distance of ln 2 / 2n.
    generations = np.random.default_rng(0).random((40, 1000, 1))
    analysis = analyze(record(tmp_path / "s", generations, bounds=(0, 1)))
    reference = (analysis.median_novelty / analysis.exploration_index)[1:]
    np.testing.assert_allclose(reference, math.log(2) / (2000 * np.arange(1, 40)), rtol=0.12)


def test_reference_matches_the_known_answer_after_one_evaluation():
    # Two uniform points on a unit line lie at a median distance of 1 - √½.
    points = Points.from_array([[0.5]], bounds=(0, 1))
    assert random_search_novelty(points, np.array([1])).novelty == pytest.approx(
        1 - 0.5**0.5, rel=0.05
    )


def test_index_under_a_users_function(tmp_path):
    run = record(tmp_path / "s", random_search("real", 4, 60), bounds=(0, 1))
    np.testing.assert_allclose(analyze(run, distance=math.dist).exploration_index[1:], 1, atol=0.2)


def test_a_function_that_rejects_random_genomes_only_costs_the_index(tmp_path):
    run = record(tmp_path / "s", [[[0.5], [2.5]], [[1.5], [0.5]]])
    known = {0.5: 0, 1.5: 1, 2.5: 2}
    analysis = analyze(run, distance=lambda a, b: abs(known[a[0]] - known[b[0]]))
    assert np.isnan(analysis.exploration_index).all()
    assert "KeyError" in analysis.notes["exploration_index"]
    assert analysis.novelty[2:].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("generations", "reason"),
    [
        (random_search("tree", 3, 10), "Trees have no uniform"),
        (random_search("real", 5, 1), "Pass bounds"),
        ([[[0, 0]] * 30, [[0, 1]] * 30], "exhausted"),
    ],
)
def test_index_without_a_reference_says_why(tmp_path, generations, reason):
    analysis = analyze(record(tmp_path / "s", generations))
    assert np.isnan(analysis.exploration_index).all()
    assert reason in analysis.notes["exploration_index"]
