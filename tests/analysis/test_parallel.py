import os
import signal

import pytest

from evotrace.analysis import _parallel
from evotrace.analysis._parallel import Failure, map_tasks
from evotrace.errors import InputError


@pytest.mark.parametrize("jobs", [None, 1, 2])
def test_results_keep_their_order_around_a_failure(jobs):
    results = map_tasks(lambda x: 12 // x, [1, 0, 3, 4], jobs=jobs)
    assert results == [12, Failure("ZeroDivisionError: integer division or modulo by zero"), 4, 3]
    assert "Traceback" in results[1].details


@pytest.mark.parametrize("jobs", [None, 2])
def test_no_items(jobs):
    assert map_tasks(abs, [], jobs=jobs) == []


def test_small_jobs_start_no_process():
    assert set(map_tasks(lambda _: os.getpid(), range(50))) == {os.getpid()}


@pytest.mark.skipif(os.cpu_count() < 2, reason="needs two cores")
def test_long_jobs_move_to_other_processes(monkeypatch):
    monkeypatch.setattr(_parallel, "WORTH_PROCESSES_SECONDS", 0.0)
    results = map_tasks(lambda x: (x, os.getpid()), range(6))
    assert [x for x, _ in results] == list(range(6))
    assert results[0][1] == os.getpid() != results[-1][1]


def test_an_item_that_kills_its_process_fails_alone():
    def fatal_at_two(x):
        if x == 2:
            os.kill(os.getpid(), signal.SIGKILL)
        return x

    results = map_tasks(fatal_at_two, range(5), jobs=2)
    assert "killed" in results.pop(2).message
    assert results == [0, 1, 3, 4]


@pytest.mark.parametrize("options", [{"jobs": 0}, {"jobs": 2, "scheduler": "unused"}])
def test_bad_options_are_refused(options):
    with pytest.raises(InputError, match="jobs"):
        map_tasks(abs, [1], **options)
