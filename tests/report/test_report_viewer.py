"""The report in a real browser, driven with the mouse and keyboard and judged by its pixels."""

import numpy as np
import pytest
from PIL import Image
from report_pages import MARKUP, RED, best_at, drag, pixels, point_at, settle, write

import evotrace
from evotrace.views import HISTORIES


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
    fitness = page.locator("#progress .chart").first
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
    assert text in page.inner_text("#selected .genome")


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
