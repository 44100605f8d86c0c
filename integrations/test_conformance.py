"""What must hold for every way of recording, checked against the real frameworks."""

import importlib
import random
import sys
import time
from collections import Counter
from itertools import compress
from pathlib import Path

import numpy as np
import pytest
from conformance import LOWER, N_VARIABLES, NAMES, UPPER, limits, point
from installed import is_missing, library_of, require

import evotrace
from evotrace.integrations.core import BUILT_IN
from evotrace.model import Mark, Parentage, variable_columns

FRAMEWORKS = tuple({"scipy": "scipy.optimize"}.get(name, name) for name in BUILT_IN)
FILES = sorted(Path(__file__).parent.glob("cases_*.py"))
CASES = [
    case
    for file in FILES
    if not is_missing(library_of(file))
    for case in importlib.import_module(file.stem).CASES
]

pytestmark = pytest.mark.filterwarnings("error::evotrace.errors.EvotraceWarning")


def cases(condition=lambda case: True):
    return pytest.mark.parametrize("case", list(filter(condition, CASES)), ids=lambda c: c.name)


class Witness:
    """A case's objective that keeps its own list of calls, and can act before call number `at`."""

    def __init__(self, case, at=None, action=None):
        self.case, self.calls, self.at, self.action = case, [], at, action

    def __call__(self, x):
        if len(self.calls) == self.at:
            self.action()
        self.calls.append(point(x))
        return self.case.fitness(x)


def tracing(case, store):
    return evotrace.trace(store, maximize=None if case.knows_direction else case.maximize)


def points(case, run):
    return [case.read(genome) for genome in run.genomes]


def recorded_points(case, run):
    return Counter(compress(points(case, run), run.evaluated))


def outcome(case):
    random.seed(0)
    np.random.seed(0)
    witness = Witness(case)
    result = case.optimise(witness)
    return result, witness.calls, random.getstate(), np.random.get_state()


def framework_attributes():
    """Every function and property of the loaded frameworks, by where it is defined."""
    found = {}
    for name, module in list(sys.modules.items()):
        if name.startswith(FRAMEWORKS) and name != "deap.creator":
            classes = [each for each in vars(module).values() if isinstance(each, type)]
            for owner in (module, *classes):
                for key, value in vars(owner).items():
                    if callable(value) or isinstance(value, property):
                        found[id(owner), key] = id(value)
    return found


@pytest.mark.parametrize("library", list(filter(None, map(library_of, FILES))))
def test_the_library_is_installed(library):
    require(library)


@cases()
def test_the_run_is_unchanged_and_the_record_is_true(case, store):
    bare = outcome(case)
    attributes = framework_attributes()
    with tracing(case, store):
        traced = outcome(case)
    np.testing.assert_equal(traced, bare)
    assert framework_attributes() == attributes

    (run,) = evotrace.open_runs(store)
    assert run.status == "finished"
    assert recorded_points(case, run) == Counter(bare[1])
    assert run.n_evaluations == len(bare[1])
    check_values(case, run)
    check_space(case, run)
    check_lineage(case, run)


def check_values(case, run):
    assert run.objectives.maximize == case.maximize
    xs = np.array(points(case, run))
    fitness = np.array([np.atleast_1d(case.fitness(x)) for x in xs])
    fitness[run.marked(Mark.SKIPPED)] = np.nan
    np.testing.assert_array_equal(run.fitness, fitness)

    is_candidate = ~run.marked(Mark.SKIPPED | Mark.UNCHECKED)
    if case.is_constrained:
        # Some frameworks keep only the violation, which is 0 for a constraint that is met.
        violations = np.maximum([limits(x) for x in xs], 0)
        shown = ~run.marked(Mark.UNCHECKED)
        np.testing.assert_allclose(np.maximum(run.constraints, 0)[shown], violations[shown])
        assert violations[shown].any() and shown.mean() > 0.9
        is_candidate &= ~violations.any(axis=1)
    else:
        assert not run.constraints.size
    costs = np.where(case.maximize, -fitness, fitness)
    best, others = costs[run.best()], costs[is_candidate]
    assert is_candidate[run.best()]
    assert not ((others <= best).all(axis=1) & (others < best).any(axis=1)).any()


def check_space(case, run):
    if case.has_dict_genomes:
        assert all(set(genome) == set(NAMES) for genome in run.genomes)
    if case.has_bounds:
        scales = [column.scale for column in variable_columns(run).values()]
        assert [(scale.lower, scale.upper) for scale in scales] == [(LOWER, UPPER)] * N_VARIABLES


def check_lineage(case, run):
    for i in range(len(run)):
        parents = run.parents(i)
        assert all(parent < i for parent in parents)
        has_parents = run.parentage[i] in (Parentage.EXACT, Parentage.PARTIAL)
        assert (len(parents) > 0) == has_parents
    if case.has_generations:
        assert run.n_generations >= 3
        assert set(run.parentage[run.born > 0].tolist()) <= set(case.parentage)
        for g in range(run.n_generations):
            assert len(run.population(g)) > 0
            assert run.born[run.population(g)].max() <= g


@cases(lambda case: case.closes_its_run)
def test_each_optimisation_is_a_run(case, store):
    with tracing(case, store):
        case.optimise(case.fitness)
        case.optimise(case.fitness)
    first, second = evotrace.open_runs(store)
    assert points(case, first) == points(case, second)
    np.testing.assert_array_equal(first.parent_ids, second.parent_ids)


@cases(lambda case: not case.swallows_errors)
def test_an_error_propagates_and_keeps_the_evaluations_before_it(case, store):
    error = ZeroDivisionError("the simulation broke")

    def fail():
        raise error

    witness = Witness(case, at=37, action=fail)
    with pytest.raises(ZeroDivisionError) as caught, tracing(case, store):
        case.optimise(witness)
    assert caught.value is error

    run = evotrace.open_run(store)
    assert run.status == "failed"
    if case.records_failures:
        assert points(case, run)[:-1] == witness.calls
        assert np.isnan(run.fitness[-1]).all()
    elif case.sees_each_evaluation:
        assert recorded_points(case, run) == Counter(witness.calls)
    else:
        assert recorded_points(case, run) == Counter(witness.calls[: run.n_evaluations])


@cases(lambda case: case.sees_each_evaluation and len(case.maximize) == 1)
def test_evaluations_reach_the_store_during_a_slow_one(case, store):
    seen = [0]

    def wait_for_the_store():
        for _ in range(300):
            time.sleep(0.1)
            if (store / "zarr.json").exists() and evotrace.store.list_runs(store):
                seen[0] = evotrace.open_run(store).n_evaluations
                if seen[0] >= 37:
                    return

    witness = Witness(case, at=37, action=wait_for_the_store)
    with tracing(case, store):
        case.optimise(witness)
    assert seen == [37]
    assert recorded_points(case, evotrace.open_run(store)) == Counter(witness.calls)
