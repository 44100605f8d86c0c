"""Stores written by released versions must open, whole, forever. Never rewrite a fixture."""

import fcntl
import shutil
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import zarr

import evotrace
from evotrace import Tree
from evotrace.errors import StoreError
from evotrace.store import open_source, take_run

FORMAT_1 = Path(__file__).parent / "fixtures/format-1.zip"
RAGGED = [
    [1, 2],
    [0.5, 2.0, True, None, (2**70, b"\x00", 1j, Decimal("0.1"), Fraction(1, 3))],
    {"colour": "é", "items": {3, 1}},
    "text",
    Tree((("add", 2), ("x", 0), (1.5, 0))),
]


def test_format_1_matrices_and_lineage():
    run = evotrace.open_run(FORMAT_1, 0)
    assert (run.status, run.tags) == ("finished", {"algorithm": "ga", "seed": 1})
    assert run.genomes[:].tolist() == [[1, 2], [3, 4], [1.5, -2], [3, 4]]
    np.testing.assert_array_equal(run.fitness, [[1, 9], [2, 8], [np.nan, np.inf], [0.5, 8]])
    assert run.violation.tolist() == [0, 1, 0, 0.75]
    assert [run.parents(i).tolist() for i in range(4)] == [[], [], [0, 1], [1]]
    assert [run.operators(i) for i in (0, 2, 3)] == [[], ["mate", "mutate"], ["copy"]]
    assert (run.parentage.tolist(), run.adopted.tolist()) == ([0, 0, 2, 3], [1, 1, 0, 0])
    assert (run.members.tolist(), run.born.tolist()) == ([0, 1, 0, 2, 3], [0, 0, 1, 1])
    assert run.member_islands.tolist() == [-1, -1, 0, 0, 1]
    assert run.extras["note"].tolist() == [None, None, "a", "b"]
    assert (run.objectives.maximize, run.objectives.weights) == ((False, True), (-1, 0.5))
    assert (run.space.upper.tolist(), run.space.distance) == ([5, np.inf], "manhattan")


def test_format_1_ragged_genomes_of_a_failed_run():
    run = evotrace.open_run(FORMAT_1, 1)
    assert (run.status, run.provenance["error"]) == ("failed", "ValueError: mine")
    assert list(run.genomes) == RAGGED
    assert (run.fitness[:, 0].tolist(), run.born.tolist()) == ([0, 1, 2, 3, 4], [0, 1, 1, 1, 1])


def population(generation):
    return (np.arange(4.0)[:, None] + [generation, 0.123456789 * generation]).astype("float32")


def assert_has_generations(run, count):
    genomes = np.vstack([population(generation) for generation in range(count)])
    np.testing.assert_array_equal(run.genomes[:], genomes, strict=True)
    np.testing.assert_array_equal(run.fitness[:, 0], genomes[:, 0])
    assert run.members.tolist() == list(range(4 * count))
    assert run.parent_ids.tolist() == list(range(4 * count - 4))
    assert run.operators(4 * count - 1) == ["step"]


@pytest.fixture
def killed(store, monkeypatch):
    """A killed run of the Recorder, whose journal is ahead of it, and a finished one of log."""
    monkeypatch.setattr("platform.node", lambda: "example")
    shutil.unpack_archive(FORMAT_1.with_name("format-1-killed.zip"), store)
    return store


def test_format_1_opens_with_its_journal(killed):
    source = open_source(killed, 0)
    assert (source.document.lengths["born_end"] < 6, source.writer) == (True, "dead")
    for run in evotrace.open_runs(killed):
        assert_has_generations(run, 6)
    assert [caveat.code for caveat in run.caveats] == ["unseen_evaluations"]


def test_format_1_takes_new_runs_and_resumes(killed):
    with evotrace.trace(killed):
        evotrace.log([[1]], [1])
    with evotrace.trace(killed, tags={"kind": "recorder"}, resume=True) as recorder:
        ids = recorder.adopt(population(4), population(4)[:, 0])
        for x in map(population, range(5, 8)):
            recorder.generation(ids := recorder.evaluated(x, x[:, 0], ids, "step"))
    with evotrace.trace(killed, tags={"kind": "log"}, resume=True):
        for x in map(population, range(3, 8)):
            evotrace.log(x, x[:, 0], range(4) if x[0, 0] > 3 else None, "step")
    *resumed, new = evotrace.open_runs(killed)
    assert (len(resumed), len(new), list(killed.rglob(".*"))) == (2, 1, [])
    for run in resumed:
        assert_has_generations(run, 8)
        assert run.status == "finished"
        stock = zarr.open_group(killed / str(run.number), mode="r")
        np.testing.assert_array_equal(stock["genome"][:], run.genomes)
    assert [caveat.code for caveat in run.caveats].count("unseen_evaluations") == 1


def test_a_format_1_writer_that_lives_keeps_its_run(killed):
    with (killed / "0/.journal").open("rb") as journal:
        fcntl.flock(journal, fcntl.LOCK_EX)
        assert take_run(open_source(killed, 0), pytest.fail) is None


def test_a_format_1_chunk_from_an_earlier_commit_is_refused(killed):
    shutil.copy(killed / "0/fitness/c.0.0", killed / "1/fitness")
    with pytest.raises(StoreError, match="copy it again"):
        _ = evotrace.open_run(killed, 1).fitness
