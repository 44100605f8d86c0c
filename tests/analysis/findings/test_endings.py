import json

import numpy as np
import pytest
from findings_runs import alarms, analysis_of, by_code, ga, populations, sphere

import evotrace
from evotrace.analysis.findings import unchecked

RNG = np.random.default_rng(0)
X = RNG.random((30, 10, 3))


def with_bests(bests):
    return populations(X, np.add.outer(bests, np.arange(10.0)))


def test_stall_is_dated_at_the_last_real_gain(tmp_path):
    bests = np.maximum(100 - 10.0 * np.arange(30), 20) - 1e-6 * np.arange(30)
    analysis = analysis_of(tmp_path, with_bests(bests))
    assert by_code(analysis)["stalled"].generation == 8
    assert by_code(analysis)["stalled"].evidence["evaluations_after"] == 210
    assert analysis.verdict == "No alarm. The run stalled at generation 8."


def test_late_gains_count_even_after_a_terrible_start(tmp_path):
    bests = np.append(1e12, 100.0 - np.arange(29))
    assert list(by_code(analysis_of(tmp_path, with_bests(bests)))) == ["still_improving"]


def test_a_short_pause_is_not_judged(tmp_path):
    analysis = analysis_of(tmp_path, with_bests(np.maximum(100.0 - np.arange(30), 78)))
    assert analysis.findings == []
    assert "Cannot tell" in analysis.verdict


def test_lost_best_names_the_individual(tmp_path):
    bests = np.where(np.arange(30) == 12, -50, 100.0 - np.arange(30))
    finding = by_code(analysis_of(tmp_path, with_bests(bests)))["lost_best"]
    assert finding.generation == 13
    assert finding.evidence == {"best_id": 120, "best": -50, "last_best": 71}


def test_run_driven_to_the_last_digit_has_wasted_nothing(tmp_path):
    with evotrace.trace(tmp_path / "run.zarr", live=False):
        evotrace.algorithms.composite_de(
            sphere, (-5, 5), dimension=2, budget=20_000, vectorized=True, seed=0
        )
    analysis = evotrace.analyze(tmp_path / "run.zarr")
    assert len(set(analysis.run.first_seen)) < 15_000
    assert list(by_code(analysis)) == ["probably_solved"]


@pytest.mark.parametrize("shape", [(6,), (2, 3)])
def test_run_clipped_into_a_corner_has_converged(tmp_path, shape):
    script = ga(lambda x: sphere(x - 5), sigma=1, rate=0.2, encode=lambda x: x.reshape(-1, *shape))
    found = by_code(analysis_of(tmp_path, script, bounds=(-5, 5)))
    assert "reached a corner" in found["converged"].message


def test_front_that_stops_advancing_has_stalled(tmp_path):
    t = X[..., 0] * 0 + np.linspace(0, 1, 10)
    offset = np.maximum(10 - np.arange(30), 0)[:, None]
    fitness = np.stack([t + offset, -1000 * (1 - t + offset)], axis=2)
    analysis = analysis_of(tmp_path, populations(X, fitness), maximize=[False, True])
    assert [(f.code, f.generation) for f in analysis.findings] == [("stalled", 10)]


@pytest.mark.parametrize(
    "settings", [{"generations": 100}, {"rate": 0}, {"sigma": 1e-5, "rate": 1}, {"entrants": 1}]
)
def test_findings_ignore_the_scale_and_sign_of_the_problem(tmp_path, settings):
    plain = analysis_of(tmp_path, ga(**settings), optimum=0)
    script = ga(lambda x: 4096 - 1024 * sphere(x), sign=-1, encode=lambda x: x / 64 + 8, **settings)
    moved = analysis_of(tmp_path, script, maximize=True, optimum=4096)
    assert plain.findings
    assert [(f.code, f.generation) for f in moved.findings] == [
        (f.code, f.generation) for f in plain.findings
    ]


def test_run_without_generations_says_what_it_cannot_tell(tmp_path):
    x = RNG.random((900, 3))
    analysis = analysis_of(tmp_path, lambda recorder: recorder.evaluated(x, sphere(x)))
    assert alarms(analysis) == ["no_selection_pressure"]
    assert unchecked(analysis)["collapsed"] == "The run recorded no populations."
    assert unchecked(analysis)["lost_best"] == "The run recorded no populations."


@pytest.mark.parametrize(("offset", "optimum"), [(0, None), (-79, -79)])
def test_steady_progress_by_factors_is_no_stall(tmp_path, offset, optimum):
    fitness = offset + np.outer(0.6 ** np.arange(30), 1 + np.arange(10))
    analysis = analysis_of(tmp_path, populations(X, fitness), optimum=optimum)
    assert list(by_code(analysis)) == ["still_improving"]


def test_the_same_gains_far_from_the_optimum_are_a_stall(tmp_path):
    assert "stalled" in by_code(analysis_of(tmp_path, with_bests(8 + 0.6 ** np.arange(30))))


@pytest.mark.parametrize(
    ("last", "optimum", "code"),
    [(7, 7, "solved"), (0, None, "probably_solved"), (0, -5, "still_improving")],
)
def test_a_run_that_stops_at_the_optimum_is_not_told_to_go_on(tmp_path, last, optimum, code):
    analysis = analysis_of(tmp_path, with_bests(last + 29.0 - np.arange(30)), optimum=optimum)
    assert list(by_code(analysis)) == [code]
    assert ("longer" in analysis.findings[0].advice) == (code == "still_improving")


def test_a_solved_run_is_not_collapsed_and_learns_what_stopping_saves(tmp_path):
    x = X.copy()
    x[7:] = x[6, 0]
    fitness = np.add.outer(np.maximum(9 - np.arange(30), 3), np.zeros(10))
    fitness[:7] += np.arange(10)
    found = by_code(analysis_of(tmp_path, populations(x, fitness), optimum=3))
    assert list(found) == ["solved"]
    assert (found["solved"].generation, found["solved"].evidence["evaluations_after"]) == (6, 230)


def test_a_population_that_contracts_to_a_point_has_converged_whatever_its_mutants_try(tmp_path):
    def script(recorder):
        rng = np.random.default_rng(0)
        x = rng.uniform(-5, 5, (20, 3))
        for step in range(60):
            ids = recorder.evaluated(near := 1 + x * 0.7**step, sphere(near) + 3)
            recorder.evaluated(far := rng.uniform(4, 5, (100, 3)), sphere(far) + 3)
            recorder.generation(ids)

    assert "contracted to a point" in by_code(analysis_of(tmp_path, script))["converged"].message


def test_a_gain_in_a_tie_break_is_a_gain(tmp_path):
    first = np.add.outer(np.maximum(9 - np.arange(30), 5), np.arange(10) // 3)
    second = np.add.outer(100.0 - np.arange(30), np.arange(10))

    def script(recorder):
        recorder.describe(lexicographic=True)
        populations(X, np.stack([first, second], axis=2))(recorder)

    assert list(by_code(analysis_of(tmp_path, script))) == ["still_improving"]


@pytest.mark.parametrize(("sign", "words"), [(1, "still improving"), (-1, "trace(maximize=True)")])
def test_an_assumed_direction_counts_only_if_the_search_bears_it_out(tmp_path, sign, words):
    def script(recorder):
        recorder.caveat("unsure_direction", "Nobody said.")
        with_bests(sign * (100.0 - np.arange(30)))(recorder)

    assert words in analysis_of(tmp_path, script).verdict


def evolution_strategy(f, generations=80):
    def script(recorder):
        import cma

        options = {"seed": 1, "verbose": -9, "popsize": 10}
        cma.CMAEvolutionStrategy([1] * 3, 1, options).optimize(f, iterations=generations)

    return script


@pytest.mark.parametrize("noise", [0, 1])
def test_noise_is_suspected_without_repeats_and_luck_is_not_advised(tmp_path, noise):
    rng = np.random.default_rng(0)
    analysis = analysis_of(tmp_path, evolution_strategy(lambda x: x @ x + rng.normal(0, noise)))
    assert len(set(analysis.run.first_seen)) == len(analysis.run)
    assert alarms(analysis) == ["noisy_fitness"] * noise
    assert ("lucky_best" in by_code(analysis)) == ("luck" in analysis.verdict) == noise
    assert "lost_best" not in by_code(analysis)


def test_declared_noise_is_no_alarm_and_luck_is_no_progress(tmp_path):
    fitness = np.maximum(20 - 4 * np.arange(30), 0)[:, None] + RNG.normal(50, 1, (30, 10))
    fitness[28, 3] = fitness.min() - 0.5
    found = by_code(analysis_of(tmp_path, populations(X, fitness), noisy=True))
    assert list(found) == ["stalled", "lucky_best"]


def test_cma_es_on_pure_chance_is_not_told_to_use_tournaments(tmp_path):
    rng = np.random.default_rng(0)
    analysis = analysis_of(tmp_path, evolution_strategy(lambda x: rng.random(), 30))
    assert "no_selection_pressure" not in alarms(analysis)
    assert "tournament" not in " ".join(map(str, analysis.findings))


def unfinished(recorder):
    ga()(recorder)
    recorder.evaluated([[4.0] * 6], [1e3], parents=[[len(recorder) - 1]])


def two(x):
    return np.column_stack([sphere(x), sphere(x + 1)])


ODD_RUNS = {
    "one individual": (populations([[[1.0]]], [[2.0]]), []),
    "one generation": (ga(generations=1), []),
    "one variable": (ga(size=1, rate=1), []),
    "unfinished": (unfinished, []),
    "all equal": (
        populations(np.ones((30, 10, 3)), np.ones((30, 10))),
        ["no_selection_pressure", "collapsed", "wasted_evaluations"],
    ),
    "constant": (ga(lambda x: np.zeros(len(x)), rate=1), ["no_selection_pressure"]),
    "all NaN": (ga(lambda x: np.full(len(x), np.nan), rate=1), ["invalid_fitness"]),
    "all infinite": (ga(lambda x: np.full(len(x), -np.inf), rate=1), ["invalid_fitness"]),
    "huge": (ga(lambda x: (sphere(x) / 220 - 0.5) * 1.7e308 * 2), []),
    "tiny": (ga(lambda x: sphere(x) * 1e-300), []),
    "huge genomes": (ga(encode=lambda x: x * 3e307), []),
    "NaN genes": (ga(encode=lambda x: np.where(x > 4.9, np.nan, x)), []),
    "empty genomes": (populations([[[]] * 10] * 30, np.arange(300.0, 0, -1).reshape(30, 10)), None),
    "matrix genomes": (ga(encode=lambda x: x.reshape(40, 2, 3)), []),
    "integers": (ga(encode=lambda x: (x * 1e6).astype(int)), []),
    "two objectives": (ga(two), []),
    "NaN objective": (ga(lambda x: two(x) * [1, np.nan], rate=1), ["invalid_fitness"]),
    "NaN constraint": (ga(constraint=lambda x: x[:, 0] * np.nan), ["invalid_fitness"]),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ODD_RUNS)
def test_odd_run_gets_a_true_diagnosis_in_strict_json(tmp_path, name):
    script, expected = ODD_RUNS[name]
    with np.errstate(all="ignore"):
        analysis = analysis_of(tmp_path, script)
    assert expected is None or alarms(analysis) == expected
    parts = [*analysis.findings, analysis.operators, analysis.ancestry]
    json.dumps([part.to_dict() for part in parts], allow_nan=False)
    for text in [analysis.verdict, *map(str, analysis.findings)]:
        assert not {"nan", "inf", "–"} & set(text.replace(",", " ").replace(".", " ").split())
