import functools
import pickle
import runpy
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import evotrace
from evotrace.errors import EvotraceWarning, InputError
from evotrace.recording import Recorder


@evotrace.objective
def spoiling_sum(x, offset=0.0):
    total = float(np.sum(x)) + offset
    x[0] = 99
    return total


def product(x):
    return x[0] * x[1]


class Model:
    scale = 2

    @evotrace.objective
    def loss(self, x):
        return self.scale * x[0]


def rows(run):
    return [(np.asarray(g).tolist(), *f) for g, f in zip(run.genomes, run.fitness, strict=True)]


def test_calls_are_recorded_as_they_came_one_run_per_function(store):
    assert spoiling_sum([5, 5]) == 10
    with evotrace.trace(store):
        assert spoiling_sum(np.array([1.0, 2.0])) == 3
        assert Model().loss([4]) == 8
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(spoiling_sum, [3, 4], offset=1).result() == 8
    assert [rows(run) for run in evotrace.open_runs(store)] == [
        [([1, 2], 3), ([3, 4], 8)],
        [([4], 8)],
    ]


@pytest.mark.parametrize(
    ("function", "arguments", "expected"),
    [
        (lambda x: x.sum(axis=1), [np.array([[1, 2]] * 3)], [([1, 2], 3)] * 3),
        (lambda x: x.sum(axis=0), [np.array([[1] * 3, [2] * 3])], [([1, 2], 3)] * 3),
        (lambda x: [sum(row) for row in x], [[[1, 2]] * 3], [([1, 2], 3)] * 3),
        (lambda x: [sum(row) for row in x], [[np.array([1, 2])] * 3], [([1, 2], 3)] * 3),
        (lambda x: x.sum(axis=1), [pd.DataFrame([[1, 2]] * 3)], [([1, 2], 3)] * 3),
        (lambda x: [x[:, 0], -x[:, 1]], [np.array([[1, 2]] * 3)], [([1, 2], 1, -2)] * 3),
        (lambda x: [1, 2, 3], [[[1, 2], [3, 4]]], [([[1, 2], [3, 4]], 1, 2, 3)]),
        (lambda x: (x[0], -x[0]), [[1]], [([1], 1, -1)]),
        (lambda x: (x[0], np.ones(2)), [[1, 2]], [([1, 2], 1)]),
        (lambda x: (np.array(1), np.array(2)), [[1]], [([1], 1, 2)]),
        (lambda x: (x[0], {"seconds": 3}), [[1]], [([1], 1)]),
        (lambda x: (x[:, 0], x[:, 1]), [np.array([[1, 2]] * 3)], [([1, 2], 1, 2)] * 3),
        (lambda x: (x.sum(), x.max()), [np.eye(2)], [([[1, 0], [0, 1]], 2, 1)]),
        (lambda a, b: a + b, [1, 2], [([1, 2], 3)]),
        (lambda x: x["n"], [{"n": 1}], [({"n": 1}, 1)]),
    ],
)
def test_each_way_of_calling(store, function, arguments, expected):
    with evotrace.trace(store):
        evotrace.objective(function)(*arguments)
    assert rows(evotrace.open_run(store)) == expected


def test_numbers_passed_by_keyword_belong_to_the_genome(store):
    function = evotrace.objective(lambda a, b, data=None: a + b)
    with evotrace.trace(store):
        function(1, 2)
        function(1, b=3, data=[0])
    assert rows(evotrace.open_run(store)) == [([1, 2], 3), ([1, 3], 4)]


def test_a_declared_batch_may_be_ragged_and_must_match_its_result(store):
    with evotrace.trace(store), pytest.warns(EvotraceWarning, match="2 genomes gave.*shape"):
        evotrace.objective(lambda x: list(map(sum, x)), vectorized=True)([[1], [1, 2]])
        evotrace.objective(lambda x: 0, vectorized=True)([[1], [1, 2]])
    assert [rows(run) for run in evotrace.open_runs(store)] == [[([1], 1), ([1, 2], 3)]]


@pytest.mark.filterwarnings("error")
def test_an_empty_batch_is_no_fault(store, capsys):
    function = evotrace.objective(lambda x: x.sum(axis=1))
    with evotrace.trace(store):
        function(np.empty((0, 2)))
        function(np.ones((1, 2)))
    assert (rows(evotrace.open_run(store)), capsys.readouterr().err) == ([([1, 1], 2)], "")


def test_functions_that_share_a_name_get_a_run_each(store, script):
    def shifted(shift):
        return functools.wraps(product)(lambda x: product(x) + shift)

    files = [script(f"def evaluate(x): return {k}", f"problem{k}.py") for k in (1, 2)]
    functions = [runpy.run_path(file, run_name=file.stem)["evaluate"] for file in files]
    with evotrace.trace(store):
        for function in (*functions, shifted(3), shifted(4)):
            evotrace.objective(function)([0, 0])
    assert [rows(run) for run in evotrace.open_runs(store)] == [[([0, 0], k)] for k in (1, 2, 3, 4)]


def test_a_call_that_outlasts_its_trace_starts_no_run(store):
    turn = threading.Barrier(2)

    @evotrace.objective
    def slow(x):
        turn.wait(60)
        turn.wait(60)
        return 1.0

    with ThreadPoolExecutor(1) as pool:
        with evotrace.trace(store):
            spoiling_sum([1])
            late = pool.submit(slow, [2])
            turn.wait(60)
        turn.wait(60)
    assert late.result() == 1
    assert [run.status for run in evotrace.open_runs(store)] == ["finished"]


def test_an_async_function_is_refused():
    async def loss(x):
        return x[0]

    with pytest.raises(InputError, match="not async"):
        evotrace.objective(loss)


def test_what_cannot_be_recorded_does_not_stop_the_optimiser(store):
    with evotrace.trace(store), pytest.warns(EvotraceWarning, match="not recorded"):
        spoiling_sum([1])
        assert evotrace.objective(lambda x: "bad")([1]) == "bad"


@pytest.mark.parametrize("function", [spoiling_sum, evotrace.objective(product), Model().loss])
def test_it_stays_picklable(function):
    assert pickle.loads(pickle.dumps(function))([2, 3]) == function([2, 3])


def test_a_wrapped_object_still_takes_its_settings():
    class Problem:
        scale = 1

        def __call__(self, x):
            return self.scale * x[0]

    problem = evotrace.objective(Problem())
    problem.scale = 3
    assert problem([2]) == 6


@pytest.mark.parametrize("is_after", [False, True])
def test_ctrl_c_while_calls_are_stored_loses_and_repeats_none(store, monkeypatch, is_after):
    evaluated = Recorder.evaluated

    def interrupted(*args, **kwargs):
        monkeypatch.undo()
        if is_after:
            evaluated(*args, **kwargs)
        raise KeyboardInterrupt

    monkeypatch.setattr("evotrace.recording._session._TICK_SECONDS", 1000)
    with pytest.raises(KeyboardInterrupt), evotrace.trace(store):
        for k in range(5):
            spoiling_sum([k])
        monkeypatch.setattr(Recorder, "evaluated", interrupted)
    assert evotrace.open_run(store).fitness[:, 0].tolist() == [0, 1, 2, 3, 4]
