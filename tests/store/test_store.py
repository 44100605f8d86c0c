import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
import zlib

import numpy as np
import pytest
import xarray
import zarr

import evotrace
from evotrace.errors import EvotraceWarning, StoreError
from evotrace.store import is_being_written, list_runs, open_source

WRITER = """
    import sys, time
    import numpy as np
    import evotrace

    with evotrace.trace(sys.argv[1], tags={"name": sys.argv[3]}) as recorder:
        for g in range(int(sys.argv[2])):
            ids = np.arange(50 * g, 50 * g + 50)
            parents = ids - 50 if g else None
            recorder.generation(recorder.evaluated(ids[:, None] + np.arange(40.0), -ids, parents))
            print(g, time.time(), flush=True)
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


def assert_true_prefix(run):
    ids = np.arange(len(run))
    assert len(run) - 50 * run.n_generations in (0, 50)
    if len(run):
        np.testing.assert_array_equal(run.genomes, ids[:, None] + np.arange(40.0))
    np.testing.assert_array_equal(run.fitness[:, 0], -ids)
    np.testing.assert_array_equal(run.parent_ids, ids[:-50])
    np.testing.assert_array_equal(run.members, ids[: 50 * run.n_generations])


def test_stock_zarr_and_xarray_read_a_run(store):
    write_run(store, 80)  # more than one chunk of genomes
    expected = np.arange(4000)[:, None] + np.arange(40.0)
    root = zarr.open_group(store, mode="r")
    np.testing.assert_array_equal(root["0"]["genome"][:], expected)
    np.testing.assert_array_equal(zarr.open_array(store / "0/genome", mode="r")[:], expected)
    dataset = xarray.open_zarr(store / "0", chunks=None)
    assert dataset.genome.dims == ("individual", "gene")
    np.testing.assert_array_equal(dataset.fitness[:, 0], -np.arange(4000))
    assert dataset.parents.dtype == np.int64


def test_a_reader_and_a_kill_see_a_true_prefix(store, script):
    command = [sys.executable, script(WRITER), store, "100000", "a"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        seen = 0
        while seen < 200:
            run = evotrace.open_run(store)
            assert_true_prefix(run)
            assert (run.status, run.n_generations >= seen) == ("running", True)
            seen = run.n_generations
        assert is_being_written(store, 0)
        writer.send_signal(signal.SIGKILL)
    assert is_being_written(store, 0) is False
    assert_true_prefix(evotrace.open_run(store))
    assert evotrace.open_run(store).n_generations >= seen


def test_every_moment_of_a_commit_leaves_a_true_prefix(store, tmp_path, monkeypatch):
    """A copy of the store before each file operation is what a kill there would leave."""
    monkeypatch.setattr("evotrace.recording._committer.COMMIT_SECONDS", 0)
    copies = []

    def after_a_copy(operation):
        def copy_first(*arguments):
            copies.append(shutil.copytree(store, tmp_path / str(len(copies))))
            return operation(*arguments)

        return copy_first

    with evotrace.trace(store) as recorder, monkeypatch.context() as patch:
        for name in ("replace", "write"):
            patch.setattr(os, name, after_a_copy(getattr(os, name)))
        add_generation(recorder)
        recorder.close()
    sizes = []
    for copy in copies:
        for run in evotrace.open_runs(copy):
            assert_true_prefix(run)
            sizes.append(len(run) + run.n_generations)
    assert sizes == sorted(sizes)
    assert set(sizes) == {0, 50, 51}


def test_rows_are_committed_during_a_slow_evaluation(store):
    with evotrace.trace(store) as recorder:
        for _ in range(3):
            add_generation(recorder)
        recorder.evaluated([[0.0] * 40], [0])
        for _ in range(600):
            if len(evotrace.open_run(store)) == 151:
                break
            time.sleep(0.05)
        assert len(evotrace.open_run(store)) == 151


def test_eight_processes_give_eight_whole_runs(store, script):
    program = script(WRITER)
    writers = [
        subprocess.Popen([sys.executable, program, store, "20", name], stdout=subprocess.DEVNULL)
        for name in "abcdefgh"
    ]
    assert [writer.wait() for writer in writers] == [0] * 8
    runs = evotrace.open_runs(store)
    assert [run.number for run in runs] == list(range(8))
    assert sorted(run.tags["name"] for run in runs) == list("abcdefgh")
    for run in runs:
        assert (len(run), run.status) == (1000, "finished")
        assert_true_prefix(run)


@pytest.mark.parametrize("damage", ["flip", "remove", "empty"])
def test_a_damaged_chunk_is_named(store, damage):
    write_run(store)
    chunk = store / "0/fitness/c.0.0"
    content = bytearray(chunk.read_bytes())
    content[len(content) // 2] ^= 4
    chunk.unlink() if damage == "remove" else chunk.write_bytes(content * (damage == "flip"))
    with pytest.raises(StoreError, match=r"0/fitness/c\.0\.0"):
        _ = evotrace.open_run(store).fitness


@pytest.mark.parametrize("name", ["fitness", "genome", "members", "parentage", "born_end"])
def test_a_copy_with_a_chunk_from_an_earlier_commit_is_refused(store, name):
    def record(value):
        with evotrace.trace(store, resume=True):
            evotrace.log([[value]], [value])

    record(np.nan)
    (chunk,) = (store / "0" / name).glob("c.*")
    earlier = chunk.read_bytes()
    record(1.5)
    assert len(open_source(store).read(name)) == 2
    chunk.write_bytes(earlier)
    with pytest.raises(StoreError, match=f"0/{name} is damaged.*copy it again"):
        open_source(store).read(name)


def edit_document(store, change, sign=True):
    path = store / "0/zarr.json"
    document = json.loads(path.read_text())
    ours = document["attributes"]["evotrace"]
    change(ours)
    if sign:
        checksum = zlib.crc32(json.dumps(ours, sort_keys=True).encode())
        document["attributes"]["evotrace_checksum"] = checksum
    path.write_text(json.dumps(document))


def resize(rows, width=40):
    def change(ours):
        for name, _, shape in ours["arrays"]:
            if name in ("fitness", "parentage", "operator", "parents_end", "genome"):
                shape[0] = rows
            if name == "genome":
                shape[1] = width

    return change


@pytest.mark.parametrize(
    ("change", "sign", "message"),
    [
        (resize(151), False, "zarr.json is damaged: its checksum"),
        (lambda ours: ours.update(format_version=3), False, "Upgrade evotrace"),
        (resize(10**13), True, "is missing"),
        (resize(10**30), True, "impossible shape"),
        (resize(150, 10**12), True, "impossible shape"),
        (resize(150, 41), True, "damaged"),
        (resize(-5), True, "impossible shape"),
        (lambda ours: ours["arrays"].pop(0), True, "an array is missing"),
        (lambda ours: ours.update(tags=3), True, "malformed"),
        (lambda ours: ours.update(extras=3), True, "extras entry is malformed"),
        (lambda ours: ours["provenance"].update(versions=[]), True, "versions entry is malformed"),
        (lambda ours: ours.update(maximize=[True] * 3), True, "zarr.json is damaged"),
        (lambda ours: ours.update(bounds=[[1], [0]]), True, "zarr.json is damaged"),
        (lambda ours: ours["arrays"].append(["genome_1", "int8", [1, 40]]), True, "disagree"),
    ],
)
def test_bad_metadata_is_refused(store, change, sign, message):
    write_run(store)
    edit_document(store, change, sign)
    with pytest.raises(StoreError, match=message):
        np.asarray(evotrace.open_run(store).genomes)


def test_other_peoples_files_are_never_touched(tmp_path):
    (tmp_path / "thesis").mkdir()
    (tmp_path / "thesis/draft.tex").write_text("mine")
    zarr.create_group(tmp_path / "other.zarr")
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    names = ["thesis", "thesis/draft.tex", "thesis/draft.tex/x", "other.zarr", ".", "a.zip"]
    for path in [*(tmp_path / name for name in names), "memory://x", ""]:
        with pytest.raises(StoreError, match="Cannot record"):
            evotrace.trace(path)(lambda: pytest.fail("the optimiser started"))()
    with pytest.raises(StoreError, match="no store at"):
        evotrace.open_run(tmp_path / "typo.zarr")
    with pytest.raises(StoreError, match="not an evotrace store"):
        evotrace.open_run(tmp_path / "other.zarr")
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before


def test_a_read_only_folder_fails_before_the_run(store, monkeypatch):
    write_run(store)

    def refuse(*_):
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr("pathlib.Path.write_bytes", refuse)  # permissions do not bind root
    with pytest.raises(StoreError, match="Permission denied"):
        write_run(store)


@pytest.mark.parametrize("failing_from", [0, 7, 13, 19, 30, 45])
def test_a_full_disk_warns_once_and_loses_nothing(store, monkeypatch, failing_from):
    monkeypatch.setattr("evotrace.recording._committer.COMMIT_SECONDS", 0)
    write, calls = os.write, []

    def write_until_full(*arguments):
        calls.append(1)
        if len(calls) > failing_from:
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(*arguments)

    with evotrace.trace(store) as recorder:
        with (
            monkeypatch.context() as patch,
            pytest.warns(EvotraceWarning, match="No space") as said,
        ):
            patch.setattr(os, "write", write_until_full)
            for _ in range(4):
                add_generation(recorder)
        for run in evotrace.open_runs(store):
            assert_true_prefix(run)
    assert len(said) == 1
    (run,) = evotrace.open_runs(store)
    assert (len(run), run.status) == (200, "finished")
    assert_true_prefix(run)


def test_choosing_runs_and_other_ways_to_a_store(store, tmp_path):
    for generations in (1, 2, 3):
        write_run(store, generations)
    (store / "notes.txt").write_text("stray")
    assert list_runs(store) == [0, 1, 2]
    assert [evotrace.open_run(store, k).n_generations for k in (None, 0, -2)] == [3, 1, 2]
    with pytest.raises(StoreError, match="no run 3: it holds runs 0 to 2"):
        evotrace.open_run(store, 3)
    assert evotrace.open_run(store / "1").number == 1
    flat = shutil.make_archive(tmp_path / "flat [1]", "zip", store)
    nested = shutil.make_archive(tmp_path / "nested", "zip", tmp_path, store.name)
    for path in (
        flat,
        nested,
        f"file://{store}",
        f"file://{nested}",
        f"zip://{store.name}::{nested}",
    ):
        assert [len(run) for run in evotrace.open_runs(path)] == [50, 100, 150]
        assert_true_prefix(evotrace.open_run(path))


def test_a_writer_is_seen_through_the_runs_own_folder(store):
    with evotrace.trace(store) as recorder:
        recorder.evaluated([[0]], [1])
        assert is_being_written(store / "0", 0) is True
    (store / "0/.journal").touch()  # as a killed writer leaves it
    assert is_being_written(store / "0", 0) is False


def test_a_zip_of_two_stores_asks_which(tmp_path):
    write_run(tmp_path / "both" / "ga.zarr", 1)
    write_run(tmp_path / "both" / "long name.zarr", 2)
    archive = shutil.make_archive(tmp_path / "both", "zip", tmp_path, "both")
    with pytest.raises(StoreError, match="holds 2 stores") as refusal:
        evotrace.open_run(archive)
    assert len(evotrace.open_run(str(refusal.value).partition("name one: ")[2])) == 50


def test_a_nan_with_every_bit_set_is_not_taken_for_padding(store):
    odd = np.full((2, 2), -1).view(np.float64)
    with evotrace.trace(store) as recorder:
        recorder.evaluated(odd, odd[:, 0], extras={"cost": odd[:, 0]})
    run = evotrace.open_run(store)
    assert np.isnan([*run.genomes[:].ravel(), *run.fitness.ravel(), *run.extras["cost"]]).all()


def test_ctrl_c_just_after_a_run_is_published_leaves_one_run(store, monkeypatch):
    publish = evotrace.store._writer.publish_run

    def publish_then_interrupt(*arguments):
        monkeypatch.undo()
        publish(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr("evotrace.store._writer.publish_run", publish_then_interrupt)
    with pytest.raises(KeyboardInterrupt), evotrace.trace(store) as recorder:
        recorder.evaluated([[0.5]], [1])
    assert [(run.status, len(run)) for run in evotrace.open_runs(store)] == [("failed", 1)]
