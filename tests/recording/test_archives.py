"""Archives that are recorded by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evotrace
from evotrace.errors import InputError
from evotrace.model import _run
from evotrace.store import open_source

PROGRAM = """
    import os, pickle, sys
    import numpy as np
    import evotrace

    store, die_at, seed = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    checkpoint = store + ".pkl"
    rng, elites, ids, start = np.random.default_rng(0), {}, {}, 0
    with evotrace.trace(store, resume=True, measures=["a", "b"]) as recorder:
        recorder.describe_archive((6, 6), [(0, 1)] * 2, offset=3)
        if os.path.exists(checkpoint):
            rng, elites, start = pickle.load(open(checkpoint, "rb"))
            rng = np.random.default_rng(seed) if seed else rng
            x = np.array(list(elites.values()))
            ids = dict(zip(elites, recorder.adopt(x, x.sum(1), measures=x[:, :2])))
        for g in range(start, 12):
            x = rng.random((5, 3))
            for row, id in zip(x, recorder.evaluated(x, x.sum(1), measures=x[:, :2])):
                cell = tuple((row[:2] * 6).astype(int))
                if cell not in elites or row.sum() < elites[cell].sum():
                    elites[cell], ids[cell] = row, id
            recorder.generation(ids)
            if g == 4:
                with open(checkpoint, "wb") as file:
                    pickle.dump((rng, elites, g + 1), file)
            if g == die_at:
                os.kill(os.getpid(), 9)
    print(len(elites), sum(3 - x.sum() for x in elites.values()))
"""


def test_a_killed_archive_is_whole_and_resumes(python, script, tmp_path):
    program = script(PROGRAM)
    python(program, "whole", -1, 0)
    whole = evotrace.open_run(tmp_path / "whole")
    python(program, "broken", 7, 0, status=-9)
    killed = evotrace.open_run(tmp_path / "broken")
    np.testing.assert_array_equal(killed.archive.qd_score, whole.archive.qd_score[:8])
    assert killed.measure_names == ("a", "b") and killed.archive.layout().shape == (6, 6)

    python(program, "broken", -1, 0)
    (resumed,) = evotrace.open_runs(tmp_path / "broken")
    np.testing.assert_equal(resumed.archive.stays, whole.archive.stays)
    np.testing.assert_array_equal(resumed.measures, whole.measures)
    assert len(resumed.archive.layouts) == 1


def test_a_resumed_archive_that_goes_another_way_loses_the_later_elites(python, script, tmp_path):
    program = script(PROGRAM)
    python(program, "store", 7, 0, status=-9)
    size, score = map(float, python(program, "store", -1, 5).stdout.split())
    (run,) = evotrace.open_runs(tmp_path / "store")
    assert (run.archive.sizes[-1], run.archive.qd_score[-1]) == (size, pytest.approx(score))
    assert not np.isin(run.born[run.population(-1)], (5, 6, 7)).any()


FITNESS = [3.0, -1e300, 0.5, -np.inf, 2.0, 7.0, 1.0, 4.0]


@given(st.lists(st.dictionaries(st.integers(0, 5), st.integers(0, 7)), min_size=1, max_size=9))
def test_any_history_reads_back(tmp_path_factory, history):
    store = tmp_path_factory.mktemp("archive")
    with evotrace.trace(store, maximize=True) as recorder:
        recorder.describe_archive((2, 3), offset=-1)
        recorder.evaluated(np.arange(8), FITNESS)
        for generation, held in enumerate(history):
            table = np.reshape([held.get(cell, -1) for cell in range(6)], (2, 3))
            places = {divmod(cell, 3): k for cell, k in held.items()}
            recorder.generation([held, table, places][generation % 3])
    run = evotrace.open_run(store)
    for generation, held in enumerate(history):
        assert dict(zip(*run.archive.elites(generation), strict=True)) == held
        assert run.archive.coverage[generation] == len(held) / 6
        score = sum(FITNESS[k] + 1 for k in held.values())
        assert run.archive.qd_score[generation] == pytest.approx(score)
        if held:
            assert run.best(generation) == max(held.values(), key=FITNESS.__getitem__)
            members = np.split(run.members, run.members_end)[generation]
            assert set(members) == set(held.values())
    last = {k: g for g, held in enumerate(history) for k in held.values()}
    assert run.last_present.tolist() == [last.get(k, -1) for k in range(8)]


def test_storage_grows_with_the_evaluations_and_reading_can_sample(store, monkeypatch):
    monkeypatch.setattr(_run, "_MOST_ARCHIVE_MEMBERS", 20_000)
    rng, table = np.random.default_rng(0), np.arange(2000)
    with evotrace.trace(store) as recorder:
        recorder.describe_archive(centroids=rng.random((2000, 2)))
        recorder.evaluated(rng.random((2000, 2)), rng.random(2000))
        for cell in range(200):
            table[cell] = recorder.evaluated(rng.random((1, 2)), rng.random(1))[0]
            recorder.generation(table)
    lengths, run = open_source(str(store / "0")).lengths, evotrace.open_run(store)
    assert (lengths["archive_cell"], lengths["members"]) == (2199, 0)
    assert 15_000 < len(run.members) < 25_000 and (run.population_sizes == 2000).all()
    np.testing.assert_array_equal(run.population(-1), table)
    assert run.best(-1) == table[run.fitness[table, 0].argmin()]


def test_an_archive_without_cells_is_a_set_and_an_unfinished_generation_joins_it(store):
    with evotrace.trace(store) as recorder:
        recorder.describe_archive()
        recorder.evaluated([0, 1, 2, 3], [1, 2, 3, 4])
        recorder.generation([0, 1, 2])
        recorder.generation({3, 2, 1})
        recorder.evaluated([4], [0], measures=[[1, 2]])
    run = evotrace.open_run(store)
    assert open_source(str(store / "0")).read("archive_elite").tolist() == [0, 1, 2, -1, 3]
    assert run.archive.qd_score.tolist() == [-6, -9]
    assert run.completed().population(-1).tolist() == [1, 2, 3, 4]
    assert run.completed().population_sizes.tolist() == [3, 3, 4]
    np.testing.assert_array_equal(run.to_pandas()["measure_1"], [np.nan] * 4 + [2])


@pytest.mark.parametrize(
    ("layout", "archive", "complaint"),
    [
        ({"shape": (2, 2)}, [0, 1], r"shape \(2,\), but its cells have shape \(2, 2\)"),
        ({"shape": (2, 2)}, {(0, 2): 1}, r"a cell \(0, 2\)"),
        ({"shape": (2, 2)}, {-1: 1}, "a cell -1"),
        ({"shape": (2, 2)}, {(0, 0, 0): 1}, r"a cell \(0, 0, 0\)"),
        ({"shape": (2, 2)}, {"a": 1}, "cells must be whole numbers"),
        ({"shape": 3}, {0: 2}, "holds 2, but the run has 2"),
        ({"shape": (2, 0)}, {}, "shape must be"),
        ({"shape": 2, "ranges": [(0, 1)] * 2}, {}, "ranges has 2 measures"),
        ({"shape": 2, "ranges": [(1, 0)]}, {}, "low below high"),
        ({"shape": 2, "centroids": [[0]]}, {}, "not both"),
    ],
)
def test_what_does_not_fit_is_refused(store, layout, archive, complaint):
    with evotrace.trace(store) as recorder:
        recorder.evaluated([0, 1], [0, 1])
        with pytest.raises(InputError, match=complaint):
            recorder.describe_archive(**layout)
            recorder.generation(archive)
    assert evotrace.open_run(store).n_generations == 0
