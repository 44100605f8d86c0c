import io
import json
import re
import subprocess
import sys

import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure
from rich.console import Console

import evotrace
from evotrace import plots
from evotrace.cli import main
from evotrace.cli._compare_view import comparison_view


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(main, ["compare", *map(str, words)])


def test_table_page_and_json(run, two_strategies, tmp_path):
    result = run(two_strategies, "--by", "algorithm", "--reports", 0)
    assert result.stdout.startswith("bold beats timid")
    assert "1.00 (0.69–1.00)" in result.stdout
    saved = json.loads((tmp_path / "strategies-report/comparison.json").read_text())
    assert json.loads(run(two_strategies, "--json").stdout) == saved
    assert saved["verdict"] in (tmp_path / "strategies-report/comparison.html").read_text()


def test_someone_elses_file_is_kept(run, two_strategies, tmp_path):
    (tmp_path / "comparison.html").write_text("mine")
    result = run(two_strategies, "-o", tmp_path)
    assert result.exit_code == 1
    assert (tmp_path / "comparison.html").read_text() == "mine"


def test_users_text_stays_text(run, store, record, tmp_path):
    name = "[red]<script>x</script>\x1b[2J$\\frac$"
    for label in (name, name, "b", "b"):
        record([1, 2], {"algorithm": label})
    output = run(store, "-o", "out", "--reports", 0).stdout
    assert "\x1b" not in output
    assert "[red]<script>" in output
    assert "<script>x" not in (tmp_path / "out/comparison.html").read_text()
    comparison = evotrace.compare(store)
    assert "<script>" not in comparison._repr_html_()
    for shown in comparison, evotrace.analyze(store):
        assert shown._repr_html_().startswith('<div class="tex2jax_ignore mathjax_ignore">')


@pytest.mark.parametrize(
    "words", [["--by", "nope"], ["--where", "x"], ["--level", "2"], ["--quick", "--json"]]
)
def test_mistakes_end_in_a_message(run, two_strategies, words):
    result = run(two_strategies, *words)
    assert isinstance(result.exception, SystemExit)
    assert result.stderr.splitlines()[-1].startswith("Error: ")


def test_results_alone_load_nothing_heavy(two_strategies):
    code = (
        "import sys, evotrace; print(evotrace.compare(sys.argv[1], jobs=None).leader,"
        "*{'numba', 'matplotlib', 'pandas', 'scipy'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code, two_strategies]).split() == [
        b"bold"
    ]


@pytest.mark.parametrize(
    "name", ["fixed_budget", "fixed_target", "ecdf", "behaviour", "shared_map", "network"]
)
def test_figures_name_the_groups(two_strategies, name):
    ax = Figure().add_subplot()
    assert getattr(plots, f"plot_{name}")(evotrace.compare(two_strategies), ax=ax) is ax
    assert [text.get_text() for text in ax.get_legend().get_texts()][:2] == ["timid", "bold"]


def test_long_names_do_not_push_the_tests_off_the_terminal(store, record):
    names = ["x" * 108 + end for end in ("-a", "-b")]
    for k in range(12):
        record([k], {"algorithm": names[k // 6]})
    console = Console(width=60, file=io.StringIO())
    console.print(comparison_view(evotrace.compare(store), behaviour=False))
    assert re.search(
        r"8\.5 +7\.25 to 9\.75 +1\.00 \(0\.69–1\.00\) +0\.0087 \*", console.file.getvalue()
    )
    legend = plots.plot_ecdf(evotrace.compare(store), ax=Figure().add_subplot()).get_legend()
    assert [text.get_text()[-3:] for text in legend.get_texts()] == ["x-a", "x-b"]


def test_a_study_in_the_terminal(run, small_study):
    lines = run(small_study, "--quick", "--reference", "b").stdout.splitlines()
    assert lines[0].startswith("a beats c over 5 problems")
    assert ["W/T/L", "3/0/2", "0/0/5"] in [line.split() for line in lines]


def test_figures_of_a_study(small_study):
    study = evotrace.compare(small_study)
    ax = plots.plot_critical_difference(study, ax=Figure().add_subplot())
    bars = [list(line.get_xdata()) for line in ax.lines if line.get_linewidth() == 3]
    assert bars == [[1.4, 1.6], [1.6, 3]]
    figure = plots.plot_convergence(study, ["f1", "f5"], figure=Figure())
    assert [ax.get_title() for ax in figure.axes] == ["f1", "f5"]
    medians = study.problems["f5"].fixed_budget["a"].centre
    assert list(figure.axes[1].lines[0].get_ydata()) == list(medians)
    with pytest.raises(evotrace.EvotraceError, match=r"study\.problems\['f1'\]"):
        plots.plot_fixed_budget(study)
