"""A headless browser that fails the test on any console error or network request."""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest
from report_pages import MARKUP, write

import evotrace

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def program(*names):
    """The path of a browser. Without it, a test is skipped, or in CI it fails."""
    give_up = pytest.fail if os.environ.get("CI") else pytest.skip
    return next(filter(None, map(shutil.which, names)), None) or give_up(
        f"{names[0]} is not on PATH"
    )


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium", "chromium-browser")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def firefox(tmp_path):
    """A function that sends a WebDriver BiDi command to the system's Firefox.

    Playwright drives only its own build, and Selenium needs a driver that Debian lacks.
    """
    from websockets.sync.client import connect

    (tmp_path / "user.js").write_text('user_pref("network.dns.disabled", true);')
    options = ["--headless", "--no-remote", "--profile", tmp_path, "--remote-debugging-port=0"]
    command = [program("firefox-esr", "firefox"), *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(line.split()[-1] for line in process.stderr if "BiDi listening" in line)
            with connect(f"{address}/session", proxy=None) as socket:

                def send(method, **params):
                    socket.send(json.dumps({"id": 1, "method": method, "params": params}))
                    answer = json.loads(socket.recv(timeout=120))
                    assert answer["type"] == "success", answer
                    return answer["result"]

                send("session.new", capabilities={})
                # An error in a page then arrives in place of an answer, and fails the test.
                send("session.subscribe", events=["log.entryAdded"])
                yield send
        finally:
            process.terminate()


@pytest.fixture
def open_page(browser):
    pages, faults = [], []

    def open_page(path, width=1280, **options):
        page = browser.new_page(viewport={"width": width, "height": 1000}, **options)
        pages.append(page)
        address = path.as_uri()
        page.on("pageerror", lambda error: faults.append(f"error: {error}"))
        page.on("console", lambda message: faults.append(f"console: {message.text}"))
        own = address, "data:", "blob:"
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        page.goto(address)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []


@pytest.fixture(scope="session")
def walk(tmp_path_factory):
    """Three walkers on a plane. Each generation is a step to the right, and the lowest wins.

    Individual 3 * g + k is at (10 g, 12 k). Its parent is the walker before it, but the last
    winner, 12, has parents 9 and 10. So its ancestors are 0, 1, 3, 4, 6, 7, 9 and 10.
    """
    folder = tmp_path_factory.mktemp("walk")
    with evotrace.trace(folder / "run.zarr", tags={MARKUP: MARKUP}, live=False) as recorder:
        parents = None
        for g in range(5):
            points = np.array([[10.0 * g + 0.5, 12 * k] for k in range(3)])
            operator = ["hop", MARKUP, "hop"] if g else None
            ids = recorder.evaluated(points, 20.25 - 4 * g + np.arange(3), parents, operator)
            recorder.generation(ids)
            parents = [[9, 10], [10], [11]] if g == 3 else ids[:, None]
    analysis = evotrace.analyze(folder / "run.zarr", method="pca")
    analysis.map_of("mds", range(2, 5))
    return write(analysis, folder)
