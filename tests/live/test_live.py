import contextlib
import io
import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from click.testing import CliRunner
from rich.text import Text

import evotrace
from evotrace.cli import main
from evotrace.live._lines import sparkline
from evotrace.live._screens import open_screen


@pytest.fixture(autouse=True)
def time_for_every_review(monkeypatch):
    monkeypatch.setattr("evotrace.live._display._FIRST_SECONDS", 1e6)


def last_line(capsys):
    printed = capsys.readouterr()
    assert printed.out == ""
    assert "\x1b" not in printed.err
    return printed.err.splitlines()[-1]


def record_by_hand(store, **options):
    with evotrace.trace(store, maximize=True, **options) as recorder:
        recorder.generation(recorder.evaluated([[-4.0], [4.0]], [1, 2]))
        recorder.generation([1, *recorder.evaluated([[4.0], [1.0]], [2, 7])])
        recorder.generation([1, 2, 3])
        recorder.generation([1, 2, 3, 3])


# The last population is 4, 4, 1, 1: it lies 1.5 from its centre, and the first lay 4.
FIGURES = "median 4.5 | no gain for 2 generations | spread 38% | distinct 50% | repeats 25%"


@pytest.mark.parametrize("commit_seconds", [0, 100])
def test_a_log_file_gets_plain_true_lines(store, capsys, monkeypatch, commit_seconds):
    monkeypatch.setattr("evotrace.recording._committer.COMMIT_SECONDS", commit_seconds)
    monkeypatch.setattr("evotrace.live._display._REDRAW_SECONDS", 0)
    record_by_hand(store, live=True)
    line = last_line(capsys)
    assert line.startswith("evotrace run 0 finished | generation 3 | 4 evaluations | best 7 ")
    assert line.endswith(FIGURES)


def test_it_is_off_without_a_terminal_and_watch_shows_the_same(store, capsys):
    record_by_hand(store)
    assert capsys.readouterr().err == ""
    result = CliRunner().invoke(main, ["watch", str(store)])
    assert (result.exit_code, result.stdout) == (0, "")
    assert result.stderr.rstrip().endswith(FIGURES)


def test_cheap_findings_appear_for_ragged_genomes(store, capsys, monkeypatch):
    monkeypatch.setattr("evotrace.recording._committer.COMMIT_SECONDS", 0)
    monkeypatch.setattr("evotrace.live._display._REDRAW_SECONDS", 0)
    with evotrace.trace(store, live=True) as recorder:
        for _ in range(12):
            recorder.generation(recorder.evaluated([{"a"}] * 10, [np.nan] + [1] * 9))
    line = last_line(capsys)
    assert "stalled at generation 0" in line
    assert "! invalid fitness, population collapsed, wasted evaluations | 12 of 120" in line


@pytest.mark.parametrize(("shrink", "words"), [(0.5, "converged"), (1, "collapsed")])
def test_clones_are_a_collapse_only_if_the_search_never_closed_in(
    store, capsys, monkeypatch, shrink, words
):
    monkeypatch.setattr("evotrace.recording._committer.COMMIT_SECONDS", 0)
    monkeypatch.setattr("evotrace.live._display._REDRAW_SECONDS", 0)
    rng = np.random.default_rng(0)
    with evotrace.trace(store, live=True) as recorder:
        for step in range(50):
            x = rng.normal(size=(30, 3)) * shrink**step * (step < 20)
            recorder.generation(recorder.evaluated(x, (x**2).sum(axis=1) + 3))
    line = last_line(capsys)
    assert [word for word in ("converged", "collapsed") if word in line] == [words]


def test_a_sparkline_spreads_decades_evenly():
    line = sparkline([(k, 10.0**-k) for k in range(8)])
    assert "".join(dict.fromkeys(line)) == "█▇▆▅▄▃▂▁"


def test_watch_says_when_a_writer_has_died(store, python, script):
    program = f"""
        import os, evotrace
        with evotrace.trace({str(store)!r}):
            evotrace.log([[0]], [1])
            os._exit(0)
    """
    python(script(program))
    result = CliRunner().invoke(main, ["watch", str(store)])
    assert result.exit_code == 1
    assert "its writer has died" in result.stderr
    assert "writer died" in CliRunner().invoke(main, ["info", str(store), "--run", "0"]).stdout


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_in_a_terminal_the_programs_lines_stay_whole(script, tmp_path):
    import pty

    import pyte

    program = """
        import sys, evotrace
        stream = sys.stdout
        with evotrace.trace():
            for step in range(30):
                print("step", end=" ", flush=step % 2)
                evotrace.log([[step]], [-step])
                print(step)
            assert sys.stdout is stream
        assert "write" not in vars(stream)
        print("done")
    """
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "80", "LINES": "40"}
    command = [sys.executable, script(program)]
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, cwd=tmp_path, env=environment):
        os.close(theirs)
        output = io.BytesIO()
        with pytest.raises(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
            while chunk := terminal.read(4096):
                output.write(chunk)
            raise OSError  # macOS ends with no error
    screen = pyte.Screen(80, 40)
    pyte.ByteStream(screen).feed(output.getvalue())
    lines = [line.rstrip() for line in screen.display if line.strip()]
    assert b"running" in output.getvalue()
    assert lines[:30] == [f"step {step}" for step in range(30)]
    assert lines[30] == "evotrace run 0 finished · generation 29 · 30 evaluations"
    assert lines[33:] == ["done"]


@pytest.fixture
def narrow_terminal(monkeypatch):
    """A stream to stand in for stderr, and the screen of 40 by 12 that it writes to."""
    import pyte

    screen = pyte.Screen(40, 12)

    class Terminal(io.StringIO):
        def isatty(self):
            return True

        def write(self, text):
            pyte.Stream(screen).feed(text.replace("\n", "\r\n"))
            return len(text)

    for name, value in {"TERM": "xterm", "COLUMNS": "40", "LINES": "12"}.items():
        monkeypatch.setenv(name, value)
    return Terminal(), screen


def test_a_narrow_terminal_loses_no_figure(store, narrow_terminal):
    stream, screen = narrow_terminal
    with contextlib.redirect_stderr(stream):
        record_by_hand(store)
    shown = "\n".join(screen.display)
    assert [figure for figure in FIGURES.split(" | ") if figure not in shown] == []


def test_runs_that_do_not_fit_on_the_screen_are_counted(narrow_terminal):
    stream, screen = narrow_terminal
    with contextlib.redirect_stderr(stream), contextlib.closing(open_screen()) as terminal:
        terminal.show([[Text(f"run {k}"), Text("best"), Text("spread")] for k in range(30)])
        assert [line.strip() for line in screen.display[6:11]] == [
            "run 2",
            "best",
            "spread",
            "… and 27 more runs",
            "",
        ]


def test_a_notebook_is_not_sent_the_earlier_runs_again(store, monkeypatch):
    outputs = []

    def display(*_, **__):
        outputs.append(sent := [])
        return SimpleNamespace(update=lambda data, raw: sent.append(data["text/plain"]))

    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=display))
    monkeypatch.setattr("rich.console._is_jupyter", lambda: True)
    with evotrace.trace(store, live=True):
        for seed in range(3):
            evotrace.algorithms.composite_de(sum, (0, 1), dimension=2, budget=200, seed=seed)
    assert all(text.count("evotrace run") == 1 for sent in outputs for text in sent)
    assert [Text.from_ansi(sent[-1]).plain[:23] for sent in outputs if sent] == [
        f"evotrace run {number} finished" for number in range(3)
    ]


def test_showing_the_summary_draws_no_random_number(python, script):
    program = """
        import random
        import evotrace

        state = random.getstate()
        with evotrace.trace(live=True):
            evotrace.log([[0.5]], [1])
        assert random.getstate() == state
    """
    assert "finished" in python(script(program)).stderr


@pytest.mark.parametrize("live", [None, True])
def test_a_programs_own_logger_may_stand_in_for_a_stream(store, monkeypatch, live):
    class Logger(list):
        write = list.append

        def flush(self):
            pass

    monkeypatch.setattr(sys, "stderr", lines := Logger())
    record_by_hand(store, live=live)
    assert ("finished" in "".join(lines)) == bool(live)
