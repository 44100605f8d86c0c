"""Telling whether a writer is alive, and taking its run over."""

import errno
import fcntl
import os
import shutil
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import psutil
import pytest
from known_runs import WRITER, add_generation, assert_true_prefix, commit, write_run

import evotrace
from evotrace.store import Store, Tail, Writer, open_source, take_run
from evotrace.store._claim import Claim

NO_LOCKS = """
    import errno, fcntl
    def no_locks(*_):
        raise OSError(errno.ENOLCK, "No locks available")
    fcntl.flock = no_locks
"""


@pytest.fixture
def no_locks(monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", refuse)


def look_from_another_host(monkeypatch, fstype="gpfs", options="rw"):
    monkeypatch.setattr("evotrace.store._liveness.this_machine", lambda: ("another", 0))
    mounts = [
        SimpleNamespace(mountpoint="/", fstype=fstype, opts=options),
        SimpleNamespace(mountpoint="/t", fstype="ext4", opts="rw"),
    ]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)


def let_an_hour_pass(store):
    for claim in store.glob("0/.writer/*/*"):
        os.utime(claim, (time.time() - 3600,) * 2)


def state(store):
    (tail := Tail(Store(store), 0)).look()
    return tail.state


@pytest.fixture
def killed(store, script):
    with subprocess.Popen(
        [sys.executable, script(WRITER), store, "100000", "a"], stdout=subprocess.PIPE
    ) as writer:
        writer.stdout.readline()
        writer.kill()
    return store


@pytest.mark.usefixtures("no_locks")
def test_without_locks_the_process_tells(store, script):
    command = [sys.executable, script(NO_LOCKS + WRITER), store, "100000", "a"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        assert (open_source(store).writer, state(store)) == (Writer.ALIVE, "running")
        assert take_run(open_source(store), pytest.fail) is None
        writer.kill()
        os.waitid(os.P_PID, writer.pid, os.WEXITED | os.WNOWAIT)  # it is a zombie now
        assert state(store) == "its writer has died"
    assert state(store) == "its writer has died"
    take_run(open_source(store), dict).close()


@pytest.mark.parametrize(
    ("fstype", "options", "writer"),
    [
        ("ext4", "rw", Writer.DEAD),
        ("nfs4", "rw,local_lock=none", Writer.DEAD),
        ("lustre", "rw,flock", Writer.DEAD),
        ("nfs", "rw,nolock,local_lock=all", Writer.UNKNOWN),
        ("lustre", "rw,localflock", Writer.UNKNOWN),
        ("gpfs", "rw", Writer.UNKNOWN),
    ],
)
def test_a_free_lock_counts_only_where_all_hosts_share_it(
    store, monkeypatch, fstype, options, writer
):
    with evotrace.trace(store) as recorder:
        add_generation(recorder)
        look_from_another_host(monkeypatch, fstype, options)
        assert open_source(store).writer is Writer.ALIVE
        monkeypatch.setattr(fcntl, "flock", lambda *_: None)
        assert open_source(store / "0").writer is writer


def test_a_writer_that_cannot_be_seen_is_waited_for_until_it_falls_silent(killed, monkeypatch):
    look_from_another_host(monkeypatch)
    assert state(killed) == "running"
    let_an_hour_pass(killed)
    assert state(killed) == "no sign of its writer"


@pytest.mark.usefixtures("no_locks")
def test_a_sign_of_life_keeps_a_run_from_being_taken(store, monkeypatch):
    monkeypatch.setattr("evotrace.store._claim.SIGN_OF_LIFE_SECONDS", 0)
    look_from_another_host(monkeypatch)
    with evotrace.trace(store) as recorder:
        add_generation(recorder)
        assert take_run(open_source(store), pytest.fail) is None


@pytest.mark.usefixtures("no_locks")
def test_a_writer_that_wakes_to_find_its_run_taken_goes_on_in_a_new_one(store, monkeypatch):
    monkeypatch.setattr("evotrace.store._claim.SIGN_OF_LIFE_SECONDS", float("inf"))
    look_from_another_host(monkeypatch)
    with evotrace.trace(store) as recorder:
        for _ in range(80):  # more than a chunk
            add_generation(recorder)
        commit(recorder)
        with recorder._session.lock:
            let_an_hour_pass(store)
            rival = take_run(open_source(store), lambda run: run.update(tags={"by": "rival"}))
        add_generation(recorder)
    rival.close()
    taken, own = evotrace.open_runs(store)
    assert (len(taken), taken.tags, taken.status) == (4000, {"by": "rival"}, "running")
    assert (len(own), own.tags, own.status) == (4050, {}, "finished")
    assert_true_prefix(taken)
    assert_true_prefix(own)


def test_a_successors_claim_sorts_after_the_one_it_replaces(tmp_path):
    """Otherwise a late rival would clear it away as a leftover."""
    old = "f" * 22
    (tmp_path / ".writer" / old).mkdir(parents=True)
    first, late = Claim(str(tmp_path)), Claim(str(tmp_path))
    first.take(old)
    with pytest.raises(FileNotFoundError):
        late.take(old)
    assert first.is_held
    first.let_go()
    late.let_go()


@pytest.mark.parametrize("has_ended", [False, True])
def test_one_of_several_rivals_gets_a_run(request, store, has_ended):
    write_run(store) if has_ended else request.getfixturevalue("killed")
    source, writers, gate = open_source(store), [], threading.Barrier(6)

    def take():
        gate.wait()
        writers.append(take_run(source, dict))

    threads = [threading.Thread(target=take) for _ in range(gate.parties)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(writers) == gate.parties
    (winner,) = filter(None, writers)
    winner.close()
    assert_true_prefix(evotrace.open_run(store))


def test_a_copy_of_a_healthy_run_is_not_dead_and_can_be_continued(store, tmp_path):
    with evotrace.trace(store) as recorder:
        add_generation(recorder)
        with recorder._session.lock:
            recorder._writer.commit()
            copy = shutil.copytree(store, tmp_path / "copy")
        assert (open_source(copy).writer, state(copy)) == (Writer.ELSEWHERE, "running")
    assert open_source(copy).writer is Writer.ELSEWHERE
    with evotrace.trace(copy, resume=True) as recorder:
        run = evotrace.open_run(copy)
        recorder.adopt(run.genomes[:], run.fitness)
        add_generation(recorder)
    assert [len(run) for run in evotrace.open_runs(copy)] == [100]


def test_an_orphaned_worker_does_not_keep_a_killed_run_alive(store, script):
    program = """
        import os, sys
        import evotrace

        with evotrace.trace(sys.argv[1]) as recorder:
            recorder.evaluated([[0]], [0])
            if not os.fork():
                print(flush=True)
                sys.stdin.read()
            os._exit(0)
    """
    command = [sys.executable, script(program), store]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        parent.wait()
        assert open_source(store).writer is Writer.DEAD
