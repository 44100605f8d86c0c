import pickle

import pandas as pd
import pytest

import evotrace
from evotrace import Mark


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_runs_beginning_equals_a_run_that_ended_there(store, count):
    def record(generations):
        with evotrace.trace(store) as recorder:
            ids = recorder.evaluated([[1, 2], [3, 4]], [5, 6], constraints=[0, 1])
            recorder.generation(ids)
            for k in range(1, generations):
                genomes = [[0.5] * k, [1.5] * (k + 1)]
                ids = recorder.evaluated(
                    genomes,
                    [k, -k],
                    [ids, ids[:1]],
                    f"step{k}",
                    [0, k],
                    extras={"note": ["a", "b" * k]},
                    marks=[0, Mark.CACHED],
                )
                recorder.generation([0, *ids], evaluations=10 * k)
        return evotrace.open_run(store)

    short, cut = record(count), record(4).beginning(2 * count, count)
    for run in cut, pickle.loads(pickle.dumps(cut)):
        pd.testing.assert_frame_equal(run.to_pandas(), short.to_pandas())
        assert run.members.tolist() == short.members.tolist()
        assert (run.n_evaluations, run.n_generations) == (short.n_evaluations, count)


def test_an_archive_ends_with_the_beginning_too(store):
    with evotrace.trace(store, maximize=True) as recorder:
        recorder.describe_archive(shape=(2,), ranges=[(0, 1)])
        elites = {}
        for cell, fitness in (0, 1), (1, 2), (0, 3):
            (elites[cell],) = recorder.evaluated([[0.5]], [fitness], measures=[[0.2 + cell / 2]])
            recorder.generation(elites)
    cut = evotrace.open_run(store).beginning(2, 2)
    assert (cut.population(-1).tolist(), cut.last_present.tolist()) == ([0, 1], [1, 1])
    assert cut.measures.tolist() == [[0.2], [0.7]]
