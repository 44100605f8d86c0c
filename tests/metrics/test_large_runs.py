"""Genomes that are too large to hold. The limits are lowered, so that small runs reach them."""

import pickle
import tracemalloc

import numpy as np
import pytest
from metric_cases import brute_novelty, levenshtein, record
from scipy.spatial.distance import cdist, pdist

import evotrace
from evotrace import Variable, analyze, metrics
from evotrace.errors import InputError


@pytest.fixture
def little_memory(monkeypatch):
    def lower(genes=300, block=150):
        monkeypatch.setattr("evotrace.metrics._stored_rows.HELD_GENES", genes)
        monkeypatch.setattr("evotrace.metrics._stored_rows.BLOCK_GENES", block)
        monkeypatch.setattr("evotrace.model._genomes._READ_WHOLE_BYTES", 0)
        monkeypatch.setattr("evotrace.model._genomes._BLOCK_BYTES", 8 * block)
        monkeypatch.setattr("evotrace.model._stored_columns._HELD_BYTES", genes)

    return lower


def converging(width=7, size=12, n_generations=14, shrink=0.5, centre=1000.0):
    rng = np.random.default_rng(1)
    steps = shrink ** np.arange(n_generations)[:, None, None]
    x = centre + steps * rng.normal(size=(n_generations, size, width))
    x[5, 3], x[9, 1], x[9, 2] = x[2, 0], x[8, 4], x[8, 4]
    return x


def with_odd_genes():
    x = converging()
    x[3, 2, 1], x[7, 0, 1], x[12, 5, 4] = np.nan, np.inf, -1e200
    return x


LOGS = {f"v{k}": Variable(1, 1e4, log=k < 2) for k in range(7)}
CASES = {
    "euclidean": (converging(), {}),
    "float32": (converging(centre=0).astype(np.float32), {}),
    "scaled": (converging(), {"bounds": (0, 2000 * np.arange(1, 8))}),
    "manhattan": (converging(), {"distance": "manhattan"}),
    "tiny": (converging(centre=0) * 1e-200, {}),
    "huge": (converging(centre=0) * 1e250, {}),
    "odd genes": (with_odd_genes(), {}),
    "log scales": (converging(), {"variables": LOGS}),
    "matrices": (converging(width=6).reshape(14, 12, 2, 3), {}),
    "integers": (np.rint(converging(shrink=0.8) * 9).astype(np.int16), {}),
    "bits": (converging(width=40, centre=0) > 0, {}),
    "orders": (converging().argsort(axis=2), {}),
    "function": (converging(size=6), {}),
}


def largest_change(a, b):
    return np.abs(a - b).max()


@pytest.mark.parametrize("name", CASES)
def test_a_run_in_the_store_gets_the_analysis_of_one_in_memory(tmp_path, little_memory, name):
    x, options = CASES[name]
    distance = largest_change if name == "function" else None
    path = record(tmp_path / "s", x, **options).path
    held = analyze(path, "mds", distance=distance)
    expected = held.to_dict()
    little_memory()
    stored = analyze(path, "mds", distance=distance)
    assert stored.points.genes.is_stored
    np.testing.assert_array_equal(stored.run.first_seen, held.run.first_seen)
    for measure in "novelty", "diversity", "intrinsic_dimension", "exploration_index":
        np.testing.assert_allclose(getattr(stored, measure), getattr(held, measure), rtol=1e-9)
    found = stored.to_dict()
    for part in "notes", "findings", "best", "fixed", "descent", "limits", "importance":
        assert found[part] == expected[part]
    assert found["features"] == pytest.approx(expected["features"])
    for chart in "map", "late_map":
        for measure in ("stress", "rate_rmse") if expected[chart] else ():
            assert found[chart][measure] == pytest.approx(expected[chart][measure], abs=1e-3)
    assert stored.solutions.equals(held.solutions)
    assert stored.importance.equals(held.importance)
    assert "_whole" not in vars(stored.run.genomes)


def test_streamed_novelty_is_the_definition(tmp_path, little_memory):
    x = converging(size=30, shrink=0.2)
    little_memory()
    analysis = analyze(record(tmp_path / "s", x))
    flat = x.reshape(-1, 7)
    expected = brute_novelty(cdist(flat, flat), analysis.run.born)
    np.testing.assert_allclose(analysis.novelty, expected, rtol=1e-12)
    copy = pickle.loads(pickle.dumps(analysis))
    np.testing.assert_allclose(copy.points.between([3, 40], [5]), cdist(flat[[3, 40]], flat[[5]]))


def test_a_distance_that_needs_more_than_the_memory_is_refused(
    tmp_path, little_memory, monkeypatch
):
    little_memory()
    run = record(tmp_path / "s", converging())
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"total": 10_000}))
    with pytest.raises(InputError, match=r"'hamming' does not fit.*hold all"):
        _ = analyze(run, distance="hamming").novelty


def networks(kind, width=6000, size=30, n_generations=8):
    """Weights that mutate all at once, a few at a time, or around a moving mean."""
    rng = np.random.default_rng(2)
    generations = [rng.normal(size=(size, width))]
    for _ in range(n_generations - 1):
        parents = generations[-1][rng.integers(size, size=size)]
        steps = rng.normal(size=parents.shape) * 10 ** rng.uniform(-3, -1, (size, 1))
        if kind == "few":
            steps *= rng.random(steps.shape) < 5 / width
        if kind == "mean":
            parents, steps = parents.mean(axis=0), 0.1 * rng.normal(size=parents.shape)
        generations.append(parents + steps)
    return np.array(generations, np.float32)


@pytest.mark.parametrize("kind", ["all", "few", "mean"])
def test_wide_genomes_are_measured_within_the_stated_error(tmp_path, little_memory, kind):
    x = networks(kind)
    run = record(tmp_path / "s", x)
    exact = analyze(run)
    exact.to_dict()
    little_memory(genes=240 * 2048, block=100_000)
    projected = analyze(run.path)
    assert "2,048 random axes, where about 19 in 20 are within 3%" in projected.notes["distance"]

    points, flat = projected.points, x.reshape(240, -1).astype(float)
    ids = np.arange(len(points))
    errors = points.between(ids, ids)[np.triu_indices(len(ids), 1)] / pdist(flat[points.first]) - 1
    assert np.mean(np.abs(errors) < 0.031) > 0.9  # Relatives share their errors.
    is_new = exact.novelty > 0
    excess = projected.novelty[is_new] / exact.novelty[is_new] - 1
    assert -1e-12 < excess.min() <= excess.max() < 0.05
    assert excess.mean() < 0.015
    np.testing.assert_allclose(projected.diversity, exact.diversity, rtol=0.03)
    np.testing.assert_allclose(projected.intrinsic_dimension, exact.intrinsic_dimension, rtol=0.06)
    np.testing.assert_allclose(projected.exploration_index, exact.exploration_index, rtol=0.03)
    assert projected.map.stress == pytest.approx(exact.map.stress, abs=0.02)
    assert "random axes" in projected.map.notes["coordinates"]
    assert projected.features == pytest.approx(exact.features, nan_ok=True)

    asked = analyze(run.path, exact=True)
    np.testing.assert_allclose(asked.novelty, exact.novelty, rtol=1e-12)
    assert "distance" not in asked.notes


def test_few_axes_do_not_shrink_the_intrinsic_dimension(tmp_path, little_memory):
    x = np.random.default_rng(0).normal(size=(1, 200, 5000)).astype(np.float32)
    run = record(tmp_path / "s", x)
    expected = analyze(run).intrinsic_dimension[0]
    little_memory(genes=1000, block=100_000)
    analysis = analyze(run.path)
    assert analysis.points.metric.random_axes == 256
    assert analysis.intrinsic_dimension[0] == pytest.approx(expected, rel=0.05)


def test_a_report_holds_a_small_part_of_wide_genomes(tmp_path, little_memory):
    x = np.random.default_rng(0).random((40, 25, 25_000), np.float32)
    analyze(record(tmp_path / "warm", converging())).save(tmp_path / "report")
    path = record(tmp_path / "s", x).path
    little_memory(genes=500_000, block=100_000)
    analysis = analyze(path)
    _ = analysis.novelty  # Compiling takes memory too.
    tracemalloc.start()
    analysis = analyze(path)
    analysis.to_dict()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.7 * x.nbytes
    assert "random axes" in analysis.save(tmp_path / "report").read_text(encoding="utf-8")
    best = analysis.solutions.iloc[0]
    np.testing.assert_array_equal(best["genome"], x.reshape(1000, -1)[best.name])
    assert len(analysis.importance) == 25_000


WIDTHS = {"equal": np.ones(1500), "falling": 1 / np.arange(1, 1501), "graded": np.arange(1, 1501.0)}


@pytest.mark.parametrize(
    ("kind", "widths", "distance"),
    [
        ("real", "equal", "euclidean"),
        ("real", "falling", "euclidean"),
        ("real", "graded", "manhattan"),
        ("real", "falling", "scaled"),
        ("integer", "equal", "euclidean"),
        ("integer", "equal", "manhattan"),
        ("bit", "equal", "hamming"),
    ],
)
def test_random_search_in_many_variables_has_index_one(tmp_path, kind, widths, distance):
    x, upper = np.random.default_rng(0).random((4, 200, 1500)), WIDTHS[widths]
    if kind != "real":
        upper = 1 if kind == "bit" else 2
        x = (x * (upper + 1)).astype(np.int8)
    run = record(tmp_path / "s", x * upper if kind == "real" else x, bounds=(0, upper))
    assert run.space.kind == kind
    tolerance = 0.06 if (widths, distance) == ("falling", "euclidean") else 0.004
    index = analyze(run, distance=distance).exploration_index
    np.testing.assert_allclose(index[1:], 1, atol=tolerance)


def test_the_reference_of_a_very_long_run_follows_the_simulated_trend(monkeypatch):
    points = metrics.Points.from_array(np.random.default_rng(0).random((9, 6)), bounds=(0, 1))
    evaluations = np.array([1000, 200_000])
    simulated = metrics.random_search_novelty(points, evaluations).novelty
    monkeypatch.setattr("evotrace.metrics._index._LONGEST_HISTORY", 16_000)
    carried_on = metrics.random_search_novelty(points, evaluations).novelty
    assert carried_on[0] == simulated[0]
    assert carried_on[1] == pytest.approx(simulated[1], rel=0.06)


def test_only_a_search_that_can_skip_little_is_sampled(tmp_path, monkeypatch):
    monkeypatch.setattr("evotrace.metrics._birth_sample._WORK", 1e7)
    rng = np.random.default_rng(0)
    unrelated = [rng.integers(9, size=rng.integers(30, 40)).tolist() for _ in range(2000)]
    related = unrelated[:100]
    while len(related) < 2000:
        related.append([*related[-100][1:], int(rng.integers(9))])
    easy, hard = (
        analyze(record(tmp_path / name, [lists[k : k + 100] for k in range(0, 2000, 100)]))
        for name, lists in (("easy", related), ("hard", unrelated))
    )
    assert easy.novelty_sample is None
    assert 250 < len(hard.novelty_sample) < 500
    assert "random sample" in hard.notes["novelty"]
    for row in hard.novelty_sample[:3]:
        assert hard.novelty[row] == min(levenshtein(unrelated[row], old) for old in unrelated[:100])


def test_a_range_of_generations_reuses_only_searches_that_hold_there(tmp_path):
    rng = np.random.default_rng(3)
    with evotrace.trace(tmp_path / "s", live=False) as recorder:
        for _ in range(12):
            born = recorder.evaluated(rng.integers(4, size=(15, 5)) + 0.5, rng.random(15))
            recorder.generation(np.append(born[:5], rng.integers(born[-1], size=3)))
    alone, helped = analyze(tmp_path / "s", "pca"), analyze(tmp_path / "s", "pca")
    _ = helped.novelty
    for late in range(4, 12), range(2, 7):
        np.testing.assert_array_equal(
            helped.map_of(None, late)._novelty, alone.map_of(None, late)._novelty
        )
    assert alone.search is None
