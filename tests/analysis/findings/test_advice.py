import json

import numpy as np
import pytest
from findings_runs import analysis_of, by_code, ga, sphere

CRAWL = {"sigma": 1e-4, "rate": 1}
RARE = {"rate": 0}
CASES = {
    "tournaments": (
        {"entrants": 1},
        {"select": "selTournament", "select.tournsize": 1},
        {"select.tournsize": 3},
        "Raise `select.tournsize` from 1 to 3.",
    ),
    "another selection": (
        {"entrants": 1},
        {"pick": "selRandom"},
        {"pick": "selTournament", "pick.tournsize": 3},
        "Change `pick` from selRandom to selTournament and set `pick.tournsize` to 3.",
    ),
    "rates that must add up": (
        RARE,
        {"cxpb": 0.9, "mutpb": 0.1, "lambda_": 40, "mate.indpb": 0.01},
        {"mutpb": 0.5, "cxpb": 0.5},
        "Raise `mutpb` from 0.1 to 0.5 and lower `cxpb` from 0.9 to 0.5.",
    ),
    "a gene's rate": (RARE, {"mutate.indpb": 0}, {"mutate.indpb": 0.17}, "from 0 to 0.17."),
    "a weight": (
        CRAWL,
        {"mutation": [0.001, 0.002], "recombination": 0.7},
        {"mutation": 0.7},
        "from [0.001, 0.002] to 0.7.",
    ),
    "a crossover's keyword": (CRAWL, {"mate.eta": 1000}, {}, "times as long"),
    "no number": (CRAWL, {"mutate.sigma": "<function>"}, {}, "times as long"),
}


@pytest.mark.parametrize("name", CASES)
def test_advice_names_the_setting(tmp_path, name):
    options, settings, changes, words = CASES[name]
    finding = analysis_of(tmp_path, ga(**options, settings=settings)).findings[0]
    assert json.loads(json.dumps(finding.to_dict()))["changes"] == changes
    assert words in finding.advice


@pytest.mark.parametrize("key", ["mutate.sigma", "sigma"])
def test_a_step_size_grows_by_the_factor_and_the_run_then_does_better(tmp_path, key):
    before = analysis_of(tmp_path, ga(**CRAWL, settings={key: 1e-4}))
    finding = by_code(before)["steps_too_small"]
    sigma = finding.changes[key]
    assert sigma == pytest.approx(1e-4 * finding.evidence["suggested_factor"], rel=0.05)
    after = analysis_of(tmp_path, ga(sigma=sigma, rate=1))
    assert after.best_fitness[-1] < before.best_fitness[-1] / 3


def test_a_lower_distribution_index_makes_longer_steps(tmp_path):
    settings = {"mutation": "PM", "mutation.eta": 1e4, "crossover.eta": 15}
    finding = by_code(analysis_of(tmp_path, ga(**CRAWL, settings=settings)))["steps_too_small"]
    assert list(finding.changes) == ["mutation.eta"]
    assert 5 <= finding.changes["mutation.eta"] < 100


@pytest.mark.parametrize("sigma", [0.2, 5])
def test_a_mutation_that_loses_all_gains_is_too_large(tmp_path, sigma):
    def script(recorder):
        rng = np.random.default_rng(0)
        recorder.describe(settings={"mutate.sigma": sigma, "mutate.indpb": 1.0})
        x = rng.uniform(-5, 5, (20, 10))
        ids = recorder.evaluated(x, sphere(x))
        for _ in range(30):
            recorder.generation(ids)
            children = x + rng.normal(0, sigma, x.shape)
            ids = np.r_[ids, recorder.evaluated(children, sphere(children), ids[:, None], "mutate")]
            kept = sphere(x := np.r_[x, children]).argsort()[:20]
            x, ids = x[kept], ids[kept]

    finding = by_code(analysis_of(tmp_path, script)).get("steps_too_large")
    assert (finding and finding.changes) == {5: {"mutate.indpb": 0.1, "mutate.sigma": 1}}.get(sigma)
