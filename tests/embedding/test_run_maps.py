import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

import evotrace
from evotrace import problems
from evotrace.metrics._metric import Metric


def record(folder, populations, survivors=0):
    with evotrace.trace(folder / "store.zarr") as recorder:
        for genomes in populations:
            ids = recorder.evaluated(genomes, np.cos(np.arange(len(genomes)) + len(str(genomes))))
            recorder.generation(np.union1d(ids, np.arange(survivors)))
    return evotrace.open_run(folder / "store.zarr")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    store = tmp_path_factory.mktemp("maps") / "store.zarr"
    with evotrace.trace(store):
        evotrace.algorithms.generational(problems.continuous_optima(10), population_size=30, seed=7)
    return evotrace.open_run(store)


def brute_novelty(x, born):
    return np.where(born < born[:, None], cdist(x, x), np.inf).min(axis=1)[born > born.min()]


def brute_rate(x, born):
    novelty = brute_novelty(x, born)
    return (novelty > np.median(novelty)).reshape(-1, 30).mean(axis=1)


@pytest.mark.parametrize("generations", [range(50), range(20, 35)])
def test_the_papers_measures_follow_their_definitions(run, generations):
    chart = evotrace.analyze(run, "mds", generations=generations).map
    inside = np.isin(run.born, generations)
    assert np.isnan(chart.coordinates[~inside]).all()
    x, y = np.asarray(run.genomes)[inside], chart.coordinates[inside]

    best = run.fitness[inside].reshape(-1, 30).argmin(axis=1) + 30 * np.arange(len(generations))
    steps = [np.linalg.norm(np.diff(z[best], axis=0), axis=1) for z in (x, y)]
    np.testing.assert_allclose([chart.steps, chart.map_steps], steps)
    assert chart.movement_correlation == pytest.approx(np.corrcoef(steps)[0, 1])

    true, seen = brute_rate(x, run.born[inside]), brute_rate(y, run.born[inside])
    np.testing.assert_allclose(chart.exploration_rate[generations[1:]], seen)
    np.testing.assert_allclose(chart.true_exploration_rate[generations[1:]], true)
    assert chart.rate_rmse == pytest.approx(np.sqrt(np.mean((true - seen) ** 2)))

    similarity = pdist(x) @ pdist(y) / np.linalg.norm(pdist(x)) / np.linalg.norm(pdist(y))
    assert chart.stress == pytest.approx(np.sqrt(1 - similarity**2))


def test_the_guided_map_beats_mds_at_little_cost(run):
    analysis = evotrace.analyze(run)
    guided, mds = analysis.map, analysis.map_of("mds")
    assert guided.movement_correlation > 0.99
    assert guided.rate_rmse < mds.rate_rmse / 2
    assert guided.stress < 1.05 * mds.stress
    assert guided.trustworthiness > mds.trustworthiness - 0.02
    assert "optimises this" in guided.notes["rate_rmse"] and "rate_rmse" not in mds.notes
    np.testing.assert_array_equal(guided.coordinates, guided.coordinates[run.first_seen])


def test_a_users_threshold_marks_as_many_births_on_the_map(run):
    analysis = evotrace.analyze(run, threshold=0.1)
    far = (brute_novelty(np.asarray(run.genomes), run.born) > 0.1).sum()
    assert 0 < far == round(30 * np.nansum(analysis.map_exploration_rate))


def test_sampled_novelty_is_not_guided_and_says_so(run, monkeypatch):
    monkeypatch.setattr(Metric, "exact_limit", 500)
    monkeypatch.setattr(Metric, "sample_size", 400)
    analysis = evotrace.analyze(run)
    others = ~np.isin(run.first_seen, run.first_seen[run.trajectory])
    guided, mds = analysis.coordinates, analysis.map_of("mds").coordinates
    np.testing.assert_allclose(pdist(guided[others]), pdist(mds[others]), atol=1e-12)
    for chart in analysis.map, analysis.map_of("guided", range(5, 50)):
        assert "sample of" in chart.notes["rate_rmse"] and chart.rate_rmse < 0.5


def test_late_generations_get_a_map_only_if_they_are_a_dot(tmp_path):
    noise = np.random.default_rng(0).normal(size=(12, 20, 4))
    assert evotrace.analyze(record(tmp_path, noise)).late_map is None
    noise[5:] = noise[5:] * 1e-11 + 0.5
    late = evotrace.analyze(record(tmp_path, noise + 100)).late_map
    assert late.generations == range(5, 12)
    assert late.stress < 0.35 and np.nanstd(late.coordinates) < 1e-10


@pytest.mark.parametrize(("last_straggler", "start"), [(7, 8), (11, 5)])
def test_the_late_map_waits_for_stragglers_that_leave(last_straggler, start, tmp_path):
    noise = np.random.default_rng(0).normal(size=(12, 20, 4))
    noise[5:] *= 1e-3
    noise[5 : last_straggler + 1, 0] = 0.5
    with evotrace.trace(tmp_path / "store.zarr") as recorder:
        for genomes in noise:
            recorder.generation(recorder.evaluated(genomes, problems.sphere(genomes)))
    assert evotrace.analyze(tmp_path / "store.zarr").late_map.generations == range(start, 12)


def test_a_range_holds_its_survivors(tmp_path):
    run = record(tmp_path, np.random.default_rng(0).normal(size=(4, 5, 3)), survivors=2)
    coordinates = evotrace.analyze(run, generations=range(2, 3)).coordinates
    assert np.flatnonzero(~np.isnan(coordinates[:, 0])).tolist() == [0, 1, 10, 11, 12, 13, 14]


rng = np.random.default_rng(0)
ODD_RUNS = {
    "one individual": [[[1.0, 2.0, 3.0]]],
    "two individuals": [[[1.0, 2.0, 3.0]], [[2.0, 2.0, 3.0]]],
    "one generation": rng.random((1, 20, 3)),
    "one variable": rng.random((5, 8, 1)),
    "one at a time": rng.normal(size=(60, 1, 5)).cumsum(axis=0),
    "all equal": np.ones((4, 6, 3)),
    "frozen": [rng.random((8, 3))] * 4,
    "equidistant": np.eye(12).reshape(3, 4, 12),
    "not finite": rng.choice([np.nan, np.inf, 0.5, 1.5, 2.5], (4, 8, 3)),
    "huge": rng.random((4, 8, 3)) * 1e300,
    "tiny": rng.random((4, 8, 3)) * 1e-300,
    "bits": rng.random((4, 8, 10)) < 0.5,
    "permutations": rng.random((4, 8, 7)).argsort(axis=2),
    "sets": [[set(rng.integers(9, size=4).tolist()) for _ in range(8)] for _ in range(4)],
    "lists": [[rng.integers(4, size=n).tolist() for n in range(8)] for _ in range(4)],
    "mixed": [[[rng.random(), "ab"[n % 2], n] for n in range(8)] for _ in range(4)],
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ODD_RUNS)
def test_odd_runs_get_a_map_and_a_reason_for_each_missing_figure(name, tmp_path):
    analysis = evotrace.analyze(record(tmp_path, ODD_RUNS[name]))
    for method in "guided", "mds", "pca":
        chart = analysis.map_of(method)
        assert np.isfinite(chart.coordinates).all()
        figures = json.loads(json.dumps(chart.to_dict(), allow_nan=False))
        assert {key for key, value in figures.items() if value is None} <= set(chart.notes)
        assert chart.stress < 0.6
    assert analysis.late_map is None


def test_too_few_genomes_for_tsne_get_mds(tmp_path):
    chart = evotrace.analyze(record(tmp_path, [[[0.0, 0, 0], [3, 4, 0]]]), "tsne").map
    assert pdist(chart.coordinates) == pytest.approx([5])
    assert "MDS" in chart.notes["coordinates"]


def test_a_users_distance_is_the_one_mapped(tmp_path):
    x = np.random.default_rng(0).random((3, 8, 5))
    run = record(tmp_path, x)
    coordinates = evotrace.analyze(run, distance=lambda a, b: abs(a[0] - b[0])).coordinates
    np.testing.assert_allclose(pdist(coordinates), pdist(x.reshape(24, 5)[:, :1]), atol=1e-9)
    assert not evotrace.analyze(run, distance=lambda a, b: 0).coordinates.any()


def test_the_reproduction_in_quick_mode(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["de_lorenzo.py", "--quick"])
    runpy.run_path(Path(__file__).parents[2] / "examples/de_lorenzo.py", run_name="__main__")
    rows = [line for line in capsys.readouterr().out.splitlines() if line.startswith("| Guided")]
    movement = [float(cell.split()[0]) for cell in rows[0].split("|")[2:-1]]
    assert len(movement) == 8 and min(movement) >= 0.99


@pytest.mark.parametrize("generations", [None, range(10, 40)])
def test_a_very_large_run_is_mapped_by_a_sample_and_the_rest_on_demand(
    store, tmp_path, monkeypatch, generations
):
    monkeypatch.setattr("evotrace.analysis._maps._MOST_MAPPED", 300)
    monkeypatch.setattr("evotrace.analysis._maps._THINNED", 100)
    rng = np.random.default_rng(0)
    plane = np.linalg.qr(rng.normal(size=(6, 2)))[0].T  # so that a true map keeps every distance
    with evotrace.trace(store) as recorder:
        for generation in range(40):
            x = 0.9**generation * rng.normal(size=(20, 2))
            x[1] = x[0]
            recorder.generation(recorder.evaluated(x @ plane, (x**2).sum(axis=1)))
    analysis = evotrace.analyze(store, generations=generations)
    chart, inside = analysis.map, np.arange(200 if generations else 0, 800)
    assert chart.is_thinned
    assert chart.basis.sum() < 200
    some = chart.at(inside[::7])
    np.testing.assert_array_equal(chart.coordinates[inside[::7]], some)
    np.testing.assert_array_equal(chart.coordinates[inside[::20]], chart.coordinates[inside[1::20]])
    errors = np.abs(pdist(chart.coordinates[inside]) - pdist(analysis.run.genomes[inside]))
    assert np.quantile(errors, 0.98) < 1e-4  # a far outlier may settle in a local minimum
    assert np.isnan(chart.coordinates[: inside[0]]).all()
    assert np.isnan(chart.rate_rmse)
    assert "exact=True" in chart.notes["rate_rmse"]
    assert analysis.save(tmp_path / "report").exists()
    assert not evotrace.analyze(store, exact=True).map.is_thinned
