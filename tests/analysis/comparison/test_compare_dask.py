import os
import signal
import socket

import pytest

import evotrace
from evotrace.analysis._parallel import Failure, map_tasks

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster():
    # The scheduler serves HTTP even without a dashboard, so that too is kept on loopback.
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=50,
    ) as cluster:
        yield cluster


def test_items_arrive_whole_and_failures_are_kept(cluster):
    results = map_tasks(sum, [(1, 2), [len, "x"], [3]], scheduler=cluster.scheduler_address)
    assert (results[0], type(results[1]), results[2]) == (3, Failure, 3)


def test_a_cluster_matches_local_processes_though_a_worker_is_killed(
    cluster, two_strategies, tmp_path
):
    grave = tmp_path / "killed"

    class Assassin(distributed.WorkerPlugin):
        """Kills the first worker to begin its fourth task, while it holds that task."""

        started = 0

        def transition(self, key, start, finish, **_):
            self.started += finish == "executing"
            if self.started == 4:
                try:
                    grave.touch(exist_ok=False)
                except FileExistsError:
                    return
                os.kill(os.getpid(), signal.SIGKILL)

    with distributed.Client(cluster, set_as_default=False) as client:
        client.register_plugin(Assassin())
    remote = evotrace.compare(two_strategies, scheduler=cluster.scheduler_address).to_dict()
    assert grave.exists()
    assert remote == evotrace.compare(two_strategies, jobs=2).to_dict()
    assert remote["failures"] == []


class OfAMissingPackage:
    def __reduce__(self):
        return __import__, ("a_package_that_the_scheduler_lacks",)


def test_a_scheduler_that_cannot_read_the_work_is_told_to_install_evotrace(cluster):
    with pytest.raises(evotrace.EvotraceError, match=r"^The Dask scheduler needs evotrace too"):
        map_tasks(abs, [OfAMissingPackage()], scheduler=cluster.scheduler_address)


def test_a_study_is_the_same_on_a_cluster(cluster, small_study):
    options = {"where": {"instance": 1}, "analysed": 1}
    remote = evotrace.compare(small_study, scheduler=cluster.scheduler_address, **options)
    assert remote.to_dict() == evotrace.compare(small_study, jobs=1, **options).to_dict()


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr("evotrace.analysis._parallel.CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(evotrace.EvotraceError, match="Cannot reach a Dask scheduler"):
            map_tasks(abs, [1], scheduler=f"tcp://127.0.0.1:{silent.getsockname()[1]}")
