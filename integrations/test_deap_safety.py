"""DEAP: tracing leaves the program alone, whatever befalls the recording."""

import gc
import pickle
import weakref

import numpy as np
import programs_deap as programs
import pytest
from checks_deap import own_classes as own_classes
from checks_deap import reference
from deap import algorithms, base
from programs_deap import SIZE, record, toolbox_for

import evotrace
from evotrace.errors import EvotraceWarning
from evotrace.integrations.deap._lineage import State
from evotrace.integrations.deap._tracker import Tracker
from evotrace.recording import Recorder

pytestmark = pytest.mark.filterwarnings("error::evotrace.errors.EvotraceWarning")


@pytest.mark.parametrize("was_taken", [False, True])
def test_ctrl_c_during_a_write_loses_and_doubles_nothing(tmp_path, monkeypatch, was_taken):
    expected, evaluated = reference(tmp_path), Recorder.evaluated

    def interrupted(*args, **kwargs):
        monkeypatch.undo()
        if was_taken:
            evaluated(*args, **kwargs)
        raise KeyboardInterrupt

    monkeypatch.setattr(Tracker, "flush", lambda self: None)
    monkeypatch.setattr(Recorder, "evaluated", interrupted)
    with pytest.raises(KeyboardInterrupt):
        record(tmp_path, programs.simple, toolbox_for())
    run = evotrace.open_run(tmp_path / "store.zarr")
    np.testing.assert_array_equal(run.fitness, expected.fitness[: len(run)])
    assert len(run) > 0


def test_a_fault_in_recording_does_not_reach_the_program(tmp_path, monkeypatch):
    monkeypatch.setattr(Recorder, "evaluated", lambda *args, **kwargs: 1 / 0)
    with pytest.warns(EvotraceWarning), evotrace.trace(tmp_path / "s.zarr"):
        traced = programs.simple(toolbox_for())
    assert traced == programs.simple(toolbox_for())


def test_nothing_is_left_on_objects_or_in_pickles(tmp_path):
    def program():
        toolbox = toolbox_for()
        population, logbook = algorithms.eaSimple(
            toolbox.population(SIZE), toolbox, 0.7, 0.4, 3, programs.statistics(), verbose=False
        )
        toolbox.register("again", toolbox.mutate)
        described = (toolbox.select.__name__, toolbox.select.keywords, toolbox.select.func)
        parts = (population, logbook, toolbox, toolbox.evaluate, described)
        return [pickle.dumps(part) for part in parts], toolbox.mutate

    (traced, kept), _ = record(tmp_path, program)
    assert traced == program()[0]
    assert kept([1.0]) == ([1.125],)
    assert "__getattribute__" not in vars(base.Toolbox)


def test_looking_at_a_loops_variables_runs_no_code_and_keeps_nothing_alive(tmp_path):
    class Proxy:
        __dict__ = property(lambda self: 1 / 0)
        __getattr__ = __len__ = None

    def program(toolbox):
        proxy, pop = Proxy(), toolbox.population(SIZE)
        alive = weakref.ref(proxy)
        for each in pop:
            each.fitness.values = programs.objective(each)
        toolbox.mutate(toolbox.clone(pop[0]))
        del proxy
        return alive()

    assert record(tmp_path, program, toolbox_for())[0] is None


def test_memory_does_not_grow_with_the_run(tmp_path):
    def living_states():
        return sum(type(each) is State for each in gc.get_objects())

    def program(toolbox):
        population = toolbox.population(100)
        algorithms.eaSimple(population, toolbox, 1.0, 0.4, 120, verbose=False)
        return living_states()

    during, (run,) = record(tmp_path, program, toolbox_for())
    assert during < len(run) / 2
    gc.collect()
    assert living_states() < 10
