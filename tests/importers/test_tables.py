"""Tables as people have them, against runs worked out by hand."""

import gzip
import pickle
import re

import numpy as np
import pandas
import pytest

import evotrace
from evotrace import Parentage
from evotrace.errors import InputError
from evotrace.importers import _individuals, _text

CLEAN = """\
Seed,Gen,ID,Parent 1,Parent 2,Operator,span,chord,Cost,constraint
7,0,1,,,,1.5,0.25,1234.5,-1
7,0,2,,,,2.125,0.5,10.75,0.5
7,1,2,,,,2.125,0.5,10.75,0.5
7,1,3,1,2,blend + shift,1.75,0.375,7.125,-0.25
8,0,1,,,,3.5,0.75,1500,0
7,2,3,1,2,blend + shift,1.75,0.375,7.125,-0.25
7,2,4,3,,shift,1.625,0.3,0.00012,-2
"""


@pytest.fixture
def load(tmp_path, store):
    def load(text, name="my log é.csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return evotrace.from_table(tmp_path / name, store, **options)

    return load


def populations(run):
    return [run.population(g).tolist() for g in range(run.n_generations)]


def codes(run):
    return sorted(caveat.code for caveat in run.caveats)


def assert_is_the_clean_table(runs):
    run, other = runs
    assert (run.tags, other.tags, len(other)) == ({"seed": 7}, {"seed": 8}, 1)
    assert list(run.space.variables) == ["span", "chord"]
    assert run.genomes[:].tolist() == [[1.5, 0.25], [2.125, 0.5], [1.75, 0.375], [1.625, 0.3]]
    assert run.fitness[:, 0].tolist() == [1234.5, 10.75, 7.125, 0.00012]
    assert run.violation.tolist() == [0, 0.5, 0, 0]
    assert populations(run) == [[0, 1], [1, 2], [2, 3]]
    assert [run.parents(k).tolist() for k in range(4)] == [[], [], [0, 1], [2]]
    assert run.parentage.tolist() == [Parentage.FOUNDER] * 2 + [Parentage.EXACT] * 2
    assert (run.operators(2), codes(run)) == (["blend", "shift"], ["unseen_evaluations"])
    assert run.status == "finished" and np.isnan(run.wall).all()


FORMS = {
    "clean": lambda text: text,
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted decimal commas": lambda text: re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', text),
    "tabs": lambda text: text.replace(",", "\t"),
    "aligned": lambda text: re.sub(",(?=,)", ",-", text.replace(" ", "")).replace(",", "   "),
    "spaces": lambda text: text.replace(",", ", "),
    "byte-order mark": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old line ends": lambda text: text.replace("\n", "\r"),
    "title": lambda text: "My results, of May\n,,,,,,,,,\n\n# by run.cpp\n" + text,
    "units": lambda text: text.replace("\n", "\n,,,,,,m,m,kg,\n", 1),
    "empty rows": lambda text: text.replace("\n8", "\n\n,,,,,,,,,\n  \n8") + "\n\n",
    "an unnamed column": lambda text: text.replace("\n", ",\n"),
    "whole numbers with points": lambda text: re.sub(r"(?m)(^|,)(\d)(?=,)", r"\1\2.0", text),
    "minus signs": lambda text: text.replace("-", "−"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_gives_the_same_run(load, form):
    text = FORMS[form](CLEAN)
    if form == "aligned":  # there a dash stands for nothing
        text = re.sub(r"(?m)^(\S+(?: +\S+){4}) +-", r"\1 none", text)
    assert_is_the_clean_table(load(text))


def test_a_file_that_is_read_in_pieces(load, monkeypatch):
    monkeypatch.setattr(_text, "BLOCK_BYTES", 150)
    assert_is_the_clean_table(load(CLEAN.replace("blend + shift", '"blend\n+\nshift"')))


def test_other_containers(load, store, tmp_path):
    assert_is_the_clean_table(load(gzip.compress(CLEAN.encode()), "log.csv.gz"))
    assert_is_the_clean_table(load(CLEAN.encode("utf-16"), encoding="utf-16"))
    frame = pandas.read_csv(tmp_path / "log.csv.gz")
    assert_is_the_clean_table(evotrace.from_table(frame.set_index("Seed"), store))
    frame.to_parquet(tmp_path / "log.parquet")
    assert_is_the_clean_table(evotrace.from_table(tmp_path / "log.parquet", store))
    assert [run.number for run in evotrace.open_runs(store)] == list(range(8))


def test_survivors_are_known_by_their_content_and_counts_are_kept(load):
    (run,) = load("iteration,evals,x0,x1,loss\n1,2,1,1,2\n1,2,2,2,8\n2,7,1,1,2\n2,7,0,1,1\n")
    assert (populations(run), run.n_evaluations, run.caveats) == ([[0, 1], [0, 2]], 7, [])
    assert run.spent.tolist() == [1, 2, 7]


def test_a_row_for_each_evaluation_keeps_repeats(load):
    text = "eval,gen,x0,x1,score\n0,0,1,1,2\n1,0,2,2,8\n2,1,1,1,2\n"
    (run,) = load(text, maximize=True)
    assert (len(run), run.n_evaluations, run.best()) == (3, 3, 1)
    assert codes(run) == ["unsure_populations"]
    assert "unsure_direction" in codes(load(text)[0])


def test_ids_that_are_places_in_the_population(load):
    (run,) = load(
        'gen,id,parents,x,cost\n0,0,,5,5\n0,1,,6,6\n1,0,1,7,7\n1,1,"[0, 1]",8,8\n2,0,0;9,9,9\n'
    )
    assert [run.parents(k).tolist() for k in (2, 3, 4)] == [[1], [0, 1], [2]]
    assert run.parentage[4] == Parentage.PARTIAL and run.has_caveat("incomplete")


@pytest.mark.parametrize("name", [int, "id-{}".format])
def test_a_long_table_of_members(load, monkeypatch, name):
    monkeypatch.setattr(_text, "BLOCK_BYTES", 700)
    monkeypatch.setattr(_individuals, "_FEWEST_KNOWN", 20)
    rng, lines = np.random.default_rng(0), ["generation,id,mother,father,x1,x2,cost"]
    births, members, truth = [(0, 0, *rng.random(3)) for _ in range(5)], list(range(5)), []
    for generation in range(150):
        truth.append(members)
        for k in members:
            mother, father = (name(p) if p else "" for p in births[k][:2])
            lines.append(
                ",".join(map(str, [generation, name(k + 1), mother, father, *births[k][2:]]))
            )
        kept = members[:2] if generation > 40 else []
        births += [
            (*(rng.choice(members, 2) + 1).tolist(), *rng.random(3)) for _ in range(5 - len(kept))
        ]
        members = [*kept, *range(len(births) - 5 + len(kept), len(births))]
    (run,) = load("\n".join(lines))
    assert populations(run) == truth
    assert run.fitness[:, 0].tolist() == [birth[4] for birth in births[: len(run)]]
    assert (run.parent_ids + 1).tolist() == [p for birth in births[5 : len(run)] for p in birth[:2]]


@pytest.mark.parametrize(
    ("header", "cells", "genomes"),
    [
        ("chromosome", ["0011", "1010"], [[0, 0, 1, 1], [1, 0, 1, 0]]),
        ("bits", ["0011", "1010"], [[0, 0, 1, 1], [1, 0, 1, 0]]),
        ("tour", ["2 0 1", '"[1, 2, 0]"'], [[2, 0, 1], [1, 2, 0]]),
        ("genome", ["add(x; 1)", "x"], ["add(x; 1)", "x"]),
        ("on,rate", ["TRUE,1e-3", "false,NA"], [[1, 0.001], [0, np.nan]]),
        ("kind,depth", ["tree,3", "linear,"], [{"kind": "tree", "depth": 3}, {"kind": "linear"}]),
        ("x2,x10,x1,sigma", ["2,10,1,5", "3,11,2,5"], [[1, 2, 10], [2, 3, 11]]),
    ],
)
def test_genomes(load, header, cells, genomes):
    (run,) = load(f"{header},cost\n{cells[0]},1\n{cells[1]},2\n")
    np.testing.assert_equal(np.asarray(run.genomes).tolist(), genomes)


@pytest.mark.parametrize("n_lines", [30, 400])
def test_cells_that_hold_programs_of_many_lines(load, n_lines):
    programs = ["\n".join(f"  x{k} = x{row} + {k}" for k in range(n_lines)) for row in range(20)]
    rows = "".join(f'"{program}",{row}.5\n' for row, program in enumerate(programs))
    (run,) = load("genome,fitness\n" + rows)
    assert list(run.genomes) == programs
    assert run.fitness[:, 0].tolist() == [row + 0.5 for row in range(20)]


def test_a_matrix_without_a_header(load):
    text = "   1.0e+00   2.5e-01   3.0e+00   4.0e+00\n   2.0e+00   5.0e-01   1.0e+00   9.0e+00\n"
    (run,) = load(text, generation="1", fitness=["3", "4"], maximize="4")
    assert (run.genomes[:].tolist(), run.objectives.maximize) == ([[0.25], [0.5]], (False, True))
    assert (run.objectives.names, run.n_generations) == (("fitness_0", "fitness_1"), 2)


def test_runs_that_follow_each_other(load):
    text = "gen,x,cost\n0,1,1\n1,2,2\n"
    assert list(map(len, load(text + "0,3,3\n", restarts=True))) == [2, 1]
    assert list(map(len, load(text + text))) == [2, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,fitness,cost\n1,2,3\n", "fitness, cost holds the fitness. Pass --fitness"),
        ("x,y,z\n1,2,3\n", "Pass --fitness"),
        ("mass,drag\n1,2\n", "Its columns are mass, drag. Pass --fitness"),
        ("1,2,3\n4,5,6\n", "no header.*--fitness 3"),
        ("gen,iteration,x,f\n1,2,3,4\n", "Pass --generation"),
        ("x1,x2,g1,f\n1,2,3,4\n", "Pass --constraint"),
        ("parent,x,f\n1,2,3\n", "Pass --id"),
        ("x,x,f\n1,2,3\n", "several columns called 'x'"),
        ("x;f\n1,234;5\n", "Pass --decimal"),
        ("x;f\n1.234,5;0,5\n", "Thousands separators"),
        ("gen,x,f\n0,1,1\n1,1,1\n0,1,1\n", "row 3 .* goes back from 1 to 0.*--restarts"),
        ("gen,x,f\n0,1,1\n,1,1\n", "row 2 .* gen is missing"),
        ("x,w,f\n1,1,1\n2,1,1\nauto,1,1\n", "row 3 .* x is 'auto'.*--text x"),
        ("x,w,f\n1,1,1\n2,2,2\n3,3", "2 values where the table has 3"),
        ("method,x,f\na,1,1\nb,1,1\na,2,2\n", "method change from row to row. Pass --run"),
        ("seed,x,f\n" + "".join(f"{k},1,1\n" for k in range(30)), "seed change from row"),
        ("x,f\n1,\n2,\n", "f is empty"),
        ("x,f\n", "no rows"),
        ("", "empty"),
        ("x,f\n1,é\n".encode("cp1252"), "--encoding"),
        (pickle.dumps([1]), "never opens"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named_and_makes_no_store(load, store, text, message):
    with pytest.raises(InputError, match=f"Cannot import .*my log é.csv. .*{message}"):
        load(text)
    assert not store.exists()


def test_trouble_in_the_last_row_adds_nothing(load, store, monkeypatch):
    monkeypatch.setattr(_text, "BLOCK_BYTES", 2000)
    load(CLEAN)
    before = sorted(store.rglob("*"))
    rows = "".join(f"{k // 500};{k},5;1,25\n" for k in range(2000))
    with pytest.raises(InputError, match=r"row 2,001 .*'1\.234'.*--decimal"):
        load(f"run;x;cost\n{rows}3;1;1.234\n")
    assert sorted(store.rglob("*")) == before
