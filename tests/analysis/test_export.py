import csv
import io
import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from pyarrow import parquet

import evotrace
from evotrace import Mark, Tree
from evotrace.analysis import export
from evotrace.cli import main
from evotrace.errors import InputError


def command(*words):
    return CliRunner().invoke(main, ["export", *map(str, words)])


def rows(*words, delimiter=","):
    result = command(*words)
    assert result.exit_code == 0, result.output
    text = io.StringIO(result.stdout_bytes.decode(), newline="")
    return list(csv.DictReader(text, delimiter=delimiter, strict=True))


def test_csv_reads_back_exactly(store, record, tmp_path):
    fitness = [0.1 + 0.2, -1e-300, np.inf, np.nan]
    record(fitness, {"algorithm": "ga"})
    record([1, 2], genomes=np.array([[0.5, 1e17, -3], [1, 2, 3]]))
    export(store, tmp_path / "all.csv")
    frame = pd.read_csv(tmp_path / "all.csv", engine="python", dtype=str)
    frame = frame.astype(dict.fromkeys(["run", "fitness", "x0", "x1", "x2"], float))
    np.testing.assert_array_equal(frame["fitness"], [*fitness, 1, 2])
    assert frame["run"].tolist() == [0, 0, 0, 0, 1, 1]
    assert frame["tag_algorithm"].fillna("").tolist() == ["ga"] * 4 + [""] * 2
    first = evotrace.open_run(store, 0).genomes[:]
    np.testing.assert_array_equal(frame[["x0", "x1"]][:4], first)
    np.testing.assert_array_equal(frame["x2"], [np.nan] * 4 + [-3, 3])
    assert "x0" not in rows(store, "--no-genomes")[0]
    assert len(rows(store, "--run", 1)) == len(rows(store, "--where", "algorithm=ga")) / 2


@pytest.mark.parametrize("text", ["=1+1", "+1", "-2+3", "@SUM(A1)", " =1", "\t=1", "\r=1", "'a"])
def test_text_is_never_a_formula(store, text):
    with evotrace.trace(store, tags={"note": text}) as recorder:
        recorder.evaluated([text], [-1.5], operator=text, extras={text: [text]})
    (row,) = rows(store)
    assert row["tag_note"] == row["operator"] == row["genome"] == row["'" + text] == "'" + text
    assert row["fitness"] == "-1.5"


def test_awkward_text_and_ragged_genomes_survive(store, record):
    text = 'a "b",\nc;é'
    genomes = [Tree((("add", 2), ("x", 0), (1, 0))), {2, 1}, [1, 2.5]]
    record([1, 2, 3], {"note": text}, genomes=genomes)
    table = rows(store)
    assert [row["genome"] for row in table] == ["add(x, 1)", "{1, 2}", "[1, 2.5]"]
    assert table[0]["tag_note"] == text


def test_alife_follows_the_standard(store):
    for _ in range(2):
        with evotrace.trace(store) as recorder:
            recorder.generation(recorder.evaluated([[0.1], [0.2]], [1, 2]))
            recorder.evaluated([[0.3], [0.4]], [3, 4], parents=[[0, 1], [1, 1]])
            recorder.generation([0, 2])
            recorder.evaluated([[0.5]], [5], parents=[[2]])
            recorder.generation([2, 4])
            recorder.evaluated([[0.6]], [6], parents=[[4]])
    table = rows(store, "--format", "alife")
    assert list(table[0])[:4] == ["id", "ancestor_list", "origin_time", "destruction_time"]
    assert [list(row.values())[:4] for row in table[:6]] == [
        ["0", "[none]", "0", "2"],
        ["1", "[none]", "0", "1"],
        ["2", "[0,1]", "1", "inf"],
        ["3", "[1]", "1", "2"],
        ["4", "[2]", "2", "inf"],
        ["5", "[4]", "3", "inf"],
    ]
    assert [int(row["id"]) for row in table] == list(range(12))
    assert (json.loads(table[8]["ancestor_list"]), table[8]["individual"]) == ([6, 7], "2")


def test_stn_matches_the_onemax_example_of_its_specification(store, record):
    strings = ["0101100011", "0101101011", "1101101011"]
    bits = np.array([[int(digit) for digit in string] for string in strings])
    record([5, 6, 7], genomes=bits, size=1, maximize=True)
    record([5], genomes=bits[:1], maximize=True)
    assert command(store, "--format", "stn").stdout.splitlines() == [
        "Run\tFitness1\tSolution1\tFitness2\tSolution2",
        "1\t5.0\t0101100011\t6.0\t0101101011",
        "1\t6.0\t0101101011\t7.0\t1101101011",
        "2\t5.0\t0101100011\t5.0\t0101100011",
    ]
    assert [
        row["Solution"] for row in rows(store, "--format", "stn2", delimiter="\t")[:3]
    ] == strings


def test_stn_files_of_groups_share_their_locations(store, record, tmp_path):
    record([4, 2], {"algorithm": "my_ga"}, genomes=np.array([[3.1], [0.2]]), size=1)
    record([9, 1], {"algorithm": "../de"}, genomes=np.array([[7.0], [-0.1]]), size=1)
    export(store, tmp_path / "stn", "stn", by="algorithm", cell_size=1)
    ga, de = (pd.read_table(tmp_path / "stn" / name) for name in ("my-ga_1.txt", "de_2.txt"))
    assert ga["Solution2"][0] == de["Solution2"][0] != de["Solution1"][0] != ga["Solution1"][0]
    assert ga["Fitness2"][0] == de["Fitness2"][0] == 1
    assert re.fullmatch(r"\w+", ga["Solution1"][0])
    assert ga["Run"][0] == de["Run"][0] == 1
    export(store, tmp_path / "stn.csv", "stn")
    assert len(pd.read_csv(tmp_path / "stn.csv").columns) == 5


def test_stn_scripts_see_a_different_name_for_each_group(store, record, tmp_path):
    for name in ("(1+5)", "(1,5)"):
        record([4, 2], {"algorithm": name})
    export(store, tmp_path / "stn", "stn2", by="algorithm")
    assert len({file.name.split("_")[0] for file in (tmp_path / "stn").iterdir()}) == 2


def test_stn_refuses_several_objectives(store, record):
    record([[1, 2], [2, 1]])
    assert "one fitness value" in command(store, "--format", "stn").stderr


def test_a_file_is_replaced_only_on_request(two_strategies, tmp_path):
    file = tmp_path / "mine.csv"
    file.write_text("mine")
    with pytest.raises(InputError, match="exists"):
        export(two_strategies, file)
    assert file.read_text() == "mine"
    assert command(two_strategies, "-o", file, "--force").exit_code == 0
    assert file.read_bytes() == command(two_strategies).stdout_bytes


@pytest.mark.parametrize("format", ["csv", "alife"])
def test_a_damaged_run_is_reported_and_the_rest_written(two_strategies, tmp_path, format):
    store = shutil.copytree(two_strategies, tmp_path / "copy.zarr")
    next((store / "1" / "fitness").glob("c*")).write_bytes(b"rubbish")
    result = command(store, "--format", format)
    assert (result.exit_code, "Left out run 1 " in result.stderr) == (1, True)
    assert set(pd.read_csv(io.StringIO(result.stdout))["run"]) == set(range(12)) - {1}


@pytest.fixture
def named_runs(store):
    """A run of named vectors, and one of dicts, which share an objective and a constraint."""
    names = {"objectives": ["mass"], "constraints": ["stress"]}
    with evotrace.trace(store, tags={"size": 1}, variables=["span", "id"], **names) as recorder:
        recorder.generation(recorder.adopt([[0.5, 1.5], [2.5, 3.5]], [4, 3], [0, 1]))
        recorder.evaluated(
            [[1, 2], [np.inf, 1e-7]], [2, 1], [[0, 1], [1]], [("mate", "mutate"), None], [-1, 0]
        )
        recorder.generation([0, 3])
    with evotrace.trace(store, tags={"size": "large"}, **names) as recorder:
        genomes = [{"span": 7, "wing": {"kind": "delta"}}, {"span": 8, "wing": {"kind": "=swept"}}]
        recorder.evaluated(genomes, [9, 9], constraints=[0, 0], marks=[0, Mark.CACHED])
    return store


def test_csv_has_named_columns_and_all_that_an_importer_needs(named_runs):
    table = rows(named_runs)
    columns = {name: [row[name] for row in table] for name in table[0] if name != "genome"}
    assert columns == {
        "run": ["0", "0", "0", "0", "1", "1"],
        "tag_size": ["1", "1", "1", "1", "large", "large"],
        "id": ["0", "1", "2", "3", "0", "1"],
        "generation": ["0", "0", "1", "1", "0", "0"],
        "mass": ["4.0", "3.0", "2.0", "1.0", "9.0", "9.0"],
        "stress": ["0.0", "1.0", "-1.0", "0.0", "0.0", "0.0"],
        "parents": ["[]", "[]", "[0,1]", "[1]", "[]", "[]"],
        "parentage": ["unknown", "unknown", "exact", "exact", "founder", "founder"],
        "operator": ["", "", "mate+mutate", "", "", ""],
        "last_generation": ["1", "0", "-1", "1", "-1", "-1"],
        "adopted": ["1", "1", "0", "0", "", ""],
        "span": ["0.5", "2.5", "1.0", "inf", "7", "8"],
        "variable_id": ["1.5", "3.5", "2.0", "1e-7", "", ""],
        "cached": ["", "", "", "", "0", "1"],
        "wing.kind": ["", "", "", "", "delta", "'=swept"],
    }


def test_parquet_keeps_types_and_declarations(named_runs, tmp_path):
    assert command(named_runs, "--format", "parquet", "-o", tmp_path / "all.parquet").exit_code == 0
    table = parquet.read_table(tmp_path / "all.parquet")
    columns = table.to_pydict()
    assert list(columns) == list(rows(named_runs)[0])
    assert columns["span"] == [0.5, 2.5, 1, np.inf, 7, 8]
    assert columns["parents"][1:4] == [[], [0, 1], [1]]
    assert columns["wing.kind"] == [None] * 4 + ["delta", "=swept"]
    assert (columns["tag_size"][3:5], columns["cached"][3:]) == (
        ["1", "large"],
        [None, False, True],
    )
    assert json.loads(table.schema.metadata[b"evotrace"])["runs"][1]["objectives"] == ["mass"]
    assert "needs a file" in command(named_runs, "--format", "parquet").stderr


@pytest.mark.parametrize("format", ["csv", "alife"])
def test_the_size_of_the_blocks_changes_nothing(two_strategies, monkeypatch, format):
    whole = command(two_strategies, "--run", 0, "--format", format).stdout
    monkeypatch.setattr("evotrace.analysis.exporting._table._BLOCK_CELLS", 100)
    monkeypatch.setattr("evotrace.analysis.exporting._table._BLOCK_MEMBERS", 7)
    assert command(two_strategies, "--run", 0, "--format", format).stdout == whole


def test_phylotrackpy_finds_the_living_taxa(two_strategies, tmp_path):
    systematics = pytest.importorskip("phylotrackpy.systematics")
    run = evotrace.open_run(two_strategies, 1)
    export(run, tmp_path / "tree.csv", "alife")
    tree = systematics.Systematics(lambda genome: genome)
    tree.load_from_file(str(tmp_path / "tree.csv"), "id", False)
    assert {taxon.get_id() for taxon in tree.get_active_taxa()} == set(run.population(-1))


def test_ioh_files_equal_those_of_iohs_own_logger(store, tmp_path):
    ioh = pytest.importorskip("ioh")
    logger = ioh.logger.Analyzer(root=str(tmp_path), folder_name="theirs", algorithm_name="rs")
    for instance in (1, 2):
        problem = ioh.get_problem(8, instance, 3)
        problem.attach_logger(logger)
        x = np.random.default_rng(instance).uniform(-5, 5, (50, 3))
        tags = {"algorithm": "rs", "problem": problem.meta_data.name, "instance": instance}
        with evotrace.trace(store, tags=tags, optimum=problem.optimum.y) as recorder:
            recorder.evaluated(x, problem(x))
        problem.reset()
    logger.close()
    export(store, tmp_path / "ours", "ioh", genomes=False)
    (folder,) = (tmp_path / "ours").iterdir()
    ours, theirs = (
        json.loads((own / "IOHprofiler_f8_Rosenbrock.json").read_text())
        for own in (folder, tmp_path / "theirs")
    )
    for key in ("function_id", "function_name", "maximization", "attributes"):
        assert ours[key] == theirs[key]
    assert ours["algorithm"]["name"] == "rs"
    (scenario,), (expected,) = ours["scenarios"], theirs["scenarios"]
    for run, other in zip(scenario["runs"], expected["runs"], strict=True):
        assert (run["instance"], run["evals"]) == (other["instance"], other["evals"])
        assert run["best"]["y"] == pytest.approx(other["best"]["y"])
    lines = [
        np.loadtxt(own / expected["path"], comments="evaluations")
        for own in (folder, tmp_path / "theirs")
    ]
    np.testing.assert_allclose(*lines)


def test_ioh_counts_calls_and_leaves_out_infeasible_gains(store, tmp_path):
    with evotrace.trace(store, tags={"city": "a b/c"}, maximize=True) as recorder:
        recorder.adopt([[0.1], [0.2]], [1, 2], [0, 0])
        recorder.evaluated([[0.3], [0.4], [0.5], [0.6]], [0, 9, 5, 4], constraints=[0, 1, 0, 0])
    export(store, tmp_path / "ioh", "ioh", across="city")
    text = (tmp_path / "ioh/all-runs/data_f1001_abc/IOHprofiler_f1001_DIM1.dat").read_text()
    assert text == "evaluations raw_y x0\n1 2.0 0.2\n3 5.0 0.5\n4 4.0 0.6\n"


def test_an_archives_measures_and_elites_are_exported(store):
    with evotrace.trace(store, measures=["width"]) as recorder:
        recorder.describe_archive(shape=(2,), ranges=[(0, 1)])
        for width in (0.1, 0.2):
            (elite,) = recorder.evaluated([[width]], [-width], measures=[[width]])
            recorder.generation({0: elite})
    table = [(row["width"], row["last_generation"]) for row in rows(store)]
    assert table == [("0.1", "0"), ("0.2", "1")]
