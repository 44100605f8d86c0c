"""Kills, power cuts and copies made during a run."""

import contextlib
import os
import shutil
import signal
import stat
import subprocess
import sys
import time

import numpy as np
import pytest
import zarr
from known_runs import WRITER, add_generation, assert_true_prefix, commit

import evotrace
from evotrace.errors import StoreError
from evotrace.recording._background import background
from evotrace.store import Writer, open_source


@pytest.fixture
def commits_inline(monkeypatch):
    monkeypatch.setattr(background, "wake", lambda task: False)
    monkeypatch.setattr("evotrace.recording._committer.COMMIT_SECONDS", 0)


def test_a_reader_and_a_kill_see_every_ended_generation(store, script):
    command = [sys.executable, script(WRITER), store, "100000", "a"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        seen = 0
        while seen < 200 or open_source(store).document.commit < 2:
            run = evotrace.open_run(store)
            assert_true_prefix(run)
            assert (run.status, run.n_generations >= seen) == ("running", True)
            seen = run.n_generations
        assert open_source(store).writer is Writer.ALIVE
        writer.send_signal(signal.SIGKILL)
        ended = int(writer.stdout.read().split()[-1]) + 1
    assert open_source(store).writer is Writer.DEAD
    assert_true_prefix(evotrace.open_run(store))
    assert evotrace.open_run(store).n_generations >= ended
    assert_stock_zarr_reads_a_prefix(store)


def assert_stock_zarr_reads_a_prefix(store):
    fitness = zarr.open_group(store / "0", mode="r")["fitness"][:, 0]
    assert len(fitness)
    np.testing.assert_array_equal(fitness, -np.arange(len(fitness)))


def test_a_process_that_just_stops_leaves_all_that_it_recorded(store, script, python, tmp_path):
    program = """
        import os, sys, time
        import evotrace

        with evotrace.trace(sys.argv[1]) as recorder:
            recorder.generation(recorder.evaluated([[1, 2]], [1]))
            recorder.describe(settings={"rate": 0.5})
            recorder.generation(recorder.evaluated([[0.5, 2]], [2], extras={"note": ["new"]}))
            recorder.caveat("incomplete", "Mine.")
            for value in (3, 4):  # slow evaluations, in no generation
                time.sleep(0.02)
                recorder.evaluated([["text"]], [value])
            os._exit(0)
    """
    python(script(program), store)
    before = {path: path.read_bytes() for path in store.rglob("*") if path.is_file()}
    for path in (store, shutil.make_archive(tmp_path / "zipped", "zip", store)):
        run = evotrace.open_run(path)
        assert list(run.genomes) == [[1, 2], [0.5, 2], ["text"], ["text"]]
        assert (run.fitness[:, 0].tolist(), run.born_end.tolist()) == ([1, 2, 3, 4], [1, 2])
        assert run.extras["note"].tolist() == [None, "new", None, None]
        assert (run.settings, run.caveats) == ({"rate": 0.5}, [("incomplete", "Mine.")])
    assert {path: path.read_bytes() for path in store.rglob("*") if path.is_file()} == before


def test_rows_and_attributes_reach_the_disk_while_the_optimiser_is_away(store):
    def wait_for(condition):
        for _ in range(600):
            if condition(open_source(store)):
                return
            time.sleep(0.02)
        pytest.fail("it never reached the disk")

    with evotrace.trace(store) as recorder:
        add_generation(recorder)
        recorder.evaluated([[0.0] * 40], [0])
        wait_for(lambda run: run.document.lengths["parentage"] == 51)
        recorder.caveat("incomplete", "Mine.")
        wait_for(lambda run: "caveats" in run.document.attributes)


def test_rows_that_follow_a_committed_pause_are_read(store):
    with evotrace.trace(store) as recorder:
        add_generation(recorder)
        recorder.pause()
        commit(recorder)
        assert evotrace.open_run(store).status == "finished"
        add_generation(recorder)
        assert (len(evotrace.open_run(store)), open_source(store).writer) == (100, Writer.ALIVE)


def test_a_record_too_large_to_copy_is_read_back(store, monkeypatch):
    monkeypatch.setattr("evotrace.store._journal._JOINED_BYTES", 0)
    with evotrace.trace(store) as recorder:
        for _ in range(3):
            add_generation(recorder)
        run = evotrace.open_run(store)
        assert len(run) == 150
        assert_true_prefix(run)


def test_rows_that_skipped_the_journal_are_secured_with_the_next(store, monkeypatch):
    monkeypatch.setattr("evotrace.recording._committer.COMMIT_BYTES", 1000)
    monkeypatch.setattr("evotrace.recording._committer._SLOW_SECONDS", 1000)
    monkeypatch.setattr(background, "wake", lambda task: True)  # and it never gets to work
    with evotrace.trace(store) as recorder:
        add_generation(recorder)
        assert evotrace.open_run(store).n_generations == 1


@pytest.mark.usefixtures("commits_inline")
def test_every_moment_of_a_commit_leaves_a_true_prefix(store, tmp_path, monkeypatch):
    """A copy of the store before each file operation is what a kill there would leave."""
    monkeypatch.setattr("evotrace.recording._committer._SYNC_SECONDS", 0)
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    sizes = []

    def after_a_look(operation):
        def look_first(*arguments):
            for run in evotrace.open_runs(store):
                assert_true_prefix(run)
                sizes.append(len(run) + run.n_generations)
            return operation(*arguments)

        return look_first

    with evotrace.trace(store) as recorder, monkeypatch.context() as patch:
        for name in ("replace", "write", "unlink"):
            patch.setattr(os, name, after_a_look(getattr(os, name)))
        for _ in range(2):
            add_generation(recorder)
        recorder.close()
    assert sizes == sorted(sizes)
    assert set(sizes) == {0, 50, 51, 101, 102}


class Disk:
    """Remembers what has been synced, by inode, and rebuilds what a power cut would leave."""

    def __init__(self):
        self.contents, self.names, self.kept_open = {}, {}, []

    def fsync(self, descriptor):
        status, path = os.fstat(descriptor), f"/proc/self/fd/{descriptor}"
        self.kept_open.append(os.dup(descriptor))  # so that no other file gets its inode
        if stat.S_ISDIR(status.st_mode):
            self.names[status.st_ino] = self.listing(path)
        else:
            with open(path, "rb") as file:  # noqa: PTH123
                self.contents[status.st_ino] = file.read()

    @staticmethod
    def listing(path):
        return {entry.name: (entry.inode(), entry.is_dir()) for entry in os.scandir(path)}

    def rebuild(self, folder, inode, target, keeps_names):
        target.mkdir()
        names = self.listing(folder) if keeps_names(folder) else self.names.get(inode, {})
        for name, (child, is_folder) in names.items():
            if not is_folder:
                (target / name).write_bytes(self.contents.get(child, b""))
            elif not name.startswith("."):
                self.rebuild(folder / name, child, target / name, keeps_names)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
@pytest.mark.usefixtures("commits_inline")
def test_a_power_cut_never_takes_back_what_a_slow_run_has_synced(store, tmp_path, monkeypatch):
    disk, cuts, replace = Disk(), [], os.replace
    monkeypatch.setattr(os, "fsync", disk.fsync)

    def cut_power(at_least):
        # Renames reach the disk in any order: here none, or only those that publish.
        for keeps_names in (lambda folder: False, lambda folder: folder.name == "0"):
            cuts.append(tmp_path / f"cut{len(cuts)}")
            disk.rebuild(store, store.stat().st_ino, cuts[-1], keeps_names)
            assert_true_prefix(run := evotrace.open_run(cuts[-1]))
            assert len(run) >= at_least

    def replace_and_cut(draft, path):
        replace(draft, path)
        if path.endswith(("0/zarr.json", "fitness/c.0.0")):
            cut_power(4000)

    with evotrace.trace(store) as recorder:
        with monkeypatch.context() as patch:  # a quick start, which is not synced
            patch.setattr("evotrace.recording._committer._SYNC_SECONDS", 1000)
            for _ in range(79):
                add_generation(recorder)
            commit(recorder)
        monkeypatch.setattr("evotrace.recording._committer._SYNC_SECONDS", 0)
        monkeypatch.setattr("evotrace.recording._committer._MAX_SYNCED_BYTES_PER_SECOND", 1e12)
        recorder._committer._commit_due = 0
        add_generation(recorder)
        cut_power(4000)
        monkeypatch.setattr(os, "replace", replace_and_cut)
        add_generation(recorder)
    cut_power(4050)
    assert evotrace.open_run(cuts[-1]).status == "finished"
    for descriptor in disk.kept_open:
        os.close(descriptor)


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "int64", "uint8", "bool"])
@pytest.mark.parametrize("later_rows", [1, 70_000])
def test_a_copy_with_a_chunk_from_an_earlier_commit_is_refused(store, tmp_path, dtype, later_rows):
    def add(count):
        # Values that look like padding, which must not be taken for it either.
        genomes = np.full((count, np.dtype(dtype).itemsize), 255 * (dtype[0] in "if"), np.uint8)
        genomes = genomes.view(dtype)
        ids = recorder.evaluated(genomes, np.full(count, np.nan), extras={"x": genomes[:, 0]})
        recorder.generation(ids)
        commit(recorder)

    with evotrace.trace(store) as recorder:
        add(2)
        earlier = shutil.copytree(store, tmp_path / "earlier")
        add(later_rows)
    whole, before = open_source(store), open_source(earlier)
    for name in [name for name in whole.specs if whole.lengths[name] > before.lengths[name] > 0]:
        assert whole.read(name)[: before.lengths[name]].tobytes() == before.read(name).tobytes()
        (chunk,) = (earlier / "0" / name).glob("c.*")
        shutil.copy(chunk, store / "0" / name)
        for rows in (slice(None), np.array([before.lengths[name]])):
            with pytest.raises(StoreError, match=f"0/{name} is damaged.*copy it again"):
                whole.read(name, rows)


def test_a_copy_whose_journal_is_of_another_moment_is_a_true_prefix(store, tmp_path):
    moments = []
    with evotrace.trace(store) as recorder:
        for k in range(4):
            add_generation(recorder)
            with recorder._session.lock, contextlib.suppress(shutil.Error):
                recorder._writer.commit()
                moments.append(shutil.copytree(store, tmp_path / str(k)))
            commit(recorder)
    for copy in moments:
        for other in moments:
            mixed = shutil.copytree(copy, tmp_path / f"{copy.name}{other.name}")
            for journal in other.glob("0/.journal*"):
                shutil.copy(journal, mixed / "0")
            assert_true_prefix(evotrace.open_run(mixed))
