"""Writing a report, and reading and pointing at it in a browser."""

import base64
from io import BytesIO

import numpy as np
from PIL import Image

import evotrace
from evotrace.report import render

RED = (0xE0, 0x30, 0x1E)
MARKUP = '</script><b id="x">$\\a$ [red]&amp;'


def analysis_of(folder, batches, **declared):
    """A run whose generations are the batches, each the arguments of ``Recorder.evaluated``."""
    with evotrace.trace(folder / "run.zarr", live=False, **declared) as recorder:
        for batch in batches:
            recorder.generation(recorder.evaluated(**batch))
    return evotrace.analyze(folder / "run.zarr", method="pca")


def write(analysis, folder, **options):
    path = folder / "report.html"
    path.write_text(render(analysis, **options), encoding="utf-8")
    return path


def settle(page):
    page.wait_for_selector("#viewer[aria-busy=false]")
    return page


def pixels(page, view="frame"):
    address = settle(page).locator(f"#{view}").evaluate("canvas => canvas.toDataURL()")
    picture = Image.open(BytesIO(base64.b64decode(address.partition(",")[2])))
    return np.asarray(picture.convert("RGB")).astype(int)


def best_at(page, view="frame"):
    """The centre of the red triangle: the only red that is 5 pixels wide and high."""
    is_red = (pixels(page, view) == RED).all(axis=2)
    solid = np.lib.stride_tricks.sliding_window_view(is_red, (5, 5)).all(axis=(2, 3))
    return np.argwhere(solid).mean(axis=0)[::-1] + 2.5


def point_at(page, position, view="frame"):
    page.locator(f"#{view}").evaluate("node => node.scrollIntoView({block: 'center'})")
    box = page.locator(f"#{view}").bounding_box()
    page.mouse.move(box["x"] + position[0], box["y"] + position[1])


def drag(page, view, dx, dy):
    point_at(page, (100, 200), view)
    page.mouse.down()
    point_at(page, (100 + dx, 200 + dy), view)
    page.mouse.up()


def readout(page, title):
    """A chart's quoted values, and the place that they are of."""
    figure = page.locator(f"figure:has(h3:text-is('{title}'))")
    return figure.locator(".key b").all_inner_texts(), figure.locator(".key em").inner_text()


def key_colours(page):
    """The named colours of the maps' key."""
    entries = page.locator("#colour-key > span:has(.swatch)").evaluate_all(
        "spans => spans.map(span => [span.innerText, span.firstChild.style.background])"
    )
    return {name: tuple(map(int, colour[4:-1].split(","))) for name, colour in entries}
