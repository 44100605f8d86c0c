"""Runs that failed, and records that are unsure of something."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import evotrace
from evotrace.model import CaveatCode, Mark


def test_a_crash_does_not_set_the_budget(store, record, crash):
    for k in range(12):
        record([99, 99, 99, k], {"algorithm": "ab"[k // 6]})
    crash([0], {"algorithm": "c"})
    record([50], {"algorithm": "smoke test"})
    comparison = evotrace.compare(store)
    assert (comparison.budget, list(comparison.groups)) == (4, ["a", "b", "smoke test"])
    assert comparison.verdict.startswith("a beats b")
    assert comparison.verdict.endswith("The one run of c failed.")
    assert "run 12 of my störe.zarr: not finished" in str(comparison)


def test_runs_that_are_all_under_way_are_not_cut_to_the_newest(store, crash):
    for length in (9, 10, 1, 12):
        crash(np.arange(length) + length)
    assert evotrace.compare(store).budget == 9


def test_stopping_at_the_optimum_does_not_set_the_budget(store, record):
    for k in range(2):
        record([5 + k, 0], {"algorithm": "solver"}, optimum=0)
        record([9, 8, 7, 6 - k], {"algorithm": "other"}, optimum=0)
    assert evotrace.compare(store).budget == 4


@pytest.mark.parametrize("reached", [[], [90]])
def test_a_group_does_not_lead_on_its_survivors(store, record, crash, reached):
    for k in range(10):
        record([50, 10 + k], {"algorithm": "steady"})
        if k < 3:
            record([50, k], {"algorithm": "fragile"})
        else:
            crash([value + k for value in reached], {"algorithm": "fragile"})
    comparison = evotrace.compare(store)
    assert comparison.leader == "steady"
    assert comparison.verdict.startswith("No winner is shown")
    assert "7 of the 10 runs of fragile failed" in comparison.verdict
    assert comparison.fixed_target["fragile"].success_rate[-1] == 0.1


def test_a_group_is_not_beaten_for_its_crashes_alone(store, record, crash):
    for k in range(8):
        record([50, k], {"algorithm": "a"})
        record([50, k + 0.5], {"algorithm": "b"})
    for k in range(30):
        crash([60 + k], {"algorithm": "b"})
    assert not any(test.is_significant for test in evotrace.compare(store).result_differences)


def survivors_only(store, name, values, **generation):
    """An elitist loop of which only the improvements were seen."""
    with evotrace.trace(store, tags={"algorithm": name}) as recorder:
        best = np.inf
        for count, value in enumerate(values, start=1):
            if value < best:
                best, ids = value, recorder.evaluated([[value]], [value])
            recorder.generation(ids, **dict.fromkeys(generation, count))
        if not generation:
            recorder.caveat(CaveatCode.UNSEEN_EVALUATIONS, "Rejected candidates were not seen.")


@pytest.mark.parametrize("declared", [{}, {"evaluations": True}])
def test_loops_that_show_only_survivors_get_the_true_winner(store, declared):
    for k in range(6):
        survivors_only(store, "steady", 20.5 + k / 10 - np.arange(20), **declared)
        survivors_only(store, "jumpy", [20.5, *[5.5 + k] * 19], **declared)
    comparison = evotrace.compare(store)
    unit = "evaluations" if declared else "generations"
    assert comparison.verdict.startswith(
        f"steady beats jumpy: median best fitness 1.75 against 8 after 20 {unit}."
    )
    assert ("Caveat on every run: Rejected" in str(comparison)) == (not declared)
    assert np.isnan(comparison.measure("waste").values).all() == (not declared)
    assert evotrace.compare(store, budget=5).leader == "jumpy"


def test_uncounted_runs_of_unequal_length_are_compared_at_their_ends(store):
    for k in range(6):
        survivors_only(store, "small population", 20.5 + k / 10 - np.arange(20))
        survivors_only(store, "large population", [20.5, 5.5 + k])
    comparison = evotrace.compare(store)
    assert comparison.verdict.startswith("small population beats large population")
    assert "at their ends, whatever they cost" in comparison.verdict
    assert [measure.name for measure in comparison.results] == ["best"]


def test_cache_hits_cost_no_evaluations(store):
    with evotrace.trace(store) as recorder:
        recorder.evaluated([[0.1], [0.1], [0.2]], [7, 7, 2], marks=[0, Mark.CACHED, 0])
    comparison = evotrace.compare(store)
    assert_array_equal(comparison.fixed_budget["all runs"].centre, [7, 2])
    assert comparison.measure("waste").values[0] == 0


@pytest.mark.parametrize(
    ("code", "holders", "maximize", "has_winner"),
    [
        (CaveatCode.UNSURE_DIRECTION, 8, None, False),
        (CaveatCode.UNSURE_DIRECTION, 8, False, True),
        (CaveatCode.UNSURE_FITNESS, 8, None, False),
        (CaveatCode.UNSURE_BOUNDARIES, 4, None, False),
        (CaveatCode.UNSURE_BOUNDARIES, 1, None, True),
        (CaveatCode.INCOMPLETE, 8, None, True),
    ],
)
def test_no_winner_is_named_on_results_in_doubt(store, code, holders, maximize, has_winner):
    for k, name in product(range(8), "ab"):
        with evotrace.trace(store, tags={"algorithm": name}, maximize=maximize) as recorder:
            recorder.evaluated([[value := k + 10.5 * (name == "b")]], [value])
            if name == "a" and k < holders:
                recorder.caveat(code, "Something is unsure.")
    comparison = evotrace.compare(store)
    assert comparison.verdict.startswith("a beats b" if has_winner else "No winner is named")
    assert "Something is unsure." in str(comparison)
