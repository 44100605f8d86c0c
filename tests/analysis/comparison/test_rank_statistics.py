from itertools import combinations, product

import numpy as np
import pytest
from scipy import stats

from evotrace.metrics.statistics import (
    holm,
    quantiles,
    rank_sum_test,
    shift,
    smallest_p,
    superiority,
)


def test_quantiles_match_numpy_and_skip_nan():
    values = np.random.default_rng(0).normal(size=(9, 4))
    values[[1, 5], 2] = np.nan
    shares = [0, 0.25, 0.5, 0.9, 1]
    np.testing.assert_allclose(quantiles(values, shares), np.nanquantile(values, shares, axis=0))


def test_quantiles_keep_infinity():
    values = [[1, 1, np.nan], [3, np.inf, np.nan], [np.inf, np.inf, np.nan]]
    expected = [[2, np.inf, np.nan], [3, np.inf, np.nan], [np.inf, np.inf, np.nan]]
    np.testing.assert_array_equal(quantiles(values, [0.25, 0.5, 0.75]), expected)


@pytest.mark.parametrize("seed", range(8))
def test_p_value_with_ties_equals_a_count_of_all_splits(seed):
    rng = np.random.default_rng(seed)
    pooled = rng.choice([0.0, 0.0, 1.0, 2.5, 7.0, np.inf], size=11)
    size = int(rng.integers(2, 9))
    ranks = stats.rankdata(pooled) - 6
    sums = np.array([abs(sum(split)) for split in combinations(ranks, size)])
    expected = (sums >= abs(ranks[:size].sum())).mean()
    assert rank_sum_test(pooled[:size], pooled[size:]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("sizes", "method"), [((30, 25), "exact"), ((3, 200), "exact"), ((200, 300), "asymptotic")]
)
def test_p_value_without_ties_equals_scipy(sizes, method):
    rng = np.random.default_rng(1)
    a, b = rng.normal(0.3, size=sizes[0]), rng.normal(size=sizes[1])
    assert rank_sum_test(a, b) == pytest.approx(stats.mannwhitneyu(a, b, method=method).pvalue)


def test_yes_or_no_outcomes_give_fishers_test():
    a, b = np.arange(200) < 5, np.arange(200) < 0
    assert rank_sum_test(a, b) == pytest.approx(stats.fisher_exact([[5, 195], [0, 200]]).pvalue)


def test_equal_values_and_the_smallest_p():
    assert rank_sum_test([1, 1], [1, 1, 1]) == 1
    assert smallest_p(3, 3) == pytest.approx(2 / 20)


def test_effect_sizes_worked_by_hand():
    # Of the six pairs, a wins three and ties one. The differences are -2 -1 0 1 2 3.
    assert superiority([1, 3, 5], [2, 3])[0] == pytest.approx(3.5 / 6)
    assert shift([1, 3, 5], [2, 3]) == (0.5, -np.inf, np.inf)
    assert shift([np.inf] * 3, [np.inf] * 3)[0] == 0


def test_samples_that_do_not_overlap_leave_some_doubt():
    estimate, low, high = superiority(np.arange(10) + 10, np.arange(10))
    assert estimate == high == 1
    assert 0.7 < low < 0.9


@pytest.mark.parametrize("size", [8, 90])
def test_the_shift_interval_ends_where_the_test_starts_to_reject(size):
    rng = np.random.default_rng(2)
    a, b = rng.normal(1, size=size), rng.normal(size=size + 3)
    _, low, high = shift(a, b)
    for end, outward in ((low, -1e-9), (high, 1e-9)):
        assert rank_sum_test(a - end - outward, b) <= 0.05 < rank_sum_test(a - end + outward, b)


def test_the_interval_of_superiority_covers_the_truth():
    rng = np.random.default_rng(3)
    truth = stats.norm.cdf(1 / np.sqrt(2))
    intervals = [superiority(rng.normal(1, size=10), rng.normal(size=10)) for _ in range(1000)]
    assert 0.93 < np.mean([low <= truth <= high for _, low, high in intervals]) < 0.99


def test_holm_worked_by_hand():
    np.testing.assert_allclose(holm([0.04, 0.01, 0.03, 0.6]), [0.09, 0.04, 0.09, 0.6])
    assert len(holm([])) == 0


def test_rare_outcomes_among_thousands_of_runs():
    a, b = np.arange(1000) < 9, np.arange(1000) < 1
    exact = stats.fisher_exact([[9, 991], [1, 999]]).pvalue
    assert rank_sum_test(a, b) == pytest.approx(exact)


def test_a_large_tie_leaves_the_test_exact():
    """60 runs a side, of which 48 and 36 reach the optimum."""
    rest = np.arange(1.0, 37)
    a, b = np.r_[np.zeros(48), rest[1::3]], np.r_[np.zeros(36), np.delete(rest, np.s_[1::3])]
    ranks = stats.rankdata(np.r_[a, b]) - 60.5
    drawn = np.random.default_rng(0).permuted(np.tile(ranks, (100_000, 1)), axis=1)[:, :60]
    expected = (np.abs(drawn.sum(axis=1)) >= abs(ranks[:60].sum())).mean()
    assert rank_sum_test(a, b) == pytest.approx(expected, rel=0.06)


def test_many_values_beside_a_large_tie_give_scipys_approximation():
    rng = np.random.default_rng(0)
    a, b = (np.maximum(rng.normal(mean, size=300), 0) for mean in (0, 0.2))
    assert rank_sum_test(a, b) == pytest.approx(stats.mannwhitneyu(a, b).pvalue)


def test_one_value_a_side_in_each_stratum_gives_the_sign_test():
    offsets, strata = 100.0 * np.arange(12), (np.arange(12), np.arange(12))
    a = offsets + np.r_[np.arange(1, 10), -1, -2, 0]
    assert rank_sum_test(a, offsets, strata) == pytest.approx(stats.binomtest(9, 11).pvalue)
    interval = stats.binomtest(9, 11).proportion_ci(method="wilson")
    assert superiority(a[:11], offsets, strata=(range(11), range(12))) == pytest.approx(
        (9 / 11, *interval)
    )
    assert shift(a, offsets, strata=strata) == (3.5, 0, 7)


@pytest.mark.parametrize("seed", range(4))
def test_p_value_with_strata_equals_a_count_of_all_splits(seed):
    pooled = np.random.default_rng(seed).integers(4, size=(3, 5))
    sizes, ranks = [1, 3, 4], stats.rankdata(pooled, axis=1) - 3
    splits = [map(sum, combinations(row, size)) for row, size in zip(ranks, sizes, strict=True)]
    is_ours = np.arange(5) < np.array(sizes)[:, None]
    expected = np.mean([abs(sum(s)) >= abs(ranks[is_ours].sum()) for s in product(*splits)])
    strata = np.nonzero(is_ours)[0], np.nonzero(~is_ours)[0]
    assert rank_sum_test(pooled[is_ours], pooled[~is_ours], strata) == pytest.approx(expected)
