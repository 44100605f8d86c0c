"""Importing what other programs have written, against those programs' own accounts."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

import evotrace
from evotrace.analysis import export
from evotrace.cli import main
from evotrace.errors import InputError
from evotrace.problems import sphere

COLUMNS = ("fitness", "constraints", "born", "parent_ids", "parentage", "spent", "seconds")


def populations(run):
    return [sorted(run.population(g).tolist()) for g in range(run.n_generations)]


@pytest.fixture
def traced(tmp_path):
    """Three runs of different problems."""
    path = tmp_path / "traced.zarr"
    with evotrace.trace(path, tags={"seed": 1, "note": "=007"}):
        evotrace.algorithms.composite_de(sphere, (-5, 5), dimension=3, budget=400, seed=1)
    with evotrace.trace(path, maximize=True) as recorder:
        genomes = [{"kind": "=oak", "depth": 2}, {"kind": "ash", "depth": 3}]
        recorder.generation(recorder.evaluated(genomes, [1.0, np.nan], constraints=[0.5, -1]))
        marks = evotrace.Mark.CACHED
        recorder.evaluated(genomes[:1], [1.0], [[0, 1]], [("a", "b")], [0.5], marks=marks)
        recorder.generation([0, 2], evaluations=9)
    with evotrace.trace(path) as recorder:
        recorder.evaluated([[1, 2, 3], [4]], [[1, 2], [2, 1]], seconds=[0.5, 0.25])
    return path


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_our_own_export(traced, store, tmp_path, format):
    export(traced, tmp_path / f"all.{format}", format)
    runs = evotrace.from_table(tmp_path / f"all.{format}", store)
    for run, original in zip(runs, evotrace.open_runs(traced), strict=True):
        assert (run.tags, populations(run)) == (original.tags, populations(original))
        np.testing.assert_equal(
            np.asarray(run.genomes).tolist(), np.asarray(original.genomes).tolist()
        )
        for name in COLUMNS:
            np.testing.assert_array_equal(getattr(run, name), getattr(original, name), name)
        assert list(map(run.operators, range(len(run)))) == list(
            map(original.operators, range(len(run)))
        )
        assert (run.best(), run.caveats) == (original.best(), original.caveats)
        assert list(run.objectives.maximize) == list(original.objectives.maximize)
        if format == "parquet":
            assert (run.objectives, run.settings) == (original.objectives, original.settings)
            np.testing.assert_equal(run.space.lower, original.space.lower)


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_exported_strings_come_back_as_they_were(store, tmp_path, format):
    strings = [" a b", "a b ", "0123", "0101", "1.5", "=1+1"]
    with evotrace.trace(tmp_path / "strings.zarr") as recorder:
        recorder.generation(recorder.evaluated(strings, range(6)))
    export(tmp_path / "strings.zarr", tmp_path / f"all.{format}", format)
    (run,) = evotrace.from_table(tmp_path / f"all.{format}", store)
    assert list(run.genomes) == strings


@pytest.mark.parametrize("logs_all", [True, False])
def test_iohprofiler(store, tmp_path, logs_all):
    ioh = pytest.importorskip("ioh")
    trigger = ioh.logger.trigger.ALWAYS if logs_all else ioh.logger.trigger.ON_IMPROVEMENT
    logger = ioh.logger.Analyzer(
        [trigger], root=str(tmp_path / "logs"), algorithm_name="RS", store_positions=logs_all
    )
    problem, truths = ioh.get_problem(2, 1, 12, ioh.ProblemClass.PBO), []
    problem.attach_logger(logger)
    for points in np.random.default_rng(0).integers(2, size=(3, 40, 12)):
        truths.append((points, np.array([problem(x) for x in points])))
        problem.reset()
    logger.close()
    for run, (points, values) in zip(
        evotrace.from_ioh(tmp_path / "logs", store), truths, strict=True
    ):
        assert run.tags == {
            "algorithm": "RS",
            "problem": "LeadingOnes",
            "dimension": 12,
            "instance": 1,
        }
        assert (run.n_evaluations, run.spent[run.best()]) == (40, values.argmax() + 1)
        np.testing.assert_array_equal(run.fitness[:, 0], values[run.spent - 1])
        assert run.has_caveat("no_genomes") != logs_all
        if logs_all:
            np.testing.assert_array_equal(run.genomes[:], points)
            assert (run.caveats, run.n_generations) == ([], 0)
        else:  # equal NaNs with different fitness are no noise
            assert not evotrace.analyze(run).findings


def test_an_index_cannot_name_a_file_elsewhere(store, tmp_path):
    scenario = {"path": "../other.dat", "runs": [{}]}
    (tmp_path / "IOHprofiler_f1.json").write_text(json.dumps({"scenarios": [scenario]}))
    with pytest.raises(InputError, match="outside its folder"):
        evotrace.from_ioh(tmp_path / "IOHprofiler_f1.json", store)


@pytest.mark.parametrize("name", ["NSGA2", "MOEAD"])
def test_pymoo(store, tmp_path, name):
    pytest.importorskip("pymoo")
    from pymoo.algorithms.moo import moead, nsga2
    from pymoo.optimize import minimize
    from pymoo.problems import get_problem

    directions = np.column_stack([np.linspace(0, 1, 20), np.linspace(1, 0, 20)])
    algorithm = nsga2.NSGA2(20) if name == "NSGA2" else moead.MOEAD(directions, 5)
    problem = get_problem("bnh" if name == "NSGA2" else "zdt1")
    with evotrace.trace(tmp_path / "live.zarr"):
        result = minimize(problem, algorithm, ("n_gen", 6), seed=1, save_history=True)
    run, live = evotrace.from_pymoo(result, store), evotrace.open_run(tmp_path / "live.zarr")
    assert (run.n_evaluations, run.tags, run.settings) == (120, live.tags, live.settings)
    for g in range(6):
        np.testing.assert_array_equal(
            run.genomes[run.population(g)], result.history[g].pop.get("X")
        )
    if name == "NSGA2":  # which keeps its rejected offspring
        for column in ("fitness", "constraints", "members"):
            np.testing.assert_array_equal(getattr(run, column), getattr(live, column))
    with pytest.raises(InputError, match="save_history"):
        evotrace.from_pymoo(minimize(problem, algorithm, ("n_gen", 1)), store)


def test_optuna(store, tmp_path):
    optuna = pytest.importorskip("optuna")
    study = optuna.create_study(direction="maximize", storage=f"sqlite:///{tmp_path}/my study.db")
    study.optimize(lambda trial: trial.suggest_float("rate", 1e-4, 1, log=True), 5)
    assert (
        CliRunner().invoke(main, ["import", f"{tmp_path}/my study.db", "-o", store]).exit_code == 0
    )
    for run in evotrace.open_run(store), evotrace.from_optuna(study, store):
        assert (len(run), run.genomes[run.best()]) == (5, study.best_params)
        assert run.space.variables["rate"].log


def test_the_command_says_what_it_took_each_column_for(store, tmp_path):
    for name in "ab":
        (tmp_path / name).write_text(
            "GEN,span,\x1b[2Jchord,lift,drag,Time\n0,1,2,3,4,5\n1,2,3,4,5,6\n"
        )
    arguments = ["import", str(tmp_path / "a"), str(tmp_path / "b"), "-o", str(store)]
    refused = CliRunner().invoke(main, arguments)
    assert refused.exit_code == 1 and "--fitness" in refused.output and not store.exists()

    arguments += ["--fitness", "lift", "--fitness", "drag", "--maximize-only", "lift"]
    lines = [
        " ".join(line.split()) for line in CliRunner().invoke(main, arguments).output.splitlines()
    ]
    assert {"generation GEN", "fitness lift, drag", "extras Time"} <= set(lines)
    assert "\x1b" not in "".join(lines) and lines[-1].startswith("Added 2 runs")
    runs = evotrace.open_runs(store)
    assert [(run.tags, run.objectives.maximize) for run in runs] == [
        ({"file": name}, (True, False)) for name in "ab"
    ]
