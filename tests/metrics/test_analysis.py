import json
import pickle

import numpy as np
import pytest
from metric_cases import FRESH, evolve, record

import evotrace
from evotrace import analyze
from evotrace.errors import InputError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

RNG = np.random.default_rng(0)
X, Y = RNG.random((5, 8, 3)), RNG.random((5, 8))
ODD_RUNS = {
    "one generation": (X[:1], Y[:1]),
    "one individual": (X[:1, :1], Y[:1, :1]),
    "population of one": (X[:, :1], Y[:, :1]),
    "one variable": (X[..., :1], Y),
    "scalar genomes": (X[..., 0], Y),
    "matrix genomes": (RNG.random((5, 8, 2, 3)), Y),
    "equal genomes": (X * 0 + 0.5, Y),
    "empty genomes": ([[[]] * 8] * 5, Y),
    "empty sets": ([[set()] * 8] * 4 + [[{1}] * 8], Y),
    "genes not finite": (np.select([X < 0.1, X > 0.9], [np.nan, np.inf], X), Y),
    "all genes nan": (X * np.nan, Y),
    "huge genes": ((X - 0.5) * 1e308, Y),
    "tiny genes": (X * 1e-300, Y),
    "half precision": (X.astype(np.float16), Y),
    "small integers": ((X * 255).astype(np.uint8), Y),
    "constant fitness": (X, Y * 0),
    "nan fitness": (X, Y * np.nan),
    "some nan fitness": (X, np.where(Y < 0.3, np.nan, Y)),
    "infinite fitness": (X, np.where(Y < 0.5, -np.inf, np.inf)),
    "huge fitness": (X, (Y - 0.5) * 2 * 1.7e308),
    "two objectives": (X, X[..., :2]),
    "two nan objectives": (X, X[..., :2] * np.nan),
    "two huge objectives": (X, (X[..., :2] - 0.5) * 1e300),
    "forty objectives": (X, RNG.random((5, 8, 40))),
}


def check_whole(analysis):
    summary = json.loads(json.dumps(analysis.to_dict(), allow_nan=False))
    n, generations = len(analysis.run), analysis.run.n_generations
    assert analysis.coordinates.shape == (n, 2)
    assert np.isfinite(analysis.coordinates).all()
    assert np.isfinite(analysis.novelty[analysis.run.born > 0]).all()
    assert analysis.pareto_rank.shape == (n,)
    for name in ("exploration_rate", "exploration_index", "diversity", "intrinsic_dimension"):
        assert len(summary[name]) == generations
        if np.isnan(getattr(analysis, name)[-1]):
            assert analysis.notes[name]
    assert "<iframe" in analysis._repr_html_()
    return summary


@pytest.mark.parametrize("name", ODD_RUNS)
def test_odd_runs_get_a_whole_analysis(tmp_path, name):
    check_whole(analyze(record(tmp_path / "s", *ODD_RUNS[name])))


@pytest.mark.parametrize("kind", FRESH)
def test_every_kind_of_genome_gets_a_whole_analysis(tmp_path, kind):
    check_whole(analyze(record(tmp_path / "s", evolve(kind))))


def test_a_run_still_being_written(tmp_path):
    with evotrace.trace(tmp_path / "s", live=False) as recorder:
        recorder.generation(recorder.evaluated(X[0], Y[0]))
        recorder.evaluated(X[1, :3], Y[1, :3])
        recorder.commit_if_due(grace=-np.inf)
        analysis = analyze(tmp_path / "s")
        assert check_whole(analysis)["run"]["status"] == "running"
    assert "unfinished" in analysis.notes["generations"]


def test_a_run_without_generations_is_cut_into_batches(tmp_path):
    with evotrace.trace(tmp_path / "s", live=False) as recorder:
        recorder.evaluated(X.reshape(40, 3), Y.ravel())
    analysis = analyze(str(tmp_path / "s"))
    check_whole(analysis)
    assert "batches of 6" in analysis.notes["generations"]


def test_a_generation_without_births_has_no_rate_and_did_not_move(tmp_path):
    with evotrace.trace(tmp_path / "s", live=False) as recorder:
        recorder.generation(recorder.evaluated(X[0], Y[0]))
        recorder.generation(ids := recorder.evaluated(X[1], Y[1]))
        recorder.generation(ids)
    analysis = analyze(tmp_path / "s")
    check_whole(analysis)
    assert analysis.exploration_index[2] == 0
    assert "no births" in analysis.notes["exploration_rate"]


def test_measures_do_not_pay_for_the_map_and_are_kept(tmp_path, monkeypatch):
    monkeypatch.setattr("evotrace.analysis._maps.build_map", None)
    analysis = analyze(record(tmp_path / "s", X, Y))
    assert analysis.novelty is analysis.novelty
    assert "exploration_index" in analysis.notes
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(analysis)).novelty, analysis.novelty)


@pytest.mark.parametrize("generations", [range(3, 5), (3, 99), slice(-2, None)])
def test_a_range_of_generations_is_mapped_alone(tmp_path, generations):
    analysis = analyze(record(tmp_path / "s", X, Y), "pca", generations=generations)
    np.testing.assert_array_equal(np.isfinite(analysis.coordinates[:, 0]), analysis.run.born >= 3)
    whole = analysis.map_of("mds")
    assert [m is analysis.map or m is whole for m in analysis.maps] == [True, True]


def test_the_notebook_shows_the_users_text_as_text(tmp_path):
    page = analyze(record(tmp_path / "<b>é & x", X, Y))._repr_html_()
    assert "&lt;b&gt;é &amp; x" in page


@pytest.mark.parametrize(
    "options",
    [
        {"method": "isomap"},
        {"seed": -1},
        {"seed": None},
        {"threshold": -1},
        {"threshold": float("nan")},
        {"threshold": "median"},
        {"distance": 3},
        {"generations": range(7, 9)},
        {"generations": range(0, 4, 2)},
        {"generations": 3},
    ],
)
def test_a_bad_option_is_named_at_once(tmp_path, options):
    with pytest.raises(InputError, match=f"^{next(iter(options))} must"):
        analyze(record(tmp_path / "s", X, Y), **options)


def test_several_runs_are_pointed_to_compare(tmp_path):
    with pytest.raises(InputError, match="use compare"):
        analyze([record(tmp_path / "s", X, Y)])
