"""The report at 100,000 individuals: its size, a brush step, and a slider step beside plotly's.

Both pages show the same points, as a 2-D frame with all earlier generations in grey and as a
3-D stack, in headless Chromium without a GPU. A step is timed until its pixels can be read.
WebGL, which plotly uses, is emulated in software here and would be faster on a GPU.

Needs plotly, playwright, and chromium on PATH.
"""

import base64
import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
from _measure import report, side_by_side
from playwright.sync_api import sync_playwright
from plotly.offline import get_plotlyjs

import evotrace
from evotrace.algorithms import generational
from evotrace.problems import continuous_optima

POPULATION, GENERATIONS = 500, 200
FLAGS = [
    "--disable-gpu",
    "--enable-unsafe-swiftshader",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
OUR_STEP = """async (generation) => {
  const slider = document.getElementById("generation");
  slider.value = generation;
  slider.dispatchEvent(new Event("input"));
  await new Promise(requestAnimationFrame);
  for (const canvas of document.querySelectorAll("canvas")) {
    canvas.getContext("2d").getImageData(0, 0, 1, 1);
  }
}"""
# From each move of the pointer until the frame that answers it has been drawn.
BRUSH_TIMER = """() => {
  window.steps = [];
  document.addEventListener("pointermove", ({ timeStamp }) =>
    requestAnimationFrame(() => steps.push(performance.now() - timeStamp)));
}"""
PLOTLY_SCRIPT = """
const [x, y, z, colour] = DATA.map((text) =>
  new Float32Array(Uint8Array.from(atob(text), (c) => c.charCodeAt(0)).buffer));
const range = (values) => [values.reduce((a, b) => Math.min(a, b)),
                           values.reduce((a, b) => Math.max(a, b))];
const [xRange, yRange, zRange] = [x, y, z].map(range);
async function step(generation) {
  const [start, end] = [z.indexOf(generation), z.lastIndexOf(generation) + 1];
  const dots = (type, from, to, marker) => ({
    type, mode: "markers", x: x.subarray(from, to), y: y.subarray(from, to),
    z: z.subarray(from, to),
    marker: { size: 3, color: colour.subarray(from, to), cmin: 0, cmax: 1, ...marker },
  });
  const axes = () => ({ xaxis: { range: xRange }, yaxis: { range: yRange } });
  const frame = [dots("scattergl", 0, start, { color: "#ccc" }), dots("scattergl", start, end)];
  await Plotly.react("frame", frame, axes());
  await Plotly.react("stack", [dots("scatter3d", 0, end)],
                     { scene: { ...axes(), zaxis: { range: zRange } } });
  await new Promise(requestAnimationFrame);
  for (const canvas of document.querySelectorAll("#frame .gl-canvas-context, #stack canvas")) {
    const gl = canvas.getContext("webgl");
    gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, new Uint8Array(4));
  }
}"""


def plotly_page(analysis):
    run = analysis.run
    columns = [*analysis.coordinates.T, run.born, run.rank / run.rank.max()]
    data = [base64.b64encode(np.float32(column).tobytes()).decode() for column in columns]
    panel = '<div id="{}" style="float: left; width: 610px; height: 486px"></div>'
    return (
        f'<meta charset="utf-8">{panel.format("frame")}{panel.format("stack")}'
        f"<script>{get_plotlyjs()}</script>"
        f"<script>const DATA = {json.dumps(data)};{PLOTLY_SCRIPT}</script>"
    )


def stepper(page, script):
    """Each call steps back one generation, where nearly all the points are on show."""
    generations = iter(range(GENERATIONS - 2, 0, -1))
    page.evaluate(script, next(generations))

    def step():
        page.evaluate(script, next(generations))

    return step


def brush_step(page):
    """Median milliseconds to answer a drag along an axis, with everyone listed."""
    page.select_option("#set", "all")
    handle = page.locator(".handle").nth(1)
    handle.evaluate("node => node.scrollIntoView({block: 'center'})")
    page.wait_for_selector("#viewer[aria-busy=false]")
    box = handle.bounding_box()
    page.mouse.move(box["x"] + 13, box["y"] + 2)
    page.mouse.down()
    page.evaluate(BRUSH_TIMER)
    page.mouse.move(box["x"] + 13, box["y"] + box["height"] - 2, steps=30)
    page.mouse.up()
    page.wait_for_selector("#viewer[aria-busy=false]")
    listed = page.inner_text("#listed")
    page.click("#unbrush")
    return np.median(page.evaluate("steps")), listed


def main(folder):
    with evotrace.trace(folder / "run.zarr", live=False):
        problem = continuous_optima(20, 3)
        generational(problem, population_size=POPULATION, generations=GENERATIONS, sigma=0.05)
    analysis = evotrace.analyze(folder / "run.zarr")
    ours, theirs = analysis.save(folder / "report"), folder / "plotly.html"
    theirs.write_text(plotly_page(analysis), encoding="utf-8")
    report(
        f"report.html, {len(analysis.run):,} individuals",
        ours.stat().st_size / 1e6,
        "MB",
        at_most=8,
    )

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        page, peer = (browser.new_page(viewport={"width": 1280, "height": 900}) for _ in range(2))
        page.goto(ours.as_uri())
        page.wait_for_selector("#viewer[aria-busy=false]")
        if page.locator("#thinned").count():
            raise SystemExit("The report was thinned, so the pages do not show the same points.")
        milliseconds, listed = brush_step(page)
        report(f"brush step ({listed.split(';')[0]})", milliseconds, "ms", at_most=100)
        page.select_option("#history", "all-grey")
        page.locator("#stack").evaluate("node => node.scrollIntoView({block: 'center'})")
        peer.goto(theirs.as_uri(), timeout=120_000)
        steps = {"ours": stepper(page, OUR_STEP), "plotly": stepper(peer, "(g) => step(g)")}
        seconds = side_by_side(steps, repeats=3)
        browser.close()
    report("slider step, evotrace", seconds["ours"] * 1e3, "ms")
    report("slider step, plotly", seconds["plotly"] * 1e3, "ms")
    report("slider step, evotrace over plotly", seconds["ours"] / seconds["plotly"], at_most=1 / 20)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        main(Path(directory))
