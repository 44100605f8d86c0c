import json
from itertools import combinations, product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import evotrace
from evotrace.analysis.study._separation import separate
from evotrace.errors import InputError

TARGETS = np.logspace(2, -8, 51)


@pytest.fixture(scope="module")
def study(small_study):
    return evotrace.compare(small_study)


@pytest.fixture(scope="module")
def errors(small_study):
    """(problem, group, run, evaluation), straight from the store."""
    runs = evotrace.open_runs(small_study)
    errors = np.array([run.fitness[:, 0] - run.objectives.optimum for run in runs])
    return errors.reshape(5, 6, 3, 8).swapaxes(1, 2)


def test_ranks_and_tests_are_scipys(study, errors):
    final = errors.min(axis=3)
    medians = np.median(final, axis=2)
    assert list(study.problems) == ["f1", "f2", "f3", "f4", "f5"]
    assert list(study.ranks.values()) == stats.rankdata(medians, axis=1).mean(axis=0).tolist()
    assert study.ranking.friedman == pytest.approx(tuple(stats.friedmanchisquare(*medians.T)))
    # Demšar's table 5 gives q = 2.343 for three groups.
    assert study.ranking.critical_difference == pytest.approx(2.343 * (12 / 30) ** 0.5, abs=1e-3)
    for a, b in combinations(range(3), 2):
        tests = [own.difference("best", "abc"[a], "abc"[b]) for own in study.problems.values()]
        expected = stats.mannwhitneyu(final[:, a], final[:, b], axis=1).pvalue
        assert_allclose([test.p_value for test in tests], expected)
        assert_allclose([t.p_adjusted for t in tests], stats.false_discovery_control(expected))


def test_wins_losses_and_the_verdict(study):
    assert vars(study.record("a", "b")) == {
        "wins": ["f1", "f2", "f3"],
        "ties": [],
        "losses": ["f4", "f5"],
    }
    assert study.verdict == (
        "a beats c over 5 problems: mean rank 1.40 against 3.00. It is not shown to beat b. "
        "Against b it wins on 3 problems, ties on 0 and loses on 2."
    )
    assert [(t.a, t.b) for t in study.ranking.tests if t.is_significant] == [("a", "c")]
    assert study.ranking.cliques == [["a", "b"], ["b", "c"]]
    with pytest.raises(InputError, match="two of the groups"):
        study.record("a", "z")


def test_ecdf_and_ert_follow_cocos_definitions(study, errors):
    reached = np.minimum.accumulate(errors, axis=3)[..., None] <= TARGETS
    for k, label in enumerate("abc"):
        assert_allclose(study.ecdf[label].centre, reached[:, k].mean(axis=(0, 1, 3)))
        spent = np.minimum((~reached[0, k]).sum(axis=1) + 1, 8).sum(axis=0)
        with np.errstate(divide="ignore"):
            expected = spent / reached[0, k, :, -1].sum(axis=0)
        assert_allclose(study.problems["f1"].fixed_target[label].expected_evaluations, expected)
    assert_allclose(study.ecdf_by_dimension[2]["a"].centre, study.ecdf["a"].centre)


def test_json_and_frame(study):
    data = json.loads(json.dumps(study.to_dict(), allow_nan=False))
    assert data["ranks"] == study.ranks
    assert data["problems"]["f4"]["leader"] == "b"
    frame = study.to_pandas()
    assert frame.groupby(["problem", "group"]).size().tolist() == [6] * 15


def test_fitness_is_never_pooled(store, record):
    """Pooled, b would win by its one huge lead, and its extra runs of the cheap problem."""
    for problem, seed in product(range(8), range(5)):
        for name in "ab":
            cost = -1e9 * (name == "b") if problem == 7 else 10**problem * (1 + (name == "b"))
            record([cost + seed / 10], {"algorithm": name, "city": f"c{problem}", "seed": seed})
    study = evotrace.compare(store, across="city")
    assert study.ranks == {"a": 9 / 8, "b": 15 / 8}
    assert study.verdict.startswith("a beats b over 8 problems")
    with pytest.raises(InputError, match="both groups and problems"):
        evotrace.compare(store, by="city", across="city")


def test_one_run_on_each_problem_is_enough(store, record):
    for problem, name in product(range(10), "ab"):
        maximize, error = bool(problem % 2), 1 + (name == "b")
        fitness = 137 * problem + (-error if maximize else error)
        record([fitness], {"algorithm": name, "function": problem}, maximize=maximize)
    study = evotrace.compare(store)
    assert study.verdict == "a beats b over 10 problems: mean rank 1.00 against 2.00."
    assert study.ranking.tests[0].p_adjusted == pytest.approx(2 * stats.binomtest(10, 10).pvalue)


def test_missing_and_failed_groups_do_not_gain_rank(store, record, crash):
    for k, (problem, name) in enumerate(product(range(4), "ab")):
        tags = {"algorithm": name, "problem": f"p{problem}"}
        if (problem, name) == (2, "a"):
            crash([0], tags)
        elif (problem, name) != (3, "b"):
            record([50, k], tags)
    record([0, 0], {"algorithm": "new", "problem": "p0"})
    crash([], {"algorithm": "a"})  # before its problem could tag it
    study = evotrace.compare(store)
    assert study.ranks == {"a": 4 / 3, "b": 5 / 3}
    assert "2 of the 5 runs of a failed" in study.verdict
    assert "most problems: new" in str(study)
    assert "some groups lack: p3" in str(study)


def test_an_optimiser_that_stops_early_on_one_problem_does_not_cut_its_budget(store, record):
    record([5, 4], {"algorithm": "a", "problem": "p"})
    record([9, 9, 9, 1], {"algorithm": "b", "problem": "p"})
    for name in "ab":
        record([9, 9, 9, 2], {"algorithm": name, "problem": "q"})
        record([9, 3], {"algorithm": name, "problem": "cheap"})
    budgets = {name: own.budget for name, own in evotrace.compare(store).problems.items()}
    assert budgets == {"p": 4, "q": 4, "cheap": 2}


def test_one_lucky_problem_of_many_gives_no_claim(store, record):
    rng = np.random.default_rng(0)
    for problem, name, _ in product(range(8), "abc", range(5)):
        luck = (problem, name) == (0, "a")
        record([rng.random() - luck], {"algorithm": name, "problem": problem})
    study = evotrace.compare(store)
    tests = [test for own in study.problems.values() for test in own.result_differences]
    assert any(test.p_value < 0.05 for test in tests)
    assert not any(test.is_significant for test in tests + study.ranking.tests)
    assert study.verdict.startswith("No winner is shown over 8 problems")


def test_why_names_the_findings_and_the_feature_that_go_with_losing(store):
    """``lazy`` evaluates one genome over and over, and loses, wherever there are six variables."""
    rng = np.random.default_rng(0)
    for problem, name, _ in product(range(10), ["lazy", "plain"], range(4)):
        x = rng.random((120, 2 if problem < 5 else 6))
        is_stuck = name == "lazy" and problem >= 5
        x[4 if is_stuck else 120 :] = x[0]
        handicap = 100 if is_stuck or (name, problem < 5) == ("plain", True) else 0
        with evotrace.trace(store, tags={"algorithm": name, "problem": problem}) as recorder:
            for batch in np.split(x, 4):
                recorder.generation(recorder.evaluated(batch, batch.sum(axis=1) + handicap))
    why = evotrace.compare(store, analysed=1).why
    assert [own.outcome for own in why.standings["lazy"].values()] == ["wins"] * 5 + ["loses"] * 5
    assert (
        "100% of its runs have the finding wasted_evaluations, against 0% where it wins"
        in why.account("lazy")
    )
    assert (why.sampler, why.features["problem=9"]["variables"]) == ("plain", 6)
    (rule,) = why.separations
    assert (rule.above, rule.feature, rule.threshold) == ("plain", "variables", 4)
    assert (rule.n_right, rule.is_significant) == (10, True)
    assert why.rules[0].startswith("plain beats lazy where the number of variables is above 4")


def test_features_that_mean_nothing_are_rarely_found():
    """Each function comes in two dimensions with one winner, and features that nearly agree."""
    rng, folds, p_values = np.random.default_rng(0), np.repeat(range(10), 2), []
    for seed in range(20):
        columns = {str(k): rng.random(10)[folds] + rng.random(20) / 100 for k in range(5)}
        wins = np.repeat([1.0, -1.0], 10)
        p_values.append(separate("a", "b", columns, wins, folds, seed).p_value)
    assert np.mean(np.array(p_values) <= 0.05) <= 0.1
    assert 0.4 < np.mean(p_values) < 0.7
