"""``evotrace run`` against ``python`` itself."""

import os
import py_compile
import signal
import subprocess
import sys
import zipapp

import pytest

import evotrace

INTROSPECTION = """
    import sys
    print(sorted(set(sys.modules) - {"atexit"}))
    import atexit, os, pickle, signal, warnings
    import neighbour

    class Mine: ...

    print({name: type(value) for name, value in sorted(globals().items())})
    print(__name__, __file__, __package__, __cached__, __spec__ and __spec__.name)
    print(sys.argv, sys.orig_argv[1:], sys.path, sys.flags, sys._xoptions, sys.warnoptions)
    print(sorted(os.environ.items()), sys.stdout.write_through, sys.stdout.errors, input())
    print(list(map(signal.getsignal, [signal.SIGINT, signal.SIGTERM, signal.SIGPIPE])))
    print(pickle.dumps(Mine()), warnings.filters)
    warnings.warn("mine", DeprecationWarning)
    import evotrace

    evotrace.log([[0]], [1])
    atexit.register(evotrace.log, [[0]], [1])
"""


@pytest.fixture
def both(tmp_path):
    """Run a command with and without evotrace, check that they agree, and give the runs."""

    def run(*command, flags=(), options=(), environment=os.environ, is_warned=False):
        plain, traced = (
            subprocess.run(
                [sys.executable, *flags, *prefix, *command],
                cwd=tmp_path,
                env=environment,
                input="typed",
                capture_output=True,
                text=True,
                timeout=120,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
            for prefix in ([], ["-m", "evotrace", "run", *options])
        )
        assert traced.stdout.splitlines() == plain.stdout.splitlines()
        assert traced.returncode == plain.returncode
        if is_warned:
            assert "captured nothing" in traced.stderr
        else:
            assert traced.stderr == plain.stderr
        return evotrace.open_runs(tmp_path / "evotrace.zarr")

    return run


@pytest.mark.parametrize(
    ("command", "flags"),
    [
        (["app/__main__.py", "-o", "--help", "--", "-m"], []),
        (["./link.py"], ["-uO", "-W", "error::FutureWarning", "-Xfaulthandler"]),
        (["app/compiled.pyc"], []),
        (["-m", "app", "-t"], ["-B"]),
        (["app"], []),
        (["app.pyz"], ["-P"]),
    ],
)
def test_a_script_sees_what_it_would_under_python(both, script, tmp_path, command, flags):
    (tmp_path / "app").mkdir()
    script("", "app/neighbour.py"), script("", "neighbour.py")
    (tmp_path / "link.py").symlink_to(main := script(INTROSPECTION, "app/__main__.py"))
    py_compile.compile(main, tmp_path / "app/compiled.pyc")
    zipapp.create_archive(tmp_path / "app")
    in_c_locale = {k: v for k, v in os.environ.items() if not k.startswith(("LC_", "LANG"))}
    (run,) = both(*command, flags=flags, options=["-t", "seed=1"], environment=in_c_locale)
    assert (run.n_generations, run.tags, run.status) == (2, {"seed": 1}, "finished")


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("sys.exit()", "finished"),
        ("signal.signal(15, lambda *_: sys.exit(0)); signal.raise_signal(15)", "failed"),
        ("raise SystemExit(3)", "failed"),
        ("sys.exit('my message')", "failed"),
        ("sys.excepthook = lambda *a: print(traceback.format_tb(a[2])); 1 / 0", "failed"),
        ("import broken", "failed"),
        ("signal.raise_signal(signal.SIGINT)", "failed"),
        ("signal.raise_signal(signal.SIGTERM)", "running"),
    ],
)
def test_a_script_ends_as_it_would_under_python(both, script, ending, status):
    script("def f():\n    raise ValueError('mine')\nf()", "broken.py")
    script(f"import signal, sys, traceback, evotrace\nevotrace.log([[0]], [1])\n{ending}")
    assert [(len(run), run.status) for run in both("program.py")] == [(1, status)]


def test_ctrl_c_before_any_import_still_kills_by_sigint(both, script):
    script("raise KeyboardInterrupt")
    assert [(len(run), run.status) for run in both("program.py")] == [(0, "failed")]


def test_a_syntax_error_and_a_missing_module_read_as_under_python(both, script):
    script("x = (1,\n")
    assert both("program.py") == []
    assert [len(run) for run in both("-m", "missing")] == [0]


def test_numpy_is_loaded_by_the_script_and_its_neighbours_win(both, script):
    for name in ("queue", "click", "json"):
        script(f"MINE = {name!r}", f"{name}.py")
    script("""
        import os, sys
        import evotrace, queue
        print("numpy" in sys.modules)
        os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
        from deap import algorithms, base, creator, tools
        import click, json, threadpoolctl
        print(queue.MINE, click.MINE, json.MINE, sys.modules["queue"] is queue)
        print([pool["num_threads"] for pool in threadpoolctl.threadpool_info()])
        creator.create("Cost", base.Fitness, weights=[-1])
        creator.create("Genes", list, fitness=creator.Cost)
        toolbox = base.Toolbox()
        toolbox.register("evaluate", lambda x: (x[0],))
        algorithms.eaSimple([creator.Genes([k]) for k in range(3)], toolbox, 0, 0, 0)
    """)
    assert [run.fitness[:, 0].tolist() for run in both("program.py")] == [[0, 1, 2]]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_are_traced_though_their_parent_imports_nothing(both, script, method):
    script(f"""
        import multiprocessing
        from concurrent.futures import ProcessPoolExecutor

        def search(seed):
            import evotrace
            evotrace.log([[seed]], [seed])

        if __name__ == "__main__":
            multiprocessing.set_start_method({method!r})
            with ProcessPoolExecutor(1) as pool:
                list(pool.map(search, [0, 1]))
    """)
    runs = both("program.py")
    assert [(run.fitness.item(), run.status) for run in runs] == [(0, "finished"), (1, "finished")]


def test_a_trace_that_starts_in_a_thread_covers_the_script(both, script):
    script("""
        import threading
        (thread := threading.Thread(target=__import__, args=["numpy"])).start()
        thread.join()
        import evotrace
        evotrace.log([[0]], [1])
    """)
    assert [(len(run), run.status) for run in both("program.py")] == [(1, "finished")]


def test_a_script_that_optimises_nothing_is_told_so(both, script):
    script("print(1)")
    assert [len(run) for run in both("program.py", is_warned=True)] == [0]


@pytest.mark.parametrize(
    ("arguments", "status"),
    [(["-o", ".", "program.py"], 1), (["--bounds", 1, 0, "program.py"], 2), (["typo.py"], 2)],
)
def test_a_mistake_stops_before_the_script_starts(python, script, arguments, status):
    script("print('started')")
    result = python("-m", "evotrace", "run", *arguments, status=status)
    assert (result.stdout, len(result.stderr.splitlines())) == ("", 1)
