"""`log` and `objective` in one trace."""

import time

import numpy as np
import pytest

import evotrace
from evotrace import Mark, Parentage


@pytest.mark.parametrize("pause", [0, 0.008])
def test_they_make_one_whole_run_however_slow_the_objective(store, pause):
    @evotrace.objective
    def square(x):
        time.sleep(pause)
        return x[0] ** 2

    with evotrace.trace(store):
        evotrace.log([[3], [2]], [square([3]), square([2])], constraints=[1, 0])
        _, kept = square([5]), square([1])
        details = {"constraints": [0, -1], "extras": {"age": [9, 0]}}
        evotrace.log([[2], [1]], [4, kept], [[], [1, 0]], "mix", **details)
        evotrace.log([[5], [1]], [25, kept], [1, -1], constraints=[2, -1])  # from a cache
    (run,) = evotrace.open_runs(store)
    assert (run.genomes[:, 0].tolist(), run.n_evaluations, run.caveats) == ([3, 2, 5, 1, 5], 4, [])
    assert [run.population(g).tolist() for g in range(3)] == [[0, 1], [1, 3], [4, 3]]
    assert [run.parents(i).tolist() for i in range(5)] == [[], [], [], [1, 0], [3]]
    assert (run.operators(3), run.extras["age"][3]) == (["mix"], 0)
    assert run.parentage[:3].tolist() == [Parentage.FOUNDER] * 2 + [Parentage.UNKNOWN]
    np.testing.assert_array_equal(run.constraints[:, 0], [1, 0, np.nan, -1, 2])
    assert run.marked(Mark.UNCHECKED).tolist() == [0, 0, 1, 0, 0]
    assert run.marked(Mark.CACHED).tolist() == [0, 0, 0, 0, 1]


def test_a_member_that_changed_after_its_evaluation_is_stale(store):
    square = evotrace.objective(lambda x: x[0] ** 2)
    with evotrace.trace(store):
        evotrace.log([[3]], [square([3])])
        evotrace.log([[4]], [9])
    run = evotrace.open_run(store)
    assert (run.marked(Mark.STALE).tolist(), run.n_evaluations) == ([False, True], 1)


def test_an_objective_of_decoded_genomes_gives_the_count(store):
    decoded = evotrace.objective(lambda x: x[0])
    with evotrace.trace(store):
        for bits in ([0, 1], [0, 0]):
            decoded([7.0])
            evotrace.log([bits], [decoded([sum(bits) / 2])])
    (logged,) = [run for run in evotrace.open_runs(store) if run.n_generations]
    assert (len(logged), logged.spent.tolist(), logged.caveats) == (2, [2, 4], [])


@pytest.mark.parametrize(("calls", "codes"), [(None, ["unseen_evaluations"]), (7, [])])
def test_log_alone_knows_what_it_has_not_seen(store, calls, codes):
    with evotrace.trace(store):
        evotrace.log([[0], [1]], [0, 1], evaluations=calls)
    run = evotrace.open_run(store)
    assert (run.n_evaluations, [caveat.code for caveat in run.caveats]) == (calls or 2, codes)


@pytest.mark.parametrize("maximize", [None, True])
def test_fitness_that_rises_without_a_direction_gets_a_caveat(store, maximize):
    with evotrace.trace(store, maximize=maximize):
        for step in range(8):
            evotrace.log(step + np.eye(5), step + np.arange(5), evaluations=5 * step + 5)
    assert evotrace.open_run(store).has_caveat("unsure_direction") == (maximize is None)
