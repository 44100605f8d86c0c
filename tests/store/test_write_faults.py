"""Full disks, few descriptors and exceptions from signal handlers."""

import errno
import os
import shutil
import sys
import time

import numpy as np
import pytest
from known_runs import add_generation, assert_true_prefix, commit, write_run

import evotrace
from evotrace.errors import EvotraceWarning, StoreError
from evotrace.model import ArraySpec
from evotrace.recording._background import background
from evotrace.recording._committer import Committer
from evotrace.store import RunWriter, open_source, prepare_store, take_run


def no_space(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def litter(store):
    return [path.name for path in store.rglob(".*")]


@pytest.mark.parametrize("operation", ["write", "mkdir"])
@pytest.mark.parametrize("failing_from", [0, 1, 2, 3, 7, 13])
def test_a_full_disk_warns_once_and_loses_nothing(store, monkeypatch, operation, failing_from):
    monkeypatch.setattr(background, "wake", lambda task: False)
    monkeypatch.setattr("evotrace.recording._committer.COMMIT_SECONDS", 0)
    real, calls = getattr(os, operation), []

    def until_full(*arguments):
        calls.append(1)
        return (no_space if len(calls) > failing_from else real)(*arguments)

    with evotrace.trace(store) as recorder:
        with (
            monkeypatch.context() as patch,
            pytest.warns(EvotraceWarning, match="No space") as said,
        ):
            patch.setattr(os, operation, until_full)
            for _ in range(4):
                add_generation(recorder)
        for run in evotrace.open_runs(store):
            assert_true_prefix(run)
    assert [warning.category for warning in said].count(EvotraceWarning) == 1
    (run,) = evotrace.open_runs(store)
    assert (len(run), run.status, litter(store)) == (200, "finished", [])
    assert_true_prefix(run)


@pytest.mark.parametrize("earlier_runs", [0, 1])
def test_traces_go_on_through_a_full_disk_and_are_written_later(store, monkeypatch, earlier_runs):
    for _ in range(earlier_runs):
        write_run(store)
    with monkeypatch.context() as patch, pytest.warns(EvotraceWarning, match="No space"):
        patch.setattr(background, "_work", lambda: None)
        for name in ("write", "mkdir"):
            patch.setattr(os, name, no_space)
        for _ in range(2):
            write_run(store)
        assert litter(store) == []
    with evotrace.trace(store.with_name("other")) as recorder:  # it wakes the thread
        add_generation(recorder)
        for _ in range(600):
            runs = evotrace.open_runs(store) if (store / "0").exists() else []
            if [run.status for run in runs] == ["finished"] * (earlier_runs + 2):
                break
            time.sleep(0.02)
    assert [len(run) for run in runs] == [150] * (earlier_runs + 2)


@pytest.mark.parametrize("ending", ["time.sleep(1.5); pool.terminate()", "pool.close()"])
def test_a_workers_run_is_retried(store, script, python, ending):
    program = f"""
        import multiprocessing, resource, sys, time
        import evotrace

        def limit(size):
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

        def search():
            for g in range(20):
                evotrace.log([[g]], [g], new_run=False)
                limit(0)

        with evotrace.trace(sys.argv[1]):
            pool = multiprocessing.get_context("fork").Pool(1)
            pool.apply(search)
            pool.apply(limit, [resource.RLIM_INFINITY])
            {ending}
            pool.join()
    """
    python(script(program), store)
    assert [(len(run), run.status) for run in evotrace.open_runs(store)] == [(20, "finished")]


def test_a_read_only_folder_fails_before_the_run(store, monkeypatch):
    write_run(store)

    def refuse(*_):
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(os, "open", refuse)  # permissions do not bind root
    with pytest.raises(StoreError, match="Permission denied"):
        write_run(store)


def test_a_new_run_at_the_path_of_a_deleted_one_is_left_alone(store):
    with pytest.warns(EvotraceWarning, match="deleted"), evotrace.trace(store) as recorder:
        recorder.evaluated([[7]], [7])
        commit(recorder)
        shutil.rmtree(store)
        write_run(store)
        recorder.generation([0])
    background.forget(recorder._committer)
    recorder._writer.close()
    (run,) = evotrace.open_runs(store)
    assert (len(run), litter(store)) == (150, [])
    assert_true_prefix(run)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_many_open_runs_hold_few_descriptors(store):
    def count():
        return len(list(os.scandir("/proc/self/fd")))

    before = count()
    with evotrace.trace(store) as first:
        recorders = [first._session.start("recorder").recorder for _ in range(40)]
        for recorder in recorders * 2:
            add_generation(recorder)
        assert count() <= before + 18
        sources = [open_source(store, k) for k in range(40)]
        assert {(run.writer, run.lengths["born_end"]) for run in sources} == {("alive", 2)}
    assert count() <= before


class Interrupter:
    """Raises where a signal handler could: as a function starts, and as a built-in returns."""

    def __init__(self, countdown, error):
        self.countdown, self.error = countdown, error

    def __call__(self, frame, event, argument):
        if event in ("call", "c_return"):
            self.countdown -= 1
            if self.countdown == 0:
                raise self.error

    def attempt(self, step):
        """Whether the step got through. If not, our own error arrived."""
        had_fired = self.countdown <= 0
        try:
            sys.setprofile(self)
            step()
        except BaseException as error:
            assert error is self.error
            return False
        finally:
            sys.setprofile(None)
        assert had_fired or self.countdown > 0, "it was swallowed"
        return True


def batch(writer):
    ids = np.arange(n := writer.lengths.get("parentage", 0), n + 2)
    rows = {"fitness": -1.0 * ids[:, None], "genome": ids[:, None], "operator": ids.astype("i4")}
    return rows | {"parentage": ids.astype("i1"), "parents_end": 0 * ids}


def interrupted_life(store, interrupter):
    """A run is made, grows, ends and is resumed. The program catches the error and goes on."""

    def retried(step):
        results = []
        while not interrupter.attempt(lambda: results.append(step())):
            pass
        return results[0]

    def record(writer):
        committer = Committer(writer, pytest.fail, lambda *_: None)
        for k in range(3):
            rows = batch(writer)
            if k == 1:
                writer.specs["adopted"], writer.attributes["settings"] = (
                    ArraySpec("int64"),
                    {"k": k},
                )
                rows["adopted"] = np.array([0])
            committer._commit_due = 0 if k == 1 else np.inf
            if interrupter.attempt(lambda rows=rows: committer.append(rows, secure=True)):
                assert open_source(store).lengths["parentage"] == writer.lengths["parentage"]
        writer.attributes["status"] = "finished"
        retried(committer.close)

    root = retried(lambda: prepare_store(store))
    writer = RunWriter(root, {"status": "running", "tags": {}, "provenance": {}})
    writer.specs["genome"] = ArraySpec("int64", (1,))
    record(writer)
    writer = retried(lambda: take_run(open_source(store), lambda a: a.update(status="running")))
    record(writer)
    (run,) = evotrace.open_runs(store)
    assert (run.status, len(run), run.settings) == ("finished", writer.lengths["genome"], {"k": 1})
    assert run.genomes[:, 0].tolist() == (-run.fitness[:, 0]).tolist() == list(range(len(run)))


@pytest.mark.filterwarnings("ignore::ResourceWarning")
@pytest.mark.parametrize("is_threaded", [False, True])
def test_any_exception_from_a_handler_arrives_and_leaves_a_true_store(
    tmp_path, monkeypatch, is_threaded
):
    if not is_threaded:
        monkeypatch.setattr(background, "wake", lambda task: False)
    monkeypatch.setattr("evotrace.recording._committer.COMMIT_SECONDS", 0)
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    kinds = TimeoutError, FileExistsError, ValueError, KeyError, RuntimeError, KeyboardInterrupt
    for name in ("first use", "count"):
        interrupted_life(tmp_path / name, counter := Interrupter(10**9, None))
    points = np.random.default_rng(is_threaded).permutation(10**9 - counter.countdown) + 1
    for k, point in enumerate(points[: int(os.environ.get("EVOTRACE_INTERRUPTIONS", 40))]):
        interrupted_life(
            tmp_path / "store", Interrupter(point, kinds[k % len(kinds)]("time is up"))
        )
        shutil.rmtree(tmp_path / "store")
