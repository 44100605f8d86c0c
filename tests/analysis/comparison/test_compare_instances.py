import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import evotrace


def test_instances_without_an_optimum_are_paired(store, record):
    for instance in range(10):
        for name, error in ("a", 1), ("b", 2):
            record([137 * instance - 500 + error], {"algorithm": name, "instance": instance})
    record([-1e6], {"algorithm": "b", "instance": 99})
    comparison = evotrace.compare(store)
    assert comparison.verdict.startswith("a beats b: median gap to the instance's best 0 against 1")
    test = comparison.difference("best", "a", "b")
    assert (test.p_value, test.shift) == pytest.approx((stats.binomtest(10, 10).pvalue, -1))
    assert "no other group ran on that instance" in str(comparison)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("is_tagged", [True, False])
def test_instances_are_measured_against_their_optima(store, record, sign, is_tagged):
    errors = {"a": [0.5, 0.1, 0.3, 0.2, 0.4], "b": [1.1, 1.4, 1.2, 1.5, 1.3]}
    for instance in range(5):
        for name in "ab":
            optimum = 137.0 * instance - 500
            tags = {"algorithm": name} | ({"instance": instance} if is_tagged else {})
            # A run that does not know the optimum takes that of its instance.
            known = None if is_tagged and name == "b" else optimum
            fitness = optimum + sign * np.array([50, errors[name][instance]])
            record(fitness, tags, optimum=known, maximize=sign < 0)
    comparison = evotrace.compare(store)
    assert comparison.verdict.startswith("a beats b: median error 0.3 against 1.3")
    expected = stats.mannwhitneyu(*errors.values()).pvalue
    assert comparison.difference("best", "a", "b").p_value == pytest.approx(expected)
    assert_allclose(comparison.fixed_target["a"].x, np.logspace(2, -8, 51))


def test_errors_of_very_different_sizes_are_paired_too(store, record):
    for instance in range(10):
        for name, share in ("a", 0.01), ("b", 0.02):
            optimum = 10.0**instance
            tags = {"algorithm": name, "instance": instance}
            record([optimum * (1 + share)], tags, optimum=optimum)
    comparison = evotrace.compare(store)
    assert comparison.is_paired
    assert comparison.verdict.startswith("a beats b")


def test_groups_that_share_no_instance_are_not_tested(store, record):
    for instance in range(12):
        record([100 * instance], {"algorithm": "ab"[instance // 6], "instance": instance})
    comparison = evotrace.compare(store, by="algorithm")
    assert comparison.result_differences == []
    assert "share no instance" in str(comparison)


def test_errors_below_the_precision_are_ties(store, record):
    for k in range(12):
        optimum, error = float(k % 6), 1e-9 if k < 6 else 1e-12
        record([optimum + 5.5, optimum + error], {"algorithm": "ab"[k // 6]}, optimum=optimum)
    assert not evotrace.compare(store).measure("best").values.any()
    assert evotrace.compare(store, precision=0).verdict.startswith("b beats a")
