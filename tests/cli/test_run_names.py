"""`evotrace run --objective --operator` records a script that stays as it is under python."""

import shlex

import pytest

import evotrace
from evotrace import Parentage

LIBRARY = """
    import random

    class Genetics:
        @staticmethod
        def splice(a, b):
            cut = random.randrange(1, 5)
            return a[:cut] + b[cut:]

    def fitness(genes):
        return sum(genes)
"""
SCRIPT = """
    import multiprocessing, os, pickle, random, sys
    assert "numpy" not in sys.modules or __name__ != "__main__"
    from parts.library import Genetics, fitness

    def score(genes):
        return fitness(genes)

    def main(scores):
        def mutate(genes, size=0.5):
            genes[random.randrange(5)] += size * random.random()

        random.seed(0)
        population = [[random.random() for _ in range(5)] for _ in range(10)]
        for _ in range(4):
            best = [genes for _, genes in sorted(zip(scores(score, population), population))[:3]]
            population = [Genetics.splice(*random.sample(best, 2)) for _ in range(10)]
            for genes in population:
                mutate(genes)
        print(best, pickle.dumps([fitness, Genetics.splice]))
        if "fail" in sys.argv:
            mutate(best[0], fitness([None]))

    if __name__ == "__main__":
        if "spawn" in sys.argv:
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                main(pool.map)
        elif "joblib" in sys.argv:
            from joblib import Parallel, delayed
            main(lambda f, rows: Parallel(2)(map(delayed(f), rows)))
        else:
            main(map)
"""
OPERATORS = "--operator", "Genetics.splice", "--operator", "mutate"


@pytest.fixture
def run(tmp_path, script, python):
    (tmp_path / "parts").mkdir()
    script(LIBRARY, "parts/library.py")
    script(SCRIPT)
    return lambda *words, **options: python("-m", "evotrace", "run", *words, **options)


def assert_is_recorded(tmp_path):
    recorded = evotrace.open_run(tmp_path / "evotrace.zarr")
    assert recorded.parentage.tolist() == [Parentage.FOUNDER] * 10 + [Parentage.EXACT] * 30
    assert recorded.operators(10) == ["splice", "mutate"]
    assert (recorded.n_generations, recorded.settings) == (4, {"mutate.size": 0.5})


def test_output_tracebacks_and_pickles_are_those_of_python(tmp_path, run, python):
    traced = run("--minimize", "--objective", "fitness", *OPERATORS, "program.py", "fail", status=1)
    bare = python("program.py", "fail", status=1)
    assert (traced.stdout, traced.stderr) == (bare.stdout, bare.stderr)
    assert_is_recorded(tmp_path)
    assert not any(b"evotrace" in file.read_bytes() for file in tmp_path.rglob("library*.pyc"))


@pytest.mark.parametrize(
    ("objective", "pool"),
    [("score", "spawn"), ("parts/library.py:fitness", "joblib"), ("score", "joblib")],
)
def test_worker_processes_watch_the_same_names(tmp_path, run, objective, pool):
    run("--objective", objective, *OPERATORS, "program.py", pool)
    assert_is_recorded(tmp_path)


def test_the_command_that_is_suggested_records_the_script(tmp_path, run):
    said = run("--minimize", "program.py", "a b").stderr
    (line,) = [line for line in said.splitlines() if line.strip().startswith("evotrace run")]
    assert shlex.split(line)[2:] == [
        "--minimize", "--objective", "fitness", "--operator", "main.mutate", "program.py", "a b",
    ]  # fmt: skip
    run(*shlex.split(line)[2:])
    assert evotrace.open_run(tmp_path / "evotrace.zarr").n_evaluations == 40


def test_a_name_that_matches_nothing_is_reported(run):
    said = run("--objective", "fitness", "--operator", "mutat", "program.py").stderr
    assert "--operator mutat matched no function" in said
    assert "Did you mean mutate?" in said


def test_several_functions_are_the_objectives_of_one_run(tmp_path, script, python):
    source = """
        low = lambda x: {"value": x}
        def high(x):
            return {"value": -x}
        def step(x):
            return x + 0.25
        points = [1.0, 2.0, 3.0]
        for _ in range(2):
            list(map(low, points)), list(map(high, points))
            points = list(map(step, points))
    """
    names = "--objective", "low", "--objective", "high", "--operator", "step", "--fitness", "value"
    python("-m", "evotrace", "run", "--minimize", *names, script(source))
    (recorded,) = evotrace.open_runs(tmp_path / "evotrace.zarr")
    assert recorded.fitness.tolist() == [[x, -x] for x in (1, 2, 3, 1.25, 2.25, 3.25)]
    assert recorded.parent_ids.tolist() == [0, 1, 2]
