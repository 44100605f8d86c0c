"""Runs whose every value follows from its row number."""

import numpy as np

import evotrace

WRITER = """
    import sys, time
    import numpy as np
    import evotrace

    with evotrace.trace(sys.argv[1], tags={"name": sys.argv[3]}) as recorder:
        for g in range(int(sys.argv[2])):
            ids = np.arange(50 * g, 50 * g + 50)
            parents = ids - 50 if g else None
            recorder.generation(recorder.evaluated(ids[:, None] + np.arange(40.0), -ids, parents))
            print(g, flush=True)
            time.sleep(0.002)
"""


def add_generation(recorder):
    ids = np.arange(len(recorder), len(recorder) + 50)
    parents = ids - 50 if ids[0] else None
    recorder.generation(recorder.evaluated(ids[:, None] + np.arange(40.0), -ids, parents))


def write_run(store, generations=3):
    with evotrace.trace(store) as recorder:
        for _ in range(generations):
            add_generation(recorder)


def commit(recorder, durable=False):
    """Write a commit now, without waiting for the schedule."""
    with recorder._session.lock:
        recorder._writer.commit()
        recorder._writer.prepare_commit(durable)
        recorder._writer.commit()


def assert_true_prefix(run):
    ids = np.arange(len(run))
    assert len(run) - 50 * run.n_generations in (0, 50)
    if len(run):
        np.testing.assert_array_equal(run.genomes, ids[:, None] + np.arange(40.0))
    np.testing.assert_array_equal(run.fitness[:, 0], -ids)
    np.testing.assert_array_equal(run.parent_ids, ids[:-50])
    np.testing.assert_array_equal(run.members, ids[: 50 * run.n_generations])
