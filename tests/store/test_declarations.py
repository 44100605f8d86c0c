"""What a run says beside its rows: names, scales, marks, counts, timings and caveats."""

import numpy as np
import pytest

import evotrace
from evotrace import Mark, Variable
from evotrace.errors import InputError
from evotrace.model import CaveatCode, Observation


def test_names_scales_and_the_optimum_read_back_in_order(store):
    variables = {"span": (1, 9), "rate": Variable(1e-5, 0.1, log=True), "free": None}
    names = {"objectives": ["mass", "drag"], "constraints": ["stress"]}
    with evotrace.trace(store, variables=variables, optimum=[0, 1], noisy=True, **names) as own:
        own.evaluated([[2, 0.01, 0]], [[3, 4]], constraints=[-1])
    run = evotrace.open_run(store)
    assert list(run.space.variables.items()) == [
        ("span", Variable(1, 9)),
        ("rate", Variable(1e-5, 0.1, log=True)),
        ("free", Variable()),
    ]
    assert run.space.upper.tolist() == [9, 0.1, np.inf]
    told = run.objectives
    assert (told.names, told.constraint_names) == (("mass", "drag"), ("stress",))
    assert (told.optimum, told.noisy, run.caveats) == ((0, 1), True, [])


@pytest.mark.parametrize(
    "declared",
    [{"variables": ["a", "a"]}, {"variables": {"a", "b"}}, {"optimum": "low"}, {"noisy": "yes"}],
)
def test_bad_declarations_are_refused_by_name(store, declared):
    with pytest.raises(InputError, match=f"^{next(iter(declared))} must be"):
        evotrace.trace(store, **declared)


def test_only_calls_of_the_objective_are_spent(store):
    with evotrace.trace(store) as recorder:
        recorder.generation(recorder.adopt([[0]], [0]))
        ids = recorder.evaluated([[1], [1], [2]], [1, 1, 2], marks=[0, Mark.CACHED, 0])
        recorder.generation(ids, evaluations=7)
        recorder.generation(recorder.evaluated([[3]], [3], seconds=[0.5]))
        recorder.generation(recorder.evaluated([[4]], [4]), evaluations=12)
        recorder.evaluated([[5]], [5])
    run = evotrace.open_run(store)
    assert run.evaluated.tolist() == [0, 1, 0, 1, 1, 1, 1]
    assert (run.spent.tolist(), run.n_evaluations) == ([0, 6, 6, 7, 8, 12, 13], 13)
    assert run.completed().spent.tolist() == run.spent.tolist()
    np.testing.assert_array_equal(run.seconds, [np.nan] * 4 + [0.5] + [np.nan] * 2)


def test_later_objectives_only_break_ties_when_lexicographic(store):
    with evotrace.trace(store) as recorder:
        recorder.describe(lexicographic=True, maximize=[False, True])
        recorder.evaluated(np.eye(4), [[1, 0], [2, 99], [1, 5], [np.nan, 9]])
    assert evotrace.open_run(store).rank.tolist() == [1, 2, 0, 3]


def test_tolerances_decide_what_is_feasible(store):
    with evotrace.trace(store) as recorder:
        recorder.describe(inequality_tolerance=0.5, violation_tolerance=0.25)
        recorder.evaluated(np.eye(3), [0, 0, 0], constraints=[0.5, 0.75, 1])
    assert evotrace.open_run(store).violation.tolist() == [0, 0, 0.5]


def test_settings_caveats_and_observations_read_back(store):
    seen = Observation("result_dropped", "splice", "ga.py:4", 9, 10)
    with evotrace.trace(store) as recorder:
        recorder.evaluated([[0]], [0])
        recorder.describe(settings={"mutate.sigma": np.float32(0.5)})
        for _ in range(2):
            recorder.caveat(CaveatCode.INCOMPLETE, "A worker was out of reach.")
        recorder.observed([seen])
    run = evotrace.open_run(store)
    assert (run.settings, run.observations) == ({"mutate.sigma": 0.5}, [seen])
    assert run.caveats == [("incomplete", "A worker was out of reach.")]
