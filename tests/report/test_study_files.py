"""The folder of a study with fourteen groups, whose names are long or full of markup."""

import csv
import shutil
import subprocess
from itertools import product

import numpy as np
import pypdfium2
import pytest

import evotrace
from evotrace.errors import InputError
from evotrace.report._latex import escape

MARKUP = r"=a_b & 50% #1 {x} \input{y} $ </script>"
NAMES = [MARKUP, "(μ+λ) é 中", "x" * 109 + "1", "x" * 109 + "2", *"abcdefghij"]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store, rng = tmp_path_factory.mktemp("study") / "runs.zarr", np.random.default_rng(0)
    for problem, (k, name), _ in product(["[one]", "two_2"], enumerate(NAMES), range(2)):
        x = rng.random((6, 2))
        with evotrace.trace(store, tags={"algorithm": name, "problem": problem}) as recorder:
            recorder.generation(recorder.evaluated(x, k + x.sum(axis=1) / 10))
    return store


@pytest.fixture(scope="module")
def folder(store):
    return evotrace.compare(store, analysed=1).save(store.with_name("saved")).parent


def test_the_page_leads_to_a_problem_and_a_runs_report(open_page, folder):
    study = open_page(folder / "comparison.html")
    path = folder / study.get_by_role("link", name="two_2").first.get_attribute("href")
    problem = open_page(path)
    assert problem.title() == "two_2"
    report = path.parent / problem.locator("#runs a").first.get_attribute("href")
    assert "problem two_2" in open_page(report.resolve()).locator("header").inner_text()


@pytest.mark.parametrize("file", ["comparison.html", "problems/1.html"])
def test_a_phone_a_keyboard_and_paper_can_read_every_table(open_page, folder, file):
    page = open_page(folder / file, width=390)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.locator(".scroll:not([tabindex])").count() == 0
    assert page.locator(".named tbody tr:not(:has(th))").count() == 0
    table = page.locator(".named").first
    assert set(table.get_by_role("rowheader").all_inner_texts()) >= set(NAMES)
    colours = table.locator(".swatch").evaluate_all("all => all.map(dot => dot.style.background)")
    assert len(set(colours)) == 14
    assert page.locator(".tiles dt").count() == (14 if "problems" in file else 0)
    page.set_viewport_size({"width": 700, "height": 900})
    page.emulate_media(media="print")
    edges = page.locator("table").evaluate_all(
        "all => all.map(t => t.getBoundingClientRect().right)"
    )
    assert max(edges) <= 700


def test_the_csv_has_the_numbers_and_no_formula(store, folder):
    with (folder / "tables/results.csv").open(encoding="utf-8", newline="") as file:
        first = next(csv.DictReader(file))
    median = np.median([run.fitness.min() for run in evotrace.open_runs(store)[:2]])
    assert (first["problem"], first["group"], first["is_best"]) == ("[one]", "'" + MARKUP, "True")
    assert float(first["median"]) == pytest.approx(median, rel=1e-14)


def test_latex_escapes_worked_by_hand():
    assert escape(r"a_1 & 5% \x{}") == r"a\_1 \& 5\% \textbackslash{}x\{\}"
    assert escape("σ é [--]") == r"$\sigma$ \'{e} {[}{-}{-}{]}"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on PATH")
def test_the_latex_compiles_and_prints_names_as_typed(folder, tmp_path):
    command = ["pdflatex", "-halt-on-error", f"-output-directory={tmp_path}", "paper.tex"]
    result = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    assert result.returncode == 0, result.stdout[-2000:]
    assert b"too large" not in result.stdout
    text = pypdfium2.PdfDocument(tmp_path / "paper.pdf")[0].get_textpage().get_text_range()
    assert all(part in text for part in ("& 50% #1 {x}", r"\input{y}", "[one]", "[U+4E2D]"))


def test_saving_again_replaces_only_our_unchanged_files(store, folder, tmp_path):
    folder = shutil.copytree(folder, tmp_path / "copy")
    runs = evotrace.open_runs(store)[:4]
    (folder / "tables/mine.csv").write_text("mine")
    evotrace.compare(runs).save(folder, reports=0)
    assert not (folder / "tables/ranks.csv").exists()
    assert (folder / "tables/mine.csv").read_text() == "mine"
    (folder / "tables/results.tex").write_text("edited")
    with pytest.raises(InputError, match=r"results\.tex"):
        evotrace.compare(runs).save(folder, reports=0)
    assert (folder / "tables/results.tex").read_text() == "edited"
    assert (folder / "tables/results.csv").exists()
