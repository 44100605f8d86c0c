"""Each way of recording is interrupted, killed and starved at seeded random points."""

import gc
import os
import random
import signal
import sys
import time
import warnings
from multiprocessing import get_context

import numpy as np
import pytest
from fault_programs import WAYS, assert_is_prefix, cost, snapshot

import evotrace

PACKAGE = os.path.dirname(evotrace.__file__)  # noqa: PTH120
KINDS = (TimeoutError, ValueError, KeyError, TypeError, RuntimeError, KeyboardInterrupt, OSError)
POINTS = int(os.environ.get("EVOTRACE_FAULT_POINTS", "12"))
needs_fork = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and resource limits")


@pytest.fixture(params=WAYS)
def way(request):
    if request.param in ("deap", "pymoo", "cma"):
        pytest.importorskip(request.param)
    return WAYS[request.param]


def unbroken(way, store):
    with evotrace.trace(store) as recorder:
        way(cost, recorder)
    return snapshot(store)


class Interrupter:
    """Raises at the n-th point in evotrace's code where Python could run a signal handler."""

    def __init__(self, at=-1, error=None):
        self.at, self.error, self.points = at, error, 0

    def __call__(self, frame, event, argument):
        # A generator that is being closed runs no handler, though it reports a call.
        is_point = event == "c_return" or (event == "call" and not frame.f_code.co_flags & 0x20)
        if is_point and frame.f_code.co_filename.startswith(PACKAGE):
            self.points += 1
            if self.points == self.at:
                raise self.error

    def run(self, way, store):
        with evotrace.trace(store) as recorder:
            gc.disable()
            sys.setprofile(self)
            try:
                way(cost, recorder)
            finally:
                sys.setprofile(None)
                gc.enable()


@pytest.mark.filterwarnings("error::evotrace.errors.EvotraceWarning")
def test_an_interruption_arrives_and_leaves_a_true_prefix(way, tmp_path):
    whole = unbroken(way, tmp_path / "whole")
    (counter := Interrupter()).run(way, tmp_path / "counted")
    rng = random.Random(0)
    for trial in range(POINTS):
        interrupter = Interrupter(rng.randrange(1, counter.points), rng.choice(KINDS)("mine"))
        caught = None
        try:
            interrupter.run(way, store := tmp_path / str(trial))
        except BaseException as error:
            caught = error
        # How often the writer looks at the disk varies, and with it the number of points.
        is_reached = interrupter.points >= interrupter.at
        assert caught is (interrupter.error if is_reached else None), interrupter.at
        assert_is_prefix(snapshot(store), whole)


def in_child(function, *args):
    process = get_context("fork").Process(target=function, args=args)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # about forking beside a thread
        process.start()
    process.join()
    return process.exitcode


def faulty_cost(at, fault, pause):
    calls = []

    def f(x):
        if len(calls) == at:
            fault()
        calls.append(time.sleep(pause))
        return cost(x)

    return f


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def fill_disk(room=0):
    import resource

    resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))


def record(way, store, f, is_in_worker, at_the_end=lambda: None):
    def search(recorder=None):
        way(f, recorder)
        at_the_end()

    warnings.simplefilter("ignore")
    sys.stderr = open(os.devnull, "w")  # noqa: PTH123, SIM115
    with evotrace.trace(store) as recorder:
        status = in_child(search) if is_in_worker else search(recorder)
    sys.exit(abs(status or 0))


@needs_fork
@pytest.mark.parametrize("is_in_worker", [False, True])
def test_a_kill_keeps_every_slow_evaluation(way, tmp_path, is_in_worker):
    name = way.__name__
    if is_in_worker and name == "by_recorder":
        pytest.skip("A recorder belongs to its process.")
    whole = unbroken(way, tmp_path / "whole")
    at = random.Random(f"{name}{is_in_worker}").randrange(23, 29)
    store = tmp_path / "killed"
    assert abs(in_child(record, way, store, faulty_cost(at, die, 0.01), is_in_worker)) == 9
    cut = snapshot(store)
    assert_is_prefix(cut, whole)
    assert len(cut[0]) == (at - at % 6 if name in ("by_log", "by_recorder") else at)


@needs_fork
@pytest.mark.parametrize("is_in_worker", [False, True])
def test_a_full_disk_stops_no_search_and_loses_nothing_once_it_has_room(
    way, tmp_path, is_in_worker
):
    if is_in_worker and way.__name__ == "by_recorder":
        pytest.skip("A recorder belongs to its process.")
    whole = unbroken(way, tmp_path / "whole")
    at = random.Random(f"{way.__name__}{is_in_worker}").randrange(25)
    f, store = faulty_cost(at, fill_disk, 0), tmp_path / "starved"
    assert in_child(record, way, store, f, is_in_worker, lambda: fill_disk(-1)) == 0
    assert snapshot(store) == whole


@needs_fork
def test_what_workers_had_reported_outlives_a_kill_of_the_whole_job(python, script, tmp_path):
    program = """
        import multiprocessing, os, signal, sys, time
        import numpy as np
        import evotrace

        @evotrace.objective
        def total(x):
            return float(x.sum())

        def work(k):
            return total(np.full(5000, k, np.float32))

        with evotrace.trace(resume=True), multiprocessing.get_context("fork").Pool(2) as pool:
            pool.map(work, range(int(sys.argv[1]), 0))
            while not evotrace.store.list_runs("evotrace.zarr"):
                time.sleep(0.01)
            pool.map(work, range(40))
            pool.terminate()
            os.kill(os.getpid(), signal.SIGKILL)
    """
    python(script(program), -3, status=-9)
    run = evotrace.open_run(tmp_path / "evotrace.zarr")
    assert sorted(run.genomes[:, 0]) == list(range(-3, 40))
    np.testing.assert_array_equal(run.fitness[:, 0], 5000 * run.genomes[:, 0])
    assert (run.genomes.dtype, run.extras["process"].min() > 0) == (np.float32, True)


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_a_job_that_leaves_from_its_signal_handler_has_not_finished(store):
    previous = signal.signal(signal.SIGUSR1, lambda *_: sys.exit(0))
    try:
        with pytest.raises(SystemExit), evotrace.trace(store):
            evotrace.log([[0.0]], [0.0])
            signal.raise_signal(signal.SIGUSR1)
    finally:
        signal.signal(signal.SIGUSR1, previous)
    run = evotrace.open_run(store)
    assert (run.status, run.provenance["error"]) == ("failed", "SystemExit from a signal handler")


def test_a_store_keeps_no_argument_and_no_errors_text(python, script, tmp_path):
    program = """
        import evotrace

        with evotrace.trace():
            evotrace.log([[1.0]], [1.0])
            raise OSError("cannot log in with SESAME")
    """
    python(script(program), "--key=SESAME", status=1)
    store = tmp_path / "evotrace.zarr"
    assert not any(b"SESAME" in file.read_bytes() for file in store.rglob("*") if file.is_file())
    provenance = evotrace.open_run(store).provenance
    assert (provenance["command"], provenance["error"]) == (
        ["program.py"],
        "OSError at program.py:6",
    )
