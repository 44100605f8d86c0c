"""The report in a real browser, driven with the mouse and keyboard and judged by its pixels."""

import base64
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

import evotrace
from evotrace.report import _payload, render
from evotrace.views import HISTORIES

RED = (0xE0, 0x30, 0x1E)
MARKUP = '</script><b id="x">$\\a$ [red]&amp;'


def write(analysis, folder):
    path = folder / "report.html"
    path.write_text(render(analysis), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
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
    page.locator(f"#{view}").scroll_into_view_if_needed()
    box = page.locator(f"#{view}").bounding_box()
    page.mouse.move(box["x"] + position[0], box["y"] + position[1])


def drag(page, view, dx, dy):
    point_at(page, (100, 200), view)
    page.mouse.down()
    point_at(page, (100 + dx, 200 + dy), view)
    page.mouse.up()


def bests(page):
    found = []
    for generation in range(5):
        page.fill("#generation", str(generation))
        found.append(best_at(page))
    return np.array(found)


def test_the_slider_moves_both_views_within_fixed_bounds_and_marks_the_charts(open_page, walk):
    page = settle(open_page(walk))
    steps = np.diff(bests(page), axis=0)
    assert np.linalg.norm(steps[0]) > 100
    np.testing.assert_allclose(steps, [steps[0]] * 4, atol=2)

    whole = (pixels(page, "stack") < 150).any(axis=2).sum()
    page.fill("#generation", "1")
    assert (pixels(page, "stack") < 150).any(axis=2).sum() < whole
    assert "Generation 1" in page.inner_text("#position")
    fitness = page.locator(".chart").first
    assert fitness.locator(".key b").all_inner_texts() == ["16.25", "17.25"]
    fitness.locator("svg").click(position={"x": fitness.bounding_box()["width"] - 14, "y": 50})
    assert page.input_value("#generation") == "4"


def test_keys_step_and_play_runs_to_the_end(open_page, walk):
    page = settle(open_page(walk))
    for key, frame in [("Home", "0"), ("ArrowRight", "1"), ("End", "4"), ("ArrowLeft", "3")]:
        page.keyboard.press(key)
        assert page.input_value("#generation") == frame
    page.keyboard.press("Home")
    page.click("#play")
    page.wait_for_selector("#position :text('Generation 4')")
    assert page.get_attribute("#play", "aria-pressed") == "false"


def test_drags_turn_the_stack_and_pan_the_frame_and_the_wheel_zooms(open_page, walk):
    page = settle(open_page(walk))
    frame, stack, start = pixels(page), pixels(page, "stack"), best_at(page)
    top = best_at(page, "stack")
    drag(page, "stack", 150, 0)
    assert abs(best_at(page, "stack")[0] - top[0]) > 30
    assert (pixels(page) == frame).all()

    shift = np.sign(np.array(frame.shape[1::-1]) / 2 - start) * (60, 40)
    drag(page, "frame", *shift)
    np.testing.assert_allclose(best_at(page), start + shift, atol=1.5)

    page.keyboard.press("0")
    assert (pixels(page) == frame).all() and (pixels(page, "stack") == stack).all()
    centre = np.array(frame.shape[1::-1]) / 2
    point_at(page, centre)
    page.mouse.wheel(0, 200)
    page.evaluate("new Promise(requestAnimationFrame)")
    np.testing.assert_allclose(
        best_at(page) - centre, (start - centre) * np.exp(-200 / 350), atol=3
    )


def test_each_history_style_draws_what_it_says(open_page, walk):
    page = settle(open_page(walk))
    spots = bests(page).round().astype(int)
    page.uncheck("#best")

    def look(generation):
        x, y = spots[generation] - (0, 1)
        picture = pixels(page)
        centre, size = (
            picture[y, x],
            (picture[y - 8 : y + 8, x - 8 : x + 8] < 235).any(axis=2).sum(),
        )
        if centre.min() > 235:
            return "absent"
        if np.abs(centre - (210, 214, 220)).max() < 6 and size > 50:
            return "grey"
        return "small" if size < 45 else "transparent" if centre.min() > 170 else "solid"

    for style in HISTORIES:
        page.select_option("#history", style)
        reach, _, kind = style.partition("-")
        expected = [kind if reach == "all" else "absent", kind or "absent", "solid"]
        assert [look(1), look(3), look(4)] == expected, style

    x, y = (spots[3] * 0.7 + spots[4] * 0.3).round().astype(int)
    assert pixels(page)[y - 3 : y + 3, x].min() > 235
    page.check("#lines")
    assert pixels(page)[y - 3 : y + 3, x].min() < 225
    page.check("#best")
    assert np.abs(pixels(page)[y - 3 : y + 3, x] - RED).sum(axis=1).min() < 90


@pytest.mark.parametrize("view", ["frame", "stack"])
def test_hover_describes_an_individual_and_a_click_shows_its_ancestry(open_page, walk, view):
    page = settle(open_page(walk))
    plain = pixels(page, view)
    point_at(page, best_at(page, view), view)
    assert page.inner_text("#tooltip strong") == "Individual 12"
    assert page.locator("#tooltip dd").all_inner_texts()[:4] == [
        "4.25",
        "hop",
        "generation 4",
        "9, 10",
    ]
    assert page.inner_text("#tooltip code") == "40.5, 0"

    page.mouse.down()
    page.mouse.up()
    assert "Individual 12 has 8 ancestors" in page.inner_text("#selected")
    assert (pixels(page, view) != plain).any()
    page.keyboard.press("Escape")
    assert (pixels(page, view) == plain).all()


def test_menus_switch_the_colours_and_the_map_and_markup_stays_text(open_page, walk):
    page = settle(open_page(walk))
    page.select_option("#colour", label="operator")
    orange = (0xE6, 0x9F, 0x00)
    assert (pixels(page) == orange).all(axis=2).any()
    assert page.locator("#colour-key > span").all_inner_texts()[1:] == [
        "hop",
        MARKUP,
        "no operator",
    ]
    assert page.inner_text(".chip") == f"{MARKUP} {MARKUP}"
    assert MARKUP in page.inner_text("#operators-and-ancestry table")
    assert page.locator("#x").count() == 0

    page.select_option("#colour", label="novelty")
    assert not (pixels(page) == orange).all(axis=2).any()
    page.select_option("#map", label="MDS, generations 2–4")
    page.keyboard.press("Tab")
    assert page.get_attribute("#generation", "min") == "2"


def test_a_view_can_be_saved_as_a_large_picture(open_page, walk):
    page = settle(open_page(walk))
    with page.expect_download() as download:
        page.click("#stack ~ .tools [data-action=save]")
    assert Image.open(download.value.path()).width > 1500


def test_a_phone_needs_no_sideways_scrolling_and_a_tap_selects(open_page, walk):
    page = settle(open_page(walk, width=360, has_touch=True))
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    x, y = best_at(page)
    page.tap("#frame", position={"x": x, "y": y})
    assert "Individual 12" in page.inner_text("#selected")


def tree(constant):
    return evotrace.Tree((("<add>", 2), ("x", 0), (constant, 0)))


@pytest.mark.parametrize(
    ("genomes", "text"),
    [
        ([[1, 0, 1, 1, 0, 0, 0, 0, 1], [0] * 9], "10110000 1"),
        ([[2, 0, 1], [0, 1, 2]], "2, 0, 1"),
        ([[1e-60, 2.5], [1.0, 0.0]], "1e-60, 2.5"),
        ([tree(1.5), tree(2)], "<add>(x, 1.5)"),
        ([{"rate": 0.25, "kind": MARKUP}, {"rate": 1.0, "kind": "b"}], MARKUP),
    ],
)
def test_each_kind_of_genome_is_shown(open_page, tmp_path, genomes, text):
    with evotrace.trace(tmp_path / "run.zarr", live=False) as recorder:
        recorder.generation(recorder.evaluated(genomes, [0.0, 1.0]))
    page = settle(open_page(write(evotrace.analyze(tmp_path / "run.zarr"), tmp_path)))
    page.keyboard.press("b")
    assert text in page.inner_text("#selected code")


def test_several_objectives_get_a_front_that_follows_the_slider(open_page, tmp_path):
    rng = np.random.default_rng(0)
    with evotrace.trace(tmp_path / "run.zarr", live=False) as recorder:
        for g in range(4):
            x = rng.random((20, 3))
            recorder.generation(recorder.evaluated(x, x + 3 - g))
    analysis = evotrace.analyze(tmp_path / "run.zarr")
    page = settle(open_page(write(analysis, tmp_path)))
    page.select_option("#up", "2")
    page.fill("#generation", "1")
    point_at(page, best_at(page, "front"), "front")
    assert page.inner_text("#tooltip strong") == f"Individual {analysis.run.best(1)}"


def test_a_thinned_run_says_so_and_its_ancestry_skips_the_hidden(open_page, tmp_path, monkeypatch):
    """Ten separate chains: whoever is shown in the winner's chain is its ancestor."""
    monkeypatch.setattr(_payload, "_MOST_SHOWN", 100)
    rng = np.random.default_rng(0)
    with evotrace.trace(tmp_path / "run.zarr", live=False) as recorder:
        parents = None
        for g in range(40):
            ids = recorder.evaluated(rng.random((10, 2)), np.roll(np.arange(10.0), g) - g, parents)
            recorder.generation(ids)
            parents = ids[:, None]
    analysis = evotrace.analyze(tmp_path / "run.zarr", method="pca")
    shown = _payload.choose_scene(analysis.run, 1).ids
    page = settle(open_page(write(analysis, tmp_path)))
    assert f"{len(shown)} of 400 individuals" in page.inner_text("#thinned")
    page.keyboard.press("b")
    expected = np.count_nonzero(shown % 10 == 9) - 1
    assert f"Individual 399 has {expected} ancestors among" in page.inner_text("#selected")
