"""Healthy runs of kinds that look like a fault, each next to the fault itself."""

import numpy as np
import pytest
from deap import tools
from findings_runs import alarms, analysis_of, by_code, ga, populations, sphere
from test_observed_mistakes import deap_loop

import evotrace
from evotrace.model import CaveatCode, Parentage


@pytest.mark.parametrize("is_pruned", [True, False])
def test_a_pruned_trial_is_not_invalid(tmp_path, is_pruned):
    optuna = pytest.importorskip("optuna")

    def objective(trial):
        x = trial.suggest_float("x", -1, 1)
        if x < 0 and is_pruned:
            raise optuna.TrialPruned
        return x if x >= 0 else np.nan

    def script(_):
        optuna.create_study(sampler=optuna.samplers.RandomSampler(0)).optimize(objective, 12)

    assert ("invalid_fitness" in alarms(analysis_of(tmp_path, script))) != is_pruned


@pytest.mark.parametrize("is_screened", [True, False])
def test_nan_that_a_deap_program_keeps_from_breeding_is_expected(tmp_path, is_screened):
    def select(pool, k):
        valid = [each for each in pool if not np.isnan(each.fitness.values[0])]
        return tools.selTournament(valid if is_screened else pool, k, 3)

    script = deap_loop(select=select, cost=lambda x: np.nan if x[0] * 100 % 1 < 0.3 else sum(x))
    assert ("invalid_fitness" in alarms(analysis_of(tmp_path, script))) != is_screened


@pytest.mark.parametrize("seconds", [1e-5, 0.01])
def test_repeats_that_the_objective_looks_up_are_no_waste(tmp_path, seconds):
    def script(recorder):
        x = np.random.default_rng(0).random((80, 3))
        for each in (0.01, seconds):
            recorder.evaluated(x, sphere(x), seconds=[each] * 80)

    assert ("wasted_evaluations" in alarms(analysis_of(tmp_path, script))) == (seconds == 0.01)


@pytest.mark.parametrize("is_leader", [True, False])
def test_a_best_that_still_leads_a_swarm_is_not_lost(tmp_path, is_leader):
    def script(recorder):
        rng, parents = np.random.default_rng(0), None
        best = recorder.evaluated([[1.0, 1.0]], [0.5])
        for _ in range(12):
            x = rng.uniform(2, 5, (10, 2))
            ids = recorder.evaluated(x, sphere(x), parents)
            recorder.generation(ids)
            parents = [[each, *best] if is_leader else [each] for each in ids]

    assert ("lost_best" in by_code(analysis_of(tmp_path, script))) != is_leader


@pytest.mark.parametrize(("floor", "is_lost"), [(1e-21, False), (1e-3, True)])
def test_a_setback_far_below_the_precision_is_no_loss(tmp_path, floor, is_lost):
    levels = np.r_[np.geomspace(1, floor, 10), [5 * floor] * 5]
    x = np.random.default_rng(0).random((15, 10, 3))
    script = populations(x, levels[:, None] * (1 + x[..., 0]))
    assert ("lost_best" in by_code(analysis_of(tmp_path, script))) == is_lost


@pytest.mark.parametrize(("shift", "is_lost"), [(0, False), (100, True)])
def test_a_sampler_has_lost_its_best_only_if_it_has_moved_away(tmp_path, shift, is_lost):
    def script(recorder):
        rng = np.random.default_rng(0)
        for generation in range(20):
            x = rng.normal(0, 1, (10, 3))
            y = sphere(x) + shift * (generation > 16)
            recorder.generation(recorder.evaluated(x, y, parentage=Parentage.SAMPLED))

    assert ("lost_best" in by_code(analysis_of(tmp_path, script))) == is_lost


@pytest.mark.parametrize("is_category", [True, False])
def test_bits_and_categories_among_reals_are_not_stuck_at_bounds(tmp_path, is_category):
    def encode(x):
        return np.c_[x[:, :3], np.digitize(x[:, 3:], [-1, 1, 3] if is_category else [0])]

    whole = evotrace.Variable(choices=(0, 1, 2, 3)) if is_category else evotrace.Variable(0, 1)
    variables = dict.fromkeys("abc", evotrace.Variable(-5, 5)) | dict.fromkeys("defgh", whole)
    script = ga(lambda x: sphere(x[:, :3]) + encode(x)[:, 3:].sum(axis=1), size=8, encode=encode)
    assert "stuck_at_bounds" not in alarms(analysis_of(tmp_path, script, variables=variables))


@pytest.mark.parametrize("seed", range(4))
def test_survival_that_the_record_does_not_show_is_still_selection(tmp_path, seed):
    """Parents are drawn at random, as in differential evolution, and soon replaced."""

    def script(recorder):
        rng = np.random.default_rng(seed)
        recorder.caveat(CaveatCode.UNSURE_POPULATIONS, "Who knows.")
        x = rng.uniform(-5, 5, (20, 5))
        ids = recorder.evaluated(x, sphere(x))
        for _ in range(15):
            a, b, c = rng.permuted(np.tile(np.arange(20), (3, 1)), axis=1)
            trials = np.where(rng.random(x.shape) < 0.3, x[a] + 0.5 * (x[b] - x[c]), x)
            new = recorder.evaluated(trials, sphere(trials), np.c_[ids, ids[a]])
            recorder.generation(new)
            wins = sphere(trials) < sphere(x)
            x, ids = np.where(wins[:, None], trials, x), np.where(wins, new, ids)

    assert "no_selection_pressure" not in alarms(analysis_of(tmp_path, script))


@pytest.mark.parametrize("last", [0.5, 0.01])
def test_growth_that_cuts_the_error_tenfold_is_no_bloat(tmp_path, last):
    trees = [
        [evotrace.Tree((("neg", 1),) * 4 * g + ((float(k), 0),)) for k in range(5)]
        for g in range(20)
    ]
    errors = np.r_[100, 50, 10, np.geomspace(1, last, 17)]
    script = populations(trees, np.repeat(errors[:, None], 5, axis=1))
    assert ("bloat" in alarms(analysis_of(tmp_path, script))) == (last == 0.5)
