"""Colour scales and thinning."""

import numpy as np
import pytest

import evotrace
from evotrace._text import number, percent
from evotrace.views import Scale, colouring_of, scene_of

EVEN = np.linspace(0, 1, 101)


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (EVEN * 8 - 3, "linear"),
        ((EVEN * 2 - 1) * 1.7e308, "linear"),
        (10 ** (EVEN * 30 - 25), "log"),
        (-(10 ** (3 - EVEN * 30)), "log"),
        (79.48 + 10 ** (EVEN * 12 - 11), "rank"),
        (np.append(EVEN[:-1] + 1, 1e300), "rank"),
    ],
)
def test_the_scale_spreads_the_values_over_the_colours(values, kind):
    scale = Scale.fit(values)
    assert scale.kind == kind
    np.testing.assert_allclose(scale.position(values), EVEN, atol=1e-9)
    positions, labels = zip(*scale.ticks(), strict=True)
    assert len(set(labels)) == len(labels) >= 2
    assert min(positions) >= 0 and max(positions) <= 1


def test_log_ticks_stand_at_their_values_and_extremes_are_held_at_the_ends():
    scale = Scale.fit(np.append(10 ** (EVEN * 8 - 8), [0, np.inf, np.nan]))
    positions, labels = zip(*scale.ticks(), strict=True)
    assert labels == ("10⁻⁸", "10⁻⁶", "10⁻⁴", "0.01", "1")
    np.testing.assert_allclose(positions, [0, 0.25, 0.5, 0.75, 1], atol=1e-9)
    np.testing.assert_array_equal(scale.position(np.array([0, np.inf, np.nan])), [0, 1, np.nan])


@pytest.mark.parametrize("maximize", [False, True])
def test_the_best_feasible_is_darkest_and_the_rest_are_named(tmp_path, maximize):
    fitness = np.array([1.0, 2.0, 3.0, -50.0, np.nan]) * (-1 if maximize else 1)
    with evotrace.trace(tmp_path / "run.zarr", maximize=maximize, live=False) as recorder:
        ids = recorder.evaluated(np.eye(5), fitness, constraints=[[0], [0], [0], [1], [0]])
        recorder.generation(ids)
    colouring = colouring_of(evotrace.analyze(tmp_path / "run.zarr"), "fitness")
    brightness = colouring.rgb(ids[:3]).sum(axis=1)
    assert brightness[0] < brightness[1] < brightness[2]
    assert [dict(colouring.keys)[level] for level in colouring.levels[3:]] == ["infeasible", "NaN"]
    assert colouring.ticks[0] == (0, "-1" if maximize else "1")


@pytest.fixture(scope="module")
def long_run(tmp_path_factory):
    """600 generations, in each of which the best 10 of the population and 5 trials survive."""
    store = tmp_path_factory.mktemp("long") / "run.zarr"
    rng = np.random.default_rng(0)
    fitness = rng.random(3005) - np.arange(3005) / 2000
    with evotrace.trace(store, live=False) as recorder:
        population = recorder.evaluated(rng.random((10, 2)), fitness[:10])
        recorder.generation(population)
        for start in range(10, 3005, 5):
            trials = recorder.evaluated(rng.random((5, 2)), fitness[start : start + 5])
            population = sorted([*population, *trials], key=fitness.item)[:10]
            recorder.generation(population)
    return evotrace.open_run(store)


def test_a_run_within_the_limit_is_shown_whole(long_run):
    scene = scene_of(long_run, range(600), 5000)
    np.testing.assert_array_equal(scene.members, long_run.members)
    np.testing.assert_array_equal(scene.rejected, np.setdiff1d(range(3005), long_run.members))


def test_thinning_keeps_the_whole_trajectory_and_true_populations(long_run):
    scene = scene_of(long_run, range(600), 300)
    assert len(np.setdiff1d(scene.ids, scene.trail)) < 330 and len(scene.generations) == 200
    at = np.searchsorted(scene.trail_generations, np.arange(600), side="right") - 1
    np.testing.assert_array_equal(scene.trail[at], long_run.trajectory)
    for frame, generation in enumerate(scene.generations):
        shown = set(long_run.population(generation)) & set(scene.ids)
        assert set(scene.members[scene.member_frames == frame]) == shown


def test_numbers_are_short_and_shares_never_round_to_all_or_none():
    values = [1234567.0, 0.123456, 1.5e-12, 12345.678, np.inf, np.nan]
    assert list(map(number, values)) == ["1,234,567", "0.1235", "1.5e-12", "12,346", "inf", "–"]
    assert list(map(percent, [0, 0.001, 0.5, 0.999, 1])) == ["0%", "<1%", "50%", ">99%", "100%"]
