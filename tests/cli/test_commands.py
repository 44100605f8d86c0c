import json

import click
import numpy as np
import pytest
from click.testing import CliRunner

import evotrace
from evotrace.cli import main

HOSTILE = "[bold red]<b>:smile:\x1b[2J"


def evotrace_command(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.fixture
def two_runs(store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed in range(2):
        rng = np.random.default_rng(seed)
        with evotrace.trace(store, tags={"name": HOSTILE, "seed": seed}):
            for generation in range(6):
                x = rng.random((8, 3))
                evotrace.log(x, x.sum(1), range(8) if generation else None, HOSTILE)
    return store


def test_info(two_runs):
    runs = json.loads(evotrace_command("info", two_runs, "--json").stdout)["runs"]
    assert [(run["evaluations"], run["tags"]["seed"]) for run in runs] == [(48, 0), (48, 1)]
    for options in ([], ["--run", 0]):
        printed = evotrace_command("info", two_runs, *options).stdout
        assert r"[bold red]<b>:smile:\x1b[2J" in printed
        assert "\x1b" not in printed


def test_info_shows_caveats_and_each_runs_state(two_runs):
    with evotrace.trace(two_runs) as recorder:
        recorder.caveat("incomplete", HOSTILE)
        recorder.evaluated([[0]], [0])
        (two_runs / "0/zarr.json").write_text("{")
        lines = evotrace_command("info", two_runs, status=1).stdout.splitlines()
    assert [line.split()[1] for line in lines[2:5]] == ["damaged", "finished", "running"]
    assert lines[-2:] == ["Caveat for run 2:", r"  [bold red]<b>:smile:\x1b[2J"]
    assert "log sees only" in evotrace_command("info", two_runs, "--run", 1).stdout
    runs = json.loads(evotrace_command("info", two_runs, "--json", status=1).stdout)["runs"]
    assert runs[2]["caveats"] == [{"code": "incomplete", "message": HOSTILE}]


def test_analyze_writes_the_report(two_runs, tmp_path):
    printed = evotrace_command("analyze", two_runs).stdout
    assert printed.count(r"[bold red]<b>:smile:\x1b[2J") >= 2
    assert (tmp_path / printed.rpartition("Report: ")[2].strip()).is_file()
    options = "--run", 0, "--method", "pca", "--generations", "2:", "-o", "out", "--json"
    result = json.loads(evotrace_command("analyze", two_runs, *options).stdout)
    saved = json.loads((tmp_path / "out/analysis.json").read_text())
    assert result.items() <= saved.items()
    assert list((tmp_path / "out/figures").glob("*.png"))


def test_a_damaged_run_does_not_stop_the_others(two_runs, tmp_path):
    (two_runs / "0/fitness/c.0.0").unlink()
    result = evotrace_command("analyze", two_runs, "--all", "--json", "-o", "out", status=1)
    damaged, whole = json.loads(result.stdout)
    assert (damaged["run"]["number"], whole["run"]["number"]) == (0, 1)
    assert "is missing" in damaged["error"]
    assert "0/fitness/c.0.0 is missing" in result.stderr
    assert (tmp_path / "out/run-1/report.html").is_file()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["analyze", "typo.zarr"], "There is no store at"),
        (["watch", "typo.zarr"], "There is no store at"),
        (["info", "."], "not an evotrace store"),
        (["analyze", "STORE", "--run", "5"], "has no run 5"),
        (["analyze", "STORE", "--distance", "nope"], "nope"),
        (["analyze", "STORE", "--generations", "90:"], "generations"),
        (["analyze", "STORE", "-o", "STORE/zarr.json/x"], "Cannot write"),
    ],
)
def test_a_mistake_gives_one_line(two_runs, arguments, message):
    arguments = [argument.replace("STORE", str(two_runs)) for argument in arguments]
    (line,) = evotrace_command(*arguments, status=1).stderr.splitlines()
    assert message in line


def test_help_and_info_import_nothing_heavy(two_runs, python):
    for arguments, unwanted in ((["--help"], "numpy"), (["info", two_runs], "zarr")):
        imports = python("-X", "importtime", "-m", "evotrace", *arguments).stderr
        assert f"| {unwanted}\n" not in imports.replace("  ", "")
        assert "numba" not in imports
    refusal = evotrace_command("analyse", status=2).stderr
    assert "analyze" in refusal or not hasattr(click.exceptions, "NoSuchCommand")  # older click
