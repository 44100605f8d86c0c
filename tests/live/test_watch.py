import json
import tracemalloc

import numpy as np
import pytest
from click.testing import CliRunner

import evotrace
from evotrace import algorithms, problems
from evotrace.cli import main


def watch(store, *options):
    result = CliRunner().invoke(main, ["watch", str(store), *options])
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) if "--json" in options else result.stdout


def climb(recorder, bests):
    for best in bests:
        x = np.random.default_rng(len(recorder)).random((10, 3))
        recorder.generation(recorder.evaluated(x, best + np.arange(10)))


@pytest.mark.parametrize("settings", [{"sigma": 1e-3}, {"tournament_size": 1}, {"sigma": 0}])
def test_live_watch_and_analyze_give_the_same_findings(store, capsys, monkeypatch, settings):
    monkeypatch.setattr("evotrace.live._display._FIRST_SECONDS", 1e6)
    with evotrace.trace(store, live=True):
        algorithms.generational(problems.standard("sphere", 10), **settings)
    analysis, shown = evotrace.analyze(store), watch(store, "--json")
    assert shown["findings"] == [finding.to_dict() for finding in analysis.findings]
    assert shown["verdict"] == analysis.verdict
    alarms = [finding.title.lower() for finding in analysis.findings if finding.is_alarm]
    assert f"| ! {', '.join(alarms)} |" in capsys.readouterr().err


def test_it_says_whether_a_running_run_can_stop(store):
    with evotrace.trace(store, live=False) as recorder:
        for bests, can_stop, words in [
            ([900, 800], None, "cannot tell yet"),
            (range(700, 100, -100), False, "still improving: keep going"),
            ([200] * 12, True, "stalled at generation 7: going on is unlikely to help"),
        ]:
            climb(recorder, bests)
            shown = watch(store, "--once", "--json")
            assert (shown["state"], shown["can_stop"]) == ("running", can_stop)
            assert words in watch(store, "--once")


def test_a_bug_shows_while_the_run_goes_on(store):
    with evotrace.trace(store, live=False) as recorder:
        for x in np.random.default_rng(0).random((3, 10, 3)):
            recorder.generation(recorder.evaluated(x, np.full(10, x.mean())))
        assert "! one fitness for a whole batch" in watch(store, "--once")


def test_several_objectives_show_the_hypervolume_and_the_front(store):
    with evotrace.trace(store, live=False) as recorder:
        recorder.generation(recorder.evaluated([[0.5], [1.5]], [[0, 10], [10, 0]]))
        ids = recorder.evaluated([[2.5], [3.5]], [[5, 5], [6, 6]])
        recorder.generation([0, 1, 1, *ids])
    shown = watch(store, "--json")
    # Up to (11, 11), the two ends dominate 11 + 11 - 1, and (5, 5) adds 25.
    assert shown["hypervolume"] == evotrace.analyze(store).hypervolume[-1] == 46
    assert "hypervolume 46 " in (text := watch(store, "--once"))
    assert "front of 3 · best of each 0, 0" in text


def test_wide_genomes_are_never_all_in_memory(store, monkeypatch):
    monkeypatch.setattr("evotrace.model._genomes._READ_WHOLE_BYTES", 1 << 20)
    with evotrace.trace(store, live=False) as recorder:
        for g in range(40):
            x = np.full((5, 200_000), g, np.float32) + np.arange(5, dtype=np.float32)[:, None] * 50
            recorder.generation(recorder.evaluated(x, x[:, 0] + 1))
    tracemalloc.start()
    shown = watch(store, "--json")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (shown["evaluations"], shown["repeats"]) == (200, 0)
    assert peak < 200 * 800_000 / 2


def test_without_time_for_a_review_the_counts_go_on(store, capsys, monkeypatch):
    monkeypatch.setattr("evotrace.live._display._FIRST_SECONDS", -1e6)
    with evotrace.trace(store, live=True) as recorder:
        climb(recorder, [9, 7, 8])
    line = capsys.readouterr().err.splitlines()[-1]
    assert "30 evaluations | best 7 " in line
    assert line.endswith("no gain for 1 generation | for findings, use evotrace watch")


def test_reviews_load_nothing_heavy_and_draw_no_random_number(python, script):
    program = """
        import random, sys
        import numpy as np
        import evotrace, evotrace.live._display as display

        display._FIRST_SECONDS = 1e6
        np.seterr(all="raise")
        states = random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]
        for objectives in (1, 2, 9):
            with evotrace.trace(live=True) as recorder:
                for x in np.random.default_rng(0).random((30, 20, 9)):
                    recorder.generation(recorder.evaluated(x, x[:, :objectives]))
        after = random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]
        assert states == after
        assert not {"scipy", "sklearn", "numba", "pandas", "matplotlib"} & set(sys.modules)
    """
    shown = python(script(program)).stderr
    assert (shown.count("| distinct 100%") >= 3, "Warning" in shown) == (True, False)
