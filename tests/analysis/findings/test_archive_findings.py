"""A quality-diversity run is judged by its archive."""

import json

import numpy as np
import pytest

import evotrace
from evotrace.analysis.findings import Diagnosis
from evotrace.live import watch


def map_elites(store, sigma=0.1, side=20, generations=60, measures=lambda x: x[:, :2], floor=-99):
    """Give the run, and the table of elites at the end of each generation."""
    rng, table, tables = np.random.default_rng(0), np.full(side * side, -1), []
    genomes = np.zeros((30 * generations, 6))
    with evotrace.trace(store, maximize=True, measures=["a", "b"]) as recorder:
        recorder.describe_archive((side, side), [(-1, 1)] * 2, offset=-6)
        recorder.describe(settings={"sigma": sigma})
        for _ in range(generations):
            parents = rng.choice(table[table >= 0], 30) if table.max() >= 0 else None
            x = rng.normal(0 if parents is None else genomes[parents], sigma, (30, 6)).clip(-1, 1)
            fitness, names = -(x**2).sum(axis=1), ["odd", "even"] * 15
            ids = recorder.evaluated(x, fitness, parents, names, measures=measures(x))
            genomes[ids] = x
            cells = ((measures(x) + 1) / 2 * side).clip(0, side - 1).astype(int) @ [side, 1]
            for k, cell, value in zip(ids, cells, fitness, strict=True):
                if value > (floor if table[cell] < 0 else -(genomes[table[cell]] ** 2).sum()):
                    table[cell] = k
            recorder.generation(table)
            tables.append(table.copy())
    return evotrace.open_run(store), tables


def codes(run):
    return [finding.code for finding in Diagnosis(run).findings]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "still_improving"),
        ({"side": 300}, "still_improving"),
        ({"side": 3, "generations": 150, "sigma": 0.2}, "stalled"),
    ],
    ids=["growing", "far more cells than evaluations", "full"],
)
def test_a_healthy_archive_gets_no_alarm(store, options, expected):
    assert codes(map_elites(store, **options)[0]) == [expected]


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        ({"floor": 1}, "archive_stuck", "None of 1,800 individuals entered"),
        ({"measures": lambda x: x[:, :2] * [1, 0]}, "archive_stuck", '"b" is the same for all'),
        ({"measures": lambda x: x[:, :2] / 8, "sigma": 0.3}, "archive_stuck", "of its range"),
        ({"measures": lambda x: x[:, :2] + [0, 5]}, "measures_out_of_range", 'a "b" outside'),
        ({"sigma": 9}, "steps_too_large", "close to random"),
    ],
)
def test_a_fault_is_named(store, options, code, words):
    first = Diagnosis(map_elites(store, **options)[0]).findings[0]
    assert (first.code, first.is_alarm) == (code, True) and words in first.message


def test_the_advice_frees_an_archive_whose_steps_are_too_short(store):
    stuck = Diagnosis(map_elites(store, sigma=1e-4)[0]).findings[0]
    assert stuck.code == "archive_stuck" and stuck.evidence["elites"] == 4
    freed, _ = map_elites(store, **stuck.changes)
    assert freed.archive.coverage[-1] > 0.5 and codes(freed) == ["still_improving"]


def test_the_measures_and_solutions_of_an_archive(store):
    run, tables = map_elites(store, generations=12)
    analysis, elites = evotrace.analyze(run), [table[table >= 0] for table in tables]
    np.testing.assert_array_equal(analysis.coverage, [len(ids) / 400 for ids in elites])
    np.testing.assert_allclose(analysis.qd_score, [(run.fitness[k] + 6).sum() for k in elites])
    odd = [np.isin(np.arange(30 * g, 30 * g + 30, 2), ids).mean() for g, ids in enumerate(elites)]
    np.testing.assert_allclose(analysis.insertion_rate["odd"], odd)
    assert analysis.insertions.loc["odd", "rate"] == pytest.approx(np.mean(odd))
    assert analysis.insertions["elites"].sum() == len(elites[-1])
    solutions = analysis.solutions
    assert sorted(solutions.index) == sorted(elites[-1]) and solutions.index[0] == run.best()
    np.testing.assert_array_equal(solutions["b"], solutions["x1"])


def test_the_live_summary_shows_the_archive(store, capsys):
    run, _ = map_elites(store, sigma=1e-4)
    watch(store, once=True)
    shown = capsys.readouterr().out
    assert "QD score 24" in shown and "coverage 1%" in shown and "! archive stuck" in shown
    watch(store, once=True, as_json=True)
    summary = json.loads(capsys.readouterr().out)
    assert (summary["elites"], summary["qd_score"]) == (4, pytest.approx(run.archive.qd_score[-1]))


def test_the_live_figures_need_no_review(store, capsys, monkeypatch):
    monkeypatch.setattr("evotrace.live._display._MAX_HELD_BYTES", 0)
    monkeypatch.setattr("evotrace.recording._committer.COMMIT_SECONDS", 0)
    with evotrace.trace(store, live=True) as recorder:
        recorder.evaluated([0, 1, 2], [1, 2, 4])
        for size, elites in (3, {0: 0, 1: 1}), (5, {0: 0, 1: 2, 2: 1}), (4, {1: 2, 3: 1}):
            recorder.describe_archive(size, offset=10)
            recorder.generation(elites)
    last = capsys.readouterr().err.splitlines()[-1]
    assert "QD score 14" in last and "coverage 50% | 2 elites" in last
