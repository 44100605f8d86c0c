"""Logs as Python programs write them: with numpy, DEAP's tuples, pandas and Optuna."""

import array
import io

import numpy as np
import pandas
import pytest

import evotrace
from evotrace.analysis import export
from evotrace.errors import InputError

X = np.array([[0.5, -1.25], [1e-05, 2.0], [3.0, 0.75]])
F = [3.5, 0.25, 2.0]


@pytest.fixture
def load(tmp_path, store):
    def load(table, **options):
        text = table if isinstance(table, str) else pandas.DataFrame(table).to_csv(index=False)
        (tmp_path / "log.csv").write_text(text)
        (run,) = evotrace.from_table(tmp_path / "log.csv", store, **options)
        return run

    return load


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
@pytest.mark.parametrize(
    "header", ["a b cost", "a,b,cost", "a, b, cost", "a\tb\tcost", "my first try\na b cost"]
)
def test_savetxt(load, delimiter, header):
    text = io.StringIO()
    np.savetxt(text, np.column_stack([X, F]), delimiter=delimiter, header=header)
    run = load(text.getvalue())
    assert list(run.space.variables) == ["a", "b"]
    assert (run.genomes[:].tolist(), run.fitness[:, 0].tolist()) == (X.tolist(), F)


def test_a_comment_is_not_always_the_header(load):
    assert list(load("# the best cost\na b cost\n1 2 3\n").space.variables) == ["a", "b"]
    assert load("# my first try\n1 2 3\n4 5 6\n", fitness=3).fitness[:, 0].tolist() == [3, 6]
    assert list(load("# a b z\n1 2 3\n", fitness="z").space.variables) == ["a", "b"]
    assert list(load("#,x1,x2,cost\n0,1,2,3\n").space.variables) == ["x1", "x2"]


@pytest.mark.parametrize("name", ["individual", "genome", "solution"])
@pytest.mark.parametrize(
    "write",
    [
        lambda x: str(x.tolist()),
        lambda x: "[" + ", ".join(f"np.float64({v})" for v in x) + "]",
        lambda x: f"array({x.tolist()}, dtype=float32)",
        lambda x: f"tensor({x.tolist()}, device='cuda:0')",
        lambda x: repr(array.array("d", x)),
        repr,
        str,
    ],
)
def test_printed_genomes(load, name, write):
    run = load({name: list(map(write, X)), "sigma": 0.1, "cost": F})
    assert run.genomes[:].tolist() == X.tolist()


@pytest.mark.parametrize(
    ("cell", "genome"),
    [
        ("[np.True_, np.False_]", [True, False]),
        ("[ True False]", [True, False]),
        ("0110", [False, True, True, False]),
        ("[np.int64(3), np.int64(1)]", [3, 1]),
        ("[[1. 2.]\n [3. 4.]]", [1, 2, 3, 4]),
        ("{'rate': np.float64(0.5), 'kind': np.str_('a')}", [{"rate": 0.5, "kind": "a"}]),
        ("add(x, np.float64(1))", ["add(x, np.float64(1))"]),
    ],
)
def test_other_individuals(load, cell, genome):
    assert np.ravel(load({"individual": [cell] * 2, "cost": [1, 2]}).genomes[0]).tolist() == genome


def test_an_individual_may_be_a_number(load):
    run = load({"individual": [1, 2, 3], "a": X[:, 0], "b": X[:, 1], "cost": F})
    assert (run.genomes[:].tolist(), list(run.extras)) == (X.tolist(), ["individual"])


@pytest.mark.parametrize("form", ["({},)", "[{}]", "(np.float64({}),)", "np.float64({})"])
def test_a_printed_fitness(load, form):
    run = load({"individual": X.tolist(), "fitness": list(map(form.format, F))})
    assert (run.fitness.tolist(), run.objectives.names) == ([[f] for f in F], ("fitness",))


def test_tuples_of_objectives(load, store):
    table = {"individual": X.tolist(), "fitness": [(), (1.0, 2.5), (-3.0, 4.0)]}
    for run in load(table, maximize=[True, False]), *evotrace.from_table(table, store):
        np.testing.assert_array_equal(run.fitness, [[np.nan, np.nan], [1, 2.5], [-3, 4]])
        assert run.objectives.names == ("fitness_0", "fitness_1")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (
            {"x": [1, 2], "cost": [(1, 2), (1, 2, 3)]},
            "row 2 .* 3 values where its run began with 2",
        ),
        ({"x": [1, 2], "cost": ["(1, 2)", "(1, oops)"]}, "row 2 .* 'oops'"),
        ({"x": [1, 2], "cost": ["(1.5)", "2"]}, "no number"),
        ({"genome": [str(np.arange(2000.0))], "cost": [1]}, "tolist"),
        ({"genome": [repr(np.arange(2000.0))], "cost": [1]}, "tolist"),
    ],
)
def test_what_cannot_be_read_is_named(load, table, message):
    with pytest.raises(InputError, match=message):
        load(table)


@pytest.mark.parametrize(
    ("name", "cells", "options"),
    [
        ("feasible", [True, False, True], {}),
        ("feasible", [1, 0, 1], {"constraints": "feasible"}),
        ("Is Feasible", ["yes", "no", "yes"], {}),
        ("infeasible", [0.0, 1.0, 0.0], {}),
    ],
)
def test_an_infeasible_row_is_not_the_best(load, store, name, cells, options):
    table = {"a": X[:, 0], "b": X[:, 1], "cost": F, name: cells}
    for run in load(table, **options), *evotrace.from_table(table, store, **options):
        assert (run.best(), run.violation.tolist()) == (2, [0, 1, 0])
        assert run.genomes[:].tolist() == X.tolist()


def test_a_count_of_the_feasible_is_no_constraint(load):
    run = load({"a": X[:, 0], "cost": F, "feasible": [0, 7, 20]})
    assert (run.best(), list(run.extras)) == (1, ["feasible"])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("metrics", [None, ["error"], ["error", "size"]])
def test_optunas_table_gives_what_its_study_does(load, store, metrics):
    optuna, count = pytest.importorskip("optuna"), len(metrics or "f")

    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        trial.set_user_attr("epoch", 30 - trial.number)
        trial.suggest_categorical("bias", [True, False])
        if trial.suggest_categorical("method", ["none", "deep"]) == "deep":
            trial.suggest_int("seed", 1, 4)
        if trial.number % 5 == 1:
            if count == 1:
                trial.report(-9, 0)
            raise optuna.TrialPruned
        return [x, 1 - x][:count] if trial.number != 3 else 1 / 0

    sampler = optuna.samplers.TPESampler(
        seed=1, n_startup_trials=99, constraints_func=lambda t: (0.3 - t.params["x"], -1.0)
    )
    study = optuna.create_study(directions=["minimize"] * count, sampler=sampler)
    if metrics:
        study.set_metric_names(metrics)
    slow = study.ask()
    study.optimize(objective, 15, catch=ZeroDivisionError)
    study.tell(slow, objective(slow))
    study.ask()
    truth = evotrace.from_optuna(study, store)
    frames = study.trials_dataframe(), study.trials_dataframe(multi_index=True)
    runs = [evotrace.from_table(frame, store, maximize=False)[0] for frame in frames]
    for run in *runs, load(frames[0].to_csv(), maximize=False):
        assert list(run.genomes[:]) == list(truth.genomes[:])
        assert run.objectives.names == truth.objectives.names
        assert run.objectives.constraint_names == truth.objectives.constraint_names
        np.testing.assert_array_equal(run.fitness, truth.fitness)
        np.testing.assert_array_equal(run.constraints, truth.constraints)
        np.testing.assert_allclose(run.seconds, truth.seconds, rtol=1e-6)
        for name in "trial", "epoch":
            np.testing.assert_array_equal(run.extras[name], truth.extras[name])
        assert count > 1 or run.extras["trial"][run.best()] == study.best_trial.number


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_our_export_keeps_the_spaces_of_a_text(tmp_path, store, format):
    genomes = [
        {"word": word, "digit": digit, "rate": 0.5, "flag": word == " "}
        for word, digit in [("a ", "1 "), (" b", "2 "), (" ", " 3"), ("c\n", "4\n")]
    ]
    with evotrace.trace(tmp_path / "first") as recorder:
        recorder.generation(recorder.evaluated(genomes, [1, 2, 3, 4]))
    export(tmp_path / "first", tmp_path / "table", format)
    assert list(evotrace.from_table(tmp_path / "table", store)[0].genomes[:]) == genomes
