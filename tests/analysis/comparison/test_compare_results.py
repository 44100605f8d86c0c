import re
from itertools import product

import moocore
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import evotrace
from evotrace.analysis.comparison import Measure
from evotrace.analysis.comparison._differences import Design, differences_between
from evotrace.errors import InputError

INF, NAN = np.inf, np.nan


@pytest.mark.parametrize("sign", [1, -1])
def test_curves_worked_by_hand(store, record, sign):
    for fitness in ([9, 5, 7, 1], [8, 8, 4, 6], [NAN, 6, 6, 6]):
        record(sign * np.array(fitness), maximize=sign < 0)
    comparison = evotrace.compare(store, targets=sign * np.array([1, 5, 8]))

    budget = comparison.fixed_budget["all runs"]
    assert_array_equal(budget.x, [1, 2, 3, 4])
    assert_array_equal(sign * budget.centre, [9, 6, 5, 4])
    assert_array_equal(sign * (budget.low if sign > 0 else budget.high), [8.5, 5.5, 4.5, 2.5])

    # The runs need 2, 1, 2 evaluations for target 8; 2, 3, never for 5; 4, never, never for 1.
    target = comparison.fixed_target["all runs"]
    assert_array_equal(sign * target.x, [8, 5, 1])
    assert_array_equal(target.centre, [2, 3, INF])
    assert_allclose(target.success_rate, [1, 2 / 3, 1 / 3])
    assert_allclose(target.expected_evaluations, [5 / 3, 9 / 2, 12])

    assert_allclose(comparison.ecdf["all runs"].centre, np.array([1, 4, 5, 6]) / 9)
    assert_allclose(comparison.measure("ecdf_area").values, np.array([7, 6, 3]) / 12)
    assert_array_equal(comparison.measure("evaluations_to_target").values, [4, INF, INF])


def test_the_better_group_wins_with_scipys_p_value(two_strategies):
    comparison = evotrace.compare(two_strategies, by="algorithm")
    best = [run.fitness.min() for run in evotrace.open_runs(two_strategies)]
    test = comparison.difference("best", "bold", "timid")
    assert test.p_value == pytest.approx(stats.mannwhitneyu(best[::2], best[1::2]).pvalue)
    assert test.shift == pytest.approx(np.median(np.subtract.outer(best[1::2], best[::2])))
    assert (test.superiority, test.is_significant, comparison.leader) == (0, True, "bold")
    assert comparison.difference("best", "timid", "bold").superiority == 1
    assert comparison.verdict.startswith("bold beats timid: median best fitness")


def test_rescaling_fitness_changes_no_test(tmp_path, store, record):
    rng = np.random.default_rng(0)
    for k in range(10):
        fitness = rng.random(30) + 0.1 * (k % 2)
        record(fitness, {"side": k % 2, "scale": "plain"})
        record(1e6 - np.exp(9 * fitness), {"side": k % 2, "scale": "warped"}, maximize=True)
    plain, warped = (evotrace.compare(store, where={"scale": s}) for s in ("plain", "warped"))
    assert_allclose(plain.measure("ecdf_area").values, warped.measure("ecdf_area").values)
    assert plain.leader == warped.leader == "side=0"
    for ours, theirs in zip(plain.result_differences, warped.result_differences, strict=True):
        assert ours.p_adjusted == pytest.approx(theirs.p_adjusted)


def test_infeasible_individuals_do_not_count(store, record):
    record([0, 5, 3, 1], constraints=[[2], [0], [-1], [1]])
    record([0, 0, 0, 0], constraints=[[4], [3], [5], [7]])
    comparison = evotrace.compare(store)
    assert_array_equal(comparison.measure("best").values, [3, INF])
    assert_array_equal(comparison.measure("violation").values, [0, 3])
    assert "1 of the 2 runs found no feasible solution" in str(comparison)


def test_hypervolume_shares_one_box_and_respects_maximising(store, record):
    # As costs, the fronts are {(0, 10), (10, 0)} and {(5, 5)}: the box runs from 0 to 11.
    record([[0, -10], [10, 0]], maximize=[False, True], size=1)
    record([[5, -5], [6, -6]], maximize=[False, True], size=1)
    comparison = evotrace.compare(store)
    assert_allclose(comparison.measure("best").values, np.array([21, 36]) / 121)
    assert_allclose(comparison.fixed_budget["all runs"].centre, np.array([23.5, 28.5]) / 121)
    assert "from (0, 0) to (11, -11)" in str(comparison)
    # The joint front has all three. The first run misses (5, 5) by 5, and the second two by 5.
    assert_allclose(comparison.measure("igd_plus").values, np.array([5, 10]) / 3 / 11)


def test_groups_are_compared_at_the_budget_that_both_had(store, record):
    record([9, 8, 7, 6], {"algorithm": "short"})
    record([9, 5], {"algorithm": "short"})
    record([9, 9, 9, 9, 0, 0], {"algorithm": "long"})
    comparison = evotrace.compare(store)
    assert (comparison.budget, comparison.leader) == (4, "short")
    assert_array_equal(comparison.measure("best").values, [6, 5, 9])
    assert comparison.fixed_budget["long"].centre[-1] == 0
    assert "long ran up to 6" in str(comparison)
    assert "keep their result: 1 of 2 in short" in str(comparison)
    assert evotrace.compare(store, budget=6).leader == "long"


def test_adopted_individuals_cost_no_evaluations(store):
    with evotrace.trace(store) as recorder:
        recorder.generation(recorder.adopt([[0.1], [0.2], [0.3]], [7, 6, 8]))
        recorder.generation(recorder.evaluated([[0.4], [0.5]], [9, 2]))
    band = evotrace.compare(store).fixed_budget["all runs"]
    assert (band.x.tolist(), band.centre.tolist()) == ([1, 2], [6, 2])


def test_running_one_seed_many_times_proves_nothing(store, record):
    for _ in range(8):
        for name, value in (("a", 1), ("b", 2)):
            record([value, value], {"algorithm": name}, genomes=np.array([[value], [0.5]]))
    comparison = evotrace.compare(store)
    assert comparison.groups == {"a": [0], "b": [1]}
    assert comparison.verdict.startswith("There are too few runs to tell")
    assert "exact copy" in str(comparison)
    assert comparison.difference("best", "a", "b") is None


def test_three_seeds_are_called_too_few(store, record):
    for k in range(6):
        record([k, k], {"algorithm": "ab"[k // 3]})
    assert "Run more seeds" in str(evotrace.compare(store))


def test_behaviour_is_not_called_alike_when_no_test_could_pass(store, record):
    """Five runs a side give p = 2/252 at best. Times two families, that allows three tests."""
    for k in range(10):
        genomes = np.random.default_rng(k).random((120, 2))
        if k < 5:
            genomes = np.tile(genomes[:2] / 100, (60, 1))
        record(np.full(120, k), {"algorithm": "ab"[k // 5]}, genomes=genomes, size=4)
    comparison = evotrace.compare(store)
    assert comparison.verdict.startswith("a beats b")
    assert comparison.difference("diversity", "a", "b").superiority == 0
    assert comparison.difference("wasted_evaluations", "a", "b").superiority == 1
    assert comparison.behaviour_verdict.startswith("There are too few runs")


def test_one_lucky_run_does_not_hide_the_tests_of_the_others(store, record):
    for k, name in enumerate("l" + "a" * 5 + "b" * 5):
        record([k, k], {"algorithm": name})
    comparison = evotrace.compare(store)
    assert comparison.leader == "a"
    assert '<b class="significant">0.032 *' in comparison._repr_html_()


def test_equal_groups_are_rarely_called_different():
    """Both families together, over measures that are smooth, tied, infinite and yes or no."""
    rng = np.random.default_rng(0)
    design = Design({"a": range(12), "b": range(12, 22)})

    def false_claim():
        values = [
            rng.lognormal(size=22),
            rng.choice([0.0, 0.0, 1.0, 2.0, INF], 22),
            rng.normal(size=22),
            rng.integers(2, size=22).astype(float),
        ]
        measures = [Measure(str(k), "", column) for k, column in enumerate(values)]
        tests = [differences_between(design, part, 0.2) for part in (measures[:2], measures[2:])]
        return any(test.is_significant for family in tests for test in family)

    assert 0.08 < np.mean([false_claim() for _ in range(500)]) <= 0.2


@pytest.mark.parametrize(
    "options",
    [
        {"budget": 0},
        {"budget": 2.5},
        {"level": 5},
        {"targets": [NAN]},
        {"targets": "low"},
        {"distance": "far"},
        {"precision": -1},
        {"precision": 1e-8},
        {"reference": "nobody"},
        {"analysed": 0},
    ],
)
def test_bad_options_are_named(two_strategies, options):
    with pytest.raises(InputError, match=next(iter(options))):
        evotrace.compare(two_strategies, **options)


def test_speed_decides_when_all_reach_the_optimum(store, record):
    for k in range(12):
        record([9] * (k + 1) + [0] * (13 - k), {"algorithm": "fast" if k < 6 else "slow"}, size=7)
    assert evotrace.compare(store).verdict.startswith("fast improves sooner than slow, but no")


def test_attainment_surfaces_are_moocores(store, record):
    fronts = np.random.default_rng(0).random((5, 12, 2))
    for fitness in fronts:
        record(fitness * [1, -1], maximize=[False, True], size=12)
    band = evotrace.compare(store).attainment["all runs"]
    points = moocore.eaf(fronts.reshape(-1, 2), np.repeat(range(5), 12), percentiles=[25, 50, 75])
    for percentile, ours in (25, band.high), (50, band.centre), (75, band.low):
        corners = np.isfinite(ours) & (ours != np.r_[np.nan, ours[:-1]])
        assert_allclose(np.c_[band.x, -ours][corners], points[points[:, 2] == percentile, :2])


def test_later_objectives_only_break_ties_in_a_lexicographic_run(store):
    """By hypervolume, c's far shorter distance would win."""
    for k, (name, vehicles, distance) in product(
        range(6), [("a", 3, 100), ("b", 3, 120), ("c", 4, 1)]
    ):
        with evotrace.trace(store, tags={"algorithm": name}) as recorder:
            recorder.describe(lexicographic=True, objectives=["vehicles", "distance"])
            recorder.evaluated([[0.1], [0.2]], [[5, 0], [vehicles, distance + k]])
    comparison = evotrace.compare(store)
    assert comparison.ranks == {"a": 1, "b": 2, "c": 3}
    assert_array_equal(comparison.measure("best").values[:3], [3, 3, 4])
    assert comparison.verdict.startswith("a beats b and c")
    assert comparison.attainment is None


def test_the_headline_is_about_the_leader(store, record):
    """The leader has too few runs to beat anyone, while a middling group beats the worst."""
    for name, values in {"best": [0, 1], "middle": range(10, 20), "worst": range(30, 40)}.items():
        for value in values:
            record([value], {"algorithm": name})
    comparison = evotrace.compare(store)
    assert comparison.difference("best", "middle", "worst").is_significant
    assert comparison.verdict.startswith("No winner is shown: best has")


@pytest.mark.parametrize("gap", [1e-5, 1e-13])
def test_the_verdict_shows_the_digits_that_differ(store, record, gap):
    for k, (name, error) in product(range(6), [("a", gap), ("b", 3 * gap), ("c", 40)]):
        record([200 + k, 79.48 + error], {"algorithm": name})
    first, second = re.search(r"(\S+) against (\S+) and", evotrace.compare(store).verdict).groups()
    assert float(second) - float(first) == pytest.approx(2 * gap, rel=0.6, abs=0)


def test_equal_medians_are_not_given_as_the_reason(store, record):
    for k in range(40):
        record([0 if k < 39 else 1], {"algorithm": "a"})
        record([0 if k < 22 else 1], {"algorithm": "b"})
    assert "a beats b: its run is the better in 71% of pairs" in evotrace.compare(store).verdict
