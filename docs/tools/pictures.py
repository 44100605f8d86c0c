"""The manual's pictures. Each page's are drawn in the folder where its code has just run."""

import contextlib
import io
import runpy
import shutil
import subprocess
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure
from pages import ROOT
from PIL import Image, ImageChops, ImageOps
from playwright.sync_api import sync_playwright
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.algorithms.soo.nonconvex.random_search import RandomSearch
from pymoo.optimize import minimize
from pymoo.problems import get_problem

import evotrace
from evotrace import plots

WIDTH = 1200
PAPER = r"""\documentclass{article}\usepackage{booktabs,graphicx}\pagestyle{empty}\begin{document}
\input{bbob-report/tables/results.tex}
\includegraphics[width=\linewidth]{bbob-report/figures/critical_difference.pdf}\end{document}"""


def draw(page: Path) -> None:
    if drawing := PAGES.get(page.relative_to(ROOT).as_posix()):
        drawing()


def save(name: str, png: bytes) -> None:
    """A palette of 256 colours makes a picture about three times smaller."""
    picture = Image.open(io.BytesIO(png)).convert("RGB")
    picture = picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2, dither=Image.Dither.NONE)
    picture.save(ROOT / f"docs/images/{name}.png", optimize=True)


def save_figure(name: str, figure: Figure) -> None:
    figure.savefig(png := io.BytesIO(), dpi=100)
    save(name, png.getvalue())


def panels(name: str, subject, *drawings, columns: int = 3, named: bool = True, width=6.5) -> None:
    """Draw ``subject`` with each function, side by side."""
    rows = -(-len(drawings) // columns)
    figure = Figure((min(14, width * columns), 4 * rows), layout="constrained")
    for cell, drawing in zip(figure.subfigures(rows, columns, squeeze=False).flat, drawings):  # noqa: B905
        function = getattr(drawing, "func", drawing)
        drawing(
            subject, ax=cell.add_subplot(projection="3d" if function is plots.plot_stack else None)
        )
        if named:
            cell.suptitle(function.__name__, family="monospace", weight="bold", color="#0072b2")
    save_figure(name, figure)


@contextlib.contextmanager
def browsing(path: Path):
    """Give a function that saves the part of a page from one heading to just before another."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": 12_000})
        page.goto(path.resolve().as_uri())

        def top(heading: str | None) -> float:
            if heading is None:
                return 0
            return page.locator(f":is(h2, h3):text-is('{heading}')").first.bounding_box()["y"] - 14

        def shoot(name: str, start: str | None, stop: str) -> None:
            page.wait_for_timeout(500)
            height = top(stop) - top(start)
            clip = {"x": 0, "y": top(start), "width": WIDTH, "height": height}
            save(name, page.screenshot(clip=clip))

        yield shoot


def report_of(store: str) -> Path:
    evotrace.analyze(store).save("pictured")
    return Path("pictured/report.html")


def readme():
    views = plots.plot_frame, plots.plot_stack, plots.plot_exploration_index
    panels("readme", evotrace.analyze("ga.zarr"), *views, named=False)


def tutorial():
    panels("tutorial", evotrace.compare("ga.zarr"), plots.plot_fixed_budget, columns=1, named=False)


def pymoo():
    front = partial(plots.plot_front, generation=8)
    panels(
        "pymoo", evotrace.analyze("zdt.zarr"), front, plots.plot_hypervolume, columns=2, named=False
    )


def report():
    with browsing(report_of("ga.zarr")) as shoot:
        shoot("report-top", None, "Solutions")
        shoot("report-search", "The search", "Variables and limits")
        shoot("report-progress", "Progress", "Evaluation time")
        shoot("report-operators", "Operators and ancestry", "Map distortion")
        shoot("report-distortion", "Map distortion", "Landscape features")


def solutions():
    with browsing(report_of("beam.zarr")) as shoot:
        shoot("solutions", "Solutions", "The search")
        shoot("variables", "Variables and limits", "How the winner came to be")
    figure = Figure((11, 4.5), layout="constrained")
    plots.plot_descent(evotrace.analyze("beam.zarr"), ax=figure.add_subplot())
    save_figure("descent", figure)


def archives():
    with browsing(report_of("ribs.zarr")) as shoot:
        shoot("archive", "The archive", "Insertion rate")


def compare():
    comparison = evotrace.compare("runs.zarr", by="algorithm")
    results = plots.plot_fixed_budget, plots.plot_fixed_target, plots.plot_ecdf
    panels("compare-results", comparison, *results, named=False)
    places = plots.plot_shared_map, plots.plot_network
    panels("compare-places", comparison, *places, columns=2, named=False)


def study():
    save_figure("study-convergence", plots.plot_convergence(evotrace.compare("bbob.zarr")))
    Path("paper.tex").write_text(PAPER)
    subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], check=True, capture_output=True)
    subprocess.run(
        ["pdftoppm", "-r", "150", "-singlefile", "-png", "paper.pdf", "paper"], check=True
    )
    page = Image.open("paper.png").convert("RGB")
    ImageOps.expand(page.crop(ImageChops.invert(page).getbbox()), 20, "white").save("paper.png")
    save("study", Path("paper.png").read_bytes())


def figures():
    def named(*names):
        return [getattr(plots, f"plot_{name}") for name in names]

    search = evotrace.analyze("run.zarr")
    measures = named("fitness", "diversity", "exploration_index", "exploration", "movement")
    panels("gallery-search", search, *named("frame", "stack"), *measures, columns=4)
    panels("gallery-ancestry", search, *named("family_tree", "operators", "founders"))

    with contextlib.redirect_stdout(None):
        beam = runpy.run_path(ROOT / "examples/engineering_front.py")["analysis"]
    height = partial(plots.plot_variable, variable="height")
    designs = *named("front", "importance", "feasibility", "extra"), height
    panels("gallery-designs", beam, *designs)
    panels("gallery-solutions", beam, plots.plot_solutions, columns=1, width=13)

    for seed in range(6):
        for algorithm in NSGA2(30), RandomSearch(30):
            with evotrace.trace("two.zarr"):
                minimize(get_problem("zdt1", n_var=4), algorithm, ("n_gen", 20), seed=seed)
    groups = named("fixed_budget", "attainment", "behaviour")
    panels("gallery-comparison", evotrace.compare("two.zarr", by="algorithm"), *groups)


PAGES = {"README.md": readme} | {
    f"docs/guide/{drawing.__name__}.md": drawing
    for drawing in (tutorial, pymoo, report, solutions, archives, compare, study, figures)
}
